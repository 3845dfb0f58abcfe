"""Drains the frame socket into the backlog."""

import threading
import time
from collections.abc import Sequence

import zmq

from edge.errors import FrameError
from edge.service.backlog import Arrival, Backlog
from edge.service.config import Limits
from edge.service.drops import Drops
from edge.service.health import Health
from edge.wire import frames, sockets

_POLL_MS = 100
_LAST_CALL_S = 0.5


def listen(endpoint: str, limits: Limits) -> sockets.Socket:
    # ZeroMQ cuts off a larger message in silence, so ours comes first, and names the camera.
    largest = round(max(4 * limits.max_frame_mb, 128) * 1e6)
    return sockets.bound(zmq.PULL, endpoint, {zmq.MAXMSGSIZE: largest, zmq.RCVHWM: 4})


class Ingest:
    def __init__(self, limits: Limits, backlog: Backlog, health: Health, drops: Drops) -> None:
        self._limits, self._backlog, self._health, self._drops = limits, backlog, health, drops

    def run(self, socket: sockets.Socket, stopping: threading.Event) -> None:
        while not stopping.is_set():
            if socket.poll(_POLL_MS):
                self._take(socket.recv_multipart())
        deadline_s = time.monotonic() + _LAST_CALL_S
        while time.monotonic() < deadline_s and socket.poll(10):
            self._take(socket.recv_multipart())

    def _take(self, parts: Sequence[bytes]) -> None:
        now_s, camera = time.monotonic(), None
        try:
            fields = frames.unpack_map(parts[0])
            camera = frames.camera_in(fields)
            if camera and not self._health.admit(camera, now_s):
                detail = f"limits.max_cameras is {self._limits.max_cameras}"
                self._drops.add(camera, "too_many_cameras", detail)
                return
            header = frames.parse_header(fields)
        except FrameError as error:
            self._drops.add(camera, error.fault, str(error))
            return
        image = parts[1] if len(parts) > 1 else b""
        try:
            if image or not header.eos:
                self._check(header, image)
        except FrameError as error:
            self._drops.add(camera, error.fault, str(error))
            image = b""
        arrival = Arrival(header, image, now_s, time.time_ns() // 1000)
        self._health.arrived(arrival)
        if image or header.eos:
            for shed in self._backlog.put(arrival):
                self._drops.add(
                    shed.header.camera, "overload", "frames come faster than they are read"
                )

    def _check(self, header: frames.Header, image: bytes) -> None:
        if not image:
            raise FrameError("malformed", "the second part, the image, is missing or empty")
        frames.check_image(header, image, self._limits.max_pixels)
        if len(image) > (limit_mb := min(self._limits.max_frame_mb, self._limits.queue_mb)) * 1e6:
            raise FrameError(
                "too_large", f"{len(image)} bytes is over the limit of {limit_mb:g} MB"
            )
