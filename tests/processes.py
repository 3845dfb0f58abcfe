"""The real command, and a real daemon with a camera and a subscriber made of plain pyzmq."""

import re
import subprocess
import sys
import time
from pathlib import Path

import msgpack
import zmq

COMMAND = str(Path(sys.executable).with_name("edge-lpr"))
ANY_PORT = "tcp://127.0.0.1:*"
PATIENCE_S = 60


def edge_lpr(*args, cwd=None):
    command = [COMMAND, *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, cwd=cwd)


def assert_one_line_error(result, *words):
    assert result.returncode == 1
    assert len(result.stderr.splitlines()) == 1, result.stderr
    for word in words:
        assert word in result.stderr


class RunningDaemon:
    def __init__(self, folder, config="", frames=ANY_PORT, readings=ANY_PORT):
        (folder / "edge.toml").write_text(config)
        self._log = folder / "daemon.log"
        command = [COMMAND, "run", "--config", folder / "edge.toml"]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, "--frames", frames, "--readings", readings], stderr=log
            )
        deadline = time.monotonic() + PATIENCE_S
        while not (ready := re.search(r"frames on (\S+), readings on (\S+),", self.log)):
            assert self.process.poll() is None and time.monotonic() < deadline, self.log
            time.sleep(0.05)
        self.frames, self.readings = ready.groups()
        self._context = zmq.Context()
        self.camera = self._context.socket(zmq.PUSH)
        self.camera.connect(self.frames)
        self._subscriber = self._context.socket(zmq.SUB)
        self._subscriber.subscribe(b"")
        self._subscriber.connect(self.readings)
        self.heard = []
        self.expect("status")

    @property
    def log(self):
        return self._log.read_text()

    def send(self, image, camera="gate", format="jpeg", **fields):
        header = {"v": 1, "camera": camera, "format": format, **fields}
        self.camera.send_multipart([msgpack.packb(header), image])

    def expect(self, kind, matches=lambda _: True, **fields):
        """Waits for an event, or takes one that has come already."""
        deadline, checked = time.monotonic() + PATIENCE_S, 0
        while True:
            for event in self.heard[checked:]:
                if event["type"] == kind and fields.items() <= event.items() and matches(event):
                    self.heard.remove(event)
                    return event
            checked = len(self.heard)
            wait_ms = max(deadline - time.monotonic(), 0) * 1000
            assert self._subscriber.poll(wait_ms), f"no {kind} {fields} in {self.heard}\n{self.log}"
            topic, body = self._subscriber.recv_multipart()
            self.heard.append({"topic": topic.decode(), **msgpack.unpackb(body)})

    def close(self):
        self._context.destroy(linger=0)
        self.process.kill()
        self.process.wait()
