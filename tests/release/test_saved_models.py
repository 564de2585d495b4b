"""Files that a release wrote open whole, and are still whole when saved again."""

import json
from pathlib import Path

import numpy as np
import pytest
from observations import observe
from sklearn.base import clone

import topyro

FIXTURES = Path(__file__).parents[1] / "fixtures"

pytestmark = pytest.mark.filterwarnings("ignore::topyro.TopyroWarning")
each_file = pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("*/*.topyro")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)


def opened_and_saved_again(path, tmp_path):
    model = topyro.load(path)
    model.save(tmp_path / "again.topyro")
    return model, topyro.load(tmp_path / "again.topyro")


@each_file
def test_a_released_model_predicts_as_before(path, tmp_path):
    record = json.loads(path.with_suffix(".json").read_text())
    assert "transform" in record["expected"]
    for model in opened_and_saved_again(path, tmp_path):
        for method, expected in record["expected"].items():
            found = getattr(model, method)(record["documents"], **record.get("given", {}))
            np.testing.assert_allclose(found, expected, atol=2e-4, err_msg=method)
        assert repr(clone(model)) == repr(model)


@each_file
def test_a_released_model_keeps_its_findings_draws_and_names(path, tmp_path):
    recorded = json.loads(path.with_name("observed.json").read_text())[path.stem]
    for model in opened_and_saved_again(path, tmp_path):
        found = observe(model)
        for name, expected in recorded.items():
            if name == "findings":
                # The tests no longer assume equal variances, so a marginal finding may go.
                kept, sizes = np.array(found[name]), np.abs(recorded["effects"])
                assert not (kept & ~np.array(expected)).any()
                assert (kept == expected)[sizes > 0.6 * sizes.max()].all()
            elif isinstance(expected[0], str | bool):
                assert found[name] == expected, name
            else:
                np.testing.assert_allclose(found[name], expected, 1e-5, 1e-5, err_msg=name)


def test_a_released_model_keeps_its_columns_and_history():
    model = topyro.load(FIXTURES / "release_1" / "text.topyro")
    assert model.columns_ == {"text": "text", "label": 1}
    assert model.estimator_.history_[0]["stage"] == "start"
    assert any("validation_loss" in record for record in model.estimator_.history_)
    assert 0.5 < model.estimator_.settings_["validation_accuracy"] <= 1


def test_a_released_stream_goes_on():
    stream = topyro.load(FIXTURES / "release_1" / "logistic_stream.topyro")
    assert stream.partial_fit(np.eye(60)[:3], stream.classes_).history_[-1]["iteration"] == 1
