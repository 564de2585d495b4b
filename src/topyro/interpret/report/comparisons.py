"""How topics and labels differ between groups and move with a date, by the tests of `effects`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from statsmodels.stats.proportion import proportion_confint

from topyro.corpus.columns import in_days
from topyro.evaluation.regression import FEWEST_UNITS, LEVEL, Estimates
from topyro.interpret.findings.evidence import Evidence
from topyro.interpret.findings.tables import by_class
from topyro.interpret.report.columns import Column, periods
from topyro.interpret.report.differences import effects_record, slopes
from topyro.interpret.report.given import Given
from topyro.interpret.report.records import Record, short
from topyro.interpret.report.shown import Shown

# A date gets two tables of tests, which share the chance of a false finding.
_DATE_LEVEL = LEVEL / 2
_MOST_LABELLED = 50_000


class _Shares(NamedTuple):
    """What is compared: the topics' shares of a document, or the labels' shares of the documents.

    Attributes:
        evidence: With a column for each.
        values: Each row's group or date.
        numbers: What the page calls each column. Its tables hold them under "topic".
        unit: What to call one of the documents.
        interval: The ends of mean shares, from their estimates and the independent documents.
    """

    evidence: Evidence
    values: pd.Series
    numbers: list[int]
    unit: str
    interval: Callable[[Estimates, int], tuple[np.ndarray, np.ndarray]]


def comparisons(given: Given, shown: Shown, dates: Column | None, by: Column | None) -> Record:
    """The topics' `trend` and `by`, each with the same for the `labels` if any are given."""
    found: Record = {"trend": None, "by": None}
    for name, column, compare in (("trend", dates, _trend_record), ("by", by, _group_record)):
        if column is not None:
            topics, labels = _topic_shares(given, shown, column), _label_shares(given, column)
            found[name] = compare(topics) | {
                "name": column.name,
                "words": shown.measured_words(topics.evidence),
                "labels": labels and compare(labels) | {"name": column.name},
            }
    return found


def _topic_shares(given: Given, shown: Shown, column: Column) -> _Shares:
    missing = column.values.isna().to_numpy()[given.evidence.rows]
    evidence = given.evidence.without(missing, f"have no value in {column.name!r}")
    evidence.warn_of_few_clusters()
    unit = "document" if given.target is None else "unseen document"
    values = column.values.iloc[evidence.rows]
    return _Shares(shown.to_test(evidence), values, shown.numbers, unit, _symmetric)


def _label_shares(given: Given, column: Column) -> _Shares | None:
    """No model has a hand in the labels, so training documents count too."""
    if given.target is None or not given.target.has_classes or given.labels is None:
        return None
    rows = np.flatnonzero(given.labels.known & column.values.notna().to_numpy())
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:_MOST_LABELLED])
    members = given.target.members(given.labels.values[rows]).astype(bool)
    rarer = np.minimum(members.sum(axis=0), (~members).sum(axis=0))
    numbers, n = np.flatnonzero(rarer >= FEWEST_UNITS), len(rows)
    if not len(numbers):
        return None
    evidence = Evidence(
        rows=rows,
        proportions=members[:, numbers].astype(float),
        weights=np.ones(n),
        clusters=given.exposure.duplicates.joined(given.groups)[rows],
        stored=np.zeros(n, bool),
        lengths=np.ones(n),
        token_covariance=np.zeros((len(numbers),) * 2),
    )
    return _Shares(evidence, column.values.iloc[rows], numbers.tolist(), "document", _wilson)


def _group_record(shares: _Shares) -> Record:
    """Each group against the other documents."""
    names = list(shares.values.cat.categories)
    members = shares.values.cat.codes.to_numpy()[:, None] == np.arange(len(names))
    table = by_class(shares.evidence, members, range(len(names)))
    return effects_record(table, shares.numbers, shares.unit, members) | {"names": names}


def _trend_record(shares: _Shares) -> Record:
    """The mean share in each period, and its change in one period along a straight line."""
    evidence, dates, numbers, unit, _ = shares
    places, names, step, length = periods(dates)
    members = places[:, None] == np.arange(len(names))
    by_period = by_class(evidence, members, range(len(names)))
    peaks = effects_record(by_period, numbers, unit, members, _DATE_LEVEL)
    means = [_means(shares, inside) for inside in members.T]
    lines = slopes(evidence, in_days(dates).to_numpy(float) / length)
    record = peaks | {"rows": [], "tests": 0, "found": 0}
    if lines is not None:
        record = effects_record(lines, numbers, unit, level=_DATE_LEVEL)
    sizes = zip(names, members.sum(axis=0).tolist(), strict=True)
    return record | {
        "step": step,
        "periods": [{"name": name, "n": n} for name, n in sizes],
        "shares": {number: [each[i] for each in means] for i, number in enumerate(numbers)},
        "peaks": [row for row in peaks["rows"] if row["clear"]],
    }


def _means(shares: _Shares, inside: np.ndarray) -> list[Record | None]:
    """Each mean share in one period, with its interval, or None for too few documents."""
    some = shares.evidence.take(inside)
    if (n_units := len(np.unique(some.clusters))) < FEWEST_UNITS:
        return [None] * len(shares.numbers)
    one = np.ones((len(some.rows), 1))
    found = some.regress(one, one[:1])
    table = np.vstack([found.estimate, *shares.interval(found, n_units)]).clip(0, 1).T
    return [
        None if np.isnan(low) else {"share": short(mean), "low": short(low), "high": short(high)}
        for mean, low, high in table.round(12)
    ]


def _symmetric(found: Estimates, n_units: int) -> tuple[np.ndarray, np.ndarray]:
    return found.estimate - found.margin, found.estimate + found.margin


def _wilson(found: Estimates, n_units: int) -> tuple[np.ndarray, np.ndarray]:
    """At the effective number of documents. A label that a period lacks is not surely absent."""
    share = found.estimate.round(12).clip(0, 1)
    n = np.maximum(share * (1 - share) / found.error**2, n_units)
    return proportion_confint(share * n, n, LEVEL, "wilson")
