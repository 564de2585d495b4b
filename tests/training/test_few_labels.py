"""Self-training, what a fit to guessed labels may claim, and codebooks."""

from dataclasses import replace

import numpy as np
import pytest
from chance import most_by_chance
from planted import planted
from quick_models import quick
from scipy import sparse
from scipy.special import softmax
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from toy_data import CLASSES, labelled_counts
from toy_texts import WORDS, labelled_texts

import topyro
from topyro import LogisticLDA, TextModel, interpret
from topyro.corpus.documents import Corpus
from topyro.inference.calibration import tempered
from topyro.inference.results import Calibration
from topyro.inference.self_training import self_train, tf_idf
from topyro.text.descriptions import first_scores, matching_terms
from topyro.training.few_labels import Guesses, has_few_labels, with_guesses

pytestmark = pytest.mark.filterwarnings("ignore::topyro.UnknownAccuracyWarning")

X, Y = labelled_counts(300)
TEXTS, _ = labelled_texts(300)
NEW, NEW_LABELS = labelled_counts(300, seed=1)
CODEBOOK = dict(zip(CLASSES.tolist(), ["Paint0, paint1", "COURT0 or court1", "wave0"], strict=True))


def keeping(labels, n_each):
    """`labels`, with None in place of all but the first few of each class."""
    rank = np.array([np.sum(labels[:row] == label) for row, label in enumerate(labels)])
    return np.where(rank < n_each, labels.astype(object), None)


def guessed(counts, labels):
    corpus = Corpus.from_counts(counts, labels)
    return with_guesses(corpus, tf_idf(corpus.counts), None)


def test_two_labels_a_class_sort_the_rest():
    corpus, guesses = guessed(X, keeping(Y, 2))
    assert np.mean(CLASSES[corpus.labels] == Y) > 0.9
    assert (guesses.n_labels, guesses.n_checked, guesses.rows.sum()) == (6, 6, 294)
    assert (CLASSES[corpus.labels] == Y)[~guesses.rows].all()


def test_equal_numbers_of_labels_do_not_make_the_classes_equal():
    counts, labels = labelled_counts(1500)
    rows = np.flatnonzero((labels == CLASSES[0]) | (np.arange(1500) < 240))
    corpus, _ = guessed(counts[rows], keeping(labels[rows], 5))
    assert np.mean(labels[rows] == CLASSES[0]) > 0.75
    assert np.mean(corpus.labels == 0) > 0.65


def test_the_check_of_the_guesses_finds_nothing_in_coin_flips():
    rng, n_right, n_checked = np.random.default_rng(0), 0, 0
    for _ in range(10):
        _, guesses = guessed(X, keeping(rng.choice(["heads", "tails"], 300), 15))
        n_right, n_checked = n_right + guesses.n_right, n_checked + guesses.n_checked
    assert n_right / n_checked <= most_by_chance(n_checked, 0.5)


def test_a_copy_of_a_label_cannot_vouch_for_it():
    rng = np.random.default_rng(0)
    counts = sparse.csr_array(rng.poisson(0.02, (200, 2000)))[np.r_[:40, :200]]
    flips = np.tile(rng.choice(["heads", "tails"], 40).astype(object), 2)
    _, guesses = guessed(counts, [*flips, *[None] * 160])
    assert guesses.n_right / guesses.n_checked <= most_by_chance(40, 0.5)


@pytest.mark.parametrize("seed", range(3))
def test_guesses_follow_neither_the_order_of_rows_nor_the_unit_of_weights(seed):
    corpus, order = (
        Corpus.from_counts(X, keeping(Y, 3)),
        np.random.default_rng(seed).permutation(300),
    )
    other = replace(corpus.take(order), weights=corpus.weights * (seed + 2))
    found = [self_train(tf_idf(each.counts), each) for each in (corpus, other)]
    np.testing.assert_allclose(found[0][order], found[1], atol=1e-3)


def test_a_class_that_nothing_tells_of_is_never_guessed():
    corpus = replace(Corpus.from_counts(X, keeping(Y, 3)), n_classes=4)
    assert self_train(tf_idf(corpus.counts), corpus).argmax(axis=1).max() == 2


@pytest.mark.parametrize(
    ("n_labels", "n_classes", "few"),
    [(99, 2, True), (100, 2, False), (400, 20, True), (401, 77, False), (121, 6, False)],
)
def test_labels_are_few_while_a_fifth_of_them_would_test_nothing(n_labels, n_classes, few):
    assert has_few_labels(n_labels, n_classes) == few


def test_a_few_right_guesses_make_no_model_certain():
    assert Guesses(np.ones(1), 0, 0, 0).confidence == pytest.approx(0.7)
    assert (
        Guesses(np.ones(1), 6, 6, 6).confidence < 0.8 < Guesses(np.ones(1), 99, 99, 99).confidence
    )
    assert Guesses(np.ones(1), 40, 40, 20).confidence < 0.55


@pytest.mark.slow
@pytest.mark.parametrize("name", ["logistic-constrained", "disc-constrained"])
def test_guessed_labels_teach_the_model_and_are_no_evidence(name, tmp_path):
    with pytest.warns(topyro.UnknownAccuracyWarning, match="9 labels are too few"):
        quick(name).fit(X, keeping(Y, 3), vocabulary=WORDS).save(tmp_path / "few.topyro")
    model = topyro.load(tmp_path / "few.topyro")
    assert model.score(NEW, NEW_LABELS) > 0.85
    assert 0.6 < model.predict_proba(NEW).max(axis=1).mean() < 0.92
    assert model.result_.sample is None
    names = {name for record in (model.settings_, *model.history_) for name in record}
    assert {name for name in names if "held_out" in name or "validation" in name} == {
        "held_out_source"
    }
    with pytest.raises(ValueError, match="no evidence"):
        interpret.effects(model)
    with pytest.raises(ValueError, match="No document is left"):
        interpret.effects(model, X, Y)
    page = interpret.write_report(model, X, keeping(Y, 3), tmp_path / "few.html").read_text("utf-8")
    assert "accuracy is unknown" in page
    assert 'id="scores"' not in page
    with pytest.raises(ValueError, match="No threshold"):
        interpret.precision_threshold(model, 0.9)


def test_doubt_changes_no_decision():
    model = planted(topyro.DiscLDA(1, 3), X, Y)
    offsets = Calibration(offsets=np.array([3, 0, -2], np.float32))
    model.result_ = fit = replace(model.result_, calibration=offsets)
    before = model.predict_log_proba(NEW)
    model.result_ = replace(fit, calibration=tempered(model.model_, fit, 0.1))
    np.testing.assert_allclose(model.predict_proba(NEW), softmax(0.1 * before, axis=1), atol=1e-5)


@pytest.mark.slow
def test_a_review_of_few_labels_learns_from_the_other_documents_too():
    counts, labels = X.toarray(), keeping(Y, 4)
    # No two labelled documents of a class share a word of its topic.
    for place, row in enumerate(np.flatnonzero(np.not_equal(labels, None))):
        counts[row] = 0
        counts[row, 10 * CLASSES.tolist().index(Y[row]) + np.sum(Y[:row] == Y[row])] = 5 + place
    model = quick("logistic-constrained").fit(counts, labels)
    with pytest.warns(topyro.LeftOutWarning):
        table = interpret.review(model, counts, labels, n_folds=2)
    assert (table["suggested"] == table["label"]).mean() > 0.8


@pytest.mark.slow
def test_a_share_that_is_asked_for_is_set_aside():
    model = quick("logistic-constrained", estimation_share=0.2).fit(X, keeping(Y, 10))
    assert len(model.result_.sample.targets) == 6
    assert "n_guessed_labels" not in model.settings_


@pytest.mark.slow
@pytest.mark.parametrize("name", ["logistic-constrained", "disc-constrained", "disc-em"])
def test_a_codebook_alone_gives_a_classifier(name, tmp_path):
    with pytest.warns(topyro.UnknownAccuracyWarning, match="it had no labels"):
        TextModel(quick(name)).fit(TEXTS, codebook=CODEBOOK).save(tmp_path / "coded.topyro")
    model = topyro.load(tmp_path / "coded.topyro")
    assert model.classes_.tolist() == sorted(CODEBOOK)
    assert model.score(*labelled_texts(300, seed=1)) > 0.85
    assert "unknown" in model.estimator_.settings_["held_out_source"]


@pytest.mark.slow
def test_a_codebook_passes_through_cross_validation():
    model = clone(TextModel(quick("logistic-constrained")))
    with pytest.warns(topyro.LabelWarning, match="adds nothing"):
        scores = cross_val_score(model, TEXTS, Y, cv=2, params={"codebook": CODEBOOK})
    assert scores.min() > 0.85


def test_labels_join_a_codebook_and_need_not_cover_it():
    labels = np.where(np.equal(Y, CLASSES[0]), keeping(Y, 4), None)
    with pytest.warns(topyro.LabelWarning, match="from its description alone"):
        model = planted(LogisticLDA(6), X, labels, vocabulary=WORDS, codebook=CODEBOOK)
    assert model.settings_["n_labels"] == 4
    np.testing.assert_allclose(model.class_prior_, 1 / 3, atol=0.08)


def test_class_weights_count_the_guessed_documents():
    rows = np.flatnonzero(np.equal(Y, CLASSES[0]) | (np.arange(300) < 120))
    options = {"vocabulary": WORDS, "codebook": CODEBOOK}
    assert planted(LogisticLDA(6), X[rows], **options).class_prior_[0] > 0.45
    balanced = planted(LogisticLDA(6, class_weight="balanced"), X[rows], **options)
    np.testing.assert_allclose(balanced.class_prior_, 1 / 3, atol=1e-4)


@pytest.mark.parametrize("classes", [[3, 1, 2], ["poor", "fair", "good"]])
def test_a_codebook_gives_ordered_classes_their_order(classes):
    codebook = dict(zip(classes, CODEBOOK.values(), strict=True))
    model = LogisticLDA(6, response=topyro.Ordinal())
    with pytest.raises(ValueError, match="needs the words"):
        model.fit(X, codebook=codebook)
    assert (
        model._read_first(X, [None] * 300, None, classes, None)[1]["classes_"].tolist() == classes
    )


@pytest.mark.parametrize(
    ("description", "texts"),
    [
        ("Refunds", ["I was refunded", "a refund"]),
        ("Rückerstattung", ["zwei Rückerstattungen"]),
        ("возврат", ["жду возврата"]),
        ("要求退款", ["我想退款"]),
    ],
)
def test_a_description_meets_other_forms_of_its_words(description, texts):
    tokeniser = topyro.PhraseTokeniser()
    counts, words = tokeniser.learn_and_count([*texts, "a referee", "rücken", "воздух", "很好"])
    terms = matching_terms([tokeniser.tokens(description)], counts, words)
    scores = first_scores(tf_idf(counts.astype(np.float32)), terms)[:, 0]
    assert (scores > 0).tolist() == [True] * len(texts) + [False] * 4


ART, LAW, _ = CODEBOOK


@pytest.mark.parametrize(
    ("codebook", "labels", "message"),
    [
        (["paint0"], None, "must be a dict"),
        ({}, None, "from 2 to 1,000 classes, and has 0"),
        (dict.fromkeys(range(1001), "paint0"), None, "has 1,001"),
        (CODEBOOK | {ART: " "}, None, "has no words"),
        (CODEBOOK | {ART: 3}, None, "must be a text"),
        (CODEBOOK | {ART: "paint0 " * 800}, None, "over 5,000 characters"),
        (CODEBOOK | {ART: "zebras"}, None, f"No word that describes '{ART}'"),
        (CODEBOOK | {ART: "?!"}, None, f"'{ART}'"),
        (CODEBOOK | {ART: "court1 court0 zebra"}, None, "by the same words"),
        (CODEBOOK | {f"{ART} ": "day0"}, None, "twice"),
        (CODEBOOK | {None: "day0"}, None, "without a name"),
        (CODEBOOK | {1: "day0"}, None, "mixes"),
        ({ART: "paint0", LAW: "court0"}, keeping(Y, 2), "does not describe"),
        (CODEBOOK | {"other": "day0"}, Y, "'other', which no label names"),
        (CODEBOOK, [{each} for each in Y], "cannot serve tags"),
    ],
)
def test_a_bad_codebook_is_refused(codebook, labels, message):
    with pytest.raises((ValueError, TypeError), match=message):
        TextModel().fit(TEXTS, labels, codebook=codebook)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (topyro.LDA(), "cannot serve LDA"),
        (topyro.SupervisedLDA(), "cannot serve SupervisedLDA"),
        (LogisticLDA(estimation_share=0.2), "nothing to set aside"),
        (LogisticLDA(unlabelled=ART), "marks a missing label"),
    ],
)
def test_a_codebook_is_refused_by_what_cannot_use_it(estimator, message):
    with pytest.raises(ValueError, match=message):
        TextModel(estimator).fit(TEXTS, codebook=CODEBOOK)
