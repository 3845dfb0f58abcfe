"""Draws the steps of restoring a plate."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from edge.arrays import Floats, Image
from edge.errors import EdgeError, naming
from edge.pipeline.budget import Budget
from edge.pipeline.canvas import DissectedRow
from edge.pipeline.core import Pipeline
from edge.pipeline.passage import Passage
from edge.pipeline.restoration import Restoration, Restorer
from edge.restore.loop import Character
from edge.service.config import Config
from edge.store.stills import load_still
from edge.vision.formats import ALPHABET
from edge.vision.fuse import Verdict
from edge.vision.models import load_models

MAX_PLATES = 8
_ZOOM = 3
_ROW_PX, _CELL_PX = 32 * _ZOOM, 24 * _ZOOM
_RED, _BLUE = (40, 40, 220), (200, 110, 20)


def explain_stills(paths: Iterable[Path], out: Path, config: Config, *, crop: bool) -> None:
    """Writes one PNG file for the first plates in some pictures, sure ones included."""
    settings = config.reading
    restorer = Restorer(load_models(settings.models), settings.regions)
    parts = []
    for passage in islice(_plates(paths, config, crop), MAX_PLATES):
        note = "" if passage.doubtful else "; restoration is only shown, not used"
        parts += [_caption(f"Original crop. Read directly as {_said(passage.verdict)}{note}")]
        parts += [_enlarged(passage.glimpses[0].crop)]
        passes = restorer.passes(passage.glimpses, passage.verdict, Budget(settings.nbp_ms))
        for number, restoration in enumerate(passes, 1):
            parts += _pass_parts(number, restoration)
        parts += [_caption("")]
    with naming(out):
        if not parts:
            raise EdgeError("not written, since no plate was found")
        out.write_bytes(cv2.imencode(".png", _joined(parts, axis=0))[1].tobytes())


def _plates(paths: Iterable[Path], config: Config, crop: bool) -> Iterator[Passage]:
    for path in paths:
        with suppress(EdgeError):  # Reading has named it already.
            image = load_still(path, config.limits.max_pixels)
            found = Pipeline(settings=config.reading).still_passages(image, crop=crop)
            yield from (passage for passage in found if passage.sure or passage.doubtful)


def _pass_parts(number: int, restoration: Restoration) -> Iterator[Image]:
    characters, psf = restoration.characters, restoration.psf
    yield _caption(f"Pass {number}: the variance curve (blue) and the cuts (red)")
    yield _joined([_dissection(row) for row in restoration.rows], axis=1)
    for index in range(max(len(character.rounds) for character in characters)):
        yield _caption(f"Round {index + 1}: restored cells, and the k-NN's confidences")
        yield _joined([_round(character, index) for character in characters], axis=1)
    yield _caption(
        f"Blur found, in characters: disc {psf.disc}, smear {psf.smear} at {psf.degrees} degrees"
    )
    yield _caption(f"Deblurred; and restored, an estimate. Weighed as {_said(restoration.verdict)}")
    estimates = restoration.deblurred, restoration.picture
    yield _joined([_enlarged(restoration.view(estimate)) for estimate in estimates], axis=1)


def _dissection(row: DissectedRow) -> Image:
    picture, curve = _enlarged(_printed(row.ink)), row.dissection.curve
    points = np.c_[(np.arange(len(curve)) + 0.5) * _ZOOM, _ROW_PX * (1 - curve / 1.5)]
    cv2.polylines(picture, [points.astype(np.int32)], False, _BLUE, 2, cv2.LINE_AA)
    for x in (row.dissection.cuts.ravel() * _ZOOM).astype(int).tolist():
        cv2.line(picture, (x, 0), (x, _ROW_PX), _RED)
    return picture


def _round(character: Character, index: int) -> Image:
    if index >= len(character.rounds):
        return np.full((1, _CELL_PX, 3), 255, np.uint8)
    done = character.rounds[index]
    leading = [i for i in np.argsort(-done.confidence)[:2] if done.confidence[i] >= 0.005]
    labels = [_caption(f"{ALPHABET[i]} {done.confidence[i]:.2f}")[:, :_CELL_PX] for i in leading]
    return _joined([_enlarged(_printed(done.picture)), *labels], axis=0, gap_px=0)


def _said(verdict: Verdict) -> str:
    return f"{verdict.text or 'nothing'} at {verdict.confidence:.2f}"


def _printed(ink: Floats) -> Image:
    return np.asarray(np.clip(235 - 215 * ink, 0, 255), np.uint8)


def _enlarged(grey: Image) -> Image:
    zoom = min(_ROW_PX / len(grey), 1500 / grey.shape[1])
    size = max(round(grey.shape[1] * zoom), 1), max(round(len(grey) * zoom), 1)
    return cv2.cvtColor(cv2.resize(grey, size, interpolation=cv2.INTER_NEAREST), cv2.COLOR_GRAY2BGR)


def _caption(text: str) -> Image:
    font = cv2.FONT_HERSHEY_SIMPLEX
    strip = np.full((22, cv2.getTextSize(text, font, 0.5, 1)[0][0] + 8, 3), 255, np.uint8)
    cv2.putText(strip, text, (2, 16), font, 0.5, (0, 0, 0), 1, cv2.LINE_AA)
    return strip


def _joined(pictures: Sequence[Image], axis: int, gap_px: int = 6) -> Image:
    """Stacks pictures downwards (axis 0) or across, on white."""
    breadth = max(picture.shape[1 - axis] for picture in pictures)
    padded = []
    for picture in pictures:
        margins = [(0, 0)] * 3
        margins[axis], margins[1 - axis] = (0, gap_px), (0, breadth - picture.shape[1 - axis])
        padded.append(np.pad(picture, margins, constant_values=255))
    return np.concatenate(padded, axis)
