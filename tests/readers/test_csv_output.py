import io
import os

import pandas as pd
import pytest

from topyro.io import write_table


def as_text(frame):
    write_table(frame, stream := io.StringIO())
    return stream.getvalue()


@pytest.mark.parametrize("dtype", [object, "str", "category"])
@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-1+2", "@SUM(A1)", " =1", "\t1", "-inf"])
def test_a_formula_stays_text(cell, dtype):
    frame = pd.DataFrame({cell: [cell]}, dtype=dtype)
    assert as_text(frame) == f"'{cell}\n'{cell}\n"
    assert frame.iloc[0, 0] == frame.columns[0] == cell


def test_numbers_and_ordinary_text_are_left_alone():
    frame = pd.DataFrame({"-1": ["-1", "+2.5e-3", "a=b", None], "p": [-0.5, 1, 0, None]})
    assert as_text(frame) == "-1,p\n-1,-0.5\n+2.5e-3,1.0\na=b,0.0\n,\n"


def test_a_carriage_return_cannot_start_a_row():
    assert as_text(pd.DataFrame({"a": ["x\r=1"]})) == 'a\n"x\n=1"\n'


def test_an_interrupted_write_leaves_the_old_file(tmp_path, monkeypatch):
    write_table(pd.DataFrame({"old": ["é"]}), path := tmp_path / "out.csv")

    def interrupt(descriptor):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_table(pd.DataFrame({"new": [1]}), path)
    assert path.read_text(encoding="utf-8") == "old\né\n"
    assert list(tmp_path.iterdir()) == [path]


def test_an_unwritable_path_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"out\.csv"):
        write_table(pd.DataFrame({"a": [1]}), tmp_path / "absent" / "out.csv")


def test_the_suffix_sets_the_separator(tmp_path):
    write_table(pd.DataFrame({"a": ["x,y"], "b": [1]}), tmp_path / "out.TSV")
    assert (tmp_path / "out.TSV").read_text() == "a\tb\nx,y\t1\n"
