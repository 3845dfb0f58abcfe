"""The daemon: it joins the threads that take, read, keep and record, and itself publishes."""

import logging
import queue
import secrets
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace

import zmq
from starlette.types import ASGIApp

from edge.events import CameraChange, Event, Status
from edge.service import history
from edge.service.backlog import MAX_WAIT_S, Backlog
from edge.service.bridges import Bridges
from edge.service.config import Config
from edge.service.door import Door
from edge.service.drops import Drops
from edge.service.faults import Faults
from edge.service.forward.courier import Courier, Cursor
from edge.service.forward.destinations import destinations
from edge.service.health import Health
from edge.service.ingest import Ingest
from edge.service.keeper import Keeper
from edge.service.metrics import Metrics
from edge.service.monitor import monitor
from edge.service.notify import Watchdog, notify
from edge.service.publisher import Publisher
from edge.service.recorder import Recorder
from edge.service.restoring import Restoring
from edge.service.watchlists import LiveWatchlists, Watchlists
from edge.service.web.app import page
from edge.service.web.server import serving
from edge.service.web.viewfinder import Viewfinder
from edge.service.workers import Outlets, Workers
from edge.store.state import State
from edge.vision.models import load_models

_log = logging.getLogger(__name__)

_TICK_S = 0.1
_DRAIN_S = 5.0
STUCK_S = 5.0


class Daemon:
    """Listens from its creation; `run` serves until `stop`, and closes the sockets."""

    def __init__(self, config: Config, earlier_lists: Watchlists | None = None) -> None:
        self._config, self._run = config, secrets.token_hex(8)
        self._model_version = load_models(config.reading.models).version
        self._outbox: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._stopping, self._finished = threading.Event(), threading.Event()
        self._health, self._faults = Health(config.limits.max_cameras, config.cameras), Faults()
        self._drops, self._metrics = Drops(self._health), Metrics(self._status)
        self.watchlists = LiveWatchlists(config.watchlists, self._faults, earlier_lists)
        self._viewfinder = Viewfinder()
        self._backlog = Backlog(round(config.limits.queue_mb * 1e6), MAX_WAIT_S)
        self._restoring = Restoring(config.reading, self._emit, self._faults, self._metrics)
        with ExitStack() as opened:
            self._open(opened)
            self._opened = opened.pop_all()
        self._workers = Workers(
            config,
            self._backlog,
            self._health,
            self._drops,
            self._metrics,
            Outlets(self._emit, self._restoring.submit, self._recorder.add, self._viewfinder.offer),
        )
        self._status_due_s, self._watchdog = 0.0, Watchdog()

    def _open(self, opened: ExitStack) -> None:
        config, sockets = self._config, self._config.sockets
        door = opened.enter_context(
            Door(config, lambda why: self._drops.add(None, "forbidden", why))
        )
        self._ingest = Ingest(config, door, self._backlog, self._health, self._drops)
        self._publisher = Publisher(sockets.readings, door)
        self._history = door.listen(
            zmq.ROUTER, sockets.history_endpoint, history.OPTIONS, "subscriber"
        )
        self.frames_endpoint, self.readings_endpoint = (
            self._ingest.endpoint,
            self._publisher.endpoint,
        )
        self.history_endpoint = self._history.get_string(zmq.LAST_ENDPOINT)
        door.check_open(sockets.metrics, keyless=True)
        state = State(config.state)
        opened.callback(state.close)
        self._keeper = Keeper(
            state, self._run, config.retention, self._outbox.put, self._faults, self._metrics
        )
        opened.callback(self._keeper.close)
        self._seq = self._keeper.last_seq
        start = Cursor(run=self._run if self._seq is not None else None, after=self._seq or 0)
        self._couriers = [
            Courier(name, target, destination, config.state, start, self._faults)
            for name, target, destination in destinations(config)
        ]
        self._recorder = Recorder(state, self._run, config, self._faults)
        self._bridges = Bridges(config, self.frames_endpoint, recorded=config.record != "off")
        opened.callback(self._bridges.close)
        self.web_endpoint = _served(
            opened, "the page", config.web.listen, page(config, self._status, self._viewfinder)
        )
        self._metrics_endpoint = _served(
            opened, "metrics", sockets.metrics, monitor(self._metrics.registry, self._status)
        )

    def stop(self) -> None:
        """May be called from any thread, or a signal handler."""
        self._stopping.set()

    def run(self) -> None:
        with self._opened, ThreadPoolExecutor(5 + self._config.threads) as threads:
            self._announce()
            self._restoring.start()
            for courier in self._couriers:
                courier.start()
            state, suspect, finished = self._config.state, self._keeper.suspect, self._finished
            intake = threads.submit(self._ingest.run, self._stopping)
            # Frames that are shed cost less than a plate whose restoration is starved.
            others, idle = range(1, self._config.threads), self._restoring.idle
            reading = [threads.submit(self._workers.run)]
            reading += [threads.submit(self._workers.run, idle.wait) for _ in others]
            keeper = threads.submit(self._keeper.run, finished)
            closing = threading.Event()
            helpers = [
                threads.submit(self._recorder.run, closing),
                threads.submit(self.watchlists.run, closing),
                threads.submit(history.serve, self._history, state, suspect, closing),
            ]
            tasks = [intake, *reading, keeper, *helpers]
            try:
                self._publish_until(lambda: any(task.done() for task in tasks), ticking=True)
            finally:
                try:
                    self._wind_down(intake, reading, keeper)
                finally:
                    finished.set()
                    closing.set()
            for task in tasks:
                task.result()
        _log.info("stopped")

    def _announce(self) -> None:
        _log.info(
            "ready: frames on %s, readings on %s, history on %s, metrics on %s, the page on %s,"
            " state in %s, models %s",
            *(self.frames_endpoint, self.readings_endpoint, self.history_endpoint),
            *(self._metrics_endpoint, self.web_endpoint, self._config.state, self._model_version),
        )
        notify("READY=1")

    def _wind_down(
        self, intake: Future[None], reading: Sequence[Future[None]], keeper: Future[None]
    ) -> None:
        """Each stage ends only when those before it have given it all that they had."""
        self.stop()
        intake.exception()
        self._workers.give_up_s = time.monotonic() + _DRAIN_S
        self._backlog.close()
        self._publish_until(lambda: all(task.done() for task in reading))
        self._workers.shut_down()
        self._restoring.close()
        self._finished.set()
        self._publish_until(lambda: keeper.done() and self._outbox.empty())
        self._publish(self._status())
        self._drops.sum_up(last=True)
        for courier in self._couriers:
            courier.stop()
        for courier in self._couriers:
            courier.join()

    def _emit(self, event: Event) -> None:
        event = replace(event, node=self._config.node, run=self._run)
        self._keeper.submit(self.watchlists.mark(event))

    def _publish_until(self, done: Callable[[], bool], *, ticking: bool = False) -> None:
        tick_due_s = 0.0
        while not done():
            with suppress(queue.Empty):
                self._publish(self._outbox.get(timeout=_TICK_S / 2))
            if ticking and time.monotonic() >= tick_due_s:
                tick_due_s = time.monotonic() + _TICK_S
                self._tick()

    def _publish(self, event: Event) -> None:
        self._publisher.publish(event)
        self._seq = event.seq or self._seq
        self._metrics.published(event)
        self._recorder.published(event)
        for courier in self._couriers:
            courier.published(event)

    def _tick(self) -> None:
        now_s = time.monotonic()
        self._workers.let_time_pass()
        self._viewfinder.forget_unwatched()
        self._drops.sum_up()
        for camera, state in self._health.changes(now_s).items():
            _log.log(
                logging.INFO if state == "ok" else logging.WARNING, "camera %s is %s", camera, state
            )
            self._emit(CameraChange(camera=camera, state=state, time_us=time.time_ns() // 1000))
        if now_s - min(self._ingest.turned_s, self._workers.busy_since_s(now_s)) < STUCK_S:
            self._faults.clear("reading")
            self._watchdog.feed()
        else:
            self._faults.report("reading", f"a frame has taken over {STUCK_S:g} s")
        self._bridges.tend(self._health.idle_s(now_s))
        if self._publisher.has_newcomer() or now_s >= self._status_due_s:
            self._status_due_s = now_s + self._config.status_s
            self._publish(self._status())

    def _status(self) -> Status:
        cameras, dropped = self._health.summary(time.monotonic())
        return Status(
            node=self._config.node,
            run=self._run,
            seq=self._seq,
            time_us=time.time_ns() // 1000,
            cameras=cameras,
            dropped=dropped,
            faults=self._faults.now(),
            backlog={each.name: each.backlog(self._seq or 0) for each in self._couriers},
            history=self.history_endpoint,
        )


def _served(opened: ExitStack, what: str, endpoint: str, app: ASGIApp) -> str:
    try:
        return opened.enter_context(serving(endpoint, app)) if endpoint else "nowhere"
    except OSError as error:  # Reading plates matters more than being looked at.
        _log.error("cannot serve %s on %s: %s", what, endpoint, error.strerror)
        return "nowhere"
