import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pytest import approx
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import confusion_matrix
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from topyro import interpret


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
    held_out = interpret.evaluate(logistic, *train, X, labels)
    assert held_out.n_documents == 110
    assert held_out.accuracy == approx(100 * logistic.score(X[20:], y[20:]) / 110)


def test_labels_that_do_not_fit_are_refused(logistic, train):
    with pytest.raises(ValueError, match="120 documents but 2 labels"):
        interpret.evaluate(logistic, *train, train[0], ["art", "law"])
    with pytest.raises(ValueError, match="No label is among"):
        interpret.evaluate(logistic, *train, train[0], np.zeros(120))
