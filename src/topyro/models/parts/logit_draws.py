"""The logistic normal's conditionals: each document's logits, and the regression behind them."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array
from scipy.linalg import helmert

from topyro.corpus.padding import over_blocks
from topyro.kernels.arithmetic import contract, log_softmax
from topyro.models.parts.hamiltonian import trajectory

# The range of a document's step, for one topic. The mass matrix makes tuning needless.
_STEPS = 0.25, 0.9
# The curvature that a topic without tokens meets where it would begin to have some.
_OF_NO_TOKEN = 0.5


def log_density(logits: Any, counts: Any, centres: Any, precision: Any) -> Any:
    """log p(z, logits) for each document, but for the normal's constant. In NumPy or JAX."""
    offsets = logits - centres
    return (
        counts * log_softmax(logits) - offsets * contract("...k,kl->...l", offsets, precision) / 2
    ).sum(axis=-1)


def draw_logits(
    rng: np.random.Generator,
    logits: np.ndarray,
    counts: np.ndarray,
    centres: np.ndarray,
    precision: np.ndarray,
) -> np.ndarray:
    """A trajectory and a Metropolis test for each document. Tables are documents x topics."""
    keys = rng.integers(2**32, size=(len(logits), 2), dtype=np.uint32)
    steps = rng.uniform(*_STEPS, len(logits)) * len(precision) ** -0.25
    rows = keys, *(np.asarray(each, np.float32) for each in (steps, logits, counts, centres))
    return over_blocks(_trajectories, rows, np.float32(precision))


def draw_regression(
    rng: np.random.Generator,
    logits: np.ndarray,
    design: np.ndarray,
    prior_scale: float,
    prior_documents: float,
) -> tuple[np.ndarray, np.ndarray]:
    """A root of the covariance, and the slopes as columns of `design` x topics.

    Only the K - 1 contrasts of the logits are drawn from. Their covariance has an inverse Wishart
    prior with the mean I, which weighs as much as `prior_documents` in the posterior mean.
    """
    n_topics = logits.shape[1]
    contrasts = helmert(n_topics)
    values = logits @ contrasts.T
    precision = design.T @ design + np.eye(design.shape[1]) / prior_scale**2
    slopes = np.linalg.solve(precision, design.T @ values)
    scatter = values.T @ values - slopes.T @ precision @ slopes
    scatter += prior_documents * np.eye(n_topics - 1)
    # Bartlett's decomposition of the Wishart draw.
    freedom = len(logits) + prior_documents + n_topics - np.arange(n_topics - 1)
    factor = np.tril(rng.normal(size=scatter.shape), -1) + np.diag(np.sqrt(rng.chisquare(freedom)))
    root = np.linalg.cholesky(scatter) @ np.linalg.inv(factor).T
    noise = np.linalg.solve(np.linalg.cholesky(precision).T, rng.normal(size=slopes.shape))
    centred = contrasts.T @ root
    whole = np.linalg.cholesky(centred @ centred.T + 1 / n_topics)
    return whole, (slopes + noise @ root.T) @ contrasts


def regression_program(
    offsets: Array, design: Array, prior_scale: float, prior_documents: float
) -> tuple[Array, Array, Array]:
    """The prior of `draw_regression` as NumPyro sites. Returns the logits, and what that does."""
    n_topics, unit = len(offsets), dist.Normal()
    contrasts, rank = helmert(n_topics).astype(np.float32), n_topics - 1
    freedom = prior_documents + n_topics - jnp.arange(rank)
    squares = numpyro.sample("proportions_diagonal", dist.Chi2(freedom).to_event())
    places = np.tril_indices(rank, -1)
    below = numpyro.sample("proportions_below", unit.expand(places[0].shape).to_event())
    factor = jnp.diag(jnp.sqrt(squares)).at[places].set(below) / prior_documents**0.5
    centred = contract("jk,lj->kl", contrasts, jnp.linalg.inv(factor))

    # The documents tell the slopes and the logits well, so neither is scaled by the covariance.
    def normal(name: str, means: Array, scale: float) -> Array:
        flat = dist.ImproperUniform(dist.constraints.real, (), (len(means), rank))
        values = contract("dj,jk->dk", numpyro.sample(name, flat), contrasts)
        whitened = contract("dk,kl->dl", values - means, contract("jk,jl->kl", contrasts, factor))
        log_scales = len(means) * jnp.log(factor.diagonal()).sum()
        numpyro.factor(f"{name}_prior", log_scales - ((whitened / scale) ** 2).sum() / 2)
        return values

    slopes = normal("proportions_slopes", jnp.zeros((design.shape[1], n_topics)), prior_scale)
    logits = normal("proportions_contrasts", offsets + contract("dc,ck->dk", design, slopes), 1.0)
    root = jnp.linalg.cholesky(contract("kj,lj->kl", centred, centred) + 1 / n_topics)
    return logits, root, slopes


@jax.jit
def _trajectories(rows: tuple[Array, ...], precision: Array) -> Array:
    def move(key: Array, step: Array, logits: Array, counts: Array, centres: Array) -> Array:
        scales = jax.lax.rsqrt(jnp.diagonal(precision) + counts + _OF_NO_TOKEN)

        def energy(moved: Array) -> Array:
            return -log_density(moved, counts, centres, precision)

        return trajectory(key, energy, logits, scales, step)[0]

    return jax.vmap(move)(*rows)
