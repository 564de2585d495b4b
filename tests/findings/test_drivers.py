"""Slopes on shares. The topics are planted, so no test here depends on where a fit lands."""

import importlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from chance import most_by_chance, most_misses
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from planted import planted
from scipy import sparse

import topyro
from topyro import LDA, LogisticLDA, Ordinal, SupervisedLDA, interpret
from topyro.evaluation.shares import ShareReader
from topyro.evaluation.slopes import mixing_of, within_documents
from topyro.interpret.findings.evidence import from_sample

COLUMNS = ["estimate", "low", "high", "p_value"]


@pytest.fixture
def study(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "inference")
    return importlib.import_module("drivers_study")


@pytest.fixture(scope="module")
def _lda(train):
    return planted(LDA(6), train[0])


@pytest.fixture
def lda(_lda):
    return interpret.name_topics(_lda, clear=True)


def corpus(model, n=1500, length=8, seed=0):
    """Counts and shares, of which the third goes along with the first."""
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(np.full(6, 0.3), n)
    shares[:, [0, 2]] += np.outer(rng.uniform(0, 0.6, n) * shares[:, 0], [-1, 1])
    topics = model.components_ / model.components_.sum(axis=1, keepdims=True, dtype=float)
    return sparse.csr_array(rng.multinomial(1 + rng.poisson(length, n), shares @ topics)), shares


def traded(slopes, shares):
    mean = shares.mean(axis=0)
    return (slopes - mean @ slopes) / (1 - mean)


def test_exact_shares_give_least_squares_with_the_others_in_proportion():
    rng = np.random.default_rng(0)
    shares, age, weights = rng.dirichlet([1, 2, 3, 1], 3000), *rng.uniform(1, 3, (2, 3000))
    y = shares @ [2, 0, -1, 0] + age + rng.normal(0, 1, 3000)
    table = interpret.drivers(shares, outcome=y, adjust={"age": age}, sample_weight=weights)
    peer = sm.WLS(y, np.column_stack([shares, age]), weights).fit(cov_type="HC3")
    mean = np.average(shares, 0, weights)
    expected = peer.t_test(np.pad((np.eye(4) - mean) / (1 - mean[:, None]), ((0, 0), (0, 1))))
    assert_allclose(table["estimate"], expected.effect, atol=0.005)
    assert_allclose((table["high"] - table["low"]) / 2, 1.96 * expected.sd, rtol=0.08)
    some = interpret.drivers(shares[:, :3], outcome=y, adjust={"age": age}, sample_weight=weights)
    assert_allclose(some[COLUMNS], table[COLUMNS][:3], atol=1e-6)


@given(st.integers(0, 1000))
def test_the_noise_is_that_of_each_documents_own_tokens(seed):
    rng = np.random.default_rng(seed)
    reader = ShareReader.of(rng.dirichlet(np.full(12, 0.2), 3), np.ones((1, 3)))
    counts, weights = rng.poisson(rng.uniform(0, 1, (9, 1)), (9, 12)), rng.uniform(1, 2, 9)
    counts[0], counts[1, 0], expected = 0, 2, np.zeros((3, 3))
    for row, weight in zip(counts, weights, strict=True):
        if row.any():
            expected += weight / row.sum() * np.cov(reader.loadings.repeat(row, 0).T, ddof=0)
    X = sparse.csr_array(counts)
    lengths = reader.lengths(X)
    found = within_documents(reader(X), weights, lengths, reader.covariance_in(X, weights))
    assert_allclose(found * (weights / lengths).sum(), expected, atol=1e-8)


@pytest.mark.filterwarnings("ignore::topyro.NoSignalWarning")
def test_a_fit_keeps_the_noise_of_its_own_evidence(train):
    """Its documents have two topics of the six, so the corpus's noise would not do."""
    lengths = np.random.default_rng(0).integers(5, 30, 400)
    words = np.random.default_rng(1).multinomial(lengths, np.repeat([0.05, 0], [20, 40]))
    X = sparse.csr_array(words)
    fit = planted(LogisticLDA(6, estimation_share=0.5, calibrate=False), X, train[1]).result_
    found, reader = from_sample(fit.sample), ShareReader.of(fit.topics, fit.class_topics)
    expected = reader.covariance_in(X[fit.sample.rows], found.weights)
    assert_allclose(found.token_covariance, expected, atol=0.01 * expected.max())
    assert np.abs(reader.token_covariance - expected).max() > 0.03 * expected.max()


@pytest.mark.parametrize(("n_topics", "n", "length"), [(6, 500, 30), (6, 500, 8), (25, 200, 6)])
def test_intervals_hold_and_a_companion_and_coin_flips_are_not_named(study, n_topics, n, length):
    runs, false = [], []
    for rng in map(np.random.default_rng, range(40)):
        topics = study.topics_for(rng, n_topics, 0.3)
        counts, ratings, truth = study.reviews(rng, topics, n, length)
        runs.append([*study.by_true_topics(topics, counts, ratings), truth])
        coins = rng.random(n) < np.where(counts.sum(axis=1) < length / 2, 0.5, 0.05)
        false.append(study.by_true_topics(topics, counts, 1.0 * coins)[3].min() < 0.05)
    found, estimates = study.summary(runs), np.array(runs)[:, 0]
    assert 1 - found["all covered"] <= most_misses(40)
    assert 1 - found["drivers covered"] <= most_by_chance(80)
    assert max(found["companion named"], np.mean(false)) <= most_by_chance(40)
    assert np.abs(estimates).max() < 2 * truth[0]
    if n_topics == 6:
        assert_allclose(estimates[:, :2].mean(axis=0), truth[:2], rtol=0.1)


def test_short_documents_give_the_slopes_at_their_size(lda):
    X, shares = corpus(lda, 6000)
    slopes = np.array([3, -2, 0, 0, 0, 0])
    y = shares @ slopes + np.random.default_rng(1).normal(0, 0.3, 6000)
    table = interpret.drivers(lda, X, y)
    assert_allclose(table["estimate"], traded(slopes, shares), atol=0.3)
    assert table.loc[0, "words"] and set(table["unit"]) == {"units"}
    as_given = interpret.drivers(lda.transform(X), outcome=y)
    assert as_given["high"][0] < traded(slopes, shares)[0] - 0.3


def test_a_topic_that_was_fitted_with_its_companions_words_has_its_own_slope():
    pure, expected = np.kron(np.eye(4), np.full(5, 0.2)), np.eye(4)
    expected[0, [0, 2]] = 0.8, 0.2
    for common in (0, 0.2):
        topics = (1 - common) * pure + common / 20
        assert_allclose(mixing_of(topics, np.ones(4)), np.eye(4), atol=1e-12)
        assert_allclose(mixing_of(expected @ topics, np.ones(4)), expected, atol=1e-12)
    rng = np.random.default_rng(0)
    shares = rng.dirichlet(np.full(4, 0.5), 4000)
    X, y = sparse.csr_array(rng.multinomial(30, shares @ pure)), 3 * shares[:, 0]
    model = LDA(4).fit(X[:100])
    fitted = {"topics": expected @ pure, "class_topics": np.ones((1, 4)), "word_weights": None}
    model.result_ = replace(model.result_, texts=None, **fitted)
    table = interpret.drivers(model, X, y)
    assert_allclose(table["estimate"], traded(np.array([3, 0, 0, 0]), shares), atol=0.06)


def test_topics_that_always_come_together_share_the_doubt(study):
    rng, named = np.random.default_rng(0), []
    topics = study.topics_for(rng, 6)
    for _ in range(40):
        shares = rng.dirichlet(np.full(5, 0.4), 1000)[:, [0, 1, 0, 2, 3, 4]]
        shares[:, [0, 2]] /= 2
        counts = sparse.csr_array(rng.multinomial(30, shares @ topics))
        y = 4 * shares[:, 0] + rng.normal(0, 0.3, 1000)
        named.append(study.by_true_topics(topics, counts, y)[3, 2] < 0.05)
    assert np.mean(named) <= most_by_chance(40)


def test_equal_and_empty_topics_give_wide_intervals_and_spoil_no_other():
    rng = np.random.default_rng(0)
    shares = rng.dirichlet([1, 1, 1], 500)[:, [0, 0, 1, 2, 2]] * [0.5, 0.5, 1, 1, 0]
    table = interpret.drivers(shares, outcome=2 * shares[:, 2] + rng.normal(0, 0.1, 500))
    assert table["estimate"][2] == pytest.approx(2, abs=0.1)
    assert (table["p_value"][[0, 1, 4]] > 0.05).all() and table["estimate"].abs().max() < 3


def test_a_column_that_is_held_fixed_takes_its_effect_along(lda):
    X, shares = corpus(lda, length=30)
    rng = np.random.default_rng(1)
    store = np.where(rng.random(1500) < shares[:, 3], "north", "south").astype(object)
    y = (store == "north") + rng.normal(0, 0.3, 1500)
    assert interpret.drivers(lda, X, y)["low"][3] > 0.7
    store[0], y[1] = None, np.nan
    with pytest.warns(topyro.LeftOutWarning):
        table = interpret.drivers(lda, X, y, pd.Series(store, name="the store"))
    assert table["estimate"].abs().max() < 0.25
    rest = interpret.drivers(lda, X[2:], y[2:], {"a": store[2:]}, "C(a)")
    assert_allclose(table[COLUMNS], rest[COLUMNS], atol=1e-6)


def test_an_outcomes_unit_sign_and_kind_change_no_test(lda):
    X, shares = corpus(lda)
    good = np.random.default_rng(1).random(1500) < shares[:, 0]
    number, flipped = (interpret.drivers(lda, X, y) for y in (1.0 * good, 1e9 - 1e6 * good))
    assert_allclose(flipped[["estimate", "high"]], -1e6 * number[["estimate", "low"]], 1e-5)
    names = np.where(good, "yes", "no")
    ordered = interpret.drivers(lda, X, pd.Categorical(names, ["no", "yes"], ordered=True))
    classes = interpret.drivers(lda, X, names)
    tags = interpret.drivers(lda, X, [{"yes", "any"} if each else set() for each in good])
    for table, term, unit in [
        (ordered, "target", "steps"),
        (classes, "yes", "probability"),
        (tags, "yes", "probability"),
    ]:
        assert_allclose(table.loc[table["term"] == term, COLUMNS], number[COLUMNS], atol=1e-7)
        assert set(table["unit"]) == {unit}
    assert_allclose(classes["p_adjusted"], [*number["p_adjusted"]] * 2, atol=1e-7)


def test_groups_widen_the_intervals_and_a_rare_class_is_not_tested(lda):
    X, _ = corpus(lda, 100, 40)
    rng, groups = np.random.default_rng(0), np.arange(100).repeat(8)
    shares = 0.95 * lda.transform(X)[groups] + 0.05 * rng.dirichlet(np.ones(6), 800)
    y = rng.normal(0, 1, 100)[groups]
    apart, together = (interpret.drivers(shares, outcome=y, groups=g) for g in (None, groups))
    assert ((together["high"] - together["low"]) > 2 * (apart["high"] - apart["low"])).all()
    with pytest.warns(topyro.FewGroupsWarning, match="'rare'"):
        table = interpret.drivers(lda, X, ["rare"] * 3 + ["a", "b"] * 48 + ["a"])
    assert list(table["p_value"].isna()) == list(table["term"] == "rare")


def test_merged_topics_are_one_and_a_hidden_one_is_still_held_fixed(lda):
    X, shares = corpus(lda, 3000, 30)
    y = shares @ [3, 0, 0, -2, -2, 0] + np.random.default_rng(1).normal(0, 0.3, 3000)
    table = interpret.drivers(interpret.name_topics(lda, {(3, 4): "Price"}, hide=0), X, y)
    assert table["topic"].tolist() == [0, 1, 2, 5, -1]
    assert table["hidden"].tolist() == [True] + [False] * 4
    assert table.iloc[-1][["name", "merged"]].tolist() == ["Price", "3+4"]
    lines = np.column_stack([shares[:, [0, 1, 2, 5]], shares[:, 3:5].sum(axis=1)])
    assert_allclose(table["estimate"], traded(np.array([3, 0, 0, 0, -2]), lines), atol=0.2)
    ax = interpret.plot_drivers(table)
    assert_allclose(ax.collections[-1].get_offsets()[:, 0], np.sort(table["estimate"][1:]) / 10)
    assert "not causes" in ax.get_title() and "3+4: Price" in ax.get_yticklabels()[0].get_text()
    with pytest.raises(TypeError, match="plot_effects takes"):
        interpret.plot_effects(table)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::topyro.TopyroWarning")
@pytest.mark.parametrize("kind", ["number", "ordinal", "class", "tags"])
def test_a_model_needs_no_documents_and_knows_its_own_again(lda, kind, tmp_path):
    X, shares = corpus(lda, 600, 30)
    steps = np.digitize(shares[:, 1], [0.02, 0.3])
    estimator, y, terms = {
        "number": (SupervisedLDA(6), 100 + 20 * steps, ["target"]),
        "ordinal": (LogisticLDA(6, response=Ordinal()), 10**steps, ["target"]),
        "class": (LogisticLDA(6), np.array([*"abc"])[steps], [*"abc"]),
        "tags": (LogisticLDA(6), [{*"abc"[: 1 + n]} - {"a"} for n in steps], [*"bc"]),
    }[kind]
    quickly = topyro.PredictionConstrained(n_start_passes=8, round_size=5, max_topic_rounds=0)
    estimator.set_params(inference=quickly, random_state=0).fit(X, y).save(tmp_path / "m")
    table = interpret.drivers(topyro.load(tmp_path / "m"))
    assert list(table["term"].unique()) == terms
    assert_allclose(interpret.drivers(estimator, X, y)[COLUMNS], table[COLUMNS], 1e-4, 1e-6)
    last = table[table["term"] == terms[-1]]
    best = last.loc[(last["low"]).idxmax()]
    assert best["p_adjusted"] < 0.01
    assert 0.5 < best["estimate"] / (20 if kind == "number" else 1) < 5


def test_what_cannot_be_answered_is_refused_by_name(lda):
    X, shares = corpus(lda, 50)
    y = shares[:, 0]
    for arguments, options, message in [
        ((lda,), {}, "no outcome of its own"),
        ((lda,), {"adjust": {"a": y}}, "Pass those too"),
        ((lda, X), {}, "each document's outcome"),
        ((lda, X, y[1:]), {}, "each of 50"),
        ((lda, X, "stars"), {}, "not a column's name"),
        ((lda, X, y, "store"), {}, "not a name"),
        ((lda, X, y, {"a": y[1:]}), {}, "49 rows"),
        ((lda, X, y), {"formula": "a"}, "give that DataFrame"),
        ((lda, X, 0 * y), {}, "same in all"),
        ((lda, X, y + np.inf), {}, "infinite"),
        ((lda, X, y + np.nan), {}, "have no outcome"),
        ((lda, X[:6], y[:6]), {}, "too few to hold 6 topics"),
        ((np.ones((50, 1)),), {"outcome": y}, "two or more"),
        ((np.full((50, 2), 0.5),), {"outcome": y}, "shares are the same"),
        ((np.stack([shares] * 3),), {"outcome": y}, "give their mean"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            interpret.drivers(*arguments, **options)
