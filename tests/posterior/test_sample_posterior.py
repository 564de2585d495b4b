"""`sample_posterior`, and what is done with its draws."""

import pickle
import warnings
from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from quick_models import quick
from scipy.special import logsumexp
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from toy_data import TOPICS, labelled_counts
from toy_texts import labelled_texts

import topyro
from topyro import diagnostics, interpret
from topyro.diagnostics.posterior.at_draws import Reading
from topyro.diagnostics.posterior.mixing import agreeing_chains

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, Y = labelled_counts()
NEW, NEW_Y = labelled_counts(seed=1)
SHORT = {"n_chains": 2, "n_draws": 10, "max_sweeps": 40}


@pytest.fixture(scope="module")
def lda():
    return quick("lda-em", inference=topyro.VariationalEM(seeding="nmf"), n_jobs=1).fit(X)


@pytest.fixture(scope="module")
def sampled_lda(lda):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return lda.sample_posterior(X)


@pytest.fixture(scope="module")
def logistic():
    return quick("logistic-em", n_jobs=1).fit(X, Y)


@pytest.fixture(scope="module")
def sampled(logistic):
    return logistic.sample_posterior(X, Y, **SHORT)


def test_chains_stop_once_mixed_and_topics_keep_their_numbers(lda, sampled_lda):
    assert lda.result_.posterior is None
    assert sampled_lda.result_.converged
    ran = sampled_lda.inference_
    assert ran.n_burn_in + ran.n_draws * ran.thin < 2000
    assert sampled_lda.result_.posterior.draws["topics"].shape == (4, 100, 6, 60)
    assert_array_equal(diagnostics.match_topics(lda, sampled_lda), range(6))
    order = diagnostics.match_topics(TOPICS, sampled_lda)
    assert np.abs(sampled_lda.components_[order] - TOPICS).max() < 0.05
    assert interpret.top_words(sampled_lda)["r_hat"].between(0.9, 1.1).all()


def test_a_budget_that_is_too_small_warns_and_names_the_quantities(logistic):
    with pytest.warns(ConvergenceWarning, match=r"not mixed.*the head.*Raise max_sweeps"):
        assert not logistic.sample_posterior(X, Y, **SHORT).result_.converged


def test_the_seed_decides_the_draws(logistic, sampled):
    again = logistic.sample_posterior(X, Y, **SHORT).result_.posterior.draws
    for name, draws in sampled.result_.posterior.draws.items():
        assert_array_equal(again[name], draws)
        assert not np.array_equal(draws[0], draws[1])


def test_the_copy_predicts_saves_and_exports(sampled, tmp_path):
    assert sampled.score(NEW, NEW_Y) > 0.85
    sampled.save(tmp_path / "model.topyro")
    for other in (topyro.load(tmp_path / "model.topyro"), pickle.loads(pickle.dumps(sampled))):
        assert_array_equal(other.sample_proportions(NEW, 2), sampled.sample_proportions(NEW, 2))
    assert sampled.to_arviz(thin=5).log_likelihood["label"].shape == (2, 2, 120)
    assert interpret.class_topics(sampled)["r_hat"].notna().all()


def test_word_weights_damping_and_calibration_are_left_behind(logistic):
    tuned = copy(logistic)
    tuned.model_ = replace(logistic.model_, damping=0.5)
    reading = {"word_weights": np.full(60, 2, "f4"), "calibration": topyro.Calibration(3.0)}
    tuned.result_ = replace(logistic.result_, damping=0.5, **reading)
    with pytest.warns(UserWarning, match="damping=0.5 is left out"):
        fit = tuned.sample_posterior(X, Y, **SHORT).result_
    assert (fit.damping, fit.word_weights, fit.calibration.scale) == (0, None, 1)


@pytest.mark.slow
@pytest.mark.parametrize("transform", [None, topyro.DirichletTransform()], ids=["blocks", "prior"])
def test_disc_lda(transform):
    model = topyro.DiscLDA(1, 3, topic_transform=transform, calibrate=False, random_state=0)
    found = model.fit(X, Y).sample_posterior(X, Y, **SHORT)
    assert ("transform" in found.result_.posterior.draws) == (transform is not None)
    assert_array_equal(diagnostics.match_topics(model, found), range(6))
    assert_allclose(found.sample_proportions(NEW, 2).sum(axis=2), 1, rtol=1e-5)
    assert diagnostics.held_out_elpd(found, NEW, NEW_Y).estimate > 120 * np.log(1 / 2)


@pytest.mark.slow
def test_texts_pass_through_from_the_default_method():
    texts, labels = labelled_texts()
    model = topyro.TextModel(quick("logistic-constrained")).fit(texts[::2], labels[::2])
    found = model.sample_posterior(texts[::2], labels[::2], **SHORT)
    assert model.estimator_.result_.posterior is None
    assert found.sample_proportions(texts[:3], 2).shape == (2, 3, 6)
    score = diagnostics.held_out_elpd(found, texts[1::2], labels[1::2])
    assert score.pointwise.mean() > -np.log(len(set(labels)))


@pytest.mark.parametrize(
    "options, message",
    [
        ({"y": None}, "Pass y"),
        ({"n_chains": 1}, "n_chains"),
        ({"n_draws": 3}, "n_draws"),
        ({"max_sweeps": 100}, "max_sweeps"),
        ({"spread": 2}, "spread"),
        ({"X": X[:, :5]}, "5"),
        ({"X": 0 * X}, "Every document is empty"),
        ({"y": ["other"] * 120}, "other"),
    ],
)
def test_bad_arguments_are_named(logistic, options, message):
    with pytest.raises(ValueError, match=message):
        logistic.sample_posterior(**{"X": X, "y": Y} | options)


def test_what_cannot_be_sampled_is_refused_by_name(logistic, sampled):
    blocks = {"n_words": 60, "n_classes": 3, "n_class_topics": 1, "n_shared_topics": 3}
    learned = topyro.DiscModel(topic_transform=topyro.LearnedTransform(), **blocks)
    other = copy(logistic)
    other.model_ = learned
    with pytest.raises(ValueError, match=r"LearnedTransform.*no prior.*DirichletTransform"):
        other.sample_posterior(X, Y)
    with pytest.raises(NotFittedError):
        topyro.LDA().sample_posterior(X)
    with pytest.raises(ValueError, match=r"point estimate.*sample_posterior"):
        logistic.sample_proportions(NEW)


@pytest.mark.parametrize("name", ["lda", "blocks", "dense"])
def test_proportions_follow_their_exact_posterior(name):
    topics = np.float32([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6], [0.3, 0.5, 0.2]])
    alpha, counts, rng = np.float32([0.4, 0.9]), [3, 1, 1], np.random.default_rng(0)
    model = topyro.DiscModel(n_words=3, n_classes=2, n_class_topics=1, n_shared_topics=1)
    draws, matrices = {}, model.blocks.dense()
    if name == "lda":
        model, topics, matrices = topyro.LogisticModel(n_words=3, n_topics=2), topics[:2], np.eye(2)
    if name == "dense":
        model = replace(model, topic_transform=topyro.DirichletTransform())
        matrices = np.float32(0.6 * matrices + 0.4 * rng.dirichlet([1] * 3, (2, 2)).swapaxes(1, 2))
        draws["transform"] = matrices[None, None]
    posterior = topyro.Posterior(draws | {"topics": topics[None, None]}, np.arange(3), {}, "mcmc")
    prior = np.full(2, 0.5) if model.n_classes else None
    fit = topyro.Fit(topics=topics, doc_topic_prior=alpha, class_prior=prior, posterior=posterior)
    corpus = topyro.Corpus.from_counts(np.tile(counts, (1000, 1)))
    found = np.concatenate(Reading(model, fit, topyro.Gibbs(), corpus, 1).proportions(4))
    # Importance sampling from the prior of theta and of the class.
    shares = (rng.dirichlet(alpha, 200_000) @ matrices.swapaxes(-1, -2)).reshape(-1, len(topics))
    weights = ((shares @ topics) ** counts).prod(axis=1)
    for power in (1, 2):
        gaps = np.mean(found**power, axis=0) - np.average(shares**power, 0, weights)
        assert (np.abs(gaps) < 4 * np.std(found**power, axis=0) / np.sqrt(4000)).all()


def test_effects_pool_draws_by_rubins_rules(sampled):
    draws, frame = sampled.sample_proportions(NEW, 5), pd.DataFrame({"art": NEW_Y == "art"})
    table = interpret.effects(draws, data=frame, formula="art")
    each = [interpret.effects(draw, data=frame, formula="art") for draw in draws]
    estimates = np.array([one["estimate"] for one in each])
    widths = np.array([one["high"] - one["low"] for one in each])
    assert_allclose(table["estimate"], estimates.mean(axis=0))
    expected = np.sqrt((widths**2).mean(axis=0) + 1.2 * 4**2 * estimates.var(axis=0, ddof=1))
    # Only the degrees of freedom are left out of this.
    assert_allclose(table["high"] - table["low"], expected, rtol=0.04)
    assert (table["high"] - table["low"] > widths.mean(axis=0)).all()
    at_draws, at_mean = (interpret.effects(sampled, NEW, NEW_Y, n_draws=n) for n in (20, None))
    assert_allclose(at_draws["estimate"], at_mean["estimate"], atol=0.02)
    assert (at_draws["high"] - at_draws["low"]).mean() > (at_mean["high"] - at_mean["low"]).mean()
    assert interpret.plot_trend(draws, data=frame.assign(x=range(120)), over="x", topics=0).lines
    with pytest.raises(ValueError, match="n_draws"):
        interpret.effects(draws, data=NEW_Y, n_draws=5)


def test_training_documents_are_no_evidence(sampled):
    with pytest.raises(ValueError, match="training documents"):
        interpret.effects(sampled, X, Y, n_draws=5)
    with pytest.warns(UserWarning, match="120 of 120 documents are training documents"):
        diagnostics.held_out_elpd(sampled, X, n_draws=1)
    mixed = np.vstack([X.toarray(), NEW[:9].toarray()]), np.append(Y, NEW_Y[:9])
    with pytest.warns(topyro.LeftOutWarning, match="120 of 129"):
        assert diagnostics.held_out_elpd(sampled, *mixed, n_draws=1).documents.min() == 120


def test_elpd_averages_the_probabilities_of_the_draws(sampled, logistic):
    score = diagnostics.held_out_elpd(sampled, NEW, NEW_Y, n_draws=100)
    pooled = agreeing_chains(sampled.model_, sampled.result_, sampled.result_.posterior)
    by_draw = np.concatenate(sampled.to_arviz(NEW, NEW_Y).log_likelihood["label"].values[pooled])
    assert_allclose(score.pointwise, logsumexp(by_draw, axis=0, b=1 / len(by_draw)), atol=1e-5)
    point = diagnostics.held_out_elpd(logistic, NEW, NEW_Y)
    chances = logistic.predict_proba(NEW)[NEW_Y[:, None] == logistic.classes_]
    assert point.estimate == pytest.approx(np.log(chances).sum())
    gaps, paired = score.pointwise - point.pointwise, score.compare(point)
    assert paired.estimate == pytest.approx(score.estimate - point.estimate)
    assert paired.standard_error == pytest.approx(120 * pd.Series(gaps).sem())
    with pytest.raises(ValueError, match="different documents"):
        point.compare(diagnostics.held_out_elpd(logistic, NEW[::-1], NEW_Y[::-1]))
    with pytest.raises(ValueError, match="of labels and the other of words"):
        point.compare(diagnostics.held_out_elpd(logistic, NEW))


def test_the_elpd_of_words_is_that_of_perplexity(lda, sampled_lda):
    n_tokens = diagnostics.split_documents(NEW)[1].sum()
    score = diagnostics.held_out_elpd(lda, NEW)
    assert np.exp(-score.estimate / n_tokens) == pytest.approx(diagnostics.perplexity(lda, NEW))
    assert abs(diagnostics.held_out_elpd(sampled_lda, NEW, n_draws=5).compare(score).estimate) < 50
    with pytest.raises(ValueError, match="predicts no labels"):
        diagnostics.held_out_elpd(lda, NEW, NEW_Y)


def test_the_check_of_words_finds_a_topic_that_is_two(lda, sampled_lda):
    # Each document keeps to one half of the first ten words.
    counts, odd = NEW.toarray(), np.arange(120)[:, None] % 2
    both = counts[:, :5] + counts[:, 5:10]
    counts[:, :10] = np.hstack([both * odd, both * (1 - odd)])
    split = lda.components_[:, :10].sum(axis=1).argmax()
    check = diagnostics.check_words(sampled_lda, counts, n_draws=20)
    assert check.p_value[split] == 0
    assert check.excess[split] > 3 * np.abs(np.delete(check.excess, split)).max()
