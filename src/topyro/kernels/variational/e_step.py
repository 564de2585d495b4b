"""The E-step over a slab: the mean-field updates, tile by tile, and what the M-step needs."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax

from topyro.corpus.batches import Batch
from topyro.corpus.tiles import Slab
from topyro.kernels.arithmetic import LANES
from topyro.kernels.labels import Labels
from topyro.kernels.priors import priors_of
from topyro.kernels.topic_maps import BlockMap
from topyro.kernels.variational import mean_field
from topyro.kernels.variational.class_tables import add_to_blocks, read_blocks
from topyro.kernels.variational.mean_field import LocalState

Carry = TypeVar("Carry")


class Totals(NamedTuple):
    """Weighted sums over documents.

    Attributes:
        word_ratios: The sum of phi for each word and topic (eq. 11), divided by the topic's
            probability of the word. Putting that in once spares each tile a second look-up.
        log_proportions: The sum of E[log theta] (eq. 12), over documents that have words.
        n_documents: The weight of those documents.
    """

    word_ratios: Any
    log_proportions: Any
    n_documents: Any


def over_documents(slab: Slab, visit: Callable[[Array, Carry], Carry], carry: Carry) -> Carry:
    """Call `visit(tile index, carry)` at each tile in which documents start."""

    def advance(state: tuple[Array, Carry]) -> tuple[Array, Carry]:
        index, carry = state
        return index + slab.spans[index], visit(index, carry)

    return lax.while_loop(lambda state: state[0] < slab.n_used, advance, (jnp.int32(0), carry))[1]


def n_padding_topics(n_topics: int) -> int:
    """The empty topics that fill the last vector. A remainder can triple the time of a pass."""
    return -n_topics % LANES


def _fit_locals(
    slab: Slab,
    index: Array,
    topics_of: Callable[[Batch], Array],
    prior: Array,
    n_steps: Array,
    label_term: Callable[[Array], Array] | None = None,
) -> tuple[LocalState, Array]:
    """The state of the documents that start at `index`, and if they span 1 their normalisers."""
    first, span = slab.tile(index), slab.spans[index]

    def ascend(count: Callable[[Array], Array]) -> LocalState:
        return mean_field.coordinate_ascent(count, prior, first.lengths, n_steps, label_term)

    def in_one_tile() -> tuple[LocalState, Array]:
        entry_topics = topics_of(first)
        state = ascend(partial(mean_field.count_topics, first, entry_topics))
        return state, mean_field.normalisers(first, entry_topics, state.factor)

    def count_over_tiles(factor: Array) -> Array:
        def add_tile(later: Array, total: Array) -> Array:
            tile = slab.tile(later)
            return total + mean_field.count_topics(tile, topics_of(tile), factor)

        return lax.fori_loop(index, index + span, add_tile, jnp.zeros_like(factor))

    # A single tile's topics are gathered once and stay in the cache. Even an inner loop that never
    # runs would slow it by a third, so a long document takes a branch of its own.
    return lax.cond(span == 1, in_one_tile, lambda: (ascend(count_over_tiles), first.counts))


@jax.jit
def infer_slab(slab: Slab, word_topics: Array, prior: Array, n_steps: Array) -> Array:
    """Section 3.3: topic counts without the label, tiles x slots x topics."""

    def visit(index: Array, counts: Array) -> Array:
        priors = priors_of(prior, slab.tile(index).covariates)
        state, _ = _fit_locals(slab, index, lambda tile: word_topics[tile.words], priors, n_steps)
        return counts.at[index].set(state.topic_counts)

    return over_documents(
        slab, visit, jnp.zeros((*slab.tiles.lengths.shape, len(prior)), "float32")
    )


@partial(jax.jit, donate_argnums=1)
def expect_slab(
    slab: Slab,
    totals: Totals,
    word_topics: Array,
    prior: Array,
    n_steps: Array,
    labels: Labels | None,
    blocks: BlockMap | None = None,
) -> tuple[Totals, tuple[Array, Array]]:
    """Add a slab to `totals`. Also return each slot's topic counts and its bound (eq. 3).

    `word_topics` and `totals.word_ratios` end with `n_padding_topics(len(prior))` columns of zeros.
    With `blocks`, each document sees its class's topics and the shared ones, as in DiscLDA.
    """
    real, padding = slice(len(prior)), (0, n_padding_topics(len(prior)))

    def visit(index: Array, carry: tuple[Totals, Array, Array]) -> tuple[Totals, Array, Array]:
        totals, counts, bounds = carry
        first = slab.tile(index)
        priors = priors_of(prior, first.covariates)
        widths = [(0, 0)] * (priors.ndim - 1) + [padding]
        wide_prior = jnp.pad(priors, widths, constant_values=mean_field.ABSENT)

        def topics_of(tile: Batch) -> Array:
            if blocks is None:
                return word_topics[tile.words]
            return read_blocks(word_topics, tile.words, first.labels[tile.owner], blocks)

        def add_ratios(table: Array, tile: Batch, values: Array) -> Array:
            if blocks is None:
                return table.at[tile.words].add(values)
            return add_to_blocks(table, tile.words, first.labels[tile.owner], blocks, values)

        def label_term(assignment: Array) -> Array:
            assert labels is not None
            return jnp.pad(labels.term(first, assignment[:, real]), ((0, 0), padding))

        pull = None if labels is None else label_term
        state, kept = _fit_locals(slab, index, topics_of, wide_prior, n_steps, pull)

        def add_tile(later: Array, sums: tuple[Array, Array]) -> tuple[Array, Array]:
            tile = slab.tile(later)
            normalisers = lax.cond(
                slab.spans[index] == 1,
                lambda: kept,
                lambda: mean_field.normalisers(tile, topics_of(tile), state.factor),
            )
            shares = tile.counts * first.weights[tile.owner, None] / normalisers
            return (
                add_ratios(sums[0], tile, shares[..., None] * state.factor[tile.owner, None]),
                sums[1] + mean_field.word_bound(tile, normalisers),
            )

        topic_counts = state.topic_counts[:, real]
        bound = mean_field.proportion_bound(wide_prior, state)
        if labels is not None:
            bound += labels.log_likelihood(first, mean_field.mean_assignment(topic_counts))
        word_ratios, bound = lax.fori_loop(
            index, index + slab.spans[index], add_tile, (totals.word_ratios, bound)
        )
        weights = first.weights * (first.lengths > 0)
        log_proportions = mean_field.expected_log_proportions(
            mean_field.update_concentration(wide_prior, state.topic_counts)
        )
        totals = Totals(
            word_ratios,
            totals.log_proportions + (weights[:, None] * log_proportions).sum(axis=0)[real],
            totals.n_documents + weights.sum(),
        )
        return totals, counts.at[index].set(topic_counts), bounds.at[index].set(bound)

    slots = slab.tiles.lengths.shape
    empty = (totals, jnp.zeros((*slots, len(prior)), "float32"), jnp.zeros(slots, "float32"))
    totals, counts, bounds = over_documents(slab, visit, empty)
    return totals, (counts, bounds)
