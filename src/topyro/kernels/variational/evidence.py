"""Deterministic estimates of DiscLDA's log p(w | y), for every class at once.

Each returns the log evidence, documents x classes, and the expected counts of the source topics
given each class, documents x K x classes.
"""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax

from topyro.corpus.batches import Batch
from topyro.corpus.tiles import Slab
from topyro.kernels.topic_maps import TopicMap
from topyro.kernels.variational import mean_field
from topyro.kernels.variational.e_step import over_documents
from topyro.kernels.variational.mean_field import DirichletPrior

Evidence = tuple[Array, Array]


def no_evidence(batch: Batch, topic_map: TopicMap) -> Evidence:
    """The state before any word is read."""
    n_classes, _, n_sources = topic_map.shape
    n_slots = len(batch.labels)
    return (
        jnp.zeros((n_slots, n_classes), "float32"),
        jnp.zeros((n_slots, n_sources, n_classes), "float32"),
    )


def left_to_right(
    batch: Batch, entry_topics: Array, topic_map: TopicMap, prior: DirichletPrior, state: Evidence
) -> Evidence:
    """The chain rule over a batch's words, with soft counts in place of particles.

    Each step predicts one entry of every row from the entries before it. Rows hold a document's
    words by index, so the order follows from its content alone.
    """

    def read(state: Evidence, column: tuple[Array, Array]) -> tuple[Evidence, None]:
        log_evidence, counts = state
        topics, repeats = column
        concentration = (prior.alpha[:, None] + counts)[batch.owner]
        joint = concentration * topic_map.to_sources(topics)
        total = joint.sum(axis=1)
        log_word = jnp.log(total / concentration.sum(axis=1))
        return (
            log_evidence + batch.sum_rows(repeats[:, None] * log_word),
            counts + batch.sum_rows(joint * (repeats[:, None] / total)[:, None]),
        ), None

    # Under differentiation, recomputing a step is cheaper than storing it.
    read = jax.checkpoint(read, prevent_cse=False)
    return lax.scan(read, state, (entry_topics.swapaxes(0, 1), batch.counts.T))[0]


def _left_to_right_from(
    slab: Slab,
    index: Array,
    word_topics: Array,
    topic_map: TopicMap,
    prior: DirichletPrior,
    _: Array,
) -> Evidence:
    def read_tile(later: Array, state: Evidence) -> Evidence:
        tile = slab.tile(later)
        return left_to_right(tile, word_topics[tile.words], topic_map, prior, state)

    start = no_evidence(slab.tile(index), topic_map)
    return lax.fori_loop(index, index + slab.spans[index], read_tile, start)


def _bound_from(
    slab: Slab,
    index: Array,
    word_topics: Array,
    topic_map: TopicMap,
    prior: DirichletPrior,
    n_steps: Array,
) -> Evidence:
    first = slab.tile(index)

    def summed(quantity: Callable, factor: Array, total: Array) -> Array:
        """Add up a mean-field quantity over the document's tiles, for each class."""

        def add_tile(later: Array, total: Array) -> Array:
            tile = slab.tile(later)
            sources = topic_map.to_sources(word_topics[tile.words])
            return total + jax.vmap(partial(quantity, tile), (-1, 0))(sources, factor)

        return lax.fori_loop(index, index + slab.spans[index], add_tile, total)

    def word_bound(tile: Batch, sources: Array, factor: Array) -> Array:
        return mean_field.word_bound(tile, mean_field.normalisers(tile, sources, factor))

    n_classes = topic_map.shape[0]
    lengths = jnp.broadcast_to(first.lengths, (n_classes, len(first.lengths)))
    state = mean_field.coordinate_ascent(
        lambda factor: summed(mean_field.count_topics, factor, jnp.zeros_like(factor)),
        prior,
        lengths,
        n_steps,
    )
    bound = mean_field.proportion_bound(prior, state)
    bound = summed(word_bound, state.factor, bound)
    return bound.T, jnp.moveaxis(state.topic_counts, 0, -1)


_ESTIMATORS = {"left_to_right": _left_to_right_from, "bound": _bound_from}


@partial(jax.jit, static_argnames="estimator")
def evidence_slab(
    slab: Slab,
    word_topics: Array,
    topic_map: TopicMap,
    prior: DirichletPrior,
    n_steps: Array,
    estimator: str,
) -> Evidence:
    """The evidence of each slot of a slab, by the chain rule or by the variational bound."""

    def visit(index: Array, results: Evidence) -> Evidence:
        found = _ESTIMATORS[estimator](slab, index, word_topics, topic_map, prior, n_steps)
        return results[0].at[index].set(found[0]), results[1].at[index].set(found[1])

    evidence, counts = no_evidence(slab.tile(0), topic_map)
    n_tiles = len(slab.spans)
    empty = (jnp.tile(evidence, (n_tiles, 1, 1)), jnp.tile(counts, (n_tiles, 1, 1, 1)))
    return over_documents(slab, visit, empty)
