"""The checked documents that an inference method receives."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import jax
import numpy as np
from scipy import sparse

from topyro.corpus.counts import check_counts, damp
from topyro.corpus.labels import UNLABELLED, check_weights, encode_labels
from topyro.corpus.passages import Passages, passages_of
from topyro.corpus.splitting import hold_out
from topyro.corpus.targets import Strata, is_known, missing_value

# What is known of each document beside its words and its target: arrays with a row for each.
Inputs = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Corpus:
    """Checked counts with their labels and weights.

    Attributes:
        counts: Documents x words, as float32 CSR in canonical form.
        labels: The target. For classes, each document's class index, or -1 where it has none. For
            numbers and tags, float32 rows, with NaN where it has none.
        weights: How many times each document counts.
        n_classes: The number of classes; 0 for a corpus without labels.
        kind: How the target sorts the documents into those classes.
        groups: A whole number for each document, or None. No split parts equal ones.
        class_weights: Each class's factor in `weights`, or None. Findings take it out again.
        inputs: Whatever else is known of each document, by name.
        topicality: How far each word may shape topics, from 0 to 1, or None where all may.
    """

    counts: sparse.csr_array
    labels: np.ndarray
    weights: np.ndarray
    n_classes: int
    kind: Strata = Strata()  # noqa: RUF009
    groups: np.ndarray | None = None
    class_weights: np.ndarray | None = None
    inputs: Inputs = field(default_factory=dict)
    topicality: np.ndarray | None = None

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
    def without_labels(cls, counts: sparse.csr_array, inputs: Inputs | None = None) -> Self:
        """Wrap counts that are already checked."""
        size = counts.shape[0]
        labels, weights = np.full(size, UNLABELLED, np.int32), np.ones(size, np.float32)
        return cls(counts, labels, weights, 0, inputs=inputs or {})

    def __len__(self) -> int:
        return self.counts.shape[0]

    @property
    def n_words(self) -> int:
        """The size of the vocabulary."""
        return self.counts.shape[1]

    @property
    def covariates(self) -> np.ndarray | None:
        """Documents x columns, each centred on the training documents, or None."""
        return self.inputs.get("covariates")

    @property
    def passages(self) -> Passages | None:
        """The vectors of the documents' passages, which travel with `counts`, or None."""
        return passages_of(self.counts)

    def for_batches(self) -> Self:
        """With the passages among the inputs, where a batch has them."""
        passages = self.passages
        return self if passages is None else replace(self, inputs=self.inputs | passages.inputs)

    @property
    def lengths(self) -> np.ndarray:
        """Each document's number of tokens."""
        return np.asarray(self.counts.sum(axis=1))

    @property
    def labelled(self) -> np.ndarray:
        """Whether each document has a label."""
        return is_known(self.labels)

    @property
    def strata(self) -> np.ndarray:
        """What a split balances: a class index for each document, or -1."""
        return self.kind.strata(self.labels)

    @property
    def n_tokens(self) -> float:
        """The weighted number of tokens."""
        return float(self.weights.astype(float) @ self.lengths)

    def take(self, rows: np.ndarray) -> Self:
        """The documents at `rows`, given as indices or as a mask."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return replace(
            self,
            counts=self.counts[rows],
            labels=self.labels[rows],
            weights=self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
            inputs=jax.tree.map(lambda values: values[rows], self.inputs),
        )

    def hiding(self, rows: np.ndarray) -> Self:
        """The same documents, without the targets of `rows`."""
        labels = self.labels.copy()
        labels[rows] = missing_value(labels)
        return replace(self, labels=labels)

    def without_class_weights(self) -> Self:
        """The same documents under the user's own weights, but for classes that weigh nothing."""
        if self.class_weights is None:
            return self
        factors = np.where(self.labelled, self.class_weights[self.labels], 1)
        weights = self.weights / np.where(factors > 0, factors, 1)
        return replace(self, weights=weights.astype(np.float32), class_weights=None)

    def damped(self, damping: float) -> Self:
        """The same documents with repeated words damped."""
        return replace(self, counts=damp(self.counts, damping))

    def sum_by_class(self, values: Any) -> Any:
        """The weighted sum of the labelled documents' rows of `values`, for each class."""
        return (self.kind.membership(self.labels, self.n_classes) * self.weights).tocsr() @ values

    def class_sizes(self) -> np.ndarray:
        """The total weight of each class's documents."""
        return self.sum_by_class(np.ones(len(self)))

    def hold_out(self, rng: np.random.Generator, fraction: float) -> np.ndarray:
        """Mark a stratified share of the labelled documents, never the last one of a class."""
        return hold_out(rng, self.strata, fraction, self.groups)
