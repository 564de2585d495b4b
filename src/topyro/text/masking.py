"""Finding e-mail addresses and long numbers, which neither a term nor a quotation may hold."""

from collections.abc import Iterator

import regex

from topyro.text import markup
from topyro.text.documents import Span

EMAIL, NUMBER = "[email]", "[number]"
# Noncharacters, so that no text has them.
FILLERS = {EMAIL: "\ufdd0", NUMBER: "\ufdd1"}

# Text in a script without spaces runs right up to an address.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_PART = rf"[[\w\-]--[{_UNSPACED}]]"
# Both patterns start at a rare character, and look behind it for the rest, which is far quicker.
_ADDRESS = regex.compile(
    rf"(?:@|\uff20|%40)(?<=(?P<start>{_PART}[{_PART}.+']{{0,99}})(?:@|\uff20|%40))"
    rf"{_PART}{{1,63}}+(?:\.{_PART}{{1,63}}+){{0,8}}\.(?=\p{{L}}){_PART}++",
    regex.VERSION1,
)
_YEAR, _DAY = r"(?:19|20)\d\d", r"[0-3]?\d"
_DATE = (
    rf"{_YEAR}[-/.]{_DAY}[-/.]{_DAY}|{_DAY}[-/.]{_DAY}[-/.]{_YEAR}|{_DAY}/{_DAY}/\d\d"
    rf"|{_YEAR}[\p{{Pd}}/]{_YEAR}"
)
_BETWEEN_DIGITS = r"(?:\.|\)?\s{0,2}[\p{Pd}\u2212/]?\s{0,2}\(?)"
# Seven digits make the shortest telephone numbers.
_LONG_NUMBER = regex.compile(
    rf"(?=\d)(?<=(?P<start>\(?\+?\(?))"
    rf"(?:(?:{_DATE})(?![-/.]?\d)(*SKIP)(*FAIL)|\d(?>{_BETWEEN_DIGITS}\d){{6,}}+)"
)


def private_spans(text: str) -> list[Span]:
    """The start, the end and the mask of each address and long number, in order."""
    addresses = list(_found(_ADDRESS, text, EMAIL))
    return sorted([*addresses, *_found(_LONG_NUMBER, _filled(text, addresses), NUMBER)])


def overwritten(text: str, filler: str = "") -> str:
    """`text` with `filler`, or else `FILLERS`, over what is private. All else keeps its place."""
    return _filled(text, private_spans(text), filler)


def masked(text: str) -> str:
    """`text` for people to read, with a mask for what is private, even if written in entities."""
    places = markup.places(text)
    found = private_spans(markup.unescaped(text))
    return _replaced(text, [(places[start], places[end], mask) for start, end, mask in found])


def _found(pattern: regex.Pattern[str], text: str, mask: str) -> Iterator[Span]:
    reached = 0
    for match in pattern.finditer(text):
        yield max(match.start("start"), reached), (reached := match.end()), mask


def _filled(text: str, spans: list[Span], filler: str = "") -> str:
    return _replaced(text, [(a, b, (filler or FILLERS[mask]) * (b - a)) for a, b, mask in spans])


def _replaced(text: str, spans: list[Span]) -> str:
    pieces, reached = [], 0
    for start, end, replacement in spans:
        pieces += [text[reached:start], replacement]
        reached = end
    return "".join([*pieces, text[reached:]])
