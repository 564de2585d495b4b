"""Choosing the documents that may serve as evidence, and reading their topics."""

import warnings
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils import check_array

from topyro.corpus.documents import Corpus
from topyro.corpus.duplicates import check_groups, merged
from topyro.corpus.labels import check_weights
from topyro.diagnostics.posterior.at_draws import Reading
from topyro.interpret.fitted import Fitted
from topyro.training.seen import exposure

_FEW_CLUSTERS = 30


class NoEvidence(ValueError):
    """None of the documents may serve as evidence."""


class Evidence(NamedTuple):
    """One row for each document that counts.

    Attributes:
        rows: Its place among those given.
        proportions: Its topics, or draws x topics.
        weights: How much it counts.
        clusters: Equal where documents are not independent.
        stored: Whether it was read by the fit without the estimation sample, not the final one.
    """

    rows: np.ndarray
    proportions: np.ndarray
    weights: np.ndarray
    clusters: np.ndarray
    stored: np.ndarray

    @property
    def n_draws(self) -> int:
        """1 for point estimates."""
        return self.proportions.shape[1] if self.proportions.ndim == 3 else 1

    def outcomes(self, topics: Any = slice(None)) -> np.ndarray:
        """The shares of `topics`, with one block of columns for each draw."""
        return self.proportions[..., topics].reshape(len(self.rows), -1)

    def take(self, keep: np.ndarray) -> Self:
        """The documents that `keep` marks."""
        return type(self)(*(values[keep] for values in self))

    def without(self, unusable: np.ndarray, reason: str) -> Self:
        """The other documents. A warning says how many are left out, and why."""
        if unusable.all():
            raise NoEvidence(f"No document is left to estimate effects on: they all {reason}.")
        if unusable.any():
            tell(f"{unusable.sum():,} of {len(unusable):,} documents are left out: they {reason}.")
        return self.take(~unusable)

    def warn_of_few_clusters(self) -> None:
        """Errors that allow for clusters rest on their number, not on that of the documents."""
        n = len(np.unique(self.clusters))
        if n < min(_FEW_CLUSTERS, len(self.rows)):
            tell(
                f"The {len(self.rows):,} documents are in only {n} independent groups. Intervals "
                "allow for that and are wide, but with so few they are also approximate."
            )


def tell(message: str) -> None:
    """Warn of something that bears on the effects."""
    warnings.warn(message, stacklevel=2)


def from_proportions(proportions: Any, groups: Any, sample_weight: Any) -> tuple[Evidence, int]:
    """The evidence in documents x topics, or in draws of that, and the number of documents."""
    shares = check_array(proportions, dtype=np.float64, allow_nd=True, input_name="the proportions")
    if shares.ndim > 3 or shares.size == 0:
        raise ValueError(
            f"The proportions have shape {shares.shape}. Give documents x topics, or draws x "
            "documents x topics."
        )
    shares = np.moveaxis(shares, -2, 0)
    if shares.min() < 0 or shares.sum(axis=-1).max() > 1.01:
        raise ValueError("Proportions are 0 or more, and sum to at most 1 in each document.")
    n = len(shares)
    clusters = np.arange(n) if groups is None else check_groups(groups, n)
    weights = check_weights(sample_weight, n)
    found = Evidence(np.arange(n), shares, weights, clusters, np.zeros(n, bool))
    return found.take(weights > 0), n


def from_documents(
    fitted: Fitted,
    documents: Any,
    groups: Any,
    sample_weight: Any,
    unseen: bool,
    n_draws: int | None = None,
) -> tuple[Evidence, int]:
    """The evidence in `documents`, without any whose label shaped the topics, and their number."""
    result = fitted.result
    if fitted.estimator.model_.n_classes and result.seen is None and not unseen:
        raise ValueError(
            "This model has no record of its training documents, on which any label would seem "
            "to have an effect. If it was fitted on none of these documents, pass unseen=True. "
            "Or fit it again with the default method."
        )
    if n_draws is not None and result.without_covariates is not None:
        raise ValueError("The covariates shaped this model's draws. Leave n_draws out.")
    counts, _ = fitted.read(documents)
    n, known = counts.shape[0], exposure(result, counts)
    shares, clusters = np.zeros((n, fitted.n_topics)), known.duplicates.joined(groups)
    stored, seen, empty = known.set_aside, known.seen & ~known.set_aside, known.empty
    if (sample := result.sample) is not None:
        shares[stored] = sample.proportions[known.entries[stored]]
        apart = -1 - np.arange(n)
        clusters = merged(clusters, np.where(stored, sample.clusters[known.entries], apart))
    if groups is not None and np.isin(clusters[~seen & ~empty], clusters[seen]).any():
        tell(
            "The model learnt from the labels of some of these groups, so a group's own words "
            "can pass for an effect. Fit it with the same groups=, or use plain LDA."
        )
    if (new := known.new).any():
        shares[new] = fitted.evidence_shares(counts[new])
    weights = check_weights(sample_weight, n)
    found = Evidence(np.arange(n), shares, weights, clusters, stored).take(weights > 0)
    found = found.without(empty[found.rows], "hold none of the model's words")
    reason = "are training documents, or copies of them, whose labels shaped the topics"
    found = found.without(seen[found.rows], reason)
    if n_draws is not None:
        own, corpus = fitted.estimator, Corpus.without_labels(counts[found.rows])
        reading = Reading(own.model_, result, own.inference_, corpus, None, own.n_jobs)
        found = found._replace(proportions=reading.proportions(n_draws).swapaxes(0, 1))
    return found, n
