"""A document as the page shows it: pieces of text, each with its topic."""

from typing import Any

import numpy as np
from scipy import sparse

from topyro.interpret.documents import main_topics
from topyro.interpret.fitted import TINY, Fitted, largest
from topyro.text.base import BaseTokeniser
from topyro.text.documents import Span
from topyro.text.overlap import parts

# Plain text, or a word and its topic.
Piece = str | tuple[str, int]

_READ_ON = 500
_CHARACTERS_FOR_A_COUNTED_WORD = 30
# In a tiny corpus every word can look like a function word.
_FEWEST_TO_MARK = 10


def written(document: Any) -> str:
    """The text of a document, which may be a list of tokens."""
    return document.strip() if isinstance(document, str) else " ".join(document)


def excerpt(
    fitted: Fitted,
    document: Any,
    counts: sparse.csr_array,
    proportions: np.ndarray,
    numbers: np.ndarray,
    longest: int,
) -> list[Piece]:
    """The text up to `longest` characters, or without a text the most frequent words.

    Args:
        fitted: The model.
        document: A text, a list of tokens, or None.
        counts: Its one row of counts.
        proportions: Its topics.
        numbers: For each topic, the number to mark its words with, or -1 to leave them plain.
        longest: Where to cut.
    """
    columns = counts.indices
    words, topics = fitted.words[columns], main_topics(fitted, proportions, columns)
    if document is None or fitted.tokeniser is None:
        return _word_list(words, numbers[topics].tolist(), counts.data, longest)
    text, spans = _start_of(document, longest, fitted.tokeniser, words)
    if fitted.has_phrases:
        shares = np.maximum(fitted.word_shares[columns], TINY)
        lifts = fitted.result.topics[topics, columns] / shares
        telling = fitted.describes[columns] | (fitted.describes.sum() < _FEWEST_TO_MARK)
        spans = _most_telling(spans, dict(zip(words[telling], lifts[telling], strict=True)))
    marked = numbers[topics] >= 0
    topic_of = dict(zip(words[marked], numbers[topics[marked]].tolist(), strict=True))
    return _marked(text, spans, topic_of)


def _start_of(
    document: Any, longest: int, tokeniser: BaseTokeniser, words: np.ndarray
) -> tuple[str, list[Span]]:
    """The text to show, and the spans within it."""
    # Reading on past the cut keeps half of a word, a tag or an entity from passing for a word.
    document = (document.strip() if isinstance(document, str) else document)[: longest + _READ_ON]
    text = written(document)
    spans = [span for span in tokeniser.spans(document, words) if span[0] < span[1] <= longest]
    return text if len(text) <= longest else text[:longest] + " …", spans


def _most_telling(spans: list[Span], lifts: dict[str, float]) -> list[Span]:
    """Of a phrase and the words that it overlaps, those that most favour their topics."""
    known = [span for span in spans if span[2] in lifts]
    taken: set[int] = set()
    chosen = []
    # A phrase that may describe a topic is read as one thing, so it comes before its parts.
    for start, end, term in sorted(known, key=lambda s: (-len(parts(s[2])), -lifts[s[2]])):
        if taken.isdisjoint(range(start, end)):
            taken.update(range(start, end))
            chosen.append((start, end, term))
    return sorted(chosen)


def _marked(text: str, spans: list[Span], topic_of: dict[str, int]) -> list[Piece]:
    pieces: list[Piece] = []
    reached = 0
    for start, end, word in spans:
        # Character n-grams overlap, and a character is shown once.
        if start >= reached and word in topic_of:
            pieces += [text[reached:start], (text[start:end], topic_of[word])]
            reached = end
    return [piece for piece in (*pieces, text[reached:]) if piece]


def _word_list(words: np.ndarray, topics: list[int], counts: np.ndarray, size: int) -> list[Piece]:
    pieces: list[Piece] = []
    shown = largest(counts, max(size // _CHARACTERS_FOR_A_COUNTED_WORD, 1))
    for entry in shown:
        times = " " if counts[entry] == 1 else f"\u00d7{counts[entry]:.4g} "
        pieces += [words[entry] if topics[entry] < 0 else (words[entry], topics[entry]), times]
    return pieces if len(shown) == len(words) else [*pieces, "…"]
