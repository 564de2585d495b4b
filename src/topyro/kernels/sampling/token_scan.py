"""The collapsed Gibbs sweep: one token after another, with theta and Phi integrated out.

p(z, u | the rest) is proportional to
(n[d, z] + alpha[z]) * T[y][u, z] * (n[w, u] + beta) / (n[u] + V beta), times the label's factor.
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from topyro.corpus.tokens import TokenSlab
from topyro.kernels.labels import HeadLabels
from topyro.kernels.sampling.assignments import (
    Assignments,
    Counts,
    Priors,
    block_columns,
    block_topic,
    label_factors,
)
from topyro.kernels.sampling.draws import categorical, stream, uniform
from topyro.kernels.sampling.running_scores import Running, RunningLabels
from topyro.kernels.topic_maps import BlockMap, TopicMap


def _read(array: Array, *index: Any) -> Array:
    """`array[index]`, without the bounds arithmetic of indexing."""
    rest = array.shape[len(index) :]
    start = (*index, *[jnp.int32(0)] * len(rest))
    sizes = (1,) * len(index) + rest
    return lax.dynamic_slice(array, start, sizes, allow_negative_indices=False).reshape(rest)


def _write(array: Array, value: Array, *index: Any) -> Array:
    """Set `array[index]`. XLA keeps a loop in one native function only if it holds no scatter."""
    start = (*index, *[jnp.int32(0)] * value.ndim)
    value = value.reshape((1,) * len(index) + value.shape)
    return lax.dynamic_update_slice(array, value, start, allow_negative_indices=False)


def _move(table: Array, old: tuple[Array, ...], new: tuple[Array, ...]) -> Array:
    """Move one token from the cell `old` to the cell `new`."""
    for cell, change in ((new, 1), (old, -1)):
        table = _write(table, _read(table, *cell) + change, *cell)
    return table


@partial(jax.jit, donate_argnums=(3, 4))
def scan_tokens(
    key: Array,
    slab: TokenSlab,
    state: Assignments,
    counts: Counts,
    totals: Array,
    priors: Priors,
    topic_map: TopicMap,
    head: HeadLabels | RunningLabels | None,
) -> tuple[Assignments, Counts, Array]:
    """Redraw each token of a slab whose rows are single tokens in a single lane.

    `totals` is `counts.words` summed over the words. A T that has a prior is not read.
    """
    words, owner, offsets = (array.ravel() for array in slab[:3])
    old_sources, old_topics = jax.tree.map(jnp.ravel, state[:2])
    classes = jnp.maximum(slab.labels, 0)
    all_sources = jnp.arange(len(priors.document), dtype="int32")
    all_topics = jnp.arange(len(totals), dtype="int32")
    token_keys = stream(key, slab.seeds[owner])
    source_chances, topic_chances = (uniform(token_keys, 2 * offsets + i) for i in (0, 1))

    def predictive(of_word: Array, of_all: Array, own: Array, factor: Any = 1.0) -> Array:
        """`factor` x p(w | u) given the other tokens. `own` marks this token's own count."""
        # The division comes last: XLA never repeats one, so the tables are read once, up to here.
        word_mass = len(counts.words) * priors.word
        return factor * (of_word - own + priors.word) / (of_all - own + word_mass)

    def visit(token: Array, carry: tuple) -> tuple:
        sources, topics, documents, (by_word, transitions), totals, running = carry
        word, slot = _read(words, token), _read(owner, token)
        label, old_source = _read(classes, slot), _read(old_sources, token)
        own_source = all_sources == old_source
        others = _read(documents, slot) - own_source
        weights = others + priors.document
        about = _read(slab.labels, slot)[None], _read(slab.lengths, slot)[None]
        if isinstance(head, HeadLabels):
            weights *= label_factors(head, others[None], *about)[0]
        if isinstance(topic_map, BlockMap):
            of_word = block_columns(topic_map, by_word, word, label)
            of_all = block_columns(topic_map, totals[None], jnp.int32(0), label)
            weights = predictive(of_word, of_all, own_source, weights)
            source = categorical(lax.optimization_barrier(weights), _read(source_chances, token))
            if isinstance(head, RunningLabels):
                own = Running(_read(running[0], slot)[:, None], _read(running[1], slot)[None])
                move = old_source[None], lax.optimization_barrier(source)[None]
                # Without T, the uniform of u is free for the test.
                chance = _read(topic_chances, token)[None]
                settled = head.settle(own, others[:, None], move, *about, chance)
                own, (source,) = lax.optimization_barrier(settled)
                rows = own.scores[:, 0], own.log_likelihood[0]
                running = [_write(*each, slot) for each in zip(running, rows, strict=True)]
            topic, old_topic = (block_topic(topic_map, label, z) for z in (source, old_source))
        else:
            old_topic = _read(old_topics, token)
            own_topic, matrix = all_topics == old_topic, _read(topic_map.matrix, label)
            if transitions is not None:
                matrix = _read(transitions, label) - (own_topic[:, None] & own_source)
                matrix += _read(priors.transition, label)
                matrix /= matrix.sum(axis=0)
            joint = matrix * predictive(_read(by_word, word), totals, own_topic)[:, None]
            source = categorical(weights * joint.sum(axis=0), _read(source_chances, token))
            topic = categorical(_read(joint.T, source), _read(topic_chances, token))
        # Each write must follow from every read, or XLA copies whole tables for each token.
        source, topic = lax.optimization_barrier((source, topic))
        if topics is not None:
            topics = _write(topics, topic, token)
        if transitions is not None:
            transitions = _move(transitions, (label, old_topic, old_source), (label, topic, source))
        return (
            _write(sources, source, token),
            topics,
            _move(documents, (slot, old_source), (slot, source)),
            Counts(_move(by_word, (word, old_topic), (word, topic)), transitions),
            _move(totals, (old_topic,), (topic,)),
            running,
        )

    running = []
    if isinstance(head, RunningLabels):
        running = [part.T for part in head.start(state.document_counts.T, *slab[3:5])]
    start = (old_sources, old_topics, state.document_counts, counts, totals, running)
    *flat, documents, counts, totals, _ = lax.fori_loop(jnp.int32(0), slab.n_used, visit, start)
    sources, topics = jax.tree.map(lambda array: array.reshape(slab.words.shape), flat)
    return Assignments(sources, topics, documents), counts, totals
