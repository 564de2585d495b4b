"""Which words may describe a topic. All of them take part in prediction."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import entr, rel_entr

from topyro.text.cutting import has_meaning, n_letters
from topyro.text.filler import filler
from topyro.text.fragments import fragments
from topyro.text.overlap import parts

# A word decides a class where it tells this share of what there is to know of the class.
_DECISIVE = 0.3
# A word that keeps to a few topics describes them. The more topics there are, the more are spent
# on short function words such as pronouns, so for short words the bar rises with their entropy.
_GATHERED_FOR_A_NAT, _LEAST_GATHERED = 0.3, 0.25
_GATHERED_IF_LONG, _LONG_WORD = 0.4, 6
# Tokens that tell nothing, added to each word's so that a rare word decides nothing by chance.
_NEUTRAL_TOKENS = 10


class Describing(NamedTuple):
    """For each term, whether a topic may list it, whether it may lead, and whether it is whole."""

    listed: np.ndarray
    leading: np.ndarray
    whole: np.ndarray


def describing(
    words: np.ndarray, function_words: Iterable[str], topics: np.ndarray, class_topics: np.ndarray
) -> Describing:
    """Which of `words` describe topics. Filler does so only if it decides a class, and never leads.

    Args:
        words: The word or phrase of each column.
        function_words: Those that say nothing of a subject, going by the corpus alone.
        topics: p(word | topic), topics x words.
        class_topics: The training tokens of each class and topic; one row without classes.
    """
    topic_words = class_topics.sum(axis=0)[:, None] * topics
    decides = _information(class_topics @ topics)
    bar = max(_GATHERED_FOR_A_NAT * entr(_shares(topic_words)).sum(), _LEAST_GATHERED)
    is_long = np.array([n_letters(word.partition("'")[0]) >= _LONG_WORD for word in words])
    is_gathered = _information(topic_words) >= np.where(is_long, min(bar, _GATHERED_IF_LONG), bar)
    listed = set(function_words)
    unproven = words[(decides < _DECISIVE) & ~is_gathered]
    # "they're" is as empty as "they".
    empty = {
        word for word in unproven if {word, word.partition("'")[0]} & listed or _is_letter(word)
    }
    decides_of = dict(zip(words, decides, strict=True))
    uses_of = dict(zip(words, topic_words.sum(0), strict=True))
    fillers, broken = filler(uses_of), fragments(uses_of)
    empty |= {word for word in fillers if decides_of[word] < _DECISIVE}

    def describes(term: str) -> bool:
        if term in empty or term in broken or not has_meaning(term):
            return False
        if " " in term:
            pieces = parts(term)
            # A word that the vocabulary lacks was in too many documents.
            kept = [word for word in pieces if word in uses_of and word not in empty]
            if len(kept) in (0, len(pieces)):
                return bool(kept)
            # "not good" says more than "good" does, and "the film" no more than "film".
            return decides_of[term] >= _DECISIVE + max(decides_of[word] for word in kept)
        return True

    may_be_listed = np.array(list(map(describes, words)))
    # A phrase that ends in filler, such as "food and", reads as cut short.
    is_filler = np.array([term.rpartition(" ")[2] in fillers for term in words])
    is_whole = np.array([term not in broken for term in words])
    return Describing(may_be_listed, may_be_listed & ~is_filler, is_whole)


def _is_letter(word: str) -> bool:
    return n_letters(word) == 1 and word.isalpha()


def _shares(tokens: np.ndarray) -> np.ndarray:
    return tokens.sum(axis=1, keepdims=True) / tokens.sum()


def _information(tokens: np.ndarray) -> np.ndarray:
    """Of groups x words: how far p(group | word) lies from p(group), over the latter's entropy."""
    prior = _shares(tokens)
    given_word = (tokens + _NEUTRAL_TOKENS * prior) / (tokens.sum(axis=0) + _NEUTRAL_TOKENS)
    return rel_entr(given_word, prior).sum(axis=0) / max(entr(prior).sum(), 1e-3)
