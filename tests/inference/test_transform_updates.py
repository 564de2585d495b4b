"""EM's updates of DiscLDA's T, against loops over the tokens in float64."""

import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from scipy.special import digamma, gammaln
from toy_data import N_WORDS, labelled_counts

import topyro
from topyro import Corpus, DiscModel
from topyro.inference.runtime.workers import Threads
from topyro.inference.variational_em.steps import Steps

X, Y = labelled_counts(30)
CORPUS = Corpus.from_counts(X, Y, sample_weight=1 + np.arange(30) % 3)
PRIOR = topyro.DirichletTransform(concentration=6.0, smoothing=0.5)
N_STEPS, ALPHA, BETA = 8, 0.7, 0.2


def one_iteration(transform):
    sizes = {"n_words": N_WORDS, "n_classes": 3, "n_class_topics": 1, "n_shared_topics": 3}
    model = DiscModel(
        **sizes, topic_transform=transform, doc_topic_prior=ALPHA, topic_word_prior=BETA
    )
    steps = Steps(model, CORPUS, Threads(), N_STEPS)
    before = steps(steps.start(np.random.default_rng(0).gamma(0.5, 20, (N_WORDS, 6))))[0]
    after, record = steps(before)
    topics = steps.real(before.params.emissions["topics"]).astype(float)
    return model, topics, before.params.assignment, after.params.assignment, record


def expected_log(concentration, axis):
    return digamma(concentration) - digamma(concentration.sum(axis, keepdims=True))


def dirichlet_terms(prior, factor):
    """E[log p] - E[log q] of one Dirichlet vector."""
    log_p = gammaln(prior.sum()) - gammaln(prior).sum() + (prior - 1) @ expected_log(factor, 0)
    return log_p + stats.dirichlet(factor).entropy()


def by_loop(topics, log_transform):
    """The tokens in each cell of T, and the documents' bound, with a factor for each (u, z)."""
    cells, bound = np.zeros(log_transform.shape), 0.0
    for counts, label, weight in zip(X.toarray(), CORPUS.labels, CORPUS.weights, strict=True):
        gamma = np.full(4, ALPHA + counts.sum() / 4)
        fixed = np.log(topics)[:, :, None] + log_transform[label]
        for _ in range(N_STEPS):
            pairs = np.exp(fixed + expected_log(gamma, 0))
            pairs /= pairs.sum(axis=(1, 2), keepdims=True)
            gamma = ALPHA + np.einsum("w,wuz->z", counts, pairs)
        cells[label] += weight * np.einsum("w,wuz->uz", counts, pairs)
        logs = fixed + expected_log(gamma, 0) - np.log(pairs)
        of_tokens = np.einsum("w,wuz,wuz->", counts, pairs, logs)
        bound += weight * (of_tokens + dirichlet_terms(np.full(4, ALPHA), gamma))
    return cells, bound + BETA * np.log(topics).sum()


def test_the_dirichlet_factor_and_its_bound():
    model, topics, before, after, record = one_iteration(PRIOR)
    prior, factor = model.assignment.concentration.astype(float), before["concentration"]
    cells, bound = by_loop(topics, expected_log(factor.astype(float), 1))
    bound += sum(dirichlet_terms(prior[c, :, k], factor[c, :, k]) for c, k in np.ndindex(3, 4))
    assert_allclose(after["concentration"], prior + cells, rtol=1e-3)
    assert_allclose(record["objective"], bound / CORPUS.n_tokens, rtol=1e-4)


def test_a_free_transform_takes_each_columns_shares():
    _, topics, before, after, _ = one_iteration(topyro.LearnedTransform(0.5))
    cells, _ = by_loop(topics, np.log(before["transform"]))
    assert_allclose(after["transform"], cells / cells.sum(axis=1, keepdims=True), atol=1e-4)


def leaky(blocks):
    leak = numpyro.sample("leak", dist.Beta(60.0, 40.0))
    return (1 - leak) * blocks + leak / 6


def test_a_transform_of_your_own_goes_to_its_mode():
    model, topics, before, after, record = one_iteration(leaky)
    cells, bound = by_loop(topics, np.log(before["transform"]))
    log_prior, blocks = stats.beta(60, 40).logpdf, model.blocks.dense()

    def loss(leak):
        return -(cells * np.log((1 - leak) * blocks + leak / 6)).sum() - log_prior(leak)

    mode = optimize.minimize_scalar(loss, bounds=(0.01, 0.99)).x
    assert abs(after["sites"]["leak"] - mode) < 0.1 * abs(before["sites"]["leak"] - mode)
    bound += log_prior(before["sites"]["leak"])
    assert_allclose(record["objective"], bound / CORPUS.n_tokens, rtol=1e-4)


def fitted(transform=PRIOR):
    options = {"topic_transform": transform, "calibrate": False, "random_state": 0}
    method = topyro.VariationalEM(n_steps=100, seeding="nmf", max_iter=15, tol=0)
    return topyro.DiscLDA(1, 3, inference=method, **options).fit(X, Y)


@pytest.mark.parametrize("concentration", [1e-3, 6.0])
def test_the_objective_rises_under_any_weight_of_the_prior(concentration):
    history = fitted(topyro.DirichletTransform(concentration)).history_
    assert np.diff([record["objective"] for record in history]).min() > -1e-4


@pytest.mark.slow
def test_the_factor_reaches_arviz_and_a_file(tmp_path):
    model = fitted()
    model.save(tmp_path / "model.topyro")
    data = topyro.load(tmp_path / "model.topyro").to_arviz(X, Y)
    draws = data["posterior"]["transform"]
    assert draws.dims == ("chain", "draw", "class", "topic", "source_topic")
    assert data["log_likelihood"]["label"].std("draw").min() > 0
    # A Dirichlet of weight n has the variance m (1 - m) / (n + 1), and a class's weights add up.
    mean, variance = model.transform_matrix_, draws.values[0].var(axis=0)
    assert np.abs(draws.values[0].mean(axis=0) - mean).max() < 5 * np.sqrt(variance.max() / 200)
    weights = (mean * (1 - mean)).sum(axis=1) / variance.sum(axis=1) - 1
    tokens = Corpus.from_counts(X, Y).sum_by_class(X.sum(axis=1))
    assert_allclose(weights.sum(axis=1), tokens + 4 * PRIOR.concentration, rtol=0.3)
