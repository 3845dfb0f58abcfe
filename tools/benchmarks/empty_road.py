"""Counts what is read on rendered roads with signs, captions and lettered vans, but no plates."""

import argparse
from collections import Counter

import cv2
import numpy as np
from rich.progress import track

from edge.pipeline.core import Pipeline
from edge.sim.camera import Camera
from edge.sim.road import Road, vans

_FPS, _ROAD_S = 10, 30
_CAMERAS = {
    "day": Camera(),
    "night": Camera(gain=0.22, noise=8),
    "defocus": Camera(defocus_px=2.5, noise=3),
    "smear": Camera(smear_px=(5, 3), noise=3),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    counts, rng = Counter[tuple[str, str]](), np.random.default_rng(args.seed)
    for number in track(range(args.minutes * 60 // _ROAD_S), "Roads"):
        name, pipeline = [*_CAMERAS][number % len(_CAMERAS)], Pipeline()
        road = Road(vans(19, rng), camera=_CAMERAS[name], seed=int(rng.integers(2**31)))
        frames = enumerate(road.frames(_FPS, _ROAD_S))
        events = [event for index, frame in frames for event in pipeline.step(frame, index / _FPS)]
        counts.update((name, event.type) for event in events + pipeline.finish())
        counts[name, "vans"] += len(road.vehicles)
    for (name, kind), count in sorted(counts.items()):
        print(f"{name}: {count} {kind}")


if __name__ == "__main__":
    main()
