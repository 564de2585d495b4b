"""The outer loop of every method: history, progress, checkpoints and the check for NaN."""

import math
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from topyro import progress
from topyro.inference.runtime.checkpoints import Saved
from topyro.inference.runtime.settings import current

State = TypeVar("State")
History = list[dict[str, Any]]


class Iterated(NamedTuple, Generic[State]):
    """The last state, a record for each iteration, and whether the loop stopped by its own test."""

    state: State
    history: History
    converged: bool


def iterate(
    step: Callable[[State, int], tuple[State, dict[str, Any]]],
    state: State,
    *,
    max_iter: int,
    stage: str,
    done: Callable[[History], bool] = lambda history: False,
    share: float = 1.0,
) -> Iterated[State]:
    """Run `step(state, iteration) -> (state, numbers to record)` until `done(history)`.

    For a checkpoint to resume to the same result, `state` is a pytree of arrays and numbers with a
    fixed structure, and `step` draws its randomness from `state` or from `iteration` alone. In a
    sharded fit, every process must run the same loops, for the same number of iterations. `share`
    is the loop's part of the work that is left, for the progress bar.
    """
    if not max_iter:
        return Iterated(state, [], False)
    settings = current()
    checkpoint = settings.checkpoints.next_loop() if settings.checkpoints else None
    state, history = checkpoint.resume(state) if checkpoint else Saved(state, [])
    finished = bool(history) and done(history)
    with progress.stage(stage, share):
        while not finished and len(history) < max_iter:
            state, numbers = step(state, len(history))
            numbers = {name: float(value) for name, value in numbers.items()}
            _check_finite(numbers, stage, len(history))
            history.append({"stage": stage, "iteration": len(history), **numbers})
            finished = done(history)
            if checkpoint:
                checkpoint.offer(Saved(state, history), finished or len(history) == max_iter)
            _show(numbers, len(history), max_iter)
    return Iterated(state, history, finished)


def _show(numbers: dict[str, float], n_done: int, max_iter: int) -> None:
    values = "".join(f", {name}={value:.4g}" for name, value in numbers.items())
    progress.reach(n_done / max_iter, f"{n_done}/{max_iter}{values}")


def _check_finite(numbers: dict[str, float], stage: str, iteration: int) -> None:
    for name, value in numbers.items():
        if not math.isfinite(value):
            raise FloatingPointError(
                f"The {name} became {value} in iteration {iteration} of {stage}. Try larger "
                "priors or a smaller step size, and check any part or program of your own for NaN."
            )
