from dataclasses import replace

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from quick_models import quick
from toy_data import labelled_counts

from topyro import GaussianMixtureHead, LogisticLDA, VariationalEM
from topyro.diagnostics import match_topics

X, Y = labelled_counts()


def objectives(model):
    return [record["objective"] for record in model.history_]


@pytest.mark.parametrize("name", ["lda-em", "disc-em"])
def test_the_objective_rises_until_the_test_of_convergence_stops_it(name):
    # Each pass reads a document afresh. Among the blurred topics of a random start that reading has
    # several optima, and the objective may dip.
    method = VariationalEM(n_steps=100, learn_prior=True, seeding="nmf")
    model = quick(name, inference=method).fit(X, Y)
    assert np.diff(objectives(model)).min() > -1e-4
    assert 3 < model.n_iter_ < 100


def test_restarts_keep_the_best():
    def final(n_init, seed):
        method = VariationalEM(n_init=n_init, max_iter=8, tol=0)
        return objectives(quick("lda-em", inference=method, random_state=seed).fit(X))[-1]

    # The first of four starts is the best for one seed in four.
    finals = np.array([[final(n, seed) for n in (1, 4)] for seed in range(7)])
    assert np.diff(finals).min() >= 0 and np.diff(finals).max() > 0


def test_progress_goes_to_stderr_only_on_request(capsys):
    quick("lda-em").fit(X)
    assert capsys.readouterr() == ("", "")
    quick("lda-em", verbose=True).fit(X)
    printed = capsys.readouterr()
    assert printed.out == "" and "finding themes" in printed.err and "100%" in printed.err


@pytest.mark.parametrize("name", ["logistic-published", "disc-em"])
def test_threads_change_only_the_rounding(name):
    one, three = (quick(name, n_jobs=n).fit(X, Y) for n in (1, 3))
    assert_allclose(one.components_, three.components_, atol=1e-5)


@pytest.mark.parametrize("name", ["lda-em", "logistic-published", "logistic-em", "disc-em"])
def test_another_corpus_size_compiles_nothing(name, compilations):
    quick(name, n_jobs=2).fit(X, Y).transform(X)
    compilations.clear()
    documents, labels = labelled_counts(2500, seed=1, mean_length=100)
    method = replace(quick(name).inference or VariationalEM(), max_iter=2, tol=0)
    model = quick(name, n_jobs=2, inference=method)
    model.fit(documents, labels).transform(documents[:7])
    assert compilations == []


@pytest.mark.parametrize("name", ["logistic-published", "logistic-em"])
def test_a_user_who_has_switched_on_float64_gets_the_same_fit(name):
    model = quick(name, n_jobs=1, inference=VariationalEM(max_iter=3, tol=0, learn_prior=True))
    usual = model.fit(X, Y).components_
    with jax.enable_x64(True):
        assert_allclose(model.fit(X, Y).components_, usual, atol=1e-4)


@pytest.mark.slow
def test_a_mixture_head_starts_among_topics_that_the_classes_no_longer_distort():
    """Both classes use all three topics, so a start that confines them cannot find those."""
    rng, topics = np.random.default_rng(0), np.kron(np.eye(3), np.full(10, 0.1))
    theta = rng.dirichlet(np.ones(3), 200)
    counts, is_focused = rng.multinomial(60, theta @ topics), theta.max(axis=1) > 0.65

    def error(seed):
        method, head = VariationalEM(max_iter=1, tol=0), GaussianMixtureHead()
        model = LogisticLDA(3, head=head, inference=method, calibrate=False, random_state=seed)
        found = model.fit(counts, is_focused).components_
        return np.abs(found[match_topics(topics, found)] - topics).sum(axis=1).max() / 2

    assert np.median([error(seed) for seed in range(5)]) < 0.28
