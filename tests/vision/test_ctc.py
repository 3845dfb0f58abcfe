from collections import Counter
from itertools import groupby, product

import numpy as np
import pytest

from edge.vision import ctc
from edge.vision.formats import ALPHABET


def random_columns(seed):
    columns = np.zeros((5, 1 + len(ALPHABET)))
    columns[:, :3] = np.random.default_rng(seed).dirichlet([0.4] * 3, 5)
    return columns


def by_enumeration(columns):
    totals = Counter()
    for path in product(range(3), repeat=len(columns)):
        text = "".join(ALPHABET[symbol - 1] for symbol, _ in groupby(path) if symbol)
        totals[text] += np.prod(columns[range(len(columns)), path])
    return totals


@pytest.mark.parametrize("seed", range(8))
def test_likelihoods_are_the_sums_over_all_paths(seed):
    reads = [random_columns(seed), random_columns(seed + 100)]
    texts = [*by_enumeration(reads[0]), "0000", "Z"]
    expected = [[by_enumeration(columns)[text] for text in texts] for columns in reads]
    np.testing.assert_allclose(ctc.likelihoods(np.stack(reads), texts), expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(8))
def test_the_search_finds_the_best_text_and_never_overstates(seed):
    columns = random_columns(seed)
    exact, found = by_enumeration(columns), ctc.likeliest(columns)
    assert next(iter(found)) == exact.most_common(1)[0][0]
    assert all(p <= exact[text] + 1e-9 for text, p in found.items())
