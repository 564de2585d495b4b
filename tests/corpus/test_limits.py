"""The stated limits on tags, ordered classes and covariates."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from topyro.corpus.covariates import Covariates
from topyro.targets.ordinal import encode_ordered
from topyro.targets.tags import encode_tags


@pytest.mark.parametrize(
    ("encode", "limit"),
    [
        (lambda n: encode_tags([set(map(str, range(n))), set()], 2, None)[0], 2000),
        (lambda n: encode_tags(sparse.eye_array(2, n), 2, None)[0], 2000),
        (lambda n: encode_ordered(range(n), n, None, None)[0], 200),
        (lambda n: Covariates.of({"id": list(map(str, range(n)))}, n).terms, 1000),
    ],
    ids=["lists of tags", "a matrix of tags", "ordered classes", "covariate levels"],
)
def test_a_limit_is_reached_but_not_passed(encode, limit):
    assert len(encode(limit)) == limit
    with pytest.raises(ValueError, match=f"{limit + 1:,} .* {limit:,}"):
        encode(limit + 1)


@pytest.mark.parametrize(("column", "table"), [(pa.array, pa.table), (pl.Series, pl.DataFrame)])
def test_arrow_and_polars_hold_tags_and_covariates(column, table):
    tags, found, _ = encode_tags(column([["b", "a"], [], None]), 3, None)
    assert tags.tolist() == ["a", "b"]
    np.testing.assert_array_equal(found, [[1, 1], [0, 0], [np.nan, np.nan]])
    cells = {"party": ["x", "y", "x"], "day": [1, 2, 4]}
    expected = Covariates.of(pd.DataFrame(cells), 3).encode(pd.DataFrame(cells), 3)
    np.testing.assert_array_equal(Covariates.of(table(cells), 3).encode(table(cells), 3), expected)
