"""Cutting a text into words, and folding each to one spelling.

Every repeat in the patterns is possessive, so the time is linear in the length of any text.
"""

import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import regex

from topyro.text import markup
from topyro.text.tokeniser import LONGEST_WORD, UNSPACED

# What may stand between the words of a phrase: "credit card", "e-mail", "node.js", "tcp/ip".
JOINERS = " -./&"

# All that `str.split` splits at.
_SPACE = r"\s\x1c-\x1f"
_LETTER = rf"[\p{{L}}\p{{N}}--[{UNSPACED}]]"
_WORD_PART = rf"{_LETTER}[\p{{L}}\p{{N}}\p{{M}}\u00ad\u200c\u200d--[{UNSPACED}]]*+"
_APOSTROPHE = r"['\u2019]"
_WORD = (
    # French and Italian join an article to its noun, which would hide the noun.
    rf"(?i:[cdjlmnst]|qu|[dn]ell|d?all|sull){_APOSTROPHE}(?=(?i:[aeiouhàâéèêîô])\p{{L}})"
    rf"|(?:(?<![^{_SPACE}(])\.(?=[A-Za-z]{{2}}))?{_WORD_PART}"
    rf"(?:(?:{_APOSTROPHE}|_|(?<=\d)[.,](?=\d)){_WORD_PART})*+"
    rf"(?:(?<=\p{{L}})(?:\+\+\d*+|\#(?![A-Za-z]))|\+(?!{_LETTER}))?"
)
_PICTURE = (
    r"[\p{Extended_Pictographic}--[©®™]][\p{Emoji_Modifier}\ufe0e\ufe0f\U000e0020-\U000e007f]*+"
)
_EMOJI = rf"{_PICTURE}(?:\u200d{_PICTURE})*+|\p{{Regional_Indicator}}{{2}}"
_UNSPACED_LETTER = rf"[[{UNSPACED}]&&[\p{{L}}\p{{N}}]]"
_RUN = rf"(?:{_UNSPACED_LETTER}\p{{M}}*+)++"
_SYLLABLE = rf"{_UNSPACED_LETTER}|\p{{Hangul}}"
# A letter with its marks, so that an n-gram never splits a Thai vowel from its base.
_CHARACTER = r".[\p{M}\uff9e\uff9f]*+"

_URL_START = r"(?i:https?://|ftp://|www\.)"
_URL = rf"{_URL_START}[^{_SPACE}<>\"\u3000-\u303f\uff00-\uff65{UNSPACED}]*+"
_JOINER = rf"[{_SPACE}]++|(?<![{_SPACE}(])[-./&](?={_LETTER})"

# Spaces and ASCII punctuation, except the point that may begin a word.
_NO_WORD = rf"[{_SPACE}!-\-/:-@\[-`{{-~]"

_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u0640\ufe0e\ufe0f"))
_SPELLINGS = str.maketrans(_INVISIBLE | dict.fromkeys(map(ord, "\u2019\u02bc"), "'"))


class Word(NamedTuple):
    """A word and its place in the text.

    Attributes:
        joiner: What joins it to the word before: one of `JOINERS`, or "" for nothing.
        is_character: Whether it is one character of a script without spaces.
    """

    start: int
    end: int
    text: str
    joiner: str = ""
    is_character: bool = False


def pieces(chunk: str) -> list[tuple[str, str]]:
    """What `read_piece` takes, for a chunk that follows a space and has no script without them."""
    word = chunk.rstrip(',.:;!?)"')
    # Most chunks are a plain word, and the pattern takes many times as long to say so.
    if word.isascii() and word.isalnum() and word.lower() != "www":
        return [(" ", word)] if word == chunk else [(" ", word), ("", "")]
    return _piece_pattern().findall(" " + chunk)


@lru_cache(maxsize=2**14)
def read_piece(gap: str, written: str, lowercase: bool) -> tuple[str, str]:
    """The joiner and the word of one match. The word is "" where there is none to keep."""
    # Normalising takes quadratic time on a long run of marks.
    word = fold(written, lowercase) if len(written) <= 4 * LONGEST_WORD else ""
    return " " if gap.isspace() else gap, word if len(word) <= LONGEST_WORD else ""


def words(text: str, lowercase: bool) -> Iterator[Word]:
    """The words of `text`. A run of a script without spaces gives a word for each character."""
    places = markup.places(text)
    for match in _piece_pattern().finditer(markup.plain(text)):
        gap, written = match.groups("")
        start = match.end() - len(written)
        if not has_unspaced(written):
            joiner, word = read_piece(gap, written, lowercase)
            yield Word(places[start], places[match.end()], word, joiner)
            continue
        for character in _compiled(_CHARACTER).findall(written):
            end = start + len(character)
            word = fold(character[:LONGEST_WORD], lowercase)
            yield Word(places[start], places[end], word, is_character=True)
            start = end


def has_unspaced(text: str) -> bool:
    """Whether `text` has a letter of a script that is written without spaces."""
    return not text.isascii() and _compiled(_UNSPACED_LETTER).search(text) is not None


def has_meaning(word: str) -> bool:
    """Whether `word` has a letter or an emoji, unlike a number or a sign."""
    return any(map(str.isalpha, word)) or _compiled(_EMOJI).search(word) is not None


def n_letters(word: str) -> int:
    """The length of `word`. A Chinese or Korean character says about as much as three letters."""
    return len(word) if word.isascii() else len(word) + 2 * len(_compiled(_SYLLABLE).findall(word))


@lru_cache(maxsize=2**14)
def fold(word: str, lowercase: bool = True) -> str:
    """One spelling for the ways to write `word`: NFKC, one apostrophe and, if asked, one case."""
    if word.isascii():
        return word.lower() if lowercase else word
    word = unicodedata.normalize("NFKC", word.translate(_SPELLINGS)).strip().rstrip("\u200c")
    if word[:1].isalnum():
        word = word.replace("\u200d", "")
    if not lowercase:
        return word
    # Folding the Turkish dotted capital I leaves a combining dot behind.
    word = unicodedata.normalize("NFKC", word.casefold().replace("i\u0307", "i"))
    # Folding makes every sigma a medial one, which no Greek word ends in.
    return word[:-1] + "\u03c2" if len(word) > 1 and word.endswith("\u03c3") else word


@cache
def _compiled(pattern: str) -> regex.Pattern[str]:
    # Version 1 has the set operations, and would slow down by folding case in full.
    return regex.compile(f"(?-f){pattern}", regex.VERSION1)


@cache
def _piece_pattern() -> regex.Pattern[str]:
    """Matches all of a text. What is no word captures nothing, and so ends a phrase."""
    word = rf"(?!{_URL_START})({_WORD}|{_RUN}|{_EMOJI})"
    return _compiled(rf"({_JOINER})?{word}|{_URL}|{_NO_WORD}++|.")
