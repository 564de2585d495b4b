import pytest
from toy_data import CLASSES
from toy_texts import labelled_texts

import topyro
from topyro.io.topic_files import read_codebook

ROWS = [("class", "description"), *zip(CLASSES, ("paint0, paint1", "court0", "wave0"), strict=True)]


@pytest.mark.slow
def test_a_codebook_gives_a_classifier_whose_accuracy_is_unknown(run, fail, data, table, tmp_path):
    path, page = tmp_path / "coded.topyro", tmp_path / "coded.html"
    said = run("fit", data, "--text", "body", "--codebook", table(ROWS), "--topics", 6, "-o", path)
    assert said.output.count("accuracy is unknown") == 1
    assert "Held-out" not in said.output
    assert topyro.load(path).score(*labelled_texts(seed=1)) > 0.8
    assert "no evidence" in fail("effects", path)
    run("report", path, data, "-o", page)
    assert "accuracy is unknown" in page.read_text("utf-8")


@pytest.mark.slow
def test_few_labels_are_not_held_out(run, table, tmp_path):
    texts, labels = labelled_texts()
    data = table([("text", "desk"), *zip(texts, [*labels[:15], *[""] * 105], strict=True)])
    said = run("fit", data, "--label", "desk", "--topics", 6, "-o", tmp_path / "few.topyro")
    assert "15 labels are too few" in said.stdout
    assert "Held-out" not in said.output


def test_a_codebook_is_read_as_a_spreadsheet_saves_it(tmp_path):
    path = tmp_path / "codes.csv"
    path.write_bytes(
        'Code;Notes;Description\r\n1.0;x;"Caf\xe9, tea"\r\n;;\r\n2;;Rent\r\n'.encode("utf-16")
    )
    assert read_codebook(path) == {"1": "Café, tea", "2": "Rent"}


@pytest.mark.parametrize(
    ("rows", "flags", "message"),
    [
        ([*ROWS, (CLASSES[0].upper(), "day0")], (), "of row 2 comes again"),
        ([*ROWS, ("other", "")], (), "in row 5, a class needs a name and a description"),
        ([("kind", "description"), *ROWS[1:]], (), "'class' and 'description'"),
        (ROWS[:2], (), "--codebook must describe from 2"),
        (ROWS[:3], ("--label", "desk"), "--label has labels that --codebook does not describe"),
        (ROWS, ("--model", "lda"), "--model lda cannot use --codebook"),
        (ROWS, ("--target", "number"), "--target number cannot use --codebook"),
        (ROWS, ("--held-out", 0.2), "Leave out --held-out"),
    ],
)
def test_a_codebook_that_cannot_serve_is_refused(fail, data, table, tmp_path, rows, flags, message):
    given = "--text", "body", "--codebook", table(rows), "-q", "-o", tmp_path / "coded.topyro"
    assert message in fail("fit", data, *given, *flags)
