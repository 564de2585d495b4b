import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from topyro import interpret


def log_odds(model, rows, label):
    log_probabilities = model.predict_log_proba(np.atleast_2d(rows))
    is_label = model.classes_ == label
    return log_probabilities[:, is_label][:, 0] - logsumexp(log_probabilities[:, ~is_label], axis=1)


@pytest.mark.parametrize("label", [None, "sea"])
def test_effects_are_what_the_model_predicts_without_the_words(classifier, train, words, label):
    document = train[0].toarray()[0]
    table = interpret.explain(classifier, document, None, label=label)
    label = label or classifier.predict([document])[0]
    word_rows, topic_rows = table[table["kind"] == "word"], table[table["kind"] == "topic"]
    assert set(table["class"]) == {label}
    assert set(word_rows["words"]) == set(words[document > 0])

    removed = [word_rows["words"][word_rows["topic"] == topic] for topic in topic_rows["topic"]]
    removed += [[word] for word in word_rows["words"]]
    reduced = np.array([document * ~np.isin(words, list(some)) for some in removed])
    expected = log_odds(classifier, document, label) - log_odds(classifier, reduced, label)
    assert_allclose(table["effect"], expected, atol=2e-3)
    assert_allclose(table["tokens"], document.sum() - reduced.sum(axis=1))
    assert word_rows["effect"].abs().is_monotonic_decreasing


def test_the_class_s_own_words_speak_for_it_and_another_s_against(text_model):
    table = interpret.explain(text_model, "Wave1 wave2 wave3 wave3, and court4 unknown")
    effects = table[table["kind"] == "word"].set_index("words")["effect"]
    assert set(table["class"]) == {"sea"}
    assert effects["wave3"] > effects["wave1"] > 0 > effects["court4"]


def test_every_form_of_one_document_gives_one_answer(text_model, train, texts):
    X = train[0]
    expected = interpret.explain(text_model, texts[3], 2)
    assert expected["kind"].tolist() == ["topic", "topic", "word", "word"]
    for document in (X[[3]], X[3], X.toarray()[3], X.toarray()[3].tolist(), [texts[3]]):
        pd.testing.assert_frame_equal(interpret.explain(text_model, document, 2), expected)


def test_an_empty_document_has_nothing_to_explain(text_model):
    assert interpret.explain(text_model, "nothing known").empty


def test_mistakes_name_their_cure(logistic, train):
    with pytest.raises(ValueError, match="one document, not 2"):
        interpret.explain(logistic, train[0][:2])
    with pytest.raises(ValueError, match="not one of the model's classes"):
        interpret.explain(logistic, train[0][:1], label="sky")
