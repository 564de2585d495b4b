"""The blocked sampler's sweep: every token's topic, given a draw of each part.

A token is proposed from its document's urn times its likelihood. Whatever else reads the
document's shares of the topics, such as a response, then tests it by the Metropolis-Hastings rule.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from topyro.corpus.tokens import TokenSlab
from topyro.kernels.arithmetic import contract
from topyro.kernels.sampling.assignments import block_columns, block_topic
from topyro.kernels.sampling.draws import categorical, stream
from topyro.kernels.sampling.lockstep import rows_of, token_chances
from topyro.kernels.topic_maps import BlockMap, TopicMap


class Urn(NamedTuple):
    """p(z | the document's other tokens) is proportional to `prior + reinforcement * counts`.

    With theta integrated out, that is alpha and 1. Given theta, it is theta and 0.
    """

    prior: Any
    reinforcement: Any


class ReadsShares(Protocol):
    """A pytree with a term of the log joint for each document."""

    def of_documents(self, documents: Array) -> Callable[[Array], Array]:
        """Their terms, as a function of their shares of the topics."""


@jax.jit
def sweep_tokens(
    key: Array,
    slab: TokenSlab,
    sources: Array,
    counts: Array,
    urn: Urn,
    table: Array,
    topic_map: TopicMap,
    terms: tuple[ReadsShares, ...],
) -> tuple[Array, Array]:
    """A new z and u for each token of a slab, whose seeds are its documents' rows.

    Args:
        key: Of the sweep.
        slab: The tokens. Each one's word is its row in `table`.
        sources: z. Without `terms` it may be -1, where a token has none yet.
        counts: Documents x K, for the whole corpus.
        urn: With a row for each document.
        table: The likelihood of a token under each word topic, rows x L.
        topic_map: T.
        terms: What else depends on z.
    """

    def visit(block: Array, carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        sources, topics, by_slot = carry
        words, slots = slab.words[block], slab.owner[block]
        documents = rows_of(slab.seeds, slots).astype("int32")
        classes, lengths = jnp.maximum(rows_of(slab.labels, slots), 0), rows_of(slab.lengths, slots)
        if isinstance(topic_map, BlockMap):
            lookup = jax.vmap(jax.vmap(partial(block_columns, topic_map, table)), (0, None))
            likelihoods = lookup(words, classes)
        else:
            rows, matrices = rows_of(table, words), rows_of(topic_map.matrix, classes)
            likelihoods = contract("wdl,dlk->wdk", rows, matrices)
        chances = [token_chances(stream(key, number), slab, block) for number in range(3)]
        readers = [term.of_documents(documents) for term in terms]

        def log_terms(counts: Array) -> Any:
            shares = counts.T / jnp.maximum(lengths, 1)[:, None]
            return sum(read(shares) for read in readers)

        own, drawn = _move_rows(
            rows_of(by_slot, slots).T,
            (sources[block], likelihoods, chances[0], chances[1]),
            urn._replace(prior=rows_of(urn.prior, documents).T),
            log_terms if terms else None,
        )
        if isinstance(topic_map, BlockMap):
            topic = block_topic(topic_map, classes, drawn)
        else:
            columns = topic_map.matrix.swapaxes(1, 2).reshape(-1, table.shape[1])
            joint = rows * rows_of(columns, classes * len(own) + drawn)
            topic = categorical(jnp.moveaxis(joint, -1, 0), chances[2])
        return (
            sources.at[block].set(drawn),
            topics.at[block].set(topic),
            by_slot.at[slots].set(own.T),
        )

    start = sources, sources, rows_of(counts, slab.seeds.astype("int32"))
    return lax.fori_loop(0, slab.n_used, visit, start)[:2]


def _move_rows(
    counts: Array, tokens: tuple[Array, ...], urn: Urn, log_terms: Callable[[Array], Array] | None
) -> tuple[Array, Array]:
    """Along the rows of one block: z, p(w | z), and the uniforms of the proposal and the test."""
    topics = np.arange(len(counts), dtype=np.int32)[:, None]

    # As in `lockstep`, a draw enters the counts one step late.
    def move(carry: tuple, token: tuple[Array, ...]) -> tuple[Any, Array]:
        (counts, previous, logs), (source, likelihood, chance, test) = carry, token
        counts = counts + (topics == previous) - (topics == source)
        drawn = categorical((urn.prior + urn.reinforcement * counts) * likelihood.T, chance)
        accepted = chance > 0
        if log_terms is not None:
            drawn = lax.optimization_barrier(drawn)
            proposed = log_terms(counts + (topics == drawn))
            accepted &= jnp.log(test) < proposed - logs
            logs = jnp.where(accepted, proposed, logs)
        return (counts, jnp.where(accepted, drawn, source), logs), previous

    start = (
        counts,
        jnp.full_like(tokens[0][0], -1),
        None if log_terms is None else log_terms(counts),
    )
    (counts, last, _), earlier = lax.scan(move, start, tokens)
    return counts + (topics == last), jnp.concatenate([earlier[1:], last[None]])
