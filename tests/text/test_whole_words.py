"""Topics and classes are described by whole content words, in any language."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from topyro import LogisticLDA, PhraseTokeniser, TextModel, VariationalEM, interpret
from topyro.text.filler import filler
from topyro.text.fragments import fragments
from topyro.text.long_words import learn_long_words

JAPANESE = [
    ["バッテリー", "充電器", "スマートフォン", "画面", "カメラ", "問い合わせ", "故障"],
    ["レストラン", "朝食", "駐車場", "スタッフ", "温泉", "ドア", "持ち帰り"],
]
CHINESE = [
    ["服务员", "卫生间", "早餐", "餐厅", "香格里拉", "隔音", "停车场"],
    ["笔记本", "键盘", "屏幕", "摄像头", "电池", "性价比", "散热"],
]
GLUE = {"ja": ["が", "の", "を", "は", "です。", "でした。"], "zh": [*"的了很是也都和就，。"]}  # noqa: RUF001


def written(themes, glue, n=240):
    rng = np.random.default_rng(0)
    labels = np.arange(n) % 2
    texts = [
        "".join(word + rng.choice(glue) for word in rng.choice(themes[label], 6))
        for label in labels
    ]
    return texts, labels


def by_class(texts, labels, **options):
    """A model whose two topics are the classes' own word frequencies."""
    method = VariationalEM(max_iter=1, tol=0)
    model = TextModel(LogisticLDA(2, inference=method, calibrate=False, random_state=0, **options))
    counts = model.fit(texts, labels).count(texts)
    totals = np.array([counts[labels == label].sum(axis=0) + 0.01 for label in (0, 1)])
    model.estimator_.result_ = replace(
        model.estimator_.result_,
        topics=totals / totals.sum(axis=1, keepdims=True),
        class_topics=np.diag(totals.sum(axis=1)),
    )
    return model


@pytest.mark.slow
@pytest.mark.parametrize(("themes", "language"), [(JAPANESE, "ja"), (CHINESE, "zh")])
def test_topics_and_classes_show_whole_words(themes, language):
    model = by_class(*written(themes, GLUE[language]))
    for label, theme in enumerate(themes):
        assert set(interpret.top_words(model, 7, topics=label)["word"]) == set(theme)
        words = interpret.class_words(model, 7)
        assert set(words["word"][words["class"] == label]) == set(theme)
    row = interpret.explain(model, themes[0][0], None, spans=True).set_index("kind").loc["word"]
    assert row.set_index("words")["spans"][themes[0][0]] == [(0, len(themes[0][0]))]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("部屋は広かったですが駐車場が狭くて", ["広かった", "駐車場", "狭くて"]),
        ("カスタマーサポートに問い合わせをしました", ["カスタマーサポート", "問い合わせ"]),
        ("料理が美味しかったので返金してください", ["美味しかった"]),
        ("二重に引き落とされたので確認をお願いします", ["引き落とされた"]),
        ("ﾎﾃﾙ ロビー", ["ホテル", "ロビー"]),
    ],
)
def test_japanese_words_are_terms_beside_the_n_grams(text, words):
    terms = PhraseTokeniser().tokens(text)
    assert [term for term in terms if len(term) > 2] == words
    short = PhraseTokeniser(char_ngrams=(1, 2)).tokens(text)
    assert [term for term in terms if len(term) <= 2] == short


def test_long_chinese_words_are_learnt_and_counted_again_alike():
    texts, _ = written(CHINESE, GLUE["zh"])
    assert learn_long_words(texts) == {word for each in CHINESE for word in each if len(word) > 2}
    counts, vocabulary = PhraseTokeniser().learn_and_count(texts)
    assert (counts != PhraseTokeniser().count(texts, vocabulary)).nnz == 0
    assert counts[:, vocabulary == "服务员"].sum() == "".join(texts).count("服务员")
    assert PhraseTokeniser().count(["服务 员", "服务员"], ["服务员"]).toarray().tolist() == [
        [0],
        [1],
    ]
    assert PhraseTokeniser(stop_words=["员"]).count(["服务员"], ["服务员"]).nnz == 0


def test_a_users_own_tokens_are_never_fragments():
    assert (
        fragments({"服务": 50, "服务员": 60, "おいしい": 30, "酒店": 90, "酒": 5, "店": 4}) == set()
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I didn't see his son die in the war, so they're sad", "i didn't his in the so they're"),
        ("Il a vu son fils et l'enfant de la guerre", "il a son et l' de la"),
        (
            "Er war mit seiner Katze in der Stadt und sie aß die Maus",
            "er war mit in der und sie die",
        ),
        ("oil price rise hits war economy as son of king opens new port near big old town", ""),
    ],
)
def test_filler_is_that_of_the_language_of_the_corpus(text, expected):
    uses = Counter(PhraseTokeniser(max_phrases=0).tokens(text))
    content = {f"word{number}": 1 for number in range(20)}
    assert filler(uses | Counter(content)) == set(expected.split())


@pytest.mark.slow
@pytest.mark.parametrize("share", ["auto", 0.3])
@pytest.mark.parametrize("small", [("not", "his", "the", "a"), ("nicht", "sein", "der", "ein")])
def test_filler_that_tells_classes_apart_follows_the_content_words(small, share):
    rng, labels = np.random.default_rng(0), np.arange(300) % 2
    texts = [
        ", ".join(
            f"{rng.choice(small[2 * label :])}, {'xy'[label]}word{number}"
            for number in rng.integers(12, size=8)
        )
        for label in labels
    ]
    model = by_class(texts, labels, estimation_share=share)
    tables = [interpret.top_words(model, 9, topics=0)]
    tables += [interpret.class_words(model, 9).query("`class` == 0")] * (share == "auto")
    for table in tables:
        assert table["word"][:7].str.startswith("xword").all()
        assert set(table["word"][7:]) == set(small[:2])
    assert not set(small) & set(interpret.class_words(model).query("rank < 3")["word"])
