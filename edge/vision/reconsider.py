"""Weighs what restoration has to say against the direct reads."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge.arrays import Floats
from edge.vision import ctc
from edge.vision.formats import ALPHABET, Format, is_familiar
from edge.vision.fuse import Verdict, direct_scores, format_log_odds
from edge.vision.models import Weighing
from edge.vision.odds import logistic, logit
from edge.vision.read import Glimpse

Witness = Sequence[Floats]
"""Reads, as CTC columns, that share one voice."""

_PROPOSALS = 5
_VETO = 14.0
"""No witness counts against a text by more than this, in log odds."""
_TWINS = [[ALPHABET.index(char) for char in pair] for pair in ("0O", "1I")]


@dataclass(frozen=True)
class Ballot:
    texts: list[str]
    scores: Floats
    """(texts, witnesses): log probabilities by the direct reads, then by each other witness."""
    frames: int

    @property
    def terms(self) -> Floats:
        """What the mixing weights multiply. The direct reads' depends on frames and clarity."""
        relative = np.maximum(self.scores - self.scores.max(axis=0), -_VETO)
        familiar = [is_familiar(text) for text in self.texts]
        factors = math.log(self.frames), math.exp(self.scores[:, 0].max())
        return np.column_stack([relative, np.outer(relative[:, 0], factors), familiar])

    def tally(self, weights: Sequence[float], log_prior: Floats | float = 0.0) -> Floats:
        totals = self.terms @ np.array(weights) + log_prior
        shares = np.exp(totals - totals.max())
        return np.asarray(shares / shares.sum())

    def grounds(self, shares: Floats) -> list[float]:
        """What the confidence rests on: the winner's lead, and how well it fits in itself."""
        winner = int(shares.argmax())
        fits = np.maximum(self.scores[winner], -12).tolist()
        return [
            logit(shares[winner]),
            math.log(self.frames),
            is_familiar(self.texts[winner]),
            *fits,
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
    direct: Verdict, glimpses: Sequence[Glimpse], witnesses: Sequence[Witness]
) -> Ballot | None:
    """Scores the leading texts by all witnesses; the last two also propose. None if no text."""
    proposed = [text for each in witnesses[-2:] for text in ctc.likeliest(each[-1], _PROPOSALS)]
    texts = [*filter(None, dict.fromkeys([*list(direct.shares)[: 2 * _PROPOSALS], *proposed]))]
    if not texts:
        return None
    scores = [direct_scores(glimpses, texts, floor=1e-7)[:-1]]
    for reads in witnesses:
        scores.append(np.log(ctc.likelihoods(np.stack(reads), texts) + 1e-12).mean(axis=0))
    return Ballot(texts, np.transpose(scores), direct.frames)


def reconsider(
    direct: Verdict, votes: Ballot, weighing: Weighing, favoured: Sequence[Format]
) -> Verdict:
    shares = votes.tally(weighing.mixing, format_log_odds(votes.texts, favoured))
    ranked = {votes.texts[index]: float(shares[index]) for index in np.argsort(-shares)}
    return replace(direct, shares=ranked, right=logistic(weighing.right, *votes.grounds(shares)))
