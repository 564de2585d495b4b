import io

import numpy as np
import pandas as pd
import pytest
from toy_texts import labelled_texts

import topyro
from topyro import interpret


@pytest.fixture(scope="module")
def posts(tmp_path_factory):
    """On the law, each party has a word of its own."""
    texts, desks = labelled_texts(400)
    rng, party = np.random.default_rng(0), np.arange(400) // 4 % 2
    chances = np.where(party, 0.9, 0.1)
    said = [" ".join(np.where(rng.random(2) < p, "liberty", "fairness")) for p in chances]
    texts = [f"{t} {s}" if d == "law" else t for t, s, d in zip(texts, said, desks, strict=True)]
    frame = pd.DataFrame({"body": texts, "party": np.where(party, "01", "02"), "day": range(400)})
    frame.to_csv(path := tmp_path_factory.mktemp("posts") / "posts.csv", index=False)
    return frame, path


@pytest.mark.parametrize("flags", [(), ("--covariates", "day"), ("--covariates", "party,day")])
def test_a_fit_with_content_gives_wording_and_predictions(run, posts, tmp_path, flags):
    (frame, data), path = posts, tmp_path / "posts.topyro"
    fit = "fit", data, "--text", "body", "--model", "lda", "--topics", 3, "--content", "party"
    run(*fit, *flags, "-o", path)
    printed = run("wording", path, data).stdout
    assert "01: liberty +" in printed and "02: fairness +" in printed
    found = pd.read_csv(io.StringIO(run("wording", path, data, "--csv").stdout))
    expected = interpret.wording(topyro.load(path), frame["body"], frame)
    np.testing.assert_allclose(found["high"], expected["high"], 1e-4)
    assert "Warning" not in run("predict", path, data, "-o", tmp_path / "out.csv").stderr


def test_any_model_without_labels_takes_a_column_and_mistakes_are_named(run, fail, posts, tmp_path):
    (frame, data), path = posts, tmp_path / "posts.topyro"
    topyro.TextModel(topyro.LDA(3)).fit(frame["body"]).save(path)
    command = "wording", path, data, "--text", "body"
    assert "liberty" in run(*command, "--by", "party", "--group", "day").stdout
    assert "give --by" in fail(*command)
    assert "2 to 50 levels" in fail(*command, "--by", "day", "-q")
    assert "--by" in fail(*command, "--by", "nation")
    assert "--model lda" in fail("fit", data, "--content", "party", "-o", path)
