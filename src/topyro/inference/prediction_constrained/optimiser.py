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
from topyro.inference.prediction_constrained.objective import Minibatch, Parameters, Problem

Loss = Callable[[Parameters, Problem, Minibatch, Array], tuple[Array, Array]]

RATES = Parameters(
    log_smoothing=0.03,
    log_prior=0.03,
    damping=0.01,
    rarity_weight=0.03,
    word_offsets=0.05,
    log_scale=0.01,
    length_power=0.01,
    class_offsets=0.04,
    head=0.04,
    prevalence=0.02,
    transform=0.1,
    topic_shift=0.05,
)
_BOUNDS = Parameters(
    log_smoothing=(-6.0, 1.0),
    log_prior=(-5.0, 4.0),
    damping=(0.0, 1.0),
    rarity_weight=(-2.0, 2.0),
    word_offsets=(-5.0, 3.0),
)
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


def _adam_slow_on_rare_words(is_word: Any, gradient: Any, state: Any, _: Any) -> tuple[Any, Any]:
    """Adam alone would shift a word seen twice as fast as one seen in every batch."""
    moves, state = _ADAM.update(gradient, state)
    if state.nu.topic_shift is None:
        return moves, state
    spread = jnp.sqrt(state.nu.topic_shift)
    typical = jnp.sqrt(state.nu.topic_shift.mean(where=is_word > 0))
    return moves._replace(
        topic_shift=moves.topic_shift * spread / (spread + typical + 1e-30)
    ), state


def _optimiser(problem: Problem, schedule: Schedule, free: Parameters) -> Any:
    names = [name for name, value in free._asdict().items() if value is not None]
    by_name = {name: optax.scale(-getattr(RATES, name)) for name in names}
    if free.head is not None:
        in_units = optax.stateless(
            lambda moves, _: moves._replace(
                head=jax.tree.map(jnp.multiply, moves.head, problem.head_sizes)
            )
        )
        by_name["head"] = optax.chain(in_units, by_name["head"])
    return optax.chain(
        optax.GradientTransformation(
            _ADAM.init, partial(_adam_slow_on_rare_words, problem.is_word)
        ),
        optax.multi_transform(by_name, Parameters(**{name: name for name in names})),
        optax.scale_by_schedule(schedule),
    )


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


def initial_state(problem: Problem, free: Parameters) -> optax.OptState:
    """The optimiser's state for the parameters that a stage moves. It is all zeros."""
    shapes = _first_state.eval_shape(problem, free)
    return jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)


@jax.jit
def _first_state(problem: Problem, free: Parameters) -> optax.OptState:
    return _optimiser(problem, Schedule(1, 1, 1), free).init(free)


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
    optimiser, totals = _optimiser(problem, controls.schedule, free), tables.sum(axis=1)
    hidden = jnp.round(256 * controls.dropout)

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
        moves, state = optimiser.update(gradient, state)
        bounded = (
            value if value is None or bounds is None else jnp.clip(value, *bounds)
            for value, bounds in zip(optax.apply_updates(free, moves), _BOUNDS, strict=True)
        )
        # Under x64 a user's head may widen what passes through it.
        moved = Parameters(*bounded), state, summed + label_loss
        return jax.tree.map(lambda new, old: new.astype(old.dtype), moved, carry)

    return jax.lax.fori_loop(0, steps.n_used, step, (free, state, jnp.float32(0)))
