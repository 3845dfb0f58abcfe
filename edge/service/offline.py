"""Runs files through the core."""

import hashlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from edge.arrays import Image
from edge.errors import EdgeError, naming
from edge.events import PipelineEvent, Reading, Unread
from edge.pictures import MAX_PIXELS, check_size, to_grey
from edge.pipeline.core import Pipeline
from edge.pipeline.doubt import Doubt
from edge.pipeline.settings import Settings
from edge.store.footage import FOLDER_FPS, Footage, camera_name
from edge.store.stills import load_still

Picture = Image | str | os.PathLike[str]


def read_image(
    image: Picture,
    settings: Settings | None = None,
    *,
    crop: bool = False,
    max_pixels: int = MAX_PIXELS,
) -> list[Reading | Unread]:
    """The plates in a picture file, or a grey or BGR array, the most confident first.

    `crop` says that the picture is one plate already.
    """
    return pipeline_for(image, settings).read_still(grey_picture(image, max_pixels), crop=crop)


def replay(
    path: str | os.PathLike[str],
    settings: Settings | None = None,
    *,
    fps: float = FOLDER_FPS,
    max_pixels: int = MAX_PIXELS,
    progress: Callable[[float], None] | None = None,
    explain: Path | None = None,
) -> Iterator[PipelineEvent]:
    """The events in a video, or in a folder of frames taken at `fps`.

    A damaged input gives all its sound events before it raises. `progress` is told the share done.
    Each restored passage is drawn in the folder `explain`.
    """
    pipeline = pipeline_for(path, settings, drawings_in(explain))
    footage = Footage(Path(path), fps, max_pixels)
    try:
        for image, time_s in footage:
            yield from pipeline.step(image, time_s)
            if progress:
                progress(min(time_s / footage.length_s, 1) if footage.length_s else 0)
    except EdgeError:
        yield from pipeline.finish()
        raise
    yield from pipeline.finish()


def grey_picture(image: Picture, max_pixels: int) -> Image:
    if isinstance(image, str | os.PathLike):
        return load_still(Path(image), max_pixels)
    grey = to_grey(image)
    check_size(grey.shape[1], grey.shape[0], max_pixels)
    return grey


def drawings_in(folder: Path | None) -> Callable[[str], Path] | None:
    if folder is None:
        return None
    with naming(folder):
        folder.mkdir(parents=True, exist_ok=True)
    return lambda id: folder / f"{id}.png"


def pipeline_for(
    source: Picture, settings: Settings | None, drawing: Callable[[str], Path] | None = None
) -> Pipeline:
    """Ids follow from the path, so that a second run gives the very same events.

    `drawing` gives the file in which a restored passage is explained, from its id.
    """
    camera, name, prefix = "camera", None, None
    if isinstance(source, str | os.PathLike):
        camera, name = camera_name(Path(source)), os.fspath(source)
        prefix = hashlib.sha256(bytes(Path(source).absolute())).hexdigest()[:16]
    if drawing is None:
        return Pipeline(camera, settings, source=name, id_prefix=prefix)
    from edge.service.explain import explain_passage

    def restore_and_draw(doubt: Doubt) -> Reading | Unread | None:
        if (word := doubt.resolve()) and doubt.answers:
            explain_passage(doubt, drawing(word.id))
        return word

    return Pipeline(camera, settings, source=name, id_prefix=prefix, restore=restore_and_draw)
