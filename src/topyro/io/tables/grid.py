"""From the raw rows of a text file or sheet to a table: titles, blank rows and ragged rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from topyro.io.problems import DataFileError, listed, warn
from topyro.io.tables.columns import Request
from topyro.io.tables.header import ROWS_SEARCHED, Row, find_header
from topyro.io.tables.table import Table


@dataclass(frozen=True)
class Grid:
    """Rows of stripped cells by the number of the line or row on which each starts."""

    rows: dict[int, Row]
    unit: str


def usual_width(rows: Sequence[Row]) -> int:
    """Return the most common number of cells; the larger, if there is a tie."""
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def grid_to_table(grid: Grid, request: Request, header: bool | None) -> Table:
    filled = {number: row for number, row in grid.rows.items() if any(row)}
    if not filled:
        raise DataFileError("it is empty.")
    numbers, rows = list(filled), list(filled.values())
    places = [f"{grid.unit} {number}" for number in numbers[:ROWS_SEARCHED]]
    header_index = find_header(rows, places, request, header)
    names = None if header_index is None else rows[header_index]
    n_titles = _count_titles(grid, request) if header_index is None else header_index
    _note_skipped("a title above the table", numbers[:n_titles], grid.unit)

    first = n_titles + (names is not None)
    _note_skipped(
        "a repeated header", [n for n in numbers[first:] if filled[n] == names], grid.unit
    )
    data = {number: filled[number] for number in numbers[first:] if filled[number] != names}
    width = _checked_width(data, names, grid.unit)

    if width == 1:
        # With one column an empty text looks like a blank row; keeping it keeps the rows aligned.
        start = numbers[n_titles] + (names is not None)
        explicit = [n for n, row in grid.rows.items() if row == [""] and grid.unit == "line"]
        end = max(numbers[-1:] + explicit)
        data |= {n: [""] for n in grid.rows if start <= n <= end and n not in filled}
        data = dict(sorted(data.items()))
    elif data:
        start = next(iter(data))
        blank = [n for n in grid.rows if start < n < numbers[-1] and n not in filled]
        _note_skipped("blank", blank, grid.unit)

    def cells(index: int) -> list[str]:
        if short := [number for number, row in data.items() if index >= len(row)]:
            warn(
                f"Column {index + 1} is missing from {grid.unit} {listed(short)}, and is read as "
                "empty; a text that holds line breaks needs quotes around it."
            )
        return [row[index] if index < len(row) else "" for row in data.values()]

    # A text with line breaks takes several lines of a file, but one row of a spreadsheet.
    sheet_rows = [row for row, number in enumerate(grid.rows, start=1) if number in data]
    return Table(names and (names + [""] * width)[:width], width, cells, sheet_rows, "row")


def _count_titles(grid: Grid, request: Request) -> int:
    """Count the leading lone cells that are unlike documents, in a table without a header."""
    filled = {number: row for number, row in grid.rows.items() if any(row)}
    first_cells = {row[0] for row in filled.values() if any(row[1:])}
    n_titles = 0
    for index, (number, row) in enumerate(islice(filled.items(), ROWS_SEARCHED), start=1):
        if not first_cells or any(row[1:]) or row[0] in first_cells:
            break
        is_set_apart = not any(grid.rows.get(number + 1, ["?"]))
        is_label_without_text = request.label == 1 and 1 not in request.text
        if len(row) == 1 or is_set_apart or is_label_without_text:
            n_titles = index
    return n_titles


def _checked_width(data: dict[int, Row], names: Row | None, unit: str) -> int:
    """Return the number of columns without empty trailing ones, refusing rows that overflow it."""
    expected = len(names) if names else usual_width(list(data.values()))
    regular = [names or [], *(row for row in data.values() if len(row) <= expected)]
    width = max(map(_used_width, regular))
    for number, row in data.items():
        if len(row) > expected and _used_width(row) > width:
            raise DataFileError(
                f"{unit} {number} has {len(row)} cells where {expected} are expected; put quotes "
                "around a text that holds the separator, or name another with --separator."
            )
    return width


def _used_width(row: Row) -> int:
    return next((width for width in range(len(row), 0, -1) if row[width - 1]), 0)


def _note_skipped(reason: str, numbers: list[int], unit: str) -> None:
    if numbers:
        warn(f"Skipped {unit} {listed(numbers)} as {reason}.")
