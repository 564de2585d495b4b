"""How well each document suits each description of a class, by the words that they share."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from itertools import takewhile

import numpy as np
from scipy import sparse

from topyro.text.function_words import function_words
from topyro.text.overlap import parts
from topyro.text.vocabulary import document_frequency

MOST_CLASSES, MOST_CHARACTERS = 1000, 5000

_SHORTEST_STEM, _LONGEST_ENDING = 3, 2
_OTHER_FORM, _FUNCTION_WORD = 0.5, 0.1


def matching_terms(
    descriptions: Sequence[Sequence[str]], counts: sparse.csr_array, vocabulary: np.ndarray
) -> np.ndarray:
    """Terms x descriptions: how much each term of the documents stands for each description.

    A description is a list of terms. Its column is 0 if the documents have none, in any form.
    """
    columns = {str(term): column for column, term in enumerate(vocabulary)}
    words = sorted(term for term in columns if not parts(term))
    empty = set(function_words(counts, vocabulary))

    @cache
    def matches(term: str) -> list[tuple[int, float]]:
        found = {term: 1.0} if term in columns else {}
        if term not in empty and not parts(term):
            found = dict.fromkeys(_forms(term, words), _OTHER_FORM) | found
        return [
            (columns[each], weight * _FUNCTION_WORD ** empty.issuperset(parts(each) or [each]))
            for each, weight in found.items()
        ]

    table = np.zeros((len(vocabulary), len(descriptions)), np.float32)
    for number, terms in enumerate(descriptions):
        for term in set(terms):
            for row, weight in matches(term):
                table[row, number] = max(table[row, number], weight)
    return table * (document_frequency(counts) > 0)[:, None]


def first_scores(features: sparse.csr_array, terms: np.ndarray) -> np.ndarray:
    """Documents x descriptions. A term that several descriptions have is shared among them."""
    return features @ (terms / np.maximum(np.count_nonzero(terms, axis=1), 1)[:, None])


def _forms(term: str, words: list[str]) -> list[str]:
    """Those of the sorted `words`. A stem is over half of each form, so few need a look."""
    stem = term[: max(_SHORTEST_STEM, (len(term) + 3) // 2)]
    alike = words[bisect_left(words, stem) : bisect_left(words, stem + "\U0010ffff")]
    return [each for each in alike if _are_forms(term, each)]


def _are_forms(one: str, other: str) -> bool:
    """Whether two words differ only in endings that are short beside their stem."""
    stem = sum(takewhile(bool, map(str.__eq__, one, other)))
    shorter, longer = sorted((len(one) - stem, len(other) - stem))
    if stem < _SHORTEST_STEM or any(map(str.isdigit, one + other)):
        return False
    return shorter <= min(stem - _SHORTEST_STEM, _LONGEST_ENDING) and longer <= stem - 2
