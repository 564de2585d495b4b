"""Warnings have classes, point at the user's line, and are worded for their reader."""

import ast
from pathlib import Path

import click
import numpy as np
import pytest
from click.testing import CliRunner
from sklearn import exceptions

import topyro
from topyro.cli.messages import PlainGroup
from topyro.exceptions import spelled

SOURCE = Path(topyro.__file__).parent


def test_filters_on_the_usual_classes_still_catch_them():
    classes = [kind for name, kind in vars(topyro).items() if name.endswith("Warning")]
    assert all(issubclass(kind, topyro.TopyroWarning) for kind in classes)
    assert issubclass(topyro.TopyroWarning, UserWarning)
    assert issubclass(topyro.ConvergenceWarning, exceptions.ConvergenceWarning)


def test_a_warning_names_the_users_line():
    with pytest.warns(topyro.LabelWarning) as caught:
        topyro.Corpus.from_counts(np.eye(200), np.arange(200))
    assert {each.filename for each in caught} == {__file__}


def test_the_source_gives_no_bare_warning_and_filters_none_by_its_text():
    for path in set(SOURCE.rglob("*.py")) - {SOURCE / "exceptions.py"}:
        for call in ast.walk(ast.parse(path.read_text("utf-8"))):
            name = ast.unparse(call.func) if isinstance(call, ast.Call) else None
            assert name != "warnings.warn", path
            if name == "warnings.filterwarnings":
                assert len(call.args) == 1, path
                assert "message" not in [each.arg for each in call.keywords], path


def test_advice_names_a_flag_only_while_a_command_runs():
    @click.command()
    def fail():
        raise ValueError(f"Lower {spelled('min_df', '--min-df')}.")

    result = CliRunner().invoke(PlainGroup(commands=[fail]), ["fail"])
    assert result.stderr == "Error: Lower --min-df.\n"
    assert spelled("min_df", "--min-df") == "min_df"
