"""Words from tokens that the user made."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from topyro.text.cutting import Case, Word, fold
from topyro.text.masking import masked, private_spans

Cutter = Callable[[str], Iterable[Any]]

# A token that a tokeniser rewrote is not in the text, and the search for it has to end.
_FURTHEST_GAP = 200


def own_tokens(tokeniser: Cutter, text: str) -> list[str]:
    """What `tokeniser` gives for `text`: strings, or objects with a `text`, as spaCy's have."""
    found = tokeniser(text)
    if isinstance(found, str | bytes) or not isinstance(found, Iterable):
        raise TypeError(f"tokeniser must return a list of tokens, not a {type(found).__name__}.")
    tokens: list[Any] = [getattr(token, "text", token) for token in found]
    if others := [token for token in tokens if not isinstance(token, str)]:
        raise TypeError(f"tokeniser must return strings, not {type(others[0]).__name__}.")
    return tokens


def located(tokens: list[str], text: str, case: Case, mask: bool) -> list[Word]:
    """The words of `tokens`. One that is not in `text`, such as a lemma, has an empty span."""
    # Character by character, as lowering a whole text can change its length.
    plain = _lowered(text)
    words, reached = [], 0
    for token in filter(None, map(str.strip, tokens)):
        start = plain.find(_lowered(token), reached, reached + _FURTHEST_GAP + len(token))
        end = start + len(token)
        # A short lemma may well lie inside some later word.
        if start < 0 or (start > reached and plain[start - 1 : start + 1].isalnum()):
            start = end = reached
        words.append(Word(start, end, fold(token, case), " "))
        reached = end
    return list(_masked(words, text)) if mask else words


def _masked(words: list[Word], text: str) -> Iterator[Word]:
    """One mask for all the words of an address or a long number, however it was cut."""
    spans, last = private_spans(text)[::-1], None
    for word in words:
        while spans and spans[-1][1] <= word.start:
            spans.pop()
        if not spans or word.end <= spans[-1][0]:
            yield word if word.end > word.start else word._replace(text=masked(word.text))
        elif spans[-1] != last:
            last = spans[-1]
            yield Word(*last, " ")


def _lowered(text: str) -> str:
    return text.lower() if text.isascii() else "".join(letter.lower()[0] for letter in text)


def sample_tokens(tokeniser: Cutter) -> list[str]:
    """What `tokeniser` makes of a fixed text, by which a loaded model tells it from another."""
    try:
        return own_tokens(tokeniser, "The cats aren't running, said Dr. Li. 这家酒店的房间很干净。")
    # It owes an answer only for the user's own texts.
    except Exception:
        return []
