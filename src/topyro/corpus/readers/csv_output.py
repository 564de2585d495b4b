"""Write a table as CSV that is safe to open in a spreadsheet."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from topyro.corpus.atomic import replacing

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_START = re.compile(r"[\t\n]|\s*[-+=@\uff0d\uff0b\uff1d\uff20]")
_SIGNED_NUMBER = re.compile(r"[-+]([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")


def write_csv(frame: "pd.DataFrame", destination: str | os.PathLike[str] | TextIO) -> None:
    """Write `frame` without its index, as UTF-8. A file is replaced whole or not at all.

    A cell or column name that a spreadsheet would run as a formula gets a leading apostrophe.
    Plain signed numbers such as -1 are left alone.
    """
    safe = frame.rename(columns=_inert)
    for index, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufmM":
            safe.isetitem(index, frame.iloc[:, index].astype(object).map(_inert))
    text = safe.to_csv(index=False, lineterminator="\n")
    if isinstance(destination, str | os.PathLike):
        _replace_file(Path(destination), text.encode("utf-8", "replace"))
    else:
        destination.write(text)


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    # Older Pythons write a lone carriage return unquoted, and it would start a new row.
    cell = cell.replace("\r\n", "\n").replace("\r", "\n")
    return "'" + cell if _FORMULA_START.match(cell) and not _SIGNED_NUMBER.fullmatch(cell) else cell


def _replace_file(path: Path, content: bytes) -> None:
    if path.exists() and not path.is_file():
        path.write_bytes(content)  # a device or pipe must not be replaced by a file
        return
    with replacing(path) as stream:
        stream.write(content)
