"""The plain tokeniser: words of two letters or more, less a stop list."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import regex
from scipy.sparse import csr_array

from topyro.exceptions import VocabularyWarning, warn
from topyro.text.base import BaseTokeniser
from topyro.text.cutting import LONGEST_WORD, SAME_LETTERS, UNSPACED, compiled
from topyro.text.documents import Document, Span, checked_document, checked_documents
from topyro.text.masking import overwritten
from topyro.text.stop_words import english_stop_words
from topyro.text.terms import TermCounter, Terms
from topyro.text.vocabulary import Limits

_NON_JOINER = "\u200c"
# The soft hyphen, the joiner and the tatweel.
_TYPOGRAPHY = str.maketrans("", "", "\u00ad\u200d\u0640")
_MARK = r"[\p{M}--[\U000e0100-\U000e01ef]]"
_SPACED = rf"[\p{{L}}\p{{N}}--[{UNSPACED}]]"
_UNSPACED = rf"[[{UNSPACED}]&&[\p{{L}}\p{{Nl}}\p{{No}}]]"
_WORD = (
    rf"{_SPACED}[{_SPACED}{_MARK}\u00ad\u200c\u200d]*+"
    rf"|(?P<unspaced>{_UNSPACED}[{_UNSPACED}{_MARK}]*+)"
)
# A letter with its marks, so that an n-gram never splits a Thai vowel from its base.
_CHARACTER = rf".[{_MARK}\uff9e\uff9f]*+"
_ASCII_WORD = re.compile(r"[A-Za-z0-9]+")


@dataclass(frozen=True)
class Tokeniser(BaseTokeniser):
    """Settings that turn text into word counts. ``Tokeniser(**asdict(t))`` survives JSON.

    A word is a run of 2 to 50 letters, combining marks and digits that starts with a letter, in
    Unicode form NFKC. None and NaN are empty documents.

    Attributes:
        lowercase: Whether "Word" and "word" are the same.
        stop_words: "english", None, or the words to leave out.
        min_df: Keep words found in at least this many documents (int) or this share of them
            (float). None means 1 for under 200 documents, 2 for under 5,000, and otherwise 3.
            From 200 documents up, only 1 keeps a word that one document alone has.
        max_df: Keep words found in at most this many documents (int) or this share of them
            (float). None means no limit for under 200 documents, and otherwise 0.9.
        max_words: Keep at most this many words, the most frequent. None means no limit.
        char_ngrams: The shortest and longest character n-grams, such as `(1, 2)`, into which
            scripts written without spaces are cut. Words in other scripts stay whole.
        mask: Whether to leave out e-mail addresses and long numbers.
        merge_spellings: With `lowercase`, whether letters that capitals or keyboards do not tell
            apart are the same, such as the Turkish dotted and dotless i.
    """

    def tokens(self, text: Document) -> list[str]:
        """Return the words of `text` in order, without stop words."""
        plain = self._plain(text)
        if not plain.isascii():
            return super().tokens(text)
        return list(filter(self._keeps, _ASCII_WORD.findall(self._normalise(plain))))

    def spans(self, text: Document, vocabulary: Iterable[str] = ()) -> list[Span]:
        """Return ``(start, end, word)`` for each token; ``text[start:end]`` is how it was written.

        Spans are in order of start. Only character n-grams overlap.
        """
        spans: list[Span] = []
        for match in compiled(_WORD).finditer(self._plain(text)):
            if self.char_ngrams and match["unspaced"]:
                spans.extend(self._ngrams(match, *self.char_ngrams))
            elif self._keeps(word := self._normalise(match[0])):
                spans.append((match.start(), match.end(), word))
        return spans

    def learn_and_count(self, texts: Iterable[str]) -> tuple[csr_array, np.ndarray]:
        """Return the counts of `texts` and their vocabulary, from one reading of them."""
        documents = checked_documents(texts)
        terms = self._terms(documents)
        if self.char_ngrams is None:
            _warn_if_unspaced(list(map(str, documents)))
        if len(terms.words) == 0:
            raise ValueError(
                "The texts hold no words other than stop words, numbers and single letters; "
                "check that the right column was given as the text."
            )
        kept = Limits(terms, self.min_df, self.max_df).words()
        by_frequency = np.lexsort((terms.words[kept], -terms.word_counts.sum(axis=0)[kept]))
        vocabulary = np.sort(terms.words[kept[by_frequency[: self.max_words]]]).astype(str)
        return terms.counts(vocabulary), vocabulary

    def _terms(self, documents: list[Document], vocabulary: Iterable[str] = ()) -> Terms:
        counter = TermCounter(lambda word: [("", word)])
        for document in documents:
            counter.add_chunks(self.tokens(document))
        return counter.terms()

    def _plain(self, text: Document) -> str:
        document = checked_document(text)
        if not isinstance(document, str):
            raise ValueError(
                "A text must be a string, not a list of tokens; topyro.PhraseTokeniser takes those."
            )
        return overwritten(document, " ") if self.mask else document

    @cached_property
    def _stop_set(self) -> frozenset[str]:
        words = english_stop_words() if self.stop_words == "english" else self.stop_words or ()
        return frozenset(self._normalise(word).lower() for word in words)

    def _keeps(self, word: str) -> bool:
        return (
            2 <= len(word) <= LONGEST_WORD
            and word[0].isalpha()
            and word.lower() not in self._stop_set
        )

    def _normalise(self, word: str) -> str:
        word = unicodedata.normalize("NFKC", word.translate(_TYPOGRAPHY)).rstrip(_NON_JOINER)
        if not self.lowercase:
            return word
        # Lowering the Turkish dotted capital I leaves a combining dot behind.
        word = word.lower().replace("i\u0307", "i")
        return word.translate(SAME_LETTERS) if self.merge_spellings else word

    def _ngrams(self, run: regex.Match[str], shortest: int, longest: int) -> Iterator[Span]:
        characters = compiled(_CHARACTER).finditer(run.string, run.start(), run.end())
        edges = [character.start() for character in characters] + [run.end()]
        for first, start in enumerate(edges):
            for end in edges[first + shortest : first + longest + 1]:
                yield start, end, self._normalise(run.string[start:end])[:LONGEST_WORD]


def _warn_if_unspaced(documents: list[str]) -> None:
    sample = " ".join(text[:1000] for text in documents[:: 1 + len(documents) // 1000])
    runs = list(map(len, re.findall(f"[{UNSPACED}]+", sample)))
    # Text that has been through a segmenter has short runs, and needs no warning.
    if sum(runs) > 0.2 * sum(map(str.isalpha, sample)) and sum(runs) > 4.5 * len(runs):
        warn(
            "The texts are in a script written without spaces (such as Chinese, Japanese or Thai), "
            "so whole phrases count as words; use Tokeniser(char_ngrams=(1, 2)), or put spaces "
            "between the words with a segmenter first.",
            VocabularyWarning,
        )
