"""A client's end of the event socket."""

import time
from collections.abc import Iterator
from typing import Any, Self

import msgpack
import zmq

from edge.errors import EdgeError
from edge.events import Event
from edge.wire import endpoints, messages, sockets


class Subscriber:
    """Receives the daemon's events. The daemon may start, stop and restart at any time.

    Waits up to `connect_s` for the daemon's greeting, a `status`; no event after it is missed.
    """

    def __init__(self, endpoint: str = endpoints.READINGS, *, connect_s: float = 1.0) -> None:
        self._endpoint = endpoint
        self._socket = sockets.connected(zmq.SUB, endpoint, {})
        self._socket.subscribe(b"")
        self.ready(connect_s)

    def ready(self, wait_s: float | None = 0.0) -> bool:
        """Whether an event is waiting."""
        return bool(self._socket.poll(None if wait_s is None else round(max(wait_s, 0) * 1000)))

    def receive(self, timeout_s: float | None = None) -> Event | None:
        """The next event of a known type, or None once the time is up."""
        deadline_s = None if timeout_s is None else time.monotonic() + timeout_s
        while self.ready(None if deadline_s is None else deadline_s - time.monotonic()):
            if event := messages.from_map(self.receive_map()):
                return event
        return None

    def receive_map(self) -> dict[str, Any]:
        """The next event as it was sent, whatever its type."""
        try:
            _, body, *_ = self._socket.recv_multipart()
            return dict(msgpack.unpackb(body))
        except (ValueError, TypeError, msgpack.UnpackException) as error:
            raise EdgeError(f"{self._endpoint} sent something that is not an event") from error

    def close(self) -> None:
        sockets.close(self._socket)

    def __iter__(self) -> Iterator[Event]:
        while event := self.receive():
            yield event

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
