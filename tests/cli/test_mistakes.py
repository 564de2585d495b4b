"""A mistake gets one line, before any fit, and overwrites nothing."""

import os
import shutil

import pytest
from click.testing import CliRunner

from topyro.cli import command_line

COLUMNS = ["--text", "body", "--label", "desk"]
GOOD = b"body,desk\nred wine,a\nblue sky,b\n"


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old").write_text("precious")
    (tmp_path / "in.csv").write_bytes(GOOD)
    yield tmp_path
    assert (tmp_path / "old").read_text() == "precious"
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "in.csv: No such file"),
        (b"", "it is empty"),
        (bytes(range(256)) * 8, "Cannot read in.csv"),
        (b"body,desk\n", "no rows"),
        (b"words,desk\nred wine,a\nblue sky,b\n", "no column 'body'"),
        (b"body,desk\nred wine,a\nblue sky,a\n", "only one class, 'a'"),
        (b"body,desk\nred wine,\nblue sky,\n", "no labels"),
        (b"body,desk\n" + b"1,a\n2,b\n" * 3, "hold no words"),
        (b"body,desk\n" + b"".join(b"red wine,%d\n" % i for i in range(600)), "an identifier"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_data_file(content, message, here, fail):
    (here / "in.csv").unlink()
    if content is not None:
        (here / "in.csv").write_bytes(content)
    assert message in fail("fit", "in.csv", *COLUMNS, "-o", "old")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--topics", "0"], "--topics"),
        (["--model", "disc", "--topics", "4"], "takes --class-topics and --shared-topics"),
        (["--model", "disc", "--class-topics", "0", "--shared-topics", "0"], "both be 0"),
        (["--model", "lda", "--balanced"], "needs classes"),
        (["--held-out", "nan"], "--held-out"),
        (["--min-df", "many"], "--min-df"),
        (["--stop-words", "french"], "english, none or a file"),
        (["--encoding", "klingon"], "klingon"),
        (["--colour"], "See 'topyro fit --help'"),
    ],
)
def test_a_bad_flag(flags, message, here, fail):
    assert message in fail("fit", "in.csv", *COLUMNS, "-o", "old", *flags)


@pytest.mark.parametrize("command", ["fit", "predict", "report"])
@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("nowhere/out", "its folder does not exist"),
        ("old/out", "its folder takes no new file"),
        (".", "it is a folder"),
        ("in.csv", "it is an input"),
        ("link", "it is an input"),
    ],
)
def test_a_bad_output(command, output, message, here, fail, model):
    (here / "link").symlink_to("in.csv")
    arguments = ["in.csv"] if command == "fit" else [model, "in.csv"]
    assert message in fail(command, *arguments, *COLUMNS, "-o", output)
    assert (here / "in.csv").read_bytes() == GOOD


@pytest.mark.parametrize("name", ["out.xls", "out.parquet", "out.json", "out.csv.gz"])
def test_a_table_format_that_is_not_written(name, here, fail):
    assert ".csv, .tsv or .xlsx" in fail("predict", "unread", "in.csv", "-o", name)
    assert ".csv, .tsv or .xlsx" in fail("topics", "unread", "-o", name)
    assert not (here / name).exists()


def test_the_model_and_a_folders_documents_are_inputs_too(here, fail, model):
    shutil.copy(model, "model")
    assert "it is an input" in fail("predict", "model", "in.csv", "-o", "model")
    assert "it is an input" in fail("fit", ".", "-o", "old")


def test_a_read_only_output(here, fail, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # root ignores a file's mode
    assert "read-only" in fail("demo", "-o", "old")


def test_a_bad_model(here, fail):
    assert "not a topyro model" in fail("predict", "in.csv", "in.csv", "-o", "old")
    assert "gone: No such file" in fail("topics", "gone")


def test_an_unknown_command(fail):
    assert "No such command" in fail("fitt")


def test_ctrl_c_ends_without_a_traceback(here, data, monkeypatch):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr("topyro.LogisticLDA.fit", interrupt)
    result = CliRunner().invoke(command_line, ["fit", str(data), *COLUMNS, "-o", "old", "-q"])
    assert (result.exit_code, result.output.strip()) == (130, "Interrupted.")
