"""Where the topics start. A start follows from the seed and weighted word counts alone."""

from collections.abc import Callable
from typing import Any

import numpy as np

from topyro.corpus.documents import Corpus


def seeded_counts(
    rng: np.random.Generator,
    corpus: Corpus,
    usage: np.ndarray,
    total: Callable[[Any], Any] = lambda values: values,
) -> np.ndarray:
    """Noisy word counts, words x topics: each class's words dealt among the topics that it uses.

    `usage` is classes x topics. With one row, labels play no part.
    """
    usage = (usage / usage.sum(axis=1, keepdims=True)).astype(np.float32)
    if len(usage) == 1:
        counts = np.outer(corpus.weights @ corpus.counts, usage)
    else:
        counts = corpus.sum_by_class(corpus.counts).T @ usage
    counts = np.asarray(total(counts), np.float32)
    return counts * (0.5 + rng.random(counts.shape, np.float32))
