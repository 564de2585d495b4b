"""Files in the shapes that survey tools, R, pandas, web APIs and spreadsheets export."""

import gzip
import io
import json
import sys
from datetime import datetime

import openpyxl
import pandas as pd
import pytest

from topyro.io import DataFileError, DataFileWarning, read_documents

TEXTS = [
    "The soup came cold, again",
    "A lovely café by the river",
    "We waited an hour",
    "Fine food",
]
LABELS = ["Poor", "Great", "Poor", "Great"]
PAIRS = list(zip(TEXTS, LABELS, strict=True))
FRAME = pd.DataFrame({"review": TEXTS, "label": LABELS})
RECORDS = FRAME.to_dict("records")
ANSWERS = [[f"2025-05-0{i + 1} 09:30", label, text] for i, (text, label) in enumerate(PAIRS)]
QUESTIONS = ["Start Date", "How was the meal?", "Say more"]
IMPORT_IDS = [json.dumps({"ImportId": name}) for name in ("startDate", "QID1", "QID2_TEXT")]
SURVEYS = {
    "three rows": [["StartDate", "Q1", "Q2"], QUESTIONS, IMPORT_IDS],
    "two rows": [["StartDate", "Q1", "Q2"], QUESTIONS],
    "kinds of answer": [QUESTIONS, ["", "Response", "Open-Ended Response"]],
}
JSON_SHAPES = {
    **{o: FRAME.to_json(orient=o) for o in ("columns", "index", "split", "records")},
    "table": FRAME.to_json(orient="table", index=False),
    "indented": FRAME.to_json(indent=2),
    "lists": json.dumps(FRAME.to_dict("list")),
    "lists and a count": json.dumps(FRAME.to_dict("list") | {"count": 4}),
    "described": json.dumps({"columns": [{"name": name} for name in FRAME], "data": PAIRS}),
    "wrapped": json.dumps({"total": 4, "next": None, "results": RECORDS}),
    "wrapped twice": json.dumps({"data": {"items": RECORDS}, "errors": []}, indent=1),
    "pages": "\n".join(json.dumps({"page": i, "data": RECORDS[i : i + 2]}) for i in (0, 2, 4)),
    "by id": json.dumps({f"r{i}": record for i, record in enumerate(RECORDS)}),
    "rows": json.dumps({"range": "A1:B5", "values": [["review", "label"], *PAIRS]}),
}


def written(path, content):
    path.write_text(content, encoding="utf-8")
    return path


def saved(folder, kind, rows):
    frame = pd.DataFrame(rows)
    if kind == "xlsx":
        frame.to_excel(folder / "a.xlsx", header=False, index=False)
        return folder / "a.xlsx"
    separator = "\t" if kind == "utf-16" else ","
    frame.to_csv(folder / "a.csv", header=False, index=False, encoding=kind, sep=separator)
    return folder / "a.csv"


def pairs(documents):
    return list(zip(documents.texts, documents.labels, strict=True))


@pytest.mark.parametrize("columns", [("Say more", "How was the meal?"), (3, 2)])
@pytest.mark.parametrize("kind", ["utf-8", "utf-16", "xlsx"])
@pytest.mark.parametrize("survey", SURVEYS)
def test_a_surveys_further_headers_are_no_documents(tmp_path, survey, kind, columns):
    path = saved(tmp_path, kind, SURVEYS[survey] + ANSWERS)
    with pytest.warns(DataFileWarning, match="2.* as a further header"):
        documents = read_documents(path, text=columns[0], label=columns[1])
        assert pairs(read_documents(path, **documents.columns)) == pairs(documents) == PAIRS


def test_a_column_is_named_by_its_code_or_its_wording(tmp_path):
    path = saved(tmp_path, "utf-8", SURVEYS["three rows"] + ANSWERS)
    with pytest.warns(DataFileWarning, match="line 2, 3"):
        assert pairs(read_documents(path, text="say more", label="Q1")) == PAIRS


@pytest.mark.parametrize("kind", ["utf-8", "xlsx"])
def test_a_header_of_questions_is_no_document(tmp_path, kind):
    header = ["Timestamp", "How was the meal?", "Please tell us what made you say so."]
    assert (
        pairs(read_documents(saved(tmp_path, kind, [header, *ANSWERS]), text=3, label=2)) == PAIRS
    )
    with pytest.raises(DataFileError, match="--header"):
        read_documents(saved(tmp_path, kind, [r[1:] for r in [header, *ANSWERS]]), text=2, label=1)


@pytest.mark.parametrize("kind", ["utf-8", "xlsx"])
def test_units_and_totals_are_no_documents(tmp_path, kind):
    rows = [["id", "text", "cost"], ["", "", "(EUR)"], [1, "a", 2], [2, "", 3], ["Total", "", 5]]
    with pytest.warns(DataFileWarning, match="[25] as units or totals"):
        assert read_documents(saved(tmp_path, kind, rows)).sources == [3, 4]


def test_one_document_on_each_line_keeps_its_quotes(tmp_path):
    lines = ["So it goes", '"Never again, she said', 'and left."', '"Fine"']
    path = written(tmp_path / "a.txt", "\n".join(lines))
    assert read_documents(path, separator="none", header=False).texts == lines
    with pytest.warns(DataFileWarning, match="line 2 .*--separator none"):
        read_documents(path, header=False)


@pytest.mark.parametrize("content", ['text\n"a, b"\nc\n', '"a, b"\nc\n'])
def test_a_csv_file_of_one_column_still_loses_its_quotes(tmp_path, content):
    path = written(tmp_path / "a.csv", content)
    assert read_documents(path, separator="none", header="text" in content).texts == ["a, b", "c"]


def test_quotes_inside_quotes_are_text(tmp_path):
    path = written(tmp_path / "a.csv", "x,\"'Cold, and late'\"\ny,\"'Yes, please'\"\n")
    texts = read_documents(path, text=2, label=1, header=False).texts
    assert texts == ["'Cold, and late'", "'Yes, please'"]


@pytest.mark.parametrize("columns", [("review", "label"), (2, 3)])
@pytest.mark.parametrize("separator", "\t, ")
def test_a_table_from_r_has_row_names(tmp_path, separator, columns):
    rows = [("review", "label"), *[(i, *pair) for i, pair in enumerate(PAIRS, 1)]]
    content = "".join(separator.join(f'"{cell}"' for cell in row) + "\n" for row in rows)
    path = written(tmp_path / "a.txt", content)
    assert pairs(read_documents(path, text=columns[0], label=columns[1])) == PAIRS


@pytest.mark.parametrize("shape", JSON_SHAPES)
def test_every_shape_of_json_gives_the_documents(tmp_path, shape):
    path = written(tmp_path / "download", JSON_SHAPES[shape])
    assert pairs(read_documents(path, text="review", label="label")) == PAIRS
    assert read_documents(path, text="review").texts == TEXTS
    with pytest.raises(DataFileError, match="no column 'body'"):
        read_documents(path, text="body")


@pytest.mark.parametrize("orient", ["columns", "index", "split", "records", "values"])
def test_json_from_pandas_is_read_by_position(tmp_path, orient):
    path = written(tmp_path / "a.json", FRAME.to_json(orient=orient))
    assert pairs(read_documents(path, text=1, label=2)) == PAIRS


def test_json_rows_may_leave_out_their_empty_end(tmp_path):
    path = written(tmp_path / "a.json", json.dumps([["text", "label", "note"], ["a", "x"], ["b"]]))
    assert pairs(read_documents(path, label="label")) == [("a", "x"), ("b", None)]


def test_one_json_record_is_not_taken_for_a_table(tmp_path):
    record = {"text": "red fox", "replies": [{"text": "a"}, {"text": "b"}]}
    assert read_documents(written(tmp_path / "a.json", json.dumps(record))).texts == ["red fox"]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"train": RECORDS, "test": RECORDS}, "'train', 'test'"),
        ({"review": TEXTS, "label": LABELS[1:]}, "differ in length"),
    ],
)
def test_json_that_is_no_one_table_is_refused(tmp_path, value, message):
    with pytest.raises(DataFileError, match=message):
        read_documents(
            written(tmp_path / "a.json", json.dumps(value)), text="review", label="label"
        )


def test_a_merged_label_belongs_to_each_of_its_rows(tmp_path):
    rows = [["label", "text"], ["x", "a"], ["", "b"], ["y", "c"], ["", ""], ["", "d"]]
    workbook = openpyxl.load_workbook(path := saved(tmp_path, "xlsx", rows))
    for span in ("A2:A3", "A4:A5", "B4:B5"):
        workbook.active.merge_cells(span)
    workbook.save(path)
    with pytest.warns(DataFileWarning, match="row 5 as blank"):
        assert read_documents(path, label="label").labels == ["x", "x", "y", None]


@pytest.mark.parametrize("kind", ["utf-8", "xlsx"])
@pytest.mark.parametrize(
    ("cells", "labels", "message"),
    [
        (["x", "#N/A", "#DIV/0!"], ["x", None, None], "2 labels are a spreadsheet's errors"),
        (["3.0", "3", "+3", "-3"], ["3", "3", "3", "-3"], "'3' and '3.0'.* one class"),
        (["01", "1", "1.10", "1.1"], ["01", "1", "1.10", "1.1"], "'1.10' and '1.1'.* different"),
        (["a\xa0b", "a  b", "a b\u200b", "a b"], ["a b"] * 4, "one class"),
        (["\uff2f\uff2b", "OK", "OK."], ["OK", "OK", "OK."], "Labels 'OK' and"),
        (["can\u2019t", "can't"], ["can't"] * 2, "one class"),
    ],
)
def test_labels_lose_only_what_nobody_meant(tmp_path, kind, cells, labels, message):
    path = saved(tmp_path, kind, [["text", "label"], *[["words", cell] for cell in cells]])
    with pytest.warns(DataFileWarning, match=message):
        assert read_documents(path, label="label").labels == labels


@pytest.mark.parametrize(
    ("value", "format", "label"),
    [(datetime(2025, 3, 1), "mmm yy", "2025-03-01"), (True, "General", "True"), (1, "0%", "100%")],
)
def test_typed_labels_are_plain_and_told_of(tmp_path, value, format, label):
    workbook = openpyxl.load_workbook(
        path := saved(tmp_path, "xlsx", [["text", "y"], ["a", value]])
    )
    workbook.active["B2"].number_format = format
    workbook.save(path)
    with pytest.warns(DataFileWarning, match="CSV file of the same sheet"):
        assert read_documents(path, label="y").labels == [label]


def test_svmlight_counted_from_one_keeps_its_words_and_two_classes(tmp_path):
    path = written(tmp_path / "a.svm", "+1 1:5\n1.0 2:6\n1 3:7\n-1 1:1\n")
    with pytest.warns(DataFileWarning, match="one class"):
        documents = read_documents(path, vocabulary=written(tmp_path / "words", "a\nb\nc\n"))
    assert documents.labels == ["1", "1", "1", "-1"]
    totals = dict(zip(documents.vocabulary, documents.counts.sum(axis=0), strict=True))
    assert totals == {"": 0, "a": 6, "b": 6, "c": 7}


def test_svmlight_that_may_count_from_one_is_told_of(tmp_path):
    words = written(tmp_path / "words", "a\nb\nc\n")
    with pytest.warns(DataFileWarning, match="id 0.*'a'"):
        read_documents(written(tmp_path / "a.svm", "1 1:5\n"), vocabulary=words)


@pytest.mark.parametrize(
    "content",
    [FRAME.to_csv().encode(), gzip.compress(FRAME.to_json().encode()), FRAME.to_parquet()],
    ids=["csv", "json.gz", "parquet"],
)
def test_a_dash_reads_standard_input(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert pairs(read_documents("-", text="review", label="label")) == PAIRS
    with pytest.raises(DataFileError, match="standard input: it is empty"):
        read_documents("-")


@pytest.mark.filterwarnings("ignore:The text of")
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_the_first_accent_may_come_late(tmp_path, encoding):
    (path := tmp_path / "a.csv").write_bytes(
        ("text\n" + "plain\n" * 30_000 + "thé").encode(encoding)
    )
    assert read_documents(path).texts[-1] == "thé"


@pytest.mark.parametrize("text", ["°C", "¯\\_(ツ)_/¯", "★★★★★ 😀😀", "!!!???###$$$", "你好"])
def test_odd_utf8_is_still_utf8(tmp_path, text):
    assert read_documents(written(tmp_path / "a", text), header=False).texts == [text]
