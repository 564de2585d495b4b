"""The default tokeniser: every word, and the pairs of words that earn their place."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby, pairwise

import numpy as np
from scipy.sparse import csr_array

from topyro import progress
from topyro.exceptions import VocabularyWarning, spelled, warn
from topyro.text import cutting, markup
from topyro.text.base import BaseTokeniser
from topyro.text.cutting import Case, Word
from topyro.text.documents import Document, Span, checked_document, checked_documents
from topyro.text.long_words import han_words, learn_long_words, long_words
from topyro.text.masking import FILLERS, overwritten
from topyro.text.own_tokens import Cutter, located, own_tokens
from topyro.text.stop_words import StopWords, run_of
from topyro.text.terms import TermCounter, Terms, Token
from topyro.text.vocabulary import Limits, choose_terms

_CHARACTER_NGRAMS = (1, 2)
_MOST_NAMED = 10


@dataclass(frozen=True)
class PhraseTokeniser(BaseTokeniser):
    """The tokeniser of `TextModel`. It keeps all that may tell two documents apart.

    Words include function words, contractions, single letters, numbers, names such as 5G, C++ and
    .NET, and emoji. HTML tags and URLs are left out, and entities are read. A phrase is two words
    that follow one another, and is counted beside them. No label has a say in the vocabulary.

    Phrases may bring the mean document up to 80 distinct terms, and may always add 3% to its
    words. They are ranked by normalised pointwise mutual information times the log of their number
    of documents. `tokens(text)` shows how a text is cut, and `spans(text)` each term's place in it.

    A document is a text, or a list of tokens, which are folded but not cut.

    Attributes:
        lowercase: Whether to fold case, so that "Straße" and "STRASSE" are the same.
        stop_words: None, "english", or the words and phrases to leave out. No phrase or n-gram
            holds one or bridges its place.
        min_df: Keep words and phrases found in at least this many documents (int) or this share
            of them (float). None means 1 for under 200 documents, 3 for 5,000 long ones or more,
            and otherwise 2; a phrase then needs at least 2. From 200 documents up, only 1 keeps
            a term that one document alone has.
        max_df: Keep those found in at most this many documents (int) or this share of them
            (float). None means no limit for under 200 documents, and otherwise 0.9.
        max_words: Keep at most this many words and phrases together. None means no limit.
        char_ngrams: The shortest and longest character n-grams into which scripts written
            without spaces are cut. None means `(1, 2)`, and beside those the longer words of
            Chinese and Japanese.
        max_phrases: Keep at most this many phrases; 0 keeps none. None keeps nearly all for
            short documents, and few for long ones.
        tokeniser: Your own function from a text to its tokens, such as `jieba.lcut` or a spaCy
            pipeline, in place of the built-in cutting.
        mask: Whether an e-mail address is read as "[email]", and a long number as "[number]".
        merge_spellings: With `lowercase`, whether letters that capitals or keyboards do not tell
            apart are the same, such as the Turkish dotted and dotless i.
    """

    stop_words: str | tuple[str, ...] | None = None
    max_phrases: int | None = None
    tokeniser: Cutter | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_phrases is not None:
            if not isinstance(self.max_phrases, int | np.integer) or self.max_phrases < 0:
                raise ValueError(
                    f"max_phrases must be a whole number from 0, or None; got {self.max_phrases!r}."
                )
            object.__setattr__(self, "max_phrases", int(self.max_phrases))
        if self.tokeniser is not None:
            if isinstance(self.tokeniser, type) or not callable(self.tokeniser):
                raise TypeError(
                    "tokeniser must be a topyro.PhraseTokeniser(), a topyro.Tokeniser() or a "
                    f"function from a text to its tokens, not {self.tokeniser!r}."
                )
            if self.char_ngrams is not None:
                raise ValueError("Your own tokeniser's tokens are not cut; leave out char_ngrams.")

    def spans(self, text: Document, vocabulary: Iterable[str] = ()) -> list[Span]:
        """Return ``(start, end, term)`` for each of `tokens`, in order of start.

        ``text[start:end]`` is how the term was written, and a list of tokens counts as written
        with spaces between them. Phrases and character n-grams overlap their parts. A Chinese
        word of three or four characters is among them only if `vocabulary` has it.
        """
        text = checked_document(text)
        is_unspaced = isinstance(text, str) and cutting.has_unspaced(markup.unescaped(text))
        words = self._words(text, han_words(vocabulary) if is_unspaced else ())
        spans = []
        for word, following in pairwise([*words, Word(0, 0, "")]):
            if word.text:
                spans.append((word.start, word.end, word.text))
                if following.text and following.joiner and self.max_phrases != 0:
                    phrase = word.text + following.joiner + following.text
                    spans.append((word.start, following.end, phrase))
        return spans

    def learn_and_count(self, texts: Iterable[Document]) -> tuple[csr_array, np.ndarray]:
        """Return the counts of `texts` and their sorted vocabulary, from one reading of them."""
        documents = checked_documents(texts)
        self._check_settings(documents)
        as_written = (each for each in documents if isinstance(each, str) and self._has_long_words)
        with progress.stage(share=0.7):
            terms = self._terms(documents, learn_long_words(as_written))
        if len(terms.words) == 0:
            raise ValueError(
                "The texts hold no words other than stop words; "
                "check that the right column was given as the text."
            )
        _warn_if_mostly_masked(terms)
        limits = Limits(terms, self.min_df, self.max_df, spare_short=True)
        words, pairs = choose_terms(limits, self.max_words, self.max_phrases)
        vocabulary = sorted({*terms.words[words], *terms.phrases(pairs)})
        # A token of the user's own, such as "new york", may be spelt as any of the pairs is.
        is_own = self.tokeniser is not None or any(isinstance(each, list) for each in documents)
        return terms.counts(vocabulary, None if is_own else pairs), np.array(vocabulary, object)

    def _terms(self, documents: list[Document], vocabulary: Iterable[str] = ()) -> Terms:
        counter = TermCounter(self._read_chunk)
        known = cache(lambda: han_words(vocabulary))
        # Otherwise a word cannot be read without its neighbours.
        by_chunks = self.tokeniser is None and not self._stops.runs
        for document in progress.counted(documents):
            if by_chunks and isinstance(document, str):
                plain = markup.plain(document)
                if not cutting.has_unspaced(plain):
                    counter.add_chunks((overwritten(plain) if self.mask else plain).split())
                    continue
            counter.add_tokens((word.joiner, word.text) for word in self._words(document, known()))
        return counter.terms()

    def _read_chunk(self, chunk: str) -> list[Token]:
        case = self._case
        tokens = [cutting.read_piece(gap, word, case) for gap, word in cutting.pieces(chunk)]
        if not self._stops.words:
            return tokens
        return [(joiner, "" if self._stops.has(word) else word) for joiner, word in tokens]

    def _words(self, document: Document, known: Collection[str]) -> list[Word]:
        if isinstance(document, str):
            words = self._cut(document)
        else:
            words = located(document, " ".join(document), self._case, self.mask)
        words, lengths = self._stops.blanked(words), self.char_ngrams or _CHARACTER_NGRAMS
        return list(_with_ngrams(words, lengths, known if self._has_long_words else None))

    @property
    def _has_long_words(self) -> bool:
        return self.char_ngrams is None and self.tokeniser is None

    def _cut(self, text: str) -> list[Word]:
        if self.tokeniser is None:
            return list(cutting.words(text, self._case, self.mask))
        return located(own_tokens(self.tokeniser, text), text, self._case, self.mask)

    @cached_property
    def _case(self) -> Case:
        if not self.lowercase:
            return Case.KEPT
        return Case.MERGED if self.merge_spellings else Case.FOLDED

    @cached_property
    def _stops(self) -> StopWords:
        return StopWords(self.stop_words, self._cut, self._case if self.lowercase else Case.FOLDED)

    def _check_settings(self, documents: list[Document]) -> None:
        """Any string can be a token of the user's own, so only the built-in cutting can tell."""
        has_texts = any(document and isinstance(document, str) for document in documents)
        has_lists = any(document and isinstance(document, list) for document in documents)
        if has_lists and not has_texts and (self.tokeniser is not None or self.char_ngrams):
            unused = "char_ngrams" if self.char_ngrams else "Your own tokeniser"
            warn(f"{unused} has no effect on lists of tokens.", VocabularyWarning)
        if has_lists or self.tokeniser is not None or not isinstance(self.stop_words, tuple):
            return
        if lost := [entry for entry in self.stop_words if not run_of(entry, self._cut)]:
            warn(
                f"{len(lost)} of the stop words can never match, as they hold characters that are "
                f"no part of any word: {', '.join(map(repr, lost[:_MOST_NAMED]))}."
                + spelled(" PhraseTokeniser().tokens(text) shows how a text is cut.", ""),
                VocabularyWarning,
            )


def _warn_if_mostly_masked(terms: Terms) -> None:
    totals = terms.word_counts.sum(axis=0)
    if totals[[word in FILLERS for word in terms.words]].sum() > totals.sum() / 2:
        warn(
            "The texts are mostly long numbers or e-mail addresses, which are masked. If those are "
            f"their words, give {spelled('PhraseTokeniser(mask=False)', '--no-mask')}.",
            VocabularyWarning,
        )


def _with_ngrams(
    words: list[Word], lengths: tuple[int, int], known: Collection[str] | None
) -> Iterator[Word]:
    """`words` with n-grams in place of characters. An empty word keeps those out of phrases.

    Unless `known` is None, those words come too, and the long words of Japanese.
    """
    shortest, longest = lengths
    for are_characters, group in groupby(words, lambda word: word.is_character):
        if not are_characters:
            yield from group
            continue
        run = list(group)
        longer = {} if known is None else _longer(run, known)
        for first, start in enumerate(run):
            text, reached = "", start.start
            for length, character in enumerate(run[first : first + longest], 1):
                if not character.text or character.start != reached:
                    break
                text, reached = text + character.text, character.end
                if length >= shortest:
                    yield Word(start.start, reached, text)
            yield from longer.get(first, ())
        yield Word(run[-1].end, run[-1].end, "")


def _longer(run: list[Word], known: Collection[str]) -> dict[int, list[Word]]:
    """The long words that start at each character of `run`. None bridges a gap or a stop word."""
    found: dict[int, list[Word]] = {}
    gaps = (place for place in range(1, len(run)) if run[place].start != run[place - 1].end)
    for first, last in pairwise([0, *gaps, len(run)]):
        text = "".join(each.text if len(each.text) == 1 else " " for each in run[first:last])
        for at, end in sorted(long_words(text, known)):
            word = Word(run[first + at].start, run[first + end - 1].end, text[at:end])
            found.setdefault(first + at, []).append(word)
    return found
