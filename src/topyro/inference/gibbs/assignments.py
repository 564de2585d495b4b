"""The topics of a corpus's tokens, drawn given the parts, and what they tell each part."""

from dataclasses import replace
from typing import NamedTuple

import jax
import numpy as np
from scipy import sparse

from topyro.corpus.documents import Corpus
from topyro.corpus.padding import pad_words
from topyro.corpus.tokens import TokenShape, lay_out_tokens, lockstep_shape
from topyro.inference import runtime
from topyro.kernels.sampling.draws import draw_key
from topyro.kernels.sampling.given_parts import ReadsShares, Urn, sweep_tokens
from topyro.kernels.topic_maps import DenseMap, TopicMap
from topyro.models.model import Model
from topyro.models.parts.part import Assigned, Params

# Each sweep fills a slab anew, which a small corpus would feel.
_N_BLOCKS = 256


class Topics(NamedTuple):
    """Each token's z and u, and the documents' counts of z."""

    sources: np.ndarray
    topics: np.ndarray
    counts: np.ndarray


class Tokens:
    """The tokens of whole counts and unit weights: those of the words, and of any passages.

    Attributes:
        documents: Each token's document.
        rows: Its row in `table`.
    """

    def __init__(self, model: Model, corpus: Corpus, shape: TokenShape | None = None) -> None:
        self.model, self.corpus = model, corpus
        self._classes = model.assignment.initial_map.rows(corpus.labels)
        parts = model.emissions.tokens(corpus), model.passages.tokens(corpus)
        self.n_word_rows, counts = parts[0].shape[1], sparse.hstack(parts, "csr")
        self._n_rows = counts.shape[1]
        widened = replace(Corpus.without_labels(counts), labels=self._classes)
        laid_out = lay_out_tokens(widened, shape or lockstep_shape()._replace(n_blocks=_N_BLOCKS))
        self._cells = [np.flatnonzero(slab.words >= 0) for slab in laid_out.slabs]
        self._ends = np.cumsum([len(cells) for cells in self._cells])
        documents, rows = [], []
        for slab, cells in zip(laid_out.slabs, self._cells, strict=True):
            blocks, _, lanes = np.unravel_index(cells, slab.words.shape)
            documents.append(slab.seeds[slab.owner[blocks, lanes]].astype(np.int32))
            rows.append(slab.words.ravel()[cells])
        self.documents, self.rows = np.concatenate(documents), np.concatenate(rows)
        self._slabs = jax.device_put(laid_out.slabs)

    def table(self, words: Params, passages: Params) -> np.ndarray:
        """The likelihood of each kind of token under each word topic, given those two parts."""
        model = self.model
        tables = (
            model.emissions.likelihoods(words),
            model.passages.likelihoods(self.corpus, passages),
        )
        return np.vstack([table.reshape(-1, model.n_topics) for table in tables])

    def unassigned(self) -> Topics:
        """No token has a topic yet."""
        none = np.full(len(self.rows), -1, np.int32)
        return Topics(none, none, np.zeros((len(self.corpus), self.model.n_source_topics), "f4"))

    def at_random(self, rng: np.random.Generator, topic_map: TopicMap) -> Topics:
        """Any z, with a u that T allows."""
        none, table = self.unassigned(), np.ones((self._n_rows, self.model.n_topics))
        return self.sweep(rng, none, Urn(none.counts + 1, 0.0), table, topic_map)

    def with_topics(self, sources: np.ndarray, topics: np.ndarray) -> Topics:
        """These z and u, counted."""
        shape = len(self.corpus), self.model.n_source_topics
        return Topics(sources, topics, _counted(shape, self.documents, sources))

    def sweep(
        self,
        rng: np.random.Generator,
        last: Topics,
        urn: Urn,
        table: np.ndarray,
        topic_map: TopicMap,
        terms: tuple[ReadsShares, ...] = (),
    ) -> Topics:
        """Redraw every token once."""
        key, sources = draw_key(rng), np.split(last.sources, self._ends[:-1])
        urn = Urn(pad_words(urn.prior), np.float32(urn.reinforcement))
        given = jax.device_put((pad_words(last.counts), urn, pad_words(table), topic_map, terms))

        def sweep_slab(number: int) -> list[np.ndarray]:
            slab, cells = self._slabs[number], self._cells[number]
            placed = np.full(slab.words.shape, -1, np.int32)
            placed.ravel()[cells] = sources[number]
            return [
                np.asarray(new).ravel()[cells] for new in sweep_tokens(key, slab, placed, *given)
            ]

        return self.with_topics(*np.hstack(runtime.thread_map(sweep_slab, range(len(sources)))))

    def assigned(self, drawn: Topics) -> Assigned:
        """What the parts are drawn from."""
        model, transitions = self.model, None
        by_row = _counted((self._n_rows, model.n_topics), self.rows, drawn.topics)
        if isinstance(model.assignment.initial_map, DenseMap):
            places = self._classes[self.documents], drawn.topics, drawn.sources
            transitions = _counted(model.assignment.shape, *places)
        words, passages = np.split(by_row, [self.n_word_rows])
        return Assigned(self.corpus, drawn.counts, model.label_weight, words, passages, transitions)


def _counted(shape: tuple[int, ...], *index: np.ndarray) -> np.ndarray:
    cells = np.bincount(np.ravel_multi_index(index, shape), minlength=int(np.prod(shape)))
    return cells.reshape(shape).astype(np.float32)
