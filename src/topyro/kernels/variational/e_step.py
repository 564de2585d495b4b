"""The E-step over a slab: the mean-field updates, tile by tile, and what the M-step needs."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import jax.numpy as jnp
from jax import Array, lax

from topyro.compiling import QUICK_TO_COMPILE, program
from topyro.corpus.batches import Batch
from topyro.corpus.tiles import Slab
from topyro.kernels.arithmetic import LANES
from topyro.kernels.labels import Labels
from topyro.kernels.topic_maps import BlockMap
from topyro.kernels.variational import mean_field
from topyro.kernels.variational.mean_field import DocumentPrior, LocalState, pad_topics

Carry = TypeVar("Carry")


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
    prior: DocumentPrior,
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


@program(cpu_options=QUICK_TO_COMPILE)
def infer_slab(slab: Slab, word_topics: Array, prior: DocumentPrior, n_steps: Array) -> Array:
    """Section 3.3: topic counts without the label, tiles x slots x topics."""

    def visit(index: Array, counts: Array) -> Array:
        first = slab.tile(index)
        given = prior.given(first.inputs), n_steps, mean_field.pull_in(first)
        state, _ = _fit_locals(slab, index, lambda tile: word_topics[tile.words], *given)
        return counts.at[index].set(state.topic_counts)

    return over_documents(
        slab, visit, jnp.zeros((*slab.tiles.lengths.shape, len(prior)), "float32")
    )


@program(donate_argnums=(1,), cpu_options=QUICK_TO_COMPILE)
def expect_slab(
    slab: Slab,
    word_ratios: Array,
    word_topics: Array,
    prior: DocumentPrior,
    n_steps: Array,
    labels: Labels | None,
    blocks: BlockMap,
) -> tuple[Array, tuple[Array, Array]]:
    """Add a slab to `word_ratios`. Also return each slot's topic counts and its bound (eq. 3).

    `word_ratios` is the weighted sum of phi for each word and topic (eq. 11), divided by the
    topic's probability of the word: putting that in once spares each tile a second look-up. It and
    `word_topics` end with `n_padding_topics(len(prior))` columns of zeros. `blocks` says which
    topics a document's class sees.
    """
    real, padding = slice(len(prior)), n_padding_topics(len(prior))

    def visit(index: Array, carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        word_ratios, counts, bounds = carry
        first = slab.tile(index)
        wide_prior = prior.given(first.inputs).padded(padding)

        def topics_of(tile: Batch) -> Array:
            return blocks.read(word_topics, tile.words, first.labels[tile.owner])

        def add_ratios(table: Array, tile: Batch, values: Array) -> Array:
            return blocks.add(table, tile.words, first.labels[tile.owner], values)

        def label_term(assignment: Array) -> Array:
            assert labels is not None
            return pad_topics(labels.term(first, assignment[:, real]), padding)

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
            index, index + slab.spans[index], add_tile, (word_ratios, bound)
        )
        return word_ratios, counts.at[index].set(topic_counts), bounds.at[index].set(bound)

    slots = slab.tiles.lengths.shape
    empty = (word_ratios, jnp.zeros((*slots, len(prior)), "float32"), jnp.zeros(slots, "float32"))
    word_ratios, counts, bounds = over_documents(slab, visit, empty)
    return word_ratios, (counts, bounds)
