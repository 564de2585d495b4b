"""The collapsed passes and the counting, against slow loops in float64."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from topyro import Corpus
from topyro.inference.themes import collapsed
from topyro.inference.themes.collapsed import Collapsed
from topyro.inference.themes.counting import count_words, read_shares


def random_corpus(rng, n_documents=9, n_words=7):
    counts = rng.poisson(0.9, (n_documents, n_words)) * rng.uniform(0.5, 2, (n_documents, 1))
    counts[0] += 1
    corpus = Corpus.from_counts(counts, sample_weight=rng.uniform(0.5, 2, n_documents))
    return replace(corpus, topicality=rng.choice(np.float32([0.25, 1]), n_words))


def slow_pass(corpus, state, alpha, beta):
    entries, state = corpus.counts.tocoo(), state.astype(float)
    rows, words, weighted = entries.row, entries.col, state * corpus.weights[entries.row, None]
    by_word = np.array([weighted[words == word].sum(axis=0) for word in range(corpus.n_words)])
    prior = by_word.sum(axis=0) / by_word.sum()
    given_word = (by_word + prior) / (by_word.sum(axis=1, keepdims=True) + 1)
    weights = (given_word * np.log(given_word / prior)).sum(axis=1).clip(1e-3) ** 2
    weights *= corpus.topicality
    for _ in range(3):
        weights /= given_word @ [np.average(weights, weights=topic) for topic in by_word.T]
    weights /= np.average(weights, weights=by_word.sum(axis=1))
    new = np.empty_like(state)
    for entry, count in enumerate(entries.data):
        others = np.arange(entries.nnz) != entry
        of_word = weighted[others & (words == words[entry])].sum(axis=0) + beta[words[entry]]
        in_document = others & (rows == rows[entry])
        chances = (weights[words[in_document]] @ state[in_document] + alpha) * of_word
        chances /= (by_word + beta).sum(axis=0)
        new[entry] = 0.2 * state[entry] + 0.8 * count * chances / chances.sum()
    return new


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.integers(1, 4), st.sampled_from([4, 40, 1 << 17]))
def test_a_pass_leaves_each_entry_out(seed, n_topics, block):
    rng = np.random.default_rng(seed)
    corpus, alpha = random_corpus(rng), rng.uniform(0.05, 1, n_topics)
    beta = rng.uniform(0.05, 1, (corpus.n_words, n_topics))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(collapsed, "_CELLS_IN_A_BLOCK", block)
        passes = Collapsed(corpus, alpha, beta)
    state = passes.start(rng.dirichlet(np.full(n_topics, 0.5), len(corpus)))
    expected = slow_pass(corpus, state, alpha, beta)
    assert passes(state) < 0
    np.testing.assert_allclose(state, expected, atol=2e-3)


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_every_token_is_counted_and_a_word_without_a_topic_follows_its_document(seed):
    rng = np.random.default_rng(seed)
    corpus = random_corpus(rng)
    shares = rng.dirichlet(np.ones(3), len(corpus)).astype(np.float32)
    topics = rng.random((corpus.n_words, 3), np.float32)
    topics[0] = 0
    tokens = corpus.counts.toarray() * corpus.weights[:, None]
    joint = shares[:, None] * np.vstack([np.ones(3), topics[1:]])
    expected = np.einsum("dw,dwk->wk", tokens, joint / joint.sum(axis=2, keepdims=True))
    np.testing.assert_allclose(count_words(corpus, shares, topics), expected, rtol=1e-4)


def test_a_word_of_no_weight_does_not_move_the_shares():
    topics = np.float32([[0.9, 0.0], [0.0, 0.9], [0.1, 0.1], [0.5, 0.0]])
    corpus = Corpus.from_counts(sparse.csr_array([[0, 1, 1, 9], [1, 1, 0, 0], [0, 0, 0, 3]]))
    shares = read_shares(corpus, topics, np.float32([1, 1, 1, 0]))
    np.testing.assert_allclose(shares, [[0, 1], [0.5, 0.5], [0.5, 0.5]], atol=0.01)
