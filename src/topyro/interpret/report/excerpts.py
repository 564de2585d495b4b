"""Documents as the page shows them: pieces of text, each with its topic."""

from collections.abc import Iterator

import numpy as np

from topyro.interpret.documents import main_topics
from topyro.interpret.fitted import Fitted, largest
from topyro.interpret.report.sample import Sample

# Plain text, or a word and its topic.
Piece = str | tuple[str, int]

# The bytes of text in all the excerpts together. Their topics take about as many again.
_ALL_TEXT = 3_000_000
_LONGEST_EXCERPT = 4000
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
            text = _start_of(sample.texts[row], size)
            topic_of = dict(zip(words, topics, strict=True))
            yield _marked(text, fitted.tokeniser.spans(text), topic_of)


def _start_of(text: str, n_bytes: int) -> str:
    text = text.strip()
    start = text[:n_bytes].encode(errors="replace")[:n_bytes].decode(errors="ignore")
    return start if len(start) == len(text) else start + " …"


def _marked(text: str, spans: list[tuple[int, int, str]], topic_of: dict[str, int]) -> list[Piece]:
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
