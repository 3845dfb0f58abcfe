"""A simulated camera, the real daemon and a subscriber, over real sockets."""

import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event as Flag

import numpy as np

from edge.events import Event
from edge.service.bridge import play
from edge.service.config import Config, Sockets
from edge.service.daemon import Daemon
from edge.sim.road import Road, traffic
from edge.wire.sender import Sender
from edge.wire.subscriber import Subscriber

_FPS = 15
_ANY_PORT = "tcp://127.0.0.1:*"
_CONNECT_S = 10.0


class Demo:
    def __init__(self, vehicles: int, seed: int) -> None:
        self._road = Road(traffic(vehicles, np.random.default_rng(seed)), seed=seed)
        self.plates = [vehicle.plate.text for vehicle in self._road.vehicles if vehicle.plate]
        self._state = tempfile.TemporaryDirectory(prefix="edge-lpr-")
        sockets = Sockets(frames=_ANY_PORT, readings=_ANY_PORT, metrics="")
        self.daemon = Daemon(Config(state=Path(self._state.name), sockets=sockets))
        self._abandoned = Flag()

    def events(self) -> Iterator[Event]:
        """What a subscriber receives, until the last vehicle has passed."""
        with self._state, ThreadPoolExecutor() as threads:
            serving = threads.submit(self.daemon.run)
            try:
                with Subscriber(self.daemon.readings_endpoint, connect_s=_CONNECT_S) as subscriber:
                    filming = threads.submit(self._film)
                    while (event := subscriber.receive(0.3)) or not serving.done():
                        if event:
                            yield event
                filming.result()
                serving.result()
            finally:
                self._abandoned.set()
                self.daemon.stop()

    def _film(self) -> None:
        frames = ((frame, index / _FPS) for index, frame in enumerate(self._road.frames(_FPS)))
        try:
            with Sender("demo", self.daemon.frames_endpoint, connect_s=_CONNECT_S) as sender:
                for _ in play(frames, sender):
                    if self._abandoned.is_set():
                        break
        finally:
            self.daemon.stop()
