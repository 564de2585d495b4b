"""Kept cells as the numbers, dates and text that statistics need."""

from typing import Any

import pandas as pd

from topyro.corpus.columns import convert, is_missing, kind_of
from topyro.corpus.notation import DATE_ORDERS, DECIMAL_MARKS, Notation
from topyro.io.cells import cell_text
from topyro.io.labels import as_labels
from topyro.io.problems import DataFileError, quoted


def typed_columns(
    kept: pd.DataFrame, *, date_order: str | None = None, decimal: str | None = None
) -> pd.DataFrame:
    """Give each column of `Documents.kept` as numbers, as dates, or else as text.

    Empty cells are missing values, and so is NA among numbers or dates. Times with a zone become
    UTC. Codes such as 007, and whole numbers too long for a float, stay text. A year of two
    digits is one of the last hundred, unless the column's latest is at most ten years ahead.

    Args:
        kept: A table of cells.
        date_order: "ymd", "dmy" or "mdy", for dates such as 01/02/03.
        decimal: "." or ",": the decimal mark, for numbers such as 1,234.

    Raises:
        DataFileError: If a column can be read in two ways, or is numbers or dates in most rows
            and something else in others.
    """
    if date_order not in (None, *DATE_ORDERS) or decimal not in (None, *DECIMAL_MARKS):
        raise ValueError(f"date_order is one of {DATE_ORDERS}, and decimal one of {DECIMAL_MARKS}.")
    typed = kept.copy()
    for index in range(len(kept.columns)):
        try:
            column = convert(kept.iloc[:, index], Notation(date_order, decimal))
        except ValueError as error:
            raise DataFileError(str(error)) from None
        if column.dtype == object:
            column = as_text(column)
        elif column.dtype.kind == "f" and ((column % 1 == 0) & (column.abs() < 2**53)).all():
            column = column.astype("int64")
        typed.isetitem(index, column)
    return typed


def as_text(column: pd.Series) -> pd.Series:
    """Any column as labels, with one spelling for each, and None for an empty cell."""
    cells = column.astype(object).where(column.notna(), None)
    return pd.Series(as_labels(list(map(cell_text, cells))), column.index, object, column.name)


def as_numbers(cells: list[Any], name: str, **notation: str | None) -> list[float | None]:
    """The cells of the column `name` as numbers, with None for those that are missing."""
    column = typed_columns(pd.DataFrame({name: pd.Series(cells, dtype=object)}), **notation)[name]
    if column.dtype.kind in "iuf":
        return [None if pd.isna(number) else float(number) for number in column]
    if others := [text for text in map(cell_text, cells) if not is_missing(text)]:
        example = next((text for text in others if kind_of(text) != "number"), others[0])
        raise DataFileError(f"In the column {quoted(name)}, {quoted(example)} is no number.")
    return [None] * len(cells)
