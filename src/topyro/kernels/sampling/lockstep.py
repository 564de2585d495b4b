"""Gibbs sweeps with Phi and T given and theta integrated out, over many documents at once.

Given Phi and T, documents are independent, so the lanes of a block are sampled side by side with
no approximation. p(z | the rest) is proportional to (n[d, z] + alpha[z]) * (Phi T[y])[w, z].
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from topyro.corpus.tokens import TokenSlab
from topyro.kernels.labels import HeadLabels
from topyro.kernels.sampling.assignments import (
    Assignments,
    Counts,
    block_columns,
    block_topic,
    label_factors,
)
from topyro.kernels.sampling.draws import categorical, stream, uniform
from topyro.kernels.sampling.running_scores import RunningLabels
from topyro.kernels.topic_maps import BlockMap, TopicMap


def rows_of(array: Array, index: Any) -> Array:
    """`array[index]`, where an index of -1, as of padding, reads row 0."""
    return jnp.take(array, index, axis=0, mode="clip")


def token_chances(key: Any, slab: TokenSlab, block: Array) -> Array:
    """A uniform for each token of a block, from its document's seed and its place; else 0."""
    positions = slab.offsets[block] + jnp.arange(slab.words.shape[1], dtype="int32")[:, None]
    chances = uniform(stream(key, rows_of(slab.seeds, slab.owner[block])), positions)
    return jnp.where(slab.words[block] >= 0, chances, 0)


def redraw_rows(
    counts: Array,
    sources: Array,
    likelihoods: Array,
    chances: Array,
    prior: Array,
    factors: Callable[[Array], Array] | None = None,
    lanes_first: bool = False,
) -> tuple[Array, Array]:
    """Redraw z along the rows of one block, and return the new `counts` and `sources`.

    Args:
        counts: Each lane's document counts, K x lanes.
        sources: z, or -1 where there is none yet, width x lanes.
        likelihoods: p(w | z), width x K x lanes.
        chances: Uniforms, and 0 for padding, width x lanes.
        prior: alpha.
        factors: The label's factor for each z, as a function of the other tokens' counts.
        lanes_first: `likelihoods` is width x lanes x K, as a gather of rows leaves it.
    """
    topics = np.arange(len(prior), dtype=np.int32)[:, None]

    # A draw enters the counts one step late. In the same step, XLA would fuse the two and repeat
    # the search for each topic's count.
    def redraw(carry: tuple[Array, Array], token: tuple[Array, ...]) -> tuple[Any, Array]:
        (counts, previous), (source, likelihood, chance) = carry, token
        counts = counts + (topics == previous) - (topics == source)
        weights = (counts + prior[:, None]) * (likelihood.T if lanes_first else likelihood)
        if factors is not None:
            weights *= factors(counts)
        return (counts, jnp.where(chance > 0, categorical(weights, chance), -1)), previous

    start = counts, jnp.full_like(sources[0], -1)
    (counts, last), earlier = lax.scan(redraw, start, (sources, likelihoods, chances))
    return counts + (topics == last), jnp.concatenate([earlier[1:], last[None]])


def _move_rows(
    counts: Array,
    tokens: tuple[Array, Array, Array, Array],
    prior: Array,
    head: RunningLabels,
    labels: Array,
    lengths: Array,
) -> tuple[Array, Array]:
    """As `redraw_rows`, but each draw is a proposal that the label then tests.

    `tokens` is z, p(w | z) with the lanes first, and the uniforms of the proposal and of the test.
    """
    topics = np.arange(len(prior), dtype=np.int32)[:, None]

    def move(carry: tuple, token: tuple[Array, ...]) -> tuple[Any, Array]:
        (counts, previous, running), (source, likelihood, chance, test) = carry, token
        counts = counts + (topics == previous) - (topics == source)
        proposed = categorical((counts + prior[:, None]) * likelihood.T, chance)
        proposed = lax.optimization_barrier(proposed)
        running, kept = head.settle(running, counts, (source, proposed), labels, lengths, test)
        return (counts, kept, running), previous

    # The scores start afresh in each block, so rounding cannot build up.
    start = counts, jnp.full_like(labels, -1), head.start(counts, labels, lengths)
    (counts, last, _), earlier = lax.scan(move, start, tokens)
    return counts + (topics == last), jnp.concatenate([earlier[1:], last[None]])


@partial(jax.jit, donate_argnums=(2, 3))
def sweep_documents(
    key: Array,
    slab: TokenSlab,
    state: Assignments,
    counts: Counts,
    prior: Array,
    word_topics: Array,
    topic_map: TopicMap,
    head: HeadLabels | RunningLabels | None,
) -> tuple[Assignments, Counts]:
    """Redraw each token of a slab under its document's label, and add the draws to `counts`."""
    lookup: Callable[..., Array]
    if isinstance(topic_map, BlockMap):
        lookup = jax.vmap(jax.vmap(partial(block_columns, topic_map, word_topics)), (0, None))
    else:
        by_class = topic_map.stacked(word_topics)[0]
        columns = topic_map.matrix.swapaxes(1, 2).reshape(-1, word_topics.shape[1])

        def lookup(words: Array, classes: Array) -> Array:
            return rows_of(by_class, classes * len(word_topics) + words)

    def visit(block: Array, carry: tuple[Assignments, Counts]) -> tuple[Assignments, Counts]:
        (sources, topics, documents), (by_word, transitions) = carry
        words, slots = slab.words[block], slab.owner[block]
        labels, present = rows_of(slab.labels, slots), words >= 0
        classes, lengths = jnp.maximum(labels, 0), rows_of(slab.lengths, slots)

        def factors(own: Array) -> Array:
            assert isinstance(head, HeadLabels)
            return label_factors(head, own.T, labels, lengths).T

        own = rows_of(documents, slots).T
        tokens = sources[block], lookup(words, classes), token_chances(stream(key, 0), slab, block)
        if isinstance(head, RunningLabels):
            tests = token_chances(stream(key, 2), slab, block)
            own, drawn = _move_rows(own, (*tokens, tests), prior, head, labels, lengths)
        else:
            given = None if head is None else factors
            own, drawn = redraw_rows(own, *tokens, prior, given, lanes_first=True)
        if isinstance(topic_map, BlockMap):
            topic = block_topic(topic_map, classes, drawn)
        else:
            joint = rows_of(word_topics, words) * rows_of(columns, classes * len(prior) + drawn)
            chances = token_chances(stream(key, 1), slab, block)
            topic = categorical(jnp.moveaxis(joint, -1, 0), chances)
            topics = topics.at[block].set(topic)
        added = present.astype("int32")
        by_word = by_word.at[words, topic].add(added)
        if transitions is not None:
            transitions = transitions.at[labels, topic, drawn].add(added)
        state = Assignments(sources.at[block].set(drawn), topics, documents.at[slots].set(own.T))
        return state, Counts(by_word, transitions)

    return lax.fori_loop(0, slab.n_used, visit, (state, counts))
