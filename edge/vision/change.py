"""Tells whether a scene has changed enough to be searched again."""

import cv2

from edge.arrays import Image
from edge.vision.geometry import shrink

_THUMBNAIL_PX = 160
_GREY_LEVELS = 7
_REFRESH_S = 0.5
"""A change too faint to notice is found within this time."""


class ChangeGate:
    def __init__(self) -> None:
        self._searched: tuple[Image, float] | None = None

    def admits(self, image: Image, time_s: float) -> bool:
        """Compares with the last frame admitted, so that slow changes add up."""
        scale = min(1 / 4, _THUMBNAIL_PX / max(image.shape))
        thumbnail = shrink(image, scale, scale)
        if self._searched:
            before, before_s = self._searched
            recent = time_s - before_s < _REFRESH_S and before.shape == thumbnail.shape
            if recent and cv2.norm(before, thumbnail, cv2.NORM_INF) < _GREY_LEVELS:
                return False
        self._searched = thumbnail, time_s
        return True
