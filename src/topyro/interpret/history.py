"""A fit's history as curves, whatever its method recorded."""

from numbers import Real
from typing import Any, NamedTuple

_PREFERRED = ("objective", "log_joint", "held_out_loss")


class Curve(NamedTuple):
    """One unbroken run of a stage. `steps` are positions in the whole history."""

    stage: str
    steps: list[int]
    values: list[float]


def curves(history: list[dict[str, Any]]) -> dict[str, list[Curve]]:
    """The runs of each recorded number, with the most telling number first."""
    runs: dict[str, dict[int, Curve]] = {}
    run, previous = 0, None
    for step, record in enumerate(history):
        stage, iteration = str(record.get("stage", "")), record.get("iteration", step)
        if previous is not None and (stage != previous[0] or iteration <= previous[1]):
            run += 1
        previous = stage, iteration
        for name, value in record.items():
            if name != "iteration" and isinstance(value, Real):
                curve = runs.setdefault(name, {}).setdefault(run, Curve(stage, [], []))
                curve.steps.append(step)
                curve.values.append(float(value))
    names = [name for name in _PREFERRED if name in runs] + list(runs)
    return {name: list(runs[name].values()) for name in names}
