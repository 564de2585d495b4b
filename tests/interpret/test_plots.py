import copy
import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import confusion_matrix

from topyro import interpret
from topyro.interpret.history import curves


@pytest.fixture
def ax():
    return Figure(dpi=40).subplots()


def test_bars_are_the_top_words(logistic, ax):
    table = interpret.top_words(logistic, 4, "relevance", topics=2)
    assert interpret.plot_topic_words(logistic, 2, 4, ax=ax) is ax
    assert_allclose([bar.get_width() for bar in ax.patches], table["probability"])
    assert [text.get_text() for text in ax.get_yticklabels()] == table["word"].tolist()


def test_class_topics_have_a_row_for_each_class(classifier, ax):
    tokens = classifier.result_.class_topics
    image = interpret.plot_class_topics(classifier, ax=ax).images[0].get_array()
    assert_allclose(image, tokens / tokens.sum(axis=1, keepdims=True), rtol=1e-6)


def test_the_transform_is_shown_for_one_class_or_all(disc, logistic, ax):
    interpret.plot_transform(disc, "law", ax=ax)
    interpret.plot_transform(disc, ax=ax)
    assert_array_equal(ax.images[0].get_array(), disc.transform_matrix_[1])
    assert_array_equal(ax.images[1].get_array()[:, 4:8], disc.transform_matrix_[1])
    with pytest.raises(ValueError, match="Only DiscLDA"):
        interpret.plot_transform(logistic)


def test_the_map_has_a_group_for_each_label(lda, train, ax):
    X, y = train[0][:20], train[1][:20]
    interpret.plot_document_map(lda, X, y, ax=ax)
    names, sizes = np.unique(y, return_counts=True)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == names.tolist()
    assert [len(dots.get_offsets()) for dots in ax.collections] == sizes.tolist()


def test_convergence_follows_the_history(logistic, ax):
    interpret.plot_convergence(logistic, ax=ax)
    drawn = np.concatenate([line.get_ydata() for line in ax.lines])
    assert_array_equal(drawn, [record["objective"] for record in logistic.history_])
    with pytest.raises(ValueError, match="did not record 'speed'"):
        interpret.plot_convergence(logistic, "speed")


def test_a_curve_breaks_where_a_stage_changes_or_starts_again():
    history = [
        {"stage": "warm", "iteration": 0, "rate": 1.0, "remark": "text"},
        {"stage": "main", "iteration": 0, "log_joint": 2.0},
        {"stage": "main", "iteration": 1, "log_joint": 3.0},
        {"stage": "main", "iteration": 0, "log_joint": 4.0},
    ]
    assert list(curves(history).items()) == [
        ("log_joint", [("main (run 1)", [1, 2], [2.0, 3.0]), ("main (run 2)", [3], [4.0])]),
        ("rate", [("warm", [0], [1.0])]),
    ]


def test_confusion_and_calibration_say_which_documents_they_show(logistic, train, unseen, ax):
    interpret.plot_confusion(logistic, *unseen, ax=ax)
    expected = confusion_matrix(unseen[1], logistic.predict(unseen[0]), normalize="true")
    assert_allclose(ax.images[0].get_array(), expected)
    assert ax.get_title() == "120 documents given"

    model = copy.copy(logistic)
    with pytest.raises(ValueError, match="Give documents and their labels"):
        interpret.plot_calibration(model)
    model.held_out_ = interpret.evaluate(model, *train, *unseen)
    interpret.plot_calibration(model, ax=ax)
    assert_allclose(ax.collections[0].get_offsets()[:, 1], model.held_out_.bin_accuracy)
    assert ax.get_title() == "120 held-out documents"


def test_dollar_signs_are_not_formulas(marked_up, train):
    """As a formula, "$x^$" would raise when the figure is drawn."""
    model = copy.copy(marked_up)
    model.classes_ = np.array(["$x^$", "_law", "sea"])
    X, y = train[0][:12], np.tile(model.classes_, 4)
    figure = Figure(dpi=40)
    axes = figure.subplots(4)
    interpret.plot_topic_words(model, model.components_[:, 0].argmax(), ax=axes[0])
    interpret.plot_class_topics(model, ax=axes[1])
    interpret.plot_confusion(model, X, y, ax=axes[2])
    interpret.plot_document_map(model, X, y, ax=axes[3])
    figure.savefig(io.BytesIO(), format="png")
    assert [text.get_text() for text in axes[3].get_legend().get_texts()] == ["$x^$", "_law", "sea"]
