import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

from topyro.io import DataFileError, DataFileWarning, read_documents

TEXTS = ["The rocket\nreached orbit", "", "Tea at the café"]
LABELS = ["NA", "01", None]
FRAME = pd.DataFrame({"id": [1, 2, 3], "Text ": [TEXTS[0], None, TEXTS[2]], "LABEL": LABELS})
LDAC = "2 3:2 0:1\n0\n1 1:4\n"
COUNTS = [[1, 0, 0, 2], [0, 0, 0, 0], [0, 4, 0, 0]]
WRITERS = {
    "a.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "a.jsonl.gz": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "a.json": lambda path: FRAME.to_json(path, orient="records", indent=2),
    "a.parquet": FRAME.to_parquet,
    "a.xlsx": lambda path: FRAME.to_excel(path, index=False),
}


def written(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def saved_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


@pytest.mark.parametrize("columns", [("text", "label"), (2, 3)])
@pytest.mark.parametrize("name", WRITERS)
def test_tables_are_known_by_their_content_and_read_alike(tmp_path, name, columns):
    WRITERS[name](tmp_path / name)
    path = (tmp_path / name).rename(tmp_path / "download")
    documents = read_documents(path, text=columns[0], label=columns[1])
    assert (documents.texts, documents.labels) == (TEXTS, LABELS)
    assert documents.columns == {"text": "Text", "label": "LABEL"}


@pytest.mark.parametrize("name", WRITERS)
def test_a_truncated_table_is_refused(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    with pytest.raises(DataFileError, match=r"not valid JSON|not a whole|cut short"):
        read_documents(written(path, path.read_bytes()[:-30]), text="text")


def test_json_labels_stay_as_typed_and_nested_keys_are_dotted(tmp_path):
    content = '{"text": "a", "meta": {"y": 1.10}}\n\n{"TEXT": "b\\ud83d", "meta": {"y": -1}}\n'
    documents = read_documents(written(tmp_path / "a.jsonl", content), label="meta.y")
    assert documents.texts == ["a", "b?"]
    assert (documents.labels, documents.sources) == (["1.10", "-1"], [1, 3])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "b",}', "line 2 is not valid JSON"),
        ('"b"', "line 2 holds 'b'"),
        ('{"a":' * 100_000, "line 2 is not valid JSON"),
        ('{"text": "b", "label": ["x", "y"]}', "line 2 holds several values"),
    ],
    ids=["comma", "string", "deep", "multi-label"],
)
def test_a_bad_json_line_is_named(tmp_path, line, message):
    path = written(tmp_path / "a.jsonl", '{"text": "a", "label": "x"}\n' + line)
    with pytest.raises(DataFileError, match=message):
        read_documents(path, label="label")


def test_whole_number_labels_survive_a_missing_value(tmp_path):
    pd.DataFrame({"text": ["a", "b"], "y": [1, None]}).to_parquet(path := tmp_path / "a.parquet")
    assert read_documents(path, label="y").labels == ["1", None]


def test_the_sheet_with_the_columns_is_found_below_its_title(tmp_path):
    rows = [["Survey"], [], [None, "text", "label"], [None, "a", 1]]
    path = saved_workbook(tmp_path / "a.xlsx", Notes=[["Read me", "first"]], Data=rows)
    workbook = openpyxl.load_workbook(path)
    workbook["Data"]["C4"].number_format = "00"
    workbook.save(path)
    with pytest.warns(DataFileWarning, match="row 1 as a title"):
        documents = read_documents(path, text="text", label="label")
    assert (documents.texts, documents.labels, documents.sources) == (["a"], ["01"], [4])


def test_two_fitting_sheets_need_the_sheet_option(tmp_path):
    path = saved_workbook(tmp_path / "a.xlsx", Old=[["text"], ["a"]], New=[["text"], ["b"]])
    with pytest.raises(DataFileError, match=r"'Old', 'New'.*--sheet"):
        read_documents(path)
    with pytest.raises(DataFileError, match="no sheet 'Next'"):
        read_documents(path, sheet="Next")
    assert read_documents(path, sheet="new").texts == read_documents(path, sheet="3").texts == ["b"]


def test_a_folder_is_labelled_by_subfolder_without_its_stray_files(tmp_path):
    files = {
        "NA/1.txt": "café",
        "NA/deep/2": "thé".encode("utf-16"),
        "01/empty.txt": "",
        "01/photo.png": b"\x89PNG",
        "01/.DS_Store": "x",
        "01/Thumbs.db": "x",
        ".git/HEAD": "x",
        "README.md": "About",
    }
    for name, content in files.items():
        written(tmp_path / name, content)
    (tmp_path / "NA/loop").symlink_to(tmp_path)
    with pytest.warns(DataFileWarning, match=r"'01/photo.png', 'README.md'\.$"):
        documents = read_documents(tmp_path)
    assert (documents.texts, documents.labels) == (["", "café", "thé"], ["01", "NA", "NA"])
    assert documents.sources == ["01/empty.txt", "NA/1.txt", "NA/deep/2"]


def test_a_guessed_code_page_is_told_and_a_named_one_is_not(tmp_path, recwarn):
    path = written(tmp_path / "a.csv", "text\nDvořák wrote it\n".encode("cp1250"))
    with pytest.warns(DataFileWarning, match="'a.csv'.*Windows-1250.*Dvořák.*--encoding"):
        read_documents(path)
    assert read_documents(path, encoding="cp1250").texts == ["Dvořák wrote it"]
    assert read_documents(path, encoding="cp1252").texts == ["Dvoøák wrote it"]
    assert not recwarn


def test_a_folder_gets_one_warning_for_all_its_guessed_code_pages(tmp_path):
    for number in range(5):
        written(tmp_path / f"{number}.txt", "café".encode("cp1252"))
    with pytest.warns(DataFileWarning, match="'2.txt' and 2 more") as caught:
        assert read_documents(tmp_path).texts == ["café"] * 5
    assert len(caught) == 1


def test_a_flat_folder_has_no_labels_and_an_empty_one_is_refused(tmp_path):
    with pytest.raises(DataFileError, match="no text files"):
        read_documents(tmp_path)
    documents = read_documents(written(tmp_path / "a.txt", "alone").parent)
    assert (documents.texts, documents.labels) == (["alone"], None)


def test_svmlight_reads_what_scikit_learn_writes(tmp_path):
    path = tmp_path / "train"
    dump_svmlight_file(np.array(COUNTS), [1, -1, 1], str(path), comment="hi", query_id=[1, 1, 2])
    documents = read_documents(path)
    assert (documents.counts.toarray().tolist(), documents.labels) == (COUNTS, ["1", "-1", "1"])


def test_ldac_takes_its_labels_and_words_from_files(tmp_path):
    documents = read_documents(
        written(tmp_path / "data.dat.gz", gzip.compress(LDAC.encode())),
        label=written(tmp_path / "labels", "NA\r\n\r\n01\r\n\r\n"),
        vocabulary=written(tmp_path / "words", "a\nb\nc\nd\nunused\n"),
    )
    assert documents.counts.toarray().tolist() == [[*row, 0] for row in COUNTS]
    assert documents.labels == ["NA", None, "01"]
    assert documents.vocabulary.tolist() == ["a", "b", "c", "d", "unused"]
    assert documents.columns == {"text": None, "label": None}


def test_n_words_gives_the_models_width(tmp_path):
    path = written(tmp_path / "a.ldac", LDAC)
    assert read_documents(path, n_words=9).counts.shape == (3, 9)
    with pytest.warns(DataFileWarning, match="line 1"):
        narrow = read_documents(path, n_words=2).counts
    assert narrow.toarray().tolist() == [row[:2] for row in COUNTS]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("2 0:1", "line 2 starts with '2'.*--format svmlight"),
        ("1 99999999999999999999:1", "line 2 .* limit"),
        *[(f"1 {pair}", "line 2 .* id:count") for pair in ("0:-1", "-1:1", "0:nan", "0:inf", "7")],
    ],
)
def test_a_bad_ldac_line_is_named(tmp_path, line, message):
    with pytest.raises(DataFileError, match=message):
        read_documents(written(tmp_path / "a.ldac", f"1 0:1\n{line}\n"))


@pytest.mark.parametrize("option", ["label", "vocabulary"])
def test_a_short_label_or_vocabulary_file_is_refused(tmp_path, option):
    short = written(tmp_path / "short", "a\nb\n")
    with pytest.raises(DataFileError, match=f"--{option} file has 2"):
        read_documents(written(tmp_path / "a.ldac", LDAC), **{option: short})


def test_json_records_that_share_a_line_are_counted(tmp_path):
    path = written(tmp_path / "a.json", '[{"text": "a"}, {"text": "b"}]')
    assert read_documents(path).sources == [1, 2]
