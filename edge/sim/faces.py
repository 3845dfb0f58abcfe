"""Typefaces as glyph masks, drawn from skeletons in the manner of a family of plate dies."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from edge.arrays import Floats, Image
from edge.sim.skeletons import SKELETONS

Face = Mapping[str, Image]
"""A mask for each character: GLYPH_PX tall, as wide as its ink."""

GLYPH_PX = 48
_FINE_PX = 3 * GLYPH_PX
Range = tuple[float, float]


@dataclass(frozen=True)
class Family:
    """Sizes are shares of a glyph's height; `rounding` is a share of its width."""

    width: Range
    stroke: Range
    rounding: Range
    variants: Mapping[str, tuple[int, ...]]
    square_ends: float


FAMILIES = {
    # Britain and Brazil, where I and 1 are one glyph, and so are O and 0.
    "square": Family(
        (0.56, 0.68), (0.13, 0.19), (0.25, 0.42), dict.fromkeys("12345689ABCDGIJSW", (0,)), 1.0
    ),
    "din": Family(
        (0.5, 0.64),
        (0.11, 0.16),
        (0.45, 0.6),
        {
            "1": (1,),
            "2": (1, 2),
            "8": (0,),
            "4": (0, 1),
            "A": (0, 1),
            "B": (1,),
            "D": (1,),
            "W": (1, 2),
        },
        0.8,
    ),
    "american": Family((0.38, 0.5), (0.085, 0.14), (0.3, 0.6), {"I": (1,)}, 0.4),
}


@cache
def drawn_face(family_name: str, seed: int) -> Face:
    """One of the endless faces of a family."""
    family, rng = FAMILIES[family_name], np.random.default_rng(seed)
    width, stroke, rounding = (
        rng.uniform(*span) for span in (family.width, family.stroke, family.rounding)
    )
    square_ends = bool(rng.random() < family.square_ends)
    glyphs = {}
    for char, variants in SKELETONS.items():
        skeleton = variants[rng.choice(family.variants.get(char, range(len(variants))))]
        wide = char in "MW" or (char in "OQ" and family_name == "din")
        glyph_width = width * (rng.uniform(1, 1.2) if wide else 1)
        # Dies tell D from O by its squarer shoulders.
        radius = rounding * width * (0.85 if char == "D" else 1)
        glyphs[char] = trimmed(_draw(skeleton, glyph_width, stroke, radius, square_ends))
    return glyphs


def trimmed(mask: Image) -> Image:
    """A glyph of any size as a face holds it."""
    x, _, width, _ = cv2.boundingRect(mask)
    size = max(round(width * GLYPH_PX / mask.shape[0]), 1), GLYPH_PX
    return cv2.resize(mask[:, x : x + width], size, interpolation=cv2.INTER_AREA)


def line_of(face: Face, text: str, gap_px: int = 6) -> Image:
    """A mask of plain lettering; what the face lacks becomes a space."""
    space, gap = np.zeros((GLYPH_PX, 18), np.uint8), np.zeros((GLYPH_PX, gap_px), np.uint8)
    return np.hstack([part for char in text for part in (face.get(char, space), gap)][:-1])


def _draw(skeleton: str, width: float, stroke: float, radius: float, square_ends: bool) -> Image:
    mask = np.zeros((_FINE_PX, round(width * _FINE_PX)), np.uint8)
    pen = stroke * _FINE_PX
    scale = (np.array(mask.shape[::-1]) - pen) / 10
    for path in skeleton.split("|"):
        tokens = path.split()
        points = np.array([token.rstrip("r").split(",") for token in tokens], float)
        rounded = [token.endswith("r") for token in tokens]
        for run in _smooth_runs(points * scale + pen / 2, rounded, radius * (_FINE_PX - pen)):
            cv2.polylines(mask, [np.rint(run).astype(np.int32)], False, 255, round(pen))
            if square_ends:
                _square_off(mask, run[0], run[1], pen)
                _square_off(mask, run[-1], run[-2], pen)
    return mask


def _smooth_runs(points: Floats, rounded: list[bool], radius: float) -> Iterator[Floats]:
    """Splits a stroke at its sharp corners, and replaces each rounded one by a curve."""
    along = np.linspace(0, 1, 9)[:, None]
    run = [points[0]]
    for index, corner in enumerate(points[1:], 1):
        if not rounded[index]:
            yield np.array([*run, corner])
            run = [corner]
            continue
        ends = []
        for neighbour in (index - 1, index + 1):
            side = points[neighbour] - corner
            share = min(radius / np.hypot(*side), 0.5 if rounded[neighbour] else 0.95)
            ends.append(corner + side * share)
        # A rational Bezier curve with this middle weight is a circular arc at a right angle.
        weights = (1 - along) ** 2, 1.414 * along * (1 - along), along**2
        run.extend(
            (weights[0] * ends[0] + weights[1] * corner + weights[2] * ends[1]) / sum(weights)
        )


def _square_off(mask: Image, end: Floats, inner: Floats, pen: float) -> None:
    ahead = (end - inner) / np.hypot(*(end - inner)) * pen / 2
    aside = np.array([-ahead[1], ahead[0]])
    cap = np.array([end + aside, end + aside + ahead, end - aside + ahead, end - aside])
    cv2.fillConvexPoly(mask, np.rint(cap).astype(np.int32), 255)
