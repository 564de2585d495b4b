"""Files and pickles that a release wrote, under either Python, predict as they did then."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

import topyro
from topyro import interpret

FIXTURES = Path(__file__).parents[1] / "fixtures"
FILES = sorted([*FIXTURES.glob("*/*.topyro"), *FIXTURES.glob("*/*.pickle")])


def opened(path):
    return topyro.load(path) if path.suffix == ".topyro" else pickle.loads(path.read_bytes())


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_released_model_predicts_as_before_and_can_be_saved_again(path, tmp_path):
    model = opened(path)
    model.save(tmp_path / "again.topyro")
    record = json.loads(path.with_suffix(".json").read_text())
    assert "transform" in record["expected"]
    for each in (model, topyro.load(tmp_path / "again.topyro")):
        for method, expected in record["expected"].items():
            found = getattr(each, method)(record["documents"])
            np.testing.assert_allclose(found, expected, atol=2e-4, err_msg=method)
    assert repr(clone(model)) == repr(model)
    assert len(interpret.topic_table(model)) == 6


@pytest.mark.parametrize("suffix", ["topyro", "pickle"])
def test_a_released_model_is_whole(suffix):
    text, sampled, stream = (
        opened(FIXTURES / "release_1" / f"{name}.{suffix}")
        for name in ("text", "disc_dirichlet", "logistic_stream")
    )
    assert text.held_out_.n_documents == 120
    assert text.columns_ == {"text": "text", "label": 1}
    assert text.estimator_.history_[0]["stage"] == "start"
    assert sampled.result_.posterior.draws["transform"].shape == (2, 4, 3, 6, 4)
    assert stream.partial_fit(np.eye(60)[:3], stream.classes_).history_[-1]["iteration"] == 1
