"""A table as CSV that is safe to open in a spreadsheet."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_START = re.compile(r"[\t\n]|\s*[-+=@\uff0d\uff0b\uff1d\uff20]")
_SIGNED_NUMBER = re.compile(r"[-+]([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")


def csv_text(frame: "pd.DataFrame", separator: str = ",") -> str:
    """`frame` without its index.

    A cell or column name that a spreadsheet would run as a formula gets a leading apostrophe.
    Plain signed numbers such as -1 are left alone.
    """
    safe = frame.rename(columns=_inert)
    for index, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufmM":
            safe.isetitem(index, frame.iloc[:, index].astype(object).map(_inert))
    return safe.to_csv(index=False, sep=separator, lineterminator="\n")


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    # Older Pythons write a lone carriage return unquoted, and it would start a new row.
    cell = cell.replace("\r\n", "\n").replace("\r", "\n")
    return "'" + cell if _FORMULA_START.match(cell) and not _SIGNED_NUMBER.fullmatch(cell) else cell
