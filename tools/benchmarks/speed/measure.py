"""Clocks, and the roads that the parts of the benchmark share."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from edge.sim.road import Road, smeared, traffic
from tools.faults.daemon import COMMAND

Rows = Iterator[tuple[str, str]]
FPS, HEADWAY_S = 25, 3


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float


def cpu_ms(work: Callable[[], object]) -> float:
    started_s = time.process_time()
    work()
    return (time.process_time() - started_s) * 1000


def command(*arguments: object) -> Cost:
    started_s, quiet, peak_mb = time.monotonic(), subprocess.DEVNULL, 0.0
    process = subprocess.Popen([COMMAND, *map(str, arguments)], stdout=quiet, stderr=quiet)
    # The kernel's own peak would count this process's memory too, which the child starts with.
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        peak_mb = max(peak_mb, peak_memory_mb(process.pid))
        time.sleep(0.01)
    process.returncode = ended[1]
    assert not process.returncode, arguments
    return Cost(time.monotonic() - started_s, ended[2].ru_utime + ended[2].ru_stime, peak_mb)


def peak_memory_mb(pid: int) -> float:
    with open(f"/proc/{pid}/status") as lines:  # noqa: PTH123
        return sum(int(line.split()[1]) * 1024 / 1e6 for line in lines if line.startswith("VmHWM"))


def busy_road(count: int, size: tuple[int, int]) -> Road:
    """A vehicle every HEADWAY_S. Each fifth has a plate too blurred to be sure of."""
    rng = np.random.default_rng(7)
    vehicles = traffic(count, rng, headway_s=HEADWAY_S)
    vehicles[4::5] = [smeared(vehicle, 0.11, rng) for vehicle in vehicles[4::5]]
    return Road(vehicles, size=size)
