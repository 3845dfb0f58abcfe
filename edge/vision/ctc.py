"""From the reader's columns to texts, by connectionist temporal classification (Graves, 2006).

Columns are probabilities, shaped (columns, 1 + len(ALPHABET)); symbol 0 is the blank.
"""

from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from edge.arrays import Floats
from edge.vision.formats import ALPHABET

_FAINTEST, _WIDEST = 0.004, 5
"""A column offers its likeliest symbols: none fainter, and no more."""
_SYMBOLS = {char: index for index, char in enumerate(ALPHABET, 1)}


def likeliest(columns: Floats, beam: int = 8) -> dict[str, float]:
    """The leading texts, best first, each with a lower bound on its probability."""
    options: list[list[tuple[str, float]]] = [[] for _ in columns]
    leading = np.partition(columns, -_WIDEST, axis=1)[:, -_WIDEST, None]
    at, symbols = np.nonzero((columns > _FAINTEST) & (columns >= leading))
    for column, symbol, p in zip(
        *(a.tolist() for a in (at, symbols, columns[at, symbols])), strict=True
    ):
        options[column].append((ALPHABET[symbol - 1] if symbol else "", p))
    # A path's state is its text so far, and its last character or "" after a blank.
    paths = [(("", ""), 1.0)]
    for choices in options:
        grown: dict[tuple[str, str], float] = defaultdict(float)
        hopeless = _FAINTEST * paths[0][1]
        for (text, last), so_far in paths:
            for char, p in choices:
                if so_far * p > hopeless:
                    grown[text if char == last else text + char, char] += so_far * p
        paths = sorted(grown.items(), key=itemgetter(1), reverse=True)[: 2 * beam]
    texts: dict[str, float] = defaultdict(float)
    for (text, _), p in paths:
        texts[text] += p
    return dict(sorted(texts.items(), key=lambda item: -item[1])[:beam])


def likelihoods(columns: Floats, texts: Sequence[str]) -> Floats:
    """The exact probability of each text in each of several reads, shaped (reads, texts)."""
    lengths = np.array([len(text) for text in texts])
    states = np.zeros((len(texts), 2 * lengths.max() + 1), np.intp)
    for row, text in zip(states, texts, strict=True):
        row[1 : 2 * len(text) : 2] = [_SYMBOLS[char] for char in text]
    may_skip = (states[:, 2:] != states[:, :-2]).T[..., None]
    emitted = columns.astype(np.float64).transpose(1, 2, 0)[:, states.T]
    forward = np.zeros(emitted.shape[1:])
    forward[0] = 1
    for column in emitted:
        reached = forward.copy()
        reached[1:] += forward[:-1]
        reached[2:] += forward[:-2] * may_skip
        forward = reached * column
    each = np.arange(len(texts))
    on_last_char = forward[2 * lengths - 1, each] * (lengths > 0)[:, None]
    return np.asarray((forward[2 * lengths, each] + on_last_char).T)


def places(columns: Floats, text: str) -> Floats:
    """Where each character of a text most probably is, as a share of the strip's width."""
    states = np.zeros(2 * len(text) + 1, np.intp)
    states[1::2] = [_SYMBOLS[char] for char in text]
    moves = np.eye(len(states)) + np.eye(len(states), k=1)
    moves += np.diag(states[2:] != states[:-2], k=2) if text else 0
    emitted = columns[:, states].astype(np.float64) + 1e-8
    forward, backward = np.zeros((2, *emitted.shape))
    forward[0, :2], backward[-1, -2:] = emitted[0, :2], 1
    for column in range(1, len(columns)):
        forward[column] = forward[column - 1] @ moves * emitted[column]
        backward[-1 - column] = moves @ (backward[-column] * emitted[-column])
    presence = (forward * backward)[:, 1::2] + 1e-300
    return np.asarray(
        (np.arange(len(columns)) + 0.5) @ presence / presence.sum(axis=0) / len(columns)
    )
