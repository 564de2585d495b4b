"""Adam on the objective, with a rate and bounds for each parameter."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from topyro.corpus.batches import Batch
from topyro.inference.prediction_constrained.objective import Minibatch, Problem
from topyro.models.parts.part import Parameters

Loss = Callable[[Parameters, Problem, Minibatch, Array], tuple[Array, Array]]

RATES = {
    "log_smoothing": 0.03,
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
    "log_smoothing": (-6.0, 1.0),
    "log_prior": (-5.0, 4.0),
    "damping": (0.0, 1.0),
    "rarity_weight": (-2.0, 2.0),
    "word_offsets": (-5.0, 3.0),
    # A passage keeps some of its theme, or proportions would say only what the target needs.
    "passage_scales": (np.array([[0.15, 0], [0, 0]], np.float32), 10.0),
}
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


def _moved(
    free: Parameters, gradient: Parameters, state: Any, problem: Problem, schedule: Schedule
) -> tuple[Parameters, Any]:
    """One step of Adam, within the bounds."""
    factor = schedule(state.count)
    moves, state = _ADAM.update(gradient, state)
    if "head" in moves.outcome:
        in_units = jax.tree.map(jnp.multiply, moves.outcome["head"], problem.head_sizes)
        moves = moves.setting(outcome={"head": in_units})
    if "topic_shift" in moves.emissions:
        # Adam alone would shift a word seen twice as fast as one seen in every batch.
        squares = state.nu.emissions["topic_shift"]
        spread, typical = jnp.sqrt(squares), jnp.sqrt(squares.mean(where=problem.is_word > 0))
        slowed = moves.emissions["topic_shift"] * spread / (spread + typical + 1e-30)
        moves = moves.setting(emissions={"topic_shift": slowed})
    moves = moves.map(
        lambda name, move: optax.tree.scale(factor, optax.tree.scale(-RATES[name], move))
    )
    moved = optax.apply_updates(free, moves)
    return moved.map(lambda name, v: v.clip(*_BOUNDS[name]) if name in _BOUNDS else v), state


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
    shapes = jax.eval_shape(_ADAM.init, free)
    return jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)


@jax.tree_util.register_static
@dataclass(frozen=True)
class Objective:
    """A loss, in the form in which compiled code takes it."""

    loss: Loss


@partial(jax.jit, static_argnames="axis")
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
    totals, hidden = tables.sum(axis=1), jnp.round(256 * controls.dropout)

    def step(index: Array, carry: tuple) -> tuple:
        free, state, summed = carry
        batch, noise, fold = jax.tree.map(lambda rows: rows[index], steps[:3])
        data = Minibatch(batch, (noise >= hidden) / (1 - hidden / 256), tables, totals, fold)
        gradient, label_loss = jax.grad(
            lambda free: objective.loss(fixed.updated(free), problem, data, controls.word_weight),
            has_aux=True,
        )(free)
        if axis is not None:
            gradient, label_loss = jax.lax.pmean((gradient, label_loss), axis)
        moved = *_moved(free, gradient, state, problem, controls.schedule), summed + label_loss
        # Under x64 a user's head may widen what passes through it.
        return jax.tree.map(lambda new, old: new.astype(old.dtype), moved, carry)

    return jax.lax.fori_loop(0, steps.n_used, step, (free, state, jnp.float32(0)))
