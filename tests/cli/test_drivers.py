import io

import numpy as np
import pandas as pd
from toy_texts import labelled_texts

import topyro
from topyro import interpret


def test_drivers_prints_a_tenth_of_the_table_and_says_that_it_is_no_cause(run, model, tmp_path):
    printed, expected = run("drivers", model).stdout, interpret.drivers(topyro.load(model))
    assert "the probability of law" in printed and "not what causes it" in printed
    assert all(f"{estimate / 10:+.3g}" in printed for estimate in expected["estimate"])
    assert "not what causes it" in run("drivers", model, "-o", tmp_path / "out.csv").stderr
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out.csv")["low"], expected["low"], 1e-5)


def test_a_model_without_labels_takes_a_number_and_columns_to_hold_fixed(
    run, fail, table, tmp_path
):
    texts, labels = labelled_texts(seed=1)
    frame = pd.DataFrame({"body": texts, "day": range(120), "by": np.arange(120) // 2})
    frame["stars"] = 1 + 2.5 * (labels == "law") + frame["day"] % 2
    data, path = table([list(frame), *frame.to_numpy().tolist()]), tmp_path / "lda.topyro"
    model = topyro.TextModel(topyro.LDA(4)).fit(texts)
    model.save(path)
    flags = "--text", "body", "--label", "stars", "--adjust", "day", "--group", "by", "--csv"
    found = pd.read_csv(io.StringIO(run("drivers", path, data, *flags).stdout))
    expected = interpret.drivers(model, texts, frame["stars"], frame[["day"]], groups=frame["by"])
    np.testing.assert_allclose(found[["estimate", "low"]], expected[["estimate", "low"]], 1e-4)
    assert "DATA and --label" in fail("drivers", path)
    assert "--adjust needs DATA" in fail("drivers", path, "--adjust", "day")
