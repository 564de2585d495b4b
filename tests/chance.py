"""Bounds that correct code misses once in 10,000 runs, so that a test may check several."""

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
