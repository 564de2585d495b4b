"""Each part of the study, and the example, on a small corpus."""

import gzip
import json
import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from chance import most_by_chance, most_misses
from quick_models import quick
from scipy import sparse
from toy_data import labelled_counts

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


@pytest.mark.slow
def test_the_manuals_study_runs_from_posts_to_a_figure(rng, tmp_path, monkeypatch):
    script = Path(__file__).parents[2] / "examples/study.py"
    keys = re.findall(r'^    "(\w+)": "', script.read_text("utf-8"), re.MULTILINE)
    words = np.array([*keys, *(f"word{chr(97 + k)}" for k in range(25 - len(keys)))])
    liberal = np.arange(200) % 2
    shares = rng.gamma(0.3 + np.outer(liberal, [1, 0, 0, 0, 0]))
    counts = rng.multinomial(50, np.tile(shares / shares.sum(axis=1, keepdims=True), 5) / 5)
    posts = {"text": [" ".join(np.repeat(words, row)) for row in counts]}
    posts |= {"rating": np.where(liberal, "Liberal", "Conservative"), "blog": np.arange(200) % 6}
    pd.DataFrame(posts).assign(day=rng.integers(365, size=200)).to_csv(tmp_path / "posts.csv")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["study.py", "posts.csv"])
    lda, choose = topyro.LDA, topyro.diagnostics.choose_topics
    monkeypatch.setattr(topyro, "LDA", lambda *_, **options: lda(5, **options))
    monkeypatch.setattr(
        topyro.diagnostics, "choose_topics", lambda _, X, **__: choose(lda(), X, n_topics=[5])
    )
    found = runpy.run_path(str(script))
    by_rating = found["by_post"].query("term == 'rating[T.Liberal]'")
    assert by_rating.nlargest(1, "estimate")["topic"].item() == found["topic_of"][keys[0]]
    assert Path("study.png").exists() and np.isfinite(found["check"].excess).all()
    # A spline's coefficients are no tests of their own.
    paragraph = topyro.interpret.methods_paragraph(found["model"], found["by_post"])
    assert "of 10 results" in paragraph and "variational EM on the content words" in paragraph
