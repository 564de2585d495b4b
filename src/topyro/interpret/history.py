"""A fit's history as curves, whatever its method recorded."""

from collections import Counter
from numbers import Real
from typing import Any, NamedTuple

_PREFERRED = ("objective", "log_joint", "validation_loss")


class Curve(NamedTuple):
    """One unbroken run of a stage. `steps` are positions in the whole history."""

    stage: str
    steps: list[int]
    values: list[float]


def curves(history: list[dict[str, Any]]) -> dict[str, list[Curve]]:
    """The runs of each recorded number, with the most telling number first."""
    runs: dict[str, dict[str, Curve]] = {}
    for step, (record, run) in enumerate(zip(history, _run_names(history), strict=True)):
        for name, value in record.items():
            if name != "iteration" and isinstance(value, Real):
                curve = runs.setdefault(name, {}).setdefault(run, Curve(run, [], []))
                curve.steps.append(step)
                curve.values.append(float(value))
    names = [name for name in _PREFERRED if name in runs] + list(runs)
    return {name: list(runs[name].values()) for name in names}


def _run_names(history: list[dict[str, Any]]) -> list[str]:
    """Each record's stage, with the number of its run where the stage ran more than once."""
    n_runs: Counter[str] = Counter()
    runs, previous = [], None
    for step, record in enumerate(history):
        stage, iteration = str(record.get("stage", "")), record.get("iteration", step)
        if previous is None or stage != previous[0] or iteration <= previous[1]:
            n_runs[stage] += 1
        previous = stage, iteration
        runs.append((stage, n_runs[stage]))
    return [f"{stage} (run {run})" if n_runs[stage] > 1 else stage for stage, run in runs]
