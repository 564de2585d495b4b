"""What the two tokenisers share: their settings, and counting over a vocabulary."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from topyro.text.documents import Document, Span, checked_documents
from topyro.text.terms import Terms

# Counting holds every distinct pair of the documents that it reads at once.
_DOCUMENTS_AT_ONCE = 10_000


@dataclass(frozen=True)
class BaseTokeniser(ABC):
    """A subclass says how a text is cut, and which of its terms make the vocabulary."""

    lowercase: bool = True
    stop_words: str | tuple[str, ...] | None = "english"
    min_df: int | float | None = None
    max_df: int | float | None = None
    max_words: int | None = 50_000
    char_ngrams: tuple[int, int] | None = None
    _: KW_ONLY
    mask: bool = True
    merge_spellings: bool = True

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
        for name in ("mask", "merge_spellings"):
            if getattr(self, name) not in (True, False):
                raise ValueError(f"{name} must be True or False; got {getattr(self, name)!r}.")
        if self.char_ngrams is not None:
            match self.char_ngrams:
                case [int(shortest), int(longest)] if 1 <= shortest <= longest <= 10:
                    object.__setattr__(self, "char_ngrams", (shortest, longest))
                case _:
                    raise ValueError(
                        "char_ngrams must be the shortest and longest length, from 1 to 10, "
                        f"such as (1, 2); got {self.char_ngrams!r}."
                    )

    @abstractmethod
    def spans(self, text: Any, vocabulary: Iterable[str] = ()) -> list[Span]:
        """Return ``(start, end, term)`` for each of `tokens`, in order of start."""

    @abstractmethod
    def learn_and_count(self, texts: Iterable[Any]) -> tuple[csr_array, np.ndarray]:
        """Return the counts of `texts` and their sorted vocabulary, from one reading of them."""

    @abstractmethod
    def _terms(self, documents: list[Document], vocabulary: Iterable[str] = ()) -> Terms: ...

    def tokens(self, text: Document) -> list[str]:
        """Return the terms of `text` in order, whether or not a vocabulary has them."""
        return [term for _, _, term in self.spans(text)]

    def learn_vocabulary(self, texts: Iterable[Document]) -> np.ndarray:
        """Return the sorted terms of `texts` that pass `min_df`, `max_df` and `max_words`."""
        return self.learn_and_count(texts)[1]

    def count(self, texts: Iterable[Document], vocabulary: Sequence[str] | np.ndarray) -> csr_array:
        """Return documents x words counts. Words outside `vocabulary` are ignored."""
        parts = [terms.counts(vocabulary) for terms in self._batches(texts, vocabulary)]
        return csr_array(vstack(parts, format="csr"))

    def word_totals(self, texts: Iterable[Document]) -> Counter[str]:
        """How often each word occurs, whether or not a vocabulary has it. Phrases are left out."""
        totals: Counter[str] = Counter()
        for terms in self._batches(texts):
            totals.update(dict(zip(terms.words, terms.word_counts.sum(0).tolist(), strict=True)))
        return totals

    def _batches(
        self, texts: Iterable[Document], vocabulary: Iterable[str] = ()
    ) -> Iterator[Terms]:
        documents = checked_documents(texts)
        for first in range(0, max(len(documents), 1), _DOCUMENTS_AT_ONCE):
            yield self._terms(documents[first : first + _DOCUMENTS_AT_ONCE], vocabulary)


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
