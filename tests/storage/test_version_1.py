"""Files that another process wrote, under either Python, predict as they did then."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

import topyro

MAKER = runpy.run_path(str(Path(__file__).parents[1] / "fixtures" / "make_saved_models.py"))


@pytest.mark.parametrize("name", MAKER["MODELS"])
def test_a_version_1_file_predicts_as_before(name):
    model = topyro.load(MAKER["FOLDER"] / f"{name}.topyro")
    record = json.loads((MAKER["FOLDER"] / f"{name}.json").read_text())
    assert "transform" in record["expected"]
    for method, expected in record["expected"].items():
        found = getattr(model, method)(record["documents"])
        np.testing.assert_allclose(found, expected, atol=2e-4, err_msg=method)
