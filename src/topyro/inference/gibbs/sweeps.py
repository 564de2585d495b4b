"""One exact Gibbs sweep over a corpus, by the token scan or in parallel over documents."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import xlogy

from topyro.corpus.documents import Corpus
from topyro.corpus.tokens import SINGLE_FILE, TokenShape, TokenSlab, lay_out_tokens, lockstep_shape
from topyro.inference import runtime
from topyro.inference.completing import tokens_by_class
from topyro.kernels.labels import HeadLabels
from topyro.kernels.sampling.assignments import Assignments, Counts, Priors, block_topic, log_polya
from topyro.kernels.sampling.draws import dirichlet, draw_key, refresh_dirichlet
from topyro.kernels.sampling.lockstep import sweep_documents
from topyro.kernels.sampling.token_scan import scan_tokens
from topyro.kernels.topic_maps import BlockMap, DenseMap, TopicMap
from topyro.models.model import Model


class Chain(NamedTuple):
    """The topics of every token, slab by slab, their counts, and Phi where the sweep draws it."""

    assignments: list[Assignments]
    counts: Counts
    word_topics: Any


def normalised(counts: np.ndarray) -> np.ndarray:
    """Columns, along axis -2, that sum to 1."""
    return (counts / counts.sum(axis=-2, keepdims=True, dtype=np.float64)).astype(np.float32)


def model_priors(model: Model) -> Priors:
    """The model's Dirichlet priors, as kernels take them."""
    return Priors(
        model.document_prior, np.float32(model.topic_word_prior), model.assignment.concentration
    )


class Sweeps:
    """The sampler of one model on a corpus of whole counts and unit weights.

    Attributes:
        topic_map: T. One dense T may be replaced by another between sweeps.
    """

    def __init__(
        self, model: Model, corpus: Corpus, kind: str, shape: TokenShape | None = None
    ) -> None:
        self.model, self.corpus, self.kind = model, corpus, kind
        self.n_shards = runtime.current().n_jobs if kind == "documents" else 1
        shape = shape or (lockstep_shape() if kind == "documents" else SINGLE_FILE)
        self.tokens = lay_out_tokens(corpus, shape, self.n_shards)
        self._slabs = jax.device_put(self.tokens.slabs)
        self.topic_map: TopicMap = model.assignment.initial_map

    def start(self, rng: np.random.Generator) -> Chain:
        """Random topics. With a head, each class starts in topics of its own and shared ones."""
        model = self.model
        starts = model.allowed_topics(self.corpus.sum_by_class(self.corpus.lengths))
        confinement = model.assignment.confinement(starts)
        allowed = confinement.allowed if confinement else np.ones((1, model.n_source_topics))
        sources, topics = [], []
        for slab in self.tokens.slabs:
            labels = _per_token(slab, slab.labels)
            sources.append(draw_rows(rng, allowed, labels % len(allowed)))
            if isinstance(self.topic_map, BlockMap):
                topics.append(block_topic(self.topic_map, labels, sources[-1]))
            else:
                columns = self.topic_map.dense().swapaxes(1, 2).reshape(-1, model.n_topics)
                topics.append(draw_rows(rng, columns, labels * allowed.shape[1] + sources[-1]))
        return self.chain_of(sources, topics)

    def chain_of(self, sources: list[np.ndarray], topics: list[np.ndarray]) -> Chain:
        """The chain in which each slab's tokens, in the order of its array, have these z and u."""
        model, dense = self.model, isinstance(self.topic_map, DenseMap)
        words = np.zeros((model.n_words, model.n_topics), np.int32)
        priors = model_priors(model)
        has_prior = priors.transition is not None
        transitions = np.zeros(self.topic_map.shape, np.int32) if has_prior else None
        assignments = []
        for slab, source, topic in zip(self.tokens.slabs, sources, topics, strict=True):
            present, slots = slab.words >= 0, _per_token(slab, np.arange(len(slab.labels)))
            documents = np.zeros((len(slab.labels), model.n_source_topics), np.float32)
            _count(documents, slots, source)
            _count(words, slab.words[present], topic)
            if transitions is not None:
                _count(transitions, slab.labels[slots], topic, source)
            placed = np.full((2, *present.shape), -1, np.int32)
            placed[:, present] = source, topic
            assignments.append(Assignments(placed[0], placed[1] if dense else None, documents))
        word_topics = normalised(words + priors.word) if self.kind == "documents" else None
        return jax.device_put(Chain(assignments, Counts(words, transitions), word_topics))

    def start_from(self, word_counts: np.ndarray, word_topics: np.ndarray) -> Chain:
        """For the sweep over documents: no token has a topic yet, and Phi follows another chain."""
        assignments, dense = [], isinstance(self.topic_map, DenseMap)
        for slab in self.tokens.slabs:
            none = np.full((2, *slab.words.shape), -1, np.int32)
            documents = np.zeros((len(slab.labels), self.model.n_source_topics), np.float32)
            assignments.append(Assignments(none[0], none[1] if dense else None, documents))
        counts = Counts(np.rint(word_counts).astype(np.int32), None)
        return jax.device_put(Chain(assignments, counts, word_topics.copy()))

    def __call__(
        self, rng: np.random.Generator, chain: Chain, priors: Priors, head: HeadLabels | None = None
    ) -> Chain:
        """Redraw every token once. The arrays of `chain` are used up."""
        labels = head and self.model.outcome.for_sweeps(head)
        if self.kind == "documents":
            return self._sweep_documents(rng, chain, priors, labels)
        key, counts, assignments = draw_key(rng), chain.counts, []
        totals, given = _topic_totals(counts), jax.device_put((priors, self.topic_map, labels))
        for slab, state in zip(self._slabs, chain.assignments, strict=True):
            state, counts, totals = scan_tokens(key, slab, state, counts, totals, *given)
            assignments.append(state)
        return Chain(assignments, counts, None)

    def _sweep_documents(
        self, rng: np.random.Generator, chain: Chain, priors: Priors, head: Any
    ) -> Chain:
        """The partially collapsed sampler: Phi and T given the counts, then z and u given those."""
        word_topics, word_counts = chain.word_topics, chain.counts.words
        if len(word_counts) * priors.word >= 1:
            word_topics = refresh_dirichlet(draw_key(rng), word_topics, word_counts, priors.word)
        else:
            word_topics = dirichlet(draw_key(rng), word_counts, priors.word)
        topic_map = self.topic_map
        if priors.transition is not None:
            matrix = dirichlet(draw_key(rng), chain.counts.transitions, priors.transition)
            topic_map = DenseMap(matrix)
        return self.given_topics(rng, chain, priors.document, word_topics, topic_map, head)

    def given_topics(
        self,
        rng: np.random.Generator,
        chain: Chain,
        alpha: Any,
        word_topics: Any,
        topic_map: TopicMap,
        head: Any = None,
    ) -> Chain:
        """Redraw z and u given Phi and T, in the layout of the sweep over documents."""
        key, assignments, head = draw_key(rng), list(chain.assignments), jax.device_put(head)
        n_shards = min(runtime.current().n_jobs, len(self._slabs))

        def sweep_shard(shard: int) -> Counts:
            counts = _no_counts(chain.counts)
            for i in range(shard, len(self._slabs), n_shards):
                given = (alpha, word_topics, topic_map, head)
                assignments[i], counts = sweep_documents(
                    key, self._slabs[i], assignments[i], counts, *given
                )
            return counts

        counts, *others = runtime.thread_map(sweep_shard, range(n_shards))
        for other in others:
            counts = _add_counts(counts, other)
        return Chain(assignments, counts, word_topics)

    def document_counts(self, chain: Chain) -> np.ndarray:
        """Documents x K."""
        return self.tokens.gather([state.document_counts for state in chain.assignments])

    def class_topics(self, chain: Chain) -> np.ndarray:
        """Tokens of each class and word topic, with one row for a corpus without classes."""
        if isinstance(self.topic_map, DenseMap):
            return self._transitions(chain).sum(axis=2)
        return tokens_by_class(self.corpus, self.document_counts(chain), self.topic_map)

    def word_counts_by_group(self, chain: Chain, groups: np.ndarray, n_groups: int) -> np.ndarray:
        """Under a dense T, the tokens of each group of documents, groups x words x L."""
        counts = np.zeros((n_groups, *chain.counts.words.shape), np.int32)
        for documents, words, _, topics in self.each_token(chain):
            _count(counts, groups[documents], words, topics)
        return counts

    def _transitions(self, chain: Chain) -> np.ndarray:
        if chain.counts.transitions is not None:
            return np.asarray(chain.counts.transitions)
        transitions = np.zeros(self.topic_map.shape, np.int32)
        for documents, _, sources, topics in self.each_token(chain):
            _count(transitions, self.corpus.labels[documents], topics, sources)
        return transitions

    def token_places(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The document and the word of each slab's tokens."""
        for slab, documents in zip(self.tokens.slabs, self.tokens.documents, strict=True):
            slots = _per_token(slab, np.arange(len(slab.labels)))
            yield documents[slots], _present(slab, slab.words)

    def each_token(self, chain: Chain) -> Iterator[tuple[np.ndarray, ...]]:
        """The document, word, z and u of each slab's tokens."""
        parts = zip(self.tokens.slabs, self.token_places(), chain.assignments, strict=True)
        for slab, (documents, words), state in parts:
            sources = _present(slab, state.sources)
            if isinstance(self.topic_map, BlockMap):
                topics = block_topic(self.topic_map, self.corpus.labels[documents], sources)
            else:
                topics = _present(slab, state.topics)
            yield documents, words, sources, topics

    def log_joint(self, chain: Chain, priors: Priors) -> float:
        """log p(w, z, u), given the labels in DiscLDA, with every Dirichlet integrated out."""
        terms = [log_polya(chain.counts.words, priors.word)]
        for state in chain.assignments:
            terms.append(log_polya(np.asarray(state.document_counts).T, priors.document[:, None]))
        if priors.transition is not None:
            terms.append(log_polya(chain.counts.transitions, priors.transition))
        elif isinstance(self.topic_map, DenseMap):
            terms.append(xlogy(self._transitions(chain), self.topic_map.dense()))
        return float(sum(np.asarray(term).sum(dtype=np.float64) for term in terms))


def _per_token(slab: TokenSlab, by_slot: np.ndarray) -> np.ndarray:
    present = slab.words[: slab.n_used] >= 0
    return np.broadcast_to(by_slot[slab.owner[: slab.n_used, None]], present.shape)[present]


def _present(slab: TokenSlab, values: Any) -> np.ndarray:
    return np.asarray(values)[: slab.n_used][slab.words[: slab.n_used] >= 0]


def _count(table: np.ndarray, *index: np.ndarray) -> None:
    np.add.at(table.ravel(), np.ravel_multi_index(index, table.shape), table.dtype.type(1))


def draw_rows(rng: np.random.Generator, weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each of `rows`, a column drawn in proportion to that row of `weights`."""
    sums = np.cumsum(weights, axis=1, dtype=np.float64)
    edges = sums / sums[:, -1:] + np.arange(len(weights))[:, None]
    found = np.searchsorted(edges.ravel(), rows + rng.random(len(rows)), side="right")
    return found % weights.shape[1]


@jax.jit
def _topic_totals(counts: Counts) -> Any:
    return counts.words.sum(axis=0, dtype="int32")


@jax.jit
def _no_counts(like: Counts) -> Any:
    return jax.tree.map(jnp.zeros_like, like)


@jax.jit(donate_argnums=0)
def _add_counts(first: Counts, second: Counts) -> Any:
    return jax.tree.map(jnp.add, first, second)
