"""`Gibbs` and `MonteCarloEM` through the estimators."""

from dataclasses import replace

import numpy as np
import pytest
from toy_data import labelled_counts

import topyro
from topyro.inference.gibbs import chains
from topyro.inference.gibbs import rules as sampler_rules
from topyro.inference.gibbs.sweeps import Sweeps

X, Y = labelled_counts()
NEW = labelled_counts(seed=1)
PRIORS = {"doc_topic_prior": 0.5, "topic_word_prior": 0.1, "damping": 0.0, "calibrate": False}
SHORT = {"n_burn_in": 20, "n_draws": 4, "thin": 2}
PLAIN = topyro.LogisticModel(n_words=1000, n_topics=10)
WITH_HEAD = replace(PLAIN, n_classes=2, head=topyro.SoftmaxHead())
OWN_HEAD = replace(WITH_HEAD, head=lambda assignment, n_classes: assignment[..., :n_classes])
BLOCKS = topyro.DiscModel(n_words=1000, n_classes=2, n_class_topics=10, n_shared_topics=20)
DENSE = replace(BLOCKS, topic_transform=topyro.DirichletTransform())


def disc(method=None, **options):
    options = {"topic_transform": topyro.DirichletTransform(), "random_state": 0} | PRIORS | options
    return topyro.DiscLDA(1, 3, inference=method or topyro.Gibbs(**SHORT), **options)


def test_chains_give_draws_with_the_best_first(monkeypatch):
    monkeypatch.setattr(chains, "MAX_TOPIC_CELLS", 3 * 4 * 6 * 10)
    model = disc(topyro.Gibbs(n_chains=3, learn_priors=True, **SHORT)).fit(X, Y)
    posterior = model.result_.posterior
    assert {name: draws.shape[2:] for name, draws in posterior.draws.items()} == {
        "topics": (6, 10),
        "transform": (3, 6, 4),
        "doc_topic_prior": (4,),
        "topic_word_prior": (),
    }
    frequencies = X.sum(axis=0)
    assert frequencies[posterior.words].min() >= np.delete(frequencies, posterior.words).max()
    assert posterior.stats["lp"].shape == (3, 4)
    assert posterior.stats["lp"].mean(axis=1).argmax() == 0
    assert model.history_[-1]["log_joint"] > model.history_[0]["log_joint"]
    assert model.settings_["sweep"] == "documents"
    assert model.score(*NEW) > 0.9


def test_logistic_lda_draws_its_head_and_uses_unlabelled_documents():
    labels = np.where(np.arange(len(Y)) % 4, Y, "?")
    options = {"head": topyro.SoftmaxHead(), "label_weight": 1.0, "unlabelled": "?", **PRIORS}
    model = topyro.LogisticLDA(6, inference=topyro.Gibbs(**SHORT), random_state=0, **options)
    weights = model.fit(X, labels).result_.posterior.draws["class_weights"]
    assert weights.shape == (1, 4, 3, 6)
    assert weights.std(axis=1).min() > 0
    # With 30 labels, chains score 0.95 give or take 0.03.
    assert model.score(*NEW) > 0.8


def test_a_whole_weight_is_that_many_copies():
    weights = 1 + np.arange(len(Y)) % 3
    rows = np.repeat(np.arange(len(Y)), weights)[::-1]
    np.testing.assert_array_equal(
        disc().fit(X, Y, weights).components_, disc().fit(X[rows], Y[rows]).components_
    )


def test_another_corpus_size_compiles_nothing(compilations):
    disc().fit(X, Y)
    compilations.clear()
    disc().fit(*labelled_counts(700, mean_length=90))
    assert compilations == []


def test_an_interrupted_fit_resumes_to_the_same_result(tmp_path, monkeypatch):
    whole, sweep, calls = disc().fit(X, Y), Sweeps.__call__, []

    def interrupted_once(*arguments):
        calls.append(None)
        if len(calls) == 25:
            raise KeyboardInterrupt
        return sweep(*arguments)

    monkeypatch.setattr(Sweeps, "__call__", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        disc(checkpoint=tmp_path).fit(X, Y)
    resumed = disc(checkpoint=tmp_path).fit(X, Y)
    assert len(calls) < 25 + whole.n_iter_
    np.testing.assert_array_equal(resumed.components_, whole.components_)
    for name, draws in whole.result_.posterior.draws.items():
        np.testing.assert_array_equal(resumed.result_.posterior.draws[name], draws)


@pytest.mark.parametrize("cross_fit", [True, False])
def test_monte_carlo_em_learns_a_transform(cross_fit):
    method = topyro.MonteCarloEM(
        cross_fit=cross_fit, n_start_sweeps=20, n_epochs=3, n_refit_sweeps=5
    )
    model = disc(method, topic_transform=topyro.LearnedTransform(smoothing=0.6))
    model.fit(*labelled_counts(200, mean_length=8))
    assert model.settings_["transform_moved"] > 0
    assert model.settings_["step_size"] in method.step_sizes
    np.testing.assert_allclose(model.transform_matrix_.sum(axis=1), 1, rtol=1e-5)
    assert model.score(*NEW) > 0.9


@pytest.mark.parametrize(
    "model, cure",
    [
        (disc(topic_transform=topyro.LearnedTransform()), "no prior.*PredictionConstrained"),
        (disc(topyro.MonteCarloEM()), "not a free matrix.*PredictionConstrained"),
        (disc(damping=0.5), "damping=0"),
        (disc(unlabelled="art"), "VariationalEM"),
        (topyro.LDA(3, inference=topyro.MonteCarloEM()), "VariationalEM"),
    ],
)
def test_impossible_pairings_name_a_cure_before_a_sweep_compiles(model, cure, compilations):
    with pytest.raises(ValueError, match=cure):
        model.fit(X, Y)
    assert not [name for name in compilations if "sweep" in name or "dirichlet" in name]


def test_a_scan_that_would_crawl_says_so_once(monkeypatch):
    monkeypatch.setattr(sampler_rules, "scan_is_fast", lambda: False)
    sampler_rules._warn_once_that_scan_crawls.cache_clear()
    with pytest.warns(UserWarning, match="sweep='documents'") as caught:
        found = [sampler_rules.choose_sweep("tokens", PLAIN, 100, 1) for _ in range(2)]
    assert found == ["tokens"] * 2
    assert len(caught) == 1


@pytest.mark.parametrize(
    "model, n_tokens, n_threads, is_fast, expected",
    [
        (PLAIN, 10_000, 1, True, "tokens"),
        (PLAIN, 10_001, 1, True, "documents"),
        (PLAIN, 10_000, 2, True, "documents"),
        (PLAIN, 100, 1, False, "documents"),
        (WITH_HEAD, 10_000, 1, True, "tokens"),
        (OWN_HEAD, 100, 1, True, "documents"),
        (BLOCKS, 40_000, 1, True, "tokens"),
        (DENSE, 40_000, 1, True, "documents"),
        (DENSE, 3_000, 1, True, "tokens"),
    ],
)
def test_auto_scans_where_phi_has_many_cells_for_each_token(
    model, n_tokens, n_threads, is_fast, expected, monkeypatch
):
    monkeypatch.setattr(sampler_rules, "scan_is_fast", lambda: is_fast)
    assert sampler_rules.choose_sweep("auto", model, n_tokens, n_threads) == expected
    assert sampler_rules.choose_sweep("documents", model, n_tokens, n_threads) == "documents"


@pytest.mark.parametrize("n_chains, expected", [(1, "documents"), (4, "tokens")])
def test_a_fit_records_the_sweep_that_suits_its_threads(n_chains, expected, monkeypatch):
    monkeypatch.setattr(sampler_rules, "scan_is_fast", lambda: True)
    method = topyro.Gibbs(n_chains=n_chains, **SHORT)
    model = topyro.LDA(6, inference=method, n_jobs=4, random_state=0).fit(X[:5])
    assert model.settings_["sweep"] == expected
