"""The passage that says each topic best."""

import copy

import numpy as np
import pytest

from topyro import PhraseTokeniser, TextModel, Tokeniser, interpret
from topyro.interpret import passages

FILLED = "We saw that {0}0 and {0}1 go well with {0}2 here."
STEMS = ("paint", "court", "wave", "north", "green", "stone")
SENTENCES = [FILLED.format(stem) for stem in STEMS]


def passage_of(model, documents, **options):
    """By the stem of each row's first word."""
    table = interpret.topic_table(model, documents=documents, **options)
    return {row.words.partition(",")[0][:-1]: row.passage for row in table.itertuples()}


@pytest.mark.parametrize("kind", ["logistic", "disc", "lda"])
def test_each_topic_gets_its_own_sentence_out_of_mixed_documents(kind, request, words):
    estimator = copy.copy(request.getfixturevalue(kind))
    estimator.vocabulary_ = words.astype(object)
    model = TextModel.from_fitted(estimator, Tokeniser())
    documents = [" ".join(SENTENCES[:4]), None, " ".join(SENTENCES[4:])]
    assert passage_of(model, documents) == dict(zip(STEMS, SENTENCES, strict=True))


@pytest.mark.parametrize(
    "rival",
    [
        "wave0.",
        "Wave0 wave0 wave1 wave1 wave2 wave2 wave0 wave1 wave2 wave0.",
        "From: wave0 Subject: wave1 wave2 Lines: wave3 and so on.",
        "wave0, wave1, wave2, wave3",
        "We saw that wave0 and wave1 go with wave2, court3, paint4 and stone5.",
        "We saw that wave0 goes well with the rest of it here.",
    ],
)
def test_a_typical_sentence_beats_a_rival_with_as_many_of_the_words(text_model, rival):
    assert passage_of(text_model, [rival, *SENTENCES, rival])["wave"] == SENTENCES[2]


def test_every_row_has_a_short_passage_whatever_the_documents(text_model, texts):
    for documents in (texts, ["nothing known"], [" ".join(texts) * 20]):
        found = interpret.topic_table(text_model, documents=documents, all_topics=True)["passage"]
        assert len(found) == 6
        assert found.str.len().between(1, 300).all()
        assert found.is_unique or documents == ["nothing known"]


def test_topics_that_like_one_sentence_do_not_share_it(text_model):
    both = "Both wave0 wave1 wave2 and court0 court1 court2 are here."
    others = [FILLED.format(stem) for stem in ("paint", "north", "green", "stone")]
    found = passage_of(text_model, [both, both.upper(), "Only wave9.", "Only court9.", *others])
    assert [found["wave"].lower(), found["court"].lower()].count(both.lower()) == 1


def test_a_passage_is_masked_and_has_no_markup(text_model):
    text = "<p>Write to ann@example.org on <b>wave0</b> &amp; wave1 or ring 555   010   4477.</p>"
    documents = [text, *SENTENCES[:2], *SENTENCES[3:]]
    expected = "Write to {} on wave0 & wave1 or ring {}."
    assert passage_of(text_model, documents)["wave"] == expected.format("[email]", "[number]")
    plain = passage_of(text_model, documents, mask=False)["wave"]
    assert plain == expected.format("ann@example.org", "555 010 4477")


def test_lists_of_tokens_are_read_as_they_were_cut(logistic, words):
    estimator = copy.copy(logistic)
    estimator.vocabulary_ = np.array([f"{word[:-1]}~ {word[-1]}" for word in words], object)
    model = TextModel.from_fitted(estimator, PhraseTokeniser())
    lists = [["Here", "is", f"{stem}~ 0", "with", f"{stem}~ 1", "again", "."] for stem in STEMS]
    table = interpret.topic_table(model, documents=[[token for each in lists for token in each]])
    for row in table.itertuples():
        assert row.passage == " ".join(lists[STEMS.index(row.words.partition("~")[0])])


def test_merged_topics_get_one_passage_for_them_both(text_model):
    model, first_words = copy.deepcopy(text_model), interpret.top_words(text_model, 1)["word"]
    one, other = (word[:-1] for word in first_words[:2])
    both = f"We saw that {one}0 and {other}0 go well with {one}1 and {other}1."
    interpret.name_topics(model, {(0, 1): "both"}, hide=5)
    table = interpret.topic_table(model, documents=[*SENTENCES, both])
    assert (len(table), table["passage"][0]) == (4, both)


def test_only_a_bounded_part_of_a_large_corpus_is_read(text_model, monkeypatch):
    lengths, count = [], Tokeniser.count
    monkeypatch.setattr(passages, "_MOST_READ", 30_000)
    monkeypatch.setattr(
        Tokeniser, "count", lambda *args: lengths.extend(map(len, args[1])) or count(*args)
    )
    assert passage_of(text_model, SENTENCES * 20_000) == dict(zip(STEMS, SENTENCES, strict=True))
    assert sum(lengths) < 60_000


def test_counts_hold_no_passage(logistic, text_model, train, texts):
    with pytest.raises(ValueError, match="reads only counts"):
        interpret.topic_table(logistic, documents=texts)
    with pytest.raises(ValueError, match="not counts"):
        interpret.topic_table(text_model, documents=train[0])
    for empty in ([], ["", None, "..."]):
        with pytest.raises(ValueError, match="hold no words"):
            interpret.topic_table(text_model, documents=empty)
