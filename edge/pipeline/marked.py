"""Views of a plate that a person has pointed out, and that the detector need not find."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from edge.arrays import Image
from edge.pipeline.evidence import View
from edge.vision.follow import refind
from edge.vision.models import Models
from edge.vision.read import read_box, read_crop
from edge.vision.track import Track

_GROWTHS = (1.0, 0.95, 1.05)
_MOST_MISSES = 3
_NARROWEST_PX = 12


def followed(models: Models, start: View, frames: Iterable[tuple[Image, float]]) -> Iterator[View]:
    """The plate in frames that lead away from `start`, either way in time, until it is lost."""
    track, known, misses = Track(start.glimpse.box, 0.0), start.glimpse, 0
    for image, time_s in frames:
        apart_s = abs(time_s - start.time_s)
        reach = 1.0 if track.frames == 1 else 0.4
        box = refind(image, known, track.expected(apart_s), reach, _GROWTHS)
        if box is None or box.w < _NARROWEST_PX:
            if (misses := misses + 1) == _MOST_MISSES:
                return
            continue
        track.move(box, apart_s)
        glimpse, misses = read_box(models, image, box), 0
        # Each new template adds its error to the path, so the old one serves while it can.
        if abs(box.w / known.box.w - 1) > 0.15:
            known = glimpse
        yield View(glimpse, time_s)


def cropped(models: Models, image: Image) -> View:
    """A crop has no time and any margin, so its text says where the plate is."""
    glimpse = read_crop(models, image)
    box = glimpse.block.plate.clipped(glimpse.box)
    return View(replace(glimpse, box=box if box.area else glimpse.box), 0.0)
