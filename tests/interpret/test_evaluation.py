import copy

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from pytest import approx
from quick_models import quick
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import accuracy_score, confusion_matrix
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from topyro import interpret


def renamed(model, classes, **params):
    model = copy.copy(model).set_params(**params)
    model.classes_ = np.array(classes)
    return model


def test_the_figures_are_scikit_learn_s(classifier, train, unseen):
    X, y = train[0][:100], train[1][:100]
    held_out = interpret.evaluate(classifier, X, y, *unseen)
    svm = make_pipeline(TfidfTransformer(sublinear_tf=True), LinearSVC()).fit(X.toarray(), y)
    assert 0.5 < held_out.accuracy == classifier.score(*unseen) < 1
    assert held_out.baseline_accuracy == svm.score(*unseen)
    assert held_out.majority_accuracy == DummyClassifier().fit(X, y).score(*unseen)
    predicted = classifier.predict(unseen[0])
    assert_array_equal(held_out.confusion, confusion_matrix(unseen[1], predicted))
    assert held_out.bin_accuracy @ held_out.bin_sizes == approx(120 * held_out.accuracy)
    for end in (held_out.accuracy_low, held_out.accuracy_high):
        assert abs(held_out.accuracy - end) == approx(1.96 * np.sqrt(end * (1 - end) / 120), 1e-3)


def test_a_missing_label_is_left_out_and_a_new_class_is_a_mistake(logistic, train, unseen):
    X, y = unseen
    labels = [None] * 10 + ["sky"] * 10 + y[20:].tolist()
    with pytest.warns(UserWarning, match="10 of 110 labels match none .* 'sky'"):
        held_out = interpret.evaluate(logistic, *train, X, labels)
    with pytest.warns(UserWarning, match="10 of 110 labels match none .* 'sky'"):
        assert logistic.score(X, labels) == held_out.accuracy
    assert held_out.n_documents == 110
    assert held_out.accuracy == approx(100 * logistic.score(X[20:], y[20:]) / 110)


@pytest.mark.parametrize("column", [list, pd.Series, pa.array, pd.Categorical, pd.array])
@pytest.mark.parametrize(
    ("classes", "spelt"),
    [
        ([1, 2, 3], ["1", "2.0", " 3"]),
        ([1, 2, 3], [1.0, 2.0, 3.0]),
        (["1", "2", "3"], [1, 2, 3]),
        ([1.0, 2.0, 3.0], ["1", "2", "3"]),
    ],
)
def test_a_number_matches_in_any_spelling(logistic, train, unseen, classes, spelt, column):
    X, y = unseen
    model, spelling = renamed(logistic, classes), dict(zip(logistic.classes_, spelt, strict=True))
    labels = column([None] * 20 + [spelling[label] for label in y[20:]])
    expected = accuracy_score(y[20:], logistic.predict(X[20:]))
    assert model.score(X, labels) == expected < 1
    assert interpret.evaluate(model, X, labels, X, labels).accuracy == expected


def test_score_weighs_documents_and_skips_the_marker(logistic, text_model, texts, train, unseen):
    X, y = unseen[0], np.searchsorted(logistic.classes_, unseen[1])
    model, weights = renamed(logistic, [0, 1, 2], unlabelled=-1), np.arange(120)
    expected = accuracy_score(y[:70], model.predict(X[:70]), sample_weight=weights[:70])
    y[70:] = -1
    assert model.score(X, y, weights) == model.score(X, y.astype(str), weights) == approx(expected)
    assert text_model.score(texts, train[1], weights) == logistic.score(*train, weights)
    with pytest.raises(ValueError, match="nothing to score"):
        model.score(X[70:], y[70:])


def test_a_score_of_0_is_never_silent(logistic, train):
    with pytest.warns(UserWarning, match="120 of 120 labels match none .* 'ART'.* are 'art'"):
        assert logistic.score(train[0], np.char.upper(train[1])) == 0


@pytest.mark.slow
def test_tags_score_as_in_scikit_learn_without_the_unlabelled(train, unseen):
    def as_tags(labels):
        return [{"art": ["a", "b"], "law": ["b"], "sea": []}[label] for label in labels]

    model, X = quick("logistic-constrained").fit(train[0], as_tags(train[1])), unseen[0]
    tags = as_tags(unseen[1])
    expected = np.mean([a == b for a, b in zip(model.predict(X[9:]), tags[9:], strict=True)])
    assert 0.3 < model.score(X, [None] * 9 + tags[9:]) == expected < 1
    assert interpret.evaluate(model, X, tags, X, [None] * 9 + tags[9:]).n_documents == 111


def test_labels_that_do_not_fit_are_refused(logistic, train):
    with pytest.raises(ValueError, match="120 documents but 2 labels"):
        interpret.evaluate(logistic, *train, train[0], ["art", "law"])
    with pytest.raises(ValueError, match="No label is among"):
        interpret.evaluate(logistic, *train, train[0], np.zeros(120))
