"""What the report holds. test_browser.py drives the page."""

import copy
import re
from dataclasses import replace

import numpy as np
import pytest
from toy_texts import labelled_texts

from topyro import PhraseTokeniser, TextModel, Tokeniser, interpret
from topyro.corpus.duplicates import fingerprints
from topyro.evaluation.baselines import Training, svm_predictions
from topyro.evaluation.regression import Noise, compare
from topyro.interpret.report import content
from topyro.interpret.report.documents import quoted, sample
from topyro.interpret.report.records import size_of


def shown_text(document):
    return "".join(piece if isinstance(piece, str) else piece[0] for piece in document["pieces"])


def marks(document):
    return [piece for piece in document["pieces"] if isinstance(piece, list)]


def test_documents_keep_their_text_label_and_prediction(report, text_model, texts, train):
    some = [f"The {text.upper()}!" for text in texts[:20]] + ["", None]
    labels = [*train[1][:20], None, "sky"]
    with pytest.warns(UserWarning, match="1 of 21 labels match none"):
        _, data = report(text_model, some, labels)
    predicted, proportions = text_model.predict(some), text_model.transform(some)
    assert len(data["documents"]) == 22
    for document in data["documents"]:
        row = document["row"]
        assert shown_text(document) == (some[row] or "")
        assert (document["name"], document["label"]) == (f"Document {row}", labels[row])
        assert document["predicted"] == predicted[row]
        assert bool(marks(document)) == bool(some[row])
        for word, topic in marks(document):
            column = text_model.vocabulary_.tolist().index(word.lower())
            weights = text_model.estimator_.components_[:, column]
            assert topic == (proportions[row] * weights).argmax()


def test_the_score_and_its_baseline_come_from_the_documents_set_aside(report, model, corpus):
    # Only a baseline that reads the raw text can use a word that the model's tokeniser drops.
    labels = corpus["label"].to_numpy()
    texts = (
        corpus["text"] + corpus["label"].map({"art": " 1", "law": " 2", "sea": " 3"})
    ).to_numpy()
    page, data = report(model, texts, labels)
    stored = model.estimator_.result_.sample
    aside = np.isin(fingerprints(model.count(texts).astype(np.float32)), stored.fingerprints)
    training = Training(texts[~aside], labels[~aside], texts[aside], stored.blocks)
    found = training.predictions(svm_predictions, labels[aside])
    baseline = max(np.mean(each == labels[aside]) for each in found)
    assert "The texts predict the label. On documents that it had not seen, the model" in page
    assert f"the model was right {stored.accuracy:.1%}" in page
    assert f"A standard method {baseline:.1%}" in page
    assert sum(cell["n"] for cell in data["grid"]["cells"]) == aside.sum() >= 80
    for cell in data["grid"]["cells"]:
        behind = [data["documents"][key] for key in cell["documents"]]
        names = data["grid"]["rows"][cell["row"]], data["grid"]["columns"][cell["column"]]
        assert [(each["label"], each["predicted"]) for each in behind] == [names] * cell["n"]
    assert all(each["trained"] != aside[each["row"]] for each in data["documents"])

    page, _ = report(model, texts[:200], labels[:200])
    assert "A standard method" not in page
    assert "needs the labelled training documents" in page


def test_training_documents_prove_nothing(report, text_model, texts, train):
    page, data = report(text_model, texts, train[1])
    assert "How well the texts predict the label was not tested." in page
    assert "which the model may have learnt from" in page
    assert "held-out" not in page.lower()
    assert data["effects"] is None
    assert {topic["status"] for topic in data["topics"]} == {"not tested"}
    assert {word["evidence"] for word in data["classes"][0]["words"]} == {"training data"}


def test_new_documents_test_a_model_that_set_none_aside(report, text_model, texts, train):
    new, labels = labelled_texts(90, seed=5)
    for old, own in (("day", "north"), ("town", "green"), ("food", "stone")):
        new = [text.replace(old, own) for text in new]
    page, data = report(text_model, texts + new, [*train[1], *labels])
    assert f"right {text_model.score(new, labels):.1%} of the time" in page
    assert data["effects"]["n"] == 90
    table = interpret.topic_table(text_model, effects=interpret.effects(text_model, new, labels))
    assert [topic["status"] for topic in data["topics"]] == table["status"].tolist()
    assert "own" in set(table["status"])


def test_held_out_results_lead_where_there_are_any(report, logistic, train, unseen):
    model = copy.copy(logistic)
    model.held_out_ = held_out = interpret.evaluate(model, *train, *unseen)
    page, data = report(model, train[0][:20], train[1][:20])
    assert f"This model {held_out.accuracy:.1%}" in page
    assert f"A standard method {held_out.baseline_accuracy:.1%}" in page
    assert f"expect {held_out.accuracy_low:.1%} to {held_out.accuracy_high:.1%}" in page
    assert sorted(cell["n"] for cell in data["grid"]["cells"]) == sorted(
        held_out.confusion[held_out.confusion > 0]
    )

    def changed(**figures):
        return replace(held_out, measures=(replace(held_out.measures[0], **figures),))

    margin = held_out.accuracy - held_out.accuracy_low
    for gap, verdict in ((1.2, "is not clearly better or worse"), (1.6, "is clearly better")):
        model.held_out_ = changed(baseline=held_out.accuracy - gap * margin)
        assert verdict in report(model, train[0][:2])[0]
    model.held_out_ = changed(naive=held_out.accuracy_low)
    assert "It is not clear that the texts predict" in report(model, train[0][:2])[0]


def test_the_first_screen_quotes_one_set_of_unseen_documents(report, model, corpus):
    def sizes(*given, **options):
        page, data = report(model, *given, **options)
        return int(re.search(r"right labels, on (\d+) ", page)[1]), data["effects"]["n"]

    old = corpus["text"].tolist(), corpus["label"].tolist()
    n_aside = len(model.estimator_.result_.sample.rows)
    few, many = labelled_texts(30, seed=5), labelled_texts(330, seed=6)
    assert sizes(*old) == sizes(*few) == (n_aside, n_aside)
    assert sizes(*many) == (330, 330)
    model = copy.copy(model)
    model.held_out_ = interpret.evaluate(model, *old, *few)
    assert sizes(*few) == sizes(*few, held_out=model.held_out_) == (30, 30)
    assert sizes(*old) == (n_aside, n_aside)
    assert "is of 30 held-out documents" in report(model, *old)[0]


def test_the_fits_own_validation_is_not_called_held_out(report, logistic, train):
    model, scores = copy.copy(logistic), {"validation_accuracy": 0.875, "validation_loss": 0.25}
    model.result_ = replace(model.result_, chosen=scores, history=[scores])
    page, data = report(model, train[0][:3])
    assert "own validation gave 87.5% accuracy and a log loss of 0.25" in page
    assert "held" not in page + str(data["curves"]) + str(data["settings"])


def test_labels_of_no_class_leave_the_predicted_examples(report, logistic, train):
    with pytest.warns(UserWarning, match="20 of 20 labels match none"):
        page, data = report(logistic, train[0][:20], ["3"] * 20)
    assert "20 of 20 labels match none" in page
    assert all(item["examples"] for item in data["classes"])


def test_merged_topics_are_one_and_hidden_ones_are_nowhere(report, model, corpus):
    model, shares = copy.deepcopy(model), model.estimator_.result_.sample
    interpret.name_topics(model, {(1, 4): "Both"}, hide=[2])
    page, data = report(model, corpus["text"][:30])
    assert [topic["parts"] for topic in data["topics"]] == [[0], [1, 4], [3], [5]]
    assert "1 more is hidden" in page
    numbers = {topic for each in data["documents"] for _, topic in marks(each)}
    numbers |= {topic for uses in data["index"]["uses"] for topic in uses[::2]}
    assert numbers == {row["topic"] for row in data["effects"]["rows"]} == {0, 1, 3, 5}
    summed = shares.proportions[:, [1, 4]].sum(axis=1, keepdims=True)
    noise = Noise(shares.reading.lengths, shares.reading.token_covariance[[1, 4]][:, [1, 4]].sum())
    given = shares.weights, shares.clusters, noise
    tests = [compare(summed.astype(float), inside, *given)[1] for inside in shares.members.T]
    expected = [each.estimate.item() + each.margin.item() * np.array([-1, 1]) for each in tests]
    found = [[row["low"], row["high"]] for row in data["effects"]["rows"] if row["topic"] == 1]
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_phrases_emoji_case_and_chinese_are_marked_and_function_words_are_not(
    report, logistic, words
):
    estimator = copy.copy(logistic)
    terms = ["credit card", "credit", "card", "strasse", "👍🏽", "海浪", "海", "浪", "the"]
    estimator.vocabulary_ = np.array([*terms, *words[len(terms) :]], dtype=object)
    model = TextModel.from_fitted(estimator, PhraseTokeniser())
    model.function_words_ = np.array(["the"])
    # A function word is one that every topic uses.
    topics = estimator.result_.topics.copy()
    topics[:, terms.index("the")] = 0.2
    estimator.result_ = replace(estimator.result_, topics=topics / topics.sum(axis=1)[:, None])
    text = "🙂 The CREDIT\nCard, Straße 👍🏽 大海浪, the card"
    _, data = report(model, [text])
    assert shown_text(data["documents"][0]) == text
    found = [word for word, _ in marks(data["documents"][0])]
    assert found == ["CREDIT\nCard", "Straße", "👍🏽", "海浪", "card"]
    assert "the" not in {
        row[0] for topic in data["topics"] for row in topic["words"]["probability"]
    }
    for item in data["classes"]:
        assert not {"credit card", "card"} <= {row["word"] for row in item["words"]}


def test_sources_name_the_documents(report, logistic, train):
    _, data = report(logistic, train[0][:2], sources=["a.txt", "b.txt"])
    assert {item["row"]: item["name"] for item in data["documents"]} == {0: "a.txt", 1: "b.txt"}
    with pytest.raises(ValueError, match="2 documents but 1 sources"):
        report(logistic, train[0][:2], sources=[2])


def test_a_large_corpus_is_sampled_with_every_class(report, text_model, texts, train, monkeypatch):
    monkeypatch.setattr(sample, "_MOST_AT_RANDOM", 2)
    monkeypatch.setattr("topyro.interpret.report.mistakes._MOST_OF_A_CELL", 1)
    page, data = report(text_model, texts, train[1])
    assert f"holds {len(data['documents'])} of the 120 documents" in page
    assert all(len(item["examples"]) == 3 for item in data["classes"])


def test_documents_are_fewer_and_then_shorter_to_fit(report, text_model, texts, monkeypatch):
    monkeypatch.setattr(quoted, "_FEWEST_ON_THE_MAP", 5)
    for room, is_whole in ((40_000, True), (12_000, False)):
        monkeypatch.setattr(content, "_DOCUMENTS", room)
        page, data = report(text_model, [f"<{text}>" for text in texts])
        assert room / 2 < size_of(data["documents"]) < room + 120
        assert all(shown_text(each).endswith(">") for each in data["documents"]) == is_whole
        assert f"each whole up to {data['longest']:,} characters" in page


def test_overlapping_n_grams_show_each_character_once(report, logistic, words):
    model = copy.copy(logistic)
    model.vocabulary_ = np.array(["東", "東京", "京", *words[3:]], dtype=object)
    _, data = report(TextModel.from_fitted(model, Tokeniser(char_ngrams=(1, 2))), ["東京へ"])
    assert shown_text(data["documents"][0]) == "東京へ"


def test_a_failure_leaves_the_old_report(tmp_path, logistic, train):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(ValueError, match="120 documents but 1 labels"):
        interpret.write_report(logistic, train[0], ["art"], path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_results_for_other_classes_are_refused(report, marked_up, logistic, train):
    with pytest.raises(ValueError, match="other classes"):
        report(marked_up, train[0], held_out=interpret.evaluate(logistic, *train, *train))


def test_words_in_alphabetical_order_give_no_passage(report, text_model, texts):
    assert all(topic["passage"] for topic in report(text_model, texts)[1]["topics"])
    page, data = report(text_model, [" ".join(sorted(text.split())) for text in texts])
    assert not any(topic["passage"] for topic in data["topics"])
    assert ", ".join(word for word, *_ in data["topics"][0]["words"]["relevance"][:6]) in page
