"""One mean-field pass over a corpus, for either model."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy import sparse

from topyro.corpus.documents import Corpus
from topyro.inference.runtime.workers import Workers
from topyro.kernels.labels import Labels
from topyro.kernels.topic_maps import BlockMap, TopicMap
from topyro.kernels.variational.class_tables import stack_class_topics, unstack_counts
from topyro.kernels.variational.e_step import Totals, expect_slab, n_padding_topics


class Expectation(NamedTuple):
    """What a pass finds. All but `topic_counts` are sums over every process.

    Attributes:
        word_counts: Expected tokens, words x topics.
        mean_log_proportions: The mean of E[log theta] over documents.
        bound: The weighted sum of the documents' bounds.
        topic_counts: Expected tokens of this process's documents, documents x len(theta).
    """

    word_counts: Any
    mean_log_proportions: np.ndarray
    bound: float
    topic_counts: np.ndarray


class LDAPass:
    """The E-step of LDA and LogisticLDA, over a corpus that is tiled once."""

    def __init__(self, workers: Workers, corpus: Corpus, n_steps: int) -> None:
        self._workers = workers
        self._weights = corpus.weights
        self._n_steps = np.int32(n_steps)
        self._tiled, self._slabs = workers.place(corpus)

    def __call__(
        self,
        word_topics: Any,
        prior: Any,
        labels: Labels | None = None,
        blocks: BlockMap | None = None,
    ) -> Expectation:
        padding = n_padding_topics(len(prior))
        padded = _pad(word_topics, padding) if padding else word_topics
        shapes = Totals(
            *(jax.ShapeDtypeStruct(s, np.float32) for s in (padded.shape, prior.shape, ()))
        )
        totals, results = self._workers.sweep(
            expect_slab, self._slabs, shapes, padded, prior, self._n_steps, labels, blocks
        )
        counts, bounds = (self._tiled.gather(values) for values in zip(*results, strict=True))
        bound = self._workers.total(np.sum(self._weights * bounds, dtype=np.float64))
        log_proportions, n_documents = jax.device_get(totals[1:])
        mean = log_proportions / max(n_documents, np.float32(1e-30))
        return Expectation(
            _word_counts(word_topics, totals.word_ratios), mean, float(bound), counts
        )


class DiscPass:
    """The E-step of DiscLDA, over documents that all have a label."""

    def __init__(self, workers: Workers, corpus: Corpus, n_steps: int) -> None:
        self._workers, self._corpus, self._n_steps = workers, corpus, n_steps

    def __call__(self, word_topics: Any, prior: Any, topic_map: TopicMap) -> Expectation:
        if isinstance(topic_map, BlockMap):
            return self._plain(word_topics, prior, blocks=topic_map)
        found = self._stacked(stack_class_topics(word_topics, topic_map), prior)
        return found._replace(word_counts=unstack_counts(found.word_counts, word_topics, topic_map))

    @cached_property
    def _plain(self) -> LDAPass:
        return LDAPass(self._workers, self._corpus, self._n_steps)

    @cached_property
    def _stacked(self) -> LDAPass:
        corpus, counts = self._corpus, self._corpus.counts
        shift = np.repeat(corpus.labels.astype(np.int64) * corpus.n_words, np.diff(counts.indptr))
        shape = (len(corpus), corpus.n_classes * corpus.n_words)
        stacked = sparse.csr_array((counts.data, counts.indices + shift, counts.indptr), shape)
        return LDAPass(self._workers, replace(corpus, counts=stacked), self._n_steps)


def assignments(topic_counts: np.ndarray) -> np.ndarray:
    """E[z-bar] from expected topic counts, as `kernels.mean_field.mean_assignment` on the host."""
    totals = topic_counts.sum(axis=1, keepdims=True)
    uniform = np.full_like(topic_counts, 1 / topic_counts.shape[1])
    return np.divide(topic_counts, totals, out=uniform, where=totals > 0)


@jax.jit
def _word_counts(word_topics: Any, word_ratios: Any) -> Any:
    return word_topics * word_ratios[:, : word_topics.shape[1]]


def _pad(word_topics: Any, n_columns: int) -> Any:
    return jax.lax.pad(word_topics, np.float32(0), [(0, 0, 0), (0, n_columns, 0)])
