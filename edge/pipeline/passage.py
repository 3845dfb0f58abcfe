"""One plate, from its first frame to its last."""

from dataclasses import dataclass

from edge.pipeline.evidence import MAX_VIEWS, Evidence, View
from edge.pipeline.settings import Settings
from edge.vision.fuse import Verdict, fullest, fuse, plate_belief
from edge.vision.geometry import Box
from edge.vision.models import Calibration
from edge.vision.read import Glimpse
from edge.vision.track import Track

_GONE_S = 1.5
"""A moving plate that is unseen for this long has left."""
_PARKED_S = 1.0
_SOUGHT_S = 0.3
PROBABLY, _POSSIBLY, _HOPELESS = 0.5, 0.03, 0.02
_PROMISING, _TRIAL_READS = 0.25, 3
"""With no effort to spare, what is less likely a plate than this gets only so many reads."""
_BEYOND_DOUBT = 0.98
_FAINT_FRAMES = 4
_SETTLED_FRAMES = 4
_RECHECK_S, _DISMISSED_S = 0.25, 1.0
"""What is sure, or dismissed, is read only this often, to notice a closer view or a change."""
_STANDING_S = 0.5, 2.0
"""The same where nothing seems to change: before its final word, and after."""
_THRIFTY_S = 0.11
"""With its views all taken, and no effort to spare, a plate in doubt is read this often."""


@dataclass(frozen=True)
class Moment:
    """When a frame was taken: by the core's monotonic time, the camera's clock and the box's."""

    time_s: float
    time_us: int
    received_us: int | None = None
    alone: bool = True
    """No frame came just before it, so none can be expected just after."""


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
        self._reads, self._steady = 1, now.alone
        self._settings, self._calibration = settings, calibration
        self._verdict: Verdict | None = None
        self._weigh()

    @property
    def verdict(self) -> Verdict:
        """Fused only when it is asked for, as it never is of most faint passages."""
        if not self._verdict:
            self._verdict = fuse(self.glimpses, self._calibration, self._settings.favoured)
        return self._verdict

    def adopt(self, verdict: Verdict, method: str) -> None:
        self._verdict, self.method, self.plate_belief = verdict, method, verdict.plate_belief

    def reaches(self, confidence: float) -> bool:
        return self.plate_belief >= confidence and self.verdict.confidence >= confidence

    @property
    def sure(self) -> bool:
        return self.reaches(self._settings.sure_at) and not self.verdict.cut

    @property
    def fit_to_sight(self) -> bool:
        """Two reads must agree: a plate may be coming out from behind another vehicle."""
        return self.sure and (self._steady or self.reaches(_BEYOND_DOUBT))

    @property
    def possible(self) -> bool:
        """Whether it may yet turn out to be a plate."""
        return self.plate_belief >= _POSSIBLY

    @property
    def promising(self) -> bool:
        return self.plate_belief >= _PROMISING or (self.possible and self._reads < _TRIAL_READS)

    @property
    def doubtful(self) -> bool:
        """Whether restoration could help: it is probably a plate, in full view, and not sure."""
        return self.plate_belief >= PROBABLY and not (self.sure or self.verdict.cut)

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
        if self._settings.restore not in ("multiframe", "all"):
            return False
        frames = len(self.glimpses)
        worth_it = (self.possible and frames >= _FAINT_FRAMES) or (self.doubtful and frames > 1)
        return self.marked or (worth_it and not (self.sure or self.verdict.cut))

    @property
    def views(self) -> list[View]:
        return [view for view in self.evidence.views if view.glimpse in self.glimpses]

    @property
    def dismissed(self) -> bool:
        """It has had its frames, and is still no plate: a grille, a sign, a window."""
        return self.track.frames >= _FAINT_FRAMES and self.plate_belief < _HOPELESS

    @property
    def _settled(self) -> bool:
        return self.fit_to_sight and len(self.glimpses) >= _SETTLED_FRAMES

    def needs_reading(self, time_s: float, thorough: bool) -> bool:
        pause_s = 0.0
        if self.dismissed or self._settled:
            pause_s = _DISMISSED_S if self.dismissed else _RECHECK_S
        elif self._reads >= MAX_VIEWS and not thorough:
            # Rebuilding an illegible plate takes close views, so none of a moving one is spared.
            if self.track.standing_s >= _RECHECK_S or self.plate_belief < PROBABLY:
                pause_s = _RECHECK_S
            elif self.reaches(PROBABLY):
                pause_s = _THRIFTY_S
        return time_s - self._read_s >= pause_s

    def wants_another_look(self, time_s: float) -> bool:
        """Where nothing seems changed there is still new noise to average, or a twin's plate."""
        if self.sure and not self.fit_to_sight:
            return True
        if self.possible and not self._settled and self._reads < MAX_VIEWS:
            return time_s - self._read_s >= _RECHECK_S
        return time_s - self._read_s >= _STANDING_S[bool(self.reported)] and self.sure

    def worth_following(self, time_s: float, thorough: bool) -> bool:
        """Whether to search around it in a frame that is not searched there anyway."""
        lately = time_s - self.track.last_s <= _SOUGHT_S
        return lately and (self.promising or (thorough and not self.dismissed))

    @property
    def parked(self) -> bool:
        return self.track.standing_s >= _PARKED_S

    def has_left(self, time_s: float) -> bool:
        """A standing plate is given longer, since people and traffic pass in front of it."""
        return time_s - self.track.last_s > (self._settings.occlusion_s if self.parked else _GONE_S)

    def worth_seeking(self, time_s: float, thorough: bool) -> bool:
        """Whether to look for it by its looks in a frame where it was not detected."""
        lately = self.track.last_s < time_s <= self.detected_s + _SOUGHT_S
        wanted = lately and self.worth_following(time_s, thorough)
        return wanted and not (self.sure or self.reported or self.latest.cut)

    def follow(self, box: Box, now: Moment, *, detected: bool = True) -> None:
        self.track.move(box, now.time_s)
        self.last = now
        if detected:
            self.detected_s = now.time_s

    def add(self, glimpse: Glimpse, now: Moment, *, detected: bool = True) -> None:
        self.follow(glimpse.box, now, detected=detected)
        self._steady = now.alone or glimpse.text == self.latest.text
        self._read_s, self.latest, self._reads = now.time_s, glimpse, self._reads + 1
        if self.evidence.add(View(glimpse, now.time_s)):
            self._weigh()

    def absorb(self, other: "Passage") -> None:
        if other.track.last_s > self.track.last_s:
            self.track.continue_as(other.track)
            self.last, self.latest, self.detected_s = other.last, other.latest, other.detected_s
        self.first = min(self.first, other.first, key=lambda moment: moment.time_s)
        for view in other.evidence.views:
            self.evidence.add(view)
        self._weigh()

    def _weigh(self) -> None:
        self.glimpses = fullest([view.glimpse for view in self.evidence.views])
        """Those that count, the best first."""
        self.plate_belief = plate_belief(self.glimpses)
        self._verdict = None
