"""Each recipe under models/ runs, and finds what it says it does."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import topyro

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
