import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from topyro import DataFileError
from topyro.io import read_pieces
from topyro.io.kept import as_numbers
from topyro.io.labels import as_tags

TAGS = [{"a", "b é"}, {"a"}, set(), None]


@pytest.mark.parametrize(
    ("cells", "separator"),
    [
        (["a; b é;", " a;a", "", "?"], ";"),
        (["a|b é", "a", None, "#N/A"], "|"),
        (["a, b é", "a", " ", "?"], ","),
        (["a\r\nb é", "a", "", "?"], "\n"),
        ([["a", "b é"], ["a"], [], None], None),
        (["['a', 'b é']", "['a']", "[]", ""], None),
        (["['a' 'b é']", "['a']", "[]", "?"], None),
        (['["a", "b \\u00e9"]', '["a"]', "[]", "?"], None),
    ],
)
def test_tags_as_they_are_typed_and_exported(cells, separator):
    assert as_tags(cells, None) == (TAGS, separator)


def test_two_separators_need_the_flag():
    with pytest.raises(DataFileError, match=r"both ';' and ','.* --tag-separator"):
        as_tags(["a;b, c"], None)
    assert as_tags(["a;b, c"], ";")[0] == [{"a", "b, c"}]


def test_svmlight_holds_tags(tmp_path):
    (path := tmp_path / "in.svm").write_text("1,2 0:1\n2 1:1\n 0:2\n")
    (documents,) = read_pieces(path, None, raw_labels=True)
    assert as_tags(documents.labels, None)[0] == [{"1", "2"}, {"2"}, set()]


@settings(derandomize=True, database=None, max_examples=200)
@given(st.lists(st.text("[]'\",;|a1 \\{}:", max_size=12), min_size=1, max_size=3))
def test_any_cell_gives_tags_or_is_refused(cells):
    try:
        found, _ = as_tags(cells, None)
    except DataFileError:
        return
    assert len(found) == len(cells)
    assert all(tag == tag.strip() != "" for tags in found for tag in tags or ())


def test_numbers_as_they_are_typed():
    assert as_numbers(["1,5", "-2", "", "NA", None], "n") == [1.5, -2, None, None, None]
    assert as_numbers([1, 2.5, None], "n") == [1, 2.5, None]
    assert as_numbers(["", None], "n") == [None, None]


@pytest.mark.parametrize("cells", [["1", "2", "lots"], ["lots", "few"], ["2024-01-31"], ["1,234"]])
def test_what_is_no_number_is_named(cells):
    with pytest.raises(DataFileError, match=r"In the column 'n', .*'(lots|2024-01-31|1,234)'"):
        as_numbers(cells, "n")
