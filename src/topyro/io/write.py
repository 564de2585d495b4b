"""Write a table in the format that the file's name asks for."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from topyro.io.atomic import replacing
from topyro.io.csv_output import csv_text
from topyro.io.xlsx_output import workbook_bytes

if TYPE_CHECKING:
    import pandas as pd

_FORMATS = {"": "csv", ".csv": "csv", ".txt": "csv", ".tsv": "tsv", ".xlsx": "xlsx"}


def write_table(frame: "pd.DataFrame", destination: str | os.PathLike[str] | TextIO) -> None:
    """Write `frame` without its index. A file is replaced whole or not at all.

    A file gets the format of its suffix, and a stream gets CSV. CSV and TSV files are UTF-8.
    """
    if not isinstance(destination, str | os.PathLike):
        destination.write(csv_text(frame))
        return
    path = Path(destination)
    if (format := table_format(path)) == "xlsx":
        content = workbook_bytes(frame)
    else:
        content = csv_text(frame, "\t" if format == "tsv" else ",").encode("utf-8", "replace")
    if path.exists() and not path.is_file():
        path.write_bytes(content)  # a device or pipe must not be replaced by a file
        return
    with replacing(path) as stream:
        stream.write(content)


def table_format(path: Path) -> str:
    """Return "csv", "tsv" or "xlsx", refusing a suffix that promises anything else."""
    if (suffix := path.suffix.lower()) not in _FORMATS:
        raise ValueError(
            f"Cannot write {str(path)!r}: tables are not written as {path.suffix}; "
            "end the name with .csv, .tsv or .xlsx."
        )
    return _FORMATS[suffix]
