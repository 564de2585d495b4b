"""Draws from a part's conditional by NumPyro's Hamiltonian Monte Carlo.

The density changes with the tokens' topics, so each trajectory begins a new chain. Its mass matrix
is the density's curvature: a head's weights are a hundred times surer in some directions than in
others, and a few hundred draws of burn-in could not estimate that.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.flatten_util import ravel_pytree
from numpyro.infer.hmc import HMCState, hmc

from topyro.kernels.sampling.draws import draw_key

_LEAPFROG_STEPS = 8
_TARGET_ACCEPTANCE = 0.8
# The range of the step's random factor. Tuning settles where the longest steps diverge, so the
# draws that are kept take shorter ones.
_TUNING, _KEEPING = (0.5, 1.5), (0.4, 0.9)
# The draws of a burn-in before which the curvature is measured anew.
_MEASURED_AT = (8, 64, 512)
# Past this many values, only the norm of each row of the Hessian is estimated.
_MOST_DENSE, _PROBES = 256, 16
# Below this, the curvature at one point is rounding error, or luck.
_LEAST_CURVATURE = 0.05


class Density(Protocol):
    """A pytree with the present values of some sites."""

    def unconstrained(self) -> Any:
        """Those values, as a trajectory moves them."""

    def constrained(self, free: Any) -> dict[str, Any]:
        """The sites at `free`."""

    def energy(self, free: Any) -> Array:
        """Minus the log density of `free`, up to a constant."""


class Leapfrog(NamedTuple):
    """What a burn-in has tuned. `scales` is a root of the inverse mass: a matrix, or a diagonal."""

    scales: np.ndarray
    log_step: float
    n_tuned: int


def draw_sites(
    rng: np.random.Generator, density: Density, steps: Leapfrog | None, adapt: bool
) -> tuple[dict[str, Any], Leapfrog, bool]:
    """One trajectory and its Metropolis test: the sites, the tuning, and whether it diverged."""
    if steps is None:
        scales = _scales(rng, density)
        steps = Leapfrog(scales, -0.25 * np.log(len(scales)), 0)
    elif adapt and steps.n_tuned in _MEASURED_AT:
        steps = steps._replace(scales=_scales(rng, density))
    key = draw_key(rng)
    step = np.float32(np.exp(steps.log_step) * rng.uniform(*(_TUNING if adapt else _KEEPING)))
    sites, acceptance, diverging = jax.device_get(_draw(key, density, steps.scales, step))
    if adapt:
        log_step = steps.log_step + 0.5 * (float(acceptance) - _TARGET_ACCEPTANCE)
        steps = Leapfrog(steps.scales, log_step, steps.n_tuned + 1)
    return sites, steps, bool(diverging)


def trajectory(
    key: Array, energy: Callable[[Array], Array], start: Array, scales: Array, step: Array
) -> tuple[Array, HMCState]:
    """Where one trajectory from `start` leaves the chain, and NumPyro's record of it."""

    def moved(offsets: Array) -> Array:
        change = (scales * offsets).sum(axis=1) if scales.ndim == 2 else scales * offsets
        return start + change.astype(start.dtype)

    begin, advance = hmc(lambda offsets: energy(moved(offsets)), algo="HMC")
    fixed = {"adapt_step_size": False, "adapt_mass_matrix": False, "trajectory_length": None}
    origin = jnp.zeros_like(start)
    state = advance(
        begin(origin, 0, step_size=step, num_steps=_LEAPFROG_STEPS, rng_key=key, **fixed)
    )
    return moved(state.z), state


def _scales(rng: np.random.Generator, density: Density) -> np.ndarray:
    size = sum(leaf.size for leaf in jax.tree.leaves(_unconstrained.eval_shape(density)))
    if size > _MOST_DENSE:
        probes = rng.choice(np.array([-1, 1], np.float32), (_PROBES, size))
        norms = np.sqrt(np.mean(_products(density, probes) ** 2, axis=0))
        return (np.maximum(norms, _LEAST_CURVATURE) ** -0.5).astype(np.float32)
    axes = np.eye(-(-size // _PROBES) * _PROBES, size, dtype=np.float32)
    hessian = np.vstack([_products(density, some) for some in axes.reshape(-1, _PROBES, size)])
    values, vectors = np.linalg.eigh((hessian[:size] + hessian[:size].T) / 2)
    return (vectors * np.maximum(np.abs(values), _LEAST_CURVATURE) ** -0.5).astype(np.float32)


def _products(density: Density, directions: np.ndarray) -> np.ndarray:
    return np.nan_to_num(np.asarray(_hessian_times(density, directions), float), posinf=0, neginf=0)


@jax.jit
def _unconstrained(density: Density) -> Any:
    return density.unconstrained()


@jax.jit
def _hessian_times(density: Density, directions: Array) -> Array:
    start, unravel = ravel_pytree(density.unconstrained())
    # Backwards twice, which a function with a gradient of its own allows too.
    _, product = jax.vjp(jax.grad(lambda flat: density.energy(unravel(flat))), start)
    return jax.lax.map(product, directions.astype(start.dtype))[0]


@jax.jit
def _draw(key: Array, density: Density, scales: Array, step: Array) -> tuple:
    start, unravel = ravel_pytree(density.unconstrained())
    end, state = trajectory(key, lambda flat: density.energy(unravel(flat)), start, scales, step)
    return density.constrained(unravel(end)), state.accept_prob, state.diverging
