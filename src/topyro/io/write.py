"""Write a table in the format that the file's name asks for, safe to open in a spreadsheet."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

import pandas as pd

from topyro.io.atomic import naming, replacing
from topyro.io.cells import Percentage
from topyro.io.xlsx_output import workbook_bytes

_FORMATS = {"": "csv", ".csv": "csv", ".txt": "csv", ".tsv": "tsv", ".xlsx": "xlsx"}
_FORMULA_START = re.compile(r"[\t\n]|\s*[-+=@\uff0d\uff0b\uff1d\uff20]")
_SIGNED_NUMBER = re.compile(r"[-+]([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")


def write_table(frame: pd.DataFrame, destination: str | os.PathLike[str] | TextIO) -> None:
    """Write `frame` without its index. A file is replaced whole or not at all.

    A file gets the format of its suffix, and a stream gets CSV. CSV and TSV files are UTF-8.
    """
    write_pieces([frame], destination)


def write_pieces(
    frames: Iterable[pd.DataFrame], destination: str | os.PathLike[str] | TextIO
) -> None:
    """As `write_table`, for a table that comes in pieces with the same columns."""
    if not isinstance(destination, str | os.PathLike):
        for index, frame in enumerate(frames):
            destination.write(csv_text(frame, header=index == 0))
        return
    path = Path(destination)
    format = table_format(path)
    is_device = path.exists() and not path.is_file()  # which must not be replaced by a file
    with naming(path), path.open("wb") if is_device else replacing(path) as stream:
        if format == "xlsx":
            stream.write(workbook_bytes(frames))
            return
        for index, frame in enumerate(frames):
            text = csv_text(frame, "\t" if format == "tsv" else ",", header=index == 0)
            stream.write(text.encode("utf-8", "replace"))


def table_format(path: Path) -> str:
    """Return "csv", "tsv" or "xlsx", refusing a suffix that promises anything else."""
    if (suffix := path.suffix.lower()) not in _FORMATS:
        raise ValueError(
            f"Cannot write {str(path)!r}: tables are not written as {path.suffix}; "
            "end the name with .csv, .tsv or .xlsx."
        )
    return _FORMATS[suffix]


def csv_text(frame: pd.DataFrame, separator: str = ",", header: bool = True) -> str:
    """`frame` as CSV, without its index.

    A cell or column name that a spreadsheet would run as a formula gets a leading apostrophe.
    Plain signed numbers such as -1 are left alone.
    """
    safe = frame.rename(columns=_inert)
    for index, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufmM":
            # Series.map would turn whole numbers beside an empty cell into floats.
            cells = list(map(_inert, frame.iloc[:, index]))
            safe.isetitem(index, pd.Series(cells, frame.index, dtype=object))
    return safe.to_csv(index=False, sep=separator, header=header, lineterminator="\n")


def unguarded(cell: str) -> str:
    """A cell of a table that `csv_text` wrote, without the apostrophe that it may have added."""
    return cell[1:] if _inert(cell[1:]) == cell else cell


def _inert(cell: object) -> object:
    if isinstance(cell, Percentage):
        return str(cell)
    if isinstance(cell, list | dict):
        cell = json.dumps(cell, ensure_ascii=False, default=str)
    if not isinstance(cell, str):
        return cell
    # Older Pythons write a lone carriage return unquoted, and it would start a new row.
    cell = cell.replace("\r\n", "\n").replace("\r", "\n")
    return "'" + cell if _FORMULA_START.match(cell) and not _SIGNED_NUMBER.fullmatch(cell) else cell
