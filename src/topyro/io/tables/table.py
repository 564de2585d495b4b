"""From a table of any format to its documents."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from itertools import chain, islice
from typing import Any, NamedTuple

import pandas as pd

from topyro.io.cells import Percentage, cell_text
from topyro.io.documents import Column, Documents
from topyro.io.labels import as_labels
from topyro.io.problems import DataFileError, check_rows, listed, quoted, warn
from topyro.io.tables.columns import Request, find_column, parse_column, remembered_column

Rows = Iterable[tuple[int, Sequence[Any]]]


class Table(NamedTuple):
    """A table whose header is settled. `rows` gives each row's number and the cells asked for."""

    names: list[str] | None
    width: int
    rows: Callable[[list[int]], Rows]
    unit: str = "row"
    is_sheet: bool = False

    def find(self, column: Column, flag: str) -> int | None:
        return find_column(column, self.names, self.width, flag)

    def require(self, column: Column, flag: str) -> int:
        if (index := self.find(column, flag)) is not None:
            return index
        found = f"It has no header, and {self.width} column(s)"
        if self.names is not None:
            found = f"Its columns are {listed([quoted(name) for name in self.names], most=20)}"
        hint = "; if that is wrong, set --separator" if self.width == 1 else ""
        raise DataFileError(
            f"there is no column {column!r}", f"give {flag} a name or a position. {found}{hint}."
        )


def select_documents(table: Table, request: Request, size: int | None) -> Iterator[Documents]:
    texts = [table.require(column, "--text") for column in request.text]
    label = None
    if request.label is not None:
        find = table.find if request.label_optional else table.require
        label = find(request.label, "--label")
    texts = texts or [0 if table.width == 1 else table.require("text", "--text")]
    if label in texts and not request.label_optional:
        raise DataFileError("--text and --label give the same column; change one of them.")
    labels = [] if label is None or label in texts else [label]
    wanted = {"--keep": request.keep} | request.extra
    others = {flag: _kept(table, columns, flag) for flag, columns in wanted.items()}
    indices = list(dict.fromkeys(chain(texts, labels, *others.values())))
    names = [remembered_column(index, table.names) for index in texts + labels]
    label_name = names.pop() if labels else None
    columns: dict[str, Any] = {"text": names if len(names) > 1 else names[0], "label": label_name}

    rows, n_rows = iter(table.rows(indices)), 0
    while piece := _piece(rows, size):
        n_rows += len(piece)
        sources, cell_rows = zip(*piece, strict=True)
        cells: dict[int, Any] = dict(zip(indices, zip(*cell_rows, strict=True), strict=True))
        parts = zip(*(map(cell_text, cells[index]) for index in texts), strict=True)
        given: Any = list(cells[labels[0]]) if labels else None
        if labels and not request.raw_labels:
            given = _labels(list(zip(sources, given, strict=True)), table)
        frames = {flag: _frame(cells, found, table) for flag, found in others.items() if found}
        yield Documents(
            sources=list(sources),
            texts=["\n".join(filter(None, each)) for each in parts],
            labels=given,
            columns=columns,
            kept=frames.pop("--keep", None),
            extra=frames,
        )
    if not n_rows:
        raise DataFileError("it has no rows of data.")


def _piece(rows: Iterator[Any], size: int | None) -> list[Any]:
    piece, n_characters = [], 0
    for number, row in islice(rows, size):
        piece.append((number, row))
        check_rows(len(piece))
        n_characters += sum(len(cell) for cell in row if isinstance(cell, str)) if size else 0
        if n_characters > 2**23:
            break
    return piece


def _labels(cells: list[tuple[int, Any]], table: Table) -> list[str | None]:
    for number, cell in cells:
        if isinstance(cell, dict) or (isinstance(cell, list) and len(cell) > 1):
            raise DataFileError(
                f"the label in {table.unit} {number} holds several values, {quoted(cell)}; "
                "give --label a column with one value for each document, or fit with --target tags."
            )
    typed = [cell for _, cell in cells if isinstance(cell, date | bool | Percentage)]
    if typed and table.is_sheet:
        warn(
            f"Dates, booleans and percentages give labels like {quoted(cell_text(typed[0]))}. "
            "A CSV file of the same sheet may spell them otherwise, and so give other classes."
        )
    return as_labels([cell_text(cell) for _, cell in cells])


def _kept(table: Table, keep: Any, flag: str) -> list[int]:
    if isinstance(keep, str) and keep == "all" and flag == "--keep":
        return list(range(table.width))
    if isinstance(keep, str) and table.find(keep, flag) is None:
        keep = keep.split(",")
    columns = [] if keep is None else [keep] if isinstance(keep, str | int) else keep
    return list(dict.fromkeys(table.require(parse_column(c, flag), flag) for c in columns))


def _frame(columns: dict[int, Sequence[Any]], indices: list[int], table: Table) -> pd.DataFrame:
    names = [(table.names and table.names[i].strip()) or f"column_{i + 1}" for i in indices]
    rows = zip(*(columns[index] for index in indices), strict=True)
    cells = [[None if cell == "" else cell for cell in row] for row in rows]
    return pd.DataFrame(cells, columns=names, dtype=object)
