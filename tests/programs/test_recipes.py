"""Each recipe under models/ runs, and finds what it says it does."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

import topyro

pytestmark = pytest.mark.slow

RECIPES = Path(__file__).parents[2] / "models"


@pytest.fixture
def run(capsys):
    def run(name):
        variables = runpy.run_path(str(RECIPES / f"{name}.py"))
        assert capsys.readouterr().out
        return variables

    return run


def test_several_centres_beat_one_where_no_hyperplane_separates_the_classes(run):
    recipe = run("multi_gaussian_classes")
    assert recipe["accuracy"][3] > max(recipe["accuracy"][1] + 0.10, 0.9)

    X, y = recipe["X"], recipe["y"]
    model = recipe["model"].set_params(inference=topyro.VariationalEM()).fit(X[:400], y[:400])
    assert model.score(X[400:], y[400:]) > 0.9


def test_a_prior_on_t_finds_the_borrowed_topic(run):
    recipe = run("dirichlet_prior_on_t")
    np.testing.assert_allclose(recipe["shared"], recipe["true_transform"][:, :, 1], atol=0.05)
    assert recipe["borrowed"].mean() == pytest.approx(recipe["shared"][2, 0], abs=0.005)
    # About 3,000 tokens bear on the share, which makes its binomial error 0.009.
    assert 0.005 < recipe["borrowed"].std() < 0.015


def test_one_source_topic_is_the_author_topic_model(run):
    recipe = run("author_topic")
    np.testing.assert_allclose(recipe["found"], recipe["expected"], atol=0.06)


def test_a_head_of_ones_own_recovers_its_scores(run):
    recipe = run("own_head")
    np.testing.assert_allclose(recipe["scores"], recipe["true_scores"], atol=0.7)


def test_a_poisson_response_recovers_its_coefficients_by_the_default_method(run):
    recipe = run("poisson_response")
    np.testing.assert_allclose(recipe["rates"], recipe["true_rates"], atol=0.2)
    predicted = recipe["model"].predict(recipe["X"])
    assert predicted.mean() == pytest.approx(recipe["counts"].mean(), rel=0.05)


def test_a_logistic_normal_prior_finds_the_correlations_and_predicts_by_its_own_guide(run):
    recipe = run("logistic_normal")
    np.testing.assert_allclose(recipe["found"], recipe["expected"], atol=0.2)

    model, X, theta = recipe["model"], recipe["X"], recipe["truth"]["logits"]
    proportions = model.transform(X)
    theta = np.exp(theta) / np.exp(theta).sum(axis=1, keepdims=True)
    assert np.abs(proportions[:, recipe["order"]] - theta).mean() < 0.05
    np.testing.assert_allclose(model.transform(X[::-7]), proportions[::-7], atol=1e-5)


def moved(model, other):
    """The largest share of a topic's probability that is on other words in `other`."""
    return np.abs(model.components_ - other.components_).sum(axis=1).max() / 2


def test_a_censored_time_recovers_the_hazards_and_moves_the_topics(run):
    recipe = run("censored_survival")
    np.testing.assert_allclose(recipe["hazards"], recipe["true_hazards"], atol=0.3)

    model, X, target = recipe["model"], recipe["X"], recipe["target"]
    # The times are as they were, so that only the likelihood of the added site differs.
    uncensored = np.column_stack([target[:, 0], np.ones(len(target))])
    # Under SVI the target always moves the topics. The default may keep its themes as they are.
    forced = clone(model).set_params(label_weight=100.0, inference=topyro.SVI())
    assert moved(clone(forced).fit(X, target), clone(forced).fit(X, uncensored)) > 1e-3


def test_an_added_site_recovers_the_authors_effects_and_moves_the_topics(run):
    recipe = run("author_effects")
    np.testing.assert_allclose(recipe["slopes"], recipe["true_slopes"], atol=0.3)
    errors = recipe["effects"] - recipe["true_effects"]
    np.testing.assert_allclose(errors, errors.mean(), atol=0.25)

    model, X, frame = recipe["model"], recipe["X"], recipe["frame"]
    assert moved(model, clone(model).fit(X, covariates=frame)) < 1e-5
    shuffled = frame.assign(rating=frame["rating"].to_numpy()[::-1])
    assert moved(model, clone(model).fit(X, covariates=shuffled)) > 1e-3
