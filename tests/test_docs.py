"""The manual's code runs as written."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from edge import CameraChange
from edge.wire import endpoints, messages
from edge.wire.frames import Header
from tests.scenery import FIRST, text_of

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


SNIPPETS = blocks("wire-format.md", "python") + blocks("python.md", "python")


@pytest.mark.parametrize("index", range(len(SNIPPETS)))
def test_each_snippet_prints_the_plate(index, tmp_path, jpeg, video, start_daemon):
    (tmp_path / "car.jpg").write_bytes(jpeg)
    shutil.copy(video, tmp_path / "road.mp4")
    code = SNIPPETS[index]
    if endpoints.FRAMES in code:
        daemon = start_daemon()
        code = code.replace(endpoints.FRAMES, daemon.frames)
        code = code.replace(endpoints.READINGS, daemon.readings)
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, timeout=60)
    assert text_of(FIRST) in output.decode()


def test_the_byte_examples_are_exact():
    frame, event = map(bytes.fromhex, blocks("wire-format.md", "hex"))
    assert frame == Header(v=1, camera="gate", format="jpeg").pack()
    change = CameraChange(node="box", run="1f", camera="gate", state="ok", time_us=19 * 10**14)
    assert event == b"".join(messages.pack(change))
