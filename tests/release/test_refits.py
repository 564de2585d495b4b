"""With the same seed, EM and SVI give the release's result."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures"
MAKER = runpy.run_path(str(FIXTURES / "make_release.py"))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "name",
    [
        "lda",
        "logistic_published",
        "logistic_calibrated",
        "logistic_stream",
        "disc_fixed",
        "disc_svi",
    ],
)
def test_a_new_fit_predicts_as_the_released_one(name, monkeypatch):
    # The release split documents one by one, and in the order of their rows.
    monkeypatch.setattr("topyro.corpus.duplicates.Duplicates.joined", lambda self, groups: None)
    model, documents = MAKER["fitted"](name)
    record = json.loads((FIXTURES / "release_1" / f"{name}.json").read_text())
    for method, expected in record["expected"].items():
        np.testing.assert_allclose(getattr(model, method)(documents), expected, atol=2e-3)
