"""The outer loop of every method: history, progress, checkpoints and the check for NaN."""

import math
import time
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from tqdm import tqdm

from topyro.inference import runtime
from topyro.inference.runtime.checkpoints import Saved, read_state, write_state

State = TypeVar("State")
History = list[dict[str, Any]]

# A state is saved once the work since the last save has taken this many times as long as that save.
_WORK_PER_SAVE = 10


class Outcome(NamedTuple, Generic[State]):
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
) -> Outcome[State]:
    """Run `step(state, iteration) -> (state, numbers to record)` until `done(history)`.

    For a checkpoint to resume to the same result, `state` is a pytree of arrays and numbers with a
    fixed structure, and `step` draws its randomness from `state` or from `iteration` alone.
    """
    settings = runtime.current()
    path = settings.checkpoints.next_path() if settings.checkpoints else None
    history: History = []
    if path is not None and path.exists():
        state, history = read_state(path, state)
    next_save = 0.0
    finished = bool(history) and done(history)
    bar = tqdm(desc=stage, total=max_iter, initial=len(history), disable=not settings.verbose)
    with bar:
        while not finished and len(history) < max_iter:
            state, numbers = step(state, len(history))
            numbers = {name: float(value) for name, value in numbers.items()}
            _check_finite(numbers, stage, len(history))
            history.append({"stage": stage, "iteration": len(history), **numbers})
            finished = done(history)
            began = time.monotonic()
            if path is not None and (began >= next_save or finished or len(history) == max_iter):
                write_state(path, Saved(state, history))
                next_save = time.monotonic() + _WORK_PER_SAVE * (time.monotonic() - began)
            bar.set_postfix(numbers, refresh=False)
            bar.update()
        bar.total = len(history)
    return Outcome(state, history, finished)


def _check_finite(numbers: dict[str, float], stage: str, iteration: int) -> None:
    for name, value in numbers.items():
        if not math.isfinite(value):
            raise FloatingPointError(
                f"The {name} became {value} in iteration {iteration} of {stage}. Try larger "
                "priors or a smaller step size, and check any head of your own for NaN."
            )
