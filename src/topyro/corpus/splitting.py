"""The one splitter. Every split balances the strata, and keeps each group on one side.

`strata` has a whole number for each document, and -1 for one that is never held out. `groups` has
one too, or is None where every document stands alone.
"""

import numpy as np

NO_FOLD = -1


def hold_out(
    rng: np.random.Generator,
    strata: np.ndarray,
    share: float,
    groups: np.ndarray | None = None,
) -> np.ndarray:
    """Mark about `share` of each stratum, but never its last group."""
    unit_of, unit_strata = _units(strata, groups)
    units = _shuffled_by_stratum(rng, unit_strata)
    # Systematic sampling along the sorted strata also balances those that are tiny.
    picked = np.diff(np.floor(np.arange(len(units) + 1) * share + rng.random())) > 0
    picked[np.unique(unit_strata[units], return_index=True)[1]] = False
    return _sparing_last(np.isin(unit_of, units[picked]), strata, unit_of)


def hold_out_by_content(
    fingerprints: np.ndarray,
    strata: np.ndarray,
    share: float,
    groups: np.ndarray | None = None,
) -> np.ndarray:
    """As `hold_out`, but in each stratum the groups that come first by their fingerprints.

    No seed moves this split, and adding or dropping documents moves it little.
    """
    unit_of, unit_strata = _units(strata, groups)
    keys = np.zeros(len(unit_strata), np.uint64)
    np.maximum.at(keys, unit_of, fingerprints)
    # The largest of several fingerprints is not uniform, but its lower half is.
    units = np.lexsort((keys & np.uint64(2**32 - 1), unit_strata))
    units = units[unit_strata[units] >= 0]
    _, first, sizes = np.unique(unit_strata[units], return_index=True, return_counts=True)
    quotas = np.minimum(np.diff(np.rint(np.cumsum(sizes) * share), prepend=0), sizes - 1)
    picked = np.arange(len(units)) - first.repeat(sizes) < quotas.repeat(sizes)
    return _sparing_last(np.isin(unit_of, units[picked]), strata, unit_of)


def assign_folds(
    rng: np.random.Generator, strata: np.ndarray, n_folds: int, groups: np.ndarray | None = None
) -> np.ndarray:
    """Each document's fold, from 0, or `NO_FOLD` where its whole group is in no stratum."""
    unit_of, unit_strata = _units(strata, groups)
    units = _shuffled_by_stratum(rng, unit_strata)
    folds = np.full(len(unit_strata), NO_FOLD)
    folds[units] = np.arange(len(units)) % n_folds
    return folds[unit_of]


def _units(strata: np.ndarray, groups: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Each document's unit, which is its group, and each unit's stratum: the last that it has."""
    if groups is None:
        return np.arange(len(strata)), strata
    found, unit_of = np.unique(groups, return_inverse=True)
    unit_strata = np.full(len(found), -1)
    np.maximum.at(unit_strata, unit_of, strata)
    return unit_of, unit_strata


def _sparing_last(held: np.ndarray, strata: np.ndarray, unit_of: np.ndarray) -> np.ndarray:
    """A group of several strata may have taken all of one of them, and then goes back."""
    lost = np.setdiff1d(strata[held & (strata >= 0)], strata[~held])
    return held & ~np.isin(unit_of, unit_of[np.isin(strata, lost)])


def _shuffled_by_stratum(rng: np.random.Generator, strata: np.ndarray) -> np.ndarray:
    units = rng.permutation(np.flatnonzero(strata >= 0))
    return units[np.argsort(strata[units], kind="stable")]
