import pickle

import numpy as np
import pandas as pd
import pytest
from quick_models import quick
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold
from toy_texts import labelled_texts

import topyro
from topyro import (
    LDA,
    LogisticLDA,
    PhraseTokeniser,
    TextModel,
    VariationalEM,
    diagnostics,
    interpret,
)
from topyro.estimators.text import with_seeds_cut

TEXTS, LABELS = labelled_texts()
QUICK = {"inference": VariationalEM(max_iter=5, tol=0), "random_state": 0}


@pytest.fixture(scope="module")
def model():
    return TextModel(LogisticLDA(6, **QUICK)).fit(iter(TEXTS), LABELS)


@pytest.mark.parametrize(
    "method", ["predict", "predict_proba", "predict_log_proba", "decision_function", "transform"]
)
def test_each_method_is_the_inner_models_on_the_counts(model, method):
    expected = getattr(model.estimator_, method)(model.count(TEXTS))
    np.testing.assert_array_equal(getattr(model, method)(pd.Series(TEXTS)), expected)


def test_it_learns_the_labels_and_names_the_words(model):
    assert model.score(*labelled_texts(seed=1)) > 0.8
    assert model.classes_.tolist() == ["art", "law", "sea"]
    words = [term for term in model.vocabulary_ if " " not in term]
    assert words == sorted(set(" ".join(TEXTS).split()))
    assert not hasattr(model.estimator, "result_")


def test_a_text_without_known_words_gets_the_prior(model):
    probabilities = model.predict_proba(["", "zebra", None])
    np.testing.assert_allclose(probabilities, [model.estimator_.class_prior_] * 3)


def test_pickle_keeps_the_fit_and_clone_drops_it(model):
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copy.predict_proba(TEXTS), model.predict_proba(TEXTS))
    with pytest.raises(NotFittedError):
        clone(model).predict(TEXTS)


def test_grid_search_reaches_the_estimator_and_the_tokeniser():
    grid = {"estimator__n_components": [6], "tokeniser__lowercase": [False]}
    search = GridSearchCV(TextModel(LogisticLDA(**QUICK)), grid, cv=2).fit(TEXTS, LABELS)
    assert search.best_estimator_.tokeniser_ == PhraseTokeniser(lowercase=False)
    assert len(search.best_estimator_.estimator_.components_) == 6
    assert search.best_score_ > 0.7


def test_nested_parameters_can_be_set_on_the_defaults():
    assert TextModel().set_params(estimator__n_components=3).estimator.n_components == 3
    with pytest.raises(ValueError, match="tokeniser__colour"):
        TextModel().set_params(tokeniser__colour=1)


def test_every_parameter_that_can_be_set_can_be_read():
    model = TextModel(LDA(**QUICK)).set_params(tokeniser__min_df=2, estimator__inference__tol=0.5)
    params = model.get_params()
    assert (params["tokeniser__min_df"], params["estimator__inference__tol"]) == (2, 0.5)


def test_a_measure_takes_a_text_model_and_texts(model):
    of_counts = diagnostics.perplexity(model.estimator_, model.count(TEXTS))
    assert diagnostics.perplexity(model, TEXTS) == pytest.approx(of_counts)


def test_plain_lda_transforms_but_does_not_classify():
    model = TextModel(LDA(6, **QUICK)).set_output(transform="pandas")
    assert is_classifier(TextModel())
    assert not is_classifier(model)
    assert not hasattr(model, "predict")
    assert model.fit_transform(iter(TEXTS)).shape == (len(TEXTS), 6)
    assert not hasattr(model, "classes_")


def test_a_new_fit_forgets_what_was_noted_about_the_old(model):
    copy = pickle.loads(pickle.dumps(model))
    copy.held_out_ = "stale"
    assert not hasattr(copy.fit(TEXTS, LABELS), "held_out_")


@pytest.mark.parametrize(
    ("model", "texts", "message"),
    [
        (TextModel(LogisticLDA), TEXTS, "an instance"),
        (TextModel(tokeniser="spacy"), TEXTS, "topyro.Tokeniser"),
        (TextModel(), "one text", "not a single string"),
        (TextModel(), np.ones((120, 3)), "not a single string or a table"),
    ],
)
def test_mistakes_are_named(model, texts, message):
    with pytest.raises((TypeError, ValueError), match=message):
        model.fit(texts, LABELS)


def test_the_posterior_scores_texts_and_warns_of_one_chain():
    model = TextModel(quick("disc-published")).fit(TEXTS, LABELS)
    with pytest.warns(UserWarning, match="one chain"):
        data = model.to_arviz(TEXTS[:7], LABELS[:7])
    assert data.log_likelihood["label"].shape[2] == 7
    assert set(data.posterior["word"].values) <= set(model.vocabulary_)


def test_a_model_with_the_users_tokeniser_says_what_to_load_it_with(tmp_path):
    texts, path = [text.replace(" ", "|") for text in TEXTS], tmp_path / "own.topyro"

    def cut(text):
        return text.split("|")

    model = TextModel(LogisticLDA(6, **QUICK), cut).fit(texts, LABELS)
    with pytest.warns(UserWarning, match=r"load\(path, tokeniser="):
        model.save(path)
    with pytest.raises(topyro.ModelFileError, match=r"cut.*load\(path, tokeniser="):
        topyro.load(path)
    with pytest.raises(topyro.ModelFileError, match="other tokens"):
        topyro.load(path, tokeniser=str.split)
    loaded = topyro.load(path, tokeniser=cut)
    np.testing.assert_array_equal(loaded.predict_proba(texts), model.predict_proba(texts))


def test_lists_of_tokens_do_as_their_texts(model):
    lists = [text.split() for text in TEXTS]
    from_lists = clone(model).fit(lists, LABELS)
    np.testing.assert_array_equal(from_lists.predict_proba(lists), model.predict_proba(TEXTS))
    pd.testing.assert_frame_equal(
        interpret.explain(from_lists, lists[:1]), interpret.explain(model, TEXTS[0])
    )


def test_a_stream_warns_of_the_share_of_words_that_it_drops():
    model = TextModel(LogisticLDA(6, **QUICK)).partial_fit(TEXTS, LABELS, classes=np.unique(LABELS))
    before, hidden = model.estimator_.components_, model.function_words_
    with pytest.warns(UserWarning, match="25.0% of this batch's words .*'zebra'"):
        model.partial_fit(["wave1 wave2 wave3 zebra"], ["sea"])
    assert not np.array_equal(model.estimator_.components_, before)
    assert model.function_words_ is hidden
    assert model.score(TEXTS, LABELS) > 0.8


def test_a_stream_can_be_given_its_vocabulary(recwarn):
    vocabulary = [*PhraseTokeniser().learn_vocabulary(TEXTS), "zebra"]
    model = TextModel(LDA(6, **QUICK)).partial_fit(TEXTS, vocabulary=vocabulary)
    assert model.partial_fit(["zebra wave1"]).vocabulary_.tolist() == vocabulary
    assert not [each for each in recwarn if "dropped" in str(each.message)]
    with pytest.raises(ValueError, match="column 0 is 'zebra'"):
        model.partial_fit(TEXTS, vocabulary=vocabulary[::-1])


def test_a_table_of_other_words_is_refused(model):
    table = pd.DataFrame(model.count(TEXTS[:1]).toarray(), columns=model.vocabulary_[::-1])
    with pytest.raises(ValueError, match="vocabulary is not the model's"):
        interpret.explain(model, table)


@pytest.mark.parametrize(
    ("tokeniser", "seed", "terms"),
    [
        (None, "服务员", ["服务", "务员"]),
        (PhraseTokeniser(char_ngrams=(1, 3)), "服务员", ["服务员"]),
        (None, "Credit card FEE", ["credit card", "card fee"]),
        (None, "IŞIK", ["işik"]),
        (topyro.Tokeniser(char_ngrams=(1, 2)), "the credit card", ["credit", "card"]),
        (None, "credit card theft", ["credit card theft"]),
    ],
)
def test_seed_words_are_cut_as_the_text_is(tokeniser, seed, terms):
    tokeniser = tokeniser or PhraseTokeniser()
    vocabulary = tokeniser.learn_vocabulary(["服务员很好 ışık credit card fee"] * 2)
    cut = with_seeds_cut(LDA(seed_words={"a": seed}), tokeniser, vocabulary)
    assert cut.seed_words == {"a": terms}


def test_a_fit_takes_a_seed_of_three_characters():
    texts = [f"{text} 服务员" if row % 3 else text for row, text in enumerate(TEXTS)]
    model = TextModel(LDA(6, seed_words={"Staff": ["服务员"]}, **QUICK)).fit(texts)
    assert model.estimator_.topic_names_.names[0] == "Staff"
    assert model.estimator.seed_words == {"Staff": ["服务员"]}


def test_a_search_routes_groups_covariates_and_weights(monkeypatch):
    calls = []

    def recording(method, result):
        def record(self, X, y, sample_weight=None, *, groups=None, covariates=None, **options):
            calls.append((method, X.shape[0], sample_weight, groups, covariates))
            self.vocabulary_ = getattr(self, "vocabulary_", options.get("vocabulary"))
            return result or self

        monkeypatch.setattr(LogisticLDA, method, record)

    recording("fit", None)
    recording("score", 1.0)
    monkeypatch.setattr(LogisticLDA, "classes_", np.unique(LABELS), raising=False)
    rows = np.arange(len(TEXTS))
    given = {"groups": rows // 10, "covariates": pd.DataFrame({"row": rows}), "sample_weight": rows}
    with config_context(enable_metadata_routing=True):
        model = TextModel().set_fit_request(sample_weight=True)
        model.set_score_request(sample_weight=True)
        GridSearchCV(model, {"tokeniser__min_df": [2]}, cv=GroupKFold(2)).fit(
            TEXTS, LABELS, **given
        )
    assert [call[:2] for call in calls] == [("fit", 60), ("score", 60)] * 2 + [("fit", 120)]
    for method, _, weights, groups, covariates in calls:
        np.testing.assert_array_equal(covariates["row"], weights)
        assert method == "score" or (groups == weights // 10).all()
