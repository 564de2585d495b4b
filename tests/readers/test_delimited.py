import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile

import pytest

from topyro.io import DataFileError, DataFileWarning, problems, read_documents

TEXTS = [
    "The rocket reached orbit, at last; we cheered",
    'She said "launch" at the café',
    "Our team's keeper saved\ntwo penalties",
    "",
    "Fans sang | all night\tin the stadium",
    "A probe landed on the comet",
]
LABELS = ["NA", "None", "01", "NA", "None", "01"]
HEADER = ["Free text", "label"]
ROWS = [list(row) for row in zip(TEXTS, LABELS, strict=True)]


def as_csv(rows, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return stream.getvalue()


def zipped(content):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("data.csv", content)
        archive.writestr("__MACOSX/._data.csv", b"\0")
    return stream.getvalue()


CLEAN = as_csv([HEADER, *ROWS])
FORMS = {
    "clean": CLEAN,
    "semicolons": as_csv([HEADER, *ROWS], delimiter=";"),
    "tabs": as_csv([HEADER, *ROWS], delimiter="\t"),
    "pipes": as_csv([HEADER, *ROWS], delimiter="|"),
    "all quoted": as_csv([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "single quotes": as_csv([HEADER, *ROWS], quotechar="'"),
    "all in single quotes": as_csv([HEADER, *ROWS], quotechar="'", quoting=csv.QUOTE_ALL),
    "backslashes": as_csv(
        [HEADER, *ROWS], quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\"
    ),
    "spaces around quotes": as_csv([HEADER, *ROWS], quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "separator line": "sep=;\n" + as_csv([HEADER, *ROWS], delimiter=";"),
    "fenced": f"```csv\n{CLEAN}```\n",
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "blank rows": as_csv([[], HEADER, *ROWS[:2], [], ["", ""], *ROWS[2:], []]),
    "title": "Survey of 2024\n\n" + CLEAN,
    "padded title": as_csv([["Survey", ""], ["Exported", "Monday"], HEADER, *ROWS]),
    "repeated header": as_csv([HEADER, *ROWS[:3], HEADER, *ROWS[3:]]),
    "trailing columns": as_csv([[*row, "", ""] for row in [HEADER, *ROWS]]),
    "other case": as_csv([[" FREE_TEXT ", "Label\xa0"], *ROWS]),
    **{
        encoding: CLEAN.encode(encoding)
        for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
    },
    **{pack.__module__: pack(CLEAN.encode()) for pack in (gzip.compress, bz2.compress)},
    "xz": lzma.compress(CLEAN.encode(), preset=0),
    "zip": zipped(CLEAN),
}


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_documents(path, **options)

    return write_and_read


@pytest.mark.filterwarnings("ignore::topyro.DataFileWarning")
@pytest.mark.parametrize("columns", [("Free text", "label"), (1, "2")], ids=["names", "positions"])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_as_the_clean_file(read, form, columns):
    documents = read(FORMS[form], text=columns[0], label=columns[1])
    assert (documents.texts, documents.labels) == (TEXTS, LABELS)


@pytest.mark.parametrize("first", range(len(ROWS)))
@pytest.mark.parametrize("separator", ",;\t")
def test_a_file_without_a_header_keeps_its_first_row(read, first, separator):
    rows = ROWS[first:] + ROWS[:first]
    documents = read(as_csv(rows, delimiter=separator), text=1, label=2)
    assert documents.texts == [text for text, _ in rows]
    assert documents.columns == {"text": 1, "label": 2}


@pytest.mark.parametrize("title", ["Survey\n", "Survey,\n", "Survey,\nMonday,\n\n"])
def test_a_title_is_skipped_also_without_a_header(read, title):
    with pytest.warns(DataFileWarning, match="title"):
        documents = read(title + as_csv([row[::-1] for row in ROWS]), text=2, label=1)
    assert (documents.texts, documents.labels) == (TEXTS, LABELS)


@pytest.mark.parametrize("header", [None, True])
def test_a_header_with_an_unnamed_index_is_no_title(read, header):
    assert read(",text\n0,red fox\n1,\n", text=2, header=header).texts == ["red fox", ""]


def test_a_first_document_without_text_is_kept(read):
    assert read("comment\t\ncomment\tred fox\n", text=2, label=1).texts == ["", "red fox"]
    assert read("1\t\n2\tred fox\n", text=2).texts == ["", "red fox"]


def test_an_unusual_header_is_told_from_the_rows_below(read):
    rows = [["Kommentar", "Urteil"], *[[f"Das ist der lange Satz {i}", "gut"] for i in range(9)]]
    assert read(as_csv(rows), text=1, label=2).columns == {"text": "Kommentar", "label": "Urteil"}


def test_an_unclear_first_row_is_settled_by_the_header_option(read):
    content = "Wunderbar\n" + "".join(f"Das ist der lange Satz Nummer {i}\n" for i in range(5))
    with pytest.raises(DataFileError, match=r"line 1 .* --header or --no-header"):
        read(content, text=1)
    assert len(read(content, text=1, header=True)) == 5
    assert len(read(content, text=1, header=False)) == 6


@pytest.mark.parametrize(
    "texts",
    [
        ['"Hello" he said', "a plain line", 'a 5" disk'],
        ['"opens here', "a plain line", 'and closes here"'],
        ['"never closed', "", "it's"],
    ],
)
def test_stray_quotes_in_unquoted_tsv_are_text(read, texts):
    assert read("".join(f"a\t{text}\n" for text in texts), text=2, label=1).texts == texts


def test_lines_of_prose_are_not_cut_at_commas(read):
    lines = ["First we eat, then we go.", "Slowly, it sank.", "", "No comma is here."]
    assert read("\n".join(lines), text=1).texts == lines


def test_a_long_field_is_read_and_the_global_limit_is_put_back(read):
    limit, long_text = csv.field_size_limit(), "word, " * 100_000 + "end"
    assert read(as_csv([["text"], [long_text]])).texts == [long_text]
    assert csv.field_size_limit() == limit


@pytest.mark.filterwarnings("ignore:Skipped")
def test_sources_are_the_rows_that_a_spreadsheet_shows(read):
    for form in ("clean", "separator line"):
        assert read(FORMS[form], text="free text").sources == [2, 3, 4, 5, 6, 7]
    assert read(FORMS["blank rows"], text="free text").sources == [3, 4, 7, 8, 9, 10]


@pytest.mark.filterwarnings("ignore:Skipped")
def test_accents_are_ignored_where_one_column_matches(read):
    content = "Export;mai\ntext;Catégorie;Côte;Côté\nred fox;a;b;c\n"
    assert read(content, label="categorie").columns["label"] == "Catégorie"
    assert read(content, label="côté").labels == ["c"]
    with pytest.raises(DataFileError, match="columns 3, 4"):
        read(content, label="cote")


def test_remembered_columns_find_their_place_in_another_file(read):
    columns = json.loads(json.dumps(read(CLEAN, text=1, label=2).columns))
    swapped = as_csv([row[::-1] for row in [HEADER, *ROWS]])
    assert read(swapped, **columns, label_optional=True).labels == LABELS
    unlabelled = read(as_csv([row[:1] for row in [HEADER, *ROWS]]), **columns, label_optional=True)
    assert (unlabelled.texts, unlabelled.labels) == (TEXTS, None)


def test_text_columns_are_joined_and_an_empty_label_is_none(read):
    documents = read("label,title,body\n,Mars,is red\nx,,is far\n", text="2,3", label="label")
    assert documents.texts == ["Mars\nis red", "is far"]
    assert documents.labels == [None, "x"]
    assert documents.columns["text"] == ["title", "body"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Survey\ntext,label\na,x\n", "line 1 as a title"),
        ("text,label\na,x\n,\nb,y\n", "line 3 as blank"),
        ("text,label\na,x\nb\nc,y\n", "Column 2 is missing from line 3"),
        ("text,label\na,spam\nb,Spam\n", "'spam' and 'Spam'"),
    ],
)
def test_what_is_skipped_or_doubtful_is_reported(read, content, message):
    with pytest.warns(DataFileWarning, match=message):
        read(content, text="text", label="label")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        ("\n \n", {}, "empty"),
        ("text,label\n", {}, "no rows"),
        (bytes(range(256)) * 9, {}, "binary"),
        (b"\xd0\xcf\x11\xe0 and more", {}, "save it as plain xlsx"),
        (gzip.compress(CLEAN.encode())[:-20], {}, "cut short"),
        (CLEAN, {"text": "body"}, "no column 'body'.*--text.*'Free text', 'label'"),
        (CLEAN, {"text": 1, "label": 3}, "no column 3.*--label"),
        (CLEAN, {"text": 0}, "counted from 1"),
        (CLEAN, {"text": 2, "label": "label"}, "same column"),
        (CLEAN, {}, "--text"),
        (CLEAN, {"separator": "::"}, "--separator"),
        (CLEAN, {"encoding": "klingon"}, "--encoding"),
        (CLEAN, {"format": "doc"}, "--format"),
        ("text,text\na,b\n", {"text": "text"}, "columns 1, 2 .* position"),
        ("text,label\na,x\nb, c,y\n", {"text": "text"}, "line 3 has 3 cells.*--separator"),
        ('text,label\n"a, b",x\n"c,y\n', {"text": "text"}, "line 3 is not closed"),
        ("a,b;c\nd,e;f\n", {"text": 1, "label": 2}, "--separator"),
        ("text\nждём жильё\n".encode("cp1251"), {"encoding": "utf-8"}, "line 2 .*--encoding"),
        ("text\ncafé café\n".encode() + b"caf\xe9\n", {}, "line 3 .*--encoding"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_errors_are_one_line_with_the_cause(read, content, options, message):
    with pytest.raises(DataFileError, match=message) as error:
        read(content, **options)
    assert "data.csv" in str(error.value)
    assert "\n" not in str(error.value)


def test_options_settle_what_is_ambiguous(read):
    assert read("text\nждём жильё\n".encode("cp1251"), encoding="cp1251").texts == ["ждём жильё"]
    assert read("a,b;c\nd,e;f\n", text=1, label=2, separator=";").texts == ["a,b", "d,e"]


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.csv"):
        read_documents(tmp_path / "absent.csv")


def test_the_size_limit_applies_after_decompression(read, monkeypatch):
    monkeypatch.setattr(problems, "MAX_BYTES", 2**20)
    with pytest.raises(DataFileError, match="limit is 1 MiB"):
        read(gzip.compress(b"a" * 2**21))
