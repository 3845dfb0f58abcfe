"""Where a plate is and how it moves. All times are seconds, so the frame rate does not matter."""

import math

import numpy as np

from edge.events import Direction
from edge.vision.geometry import Box

_VELOCITY_MEMORY_S = 0.12
_COAST_S = 0.5
"""A plate that is out of sight is expected to keep its speed for this long."""
_STANDING_WIDTHS = 0.2


class Track:
    def __init__(self, box: Box, time_s: float) -> None:
        self.box = self._first_box = self._anchor = box
        self.first_s = self.last_s = self._anchored_s = time_s
        self.frames = 1
        self._velocity = np.zeros(2)

    def move(self, box: Box, time_s: float) -> None:
        elapsed_s = time_s - self.last_s
        if elapsed_s > 0:
            velocity = (box.centre - self.box.centre) / elapsed_s
            news = 1.0 if self.frames == 1 else 1 - math.exp(-elapsed_s / _VELOCITY_MEMORY_S)
            self._velocity += news * (velocity - self._velocity)
        if math.dist(box.centre, self._anchor.centre) > _STANDING_WIDTHS * self._anchor.w:
            self._anchor, self._anchored_s = box, time_s
        self.box, self.last_s = box, time_s
        self.frames += 1

    def continue_as(self, later: "Track") -> None:
        """Takes over the path of a track that turned out to be this plate again."""
        self.move(later.box, later.last_s)
        self.frames += later.frames - 1

    def expected(self, time_s: float) -> Box:
        centre = self.box.centre + self._velocity * min(time_s - self.last_s, _COAST_S)
        return Box.at(centre, self.box.w, self.box.h)

    def distance(self, box: Box, time_s: float) -> float:
        """How far a box is from where the plate is expected, in plate widths, growth included."""
        expected = self.expected(time_s).centre
        # A vehicle may have stopped as well as gone on.
        apart = min(math.dist(box.centre, expected), 1.5 * math.dist(box.centre, self.box.centre))
        return apart / max(box.w, self.box.w, 1) + abs(math.log((box.w + 1) / (self.box.w + 1)))

    def reach(self, time_s: float) -> float:
        """The greatest `distance` at which a box could still be this plate."""
        widths_a_second = 16 if self.frames == 1 else 5
        return 0.7 + widths_a_second * min(time_s - self.last_s, 0.3)

    @property
    def standing_s(self) -> float:
        return self.last_s - self._anchored_s

    @property
    def direction(self) -> Direction:
        growth = math.log((self.box.w + 1) / (self._first_box.w + 1))
        across, down = (self.box.centre - self._first_box.centre) / max(self.box.w, 1)
        if abs(growth) > 0.2:
            return "toward" if growth > 0 else "away"
        if abs(across) > max(1, abs(down)):
            return "right" if across > 0 else "left"
        return "unknown"
