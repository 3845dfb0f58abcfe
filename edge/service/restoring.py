"""Restores doubtful plates off the frame loop, against the clock."""

import logging
import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from edge.errors import whereabouts
from edge.events import Event
from edge.pipeline.budget import Budget
from edge.pipeline.doubt import Doubt, Passes
from edge.pipeline.settings import Settings
from edge.service.faults import Faults
from edge.service.metrics import Metrics
from edge.vision.models import load_models

if TYPE_CHECKING:
    from edge.pipeline.case import Answer

_log = logging.getLogger(__name__)

MAX_WAITING = 64
UNHURRIED = 8
"""With more plates than this waiting, each gets that much less time."""
_NICENESS = 5
_RETRY_S = 300
_COMPILE = sys.executable, "-P", "-m", "edge.restore.warm"


class Restoring:
    """One thread restores, at low priority. Another keeps its time: however that one is held up,
    the best answer so far goes out at the deadline."""

    def __init__(
        self, settings: Settings, emit: Callable[[Event], None], faults: Faults, metrics: Metrics
    ) -> None:
        self._settings, self._emit, self._faults, self._metrics = settings, emit, faults, metrics
        self._closing, self._lock = threading.Event(), threading.Lock()
        self.idle = threading.Event()
        self.idle.set()
        self._waiting: queue.Queue[Doubt | None] = queue.Queue(MAX_WAITING)
        self._worker = ThreadPoolExecutor(1, initializer=_give_way)
        self._timekeeper = threading.Thread(target=self._keep_time, daemon=True)
        self._compiled = settings.restore == "none" or _load_kernels(self._settings)
        self._compiler: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        if not self._compiled:
            _log.info("compiling the restorer; until that is done, plates are only read directly")
            self._worker.submit(self._compile)
        self._timekeeper.start()

    def submit(self, doubt: Doubt) -> None:
        """Never waits. With no room in the backlog, the plate's direct reading goes out."""
        try:
            self._waiting.put_nowait(doubt)
        except queue.Full:
            self._conclude(doubt, None, cut_short=True)

    def close(self) -> None:
        """Gives every waiting plate its final word."""
        self._waiting.put(None)
        self._timekeeper.join()
        with self._lock:
            self._closing.set()
            if self._compiler:
                self._compiler.terminate()
        self._worker.shutdown()

    def _compile(self) -> None:
        """Compiling holds the GIL for seconds, so another process does it."""
        while True:
            with self._lock:
                if self._closing.is_set():
                    return
                self._compiler = subprocess.Popen(
                    _COMPILE, stderr=subprocess.DEVNULL, process_group=0
                )
            if self._compiler.wait() == 0 and _load_kernels(self._settings):
                self._compiled = True
                self._faults.clear("restorer")
                _log.info("the restorer is ready")
                return
            if not self._closing.is_set():
                cause = "its code cannot be saved; NUMBA_CACHE_DIR must be writable and have room"
                self._faults.report("restorer", cause)
            self._closing.wait(_RETRY_S)

    def _keep_time(self) -> None:
        while doubt := self._waiting.get():
            self.idle.clear()
            try:
                if self._compiled:
                    self._restore(doubt)
                else:
                    self._conclude(doubt, None, cut_short=True)
            except Exception as error:  # The plates behind this one must still be served.
                _log.error("restoration failed: %s", whereabouts(error))
                with suppress(Exception):
                    self._conclude(doubt, None, cut_short=True)
            if self._waiting.empty():
                self.idle.set()
        self.idle.set()

    def _restore(self, doubt: Doubt) -> None:
        spent_ms, cut_short = 0.0, False
        for name, passes, full_ms in doubt.stages():
            took_ms, hurried = self._run_stage(doubt, passes, full_ms)
            self._metrics.stages.labels(name).observe(took_ms / 1000)
            self._metrics.overruns.labels(name).inc(hurried)
            spent_ms, cut_short = spent_ms + took_ms, cut_short or hurried
        self._conclude(doubt, round(spent_ms, 1), cut_short=cut_short)

    def _run_stage(self, doubt: Doubt, passes: Passes, full_ms: float) -> tuple[float, bool]:
        """Returns the time that it took, and whether the clock cut it short."""
        started_s, answers = time.monotonic(), list["Answer"]()

        def elapsed_ms() -> float:
            return (time.monotonic() - started_s) * 1000

        def work() -> None:
            for answer in passes(budget):
                answers.append(answer)

        deadline_ms = full_ms * min(1, UNHURRIED / (1 + self._waiting.qsize()))
        budget = Budget(full_ms, elapsed_ms, deadline_ms)
        task = self._worker.submit(work)
        finished = bool(wait([task], (deadline_ms - elapsed_ms()) / 1000).done)
        spent_ms = elapsed_ms()
        if answers:
            doubt.adopt(answers[-1])
        task.cancel()
        if finished and (error := task.exception()):
            _log.error("restoration failed: %s", whereabouts(error))
        return spent_ms, budget.cut_short or not finished

    def _conclude(self, doubt: Doubt, spent_ms: float | None, *, cut_short: bool) -> None:
        if word := doubt.conclude():
            self._emit(replace(word, restore_ms=spent_ms, cut_short=cut_short or None))


def _load_kernels(settings: Settings) -> bool:
    """Loads all that restoring needs. Returns False if it would have to compile."""
    import edge.pipeline.restoration  # noqa: F401
    from edge.pipeline.rebuilding import patches_for
    from edge.restore.jit import NotCompiledError, cached_only
    from edge.restore.potentials import open_potentials
    from edge.restore.warm import page_in, warm_up

    page_in(open_potentials(load_models(settings.models).potentials))
    patches_for(settings)
    try:
        with cached_only():
            warm_up()
    except NotCompiledError:
        return False
    return True


def _give_way() -> None:
    if sys.platform == "linux":  # Only there is priority a matter of each thread.
        os.nice(_NICENESS)
