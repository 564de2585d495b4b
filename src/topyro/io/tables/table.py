"""From a table of any format to its documents."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from topyro.io.documents import Column, Documents, as_label
from topyro.io.problems import DataFileError, listed, quoted
from topyro.io.tables.columns import Request, find_column, remembered_column


@dataclass(frozen=True)
class Table:
    """Rows whose header is settled. `cells` gives one column, so unused ones cost nothing."""

    names: list[str] | None
    width: int
    cells: Callable[[int], Sequence[object]]
    numbers: list[int]
    unit: str  # what `numbers` count: "line", "row" or "record"


def select_documents(table: Table, request: Request) -> Documents:
    if not table.numbers:
        raise DataFileError("it has no rows of data.")
    text_indices = [_require(table, column, "--text") for column in request.text]
    label_index = None
    if request.label is not None:
        label_index = (
            find_column(request.label, table.names, table.width, "--label")
            if request.label_optional
            else _require(table, request.label, "--label")
        )
    text_indices = text_indices or [_evident_text_column(table)]
    if label_index in text_indices:
        if not request.label_optional:
            raise DataFileError("--text and --label give the same column; change one of them.")
        label_index = None

    parts = zip(*(map(cell_text, table.cells(index)) for index in text_indices), strict=True)
    text_columns = [remembered_column(index, table.names) for index in text_indices]
    return Documents(
        sources=table.numbers,
        texts=["\n".join(filter(None, row)) for row in parts],
        labels=None if label_index is None else _labels(table, label_index),
        columns={
            "text": text_columns if len(text_columns) > 1 else text_columns[0],
            "label": None if label_index is None else remembered_column(label_index, table.names),
        },
    )


def cell_text(value: object) -> str:
    """Write a typed cell as it would stand in a CSV file."""
    match value:
        case str():
            return value.replace("\r\n", "\n").strip()
        case None:
            return ""
        case bytes():
            return cell_text(value.decode("utf-8", "replace"))
        case float() if math.isnan(value):
            return ""
        # One missing value turns a column of whole numbers into floats.
        case float() if value.is_integer():
            return str(int(value))
        case list():
            return " ".join(map(cell_text, value))
    return str(value)


def _labels(table: Table, index: int) -> list[str | None]:
    cells = table.cells(index)
    for number, cell in zip(table.numbers, cells, strict=True):
        if isinstance(cell, dict) or (isinstance(cell, list) and len(cell) > 1):
            raise DataFileError(
                f"the label in {table.unit} {number} holds several values, {quoted(cell)}; "
                "give --label a column with one value for each document."
            )
    return [as_label(cell_text(cell)) for cell in cells]


def _require(table: Table, column: Column, flag: str) -> int:
    index = find_column(column, table.names, table.width, flag)
    if index is None:
        raise DataFileError(
            f"there is no column {column!r}; give {flag} a name or a position. {_describe(table)}"
        )
    return index


def _evident_text_column(table: Table) -> int:
    index = 0 if table.width == 1 else find_column("text", table.names, table.width, "--text")
    if index is None:
        raise DataFileError(f"say which column holds the text with --text. {_describe(table)}")
    return index


def _describe(table: Table) -> str:
    if table.names is None:
        columns = f"It has no header, and {table.width} column(s)"
    else:
        columns = f"Its columns are {listed([quoted(name) for name in table.names], most=20)}"
    return columns + ("; if that is wrong, set --separator." if table.width == 1 else ".")
