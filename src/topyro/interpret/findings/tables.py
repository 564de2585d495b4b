"""Tests of topics' shares, laid out with one row for each topic and term.

A question is asked once. Merged topics get further rows, numbered -1, -2 and so on, and so does a
term of several columns. Those rows are the ones that count in the adjustment.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.stats.multitest import multipletests

from topyro.evaluation.regression import Estimates, compare, over_draws
from topyro.evaluation.signal import are_mirrored
from topyro.interpret.findings.evidence import Evidence

Merges = Sequence[list[int]]


def holm(p_values: np.ndarray, mirrored: bool = False) -> np.ndarray:
    """Adjusted over the tests that were made. `mirrored` says that two rows are the same tests."""
    return _adjusted(p_values, "holm-sidak", mirrored)


def false_discovery_rates(p_values: np.ndarray, mirrored: bool = False) -> np.ndarray:
    """Benjamini and Hochberg's q-values, over the same tests as `holm`."""
    return _adjusted(p_values, "fdr_bh", mirrored)


def _adjusted(p_values: np.ndarray, method: str, mirrored: bool = False) -> np.ndarray:
    distinct = p_values[:1] if mirrored else p_values
    adjusted, made = distinct.copy(), ~np.isnan(distinct)
    if made.any():
        with np.errstate(divide="ignore"):
            adjusted[made] = multipletests(distinct[made], method=method)[1]
    return np.broadcast_to(adjusted, p_values.shape)


def numbered(n_topics: int, merges: Merges) -> dict[int, list[int]]:
    """The topics that each number in the column `topic` stands for."""
    return {k: [k] for k in range(n_topics)} | {-k: line for k, line in enumerate(merges, 1)}


def by_class(
    evidence: Evidence, members: np.ndarray, classes: Sequence[Any], merges: Merges = ()
) -> pd.DataFrame:
    """Each class against the other documents. `members` is documents x classes."""
    evidence = _with_sums(evidence, merges)
    shares, weights, clusters = evidence.outcomes(), evidence.weights, evidence.clusters
    means, tests = [], []
    for inside in members.T:
        mean, test = compare(shares, inside, weights, clusters, evidence.noise())
        test = over_draws(test, evidence.n_draws)
        if 0 < evidence.stored.mean() < 1 and not np.isnan(test.error).all():
            from topyro.interpret.findings.design import with_reader

            design = with_reader(np.column_stack([np.ones(len(inside)), inside]), evidence)
            test = evidence.regress(design, np.eye(3)[1:2])
        means.append(mean.reshape(2, evidence.n_draws, -1).mean(axis=1))
        tests.append(test)
    found = Estimates(*map(np.vstack, zip(*tests, strict=True)))
    inside, outside = np.stack(means, axis=1)
    return as_table(found, classes, len(shares), are_mirrored(members), merges).assign(
        share=inside.ravel(),
        share_elsewhere=outside.ravel(),
        n_in_class=members.sum(axis=0).repeat(inside.shape[1]),
    )


def by_term(
    evidence: Evidence,
    matrix: np.ndarray,
    terms: Sequence[Any],
    merges: Merges = (),
    blocks: Mapping[str, list[int]] | None = None,
) -> pd.DataFrame:
    """The coefficients of the columns after the intercept, as many as there are `terms`.

    Each of the `blocks` of columns gets a joint test, which has no estimate.
    """
    evidence, contrasts = _with_sums(evidence, merges), np.eye(matrix.shape[1])
    found = evidence.regress(matrix, contrasts[1 : 1 + len(terms)])
    if not blocks:
        return as_table(found, terms, len(matrix), merges=merges)
    joint = evidence.joint_tests(matrix, [contrasts[columns] for columns in blocks.values()])
    none = np.full_like(joint, np.nan)
    found = Estimates(*map(np.vstack, zip(found, (none, none, none, joint), strict=True)))
    table = as_table(found, [*terms, *blocks], len(matrix), merges=merges)
    parts = {row: np.array(each) - 1 for row, each in enumerate(blocks.values(), len(terms))}
    p_adjusted, q_value = _in_two_steps(_counted(found.p_value, merges), parts)
    whole = {terms[column - 1]: name for name, columns in blocks.items() for column in columns}
    part_of = [whole.get(term, "") for term in table["term"]]
    return table.assign(p_adjusted=p_adjusted.ravel(), q_value=q_value.ravel(), part_of=part_of)


def as_table(
    found: Estimates,
    terms: Sequence[Any],
    n_documents: int,
    mirrored: bool = False,
    merges: Merges = (),
) -> pd.DataFrame:
    """The columns that every table of effects has, but for the topics' words."""
    margin, counted = found.margin, _counted(found.p_value, merges)
    lines = numbered(found.estimate.shape[1] - len(merges), merges)
    table = pd.DataFrame(
        {
            "topic": np.tile(list(lines), len(terms)),
            "term": np.array(terms, dtype=object).repeat(len(lines)),
            "estimate": found.estimate.ravel(),
            "low": (found.estimate - margin).ravel(),
            "high": (found.estimate + margin).ravel(),
            "p_value": found.p_value.ravel(),
            "p_adjusted": holm(counted, mirrored).ravel(),
            "q_value": false_discovery_rates(counted, mirrored).ravel(),
            "n_documents": n_documents,
        }
    )
    if merges:
        table["merged"] = [listed(line) for line in lines.values()] * len(terms)
    return table


def listed(line: list[int]) -> str:
    """A cell of the column `merged`."""
    return "+".join(map(str, line)) if len(line) > 1 else ""


def without_parts(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of `table`, but for those of topics whose sum it has."""
    sums = table.loc[table["topic"] < 0, "merged"] if "merged" in table else []
    return table[~table["topic"].isin([int(k) for cell in set(sums) for k in cell.split("+")])]


def _with_sums(evidence: Evidence, merges: Merges) -> Evidence:
    lines = numbered(evidence.proportions.shape[-1], merges)
    return evidence.summed(list(lines.values())) if merges else evidence


def _counted(p_values: np.ndarray, merges: Merges) -> np.ndarray:
    """With NaN for the topics whose sum is tested in their place."""
    parts = [topic for line in merges for topic in line]
    return np.where(np.isin(np.arange(p_values.shape[1]), parts), np.nan, p_values)


def _in_two_steps(
    p_values: np.ndarray, parts: dict[int, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Adjusted p-values and q-values, where `parts` gives the rows of each joint test's columns.

    A column is a finding only if its joint test is one, and within that test's share of the error
    rate. So unlike in Holm's method, a joint test that passes leaves its share to no other test.
    """
    family, is_single = p_values.copy(), np.ones(p_values.shape, bool)
    for joint, rows in parts.items():
        family[rows], is_single[joint] = np.nan, False
    made = np.flatnonzero(~np.isnan(family))
    made, m = made[np.argsort(family.flat[made])], len(made)
    left = m - np.cumsum(is_single.flat[made]) + is_single.flat[made]
    adjusted, ranks = np.full((2, *family.shape), np.nan)
    adjusted.flat[made] = np.maximum.accumulate(_sidak(family.flat[made], left))
    ranks.flat[made] = np.arange(1, m + 1)
    q_values = false_discovery_rates(family).copy()
    for joint, rows in parts.items():
        # Where the joint test is right, one of its columns is not 0, and needs no allowance.
        within = _sidak(p_values[rows], len(rows) - 1)
        adjusted[rows] = np.maximum(adjusted[joint], _sidak(within, max(m, 1)))
        q_values[rows] = np.maximum(q_values[joint], (within * m / ranks[joint]).clip(0, 1))
    return adjusted, q_values


def _sidak(p_values: np.ndarray, n_tests: Any) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return -np.expm1(n_tests * np.log1p(-p_values))
