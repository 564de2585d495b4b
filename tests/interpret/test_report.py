"""What the report and the notebook display hold. test_browser.py drives the page."""

import copy
import html
import json
import re
from dataclasses import replace

import numpy as np
import pytest

from topyro import TextModel, Tokeniser, interpret
from topyro.interpret.notebook import summary_html
from topyro.interpret.report import excerpts, sample


@pytest.fixture
def report(tmp_path):
    def write(*args, **options):
        page = interpret.write_report(*args, path=tmp_path / "report.html", **options)
        text = page.read_text(encoding="utf-8")
        data = re.search(r'type="application/json">(.*?)</script>', text, re.DOTALL)[1]
        return text.partition("<script")[0], json.loads(data, parse_constant=pytest.fail)

    return write


def shown_text(document):
    return "".join(piece if isinstance(piece, str) else piece[0] for piece in document["pieces"])


def test_documents_keep_their_text_label_and_prediction(report, text_model, texts, train):
    some = [f"The {text.upper()}!" for text in texts[:20]] + ["", None]
    labels = [*train[1][:20], None, "sky"]
    with pytest.warns(UserWarning, match="1 of 21 labels match none"):
        _, data = report(text_model, some, labels)
    predicted, proportions = text_model.predict(some), text_model.transform(some)
    assert len(data["documents"]) == 22
    for document in data["documents"].values():
        row = document["row"]
        assert shown_text(document) == (some[row] or "")
        assert (document["name"], document["label"]) == (f"Document {row}", labels[row])
        assert data["classes"][document["prediction"][0][0]]["name"] == predicted[row]
        for word, topic in (piece for piece in document["pieces"] if isinstance(piece, list)):
            column = text_model.vocabulary_.tolist().index(word.lower())
            assert (
                topic == (proportions[row] * text_model.estimator_.components_[:, column]).argmax()
            )


def test_only_held_out_documents_are_called_so(report, logistic, train, unseen):
    X, y = train[0][:20], train[1][:20]
    page, _ = report(logistic, X, y)
    assert "held-out" not in page.lower()
    assert "may have been fitted on them" in page

    model = copy.copy(logistic)
    model.held_out_ = interpret.evaluate(model, *train, *unseen)
    page, data = report(model, X)
    assert re.search(rf"Held-out accuracy</span>\s*<strong>{model.held_out_.accuracy:.1%}", page)
    assert f"{model.held_out_.baseline_accuracy:.1%}" in page
    assert data["scores"]["confusion"] == model.held_out_.confusion.tolist()
    assert f"{model.held_out_.accuracy:.1%}" in summary_html(model)


def test_the_fits_own_validation_is_not_called_held_out(report, logistic, train):
    model, scores = copy.copy(logistic), {"held_out_accuracy": 0.875, "held_out_loss": 0.25}
    model.result_ = replace(model.result_, chosen=scores, history=[scores])
    page, data = report(model, train[0][:3])
    assert re.search(r"own validation</dt>\s*<dd>87.5% accuracy and a log loss of 0.25", page)
    assert not re.search("held.out", page + str(data["curves"]), re.IGNORECASE)


def test_labels_of_no_class_leave_the_predicted_examples(report, logistic, train):
    with pytest.warns(UserWarning, match="20 of 20 labels match none"):
        page, data = report(logistic, train[0][:20], ["3"] * 20)
    assert "20 of 20 labels match none" in page
    assert all(item["examples"] for item in data["classes"])


def test_sources_name_the_documents(report, logistic, train):
    _, data = report(logistic, train[0][:2], sources=["a.txt", "b.txt"])
    names = {item["row"]: item["name"] for item in data["documents"].values()}
    assert names == {0: "a.txt", 1: "b.txt"}
    with pytest.raises(ValueError, match="2 documents but 1 sources"):
        report(logistic, train[0][:2], sources=[2])


def test_a_large_corpus_is_sampled_with_every_class(report, text_model, texts, train, monkeypatch):
    monkeypatch.setattr(sample, "_MOST_AT_RANDOM", 2)
    monkeypatch.setattr(excerpts, "_ALL_TEXT", 30 * 40)
    page, data = report(text_model, texts, train[1])
    assert re.search(r"a sample of 30 of\s*the 120 documents", page)
    assert all(len(item["examples"]) == 3 for item in data["classes"])
    assert max(len(shown_text(document)) for document in data["documents"].values()) <= 42


def test_overlapping_n_grams_show_each_character_once(report, logistic, words):
    model = copy.copy(logistic)
    model.vocabulary_ = np.array(["東", "東京", "京", *words[3:]], dtype=object)
    _, data = report(TextModel.from_fitted(model, Tokeniser(char_ngrams=(1, 2))), ["東京へ"])
    assert shown_text(data["documents"]["0"]) == "東京へ"


def test_a_failure_leaves_the_old_report(tmp_path, logistic, train):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(ValueError, match="120 documents but 1 labels"):
        interpret.write_report(logistic, train[0], ["art"], path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_results_for_other_classes_are_refused(report, marked_up, logistic, train):
    with pytest.raises(ValueError, match="other classes"):
        report(marked_up, train[0], held_out=interpret.evaluate(logistic, *train, *train))


def test_the_notebook_display_escapes_markup(marked_up, markup, lda):
    fragment = marked_up._repr_mimebundle_()["text/html"]
    assert not re.search("<script|<img|<!--", fragment)
    assert "art" + markup in html.unescape(fragment)
    assert summary_html(lda).count("<tr>") == 1 + 6
