"""Posterior predictive checks of each topic's words (Mimno and Blei 2011).

The model says that a token's word does not depend on its document once its topic is known. The
discrepancy is the mutual information of the two among a topic's tokens.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import xlogy

from topyro.diagnostics.posterior.at_draws import N_SWEEPS, ReadsDocuments, read
from topyro.inference import runtime
from topyro.models.options import check_whole


@dataclass(frozen=True, eq=False)
class WordCheck:
    """Mutual information of word and document, in nats, as draws x topics.

    Attributes:
        observed: Among the tokens that each draw gives to each topic.
        replicated: Among the same tokens, with their words drawn anew from the topic.
    """

    observed: np.ndarray
    replicated: np.ndarray

    @property
    def excess(self) -> np.ndarray:
        """For each topic, the mean of observed less replicated. The largest fit worst."""
        return (self.observed - self.replicated).mean(axis=0)

    @property
    def p_value(self) -> np.ndarray:
        """For each topic, the share of draws whose replicate is at least as high."""
        return (self.replicated >= self.observed).mean(axis=0)


def check_words(
    model: ReadsDocuments,
    X: Any,
    *,
    n_draws: int = 50,
    n_sweeps: int = N_SWEEPS,
    seed: int = 0,
    covariates: Any = None,
    embeddings: Any = None,
) -> WordCheck:
    """Which topics hold words that keep to different documents, as two subjects in one would.

    Args:
        model: An estimator or `TextModel` with a posterior.
        X: The training documents or new ones, as the model takes them.
        n_draws: The number of replicates, each at its own draw of the topics.
        n_sweeps: The Gibbs sweeps that give the tokens their topics at each draw.
        seed: The seed of the tokens' topics and of the replicates.
        covariates: The documents', for a model that was fitted with some.
        embeddings: Likewise.
    """
    check_whole("seed", seed, 0)
    reading = read(model, X, covariates=covariates, embeddings=embeddings)
    if reading.corpus.counts.nnz == 0:
        raise ValueError("Every document is empty, so there are no words to check.")
    draws, n_topics = reading.draws(n_draws), reading.model.n_topics
    sampler = reading.sampler(n_sweeps)

    def replicate(number: int) -> list[np.ndarray]:
        rng, fit = np.random.default_rng([seed, number]), draws.fit_at(number)
        documents, words, topics, anew = sampler.words(rng, fit)
        return [mutual_information(documents, each, topics, n_topics) for each in (words, anew)]

    with runtime.running(reading.n_jobs):
        return WordCheck(*np.swapaxes(runtime.thread_map(replicate, range(n_draws)), 0, 1))


def mutual_information(
    documents: np.ndarray, words: np.ndarray, topics: np.ndarray, n_topics: int
) -> np.ndarray:
    """Of word and document among each topic's tokens, and 0 for a topic that has none."""

    def sum_n_log_n(values: np.ndarray) -> np.ndarray:
        cells, counts = np.unique(values.astype(np.int64) * n_topics + topics, return_counts=True)
        return np.bincount(cells % n_topics, xlogy(counts, counts), minlength=n_topics)

    sizes = np.bincount(topics, minlength=n_topics)
    pairs = documents.astype(np.int64) * (words.max() + 1) + words
    total = sum_n_log_n(pairs) - sum_n_log_n(documents) - sum_n_log_n(words) + xlogy(sizes, sizes)
    return total / np.maximum(sizes, 1)
