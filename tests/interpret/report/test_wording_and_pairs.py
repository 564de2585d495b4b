"""The report on a model with `content`, and with correlated topics."""

import copy

import numpy as np
import pandas as pd
import pytest
from chance import passes_on_some_draw
from click.testing import CliRunner
from toy_data import TOPICS

from topyro import interpret
from topyro.cli import command_line

pytestmark = pytest.mark.slow

ENDS = ["estimate", "low", "high"]


def test_the_tables_are_those_of_the_library_and_the_planted_findings_lead(
    report, structural, sided
):
    texts, sides = sided["text"], sided[["side"]]
    page, data = report(structural, texts, covariates=sides)
    found = pd.DataFrame(data["wording"]["rows"])
    found["level"] = np.array(data["wording"]["names"])[found["term"]]
    both = found.merge(interpret.wording(structural, texts, sides), on=["topic", "level", "word"])
    assert len(both) == len(found)
    for end in ENDS:
        np.testing.assert_allclose(both[f"{end}_x"], both[f"{end}_y"], 1e-4)
    assert (both["clear"] == (both["p_adjusted"] < 0.05)).all()
    assert "Where side is “left”, “wave0” is" in page

    found = pd.DataFrame(data["correlations"]["rows"])
    expected = interpret.topic_correlations(structural, texts, sides)
    np.testing.assert_array_equal(found[["topic", "term"]], expected[["topic", "other"]])
    np.testing.assert_allclose(found[ENDS], expected[ENDS], 1e-4)
    assert "It tends to come with topic 3, “north" in page
    assert f"a correlation of {expected['estimate'][0]:.2f}" in page


def test_unrelated_topics_in_the_same_words_give_no_finding(report, structural, words):
    def check(rng):
        counts = rng.multinomial(60, rng.dirichlet(np.full(6, 0.4), 600) @ TOPICS)
        sides = pd.DataFrame({"side": rng.choice(["left", "right"], 600)})
        page, _ = report(structural, counts, covariates=sides)
        assert "There is no clear sign that the words of a theme differ by “side”." in page
        assert "There is no clear sign that any two themes go together." in page
        assert "The largest themes" in page

    passes_on_some_draw(check)


def test_merged_topics_go_by_their_first_and_hidden_ones_are_left_out(report, structural, sided):
    named = interpret.name_topics(copy.deepcopy(structural), {(2, 5): "Coast"}, hide=[1])
    _, data = report(named, sided["text"], covariates=sided[["side"]])
    wording, pairs = (pd.DataFrame(data[name]["rows"]) for name in ("wording", "correlations"))
    assert set(pairs["topic"]) | set(pairs["term"]) == set(wording["topic"]) == {0, 2, 3, 4}
    assert wording.query("word == 'wave0' and clear")["topic"].tolist() == [2]


@pytest.mark.filterwarnings("ignore:The model was fitted with the covariates")
def test_what_cannot_be_tested_is_said(report, structural, sided):
    page, _ = report(structural, sided["text"][:3])
    assert "was not tested. The report was not given the column “side”." in page
    assert "go together was not tested. Correlations need" in page
    page, _ = report(structural, sided["text"], by=sided["side"])
    assert "Where side is “left”, “wave0” is" in page


def test_the_command_reads_the_column_and_allows_for_authors(structural, sided, parts_of, tmp_path):
    model, data, page = (tmp_path / name for name in ("model", "data.csv", "report.html"))
    structural.save(model)
    some = sided[:300].assign(author=np.arange(300) // 5)
    some.to_csv(data, index=False)
    command = ["report", model, data, "--text", "text", "--group", "author", "-o", page]
    result = CliRunner().invoke(command_line, list(map(str, command)))
    assert result.exit_code == 0, result.output
    found = parts_of(page)[1]
    given = structural, some["text"], some[["side"]]
    for name, table in (
        ("wording", interpret.wording(*given, groups=some["author"])),
        ("correlations", interpret.topic_correlations(*given, groups=some["author"])),
    ):
        assert found[name]["rows"][0]["low"] == pytest.approx(table["low"][0], 1e-4)
