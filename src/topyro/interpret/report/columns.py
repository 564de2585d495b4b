"""The date and the group of each document, checked, and dates cut into periods."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from topyro.corpus.columns import convert
from topyro.corpus.labels import order_by_value
from topyro.corpus.notation import Notation
from topyro.interpret.report.records import round_step
from topyro.io.kept import as_text
from topyro.io.problems import quoted

_MOST_GROUPS = 200
_MOST_PERIODS, _FEWEST_PERIODS = 30, 4
_DOCUMENTS_OF_A_PERIOD = 25
_YEAR = 365.25
# From the finest: pandas' name for a period, how to write its start, its own name, and its days.
_CALENDAR = {
    "h": ("%Y-%m-%d %H:00", "hour", 1 / 24),
    "D": ("%Y-%m-%d", "day", 1),
    "W": ("week of %Y-%m-%d", "week", 7),
    "M": ("%Y-%m", "month", _YEAR / 12),
    "Q": ("%Y Q%q", "quarter", _YEAR / 4),
    "Y": ("%Y", "year", _YEAR),
}


class Column(NamedTuple):
    """A column's name, its values with NaN for none, and each for a caption or None."""

    name: str
    values: pd.Series
    texts: np.ndarray


class Periods(NamedTuple):
    """Each date's period, the periods' names, and their length in words and in days or numbers."""

    places: np.ndarray
    names: list[str]
    step: str
    length: float


def group_column(given: Any, n_documents: int) -> Column:
    """The column `by`. Its values are the texts, as a factor in the order of the page."""
    cells = _cells(given, "by", n_documents)
    texts = as_text(cells).to_numpy()
    levels = pd.Series(texts).dropna().unique()
    name = "group" if cells.name is None else str(cells.name)
    if not 2 <= len(levels) <= _MOST_GROUPS:
        raise ValueError(
            f"The column to compare by, {quoted(name)}, has {len(levels):,} different value(s), "
            f"and a comparison takes from 2 to {_MOST_GROUPS}. Is it the right column?"
        )
    order = order_by_value(levels) or np.argsort(levels.astype(str))
    notes = np.array([text and f"{name}: {text}" for text in texts], dtype=object)
    return Column(name, pd.Series(pd.Categorical(texts, list(levels[order]))), notes)


def date_column(given: Any, n_documents: int) -> Column:
    """The column `dates`, as times or as numbers such as years."""
    cells = _cells(given, "dates", n_documents)
    name = "date" if cells.name is None else str(cells.name)
    # Periods follow the calendar of the dates' own zone.
    local = cells.dt.tz_localize(None) if isinstance(cells.dtype, pd.DatetimeTZDtype) else cells
    values = convert(local.rename(name), Notation())
    if values.dtype.kind not in "Mf" and values.notna().any():
        raise ValueError(
            f"The column of dates, {quoted(name)}, holds {quoted(values.dropna().iloc[0])}, which "
            "is no date or number. Write dates as 2024-01-31."
        )
    if values.nunique() < 2:
        raise ValueError(f"The column of dates, {quoted(name)}, needs two different dates or more.")
    return Column(name, values, as_text(cells).to_numpy())


def label_notes(labels: Any, n_documents: int) -> np.ndarray:
    """Labels for the captions of a model that has none."""
    cells = _cells(np.asarray(labels, dtype=object).ravel(), "labels", n_documents)
    return np.array([text and f"labelled {text}" for text in as_text(cells)], dtype=object)


def periods(dates: pd.Series) -> Periods:
    """Equal steps, as fine as the documents allow."""
    most = int(np.clip(len(dates) // _DOCUMENTS_OF_A_PERIOD, _FEWEST_PERIODS, _MOST_PERIODS))
    if dates.dtype.kind != "M":
        return _ranges(dates.to_numpy(float), most)
    # Dates that are all the first of a month must not be shown by the week.
    gap = dates.drop_duplicates().sort_values().diff().min()
    # pandas has periods only for the years that its nanoseconds reach.
    has_periods = dates.between(pd.Timestamp("1678"), pd.Timestamp("2261")).all()
    for unit, (pattern, step, days) in _CALENDAR.items() if has_periods else ():
        found = dates.dt.to_period(unit)
        first, last = found.min(), found.max()
        too_fine = gap >= 2 * (first.end_time - first.start_time)
        if last.ordinal - first.ordinal < most and not too_fine:
            steps = pd.period_range(first, last)
            starts = steps.start_time if unit == "W" else steps
            places = found.astype("int64").to_numpy() - first.ordinal
            return Periods(places, list(starts.strftime(pattern)), step, days)
    years = _ranges(dates.dt.year.to_numpy(float), most)
    step = "year" if years.length == 1 else f"{years.length:.12g} years"
    return years._replace(step=step, length=_YEAR * years.length)


def _ranges(values: np.ndarray, most: int) -> Periods:
    is_whole = bool((values == np.round(values)).all())
    step = round_step(np.ptp(values) / (most - 1))
    step = max(step, 1) if is_whole else step
    places = np.floor(values / step + 1e-9)
    starts = np.arange(places.min(), places.max() + 1) * step
    width = step - 1 if is_whole else step
    names = [f"{low:.12g} to {low + width:.12g}" if width else f"{low:.12g}" for low in starts]
    return Periods((places - places.min()).astype(int), names, f"step of {step:.12g}", step)


def _cells(given: Any, argument: str, n_documents: int) -> pd.Series:
    if isinstance(given, str | dict | set) or np.ndim(given) != 1:
        raise TypeError(
            f"{argument} takes a column with a value for each document, such as frame['day']."
        )
    cells = pd.Series(given, name=getattr(given, "name", None)).reset_index(drop=True)
    if len(cells) != n_documents:
        raise ValueError(
            f"There are {n_documents} documents but {len(cells)} values in {argument}."
        )
    return cells
