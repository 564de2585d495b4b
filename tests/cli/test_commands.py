import io
import re
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file
from sklearn.utils import Bunch
from toy_data import labelled_counts
from toy_texts import WORDS, labelled_texts

import topyro
from topyro import datasets, interpret
from topyro.cli import command_line

TEXTS, LABELS = labelled_texts()


def frame(result):
    return pd.read_csv(io.StringIO(result.stdout), keep_default_na=False)


def test_fit_prints_the_held_out_score_that_it_keeps(fitting, model):
    loaded = topyro.load(model)
    assert fitting.stdout.startswith(f"Held-out accuracy: {loaded.held_out_.accuracy:.3f}")
    assert loaded.held_out_.accuracy > 0.75
    sample, texts = loaded.estimator_.result_.sample, np.array(TEXTS, object)
    assert loaded.held_out_.n_documents == len(sample.rows) >= 24
    assert loaded.held_out_.accuracy == pytest.approx(sample.accuracy)
    aside = np.isin(np.arange(120), sample.rows)
    others = interpret.evaluate(loaded, texts[~aside], LABELS[~aside], texts[aside], LABELS[aside])
    assert loaded.held_out_.baseline_accuracy == others.baseline_accuracy
    assert re.findall(r"Fitting LogisticLDA on (\d+)", fitting.stderr) == ["120"]


@pytest.mark.slow
@pytest.mark.parametrize("flags", [["--topics", 6], ["--model", "disc"]])
def test_held_out_is_the_share_that_is_set_aside(run, data, tmp_path, flags):
    for share, n_aside in ((0.4, 48), (0, 60)):
        given = ["--text", "body", "--label", "desk", "--held-out", share, *flags]
        printed = run("fit", data, *given, "-o", tmp_path / "m").stdout
        assert set(interpret.effects(topyro.load(tmp_path / "m"))["n_documents"]) == {n_aside}
        assert (f"on {n_aside} documents" in printed) == ("Held-out" in printed) == bool(share)


def test_the_saved_model_is_the_one_python_fits_on_all_rows(model):
    expected = topyro.TextModel(topyro.LogisticLDA(6, random_state=0)).fit(TEXTS, LABELS)
    found = topyro.load(model).estimator_.components_
    np.testing.assert_array_equal(found, expected.estimator_.components_)


@pytest.mark.slow
def test_a_deciding_function_word_is_kept_and_the_baseline_reads_raw_text(run, table, tmp_path):
    texts = [f"the {text} {'is not good' if n % 2 else 'is good'}" for n, text in enumerate(TEXTS)]
    labels = np.array(["for", "against"] * 60)
    flags = [table([("text", "y"), *zip(texts, labels, strict=True)]), "--label", "y"]
    run("fit", *flags, "--topics", 6, "--held-out", 0, "-o", tmp_path / "m")
    loaded = topyro.load(tmp_path / "m")
    assert {"not", "not good"} < set(loaded.vocabulary_)
    words = interpret.class_words(loaded).query("`class` == 'against'")["word"].tolist()
    assert len([word for word in words if "not" in word.split()]) in (1, 2)
    assert "not" in words[0]
    assert not {"not", "not good"} <= set(words)
    flags += ["--held-out", 0.2, "--stop-words", "english"]
    printed = run("fit", *flags, "--topics", 6, "-o", tmp_path / "m")
    assert "not" not in topyro.load(tmp_path / "m").vocabulary_
    assert float(re.search(r"linear SVM: ([\d.]+)", printed.stdout)[1]) > 0.9
    assert topyro.load(tmp_path / "m").held_out_.accuracy < 0.85


def test_predict_gives_a_row_for_each_row_by_the_remembered_column(run, model, table):
    texts = [TEXTS[0], "", "zebra", TEXTS[1]]
    result = run("predict", model, table([("id", "Body"), *enumerate(texts)]))
    loaded, found = topyro.load(model), frame(result)
    assert list(found) == ["prediction", "probability"]
    assert found["prediction"].tolist() == loaded.predict(texts).tolist()
    np.testing.assert_allclose(found["probability"], loaded.predict_proba(texts).max(1), atol=1e-6)
    assert result.stderr.startswith("Warning: 2 of 4 documents hold none of the model's words")
    assert "get the most common class: rows 3, 4." in result.stderr


def test_predictions_lead_back_to_the_rows_of_a_spreadsheet(run, model, table):
    rows = [["Export"], [], ["id", "body"], [1, "court1\ncourt2"], [], [2, "wave1"]]
    assert frame(run("predict", model, table(rows), "--row-numbers"))["row"].tolist() == [4, 6]


def test_a_workbook_holds_what_the_csv_does(run, model, data, tmp_path):
    for command, as_csv in [(["predict", model, data], []), (["topics", model], ["--csv"])]:
        run(*command, "-o", tmp_path / "out.xlsx")
        found = pd.read_excel(tmp_path / "out.xlsx", keep_default_na=False)
        pd.testing.assert_frame_equal(found, frame(run(*command, *as_csv)), rtol=1e-12, atol=0)


@pytest.mark.parametrize("command", ["predict", "report"])
def test_labels_that_match_no_class_get_a_warning(command, run, model, table, tmp_path):
    data = table([("body", "desk"), *zip(TEXTS[:4], ["3", "3", "law", ""], strict=True)])
    warning = run(command, model, data, "--label", "desk", "-o", tmp_path / "out").stderr
    assert "Warning: 2 of 3 labels match none of the model's classes" in warning
    assert "'3'. The classes are 'art', 'law', 'sea'." in warning


def test_predict_adds_classes_topics_and_accuracy_on_request(run, model, data, tmp_path):
    output = tmp_path / "out.csv"
    flags = ["--label", "desk", "--all-classes", "--proportions", "-q"]
    result = run("predict", model, data, *flags, "-o", output)
    found, loaded = pd.read_csv(output), topyro.load(model)
    assert result.stderr == f"Accuracy: {loaded.score(TEXTS, LABELS):.3f} (on 120 documents)\n"
    assert list(found)[2:6] == ["probability_art", "probability_law", "probability_sea", "topic_0"]
    np.testing.assert_allclose(found.iloc[:, 2:5], loaded.predict_proba(TEXTS), atol=1e-6)
    np.testing.assert_allclose(found.iloc[:, 5:], loaded.transform(TEXTS), atol=1e-6)


def test_topics_lists_every_topic_once_under_its_class(run, true_model):
    printed = run("topics", true_model, "-n", 3).stdout
    assert sorted(re.findall(r"^ +(\d) ", printed, re.MULTILINE)) == list("012345")
    assert re.search(r"^law\n.*court\d, court\d, court\d$", printed, re.MULTILINE)
    found = frame(run("topics", true_model, "--by", "probability", "-n", 1, "--csv"))
    loaded = topyro.load(true_model)
    best = loaded.vocabulary_[loaded.estimator_.components_.argmax(axis=1)]
    assert found["words"].tolist() == best.tolist()


def test_report_needs_no_column_flags(run, model, data, tmp_path):
    run("report", model, data, "-o", tmp_path / "page.html", "--title", "Three desks")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "Three desks" in page
    assert "court1" in page
    assert '"row":0,"name":"Row 2"' in page


def test_topics_lists_ratings_by_value(run, true_model, tmp_path):
    changed = topyro.load(true_model)
    changed.estimator_.classes_ = np.array(["10", "2,5", "9"])
    changed.save(tmp_path / "changed")
    printed = run("topics", tmp_path / "changed").stdout
    assert re.findall(r"^\d.*", printed, re.MULTILINE) == ["2,5", "9", "10"]


def test_labels_cannot_drive_the_terminal_or_a_spreadsheet(run, true_model, data, tmp_path):
    changed = topyro.load(true_model)
    changed.estimator_.classes_ = np.array(["-1", "=cmd()", "\x1b[2Jsea"])
    changed.save(tmp_path / "changed")
    assert "\\x1b[2Jsea" in run("topics", tmp_path / "changed").stdout
    predictions = frame(run("predict", tmp_path / "changed", data, "--text", "body"))["prediction"]
    assert {"-1", "'=cmd()"} < set(predictions)


def test_a_folder_needs_no_flags_and_its_files_are_named(run, tmp_path):
    for number, (text, label) in enumerate(zip(TEXTS, LABELS, strict=True)):
        (tmp_path / "in" / label).mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / label / f"{number}.txt").write_text(text)
    fit = run("fit", tmp_path / "in", "--topics", 6, "--held-out", 0, "-q", "-o", tmp_path / "m")
    assert fit.stdout == ""
    found = frame(run("predict", tmp_path / "m", tmp_path / "in"))
    assert (found["file"].str[:3] == found["prediction"]).mean() > 0.8


def test_rows_without_a_label_and_a_class_of_one_are_kept(run, table, tmp_path):
    labels = ["rare", *[""] * 19, *LABELS[20:]]
    data = table(zip(labels, TEXTS, strict=True))
    flags = ["--text", 2, "--label", 1, "--no-header", "--model", "disc", "--class-topics", 1]
    result = run("fit", data, *flags, "--shared-topics", 2, "-o", tmp_path / "m")
    assert "Warning: 19 of 120 documents have no label" in result.stderr
    assert "Warning: Too few documents to learn a class from: 'rare' (1)." in result.stderr
    loaded = topyro.load(tmp_path / "m")
    assert loaded.classes_.tolist() == ["art", "law", "rare", "sea"]
    assert loaded.estimator_.topic_classes_.tolist() == [*loaded.classes_, None, None]
    assert loaded.columns_ == {"text": 2, "label": 1}


def test_a_file_too_small_to_split_is_still_fitted(run, table, tmp_path):
    rows = [("text", "y"), *zip([" ".join(WORDS), *TEXTS[:2]], "abc", strict=True)]
    result = run("fit", table(rows), "--label", "y", "--topics", 6, "-o", tmp_path / "m")
    assert "too few documents" in result.stdout
    assert "Warning: 3 of the 3 classes have only one document" in result.stderr
    assert not hasattr(topyro.load(tmp_path / "m"), "held_out_")


def test_counts_give_a_bare_estimator_and_lda_gives_proportions(run, fail, data, tmp_path):
    counts, model = labelled_counts()[0], tmp_path / "m"
    dump_svmlight_file(counts.toarray(), np.zeros(120), str(tmp_path / "in.svm"))
    (tmp_path / "words").write_text("\n".join(WORDS))
    flags = ["--vocabulary", tmp_path / "words", "--model", "lda", "--topics", 6]
    result = run("fit", tmp_path / "in.svm", *flags, "-o", model)
    assert 10 < float(re.match(r"Held-out perplexity: ([\d.]+)", result.stdout)[1]) < 50
    assert "court" in run("topics", model).stdout
    found = frame(run("predict", model, tmp_path / "in.svm"))
    np.testing.assert_allclose(found, topyro.load(model).transform(counts), atol=1e-6)

    (tmp_path / "narrow.ldac").write_text("2 0:3 1:2\n")
    assert frame(run("predict", model, tmp_path / "narrow.ldac")).shape == (1, 6)
    assert "fitted on word counts" in fail("predict", model, data, "--text", "body")


def test_demo_prints_its_baselines_and_writes_its_report(run, tmp_path, monkeypatch):
    corpus = Bunch(texts=TEXTS, labels=LABELS, names=list(map(str, range(120))))
    monkeypatch.setattr(datasets, "load_scipy_docstrings", lambda: corpus)
    monkeypatch.setattr("topyro.cli.commands.demo.LogisticLDA", partial(topyro.LogisticLDA, 6))
    monkeypatch.chdir(tmp_path)
    printed = run("demo").stdout
    assert float(re.match(r"Held-out accuracy: ([\d.]+)", printed)[1]) > 0.75
    assert re.search(r"majority class: 0.333\n  naive Bayes: [\d.]+", printed)
    assert re.search(r"^sea\n.*wave", printed, re.MULTILINE)
    assert "wave1" in (tmp_path / "topyro-demo.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("command", command_line.commands)
def test_help_gives_an_example(run, command):
    assert f"\n    topyro {command}" in run(command, "--help").stdout
