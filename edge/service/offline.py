"""Runs files through the core."""

import hashlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from edge.arrays import Image
from edge.errors import EdgeError
from edge.events import PipelineEvent, Reading, Unread
from edge.pictures import MAX_PIXELS, check_size, to_grey
from edge.pipeline.core import Pipeline
from edge.pipeline.settings import Settings
from edge.store.footage import FOLDER_FPS, Footage, camera_name
from edge.store.stills import load_still


def read_image(
    image: Image | str | os.PathLike[str],
    settings: Settings | None = None,
    *,
    crop: bool = False,
    max_pixels: int = MAX_PIXELS,
) -> list[Reading | Unread]:
    """The plates in a picture file, or a grey or BGR array, the most confident first.

    `crop` says that the picture is one plate already.
    """
    if isinstance(image, str | os.PathLike):
        pipeline = _pipeline_for(image, settings)
        return pipeline.read_still(load_still(Path(image), max_pixels), crop=crop)
    grey = to_grey(image)
    check_size(grey.shape[1], grey.shape[0], max_pixels)
    return Pipeline(settings=settings).read_still(grey, crop=crop)


def replay(
    path: str | os.PathLike[str],
    settings: Settings | None = None,
    *,
    fps: float = FOLDER_FPS,
    max_pixels: int = MAX_PIXELS,
    progress: Callable[[float], None] | None = None,
) -> Iterator[PipelineEvent]:
    """The events in a video, or in a folder of frames taken at `fps`.

    A damaged input gives all its sound events before it raises. `progress` is told the share done.
    """
    pipeline, footage = _pipeline_for(path, settings), Footage(Path(path), fps, max_pixels)
    try:
        for image, time_s in footage:
            yield from pipeline.step(image, time_s)
            if progress:
                progress(min(time_s / footage.length_s, 1) if footage.length_s else 0)
    except EdgeError:
        yield from pipeline.finish()
        raise
    yield from pipeline.finish()


def _pipeline_for(source: str | os.PathLike[str], settings: Settings | None) -> Pipeline:
    """Ids follow from the path, so that a second run gives the very same events."""
    path = Path(source)
    prefix = hashlib.sha256(bytes(path.absolute())).hexdigest()[:16]
    return Pipeline(camera_name(path), settings, source=os.fspath(source), id_prefix=prefix)
