"""Writes a replay as a video, with each plate's box and text drawn in."""

from collections import deque
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import cv2

from edge.arrays import Image
from edge.events import Event, Reading, Unread
from edge.pipeline.scene import Scene
from edge.store.encoder import Encoder
from edge.vision.geometry import shrink

_SURE, _UNSURE = (133, 255, 61), (61, 210, 255)
_LONGEST_PX, _SHORTEST_PX = 1920, 640
_FINAL_WORDS, _LAST_LOOK_S = 3, 1.0


class Annotator:
    """The first camera's video is `out`. Any other's has its name added, as OUT-NAME.mp4."""

    def __init__(self, out: Path) -> None:
        self._out, self._first = out, Encoder(out)
        self._films: dict[str, _Film] = {}

    def look(self, camera: str, scene: Callable[[], Scene]) -> None:
        if camera not in self._films:
            path = self._out.with_stem(f"{self._out.stem}-{camera}")
            self._films[camera] = _Film(Encoder(path) if self._films else self._first)
        self._films[camera].show(scene())

    def add(self, event: Event) -> None:
        if isinstance(event, Reading | Unread):
            self._films[event.camera].words.append(event)

    def close(self) -> None:
        with closing(self._first):
            for film in self._films.values():
                film.close()


class _Film:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._latest: Scene | None = None
        self.words: deque[Reading | Unread] = deque(maxlen=_FINAL_WORDS)

    def show(self, scene: Scene) -> None:
        self._latest = scene
        self._encoder.add(self._drawn(scene), scene.time_s)

    def close(self) -> None:
        """The last frame is shown again, with the words that came when the input ended."""
        with closing(self._encoder):
            if self._latest:
                self._encoder.add(self._drawn(self._latest), self._latest.time_s + 0.1)
                self._encoder.add(self._drawn(self._latest), self._latest.time_s + _LAST_LOOK_S)

    def _drawn(self, scene: Scene) -> Image:
        side_px = max(scene.image.shape)
        zoom = min(max(side_px, _SHORTEST_PX), _LONGEST_PX) / side_px
        picture = cv2.cvtColor(shrink(scene.image, zoom, zoom), cv2.COLOR_GRAY2BGR)
        line_px = round(zoom * side_px / 40)
        for track in scene.tracks:
            x, y, w, h = (round(zoom * side) for side in track.box)
            cv2.rectangle(picture, (x, y, w, h), _SURE if track.sure else _UNSURE, 2)
            text = track.text + "?" * (not track.sure)
            _write(picture, text, (x, max(y - line_px - 3, 0)), line_px, track.sure)
        for row, word in enumerate(reversed(self.words), 1):
            sure = isinstance(word, Reading) and word.sure
            _write(picture, _caption(word), (0, len(picture) - row * line_px), line_px, sure)
        return picture


def _caption(word: Reading | Unread) -> str:
    said = word.text if isinstance(word, Reading) else f"unread: {word.reason}"
    remarks = [f"{word.confidence:.3f}", *["restored"] * (word.method != "direct")]
    remarks += [f"{word.match} match"] if word.match else []
    return "  ".join([f"{(word.offset_ms or 0) / 1000:.1f} s", said, *remarks])


def _write(picture: Image, text: str, corner: tuple[int, int], line_px: int, sure: bool) -> None:
    font, size, (x, y) = cv2.FONT_HERSHEY_SIMPLEX, line_px / 34, corner
    (width, _), _ = cv2.getTextSize(text, font, size, 1)
    cv2.rectangle(picture, (x, y, width + 8, line_px), (0, 0, 0), cv2.FILLED)
    baseline = x + 4, y + round(0.8 * line_px)
    cv2.putText(picture, text, baseline, font, size, _SURE if sure else _UNSURE, 1, cv2.LINE_AA)
