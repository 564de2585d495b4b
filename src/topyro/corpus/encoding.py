"""Reading the targets that are more than one unordered class: ordered classes, and tags."""

from typing import Any

import numpy as np
from scipy import sparse

from topyro.corpus.labels import UNLABELLED, as_vector, is_missing, match_labels
from topyro.corpus.limits import check_size

MAX_TAGS, MAX_STEPS = 2000, 200
_COLLECTIONS = list | tuple | set | frozenset | np.ndarray


def encode_ordered(
    y: Any, n_documents: int, unlabelled: Any, order: Any
) -> tuple[np.ndarray, np.ndarray]:
    """The classes from lowest to highest, and each document's index into them or `UNLABELLED`."""
    values = as_vector(y)
    if len(values) != n_documents:
        raise ValueError(f"X has {n_documents} rows but y has {len(values)} labels.")
    missing = is_missing(values, unlabelled)
    known = values[~missing].tolist()
    if order is None and getattr(getattr(y, "dtype", None), "ordered", False):
        order = [each for each in y.dtype.categories if each != unlabelled]
    order = _by_number(known) if order is None else list(order)
    if not 2 <= len(order) <= MAX_STEPS:
        raise ValueError(
            f"y has {len(order):,} class(es), and Ordinal takes from 2 to {MAX_STEPS}. "
            "For a measurement use topyro.SupervisedLDA."
        )
    places = {label: place for place, label in enumerate(order)}
    known = match_labels(known, order)
    if strangers := [label for label in known if label not in places]:
        raise ValueError(f"y has the label {strangers[0]!r}, which is not in the order {order}.")
    codes = np.full(n_documents, UNLABELLED, np.int32)
    codes[~missing] = [places[label] for label in known]
    return np.array(order), codes


def _by_number(labels: list[Any]) -> list[Any]:
    try:
        by_value = {float(label): label for label in labels}
    except ValueError:
        raise ValueError(
            f"The order of the classes {sorted(set(map(str, labels)))[:10]} is not known. Use "
            "Ordinal(order=[lowest, ..., highest]), numbers, or an ordered pandas Categorical."
        ) from None
    if not np.isfinite(list(by_value)).all():
        raise ValueError("y holds an infinite label.")
    return [by_value[value] for value in sorted(by_value)]


def are_tags(y: Any) -> bool:
    """Whether `y` is a table of several columns, or has a collection for some document."""
    shape: tuple[int, ...] = getattr(y, "shape", ())
    if len(shape) == 2:
        return shape[-1] > 1
    rows = _rows(y)
    sizes = {len(row) if isinstance(row, _COLLECTIONS) else None for row in rows}
    # A column of one-element lists is a column of classes, as in scikit-learn.
    return bool(sizes - {None}) and (
        sizes != {1} or any(isinstance(r, set | frozenset) for r in rows)
    )


def encode_tags(
    y: Any, n_documents: int, classes: Any, fewest: int = 2
) -> tuple[np.ndarray, np.ndarray, str]:
    """The tags, documents x tags with NaN rows where unknown, and the dtype of `y`'s cells.

    The dtype is "object" where `y` lists each document's tags by name.
    """
    if len(getattr(y, "shape", ())) < 2 and not _is_matrix(rows := _rows(y)):
        tags, table = _from_lists(rows, classes)
        dtype = "object"
    else:
        _check_size(*np.shape(y))
        cells = y.toarray() if sparse.issparse(y) else np.asarray(y)
        if not np.isin(cells[cells == cells], (0, 1)).all():
            raise ValueError(
                "Unknown label type: y has several columns, so it must be an indicator matrix of "
                "0 and 1. For several classes or numbers, fit one model for each column."
            )
        names = getattr(y, "columns", range(cells.shape[1])) if classes is None else classes
        tags, table = np.array(list(names)), cells.astype(np.float32)
        dtype = cells.dtype.name if cells.dtype.kind in "biuf" else "int64"
        if len(set(tags.tolist())) != table.shape[1]:
            raise ValueError(f"y has {table.shape[1]} columns, and each needs a name of its own.")
        if (np.isnan(table).any(axis=1) != np.isnan(table).all(axis=1)).any():
            raise ValueError(
                "A row of y is partly NaN. For a document without labels, all must be."
            )
    if len(tags) < fewest:
        raise ValueError("y has fewer than two tags. Give a single one as labels True and False.")
    if len(table) != n_documents:
        raise ValueError(f"X has {n_documents} rows but y has {len(table)}.")
    return tags, table, dtype


def _rows(y: Any) -> list[Any]:
    if type(y).__module__.startswith("pyarrow"):
        return y.to_pylist()
    if type(y).__module__.startswith("polars"):
        return y.to_list()
    plain = isinstance(y, list | tuple) or getattr(y, "dtype", np.dtype(int)).kind == "O"
    return list(y) if plain else []


def _is_matrix(rows: list[Any]) -> bool:
    if not all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        return False
    sizes = set(map(len, rows))
    is_table = len(sizes) == 1 and sizes != {0}
    return is_table and not any(isinstance(x, str) for row in rows for x in row)


def _from_lists(rows: list[Any], classes: Any) -> tuple[np.ndarray, np.ndarray]:
    for row in rows:
        if not (isinstance(row, _COLLECTIONS) or row is None or row != row):
            raise ValueError(f"y mixes lists of tags with {row!r}. Give each document a list.")
    lists = {number: row for number, row in enumerate(rows) if isinstance(row, _COLLECTIONS)}
    found = {tag for row in lists.values() for tag in row}
    if len({isinstance(tag, str) for tag in found}) > 1:
        raise ValueError("Unknown label type: the tags mix strings with other values.")
    tags = sorted(found) if classes is None else list(classes)
    if strangers := found - set(tags):
        raise ValueError(f"y has the tag {min(strangers)!r}, which is not among the classes.")
    _check_size(len(rows), len(tags))
    places, table = (
        {tag: place for place, tag in enumerate(tags)},
        np.full((len(rows), len(tags)), np.nan, "f4"),
    )
    for number, row in lists.items():
        table[number] = 0
        table[number, [places[tag] for tag in row]] = 1
    return np.array(tags), table


def _check_size(n_documents: int, n_tags: int) -> None:
    if n_tags > MAX_TAGS:
        raise ValueError(f"y has {n_tags:,} tags, past the limit of {MAX_TAGS:,}. Drop the rarest.")
    check_size("The table of documents x tags", (n_documents, n_tags), "Drop the rarest tags.", 4)
