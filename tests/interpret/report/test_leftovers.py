"""Topics that are no clear theme go last, and lead nothing."""

import copy
import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure
from quick_models import quick

import topyro
from topyro import TextModel, Tokeniser, interpret
from topyro.cli import command_line
from topyro.interpret.fitted import LEFTOVER_HEADING, unwrap
from topyro.interpret.notebook import summary_html


def leaving(model, *leftovers):
    model = copy.deepcopy(model)
    fit = model.estimator_.result_
    is_theme = ~np.isin(np.arange(len(fit.topics)), leftovers)
    model.estimator_.result_ = replace(fit, is_theme=is_theme, support=0.1 + 0.5 * is_theme)
    return model


@pytest.fixture(scope="module")
def partly(model):
    return leaving(model, 0, 2)


def test_tables_keep_every_topic_and_mark_leftovers(partly, model):
    table = interpret.topic_table(partly)
    assert list(table["topic"]) == list(range(6))
    assert list(table["role"]) == ["leftover", "theme", "leftover"] + ["theme"] * 3
    np.testing.assert_allclose(table["support"], [0.1, 0.6, 0.1, 0.6, 0.6, 0.6])
    for _, rows in interpret.class_topics(partly, None).groupby("class"):
        assert list(rows["role"]) == ["theme"] * 4 + ["leftover"] * 2
    effects = interpret.effects(partly)
    assert set(effects["topic"][effects["role"] == "leftover"]) == {0, 2}
    np.testing.assert_array_equal(effects["p_adjusted"], interpret.effects(model)["p_adjusted"])


def test_a_fit_that_measured_no_support_has_only_themes(text_model):
    table = interpret.topic_table(text_model)
    assert "support" not in table
    assert (table["role"] == "theme").all()


def test_a_named_topic_is_a_theme_and_a_saved_model_remembers(partly, tmp_path):
    interpret.name_topics(copy.deepcopy(partly), {(0, 1): "mine"}).save(tmp_path / "model")
    table = interpret.topic_table(topyro.load(tmp_path / "model"))
    assert list(table["topic"][table["role"] == "leftover"]) == [2]
    assert 0.1 < table["support"][0] < 0.6


@pytest.mark.slow
def test_a_seeded_topic_is_a_theme_even_without_its_name(corpus):
    lda = quick("lda-em", seed_words={"sea": ["wave0"]})
    model = leaving(TextModel(lda, Tokeniser()).fit(corpus["text"]), 0, 1)
    assert list(unwrap(interpret.name_topics(model, clear=True)).is_theme[:2]) == [True, False]


def test_the_notebook_and_the_plots_set_leftovers_apart(partly, corpus):
    before, _, after = summary_html(partly).partition(LEFTOVER_HEADING)
    for row in interpret.topic_table(partly).itertuples():
        assert row.words in (before if row.role == "theme" else after)
    axes = iter(Figure().subplots(4))
    heat = interpret.plot_class_topics(partly, ax=next(axes))
    assert [label.get_text()[0] for label in heat.get_xticklabels()] == list("134502")
    weights = unwrap(partly).class_weights[:, [1, 3, 4, 5, 0, 2]]
    np.testing.assert_allclose(heat.images[0].get_array(), weights)
    dots = interpret.plot_effects(interpret.effects(partly), "art", 5, ax=next(axes))
    lowest, *others = (label.get_text()[0] for label in dots.get_yticklabels())
    assert (lowest in "02", sorted(others)) == (True, list("1345"))
    for ax in (heat, dots):
        assert ax.get_legend().get_texts()[0].get_text() == LEFTOVER_HEADING
    assert interpret.plot_topic_words(partly, 2, ax=next(axes)).get_title() == "Topic 2 (left over)"


def test_the_commands_print_leftovers_last_and_give_passages(partly, corpus, tmp_path):
    partly.save(path := str(tmp_path / "model"))
    corpus[["text"]].to_csv(data := str(tmp_path / "data.csv"), index=False)
    table = interpret.topic_table(partly, 10, documents=corpus["text"])
    before, _, after = (
        CliRunner().invoke(command_line, ["topics", path, data]).stdout.partition(LEFTOVER_HEADING)
    )
    for row in table.itertuples():
        assert f'{row.words}\n{"":14}"{row.passage}"' in (before if row.role == "theme" else after)
    written = pd.read_csv(
        io.StringIO(CliRunner().invoke(command_line, ["topics", path, data, "--csv"]).stdout)
    )
    assert written[["role", "passage"]].equals(
        table[["role", "passage"]].reset_index(drop=True).astype(written["role"].dtype)
    )
    assert (
        "--text needs DATA"
        in CliRunner().invoke(command_line, ["topics", path, "--text", "1"]).output
    )
    lines = CliRunner().invoke(command_line, ["effects", path]).stdout.splitlines()
    firsts = [lines[lines.index(label) + 1].split()[0] for label in ("art", "law", "sea")]
    assert not {"0", "2"} & set(firsts)
    assert f"    {LEFTOVER_HEADING}" in lines


def test_no_leftover_is_a_finding_of_the_report(model, corpus, report):
    columns = {"dates": corpus["opened"], "by": corpus["region"]}
    text, data = report(leaving(model), corpus["text"], corpus["label"], **columns)
    led = list(map(int, re.findall(r"Topic (\d): ", text)))
    table = interpret.topic_table(model, documents=corpus["text"]).sort_index()
    assert [topic["passage"] for topic in data["topics"]] == list(table["passage"])
    text, _ = report(leaving(model, *led[:2]), corpus["text"], corpus["label"], **columns)
    assert "Of those, 2 are left over, with" in text
    assert len(led) == 5
    assert not any(f"Topic {topic}:" in text for topic in led[:2])
    text, _ = report(leaving(model, *range(6)), corpus["text"], corpus["label"], **columns)
    assert "a document labelled" not in text
    assert "Only what is left over differs by label" in text


def test_a_report_without_labels_says_when_there_is_no_theme(lda, words, corpus, report):
    plain = copy.copy(lda)
    plain.vocabulary_ = words.astype(object)
    model = TextModel.from_fitted(plain, Tokeniser())
    text, data = report(leaving(model, 0, 1, 2, 3), corpus["text"])
    assert [f"Topic {topic}:" in text for topic in range(6)] == [False] * 4 + [True] * 2
    assert data["topics"][5]["passage"][:140] in text
    text, data = report(leaving(model, *range(6)), corpus["text"], quotations=False)
    assert "No clear theme was found" in text
    assert "No topic is a clear theme" in text
    assert all(topic["passage"] is None for topic in data["topics"])


@pytest.mark.slow
@pytest.mark.parametrize("leftovers", [(0, 2), range(6)])
def test_the_page_lists_leftovers_under_one_heading(model, corpus, write, visit, leftovers):
    columns = {"dates": corpus["opened"], "by": corpus["region"]}
    page = visit(write(leaving(model, *leftovers), corpus["text"], corpus["label"], **columns))
    for selector in ("#topic-list > *", "#topic-table tbody tr", "#group-detail tbody tr"):
        rows = page.locator(selector).all_text_contents()
        assert rows.count(LEFTOVER_HEADING) == 1
        assert {int(row[0]) for row in rows[rows.index(LEFTOVER_HEADING) + 1 :]} == set(leftovers)
    assert page.locator("#topic-detail .passage").inner_text()
    page.locator("#topic-list .item").first.focus()
    for _ in range(5):
        page.keyboard.press("ArrowDown")
    page.locator("#topic-detail .warning").wait_for()
    assert page.locator("#topic-list .item").last.get_attribute("aria-current") == "true"
