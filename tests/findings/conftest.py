"""Models that set documents aside, fitted once."""

import importlib
from pathlib import Path

import pytest
from quick_models import quick
from toy_data import labelled_counts


@pytest.fixture(scope="session")
def train():
    return labelled_counts(400)


@pytest.fixture(scope="session")
def model(train):
    return quick("logistic-constrained").fit(*train)


@pytest.fixture
def study(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "inference")
    return importlib.import_module("findings_study")
