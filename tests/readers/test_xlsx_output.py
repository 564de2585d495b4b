import os
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest

from topyro.io import DataFileWarning, write_table


def cells_of(frame, path):
    write_table(frame, path)
    return list(openpyxl.load_workbook(path).active.iter_rows())


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    texts = ["=1+1", "#N/A", "01", "Santé", "two\nlines"]
    frame = pd.DataFrame({"=A1": texts, "row": range(5), "p": [0.25, 1, 0, 0, None]})
    first, rows, shares = zip(*cells_of(frame, tmp_path / "out.XLSX"), strict=True)
    assert [(cell.value, cell.data_type) for cell in first] == [(t, "s") for t in ["=A1", *texts]]
    assert [cell.value for cell in rows] == ["row", *range(5)]
    assert [cell.value for cell in shares] == ["p", 0.25, 1, 0, 0, None]


def test_characters_that_a_workbook_cannot_hold_are_replaced(tmp_path):
    frame = pd.DataFrame({"a": ["\x1b[2J\x00", "\ud83d\uffff", "_x0041_"]}, dtype=object)
    found = [cell.value for (cell,) in cells_of(frame, tmp_path / "out.xlsx")]
    assert found == ["a", "\ufffd[2J\ufffd", "\ufffd\ufffd", "_x005F_x0041_"]


@pytest.mark.parametrize("shape", [(2**20, 1), (1, 2**14 + 1)])
def test_a_table_too_large_for_a_sheet_is_refused(tmp_path, shape):
    with pytest.raises(ValueError, match="Write it as CSV"):
        write_table(pd.DataFrame(np.zeros(shape)), tmp_path / "out.xlsx")


def test_an_interrupted_write_leaves_the_old_workbook(tmp_path, monkeypatch):
    (path := tmp_path / "out.xlsx").write_text("old")

    def interrupt(descriptor):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_table(pd.DataFrame({"new": [1]}), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_what_excel_would_change_is_text_and_the_rest_is_not(tmp_path):
    changed = [date(1850, 3, 1), datetime(1899, 12, 31, 8), pd.Timestamp(1), timedelta(-1)]
    changed += [np.inf, -np.inf, Decimal("12345678901234567890"), Decimal("0.1234567890123456789")]
    held = [datetime(1900, 3, 1, 8), timedelta(hours=30), Decimal("1.5"), 10**14, True]
    frame = pd.DataFrame({"a": changed + held}, dtype=object)
    found = [cell.value for (cell,) in cells_of(frame, tmp_path / "out.xlsx")]
    assert found == ["a", *map(str, changed), *held]


def test_a_text_too_long_for_a_cell_goes_on_to_the_right(tmp_path):
    text = "0123456789" * 7000
    with pytest.warns(DataFileWarning, match="to the right"):
        _, row = cells_of(pd.DataFrame({"a": [text], "b": [1]}), tmp_path / "out.xlsx")
    start, number, *rest = (cell.value for cell in row)
    assert ("".join([start, *rest]), number) == (text, 1)
