"""Puts passages into words."""

import threading
from typing import Any

from edge.events import Departure, End, Reading, Sighting, Unread
from edge.pictures import encode_jpeg
from edge.pipeline.aim import Aim
from edge.pipeline.passage import Passage
from edge.pipeline.settings import Settings
from edge.vision.diagnose import diagnose

_REPEAT_S = 60.0
_SURELY_A_PLATE = 0.9
_SKEW_US = 2_000_000


class Repeats:
    """What one camera has read in the last minute. A restorer's thread may write to it too."""

    def __init__(self) -> None:
        self._latest: dict[str, tuple[str, float]] = {}
        self._lock = threading.Lock()

    def earlier(self, text: str, time_s: float) -> str | None:
        id, seen_s = self._latest.get(text, (None, time_s))
        return id if time_s - seen_s <= _REPEAT_S else None

    def note(self, text: str, id: str, time_s: float) -> None:
        with self._lock:
            recent = {
                old: at for old, at in self._latest.items() if time_s - at[1] <= 2 * _REPEAT_S
            }
            self._latest = recent | {text: (id, time_s)}


class Reporter:
    def __init__(
        self, camera: str, source: str | None, settings: Settings, aim: Aim, repeats: Repeats
    ) -> None:
        self._camera, self._source = camera, source
        self._settings, self._aim, self._repeats = settings, aim, repeats

    def sighting(self, passage: Passage) -> Sighting:
        return Sighting(**self._whereabouts(passage), **self._text(passage))

    def final_word(self, passage: Passage, end: End) -> Reading | Unread | None:
        """None for something that was probably no plate."""
        if passage.reaches(self._settings.report_at):
            reading = Reading(**self._whereabouts(passage), **self._text(passage), end=end)
            self._repeats.note(reading.text, passage.id, passage.last.time_s)
            return reading
        if passage.plate_belief < _SURELY_A_PLATE and not passage.sighted:
            return None
        verdict, best = passage.verdict, passage.evidence.views[0].glimpse
        return Unread(
            **self._whereabouts(passage),
            reason=diagnose(best),
            guess=verdict.text,
            method=passage.method,
            confidence=round(verdict.confidence, 4),
            alternatives=verdict.alternatives(),
            crop=encode_jpeg(best.crop),
            end=end,
        )

    def departure(self, passage: Passage, text: str) -> Departure:
        self._repeats.note(text, passage.id, passage.last.time_s)
        return Departure(**self._whereabouts(passage), text=text)

    def _whereabouts(self, passage: Passage) -> dict[str, Any]:
        best, last = passage.evidence.views[0], passage.last
        skew_us = last.time_us - (last.received_us or last.time_us)
        return {
            "id": passage.id,
            "camera": self._camera,
            "box": self._aim.as_sent(best.glimpse.box, best.glimpse.frame_shape).rounded(),
            "first_us": passage.first.time_us,
            "last_us": last.time_us,
            "frames": passage.track.frames,
            "direction": passage.track.direction,
            "movement": self._aim.movement(passage.track.direction),
            "received_us": last.received_us,
            "clock_skew_us": skew_us if abs(skew_us) > _SKEW_US else None,
            "source": self._source,
            "offset_ms": None if self._source is None else round(best.time_s * 1000),
        }

    def _text(self, passage: Passage) -> dict[str, Any]:
        verdict = passage.verdict
        return {
            "text": verdict.text,
            "confidence": round(verdict.confidence, 4),
            "sure": passage.sure,
            "method": passage.method,
            "chars": verdict.chars(),
            "alternatives": verdict.alternatives(),
            "crop": encode_jpeg(passage.evidence.views[0].glimpse.crop),
            "repeat_of": self._repeats.earlier(verdict.text, passage.first.time_s),
        }
