"""Weighs what restoration has to say against the direct reads."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from edge.arrays import Floats
from edge.vision import ctc
from edge.vision.formats import ALPHABET
from edge.vision.fuse import Verdict, direct_scores, region_log_odds
from edge.vision.models import Calibration
from edge.vision.odds import logistic, logit
from edge.vision.read import Glimpse

_PROPOSALS = 5
_VETO = 14.0
"""No opinion counts against a text by more than this, in log odds."""
_TWINS = [[ALPHABET.index(char) for char in pair] for pair in ("0O", "1I")]


class Opinions(NamedTuple):
    """Each is CTC columns."""

    neighbours: Floats
    """The loop's k-NN confidences."""
    association: Floats
    """How well each class's kernels explain the observed cells."""
    deblurred: Floats
    """The reader on the observed pixels, less the blur that the restoration revealed."""
    restored: Floats
    """The reader on the restoration, held to the observed pixels."""


@dataclass(frozen=True)
class Ballot:
    texts: list[str]
    scores: Floats
    """(texts, 5): log probabilities by the direct reads, then by each opinion."""
    frames: int

    @property
    def terms(self) -> Floats:
        """What the mixing weights multiply. Restoration is worth more with more frames."""
        relative = np.maximum(self.scores - self.scores.max(axis=0), -_VETO)
        return np.hstack([relative, relative * math.log(self.frames)])

    def tally(self, weights: Sequence[float], log_prior: Floats | float = 0.0) -> Floats:
        totals = self.terms @ np.array(weights) + log_prior
        shares = np.exp(totals - totals.max())
        return np.asarray(shares / shares.sum())

    def grounds(self, shares: Floats) -> list[float]:
        """What the confidence rests on: the winner's lead, and how well it fits in itself."""
        direct, _, association, deblurred, restored = np.maximum(self.scores[shares.argmax()], -12)
        return [
            logit(shares.max()),
            math.log(self.frames),
            direct,
            association,
            deblurred,
            restored,
        ]


def as_columns(confidences: Floats) -> Floats:
    """Class confidences, (characters, classes), as columns that allow for a wrong cut.

    A cell alone cannot tell O from 0 or I from 1, so it gives each pair one voice.
    """
    confidences = confidences.copy()
    for twins in _TWINS:
        confidences[:, twins] = confidences[:, twins].sum(axis=1, keepdims=True)
    confidences = 0.9 * confidences + 0.1 / len(ALPHABET)
    columns = np.full((2 * len(confidences) + 1, 1 + len(ALPHABET)), 0.03 / len(ALPHABET))
    columns[::2, 0], columns[1::2, 0], columns[1::2, 1:] = 0.97, 0.03, 0.97 * confidences
    return columns


def ballot(
    direct: Verdict, glimpses: Sequence[Glimpse], passes: Sequence[Opinions]
) -> Ballot | None:
    """Scores the leading texts of every witness by all of them. None if none sees a text."""
    opinions = passes[-1]
    reads = (opinions.deblurred, opinions.restored)
    proposed = [text for columns in reads for text in ctc.likeliest(columns, _PROPOSALS)]
    texts = [
        text for text in dict.fromkeys([*list(direct.shares)[: 2 * _PROPOSALS], *proposed]) if text
    ]
    if not texts:
        return None

    def heard(columns: Sequence[Floats]) -> Floats:
        return np.log(ctc.likelihoods(np.stack(columns), texts) + 1e-30)

    # Each pass finds the blur a little differently, so the reads of all are averaged.
    reread = heard([read for each in passes for read in (each.deblurred, each.restored)])
    scores = np.vstack(
        [
            direct_scores(glimpses, texts, floor=1e-7)[:-1],
            heard([opinions.neighbours, opinions.association]),
            np.maximum(reread, -2 * _VETO).reshape(len(passes), 2, -1).mean(axis=0),
        ]
    )
    return Ballot(texts, scores.T, direct.frames)


def reconsider(
    direct: Verdict, votes: Ballot, calibration: Calibration, regions: Sequence[str]
) -> Verdict:
    shares = votes.tally(calibration.mixing, region_log_odds(votes.texts, regions))
    ranked = {votes.texts[index]: float(shares[index]) for index in np.argsort(-shares)}
    return replace(
        direct, shares=ranked, right=logistic(calibration.restored, *votes.grounds(shares))
    )
