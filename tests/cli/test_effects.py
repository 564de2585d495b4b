import io

import numpy as np
import pandas as pd
from chance import passes_on_some_draw
from toy_texts import labelled_texts

import topyro
from topyro import interpret
from topyro.evaluation.shares import ShareReader
from topyro.interpret.fitted import unwrap

COLUMNS = ("--text", "body", "--label", "desk", "--topics", 6)


def test_effects_prints_and_writes_the_table(run, model, tmp_path):
    assert (
        f"From {len(topyro.load(model).estimator_.result_.sample.rows)} documents"
        in run("effects", model).stdout
    )
    run("effects", model, "-o", tmp_path / "out.csv")
    expected = interpret.effects(topyro.load(model))
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out.csv")["low"], expected["low"], 1e-5)


def test_a_formula_reads_typed_columns_and_groups(run, model, table):
    texts, labels = labelled_texts(seed=1)
    frame = pd.DataFrame({"body": texts, "desk": labels, "day": range(120), "by": [*"abcdef"] * 20})
    data = table([list(frame), *frame.to_numpy().tolist()])
    result = run("effects", model, data, "--formula", "desk + day", "--group", "by", "--csv")
    assert "only 6 independent groups" in result.stderr
    found, fitted = pd.read_csv(io.StringIO(result.stdout)), unwrap(topyro.load(model))
    reader = ShareReader.of(fitted.result.topics, fitted.result.class_topics, fitted.words)
    shares = reader(fitted.read(texts)[0])
    design = np.column_stack([np.ones(120), labels == "law", labels == "sea", frame["day"]])
    expected = np.linalg.lstsq(design, shares)[0][1:].ravel()
    np.testing.assert_allclose(found["estimate"], [*expected, *[np.nan] * 6], atol=1e-6)
    printed = run("effects", model, data, "--formula", "desk + day").stdout
    assert printed.index("(joint test)") < printed.index("desk: law compared with art")
    assert "From 120 documents" in run("effects", model, data).stdout


def test_a_formula_reads_columns_as_a_spreadsheet_shows_them(run, fail, model, table):
    texts, _ = labelled_texts(seed=1)
    days = pd.date_range("2024-01-01", periods=120, freq="3D")
    columns = {
        "day": days.strftime("%Y-%m-%d"),
        "posted": days.as_unit("s").astype("int64"),
        "short": days.strftime("%y/%m/%d"),
        "opened": days.strftime("%d-%b-%y"),
        "cost": [f"{n:,} €".replace(",", ".") for n in range(0, 12_000, 100)],
        "site": ["9", "10"] * 60,
        "center": ["9", "10"] * 60,
        "code": ["9", "9", "9", "none"] * 30,
    }
    data = table([("body", *columns), *zip(texts, *columns.values(), strict=True)])

    def found(formula, *flags):
        printed = run("effects", model, data, "--csv", "--formula", formula, *flags).stdout
        return pd.read_csv(io.StringIO(printed))

    expected = found("day")["p_value"]
    for given in ("posted", "opened", "short --date-order ymd", "cost --decimal ,"):
        np.testing.assert_allclose(found(*given.split())["p_value"], expected, 1e-4)
    assert "--date-order" in fail("effects", model, data, "--formula", "short")
    assert "--decimal" in fail("effects", model, data, "--formula", "cost")
    assert found("C(center)")["p_value"].equals(found("C(site)")["p_value"])
    assert set(found("C(center) + C(code)")["term"]) == {"C(center)[T.10]", "C(code)[T.none]"}


def test_flags_without_their_data_are_refused(fail, model, table, tmp_path):
    assert "--formula needs DATA" in fail("effects", model, "--formula", "day")
    data = table([("body", "desk", "by"), ("court1", "a", "x"), ("wave1", "b", "")])
    assert "first in row 3" in fail("fit", data, *COLUMNS, "--group", "by", "-o", tmp_path / "m")


def test_copies_of_coin_flips_get_the_verdict(run, table, tmp_path):
    def check(rng):
        texts, _ = labelled_texts(240)
        coin = rng.choice([*"abc"], 240)
        rows = list(zip(texts, coin, np.arange(240) // 2, strict=True))
        data, model = table([("body", "desk", "by"), *rows, *rows]), tmp_path / "m"
        printed = run("fit", data, *COLUMNS, "--group", "by", "-o", model).stdout
        assert "Copies: 240 documents" in printed
        assert "There is no evidence that these texts predict the label" in printed
        loaded = topyro.load(model)
        assert loaded.held_out_.n_documents % 4 == 0
        assert set(np.bincount(loaded.estimator_.result_.sample.clusters)) == {4}
        assert run("topics", model).stdout.startswith("There is no evidence that these texts")

    passes_on_some_draw(check)
