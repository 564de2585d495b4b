"""Draws of a head's parameters given the tokens' topics, by Hamiltonian Monte Carlo.

The trajectory runs on the host over blocks of documents, so their number compiles nothing new.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.flatten_util import ravel_pytree

from topyro.corpus.batches import Batch
from topyro.corpus.documents import Corpus
from topyro.corpus.labels import UNLABELLED
from topyro.inference.head_fitting import fit_head, flatten, unflatten
from topyro.kernels.variational.mean_field import mean_assignment
from topyro.models.heads.function import Params, in_blocks

_LEAPFROG_STEPS = 12
_TARGET_ACCEPTANCE = 0.8
_START_ITERATIONS = 5


class HeadState(NamedTuple):
    """The parameters, the log of the leapfrog step, and the labels' share of the log joint."""

    params: Params
    log_step: float
    log_density: float


class HeadSampler:
    """The conditional of `model`'s head on a corpus of unit weights."""

    def __init__(self, model: Any, corpus: Corpus) -> None:
        self._model = model
        self._rows = np.flatnonzero(corpus.labelled & (corpus.lengths > 0))
        self._labels, self._lengths = corpus.labels[self._rows], corpus.lengths[self._rows]

    def start(self, rng: np.random.Generator, document_counts: np.ndarray) -> HeadState:
        """A few steps of the optimiser from the head's own start."""
        function, shares = self._model.head_function, mean_assignment(document_counts[self._rows])
        params = function.initial(rng, shares, self._labels)
        weights = np.ones_like(self._lengths)
        params = fit_head(function, params, shares, self._labels, weights, _START_ITERATIONS)
        return HeadState(params, float(-0.5 * np.log(self._lengths.sum() + 1)), 0.0)

    def __call__(
        self, rng: np.random.Generator, state: HeadState, document_counts: np.ndarray, adapt: bool
    ) -> HeadState:
        """One trajectory and its Metropolis test. With `adapt`, the step size then moves."""
        head = self._model.labels(state.params)
        function, shares = self._model.head_function, mean_assignment(document_counts[self._rows])
        blocks = jax.device_put(list(in_blocks(shares, self._labels, self._lengths)))

        def energy(position: np.ndarray) -> tuple[float, np.ndarray]:
            free = position.astype(np.float32)
            parts = [_prior_energy(head, free), *(_label_energy(head, free, *b) for b in blocks)]
            summed = np.array(jax.device_get(parts), np.float64).sum(axis=0)
            return summed[0], summed[1:]

        position = np.asarray(flatten(function, state.params), np.float64)
        momentum = rng.standard_normal(len(position))
        step = np.exp(state.log_step) * rng.uniform(0.5, 1.5)
        before, gradient = energy(position)
        log_ratio, after = before + momentum @ momentum / 2, before
        with np.errstate(all="ignore"):
            for _ in range(_LEAPFROG_STEPS):
                momentum = momentum - step / 2 * gradient
                position = position + step * momentum
                after, gradient = energy(position)
                momentum = momentum - step / 2 * gradient
            log_ratio -= after + momentum @ momentum / 2
        acceptance = np.exp(np.minimum(log_ratio, 0)) if np.isfinite(log_ratio) else 0.0
        log_step = float(state.log_step + adapt * 0.5 * (acceptance - _TARGET_ACCEPTANCE))
        if rng.random() >= acceptance:
            return HeadState(state.params, log_step, -float(before))
        params = jax.device_get(unflatten(function, state.params, position.astype(np.float32)))
        return HeadState(params, log_step, -float(after))


@jax.jit
def _label_energy(head: Any, free: Array, shares: Array, y: Array, lengths: Array) -> Array:
    # Rows of length 0 only fill the block.
    batch = Batch(None, None, None, jnp.where(lengths > 0, y, UNLABELLED), None, lengths)

    def energy(free: Array) -> Array:
        moved = replace(head, params=unflatten(head.logits, head.params, free))
        return -moved.log_likelihood(batch, shares).sum()

    return ravel_pytree(jax.value_and_grad(energy)(free))[0]


@jax.jit
def _prior_energy(head: Any, free: Array) -> Array:
    unravel = ravel_pytree(head.logits.unconstrain(head.params))[1]
    energy = jax.value_and_grad(lambda free: head.logits.prior_energy(unravel(free)))
    return ravel_pytree(energy(free))[0]
