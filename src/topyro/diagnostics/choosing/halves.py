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
from topyro.corpus.splitting import assign_folds
from topyro.diagnostics.completion import split_documents, word_chances
from topyro.diagnostics.topic_arrays import OfTexts, as_topics, counts_of, model_of_counts
from topyro.diagnostics.topic_quality import coherence, exclusivity
from topyro.text.documents import checked_documents
from topyro.text.overlap import parts

_FEWEST_GROUPS = 20
# Standard errors by which a topic must show in unseen documents.
_CLEAR = 3.0


@runtime_checkable
class Resizable(Protocol):
    """An estimator of counts, whose number of topics can be set."""

    def _sizes(self, n_topics: int, n_classes: int) -> dict[str, int] | None:
        """The arguments that give it this many topics, or None if those are too few."""

    def _read_first(
        self, X: Any, y: Any, sample_weight: Any, classes: Any, vocabulary: Any
    ) -> tuple[Corpus, dict[str, Any]]: ...


class Losses(NamedTuple):
    """Each document's loss under a fit, and under its mean prediction, which reads no words."""

    own: np.ndarray
    naive: np.ndarray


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
        by_row: The arguments of `fit` and `transform` that have a row for each document.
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
        options: dict[str, Any],
    ) -> Self:
        """Check the input as a fit would, and split it."""
        estimator, counts = model, X
        if isinstance(model, OfTexts):
            (estimator, tokeniser), X = model._parts(), checked_documents(X)
            counts = tokeniser.learn_and_count(X)[0]
        if not isinstance(estimator, Resizable) or isinstance(estimator, type):
            raise TypeError(f"Expected a topyro model such as LDA(), not {model!r:.80}.")
        corpus, learned = estimator._read_first(counts, y, None, None, options.get("vocabulary"))
        if estimator is model:
            X, options = corpus.counts, options | {"vocabulary": learned["vocabulary_"]}
        by_row = {} if covariates is None else {"covariates": as_frame(covariates)}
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
        counts, (_, y, by_row) = counts_of(model, self.documents), self._take(unseen)
        words_alone = check_counts(counts)
        is_read, is_scored = _columns(model, words_alone[self.rows[half]])
        observed, hidden = split_documents(words_alone[unseen].multiply(is_read))
        hidden = sparse.csr_array(hidden[:, is_scored], dtype=np.float64)
        if hidden.nnz == 0:
            raise ValueError("The two halves of the documents share too few words to be compared.")
        shares = np.asarray(estimator.transform(observed, **by_row), np.float64)
        topics = as_topics(model)[:, is_scored]
        return Scores(
            words=_word_losses(shares, topics, hidden),
            n_tokens=hidden.sum(),
            target=None if y is None else Losses(*estimator._losses(counts[unseen], y, **by_row)),
            coherence=coherence(model, words_alone[unseen], n_words),
            exclusivity=exclusivity(model, n_words),
            is_real=_are_real(shares, topics, hidden, self.clusters[unseen]),
            proportions=np.asarray(estimator.transform(counts, **self.by_row)),
        )

    def _take(self, rows: np.ndarray) -> tuple[Any, Any, dict[str, Any]]:
        y = self.y.tocsr() if sparse.issparse(self.y) else self.y
        by_row = {name: _safe_indexing(table, rows) for name, table in self.by_row.items()}
        return (
            _safe_indexing(self.documents, rows),
            None if y is None else _safe_indexing(y, rows),
            by_row,
        )


def standard_errors(values: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Of the sum of each column of `values`, whose rows are related within a cluster."""
    found, members = np.unique(clusters, return_inverse=True)
    sums = np.zeros((len(found), values.shape[1]))
    np.add.at(sums, members, values - values.mean(axis=0))
    return np.sqrt((sums**2).sum(axis=0) * len(found) / max(len(found) - 1, 1))


def _columns(model: Any, training: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """The columns that a document is read by, and those that are scored.

    No number of topics changes them. A word that the fit never saw would measure only its prior.
    """
    is_read = training.sum(axis=0) > 0
    if not isinstance(model, OfTexts):
        return is_read, is_read
    words = model_of_counts(model).vocabulary_
    known, empty = set(words), set(vars(model).get("function_words_", ()))
    # A phrase among the tokens that are read would give away its words among the hidden ones.
    is_read &= [parts(word).isdisjoint(known) for word in words]
    is_content = is_read & [word not in empty for word in words]
    return is_read, is_content if is_content.sum() > 1 else is_read


def _word_losses(shares: np.ndarray, topics: np.ndarray, hidden: sparse.csr_array) -> Losses:
    """`topics` has only the scored words, so a token's chance is given that it is one of those."""
    entries, n = hidden.tocoo(), hidden.shape[0]
    shares = shares / (shares @ topics.sum(axis=1))[:, None]
    overall = np.average(shares, axis=0, weights=hidden.sum(axis=1)) @ topics
    chances = word_chances(shares, topics, entries), overall[entries.col]
    return Losses(*(np.bincount(entries.row, -entries.data * np.log(p), n) for p in chances))


def _are_real(
    shares: np.ndarray, topics: np.ndarray, hidden: sparse.csr_array, clusters: np.ndarray
) -> np.ndarray:
    """A score test against words that are drawn alike in every document, long or short."""
    lengths, joint = hidden.sum(axis=1), shares.mean(axis=0)[:, None] * topics
    claimed = hidden @ (joint / joint.sum(axis=0)).T
    surplus = claimed - np.outer(lengths, claimed.sum(axis=0) / lengths.sum())
    products = (shares - np.average(shares, axis=0, weights=lengths)) * surplus
    return products.sum(axis=0) > _CLEAR * standard_errors(products, clusters)
