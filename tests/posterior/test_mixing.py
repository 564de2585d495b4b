"""The checks of mixing against ArviZ, and what they do with chains in different modes."""

from copy import copy
from dataclasses import replace

import arviz as az
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import mutual_info_score
from toy_data import TOPICS

import topyro
from topyro import interpret
from topyro.diagnostics.posterior.mixing import effective_size, posterior_doubts, r_hat
from topyro.diagnostics.posterior.word_checks import mutual_information
from topyro.inference.gibbs.around_fit import _thins

MODEL = topyro.LogisticModel(n_words=60, n_topics=6)


def fit_with(*modes, **stats):
    """A fit with a chain of independent draws around each of these tables of topics."""
    rng = np.random.default_rng(0)
    gammas = np.array([rng.gamma(2000 * mode, size=(200, 6, 60)) for mode in modes])
    draws = {"topics": gammas / gammas.sum(axis=-1, keepdims=True)}
    posterior = topyro.Posterior(draws, np.arange(60), stats, "mcmc")
    return topyro.Fit(topics=TOPICS, doc_topic_prior=np.full(6, 0.1), posterior=posterior)


def test_r_hat_and_effective_size_are_those_of_arviz():
    noise = np.random.default_rng(0).normal(size=(4, 400))
    chain = np.arange(4)[:, None]
    cases = [noise, lfilter([1], [1, -0.8], noise), noise + 0.3 * chain, noise * 3.0**chain]
    draws = np.stack(cases, axis=-1)
    assert_allclose(r_hat(draws), [float(az.rhat(case)) for case in cases], rtol=1e-3)
    sizes = [float(az.ess(case, method="bulk")) for case in cases]
    assert_allclose(effective_size(draws), sizes, rtol=0.15)


def test_chains_that_only_number_their_topics_differently_pass():
    assert not list(posterior_doubts(MODEL, fit_with(TOPICS, TOPICS[::-1])))


def test_the_topics_on_which_chains_differ_are_named():
    other = TOPICS.copy()
    other[[2, 4]] = np.array([[0.7, 0.3], [0.3, 0.7]]) @ TOPICS[[2, 4]]
    (message,) = posterior_doubts(MODEL, fit_with(TOPICS, other))
    assert "2 of 6 quantities" in message
    assert [k for k in range(6) if f"topic {k} (R-hat" in message] == [2, 4]


def test_divergences_warn_even_in_one_chain():
    diverging = np.arange(200)[None] < 3
    (message,) = posterior_doubts(MODEL, fit_with(TOPICS, diverging=diverging))
    assert "3 of 200 draws" in message


@pytest.fixture(scope="module")
def too_few_topics():
    """Three topics for six subjects: each chain pairs the subjects off in its own way."""
    X = np.random.default_rng(0).multinomial(40, np.tile(TOPICS, (20, 1)))
    method = topyro.Gibbs(n_chains=4, n_burn_in=50, n_draws=50)
    with pytest.warns(ConvergenceWarning, match=r"topic \d \(R-hat.*different modes"):
        return topyro.LDA(3, inference=method, random_state=0).fit(X)


def test_chains_in_different_modes_warn_and_show_in_tables(too_few_topics):
    assert interpret.top_words(too_few_topics)["r_hat"].max() > 1.5


def test_intervals_pool_the_chains_that_agree(too_few_topics):
    model = copy(too_few_topics)
    elsewhere = np.roll(TOPICS, 3, axis=1)
    fit = fit_with(TOPICS, TOPICS[::-1], elsewhere)
    model.model_, model.result_ = MODEL, replace(fit, class_topics=np.ones((1, 6)))
    table, draws = interpret.top_words(model, 10, "probability"), fit.posterior.draws["topics"]
    pooled = np.concatenate([draws[0], draws[1][:, ::-1]])
    low = np.percentile(pooled, 2.5, axis=0)[TOPICS > 0.01]
    assert_allclose(np.sort(table["probability_low"]), np.sort(low))
    assert table["r_hat"].max() > 1.3


@pytest.mark.parametrize("total", [1, 5, 6, 19, 1000])
def test_rounds_use_up_the_budget_and_never_shorten(total):
    thins = list(_thins(total))
    assert sum(thins) == total
    assert thins == sorted(thins)


def test_mutual_information_is_that_of_scikit_learn():
    documents, words, topics = np.random.default_rng(0).integers(3, size=(3, 80))
    expected = [mutual_info_score(documents[topics == k], words[topics == k]) for k in range(3)]
    assert_allclose(mutual_information(documents, words, topics, 4), [*expected, 0], atol=1e-12)
