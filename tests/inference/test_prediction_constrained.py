from dataclasses import replace

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from quick_models import CONSTRAINED, quick
from scipy import sparse
from scipy.special import log_softmax, logit, softmax
from toy_data import TOPICS, labelled_counts

from topyro import Corpus, LearnedTransform, LogisticLDA, SoftmaxHead, VariationalEM, as_batch
from topyro.diagnostics import calibration_error
from topyro.inference.calibration import Validation, validate
from topyro.inference.method import Split
from topyro.inference.prediction import predict
from topyro.inference.prediction_constrained import (
    cross_fitting,
    objective,
    optimiser,
    stages,
)
from topyro.inference.prediction_constrained.batches import batch_shape
from topyro.inference.prediction_constrained.cross_fitting import (
    cross_fit,
    starting_steps,
)
from topyro.inference.prediction_constrained.trainer import Stage, Trainer
from topyro.inference.runtime.workers import Threads
from topyro.inference.starts import seeded_counts
from topyro.models.parts.outcome import Tuning
from topyro.training import protocol

X, Y = labelled_counts()
NEW, NEW_Y = labelled_counts(2000, seed=1, mean_length=6)
both_models = pytest.mark.parametrize("name", ["logistic-constrained", "disc-constrained"])


def started(name, corpus=None, **options):
    """A trainer after stage 1."""
    model, rng = replace(quick(name).fit(X, Y).model_, **options), np.random.default_rng(0)
    corpus = Corpus.from_counts(X, Y) if corpus is None else corpus
    split = Split.of(jax.random.key(0), corpus, Threads(), 5, 0.2)
    trainer, folds, allowed = (
        Trainer(model, split, 4, 10),
        split.folds,
        model.allowed_topics(np.ones(3)),
    )
    steps = starting_steps(model, corpus, Threads(), 10)
    trainer.begin(cross_fit(steps, folds, allowed, seeded_counts(rng, corpus, allowed), 5))
    return trainer


def anywhere(trainer):
    """Parameters that are all away from their start."""
    rng, params = np.random.default_rng(1), trainer.unshifted(trainer.initial_parameters())
    params = jax.tree.map(lambda v: (v + rng.normal(0, 0.2, v.shape)).astype("f4"), params)
    return params.setting(emissions={"smoothing": np.float32(0.13)})


def whole_fold(trainer, params, fold, dropout=0.0):
    documents, tables = trainer.corpus.take(trainer.folds == fold), trainer.start.without_fold
    batch = as_batch(documents)
    kept = np.random.default_rng(2).random(batch.counts.shape) >= dropout
    topics = objective.Topics.of(tables, params.emissions, trainer.problem)
    return documents, objective.Minibatch(batch, kept.astype("f4"), topics, fold)


@both_models
def test_each_folds_topics_leave_out_exactly_its_words(name):
    trainer = started(name)
    for fold, counts in enumerate(trainer.start.without_fold):
        others = trainer.corpus.counts[trainer.folds != fold].sum(axis=0)
        assert_allclose(counts[:60].sum(axis=1), others, rtol=1e-4)


def test_a_batch_holds_one_folds_documents_and_the_held_out_ones_wait():
    weights = 1 + np.arange(120, dtype="f4")  # by which a document is known in a batch
    trainer = started("logistic-constrained", Corpus.from_counts(X, Y, sample_weight=weights))
    for with_validation in (False, True):
        (steps,) = trainer.batches.steps(np.random.default_rng(0), 0, 50, with_validation)
        step, slot = np.nonzero(steps.batches.weights)
        rows = steps.batches.weights[step, slot].astype(int) - 1
        assert (trainer.folds[rows] == steps.folds[step]).all()
        assert set(rows) == set(np.flatnonzero(with_validation | (trainer.folds != 0)))


@both_models
@pytest.mark.parametrize("shifted", [0, 25, 8192])
def test_training_reads_a_document_as_prediction_does(name, shifted, monkeypatch):
    monkeypatch.setattr(
        "topyro.inference.prediction_constrained.trainer._MOST_SHIFTED", shifted or 1
    )
    trainer = started(name)
    params = anywhere(trainer).map(lambda name, v: v if shifted or name != "topic_shift" else None)
    documents, data = whole_fold(trainer, params, 2)
    proportions, logits, _ = jax.jit(objective.read)(params, trainer.problem, data)[0]
    predicted = predict(trainer.model, trainer.as_fit(params, 2), documents.counts)
    assert_allclose(log_softmax(np.asarray(logits), axis=1), predicted.log_probabilities, atol=2e-3)
    assert_allclose(proportions, predicted.proportions, atol=1e-4)


@both_models
def test_the_losses_are_those_of_the_manual(name):
    """In float64, from the predictions of a fit and from dense counts."""
    weights = np.random.default_rng(3).uniform(0.1, 5, 120)
    trainer = started(name, Corpus.from_counts(X, Y, sample_weight=weights))
    documents, data = whole_fold(trainer, params := anywhere(trainer), 1, dropout=0.3)
    batch, n = data.batch, len(documents)
    seen = np.zeros((n, 60), "f4")
    np.add.at(seen, (batch.owner[:, None], batch.words), batch.counts * data.kept)
    fit = trainer.as_fit(params, 1)
    found = predict(trainer.model, fit, sparse.csr_array(seen))

    def label_loss(margin):
        logits = found.logits - margin * np.eye(3)[documents.labels]
        own = log_softmax(logits, axis=1)[np.arange(n), documents.labels]
        return -np.average(own, weights=documents.weights)

    hidden = (documents.counts.toarray() - seen) * documents.weights[:, None]
    completion = -(hidden * np.log(found.proportions @ fit.topics)).sum() / hidden.sum()
    counts = trainer.start.without_fold[1, :60].astype(float) + params.emissions["smoothing"]
    cost = (counts * np.log(counts / counts.sum(axis=0) / fit.topics.T)).sum() / counts.sum()

    reading, topics = (jax.jit(loss) for loss in (objective.reading_loss, objective.topic_loss))
    without, with_words = (reading(params, trainer.problem, data, c) for c in (0.0, 2.0))
    assert_allclose(without[1], label_loss(0), rtol=2e-3)
    assert_allclose(with_words[0] - without[0], 2 * completion, rtol=1e-3)
    assert_allclose(topics(params, trainer.problem, data, 9.0)[0], label_loss(3) + 9 * cost, 2e-3)


@both_models
@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_the_steps_lower_for_accelerators(name, platform):
    trainer = started(name)
    (steps,) = trainer.batches.steps(np.random.default_rng(0), 0, 1, True)
    free, fixed = Stage(None, tuple(optimiser.RATES), None).split(anywhere(trainer))
    state = free, optimiser.initial_state(free), fixed
    controls = optimiser.Controls(optimiser.Schedule(1.0, 5.0, 1.0), 0.3, 1.0)
    given = trainer.problem, trainer.start.without_fold, controls, None
    loss = optimiser.Objective(objective.reading_loss)
    descend = jax.jit(lambda: optimiser.descend(steps, loss, *state, *given)[2])
    assert "callback" not in jax.export.export(descend, platforms=[platform])().mlir_module()


def test_the_guard_refuses_topics_that_cost_the_words_too_much(monkeypatch):
    # Every round is made to look better, so that the guard alone decides.
    monkeypatch.setattr(Validation, "z_score", lambda self, other: 0.5)
    monkeypatch.setattr(stages, "MAX_WORD_LOSS", 1e-7)
    guarded = quick("disc-constrained").fit(X, Y).settings_
    assert (guarded["label_weight"], guarded["word_loss_limit"]) == (0, 1e-7)
    given = quick("logistic-constrained", label_weight=7.0).fit(X, Y).settings_
    assert (given["label_weight_kept"], given["word_loss_limit"]) == (7, np.inf)
    monkeypatch.setattr(stages, "MAX_WORD_LOSS", 1.0)
    assert quick("disc-constrained").fit(X, Y).settings_["label_weight"] > 0


@pytest.mark.parametrize(("gain", "n_rounds"), [(-3, 2), (0.9, 2), (1.1, 4)])
def test_reading_ends_with_the_round_that_gains_little(monkeypatch, gain, n_rounds):
    monkeypatch.setattr(Validation, "z_score", lambda self, other: gain)
    history = quick("logistic-constrained").fit(X, Y).history_
    assert sum(record["stage"] == "reading" for record in history) == n_rounds


@pytest.mark.parametrize(("gains", "n_rounds"), [((-3, 3, 0, 3), 4), ((3, 0, 0, 3), 3)])
def test_reading_tags_goes_on_after_one_round_without_gain(monkeypatch, gains, n_rounds):
    numbers, train = [0], Trainer.train

    def numbered(*given):
        numbers.append(given[-1][1])
        return train(*given)

    monkeypatch.setattr(Trainer, "train", numbered)
    monkeypatch.setattr(Validation, "z_score", lambda self, other: gains[numbers[-1]])
    method = replace(CONSTRAINED, n_reading_rounds=4)
    model = LogisticLDA(6, inference=method).fit(X, X[:, [0, 10, 20]].toarray() > 0)
    assert sum(record["stage"] == "reading" for record in model.history_) == n_rounds


@pytest.mark.parametrize(
    ("accuracy", "label_weight", "shifts"),
    [(0.94, "auto", True), (0.96, "auto", False), (1, 7, True)],
)
def test_topics_shift_unless_the_classes_are_already_right(
    monkeypatch, accuracy, label_weight, shifts
):
    def with_accuracy(*given):
        found = validate(*given)
        return found._replace(record=found.record | {"validation_accuracy": accuracy})

    monkeypatch.setattr("topyro.inference.prediction_constrained.trainer.validate", with_accuracy)
    history = quick("logistic-constrained", label_weight=label_weight).fit(X, Y).history_
    assert any(record["stage"] == "topics" for record in history) == shifts


@pytest.mark.parametrize(
    ("n_documents", "halves", "n_rows"),
    [(12_800, True, 256), (12_801, True, 512), (5000, False, 512)],
)
def test_a_batch_is_halved_only_if_a_round_still_sees_every_document(n_documents, halves, n_rows):
    corpus = Corpus.from_counts(np.ones((n_documents, 3)))
    tuning = Tuning(512, 0, 0, 0, halves_rows=halves)
    scale = 1 if jax.default_backend() == "cpu" else 8
    assert batch_shape(corpus, 5 / scale, tuning, 8)[0] == n_rows * scale


def test_tags_start_at_their_own_odds_and_their_documents_higher():
    rng = np.random.default_rng(0)
    tagged = rng.random((2000, 3)) < [0.01, 0.1, 0.3]
    shares = np.array([rng.dirichlet(row) for row in np.c_[0.1 + 5 * tagged, np.ones(2000)]])
    head = SoftmaxHead(power=0.5)
    start = head.initial_values(rng, shares, tagged.astype("f4"), 3)
    logits = shares**0.5 @ start["class_weights"].T + start["class_intercepts"]
    assert_allclose(logits.mean(axis=0), logit(tagged.mean(axis=0)), atol=0.05)
    assert_allclose((logits * tagged).sum(axis=0) / tagged.sum(axis=0), 1, atol=0.2)


def test_a_given_label_weight_is_reported_even_if_no_round_is_kept(monkeypatch):
    monkeypatch.setattr(Validation, "z_score", lambda self, other: 0.0)
    settings = quick("logistic-constrained", label_weight="length").fit(X, Y).settings_
    assert (settings["label_weight"], settings["label_weight_kept"]) == ("length", 0)


@both_models
def test_the_last_round_learns_from_the_documents_that_were_held_back(name, monkeypatch):
    rounds, train = [], Trainer.train

    def recorded(self, stage, *args):
        found = train(self, stage, *args)
        rounds.append((len(self.corpus), stage, found[0]))
        return found

    monkeypatch.setattr(Trainer, "train", recorded)
    monkeypatch.setattr(Validation, "z_score", lambda self, other: 1.0)
    fit = quick(name, inference__max_topic_rounds=0, inference__start="classes").fit(X, Y).result_
    expected = [(60, False), *[(96, False)] * 4, (120, True)]
    assert [(n, stage.with_validation) for n, stage, _ in rounds] == expected
    before, after = (np.exp(params.proportions["log_prior"]) for *_, params in rounds[-2:])
    assert_allclose(fit.doc_topic_prior, after)
    assert np.abs(after / before - 1).max() > 0.01
    assert fit.class_topics.sum() == pytest.approx(X.sum(), rel=1e-3)


@both_models
def test_the_labels_that_are_set_aside_shape_nothing_that_reads_them(name, monkeypatch):
    blocks = np.array([0, 0, 1, 2])[np.arange(120) % 4]
    monkeypatch.setattr(protocol, "assign_blocks", lambda *args: blocks)
    other = np.where(blocks == 2, np.roll(Y, 1), Y)
    one, two = (quick(name).fit(X, labels).result_ for labels in (Y, other))
    assert np.array_equal(one.sample.proportions, two.sample.proportions)
    assert np.array_equal(one.sample.logits, two.sample.logits)
    assert not np.array_equal(one.class_topics, two.class_topics)


@both_models
def test_a_class_weight_moves_the_doubtful_documents(name):
    train = labelled_counts(600, seed=3, mean_length=4)
    doubtful, _ = labelled_counts(400, seed=4, mean_length=3)
    plain, tilted = (
        quick(name, class_weight=weights, inference__round_size=50).fit(*train)
        for weights in (None, {"law": 20})
    )
    by_bayes_rule = np.mean((plain.predict_proba(doubtful) * [1, 20, 1]).argmax(axis=1) == 1)
    before, after = (np.mean(model.predict(doubtful) == "law") for model in (plain, tilted))
    assert after - before > max((by_bayes_rule - before) / 2, 0.02)


def test_the_start_does_not_depend_on_the_seed():
    one, two = (quick("disc-constrained", random_state=s).fit(X, Y).components_ for s in (0, 1))
    # The folds do differ, which moves a topic by about 0.1. Another topic would be nearly 2 away.
    assert np.abs(one - two).sum(axis=1).max() < 0.5
    em = [quick("lda-em", inference=VariationalEM(seeding="nmf"), random_state=s) for s in (0, 1)]
    assert np.array_equal(*(model.fit(X).components_ for model in em))


@pytest.mark.slow
def test_a_large_corpus_starts_from_a_part_and_uses_every_document(monkeypatch):
    monkeypatch.setattr(cross_fitting, "_ENTRIES_TO_START_FROM", 3000)
    documents, labels = labelled_counts(6000, seed=4)
    model = quick("logistic-constrained", inference__round_size=1).fit(documents, labels)
    assert model.result_.class_topics.sum() == pytest.approx(documents.sum(), rel=1e-3)
    assert model.score(*labelled_counts(500, seed=5)) > 0.95


def test_the_word_loss_is_the_drop_in_log_likelihood():
    rng = np.random.default_rng(0)
    counts, tilt = rng.gamma(1, 10, (60, 6)), rng.normal(0, 0.5, (60, 6))
    smoothed = counts + 0.1
    before, after = (log_softmax(np.log(smoothed) + t, axis=0) for t in (0, tilt))
    found = objective.word_loss(tilt, smoothed / smoothed.sum(axis=0), smoothed.sum(axis=0))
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
    model = quick(name).fit(*labelled_counts(400))
    assert model.settings_["damping"] == model.result_.damping != 0.5
    assert model.settings_["held_out_accuracy"] > 0.8


def test_a_round_of_topics_is_kept_only_if_it_helps():
    model = quick("disc-constrained", inference=replace(CONSTRAINED, max_topic_rounds=3)).fit(X, Y)
    rounds = [record for record in model.history_ if record["stage"] == "topics"]
    final = model.settings_["validation_loss"]
    kept = [record for record in rounds if record["kept"]]
    assert rounds and kept == rounds[: len(kept)] and len(rounds) - len(kept) <= 1
    assert model.settings_["label_weight"] == (kept[-1]["label_weight"] if kept else 0)
    assert all(
        record["validation_loss"] >= final - 1e-9
        for record in rounds
        if record["word_loss"] <= 0.03
    )
    assert not kept or kept[-1]["validation_loss"] == pytest.approx(final)


@both_models
def test_unlabelled_documents_teach_words_that_no_labelled_one_has(name):
    documents, labels = labelled_counts(600)
    documents, known = documents.toarray(), np.arange(600) < 60
    rare = (np.arange(60) % 10 >= 5) & (np.arange(60) < 30)
    documents[np.ix_(known, rare)] = 0
    test, test_labels = labelled_counts(300, seed=1)
    alone = quick(name).fit(documents[known], labels[known])
    helped = quick(name, estimation_share=0.2)
    helped.fit(documents, np.where(known, labels.astype(object), None))
    assert helped.score(test.multiply(rare), test_labels) > 0.8
    assert alone.score(test.multiply(rare), test_labels) < 0.6
    assert helped.settings_["start"] in ("guessed labels", "themes")


@pytest.mark.slow
def test_a_learned_t_moves_in_turn_with_the_topics():
    rng, labels = np.random.default_rng(0), np.arange(900) % 3
    # The second class takes half of its own words from the first class's topic.
    own = np.array([[1, 0, 0], [0.5, 0.5, 0], [0, 0, 1]])[labels]
    shares = np.hstack([own, np.full((900, 3), 0.3)])
    documents = np.array([rng.multinomial(12, row / row.sum() @ TOPICS) for row in shares])
    model = quick("disc-constrained", topic_transform=LearnedTransform(), inference__round_size=30)
    model.fit(documents, labels)
    start, learned = model.model_.assignment.initial_map.dense(), model.transform_matrix_
    assert_allclose(learned.sum(axis=1), 1, atol=1e-5)
    assert model.settings_["transform_moved"] == pytest.approx(
        np.abs(learned - start).sum(1).mean() / 2
    )
    assert model.settings_["transform_moved"] > 0.02
    stages_run = [record["stage"] for record in model.history_]
    assert stages_run.index("reading") < stages_run.index("refit") < stages_run.index("transform")
    assert model.score(documents, labels) > 0.85


def test_training_reads_through_a_learned_t_as_prediction_does():
    trainer = started("disc-constrained", topic_transform=LearnedTransform())
    documents, data = whole_fold(trainer, params := anywhere(trainer), 2)
    logits = jax.jit(objective.read)(params, trainer.problem, data)[0].logits
    fit = trainer.as_fit(params, 2)
    assert_allclose(fit.transform, softmax(params.assignment["transform"], axis=1), rtol=1e-5)
    expected = predict(trainer.model, fit, documents.counts).log_probabilities
    assert_allclose(log_softmax(np.asarray(logits), axis=1), expected, atol=2e-3)
