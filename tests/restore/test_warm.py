import subprocess
import sys
from pathlib import Path

SCRIPT = """
import gc
from numba.core.dispatcher import Dispatcher
from edge import read_image
from edge.restore.warm import warm_up
from edge.sim.camera import Camera
from tests.scenery import FIRST, filmed, run

def compiled():
    return {(k.__name__, s) for k in gc.get_objects() if type(k) in KINDS for s in k.signatures}

KINDS = Dispatcher.__subclasses__()
warm_up()
before = compiled()
frames = filmed(FIRST, Camera(defocus_px=3.4, noise=3))
words = run(frames, 25) + read_image(frames[0][70:108, 74:166], crop=True)
assert [word.method for word in words] == ["multiframe", "nbp"], words
assert before and compiled() == before, compiled() - before
"""


def test_after_warming_up_no_plate_waits_for_a_compiler():
    subprocess.run([sys.executable, "-c", SCRIPT], cwd=Path(__file__).parents[2], check=True)
