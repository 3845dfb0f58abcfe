"""Probabilities as log odds."""

import math
from collections.abc import Sequence


def logit(probability: float) -> float:
    probability = min(max(probability, 1e-9), 1 - 1e-5)
    return math.log(probability / (1 - probability))


def logistic(weights: Sequence[float], *features: float) -> float:
    """A logistic regression whose first weight is the intercept."""
    score = sum(weight * x for weight, x in zip(weights, (1, *features), strict=True))
    return (1 + math.tanh(score / 2)) / 2
