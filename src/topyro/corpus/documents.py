"""The checked documents that an inference method receives."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from topyro.corpus.counts import check_counts, damp
from topyro.corpus.labels import UNLABELLED, check_weights, encode_labels


@dataclass(frozen=True, eq=False)
class Corpus:
    """Checked counts with their labels and weights.

    Attributes:
        counts: Documents x words, as float32 CSR in canonical form.
        labels: Each document's class index, or -1 where it has none.
        weights: How many times each document counts.
        n_classes: The number of classes; 0 for a corpus without labels.
    """

    counts: sparse.csr_array
    labels: np.ndarray
    weights: np.ndarray
    n_classes: int

    @classmethod
    def from_counts(
        cls, X: Any, y: Any = None, *, sample_weight: Any = None, unlabelled: Any = None
    ) -> Self:
        """Check `X` and `y`. Classes are numbered in the order of their sorted labels."""
        counts = check_counts(X)
        corpus = cls.without_labels(counts)
        corpus = replace(corpus, weights=check_weights(sample_weight, len(corpus)))
        if y is None:
            return corpus
        classes, labels = encode_labels(y, len(corpus), unlabelled)
        return replace(corpus, labels=labels, n_classes=len(classes))

    @classmethod
    def without_labels(cls, counts: sparse.csr_array) -> Self:
        """Wrap counts that are already checked."""
        size = counts.shape[0]
        return cls(counts, np.full(size, UNLABELLED, np.int32), np.ones(size, np.float32), 0)

    def __len__(self) -> int:
        return self.counts.shape[0]

    @property
    def n_words(self) -> int:
        """The size of the vocabulary."""
        return self.counts.shape[1]

    @property
    def lengths(self) -> np.ndarray:
        """Each document's number of tokens."""
        return np.asarray(self.counts.sum(axis=1))

    @property
    def labelled(self) -> np.ndarray:
        """Whether each document has a label."""
        return self.labels != UNLABELLED

    def take(self, rows: np.ndarray) -> Self:
        """The documents at `rows`, given as indices or as a mask."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return type(self)(self.counts[rows], self.labels[rows], self.weights[rows], self.n_classes)

    def damped(self, damping: float) -> Self:
        """The same documents with repeated words damped."""
        return replace(self, counts=damp(self.counts, damping))

    def sum_by_class(self, values: Any) -> Any:
        """The weighted sum of the labelled documents' rows of `values`, for each class."""
        rows = np.flatnonzero(self.labelled)
        membership = sparse.csr_array(
            (self.weights[rows], (self.labels[rows], rows)), shape=(self.n_classes, len(self))
        )
        return membership @ values

    def class_sizes(self) -> np.ndarray:
        """The total weight of each class's documents."""
        return self.sum_by_class(np.ones(len(self)))

    def hold_out(
        self, rng: np.random.Generator, fraction: float, at_most: int | None = None
    ) -> np.ndarray:
        """Mark a stratified share of the labelled documents, never the last one of a class."""
        rows = rng.permutation(np.flatnonzero(self.labelled))
        rows = rows[np.argsort(self.labels[rows], kind="stable")]
        if at_most is not None:
            fraction = min(fraction, at_most / max(len(rows), 1))
        # Systematic sampling along the sorted classes also stratifies those that are tiny.
        picked = np.diff(np.floor(np.arange(len(rows) + 1) * fraction + rng.random())) > 0
        picked[np.unique(self.labels[rows], return_index=True)[1]] = False
        held = np.zeros(len(self), bool)
        held[rows[picked]] = True
        return held
