import tracemalloc
from datetime import date

import pandas as pd
import pytest

from topyro.io import DataFileError, read_documents, read_pieces, typed_columns

WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
}
FRAME = pd.DataFrame({"id": ["007", " 1.10 ", None], "text": list("abc"), "a, b": ["NA", "é", "-"]})


def saved(folder, kind, frame=FRAME):
    WRITERS[kind](frame, path := folder / f"{len(frame)}.{kind}")
    return path


def typed(*cells):
    return typed_columns(pd.DataFrame({"x": cells}, dtype=object))["x"]


@pytest.mark.parametrize("kind", WRITERS)
def test_kept_cells_are_as_they_were(tmp_path, kind):
    path = saved(tmp_path, kind)
    cells = {"id": ["007", " 1.10 ", None], "text": list("abc"), "a, b": ["NA", "é", "-"]}
    assert read_documents(path, keep="all").kept.to_dict("list") == cells
    assert list(read_documents(path, keep="3,ID").kept) == ["a, b", "id"]
    assert list(read_documents(path, keep="a, b").kept) == ["a, b"]
    assert list(read_documents(path, keep=[2, "id"]).kept) == ["text", "id"]
    assert read_documents(path).kept is None
    with pytest.raises(DataFileError, match=r"no column 'day'.*--keep"):
        read_documents(path, keep=["id", "day"])


def test_what_has_no_columns_refuses_to_keep_any(tmp_path):
    (tmp_path / "a.svm").write_text("1 0:1\n")
    for path in (tmp_path, tmp_path / "a.svm"):
        with pytest.raises(DataFileError, match="no columns to keep"):
            read_documents(path, keep=["id"])


@pytest.mark.parametrize("kind", WRITERS)
def test_pieces_add_up_to_the_whole(tmp_path, kind):
    whole = read_documents(path := saved(tmp_path, kind), keep="id")
    first, second = read_pieces(path, 2, keep="id")
    assert (first.texts, second.texts) == (["a", "b"], ["c"])
    assert first.sources + second.sources == whole.sources
    assert [*first.kept["id"], *second.kept["id"]] == whole.kept["id"].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_pieces_take_no_more_memory_for_a_longer_file(tmp_path, kind):
    peaks = []
    for n_rows in (2100, 8400):
        frame = pd.DataFrame({"id": range(n_rows), "text": "several words " * 30})
        pieces = read_pieces(saved(tmp_path, kind, frame), 100)
        tracemalloc.start()
        assert sum(map(len, pieces)) == n_rows
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1", " -2.5", "1e3"], [1, -2.5, 1000]),
        (["1,5", "1.234,5"], [1.5, 1234.5]),
        (["1,234.5", "12,000"], [1234.5, 12000]),
        (["50%", "7%"], [0.5, 0.07]),
        ([3, 0.125], [3, 0.125]),
    ],
)
def test_numbers_become_numbers(cells, numbers):
    found = typed(*cells, None, "NA")
    assert found[:-2].tolist() == numbers
    assert found[-2:].isna().all()


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-02-01", "2024-02-13T01:00+01:00"],
        ["01/02/2024", "13/02/2024"],
        ["2/1/2024", "2/13/2024 0:00"],
        ["1 Feb 2024", "February 13, 2024"],
        [date(2024, 2, 1), date(2024, 2, 13)],
    ],
)
def test_dates_become_dates(cells):
    assert typed(*cells, None).tolist() == [*pd.to_datetime(["2024-02-01", "2024-02-13"]), pd.NaT]


@pytest.mark.parametrize("cells", [["007", "120"], ["1" * 18, "2"], ["NA", "EU", "7"]])
def test_codes_and_words_stay_text(cells):
    assert typed(*cells, None).tolist() == [*cells, None]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "03/04/2024"], "day or the month first"),
        (["13/02/2024", "02/13/2024"], "day or the month first"),
        (["2024-02-30"], "no date"),
        (["1,234", "5"], "decimals or thousands"),
        (["1", "2", "three"], "most cells are numbers, but 'three'"),
    ],
)
def test_an_ambiguous_column_is_named(cells, message):
    with pytest.raises(DataFileError, match=f"column 'x'.*{message}"):
        typed(*cells)
