"""What a fit keeps of its documents: never their words, only what findings need."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from topyro.corpus.documents import Corpus
from topyro.corpus.duplicates import Duplicates, fingerprints


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainingRecord:
    """The documents whose targets a fit saw.

    Attributes:
        fingerprints: Of them all, sorted.
        n_copies: Those that are a copy or near-copy of an earlier one.
        n_disagreeing: The copies whose target differs from the earlier one's.
    """

    fingerprints: np.ndarray
    n_copies: int
    n_disagreeing: int

    @classmethod
    def of(cls, corpus: Corpus, duplicates: Duplicates) -> Self:
        """The record of a corpus and its duplicates."""
        return cls(
            fingerprints=np.unique(fingerprints(corpus.counts)[corpus.weights > 0]),
            n_copies=duplicates.n_duplicates,
            n_disagreeing=duplicates.count_disagreeing(corpus.labels, corpus.labelled),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class WordEvidence:
    """Classes x candidates, the most promising first.

    Attributes:
        columns: The words.
        inside: A word's mean share of a document of the class, or NaN if there is none.
        outside: Its mean share of the other documents.
        p_values: Of the difference, or NaN where there are too few documents.
    """

    columns: np.ndarray
    inside: np.ndarray
    outside: np.ndarray
    p_values: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class EstimationSample:
    """The documents that were set aside, as a fit to the others read them. Arrays have a row each.

    Attributes:
        proportions: Their topic proportions.
        targets: As in `Corpus.labels`.
        members: Whether each is in each class.
        weights: The user's weights, without those of the classes.
        clusters: Equal for duplicates, and within a group.
        fingerprints: By which they are known again.
        logits: The predictions.
        words: The evidence on each class's words.
        loss: The mean log loss, weighted as in the fit.
        baseline_loss: That of the prediction for a document without words.
        accuracy: The share that was predicted right, where the target is one class.
        p_value: That predictions and targets agree by chance. NaN if too few to tell.
        rows: Their row numbers among those given to `fit`. Older files have none.
    """

    proportions: np.ndarray
    targets: np.ndarray
    members: np.ndarray
    weights: np.ndarray
    clusters: np.ndarray
    fingerprints: np.ndarray
    logits: np.ndarray
    words: WordEvidence
    loss: float
    baseline_loss: float
    accuracy: float | None
    p_value: float
    rows: np.ndarray | None = None

    def renumbered(self, order: np.ndarray) -> Self:
        """The same sample, with topic k taken from topic `order[k]`."""
        return replace(self, proportions=self.proportions[:, order])
