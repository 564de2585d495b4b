"""The mean-field updates of one batch of documents (Guo et al. 2009, section 3.1).

The responsibilities phi[n, k] are proportional to `topics[k, w_n] * factor[document, k]`, so only
the factor is kept, and an iteration costs two contractions. `entry_topics` is
`word_topics[batch.words]`: rows x width x topics.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from topyro.corpus.batches import Batch
from topyro.kernels.arithmetic import contract, digamma, exp_digamma, log_gamma, row_max

# Together these keep count / normaliser finite in float32, whatever the priors.
_MIN_EXPONENT = -30.0
_MIN_NORMALISER = 1e-27

# The prior of a topic that is only padding. With no words either, it changes no sum.
ABSENT = 1e-15


class LocalState(NamedTuple):
    """What stands for q(theta, z) of each document.

    Attributes:
        factor: The part of phi that the document's words share, documents x topics.
        topic_counts: The sum of phi over the document's tokens, documents x topics.
    """

    factor: Array
    topic_counts: Array

    @property
    def log_factor(self) -> Array:
        """The log of `factor`."""
        return jnp.log(self.factor)


def update_concentration(prior: Array, topic_counts: Array) -> Array:
    """Eq. 7: gamma = alpha + the sum of phi."""
    return prior + topic_counts


def update_factor(concentration: Array, label_term: Array | float = 0.0) -> Array:
    """Eq. 10, without its word: exp(digamma(gamma) + the label's term), up to a constant."""
    scale, exponent = exp_digamma(concentration)
    exponent += label_term
    peak = row_max(lax.stop_gradient(exponent))
    return scale * jnp.exp(jnp.maximum(exponent - peak, _MIN_EXPONENT))


def normalisers(batch: Batch, entry_topics: Array, factor: Array) -> Array:
    """The normaliser of eq. 10 for each entry, rows x width."""
    return jnp.maximum(contract("rwk,rk->rw", entry_topics, factor[batch.owner]), _MIN_NORMALISER)


def responsibilities(batch: Batch, entry_topics: Array, factor: Array) -> Array:
    """Eq. 10 in full: phi for each entry, rows x width x topics."""
    scale = normalisers(batch, entry_topics, factor)[..., None]
    return entry_topics * factor[batch.owner, None] / scale


def count_topics(batch: Batch, entry_topics: Array, factor: Array) -> Array:
    """The sum of phi over each document's tokens, without forming phi."""
    ratios = batch.counts / normalisers(batch, entry_topics, factor)
    return factor * batch.sum_rows(contract("rwk,rw->rk", entry_topics, ratios))


def mean_assignment(topic_counts: Any) -> Any:
    """E[z-bar], which the head reads, in NumPy or JAX. It is uniform for an empty document."""
    xp, total = topic_counts.__array_namespace__(), topic_counts.sum(axis=-1, keepdims=True)
    empty = total <= 0
    return xp.where(empty, 1 / topic_counts.shape[-1], topic_counts / xp.where(empty, 1, total))


def coordinate_ascent(
    count: Callable[[Array], Array],
    prior: Array,
    lengths: Array,
    n_steps: int | Array,
    label_term: Callable[[Array], Array] | None = None,
) -> LocalState:
    """Alternate eqs. 10 and 7 `n_steps` times, starting from uniform responsibilities.

    The number of steps is fixed, so that a document's result cannot depend on its neighbours.

    Args:
        count: `count_topics` for the documents at hand, as a function of the factor.
        prior: alpha, for each topic.
        lengths: Each document's number of tokens.
        n_steps: A Python int makes the loop differentiable.
        label_term: The label's term of eq. 10, as a function of E[z-bar].
    """

    def step(_: Array, state: LocalState) -> LocalState:
        pull = 0.0 if label_term is None else label_term(mean_assignment(state.topic_counts))
        factor = update_factor(update_concentration(prior, state.topic_counts), pull)
        return LocalState(factor, count(factor))

    present = (prior > ABSENT).astype(prior.dtype)
    uniform = lengths[..., None] * (present / present.sum(axis=-1, keepdims=True))
    return lax.fori_loop(0, n_steps, step, LocalState(jnp.ones_like(uniform), uniform))


def word_bound(batch: Batch, entry_normalisers: Array) -> Array:
    """The part of each document's bound that is a sum over its entries."""
    return batch.sum_rows((batch.counts * jnp.log(entry_normalisers)).sum(axis=-1))


def proportion_bound(prior: Array, state: LocalState) -> Array:
    """The rest of eq. 3 but for the label. Eq. 7 holds, so the terms in E[log theta] cancel."""
    concentration = update_concentration(prior, state.topic_counts)
    by_topic = log_gamma(concentration) - log_gamma(prior) - state.topic_counts * state.log_factor
    return by_topic.sum(-1) + log_gamma(prior.sum(-1)) - log_gamma(concentration.sum(-1))


def expected_log_proportions(concentration: Array) -> Array:
    """E[log theta] under the Dirichlet with parameter gamma."""
    return digamma(concentration) - digamma(concentration.sum(axis=-1, keepdims=True))
