"""Phrases and their parts, which one list of words should not repeat."""

import re

import numpy as np

from topyro.text.cutting import has_unspaced

# Neither the point of "3.5" nor that of ".net" joins two words.
_JOINER = re.compile(r"(?<=.)(?:[-/&]|(?<!\d)\.|\.(?!\d))(?=.)")
# A phrase stands in for a word when it holds this share of the word's weight. One character says
# little, and gives way sooner.
_MOST_OF_A_WORD, _MOST_OF_A_CHARACTER = 0.8, 0.5
_CANDIDATES_FOR_A_PLACE = 20


def parts(term: str) -> frozenset[str]:
    """The words of a phrase, or the shorter n-grams of a character n-gram. A word has none."""
    if " " in term:
        found = term.split(" ")
    elif has_unspaced(term):
        ends = range(min(len(term), 20) + 1)
        found = [term[start:end] for end in ends for start in range(end)]
    else:
        found = _JOINER.split(term)
    return frozenset(found) - {term}


def without_repeats(
    words: np.ndarray, scores: np.ndarray, weights: np.ndarray, n: int
) -> np.ndarray:
    """The columns of the `n` best `words`, best first, with no phrase beside one of its parts.

    A word gives way to a phrase in which it mostly stands: "angeles" to "los angeles".

    Args:
        words: The word or phrase of each column.
        scores: What they are ranked by. Those at minus infinity are never listed.
        weights: Their counts or probabilities in the topic or class that the list describes.
        n: The length of the list, which is shorter only where too few words are left.
    """
    ranked = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > -np.inf)]
    phrase_of: dict[str, int] = {}
    for column in sorted(ranked[: n * _CANDIDATES_FOR_A_PLACE], key=weights.__getitem__):
        phrase_of |= dict.fromkeys(parts(words[column]), column)
    chosen: dict[str, int] = {}
    covered: set[str] = set()
    for column in ranked:
        phrase = phrase_of.get(words[column], column)
        most = _MOST_OF_A_CHARACTER if len(words[column]) == 1 else _MOST_OF_A_WORD
        is_mostly_phrase = weights[phrase] >= most * weights[column]
        for option in (phrase, column) if is_mostly_phrase else (column,):
            word = words[option]
            if word not in covered and parts(word).isdisjoint(chosen):
                chosen[word] = option
                covered |= {word, *parts(word)}
                break
        if len(chosen) == n:
            break
    columns = np.array(sorted(chosen.values()), int)
    return columns[np.argsort(-scores[columns], kind="stable")]
