"""The orders of T's rows and columns that match two DiscLDA fits, and leave the model unchanged.

`pattern` is what must stay as it is, in T's shape: a fixed T, or the mean of its prior. Each
function returns the order of the word topics, and each class's order of the source topics.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from topyro.diagnostics.alignment import closest_rows, equal_rows


class Numbering(NamedTuple):
    """The mean topics and the mean T of a fit or a chain."""

    topics: np.ndarray
    transform: np.ndarray


def match_class_by_class(
    wanted: Numbering, found: Numbering, pattern: np.ndarray, alpha: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A document has one class, so each class can order the columns of equal alpha by itself."""
    alpha = np.broadcast_to(alpha, (len(pattern), 1, len(alpha)))

    def columns_after(rows: np.ndarray) -> np.ndarray:
        return np.concatenate([pattern[:, rows], alpha], axis=1).swapaxes(1, 2)

    def column_pairs(rows: np.ndarray) -> np.ndarray:
        unmoved = columns_after(np.arange(len(rows)))
        return np.array(list(map(equal_rows, unmoved, columns_after(rows))))

    rows = _closest_symmetry(wanted.topics, found.topics, pattern.swapaxes(0, 1), column_pairs)
    by_column = (matrix.swapaxes(1, 2) for matrix in (wanted.transform, found.transform[:, rows]))
    return rows, np.array(list(map(closest_rows, *by_column, column_pairs(rows))))


def match_with_shared_columns(
    wanted: Numbering, found: Numbering, pattern: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where alpha is sampled it moves with the columns, so all classes need the same order."""

    def source_words(numbering: Numbering) -> np.ndarray:
        words = numbering.transform.transpose(2, 0, 1) @ numbering.topics
        return words.reshape(len(words), -1)

    def row_pairs(columns: np.ndarray) -> np.ndarray:
        return equal_rows(pattern.swapaxes(0, 1), pattern[:, :, columns].swapaxes(0, 1))

    sources = source_words(wanted), source_words(found)
    columns = _closest_symmetry(*sources, pattern.transpose(2, 0, 1), row_pairs)
    rows = closest_rows(wanted.topics, found.topics, row_pairs(columns))
    return rows, np.tile(columns, (len(pattern), 1))


def _closest_symmetry(
    wanted: np.ndarray,
    found: np.ndarray,
    pattern: np.ndarray,
    pairs_after: Callable[[np.ndarray], np.ndarray],
) -> np.ndarray:
    """The best order of the first axis of `pattern` that some order of its last axis undoes.

    `pairs_after(order)` says which slices along the last axis, before and after, are equal.
    """
    entries = np.sort(pattern, axis=-1)
    order = closest_rows(wanted, found, equal_rows(entries, entries))
    # Slices can be paired off if each occurs as often after the move as before it.
    if (pairs_after(order).sum(axis=-1) == pairs_after(np.arange(len(order))).sum(axis=-1)).all():
        return order
    # Having the same entries was not enough, but identical slices can always trade places.
    return closest_rows(wanted, found, equal_rows(pattern, pattern))
