"""The reading of a document that findings rest on, whose expectation is the same at any length.

The E-step's proportions are not linear in the counts: the prior and the damping treat short and
long documents differently. A document's word frequencies f have the mean theta phi whatever its
length, so any table A with phi A = I gives shares f A with the mean theta. Here A is

    R' (phi R')^-1,  where R[k, w] = p(topic k | word w) under the corpus's mean proportions,

which is weighted least squares. One document's share may be negative, but its shares sum to 1.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

# An eigenvalue is what one token tells of a contrast between topics, from 0 to 1. Below this, as
# between two nearly equal topics, the inverse would be mostly noise, so the contrast is shrunk.
_LEAST_EIGENVALUE = 0.05
_TINY = 1e-30


class ShareReader(NamedTuple):
    """Some topics' linear reading.

    Attributes:
        loadings: Words x topics: the shares of a document of that one word.
        token_covariance: Of the shares of one token of the corpus, topics x topics.
    """

    loadings: np.ndarray
    token_covariance: np.ndarray

    @classmethod
    def of(cls, topics: np.ndarray, class_topics: np.ndarray | None) -> Self:
        """From topics x words, and the training tokens of each class and topic."""
        sizes = np.asarray(class_topics, float).sum(axis=0) + _TINY
        mean = sizes / sizes.sum()
        root, words = np.sqrt(mean), mean @ topics
        # With this scaling phi R' is symmetric, and the sum of the shares has the eigenvalue 1.
        scaled = root[:, None] * topics
        by_word = np.where(words > _TINY, scaled / np.maximum(words, _TINY), root[:, None])
        values, vectors = np.linalg.eigh(by_word @ scaled.T)
        inverse = (vectors / np.maximum(values, _LEAST_EIGENVALUE)) @ vectors.T
        loadings = by_word.T @ (inverse * root)
        centred = loadings - mean
        return cls(loadings, (centred.T * words) @ centred)

    def __call__(self, counts: sparse.csr_array) -> np.ndarray:
        """Documents x topics, from undamped counts of which none is empty."""
        return counts @ self.loadings / counts.sum(axis=1, dtype=float)[:, None]


def token_counts(counts: sparse.csr_array) -> np.ndarray:
    """Each document's length. Weights such as tf-idf's stand for at least one token each."""
    return np.maximum(counts.sum(axis=1, dtype=float), np.diff(counts.indptr))
