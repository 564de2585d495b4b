"""Bounds that correct code misses once in 10,000 runs, so that a test may check several."""

from contextlib import suppress

import numpy as np
import pytest
from scipy import stats

RISK = 1e-4


def most_by_chance(n_runs, rate=0.05):
    """The largest share of `n_runs` in which something that has this rate may happen."""
    return stats.binom.isf(RISK, n_runs, rate) / n_runs


def most_misses(n_tables):
    """The largest mean share of 95% intervals that may miss, where those of a table are related.

    Each table counts as three independent intervals, which is fewer than any test's table holds.
    """
    return most_by_chance(3 * n_tables)


def most_errors(n_comparisons, n_batches=None):
    """How many standard errors the worst estimate may be off, if `n_batches` gave each error."""
    tail = RISK / 2 / n_comparisons
    return stats.norm.isf(tail) if n_batches is None else stats.t.isf(tail, n_batches - 1)


def passes_on_some_draw(check):
    """Call `check(rng)` until it passes, at most five times.

    This is for what the product says of random labels. Up to 15% of them give a finding by chance,
    but a leak gives one every time. The rate itself has tests of its own.
    """
    for seed in range(4):
        with suppress(AssertionError, pytest.fail.Exception):
            return check(np.random.default_rng(seed))
    return check(np.random.default_rng(4))
