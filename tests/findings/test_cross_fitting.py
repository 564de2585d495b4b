"""Documents are not read through their own words. Topics are counted from given assignments."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from quick_models import quick
from scipy import sparse

import topyro
from topyro import interpret
from topyro.corpus.duplicates import fingerprints
from topyro.evaluation.cross_fitting import CrossFitted
from topyro.inference.results import Fit


def as_counts(table):
    return sparse.csr_array(table, dtype=np.float32)


def fit_to(counts, assigned):
    table = (counts.T @ np.eye(assigned.max() + 1)[assigned]).T + 0.01
    return Fit(
        topics=table / table.sum(axis=1, keepdims=True),
        doc_topic_prior=np.ones(len(table)),
        class_topics=table.sum(axis=1)[None],
        texts=np.unique(fingerprints(counts)),
    )


def crossed(fit, counts):
    return CrossFitted.of(fit, counts, fingerprints(counts), np.ones(counts.shape[0], bool), None)


def gap(shares, inside):
    return shares[inside, 1].mean() - shares[~inside, 1].mean()


def test_topics_that_only_hold_their_documents_chance_words_lose_most_of_their_pull():
    rng, side = np.random.default_rng(0), np.arange(1000) % 2
    counts = as_counts(rng.multinomial(30, np.full(2000, 1 / 2000), 1000))
    read = crossed(fit_to(counts, side), counts)
    assert gap(read.whole(counts), side == 1) > 0.9
    assert abs(gap(read.shares(), side == 1)) < 0.2


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::topyro.LengthWarning")
def test_four_times_too_many_topics_do_not_turn_length_into_findings():
    rng, short, small = np.random.default_rng(0), np.arange(1000) % 2 == 0, []
    for _ in range(30):
        topics = rng.dirichlet(np.full(2000, 0.03), 6)
        chances = rng.dirichlet(np.full(6, 0.3), 1000) @ topics
        X = as_counts(rng.multinomial(np.where(short, 15, 90), chances))
        table = interpret.effects(topyro.LDA(24).fit(X), X, {"short": short}, "short")
        small.append(np.mean(table["p_value"] < 0.05))
    assert np.mean(small) < 0.075


@pytest.mark.parametrize("n_given", [60, 700, 1000])
def test_a_true_difference_keeps_its_size_however_many_of_the_documents_are_given(n_given):
    rng, side = np.random.default_rng(0), np.arange(1000) % 2
    topics, assigned = rng.dirichlet(np.full(300, 0.05), 2), rng.random(1000) < 0.3 + 0.4 * side
    counts = as_counts(rng.multinomial(20 + 40 * side, topics[assigned * 1]))
    shares = crossed(fit_to(counts, assigned * 1), counts[:n_given]).shares()
    inside, truth = side[:n_given] == 1, np.eye(2)[assigned[:n_given] * 1]
    assert gap(shares, inside) == pytest.approx(gap(truth, inside), abs=0.03)


def test_a_topic_of_one_much_repeated_answer_keeps_its_share():
    rng, assigned = np.random.default_rng(0), (np.arange(100) < 20) * 1
    table = rng.multinomial(10, np.append(0, np.full(49, 1 / 49)), 100)
    table[:20] = np.eye(50)[0]
    counts = as_counts(table)
    # Smoothing is 3% of so small a topic.
    assert_allclose(crossed(fit_to(counts, assigned), counts).shares()[:, 1], assigned, atol=0.05)


@settings(max_examples=20)
@given(st.integers(0, 1000), st.integers(1, 40))
def test_shares_sum_to_1_in_any_order_and_new_documents_are_read_by_the_fit_itself(seed, n):
    rng = np.random.default_rng(seed)
    table = rng.multinomial(rng.integers(1, 9, n), np.full(6, 1 / 6))
    counts, order = as_counts(table), rng.permutation(n)
    fit = fit_to(counts, rng.integers(3, size=n))
    shares = crossed(fit, counts).shares()
    assert_allclose(shares.sum(axis=1), 1, atol=1e-5)
    assert_allclose(crossed(fit, counts[order]).shares(), shares[order], atol=1e-3)
    new = crossed(fit, as_counts(table + 9))
    assert_allclose(new.shares(), new.whole(new.counts))


def test_plain_lda_knows_its_documents_again_after_saving(train, tmp_path):
    X, labels = train
    model = quick("lda-em").fit(X)
    model.save(tmp_path / "model")
    loaded = topyro.load(tmp_path / "model")
    assert np.array_equal(loaded.result_.texts, np.unique(fingerprints(as_counts(X))))
    first, second = (interpret.effects(each, X, labels)["estimate"] for each in (model, loaded))
    assert_allclose(first, second)
