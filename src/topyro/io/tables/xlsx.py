"""Excel workbooks."""

import io
import re
import warnings
import zipfile
from typing import Any

from topyro.io.limits import check_bytes
from topyro.io.problems import DataFileError, listed, quoted
from topyro.io.tables.columns import Request, find_column
from topyro.io.tables.grid import Grid
from topyro.io.tables.header import ROWS_SEARCHED
from topyro.io.tables.table import cell_text

_ZERO_PADDED = re.compile(r"0{2,}")
_BYTES_PER_CELL = 8


def read_xlsx(content: bytes, request: Request, sheet: str | int | None) -> Grid:
    # Not pandas.read_excel, which hides the number format that makes the label 1 read as 01.
    import openpyxl

    try:
        with warnings.catch_warnings():
            # It warns of styles and extensions that it would lose on saving, which we never do.
            warnings.filterwarnings("ignore", module="openpyxl")
            workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            return _read_sheet(_choose_sheet(workbook.worksheets, request, sheet))
    except DataFileError:
        raise
    except (zipfile.BadZipFile, LookupError, OSError, SyntaxError, TypeError, ValueError) as error:
        raise DataFileError(f"it is not a whole xlsx workbook ({error}).") from error


def _choose_sheet(sheets: list[Any], request: Request, sheet: str | int | None) -> Any:
    titles = [each.title for each in sheets]
    if sheet is not None:
        index = find_column(str(sheet), titles, len(titles), "--sheet")
        if index is None and str(sheet).isdecimal() and int(sheet) > 0:
            index = find_column(int(sheet), titles, len(titles), "--sheet")
        if index is None:
            raise DataFileError(
                f"there is no sheet {sheet!r}; give --sheet one of "
                f"{listed(list(map(quoted, titles)))}."
            )
        return sheets[index]
    tops = {
        each: _read_sheet(each, ROWS_SEARCHED).rows.values()
        for each in sheets
        if each.sheet_state == "visible"
    }
    filled = [each for each, rows in tops.items() if any(map(any, rows))]
    named = [each for each in filled if any(map(request.is_named_by, tops[each]))]
    wide = [each for each in filled if max(map(len, tops[each])) >= request.fewest_columns]
    candidates = named or wide or filled or sheets[:1]
    if len(candidates) > 1:
        raise DataFileError(
            f"the documents could be on any of the sheets "
            f"{listed([quoted(each.title) for each in candidates])}; choose one with --sheet."
        )
    return candidates[0]


def _read_sheet(sheet: Any, most_rows: int | None = None) -> Grid:
    # Some programs record a wrong size for the sheet, which would cut rows off.
    sheet.reset_dimensions()
    rows, width = {}, 0
    for number, cells in enumerate(sheet.iter_rows(max_row=most_rows), start=1):
        row = list(map(_shown, cells))
        while row and not row[-1]:
            row.pop()
        rows[number], width = row, max(width, len(row))
        check_bytes(number * max(width, 1) * _BYTES_PER_CELL)
    return Grid({number: row + [""] * (width - len(row)) for number, row in rows.items()}, "row")


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return cell_text(value.replace("_x000D_", "\r"))
    if type(value) is int and _ZERO_PADDED.fullmatch(cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return cell_text(value)
