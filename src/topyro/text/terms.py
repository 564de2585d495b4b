"""Counting words and pairs of words, without a Python step for each pair."""

from array import array
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from topyro.text.cutting import JOINERS

# A joiner and the word after it. An empty word only keeps its neighbours from being a pair.
Token = tuple[str, str]

# One code holds both the number of a word and that of its joiner.
_JOINERS = ("", *JOINERS)
_N_JOINERS = len(_JOINERS)
_NO_WORD = 0


@dataclass(frozen=True, eq=False)
class Terms:
    """Every word of some documents, and every pair of words that follow one another.

    Attributes:
        words: The words, in order of first use.
        word_counts: Documents x words.
        pairs: For each pair, the numbers of its first word, its joiner and its second word.
        pair_counts: Documents x pairs.
    """

    words: np.ndarray
    word_counts: csr_array
    pairs: np.ndarray
    pair_counts: csr_array

    def phrases(self, chosen: np.ndarray) -> np.ndarray:
        """The `chosen` pairs as they are written."""
        first, joiner, second = self.pairs[chosen].T
        return self.words[first] + np.array(_JOINERS, object)[joiner] + self.words[second]

    def counts(
        self, vocabulary: Sequence[str] | np.ndarray, pairs: np.ndarray | None = None
    ) -> csr_array:
        """Documents x `vocabulary`, from the words and from these `pairs`, or from them all."""
        columns = {str(term): column for column, term in enumerate(vocabulary)}
        if len(columns) != len(vocabulary) or not columns:
            raise ValueError("vocabulary must list at least one word, and each word once.")
        pairs = np.arange(len(self.pairs)) if pairs is None else pairs
        counts = self.word_counts @ _placing(self.words, columns)
        counts += self.pair_counts[:, pairs] @ _placing(self.phrases(pairs), columns)
        counts.sort_indices()
        return counts


class TermCounter:
    """Takes documents one at a time, and gives their `Terms`."""

    def __init__(self, read_chunk: Callable[[str], Iterable[Token]]) -> None:
        self._numbers = {"": _NO_WORD}
        self._token_codes = _Memo(self._code)
        self._chunk_codes = _Memo(lambda chunk: self._packed(read_chunk(chunk)))
        self._codes = array("i")
        self._ends = [0]

    def add_chunks(self, chunks: Iterable[str]) -> None:
        """Add a document as what lies between its spaces. Each distinct chunk is read only once."""
        self._add(b"".join(map(self._chunk_codes.__getitem__, chunks)))

    def add_tokens(self, tokens: Iterable[Token]) -> None:
        """Add a document that is already cut."""
        self._add(self._packed(tokens))

    def terms(self) -> Terms:
        """The counts of the documents so far."""
        self._chunk_codes.clear()
        words, joiners = np.divmod(np.asarray(self._codes, np.int32), _N_JOINERS)
        # The empty word takes no column.
        words -= 1
        ends, n_words = np.array(self._ends), len(self._numbers) - 1
        is_word = words >= 0
        ends_pair = is_word & np.roll(is_word, 1) & (joiners > 0)
        shape = (n_words + 1, _N_JOINERS, n_words + 1)
        parts = np.roll(words, 1)[ends_pair], joiners[ends_pair], words[ends_pair]
        codes, pairs = np.unique(np.ravel_multi_index(parts, shape), return_inverse=True)
        return Terms(
            words=np.array(list(self._numbers)[1:], object),
            word_counts=_table(words[is_word], is_word, ends, n_words),
            pairs=np.column_stack(np.unravel_index(codes, shape)).astype(np.int32),
            pair_counts=_table(pairs, ends_pair, ends, len(codes)),
        )

    def _add(self, codes: bytes) -> None:
        self._codes.frombytes(codes)
        # No pair reaches from one document into the next.
        self._codes.append(_NO_WORD)
        self._ends.append(len(self._codes))

    def _packed(self, tokens: Iterable[Token]) -> bytes:
        return b"".join(map(self._token_codes.__getitem__, tokens))

    def _code(self, token: Token) -> bytes:
        joiner, word = token
        number = self._numbers.setdefault(word, len(self._numbers))
        return array("i", [number * _N_JOINERS + _JOINERS.index(joiner)]).tobytes()


class _Memo(dict[Any, bytes]):
    """`functools.cache` would build a key for each of millions of calls."""

    def __init__(self, function: Callable[[Any], bytes]) -> None:
        self._function = function

    def __missing__(self, key: Hashable) -> bytes:
        self[key] = value = self._function(key)
        return value


def _table(columns: np.ndarray, kept: np.ndarray, ends: np.ndarray, width: int) -> csr_array:
    """Count `columns`, which belong to the `kept` tokens of documents that end at `ends`."""
    starts = np.searchsorted(np.flatnonzero(kept), ends).astype(np.int32)
    entries = np.ones(len(columns), np.int32), columns.astype(np.int32), starts
    counts = csr_array(entries, shape=(len(ends) - 1, width))
    counts.sum_duplicates()
    return counts


def _placing(terms: np.ndarray, columns: Mapping[str, int]) -> csr_array:
    """Terms x columns, with a 1 where a term has a column."""
    places = np.array([columns.get(term, -1) for term in terms], np.int32)
    known = np.flatnonzero(places >= 0).astype(np.int32)
    ones = np.ones(len(known), np.int32)
    return csr_array((ones, (known, places[known])), shape=(len(terms), len(columns)))
