"""One mean-field pass over a corpus."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy import sparse

from topyro.corpus.documents import Corpus
from topyro.corpus.tiles import TiledCorpus
from topyro.inference.runtime.workers import Workers
from topyro.kernels.labels import Labels
from topyro.kernels.topic_maps import TopicMap
from topyro.kernels.variational.e_step import expect_slab, n_padding_topics
from topyro.kernels.variational.mean_field import DocumentPrior


class Expectation(NamedTuple):
    """What a pass finds. All but `topic_counts` are sums over every process.

    Attributes:
        word_counts: Expected tokens, words x topics.
        bound: The weighted sum of the documents' bounds.
        topic_counts: Expected tokens of this process's documents, documents x len(theta).
        passage_counts: Expected documents, passages x topics, where there are passages.
        transform_counts: Expected tokens in each cell of T, unless that is the blocks.
        level_counts: Expected tokens, levels x topics x words, where words differ by a factor.
    """

    word_counts: Any
    bound: float
    topic_counts: np.ndarray
    passage_counts: Any = None
    transform_counts: Any = None
    level_counts: Any = None


class Pass:
    """The E-step over a corpus that is tiled once. Under a T, every document has a label."""

    def __init__(self, workers: Workers, corpus: Corpus, n_steps: int) -> None:
        self._workers, self._corpus, self._n_steps = workers, corpus, np.int32(n_steps)
        self._placed: dict[tuple[int, str], tuple[TiledCorpus, Any]] = {}

    def __call__(
        self, word_topics: Any, prior: DocumentPrior, labels: Labels | None, topic_map: TopicMap
    ) -> Expectation:
        table, blocks = topic_map.stacked(word_topics)
        tiled, slabs = self._place(len(word_topics), len(table), labels)
        padding = n_padding_topics(len(prior))
        padded = _pad(table, padding) if padding else table
        shape = jax.ShapeDtypeStruct(padded.shape, np.float32)
        word_ratios, results = self._workers.sweep(
            expect_slab, slabs, shape, padded, prior, self._n_steps, labels, blocks
        )
        counts, bounds = (tiled.gather(values) for values in zip(*results, strict=True))
        bound = self._workers.total(np.sum(self._corpus.weights * bounds, dtype=np.float64))
        word_counts, cells = topic_map.unstacked(_word_counts(table, word_ratios), word_topics)
        return Expectation(word_counts, float(bound), counts, transform_counts=cells)

    def _place(self, n_words: int, n_rows: int, labels: Labels | None) -> tuple[TiledCorpus, Any]:
        """The slabs, for a table of `n_rows` that holds one run of `n_words` or one a class."""
        corpus, counts, targets = self._corpus, self._corpus.counts, self._corpus.labels
        if labels is None or not labels.reads_targets:
            targets = corpus.kind.classes(targets)
        if (key := (n_rows, targets.dtype.kind)) not in self._placed:
            if n_rows > n_words:
                shift = np.repeat(corpus.labels.astype(np.int64) * n_words, np.diff(counts.indptr))
                entries = counts.data, counts.indices + shift, counts.indptr
                counts = sparse.csr_array(entries, (len(corpus), n_rows))
            corpus = replace(corpus, counts=counts, labels=targets)
            self._placed[key] = self._workers.place(corpus)
        return self._placed[key]


@jax.jit
def _word_counts(word_topics: Any, word_ratios: Any) -> Any:
    return word_topics * word_ratios[:, : word_topics.shape[1]]


def _pad(word_topics: Any, n_columns: int) -> Any:
    return jax.lax.pad(word_topics, np.float32(0), [(0, 0, 0), (0, n_columns, 0)])
