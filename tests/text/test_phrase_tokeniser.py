import json
from dataclasses import asdict
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from topyro import PhraseTokeniser, Tokeniser

WORDS = PhraseTokeniser(max_phrases=0)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("I can't, can\u2019t or can", "i can't can't or can"),
        ("5G 401k C++ C++11 C# .NET (.NET) 3.5 A+", "5g 401k c++ c++11 c# .net .net 3.5 a+"),
        ("The end.Next #tag 1+2 mod_rewrite", "the end next tag 1 2 mod_rewrite"),
        ("ok👍🏽👍 ❤️❤ 👩‍🔬 🇫🇷🇩🇪 Acme™", "ok 👍🏽 👍 ❤ ❤ 👩‍🔬 🇫🇷 🇩🇪 acme"),
        ("Straße STRASSE İstanbul \ufb01sh Cafe\u0301", "strasse strasse istanbul fish café"),
        ("ΛΟΓΟΣ λογος λογοσ", "λογος λογος λογος"),
        (
            "ışık Işık IŞIK οδός ΟΔΟΣ ещё еще ştiţi știți",
            "işik işik işik οδος οδος еще еще ştiți ştiți",
        ),
        ("★★ ♪ ♞ ☆ ©", "★ ★ ♪ ♞"),
        ("l'homme qu\u2019il aujourd'hui", "l' homme qu' il aujourd'hui"),
        ("हिन्दी भाषा 한국어", "हिन्दी भाषा 한국어"),
        ("iPhone手机。好", "iphone 手 手机 机 好"),
        ("ดีมา", "ดี ดีม ม มา า"),
        ("<p class='x'>caf&eacute;<br/>isn&#39;t</p>&nbsp;&amp;quot;", "café isn't"),
        ("a&lt;br /&gt;b<!-- no --><script>var c</script>", "a b"),
        ("List<String> if a<b and c>d", "list string if a b and c d"),
        ("see https://a.org/b?c=d, www.e.org 看http://f.cn好", "see 看 好"),
        ("x" * 51 + " short", "short"),
    ],
)
def test_words(text, words):
    assert WORDS.tokens(text) == words.split()


def test_phrases_are_written_as_in_the_text_and_stop_at_punctuation():
    terms = PhraseTokeniser().tokens("Not  good, e-mail <br> Node.js")
    assert terms == ["not", "not good", "good", "e", "e-mail", "mail", "node", "node.js", "js"]


def test_short_texts_keep_every_word_and_each_repeated_pair():
    texts = ["credit card", "my credit card", "card"] * 2 + ["lost card"]
    counts, vocabulary = PhraseTokeniser().learn_and_count(texts)
    assert vocabulary.tolist() == ["card", "credit", "credit card", "lost", "my", "my credit"]
    assert counts.toarray()[1].tolist() == [1, 1, 1, 0, 1, 1]


def test_long_texts_keep_only_their_best_phrases():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{n}" for n in rng.integers(150, size=200)) for _ in range(100)]
    texts = [text + " credit card" * (row % 2) for row, text in enumerate(texts)]
    counts, vocabulary = PhraseTokeniser().learn_and_count(texts)
    assert "credit card" in vocabulary
    assert counts.nnz <= 1.03 * WORDS.learn_and_count(texts)[0].nnz
    best = PhraseTokeniser(max_phrases=1).learn_vocabulary(texts)
    assert [term for term in best if " " in term] == ["credit card"]


def test_pairs_that_meet_by_chance_do_not_push_words_out_of_a_full_vocabulary():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{n}" for n in rng.integers(10, size=8)) for _ in range(1000)]
    texts = [
        f"{text} rare{row % 50}" + " credit card" * (row % 2) for row, text in enumerate(texts)
    ]
    terms = PhraseTokeniser(max_words=80).learn_vocabulary(texts)
    assert {"credit card", *WORDS.learn_vocabulary(texts)} <= set(terms)


@pytest.mark.parametrize(
    ("options", "terms"),
    [
        ({"min_df": 3}, ["cat"]),
        ({"max_df": 0.7}, ["ant", "bee", "cat bee", "dog"]),
        ({"max_words": 2}, ["bee", "cat"]),
        ({"max_words": 3}, ["bee", "cat", "cat bee"]),
    ],
)
def test_vocabulary_thresholds(options, terms):
    texts = ["cat bee dog", "cat bee", "cat ant"]
    assert PhraseTokeniser(**options).learn_vocabulary(texts).tolist() == terms


@pytest.mark.parametrize(
    ("stop_words", "text", "terms"),
    [
        (["STRASSE", "Don\u2019t"], "a Straße b don't", ["a", "b"]),
        (["as well"], "x as well as y", ["x", "as", "as y", "y"]),
        (["的", "我们"], "我们的酒店我", ["酒", "酒店", "店", "店我", "我"]),
        ("english", "It isn't the credit card", ["credit", "credit card", "card"]),
    ],
)
def test_stop_words_are_folded_and_hold_inside_phrases(stop_words, text, terms, recwarn):
    tokeniser = PhraseTokeniser(stop_words=stop_words)
    assert tokeniser.tokens(text) == terms
    assert tokeniser.learn_vocabulary([text, text]).tolist() == sorted(terms)
    assert not recwarn.list


def test_stop_words_that_cannot_match_are_named():
    with pytest.warns(UserWarning, match="2 of the stop words .*'', 'hello!'"):
        PhraseTokeniser(stop_words=["hello!", "", "fine"]).learn_vocabulary(["hello there"])


def test_tokens_of_the_user_are_folded_but_not_cut():
    documents = [["New York", "!", "酒店"], ["new", "york"], [], ["new", "york"]]
    counts, vocabulary = PhraseTokeniser(stop_words=["!"]).learn_and_count(documents)
    assert vocabulary.tolist() == ["new", "new york", "york", "酒店"]
    assert counts.toarray().tolist() == [[0, 1, 0, 1], [1, 1, 1, 0], [0] * 4, [1, 1, 1, 0]]


def test_a_function_may_give_objects_and_rewritten_tokens():
    def lemmas(text):
        return (SimpleNamespace(text={"is": "be"}.get(word, word)) for word in text.split(" "))

    spans = PhraseTokeniser(tokeniser=lemmas, max_phrases=0).spans("İt is  a robe")
    assert spans == [(0, 2, "it"), (2, 2, "be"), (7, 8, "a"), (9, 13, "robe")]


@pytest.mark.parametrize("function", [str.lower, len, lambda text: [1]])
def test_a_function_that_gives_no_tokens_is_named(function):
    with pytest.raises(TypeError, match="tokeniser must return"):
        PhraseTokeniser(tokeniser=function).learn_vocabulary(["a b"])


def test_a_setting_that_lists_of_tokens_bypass_is_named():
    with pytest.warns(UserWarning, match="char_ngrams has no effect"):
        PhraseTokeniser(char_ngrams=(1, 3)).learn_vocabulary([["a"]])


def polars_column(values):
    return pytest.importorskip("polars").Series(values)


COLUMNS = [pd.Series, pa.array, lambda values: pa.chunked_array([values]), polars_column]


@pytest.mark.parametrize("column", COLUMNS)
@pytest.mark.parametrize(
    ("tokeniser", "values"),
    [
        (Tokeniser(), ["dog cat dog", None]),
        (WORDS, ["dog cat dog", None]),
        (WORDS, [["dog", "cat", "dog"], None]),
    ],
)
def test_columns_of_other_libraries(column, tokeniser, values):
    assert tokeniser.count(column(values), ["dog", "cat"]).toarray().tolist() == [[2, 1], [0, 0]]


@pytest.mark.parametrize("tokeniser", [Tokeniser(), WORDS])
@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"first": "a cat"}, "not a dict"),
        ({"a cat"}, "not a set"),
        (pa.table({"text": ["a cat"]}), "one column"),
        ([[1, 0]], "must hold strings"),
        (["...", ""], "no words"),
    ],
)
def test_unusable_texts_are_refused(tokeniser, texts, message):
    with pytest.raises(ValueError, match=message):
        tokeniser.learn_vocabulary(texts)


@pytest.mark.parametrize(
    "options",
    [{"max_phrases": -1}, {"max_phrases": 0.5}, {"char_ngrams": (1, 2), "tokeniser": len}],
)
def test_a_bad_setting_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        PhraseTokeniser(**options)


def test_settings_survive_json():
    tokeniser = PhraseTokeniser(stop_words={"b", "a"}, max_phrases=np.int64(2))
    assert PhraseTokeniser(**json.loads(json.dumps(asdict(tokeniser)))) == tokeniser
