"""A passage that has ended in doubt, and waits for restoration before its final word."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import cv2
import numpy as np

from edge.arrays import Image
from edge.events import End, Reading, Unread
from edge.pictures import encode_jpeg
from edge.pipeline.budget import Budget
from edge.pipeline.passage import Passage
from edge.pipeline.report import Reporter
from edge.pipeline.settings import Settings
from edge.vision.models import load_models

if TYPE_CHECKING:
    from edge.pipeline.restoration import Restoration

_LABEL_PX, _LEAST_WIDTH_PX = 16, 96


@dataclass(frozen=True)
class Doubt:
    passage: Passage
    end: End
    reporter: Reporter
    settings: Settings

    def restorations(self, budget: Budget) -> Iterator["Restoration"]:
        # Numba is slow to load, and a run with no doubtful plate does without it.
        from edge.pipeline.restoration import Restorer

        restorer = Restorer(load_models(self.settings.models), self.settings.regions)
        return restorer.passes(self.passage.glimpses, self.passage.verdict, budget)

    def resolve(self) -> Reading | Unread | None:
        """Restores with the whole budget and no clock, so that the outcome is always the same."""
        last = deque(self.restorations(Budget(self.settings.nbp_ms)), maxlen=1)
        return self.conclude(last.pop() if last else None)

    def conclude(self, restoration: "Restoration | None") -> Reading | Unread | None:
        if restoration is None:
            return self.reporter.final_word(self.passage, self.end)
        self.passage.verdict, self.passage.method = restoration.verdict, "nbp"
        word = self.reporter.final_word(self.passage, self.end)
        return word and replace(
            word, restored=encode_jpeg(_labelled(restoration.view(restoration.picture)))
        )


def _labelled(picture: Image) -> Image:
    """An estimate must not pass for a photograph, wherever it is copied to."""
    spare_px = max(_LEAST_WIDTH_PX - picture.shape[1], 0)
    sheet = np.pad(picture, ((0, _LABEL_PX), (0, spare_px)))
    cv2.putText(
        sheet, "RESTORED", (3, len(sheet) - 4), cv2.FONT_HERSHEY_SIMPLEX, 0.4, 255, 1, cv2.LINE_AA
    )
    return sheet
