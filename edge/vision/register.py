"""Lays the crops of one plate over each other."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from edge.arrays import Floats
from edge.vision.geometry import shrink
from edge.vision.read import Glimpse

_WIDTH_PX = 192
"""Crops are enlarged up to twice, or reduced, towards this width."""
_MATCH_PX = 72
_LEAST_SIZE = 0.65
"""A crop from much farther away would only blur the others."""
_LEAST_CORRELATION = 0.6
_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 1e-3)


def overlaid(glimpses: Sequence[Glimpse]) -> Iterator[Floats]:
    """The first crop, then each other that fits it, warped onto it. All are of one new size."""
    reference = glimpses[0]
    height, width = reference.crop.shape
    zoom = min(2, _WIDTH_PX / width)
    size = max(round(width * zoom), 1), max(round(height * zoom), 1)
    yield _resampled(reference.crop, _scaling(width / size[0], height / size[1]), size)
    template, to_reference = _reduced(reference)
    for glimpse in glimpses[1:]:
        growth = glimpse.box.w / reference.box.w
        if growth < _LEAST_SIZE:
            continue
        shift = glimpse.box.centre - glimpse.crop_box[:2] - 0.5
        shift -= growth * (reference.box.centre - reference.crop_box[:2] - 0.5)
        picture, to_crop = _reduced(glimpse)
        guess = np.array([[growth, 0, shift[0]], [0, growth, shift[1]], [0, 0, 1]])
        warp = (np.linalg.inv(to_crop) @ guess @ to_reference)[:2].astype(np.float32)
        try:
            fit, warp = cv2.findTransformECC(
                template,
                picture,
                warp,
                cv2.MOTION_AFFINE,
                _CRITERIA,
                np.ones(picture.shape, np.uint8),
                3,
            )
        except cv2.error:  # Its way to say that the two do not match.
            continue
        if fit >= _LEAST_CORRELATION:
            whole = to_crop @ np.vstack([warp, (0, 0, 1)]) @ np.linalg.inv(to_reference)
            yield _resampled(
                glimpse.crop, whole @ _scaling(width / size[0], height / size[1]), size
            )


def _scaling(across: float, down: float) -> Floats:
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])


def _reduced(glimpse: Glimpse) -> tuple[Floats, Floats]:
    """A crop small enough to match quickly, and the way back to the crop."""
    scale = min(1, _MATCH_PX / glimpse.crop.shape[1])
    small = shrink(glimpse.crop, scale, scale).astype(np.float32)
    return small, _scaling(*np.divide(glimpse.crop.shape, small.shape)[::-1])


def _resampled(crop: Floats, to_crop: Floats, size: tuple[int, int]) -> Floats:
    pixels: Floats = crop.astype(np.float32)
    if to_crop[0, 0] > 1.3:
        pixels = cv2.blur(pixels, (round(to_crop[0, 0]) | 1,) * 2)
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(pixels, to_crop[:2], size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
