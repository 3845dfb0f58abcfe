"""Loads a real daemon with cameras on a smeared, rendered road; reports its drops and deadlines."""

import argparse
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from edge.events import Event, Reading, Status, Unread
from edge.pictures import encode_jpeg
from edge.pipeline.settings import Settings
from edge.restore.warm import warm_up
from edge.sim.camera import Camera
from edge.sim.road import Road, traffic
from edge.wire.sender import Sender
from edge.wire.subscriber import Subscriber

_FPS = 25
_CONNECT_S = 30


def _film(endpoint: str, number: int, frames: list[bytes], seconds: int) -> None:
    with Sender(f"camera{number}", endpoint, connect_s=_CONNECT_S) as sender:
        started_s = time.monotonic()
        for index in range(seconds * _FPS):
            time.sleep(max(started_s + index / _FPS - time.monotonic(), 0))
            sender.send(frames[(index + 97 * number) % len(frames)])


def _report(events: list[Event], deadline_ms: float) -> None:
    words = [event for event in events if isinstance(event, Reading | Unread)]
    times_ms = np.array([word.restore_ms for word in words if word.restore_ms is not None])
    status = [event for event in events if isinstance(event, Status)][-1]
    frames = sum(camera.frames for camera in status.cameras.values())
    print(f"{frames} frames, dropped: {status.dropped or 'none'}; {len(words)} passages")
    if len(times_ms):
        in_time = np.mean(times_ms <= 1.1 * deadline_ms)
        median, high, most = np.percentile(times_ms, (50, 99, 100))
        print(f"{len(times_ms)} restored: {in_time:.1%} within the deadline plus 10%")
        print(f"median {median:.1f} ms, 99th percentile {high:.1f} ms, longest {most:.1f} ms")
        cut = [word for word in words if word.cut_short]
        print(
            f"{len(cut)} cut short, {sum(w.method == 'direct' for w in cut)} before any pass ended"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cameras", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=90)
    parser.add_argument("--restore", choices=("nbp", "multiframe"), default="nbp")
    args = parser.parse_args()
    warm_up()
    vehicles = traffic(20, np.random.default_rng(0), headway_s=1.2)
    road = Road(vehicles, size=(640, 360), camera=Camera(smear_px=(9, 5)))
    frames = [encode_jpeg(frame) for frame in road.frames(_FPS)]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(args.cameras) as threads:
        inbound, outbound = f"ipc://{folder}/frames", f"ipc://{folder}/readings"
        command = [
            Path(sys.executable).with_name("edge-lpr"),
            "run",
            f"--state={folder}/state",
            f"--restore={args.restore}",
            "--frames",
            inbound,
            "--readings",
            outbound,
        ]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as daemon:
            try:
                with Subscriber(outbound, connect_s=_CONNECT_S) as subscriber:
                    cameras = [
                        threads.submit(_film, inbound, n, frames, args.seconds)
                        for n in range(args.cameras)
                    ]
                    events = []
                    while (event := subscriber.receive(1)) or daemon.poll() is None:
                        events += [event] if event else []
                        if not event and all(camera.done() for camera in cameras):
                            daemon.terminate()
            finally:
                daemon.kill()
    _report(events, getattr(Settings(), f"{args.restore}_ms"))


if __name__ == "__main__":
    main()
