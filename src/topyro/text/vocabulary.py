"""Choosing the words and phrases of a vocabulary, without labels."""

import numpy as np
from scipy.sparse import csr_array

from topyro.exceptions import spelled
from topyro.text.terms import Terms

# A corpus of fewer documents cannot spare the terms that only one of them has.
SMALL_CORPUS = 200
_LARGE_CORPUS = 5000
# Documents are duplicates if this many of their rarest words are the same.
_TELLING_WORDS = 5
# A text that comes this often is a stock answer or a form letter, and not one person's.
_STOCK_TEXT = 10
# Documents with at most this many distinct words on average cannot spare their rare ones.
_SHORT_DOCUMENT = 40
# A fit's time follows the non-zero counts. Phrases may bring a document's up to this many,
_ENTRIES_OF_A_DOCUMENT = 80
# and may always add this share to those of the words.
_SHARE_FOR_PHRASES = 0.03


class Limits:
    """The fewest and the most documents that a term of `terms` may be in.

    Attributes:
        originals: Distinct documents x documents, where a term must be in two distinct ones.
    """

    def __init__(
        self, terms: Terms, min_df: float | None, max_df: float | None, spare_short: bool = False
    ) -> None:
        """From a tokeniser's settings. `spare_short` keeps more words of short documents."""
        n_documents = terms.word_counts.shape[0]
        is_small = n_documents < SMALL_CORPUS
        if min_df is None:
            is_short = spare_short and terms.word_counts.nnz <= _SHORT_DOCUMENT * n_documents
            for_words = 1 if is_small else 2 if is_short or n_documents < _LARGE_CORPUS else 3
            fewest: tuple[float, float] = for_words, max(for_words, 2)
        else:
            fewest = (_in_documents(min_df, n_documents),) * 2
        max_df = (1.0 if is_small else 0.9) if max_df is None else max_df
        self.terms, self.max_df = terms, _in_documents(max_df, n_documents)
        self.min_word_df, self.min_phrase_df = fewest
        self.originals = None if is_small or min_df in (0, 1) else _originals(terms)

    def words(self) -> np.ndarray:
        """The numbers of the words that pass."""
        words = self._passing(self.terms.word_counts, self.min_word_df)
        if words.size == 0:
            raise ValueError(
                f"No word is in at least {self.min_word_df:g} and at most {self.max_df:g} of the "
                f"{self.terms.word_counts.shape[0]} documents; "
                + spelled("lower min_df or raise max_df.", "lower --min-df or raise --max-df.")
            )
        return words

    def pairs(self) -> np.ndarray:
        """The numbers of the pairs that pass, and are not one word twice."""
        pairs = self._passing(self.terms.pair_counts, self.min_phrase_df)
        return pairs[self.terms.pairs[pairs, 0] != self.terms.pairs[pairs, 2]]

    def _passing(self, counts: csr_array, fewest: float) -> np.ndarray:
        frequency = document_frequency(counts)
        passes = (frequency >= fewest) & (frequency <= self.max_df)
        if self.originals is not None:
            rare = np.flatnonzero(passes & (frequency < _STOCK_TEXT))
            passes[rare] = document_frequency(self.originals @ counts[:, rare]) > 1
        return np.flatnonzero(passes)


def choose_terms(
    limits: Limits, max_terms: int | None, max_phrases: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of the words and of the pairs to keep."""
    terms, words = limits.terms, limits.words()
    word_df, pair_df = map(document_frequency, (terms.word_counts, terms.pair_counts))
    pairs = _best_first(terms, limits.pairs(), pair_df)
    if max_phrases is None:
        entries = word_df[words].sum()
        room = _ENTRIES_OF_A_DOCUMENT * terms.word_counts.shape[0] - entries
        pairs = pairs[np.cumsum(pair_df[pairs]) <= max(room, _SHARE_FOR_PHRASES * entries)]
    pairs = pairs[:max_phrases]
    # In a large corpus every two common words meet often, and would push out the rarer words.
    excess = pair_df[pairs] * (1 - 1 / _lifts(terms, pairs))
    frequencies = np.concatenate([word_df[words], excess])
    # Among equals a word goes before a phrase, and so a phrase's words before the phrase.
    spellings = np.concatenate([terms.words[words], terms.phrases(pairs)])
    is_pair = np.arange(len(frequencies)) >= len(words)
    kept = np.lexsort((spellings, is_pair, -frequencies))[:max_terms]
    return words[kept[~is_pair[kept]]], pairs[kept[is_pair[kept]] - len(words)]


def _best_first(terms: Terms, pairs: np.ndarray, pair_df: np.ndarray) -> np.ndarray:
    """By normalised pointwise mutual information, times the log of the number of documents.

    Frequency alone would spend the room on "of the", and the information alone on rare names.
    """
    together = terms.pair_counts.sum(axis=0)[pairs] / terms.word_counts.sum(axis=0).sum()
    scores = np.log(together / _apart(terms, pairs)) / -np.log(together) * np.log1p(pair_df[pairs])
    # Ties go by spelling, so that the order of the documents does not matter.
    return pairs[np.lexsort((terms.phrases(pairs), -scores))]


def _lifts(terms: Terms, pairs: np.ndarray) -> np.ndarray:
    """How many times as often each pair comes as it would if the words were shuffled."""
    pair_totals = terms.pair_counts.sum(axis=0)
    return pair_totals[pairs] / (pair_totals.sum() * _apart(terms, pairs))


def _apart(terms: Terms, pairs: np.ndarray) -> np.ndarray:
    """The chance of each pair, if its two words were drawn independently."""
    word_totals = terms.word_counts.sum(axis=0)
    shares = word_totals / word_totals.sum()
    return shares[terms.pairs[pairs, 0]] * shares[terms.pairs[pairs, 2]]


def _originals(terms: Terms) -> csr_array:
    """Distinct documents x documents. A text sent again with a greeting or a slip is the same."""
    counts, frequency = terms.word_counts, document_frequency(terms.word_counts)
    # A word of one document is what a duplicate may have added, so it comes last.
    ranks = np.argsort(np.lexsort((terms.words, frequency, frequency == 1)))
    ranked = csr_array((counts.data, ranks[counts.indices], counts.indptr)).sorted_indices()
    places = ranked.indptr[:-1, None] + np.arange(_TELLING_WORDS)
    rarest = np.where(
        places < ranked.indptr[1:, None], ranked.indices.take(places, mode="clip"), -1
    )
    original = np.unique(rarest, axis=0, return_inverse=True)[1].ravel()
    return csr_array((np.ones(len(original), np.int32), (original, np.arange(len(original)))))


def _in_documents(number_or_share: float, n_documents: int) -> float:
    return number_or_share if isinstance(number_or_share, int) else number_or_share * n_documents


def document_frequency(counts: csr_array) -> np.ndarray:
    """The number of rows in which each column has an entry."""
    return np.bincount(counts.indices, minlength=counts.shape[1])
