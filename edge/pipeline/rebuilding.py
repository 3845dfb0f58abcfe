"""Gives a doubtful passage to blind super-resolution, and the result back to the reader."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from edge.arrays import Floats
from edge.pipeline.budget import Budget
from edge.pipeline.case import Answer, Case, in_pixels, shown
from edge.pipeline.settings import Settings
from edge.pipeline.stack import Stack
from edge.restore.blind import SWEEPS, Sampler
from edge.restore.patches import PatchModel, open_patches
from edge.restore.register import SMOOTHINGS
from edge.vision import ctc
from edge.vision.diagnose import diagnose
from edge.vision.formats import Format, suggests_a_plate
from edge.vision.fuse import Verdict
from edge.vision.geometry import Box
from edge.vision.locate import strongest
from edge.vision.models import Models, load_models
from edge.vision.odds import logistic, logit
from edge.vision.read import other_looks, read_columns
from edge.vision.reconsider import Witness, ballot, reconsider
from edge.vision.rectify import align
from edge.vision.shapes import WINDOW_MARGIN

# Nominal costs, a little above those on the core that docs/benchmarks.md names.
_PSF_MS, _READ_MS, _MATCH_MS, _SWEEP_MS, _JUDGE_MS = 19.0, 7.0, 8.0, 3.5, 3.5
_FRAMING_MS = 54.0
_MOST_FRAMINGS, _AMPLE_CHAR_PX = 3, 16
_WORTH_MORE = 0.15
"""The least belief that it is a plate."""
_CLEAR, _MISFRAMED = 0.9, 0.05


def patches_for(settings: Settings) -> PatchModel:
    return open_patches(settings.patches or load_models(settings.models).patches)


@dataclass(frozen=True, kw_only=True)
class Rebuilt(Answer):
    stack: Stack
    mean: Floats
    linear: Floats
    plate_grounds: tuple[float, ...]
    """What the belief that this is a plate rests on."""


@dataclass(frozen=True)
class Rebuilder:
    """With no `patches`, it stops at the linear estimate."""

    models: Models
    favoured: Sequence[Format]
    patches: PatchModel | None

    def passes(self, case: Case, budget: Budget) -> Iterator[Rebuilt]:
        """Answers from the frames and their PSF alone, then one with the patch prior."""
        heard: tuple[_Hearing, Rebuilt] | None = None
        best = case.glimpses[0]
        # What is large and sharp is not in doubt for want of a better picture.
        plain = best.char_px >= _AMPLE_CHAR_PX and diagnose(best) == "ambiguous"
        for _ in range(1 if plain else _MOST_FRAMINGS):
            if not (attempt := self._linear(case, budget, heard[0] if heard else None)):
                break
            hearing, linear = heard = attempt
            yield linear
            if not (reframed := hearing.reframed(linear.verdict)):
                break
            # A new framing gains more than patches do, but only if there is time to finish it.
            if not budget.spend(0, _FRAMING_MS + _MATCH_MS + _SWEEP_MS + _JUDGE_MS):
                break
            case = reframed
        if heard and self.patches and heard[1].verdict.plate_belief >= _WORTH_MORE:
            yield from heard[0].with_patches(self.patches, budget)

    def _linear(
        self, case: Case, budget: Budget, earlier: "_Hearing | None"
    ) -> "tuple[_Hearing, Rebuilt] | None":
        stack = case.stacked(len(SMOOTHINGS), budget, _PSF_MS + _READ_MS + _JUDGE_MS)
        if not stack or (len(stack.views) < 2 and not case.marked):
            return None
        if not budget.spend(_PSF_MS, _READ_MS + _JUDGE_MS):
            return None
        sampler = Sampler(
            stack.problem(), stack.motion(), case.random(), partial(self._legibility, stack.plate)
        )
        if not budget.spend(_READ_MS + _JUDGE_MS):
            return None
        hearing = _Hearing(self, case, stack, sampler)
        if earlier:
            hearing.recall(earlier)
        answer = hearing.answer(sampler.linear)
        return (hearing, answer) if answer else None

    def _legibility(self, plate: Box, picture: Floats) -> float:
        """The probability of its likeliest text of some length."""
        picture = exposed(picture, plate)
        block = align(self.models.aligner, picture, plate.grown(*WINDOW_MARGIN))
        texts = ctc.likeliest(read_columns(self.models.reader, picture, block))
        return max(p * (len(text) >= 4) for text, p in texts.items())


class _Hearing:
    """Holds the witnesses that do not change while the patches are sampled."""

    def __init__(self, rebuilder: Rebuilder, case: Case, stack: Stack, sampler: Sampler) -> None:
        self._models, self._favoured = rebuilder.models, rebuilder.favoured
        self._case, self._stack, self._sampler = case, stack, sampler
        self._window = stack.plate.grown(*WINDOW_MARGIN)
        cautious = exposed(sampler.cautious, stack.plate)
        block = align(self._models.aligner, cautious, self._window)
        closer = align(self._models.aligner, cautious, block.plate.grown(*WINDOW_MARGIN))
        self._blocks = block, closer
        linear = self._read(sampler.linear)
        looks = [*other_looks(self._models, cautious, self._window), *self._read(cautious)]
        self._witnesses = [
            case.nbp_reads or linear,
            self._read(sampler.problem.mean),
            linear,
            looks,
        ]
        detected = strongest(self._models.detector, cautious, stack.plate)
        self._plate_grounds = [(logit(case.direct.plate_belief), detected, block.plate_logit)]
        self._linear_reads, self._earlier_reads = linear, list[Floats]()

    def recall(self, earlier: "_Hearing") -> None:
        """Each framing has errors of its own, so all are heard."""
        pairs = zip(earlier._witnesses, self._witnesses, strict=True)
        self._witnesses = [[*before, *now] for before, now in pairs]
        self._earlier_reads = [*earlier._earlier_reads, *earlier._linear_reads]
        self._plate_grounds += earlier._plate_grounds

    def answer(self, picture: Floats) -> Rebuilt | None:
        case, stack, calibration = self._case, self._stack, self._models.calibration
        reads = self._linear_reads if picture is self._sampler.linear else self._read(picture)
        witnesses = [*self._witnesses, [*self._earlier_reads, *reads]]
        if not (votes := ballot(case.direct, case.glimpses, witnesses)):
            return None
        verdict = case.direct
        if not case.legible:
            verdict = reconsider(verdict, votes, calibration.multiframe, self._favoured)
        legibility = max(float(votes.scores[:, -2].max()), -6)
        opinions = np.mean(self._plate_grounds, axis=0).tolist()
        grounds = *opinions, legibility, suggests_a_plate(verdict.text)
        belief = 1.0 if case.marked else logistic(calibration.rebuilt_plate, *grounds)
        return Rebuilt(
            method="multiframe",
            verdict=replace(verdict, plate_belief=belief),
            votes=votes,
            estimate=shown(picture, self._window),
            frames_used=len(stack.views),
            blur=in_pixels(self._sampler.psf, stack.pitch_px),
            stack=stack,
            mean=self._sampler.problem.mean,
            linear=self._sampler.linear,
            plate_grounds=grounds,
        )

    def with_patches(self, patches: PatchModel, budget: Budget) -> Iterator[Rebuilt]:
        sampler = self._sampler
        if not budget.spend(_MATCH_MS, _SWEEP_MS + _JUDGE_MS):
            return
        sampler.match(patches)
        while sampler.sweeps < SWEEPS and budget.spend(_SWEEP_MS, _JUDGE_MS):
            sampler.sweep()
        if sampler.sweeps and budget.spend(_JUDGE_MS):
            yield from filter(None, [self.answer(sampler.restored())])

    def reframed(self, verdict: Verdict) -> Case | None:
        """A blurred plate's box is often a fifth off. Its deblurred text shows where it is."""
        assumed, found = self._stack.plate, self._blocks[1].plate
        stretch = np.clip((found.w / assumed.w, found.h / assumed.h), 0.6, 1.5)
        shift = (found.centre - assumed.centre) / assumed.w
        in_doubt = verdict.confidence < _CLEAR and verdict.plate_belief >= _WORTH_MORE
        if not in_doubt or np.abs([*stretch - 1, *shift]).max() < _MISFRAMED:
            return None
        return self._case.reframed(
            lambda box: Box.at(box.centre + shift * box.w, *(stretch * box[2:]).tolist())
        )

    def _read(self, picture: Floats) -> Witness:
        picture = exposed(picture, self._stack.plate)
        return [read_columns(self._models.reader, picture, block) for block in self._blocks]


def exposed(picture: Floats, plate: Box) -> Floats:
    """With the plate as bright, and of as much contrast, as the networks are used to."""
    part = plate.cut_from(picture)
    return np.asarray(np.clip((picture - part.mean()) * 50 / (part.std() + 1) + 128, 0, 255))
