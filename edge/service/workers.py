"""Takes frames from the backlog through the core."""

import time
from collections.abc import Callable, Iterable

from edge.errors import FrameError, whereabouts
from edge.events import Event
from edge.pipeline.doubt import Doubt
from edge.service.backlog import Arrival, Backlog
from edge.service.config import Config
from edge.service.drops import Drops
from edge.service.feed import Feed
from edge.service.health import Health
from edge.wire.frames import decode_image


class Workers:
    """Any number of threads may `run`; the backlog keeps two from sharing a camera."""

    def __init__(
        self,
        config: Config,
        backlog: Backlog,
        health: Health,
        drops: Drops,
        emit: Callable[[Event], None],
        defer: Callable[[Doubt], None],
    ) -> None:
        self._config, self._backlog, self._health, self._drops = config, backlog, health, drops
        self._emit, self._defer = emit, defer
        self._feeds: dict[str, Feed] = {}
        self.give_up_s = float("inf")
        """After this moment frames are shed, so that a stop does not wait on a long backlog."""

    def run(self) -> None:
        while (camera := self._backlog.wait()) is not None:
            now_s = time.monotonic()
            with self._backlog.turn(camera) as arrival:
                try:
                    self._serve(camera, arrival, now_s)
                except Exception as error:
                    self._drops.add(camera, "internal_error", whereabouts(error))

    def let_time_pass(self) -> None:
        for camera in list(self._feeds):
            self._backlog.nudge(camera)

    def shut_down(self) -> None:
        """Finishes all open passages, once no thread runs."""
        for feed in self._feeds.values():
            self._emit_all(feed.shut_down())

    def _serve(self, camera: str, arrival: Arrival | None, now_s: float) -> None:
        if camera not in self._feeds:
            self._feeds[camera] = Feed(camera, self._config.reading, self._defer)
        feed = self._feeds[camera]
        self._emit_all(feed.tick(arrival.arrived_s if arrival else now_s))
        if arrival is None:
            if camera not in self._health:
                self._emit_all(self._feeds.pop(camera).shut_down())
            return
        if arrival.image and now_s > self.give_up_s:
            self._drops.add(camera, "overload", "the daemon is stopping")
        elif arrival.image:
            try:
                image = decode_image(arrival.header, arrival.image, self._config.limits.max_pixels)
            except FrameError as error:
                self._drops.add(camera, error.fault, str(error))
            else:
                self._emit_all(feed.step(arrival, image, now_s))
        if arrival.header.eos:
            self._emit_all(feed.end(arrival.header.stream))

    def _emit_all(self, events: Iterable[Event]) -> None:
        for event in events:
            self._emit(event)
