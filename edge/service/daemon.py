"""The daemon: one thread drains the frame socket, workers read, and the caller's publishes."""

import ipaddress
import logging
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress

import zmq

from edge.errors import EdgeError
from edge.events import CameraChange, Event, Status
from edge.service import ingest
from edge.service.backlog import Backlog
from edge.service.config import Config
from edge.service.drops import Drops
from edge.service.health import Health
from edge.service.publisher import Publisher
from edge.service.restoring import Restoring
from edge.service.workers import Workers
from edge.vision.models import load_models
from edge.wire import sockets

_log = logging.getLogger(__name__)

_TICK_S = 0.1
_DRAIN_S = 5.0


class Daemon:
    """Listens from its creation; `run` serves until `stop`, and closes the sockets."""

    def __init__(self, config: Config) -> None:
        self._config = config
        for endpoint in (config.sockets.frames, config.sockets.readings):
            if not config.sockets.insecure and _is_exposed(endpoint):
                raise EdgeError(
                    f"{endpoint} would be open to the network, with no encryption or keys; "
                    "to accept that, set insecure = true under [sockets]"
                )
        self._model_version = load_models(config.reading.models).version
        self._events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._restoring = Restoring(config.reading, self._events.put)
        with ExitStack() as opened:
            self._frames = ingest.listen(config.sockets.frames, config.limits)
            opened.callback(sockets.close, self._frames)
            self._publisher = Publisher(config.sockets.readings, config.node)
            opened.callback(sockets.close, self._publisher.socket)
            self._sockets = opened.pop_all()
        self.frames_endpoint = self._frames.get_string(zmq.LAST_ENDPOINT)
        self.readings_endpoint = self._publisher.socket.get_string(zmq.LAST_ENDPOINT)

        self._stopping = threading.Event()
        self._health = Health(config.limits.max_cameras)
        self._drops = Drops(self._health)
        self._backlog = Backlog(round(config.limits.queue_mb * 1e6))
        self._ingest = ingest.Ingest(config.limits, self._backlog, self._health, self._drops)
        self._workers = Workers(
            config,
            self._backlog,
            self._health,
            self._drops,
            self._events.put,
            self._restoring.submit,
        )
        self._status_due_s = 0.0

    def stop(self) -> None:
        """May be called from any thread, or a signal handler."""
        self._stopping.set()

    def run(self) -> None:
        _log.info(
            "ready: frames on %s, readings on %s, models %s",
            self.frames_endpoint,
            self.readings_endpoint,
            self._model_version,
        )
        with self._sockets, ThreadPoolExecutor(1 + self._config.threads) as threads:
            self._restoring.start()
            intake = threads.submit(self._ingest.run, self._frames, self._stopping)
            workers = [threads.submit(self._workers.run) for _ in range(self._config.threads)]
            tasks: list[Future[None]] = [intake, *workers]
            try:
                self._publish_until(lambda: any(task.done() for task in tasks))
            finally:
                self.stop()
                intake.exception()
                self._workers.give_up_s = time.monotonic() + _DRAIN_S
                self._backlog.close()
            self._publish_until(lambda: all(task.done() for task in tasks), ticking=False)
            self._workers.shut_down()
            self._restoring.close()
            while not self._events.empty():
                self._publisher.publish(self._events.get())
            self._publish_status()
            self._drops.sum_up(last=True)
            for task in tasks:
                task.result()
        _log.info("stopped")

    def _publish_until(self, done: Callable[[], bool], *, ticking: bool = True) -> None:
        tick_due_s = 0.0
        while not done():
            with suppress(queue.Empty):
                self._publisher.publish(self._events.get(timeout=_TICK_S / 2))
            if ticking and time.monotonic() >= tick_due_s:
                tick_due_s = time.monotonic() + _TICK_S
                self._tick()

    def _tick(self) -> None:
        now_s = time.monotonic()
        self._workers.let_time_pass()
        self._drops.sum_up()
        for camera, state in self._health.changes(now_s).items():
            _log.log(
                logging.INFO if state == "ok" else logging.WARNING, "camera %s is %s", camera, state
            )
            self._publisher.publish(
                CameraChange(camera=camera, state=state, time_us=time.time_ns() // 1000)
            )
        if self._publisher.has_newcomer() or now_s >= self._status_due_s:
            self._publish_status()

    def _publish_status(self) -> None:
        now_s = time.monotonic()
        self._status_due_s = now_s + self._config.status_s
        cameras, dropped = self._health.summary(now_s)
        self._publisher.publish(
            Status(time_us=time.time_ns() // 1000, cameras=cameras, dropped=dropped)
        )


def _is_exposed(endpoint: str) -> bool:
    scheme, separator, address = endpoint.partition("://")
    if scheme == "ipc" or not separator:
        return False
    try:
        return not ipaddress.ip_address(address.rpartition(":")[0].strip("[]")).is_loopback
    except ValueError:
        return True
