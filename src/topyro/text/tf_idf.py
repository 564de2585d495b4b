"""Weighting counts by how rare their words are."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize

from topyro.text.vocabulary import document_frequency


def inverse_document_frequency(counts: csr_array, dtype: Any = np.float64) -> np.ndarray:
    """Of each column, smoothed by one document that has every word. It is 0 for a word in all."""
    return np.log((counts.shape[0] + 1) / (document_frequency(counts) + 1), dtype=dtype)


def log_tf_idf(counts: csr_array, weights: np.ndarray) -> csr_array:
    """log(1 + count) times the word's weight, in rows of unit length."""
    return csr_array(normalize((counts.log1p() * weights).tocsr()))
