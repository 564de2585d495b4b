"""The updates of the topics and of the document prior (Guo et al. 2009, section 3.2)."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from topyro.kernels.arithmetic import digamma

_PRIOR_RANGE = (1e-4, 1e4)


@jax.jit
def update_topics(word_counts: Array, smoothing: Any) -> tuple[Array, Array]:
    """Eq. 11 with `smoothing` added to each count. Counts and result are words x topics.

    `smoothing` is a number, or broadcasts against the table. Also returns
    `sum(smoothing * log topics)`, the penalty under which this is the maximum.
    """
    smoothed = word_counts + smoothing
    word_topics = smoothed / smoothed.sum(axis=0)
    return word_topics, (smoothing * jnp.log(word_topics)).sum(axis=0).sum()


def prior_gradient(prior: Array, mean_log_proportions: Array) -> Array:
    """Eq. 12, divided by the number of documents."""
    return digamma(prior.sum()) - digamma(prior) + mean_log_proportions


def inverse_digamma(y: Array) -> Array:
    """Solve digamma(x) = y by Newton's method from the start of Minka (2000), appendix C."""

    def newton(_: Array, x: Array) -> Array:
        value, slope = jax.jvp(digamma, (x,), (jnp.ones_like(x),))
        return x - (value - y) / slope

    start = jnp.where(y >= -2.22, jnp.exp(y) + 0.5, -1 / (y + jnp.euler_gamma))
    return lax.fori_loop(0, 4, newton, start)


@jax.jit
def update_prior(prior: Array, mean_log_proportions: Array, n_steps: Array | int = 200) -> Array:
    """The root of eq. 12, by the fixed point of Minka (2000)."""

    def step(_: Array, prior: Array) -> Array:
        target = digamma(prior) + prior_gradient(prior, mean_log_proportions)
        return jnp.clip(inverse_digamma(target), *_PRIOR_RANGE)

    return lax.fori_loop(0, n_steps, step, prior)
