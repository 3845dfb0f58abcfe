"""Gives a doubtful plate to the NBP loop, and its evidence back to the reader.

A pass dissects the plate, restores its characters, finds the blur under which they explain the
observed pixels, and reads the result. The next pass cuts where the deblurred picture shows gaps.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge.arrays import Floats, Image
from edge.pipeline.budget import Budget
from edge.pipeline.canvas import DissectedRow, Stage, compose, dissect_plate
from edge.pipeline.case import Answer, Case, in_pixels, shown
from edge.restore.loop import Character, Loop, Observation, observe, resemblance
from edge.restore.potentials import open_potentials
from edge.restore.psf import PITCH_PX, back_project, fit_psf
from edge.vision.formats import ALPHABET, Format
from edge.vision.geometry import Box, shrink
from edge.vision.models import Models
from edge.vision.read import other_looks, read_columns
from edge.vision.reconsider import Witness, as_columns, ballot, reconsider
from edge.vision.rectify import TextBlock, align
from edge.vision.shapes import WINDOW_MARGIN

# Nominal costs, a little above those on the core that docs/benchmarks.md names.
_LOOKS_MS, _DISSECT_MS, _ROUND_MS, _JUDGE_MS = 1.5, 3.2, 0.65, 5.0
_STEPS = 1
"""Of registration. The rest are left to the next stage, for the sake of a second pass."""
_STILL_PX = 192
"""A lone crop is enlarged up to twice, or reduced, towards this width."""
_MOST_PASSES = 4
_MOST_CHARACTERS = 12


@dataclass(frozen=True, kw_only=True)
class Restoration(Answer):
    """The outcome of one pass, with its steps."""

    rows: list[DissectedRow]
    characters: list[Character]
    deblurred: Image


class Restorer:
    """`switches` are those of `Loop`."""

    def __init__(self, models: Models, favoured: Sequence[Format], **switches: bool) -> None:
        self._models, self._favoured, self._switches = models, favoured, switches
        self._potentials = open_potentials(models.potentials)

    def passes(self, case: Case, budget: Budget) -> Iterator[Restoration]:
        """Ever better answers, until one repeats the last or the budget is spent."""
        rng, text, polarities = case.random(), case.direct.text, [False, True]
        stage, frames = _staged(case, budget)
        clearest, reads = stage.observed, list[tuple[Floats, Floats]]()
        if not budget.spend(_LOOKS_MS, _pass_ms(text)):
            return
        plain = other_looks(self._models, stage.observed, stage.plate)
        for number in range(_MOST_PASSES):
            if not budget.spend(_DISSECT_MS, _rest_ms(text)):
                return
            block = align(self._models.aligner, clearest, stage.plate)
            if not (found := self._dissect(stage.observed, clearest, block, text, polarities)):
                return
            seen, rows, light = found
            loop = Loop(self._potentials, seen, rng, **self._switches)
            # A second pass gains more than further rounds of the first.
            if not _run(loop, budget, spare_ms=0 if number else _pass_ms(text)):
                return
            stage, move = stage.centred_on(block, rows)
            ink, mask = compose(rows, [character.picture for character in loop.characters], move)
            psf, contrast = fit_psf(stage.observed, ink, mask)
            clearest, picture = back_project(stage.observed, contrast * ink, psf, frames)
            block, reader = replace(block, quad=move(block.quad)), self._models.reader
            # Each pass finds the blur a little differently, so the reads of all are heard.
            reads.append(
                (read_columns(reader, clearest, block), read_columns(reader, picture, block))
            )
            witnesses = [*_loop_witnesses(loop.characters), plain, *zip(*reads, strict=True)]
            if not (votes := ballot(case.direct, case.glimpses, witnesses)):
                return
            weighing = self._models.calibration.nbp_for(votes.frames)
            verdict = reconsider(case.direct, votes, weighing, self._favoured)
            case.nbp_reads = reads[-1]
            yield Restoration(
                method="nbp",
                verdict=verdict,
                votes=votes,
                estimate=shown(picture, stage.plate),
                frames_used=frames,
                blur=in_pixels(psf, PITCH_PX * case.glimpses[0].crop_box.w / max(stage.plate.w, 1)),
                rows=rows,
                characters=loop.characters,
                deblurred=shown(clearest, stage.plate),
            )
            # A lone view has too little more to tell for a second pass to overturn two votes.
            if verdict.text == text and (number or frames == 1):
                return
            text, polarities = verdict.text, [light]

    def _dissect(
        self,
        observed: Floats,
        clearest: Floats,
        block: TextBlock,
        text: str,
        polarities: list[bool],
    ) -> tuple[Observation, list[DissectedRow], bool] | None:
        """Cuts the plate in the polarity that makes it look most like its text."""
        columns, options = read_columns(self._models.reader, clearest, block), []
        labels = [ALPHABET.index(char) for char in text]
        for light in polarities:
            rows = dissect_plate(observed, clearest, block, columns, text, light)
            cells = np.array([cell for row in rows for cell in row.cells])
            if 0 < len(cells) <= _MOST_CHARACTERS:
                options.append((resemblance(self._potentials, cells, labels), cells, rows, light))
        if not options:
            return None
        _, cells, rows, light = max(options, key=lambda option: option[0])
        return observe(self._potentials, cells), rows, light


def _staged(case: Case, budget: Budget) -> tuple[Stage, int]:
    """The mean of the views, and their number."""
    keeping_ms = _LOOKS_MS + _pass_ms(case.direct.text)
    if len(case.views) > 1 and (stack := case.stacked(_STEPS, budget, keeping_ms)):
        return Stage(stack.mean(), stack.plate.grown(*WINDOW_MARGIN)), len(stack.views)
    crop = case.glimpses[0].crop.astype(np.float32)
    zoom = min(2, _STILL_PX / crop.shape[1])
    if zoom > 1:
        picture = cv2.resize(crop, None, None, zoom, zoom, cv2.INTER_CUBIC)
    else:
        picture = shrink(crop, zoom, zoom)
    return Stage(picture, Box.of_image(picture)), 1


def _loop_witnesses(characters: Sequence[Character]) -> list[Witness]:
    """The k-NN's confidences, and how well each class's kernels explain the observed cells."""
    return [
        [as_columns(np.array([character.confidence for character in characters]))],
        [as_columns(np.array([character.association for character in characters]))],
    ]


def _run(loop: Loop, budget: Budget, spare_ms: float) -> bool:
    """Returns whether every character had a round, with enough left to judge the result."""
    for character in loop.pending():
        if not budget.spend(_ROUND_MS, _JUDGE_MS + (spare_ms if character.rounds else 0)):
            break
        loop.run_round(character)
    return all(character.rounds for character in loop.characters) and budget.spend(_JUDGE_MS)


def _pass_ms(text: str) -> float:
    return _DISSECT_MS + _rest_ms(text)


def _rest_ms(text: str) -> float:
    """The least that a pass costs after dissection."""
    return len(text) * _ROUND_MS + _JUDGE_MS
