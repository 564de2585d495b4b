"""The log predictive density of documents that a model has not seen."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from topyro.corpus.documents import Corpus
from topyro.corpus.tokens import content_seeds
from topyro.diagnostics.completion import split_documents
from topyro.diagnostics.posterior.at_draws import Reading, ReadsDocuments, read
from topyro.exceptions import LeakageWarning, LeftOutWarning, warn
from topyro.inference import runtime
from topyro.inference.prediction import Prediction, as_emitted, predict
from topyro.inference.records import NO_RECORD
from topyro.inference.results import Fit
from topyro.inference.themes.counting import word_chances
from topyro.models.options import check_whole


@dataclass(frozen=True, eq=False)
class Elpd:
    """A held-out score in nats, or the difference of two. Higher is better.

    Attributes:
        target: "labels" or "words".
        pointwise: The score of each document.
        documents: Their rows in `X`. A document without a label, or whose label the fit saw, has
            no score for labels.
        observed: Each one's label, or a checksum of its words, by which `compare` pairs them.
    """

    target: str
    pointwise: np.ndarray
    documents: np.ndarray
    observed: np.ndarray = field(repr=False)

    @property
    def estimate(self) -> float:
        """The sum over the documents."""
        return float(self.pointwise.sum())

    @property
    def standard_error(self) -> float:
        """That of the sum, from the spread over the documents."""
        return float(np.sqrt(len(self.pointwise) * self.pointwise.var(ddof=1)))

    def compare(self, other: "Elpd") -> Self:
        """This score less `other`, document by document, so that the error is a paired one."""
        if not isinstance(other, Elpd):
            raise TypeError(f"Compare with a result of held_out_elpd, not {type(other).__name__}.")
        if self.target != other.target:
            raise ValueError(f"One score is of {self.target} and the other of {other.target}.")
        pairs = (self.documents, other.documents), (self.observed, other.observed)
        if not all(np.array_equal(*pair) for pair in pairs):
            raise ValueError(
                "The scores are of different documents. Score the same ones in the same order, "
                "and for words use models with the same vocabulary."
            )
        return replace(self, pointwise=self.pointwise - other.pointwise)

    def __repr__(self) -> str:
        return (
            f"Elpd(estimate={self.estimate:.1f}, standard_error={self.standard_error:.1f}, "
            f"target={self.target!r}, n_documents={len(self.pointwise)})"
        )


def held_out_elpd(
    model: ReadsDocuments,
    X: Any,
    y: Any = None,
    *,
    n_draws: int = 100,
    covariates: Any = None,
    embeddings: Any = None,
) -> Elpd:
    """The log predictive density of new labels or, without `y`, of new words.

    A label, a row of tags or a number in its own unit scores log p(y | words). Words are scored as
    in `perplexity`: each token of one half of a document, given the other half. Probabilities are
    averaged over the posterior's draws.
    A point estimate is scored as it predicts, so the two kinds compare.

    Args:
        model: A fitted estimator or `TextModel`.
        X: Documents that it was not fitted to, as it takes them.
        y: Their labels.
        n_draws: The most draws to use. Each costs one prediction.
        covariates: The documents', for a model that was fitted with some.
        embeddings: Likewise. They are not used to score words, all of which they have seen.
    """
    check_whole("n_draws", n_draws)
    reading = read(model, X, y, covariates=covariates, embeddings=embeddings)
    corpus = reading.corpus
    rows = np.arange(len(corpus)) if y is None else _unseen_rows(reading)
    if len(rows) < 2:
        raise ValueError(f"A standard error needs 2 documents to score, but there are {len(rows)}.")
    _warn_of_training_documents(reading, rows)
    if y is None:
        return Elpd("words", _score_words(reading, n_draws), rows, content_seeds(corpus.counts))
    labelled = corpus.take(rows)

    def of_labels(fit: Fit, found: Prediction) -> np.ndarray:
        outcome = reading.model.outcome
        return np.asarray(outcome.log_likelihood(fit.head_params, found.logits, labelled.labels))

    scores = _log_mean(reading, labelled, n_draws, of_labels) - reading.log_unit
    return Elpd("labels", scores, rows, reading.observed[rows])


def _unseen_rows(reading: Reading) -> np.ndarray:
    """The labelled documents, without any whose label the fit saw."""
    labelled = reading.corpus.labelled
    seen = labelled & (False if reading.seen is None else reading.seen)
    if seen.any():
        warn(
            f"{seen.sum():,} of {labelled.sum():,} documents are left out: they are training "
            "documents, or copies of them.",
            LeftOutWarning,
        )
    return np.flatnonzero(labelled & ~seen)


def _warn_of_training_documents(reading: Reading, rows: np.ndarray) -> None:
    if reading.seen is None:
        if reading.fit.class_prior is not None:
            warn(NO_RECORD, LeakageWarning)
        return
    if (seen := reading.seen[rows]).any():
        warn(
            f"{seen.sum():,} of {len(seen):,} documents are training documents, or copies of them, "
            "so this score is not a held-out one. Leave them out.",
            LeakageWarning,
        )


def _score_words(reading: Reading, n_draws: int) -> np.ndarray:
    observed, held_out = split_documents(reading.corpus.counts)
    entries = held_out.tocoo()

    def of_words(fit: Fit, found: Prediction) -> np.ndarray:
        topics, said = as_emitted(reading.model, fit, held_out, reading.corpus.inputs)
        return np.log(word_chances(found.proportions, topics, said.tocoo()))

    scores = _log_mean(reading, replace(reading.corpus, counts=observed), n_draws, of_words)
    return np.bincount(entries.row, entries.data * scores, minlength=held_out.shape[0])


def _log_mean(
    reading: Reading,
    documents: Corpus,
    n_draws: int,
    score: Callable[[Fit, Prediction], np.ndarray],
) -> np.ndarray:
    """The log of the mean of exp(`score`) over the draws, or `score` at the point estimate."""
    model, fit, method = reading.model, reading.fit, reading.method
    with runtime.running(reading.n_jobs):
        if fit.posterior is None or not fit.posterior.draws:
            return score(fit, predict(model, fit, documents.counts, method, documents.inputs))
        draws = reading.draws(n_draws)
        draws = replace(draws, places=list(dict.fromkeys(draws.places)))
        # The harmonic mean would run a sampler for each draw.
        model = model.simplified()
        total: Any = -np.inf
        for at_draw in map(draws.fit_at, range(len(draws.places))):
            total = np.logaddexp(
                total,
                score(at_draw, predict(model, at_draw, documents.counts, method, documents.inputs)),
            )
    return total - np.log(len(draws.places))
