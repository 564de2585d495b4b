"""DiscLDA with Phi held fixed: draws of z given each class, and what the paper takes from them.

That is the harmonic-mean estimate of p(w | y), and the Monte Carlo gradient of eq. 2
(Lacoste-Julien et al. 2008). `class_topics` is Phi T for each class, words x K x C.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax

from topyro.corpus.tokens import TokenSlab
from topyro.kernels.arithmetic import contract
from topyro.kernels.sampling.draws import stream
from topyro.kernels.sampling.lockstep import redraw_rows, rows_of, token_chances
from topyro.kernels.topic_maps import TopicMap

Summary = TypeVar("Summary")


class Draw(NamedTuple):
    """z for each token of a slab under each class.

    Attributes:
        sources: z, blocks x width x lanes x C; -1 for padding.
        counts: How often each slot has each z, slots x K x C.
        log_likelihood: log p(w | z, y), slots x C.
    """

    sources: Array
    counts: Array
    log_likelihood: Array


@jax.jit
def topics_by_class(word_topics: Array, topic_map: TopicMap) -> Array:
    """`class_topics`, from words x L."""
    return topic_map.to_sources(word_topics)


def fold_draws(
    key: Array,
    slab: TokenSlab,
    class_topics: Array,
    prior: Array,
    n_sweeps: Array,
    add: Callable[[Array, Summary, Draw], Summary],
    summary: Summary,
) -> Summary:
    """Pass each sweep's number and draw to `add`. The first sweep draws z given the earlier z's.

    All classes use the same uniforms, which takes some noise out of their differences.
    """
    _, n_sources, n_classes = class_topics.shape
    _, width, n_lanes = slab.words.shape

    def side_by_side(values: Array) -> Array:
        """From ... x lanes x K x C to ... x K x (lanes C)."""
        return values.swapaxes(-3, -2).reshape(*values.shape[:-3], n_sources, -1)

    def sweep(number: Array, carry: tuple[Draw, Summary]) -> tuple[Draw, Summary]:
        def visit(block: Array, draw: Draw) -> Draw:
            slots = slab.owner[block]
            likelihoods = side_by_side(rows_of(class_topics, slab.words[block]))
            counts, sources = redraw_rows(
                side_by_side(rows_of(draw.counts, slots)),
                draw.sources[block].reshape(width, -1),
                likelihoods,
                token_chances(stream(key, number), slab, block).repeat(n_classes, axis=1),
                prior,
            )
            chosen = jnp.take_along_axis(likelihoods, sources[:, None], axis=1, mode="clip")[:, 0]
            log_words = jnp.where(sources >= 0, jnp.log(chosen), 0).sum(axis=0)
            return Draw(
                draw.sources.at[block].set(sources.reshape(width, n_lanes, n_classes)),
                draw.counts.at[slots].set(counts.reshape(-1, n_lanes, n_classes).swapaxes(0, 1)),
                draw.log_likelihood.at[slots].add(log_words.reshape(n_lanes, n_classes)),
            )

        draw = carry[0]._replace(log_likelihood=jnp.zeros_like(carry[0].log_likelihood))
        draw = lax.fori_loop(0, slab.n_used, visit, draw)
        return draw, add(number, carry[1], draw)

    empty = Draw(
        jnp.full((*slab.words.shape, n_classes), -1, "int32"),
        jnp.zeros((len(slab.labels), n_sources, n_classes), "float32"),
        jnp.zeros((len(slab.labels), n_classes), "float32"),
    )
    return lax.fori_loop(0, n_sweeps, sweep, (empty, summary))[1]


@jax.jit
def harmonic_mean(
    key: Array, slab: TokenSlab, class_topics: Array, prior: Array, n_burn_in: Array, n_draws: Array
) -> tuple[Array, Array]:
    """The log harmonic mean of p(w | z, y), slots x C, and the mean counts of z, slots x K x C."""

    def add(number: Array, sums: tuple[Array, Array], draw: Draw) -> tuple[Array, Array]:
        kept = number >= n_burn_in
        inverse = jnp.where(kept, jnp.logaddexp(sums[0], -draw.log_likelihood), sums[0])
        return inverse, sums[1] + kept * draw.counts

    counts = jnp.zeros((len(slab.labels), *class_topics.shape[1:]), "float32")
    start = jnp.full_like(counts[:, 0], -jnp.inf), counts
    inverse, counts = fold_draws(key, slab, class_topics, prior, n_burn_in + n_draws, add, start)
    return jnp.log(n_draws.astype("float32")) - inverse, counts / n_draws


@jax.jit
def weighted_transitions(
    key: Array,
    slab: TokenSlab,
    weights: Array,
    word_topics: Array,
    transform: Array,
    prior: Array,
    n_burn_in: Array,
    n_draws: Array,
) -> Array:
    """The sum over slots of `weights[slot, c]` x the expected count of (u, z) given class c.

    That count is the gradient of log p(w | c) in log T[c]. z is sampled, and u is summed out.
    """
    class_topics = contract("vl,clk->vkc", word_topics, transform)
    classes = jnp.arange(len(transform), dtype="int32")

    def add(number: Array, counts: Array, draw: Draw) -> Array:
        def add_block(block: Array, counts: Array) -> Array:
            sources = draw.sources[block]
            added = (sources >= 0) * rows_of(weights, slab.owner[block])
            return counts.at[slab.words[block][..., None], sources, classes].add(added)

        return lax.fori_loop(0, jnp.where(number >= n_burn_in, slab.n_used, 0), add_block, counts)

    start = jnp.zeros_like(class_topics)
    counts = fold_draws(key, slab, class_topics, prior, n_burn_in + n_draws, add, start) / n_draws
    return transform * contract("vl,vkc->clk", word_topics, counts / class_topics)
