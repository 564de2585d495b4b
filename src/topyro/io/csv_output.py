"""A table as CSV that is safe to open in a spreadsheet."""

import json
import re
from typing import TYPE_CHECKING

from topyro.io.cells import Percentage

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_START = re.compile(r"[\t\n]|\s*[-+=@\uff0d\uff0b\uff1d\uff20]")
_SIGNED_NUMBER = re.compile(r"[-+]([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")


def csv_text(frame: "pd.DataFrame", separator: str = ",", header: bool = True) -> str:
    """`frame` without its index.

    A cell or column name that a spreadsheet would run as a formula gets a leading apostrophe.
    Plain signed numbers such as -1 are left alone.
    """
    safe = frame.rename(columns=_inert)
    for index, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufmM":
            safe.isetitem(index, _mapped(frame.iloc[:, index]))
    return safe.to_csv(index=False, sep=separator, header=header, lineterminator="\n")


def unguarded(cell: str) -> str:
    """A cell of a table that `csv_text` wrote, without the apostrophe that it may have added."""
    return cell[1:] if _inert(cell[1:]) == cell else cell


def _mapped(column: "pd.Series") -> "pd.Series":
    import pandas as pd

    # Series.map would turn whole numbers beside an empty cell into floats.
    return pd.Series(list(map(_inert, column)), column.index, dtype=object)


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
