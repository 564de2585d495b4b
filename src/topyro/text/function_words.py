"""Finding the words that say nothing of a document's subject, from counts in any language.

A word of some subject comes in bursts: a document that has it once tends to have it again. Short
documents repeat nothing, but there such a word keeps the company of the same rarer words. A common
word that does neither is a function word, or as empty as one in this corpus. Where
the texts are English, a list adds to what the counts say.
"""

import re

import numpy as np
from scipy import sparse

from topyro.text.cutting import has_meaning, has_unspaced, n_letters
from topyro.text.filler import filler
from topyro.text.fragments import fragments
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
_DOUBTED = 0.25
# Where fewer of the documents would have a word left, the rest must be what they are about.
_FEWEST_WITH_CONTENT = 0.5


def function_words(counts: sparse.csr_array, vocabulary: np.ndarray) -> np.ndarray:
    """The entries of `vocabulary` that are common, and neither burst nor keep any company."""
    return np.asarray(vocabulary, object)[np.logical_or(*_listed_and_found(counts, vocabulary))]


def content_weights(counts: sparse.csr_array, vocabulary: np.ndarray | None) -> np.ndarray | None:
    """How far each term may shape topics, from 0 to 1. None where the words are not known.

    Listed function words, numbers and pieces of words may not, nor a phrase, whose words count.
    A word that only the counts call a function word may be a common word of some subject, such as
    "loss" in company news, so it keeps a say.
    """
    if vocabulary is None:
        return None
    terms = np.array(list(map(str, vocabulary)), object)
    listed, found = _listed_and_found(counts, terms)
    if listed.any():
        # The list has the short ones of English, and what remains are names such as Qt.
        found &= np.array([n_letters(term) > _SHORT_WORD for term in terms])
    uses = dict(zip(terms, counts.sum(axis=0), strict=True))
    empty = filler(uses) | fragments(uses)
    may = np.array([term not in empty and _is_word(term, uses) for term in terms]) & ~listed
    if np.count_nonzero(counts @ may) < _FEWEST_WITH_CONTENT * np.count_nonzero(counts.sum(axis=1)):
        return np.ones(len(terms), np.float32)
    return np.where(found, _DOUBTED, 1).astype(np.float32) * may


def _is_word(term: str, uses: dict[str, float]) -> bool:
    """Not a number, a letter or a phrase. The parts of a Chinese word are no words of a phrase."""
    if not has_meaning(term) or (len(term) == 1 and term.isalpha() and n_letters(term) == 1):
        return False
    return " " not in term if has_unspaced(term) else uses.keys().isdisjoint(parts(term))


def _listed_and_found(
    counts: sparse.csr_array, vocabulary: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Whether the English list has each term, and whether the counts say it is a function word."""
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
    return listed, np.isin(np.arange(len(vocabulary)), common)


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
