from dataclasses import replace

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from quick_models import CONSTRAINED, quick
from scipy.special import log_softmax
from toy_data import labelled_counts

from topyro import Corpus, LogisticLDA, as_batch
from topyro.diagnostics import calibration_error
from topyro.inference.calibration import validate
from topyro.inference.prediction import predict
from topyro.inference.prediction_constrained import objective, optimiser
from topyro.inference.prediction_constrained.cross_fitting import cross_fit, deal_folds
from topyro.inference.prediction_constrained.training import Trainer
from topyro.inference.starts import seeded_counts

X, Y = labelled_counts()
NEW, NEW_Y = labelled_counts(2000, seed=1, mean_length=6)
both_models = pytest.mark.parametrize("name", ["logistic-constrained", "disc-constrained"])


def started(name):
    model, corpus = quick(name).fit(X, Y).model_, Corpus.from_counts(X, Y)
    rng = np.random.default_rng(0)
    folds = deal_folds(rng, corpus, 5, 0.2)
    usage = model.starting_usage(np.ones(3))
    start = cross_fit(model, corpus, folds, usage, seeded_counts(rng, corpus, usage), 5, 10)
    return model, corpus, folds, start


@both_models
def test_each_folds_topics_leave_out_exactly_its_words(name):
    _, corpus, folds, start = started(name)
    assert len(start.without_fold) == 5
    for fold, counts in enumerate(start.without_fold):
        assert_allclose(counts.sum(axis=1), corpus.counts[folds != fold].sum(axis=0), rtol=1e-4)


@both_models
def test_training_reads_a_document_as_prediction_does(name):
    model, corpus, folds, start = started(name)
    trainer, rng = Trainer(0, model, corpus, folds, start, 4), np.random.default_rng(1)
    params = trainer.initial_parameters()._replace(topic_shift=np.zeros((60, 6), "f4"))
    params = jax.tree.map(lambda v: (v + rng.normal(0, 0.2, v.shape)).astype("f4"), params)
    batch = as_batch(corpus)
    data = objective.Minibatch(batch, np.ones_like(batch.counts), start.word_counts)
    proportions, logits, _ = jax.jit(objective.read)(params, trainer.problem, data)[0]
    predicted = predict(model, trainer.as_fit(params, start.word_counts), corpus.counts)
    assert_allclose(log_softmax(np.asarray(logits), axis=1), predicted.log_probabilities, atol=2e-3)
    assert_allclose(proportions, predicted.proportions, atol=1e-4)


@both_models
@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_the_step_lowers_for_accelerators(name, platform):
    model, corpus, folds, start = started(name)
    trainer, batch = Trainer(0, model, corpus, folds, start, 4), as_batch(corpus)
    free = trainer.initial_parameters()._replace(topic_shift=np.zeros((60, 6), "f4"))
    schedule, data = optimiser.Schedule(1.0, 5.0, 1.0), (batch, batch.counts, start.word_counts)
    state = free, optimiser.initial_state(trainer.problem, schedule, free), objective.Parameters()
    given = trainer.problem, objective.Minibatch(*data), schedule, 1.0
    step = jax.jit(lambda: optimiser.step(objective.reading_loss, *state, *given)[2])
    lowered = jax.export.export(step, platforms=[platform])()
    assert "callback" not in lowered.mlir_module()


def test_the_word_loss_is_the_drop_in_log_likelihood():
    rng = np.random.default_rng(0)
    counts, tilt = rng.gamma(1, 10, (60, 6)), rng.normal(0, 0.5, (60, 6))
    smoothed = counts + 0.1
    before, after = (log_softmax(np.log(smoothed) + t, axis=0) for t in (0, tilt))
    found = objective.word_loss(objective.Parameters(np.log(0.1), topic_shift=tilt), counts)
    assert_allclose(found, (smoothed * (before - after)).sum() / smoothed.sum(), rtol=1e-4)


@pytest.mark.parametrize("name", ["logistic-em", "disc-em"])
def test_calibration_finds_the_temperature_that_drew_the_labels(name):
    model, rng = quick(name).fit(X, Y), np.random.default_rng(0)
    corpus = Corpus.from_counts(labelled_counts(4000, seed=2, mean_length=6)[0])
    truth = replace(model.result_, calibration=replace(model.result_.calibration, scale=0.4))
    logits = predict(model.model_, truth, corpus.counts).log_probabilities
    held = replace(corpus, labels=(logits + rng.gumbel(size=logits.shape)).argmax(1), n_classes=3)
    found = validate(model.model_, model.result_, held).calibration
    assert_allclose(found.scale * 8**found.length_power, 0.4, rtol=0.1)


def test_calibration_makes_the_papers_probabilities_usable():
    train = labelled_counts(1000, seed=3, mean_length=6)
    models = (LogisticLDA.as_published(6, calibrate=c, random_state=0) for c in (False, True))
    plain, fitted = (
        calibration_error(NEW_Y, m.fit(*train).predict_proba(NEW), m.classes_) for m in models
    )
    assert fitted < 0.05 < 0.2 < plain


@both_models
def test_given_settings_stay_and_open_ones_are_reported(name):
    given = {"doc_topic_prior": 0.3, "topic_word_prior": 0.2, "damping": 0.25}
    settings = quick(name, **given).fit(X, Y).settings_
    assert_allclose([settings[key] for key in given], list(given.values()), rtol=1e-5)
    model = quick(name).fit(X, Y)
    assert model.settings_["damping"] == model.result_.damping != 0.5
    assert model.settings_["held_out_accuracy"] > 0.8


@both_models
def test_a_round_of_topics_is_kept_only_if_it_helps(name):
    model = quick(name, inference=replace(CONSTRAINED, max_topic_rounds=3)).fit(X, Y)
    rounds = [record for record in model.history_ if record["stage"] == "topics"]
    final = model.settings_["validation_loss"]
    kept = [record for record in rounds if record["kept"]]
    assert rounds and kept == rounds[: len(kept)] and len(rounds) - len(kept) <= 1
    assert model.settings_["label_weight"] == (kept[-1]["label_weight"] if kept else 0)
    assert all(
        record["held_out_loss"] >= final - 1e-9 for record in rounds if record["word_loss"] <= 0.03
    )
    assert not kept or kept[-1]["held_out_loss"] == pytest.approx(final)


@both_models
def test_unlabelled_documents_teach_words_that_no_labelled_one_has(name):
    documents, labels = labelled_counts(600)
    documents, known = documents.toarray(), np.arange(600) < 60
    rare = (np.arange(60) % 10 >= 5) & (np.arange(60) < 30)
    documents[np.ix_(known, rare)] = 0
    test, test_labels = labelled_counts(300, seed=1)
    alone = quick(name).fit(documents[known], labels[known])
    helped = quick(name).fit(documents, np.where(known, labels.astype(object), None))
    assert helped.score(test.multiply(rare), test_labels) > 0.8
    assert alone.score(test.multiply(rare), test_labels) < 0.6
    assert helped.settings_["start"] == "guessed labels"
