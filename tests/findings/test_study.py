"""Each part of the study, and the example, on a small corpus."""

import gzip
import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from chance import most_by_chance, most_misses
from quick_models import quick
from scipy import sparse
from toy_data import labelled_counts
from toy_texts import labelled_texts

import topyro

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("name", "n_runs"),
    [
        # A leak of labels gives a finding in nearly every run, so a few runs show one.
        ("logistic-constrained", 6),
        pytest.param("logistic-constrained", 40, marks=pytest.mark.slow),
        pytest.param("disc-constrained", 40, marks=pytest.mark.slow),
    ],
)
def test_nothing_from_nothing(study, train, rng, name, n_runs):
    runs = pd.DataFrame(
        study.null_run(quick(name, random_state=run), *train, [0.5, 0.3, 0.2], rng)
        for run in range(n_runs)
    )
    assert (runs["owned"] > 0).mean() <= most_by_chance(n_runs)
    assert (~runs["no signal"]).mean() <= most_by_chance(n_runs)
    assert runs.filter(like="discovery").mean().max() <= most_by_chance(n_runs)
    assert runs.filter(like="misses").mean().max() <= most_misses(n_runs)


@pytest.mark.slow
def test_something_from_something(study, rng):
    X, y = labelled_counts(1500)
    found = study.weak_run(quick("logistic-constrained"), X, y == "art", rng)
    assert found == {"found": True, "no signal": False}
    assert study.coverage(0.1, 50)["coverage"] >= 0.9


def with_rare_words(X, y, rng):
    """Among 60 words, documents are so alike by chance that an edited copy may not count as one."""
    return sparse.hstack([X, sparse.csr_array(rng.poisson(0.03, (len(y), 190)))], format="csr"), y


@pytest.mark.slow
def test_copies_do_not_flatter(study, train, rng):
    train, test = (with_rare_words(*part, rng) for part in (train, labelled_counts(1000, seed=1)))
    found = study.copies_run(quick("logistic-constrained"), *train, *test, rng)
    assert found["copies found"] > 0.97
    assert found["test"] == pytest.approx(found["test without copies"], abs=0.01)
    assert found["reported"] == pytest.approx(found["test"], abs=0.03)


@pytest.mark.slow
def test_length_and_templates_give_no_finding(study, monkeypatch):
    monkeypatch.setattr(study, "SMALL", 400)
    logistic, source = quick("logistic-constrained"), study.simulated
    found = [
        study.count_runs(logistic, 8, study.length_run, source, 6, 0.5),
        study.count_runs(logistic, 8, study.template_run, source, 40, 8),
        study.count_runs(quick("lda-em"), 8, study.trend_run, source, 6),
    ]
    assert max(each["finding"] for each in found) <= 8 * most_by_chance(8)
    assert found[1]["families"] / 8 < 1.5


@pytest.mark.slow
def test_topics_come_back(study, train, rng):
    pair = (quick("logistic-constrained", random_state=seed) for seed in (1, 2))
    assert study.shared_words(*pair, *train, rng) >= 7


def test_given_proportions_give_their_mean_differences(study, rng, tmp_path, monkeypatch):
    theta, treated = rng.dirichlet(np.ones(3), 50), np.arange(50) % 2
    pd.DataFrame({"treatment": treated}).to_json(
        tmp_path / "gadarian.jsonl.gz", orient="records", lines=True
    )
    with gzip.open(tmp_path / "gadarian-stm-fit.json.gz", "wt") as stream:
        json.dump({"theta": theta.tolist()}, stream)
    monkeypatch.setenv("TOPYRO_CORPORA", str(tmp_path))
    found = [row["estimate"] for row in study.stm(None)]
    np.testing.assert_allclose(found, theta[1::2].mean(axis=0) - theta[::2].mean(axis=0))


def test_the_blog_study_draws_its_figure(rng, tmp_path, monkeypatch, capsys):
    texts, labels = labelled_texts()
    rating = np.where(labels == "art", "Liberal", "Conservative")
    posts = {"text": texts, "rating": rating, "day": rng.integers(365, size=120)}
    posts["blog"] = np.char.add(labels, (np.arange(120) % 2).astype(str))
    pd.DataFrame(posts).to_json(tmp_path / "posts", orient="records", lines=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["blog_study.py", "posts"])
    monkeypatch.setattr(topyro, "LDA", lambda *_, **__: quick("lda-em"))
    found = runpy.run_path(str(Path(__file__).parents[2] / "examples/blog_study.py"))
    by_rating = found["by_blog"].query("term == 'rating[T.Liberal]'")
    assert "paint" in by_rating.nlargest(1, "estimate")["words"].item()
    assert "With blogs as the units" in capsys.readouterr().out
    assert Path("blog-study.png").exists()
