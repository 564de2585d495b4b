"""Deterministic estimates of DiscLDA's log p(w | y), for every class at once.

Each returns the log evidence, documents x classes, and the expected counts of the source topics
given each class, documents x K x classes.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.tree_util import Partial

from topyro.compiling import QUICK_TO_COMPILE, program
from topyro.corpus.batches import Batch
from topyro.corpus.tiles import Slab
from topyro.kernels.arithmetic import contract
from topyro.kernels.topic_maps import TopicMap
from topyro.kernels.variational import mean_field
from topyro.kernels.variational.e_step import over_documents
from topyro.kernels.variational.mean_field import DocumentPrior

Evidence = tuple[Array, Array]

_MOST_UNROLLED = 32


def no_evidence(batch: Batch, topic_map: TopicMap) -> Evidence:
    """The state before any word is read."""
    n_classes, _, n_sources = topic_map.shape
    n_slots = len(batch.labels)
    return (
        jnp.zeros((n_slots, n_classes), "float32"),
        jnp.zeros((n_slots, n_sources, n_classes), "float32"),
    )


def left_to_right(
    batch: Batch, entry_topics: Array, topic_map: TopicMap, prior: DocumentPrior, state: Evidence
) -> Evidence:
    """The chain rule over a batch's words, with soft counts in place of particles.

    Each step predicts one entry of every row from the entries before it. Rows hold a document's
    words by index, so the order follows from its content alone.
    """
    log_evidence, counts = state
    pseudo_counts, predictive = prior.urn()
    first = pseudo_counts[..., None] + counts
    columns = entry_topics.swapaxes(0, 1), batch.counts.T
    last, totals = _read(first, *columns, batch.owner, topic_map, predictive)
    # Under any class, a document's urn holds the pseudo-counts and the tokens read so far.
    tokens = batch.sum_rows(batch.counts)
    earlier = np.triu(np.ones((tokens.shape[1],) * 2, np.float32), 1)
    sums = first[:, :, 0].sum(axis=1, keepdims=True) + contract("dv,vw->dw", tokens, earlier)
    log_words = jnp.log(totals / sums[batch.owner].T[..., None])
    found = batch.sum_rows((log_words * batch.counts.T[..., None]).sum(axis=0))
    return log_evidence + found, last - pseudo_counts[..., None]


def _over_sources(values: Array) -> Array:
    """The sum over the middle axis. Written out, it vectorises over the classes."""
    if values.shape[1] > _MOST_UNROLLED:
        return values.sum(axis=1)
    return reduce(jnp.add, jnp.unstack(values, axis=1))


def _forward(
    first: Array, topics: Array, repeats: Array, owner: Array, *given: Any
) -> tuple[tuple[Array, Array], tuple]:
    topic_map, predictive = given

    def read(urn: Array, column: tuple[Array, Array]) -> tuple[Array, tuple]:
        joint = predictive(urn)[owner] * topic_map.to_sources(column[0])
        total = _over_sources(joint)
        return urn.at[owner].add(joint * (column[1][:, None] / total)[:, None]), (total, urn)

    last, (totals, before) = lax.scan(read, first, (topics, repeats))
    return (last, totals), (topics, repeats, totals, before, owner, given)


@jax.custom_vjp
def _read(
    first: Array,
    topics: Array,
    repeats: Array,
    owner: Array,
    topic_map: TopicMap,
    predictive: Partial,
) -> tuple[Array, Array]:
    """The urn after some columns of entries, and each entry's sum over the sources."""
    return _forward(first, topics, repeats, owner, topic_map, predictive)[0]


def _backward(kept: tuple, slopes: tuple[Array, Array]) -> tuple:
    """The columns from right to left. Autodiff's own loop takes three times as long."""
    *columns, owner, given = kept

    def unread(carry: tuple, column: tuple) -> tuple[tuple, tuple[Array, Array]]:
        (later, of_given), (topics, repeats, total, before, of_total) = carry, column
        sources, to_map = jax.vjp(lambda m, t: m.to_sources(t), given[0], topics)
        chances, to_urn = jax.vjp(lambda f, urn: f(urn), given[1], before)
        chances, of_counts = chances[owner], later[owner]
        mean = _over_sources(of_counts * chances * sources) / total
        ratios = (repeats[:, None] / total)[:, None]
        of_joint = ratios * (of_counts - mean[:, None]) + of_total[:, None]
        of_map, of_topics = to_map(of_joint * chances)
        of_predictive, of_urn = to_urn(jnp.zeros_like(later).at[owner].add(of_joint * sources))
        carry = jax.tree.map(jnp.add, (later, of_given), (of_urn, (of_map, of_predictive)))
        return carry, (of_topics, mean.sum(axis=1))

    start = slopes[0], jax.tree.map(jnp.zeros_like, given)
    (of_first, of_given), by_column = lax.scan(unread, start, (*columns, slopes[1]), reverse=True)
    return of_first, *by_column, None, *of_given


_read.defvjp(_forward, _backward)


def _left_to_right_from(
    slab: Slab,
    index: Array,
    word_topics: Array,
    topic_map: TopicMap,
    prior: DocumentPrior,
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
    prior: DocumentPrior,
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


@program(static_argnames=("estimator",), cpu_options=QUICK_TO_COMPILE)
def evidence_slab(
    slab: Slab,
    word_topics: Array,
    topic_map: TopicMap,
    prior: DocumentPrior,
    n_steps: Array,
    estimator: str,
) -> Evidence:
    """The evidence of each slot of a slab, by the chain rule or by the variational bound."""

    def visit(index: Array, results: Evidence) -> Evidence:
        own = prior.given(slab.tile(index).inputs)
        found = _ESTIMATORS[estimator](slab, index, word_topics, topic_map, own, n_steps)
        return results[0].at[index].set(found[0]), results[1].at[index].set(found[1])

    evidence, counts = no_evidence(slab.tile(0), topic_map)
    n_tiles = len(slab.spans)
    empty = (jnp.tile(evidence, (n_tiles, 1, 1)), jnp.tile(counts, (n_tiles, 1, 1, 1)))
    return over_documents(slab, visit, empty)
