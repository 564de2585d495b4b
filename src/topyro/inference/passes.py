"""One mean-field pass over a corpus."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy import sparse

from topyro.corpus.documents import Corpus
from topyro.corpus.tiles import TiledCorpus
from topyro.inference.runtime.workers import Workers
from topyro.kernels.labels import Labels
from topyro.kernels.topic_maps import DenseMap, TopicMap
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


class Pass:
    """The E-step over a corpus that is tiled once. Under a T, every document has a label."""

    def __init__(self, workers: Workers, corpus: Corpus, n_steps: int) -> None:
        self._workers, self._corpus, self._n_steps = workers, corpus, np.int32(n_steps)
        self._stacked: Pass | None = None

    def __call__(
        self,
        word_topics: Any,
        prior: Any,
        labels: Labels | None = None,
        topic_map: TopicMap | None = None,
    ) -> Expectation:
        if isinstance(topic_map, DenseMap):
            self._stacked = self._stacked or self._stack(len(word_topics))
            found = self._stacked(stack_class_topics(word_topics, topic_map), prior)
            word_counts = unstack_counts(found.word_counts, word_topics, topic_map)
            return found._replace(word_counts=word_counts)
        (tiled, slabs), padding = self._placed, n_padding_topics(len(prior))
        padded = _pad(word_topics, padding) if padding else word_topics
        shapes = Totals(
            *(jax.ShapeDtypeStruct(s, np.float32) for s in (padded.shape, (len(prior),), ()))
        )
        totals, results = self._workers.sweep(
            expect_slab, slabs, shapes, padded, prior, self._n_steps, labels, topic_map
        )
        counts, bounds = (tiled.gather(values) for values in zip(*results, strict=True))
        bound = self._workers.total(np.sum(self._corpus.weights * bounds, dtype=np.float64))
        log_proportions, n_documents = jax.device_get(totals[1:])
        mean = log_proportions / max(n_documents, np.float32(1e-30))
        return Expectation(
            _word_counts(word_topics, totals.word_ratios), mean, float(bound), counts
        )

    @cached_property
    def _placed(self) -> tuple[TiledCorpus, Any]:
        corpus = self._corpus
        return self._workers.place(replace(corpus, labels=corpus.kind.classes(corpus.labels)))

    def _stack(self, n_words: int) -> "Pass":
        corpus, counts = self._corpus, self._corpus.counts
        shift = np.repeat(corpus.labels.astype(np.int64) * n_words, np.diff(counts.indptr))
        shape = (len(corpus), corpus.n_classes * n_words)
        stacked = sparse.csr_array((counts.data, counts.indices + shift, counts.indptr), shape)
        return Pass(self._workers, replace(corpus, counts=stacked), int(self._n_steps))


@jax.jit
def _word_counts(word_topics: Any, word_ratios: Any) -> Any:
    return word_topics * word_ratios[:, : word_topics.shape[1]]


def _pad(word_topics: Any, n_columns: int) -> Any:
    return jax.lax.pad(word_topics, np.float32(0), [(0, 0, 0), (0, n_columns, 0)])
