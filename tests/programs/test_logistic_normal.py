import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special

import topyro
from topyro.diagnostics import match_topics
from topyro.models.parts.proportions import Counted

# Topics 0 and 1 go together, and so do topics 2 and 3.
COVARIANCE = np.kron(np.eye(2), [[1.5, 1.0], [1.0, 1.5]])
TOPICS = np.kron(np.eye(4), np.full(15, 0.98 / 15)) + 0.02 / 60
PARAMS = {
    "doc_topic_prior": np.float32([0.1, 0.1, 0.2, 0.4]),
    "covariance_root": np.linalg.cholesky(COVARIANCE).astype("f4"),
    "prevalence_intercepts": np.float32([0.3, 0, -0.5, 0]),
}


def correlations(covariance):
    """Those of the centred logits, as the softmax cannot see a common shift."""
    centred = (np.eye(4) - 0.25) @ covariance @ (np.eye(4) - 0.25)
    return centred / np.sqrt(np.outer(centred.diagonal(), centred.diagonal()))


def simulate(covariance, slopes=(0, 0, 0, 0), n=800):
    rng = np.random.default_rng(0)
    x = rng.normal(size=n)
    logits = rng.multivariate_normal(np.zeros(4), covariance, n) + np.outer(x, slopes)
    theta = special.softmax(logits, axis=1)
    X = np.array([rng.multinomial(100, row) for row in theta @ TOPICS])
    return X, theta[:, 0] + theta[:, 2] > 0.5, pd.DataFrame({"x": x})


@pytest.mark.parametrize("counts", [[0, 0, 0, 0], [1, 0, 0, 0], [3, 0.5, 6, 0], [200, 3, 0, 40]])
def test_a_documents_factor_is_at_the_maximum_of_its_bound(counts):
    prior, counts = topyro.LogisticNormal().part(4, 0).prior(PARAMS), np.float32(counts)
    covariance = (np.eye(4) - 0.25) @ COVARIANCE @ (np.eye(4) - 0.25) + 0.25
    precision = np.linalg.inv(covariance)
    centre = np.log(PARAMS["doc_topic_prior"]) + PARAMS["prevalence_intercepts"]

    def loss(free):
        m, v = free[:4], np.exp(free[4:])
        words = counts @ m - counts.sum() * special.logsumexp(m + v / 2)
        divergence = (m - centre) @ precision @ (m - centre) + precision.diagonal() @ v - 4
        return (divergence + np.linalg.slogdet(covariance)[1] - np.log(v).sum()) / 2 - words

    best = optimize.minimize(loss, np.zeros(8))
    assert_allclose(prior.log_marginal(counts), -best.fun, atol=0.02)
    assert_allclose(prior.factor(counts)[0], best.x[:4], atol=0.15)


@pytest.mark.slow
def test_the_closed_form_update_ends_where_the_gradient_of_the_posterior_vanishes():
    rng, part = np.random.default_rng(0), topyro.LogisticNormal(prior_scale=0.3).part(4, 1)
    counts = rng.multinomial(60, rng.dirichlet(np.ones(4), 30)).astype("f4")
    inputs, weights = {"covariates": rng.normal(size=(30, 1)).astype("f4")}, np.ones(30, "f4")
    start = PARAMS | {"prevalence_coefficients": np.zeros((4, 1), "f4")}
    params = start
    for _ in range(200):
        params = part.maximise(params, Counted(counts, None, weights, inputs))
    by_gradient = part.ascend(start, (inputs, counts), weights, 200)
    for name, value in params.items():
        assert_allclose(value, by_gradient[name], atol=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("covariance", [COVARIANCE, np.eye(4)], ids=["planted", "none"])
@pytest.mark.parametrize("method", [None, topyro.VariationalEM(seeding="nmf"), topyro.SVI()])
def test_every_method_finds_the_correlations_and_the_slopes(method, covariance, tmp_path):
    slopes = np.array([1.0, 0, -1, 0])
    X, y, frame = simulate(covariance, slopes)
    options = {"inference": method, "init": TOPICS, "calibrate": False, "random_state": 0}
    model = topyro.LogisticLDA(prevalence=topyro.LogisticNormal(), damping=0.0, **options)
    model.fit(X, y, covariates=frame)

    order, sites = match_topics(TOPICS, model), model.prevalence_params_
    root, found = sites["covariance_root"][order], sites["prevalence_coefficients"][order, 0]
    assert_allclose(correlations(root @ root.T), correlations(covariance), atol=0.25)
    assert_allclose(found - found.mean(), slopes, atol=0.3)

    empty = model.transform(0 * X[:1], covariates=0 * frame[:1])
    assert_allclose(empty, 0.25, atol=0.08)

    model.save(tmp_path / "model")
    loaded = topyro.load(tmp_path / "model")
    assert_allclose(*(each.transform(X, covariates=frame) for each in (model, loaded)))


@pytest.mark.slow
def test_a_word_of_one_topic_raises_the_topic_that_goes_with_it():
    # The exact answer is for words that all count alike.
    method = topyro.VariationalEM()
    model = topyro.LDA(prevalence=topyro.LogisticNormal(), init=TOPICS, inference=method)
    model.fit(simulate(COVARIANCE)[0])
    shares = model.transform(5 * np.eye(1, 60))[0, match_topics(TOPICS, model)]

    rng = np.random.default_rng(0)
    theta = special.softmax(rng.multivariate_normal(np.zeros(4), COVARIANCE, 50_000), axis=1)
    exact = np.average(theta, axis=0, weights=(theta @ TOPICS[:, 0]) ** 5)
    assert_allclose(shares, exact, atol=0.06)
    assert shares[1] > shares[2:].max()


@pytest.mark.slow
def test_the_default_method_gives_a_dirichlet_regression_its_true_slopes():
    rng, slopes = np.random.default_rng(0), np.array([1.0, 0, -1, 0])
    x = rng.normal(size=800)
    theta = np.array([rng.dirichlet(np.exp(each * slopes)) for each in x])
    X = np.array([rng.multinomial(100, row) for row in theta @ TOPICS])
    options = {"prevalence": topyro.DirichletRegression(), "init": TOPICS, "random_state": 0}
    model = topyro.LogisticLDA(damping=0.0, **options)
    model.fit(X, theta[:, 1] > 0.2, covariates=pd.DataFrame({"x": x}))
    found = model.prevalence_params_["prevalence_coefficients"][:, 0]
    assert_allclose(found - found.mean(), slopes, atol=0.3)


@pytest.mark.slow
def test_topics_that_go_together_keep_their_own_words_and_function_words_shape_none():
    rng = np.random.default_rng(0)
    X, _, frame = simulate(COVARIANCE, [1.0, 0, -1, 0])
    # Each document has a habit of its own, which would make a topic if these words had a say.
    habits = rng.multinomial(60, rng.dirichlet([0.2] * 4, len(X)))
    words = [a + b + "x" for a in "bcdfgh" for b in "aeiouyrlmn"] + ["the", "of", "and", "with"]
    model = topyro.LDA(4, prevalence=topyro.LogisticNormal())
    model.fit(np.hstack([X, habits]), covariates=frame, vocabulary=words)
    # Findings are read through the second.
    for topics in (model.components_, model.result_.without_covariates.topics):
        topics = topics[:, :60] / topics[:, :60].sum(axis=1, keepdims=True)
        own = topics.reshape(4, 4, 15).sum(axis=2)
        assert sorted(own.argmax(axis=1)) == [0, 1, 2, 3] and own.max(axis=1).min() > 0.93
    assert "covariance_root" in model.result_.without_covariates.prevalence_params
