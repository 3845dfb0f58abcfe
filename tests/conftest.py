import cv2
import pytest
from hypothesis import settings

from edge.sim.camera import write_h264
from tests import scenery
from tests.processes import RunningDaemon

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
cv2.setNumThreads(1)


@pytest.fixture(scope="session")
def photo():
    return scenery.photo()


@pytest.fixture(scope="session")
def jpeg(photo):
    return cv2.imencode(".jpg", photo)[1].tobytes()


@pytest.fixture(scope="session")
def two_cars():
    """Frames at 10 a second."""
    cars = scenery.passing(scenery.FIRST, lane=-0.4), scenery.passing(scenery.SECOND, 1.0, lane=0.4)
    return list(scenery.road(*cars).frames(10))


@pytest.fixture(scope="session")
def video(two_cars, tmp_path_factory):
    path = tmp_path_factory.mktemp("video") / "lane one.mp4"
    write_h264(path, two_cars, 10)
    return path


@pytest.fixture
def start_daemon(tmp_path):
    started = []

    def start(config="", **endpoints):
        started.append(RunningDaemon(tmp_path, config, **endpoints))
        return started[-1]

    yield start
    for daemon in started:
        daemon.close()
