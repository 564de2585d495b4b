"""The documents that a report reads, and what the model says of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from topyro.interpret.evaluation import NO_LABEL, Agreement, agreement, label_numbers
from topyro.interpret.fitted import Fitted

_MOST_AT_RANDOM = 4000
_FEWEST_OF_A_CLASS = 10


@dataclass(frozen=True, eq=False)
class Sample:
    """A random sample in random order, followed by more of any class that it has too few of.

    Attributes:
        n_given: The number of documents that were sampled from.
        n_random: The length of the random part.
        rows: Each document's position among those given.
        counts: Documents x words.
        texts: The texts, if there are any.
        labels: The `label_numbers`.
        label_names: The labels as strings, with None for none.
        proportions: Documents x topics.
        probabilities: Documents x classes.
    """

    n_given: int
    n_random: int
    rows: np.ndarray
    counts: sparse.csr_array
    texts: list[str] | None
    labels: np.ndarray
    label_names: list[str | None]
    proportions: np.ndarray
    probabilities: np.ndarray

    def agreement(self) -> Agreement | None:
        """Predictions against labels on the random part, if it has labels of known classes."""
        rows = np.flatnonzero(self.labels[: self.n_random] != NO_LABEL)
        known = (self.labels[rows] >= 0).any()
        return agreement(self.labels[rows], self.probabilities[rows]) if known else None


def draw_sample(fitted: Fitted, documents: Any, labels: Any) -> Sample:
    """Predict few enough of `documents` that the report takes seconds."""
    counts, texts = fitted.read(documents)
    n_given = counts.shape[0]
    labels = np.asarray([None] * n_given if labels is None else labels, dtype=object).ravel()
    numbers = label_numbers(fitted, labels, n_given)
    order = np.random.default_rng(0).permutation(n_given)
    wanted = np.arange(n_given) < _MOST_AT_RANDOM
    for number in range(len(fitted.classes)):
        wanted[np.flatnonzero(numbers[order] == number)[:_FEWEST_OF_A_CLASS]] = True
    rows = order[wanted]
    prediction = fitted.predict(counts[rows])
    return Sample(
        n_given=n_given,
        n_random=min(n_given, _MOST_AT_RANDOM),
        rows=rows,
        counts=counts[rows],
        texts=None if texts is None else [texts[row] for row in rows],
        labels=numbers[rows],
        label_names=[None if numbers[row] == NO_LABEL else str(labels[row]) for row in rows],
        proportions=prediction.proportions,
        probabilities=np.exp(prediction.log_probabilities),
    )
