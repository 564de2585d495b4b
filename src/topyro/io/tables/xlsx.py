"""Excel workbooks."""

import re
import warnings
import zipfile
import zlib
from datetime import datetime, time
from typing import IO, Any

from topyro.io.cells import Percentage, cell_text
from topyro.io.problems import DataFileError, check_bytes, listed, quoted
from topyro.io.tables.columns import Request, find_column
from topyro.io.tables.header import ROWS_SEARCHED

Sheet = dict[int, list[Any]]

_DAMAGE = (zipfile.error, zlib.error, LookupError, OSError, SyntaxError, TypeError, ValueError)
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')


def read_xlsx(stream: IO[bytes], request: Request, sheet: str | int | None) -> Sheet:
    # Not pandas.read_excel, which hides the number format that makes the label 1 read as 01.
    import openpyxl

    try:
        with warnings.catch_warnings():
            # It warns of styles and extensions that it would lose on saving, which we never do.
            warnings.filterwarnings("ignore", module="openpyxl")
            sheets = openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets
            chosen = _choose_sheet(sheets, request, sheet)
            return _with_merged_cells(_rows(chosen), chosen)
    except DataFileError:
        raise
    except _DAMAGE as error:
        raise DataFileError(f"it is not a whole xlsx workbook ({error}).") from error


def _choose_sheet(sheets: list[Any], request: Request, sheet: str | int | None) -> Any:
    if sheet is None:
        sheets = _likely_sheets(sheets, request)
        if len(sheets) == 1:
            return sheets[0]
    titles, cause = [each.title for each in sheets], "several sheets could hold the documents"
    if sheet is not None:
        index = find_column(str(sheet), titles, len(titles), "--sheet")
        if index is None and str(sheet).isdecimal() and int(sheet) > 0:
            index = find_column(int(sheet), titles, len(titles), "--sheet")
        if index is not None:
            return sheets[index]
        cause = f"there is no sheet {sheet!r}"
    raise DataFileError(cause, f"choose one of {listed(list(map(quoted, titles)))} with --sheet.")


def _likely_sheets(sheets: list[Any], request: Request) -> list[Any]:
    tops = {
        each: [list(map(cell_text, row)) for row in _rows(each, ROWS_SEARCHED).values()]
        for each in sheets
        if each.sheet_state == "visible"
    }
    filled = [each for each, rows in tops.items() if any(map(any, rows))]
    named = [each for each in filled if any(map(request.is_named_by, tops[each]))]
    wide = [each for each in filled if len(tops[each][0]) >= request.fewest_columns]
    return named or wide or filled or sheets[:1]


def _rows(sheet: Any, most_rows: int | None = None) -> Sheet:
    # Some programs record a wrong size for the sheet, which would cut rows off.
    sheet.reset_dimensions()
    rows, width = {}, 0
    for number, cells in enumerate(sheet.iter_rows(max_row=most_rows), start=1):
        row = list(map(_value, cells))
        while row and not cell_text(row[-1]):
            row.pop()
        rows[number], width = row, max(width, len(row))
        check_bytes(number * max(width, 1) * 8)
    return {number: row + [""] * (width - len(row)) for number, row in rows.items()}


def _with_merged_cells(rows: Sheet, sheet: Any) -> Sheet:
    """A cell that spans rows belongs to each of them that holds anything else."""
    from openpyxl.utils import range_boundaries

    # openpyxl lists merged cells only if it holds every cell of the workbook as an object.
    with sheet._get_source() as source:
        for span in _MERGED.findall(source.read()):
            column, top, _, bottom = range_boundaries(span.decode())
            for number in range(top + 1, min(bottom, len(rows)) + 1):
                if column <= len(rows[top]) and any(map(cell_text, rows[number])):
                    rows[number][column - 1] = rows[top][column - 1]
    return rows


def _value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        return value.replace("_x000D_", "\r")
    if type(value) is int and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    if type(value) in (int, float) and cell.number_format.endswith(("0%", "#%", "0 %")):
        return Percentage(value)
    is_midnight = isinstance(value, datetime) and value.time() == time()
    if is_midnight and "h" not in cell.number_format.lower():
        return value.date()
    return "" if value is None else value
