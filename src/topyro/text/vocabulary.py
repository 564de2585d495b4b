"""Choosing the words and phrases of a vocabulary, without labels."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from topyro.text.terms import Terms

# Documents with at most this many distinct words on average cannot spare their rare ones.
_SHORT_DOCUMENT = 40
# A fit's time follows the non-zero counts. Phrases may bring a document's up to this many,
_ENTRIES_OF_A_DOCUMENT = 80
# and may always add this share to those of the words.
_SHARE_FOR_PHRASES = 0.03


class Limits(NamedTuple):
    """The fewest and most documents that a term may be in, and the most terms to keep."""

    min_word_df: float
    min_phrase_df: float
    max_df: float
    max_terms: int | None
    max_phrases: int | None


def default_min_df(terms: Terms, for_long_documents: float) -> tuple[float, float]:
    """The fewest documents for a word and for a phrase."""
    is_short = terms.word_counts.nnz <= _SHORT_DOCUMENT * terms.word_counts.shape[0]
    # Pairs seen once would treble the vocabulary of short texts, for little or no accuracy.
    return (1, 2) if is_short else (for_long_documents, max(for_long_documents, 2))


def choose_terms(terms: Terms, limits: Limits) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of the words and of the pairs to keep."""
    word_df, pair_df = map(_document_frequency, (terms.word_counts, terms.pair_counts))
    words = np.flatnonzero((word_df >= limits.min_word_df) & (word_df <= limits.max_df))
    if words.size == 0:
        raise ValueError(
            f"No word is in at least {limits.min_word_df:g} and at most {limits.max_df:g} of the "
            f"{terms.word_counts.shape[0]} documents; lower min_df or raise max_df."
        )
    is_repeat = terms.pairs[:, 0] == terms.pairs[:, 2]
    is_allowed = (pair_df >= limits.min_phrase_df) & (pair_df <= limits.max_df) & ~is_repeat
    pairs = _best_first(terms, np.flatnonzero(is_allowed), pair_df)
    if limits.max_phrases is None:
        entries = word_df[words].sum()
        room = _ENTRIES_OF_A_DOCUMENT * terms.word_counts.shape[0] - entries
        pairs = pairs[np.cumsum(pair_df[pairs]) <= max(room, _SHARE_FOR_PHRASES * entries)]
    pairs = pairs[: limits.max_phrases]
    frequencies = np.concatenate([word_df[words], pair_df[pairs]])
    # Among equals a word goes before a phrase, and so a phrase's words before the phrase.
    spellings = np.concatenate([terms.words[words], terms.phrases(pairs)])
    is_pair = np.arange(len(frequencies)) >= len(words)
    kept = np.lexsort((spellings, is_pair, -frequencies))[: limits.max_terms]
    return words[kept[~is_pair[kept]]], pairs[kept[is_pair[kept]] - len(words)]


def _best_first(terms: Terms, pairs: np.ndarray, pair_df: np.ndarray) -> np.ndarray:
    """By normalised pointwise mutual information, times the log of the number of documents.

    Frequency alone would spend the room on "of the", and the information alone on rare names.
    """
    word_totals = terms.word_counts.sum(axis=0)
    shares = word_totals / word_totals.sum()
    together = terms.pair_counts.sum(axis=0)[pairs] / word_totals.sum()
    apart = shares[terms.pairs[pairs, 0]] * shares[terms.pairs[pairs, 2]]
    scores = np.log(together / apart) / -np.log(together) * np.log1p(pair_df[pairs])
    # Ties go by spelling, so that the order of the documents does not matter.
    return pairs[np.lexsort((terms.phrases(pairs), -scores))]


def _document_frequency(counts: csr_array) -> np.ndarray:
    return np.bincount(counts.indices, minlength=counts.shape[1])
