"""A table as an Excel workbook, in which text is never taken for a formula or a number."""

import io
import json
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from topyro.io.cells import Percentage
from topyro.io.problems import warn

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_CELL = 2**20, 2**14, 32_767
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Excel reads _x0041_ as "A", unless the first underscore is itself written that way.
_ESCAPE_START = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")


def workbook_bytes(frames: Iterable[pd.DataFrame]) -> bytes:
    """One sheet that holds `frames` without their index, below a header that stays in view."""
    import openpyxl

    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    sheet.freeze_panes = "A2"
    try:
        for row in _rows(frames):
            sheet.append(_cells(sheet, row))
    except BaseException:
        # Left open, the sheet's temporary file would complain when it is collected.
        with suppress(Exception):
            sheet.close()
        raise
    workbook.save(content := io.BytesIO())
    return content.getvalue()


def _rows(frames: Iterable[pd.DataFrame]) -> Iterator[Iterable[object]]:
    n_rows = 0
    for index, frame in enumerate(frames):
        n_rows += len(frame)
        if n_rows >= _MOST_ROWS or frame.shape[1] > _MOST_COLUMNS:
            raise ValueError(
                f"A sheet holds {_MOST_ROWS - 1:,} rows and {_MOST_COLUMNS:,} columns, but the "
                f"table has at least {n_rows:,} and {frame.shape[1]:,}. Write it as CSV."
            )
        if index == 0:
            yield frame.columns
        cells = frame.astype(object).where(frame.notna(), None)
        yield from cells.itertuples(index=False, name=None)


def _cells(sheet: Any, row: Iterable[object]) -> list[Any]:
    """What is too long for its cell goes on to the right of the table."""
    values, overflow = list(map(_held, row)), list[str]()
    for index, value in enumerate(values):
        if isinstance(value, str) and len(value) > _LONGEST_CELL:
            warn("A text is too long for a cell, so it goes on to the right of the table.")
            values[index], *rest = (
                value[i : i + _LONGEST_CELL] for i in range(0, len(value), _LONGEST_CELL)
            )
            overflow += rest
    return [_cell(sheet, value) for value in values + overflow]


def _cell(sheet: Any, value: Any) -> Any:
    from openpyxl.cell import WriteOnlyCell

    if isinstance(value, Percentage):
        cell = WriteOnlyCell(sheet, float(value))
        cell.number_format = "0.00%" if "." in str(value) else "0%"
        return cell
    if not isinstance(value, str):
        return value
    cell = WriteOnlyCell(sheet, value)
    cell.data_type = "s"  # openpyxl takes "=A1" for a formula, and "#N/A" for an error
    return cell


def _held(value: Any) -> Any:
    """`value` if Excel holds it as it is, and otherwise its text."""
    if _is_native(value):
        return value
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    return _ESCAPE_START.sub("_x005F_", _NOT_IN_XML.sub("\ufffd", str(value)))


def _is_native(value: Any) -> bool:
    """Excel has finite numbers of 15 digits, and times from 1900 to the millisecond in no zone."""
    match value:
        case None | np.bool_():
            return True
        case Integral():
            return abs(int(value)) < 10**15
        case float() | np.floating():
            return math.isfinite(value)
        case Decimal():
            return value.is_finite() and abs(value) < 10**15 and Decimal(f"{value:.15g}") == value
        case timedelta():
            return value >= timedelta() and not value % timedelta(milliseconds=1)
        case date() if value.year < 1900:
            return False
        case datetime() | time():
            is_finer = value.microsecond % 1000 or getattr(value, "nanosecond", 0)
            return value.tzinfo is None and not is_finer
    return isinstance(value, date)
