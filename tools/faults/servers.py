"""Other people's servers, started on loopback for tests and benchmarks."""

import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import av

from tools.faults.daemon import PATIENCE_S

_MEDIAMTX = """
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
rtmp: false
hls: false
webrtc: false
srt: false
authInternalUsers:
- {{user: me, pass: {password}, permissions: [{{action: publish}}, {{action: read}}]}}
paths:
  all_others:
"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def serving(command: Sequence[str], folder: Path, port: int) -> Iterator[None]:
    """From when its port is open, until it is told to stop."""
    quiet, deadline_s = subprocess.DEVNULL, time.monotonic() + PATIENCE_S
    with subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=quiet) as server:
        try:
            while not _is_open(port):
                assert server.poll() is None and time.monotonic() < deadline_s, command
                time.sleep(0.02)
            yield
        finally:
            server.terminate()


@contextmanager
def rtsp_server(folder: Path, port: int, password: str) -> Iterator[Callable[[Path, str], None]]:
    """Gives a function that plays a video round and round, under a path, for the user `me`."""

    def play(video: Path, path: str) -> None:
        url = f"rtsp://me:{password}@127.0.0.1:{port}/{path}"
        threading.Thread(target=_publish, args=(video, url), daemon=True).start()

    (folder / "mediamtx.yml").write_text(_MEDIAMTX.format(port=port, password=password))
    with serving(["mediamtx"], folder, port):
        yield play


def looped(video: Path, out: av.container.OutputContainer) -> Iterator[av.Packet]:
    """A video's packets without end, ready for a new stream of `out`."""
    stream = None
    for turn in count():
        with av.open(video, "r") as source:
            own = source.streams.video[0]
            stream = stream or out.add_stream_from_template(own)
            for packet in source.demux(own):
                if packet.dts is not None and packet.pts is not None:
                    shift = turn * (own.duration or 0)
                    packet.dts, packet.pts = packet.dts + shift, packet.pts + shift
                    packet.stream = stream
                    yield packet


def _publish(video: Path, url: str) -> None:
    with suppress(av.FFmpegError), av.open(url, "w", "rtsp", {"rtsp_transport": "tcp"}) as out:
        started_s = time.monotonic()
        for packet in looped(video, out):
            due_s = started_s + float((packet.dts or 0) * packet.time_base)
            time.sleep(max(due_s - time.monotonic(), 0))
            out.mux(packet)


def _is_open(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
