"""Random draws that are cheap enough for one token or one cell of Phi.

A `key` here is two uint32 words. Random numbers are a keyed hash of a counter, which fuses into
the loop that uses them; `jax.random` costs more on a CPU than the rest of a sweep.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

# Longer lists of weights are searched in groups, which keeps the unrolled code short.
_UNROLLED = 16
_CHUNK = 1024
# Reached only by a shape that is NaN.
_MAX_ATTEMPTS = 50

Key = Array | tuple[Array, Array]


def draw_key(rng: np.random.Generator) -> np.ndarray:
    """A key for the draws here."""
    return rng.integers(2**32, size=2, dtype=np.uint32)


def dirichlet_rows(rng: np.random.Generator, shapes: np.ndarray) -> np.ndarray:
    """A Dirichlet draw for each row, in NumPy, and in logs, since tiny shapes underflow."""
    shapes = shapes.astype(float)
    logs = np.log(rng.gamma(shapes + 1)) - rng.exponential(size=shapes.shape) / shapes
    gammas = np.exp(logs - logs.max(axis=1, keepdims=True))
    return gammas / gammas.sum(axis=1, keepdims=True)


def _mix(x: Array) -> Array:
    """The finaliser of MurmurHash3: a bijection in which each bit flips half of all bits."""
    x = (x ^ (x >> 16)) * np.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * np.uint32(0xC2B2AE35)
    return x ^ (x >> 16)


def stream(key: Key, number: Array | int) -> tuple[Array, Array]:
    """The key of the stream with this number, for each entry of `number`."""
    first = _mix(key[0] + _mix(jnp.asarray(number).astype("uint32") ^ key[1]))
    return first, _mix(first + key[1])


def uniform(key: Key, counter: Array) -> Array:
    """A float32 strictly between 0 and 1 for each entry of `counter`."""
    bits = _mix(_mix(counter.astype("uint32") ^ key[0]) + key[1])
    return ((bits >> 9).astype("int32").astype("float32") + 0.5) * 2.0**-23


def categorical(weights: Array, chance: Array) -> Array:
    """The index along axis 0 at which the running sum reaches the share `chance` of the total."""
    return _search(weights, chance)[0]


def _search(weights: Array, chance: Array) -> tuple[Array, Array]:
    """The index, and how far into that index's own weight `chance` falls."""
    size = len(weights)
    if size > _UNROLLED:
        width = min(int(np.ceil(np.sqrt(size))), _UNROLLED)
        padded = jnp.pad(weights, [(0, -size % width)] + [(0, 0)] * (weights.ndim - 1))
        groups = padded.reshape(-1, width, *weights.shape[1:])
        group, chance = _search(groups.sum(axis=1), chance)
        members = jnp.take_along_axis(groups, group[None, None], axis=0, mode="promise_in_bounds")
        member, chance = _search(members[0], chance)
        return jnp.minimum(group * width + member, size - 1), chance
    sums = [weights[0]]
    for k in range(1, size):
        sums.append(sums[-1] + weights[k])
    target = chance * sums[-1]
    index = jnp.zeros(target.shape, "int32")
    low, high = jnp.zeros_like(target), sums[0]
    for k in range(1, size):
        past = sums[k - 1] < target
        index += past
        low, high = jnp.where(past, sums[k - 1], low), jnp.where(past, sums[k], high)
    return index, jnp.clip((target - low) / (high - low), 2.0**-24, 1 - 2.0**-24)


def _propose(key: Key, attempt: Array | int, cells: Array, shapes: Array) -> tuple[Array, Array]:
    """One attempt of Marsaglia and Tsang (2000) at log Gamma(shape), and whether it is accepted.

    It draws at shape + 1 and multiplies by U ** (1 / shape). In logs, tiny shapes cannot underflow.
    """
    first, second, third = (uniform(stream(key, 3 * attempt + i), cells) for i in range(3))
    d = shapes + 2 / 3
    normal = np.float32(2**0.5) * lax.erf_inv(2 * first - 1)
    step = normal * lax.rsqrt(9 * d)
    log_cube = 3 * jnp.log(1 + step)
    # x^2 / 2 + d (1 - v + log v) for v = (1 + step)^3. Its terms cancel where the step is small.
    direct = log_cube - step * (3 - step * (1.5 - step))
    series = -(step**4) * (3 / 4 - step * (3 / 5 - step * (1 / 2 - step * 3 / 7)))
    accepted = jnp.log(second) < d * jnp.where(jnp.abs(step) < 0.1, series, direct)
    return jnp.log(d) + log_cube + jnp.log(third) / shapes, accepted


def log_gamma_draws(key: Key, shapes: Array) -> Array:
    """The log of a Gamma(shape, 1) draw for each entry."""

    def draw_chunk(chunk: tuple[Array, Array]) -> Array:
        shapes, first = chunk
        cells = first + jnp.arange(len(shapes), dtype="int32")

        def try_again(state: tuple[Array, Array]) -> tuple[Array, Array]:
            attempt, found = state
            proposal, accepted = _propose(key, attempt, cells, shapes)
            return attempt + 1, jnp.where(jnp.isnan(found) & accepted, proposal, found)

        def waiting(state: tuple[Array, Array]) -> Array:
            return jnp.isnan(state[1]).any() & (state[0] < _MAX_ATTEMPTS)

        return lax.while_loop(waiting, try_again, (jnp.int32(0), jnp.full_like(shapes, jnp.nan)))[1]

    def in_chunks(flat: Array) -> Array:
        size = min(_CHUNK, len(flat))
        padded = jnp.pad(flat, (0, -len(flat) % size), constant_values=1)
        firsts = jnp.arange(0, len(padded), size, dtype="int32")
        return lax.map(draw_chunk, (padded.reshape(-1, size), firsts)).ravel()[: len(flat)]

    # A chunk stops as soon as its own cells are done, which saves a CPU work. An accelerator would
    # wait for the host at every test of every chunk's loop. The draws are the same either way.
    draws = lax.platform_dependent(
        shapes.ravel(), cpu=in_chunks, default=lambda flat: draw_chunk((flat, jnp.int32(0)))
    )
    return draws.reshape(shapes.shape)


@jax.jit
def dirichlet(key: Array, counts: Array, prior: Array) -> Array:
    """A draw from Dirichlet(counts + prior) for each column, that is along axis -2."""
    return jax.nn.softmax(log_gamma_draws(key, counts.astype("float32") + prior), axis=-2)


@partial(jax.jit, donate_argnums=1)
def refresh_dirichlet(key: Array, columns: Array, counts: Array, prior: Array) -> Array:
    """A Markov step for `columns` that keeps Dirichlet(counts + prior), and is cheaper than a draw.

    Scaled by a gamma draw of their total, the cells are independent gammas. Each gets one attempt
    at a new value. The 5% or fewer that fail keep the old one, on which failing does not depend.
    The prior must total 1 or more in each column, or a whole column could underflow.
    """
    mass = counts.sum(axis=0).astype("float32") + len(counts) * prior
    kept = columns * jnp.exp(log_gamma_draws(stream(key, 0), mass))
    cells = jnp.arange(counts.size, dtype="int32").reshape(counts.shape)
    proposal, accepted = _propose(stream(key, 1), 0, cells, counts.astype("float32") + prior)
    gammas = lax.optimization_barrier(jnp.where(accepted, jnp.exp(proposal), kept))
    return gammas * (1 / gammas.sum(axis=0))
