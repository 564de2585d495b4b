"""Finding the words that say nothing of a document's subject, from counts in any language.

A word of some subject comes in bursts: a document that has it once tends to have it again. Short
documents repeat nothing, but there such a word keeps the company of the same rarer words. A common
word that does neither is a function word, or as empty as one in this corpus. Where
the texts are English, a list adds to what the counts say.
"""

import re

import numpy as np
from scipy import sparse

from topyro.text.cutting import n_letters
from topyro.text.overlap import parts
from topyro.text.stop_words import english_stop_words

# Rarer words seldom head a topic, and their statistics are noise.
_COMMON_SHARE = 0.007
_FEWEST_DOCUMENTS = 5
# Pronouns burst too, but they are in far more documents than a noun that bursts as much.
_BURST_FOR_A_SHARE, _AMPLE_BURST = 5.0, 0.7
# How many times more alike a word's documents must be than any two, times its length: function
# words are short in every language.
_LIKENESS = 12.0
# Where fewer of the counts are repeats, documents are too short for bursts to tell.
_REPEATS = 0.1
_RARE_SHARE = 0.02
# The listed words' share of the tokens is near a half in English, and near none in other languages.
_ENGLISH_SHARE = 0.2
_SHORT_TEXT, _SHORT_WORD = 60, 2
_CONTRACTED = re.compile(r"n't$|'\w+$")
_MOST_DOCUMENTS = 20_000
_LENGTH_QUANTILES = 200


def function_words(counts: sparse.csr_array, vocabulary: np.ndarray) -> np.ndarray:
    """The entries of `vocabulary` that are common, and neither burst nor keep any company."""
    counts = sparse.csr_array(counts)[:: 1 + counts.shape[0] // _MOST_DOCUMENTS]
    occurs = (counts > 0).astype(np.float32)
    n_documents, frequency = counts.shape[0], occurs.sum(axis=0)
    common = np.flatnonzero(frequency >= max(_COMMON_SHARE * n_documents, _FEWEST_DOCUMENTS))
    bursts = _burstiness(counts, common, frequency[common])
    shares = frequency[common] / n_documents
    common = common[bursts < np.minimum(_BURST_FOR_A_SHARE * shares, _AMPLE_BURST)]
    english, totals = english_stop_words(), counts.sum(axis=0)
    listed = np.array([_CONTRACTED.sub("", term) in english for term in vocabulary])
    is_word = np.array([not parts(term) for term in vocabulary])
    listed &= totals[listed].sum() > _ENGLISH_SHARE * totals[is_word].sum()
    if np.count_nonzero(counts.data > 1) < _REPEATS * counts.nnz:
        is_rare = (frequency > 1) & (frequency < _RARE_SHARE * n_documents)
        lengths = np.array([n_letters(vocabulary[column]) for column in common])
        common = common[_likeness(occurs, common, is_word & is_rare) * lengths < _LIKENESS]
    if listed.any() and totals[is_word].sum() < _SHORT_TEXT * n_documents:
        # In short texts on one subject, its words neither burst nor keep any company.
        common = common[[n_letters(vocabulary[column]) <= _SHORT_WORD for column in common]]
    return np.asarray(vocabulary, object)[np.union1d(common, np.flatnonzero(listed))]


def _burstiness(counts: sparse.csr_array, columns: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    """Residual IDF: the log of how many more documents would hold a word that fell at random."""
    lengths = counts.sum(axis=1)
    typical = np.quantile(lengths, (np.arange(_LENGTH_QUANTILES) + 0.5) / _LENGTH_QUANTILES)
    rates = counts.sum(axis=0)[columns] / lengths.sum()
    expected = -np.expm1(-np.outer(rates, typical)).mean(axis=1) * len(lengths)
    return np.log(np.maximum(expected, 1) / frequency)


def _likeness(occurs: sparse.csr_array, columns: np.ndarray, is_company: np.ndarray) -> np.ndarray:
    """The mean cosine between two documents that hold a word, over that between any two."""
    n_documents, frequency = occurs.shape[0], occurs.sum(axis=0)
    weights = is_company * np.log(n_documents / np.maximum(frequency, 1))
    vectors = occurs @ sparse.diags_array(weights)
    norms = np.sqrt(vectors.power(2).sum(axis=1))
    vectors = sparse.diags_array(1 / np.where(norms > 0, norms, 1)) @ vectors
    # A sum over pairs is the square of the sum, less the sum of the squares.
    own = vectors.sum(axis=0) ** 2 - vectors.power(2).sum(axis=0)
    if own.sum() <= 0:
        return np.zeros(len(columns))
    holders = sparse.csr_array(occurs[:, columns].T)
    shared = (holders @ vectors).power(2).sum(axis=1) - holders @ (norms > 0) - own[columns]
    n_pairs = frequency[columns] * (frequency[columns] - 1)
    return shared / n_pairs / (own.sum() / (n_documents * (n_documents - 1)))
