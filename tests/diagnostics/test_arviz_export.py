import runpy
from dataclasses import replace
from pathlib import Path

import arviz as az
import jax
import matplotlib
import numpy as np
import pytest
from chance import most_errors
from matplotlib import pyplot
from scipy import sparse

import topyro
from topyro.diagnostics import to_arviz
from topyro.diagnostics.label_likelihood import DITHER, fit_at
from topyro.inference.prediction import predict
from topyro.inference.results import Calibration, Posterior

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
STUDY = runpy.run_path(str(ROOT / "examples/transform_coverage.py"))
MODEL = STUDY["MODEL"]
CORPUS, TRUTH = STUDY["identifiable"]()
CLASSES = np.array(["law", "sea"])
WORDS = [f"w{index}" for index in range(MODEL.n_words)]


def estimator(inference):
    return topyro.DiscLDA(
        MODEL.n_class_topics,
        MODEL.n_shared_topics,
        topic_transform=MODEL.topic_transform,
        doc_topic_prior=MODEL.doc_topic_prior,
        topic_word_prior=MODEL.topic_word_prior,
        evidence="left_to_right",
        damping=0.0,
        calibrate=False,
        inference=inference,
        n_jobs=1,
        random_state=0,
    ).fit(CORPUS.counts, CLASSES[CORPUS.labels], vocabulary=WORDS)


@pytest.fixture(scope="module")
def sampled():
    return estimator(topyro.Gibbs(n_chains=4, n_burn_in=100, n_draws=300, thin=8))


@pytest.fixture(scope="module")
def data(sampled):
    """With an empty document, and one so long that its label is certain."""
    extra = np.array([np.zeros(20), 2000 * TRUTH["topics"][0]]).round()
    X, y = sparse.vstack([CORPUS.counts, extra]), CLASSES[np.append(CORPUS.labels, [1, 0])]
    return sampled.to_arviz(X, y, thin=5)


def test_gibbs_chains_agree_only_once_aligned_and_match_nuts(sampled):
    nuts = estimator(topyro.NUTS(n_chains=2, n_warmup=400, n_draws=1500, target_acceptance=0.85))
    found = STUDY["compare_with_nuts"](sampled.result_, nuts.result_, TRUTH)
    assert found["largest R-hat, Gibbs aligned"] < 1.05
    assert found["largest R-hat, Gibbs unaligned"] > 1.3
    assert found["largest R-hat, NUTS aligned"] < 1.05
    assert found["largest gap, in standard errors"] < most_errors(TRUTH["topics"].size + 24)
    assert found["largest gap between means"] < 0.02
    assert nuts.result_.converged
    statistics = nuts.to_arviz(log_likelihood=False).sample_stats
    assert {"lp", "energy", "diverging", "acceptance_rate", "tree_depth"} < set(statistics)


def test_dimensions_are_named_and_topics_numbered_as_in_the_model(sampled, data):
    assert data.posterior["topics"].dims == ("chain", "draw", "topic", "word")
    assert data.posterior["transform"].dims[2:] == ("class", "topic", "source_topic")
    assert data.posterior["class"].to_numpy().tolist() == ["law", "sea"]
    assert data.log_likelihood["label"].shape == (4, 60, 82)
    assert data.sample_stats["lp"].shape == (4, 60)
    assert data.posterior.attrs["source"] == "mcmc"
    means = data.posterior.mean("draw")
    columns = [WORDS.index(word) for word in data.posterior["word"].to_numpy()]
    assert np.abs(means["topics"].to_numpy() - sampled.components_[:, columns]).max() < 0.04
    assert np.abs(means["transform"].to_numpy() - sampled.transform_matrix_).max() < 0.06


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_arviz_summaries_and_loo(data):
    assert len(az.summary(data, var_names=["transform"])) == 2 * 4 * 3
    assert az.ess(data)["topics"].min() > 50
    loo = az.loo(data, pointwise=True)
    pointwise = np.asarray(loo.elpd_i if hasattr(loo, "elpd_i") else loo.loo_i)
    np.testing.assert_allclose(pointwise[-2:], [np.log(0.5), 0], atol=1e-5)
    assert np.asarray(loo.pareto_k)[-2:].max() < 0.7
    assert np.log(0.5) < pointwise.mean() < 0


def test_trace_plot(data):
    matplotlib.use("Agg")
    az.plot_trace(data, var_names=["topics"], coords={"topic": [0], "word": ["w0"]})
    lengths = [len(line.get_xdata()) for axes in pyplot.gcf().axes for line in axes.lines]
    pyplot.close("all")
    assert lengths.count(60) == 4


def test_netcdf_round_trip(data, tmp_path):
    data.to_netcdf(str(tmp_path / "posterior.nc"))
    back = az.from_netcdf(str(tmp_path / "posterior.nc"))
    for group in ("posterior", "sample_stats", "log_likelihood", "posterior_predictive"):
        assert all(back[group][name].equals(data[group][name]) for name in data[group].data_vars)
    assert back.log_likelihood.attrs["evidence"] == "left_to_right"


def test_replicated_labels_match_as_often_as_the_likelihood_says(data):
    chances = np.exp(data.log_likelihood["label"].to_numpy())
    matches = (data.posterior_predictive["label"] == data.observed_data["label"]).to_numpy()
    error = np.sqrt((chances * (1 - chances)).sum())
    assert abs(matches.sum() - chances.sum()) < 4 * error < chances.size - chances.sum()


def test_the_log_likelihood_is_a_plain_prediction_at_the_draw(sampled):
    labels = np.where(np.arange(80) < 3, -1, CORPUS.labels)
    weighted = replace(CORPUS, labels=labels, weights=np.full(80, 3, np.float32))
    fit = replace(sampled.result_, calibration=Calibration(0.1))
    slow = replace(MODEL, evidence="harmonic_mean")
    found = to_arviz(slow, fit, weighted, thin=75, align=False).log_likelihood
    assert found["document"].to_numpy().tolist() == list(range(3, 80))
    assert "in place of" in found.attrs["evidence"]
    for chain in range(4):
        draw = {name: values[chain, 75] for name, values in fit.posterior.draws.items()}
        plain = topyro.Fit(doc_topic_prior=[0.3] * 3, class_prior=np.full(2, 0.5), **draw)
        expected = predict(MODEL, plain, CORPUS.counts).log_probabilities[range(80), CORPUS.labels]
        np.testing.assert_allclose(found["label"][chain, 1], expected[3:], atol=1e-3)


def test_words_without_draws_use_the_point_estimate(sampled):
    whole, kept = sampled.result_.posterior, np.arange(0, 20, 2)
    draws = whole.draws | {"topics": whole.draws["topics"][..., kept]}
    fit = replace(sampled.result_, posterior=replace(whole, draws=draws, words=kept))
    topics = fit_at(fit, fit.posterior, (0, 7)).topics
    np.testing.assert_allclose(topics[:, kept], draws["topics"][0, 7])
    np.testing.assert_allclose(topics.sum(axis=1), 1, rtol=1e-6)
    assert np.ptp(topics[:, 1::2] / fit.topics[:, 1::2], axis=1).max() < 1e-5
    data = to_arviz(MODEL, fit, CORPUS, thin=50, words=[4, 2])
    assert data.log_likelihood.attrs["approximation"].startswith("10 of 20 words")
    np.testing.assert_equal(
        data.posterior["topics"][0, 0].to_numpy(), whole.draws["topics"][0, 0][:, [4, 2]]
    )
    with pytest.raises(ValueError, match="no draws for the word 3"):
        to_arviz(MODEL, fit, words=[3])


def test_a_large_model_exports_few_variables_unless_asked():
    model = replace(MODEL, n_words=30_000, n_classes=20, n_class_topics=3, n_shared_topics=10)
    topics = np.random.default_rng(0).dirichlet(np.full(30_000, 0.1), 70).astype("f4")
    point = {"topics": topics, "transform": model.assignment.initial_map.dense()}
    draws = {name: np.broadcast_to(value, (1, 2, *value.shape)) for name, value in point.items()}
    posterior = Posterior(draws, np.arange(30_000), {}, "mcmc")
    fit = topyro.Fit(doc_topic_prior=np.ones(13), posterior=posterior, **point)
    small = to_arviz(model, fit, log_likelihood=False).posterior
    assert small["topics"][0, 0].size <= 10_000
    assert set(topics.argmax(axis=1)) < set(small["word"].to_numpy())
    assert "transform" not in small and "transform" in small.attrs["left_out"]
    asked = to_arviz(model, fit, log_likelihood=False, words="all", var_names=list(point))
    assert asked.posterior["topics"].shape[-1] == 30_000 and "transform" in asked.posterior


def test_draws_from_a_guide_are_marked():
    model = topyro.LogisticModel(n_words=20, n_topics=4, n_classes=2, head=topyro.SoftmaxHead())
    fit = topyro.SVI(posterior=True, n_epochs=4, n_draws=8).fit(jax.random.key(0), model, CORPUS)
    data = to_arviz(model, replace(fit, class_prior=np.full(2, 0.5)), CORPUS)
    assert data.posterior.attrs["source"] == "guide"
    assert "R-hat" in data.posterior.attrs["warning"]
    assert data.posterior["class_weights"].dims[2:] == ("class", "topic")
    assert data.log_likelihood["label"].std("draw").median() > 10 * DITHER


def test_a_point_estimate_names_a_method_with_a_posterior(sampled):
    point = replace(sampled.result_, posterior=None)
    with pytest.raises(ValueError, match=r"point estimate.*Gibbs"):
        to_arviz(MODEL, point)
    with pytest.raises(ValueError, match="DirichletTransform"):
        to_arviz(replace(MODEL, topic_transform=topyro.LearnedTransform()), point)
    with pytest.warns(UserWarning, match=r"to_arviz\(X, y\)"):
        assert "log_likelihood" not in to_arviz(MODEL, sampled.result_)


@pytest.mark.parametrize(
    "option", [{"thin": 0}, {"words": 0}, {"words": "top"}, {"var_names": ["theta"]}, {"align": 2}]
)
def test_bad_options_are_named(sampled, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        sampled.to_arviz(**option)


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_the_example_compares_two_models(capsys):
    runpy.run_path(str(ROOT / "examples/check_posterior.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert printed.count("fixed blocks") == printed.count("prior on T") >= 2
    assert "elpd" in printed and "transform[law, 3, 0]" in printed
