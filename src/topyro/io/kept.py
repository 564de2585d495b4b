"""Kept cells as the numbers, dates and text that statistics need."""

import re
from numbers import Number
from typing import TYPE_CHECKING, Any

from topyro.io.labels import SHEET_ERRORS, as_labels
from topyro.io.problems import DataFileError, quoted, warn
from topyro.io.tables.table import cell_text

if TYPE_CHECKING:
    import pandas as pd

_MISSING = {"NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", *SHEET_ERRORS}
# Each way to write a number, by its decimal mark. A leading zero makes a code, such as 007.
_NUMBERS = {
    ".": re.compile(r"[-+]?((0|[1-9]\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?|\.\d+)([eE][-+]?\d+)?%?"),
    ",": re.compile(r"[-+]?(0|[1-9]\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?%?"),
}
_YEAR_FIRST = re.compile(r"\d{4}([-/.]\d\d?[-/.]\d\d?|-\d\d)([ T].*)?")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(,? .*)?")
_MONTH_NAMED = re.compile(
    r"(\d\d?[ -])?(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*[ -](\d\d?, )?\d{4}"
)
_MOST_DIGITS = 15  # what a float holds exactly


def typed_columns(kept: "pd.DataFrame") -> "pd.DataFrame":
    """Give each column of `Documents.kept` as numbers, as dates, or else as text.

    Empty cells are missing values, and so is NA among numbers or dates. Times with a zone become
    UTC. Codes such as 007, and whole numbers of over 15 digits, stay text.

    Raises:
        DataFileError: If a column can be read in two ways, or is numbers or dates in most rows
            and something else in others.
    """
    typed = kept.copy()
    for index, name in enumerate(kept.columns):
        try:
            typed.isetitem(index, _typed(kept.iloc[:, index].astype(object)))
        except DataFileError as error:
            raise DataFileError(f"In the column {quoted(name)}, {error}") from None
    return typed


def as_numbers(cells: list[Any], name: str) -> list[float | None]:
    """The cells of the column `name` as numbers, with None for those that are missing."""
    import pandas as pd

    column = typed_columns(pd.DataFrame({name: pd.Series(cells, dtype=object)}))[name]
    if column.dtype.kind not in "iuf":
        others = [text for text in map(cell_text, cells) if text and text not in _MISSING]
        if others:
            example = next((text for text in others if not _is_number(text)), others[0])
            raise DataFileError(f"In the column {quoted(name)}, {quoted(example)} is no number.")
        return [None] * len(cells)
    return [None if pd.isna(number) else float(number) for number in column]


def _typed(cells: "pd.Series") -> "pd.Series":
    import pandas as pd

    texts = cells.where(cells.notna(), None).map(cell_text).astype(object)
    present = ~texts.isin({"", *_MISSING})
    values, distinct = cells[present], texts[present].unique().tolist()
    if not distinct or any(re.fullmatch(rf"0\d+|\d{{{_MOST_DIGITS + 1},}}", t) for t in distinct):
        return pd.Series(as_labels(texts.tolist()), cells.index, dtype=object)
    if all(isinstance(value, Number) and not isinstance(value, bool) for value in values):
        return pd.to_numeric(values).reindex(cells.index)
    for kind, fits, convert in (("number", _is_number, _numbers), ("date", _is_date, _dates)):
        others = texts[present][~texts[present].map(fits).astype(bool)]
        if others.empty:
            return convert(texts[present]).reindex(cells.index)
        if len(others) < len(values) / 2:
            raise DataFileError(
                f"most cells are {kind}s, but {quoted(others.iloc[0])} is not; correct or empty "
                f"that cell, or put a letter before each {kind} if they are names."
            )
    return pd.Series(as_labels(texts.tolist()), cells.index, dtype=object)


def _is_number(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in _NUMBERS.values())


def _is_date(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in (_YEAR_FIRST, _YEAR_LAST, _MONTH_NAMED))


def _numbers(texts: Any) -> "pd.Series":
    import pandas as pd

    marks = [mark for mark, pattern in _NUMBERS.items() if all(map(pattern.fullmatch, texts))]
    with_comma = next((text for text in texts if "," in text), None)
    if not marks or (len(marks) > 1 and with_comma):
        raise DataFileError(
            f"the comma in {quoted(with_comma)} could mark decimals or thousands; write numbers "
            "with a decimal point and no other mark."
        )
    if len(marks) > 1 and (dotted := next((text for text in texts if "." in text), None)):
        warn(
            f"In the column {quoted(texts.name)}, the point in {dotted!r} is read as a decimal one."
        )
    plain = str.maketrans({".": "", ",": "", "%": "e-2"} | {marks[0]: "."})
    return pd.to_numeric(texts.map(lambda text: text.translate(plain)))


def _dates(texts: Any) -> "pd.Series":
    import pandas as pd

    short = {text: parts for text in texts.unique() if (parts := _YEAR_LAST.fullmatch(text))}
    day_first, month_first = (any(int(p[i]) > 12 for p in short.values()) for i in (1, 2))
    if day_first == month_first and (unclear := [t for t, p in short.items() if p[1] != p[2]]):
        raise DataFileError(
            f"{quoted(unclear[0])} could have the day or the month first; write dates as "
            "2024-01-31."
        )
    if day_first:
        texts = texts.map(lambda t: short[t].expand(r"\2/\1/\3\4") if t in short else t)
    dates = pd.to_datetime(texts, format="mixed", utc=True, errors="coerce")
    if dates.isna().any():
        raise DataFileError(f"{quoted(texts[dates.isna()].iloc[0])} is no date; correct that cell.")
    return dates.dt.tz_localize(None)
