"""Telling the character n-grams that are words from those that are pieces of words."""

from collections import defaultdict
from collections.abc import Mapping
from math import inf

from topyro.text.cutting import compiled, has_unspaced
from topyro.text.long_words import HAN, JAPANESE_WORD, KANA
from topyro.text.overlap import parts

# A word holds this share of the uses of one of its parts,
_COHESION = 0.2
# stands outside longer words this often, if it is two Han characters or else,
_ALONE_AS_A_PAIR, _ALONE = 0.25, 0.5
# and commoner pairs claim its rarer and its other character no more often from the other side.
_CLAIMED = (0.35, 0.85)
# Terms are n-grams, and not a user's own words, if their characters are counted too.
_WITH_CHARACTERS = 0.6


def fragments(uses: Mapping[str, float]) -> set[str]:
    """The n-grams that are no words, given how much a corpus uses each term."""
    terms = [term for term in uses if " " not in term and has_unspaced(term)]
    pairs = [term for term in terms if len(term) == 2]
    counted = (pair for pair in pairs if min(uses.get(each, 0) for each in pair) >= uses[pair] / 2)
    if sum(map(uses.__getitem__, counted)) <= _WITH_CHARACTERS * sum(map(uses.__getitem__, pairs)):
        return set()
    found = {term for term in terms if not _may_be_word(term, uses)}
    found |= _straddling([term for term in pairs if term not in found], uses)
    within: dict[str, float] = defaultdict(float)
    for term in sorted(set(terms) - found, key=lambda term: (-len(term), term)):
        alone = uses[term] - within[term]
        is_pair = len(term) == 2 and compiled(f"{HAN}++").fullmatch(term)
        if alone < (_ALONE_AS_A_PAIR if is_pair else _ALONE) * uses[term]:
            found.add(term)
        for part in parts(term):
            within[part] += max(alone, 0) * term.count(part)
    return found


def _may_be_word(term: str, uses: Mapping[str, float]) -> bool:
    if compiled(KANA).search(term):
        return len(term) > 1 and compiled(JAPANESE_WORD).fullmatch(term) is not None
    # Nearly always a particle, and so common that the counts cannot tell.
    if len(term) == 2 and "的" in term and term != "目的":
        return False
    return uses[term] >= _COHESION * min((uses[p] for p in parts(term) if p in uses), default=0)


def _straddling(terms: list[str], uses: Mapping[str, float]) -> set[str]:
    """Such as 诉我, whose 诉 mostly ends 告诉 or 投诉."""
    pairs = [term for term in terms if compiled(f"{HAN}++").fullmatch(term)]
    claims: dict[tuple[str, int], float] = defaultdict(float)
    found = set()
    for pair in sorted(pairs, key=lambda pair: (-uses[pair], pair)):
        sides = sorted((uses.get(one, inf), claims[one, 1 - side]) for side, one in enumerate(pair))
        if any(claim > most * n for (n, claim), most in zip(sides, _CLAIMED, strict=True)):
            found.add(pair)
        else:
            claims[pair[0], 0] += uses[pair]
            claims[pair[1], 1] += uses[pair]
    return found
