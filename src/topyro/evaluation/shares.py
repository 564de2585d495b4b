"""The reading of a document that findings rest on, whose expectation is the same at any length.

The E-step's proportions are not linear in the counts: the prior and the damping treat short and
long documents differently. A document's word frequencies f have the mean theta phi whatever its
length, so any table A with phi A = I gives shares f A with the mean theta. Here A is

    R' (phi R')^-1,  where R[k, w] = p(topic k | word w) under the corpus's mean proportions,

which is weighted least squares. One document's share may be negative, but its shares sum to 1.

Only single words are read. A text of n words has n - 1 phrases or fewer, so their frequencies
do depend on its length.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from topyro.text.cutting import has_unspaced

# An eigenvalue is what one token tells of a contrast between topics, from 0 to 1. Below this, as
# between two nearly equal topics, the inverse would be mostly noise, so the contrast is shrunk.
_LEAST_EIGENVALUE = 0.05
_LEAST_IN_SINGLE_WORDS = 0.3
_TINY = 1e-30


class ShareReader(NamedTuple):
    """Some topics' linear reading.

    Attributes:
        columns: The words that it reads.
        loadings: Those words x topics: the shares of a document of that one word.
        token_covariance: Of the shares of one token of the corpus, topics x topics.
    """

    columns: np.ndarray
    loadings: np.ndarray
    token_covariance: np.ndarray

    @classmethod
    def of(cls, topics: np.ndarray, class_topics: Any, vocabulary: Any = None) -> Self:
        """From topics x words, the training tokens of each class and topic, and the words."""
        sizes = np.asarray(class_topics, float).sum(axis=0) + _TINY
        columns = _single_words(vocabulary, sizes @ topics)
        masses = topics[:, columns].sum(axis=1, dtype=float) + _TINY
        topics, sizes = topics[:, columns] / masses[:, None], sizes * masses
        mean = sizes / sizes.sum()
        root, words = np.sqrt(mean), mean @ topics
        # With this scaling phi R' is symmetric, and the sum of the shares has the eigenvalue 1.
        scaled = root[:, None] * topics
        by_word = np.where(words > _TINY, scaled / np.maximum(words, _TINY), root[:, None])
        values, vectors = np.linalg.eigh(by_word @ scaled.T)
        inverse = (vectors / np.maximum(values, _LEAST_EIGENVALUE)) @ vectors.T
        loadings = by_word.T @ (inverse * root)
        centred = loadings - mean
        return cls(columns, loadings, (centred.T * words) @ centred)

    def __call__(self, counts: sparse.csr_array) -> np.ndarray:
        """Documents x topics, from undamped counts. One with no word to read gets equal shares."""
        counts = counts[:, self.columns]
        totals = counts.sum(axis=1, dtype=float)[:, None]
        shares = counts @ self.loadings / np.maximum(totals, _TINY)
        return np.where(totals > 0, shares, 1 / shares.shape[1])

    def covariance_in(self, counts: sparse.csr_array, weights: np.ndarray) -> np.ndarray:
        """`token_covariance` as it is in these documents, each by its weight over its length.

        That is its part in the noise of a sum over them. `slopes` needs that noise exactly.
        """
        read, parts = counts[:, self.columns], weights / self.lengths(counts)
        totals = read.sum(axis=1, dtype=float)
        words = np.append(read.T @ (parts / np.maximum(totals, _TINY)), parts[totals == 0].sum())
        if not words.any():
            return self.token_covariance
        n_topics = self.loadings.shape[1]
        loadings = np.vstack([self.loadings, np.full(n_topics, 1 / n_topics)])
        return np.atleast_2d(np.cov(loadings.T, aweights=words, ddof=0))

    def lengths(self, counts: sparse.csr_array) -> np.ndarray:
        """The tokens that each document's shares rest on. A weight such as tf-idf's counts one."""
        counts = counts[:, self.columns]
        return np.maximum(counts.sum(axis=1, dtype=float), np.diff(counts.indptr)).clip(1)


def _single_words(vocabulary: Any, tokens: np.ndarray) -> np.ndarray:
    """The columns that are no phrases or character n-grams, or all if those say too little."""
    if vocabulary is not None:
        terms = map(str, vocabulary)
        is_single = np.array([len(t) == 1 or not (" " in t or has_unspaced(t)) for t in terms])
        if tokens[is_single].sum() > _LEAST_IN_SINGLE_WORDS * tokens.sum():
            return np.flatnonzero(is_single)
    return np.arange(len(tokens))
