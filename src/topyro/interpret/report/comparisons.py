"""How topics differ between groups and move with a date, by the tests of `effects`."""

import numpy as np
import pandas as pd

from topyro.corpus.columns import in_days
from topyro.evaluation.regression import FEWEST_UNITS, LEVEL
from topyro.interpret.findings.evidence import Evidence
from topyro.interpret.findings.tables import by_class
from topyro.interpret.report.columns import Column, periods
from topyro.interpret.report.differences import effects_record, slopes
from topyro.interpret.report.given import Given
from topyro.interpret.report.records import Record, short
from topyro.interpret.report.shown import Shown

# A date gets two tables of tests, which share the chance of a false finding.
_DATE_LEVEL = LEVEL / 2


def group_record(given: Given, shown: Shown, column: Column) -> Record:
    """Each group against the other documents."""
    evidence, values = _usable(given, shown, column)
    names = list(values.cat.categories)
    members = values.cat.codes.to_numpy()[:, None] == np.arange(len(names))
    table = by_class(evidence, members, range(len(names)))
    return effects_record(table, shown, _unit(given), members) | {
        "name": column.name,
        "words": shown.measured_words(evidence),
        "names": names,
    }


def trend_record(given: Given, shown: Shown, column: Column) -> Record:
    """Each topic's straight line through the dates, and its mean share in each period."""
    evidence, dates = _usable(given, shown, column)
    places, names = periods(dates)
    members = places[:, None] == np.arange(len(names))
    by_period = by_class(evidence, members, range(len(names)))
    peaks = effects_record(by_period, shown, _unit(given), members, _DATE_LEVEL)
    clear = {(row["topic"], row["term"]) for row in peaks["rows"] if row["clear"]}
    means, margins = _means(evidence, members)
    shares = {
        topic: [
            _period(mean, margin, (topic, period) in clear)
            for period, (mean, margin) in enumerate(zip(means[:, i], margins[:, i], strict=True))
        ]
        for i, topic in enumerate(shown.numbers)
    }
    days = in_days(dates).to_numpy(float)
    lines = slopes(evidence, days / (np.ptp(days) or 1))
    record = peaks | {"rows": [], "tests": 0, "found": 0}
    if lines is not None:
        record = effects_record(lines, shown, _unit(given), level=_DATE_LEVEL)
    sizes = zip(names, members.sum(axis=0).tolist(), strict=True)
    return record | {
        "name": column.name,
        "words": shown.measured_words(evidence),
        "periods": [{"name": name, "n": n} for name, n in sizes],
        "shares": shares,
        "peaks": [row for row in peaks["rows"] if row["clear"]],
    }


def _usable(given: Given, shown: Shown, column: Column) -> tuple[Evidence, pd.Series]:
    missing = column.values.isna().to_numpy()[given.evidence.rows]
    evidence = given.evidence.without(missing, f"have no value in {column.name!r}")
    evidence.warn_of_few_clusters()
    return shown.to_test(evidence), column.values.iloc[evidence.rows]


def _unit(given: Given) -> str:
    return "document" if given.target is None else "unseen document"


def _means(evidence: Evidence, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Periods x topics, and half the width of each interval. NaN marks too few documents."""
    means, margins = np.full((2, members.shape[1], evidence.proportions.shape[1]), np.nan)
    for period, inside in enumerate(members.T):
        some = evidence.take(inside)
        if len(np.unique(some.clusters)) >= FEWEST_UNITS:
            one = np.ones((len(some.rows), 1))
            found = some.regress(one, one[:1])
            means[period], margins[period] = found.estimate[0], found.margin[0]
    return means, margins


def _period(mean: float, margin: float, clear: bool) -> Record | None:
    if np.isnan(margin):
        return None
    low, mean, high = np.clip([mean - margin, mean, mean + margin], 0, 1)
    return {"share": short(mean), "low": short(low), "high": short(high), "clear": clear}
