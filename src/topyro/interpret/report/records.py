"""The plain values in which the page's data is written."""

import json
from typing import Any

import numpy as np

from topyro.interpret.fitted import largest

Record = dict[str, Any]


def short(value: Any, digits: int = 3) -> float:
    """A few significant digits, which is no fewer than the page shows."""
    return float(f"{value:.{digits}g}")


def heaviest(weights: np.ndarray, n: int, faintest: float) -> list[tuple[int, float]]:
    """The positions and values of the largest weights, without the faint ones after the first."""
    best = enumerate(largest(weights, n).tolist())
    return [(i, short(weights[i])) for rank, i in best if not rank or weights[i] >= faintest]


def size_of(value: Any) -> int:
    """The bytes that `value` takes in the page, where each sign of markup is a six-byte escape."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return len(text.encode(errors="replace")) + 5 * sum(map(text.count, "<>&'"))


def round_step(least: float) -> float:
    """The smallest of 1, 2 or 5 times a power of ten that is at least `least`."""
    unit = 10.0 ** np.floor(np.log10(least)) if least > 0 else 1.0
    return float(unit * next(n for n in (1, 2, 5, 10) if n * unit >= least * (1 - 1e-9)))
