"""Models that set documents aside, fitted once."""

import importlib
from pathlib import Path

import numpy as np
import pytest
from quick_models import quick
from toy_data import labelled_counts


@pytest.fixture(scope="session")
def train():
    return labelled_counts(400)


@pytest.fixture(scope="session")
def model(train):
    return quick("logistic-constrained").fit(*train)


@pytest.fixture(scope="session")
def coin(train):
    return np.random.default_rng(0).choice(3, len(train[1]))


@pytest.fixture(scope="session")
def coin_model(train, coin):
    with pytest.warns(UserWarning, match="These texts do not predict the label"):
        return quick("logistic-constrained").fit(train[0], coin)


@pytest.fixture
def study(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "inference")
    return importlib.import_module("findings_study")
