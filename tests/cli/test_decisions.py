import io
from dataclasses import replace
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from chance import passes_on_some_draw
from scipy.special import logit
from scipy.stats import binomtest
from toy_texts import labelled_texts

import topyro
from topyro import interpret
from topyro.corpus.counts import check_counts
from topyro.corpus.duplicates import fingerprints

TEXTS, LABELS = labelled_texts()
THEMES = {"art": "paint", "law": "court", "sea": "wave"}
CHANGED = [row for row in range(40) if TEXTS[row].count(THEMES[LABELS[row]]) > 25][:4]
NOISY = LABELS.copy()
NOISY[CHANGED] = [{"art": "law", "law": "sea", "sea": "art"}[label] for label in LABELS[CHANGED]]


def frame(result):
    return pd.read_csv(io.StringIO(result.stdout), keep_default_na=False)


def with_sample(model, sureness, right, clusters=None):
    """The model, as if its held-out predictions had been this sure, and these of them right."""
    loaded, n = topyro.load(model), len(right)
    result = loaded.estimator_.result_
    logits = np.column_stack([logit(sureness), np.zeros(n), np.full(n, -50)])
    sample = replace(
        result.sample,
        logits=logits,
        targets=1 - right.astype(int),
        weights=np.ones(n),
        clusters=np.arange(n) if clusters is None else clusters,
    )
    loaded.estimator_.result_ = replace(result, sample=sample)
    return loaded


def test_the_deciding_words_are_those_whose_loss_costs_most(model):
    loaded = topyro.load(model)
    table = interpret.prediction_table(loaded, pd.Series([*TEXTS[:20], ""])[::-1], n_words=2)
    assert table.index.tolist() == list(range(20, -1, -1))
    assert table["words"][20] == ""
    n_first = 0
    for row in range(20):
        counts, best = loaded.count([TEXTS[row]]).toarray()[0], table["prediction"][row]
        used = np.flatnonzero(counts)
        without = counts * (np.arange(len(counts)) != used[:, None])
        column = loaded.classes_.tolist().index(best)
        left = loaded.estimator_.predict_log_proba(without)[:, column]
        n_first += loaded.vocabulary_[used[left.argmin()]] in table["words"][row]
        assert len(table["words"][row].split(", ")) <= 2
    assert n_first >= 18


def test_words_do_not_depend_on_how_many_documents_go_at_once(model, monkeypatch):
    loaded, texts = topyro.load(model), ["", *TEXTS[:6], "", ""]
    whole = interpret.prediction_table(loaded, texts, n_words=3)["words"]
    monkeypatch.setattr("topyro.interpret.decisions.words._ENTRIES_AT_ONCE", 300)
    assert interpret.prediction_table(loaded, texts, n_words=3)["words"].equals(whole)


def test_the_threshold_is_the_last_before_an_exact_test_fails(model):
    sureness = np.linspace(0.999, 0.5, 100)
    right = np.arange(100) % 2 + (np.arange(100) < 50) > 0
    found = interpret.precision_threshold(with_sample(model, sureness, right), 0.85)
    tests = np.array([binomtest(right[:n].sum(), n, 0.85, "greater").pvalue for n in range(1, 101)])
    n = 50 + np.argmax(tests[50:] > 0.1)
    assert 50 < n < 100
    expected = sureness[n - 1], n / 100, right[:n].mean()
    np.testing.assert_allclose((found.probability, found.share, found.precision), expected)


def test_copies_vouch_for_no_more_than_one_document_does(model):
    sureness, right = np.linspace(0.99, 0.9, 100), np.ones(100, bool)
    assert interpret.precision_threshold(with_sample(model, sureness, right), 0.95).share == 1
    copied = with_sample(model, sureness, right, np.arange(100) // 10)
    with pytest.warns(UserWarning, match="10 held-out .* 0.79 at most. .* it takes 45"):
        assert interpret.precision_threshold(copied, 0.95).share == 0


def test_new_documents_set_a_threshold_and_training_documents_do_not(model):
    loaded, (texts, labels) = topyro.load(model), labelled_texts(seed=1)
    expected = interpret.precision_threshold(loaded, 0.95, texts, labels)
    assert expected.share > 0.5
    with pytest.warns(UserWarning, match="120 of 240 documents are left out"):
        assert interpret.precision_threshold(loaded, 0.95, texts + TEXTS, [*labels, *LABELS]) == (
            expected
        )
    with pytest.raises(ValueError, match="were fitted on"):
        interpret.precision_threshold(loaded, 0.9, TEXTS, LABELS)
    loaded.estimator_.calibrate = False
    with pytest.raises(ValueError, match="no calibrated predictions"):
        interpret.precision_threshold(loaded, 0.9)


def test_predict_leaves_doubtful_and_empty_rows_undecided(run, model, table):
    texts, labels = labelled_texts(seed=1)
    rows = [*zip(texts, labels, strict=True), ("paint1 court1 wave1", "art"), ("zebra", "")]
    flags = ["--precision", 0.8, "--words", 2, "--label", "desk"]
    result = run("predict", model, table([("body", "desk"), *rows]), *flags)
    found, threshold = frame(result), interpret.precision_threshold(topyro.load(model), 0.8)
    decided = found["decided"].to_numpy()
    assert list(found) == ["prediction", "probability", "decided", "best_guess", "words"]
    assert decided.tolist() == (found["probability"] >= threshold.probability).tolist()
    assert not decided[-2:].any()
    assert found["prediction"].equals(found["best_guess"].where(decided, ""))
    precision = (found["prediction"][:120] == labels)[decided[:120]].mean()
    assert precision > 0.8
    assert f"Expect {threshold.share:.0%} of rows to be decided" in result.stderr
    assert f"Decided {decided.sum()} of 122 rows" in result.stderr
    assert f"Precision: {precision:.3f}" in result.stderr


def test_a_precision_out_of_reach_is_said_and_decides_nothing(run, fail, model, data):
    result = run("predict", model, data, "--precision", 0.99)
    assert "Warning: A precision of 0.99 is out of reach" in result.stderr
    assert set(frame(result)["prediction"]) == {""}
    for value in ("95", "1", "nan"):
        assert "precision" in fail("predict", model, data, "--precision", value)


def test_review_puts_changed_labels_first_and_names_the_confused_classes(run, quick_model, table):
    labels = [*NOISY[:-2], "", "lwa"]
    data = table([("id", "body", "desk"), *zip(range(120), TEXTS, labels, strict=True)])
    result = run("review", quick_model, data, "--keep", "id")
    found = frame(result)
    assert list(found)[:5] == ["row", "id", "label", "label_probability", "suggested"]
    assert (found["row"] == found["id"] + 2).all()
    assert found.iloc[0, 1:4].tolist() == [119, "lwa", 0]
    assert len(found) == 119
    assert found["label_probability"].is_monotonic_increasing
    first = found[1:5]
    assert set(first["id"]) == set(CHANGED)
    assert first["suggested"].tolist() == LABELS[first["id"]].tolist()
    assert [
        (row.suggested, row.words)
        for row in first.itertuples()
        if THEMES[row.suggested] not in row.words
    ] == []
    assert "1 of 120 documents have no label" in result.stderr
    pair = interpret.confused_pairs(found).iloc[0]
    assert f"confused:\n  {pair['first']} and {pair['second']}: " in result.stderr


def test_no_judge_has_seen_a_row_its_copy_or_its_group(model, monkeypatch):
    loaded, taught = topyro.load(model), []
    loaded.estimator_.set_params(init=topyro.load(model), class_weight="balanced")
    texts, labels = [*TEXTS, *TEXTS[:9], TEXTS[9] + " day1"], [*NOISY, *NOISY[:10]]
    prints, groups = fingerprints(check_counts(loaded.count(texts))), np.arange(130) // 2

    def fit(self, X, y, **options):
        assert self.init is self.class_weight is None
        taught.append(np.isin(prints, fingerprints(X)))
        vars(self).update(vars(loaded.estimator_))

    monkeypatch.setattr(topyro.LogisticLDA, "fit", fit)
    interpret.review(loaded, texts, labels, groups=groups, n_words=0)
    taught = np.array(taught)
    assert (taught.sum(axis=0) == 4).all()
    assert (taught[:, ::2] == taught[:, 1::2]).all()
    assert (taught[:, 9] == taught[:, 129]).all()


def test_coin_flips_get_no_suggestion_and_no_decision(run, quick_model, table, tmp_path):
    def check(rng):
        coin = rng.choice([*"abc"], 120)
        data, model = table([("text", "y"), *zip(TEXTS, coin, strict=True)]), tmp_path / "m"
        method = topyro.load(quick_model).estimator_.inference_
        with pytest.warns(UserWarning, match="no evidence that these texts predict"):
            topyro.TextModel(topyro.LogisticLDA(6, inference=method, random_state=0)).fit(
                TEXTS, coin
            ).save(model)
        result = run("review", model, data, "--label", "y")
        assert "There is no evidence that the model predicts these labels" in result.stderr
        assert "confused" not in result.stderr
        assert set(frame(result)["suggested"]) == set(frame(result)["words"]) == {""}
        result = run("predict", model, data, "--precision", 0.4)
        assert "no evidence that the model predicts the label" in result.stderr
        assert not frame(result)["decided"].any()

    passes_on_some_draw(check)


def test_the_model_itself_judges_only_rows_that_it_has_not_seen(run, fail, model, data, table):
    texts, labels = labelled_texts(seed=1)
    new = table([("body", "desk"), *zip(texts, labels, strict=True)])
    found, loaded = frame(run("review", model, new, "--unseen", "--top", 5)), topyro.load(model)
    own = loaded.predict_proba(texts)[range(120), np.searchsorted(loaded.classes_, labels)]
    np.testing.assert_allclose(found["label_probability"], np.sort(own)[:5], atol=1e-6)
    assert "Leave out --unseen" in fail("review", model, data, "--unseen", "-q")


@pytest.mark.parametrize(
    ("rows", "flags", "message"),
    [
        ([("body",), ("wave1",)], [], "Give --label"),
        ([("body", "desk"), ("wave1", "x")], [], "match none of the model's classes"),
        ([("body", "desk"), (TEXTS[0], "art"), (TEXTS[1], "sea")], [], "Too few independent"),
        ([("body", "desk"), ("wave1", "sea")], ["--group", "by"], "give --group a name"),
    ],
)
def test_review_names_what_it_lacks(fail, model, table, rows, flags, message):
    assert message in fail("review", model, table(rows), "-q", *flags)


def test_confused_pairs_adds_up_both_ways():
    table = pd.DataFrame({"label": [*"aabbbcc"], "suggested": [*"abaaaa", None]})
    assert interpret.confused_pairs(table).to_numpy().tolist() == [
        ["b", "a", 4, 3, 1],
        ["c", "a", 1, 1, 0],
    ]


@pytest.mark.slow
def test_a_workbook_goes_from_fit_to_report_and_its_cells_come_back(run, tmp_path):
    notes = ["=1+1", "Santé à Zürich", "+44 20", "@home", None, "-"]
    header = ["id", "opened", "note", "body", "desk"]
    rows = [
        [f"{n:05d}", datetime(2024, 1 + n % 12, 1 + n % 28), notes[n % 6], TEXTS[n], str(NOISY[n])]
        for n in range(120)
    ]
    workbook = openpyxl.Workbook()
    for row in [header, *rows[:7], [], [], *rows[7:]]:
        workbook.active.append(row)
    for cell in workbook.active["C"]:
        cell.data_type = "s" if cell.value else cell.data_type
    data, model, output = (tmp_path / name for name in ("in.xlsx", "m", "out.xlsx"))
    workbook.save(data)
    run("fit", data, "--text", "body", "--label", "desk", "--topics", 6, "-o", model)
    run("name", model, "--name", "1==Réclamations")
    for command, flags in (("predict", ["--row-numbers", "--proportions"]), ("review", [])):
        run(command, model, data, "--keep", "all", "--words", 2, *flags, "-o", output)
        sheet = openpyxl.load_workbook(output).active
        names, *found = sheet.values
        assert list(names[:6]) == ["row", *header]
        assert [list(row[1:6]) for row in sorted(found)] == rows
        assert sorted(row[0] for row in found) == [*range(2, 9), *range(11, 124)]
        assert not any(cell.data_type == "f" for row in sheet for cell in row)
        assert ("topic: =Réclamations" in names) == (command == "predict")
    run("report", model, data, "-o", tmp_path / "page.html")
    assert "Row 123" in (tmp_path / "page.html").read_text(encoding="utf-8")
