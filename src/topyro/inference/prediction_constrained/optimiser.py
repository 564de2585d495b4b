"""Adam on the objective, with a rate and bounds for each parameter."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.flatten_util import ravel_pytree

from topyro.compiling import QUICK_TO_COMPILE, program
from topyro.corpus.batches import Batch
from topyro.inference.prediction_constrained.objective import Minibatch, Problem, Topics
from topyro.models.parts.part import Parameters

Loss = Callable[[Parameters, Problem, Minibatch, Array], tuple[Array, Array]]

RATES = {
    "log_prior": 0.03,
    "damping": 0.01,
    "rarity_weight": 0.03,
    "word_offsets": 0.05,
    "log_scale": 0.01,
    "length_power": 0.01,
    "class_offsets": 0.04,
    "head": 0.04,
    "transform": 0.1,
    "topic_shift": 0.05,
    "log_passage_count": 0.04,
    "passage_scales": 0.02,
    "passage_offsets": 0.02,
}
_BOUNDS = {
    "log_prior": (-5.0, 4.0),
    "damping": (0.0, 1.0),
    "rarity_weight": (-2.0, 2.0),
    "word_offsets": (-5.0, 3.0),
    # A passage keeps some of its theme, or proportions would say only what the target needs.
    "passage_scales": (np.array([[0.15, 0], [0, 0]], np.float32), 10.0),
}
# The library's sums are slow on short rows, and split what XLA would fuse.
_CPU_OPTIONS = QUICK_TO_COMPILE | {
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT"
}
_OPEN = -np.inf, np.inf
_ADAM = optax.scale_by_adam(b2=0.99)


class Schedule(NamedTuple):
    """A factor on the rates that holds at `peak`, and falls to 0 over the end of each period.

    It is data and not a closure, so that one compiled step serves every schedule.
    """

    peak: Any
    period: Any
    falling_share: Any

    def __call__(self, count: Any) -> Array:
        left = 1 - count % self.period / self.period
        return optax.linear_schedule(0.0, self.peak, 1)(left / self.falling_share)


def _flat(tree: Any) -> Array:
    """One array. A lone table keeps its shape, as XLA would not vectorise its flat indices."""
    leaves = jax.tree.leaves(tree)
    return leaves[0] if len(leaves) == 1 else ravel_pytree(leaves)[0]


def _like(free: Parameters, flat: Array) -> Parameters:
    """The inverse of `_flat`."""
    return ravel_pytree(free)[1](flat.ravel())


def _for_each(free: Parameters, value: Callable[[str], Any]) -> Array:
    """`value(name)`, spread over the entries of each parameter."""
    return _flat(free.map(lambda name, v: optax.tree.full_like(v, value(name))))


def _moved(
    free: Parameters, gradient: Parameters, state: Any, problem: Problem, schedule: Schedule
) -> tuple[Array, Any]:
    """One step of Adam, within the bounds. On one flat vector it is a fifth of the code."""
    factor = schedule(state.count)
    moves, state = _ADAM.update(_flat(gradient), state)
    units = optax.tree.ones_like(free)
    if "head" in free.outcome:
        sizes = jax.tree.map(jnp.multiply, units.outcome["head"], problem.head_sizes)
        units = units.setting(outcome={"head": sizes})
    if "topic_shift" in free.emissions:
        # Adam alone would shift a word seen twice as fast as one seen in every batch.
        typical = jnp.sqrt(state.nu.sum() / moves.shape[-1] / problem.is_word.sum())
        moves *= jnp.sqrt(state.nu) / (jnp.sqrt(state.nu) + typical + 1e-30)
    moved = _flat(free) - factor * _for_each(free, RATES.get) * _flat(units) * moves
    low = _for_each(free, lambda name: _BOUNDS.get(name, _OPEN)[0])
    high = _for_each(free, lambda name: _BOUNDS.get(name, _OPEN)[1])
    return moved.clip(low, high), state


class Steps(NamedTuple):
    """The input of some steps. Each array but the last has a row for each step.

    Attributes:
        batches: The documents.
        noise: A byte for each entry. Dropout hides those under `256 x dropout`.
        folds: The fold of each batch.
        n_used: How many of the rows to use.
    """

    batches: Batch
    noise: Any
    folds: Any
    n_used: Any


class Controls(NamedTuple):
    """A stage's numbers. They are traced, so that changing one compiles nothing."""

    schedule: Schedule
    dropout: Any
    word_weight: Any


def initial_state(free: Parameters) -> optax.OptState:
    """The optimiser's state for the parameters that a stage moves. It is all zeros."""
    zeros = np.zeros(jax.eval_shape(_flat, free).shape, np.float32)
    return optax.ScaleByAdamState(np.zeros((), np.int32), zeros, zeros)


@jax.tree_util.register_static
@dataclass(frozen=True)
class Objective:
    """A loss, in the form in which compiled code takes it."""

    loss: Loss


@program(static_argnames=("axis",), cpu_options=_CPU_OPTIONS)
def descend(
    steps: Steps,
    objective: Objective,
    free: Parameters,
    state: optax.OptState,
    fixed: Parameters,
    problem: Problem,
    tables: Array,
    controls: Controls,
    axis: str | None,
) -> tuple[Parameters, optax.OptState, Array]:
    """Take `steps` on `free` without leaving the device. Also returns the summed label loss.

    The devices along `axis` each have batches of their own, and average their gradients.
    """
    hidden = jnp.round(256 * controls.dropout)
    topics = Topics.of(tables, fixed.emissions, problem)

    def step(index: Array, carry: tuple) -> tuple:
        flat, state, summed = carry
        batch, noise, fold = jax.tree.map(lambda rows: rows[index], steps[:3])
        data = Minibatch(batch, (noise >= hidden) / (1 - hidden / 256), topics, fold)
        gradient, label_loss = jax.grad(
            lambda free: objective.loss(fixed.updated(free), problem, data, controls.word_weight),
            has_aux=True,
        )(now := _like(free, flat))
        if axis is not None:
            gradient, label_loss = jax.lax.pmean((gradient, label_loss), axis)
        moved = *_moved(now, gradient, state, problem, controls.schedule), summed + label_loss
        # Under x64 a user's head may widen what passes through it.
        return jax.tree.map(lambda new, old: new.astype(old.dtype), moved, carry)

    last, state, summed = jax.lax.fori_loop(
        0, steps.n_used, step, (_flat(free), state, jnp.float32(0))
    )
    return _like(free, last), state, summed
