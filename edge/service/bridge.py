"""Plays frames to the daemon as a live camera would."""

import time
from collections.abc import Iterable, Iterator

from edge.arrays import Image
from edge.wire.sender import Sender

_PATIENCE_S = 0.02


def play(frames: Iterable[tuple[Image, float]], sender: Sender) -> Iterator[float]:
    """Sends each frame when its time comes, and yields that time."""
    start: tuple[float, int] | None = None
    for image, time_s in frames:
        start_s, start_us = start = start or (time.monotonic(), time.time_ns() // 1000)
        time.sleep(max(start_s + time_s - time.monotonic(), 0))
        sender.send(image, start_us + round(time_s * 1e6), wait_s=_PATIENCE_S)
        yield time_s
