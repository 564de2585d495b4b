import copy
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from chance import RISK, passes_on_some_draw
from numpy.testing import assert_allclose
from quick_models import CONSTRAINED, quick
from scipy import sparse, stats
from toy_data import labelled_counts

import topyro
from topyro import interpret
from topyro.corpus.counts import check_counts
from topyro.corpus.duplicates import fingerprints
from topyro.evaluation.cross_fitting import CrossFitted
from topyro.evaluation.signal import no_signal
from topyro.interpret.notebook import summary_html


def with_result(model, **changes):
    model = copy.copy(model)
    model.result_ = replace(model.result_, **changes)
    return model


def rows_aside(model, X):
    return pd.Index(fingerprints(check_counts(X))).get_indexer(model.result_.sample.fingerprints)


def test_each_class_earns_its_planted_topic_and_words(model):
    table = interpret.topic_table(model, 1).dropna(subset="class")
    themes = set(zip(table["class"], table["words"].astype(int) // 10, strict=True))
    # The other themes are shared, and one of their words may head a class's second topic.
    assert {each for each in themes if each[1] < 3} == {("art", 0), ("law", 1), ("sea", 2)}
    words = interpret.class_words(model, 3)
    assert set(words["evidence"]) == {"confirmed"}
    assert (words["word"].astype(int) // 10).tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    assert no_signal(model.result_.sample) is None


def test_word_shares_and_scores_are_those_of_the_unseen_documents(model, train):
    rows, first = rows_aside(model, train[0]), interpret.class_words(model).iloc[0]
    X, y = train[0][rows].toarray(), train[1][rows]
    shares, last = X[:, int(first["word"])] / X.sum(axis=1), model.result_.sample.blocks == 3
    assert_allclose(first["probability"], shares[last & (y == "art")].mean())
    assert_allclose(first["probability_elsewhere"], shares[last & (y != "art")].mean())
    right = model.classes_[model.result_.sample.logits.argmax(axis=1)] == y
    assert model.settings_["held_out_accuracy"] == pytest.approx(right.mean())


def test_coin_flips_own_nothing_and_the_report_says_so(train, tmp_path):
    def check(rng):
        with pytest.warns(topyro.NoSignalWarning):
            coin_model = quick("logistic-constrained").fit(train[0], rng.choice(3, 400))
        assert set(interpret.topic_table(coin_model)["status"]) <= {"shared", "unproven"}
        assert set(interpret.class_words(coin_model)["evidence"]) == {"not confirmed"}
        assert "no evidence that these texts predict the label" in summary_html(coin_model)
        page = interpret.write_report(coin_model, train[0][:3], path=tmp_path / "a")
        assert re.search(
            "(?s)no evidence that these.*been missed.*</header>", page.read_text("utf-8")
        )

    passes_on_some_draw(check)


def test_training_documents_are_known_in_any_order(model, train):
    order = np.random.default_rng(0).permutation(400)
    with pytest.warns(UserWarning, match="120 of 400 documents are left out"):
        table = interpret.effects(model, train[0][order], train[1][order])
    pd.testing.assert_frame_equal(table, interpret.effects(model))


@pytest.mark.filterwarnings("ignore:.*left out")
def test_a_difference_between_the_two_readers_is_no_effect(model, train):
    sample = model.result_.sample
    model = with_result(model, sample=replace(sample, proportions=np.eye(6)[[0] * 280]))
    X, new = sparse.vstack([train[0], labelled_counts(200, seed=1)[0]]), np.arange(600) >= 400
    late = np.random.default_rng(0).random(600) < np.where(new, 0.8, 0.2)
    for table in (
        interpret.effects(model, X, {"late": late}, "late"),
        interpret.effects(model, X, late),
    ):
        assert set(table["n_documents"]) == {480}
        assert table["p_adjusted"].min() > RISK
    with pytest.raises(ValueError, match="tells the training documents from the new"):
        interpret.effects(model, X, {"new": new}, "new")


def test_the_sample_knows_its_rows(model, train):
    assert model.result_.sample.rows.tolist() == rows_aside(model, train[0]).tolist()


@pytest.mark.filterwarnings("ignore::topyro.LeftOutWarning")
def test_the_words_beside_an_effect_are_those_of_the_topic_that_was_measured(
    model, train, tmp_path
):
    def themes(table):
        return [{int(word) // 10 for word in words.split(", ")} for words in table["words"][:6]]

    before = themes(interpret.effects(model, n_words=3))
    refitted = with_result(model, topics=np.roll(model.components_, 10, axis=1))
    # Words are ranked against the whole model's, so the last of them may change.
    for given in ((), train):
        after = themes(interpret.effects(refitted, *given, n_words=3))
        assert all(old & new for old, new in zip(before, after, strict=True))
    new = interpret.effects(refitted, *labelled_counts(200, seed=1), n_words=3)
    moved = [{(theme + 1) % 6 for theme in each} for each in before]
    assert all(old & now for old, now in zip(moved, themes(new), strict=True))
    page = interpret.write_report(refitted, *train, path=tmp_path / "a").read_text("utf-8")
    best = interpret.effects(refitted, n_words=3).nlargest(1, "low")["words"].item()
    assert best in page[: page.index("</header>")]


def test_another_method_needs_new_documents(train):
    model, new = quick("disc-em").fit(*train), labelled_counts(200, seed=1)
    table = interpret.topic_table(model)
    assert set(table["status"]) == {"not tested"}
    assert table["built_for"].tolist() == ["art", "law", "sea", None, None, None]
    with pytest.raises(ValueError, match="set no documents aside"):
        interpret.effects(model)
    with pytest.raises(ValueError, match="No document is left"):
        interpret.effects(model, *train)
    found = interpret.effects(model, *new)
    assert interpret.topic_table(model, effects=found)["class"].equals(table["built_for"])
    released = with_result(model, seen=None)
    with pytest.raises(ValueError, match="unseen=True"):
        interpret.effects(released, *new)
    pd.testing.assert_frame_equal(interpret.effects(released, *new, unseen=True), found)


def test_plain_lda_counts_every_document(train):
    model = quick("lda-em").fit(train[0])
    counts = sparse.csr_array(train[0], dtype=np.float32)
    given = counts, fingerprints(counts), np.ones(counts.shape[0], bool), None
    shares = CrossFitted.of(model.result_, *given).shares()
    law = train[1] == "law"
    table = interpret.effects(model, train[0], {"law": law}, "law")
    assert_allclose(table["estimate"], shares[law].mean(0) - shares[~law].mean(0), atol=1e-7)


def test_class_weights_stay_out_of_effects_and_sample_weights_count(train):
    weights = np.random.default_rng(0).uniform(0.5, 2, 400)
    model = quick("logistic-constrained", class_weight={"art": 5}).fit(*train, weights)
    rows, shares = rows_aside(model, train[0]), model.result_.sample.proportions
    rest = train[1][rows] != "law"
    expected = np.average(shares[rest], 0, weights[rows][rest])
    assert_allclose(
        interpret.effects(model).query("term == 'law'")["share_elsewhere"], expected, 1e-5
    )


def test_a_number_gets_a_slope_in_its_own_unit(train):
    y = 1000 + 50 * (train[1] == "art") + np.random.default_rng(0).normal(0, 10, 400)
    model = topyro.SupervisedLDA(6, inference=CONSTRAINED, random_state=0).fit(train[0], y)
    y, sample = y[rows_aside(model, train[0])], model.result_.sample
    slopes = [stats.linregress(y, shares).slope for shares in sample.proportions.T]
    assert_allclose(interpret.effects(model)["estimate"], slopes, atol=1e-7)
    assert sample.p_value < 1e-3
    assert no_signal(sample) is None


def test_six_groups_fit_and_say_that_little_can_be_tested(train):
    groups = np.char.add(train[1], (np.arange(400) % 2).astype(str))
    with pytest.warns(UserWarning, match="3 of the 6 groups were set aside"):
        model = quick("logistic-constrained").fit(*train, groups=groups)
    assert set(interpret.topic_table(model)["status"]) == {"too few documents"}
    assert model.score(*labelled_counts(seed=1)) > 0.8


def test_a_group_whose_labels_were_learnt_is_no_evidence(model, train):
    new, labels = labelled_counts(100, seed=9)
    first = np.setdiff1d(range(400), model.result_.sample.rows)[:1]
    documents, groups = sparse.vstack([train[0][first], new]), np.maximum(np.arange(101), 30)
    with pytest.warns(topyro.LeftOutWarning) as caught:
        table = interpret.effects(model, documents, [*train[1][first], *labels], groups=groups)
    assert "30 of 100" in str(caught[-1].message)
    assert set(table["n_documents"]) == {70}


def test_an_empty_topic_is_marked(model):
    emptied = with_result(model, class_topics=model.result_.class_topics * (np.arange(6) > 0))
    assert interpret.topic_table(emptied).loc[0, ["class", "status"]].tolist() == [None, "empty"]


def test_a_stream_leaves_no_stale_findings(model, train):
    streamed = copy.copy(model).set_params(inference=None).partial_fit(*train)
    assert set(interpret.topic_table(streamed)["status"]) == {"not tested"}
    with pytest.raises(ValueError, match="no record of its training documents"):
        interpret.effects(streamed, *train)


def test_findings_are_saved_and_checked(model, tmp_path):
    model.save(path := tmp_path / "model")
    pd.testing.assert_frame_equal(interpret.effects(topyro.load(path)), interpret.effects(model))
    sample = model.result_.sample
    for name, value in {
        "weights": -sample.weights,
        "members": sample.members[:, :2],
        "rows": sample.rows[1:],
        "reading": replace(sample.reading, top_words=sample.reading.top_words + 60),
        "proportions": 2 * sample.proportions,
        "words": replace(sample.words, columns=sample.words.columns + 60),
    }.items():
        with_result(model, sample=replace(sample, **{name: value})).save(path)
        with pytest.raises(topyro.ModelFileError, match=rf"sample\.{name}"):
            topyro.load(path)


def test_planted_topics_are_stable_and_shuffled_ones_are_not(model, train, compilations):
    table = interpret.stability(model, *train, n_refits=2)
    assert table["stability"].nlargest(3).min() >= 0.9
    assert not compilations
    shuffled = model.components_[:, np.random.default_rng(0).permutation(60)]
    table = interpret.stability(with_result(model, topics=shuffled), *train, n_refits=1)
    assert table["stability"].max() <= 0.6
    assert (table["stable_words"].str.count(r"\d+") == 10 * table["stability"]).all()
