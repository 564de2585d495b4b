"""Draws of the outcome's sites given the tokens' topics, by NumPyro's Hamiltonian Monte Carlo."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array
from jax.flatten_util import ravel_pytree
from numpyro.infer.hmc import hmc

from topyro.corpus.batches import Batch
from topyro.corpus.documents import Corpus
from topyro.corpus.labels import UNLABELLED
from topyro.corpus.padding import padded_size
from topyro.kernels.variational.mean_field import mean_assignment
from topyro.models.model import Model
from topyro.models.parts.part import Params
from topyro.models.parts.proportions import Counted

_LEAPFROG_STEPS = 12
_TARGET_ACCEPTANCE = 0.8
_START_ITERATIONS = 5
# The range of the step's random factor. Tuning settles where the longest steps diverge, so the
# draws that are kept take shorter ones.
_TUNING, _KEEPING = (0.5, 1.5), (0.4, 0.9)


class HeadState(NamedTuple):
    """The parameters, the log of the leapfrog step, and what the last trajectory ended with."""

    params: Params
    log_step: float
    log_density: float = 0.0
    diverging: bool = False


class HeadSampler:
    """The conditional of `model`'s head on a corpus of unit weights."""

    def __init__(self, model: Model, corpus: Corpus) -> None:
        self._model = model
        self._rows = np.flatnonzero(corpus.labelled & (corpus.lengths > 0))
        self._labels, self._lengths = corpus.labels[self._rows], corpus.lengths[self._rows]
        # Rows without a label fill the table up to one of a few sizes, which share compiled code.
        self._spare = (0, padded_size(len(self._rows)) - len(self._rows))
        labels = np.pad(self._labels, self._spare, constant_values=UNLABELLED)
        self._batch = Batch(None, None, None, labels, None, np.pad(self._lengths, self._spare))

    def start(self, rng: np.random.Generator, document_counts: np.ndarray) -> HeadState:
        """A few steps of the optimiser from the head's own start."""
        outcome, weights = self._model.outcome, np.ones_like(self._lengths)
        documents = Counted(document_counts[self._rows], self._labels, weights, {})
        return self.at(
            outcome.maximise(outcome.initial(rng, documents), documents, _START_ITERATIONS)
        )

    def at(self, params: Params) -> HeadState:
        """The state at `params`, with a step that is short enough for any label weight."""
        return HeadState(params, float(-0.5 * np.log(self._lengths.sum() + 1)))

    def __call__(
        self, rng: np.random.Generator, state: HeadState, document_counts: np.ndarray, adapt: bool
    ) -> HeadState:
        """One trajectory and its Metropolis test. With `adapt`, the step size then moves."""
        counts = np.pad(document_counts[self._rows], (self._spare, (0, 0)), constant_values=1)
        key = rng.integers(2**32, size=2, dtype=np.uint32)
        step = np.float32(np.exp(state.log_step) * rng.uniform(*(_TUNING if adapt else _KEEPING)))
        params, energy, acceptance, diverging = jax.device_get(
            _trajectory(key, self._model.labels(state.params), self._batch, counts, step)
        )
        log_step = state.log_step + adapt * 0.5 * (float(acceptance) - _TARGET_ACCEPTANCE)
        return HeadState(params, log_step, -float(energy), bool(diverging))


@jax.jit
def _trajectory(key: Array, head: Any, batch: Batch, counts: Array, step: Array) -> tuple:
    outcome, shares = head.outcome, mean_assignment(counts)
    position, unravel = ravel_pytree(outcome.unconstrain(head.params))

    def energy(position: Array) -> Array:
        free = unravel(position)
        moved = replace(head, params=outcome.constrain(free))
        return outcome.prior_energy(free) - moved.log_likelihood(batch, shares).sum()

    begin, advance = hmc(energy, algo="HMC")
    fixed = {"adapt_step_size": False, "adapt_mass_matrix": False, "trajectory_length": None}
    # The energy changes with z, so each trajectory begins a new chain.
    state = advance(
        begin(position, 0, step_size=step, num_steps=_LEAPFROG_STEPS, rng_key=key, **fixed)
    )
    params = outcome.constrain(unravel(state.z))
    return params, state.potential_energy, state.accept_prob, state.diverging
