"""Cutting a text into words, and folding each to one spelling.

Every repeat in the patterns is possessive, so the time is linear in the length of any text.
"""

import unicodedata
from collections.abc import Iterator
from enum import Enum
from functools import cache, lru_cache
from typing import NamedTuple

import regex

from topyro.text import markup
from topyro.text.masking import FILLERS, overwritten

# Longer runs are encoded data, and one of them would widen every entry of the vocabulary array.
LONGEST_WORD = 50
# Thai, Lao, Myanmar, Khmer, kana and Han.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
    "\uff66-\uff9f\U00020000-\U000323af"
)
# Capitals lose the difference in Turkish and Greek. In Russian, Romanian and Persian, keyboards do.
SAME_LETTERS = str.maketrans("ıάέήίόύώΐΰёșţیک", "iαεηιουωϊϋеşțيك")  # noqa: RUF001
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
# Extended_Pictographic of Unicode 16, less the signs for copyright and trade marks. It is written
# out because Unicode 17, and so a newer `regex`, takes away 707 of them, such as the star.
_PICTOGRAPHS = (
    "\u203c\u2049\u2139\u2194-\u2199\u21a9\u21aa\u231a\u231b\u2328\u2388\u23cf\u23e9-\u23f3"
    "\u23f8-\u23fa\u24c2\u25aa\u25ab\u25b6\u25c0\u25fb-\u25fe\u2600-\u2605\u2607-\u2612"
    "\u2614-\u2685\u2690-\u2705\u2708-\u2712\u2714\u2716\u271d\u2721\u2728\u2733\u2734\u2744\u2747"
    "\u274c\u274e\u2753-\u2755\u2757\u2763-\u2767\u2795-\u2797\u27a1\u27b0\u27bf\u2934\u2935"
    "\u2b05-\u2b07\u2b1b\u2b1c\u2b50\u2b55\u3030\u303d\u3297\u3299\U0001f000-\U0001f0ff"
    "\U0001f10d-\U0001f10f\U0001f12f\U0001f16c-\U0001f171\U0001f17e\U0001f17f\U0001f18e"
    "\U0001f191-\U0001f19a\U0001f1ad-\U0001f1e5\U0001f201-\U0001f20f\U0001f21a\U0001f22f"
    "\U0001f232-\U0001f23a\U0001f23c-\U0001f23f\U0001f249-\U0001f3fa\U0001f400-\U0001f53d"
    "\U0001f546-\U0001f64f\U0001f680-\U0001f6ff\U0001f774-\U0001f77f\U0001f7d5-\U0001f7ff"
    "\U0001f80c-\U0001f80f\U0001f848-\U0001f84f\U0001f85a-\U0001f85f\U0001f888-\U0001f88f"
    "\U0001f8ae-\U0001f8ff\U0001f90c-\U0001f93a\U0001f93c-\U0001f945\U0001f947-\U0001faff"
    "\U0001fc00-\U0001fffd"
)
_PICTURE = rf"[{_PICTOGRAPHS}][\p{{Emoji_Modifier}}\ufe0e\ufe0f\U000e0020-\U000e007f]*+"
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
_MASKS = {filler: mask for mask, filler in FILLERS.items()}


class Case(Enum):
    """How far `fold` goes: case is kept, or folded, or folded and `SAME_LETTERS` merged."""

    KEPT, FOLDED, MERGED = range(3)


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
def read_piece(gap: str, written: str, case: Case) -> tuple[str, str]:
    """The joiner and the word of one match. The word is "" where there is none to keep."""
    # Normalising takes quadratic time on a long run of marks.
    word = fold(written, case) if len(written) <= 4 * LONGEST_WORD else ""
    word = _MASKS.get(written[:1], word)
    return " " if gap.isspace() else gap, word if len(word) <= LONGEST_WORD else ""


def words(text: str, case: Case, mask: bool) -> Iterator[Word]:
    """The words of `text`. A run of a script without spaces gives a word for each character."""
    places, plain = markup.places(text), markup.plain(text)
    for match in _piece_pattern().finditer(overwritten(plain) if mask else plain):
        gap, written = match.groups("")
        start = match.end() - len(written)
        if not has_unspaced(written):
            joiner, word = read_piece(gap, written, case)
            yield Word(places[start], places[match.end()], word, joiner)
            continue
        for character in compiled(_CHARACTER).findall(written):
            end = start + len(character)
            word = fold(character[:LONGEST_WORD], case)
            yield Word(places[start], places[end], word, is_character=True)
            start = end


def has_unspaced(text: str) -> bool:
    """Whether `text` has a letter of a script that is written without spaces."""
    return not text.isascii() and compiled(_UNSPACED_LETTER).search(text) is not None


def has_meaning(word: str) -> bool:
    """Whether `word` has a letter or an emoji, unlike a number, a sign or a mask."""
    if any(mask in word for mask in FILLERS):
        return False
    return any(map(str.isalpha, word)) or compiled(_EMOJI).search(word) is not None


def n_letters(word: str) -> int:
    """The length of `word`. A Chinese or Korean character says about as much as three letters."""
    return len(word) if word.isascii() else len(word) + 2 * len(compiled(_SYLLABLE).findall(word))


@lru_cache(maxsize=2**14)
def fold(word: str, case: Case = Case.MERGED) -> str:
    """One spelling for the ways to write `word`: NFKC, one apostrophe and, if asked, one case."""
    if word.isascii():
        return word if case is Case.KEPT else word.lower()
    word = unicodedata.normalize("NFKC", word.translate(_SPELLINGS)).strip().rstrip("\u200c")
    if word[:1].isalnum():
        word = word.replace("\u200d", "")
    if case is Case.KEPT:
        return word
    # Folding the Turkish dotted capital I leaves a combining dot behind.
    word = unicodedata.normalize("NFKC", word.casefold().replace("i\u0307", "i"))
    if case is Case.MERGED:
        word = word.translate(SAME_LETTERS)
    # Folding makes every sigma a medial one, which no Greek word ends in.
    return word[:-1] + "\u03c2" if len(word) > 1 and word.endswith("\u03c3") else word


@cache
def compiled(pattern: str) -> regex.Pattern[str]:
    """Version 1 has the set operations, and would slow down by folding case in full."""
    return regex.compile(f"(?-f){pattern}", regex.VERSION1)


@cache
def _piece_pattern() -> regex.Pattern[str]:
    """Matches all of a text. What is no word captures nothing, and so ends a phrase."""
    masks = "|".join(f"{filler}++" for filler in _MASKS)
    word = rf"(?!{_URL_START})({_WORD}|{_RUN}|{_EMOJI}|{masks})"
    return compiled(rf"({_JOINER})?{word}|{_URL}|{_NO_WORD}++|.")
