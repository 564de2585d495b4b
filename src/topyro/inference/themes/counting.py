"""From topics over the words of a sample to counts of every word in every document."""

import numpy as np
from scipy import sparse

from topyro.corpus.documents import Corpus
from topyro.inference import runtime

_N_STEPS, _DOCUMENTS_AT_ONCE = 8, 1000
_CELLS_AT_ONCE = 1 << 16


def read_shares(corpus: Corpus, topics: np.ndarray, word_weights: np.ndarray) -> np.ndarray:
    """Documents x topics: a few steps of EM towards the likeliest shares, without a prior."""
    weighted = sparse.csr_array(corpus.counts * word_weights)
    weighted.eliminate_zeros()

    def read(first: int) -> np.ndarray:
        counts = weighted[first : first + _DOCUMENTS_AT_ONCE]
        shares = np.ones((counts.shape[0], topics.shape[1]), np.float32)
        for _ in range(_N_STEPS):
            shares *= _ratios(counts, shares, topics) @ topics
        return normalised(shares)

    return np.concatenate(runtime.thread_map(read, range(0, len(corpus) or 1, _DOCUMENTS_AT_ONCE)))


def improved_shares(counts: sparse.csr_array, shares: np.ndarray, topics: np.ndarray) -> np.ndarray:
    """One more step of that EM, on counts that are weighted already."""
    return normalised(shares * (_ratios(counts, shares, topics) @ topics))


def count_words(corpus: Corpus, shares: np.ndarray, topics: np.ndarray) -> np.ndarray:
    """Expected tokens, words x topics. A word whose row of `topics` is 0 follows the `shares`."""
    topics = with_open_rows(topics)
    return topics * (_ratios(corpus.counts, shares, topics).T @ (shares * corpus.weights[:, None]))


def with_open_rows(topics: np.ndarray) -> np.ndarray:
    """With ones for each word that no topic has, so that it is as likely under each."""
    return np.where(topics.any(axis=1, keepdims=True), topics, np.float32(1))


def normalised(topic_counts: np.ndarray) -> np.ndarray:
    """Rows that sum to 1. A row of zeros gets equal shares."""
    counts = topic_counts.astype(np.float32) + np.float32(1e-6)
    return counts / counts.sum(axis=1, keepdims=True)


def _ratios(counts: sparse.csr_array, shares: np.ndarray, topics: np.ndarray) -> sparse.csr_array:
    """Each count over the chance of its word in its document."""
    chances = word_chances(shares, topics.T, counts.tocoo()).astype(np.float32)
    values = counts.data / np.maximum(chances, 1e-25)
    return sparse.csr_array((values, counts.indices, counts.indptr), counts.shape)


def word_chances(
    proportions: np.ndarray, topics: np.ndarray, entries: sparse.coo_array
) -> np.ndarray:
    """p(word | document) for each entry of a matrix of counts."""
    by_word, chances = np.ascontiguousarray(topics.T), np.empty(entries.nnz)
    size = max(_CELLS_AT_ONCE // len(topics), 1)
    for start in range(0, entries.nnz, size):
        part = slice(start, start + size)
        rows, words = entries.row[part], entries.col[part]
        chances[part] = np.einsum("nk,nk->n", proportions.take(rows, 0), by_word.take(words, 0))
    return chances
