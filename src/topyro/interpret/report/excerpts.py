"""Documents as the page shows them: pieces of text, each with its topic."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from topyro.interpret.documents import main_topics
from topyro.interpret.fitted import TINY, Fitted, largest
from topyro.interpret.report.sample import Sample
from topyro.text.tokeniser import Span, Tokeniser

# Plain text, or a word and its topic.
Piece = str | tuple[str, int]

# The bytes of text in all the excerpts together. Their topics take about as many again.
_ALL_TEXT = 3_000_000
_LONGEST_EXCERPT = 4000
_READ_ON = 500
_BYTES_FOR_A_COUNTED_WORD = 30


def excerpts(fitted: Fitted, sample: Sample, rows: np.ndarray) -> Iterator[list[Piece]]:
    """The start of each document's text, or without texts its most frequent words."""
    size = min(_ALL_TEXT // len(rows), _LONGEST_EXCERPT)
    for row in rows:
        entries = slice(*sample.counts.indptr[row : row + 2])
        columns = sample.counts.indices[entries]
        words = fitted.words[columns]
        topics = main_topics(fitted, sample.proportions[row], columns).tolist()
        if sample.texts is None or fitted.tokeniser is None:
            yield _word_list(words, topics, sample.counts.data[entries], size)
        else:
            text, spans = _start_of(sample.texts[row], size, fitted.tokeniser)
            if fitted.has_phrases:
                shares = np.maximum(fitted.word_shares[columns], TINY)
                lifts = fitted.result.topics[topics, columns] / shares
                spans = _most_telling(spans, dict(zip(words, lifts, strict=True)))
            yield _marked(text, spans, dict(zip(words, topics, strict=True)))


def _start_of(document: Any, n_bytes: int, tokeniser: Tokeniser) -> tuple[str, list[Span]]:
    """The text to show, and the spans within it."""
    # Reading on past the cut keeps half of a word, a tag or an entity from passing for a word.
    document = (document.strip() if isinstance(document, str) else document)[: n_bytes + _READ_ON]
    text = document if isinstance(document, str) else " ".join(document)
    start = text[:n_bytes].encode(errors="replace")[:n_bytes].decode(errors="ignore")
    spans = [span for span in tokeniser.spans(document) if span[0] < span[1] <= len(start)]
    return start if len(start) == len(text) else start + " …", spans


def _most_telling(spans: list[Span], lifts: dict[str, float]) -> list[Span]:
    """Of a phrase and the words that it overlaps, those that most favour their topics."""
    known = [span for span in spans if span[2] in lifts]
    taken: set[int] = set()
    chosen = []
    for start, end, term in sorted(known, key=lambda span: (-lifts[span[2]], span[0] - span[1])):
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
    shown = largest(counts, size // _BYTES_FOR_A_COUNTED_WORD)
    for entry in shown:
        times = " " if counts[entry] == 1 else f"\u00d7{counts[entry]:.4g} "
        pieces += [(words[entry], topics[entry]), times]
    return pieces if len(shown) == len(words) else [*pieces, "…"]
