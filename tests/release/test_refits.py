"""With the same seed, a method that draws nothing on the device gives the release's result."""

import json
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from topyro import PredictionConstrained

FIXTURES = Path(__file__).parents[1] / "fixtures"
MAKER = runpy.run_path(str(FIXTURES / "make_release.py"))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "name",
    [
        "lda",
        "logistic_published",
        "logistic_calibrated",
        "logistic_constrained",
        "logistic_stream",
        "disc",
        "disc_constrained",
        "disc_fixed",
        "disc_svi",
    ],
)
def test_a_new_fit_predicts_as_the_released_one(name, monkeypatch):
    params, method = {}, MAKER["MODELS"][name].inference
    if name == "disc":
        method = PredictionConstrained(
            n_start_passes=6, n_start_steps=4, n_reading_rounds=0, max_topic_rounds=0
        )
    if isinstance(method, PredictionConstrained):
        params["inference"] = replace(method, seeding="noise", estimation_share=0.0)
    # The release split documents one by one, and in the order of their rows.
    monkeypatch.setattr("topyro.estimators.base.linked_groups", lambda counts, groups: None)
    model, documents = MAKER["fitted"](name, **params)
    record = json.loads((FIXTURES / "release_1" / f"{name}.json").read_text())
    for method, expected in record["expected"].items():
        np.testing.assert_allclose(getattr(model, method)(documents), expected, atol=2e-3)
