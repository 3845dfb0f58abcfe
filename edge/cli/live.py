"""The commands that work over sockets."""

import logging
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.options import ConfigFile, Fps, Json, Regions, Restore, configured
from edge.errors import EdgeError
from edge.events import Reading
from edge.wire import endpoints

_DAEMON_WAIT_S = 10.0
_SWITCH_S = 0.001
"""The longest that a thread with a deadline waits for the GIL; Python's own is 5 ms."""


def demo(
    vehicles: Annotated[int, typer.Option(min=1, max=200, help="How many pass.")] = 6,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other plates.")] = 0,
    as_json: Json = False,
) -> None:
    """Read a simulated road with the real daemon, over real sockets."""
    from edge.cli.output import remark, show
    from edge.service.demo import Demo

    road = Demo(vehicles, seed)
    remark(f"A simulated camera sends to {road.daemon.frames_endpoint}.")
    remark(f"These events come from {road.daemon.readings_endpoint}:")
    texts = []
    for event in road.events():
        show(event, as_json=as_json)
        texts += [event.text] if isinstance(event, Reading) else []
    missed = [plate for plate in road.plates if plate not in texts]
    right = vehicles - len(missed)
    remark(f"Read {right} of {vehicles} plates, with {len(texts) - right} other readings.")
    if missed:
        remark(f"Missed: {', '.join(missed)}")
    if not right:
        raise typer.Exit(1)


def run(
    config: ConfigFile = None,
    frames: Annotated[
        str | None,
        typer.Option(metavar="ENDPOINT", help=f"Where cameras send. [default: {endpoints.FRAMES}]"),
    ] = None,
    readings: Annotated[
        str | None,
        typer.Option(
            metavar="ENDPOINT", help=f"Where clients subscribe. [default: {endpoints.READINGS}]"
        ),
    ] = None,
    region: Regions = None,
    restore: Restore = None,
    threads: Annotated[int | None, typer.Option(help="Cameras to read at once.")] = None,
    print_config: Annotated[
        bool, typer.Option("--print-config", help="Print the effective configuration, and stop.")
    ] = False,
) -> None:
    """Run the daemon until it is interrupted or terminated."""
    from edge.service.daemon import Daemon

    flags = {"sockets.frames": frames, "sockets.readings": readings, "threads": threads}
    chosen = configured(config, region, restore, **flags)
    if print_config:
        print(chosen.to_toml(), end="")
        return
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    sys.setswitchinterval(_SWITCH_S)
    daemon = Daemon(chosen)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: daemon.stop())
    daemon.run()


def send(
    source: Annotated[str, typer.Argument(help="A video, a folder of frames or a picture.")],
    to: Annotated[
        str, typer.Option(metavar="ENDPOINT", help="The daemon's frame socket.")
    ] = endpoints.FRAMES,
    camera: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default, the file's name.")
    ] = None,
    fps: Fps = 10.0,
) -> None:
    """Play a recording to the daemon at its own pace, as a camera would."""
    from itertools import chain

    from edge.cli.output import progress_bar, remark
    from edge.service.bridge import play
    from edge.store.footage import Footage, camera_name
    from edge.wire.sender import Sender

    if "://" in source:
        # The address is not repeated, since it may hold a password.
        raise EdgeError("send takes a video file, a folder or a picture, not a URL")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    footage = Footage(Path(source), fps, colour=True)
    frames = iter(footage)
    first = next(frames)
    with Sender(camera_name(footage.path) if camera is None else camera, to) as sender:
        if not sender.ready():
            remark(f"Waiting for a daemon at {to}")
        if not sender.ready(_DAEMON_WAIT_S):
            raise EdgeError(f"no daemon at {to}; start one with `edge-lpr run`")
        with progress_bar() as bar:
            task = bar.add_task("Sending", total=footage.length_s or None)
            for time_s in play(chain([first], frames), sender):
                bar.update(task, completed=time_s)
    remark(f"Sent {sender.sent} frames; {sender.dropped} dropped.")


def watch(
    endpoint: Annotated[
        str, typer.Argument(help="The daemon's event socket.")
    ] = endpoints.READINGS,
    as_json: Json = False,
) -> None:
    """Print the daemon's events as they come."""
    from edge.cli.output import remark, show
    from edge.wire.messages import to_json
    from edge.wire.subscriber import Subscriber

    with Subscriber(endpoint) as subscriber:
        if not subscriber.ready():
            remark(f"Waiting for a daemon at {endpoint}")
            subscriber.ready(None)
        remark(f"Watching {endpoint}")
        while as_json:
            print(to_json(subscriber.receive_map()), flush=True)
        for event in subscriber:
            show(event, as_json=False)
