"""The examples, run on a small corpus in place of SciPy's docstrings."""

import runpy
from pathlib import Path

import pytest
from sklearn.utils import Bunch
from toy_texts import labelled_texts

from topyro import datasets

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run_example(tmp_path, monkeypatch):
    texts, labels = labelled_texts()
    monkeypatch.setattr(
        datasets, "load_scipy_docstrings", lambda: Bunch(texts=texts, labels=labels)
    )
    monkeypatch.chdir(tmp_path)
    return lambda name: runpy.run_path(str(EXAMPLES / name), run_name="__main__")


@pytest.mark.slow
def test_grid_search(run_example, capsys):
    assert run_example("grid_search.py")["accuracy"] > 0.75
    assert "court" in capsys.readouterr().out


def test_file_to_report(run_example):
    assert run_example("file_to_report.py")["loaded"].held_out_.accuracy > 0.75
    assert "court1" in Path("docstrings.html").read_text(encoding="utf-8")
