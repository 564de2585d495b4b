"""What a model of raw text tells apart, shows and is compared with."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import topyro
from topyro import LDA, LogisticLDA, PhraseTokeniser, TextModel, VariationalEM, interpret
from topyro.evaluation.baselines import svm_predictions
from topyro.interpret.fitted import unwrap
from topyro.interpret.report.documents.excerpts import excerpt
from topyro.text.function_words import function_words
from topyro.text.overlap import parts, without_repeats

QUICK = {"inference": VariationalEM(max_iter=10, tol=0), "random_state": 0}
# No language's list holds these.
FILLERS = ["zo", "ka", "mip", "ul"]
THEMES = {
    "bank": ["credit card", "loan", "fee", "rate", "cash", "debt", "strasse"],
    "sea": ["wave", "tide", "boat", "sail", "fish", "reef", "🌊", "海浪"],
}


def themed(n_documents=200):
    rng = np.random.default_rng(0)
    labels = list(THEMES) * (n_documents // 2)
    texts = [
        " ".join(f"{rng.choice(FILLERS)} {word}" for word in rng.choice(THEMES[label], 5))
        for label in labels
    ]
    return texts, labels


@pytest.fixture(scope="module")
def model():
    return TextModel(LogisticLDA(2, **QUICK)).fit(*themed())


@pytest.mark.parametrize(
    "pair", [("5G", "4G"), ("C++", "C"), ("is", "isn\u2019t"), ("👍", "👎"), ("好", "差")]
)
def test_texts_that_differ_in_one_token_are_told_apart(pair):
    texts = [f"we think this {token} today" for token in pair]
    model = TextModel(LogisticLDA(2, **QUICK)).fit(texts * 20, pair * 20)
    assert model.predict(texts).tolist() == list(pair)


@pytest.mark.parametrize("by", ["probability", "relevance", "frex"])
def test_topics_show_no_function_words_and_no_repeats(model, by):
    for _, words in interpret.top_words(model, 6, by).groupby("topic")["word"]:
        assert len(words) == 6
        assert set(words) <= {word for theme in THEMES.values() for word in theme} | {"海", "浪"}
        assert not any(parts(word) & set(words) for word in words)
    assert "credit card" in interpret.topic_table(model)["words"].str.cat()


def test_plain_lda_shows_no_function_words():
    model = TextModel(LDA(2, **QUICK)).fit(themed()[0])
    assert set(interpret.top_words(model, 6)["word"]).isdisjoint(FILLERS)


def test_all_words_and_a_model_of_counts_leave_nothing_out(model):
    table = interpret.top_words(model, 4, all_words=True)
    assert set(table["word"]) == set(FILLERS)
    pd.testing.assert_frame_equal(table, interpret.top_words(model.estimator_, 4))


def test_shown_words_survive_saving_and_wrapping(model, tmp_path):
    model.save(tmp_path / "model.topyro")
    counts = model.count(themed()[0])
    wrapped = TextModel.from_fitted(model.estimator_, model.tokeniser_, counts=counts)
    for other in (topyro.load(tmp_path / "model.topyro"), wrapped):
        pd.testing.assert_frame_equal(interpret.top_words(other), interpret.top_words(model))


def test_in_long_documents_function_words_are_those_that_do_not_burst():
    rng = np.random.default_rng(0)
    counts = np.hstack(
        [
            rng.poisson([9, 1, 0.2], (500, 3)),
            rng.poisson(3, (500, 30)) * (rng.random((500, 30)) < 0.1),
        ]
    )
    words = np.array([f"w{column}" for column in range(33)])
    assert function_words(counts, words).tolist() == ["w0", "w1", "w2"]


def test_a_word_gives_way_only_to_a_phrase_in_which_it_mostly_stands():
    words = np.array(["card", "angeles", "los", "los angeles", "card game", "酒", "酒店", "fee"])
    weights = np.array([20, 10, 10, 9, 8, 7, 6, 1.0])
    shown = words[without_repeats(words, weights, weights, 4)]
    assert shown.tolist() == ["card", "los angeles", "酒店", "fee"]


def test_an_explanation_shows_the_function_word_that_decides():
    texts = [f"it is {no}{word}" for word in ("good", "fun", "new") for no in ("", "not ")]
    model = TextModel(LogisticLDA(2, **QUICK)).fit(texts * 10, ["yes", "no"] * 30)
    table = interpret.explain(model, "It is NOT good", None, spans=True)
    words = table[table["kind"] == "word"].set_index("words")
    assert words.index[0] == "not"
    assert words["spans"][["not", "not good"]].tolist() == [[(6, 9)], [(6, 14)]]
    without = model.predict_proba(["it is, good"])[0, 0]
    assert words["probability_without"]["not"] == pytest.approx(without, abs=1e-4)
    with pytest.raises(ValueError, match="counts have no places"):
        interpret.explain(model, model.count(texts[:1]), spans=True)


def pieces_of(model, document):
    fitted = unwrap(model)
    counts, numbers = fitted.read([document])[0], np.arange(fitted.n_topics)
    return excerpt(fitted, document, counts, model.transform([document])[0], numbers, 4000)


@pytest.mark.parametrize(
    ("document", "marked"),
    [
        ("İ <b>Straße</b>, &#127754;, 大海浪, l&#111;an", "Straße &#127754; 海浪 l&#111;an"),
        ("🙂 CREDIT\nCard!", "CREDIT Card"),
        (["odd", "Loan", "!", "🌊"], "Loan 🌊"),
        ("x " * 1998 + "feeble", ""),
    ],
)
def test_excerpts_mark_the_right_characters(model, document, marked):
    pieces = pieces_of(model, document)
    text = document if isinstance(document, str) else " ".join(document)
    shown = "".join(piece if isinstance(piece, str) else piece[0] for piece in pieces)
    assert text.startswith(shown.removesuffix(" …"))
    marks = "".join(piece[0] for piece in pieces if not isinstance(piece, str))
    assert "".join(marks.split()) == "".join(marked.split())


@pytest.mark.parametrize(
    ("letters", "gap", "options"),
    [
        ("abcdef", " ", {"token_pattern": r"(?u)\b\w+\b"}),
        ("酒店不好很差", "", {"analyzer": "char"}),
    ],
)
def test_the_baseline_is_the_better_of_scikit_learns_two(letters, gap, options):
    rows = np.random.default_rng(0).choice(list(letters), (400, 12))
    texts = [gap.join(row) for row in rows]
    labels = np.array([gap.join(letters[:2]) in text for text in texts])
    split = texts[:200], labels[:200], texts[200:], labels[200:]
    words, bigrams = (
        make_pipeline(
            TfidfVectorizer(sublinear_tf=True, ngram_range=(1, n), **options), LinearSVC()
        )
        .fit(*split[:2])
        .score(*split[2:])
        for n in (1, 2)
    )
    found = svm_predictions(split[0], np.array(split[1]), split[2])
    assert max(np.mean(each == split[3]) for each in found) == bigrams > words


def test_the_baseline_does_not_share_the_models_tokeniser():
    texts, labels = ["it is good", "it is not good"] * 10, ["yes", "no"] * 10
    model = TextModel(LogisticLDA(2, **QUICK), PhraseTokeniser(stop_words=["not", "is"]))
    with pytest.warns(UserWarning, match="class"):
        model.fit(texts, labels)
    held_out = interpret.evaluate(model, [*texts, "odd"], [*labels, None], texts, labels)
    assert (held_out.accuracy, held_out.baseline_accuracy) == (0.5, 1)


def test_in_short_english_answers_the_common_subject_is_no_function_word():
    rng, words = (
        np.random.default_rng(0),
        np.array(["the", "would", "taxes", "ab", *map(str, range(200))]),
    )
    counts = sparse.csr_array(
        rng.random((300, 204)) < np.r_[0.9, 0.9, 0.3, 0.3, np.full(200, 0.01)], dtype=int
    )
    found = set(function_words(counts, words))
    assert {"the", "would", "ab"} <= found and "taxes" not in found
