"""Decides which passage each plate in a frame belongs to, by place and by text."""

from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from typing import TypeVar

from edge.pipeline.passage import Passage
from edge.vision.fuse import is_part
from edge.vision.locate import Detection
from edge.vision.read import Glimpse

T = TypeVar("T")

_CLOSE_WIDTHS = 0.35
_STRONG_LOGIT = -0.5
_LEGIBLE = 0.4
_CERTAIN = 0.9
_FAINT = 0.05
"""What is less likely a plate than this may only continue an unbroken path."""
_ALIKE = 0.55
_LEAP_WIDTHS, _NEARLY_THE_SAME = 1.0, 0.8
"""A video that repeats its frames moves in leaps, so a like text may be this far out of reach."""
_UNBROKEN_S = 0.3
"""Within this time no other vehicle can have taken a plate's place."""


def follow_unread(
    passages: Sequence[Passage], detections: Sequence[Detection], time_s: float
) -> dict[int, Passage]:
    """The detections, by index, that so plainly continue a passage as to need no reading."""

    def cost(passage: Passage, detection: Detection) -> float | None:
        if passage.dismissed and detection.logit > _STRONG_LOGIT:
            return None
        distance = passage.track.distance(detection.box, time_s)
        return distance if distance < _CLOSE_WIDTHS else None

    return _pair(passages, detections, cost)


def match(
    passages: Sequence[Passage], glimpses: Sequence[Glimpse], time_s: float
) -> dict[int, Passage]:
    """The glimpses, by index, that continue a passage."""
    return _pair(passages, glimpses, lambda passage, glimpse: _cost(passage, glimpse, time_s))


def is_same_plate(earlier: Passage, later: Passage) -> bool:
    """Whether a young passage is only an older one, found again."""
    return (
        earlier.track.last_s < later.track.first_s
        and not later.sighted
        and later.reported is None
        and later.reaches(_LEGIBLE / 2)
        and earlier.reaches(_LEGIBLE / 2)
        and later.verdict.text == earlier.verdict.text
    )


def is_stray_piece(whole: Passage, piece: Passage) -> bool:
    """Whether a passage in doubt has just lost its plate to another, which read it better."""
    seen_s = whole.track.last_s
    return (
        0 < seen_s - piece.track.last_s <= _UNBROKEN_S
        and not (piece.sure or piece.sighted or piece.reported)
        and piece.track.distance(whole.track.box, seen_s) < _CLOSE_WIDTHS
        and SequenceMatcher(None, piece.verdict.text, whole.verdict.text).ratio() >= _ALIKE
    )


def _cost(passage: Passage, glimpse: Glimpse, time_s: float) -> float | None:
    track, legibility = passage.track, glimpse.probability
    distance = track.distance(glimpse.box, time_s)
    if legibility >= _LEGIBLE:
        legibility = min(passage.verdict.shares[passage.verdict.text], legibility)
    if legibility >= _LEGIBLE and glimpse.text == passage.verdict.text and len(glimpse.text) >= 4:
        return distance / 100 - 1
    beyond = distance - track.reach(time_s)
    if beyond > (_LEAP_WIDTHS if legibility >= _LEGIBLE else 0):
        return None
    if glimpse.plate_belief < _FAINT and (time_s - track.last_s > _UNBROKEN_S or distance > 1):
        return None
    if legibility < _LEGIBLE:
        # A blur elsewhere must not keep a standing plate's passage alive.
        hidden = time_s - track.last_s > _UNBROKEN_S and track.standing_s > 1
        return None if hidden and distance > 2 * _CLOSE_WIDTHS else distance + 1
    verdict = passage.verdict
    matcher = SequenceMatcher(None, glimpse.text, verdict.text)
    if beyond > 0 and matcher.ratio() < _NEARLY_THE_SAME:
        return None
    if is_part(glimpse.text, verdict.text) or is_part(verdict.text, glimpse.text):
        return distance + 0.5
    cut = glimpse.cut or verdict.cut
    if matcher.ratio() < _ALIKE and not (cut and distance < 2 * _CLOSE_WIDTHS):
        return None
    if passage.sure and legibility >= _CERTAIN and not cut:
        shared = sum(block.size for block in matcher.get_matching_blocks())
        edits = max(len(glimpse.text), len(verdict.text)) - shared
        # Vehicles of one fleet may differ in one character; only an unbroken path says otherwise.
        unbroken = time_s - track.last_s <= _UNBROKEN_S and distance < 1
        if edits > 1 or (edits and len(glimpse.text) == len(verdict.text) and not unbroken):
            return None
    return distance + 1 - matcher.ratio()


def _pair(
    passages: Sequence[Passage], seen: Sequence[T], cost: Callable[[Passage, T], float | None]
) -> dict[int, Passage]:
    """Pairs them one to one, the cheapest first."""
    options = [
        (price, index, passage)
        for index, item in enumerate(seen)
        for passage in passages
        if (price := cost(passage, item)) is not None
    ]
    pairs: dict[int, Passage] = {}
    for _, index, passage in sorted(options, key=lambda option: option[0]):
        if index not in pairs and passage not in pairs.values():
            pairs[index] = passage
    return pairs
