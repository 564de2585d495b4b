import warnings

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from topyro.corpus.labels import encode_labels, match_labels

COLUMNS = {
    "arrow": pa.array,
    "chunked": lambda cells: pa.chunked_array([cells[:2], cells[2:]]),
    "dictionary": lambda cells: pa.chunked_array([pa.array(cells).dictionary_encode()]),
    "pandas on arrow": lambda cells: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(cells))),
    "polars": pl.Series,
    "categorical": lambda cells: pl.Series(cells, dtype=pl.Categorical if "a" in cells else None),
}


@pytest.mark.parametrize("classes", [["a", "b"], [1, 2], [False, True]])
@pytest.mark.parametrize("kind", COLUMNS)
def test_arrow_and_polars_columns_are_labels(kind, classes):
    column = COLUMNS[kind]([classes[1], None, classes[0], classes[1]])
    found, codes = encode_labels(column, 4, None if "a" in classes else float("nan"))
    assert (found.tolist(), codes.tolist()) == (classes, [1, -1, 0, 1])


@pytest.mark.parametrize("column", [pa.array, pl.Series])
def test_a_column_of_lists_is_refused(column):
    with pytest.raises(ValueError, match="multi-label"):
        encode_labels(column([["a"], ["a", "b"]]), 2)


def test_labels_that_look_like_ids_are_warned_of():
    with pytest.warns(UserWarning, match="look like ids: 50 of 50"):
        encode_labels(list(range(50)), 50)
    with warnings.catch_warnings(action="error"):
        encode_labels(list(range(50)) * 2, 100)


@pytest.mark.parametrize(
    ("labels", "classes", "matched"),
    [
        (["1", "1.0", "+2", "02", "3", None], [1, 2], [1, 1, 2, 2, "3", None]),
        (["1", "2"], ["1.0", "2.0"], ["1.0", "2.0"]),
        (["TRUE", "false"], ["False", "True"], ["True", "False"]),
        (["50%", "2024-01-01"], ["0.5", "2024-01-01 00:00:00"], ["0.5", "2024-01-01 00:00:00"]),
        (["01", "Spam", "5.0"], ["1", "spam", "5", "5.0"], ["01", "Spam", "5.0"]),
    ],
)
def test_labels_match_the_class_that_they_spell(labels, classes, matched):
    assert match_labels(labels, classes) == matched
