"""Tests of topics' shares, laid out with one row for each topic and term."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.stats.multitest import multipletests

from topyro.evaluation.regression import Estimates, compare, over_draws
from topyro.interpret.findings.evidence import Evidence


def holm(p_values: np.ndarray, mirrored: bool = False) -> np.ndarray:
    """Adjusted over the tests that were made. `mirrored` says that two rows are the same tests."""
    distinct = p_values[:1] if mirrored else p_values
    adjusted, made = distinct.copy(), ~np.isnan(distinct)
    if made.any():
        with np.errstate(divide="ignore"):
            adjusted[made] = multipletests(distinct[made], method="holm-sidak")[1]
    return np.broadcast_to(adjusted, p_values.shape)


def are_mirrored(members: np.ndarray) -> bool:
    """Whether there are two classes, each of which is the other's rest."""
    return members.shape[1] == 2 and bool((members[:, 0] != members[:, 1]).all())


def by_class(evidence: Evidence, members: np.ndarray, classes: Sequence[Any]) -> pd.DataFrame:
    """Each class against the other documents. `members` is documents x classes."""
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
    return as_table(found, classes, len(shares), are_mirrored(members)).assign(
        share=inside.ravel(),
        share_elsewhere=outside.ravel(),
        n_in_class=members.sum(axis=0).repeat(inside.shape[1]),
    )


def by_term(evidence: Evidence, matrix: np.ndarray, terms: Sequence[Any]) -> pd.DataFrame:
    """The coefficients of the columns after the intercept, as many as there are `terms`."""
    contrasts = np.eye(matrix.shape[1])[1 : 1 + len(terms)]
    return as_table(evidence.regress(matrix, contrasts), terms, len(matrix))


def as_table(
    found: Estimates, terms: Sequence[Any], n_documents: int, mirrored: bool = False
) -> pd.DataFrame:
    """The columns that every table of effects has, but for the topics' words."""
    n_topics, margin, p_values = found.estimate.shape[1], found.margin, found.p_value
    return pd.DataFrame(
        {
            "topic": np.tile(np.arange(n_topics), len(terms)),
            "term": np.array(terms, dtype=object).repeat(n_topics),
            "estimate": found.estimate.ravel(),
            "low": (found.estimate - margin).ravel(),
            "high": (found.estimate + margin).ravel(),
            "p_value": p_values.ravel(),
            "p_adjusted": holm(p_values, mirrored).ravel(),
            "n_documents": n_documents,
        }
    )
