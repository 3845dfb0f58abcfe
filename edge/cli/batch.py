"""Works through many inputs: a bad one is named, and the rest are done."""

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

from edge.cli.output import complain, progress_bar
from edge.errors import EdgeError
from edge.events import PipelineEvent

Job = Callable[[str, Callable[[float], None]], Iterable[PipelineEvent]]
"""Takes an input, and a function to tell the share of it that is done."""


class _AbandonedError(Exception):
    pass


def run_batch(
    inputs: Sequence[str], job: Job, take: Callable[[PipelineEvent], None], threads: int
) -> dict[str, str]:
    """Passes all events to `take`, one at a time. Returns each bad input, with its fault."""
    faults: dict[str, str] = {}
    waiting, lock, abandoned = iter(inputs), threading.Lock(), threading.Event()
    bar = progress_bar()
    task = bar.add_task("Reading", total=len(inputs))

    def run_one(source: str) -> None:
        done = 0.0

        def advance(share: float) -> None:
            nonlocal done
            if abandoned.is_set():
                raise _AbandonedError
            bar.advance(task, share - done)
            done = share

        try:
            for event in job(source, advance):
                with lock:
                    take(event)
        except EdgeError as error:
            with lock:
                complain(error)
            faults[source] = str(error)
        finally:
            advance(1.0)

    def work() -> None:
        for source in waiting:
            run_one(source)

    with bar, ThreadPoolExecutor(threads) as pool:
        try:
            for worker in [pool.submit(work) for _ in range(threads)]:
                worker.result()
        finally:
            abandoned.set()
    return faults
