"""Text to words, and words to counts."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from topyro.text.documents import checked_document, checked_documents

Span = tuple[int, int, str]

# Longer runs are encoded data, and one of them would widen every entry of the vocabulary array.
LONGEST_WORD = 50
_ASCII_WORD = re.compile(r"[A-Za-z0-9]+")
# Thai, Lao, Myanmar, Khmer, kana and Han.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
    "\uff66-\uff9f\U00020000-\U000323af"
)
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_SOFT_HYPHEN, _NON_JOINER, _JOINER, _TATWEEL = "\u00ad", "\u200c", "\u200d", "\u0640"
_TYPOGRAPHY = str.maketrans("", "", _SOFT_HYPHEN + _JOINER + _TATWEEL)

_CONTRACTION_PIECES = "aren couldn didn doesn don hadn hasn haven isn ll shouldn ve wasn wouldn"
_MISSING_AUXILIARIES = "did does"
# scikit-learn's list holds these, though each can be what a document is about.
_CONTENT_WORDS = "bill cry empty fire interest mill system thick thin"


@dataclass(frozen=True)
class Tokeniser:
    """Settings that turn text into word counts. ``Tokeniser(**asdict(t))`` survives JSON.

    A word is a run of 2 to 50 letters, combining marks and digits that starts with a letter, in
    Unicode form NFKC. None and NaN are empty documents.

    Attributes:
        lowercase: Whether "Word" and "word" are the same.
        stop_words: "english", None, or the words to leave out.
        min_df: Keep words found in at least this many documents (int) or this share of them
            (float). None means 1 for under 200 documents, 2 for under 5,000, and otherwise 3.
        max_df: Keep words found in at most this many documents (int) or this share of them
            (float). None means no limit for under 200 documents, and otherwise 0.9.
        max_words: Keep at most this many words, the most frequent. None means no limit.
        char_ngrams: The shortest and longest character n-grams, such as `(1, 2)`, into which
            scripts written without spaces are cut. Words in other scripts stay whole.
    """

    lowercase: bool = True
    stop_words: str | tuple[str, ...] | None = "english"
    min_df: int | float | None = None
    max_df: int | float | None = None
    max_words: int | None = 50_000
    char_ngrams: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        if isinstance(self.stop_words, str):
            if self.stop_words != "english":
                raise ValueError(
                    f"stop_words={self.stop_words!r} is not a built-in list; "
                    "give 'english', None, or a tuple of words."
                )
        elif self.stop_words is not None:
            object.__setattr__(self, "stop_words", tuple(sorted(map(str, self.stop_words))))
        for name in ("min_df", "max_df", "max_words"):
            object.__setattr__(self, name, _checked_threshold(name, getattr(self, name)))
        if self.char_ngrams is not None:
            match self.char_ngrams:
                case [int(shortest), int(longest)] if 1 <= shortest <= longest <= 10:
                    object.__setattr__(self, "char_ngrams", (shortest, longest))
                case _:
                    raise ValueError(
                        "char_ngrams must be the shortest and longest length, from 1 to 10, "
                        f"such as (1, 2); got {self.char_ngrams!r}."
                    )

    def tokens(self, text: str) -> list[str]:
        """Return the words of `text` in order, without stop words."""
        text = _checked_text(text)
        if not text.isascii():
            return [word for _, _, word in self.spans(text)]
        words = _ASCII_WORD.findall(text.lower() if self.lowercase else text)
        return list(filter(self._keeps, words))

    def spans(self, text: str) -> list[Span]:
        """Return ``(start, end, word)`` for each token; ``text[start:end]`` is how it was written.

        Spans are in order of start. Only character n-grams overlap.
        """
        text = _checked_text(text)
        spans: list[Span] = []
        for match in _word_pattern().finditer(text):
            if self.char_ngrams and match["unspaced"]:
                spans.extend(self._ngrams(match, *self.char_ngrams))
            elif self._keeps(word := self._normalise(match[0])):
                spans.append((match.start(), match.end(), word))
        return spans

    def learn_vocabulary(self, texts: Iterable[str]) -> np.ndarray:
        """Return the sorted words of `texts` that pass `min_df`, `max_df` and `max_words`."""
        return self.learn_and_count(texts)[1]

    def learn_and_count(self, texts: Iterable[str]) -> tuple[csr_array, np.ndarray]:
        """Return the counts of `texts` and their vocabulary, from one reading of them."""
        documents = _checked_texts(texts)
        if self.char_ngrams is None:
            _warn_if_unspaced(documents)
        if not any(map(self.tokens, documents)):
            raise ValueError(
                "The texts hold no words other than stop words, numbers and single letters; "
                "check that the right column was given as the text."
            )
        vectoriser = self._vectoriser()
        counts = csr_array(vectoriser.fit_transform(documents))
        document_frequency = np.bincount(counts.indices, minlength=counts.shape[1])
        fewest, most = self._frequency_bounds(len(documents))
        kept = np.flatnonzero((document_frequency >= fewest) & (document_frequency <= most))
        if kept.size == 0:
            raise ValueError(
                f"No word is in at least {fewest:g} and at most {most:g} of the {len(documents)} "
                "documents; lower min_df or raise max_df."
            )
        # CountVectorizer's max_features breaks ties by an unstable sort, which varies by machine.
        by_frequency = np.argsort(-counts.sum(axis=0)[kept], kind="stable")
        kept = np.sort(kept[by_frequency[: self.max_words]])
        return counts[:, kept], vectoriser.get_feature_names_out()[kept].astype(str)

    def count(self, texts: Iterable[str], vocabulary: Sequence[str] | np.ndarray) -> csr_array:
        """Return documents x words counts. Words outside `vocabulary` are ignored."""
        vectoriser = self._vectoriser(list(map(str, vocabulary)))
        return csr_array(vectoriser.transform(_checked_texts(texts)))

    def word_totals(self, texts: Iterable[str]) -> Counter[str]:
        """How often each word occurs, whether or not a vocabulary has it."""
        return Counter(word for text in _checked_texts(texts) for word in self.tokens(text))

    def _vectoriser(self, vocabulary: list[str] | None = None) -> Any:
        # Loading this part of scikit-learn would double the time that `import topyro` takes.
        from sklearn.feature_extraction.text import CountVectorizer

        return CountVectorizer(analyzer=self.tokens, vocabulary=vocabulary, dtype=np.int32)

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
        # Lowering the Turkish dotted capital I leaves a combining dot behind.
        return word.lower().replace("i\u0307", "i") if self.lowercase else word

    def _ngrams(self, run: re.Match[str], shortest: int, longest: int) -> Iterator[Span]:
        characters = _character_pattern().finditer(run.string, run.start(), run.end())
        edges = [character.start() for character in characters] + [run.end()]
        for first, start in enumerate(edges):
            for end in edges[first + shortest : first + longest + 1]:
                yield start, end, self._normalise(run.string[start:end])[:LONGEST_WORD]

    def _frequency_bounds(self, n_documents: int) -> tuple[float, float]:
        fewest, most = self.min_df, self.max_df
        if fewest is None:
            fewest = 1 if n_documents < 200 else 2 if n_documents < 5000 else 3
        if most is None:
            most = 1.0 if n_documents < 200 else 0.9
        return (
            fewest if isinstance(fewest, int) else fewest * n_documents,
            most if isinstance(most, int) else most * n_documents,
        )


@cache
def _marks() -> str:
    """Return the combining marks as ranges of a character class; `re` has no name for them."""
    codes = np.array([c for c in range(0x300, 0x1F000) if unicodedata.category(chr(c))[0] == "M"])
    runs = np.split(codes, np.flatnonzero(np.diff(codes) > 1) + 1)
    return "".join(f"{chr(run[0])}-{chr(run[-1])}" for run in runs)


@cache
def _word_pattern() -> re.Pattern[str]:
    unspaced = rf"(?=[^\W\d])[{UNSPACED}]"
    spaced = rf"[^\W_{UNSPACED}]"
    inside = f"[{_marks()}{_SOFT_HYPHEN}{_NON_JOINER}{_JOINER}]"
    return re.compile(
        f"{spaced}(?:{spaced}|{inside})*+|(?P<unspaced>{unspaced}(?:{unspaced}|[{_marks()}])*+)"
    )


@cache
def _character_pattern() -> re.Pattern[str]:
    """Match a letter with its marks, so that an n-gram never splits a Thai vowel from its base."""
    return re.compile(f".[{_marks()}\uff9e\uff9f]*")


def _warn_if_unspaced(documents: list[str]) -> None:
    sample = " ".join(text[:1000] for text in documents[:: 1 + len(documents) // 1000])
    runs = list(map(len, _UNSPACED_RUN.findall(sample)))
    # Text that has been through a segmenter has short runs, and needs no warning.
    if sum(runs) > 0.2 * sum(map(str.isalpha, sample)) and sum(runs) > 4.5 * len(runs):
        warnings.warn(
            "The texts are in a script written without spaces (such as Chinese, Japanese or Thai), "
            "so whole phrases count as words; use Tokeniser(char_ngrams=(1, 2)), or put spaces "
            "between the words with a segmenter first.",
            stacklevel=3,
        )


def _checked_threshold(name: str, value: object) -> int | float | None:
    if value is None:
        return None
    if isinstance(value, Integral):
        if int(value) >= 1:
            return int(value)
    elif name != "max_words" and isinstance(value, Real) and 0 <= float(value) <= 1:
        return float(value)
    share = "" if name == "max_words" else ", a share from 0.0 to 1.0"
    raise ValueError(f"{name} must be a whole number from 1{share} or None; got {value!r}.")


def english_stop_words() -> frozenset[str]:
    """The list that `stop_words="english"` stands for."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    added = ENGLISH_STOP_WORDS.union(_CONTRACTION_PIECES.split(), _MISSING_AUXILIARIES.split())
    return added.difference(_CONTENT_WORDS.split())


def _checked_texts(texts: Iterable[str]) -> list[str]:
    return [_checked_text(text) for text in checked_documents(texts)]


def _checked_text(text: object) -> str:
    document = checked_document(text)
    if not isinstance(document, str):
        raise ValueError(
            "A text must be a string, not a list of tokens; topyro.PhraseTokeniser takes those."
        )
    return document
