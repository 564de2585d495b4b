"""From the raw rows of a text file or sheet to a table: titles, blank rows and ragged rows."""

import re
from array import array
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from heapq import merge
from itertools import islice

from topyro.io.cells import cell_text
from topyro.io.problems import DataFileError, listed, warn
from topyro.io.tables.columns import Request, bare_key
from topyro.io.tables.header import ROWS_SEARCHED, Row, find_header, survey_header, usual_width
from topyro.io.tables.table import Rows, Table

_ROWS_JUDGED = 2000
# These match a row's filled cells, joined by tabs.
_UNITS = re.compile(r"(([$€£¥%]|\(\S+\)|\[\S+\])\t?)+")
_TOTALS = re.compile(r"((grand )?totals?|sum):?(\t[-\d.,%$€£ ]+)+", re.IGNORECASE)


def grid_to_table(
    grid: Callable[[], Rows], unit: str, request: Request, header: bool | None
) -> Table:
    """`grid` gives the rows from the top, each by the number of the `unit` on which it starts."""

    def shown() -> Iterator[tuple[int, Row]]:
        return ((number, list(map(cell_text, row))) for number, row in grid())

    top = dict(islice(((number, row) for number, row in shown() if any(row)), _ROWS_JUDGED))
    if not top:
        raise DataFileError("it is empty.")
    numbers, rows = list(top), list(top.values())
    first, n_headers = survey_header(rows) if header is not False else (0, 0)
    if has_row_names := header is not False and not n_headers and _has_row_names(rows, request):
        n_headers = 1
    elif not n_headers:
        index = find_header(rows, [f"{unit} {number}" for number in numbers], request, header)
        first, n_headers = (_count_titles(top, request), 0) if index is None else (index, 1)
    headers = rows[first : first + n_headers]
    names = [""] * has_row_names + _names(headers, request) if headers else None
    start = numbers[first + n_headers - 1] + 1 if headers else numbers[first]
    _note("a title above the table", numbers[:first], unit)
    _note("a further header", numbers[first + 1 : first + n_headers], unit)

    # A first pass refuses a broken file before any of it is used.
    expected = len(names) if names else usual_width(rows[first:])
    width, first_data, last, last_quoted = _used_width(names or []), 0, 0, 0
    repeated, blank = array("q"), array("q")
    for number, row in shown():
        last_quoted = number if row == [""] and unit == "line" else last_quoted
        if number < start:
            continue
        if row in headers or not any(row):
            (repeated if any(row) else blank).append(number)
            continue
        if len(row) > expected and _used_width(row) > width:
            raise DataFileError(
                f"{unit} {number} has {len(row)} cells where {expected} are expected; put quotes "
                "around a text that holds the separator",
                "or name another with --separator.",
            )
        width, first_data, last = max(width, _used_width(row)), first_data or number, number
    if not last and not (width == 1 and last_quoted >= start):
        raise DataFileError("it has no rows of data.")
    # With one column an empty text looks like a blank row; keeping it keeps the rows aligned.
    last, blank = (max(last, last_quoted), blank[:0]) if width == 1 else (last, blank)
    _note("a repeated header", repeated, unit)
    _note("blank", blank[bisect(blank, first_data) : bisect(blank, last)], unit)

    def cells(indices: list[int]) -> Rows:
        short: dict[int, array[int]] = defaultdict(lambda: array("q"))
        dropped = merge(repeated, blank)
        next_dropped = next(dropped, 0)
        # A text with line breaks takes several lines of a file, but one row of a spreadsheet.
        for sheet_row, (number, row) in enumerate(grid(), start=1):
            if number == next_dropped:
                next_dropped = next(dropped, 0)
            elif names and number in (first_data, last) and _is_margin(row, indices[0]):
                _note("units or totals", [number], unit)
            elif start <= number <= last:
                for index in {index for index in indices if index >= max(len(row), 1)}:
                    short[index].append(number)
                yield sheet_row, [row[index] if index < len(row) else "" for index in indices]
        for index, places in short.items():
            warn(
                f"Column {index + 1} is missing from {unit} {listed(places)}, and is read as "
                "empty; a text that holds line breaks needs quotes around it."
            )

    return Table(names and (names + [""] * width)[:width], width, cells, is_sheet=unit == "row")


def _names(headers: list[Row], request: Request) -> Row:
    """The first header's names, or the question's wording below one, where that is asked for."""
    keep = request.keep.split(",") if isinstance(request.keep, str) else request.keep
    asked = [*request.text, request.label, *(keep if isinstance(keep, list | tuple) else [])]
    absent = {bare_key(c) for c in asked if isinstance(c, str)} - set(map(bare_key, headers[0]))
    wording = dict(enumerate(headers[1])) if len(headers) > 1 else {}
    return [
        wording[i] if i in wording and bare_key(wording[i]) in absent else name
        for i, name in enumerate(headers[0])
    ]


def _is_margin(row: Sequence[object], text_index: int) -> bool:
    cells = list(map(cell_text, row))
    joined = "\t".join(filter(None, cells))
    has_text = any(cells[text_index : text_index + 1])
    return not has_text and bool(_UNITS.fullmatch(joined) or _TOTALS.fullmatch(joined))


def _has_row_names(rows: list[Row], request: Request) -> bool:
    """R's write.table puts a name before each row, and none above that column."""
    names, *body = rows
    if {len(row) for row in body} != {len(names) + 1} or not any(row[-1] for row in body):
        return False
    firsts = {row[0] for row in body}
    is_numbered = all(map(str.isdecimal, firsts)) and not names[0].isdecimal()
    if len(firsts) < len(body) or not (is_numbered or len(body) > 2):
        return False
    if request.is_named_by(names) and not is_numbered:
        warn("The header is one name short, so the first column is read as the names of rows.")
    return request.is_named_by(names) or (is_numbered and len(names) > 1)


def _count_titles(top: dict[int, Row], request: Request) -> int:
    """Count the leading lone cells that are unlike documents, in a table without a header."""
    first_cells = {row[0] for row in top.values() if any(row[1:])}
    is_label_without_text = request.label == 1 and 1 not in request.text
    n_titles = 0
    for index, (number, row) in enumerate(islice(top.items(), ROWS_SEARCHED), start=1):
        if not first_cells or any(row[1:]) or row[0] in first_cells:
            break
        is_set_apart = number + 1 + row[0].count("\n") not in top
        n_titles = index if len(row) == 1 or is_set_apart or is_label_without_text else n_titles
    return n_titles


def _note(reason: str, numbers: Sequence[int], unit: str) -> None:
    if numbers:
        warn(f"Skipped {unit} {listed(numbers)} as {reason}.")


def _used_width(row: Row) -> int:
    return next((width for width in range(len(row), 0, -1) if row[width - 1]), 0)
