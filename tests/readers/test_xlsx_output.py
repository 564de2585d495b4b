import os

import numpy as np
import openpyxl
import pandas as pd
import pytest

from topyro.io import write_table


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
