"""Sends malformed messages to each socket of a daemon whose memory is capped, then a real frame."""

import argparse
import json
import resource
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import msgpack
import numpy as np
import zmq
from numpy.random import Generator

from tools.faults.daemon import PATIENCE_S, RunningDaemon
from tools.faults.traffic import plate_frames

CAP_BYTES = 10**9
_ODD = (None, -1, 0, 2**63, 1e300, "", "x" * 99, b"\xff", [], {}, True, "gray8", "png", 30_000)


def _spoiled(sound: bytes, rng: Generator) -> bytes:
    spoiled = np.frombuffer(sound, np.uint8).copy()
    spoiled[rng.integers(min(len(sound), 700), size=3)] = rng.integers(256, size=3)
    return spoiled[: rng.integers(len(sound))].tobytes()


def _messages(sound: dict[str, object], image: bytes, rng: Generator) -> Iterator[list[bytes]]:
    while True:
        odd = {**sound, [*sound][rng.integers(len(sound))]: _ODD[rng.integers(len(_ODD))]}
        first = json.dumps(odd, default=repr).encode() if "msg" in sound else msgpack.packb(odd)
        yield [first, _spoiled(image, rng)]
        yield [_spoiled(first, rng), image[:99]]
        yield [rng.bytes(rng.integers(40)) for _ in range(rng.integers(1, 5))]


def run(folder: Path, count: int) -> dict[str, object]:
    rng, [image], hub = np.random.default_rng(0), plate_frames(1), f"ipc://{folder}/hub"
    config = f"status_s = 0.5\n[sockets]\nmetrics = ''\nimagezmq = '{hub}'"
    frame = {
        "v": 1,
        "camera": "bad",
        "format": "jpeg",
        "width": 9,
        "height": 9,
        "time_us": 1,
    }
    with closing(RunningDaemon(folder, config)) as daemon:
        resource.prlimit(daemon.process.pid, resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
        patient = {zmq.SNDTIMEO: PATIENCE_S * 1000}
        targets = [
            (daemon.connect(zmq.PUSH, daemon.frames, patient), frame, count),
            (
                daemon.connect(zmq.DEALER, hub, patient),
                {"msg": "a", "dtype": "uint8", "shape": [9, 9]},
                count // 5,
            ),
            (
                daemon.connect(zmq.DEALER, daemon.history, patient),
                {"v": 1, "run": "a", "after": 1, "limit": 1},
                count // 5,
            ),
        ]
        for socket, sound, times in targets:
            for _, parts in zip(range(times), _messages(sound, image[:900], rng), strict=False):
                socket.send_multipart(
                    parts
                    if socket.type == zmq.PUSH
                    else [b"", *parts[: 2 if "msg" in sound else 1]]
                )
        header = msgpack.packb({"v": 1, "camera": "gate", "format": "jpeg", "eos": True})
        targets[0][0].send_multipart([header, image])
        seq = daemon.expect("reading", camera="gate")["seq"]
        status = daemon.expect("status", lambda status: status["seq"] >= seq)
        return {
            "dropped": status["dropped"],
            "history answers": any(
                event["seq"] == seq for event in daemon.ask(after=seq - 1)["events"]
            ),
            "megabytes": round(daemon.resources()[0]),
            "log lines": len(daemon.log.splitlines()),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=100_000)
    with tempfile.TemporaryDirectory() as folder:
        print(run(Path(folder), parser.parse_args().messages))


if __name__ == "__main__":
    main()
