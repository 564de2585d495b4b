"""Write a table in the format that the file's name asks for."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from topyro.io.atomic import naming, replacing
from topyro.io.csv_output import csv_text
from topyro.io.xlsx_output import workbook_bytes

if TYPE_CHECKING:
    import pandas as pd

_FORMATS = {"": "csv", ".csv": "csv", ".txt": "csv", ".tsv": "tsv", ".xlsx": "xlsx"}


def write_table(frame: "pd.DataFrame", destination: str | os.PathLike[str] | TextIO) -> None:
    """Write `frame` without its index. A file is replaced whole or not at all.

    A file gets the format of its suffix, and a stream gets CSV. CSV and TSV files are UTF-8.
    """
    write_pieces([frame], destination)


def write_pieces(
    frames: Iterable["pd.DataFrame"], destination: str | os.PathLike[str] | TextIO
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
