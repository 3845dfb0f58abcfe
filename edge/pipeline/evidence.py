"""The best views of one plate, bounded in number and in bytes."""

from dataclasses import dataclass

import numpy as np

from edge.vision.read import Glimpse

MAX_VIEWS = 16
MAX_BYTES = 2_000_000


@dataclass(frozen=True)
class View:
    """A glimpse, which holds the original crop, with the time of its frame."""

    glimpse: Glimpse
    time_s: float


class Evidence:
    def __init__(self, first: View) -> None:
        self.views = [first]
        """Whole plates before cut ones, then the best first."""

    def add(self, view: View) -> bool:
        """Returns whether the view was kept. A repeated frame is no new evidence."""
        if any(np.array_equal(view.glimpse.crop, kept.glimpse.crop) for kept in self.views):
            return False
        views = sorted([*self.views, view], key=lambda v: (v.glimpse.cut, -v.glimpse.quality))
        bytes_so_far = np.cumsum([kept.glimpse.crop.nbytes for kept in views[:MAX_VIEWS]])
        self.views = views[: max(int((bytes_so_far <= MAX_BYTES).sum()), 1)]
        return any(kept is view for kept in self.views)
