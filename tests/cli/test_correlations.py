import io

import numpy as np
import pandas as pd
import pytest
from scipy import special

import topyro
from topyro import interpret

SUBJECTS = ("war", "army", "tax", "court", "farm", "rain")


@pytest.mark.slow
def test_a_correlated_fit_names_the_pair_and_holds_its_covariates_fixed(run, fail, table, tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "posts.topyro"
    logits, side = rng.normal(0, 2, (800, 6)), rng.integers(2, size=800)
    logits[:, 1] = 0.7 * (logits[:, 0] + logits[:, 1])
    texts = [
        " ".join(f"{word}{rng.integers(20)}" for word in rng.choice(SUBJECTS, 40, p=theta))
        for theta in special.softmax(logits, axis=1)
    ]
    frame = pd.DataFrame({"body": texts, "the side": np.array(["left", "right"])[side]})
    data = table([list(frame), *frame.to_numpy().tolist()])
    flags = "--model", "lda", "--topics", 6, "--correlated", "--covariates", "the side"
    run("fit", data, "--text", "body", *flags, "--held-out", 0, "-o", path)
    model = topyro.load(path)
    assert model.estimator_.prevalence == topyro.LogisticNormal()

    heading, *pair = run("correlations", path, data).stdout.splitlines()[:3]
    assert heading.startswith("Go together") and "war" in str(pair) and "army" in str(pair)
    found = pd.read_csv(io.StringIO(run("correlations", path, data, "--csv").stdout))
    expected = interpret.topic_correlations(model, texts, frame)
    np.testing.assert_allclose(found["estimate"], expected["estimate"], atol=1e-4)
    assert "not held fixed" in run("correlations", path, data, "--adjust", "none").stderr
    assert "--adjust" in fail("correlations", path, data, "--label", "the side")
