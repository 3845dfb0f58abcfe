"""One plate, from its first frame to its last."""

from collections.abc import Sequence
from dataclasses import dataclass

from edge.pipeline.evidence import Evidence, View
from edge.pipeline.settings import Settings
from edge.vision.fuse import Verdict, fullest, fuse
from edge.vision.geometry import Box
from edge.vision.models import Calibration
from edge.vision.read import Glimpse
from edge.vision.track import Track

_GONE_S = 1.5
"""A moving plate that is unseen for this long has left."""
_PARKED_S = 1.0
_SOUGHT_S = 0.3
PROBABLY, _POSSIBLY, _HOPELESS = 0.5, 0.03, 0.02
_FAINT_FRAMES = 4
_SETTLED_FRAMES = 4
_RECHECK_S = 0.25
"""What is sure, or dismissed, is read only this often, to notice a closer view or a change."""


@dataclass(frozen=True)
class Moment:
    """When a frame was taken: by the core's monotonic time, the camera's clock and the box's."""

    time_s: float
    time_us: int
    received_us: int | None = None


class Passage:
    def __init__(
        self, id: str, glimpse: Glimpse, now: Moment, settings: Settings, calibration: Calibration
    ) -> None:
        self.id = id
        self.track = Track(glimpse.box, now.time_s)
        self.evidence = Evidence(View(glimpse, now.time_s))
        self.first = self.last = now
        self.sighted = False
        self.marked = False
        """A person has said that it is a plate."""
        self.method = "direct"
        self.reported: str | None = None
        """The text of its final word, if that was given while it stood."""
        self.latest = glimpse
        self.detected_s = self._read_s = now.time_s
        self._settings, self._calibration = settings, calibration
        self.verdict = self._fuse()

    @property
    def sure(self) -> bool:
        return self.verdict.confidence >= self._settings.sure_at and not self.verdict.cut

    @property
    def doubtful(self) -> bool:
        """Whether restoration could help: it is probably a plate, in full view, and not sure."""
        return not (self.sure or self.verdict.cut) and self.verdict.plate_belief >= PROBABLY

    @property
    def wants_nbp(self) -> bool:
        return self._settings.restore in ("nbp", "all") and self.doubtful and not self.legible

    @property
    def legible(self) -> bool:
        """The text is sure, even if it is in doubt whether this is a plate."""
        return self.verdict.right >= self._settings.sure_at

    @property
    def wants_multiframe(self) -> bool:
        """Also for what was faint in every frame: their sum may show it to be a plate."""
        verdict = self.verdict
        if self._settings.restore not in ("multiframe", "all"):
            return False
        faint = verdict.frames >= _FAINT_FRAMES and verdict.plate_belief >= _POSSIBLY
        worth_it = faint or (self.doubtful and verdict.frames > 1)
        return self.marked or (worth_it and not (self.sure or verdict.cut))

    @property
    def views(self) -> list[View]:
        counted = self.glimpses
        return [view for view in self.evidence.views if view.glimpse in counted]

    @property
    def glimpses(self) -> Sequence[Glimpse]:
        """Those that count, the best first."""
        return fullest([view.glimpse for view in self.evidence.views])

    @property
    def dismissed(self) -> bool:
        """It has had its frames, and is still no plate: a grille, a sign, a window."""
        return self.track.frames >= _FAINT_FRAMES and self.verdict.plate_belief < _HOPELESS

    def needs_reading(self, time_s: float) -> bool:
        settled = self.dismissed or (self.sure and self.verdict.frames >= _SETTLED_FRAMES)
        return not settled or time_s - self._read_s >= _RECHECK_S

    def has_left(self, time_s: float) -> bool:
        """A standing plate is given longer, since people and traffic pass in front of it."""
        parked = self.track.standing_s >= _PARKED_S
        return time_s - self.track.last_s > (self._settings.occlusion_s if parked else _GONE_S)

    def worth_seeking(self, time_s: float) -> bool:
        """Whether to look for it by its looks in a frame where it was not detected."""
        lately = self.track.last_s < time_s <= self.detected_s + _SOUGHT_S
        return lately and not (self.sure or self.dismissed or self.reported or self.latest.cut)

    def follow(self, box: Box, now: Moment, *, detected: bool = True) -> None:
        self.track.move(box, now.time_s)
        self.last = now
        if detected:
            self.detected_s = now.time_s

    def add(self, glimpse: Glimpse, now: Moment, *, detected: bool = True) -> None:
        self.follow(glimpse.box, now, detected=detected)
        self._read_s, self.latest = now.time_s, glimpse
        if self.evidence.add(View(glimpse, now.time_s)):
            self.verdict = self._fuse()

    def absorb(self, other: "Passage") -> None:
        if other.track.last_s > self.track.last_s:
            self.track.continue_as(other.track)
            self.last, self.latest, self.detected_s = other.last, other.latest, other.detected_s
        self.first = min(self.first, other.first, key=lambda moment: moment.time_s)
        for view in other.evidence.views:
            self.evidence.add(view)
        self.verdict = self._fuse()

    def _fuse(self) -> Verdict:
        return fuse(self.glimpses, self._calibration, self._settings.favoured)
