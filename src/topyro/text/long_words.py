"""Whole words of Chinese and Japanese, which characters and their pairs would show in pieces.

Japanese marks its words by changing script. Chinese does not, so there the corpus has to say which
characters keep together.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from zlib import crc32

from topyro.text.cutting import LONGEST_WORD, compiled

HAN = r"[\p{Han}&&\p{L}]"
KANA = r"[\p{Hiragana}\p{Katakana}\u30fc]"
# Particles, and the forms of "to be" and "to do", are no part of the word before them.
_GRAMMAR = (
    "[がをにはのもでへやだ]|と(?![さす]|し[また])|から|など|より|まで|ごと|な(?![いくかっ])"
    "|し(?![いくかさ])|す[るれ]|され|くださ|いただ"
)
_ENDING = (
    "です|でし|から|けど|けれど|こと|ため|[がをにはのと]|(?<=い)し[まて]"
    r"|[しねよも](?!\p{Hiragana})"
)
# A verb's stem may join the next word, as in 持ち帰り.
_STEMS = rf"(?<!{HAN}){HAN}(?:[きちびみり]|い(?=[合出])|し(?=[込出])){HAN}(?!{HAN})"
JAPANESE_WORD = (
    rf"\p{{Katakana}}[\p{{Katakana}}\u30fc]*+|(?:{_STEMS}|{HAN}++)"
    rf"(?:(?<!{HAN}{{4}})(?!{_GRAMMAR})\p{{Hiragana}}(?:(?!{_ENDING})\p{{Hiragana}}){{0,7}}+)?"
)
_LENGTHS = (3, 4)
# Chinese grammar, which clings to many a word.
_CLINGING = set("的了是个個很我你您他她这這该該")
_MOST_CHARACTERS, _MOST_OF_A_TEXT = 500_000, 10_000
_FEWEST_USES = 5
# However it is cut in two, a word holds this share of the uses of one piece.
_COHESION = {3: 0.3, 4: 0.6}
# It is itself a piece if one more character goes with this share of its uses.
_EXTENDED = 0.7


def learn_long_words(texts: Iterable[str]) -> frozenset[str]:
    """The runs of three or four Han characters that behave as words in a sample of `texts`."""
    uses: Counter[str] = Counter()
    room = _MOST_CHARACTERS
    # In this order the sample is fair, whatever the order of the documents.
    beginnings = (text[:_MOST_OF_A_TEXT] for text in texts if not text.isascii())
    for text in sorted(beginnings, key=lambda text: crc32(text.encode(errors="replace"))):
        for run in compiled(f"{HAN}++").findall(text):
            uses.update(run[at:end] for at, end in _places(run, range(1, _LENGTHS[-1] + 2)))
            room -= len(run)
        if room < 0:
            break
    common = {term: n for term, n in uses.items() if n >= _FEWEST_USES}
    pieces = {
        piece
        for term, n in uses.items()
        if len(term) > _LENGTHS[0] and n >= _EXTENDED * _FEWEST_USES
        for piece in (term[1:], term[:-1])
        if n >= _EXTENDED * uses[piece]
    }
    return frozenset(
        term
        for term in common.keys() - pieces
        if len(term) in _LENGTHS
        and _CLINGING.isdisjoint(term)
        and _cohesion(term, common) >= _COHESION[len(term)]
    )


def _cohesion(term: str, uses: Mapping[str, float]) -> float:
    """The share that `term` holds of the uses of its rarer piece, where it is best cut in two."""
    rarer = (min(uses[term[:cut]], uses[term[cut:]]) for cut in range(1, len(term)))
    return uses[term] / max(rarer)


def long_words(run: str, known: Collection[str]) -> set[tuple[int, int]]:
    """The places of the words of over two characters, in a run of a script without spaces."""
    found = {(at, end) for at, end in _places(run, _LENGTHS) if run[at:end] in known}
    if compiled(KANA).search(run):
        words = compiled(JAPANESE_WORD).finditer(run)
        found |= {word.span() for word in words if _LENGTHS[0] <= len(word[0]) <= LONGEST_WORD}
    return found


def han_words(vocabulary: Iterable[str]) -> frozenset[str]:
    """The terms of `vocabulary` that `learn_long_words` could have found."""
    some = (term for term in map(str, vocabulary) if len(term) in _LENGTHS and not term.isascii())
    return frozenset(filter(compiled(f"{HAN}++").fullmatch, some))


def _places(run: str, lengths: Iterable[int]) -> Iterator[tuple[int, int]]:
    return ((at, at + length) for length in lengths for at in range(len(run) - length + 1))
