"""The step function that the daemon, the commands and the Python API all drive."""

import math
import secrets
from collections.abc import Callable, Iterable, Sequence
from itertools import count, permutations

from edge.arrays import Image
from edge.errors import EdgeError
from edge.events import End, PipelineEvent, Reading, Unread
from edge.pictures import to_grey
from edge.pipeline import associate
from edge.pipeline.aim import Aim
from edge.pipeline.doubt import Doubt
from edge.pipeline.evidence import View
from edge.pipeline.lookout import READ_MS, Lookout
from edge.pipeline.passage import PROBABLY, Moment, Passage
from edge.pipeline.report import Repeats, Reporter
from edge.pipeline.scene import Onlooker, Scene
from edge.pipeline.settings import Settings
from edge.vision.follow import refind
from edge.vision.geometry import Box
from edge.vision.locate import FAINT_LOGIT, MAX_PLATES, Detection, locate
from edge.vision.models import load_models
from edge.vision.read import Glimpse, read_crop, read_detection

LOST_S = 2.0
"""A camera that is silent for this long has lost its passages."""
_MAX_PASSAGES = 2 * MAX_PLATES
_MOST_SOUGHT = 4
_WORTH_FOLLOWING = 0.002
"""The least belief that something is a plate with which it starts a passage."""
_WORTH_THRIFT = 0.02
"""The same, with no effort to spare."""
_OUT_OF_SIGHT_S, _ALONE_S = 0.3, 0.15


class Pipeline:
    """Reads the plates in one stream of frames. Not for use by two threads at once.

    `source` names a recording, and makes events carry it and their offset into it. Passage ids
    start with `id_prefix`, by default a random one. Streams of one camera share `repeats`.
    Doubtful plates go to `restore`, which gives their final word, or None if it says that itself.
    `onlooker` is offered each frame, with its tracks.
    """

    def __init__(
        self,
        camera: str = "camera",
        settings: Settings | None = None,
        *,
        aim: Aim | None = None,
        source: str | None = None,
        id_prefix: str | None = None,
        repeats: Repeats | None = None,
        restore: Callable[[Doubt], Reading | Unread | None] = Doubt.resolve,
        onlooker: Onlooker | None = None,
    ) -> None:
        self._settings, self._aim = settings or Settings(), aim or Aim()
        if self._aim.regions is not None:
            self._settings = self._settings.model_copy(update={"regions": self._aim.regions})
        self.models = load_models(self._settings.models)
        self._reporter = Reporter(camera, source, self._settings, self._aim, repeats or Repeats())
        prefix = id_prefix or secrets.token_hex(8)
        self._ids = (f"{prefix}-{number}" for number in count(1))
        self._camera, self._restore, self._onlooker = camera, restore, onlooker
        self._passages: list[Passage] = []
        self._lookout = Lookout(self.models.detector, self._settings)
        self._time_s = -math.inf

    def step(
        self,
        image: Image,
        time_s: float,
        *,
        time_us: int | None = None,
        received_us: int | None = None,
        late: bool = False,
    ) -> list[PipelineEvent]:
        """Takes a grey or BGR frame, at a time in seconds that never runs backwards.

        `time_us` and `received_us` are only reported. A `late` frame raises no sighting.
        """
        if not (math.isfinite(time_s) and time_s >= self._time_s):
            raise EdgeError(f"time_s must not run backwards: {time_s} came after {self._time_s}")
        grey = self._aim.upright(to_grey(image))
        events = self.tick(time_s)
        time_us = round(time_s * 1e6) if time_us is None else time_us
        now = Moment(time_s, time_us, received_us, alone=time_s - self._time_s > _ALONE_S)
        self._search(grey, now)
        self._time_s = time_s
        if self._onlooker:
            self._onlooker(self._camera, lambda: Scene.of(grey, time_s, self._passages))
        return events + self._announce(late) + self._retire()

    def tick(self, time_s: float) -> list[PipelineEvent]:
        """Lets time pass without a frame."""
        return self.finish("lost") if time_s - self._time_s > LOST_S else []

    def finish(self, end: End = "lost") -> list[PipelineEvent]:
        """Gives every open passage its final word. The pipeline may be used again."""
        passages, self._passages = self._passages, []
        events: list[PipelineEvent] = []
        for passage in passages:
            gone = self._time_s - passage.track.last_s > _OUT_OF_SIGHT_S
            # A standing plate that is out of sight may only be hidden.
            left = gone and (passage.reported is None or passage.track.standing_s < _OUT_OF_SIGHT_S)
            events += self._close(passage, "left" if left else end)
        self._lookout = Lookout(self.models.detector, self._settings)
        return events

    def read_still(self, image: Image, *, crop: bool = False) -> list[Reading | Unread]:
        """Reads a picture that stands alone, the most confident plate first."""
        passages = self.still_passages(image, crop=crop)
        words = [word for passage in passages for word in self._final_word(passage, "lost")]
        return sorted(words, key=lambda word: -word.confidence)

    def still_passages(self, image: Image, *, crop: bool = False) -> list[Passage]:
        """All that may be a plate in a picture, as read directly."""
        grey, models = to_grey(image), self.models
        if crop:
            glimpses = [read_crop(models, grey)]
        else:
            found = locate(models.detector, grey, self._settings.search_px)
            least = min(self._settings.report_at, PROBABLY)
            glimpses = [g for each in found if (g := read_detection(models, grey, each, least))]
        return [self._open(glimpse, Moment(0.0, 0)) for glimpse in glimpses]

    def read_views(self, views: Iterable[View]) -> Reading | Unread:
        """Reads a plate that a person has pointed out, from its views in order of time."""
        timed = ((view.glimpse, Moment(view.time_s, round(view.time_s * 1e6))) for view in views)
        passage = self._open(*next(timed))
        passage.marked = True
        for glimpse, now in timed:
            passage.add(glimpse, now)
        return self._final_word(passage, "lost")[0]

    def _search(self, grey: Image, now: Moment) -> None:
        survey = self._lookout.survey(grey, now.time_s, self._passages)
        for passage in survey.standing:
            passage.follow(passage.track.box, now, detected=False)
        if detections := [d for d in survey.detections if self._aim.counts(d.box, grey.shape)]:
            self._take(grey, detections, now)
        self._seek(grey, now)

    def _take(self, grey: Image, detections: Sequence[Detection], now: Moment) -> None:
        thorough = self._lookout.thorough
        resting = [
            p
            for p in self._passages
            if (p.track.last_s == self._time_s or p.dismissed)
            and not p.needs_reading(now.time_s, thorough)
        ]
        followed = associate.follow_unread(resting, detections, now.time_s)
        glimpses, least = [], _WORTH_FOLLOWING if thorough else _WORTH_THRIFT
        for index, detection in enumerate(detections):
            if index in followed:
                followed[index].follow(detection.box.clipped(Box.of_image(grey)), now)
            elif glimpse := self._read(grey, detection, least):
                glimpses.append(glimpse)
        if glimpses:
            self._assign(glimpses, [p for p in self._passages if p not in followed.values()], now)

    def _read(self, grey: Image, detection: Detection, least_belief: float) -> Glimpse | None:
        self._lookout.spend(READ_MS)
        return read_detection(self.models, grey, detection, least_belief)

    def _seek(self, grey: Image, now: Moment) -> None:
        """Keeps hold of faint plates through the frames in which the detector misses them."""
        taken = [p.track.box for p in self._passages if p.track.last_s == now.time_s]
        sought = [p for p in self._passages if p.worth_seeking(now.time_s, self._lookout.thorough)]
        for passage in sorted(sought, key=lambda p: -p.plate_belief)[:_MOST_SOUGHT]:
            reach = 0.5 if passage.track.frames == 1 else 0.25
            box = refind(grey, passage.latest, passage.track.expected(now.time_s), reach)
            if box and not any(box.overlap(other) > 0.3 for other in taken):
                glimpse = self._read(grey, Detection(box, FAINT_LOGIT), 0)
                if glimpse and associate.match([passage], [glimpse], now.time_s):
                    passage.add(glimpse, now, detected=False)
                    taken.append(box)

    def _assign(self, glimpses: Sequence[Glimpse], waiting: Sequence[Passage], now: Moment) -> None:
        matches = associate.match(waiting, glimpses, now.time_s)
        for index, glimpse in enumerate(glimpses):
            if index in matches:
                matches[index].add(glimpse, now)
            else:
                self._passages.append(self._open(glimpse, now))
        for kept, other in permutations(self._passages, 2):
            if associate.is_same_plate(kept, other) or associate.is_stray_piece(kept, other):
                kept.absorb(other)
                self._passages.remove(other)
                break

    def _open(self, glimpse: Glimpse, now: Moment) -> Passage:
        return Passage(next(self._ids), glimpse, now, self._settings, self.models.calibration)

    def _announce(self, late: bool) -> list[PipelineEvent]:
        events: list[PipelineEvent] = []
        for passage in self._passages:
            if passage.reported or not passage.sure or passage.track.last_s < self._time_s:
                continue
            if passage.fit_to_sight and not (passage.sighted or late):
                passage.sighted = True
                events.append(self._reporter.sighting(passage))
            if passage.track.standing_s >= self._settings.still_s:
                events += self._close(passage, "still")
                passage.reported = passage.verdict.text
        return events

    def _retire(self) -> list[PipelineEvent]:
        """Closes the passages that have left, and the longest unseen if there are too many."""
        by_recency = sorted(self._passages, key=lambda passage: -passage.track.last_s)
        surplus = by_recency[_MAX_PASSAGES:]
        gone = [p for p in self._passages if p.has_left(self._time_s) or p in surplus]
        self._passages = [passage for passage in self._passages if passage not in gone]
        return [event for passage in gone for event in self._close(passage, "left")]

    def _close(self, passage: Passage, end: End) -> list[PipelineEvent]:
        if passage.reported:
            return [self._reporter.departure(passage, passage.reported)] if end == "left" else []
        return [*self._final_word(passage, end)]

    def _final_word(self, passage: Passage, end: End) -> list[Reading | Unread]:
        doubt = Doubt(passage, end, self._reporter, self._settings)
        worth_it = self._lookout.thorough or passage.doubtful or passage.marked
        wanted = worth_it and (passage.wants_nbp or passage.wants_multiframe)
        word = self._restore(doubt) if wanted else doubt.conclude()
        return [word] if word else []
