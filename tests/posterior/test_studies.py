"""The study of posteriors, the reproduction's protocol and the example, on small inputs."""

import importlib
import runpy
from functools import partialmethod
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.utils import Bunch
from toy_data import labelled_counts
from toy_texts import labelled_texts

import topyro

ROOT = Path(__file__).parents[2]


@pytest.fixture
def study(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "inference")
    return importlib.import_module


@pytest.mark.slow
@pytest.mark.parametrize("name", ["LDA", "DiscLDA"])
def test_intervals_cover_data_from_the_prior(study, name):
    covered = study("posterior_study").covered
    runs = pd.DataFrame([covered(name, seed, n_chains=2, max_sweeps=400) for seed in range(5)])
    assert runs.drop(columns="mixed").mean().between(0.8, 0.97).all()


@pytest.mark.slow
def test_the_chains_mix_on_clear_topics(study):
    model = topyro.LDA(6, inference=topyro.VariationalEM(seeding="nmf"), random_state=0, n_jobs=1)
    row = study("posterior_study").mixing_row(model, *labelled_counts())
    assert row["worst R-hat"] <= 1.1
    assert row["median ESS"] >= 100


def test_a_size_chosen_on_validation_is_scored_on_test(study):
    scores = {(10, False): (0.9, 0.1), (20, False): (0.8, 0.7), (10, True): (0.5, 0.9)}
    row = study("logistic_lda_paper").best_sizes(lambda *at: scores.get(at, (0.6, 0.2)), (10, 20))
    assert row["chosen on test"] == "0.900 / 0.100 (10)"
    assert row["chosen on validation"] == "0.800 / 0.700 (20)"


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_example_runs_from_texts_to_a_figure(tmp_path, monkeypatch):
    texts, labels = labelled_texts(60)
    texts = [text.translate(str.maketrans("0123456789", "abcdefghij")) for text in texts]
    names = [f"scipy.{row}" for row in range(60)]
    corpus = Bunch(texts=texts, labels=np.where(labels == "art", "signal", "ndimage"), names=names)
    monkeypatch.setattr(topyro.datasets, "load_scipy_docstrings", lambda: corpus)
    short = {"n_chains": 2, "n_draws": 10, "max_sweeps": 40}
    sample = partialmethod(topyro.DiscLDA.sample_posterior, **short)
    monkeypatch.setattr(topyro.DiscLDA, "sample_posterior", sample)
    monkeypatch.chdir(tmp_path)
    found = runpy.run_path(str(ROOT / "examples/posterior_study.py"))
    assert len(found["gains"]["words"].pointwise) == 18
    assert (found["shares"]["coefficient_low"] < found["shares"]["coefficient_high"]).all()
    assert Path("posterior-study.png").exists()
