import copy
import dataclasses
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError
from toy_data import labelled_counts

from topyro import LDA, interpret
from topyro.inference.results import Posterior


def with_result(model, **changes):
    model = copy.copy(model)
    model.result_ = dataclasses.replace(model.result_, **changes)
    return model


def with_draws(model, words=(), **draws):
    """A second chain holds nonsense, as one with other topic numbers would."""
    noise = np.random.default_rng(1).random
    chains = {name: np.stack([v, v + 100 * noise(v.shape[1:])]) for name, v in draws.items()}
    return with_result(model, posterior=Posterior(chains, np.array(words), {}, "mcmc"))


def expected_scores(model, by):
    topics = model.components_.astype(float)
    tokens = model.result_.class_topics.sum(axis=0)
    if by == "probability":
        return topics
    if by == "relevance":
        return 0.6 * np.log(topics) + 0.4 * np.log(topics / (tokens @ topics / tokens.sum()))

    def ecdf(values):
        return (values[:, None, :] <= values[:, :, None]).mean(axis=2)

    return 1 / (0.5 / ecdf(topics) + 0.5 / ecdf(topics / topics.sum(axis=0)))


@pytest.mark.parametrize("by", ["probability", "relevance", "frex"])
def test_top_words_follow_their_formulas(classifier, words, by):
    table = interpret.top_words(classifier, 5, by)
    scores = expected_scores(classifier, by)
    columns = pd.Index(words).get_indexer(table["word"])
    assert_allclose(table["score"], -np.sort(-scores)[:, :5].ravel(), rtol=1e-5)
    assert_allclose(table["score"], scores[table["topic"], columns], rtol=1e-5)
    assert_allclose(table["probability"], classifier.components_[table["topic"], columns])
    assert table["rank"].tolist() == [0, 1, 2, 3, 4] * 6


def test_words_come_from_the_argument_or_else_are_column_numbers(lda, words):
    best = lda.components_.argmax(axis=1)
    assert interpret.top_words(lda, 1)["word"].tolist() == list(map(str, best))
    assert interpret.top_words(lda, 1, vocabulary=words)["word"].tolist() == words[best].tolist()
    assert len(interpret.top_words(lda, 1000, topics=2)) == len(words)


def test_word_intervals_come_from_the_first_chain_and_the_words_kept(lda):
    first = lda.components_[0].argmax()
    draws = np.random.default_rng(0).uniform(size=(50, 6, 1))
    table = interpret.top_words(with_draws(lda, [first], topics=draws), 2, topics=0)
    ends = table[["probability_low", "probability_high"]].to_numpy()
    assert_allclose(ends[0], np.percentile(draws[:, 0, 0], [2.5, 97.5]))
    assert np.isnan(ends[1]).all()


def test_each_class_owns_its_planted_topic(classifier):
    effects = interpret.effects(classifier, *labelled_counts(seed=1))
    table = interpret.class_topics(classifier, 1, effects=effects)
    assert table["class"].tolist() == ["art", "law", "sea"]
    assert table["kind"].tolist() == ["own"] * 3
    assert [words[:4] for words in table["words"]] == ["pain", "cour", "wave"]
    owners = interpret.topic_table(classifier, effects=effects)["class"]
    assert owners[table["topic"]].tolist() == ["art", "law", "sea"]
    best_words = interpret.class_words(classifier, 1)["word"]
    assert [word[:-1] for word in best_words] == ["paint", "court", "wave"]


def test_weights_are_shares_of_tokens(classifier):
    tokens = classifier.result_.class_topics
    table = interpret.class_topics(classifier, None).query("`class` == 'law'").sort_values("topic")
    assert_allclose(table["weight"], tokens[1] / tokens[1].sum(), rtol=1e-6)
    others = tokens[0] + tokens[2]
    assert_allclose(table["weight_elsewhere"], others / others.sum(), rtol=1e-6)
    assert_allclose(interpret.topic_table(classifier)["share"], tokens.sum(0) / tokens.sum(), 1e-6)


def test_blocks_give_own_shared_and_other_topics(disc):
    effects = interpret.effects(disc, *labelled_counts(600, seed=1))
    table = interpret.class_topics(disc, None, effects=effects)
    table = table.query("`class` == 'law'").sort_values("topic")
    assert table["kind"].tolist() == ["other", "own", "other"] + ["shared"] * 3
    assert_allclose(table["coefficient"], [0, 0.25, 0, 0.25, 0.25, 0.25], atol=1e-6)
    assert "coefficient_low" not in table


def test_intervals_of_a_head(logistic):
    head = logistic.model_.head
    model = copy.copy(logistic)
    model.model_ = dataclasses.replace(model.model_, head=dataclasses.replace(head, power=1.0))
    draws = np.random.default_rng(0).normal(size=(30, 3, 6)).astype(np.float32)
    table = interpret.class_topics(with_draws(model, class_weights=draws), None)
    table = table.sort_values(["class", "topic"])
    logits = draws + model.head_params_["class_intercepts"][:, None]
    low, high = np.percentile(logits - logits.mean(axis=1, keepdims=True), [2.5, 97.5], axis=0)
    assert_allclose(table["coefficient_low"], low.ravel(), atol=1e-5)
    assert_allclose(table["coefficient_high"], high.ravel(), atol=1e-5)


def test_intervals_of_a_transform(disc):
    draws = np.random.default_rng(0).dirichlet(np.ones(6), (30, 3, 4)).swapaxes(2, 3)
    table = interpret.class_topics(with_draws(disc, transform=draws), None)
    low = np.percentile(draws.mean(axis=3), 2.5, axis=0)
    assert_allclose(table.sort_values(["class", "topic"])["coefficient_low"], low.ravel(), 1e-5)


def test_typical_documents_are_rich_in_the_topic_and_not_tiny(logistic, train):
    topic_word = logistic.components_[0].argmax()
    tiny = sparse.csr_array(([2], ([0], [topic_word])), shape=(2, 60))
    X = sparse.vstack([tiny, train[0]]).tocsr()
    table = interpret.typical_documents(logistic, X, 500, topics=0)
    proportions, lengths = logistic.transform(X)[:, 0], X.sum(axis=1)
    expected = np.argsort(-proportions * lengths / (lengths + 10), kind="stable")[:-1]
    assert_array_equal(table["document"], expected)
    assert_allclose(table["proportion"], proportions[expected])
    assert 0 not in expected[:10]
    assert 1 not in expected


def test_a_text_model_takes_texts_or_counts(text_model, texts, train):
    from_texts = interpret.typical_documents(text_model, pd.Series(texts, index=range(5, 125)))
    from_counts = interpret.typical_documents(text_model, train[0])
    pd.testing.assert_frame_equal(from_texts.drop(columns="text"), from_counts)
    assert from_texts["text"].tolist() == [texts[row] for row in from_texts["document"]]


def test_the_map_keeps_classes_together(logistic, train):
    X, y = train
    places = interpret.document_map(logistic, X, max_documents=60)
    points, labels = places[["x", "y"]].to_numpy(), y[places["document"]]
    distances = np.linalg.norm(points[:, None] - points, axis=2) + 9 * np.eye(60)
    assert np.mean(labels[distances.argmin(axis=1)] == labels) > 0.8
    assert_array_equal(places["prediction"], logistic.predict(X)[places["document"]])


@pytest.mark.parametrize("n_documents", [1, 3, 8])
def test_the_map_of_a_few_equal_documents_is_finite(lda, n_documents):
    places = interpret.document_map(lda, np.zeros((n_documents, 60)))
    assert places["x"].between(0, 1).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: interpret.top_words(model, by="lift"), "by must be"),
        (lambda model: interpret.top_words(model, topics=6), "from 0 to 5"),
        (lambda model: interpret.top_words(model, vocabulary=["one"]), "60 columns"),
        (lambda model: interpret.class_topics(model), "needs classes"),
        (lambda model: interpret.typical_documents(model, ["some text"]), "TextModel"),
    ],
)
def test_mistakes_name_their_cure(lda, call, message):
    with pytest.raises(ValueError, match=message):
        call(lda)


def test_an_unfitted_model_is_refused():
    with pytest.raises(NotFittedError):
        interpret.top_words(LDA())


def test_importing_loads_no_plotting_or_templates():
    code = (
        "import sys, topyro; before = set(sys.modules); import topyro.interpret;"
        "print({'matplotlib', 'jinja2', 'pandas'} & (set(sys.modules) - before))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_data_frame_must_have_its_columns_in_the_order_of_the_fit(lda, train, words):
    frame = pd.DataFrame(train[0].toarray(), columns=words)
    model = copy.copy(lda).fit(frame)
    assert len(interpret.typical_documents(model, frame, 1)) == len(model.components_)
    with pytest.raises(ValueError, match="same order"):
        interpret.typical_documents(model, frame.iloc[:, ::-1])
