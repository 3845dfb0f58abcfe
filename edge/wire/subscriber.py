"""A client's end of the event socket."""

import time
from collections.abc import Iterator
from typing import Self

import msgpack
import zmq

from edge.errors import EdgeError
from edge.events import Event
from edge.wire import endpoints, messages, sockets
from edge.wire.catchup import CatchUp, Fields
from edge.wire.keys import Keys


class Subscriber:
    """Receives the daemon's events. The daemon may start, stop and restart at any time.

    It starts after the event numbered `since` (of `run`, if that is known), or else at the daemon's
    greeting, for which it waits up to `connect_s`. From there it gets each event in history once.
    """

    def __init__(
        self,
        endpoint: str = endpoints.READINGS,
        *,
        since: int | None = None,
        run: str | None = None,
        history: str | None = None,
        keys: Keys | None = None,
        connect_s: float = 1.0,
    ) -> None:
        if since is not None and not 0 <= since < 2**53:
            raise EdgeError(f"since must be an event's seq, or 0, not {since}")
        self._endpoint, self._catch_up = endpoint, CatchUp(endpoint, history, keys, run, since)
        self._waiting: Iterator[Fields] = iter(())
        self._socket = sockets.connected(zmq.SUB, endpoint, keys.options if keys else {})
        self._socket.subscribe(b"")
        self.ready(connect_s)

    def ready(self, wait_s: float | None = 0.0) -> bool:
        """Whether the daemon has sent something that has not been looked at."""
        return bool(self._socket.poll(None if wait_s is None else round(max(wait_s, 0) * 1000)))

    def receive(self, timeout_s: float | None = None) -> Event | None:
        """The next event of a known type, or None once the time is up."""
        deadline_s = None if timeout_s is None else time.monotonic() + timeout_s
        while fields := self.receive_map(deadline_s):
            if event := messages.from_map(fields):
                return event
        return None

    def receive_map(self, deadline_s: float | None = None) -> Fields | None:
        """The next event as it was sent, whatever its type."""
        while not (fields := next(self._waiting, None)):
            if not self.ready(None if deadline_s is None else deadline_s - time.monotonic()):
                return None
            try:
                _, body, *_ = self._socket.recv_multipart()
                self._waiting = self._catch_up.heard(dict(msgpack.unpackb(body)))
            except (ValueError, TypeError, msgpack.UnpackException) as error:
                raise EdgeError(f"{self._endpoint} sent something that is not an event") from error
        return fields

    def close(self) -> None:
        sockets.close(self._socket)

    def __iter__(self) -> Iterator[Event]:
        while event := self.receive():
            yield event

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
