"""`topyro report` gives the page that Python does."""

import copy

import pytest
from click.testing import CliRunner

from topyro.cli import command_line

pytestmark = pytest.mark.filterwarnings("ignore:320 of 400 documents are left out")


@pytest.fixture
def command(tmp_path, parts_of, report):
    def run(model, label, sheet, *flags):
        model = copy.copy(model)
        model.columns_ = {"text": "text", "label": label}
        model.save(tmp_path / "model")
        sheet.to_csv(tmp_path / "sheet.csv", index=False)
        files = [tmp_path / "model", tmp_path / "sheet.csv", "-o", tmp_path / "page.html"]
        result = CliRunner().invoke(command_line, ["report", *map(str, files), *flags])
        return result.output if result.exit_code else parts_of(tmp_path / "page.html")

    return run


def test_dates_groups_and_authors_come_from_the_file(command, report, model, corpus):
    sheet = corpus.assign(author=corpus.index // 3)
    flags = ["--date", "opened", "--by", "region", "--group", "author"]
    _, found = command(model, "label", sheet, *flags)
    columns = {"dates": sheet["opened"], "by": sheet["region"], "groups": sheet["author"]}
    _, expected = report(model, sheet["text"], sheet["label"], **columns)
    assert found["by"] and found["trend"]
    assert (found["by"], found["trend"]) == (expected["by"], expected["trend"])
    assert "'area'" in command(model, "label", sheet, "--by", "area")
    assert "without covariates" in command(model, "label", sheet, "--covariates", "region")


@pytest.mark.slow
def test_numbers_and_covariates_come_from_the_file(command, report, priced, corpus):
    options = {"covariates": corpus[["region"]], "sources": range(2, 402)}
    expected = report(priced, corpus["text"], corpus["price"], **options)
    assert command(priced, "price", corpus) == expected
    renamed = corpus.rename(columns={"region": "area"})[:20].assign(price="")
    assert "'region'" in command(priced, "price", renamed)
    _, data = command(priced, "price", renamed, "--covariates", "area")
    assert {document["label"] for document in data["documents"]} == {None}


@pytest.mark.slow
def test_tags_come_from_the_file(command, report, tagger, corpus):
    expected = report(tagger, corpus["text"], corpus["tags"], sources=range(2, 402))
    sheet = corpus.assign(tags=corpus["tags"].map("|".join))
    assert command(tagger, "tags", sheet, "--tag-separator", "|") == expected
