"""Float32 arithmetic that the other kernels share."""

from functools import reduce
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax, nn
from scipy import special

# Floats in a CPU's vector.
LANES = 8
_MOST_UNROLLED = 32


def contract(subscripts: str, *operands: Any) -> Any:
    """`einsum` at full precision, where a TPU or a recent GPU would round its inputs."""
    if all(isinstance(operand, np.ndarray) for operand in operands):
        return np.einsum(subscripts, *operands, optimize=True)
    return jnp.einsum(subscripts, *operands, precision=lax.Precision.HIGHEST)


def log_softmax(logits: Any) -> Any:
    """Over the last axis, in NumPy or JAX. On the host, JAX would compile for every shape."""
    return (special if isinstance(logits, np.ndarray) else nn).log_softmax(logits, axis=-1)


def row_max(values: Array) -> Array:
    """The maximum over the last axis, which is kept. XLA's own compares one float at a time."""
    size = values.shape[-1]
    if LANES < size <= LANES * _MOST_UNROLLED:
        # The last vector may overlap the one before it.
        starts = np.minimum(np.arange(0, size, LANES), size - LANES)
        values = reduce(jnp.maximum, (values[..., at : at + LANES] for at in starts))
    return values.max(axis=-1, keepdims=True)


def digamma(x: Array) -> Array:
    """The digamma function for x > 0, to float32 accuracy.

    Three steps of the recurrence, then the asymptotic series. The library's version also handles
    negative x, at several times the cost.
    """
    shifted = x + 3
    inverse = 1 / shifted
    square = inverse * inverse
    series = inverse / 2 + square * (1 / 12 - square * (1 / 120 - square / 252))
    return jnp.log(shifted) - series - 1 / x - 1 / (x + 1) - 1 / (x + 2)


def exp_digamma(x: Array) -> tuple[Array, Array]:
    """exp(digamma(x)) as `(scale, exponent)`, whose value is `scale * exp(exponent)`.

    The same recurrence, then the series of the exponential itself. It needs no logarithm and half
    the divisions.
    """
    shifted = x + 2.5
    square = 1 / (shifted * shifted)
    series = square * (1 / 24 - square * (37 / 5760 - square * (10313 / 2903040)))
    return shifted * (1 + series), -((3 * x + 6) * x + 2) / (x * (x + 1) * (x + 2))


def log_gamma(x: Array) -> Array:
    """The log of the gamma function for x > 0: Stirling's series, after the same three steps."""
    shifted = x + 3
    inverse = 1 / shifted
    square = inverse * inverse
    series = inverse * (1 / 12 - square * (1 / 360 - square / 1260))
    steps = jnp.log((x * inverse) * ((x + 1) * inverse) * ((x + 2) * inverse))
    return (x - 0.5) * jnp.log(shifted) - shifted + 0.5 * jnp.log(2 * jnp.pi) + series - steps
