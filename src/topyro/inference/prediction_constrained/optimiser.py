"""Adam on the objective, with a rate and bounds for each parameter."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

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


def _adam_slow_on_rare_words(gradient: Any, state: Any, _: Any = None) -> tuple[Any, Any]:
    """Adam alone would shift a word seen twice as fast as one seen in every batch."""
    moves, state = _ADAM.update(gradient, state)
    if state.nu.topic_shift is None:
        return moves, state
    spread, typical = jnp.sqrt(state.nu.topic_shift), jnp.sqrt(state.nu.topic_shift.mean())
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
        optax.GradientTransformation(_ADAM.init, _adam_slow_on_rare_words),
        optax.multi_transform(by_name, Parameters(**{name: name for name in names})),
        optax.scale_by_schedule(schedule),
    )


@jax.jit
def initial_state(problem: Problem, schedule: Schedule, free: Parameters) -> optax.OptState:
    """The optimiser's state for the parameters that a stage moves."""
    return _optimiser(problem, schedule, free).init(free)


@partial(jax.jit, static_argnums=0, donate_argnums=(1, 2))
def step(
    loss: Loss,
    free: Parameters,
    state: optax.OptState,
    fixed: Parameters,
    problem: Problem,
    data: Minibatch,
    schedule: Schedule,
    word_weight: Array,
) -> tuple[Parameters, optax.OptState, Array]:
    """One step on `free`. Also returns the label loss before it."""
    gradient, label_loss = jax.grad(
        lambda free: loss(fixed.updated(free), problem, data, word_weight), has_aux=True
    )(free)
    moves, state = _optimiser(problem, schedule, free).update(gradient, state)
    bounded = (
        value if value is None or bounds is None else jnp.clip(value, *bounds)
        for value, bounds in zip(optax.apply_updates(free, moves), _BOUNDS, strict=True)
    )
    return Parameters(*bounded), state, label_loss
