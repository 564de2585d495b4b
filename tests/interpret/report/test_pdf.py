"""The report as a real PDF, whose breaks and cuts emulated print media do not show."""

import re

import pypdfium2
import pytest

pytestmark = pytest.mark.slow


def sheets_of(page, paper):
    """The text of each sheet that lies within its edges, on one line."""
    document = pypdfium2.PdfDocument(page.pdf(format=paper))
    return [" ".join(sheet.get_textpage().get_text_bounded().split()) for sheet in document]


@pytest.mark.parametrize(("paper", "width"), [("A4", 1920), ("Letter", 900)])
def test_the_table_of_mistakes_keeps_every_column(visit, nine_labels, parts_of, paper, width):
    grid = parts_of(nine_labels)[1]["grid"]
    counts = {(cell["row"], cell["column"]): cell["n"] for cell in grid["cells"]}
    sheets = sheets_of(visit(nine_labels, width=width), paper)
    (sheet,) = (text for text in sheets if "Where it goes wrong" in text)
    assert len(grid["rows"]) == 9
    assert " ".join(f"#{column}" for column in range(1, 10)) in sheet
    for row, name in enumerate(grid["rows"]):
        cells = " ".join(str(counts.get((row, column), 0)) for column in range(9))
        assert f"#{row + 1} {name} {cells}" in sheet


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_a_heading_is_on_the_sheet_of_its_content(visit, full_report, paper):
    sheets = sheets_of(visit(full_report), paper)[1:]
    for heading, content, n in (
        (r"Topic \d: ", r"Telling words.*Coherence", 6),
        (r"\w+ On \d+% of the training documents", r"Topics that it has more or less of.*Range", 3),
        ("Its share of .{10,13} in each period", "Range 2024", 9),
        ("Typical documents", r"Document \d", 9),
    ):
        following = [part for text in sheets for part in re.split(heading, text)[1:]]
        assert [bool(re.search(content, part)) for part in following] == [True] * n, heading
