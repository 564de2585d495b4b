"""Checks of the options that models, heads, transforms and methods hold."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np


def check_whole(name: str, value: Any, minimum: int = 1) -> None:
    """Require a whole number of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")


def check_number(
    name: str, value: Any, low: float = 0.0, high: float = np.inf, *, allow_low: bool = False
) -> None:
    """Require a finite number above `low`, or equal to it if allowed, and at most `high`."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else np.nan
    if (
        not (np.isfinite(number) and (number >= low if allow_low else number > low))
        or number > high
    ):
        bounds = f"{'of at least' if allow_low else 'above'} {low:g}"
        bounds += f" and at most {high:g}" if np.isfinite(high) else ""
        raise ValueError(f"{name} must be a number {bounds}, not {value!r}.")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Require one of `choices`."""
    if not isinstance(value, str | bool | np.bool_ | None) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
