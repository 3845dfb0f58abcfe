"""What the stages of restoration work on, and what they give."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from edge.arrays import Floats, Image
from edge.events import Blur
from edge.pipeline.budget import Budget
from edge.pipeline.evidence import View
from edge.pipeline.passage import Passage
from edge.pipeline.stack import Stack
from edge.restore.psf import Psf
from edge.vision.fuse import Verdict
from edge.vision.geometry import Box
from edge.vision.reconsider import Ballot, Witness

# Nominal costs for each view, a little above those on the core that docs/benchmarks.md names.
_LAY_MS, _REFINE_MS = 0.25, 0.3


class Case:
    """A doubtful plate. One stage leaves the next its registration, and its reads."""

    def __init__(
        self, views: Sequence[View], direct: Verdict, *, marked: bool = False, legible: bool = False
    ) -> None:
        self.views, self.direct, self.marked, self.legible = views, direct, marked, legible
        self.glimpses = [view.glimpse for view in views]
        self.nbp_reads: Witness = ()
        self._stack: Stack | None = None

    @classmethod
    def of(cls, passage: Passage) -> Self:
        return cls(passage.views, passage.verdict, marked=passage.marked, legible=passage.legible)

    def reframed(self, move: Callable[[Box], Box]) -> "Case":
        views = [
            replace(v, glimpse=replace(v.glimpse, box=move(v.glimpse.box))) for v in self.views
        ]
        case = Case(views, self.direct, marked=self.marked, legible=self.legible)
        case.nbp_reads = self.nbp_reads
        return case

    def random(self) -> Generator:
        """Seeded from the pixels, so that the same plate always gets the same answer."""
        return np.random.default_rng(zlib.crc32(self.glimpses[0].crop.tobytes()))

    def stacked(self, steps: int, budget: Budget, keeping_ms: float) -> Stack | None:
        """The views, registered in as many of the steps as leave `keeping_ms`."""
        if not budget.spend(_LAY_MS * len(self.views), keeping_ms):
            return None
        stack = self._stack = self._stack or Stack(self.views)
        while stack.steps < steps and budget.spend(_REFINE_MS * len(stack.views), keeping_ms):
            stack.refine()
        return stack


@dataclass(frozen=True, kw_only=True)
class Answer:
    """The best so far of one stage."""

    method: str
    verdict: Verdict
    votes: Ballot
    estimate: Image
    """The restored plate."""
    frames_used: int
    blur: Blur


def in_pixels(psf: Psf, pitch_px: float) -> Blur:
    gaussian, disc, smear = (round(size * pitch_px, 2) for size in psf[:3])
    return Blur(gaussian, disc, smear, round(psf.degrees % 180, 1))


def shown(picture: Floats, window: Box) -> Image:
    """A part of an estimate, in full contrast."""
    part = window.clipped(Box.of_image(picture)).cut_from(picture)
    part = part if part.size else picture
    dark, light = np.percentile(part, (1, 99))
    return np.asarray(np.clip((part - dark) * 255 / max(light - dark, 1), 0, 255), np.uint8)
