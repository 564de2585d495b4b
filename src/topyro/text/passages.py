"""Cutting a text into passages: its sentences, and their clauses where a sentence turns."""

from collections.abc import Iterator
from itertools import pairwise

from topyro.text.cutting import UNSPACED, compiled, has_meaning, n_letters

# The start and the end of a passage in its text.
Place = tuple[int, int]

LONGEST_PASSAGE = 300
MOST_CHARACTERS = 20_000
_STRETCH = 2_000
# In letters, as `n_letters` counts them. Thai has spaces between its phrases too.
_SHORTEST_CLAUSE, _SHORTEST_THAI_SENTENCE = 12, 90
# A line of such a length was broken to fit a page, and not because its sentence ended.
_WRAPPED = range(50, 101)

_CLOSERS = r"[\p{Pe}\p{Pf}\"'\u201c]*+"
_BLOCK_TAG = r"(?i:</?(?:br|p|div|li|[uod]l|h[1-6]|t[rdh]|blockquote)\b[^<>]{0,200}+>)"
_BULLET = r"[-*\u2022]\s|\d{1,2}[.)]\s"
_ENDING = (
    rf"(?P<gap>{_BLOCK_TAG}|\n\s*?\n|[\f\u2029]|[-=_*]{{4,}}+|\n(?=[ \t]*+(?:{_BULLET})))"
    r"|(?P<line>\n)"
    # ASCII stops are also in numbers, names and URLs, but there no space follows them.
    rf"|(?<![.!?\u2026])(?P<stop>[.!?\u2026]++){_CLOSERS}(?=[\s{UNSPACED}]|</)"
    r"|[[\p{Sentence_Terminal}\u037e\u0f0d\u17d4]--[.!?]]++(?!(?<=\d\uff0e)\d)[\p{Pe}\p{Pf}]*+"
)
_ABBREVIATION = (
    r"(?<![\p{L}\p{N}'\u2019])(?:\p{Lu}|\p{L}{1,2}(?:\.\p{L}){1,4}|(?i:mrs?|ms|dr|prof|sra?|jr|st|"
    r"mt|gen|gov|sen|rep|rev|sgt|lt|col|capt|vs?|cf|al|fig|approx|mme|mlle|bzw|ca|ggf|nr|vgl))\Z"
    r"|(?i:\b(?:am|im|vom|zum|de[mnr]) \d\d?)\Z"
)
# Before a capital these end a sentence, as in "pens, ink etc. The next".
_MID_SENTENCE = r"(?:\d|\b(?i:\p{L}|etc|inc|ltd|corp|co|no|vol|pp|dept|min|hrs?|oz|lbs?|usw))\Z"
_BUT = (
    "but|however|although|though|yet|whereas|mais|cependant|pero|aunque|aber|doch|jedoch|ma|però|"
    "mas|porém|maar|men|mutta|ale|ama|fakat|ancak|nhưng|tetapi|tapi|namun|но|однако|але|αλλά|"
    "لكن|ولكن|اما|אבל|लेकिन|मगर|परंतु|কিন্তু"
)
_COMMA = r"[,\u060c\u3001\uff0c]"
_TURN = (
    r"(?<!&#?\w{1,31});(?=\s)|[\u061b\uff1b]"
    rf"|{_COMMA}(?=\s++(?i:{_BUT}){_COMMA}?\s(?!also\b)|\s*+(?:但|不过|不過|可是|然而|只是|しかし|でも))"
    r"|(?<!(?i:thing|all|none))\s(?=but (?i:the|it|i|we|they|he|she|there|our|my|their)\b)"
    rf"|(?<=[すただいる]が|けど|けれども?){_COMMA}|(?<=지만),?\s"
)
_THAI_SPACE = r"(?<=[\p{Thai}\p{Lao}])\s++(?=[[\p{Thai}\p{Lao}]&&\p{Lo}])"
# Where a long passage is cut, from the best place to the last resort.
_PAUSES = (
    rf"[,:]\s|[\u060c\u3001\uff0c\uff1a]|,(?=[{UNSPACED}])|\s\p{{Pd}}++\s|\u2014|\n",
    r"(?<!\d)\s|\s(?!\d)",
    r"\s",
    r"\X",
)
_MARGIN = rf"(?:[\s>|\u200b\ufeff]|{_BULLET}|</\w{{1,10}}>)*+"


def passages(text: str, most_characters: int = MOST_CHARACTERS) -> list[Place]:
    """The start and the end of each passage of `text`, in order.

    Each has a letter or an emoji and at most `LONGEST_PASSAGE` characters, and none overlap. Of a
    text longer than `most_characters`, only so many are read, in stretches spread evenly over it.
    """
    if len(text) <= most_characters:
        return list(_passages(text))
    n_stretches = max(most_characters // _STRETCH, 1)
    length, found = most_characters // n_stretches, []
    for number in range(n_stretches):
        first = number * len(text) // n_stretches
        places = list(_passages(text[first : first + length]))
        # The edges of a stretch fall inside sentences.
        whole = places[bool(number) : -1] or places
        found += [(first + start, first + end) for start, end in whole]
    return found


def _passages(text: str) -> Iterator[Place]:
    for sentence in _sentences(text):
        for part in _parted(text, sentence, _THAI_SPACE, _SHORTEST_THAI_SENTENCE):
            for clause in _parted(text, part, _TURN, _SHORTEST_CLAUSE):
                for start, end in _shortened(text, *clause):
                    # `has_meaning` would take a sentence with "[number]" in it for a mask.
                    if has_meaning(text[start:end].replace("[", "")):
                        yield start, end


def _sentences(text: str) -> Iterator[Place]:
    start = line = 0
    for ending in compiled(_ENDING).finditer(text):
        at, after = ending.span()
        is_wrapped = ending["line"] and at - line in _WRAPPED
        if "\n" in ending[0]:
            line = after
        if not is_wrapped and not (ending["stop"] == "." and _is_abbreviation(text, at, after)):
            yield start, at if ending["gap"] else after
            start = after
    yield start, len(text)


def _is_abbreviation(text: str, at: int, after: int) -> bool:
    before, following = text[max(at - 16, 0) : at], text[after : after + 4].lstrip()[:1]
    if compiled(_ABBREVIATION).search(before):
        return True
    goes_on = following.islower() or following.isdigit()
    return goes_on and compiled(_MID_SENTENCE).search(before) is not None


def _parted(text: str, place: Place, pattern: str, shortest: int) -> Iterator[Place]:
    """`place` cut after each match that leaves `shortest` letters on both sides."""
    cuts, end = [place[0]], place[1]
    for match in compiled(pattern).finditer(text, *place):
        at = match.end()
        sides = text[max(cuts[-1], at - shortest) : at], text[at : min(end, at + shortest)]
        if min(map(n_letters, sides)) >= shortest:
            cuts.append(at)
    return pairwise([*cuts, end])


def _shortened(text: str, start: int, end: int) -> Iterator[Place]:
    """The place without its margins, and halved at its best pauses until each piece is short."""
    margin = compiled(_MARGIN).match(text, start, end)
    start = margin.end() if margin else start
    end = start + len(text[start:end].rstrip())
    if n_letters(text[start:end]) <= LONGEST_PASSAGE:
        yield start, end
        return
    middle, reach = (start + end) // 2, min((end - start) // 3, LONGEST_PASSAGE // 2)
    cut = middle
    for pause in _PAUSES:
        near = compiled(pause).finditer(text, middle - reach, middle + reach)
        if cuts := [match.end() for match in near]:
            cut = min(cuts, key=lambda at: abs(at - middle))
            break
    yield from _shortened(text, start, cut)
    yield from _shortened(text, cut, end)
