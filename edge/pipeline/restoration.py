"""Gives a doubtful plate to the NBP loop, and its evidence back to the reader.

A pass dissects the plate, restores its characters, finds the blur under which they explain the
observed pixels, and reads the result. The next pass cuts where the deblurred picture shows gaps.
"""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge.arrays import Floats, Image
from edge.pipeline.budget import Budget
from edge.pipeline.canvas import CANVAS_BOX, DissectedRow, Stage, compose, dissect_plate
from edge.restore.loop import Character, Loop, Observation, observe, resemblance
from edge.restore.potentials import open_potentials
from edge.restore.psf import Psf, back_project, fit_psf
from edge.vision.formats import ALPHABET
from edge.vision.fuse import Verdict
from edge.vision.geometry import Box
from edge.vision.models import Models
from edge.vision.read import Glimpse, read_columns
from edge.vision.reconsider import Ballot, Opinions, as_columns, ballot, reconsider
from edge.vision.rectify import TextBlock, align
from edge.vision.register import overlaid

# Nominal costs, a little above those on the core that docs/benchmarks.md names.
_FRAME_MS, _DISSECT_MS, _ROUND_MS, _JUDGE_MS = 0.35, 3.4, 0.7, 5.5
_MOST_PASSES = 4
_MOST_CHARACTERS = 12


@dataclass(frozen=True)
class Restoration:
    """The outcome of one pass, with its steps."""

    verdict: Verdict
    votes: Ballot
    rows: list[DissectedRow]
    characters: list[Character]
    psf: Psf
    stage: Stage
    deblurred: Floats
    picture: Floats
    """The restored estimate. It and `deblurred` lie over the stage."""

    def view(self, estimate: Floats) -> Image:
        """An estimate as a picture of the plate."""
        x, y, w, h = self.stage.plate.clipped(CANVAS_BOX).rounded()
        part = estimate[y : y + h, x : x + w] if w and h else estimate
        dark, light = np.percentile(part, (1, 99))
        return np.asarray(np.clip((part - dark) * 255 / max(light - dark, 1), 0, 255), np.uint8)


class Restorer:
    """`switches` are those of `Loop`."""

    def __init__(self, models: Models, regions: Sequence[str], **switches: bool) -> None:
        self._models, self._regions, self._switches = models, regions, switches
        self._potentials = open_potentials(models.potentials)

    def passes(
        self, glimpses: Sequence[Glimpse], direct: Verdict, budget: Budget
    ) -> Iterator[Restoration]:
        """Ever better answers, until one repeats the last or the budget is spent."""
        rng = np.random.default_rng(zlib.crc32(glimpses[0].crop.tobytes()))
        layers = []
        for layer in overlaid(glimpses):
            layers.append(layer)
            if not budget.spend(_FRAME_MS, _pass_ms(direct.text)):
                break
        clearest = np.mean(layers, axis=0)
        stage, text, polarities = (
            Stage(clearest, Box.of_image(clearest)),
            direct.text,
            [False, True],
        )
        opinions: list[Opinions] = []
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
            clearest, picture = back_project(stage.observed, contrast * ink, psf, len(layers))
            block = replace(block, quad=move(block.quad))
            opinions.append(self._opinions(loop.characters, clearest, picture, block))
            if not (votes := ballot(direct, glimpses, opinions)):
                return
            verdict = reconsider(direct, votes, self._models.calibration, self._regions)
            yield Restoration(verdict, votes, rows, loop.characters, psf, stage, clearest, picture)
            if number and verdict.text == text:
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

    def _opinions(
        self, characters: Sequence[Character], deblurred: Floats, picture: Floats, block: TextBlock
    ) -> Opinions:
        return Opinions(
            as_columns(np.array([character.confidence for character in characters])),
            as_columns(np.array([character.association for character in characters])),
            read_columns(self._models.reader, deblurred, block),
            read_columns(self._models.reader, picture, block),
        )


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
