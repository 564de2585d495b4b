"""Choosing the documents that may serve as evidence, and reading their topics."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from topyro.corpus.documents import Corpus
from topyro.corpus.duplicates import check_groups, merged
from topyro.corpus.labels import check_weights
from topyro.corpus.limits import check_size
from topyro.diagnostics.posterior.at_draws import Reading
from topyro.evaluation.cross_fitting import CrossFitted
from topyro.evaluation.regression import Estimates, Noise, joint_tests, over_draws, regress
from topyro.evaluation.shares import ShareReader
from topyro.exceptions import (
    FewGroupsWarning,
    LeftOutWarning,
    LengthWarning,
    spelled,
    warn,
)
from topyro.inference.records import EstimationSample
from topyro.inference.results import Fit
from topyro.interpret.fitted import TINY, Fitted
from topyro.interpret.words import ranked_rows
from topyro.training.seen import exposure

_FEW_CLUSTERS = 30


class NoEvidence(ValueError):
    """None of the documents may serve as evidence."""


class Evidence(NamedTuple):
    """One row for each document that counts.

    Attributes:
        rows: Its place among those given.
        proportions: Its shares of the topics, or draws x topics.
        weights: How much it counts.
        clusters: Equal where documents are not independent.
        stored: Whether it was read by the fit without the estimation sample, not the final one.
        lengths: Its tokens, or 1 where the proportions are taken as given.
        token_covariance: Of the shares of one token, for all rows. It is 0 for such proportions.
        read: All the documents that were given, with their readers, if there are documents.
    """

    rows: np.ndarray
    proportions: np.ndarray
    weights: np.ndarray
    clusters: np.ndarray
    stored: np.ndarray
    lengths: np.ndarray
    token_covariance: np.ndarray
    read: CrossFitted | None = None

    @property
    def n_draws(self) -> int:
        """1 for point estimates."""
        return self.proportions.shape[1] if self.proportions.ndim == 3 else 1

    def outcomes(self, topics: Any = slice(None)) -> np.ndarray:
        """The shares of `topics`, with one block of columns for each draw."""
        return self.proportions[..., topics].reshape(len(self.rows), -1)

    def noise(self, topics: Any = slice(None)) -> Noise:
        """That of `outcomes`."""
        return Noise(self.lengths, np.tile(np.diag(self.token_covariance)[topics], self.n_draws))

    def regress(
        self, design: np.ndarray, contrasts: np.ndarray, topics: Any = slice(None)
    ) -> Estimates:
        """Contrasts x `topics`, over all the draws."""
        given = design, contrasts, self.weights, self.clusters, self.noise(topics)
        return over_draws(regress(self.outcomes(topics), *given), self.n_draws)

    def joint_tests(self, design: np.ndarray, blocks: list[np.ndarray]) -> np.ndarray:
        """Blocks of contrasts x topics: the p-value that they are all 0."""
        given = design, blocks, self.weights, self.clusters, self.noise(), self.n_draws
        return joint_tests(self.outcomes(), *given)

    def summed(self, lines: Sequence[list[int]]) -> Self:
        """With a share for each list of topics."""
        topics = np.eye(self.proportions.shape[-1])
        return self.combined(np.column_stack([topics[:, line].sum(axis=1) for line in lines]))

    def combined(self, sums: np.ndarray) -> Self:
        """With a share for each column of `sums`, which marks the topics that it adds up."""
        covariance = sums.T @ self.token_covariance @ sums
        return self._replace(proportions=self.proportions @ sums, token_covariance=covariance)

    def take(self, keep: np.ndarray) -> Self:
        """The documents that `keep` marks."""
        return self._replace(**{name: getattr(self, name)[keep] for name in self._fields[:-2]})

    def without(self, unusable: np.ndarray, reason: str) -> Self:
        """The other documents. A warning says how many are left out, and why."""
        if unusable.all():
            raise NoEvidence(f"No document is left to estimate effects on: they all {reason}.")
        if unusable.any():
            how_many = f"{unusable.sum():,} of {len(unusable):,}"
            warn(f"{how_many} documents are left out: they {reason}.", LeftOutWarning)
        return self.take(~unusable)

    def about(self, groups: Any) -> dict[str, int]:
        """The column by which a table records that its errors allow for `groups`, if they do."""
        return {} if groups is None else {"n_groups": len(np.unique(self.clusters))}

    def warn_of_few_clusters(self) -> None:
        """Errors that allow for clusters rest on their number, not on that of the documents."""
        n = len(np.unique(self.clusters))
        if n < min(_FEW_CLUSTERS, len(self.rows)):
            warn(
                f"The {len(self.rows):,} documents are in only {n} independent groups. Intervals "
                "allow for that and are wide, but with so few they are also approximate.",
                FewGroupsWarning,
            )


def from_sample(sample: EstimationSample) -> Evidence:
    """The documents that the fit set aside, as it read them then."""
    n, n_topics = sample.proportions.shape
    if sample.reading is None:
        warn(
            "This model was saved by an earlier topyro, whose shares depend on a document's "
            "length. Where lengths differ, so will the topics, whatever the texts say. The words "
            "shown are also those of a later refit. Fit it again, or pass new documents alone.",
            LengthWarning,
        )
        noise = np.ones(n), np.zeros((n_topics, n_topics))
    else:
        noise = sample.reading.lengths, sample.reading.token_covariance
    shares, stored = sample.proportions.astype(float), np.ones(n, bool)
    return Evidence(np.arange(n), shares, sample.weights, sample.clusters, stored, *noise)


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
    noise = np.ones(n), np.zeros((shares.shape[-1],) * 2)
    found = Evidence(np.arange(n), shares, weights, clusters, np.zeros(n, bool), *noise)
    return found.take(weights > 0), n


def reader_of(fitted: Fitted) -> ShareReader:
    """That of new documents."""
    fit = _blind(fitted.result)
    return ShareReader.of(fit.topics, fit.class_topics, fitted.estimator.vocabulary_)


def _blind(fit: Fit) -> Fit:
    """A covariate that shaped the topics would seem to have an effect on them."""
    blind = fit.without_covariates
    return fit if blind is None else replace(fit, topics=blind.topics)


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
            "to have an effect. If it was fitted on none of these documents, "
            f"{spelled('pass unseen=True', 'give --unseen')}. "
            "Or fit it again with the default method."
        )
    counts, _ = fitted.read_words(documents)
    n, known = counts.shape[0], exposure(result, counts)
    clusters, weights = known.duplicates.joined(groups), check_weights(sample_weight, n)
    stored, seen, empty = known.set_aside, known.seen & ~known.set_aside, known.empty
    if n_draws is not None:
        # The draws are those of the last fit, which saw the labels that were set aside too.
        stored, seen = np.zeros(n, bool), known.seen if fitted.estimator.model_.n_classes else seen
    usable, vocabulary = known.new & (weights > 0) & (n_draws is None), fitted.estimator.vocabulary_
    read = CrossFitted.of(_blind(result), counts, known.fingerprints, usable, vocabulary)
    shares, covariance = read.shares(), read.token_covariance
    if result.sample is not None and stored.any():
        aside, part = from_sample(result.sample), stored.sum() / (stored | known.new).sum()
        shares[stored] = aside.proportions[known.entries[stored]]
        covariance = part * aside.token_covariance + (1 - part) * covariance
        apart = -1 - np.arange(n)
        clusters = merged(clusters, np.where(stored, aside.clusters[known.entries], apart))
    lengths = read.whole.lengths(counts)
    found = Evidence(np.arange(n), shares, weights, clusters, stored, lengths, covariance, read)
    found = found.take(weights > 0)
    found = found.without(empty[found.rows], "hold none of the model's words")
    reason = "are training documents, or copies of them, whose labels shaped the topics"
    found = found.without(seen[found.rows], reason)
    if groups is not None:
        # A group's own words could pass for an effect.
        cure = f"fit it with the same {spelled('groups=', '--group')}, or use plain LDA"
        reason = f"are of groups whose labels the model learnt from; {cure}"
        found = found.without(np.isin(clusters, clusters[seen])[found.rows], reason)
    if n_draws is not None:
        found = found._replace(proportions=_at_draws(fitted, counts[found.rows], n_draws))
    return found, n


def _at_draws(fitted: Fitted, counts: sparse.csr_array, n_draws: int) -> np.ndarray:
    """Documents x draws x topics. The noise of a document's own tokens is in its shares already."""
    own, fit = fitted.estimator, fitted.result
    shape = counts.shape[0], n_draws, fitted.n_topics
    check_size("The table of draws", shape, "Take fewer draws.", 2)
    model, blind = own.model_, fit.without_covariates
    if blind is not None:
        # As in `_blind`. Without draws of those topics, there are none to read through.
        model = model.without_covariates()
        fit = blind if isinstance(blind, Fit) else replace(fit, posterior=None)
    corpus = Corpus.without_labels(counts)
    draws = Reading(model, fit, own.inference_, corpus, own.n_jobs).draws(n_draws)
    drawn = (draws.fit_at(number).topics for number in range(n_draws))
    readers = (ShareReader.of(topics, fit.class_topics, own.vocabulary_) for topics in drawn)
    return np.stack([reader(counts) for reader in readers], axis=1)


def measured_topics(fitted: Fitted, evidence: Evidence, lines: list[list[int]]) -> np.ndarray:
    """Each list of topics as one, over the fits that read `evidence`."""
    fit, part = fitted.result, evidence.stored.mean()
    topics = (fit.without_covariates or fit).topics
    if fit.sample is not None and (reading := fit.sample.reading) is not None:
        topics = np.float32(1 - part) * topics
        topics[np.arange(len(topics))[:, None], reading.top_words] += (
            part * reading.top_probabilities
        )
    shares = np.maximum(fitted.topic_shares, TINY)
    return np.array([(shares[line] / shares[line].sum()) @ topics[line] for line in lines])


def measured_words(
    fitted: Fitted, evidence: Evidence, lines: list[list[int]], n: int
) -> list[list[str]]:
    """The words of each list of topics, averaged over the fits that read `evidence`."""
    mixed = list(measured_topics(fitted, evidence, lines))
    ranked = zip(mixed, ranked_rows(fitted, mixed, n, "relevance", None)[0], strict=True)
    return [fitted.words[best[row[best] > 0]].tolist() for row, best in ranked]
