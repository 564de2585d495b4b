"""Every diagnostic takes a `TextModel` and texts."""

from dataclasses import dataclass

import numpy as np
import pytest
from planted import planted
from scipy import sparse
from sklearn.exceptions import NotFittedError
from toy_data import TOPICS, labelled_counts
from toy_texts import WORDS, labelled_texts

import topyro
from topyro import TextModel, diagnostics, interpret

pytestmark = pytest.mark.filterwarnings("ignore::topyro.TopyroWarning")

X, Y = labelled_counts()


@dataclass(frozen=True, eq=False)
class Given:
    topics: np.ndarray

    def fit(self, key, model, corpus):
        topics = self.topics / self.topics.sum(axis=1, keepdims=True)
        return topyro.Fit(topics=topics, doc_topic_prior=np.full(len(topics), 0.2))


def text_model(topics, counts, words):
    estimator = topyro.LDA(len(topics), inference=Given(topics)).fit(counts, vocabulary=words)
    return TextModel.from_fitted(estimator, topyro.PhraseTokeniser(), counts=counts)


def test_coherence_exclusivity_and_diversity_are_of_the_words_that_are_shown():
    rng, words = np.random.default_rng(0), [*WORDS, "the", "of"]
    fillers = rng.poisson(0.2 * X.sum(axis=1)[:, None], (len(Y), 2))
    counts = sparse.hstack([X, fillers]).tocsr()
    topics = np.hstack([TOPICS * rng.uniform(0.5, 1, TOPICS.shape), np.full((6, 2), 0.2)])
    model, topics = text_model(topics, counts, words), topics / topics.sum(axis=1, keepdims=True)
    texts = [" ".join(np.repeat(words, row)) for row in counts.toarray()]
    table = interpret.topic_table(model, n_words=5).sort_values("topic")
    shown = np.array([[words.index(word) for word in row.split(", ")] for row in table["words"]])
    assert shown.max() < len(WORDS) <= topics.argmax(axis=1).min()
    expected = diagnostics.coherence(np.eye(len(words))[shown].sum(axis=1), counts, 5)
    np.testing.assert_allclose(diagnostics.coherence(model, texts, 5), expected)
    np.testing.assert_allclose(diagnostics.coherence(model, counts, 5), expected)
    shares = np.take_along_axis(topics / topics.sum(axis=0), shown, axis=1).mean(axis=1)
    np.testing.assert_allclose(diagnostics.exclusivity(model, 5), (6 * shares - 1) / 5, rtol=1e-5)
    assert diagnostics.diversity(model, 5) == 1 > diagnostics.diversity(model.estimator_, 5)


def test_texts_give_what_their_counts_do():
    inner = planted(topyro.LogisticLDA(6, calibrate=False), X, Y, vocabulary=WORDS)
    model = TextModel.from_fitted(inner, topyro.PhraseTokeniser())
    (texts, labels), counts = labelled_texts(seed=1), labelled_counts(seed=1)[0]
    assert diagnostics.perplexity(model, texts) == diagnostics.perplexity(inner, counts)
    halves = diagnostics.split_documents(texts, model), diagnostics.split_documents(counts)
    assert (halves[0][1] != halves[1][1]).nnz == 0
    expected = diagnostics.calibration_error(labels, inner.predict_proba(counts), inner.classes_)
    assert diagnostics.calibration_error(model, texts, labels) == pytest.approx(expected)
    partly = [None] * 40 + list(labels[40:])
    assert diagnostics.calibration_table(inner, counts, partly).n_documents.sum() == 80


@pytest.mark.slow
def test_a_posterior_is_exported_with_the_labels_of_texts():
    method = topyro.Gibbs(n_chains=2, n_burn_in=5, n_draws=3)
    model = TextModel(topyro.DiscLDA(1, 3, inference=method, calibrate=False, random_state=0))
    data = diagnostics.to_arviz(model.fit(*labelled_texts()), *labelled_texts(9, 1))
    assert data.log_likelihood["label"].shape == (2, 3, 9)


def test_topics_are_matched_by_their_words_across_vocabularies():
    order, columns = np.array([4, 2, 0, 5, 1, 3]), np.random.default_rng(0).permutation(60)[:50]
    other = text_model(TOPICS[order][:, columns], X[:, columns], WORDS[columns])
    found = diagnostics.match_topics(text_model(TOPICS, X, WORDS), other)
    assert order[found].tolist() == list(range(6))


def test_an_unfitted_text_model_is_refused():
    with pytest.raises(NotFittedError):
        diagnostics.coherence(TextModel(), ["a text"])
