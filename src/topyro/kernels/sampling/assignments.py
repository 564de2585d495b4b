"""The state of a sampler, and the terms that its sweeps share.

Each token has a source topic z, one of theta's K, and a word topic u, one of Phi's L. Without T or
with block T, the class and z decide u, which is then not stored.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from topyro.corpus.batches import Batch
from topyro.kernels.arithmetic import log_gamma
from topyro.kernels.labels import HeadLabels
from topyro.kernels.topic_maps import BlockMap


class Assignments(NamedTuple):
    """The topics of one slab's tokens.

    Attributes:
        sources: z, in the shape of the slab's words; -1 for padding.
        topics: u likewise, or None where z decides it.
        document_counts: How often each slot has each z, slots x K.
    """

    sources: Any
    topics: Any
    document_counts: Any


class Counts(NamedTuple):
    """Counts over the corpus, in int32.

    Attributes:
        words: Tokens of each word and u, words x L.
        transitions: Tokens of each class, u and z, in the shape of T; None unless T has a prior.
    """

    words: Any
    transitions: Any


class Priors(NamedTuple):
    """The Dirichlet parameters of theta (K), of Phi (a scalar), and of T (its shape, or None)."""

    document: Any
    word: Any
    transition: Any


def block_topic(blocks: BlockMap, labels: Any, sources: Any) -> Any:
    """The u that block T gives to z under each label. Plain LDA is one class, all shared."""
    n_own = blocks.n_class_topics
    owned = sources < n_own
    return sources + n_own * (owned * labels + ~owned * (blocks.n_classes - 1))


def block_columns(blocks: BlockMap, table: Array, row: Array, label: Array) -> Array:
    """The K entries of a row of L that one class may use."""
    _, n_topics, n_sources = blocks.shape
    # Two runs of K and a choice between them: XLA is slow to join a run of K0 to one of K1.
    own, shared = (
        lax.dynamic_slice(table, (row, start), (1, n_sources), allow_negative_indices=False)[0]
        for start in (label * blocks.n_class_topics, jnp.int32(n_topics - n_sources))
    )
    return jnp.where(jnp.arange(n_sources) < blocks.n_class_topics, own, shared)


def label_factors(head: HeadLabels, counts: Array, labels: Array, lengths: Array) -> Array:
    """p(y | z-bar) ** weight if the one missing token took each topic, up to a constant.

    `counts` and the result are documents x K. The head is evaluated at all K outcomes.
    """
    n_documents, n_topics = counts.shape
    outcomes = counts[:, None] + jnp.eye(n_topics, dtype="float32")
    outcomes = (outcomes / outcomes.sum(axis=-1, keepdims=True)).reshape(-1, n_topics)
    batch = Batch(None, None, None, labels.repeat(n_topics), None, lengths.repeat(n_topics))
    log_factors = head.log_likelihood(batch, outcomes).reshape(n_documents, n_topics)
    return jnp.exp(log_factors - log_factors.max(axis=-1, keepdims=True))


@jax.jit
def log_polya(counts: Array, prior: Array) -> Array:
    """log p(a sequence with these counts) under a Dirichlet prior, for each column (axis -2)."""
    counts = counts.astype("float32")
    cells = jnp.where(counts > 0, log_gamma(counts + prior) - log_gamma(prior), 0).sum(axis=-2)
    total, mass = counts.sum(axis=-2), jnp.broadcast_to(prior, counts.shape).sum(axis=-2)
    return cells + jnp.where(total > 0, log_gamma(mass) - log_gamma(mass + total), 0)
