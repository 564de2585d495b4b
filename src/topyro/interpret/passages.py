"""The passage of the documents that says each topic best."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.preprocessing import normalize

from topyro.corpus.counts import check_counts
from topyro.corpus.embeddings import with_encoded
from topyro.corpus.passages import passages_of
from topyro.interpret.fitted import TINY, Fitted, largest
from topyro.interpret.words import mixed_topics, ranked_rows
from topyro.models.parts.passages import COUNT, SCORES
from topyro.text import markup
from topyro.text.cutting import UNSPACED, compiled, n_letters
from topyro.text.documents import Document, are_counts, checked_documents
from topyro.text.masking import masked
from topyro.text.passages import LONGEST_PASSAGE, MOST_CHARACTERS, passages

_MOST_DOCUMENTS, _MOST_READ = 20_000, 5_000_000
_LEADING_WORDS = 20
_DOCUMENTS_OF_A_TOPIC, _PASSAGES_OF_A_TOPIC = 40, 30
# In letters. Less is a fragment, and more is slow to take in.
_SHORT, _LONG = 40, 140
_DOUBT_IN_WORDS = 2
_BY_MEANING = 10.0
# Each is a sign of a header, a quotation, a table, code or an address.
_CLUTTER = (
    r"\[\w++\]|[^\p{L}\p{M}\p{N}\s\p{Term}\p{Pd}\p{Quotation_Mark}\p{So}()\uff08\uff09$%&/#+\u200c\u200d]++"
    r"|\S:(?!\d)|\p{P}{4,}|\b(?:\p{Lu}{2,}\s){2,}|\d{5,}|www\."
)
_COMMA = r"[,\u060c\u3001]"
_UNIT = rf"[{UNSPACED}]{{2}}|[\w--[{UNSPACED}]]++"
_FINISHED = r"\p{Sentence_Terminal}[\p{Pe}\p{Quotation_Mark}]*+\Z"
_LOOSE_ENDS = " ,;:\u060c\u061b\u3001\uff0c\uff1a\uff1b"


def checked_texts(fitted: Fitted, documents: Any) -> list[Document]:
    """`documents` as texts or lists of tokens, which the model must be able to read."""
    if fitted.tokeniser is None:
        raise ValueError(
            "A passage is cut from texts, and this model reads only counts. Fit a TextModel, or "
            "give this one its tokeniser with TextModel.from_fitted."
        )
    if are_counts(documents):
        raise ValueError("A passage is cut from texts, so give those, and not counts or a table.")
    return checked_documents(documents)


def best_passages(
    fitted: Fitted, texts: list[Document], lines: list[list[int]], mask: bool
) -> list[str]:
    """One for each list of topics, and no two alike if that can be. [] if no text has a word.

    A passage scores by the leading words that it holds, by the topic's share of it, and by how
    well it reads. Documents are sifted before passages, so that little is cut or predicted.
    """
    if not (sample := _sample(texts)):
        return []
    words = _TopicWords(fitted, lines)
    rows = _best_rows(words.scores([_beginning(each) for each in sample]), _DOCUMENTS_OF_A_TOPIC)
    found = {text: read for row in rows for text, read in _cut(sample[row], mask)}
    if not found:
        return []
    shown, read = np.array(list(found), object), list(found.values())
    scores = words.scores(read) * np.array(list(map(_readability, shown)))[:, None]
    rows = _best_rows(scores, _PASSAGES_OF_A_TOPIC)
    candidates = [read[row] for row in rows]
    counts = with_encoded(words.count(candidates), candidates, fitted.encoder)
    proportions = fitted.predict(counts).proportions
    shares = np.column_stack([proportions[:, topics].sum(axis=1) for topics in lines])
    scores = scores[rows] * shares / np.maximum(shares.max(1)[:, None], TINY)
    return _shared_out(shown[rows], _with_meaning(fitted, counts, lines, scores))


def _with_meaning(
    fitted: Fitted, counts: sparse.csr_array, lines: list[list[int]], scores: np.ndarray
) -> np.ndarray:
    """`scores`, raised for the passages whose vectors point most nearly as a topic's does."""
    found, params = passages_of(counts), fitted.result.passage_params
    if found is None or params is None or not params[COUNT]:
        return scores
    directions = np.column_stack([params[SCORES][:-1, topics].sum(axis=1) for topics in lines])
    closeness = normalize(found.means() - fitted.estimator.model_.passages.centre) @ directions
    closeness /= np.maximum(np.abs(closeness).max(axis=0), TINY)
    return scores * np.exp(_BY_MEANING * closeness)


class _TopicWords:
    """What each word says for each list of topics."""

    def __init__(self, fitted: Fitted, lines: list[list[int]]) -> None:
        self.fitted, mixed = fitted, mixed_topics(fitted, lines)
        sizes = np.array([fitted.topic_shares[topics].sum() for topics in lines], np.float32)
        # Sizes count by their root, or no word would ever speak for a small topic.
        self.belongs = softmax(np.log(np.maximum(mixed.T * np.sqrt(sizes), TINY)), axis=1)
        self.leading = np.zeros_like(self.belongs)
        ranked = ranked_rows(fitted, mixed, _LEADING_WORDS, "relevance", None)[0]
        for line, columns in enumerate(ranked):
            self.leading[columns, line] = (2 + np.arange(len(columns))) ** -0.7
        # A topic with few words of its own fills its list with those of others.
        self.leading *= fitted.word_shares[:, None] <= mixed.T * 1.001

    def count(self, texts: list[Document]) -> sparse.csr_array:
        assert self.fitted.tokeniser is not None
        counts = self.fitted.tokeniser.count(texts, self.fitted.estimator.vocabulary_)
        return check_counts(counts, len(self.fitted.words))

    def scores(self, texts: list[Document]) -> np.ndarray:
        """Texts x lines. A word counts once, so that repeating it earns nothing."""
        has = (self.count(texts) > 0).astype(np.float32)
        content = has @ sparse.diags_array(self.fitted.describes.astype(np.float32))
        purity = content @ self.belongs / (content.sum(axis=1)[:, None] + _DOUBT_IN_WORDS)
        # The small terms rank the texts that hold none of a topic's words.
        return (has @ self.leading + 1e-3) * (purity + 1e-4)


def _sample(texts: list[Document]) -> list[Document]:
    """By bytes, since a Chinese character takes as long to read as several letters."""
    sample: list[Document] = []
    room = _MOST_READ
    for row in np.random.default_rng(0).permutation(len(texts)):
        if room <= 0 or len(sample) == _MOST_DOCUMENTS:
            break
        if len(start := _beginning(texts[row])):
            sample.append(texts[row])
            room -= len(
                (start if isinstance(start, str) else " ".join(start)).encode(errors="replace")
            )
    return sample


def _beginning(document: Document) -> Document:
    return document[:MOST_CHARACTERS]


def _best_rows(scores: np.ndarray, n: int) -> np.ndarray:
    return np.unique([largest(column, n) for column in scores.T])


def _cut(document: Document, mask: bool) -> list[tuple[str, Document]]:
    """Each passage as it is shown, and in the form in which the model reads documents."""
    hide = masked if mask else str
    written = document if isinstance(document, str) else " ".join(document)
    # Masked before it is cut, since half an address would not be known for one.
    text = hide(markup.without_tags(written) if isinstance(document, str) else written)
    found: list[tuple[str, Document]] = []
    tokens = [] if isinstance(document, str) else document if text == written else text.split(" ")
    ends = np.cumsum([len(token) + 1 for token in tokens])
    for start, end in passages(text):
        shown = hide(" ".join(text[start:end].split())).rstrip(_LOOSE_ENDS)[:LONGEST_PASSAGE]
        first, last = np.searchsorted(ends, [start, end], "right")
        found.append((shown, shown if isinstance(document, str) else tokens[first : last + 1]))
    return found


def _readability(passage: str) -> float:
    """Near 1 for a whole sentence of a middling length."""
    length, units = n_letters(passage), compiled(_UNIT).findall(passage.casefold())
    size = min(length / _SHORT, 1, _LONG / length) ** 1.5
    variety = min(len(set(units)) / max(0.85 * len(units), 1), 1) ** 3
    is_list = len(compiled(_COMMA).findall(passage)) > len(units) / 4
    is_unfinished = compiled(_FINISHED).search(passage) is None
    flaws = len(compiled(_CLUTTER).findall(passage)) + is_list + (len(units) < 4)
    return 1e-3 + size * variety * 0.5**flaws * 0.8 ** (passage[0].islower() + is_unfinished)


def _shared_out(shown: np.ndarray, scores: np.ndarray) -> list[str]:
    """The line that has most to say for a passage chooses first. Case and stops do not count."""
    keys = np.array(["".join(filter(str.isalpha, text.casefold())) for text in shown], object)
    chosen, is_taken = np.zeros(scores.shape[1], int), np.zeros(len(shown), bool)
    for line in np.argsort(-scores.max(axis=0), kind="stable"):
        chosen[line] = np.lexsort((-scores[:, line], is_taken))[0]
        is_taken |= keys == keys[chosen[line]]
    return shown[chosen].tolist()
