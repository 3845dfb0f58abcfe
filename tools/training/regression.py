"""The two regressions behind the confidences, by Newton's method."""

from collections.abc import Sequence

import numpy as np

from edge.arrays import Floats

Sample = tuple[Sequence[float], bool]
"""Features, and the truth."""


def fit_logistic(name: str, cases: Sequence[Sample]) -> tuple[float, ...]:
    """Returns the intercept and the weights, and prints how well they agree with the cases."""
    features = np.array([(1, *row) for row, _ in cases])
    truth = np.array([right for _, right in cases], float)
    weights = np.zeros(features.shape[1])
    for _ in range(30):
        belief = 1 / (1 + np.exp(-features @ weights))
        curvature = features.T * (belief * (1 - belief)) @ features + np.eye(len(weights))
        weights += np.linalg.solve(curvature, features.T @ (truth - belief) - weights)
    print(f"{name}: weights {weights.round(3)}")
    bins = np.digitize(belief, (0.1, 0.5, 0.75, 0.9, 0.97))
    for chosen in (bins == index for index in np.unique(bins)):
        said, true = belief[chosen].mean(), truth[chosen].mean()
        print(f"  {chosen.sum():5} cases  said {said:.3f}  true {true:.3f}")
    return tuple(weights.round(4).tolist())


def fit_choice(cases: Sequence[tuple[Floats, int]]) -> tuple[float, ...]:
    """A conditional logit. A case is (options, features), and the index of the right option."""
    size = cases[0][0].shape[1]
    weights = np.zeros(size)
    for _ in range(20):
        slope, curvature = -10 * weights, 10 * np.eye(size)
        for options, right in cases:
            shares = np.exp((scores := options @ weights) - scores.max())
            shares /= shares.sum()
            centred = options - shares @ options
            slope += centred[right]
            curvature += centred.T * shares @ centred
        weights += 0.7 * np.linalg.solve(curvature, slope)
    return tuple(weights.round(4).tolist())
