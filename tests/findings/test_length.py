"""Length is not a topic. The topics are fixed, so no test here waits for a fit of its own."""

import copy
import warnings
from dataclasses import replace

import numpy as np
import pytest
from chance import most_by_chance
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from quick_models import quick
from scipy import sparse

import topyro
from topyro import interpret
from topyro.evaluation.regression import LEVEL, Noise, compare
from topyro.evaluation.shares import ShareReader


def documents(rng, topics, lengths, alpha=0.3):
    theta = rng.dirichlet(np.broadcast_to(alpha, len(topics)), len(lengths))
    return sparse.csr_array(rng.multinomial(lengths, theta @ topics))


@given(st.integers(0, 1000), st.integers(1, 8))
def test_a_mixture_of_distinct_topics_is_read_as_it_was_mixed(seed, n_topics):
    rng = np.random.default_rng(seed)
    topics, sizes = rng.dirichlet(np.full(300, 0.05), n_topics), rng.uniform(1, 9, (2, n_topics))
    reader, theta = ShareReader.of(topics, sizes), rng.dirichlet(np.ones(n_topics), 5)
    assert_allclose(reader(sparse.csr_array(7 * theta @ topics)), theta, atol=1e-9)
    words = sizes.sum(axis=0) @ topics
    expected = np.cov(reader.loadings.T, aweights=words, ddof=0)
    assert_allclose(reader.token_covariance, expected, atol=1e-9)


def test_equal_topics_split_their_share_and_an_empty_one_has_none():
    first, second, unused = np.kron(np.eye(3), [0.5, 0.5])
    topics = np.array([first, first, second, (first + second) / 2])
    reader = ShareReader.of(topics, np.array([[30, 10, 60, 0]]))
    found = reader(sparse.csr_array([4 * first + second, unused]))
    assert_allclose(found, [[0.6, 0.2, 0.2, 0], [0.3, 0.1, 0.6, 0]], atol=1e-9)


@pytest.mark.parametrize("n_short", [40, 200])
def test_a_class_that_is_only_shorter_gives_no_finding(n_short):
    rng, inside, found = np.random.default_rng(0), np.arange(400) < n_short, []
    topics = 0.6 * rng.dirichlet(np.full(100, 0.03), 20) + 0.004
    reader, pool = ShareReader.of(topics, np.ones((1, 20))), np.repeat([6, 90], 5000)
    shares = reader(documents(rng, topics, pool))
    for _ in range(300):
        rows = rng.integers(5000, size=400) + 5000 * ~inside
        noise = Noise(pool[rows], np.diag(reader.token_covariance))
        test = compare(shares[rows], inside, np.ones(400), np.arange(400), noise)[1]
        found.append(test.p_value.min() < LEVEL / 20)
    assert np.mean(found) <= most_by_chance(300)


@pytest.fixture(scope="module")
def lda(train):
    return quick("lda-em").fit(train[0])


@pytest.fixture(params=["lda", "model"])
def either(request):
    return request.getfixturevalue(request.param)


def topics_of(model):
    return model.components_ / model.components_.sum(axis=1, keepdims=True, dtype=float)


def test_lengths_make_no_difference_or_trend_and_the_user_is_told(either):
    rng, day = np.random.default_rng(0), np.linspace(0, 1, 20_000)
    X = documents(rng, topics_of(either), (3 + 20 * day).astype(int), [2, 1, 0.2, 0.1, 0.1, 0.1])
    with pytest.warns(topyro.LengthWarning, match="Length alone predicts the label"):
        by_class = interpret.effects(either, X, day > 0.5)
    for table in (by_class, interpret.effects(either, X, {"day": day}, "day")):
        assert table["p_adjusted"].min() > 1e-4
    assert interpret.effects(either.transform(X), data=day > 0.5)["p_adjusted"].min() < 1e-4


@pytest.mark.parametrize("length", [10, 150])
def test_a_planted_difference_is_found_at_its_size(either, length):
    rng, treated = np.random.default_rng(0), np.arange(2000) >= 1000
    topic, alpha = either.result_.class_topics.sum(axis=0).argmax(), np.full((2, 6), 0.5)
    alpha[1, topic] = 2.5
    parts = [documents(rng, topics_of(either), np.full(1000, length), each) for each in alpha]
    with warnings.catch_warnings():
        warnings.simplefilter("error", topyro.LengthWarning)
        table = interpret.effects(either, sparse.vstack(parts), {"x": treated}, "x")
    assert table["estimate"][topic] == pytest.approx(1 / 2 - 1 / 6, abs=0.05)


def test_a_fit_says_when_length_alone_predicts_the_label(lda, tmp_path):
    rng, labels = np.random.default_rng(0), np.arange(400) % 3
    X = documents(rng, topics_of(lda), np.array([12, 40, 70])[labels])
    with pytest.warns(topyro.TopyroWarning) as caught:
        model = quick("logistic-constrained").fit(X, labels)
    assert topyro.LengthWarning in {each.category for each in caught}
    with pytest.warns(topyro.LengthWarning):
        assert interpret.effects(model)["p_adjusted"].min() > 1e-4
    with pytest.warns(topyro.LengthWarning):
        page = interpret.write_report(model, X, labels, path=tmp_path / "a")
    assert "Length alone predicts" in page.read_text("utf-8")


def test_an_earlier_file_says_that_its_findings_depend_on_length(model):
    earlier, fit = copy.copy(model), model.result_
    earlier.result_ = replace(fit, sample=replace(fit.sample, reading=None))
    for function in (interpret.effects, interpret.topic_table):
        with pytest.warns(topyro.LengthWarning, match="earlier topyro"):
            function(earlier)


def test_phrases_are_not_read_and_a_weight_counts_as_a_token():
    topics = np.array([[0.5, 0, 0.3, 0.2], [0, 0.9, 0.1, 0]])
    reader = ShareReader.of(topics, np.ones((1, 2)), ["not", "好", "not good", "不好"])
    counts = sparse.csr_array([[1, 3, 0, 0], [1, 3, 2, 1], [0.1, 0.3, 0, 0], [0, 0, 1, 0]])
    assert_allclose(reader(counts), [[0.25, 0.75]] * 3 + [[0.5, 0.5]], atol=1e-9)
    assert reader.lengths(counts).tolist() == [4, 4, 2, 1]
