"""A corpus in two halves that share no group or duplicate, and what a fit of one says of both."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from topyro.corpus.columns import as_frame
from topyro.corpus.counts import check_counts
from topyro.corpus.documents import Corpus
from topyro.corpus.duplicates import linked_groups
from topyro.corpus.embeddings import joined
from topyro.corpus.passages import by_words_alone, passages_of, with_passages
from topyro.corpus.splitting import assign_folds
from topyro.diagnostics.choosing.measures import (
    Losses,
    are_real,
    coherence_over_chance,
    word_losses,
)
from topyro.diagnostics.completion import split_documents
from topyro.diagnostics.topic_arrays import (
    OfTexts,
    as_topics,
    counts_of,
    describing_columns,
    model_of_counts,
)
from topyro.diagnostics.topic_quality import exclusivity
from topyro.text.documents import checked_documents
from topyro.text.overlap import parts

_FEWEST_GROUPS = 20


@runtime_checkable
class Resizable(Protocol):
    """An estimator of counts, whose number of topics can be set."""

    def _sizes(self, n_topics: int, n_classes: int) -> dict[str, int] | None:
        """The arguments that give it this many topics, or None if those are too few."""

    def _read_first(
        self, X: Any, y: Any, sample_weight: Any, classes: Any, vocabulary: Any
    ) -> tuple[Corpus, dict[str, Any]]: ...


class Scores(NamedTuple):
    """What one half's fit gives. All but `proportions` are measured on the other half.

    Attributes:
        words: -log p of each document's hidden tokens.
        n_tokens: The number of those tokens, in all.
        target: The target's losses, with NaN for a document that cannot be scored.
        coherence: Each topic's.
        exclusivity: Each topic's.
        is_real: Whether a topic's share of some tokens foretells its words among the others.
        proportions: Those of every document of the corpus.
    """

    words: Losses
    n_tokens: float
    target: Losses | None
    coherence: np.ndarray
    exclusivity: np.ndarray
    is_real: np.ndarray
    proportions: np.ndarray


@dataclass(frozen=True, eq=False)
class Halves:
    """A model, and checked documents for it.

    Attributes:
        model: The estimator or `TextModel` of which copies are fitted.
        estimator: Its part that takes counts.
        documents: Texts or counts.
        y: Their targets, or None for a model that predicts nothing.
        by_row: The arguments of `fit` that have a row for each document.
        options: The other arguments of `fit`.
        n_classes: Those of the target.
        clusters: A number for each document, shared by duplicates and within a group.
        is_grouped: Whether the user gave groups.
        rows: Those of each half.
    """

    model: Any
    estimator: Any
    documents: Any
    y: Any
    by_row: dict[str, Any]
    options: dict[str, Any]
    n_classes: int
    clusters: np.ndarray
    is_grouped: bool
    rows: list[np.ndarray]

    @classmethod
    def of(
        cls,
        rng: np.random.Generator,
        model: Any,
        X: Any,
        y: Any,
        groups: Any,
        covariates: Any,
        embeddings: Any,
        options: dict[str, Any],
    ) -> Self:
        """Check the input as a fit would, and split it."""
        estimator, counts = model, X
        if isinstance(model, OfTexts):
            (estimator, tokeniser), X = model._parts(), checked_documents(X)
            counts = tokeniser.learn_and_count(X)[0]
        if not isinstance(estimator, Resizable) or isinstance(estimator, type):
            raise TypeError(f"Expected a topyro model such as LDA(), not {model!r:.80}.")
        labels, classes = y, options.get("classes")
        if codebook := options.get("codebook"):
            labels, classes = [None] * np.shape(counts)[0] if y is None else y, list(codebook)
        vocabulary = options.get("vocabulary")
        corpus, learned = estimator._read_first(counts, labels, None, classes, vocabulary)
        if estimator is model:
            X, options = corpus.counts, options | {"vocabulary": learned["vocabulary_"]}
        by_row = {} if covariates is None else {"covariates": as_frame(covariates)}
        by_row |= {} if embeddings is None else {"embeddings": np.asarray(embeddings)}
        for name, table in by_row.items():
            if len(table) != len(corpus):
                raise ValueError(
                    f"There are {len(corpus):,} documents but {len(table):,} rows of {name}."
                )
        clusters = np.unique(linked_groups(corpus.counts, groups), return_inverse=True)[1]
        if (n_groups := len(np.unique(clusters[corpus.lengths > 0]))) < _FEWEST_GROUPS:
            raise ValueError(
                f"Comparing numbers of topics needs {_FEWEST_GROUPS} documents with words, but "
                f"there are {n_groups}, counting each group and each set of duplicates as one."
            )
        half = assign_folds(rng, corpus.strata + 1, 2, clusters)
        rows = [np.flatnonzero(half == number) for number in range(2)]
        y = y if corpus.n_classes else None
        return cls(
            model,
            estimator,
            X,
            y,
            by_row,
            options,
            corpus.n_classes,
            clusters,
            groups is not None,
            rows,
        )

    def sizes(self, n_topics: int) -> dict[str, int] | None:
        """The arguments that give the model this many topics, or None if those are too few."""
        return self.estimator._sizes(n_topics, self.n_classes)

    def fit(self, half: int, **params: Any) -> Any:
        """A copy of the model with these arguments, fitted on one half. So is its vocabulary."""
        model, rows = clone(self.estimator).set_params(**params), self.rows[half]
        if self.estimator is not self.model:
            model = clone(self.model).set_params(estimator=model)
        documents, y, by_row = self._take(rows)
        groups = self.clusters[rows] if self.is_grouped else None
        return model.fit(documents, y, groups=groups, **by_row, **self.options)

    def score(self, half: int, model: Any, n_words: int) -> Scores:
        """Measure the fit of this half."""
        unseen, estimator = self.rows[1 - half], model_of_counts(model)
        counts = joined(
            check_counts(counts_of(model, self.documents)), self.by_row.get("embeddings")
        )
        _, y, by_row = self._take(unseen)
        covariates = by_row.get("covariates")
        totals = counts[self.rows[half]].sum(axis=0, dtype=float)
        is_read, is_scored = _columns(model, totals > 0)
        observed, hidden = split_documents(counts[unseen].multiply(is_read))
        # A vector has seen the hidden tokens too.
        observed = by_words_alone(with_passages(observed, passages_of(counts[unseen])))
        hidden = sparse.csr_array(hidden[:, is_scored], dtype=np.float64)
        if hidden.nnz == 0:
            raise ValueError("The two halves of the documents share too few words to be compared.")
        shares = np.asarray(estimator.transform(observed, covariates=covariates), np.float64)
        topics = as_topics(model)[:, is_scored]
        return Scores(
            words=word_losses(shares, topics, hidden, totals[is_scored]),
            n_tokens=hidden.sum(),
            target=None if y is None else Losses(*estimator._losses(counts[unseen], y, covariates)),
            coherence=coherence_over_chance(describing_columns(model, n_words), counts[unseen]),
            exclusivity=exclusivity(model, n_words),
            is_real=are_real(shares, topics, hidden, self.clusters[unseen]),
            proportions=np.asarray(
                estimator.transform(counts, covariates=self.by_row.get("covariates"))
            ),
        )

    def _take(self, rows: np.ndarray) -> tuple[Any, Any, dict[str, Any]]:
        y = self.y.tocsr() if sparse.issparse(self.y) else self.y
        by_row = {name: _safe_indexing(table, rows) for name, table in self.by_row.items()}
        return (
            _safe_indexing(self.documents, rows),
            None if y is None else _safe_indexing(y, rows),
            by_row,
        )


def _columns(model: Any, is_seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns that a document is read by, and those that are scored.

    No number of topics changes them. A word that the fit never saw would measure only its prior.
    """
    if not isinstance(model, OfTexts):
        return is_seen, is_seen
    words = model_of_counts(model).vocabulary_
    known, empty = set(words), set(vars(model).get("function_words_", ()))
    # A phrase among the tokens that are read would give away its words among the hidden ones.
    is_read = is_seen & [parts(word).isdisjoint(known) for word in words]
    is_content = is_read & [word not in empty for word in words]
    return is_read, is_content if is_content.sum() > 1 else is_read
