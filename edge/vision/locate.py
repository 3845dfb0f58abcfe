"""Finds plates in a picture."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from edge.arrays import Floats, Image
from edge.vision.geometry import Box, shrink
from edge.vision.models import Network
from edge.vision.shapes import DETECTOR_MULTIPLE, DETECTOR_STRIDE, DETECTOR_UNIT_PX

MAX_PLATES = 48
CLEAR_LOGIT, FAINT_LOGIT = -1.6, -2.3
"""The weakest detections worth reading in a still, and worth gathering over frames."""
_WIDEST_PX = 200
"""The detector knows plates up to this wide; wider ones are found in smaller copies."""
_LEVEL_STEP = 3
_NARROWEST_ABOVE_PX = 44
"""In a smaller copy, narrower plates than this are left to the level before."""


@dataclass(frozen=True)
class Detection:
    box: Box
    logit: float


def locate(
    detector: Network, image: Image, search_px: int, least_logit: float = CLEAR_LOGIT
) -> list[Detection]:
    """The plates in a grey picture, searched with its long side at most `search_px`. Best first."""
    scale = min(1.0, search_px / max(image.shape))
    level, narrowest_px = shrink(image, scale, scale), 0
    found: list[Detection] = []
    while True:
        found += _peaks(detector, level, image.shape[1] / level.shape[1], narrowest_px)
        if level.shape[1] <= _WIDEST_PX:
            break
        level, narrowest_px = shrink(level, 1 / _LEVEL_STEP, 1 / _LEVEL_STEP), _NARROWEST_ABOVE_PX
    kept: list[Detection] = []
    for detection in sorted(found, key=lambda detection: -detection.logit):
        if detection.logit < least_logit:
            break
        inside = detection.box.overlap(Box.of_image(image)) > 0.3
        if inside and all(detection.box.overlap(other.box) < 0.5 for other in kept):
            kept.append(detection)
    return kept[:MAX_PLATES]


def strongest(detector: Network, image: Image, box: Box) -> float:
    """The highest logit near the middle of a box, in a picture at the detector's own scale."""
    x, y, w, h = Box(*(side / DETECTOR_STRIDE for side in Box.at(box.centre, 32, 24))).rounded()
    return float(_cells(detector, image)[0, y : y + h, x : x + w].max())


def _cells(detector: Network, level: Image) -> Floats:
    below, right = (-side % DETECTOR_MULTIPLE for side in level.shape)
    return detector(cv2.copyMakeBorder(level, 0, below, 0, right, cv2.BORDER_REPLICATE))


def _peaks(detector: Network, level: Image, zoom: float, narrowest_px: int) -> Iterator[Detection]:
    cells = _cells(detector, level)
    heat = cells[0]
    peaks = np.argwhere((heat > FAINT_LOGIT) & (heat == cv2.dilate(heat, np.ones((3, 3)))))
    for row, column in sorted(peaks.tolist(), key=lambda at: -heat[at[0], at[1]])[:MAX_PLATES]:
        logit, dx, dy, log_width, log_height = cells[:, row, column].tolist()
        width, height = np.exp([log_width, log_height]) * DETECTOR_UNIT_PX
        x = (column + 0.5) * DETECTOR_STRIDE + (dx - 0.5) * width
        y = (row + 0.5) * DETECTOR_STRIDE + (dy - 0.5) * height
        if width >= narrowest_px:
            yield Detection(Box(*(float(side * zoom) for side in (x, y, width, height))), logit)
