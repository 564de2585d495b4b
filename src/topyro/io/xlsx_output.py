"""A table as an Excel workbook, in which text is never taken for a formula or a number."""

import io
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_MOST_ROWS, _MOST_COLUMNS = 2**20, 2**14
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Excel reads _x0041_ as "A", unless the first underscore is itself written that way.
_ESCAPE_START = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")


def workbook_bytes(frame: "pd.DataFrame") -> bytes:
    """One sheet that holds `frame` without its index, below a header that stays in view."""
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    if len(frame) >= _MOST_ROWS or frame.shape[1] > _MOST_COLUMNS:
        raise ValueError(
            f"A sheet holds {_MOST_ROWS - 1:,} rows and {_MOST_COLUMNS:,} columns, but the table "
            f"has {len(frame):,} and {frame.shape[1]:,}. Write it as CSV."
        )
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    sheet.freeze_panes = "A2"

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, _ESCAPE_START.sub("_x005F_", _NOT_IN_XML.sub("\ufffd", value)))
        text.data_type = "s"  # openpyxl takes "=A1" for a formula, and "#N/A" for an error
        return text

    sheet.append(list(map(cell, frame.columns)))
    for row in frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None):
        sheet.append(list(map(cell, row)))
    workbook.save(content := io.BytesIO())
    return content.getvalue()
