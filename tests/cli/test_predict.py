import csv
import errno
import io
import os
import signal
from datetime import date, datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner
from toy_texts import labelled_texts

import topyro
from topyro.cli import command_line
from topyro.cli.commands import predict
from topyro.cli.process import stop_cleanly_on_signals

TEXTS, LABELS = labelled_texts()


def rows_of(result):
    return list(csv.reader(io.StringIO(result.stdout)))


@pytest.fixture
def old(tmp_path):
    """An output that must stay as it is, with nothing left beside it."""
    (tmp_path / "out").mkdir()
    (path := tmp_path / "out" / "old.csv").write_text("precious")
    yield path
    assert [file.read_text() for file in path.parent.iterdir()] == ["precious"]


def test_a_workbooks_cells_come_back_as_they_were(run, model, tmp_path):
    rows = [
        ["id", "day", "note", "n", "share", "body"],
        ["007", datetime(2024, 3, 1), "=1+1", 3, 0.5, TEXTS[0]],
        ["008", datetime(2024, 3, 1, 9, 30), " Santé ", None, 0.25, TEXTS[1]],
    ]
    workbook = openpyxl.Workbook()
    for row in [*rows[:2], [], rows[2]]:
        workbook.active.append(row)
    sheet = workbook.active
    sheet["C2"].data_type, sheet["B2"].number_format, sheet["E2"].number_format = "s", "d/m/y", "0%"
    workbook.save(data := tmp_path / "in.xlsx")
    run("predict", model, data, "--keep", "all", "-o", tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [list(row[:6]) for row in sheet.values] == rows
    assert (sheet["C2"].data_type, sheet["E2"].number_format) == ("s", "0%")
    assert [row[:5] for row in rows_of(run("predict", model, data, "--keep", "1,2,3,4,5"))[1:]] == [
        ["007", "2024-03-01", "'=1+1", "3", "50%"],
        ["008", "2024-03-01 09:30:00", " Santé ", "", "0.25"],
    ]


def test_what_a_sheet_cannot_hold_is_kept_as_text(run, model, tmp_path):
    cells = {"id": [2**60], "at": [pd.Timestamp("2024-03-01 09:00Z")], "tags": [["a"]]}
    frame = pd.DataFrame(cells | {"day": [date(2024, 3, 1)], "body": TEXTS[:1]})
    frame.to_parquet(tmp_path / "in.parquet")
    run("predict", model, tmp_path / "in.parquet", "--keep", "all", "-o", tmp_path / "out.xlsx")
    _, row = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    assert row[:4] == (str(2**60), "2024-03-01 09:00:00+00:00", '["a"]', datetime(2024, 3, 1))


def test_a_kept_column_gives_way_to_a_result_of_the_same_name(run, model, table):
    data = table([("prediction", "body"), ("mine", TEXTS[0])])
    result = run("predict", model, data, "--keep", "prediction", "--row-numbers")
    header, row = rows_of(result)
    assert (header[:3], row[:2]) == (["row", "input_prediction", "prediction"], ["2", "mine"])
    assert "'prediction' is written as 'input_prediction'" in result.stderr


def test_the_runner_up_is_the_second_class(run, model, data):
    found = pd.read_csv(io.StringIO(run("predict", model, data, "--runner-up").stdout))
    loaded = topyro.load(model)
    probabilities = loaded.predict_proba(TEXTS)
    assert found["runner_up"].tolist() == loaded.classes_[probabilities.argsort()[:, 1]].tolist()
    second = np.sort(probabilities)[:, 1]
    np.testing.assert_allclose(found["runner_up_probability"], second, atol=1e-6)


def test_pieces_give_the_table_and_messages_of_the_whole(run, model, table, monkeypatch):
    rows = zip(range(127), [*TEXTS, *["zebra"] * 7], [*LABELS, *["sky"] * 7], strict=True)
    data = table([("id", "body", "desk"), *rows])
    arguments = ["predict", model, data, "--keep", "id", "--label", "desk", "--row-numbers"]
    whole = run(*arguments)
    monkeypatch.setattr(predict, "ROWS_AT_ONCE", 41)
    pieces = run(*arguments)
    assert pieces.stderr == whole.stderr
    assert "rows 122, 123, 124, 125, 126 and 2 more." in whole.stderr
    found, expected = (pd.read_csv(io.StringIO(each.stdout)) for each in (pieces, whole))
    pd.testing.assert_frame_equal(found, expected, atol=1e-5)


@pytest.mark.parametrize("classes", [[1, 2, 3], [1.0, 2.0, 3.0], ["1", "2", "3"]])
@pytest.mark.parametrize("spelling", ["{}", "{}.0"])
def test_numbers_match_however_they_are_written(run, model, table, tmp_path, classes, spelling):
    loaded = topyro.load(model)
    expected, numbers = loaded.score(TEXTS, LABELS), np.searchsorted(loaded.classes_, LABELS) + 1
    loaded.estimator_.classes_ = np.array(classes)
    loaded.save(tmp_path / "model")
    data = table([("body", "y"), *zip(TEXTS, map(spelling.format, numbers), strict=True)])
    result = run("predict", tmp_path / "model", data, "--label", "y")
    assert result.stderr == f"Accuracy: {expected:.3f} (on 120 documents)\n"


def test_labels_that_all_miss_give_the_cause_and_no_accuracy(run, model, table):
    said = run("predict", model, table([("body", "y"), (TEXTS[0], "LAW")]), "--label", "y").stderr
    assert "'LAW'. The classes are 'art', 'law', 'sea'." in said
    assert "Accuracy: none, as no label is one of the classes" in said


def test_a_fault_in_a_late_piece_leaves_the_old_output(fail, model, tmp_path, old, monkeypatch):
    monkeypatch.setattr(predict, "ROWS_AT_ONCE", 1)
    (data := tmp_path / "in.jsonl").write_text('{"body": "court1"}\n{"body": "", "y": [1, 2]}\n')
    assert "line 2 holds several values" in fail("predict", model, data, "--label", "y", "-o", old)


def test_a_full_disk_names_the_file(fail, model, data, old, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    assert fail("predict", model, data, "-o", old) == f"Error: {old}: No space left on device."


def test_a_full_disk_leaves_the_old_model(fail, model, old, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    assert fail("name", model, "--hide", 0, "-o", old) == f"Error: {old}: No space left on device."


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_device_is_named(fail, model, data):
    assert "/dev/full: No space left" in fail("predict", model, data, "-o", "/dev/full")


def test_sigterm_leaves_no_partial_file(model, data, old, monkeypatch):
    handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)}
    monkeypatch.setattr(os, "fsync", lambda descriptor: signal.raise_signal(signal.SIGTERM))
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    try:
        stop_cleanly_on_signals()
        result = CliRunner().invoke(
            command_line, ["predict", str(model), str(data), "-o", str(old)]
        )
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    assert (result.exit_code, result.output) == (143, "Terminated.\n")
