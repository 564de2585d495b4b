"""The documents that a report reads, and what the model says of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from topyro.interpret.evaluation import NO_LABEL, Agreement, agreement, label_numbers
from topyro.interpret.fitted import Fitted

_MOST_AT_RANDOM = 4000
_FEWEST_OF_A_CLASS = 10

Sources = Sequence[int] | Sequence[str] | None


@dataclass(frozen=True, eq=False)
class Sample:
    """A random sample in random order, followed by more of any class that it has too few of.

    Attributes:
        n_given: The number of documents that were sampled from.
        n_random: The length of the random part.
        rows: Each document's position among those given.
        names: What the page calls each document.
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
    names: list[str]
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


def draw_sample(fitted: Fitted, documents: Any, labels: Any, sources: Sources) -> Sample:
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
    names = _names(sources, rows, n_given)
    prediction = fitted.predict(counts[rows])
    return Sample(
        n_given=n_given,
        n_random=min(n_given, _MOST_AT_RANDOM),
        rows=rows,
        names=names,
        counts=counts[rows],
        texts=None if texts is None else [texts[row] for row in rows],
        labels=numbers[rows],
        label_names=[None if numbers[row] == NO_LABEL else str(labels[row]) for row in rows],
        proportions=prediction.proportions,
        probabilities=np.exp(prediction.log_probabilities),
    )


def _names(sources: Sources, rows: np.ndarray, n_given: int) -> list[str]:
    if sources is None:
        return [f"Document {row}" for row in rows]
    if len(sources) != n_given:
        raise ValueError(f"There are {n_given} documents but {len(sources)} sources.")
    chosen = np.asarray(sources, dtype=object)[rows]
    return [f"Row {source}" if isinstance(source, Integral) else str(source) for source in chosen]
