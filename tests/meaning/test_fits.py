"""Every estimator and method reads meaning, and only as far as it helps."""

import warnings

import numpy as np
import pandas as pd
import pytest
from chance import passes_on_some_draw
from quick_models import CONSTRAINED, quick
from toy_data import labelled_counts
from toy_encoder import SYNONYMS, encode, noise
from toy_texts import labelled_texts

import topyro
from topyro import SVI, LogisticLDA, SupervisedLDA, TextModel, interpret

pytestmark = pytest.mark.slow

TEXTS, LABELS = labelled_texts(300)
CLASSES, NUMBERS = np.unique(LABELS, return_inverse=True)
# One for each class, in words that no training text has.
UNKNOWN = [f"{word} {word}" for word in SYNONYMS[:3]]


def fit(estimator, y, encoder=encode, **options):
    model = TextModel(estimator.set_params(random_state=0), encoder=encoder)
    return model.fit(TEXTS, y, **options)


@pytest.mark.parametrize("method", ["em", "svi", "constrained"])
@pytest.mark.parametrize("kind", ["logistic", "disc"])
def test_a_text_with_no_known_word_is_classified_by_its_meaning(kind, method):
    model = fit(quick(f"{kind}-{method}"), LABELS)
    assert model.count(UNKNOWN).nnz == 0
    assert model.predict(UNKNOWN).tolist() == CLASSES.tolist()
    assert model.score(*labelled_texts(seed=1)) > 0.9
    np.testing.assert_allclose(model.predict_proba([""])[0], model.estimator_.class_prior_)
    together = model.predict_proba([*TEXTS[:3], "One. Two, three. " * 9])[:3]
    np.testing.assert_allclose(together, model.predict_proba(TEXTS[:3]), atol=1e-5)


@pytest.mark.parametrize("name", ["lda-em", "lda-svi"])
def test_plain_topics_share_a_review_between_its_sentences(name):
    model = fit(quick(name), None)
    alone = model.transform(UNKNOWN[:2])
    assert alone[0].argmax() != alone[1].argmax()
    assert model.transform([". ".join(UNKNOWN[:2])])[0, alone.argmax(axis=1)].min() > 0.2


@pytest.mark.parametrize("inference", [CONSTRAINED, SVI()], ids=["constrained", "svi"])
def test_numbers_ordered_classes_and_tags(inference):
    options = {"n_components": 6, "inference": inference}
    assert (np.diff(fit(SupervisedLDA(**options), NUMBERS * 1.5).predict(UNKNOWN)) > 0).all()
    ordered = fit(LogisticLDA(response=topyro.Ordinal(), **options), NUMBERS)
    assert (np.diff(ordered.predict_proba(UNKNOWN) @ np.arange(3)) > 0).all()
    tags = fit(LogisticLDA(**options), np.eye(3, dtype=int)[NUMBERS])
    assert tags.predict_proba(UNKNOWN).argmax(axis=1).tolist() == [0, 1, 2]


def test_covariates_serve_beside_vectors():
    frame = pd.DataFrame({"desk": LABELS})
    model = fit(topyro.LDA(6, prevalence=topyro.LogisticNormal()), None, covariates=frame)
    shares = model.transform(UNKNOWN, covariates=frame.iloc[[0] * 3])
    assert len(set(shares.argmax(axis=1))) == 3


@pytest.mark.parametrize("name", ["lda-em", "logistic-constrained"])
def test_noise_gets_no_weight(name):
    assert fit(quick(name), LABELS, noise).estimator_.settings_["passage_weight"] == 0


def test_vectors_that_tell_the_label_where_words_do_not_are_used(tmp_path):
    rng = np.random.default_rng(0)
    counts, labels = labelled_counts(500)[0], rng.integers(2, size=500)
    vectors = rng.normal(size=(500, 12)) + 4 * np.eye(2, 12)[labels]
    model = LogisticLDA(6, random_state=0).fit(counts[:400], labels[:400], embeddings=vectors[:400])
    model.save(tmp_path / "model.topyro")
    loaded = topyro.load(tmp_path / "model.topyro")
    assert loaded.score(counts[400:], labels[400:], embeddings=1e3 * vectors[400:]) > 0.9


@pytest.fixture(scope="module")
def classifier():
    return fit(quick("logistic-constrained"), LABELS)


def test_explain_and_the_report_give_the_passage_that_decided(classifier, tmp_path):
    text = "Morning in the street. Surf and surf and more surf. Dinner."
    table = interpret.explain(classifier, text, spans=True)
    first = table.iloc[0]
    assert (first["kind"], first["words"], first["class"]) == (
        "passage",
        "Surf and surf and more surf.",
        CLASSES[2],
    )
    assert text[slice(*first["spans"][0])] == first["words"]
    without = classifier.predict_proba(["Morning in the street. Dinner."])[0, 2]
    assert first["probability_without"] == pytest.approx(without, abs=1e-5)
    assert interpret.explain(classifier, "").empty

    texts, path = [text, *TEXTS[:20]], tmp_path / "report.html"
    interpret.write_report(classifier, texts, None, path)
    assert '"deciding":"Surf and surf and more surf."' in path.read_text("utf-8")
    interpret.write_report(classifier, texts, None, path, quotations=False)
    assert "more surf" not in path.read_text("utf-8")


def test_a_codebook_needs_no_word_of_the_texts():
    codebook = dict(zip(CLASSES.tolist(), UNKNOWN, strict=True))
    with pytest.warns(topyro.UnknownAccuracyWarning):
        model = fit(quick("logistic-constrained"), None, codebook=codebook)
    assert model.score(*labelled_texts(seed=1)) > 0.9


def test_a_seed_that_the_texts_lack_is_read_by_its_meaning():
    with pytest.warns(topyro.VocabularyWarning, match="read by their meaning: {'surf': .'wave"):
        model = fit(topyro.LDA(6, seed_words={"sea": ["surf"]}), None)
    assert model.transform(UNKNOWN)[:, 0].argmax() == 2


def test_coin_flips_that_differ_only_in_length_give_no_finding():
    def check(rng):
        texts, flips = labelled_texts(500)[0], rng.integers(2, size=500)
        texts = [
            " ".join(rng.permutation(text.split())[: 40 if flip else 6])
            for text, flip in zip(texts, flips, strict=True)
        ]
        model = TextModel(quick("logistic-constrained"), encoder=encode).fit(texts, flips)
        assert (interpret.effects(model)["p_adjusted"] > 0.05).all()

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", topyro.TopyroWarning)
        passes_on_some_draw(check)
