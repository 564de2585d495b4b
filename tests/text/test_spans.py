"""Properties of any text: spans, the two ways of counting, and time."""

import html
import time
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from topyro import PhraseTokeniser
from topyro.text.cutting import fold

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=300)
# How each is written, and what it is read as.
WRITTEN = {
    "Straße": "strasse",
    "İZMİR": "izmir",
    "ΟΔΟΣ": "οδος",
    "\ufb01ne": "fine",
    "Cafe\u0301": "café",
    "caf&eacute;": "café",
    "isn&#8217;t": "isn't",
    "C++": "c++",
    "👩‍🔬": "👩‍🔬",
    "&#x1F44D;": "👍",
    "好": "好",
}
GAPS = [" ", "\n", "&nbsp;", ", ", " <b>", "</p>", " http://a.org/b ", " &amp; ", "。"]
FRAGMENTS = [*WRITTEN, *GAPS, *"a5.-/&'_+#<>(;\t\x1c\u200d\u0301\ufe0f\ud800", "酒店", "www.", "ดี"]
FRAGMENTS += ["a@b.org", "555 0100"]
TEXTS = st.text() | st.lists(st.sampled_from(FRAGMENTS)).map("".join)
OPTIONS = st.fixed_dictionaries(
    {
        "lowercase": st.booleans(),
        "char_ngrams": st.sampled_from([None, (2, 3)]),
        "stop_words": st.sampled_from([None, ("a", "好"), ("fine c++",)]),
    }
)


@SEEDED
@given(st.lists(st.tuples(st.sampled_from(list(WRITTEN)), st.sampled_from(GAPS))))
def test_spans_cover_exactly_what_was_written(parts):
    text, expected = "", []
    for row, (written, gap) in enumerate(parts):
        start, word = len(text), WRITTEN[written]
        if row and parts[row - 1][1] in GAPS[:3] and "好" not in (word, expected[-1][2]):
            expected.append((expected[-1][0], start + len(written), f"{expected[-1][2]} {word}"))
        expected.append((start, start + len(written), word))
        text += written + gap
    assert PhraseTokeniser().spans(text) == expected


@pytest.mark.slow
@SEEDED
@given(TEXTS, OPTIONS)
def test_any_span_holds_its_term(text, options):
    spans = PhraseTokeniser(**options, mask=False).spans(text)
    assert [start for start, _, _ in spans] == sorted(start for start, _, _ in spans)
    for start, end, term in spans:
        assert 0 <= start < end <= len(text)
        if "&" not in text[start:end]:
            assert plainly(text[start:end]) == plainly(term)
        elif ";" in text[start:end] and "&" not in term:
            assert plainly(html.unescape(text[start:end])) == plainly(term)


def plainly(text):
    return "".join(c for word in text.split() for c in fold(word).casefold() if c.isalnum())


@SEEDED
@given(st.lists(TEXTS, min_size=1, max_size=3), OPTIONS)
def test_counts_are_those_of_the_spans(texts, options):
    tokeniser = PhraseTokeniser(**options, min_df=1, max_phrases=10**6)
    texts = [*texts, "some words"]
    expected = [Counter(tokeniser.tokens(text)) for text in texts]
    counts, learned = tokeniser.learn_and_count(texts)
    assert counts.toarray().tolist() == [[each[term] for term in learned] for each in expected]
    every = sorted(set().union(*expected))
    counts = tokeniser.count(texts, every)
    assert counts.toarray().tolist() == [[each[term] for term in every] for each in expected]


HOSTILE = [
    *["a", " ", "<", "<a ", "<a b=", "</a ", "<!--", "<!-- -", "<script>", "<style ", "<!doctype"],
    *["&", "&amp;", "&#1", "a'", "a.", "1,", "a_", "+", "www.", "http://", "l'", "好"],
    *["\u0301\u0316", "👩\u200d", "🇫", "a@", "@a.", "1 ", "1-", "(1", "2024-01-31 "],
]


@pytest.mark.parametrize("piece", HOSTILE, ids=ascii)
def test_hostile_text_takes_linear_time(piece):
    tokeniser = PhraseTokeniser()
    began = time.process_time()
    for opening in ("a", "<script>好"):
        text = opening + piece * (60_000 // len(piece)) + "!"
        assert tokeniser.count([text], ["absent"]).nnz == 0
    # Quadratic time would be billions of steps.
    assert time.process_time() - began < 4
