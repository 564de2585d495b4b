import json
import unicodedata
import warnings
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from topyro.text.tokeniser import Tokeniser


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The MP3 doesn't cost 20 x_ray dollars", ["mp3", "cost", "ray", "dollars"]),
        ("हिन्दी भाषा सुंदर है।", ["हिन्दी", "भाषा", "सुंदर", "है"]),
        ("தமிழ் மொழி", ["தமிழ்", "மொழி"]),
        ("اللُّغَة العَرَبِيَّة", unicodedata.normalize("NFC", "اللُّغَة العَرَبِيَّة").split()),
        ("Добрый день, 한국어 문장", ["добрый", "день", "한국어", "문장"]),
        ("Cafe\u0301 \ufb01sh \uff23\uff21\uff34 hy\u00adphen", ["café", "fish", "cat", "hyphen"]),
        ("İstanbul Straße 🙂", ["istanbul", "straße"]),
    ],
)
def test_words_of_languages_written_with_spaces(text, words):
    assert Tokeniser().tokens(text) == words


def test_spans_point_into_the_original_text():
    text = "İİ the \ufb01ne Cafe\u0301!"
    spans = Tokeniser().spans(text)
    assert [text[start:end] for start, end, _ in spans] == ["İİ", "\ufb01ne", "Cafe\u0301"]
    assert [word for _, _, word in spans] == ["ii", "fine", "café"]


@settings(derandomize=True, database=None, deadline=None)
@given(st.text() | st.text("abTHE19_ .'"), st.booleans(), st.sampled_from([None, (1, 2)]))
def test_spans_and_tokens_agree(text, lowercase, char_ngrams):
    tokeniser = Tokeniser(lowercase=lowercase, char_ngrams=char_ngrams)
    spans = tokeniser.spans(text)
    assert [word for _, _, word in spans] == tokeniser.tokens(text)
    assert all(0 <= start < end <= len(text) for start, end, _ in spans)


def test_case_and_stop_words_are_settings():
    assert Tokeniser(lowercase=False).tokens("The Cat") == ["Cat"]
    assert Tokeniser(stop_words=None).tokens("The Cat") == ["the", "cat"]
    assert Tokeniser(stop_words=("Über",)).tokens("the über") == ["the"]


@pytest.mark.parametrize("text", ["今天天气很好我们去公园", "今日は天気がいいです", "วันนี้อากาศดีมาก"])
def test_text_without_spaces_gets_advice_that_works(text):
    with pytest.warns(UserWarning, match="char_ngrams"):
        Tokeniser().learn_vocabulary([text])
    assert len(Tokeniser(char_ngrams=(1, 2)).learn_vocabulary([text])) > 10


def test_segmented_chinese_needs_no_advice():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert len(Tokeniser().learn_vocabulary(["今天 天气 很好"])) == 3


def test_ngrams_keep_marks_on_their_letters_and_other_words_whole():
    assert Tokeniser(char_ngrams=(1, 2)).tokens("iPhone手机") == ["iphone", "手", "手机", "机"]
    assert Tokeniser(char_ngrams=(1, 1)).tokens("ดีมาก") == ["ดี", "ม", "า", "ก"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, ["ant", "bee", "cat", "dog"]),
        ({"min_df": 2}, ["bee", "cat"]),
        ({"max_df": 0.7}, ["ant", "bee", "dog"]),
        ({"max_words": 3}, ["ant", "bee", "cat"]),
    ],
)
def test_vocabulary_thresholds(options, words):
    vocabulary = Tokeniser(**options).learn_vocabulary(["cat bee dog", "cat bee", "cat ant"])
    assert vocabulary.tolist() == words
    assert vocabulary.dtype.kind == "U"


def test_a_larger_corpus_loses_its_rarest_and_commonest_words():
    texts = [f"everywhere once{i} class{i % 2}" for i in range(200)]
    assert Tokeniser().learn_vocabulary(texts).tolist() == ["class0", "class1"]


def test_counts_keep_every_row_and_the_vocabularys_order():
    texts = pd.Series(["dog cat dog", "", None, "unknown"])
    counts = Tokeniser().count(texts, np.array(["dog", "cat"]))
    assert isinstance(counts, csr_array)
    assert counts.toarray().tolist() == [[2, 1], [0, 0], [0, 0], [0, 0]]


def test_settings_survive_json():
    tokeniser = Tokeniser(stop_words={"b", "a"}, min_df=np.int64(2), char_ngrams=(1, 2))
    assert Tokeniser(**json.loads(json.dumps(asdict(tokeniser)))) == tokeniser


@pytest.mark.parametrize(
    "options",
    [
        {"stop_words": "french"},
        {"min_df": 0},
        {"max_df": 1.5},
        {"max_words": 0.5},
        {"char_ngrams": (2, 1)},
    ],
)
def test_a_bad_setting_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Tokeniser(**options)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("one string", "list"),
        (pd.DataFrame({"text": ["cat"]}), "one column"),
        ([3], "not int"),
        (["the 42", ""], "no words"),
        (["cat", "dog"], "lower min_df"),
    ],
)
def test_unusable_texts_are_refused(texts, message):
    with pytest.raises(ValueError, match=message):
        Tokeniser(min_df=2).learn_vocabulary(texts)
