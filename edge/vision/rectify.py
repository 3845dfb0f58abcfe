"""Finds the text within a plate, and straightens it for the reader."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.arrays import Image, Quad
from edge.vision.geometry import Box, side_lengths, unwarp, within
from edge.vision.models import Network
from edge.vision.shapes import ROW_AREAS, STRIP_SIZE, WINDOW_SIZE


@dataclass(frozen=True)
class TextBlock:
    quad: Quad
    rows: int
    plate_logit: float
    """The aligner's own opinion on whether this is a plate."""

    @property
    def row_height_px(self) -> float:
        return float(side_lengths(self.quad)[1]) / self.rows


def align(aligner: Network, image: Image, window: Box) -> TextBlock:
    view = unwarp(image, window.corners, 2 * WINDOW_SIZE[0], 2 * WINDOW_SIZE[1])
    found = aligner(cv2.resize(view, WINDOW_SIZE, interpolation=cv2.INTER_AREA))
    quad = found[:8].reshape(4, 2) * window[2:] + window[:2]
    return TextBlock(quad, 2 if found[8] > 0 else 1, float(found[9]))


def strip(image: Image, block: TextBlock) -> Image:
    """The block's rows, upright and side by side."""
    width, height = STRIP_SIZE[0] // block.rows, STRIP_SIZE[1]
    quads = (within(block.quad, area.corners) for area in ROW_AREAS[block.rows])
    return np.hstack([unwarp(image, quad, width, height) for quad in quads])
