"""What a pipeline has in view, for a person to look at."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

from edge.arrays import Image
from edge.pipeline.passage import PROBABLY, Passage


@dataclass(frozen=True)
class Tracked:
    id: str
    box: tuple[int, int, int, int]
    """In the upright picture."""
    text: str
    """The best so far, which may be wrong or empty."""
    confidence: float
    sure: bool


@dataclass(frozen=True)
class Scene:
    image: Image
    """Grey and upright."""
    time_s: float
    tracks: list[Tracked]

    @classmethod
    def of(cls, image: Image, time_s: float, passages: Iterable[Passage]) -> Self:
        tracks = [
            Tracked(
                p.id, p.track.box.rounded(), p.verdict.text, round(p.verdict.confidence, 4), p.sure
            )
            for p in passages
            if p.track.last_s == time_s and p.plate_belief >= PROBABLY
        ]
        return cls(image, time_s, tracks)


Onlooker = Callable[[str, Callable[[], Scene]], None]
"""Is told of each frame: its camera, and a function to call at once if it wants the scene."""
