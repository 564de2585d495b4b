"""The one conversion of a table's columns, for formulas, covariates, targets and the report."""

import datetime
import re
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from topyro.corpus.labels import spelling_key
from topyro.corpus.notation import (
    Notation,
    in_utc,
    kind_of_text,
    plain_text,
    read_dates,
    read_numbers,
    read_times,
)
from topyro.exceptions import DataFileWarning, warn

# Among numbers or dates these stand for no value. The last are a spreadsheet's errors.
_MISSING = re.compile(r"|\.|na|n/a|nan|nat|null|<na>|\\N|#n/a|#[a-z/0]+[!?]", re.I)
_NUMERAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.I)
_MOST_DIGITS = 15  # what a float holds exactly
_DAY = np.timedelta64(1, "D")
# For each kind of cell: how its text is read, how a typed cell is, and the column's dtype.
_KINDS: dict[str, tuple[Any, Any, str]] = {
    "number": (read_numbers, float, "float64"),
    "date": (read_dates, in_utc, "datetime64[us]"),
    "time": (read_times, lambda span: pd.Timedelta(span) / _DAY, "float64"),
}


def as_frame(table: Any) -> pd.DataFrame:
    """A table of pandas, Polars or Arrow, or a dict of columns, with rows numbered from 0."""
    if not isinstance(table, pd.DataFrame):
        try:
            table = pd.DataFrame(getattr(table, "to_pandas", lambda: table)())
        except (ValueError, TypeError) as error:
            raise ValueError(
                f"Give a DataFrame, or a dict of columns with a value for each document: {error}"
            ) from None
    return table.reset_index(drop=True)


def as_levels(column: pd.Series) -> pd.Series:
    """Any column as a factor: text that is equal for spellings of one value, and else None."""
    cells = zip(column.astype(object), column.isna(), strict=True)
    keys = [None if is_empty else spelling_key(cell) or None for cell, is_empty in cells]
    return pd.Series(keys, column.index, object, column.name)


def convert(column: pd.Series, notation: Notation | None = None) -> pd.Series:
    """A column as what it says: float64, datetime64 in UTC, boolean, categorical, or its text.

    A length of time is a number of days. Text such as "11-Jan-24" or "$1,200" is a date or a
    number. A `notation` says to read the column as a file's cells, where "10" is a number. Without
    one it is a code, since in a DataFrame someone chose to keep it as text or as a category.

    Raises:
        ValueError: If the column can be read in two ways, or holds numbers or dates in most rows
            and something else in others.
    """
    try:
        values = _converted(column, notation)
        if values.dtype.kind == "f" and np.isinf(values).any():
            raise ValueError("a number is infinite; correct or empty that cell.")
    except (ValueError, OverflowError) as error:
        raise ValueError(f"In the column {column.name!r}, {error}") from None
    return values


def in_days(column: pd.Series) -> pd.Series:
    """A converted column, with dates as days since 1970."""
    if column.dtype.kind != "M":
        return column
    days = (column.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / _DAY
    return pd.Series(days, column.index, name=column.name)


def is_missing(cell: Any) -> bool:
    """Whether a cell among numbers or dates holds none."""
    return cell is None or (isinstance(cell, str) and bool(_MISSING.fullmatch(cell.strip())))


def kind_of(cell: Any) -> str:
    """Whether a cell looks like a "number", a "date", a "time" or "text"."""
    match cell:
        case str():
            return kind_of_text(cell)
        case datetime.timedelta() | np.timedelta64():
            return "time"
        case Real() | Decimal():
            return "number"
        case datetime.date() | np.datetime64():
            return "date"
    return "text"


def _converted(column: pd.Series, notation: Notation | None) -> pd.Series:
    # An Arrow dictionary has the type of a categorical too.
    if notation is None and column.dtype.type is pd.CategoricalDtype.type:
        return column if column.dtype == "category" else column.astype(object).astype("category")
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        column = column.dt.tz_convert(None)
    if column.dtype.kind in "iuf":
        return pd.Series(column.to_numpy(float, na_value=np.nan), column.index, name=column.name)
    if column.dtype.kind == "M" and isinstance(column.dtype, np.dtype):
        return column.astype("datetime64[us]")
    cells = column.astype(object).where(column.notna(), None)
    if pd.api.types.infer_dtype(cells) == "boolean":
        return cells.astype("boolean")
    codes, distinct = pd.factorize(pd.Series(map(_plain, cells), dtype=object))
    sizes = pd.Series(np.bincount(codes + 1)[1:], pd.Index(distinct, dtype=object))
    sizes = sizes[~np.array(list(map(is_missing, distinct)), bool)]
    if (kind := _kind_of_column(sizes, notation is None, column.name)) == "text":
        return cells
    read, typed, dtype = _KINDS[kind]
    texts = [cell for cell in sizes.index if isinstance(cell, str)]
    found = dict(zip(texts, read(texts, notation or Notation(), column.name), strict=True))
    found |= {cell: typed(cell) for cell in sizes.index if cell not in found}
    # The last entry is for the code -1 of an empty cell.
    values = np.array([*map(found.get, distinct), None], dtype)
    return pd.Series(values[codes], column.index, name=column.name)


def _plain(cell: Any) -> Any:
    """A cell that can be hashed, and of the fewest types."""
    if isinstance(cell, pd.Period):
        return cell.start_time
    if cell is None or (not isinstance(cell, str | bool) and kind_of(cell) != "text"):
        return cell
    return plain_text(str(cell))


def _kind_of_column(sizes: pd.Series, keeps_numerals: bool, name: Any) -> str:
    """`sizes` counts the rows of each distinct cell."""
    if sizes.empty or any(map(_is_code, sizes.index)):
        return "text"
    kinds = pd.Series(list(map(kind_of, sizes.index)), sizes.index)
    totals = sizes.groupby(kinds.to_numpy()).sum()
    kind = str(totals.idxmax())
    if kind == "text" or totals[kind] <= totals.sum() / 2:
        return "text"
    usual, others = kinds.index[kinds == kind], kinds.index[kinds != kind]
    if keeps_numerals and all(isinstance(c, str) and _NUMERAL.fullmatch(c) for c in usual):
        if measured := next((cell for cell in usual if "." in cell), None):
            warn(
                f"The column {name!r} holds numbers as text, such as {measured!r}, so each is a "
                "level of a factor. For a slope, convert it with pandas.to_numeric.",
                DataFileWarning,
            )
        return "text"
    if len(others):
        raise ValueError(
            f"most cells are {kind}s, but {str(others[0])[:40]!r} is not; correct or empty that "
            f"cell, or put a letter before each {kind} if they are names."
        )
    return kind


def _is_code(cell: Any) -> bool:
    """Digits that a number would lose: a leading zero, or the end of a long identifier."""
    if not (isinstance(cell, str) and cell.isascii() and cell.isdigit()):
        return False
    is_long = len(cell.rstrip("0")) > _MOST_DIGITS and f"{float(cell):.0f}" != cell
    return is_long or (len(cell) > 1 and cell[0] == "0")
