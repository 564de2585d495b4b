"""A table as an Excel workbook, in which text is never taken for a formula or a number."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from numbers import Integral, Number
from typing import TYPE_CHECKING, Any

import numpy as np

from topyro.io.cells import Percentage
from topyro.io.problems import warn

if TYPE_CHECKING:
    import pandas as pd

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_CELL = 2**20, 2**14, 32_767
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Excel reads _x0041_ as "A", unless the first underscore is itself written that way.
_ESCAPE_START = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")


def workbook_bytes(frames: Iterable["pd.DataFrame"]) -> bytes:
    """One sheet that holds `frames` without their index, below a header that stays in view."""
    import openpyxl

    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    sheet.freeze_panes = "A2"
    try:
        for row in _rows(frames):
            sheet.append([_cell(sheet, value) for value in row])
    except BaseException:
        # Left open, the sheet's temporary file would complain when it is collected.
        with suppress(Exception):
            sheet.close()
        raise
    workbook.save(content := io.BytesIO())
    return content.getvalue()


def _rows(frames: Iterable["pd.DataFrame"]) -> Iterator[Iterable[object]]:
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


def _cell(sheet: Any, value: Any) -> Any:
    from openpyxl.cell import WriteOnlyCell

    if isinstance(value, Percentage):
        cell = WriteOnlyCell(sheet, float(value))
        cell.number_format = "0.00%" if "." in str(value) else "0%"
        return cell
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    if _is_native(value):
        return value
    text = _ESCAPE_START.sub("_x005F_", _NOT_IN_XML.sub("\ufffd", str(value)))
    if len(text) > _LONGEST_CELL:
        warn(f"A cell of a sheet holds {_LONGEST_CELL:,} characters, so longer ones are cut.")
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # openpyxl takes "=A1" for a formula, and "#N/A" for an error
    return cell


def _is_native(value: Any) -> bool:
    """Whether Excel holds `value` as it is. It has no time zones, and numbers of 15 digits."""
    if isinstance(value, datetime | time):
        return value.tzinfo is None
    if isinstance(value, Integral):
        return abs(int(value)) < 10**15
    return value is None or isinstance(value, Number | date | timedelta | np.bool_)
