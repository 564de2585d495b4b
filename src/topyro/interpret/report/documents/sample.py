"""The documents that a report reads closely, and what the model says of them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from topyro.interpret.report.given import Given

_MOST_AT_RANDOM = 4000
_FEWEST_OF_A_CLASS = 10


@dataclass(frozen=True, eq=False)
class Sample:
    """A random sample in random order, followed by others that the page needs.

    Attributes:
        n_random: The length of the random part.
        rows: Each document's position among those given.
        counts: Documents x words.
        proportions: Documents x topics.
        logits: The predictions.
    """

    n_random: int
    rows: np.ndarray
    counts: sparse.csr_array
    proportions: np.ndarray
    logits: np.ndarray


def draw_sample(given: Given, needed: np.ndarray) -> Sample:
    """Few enough documents that the report takes seconds, with some of each class and `needed`."""
    order = np.random.default_rng(0).permutation(len(given))
    wanted = (np.arange(len(given)) < _MOST_AT_RANDOM) | np.isin(order, needed)
    if given.target is not None and given.labels is not None:
        for inside in given.target.members(given.labels.values[order]).T:
            wanted[np.flatnonzero(inside)[:_FEWEST_OF_A_CLASS]] = True
    rows = order[wanted]
    found = given.predict(rows)
    n_random = min(len(given), _MOST_AT_RANDOM)
    return Sample(n_random, rows, given.counts[rows], found.proportions, found.logits)
