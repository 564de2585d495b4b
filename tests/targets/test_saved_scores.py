"""Scores that an earlier release saved keep their figures in the one record."""

import json
import zipfile
from pathlib import Path

import pytest

import topyro

FIGURES = ("accuracy", "accuracy_low", "accuracy_high", "baseline_accuracy", "majority_accuracy")


@pytest.mark.parametrize("release", ["release_1", "release_2"])
def test_a_saved_accuracy_is_a_measure_with_the_same_figures(release):
    path = Path(__file__).parents[1] / "fixtures" / release / "text.topyro"
    with zipfile.ZipFile(path) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith(".json"))
        saved = json.loads(archive.read(name))["model"]["learned"]["held_out_"]["fields"]
    held_out = topyro.load(path).held_out_
    assert [getattr(held_out, name) for name in FIGURES] == [saved[name] for name in FIGURES]
    assert [measure.name for measure in held_out.measures] == ["accuracy"]
    assert held_out.confusion.trace() == round(held_out.accuracy * held_out.n_documents)
