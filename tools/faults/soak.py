"""Sends a long run of small frames, with passages and restarts, and notes what the daemon holds."""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from tools.faults.daemon import RunningDaemon
from tools.faults.traffic import plate_frames

_CONFIG = """record = 'ring'
[retention]
journal_mb = 2
recordings_mb = 20
[limits]
max_fps = 1e6"""
_CAMERAS, _ROUND = 4, 500
_EMPTY = bytes(64 * 48)


def run(folder: Path, frames: int, notes: int = 10) -> Iterator[dict[str, float]]:
    """In each round every camera restarts, sees an empty road, and then a plate."""
    pictures, rounds = plate_frames(50), frames // _ROUND
    with closing(RunningDaemon(folder, _CONFIG)) as daemon:
        for number in range(1, rounds + 1):
            for index in range(_ROUND):
                camera, step = f"lane{index % _CAMERAS}", index // _CAMERAS
                when = {"stream": str(number), "time_us": step * 4000}
                if index < _ROUND - _CAMERAS:
                    daemon.send(_EMPTY, camera, "gray8", width=64, height=48, **when)
                else:
                    daemon.send(pictures[(number + index) % 50], camera, eos=True, **when)
            for _ in range(_CAMERAS):
                daemon.expect("reading")
            daemon.heard.clear()
            if number % (rounds // notes) == 0:
                memory_mb, descriptors = daemon.resources()
                disk_mb = (
                    sum(path.stat().st_size for path in daemon.state.rglob("*") if path.exists())
                    / 1e6
                )
                yield {
                    "frames": number * _ROUND,
                    "MB": round(memory_mb),
                    "descriptors": descriptors,
                    "disk MB": round(disk_mb),
                }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=1_000_000)
    with tempfile.TemporaryDirectory() as folder:
        for note in run(Path(folder), parser.parse_args().frames):
            print(note, flush=True)


if __name__ == "__main__":
    main()
