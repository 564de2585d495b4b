"""Reading an outcome that is given after the fit, and need not be the model's own target."""

from typing import Any

import numpy as np
import pandas as pd

from topyro.corpus.columns import as_frame, convert, in_days
from topyro.targets import Target
from topyro.targets.base import PROBABILITY, STEPS, Outcomes
from topyro.targets.tags import are_tags, encode_tags

MOST_CLASSES = 1000


def read_outcome(target: Target | None, outcome: Any, n: int) -> tuple[Outcomes, np.ndarray]:
    """The outcomes of `n` documents, and whether each is known. `target` is the model's."""
    if isinstance(outcome, str):
        raise TypeError("outcome holds a value for each document, and is not a column's name.")
    if are_tags(outcome):
        if target and target.several and not (labels := target.read(outcome, n)).mismatch:
            return target.outcomes(labels.values), labels.known
        tags, table, _ = encode_tags(outcome, n, None, fewest=1)
        return Outcomes(table > 0, tags.tolist(), PROBABILITY), ~np.isnan(table).any(axis=1)
    if (frame := as_frame(outcome)).shape != (n, 1):
        raise ValueError(f"outcome has shape {frame.shape}. Give one for each of {n} documents.")
    column = frame.iloc[:, 0].rename("outcome")
    if target and target.has_classes and not target.several:
        labels = target.read(column.to_numpy(object), n)
        if labels.predictable.any() and not labels.mismatch:
            return target.outcomes(labels.values), labels.known
    return _by_dtype(convert(column))


def _by_dtype(column: pd.Series) -> tuple[Outcomes, np.ndarray]:
    known = column.notna().to_numpy()
    if column.dtype.kind in "fM":
        return Outcomes.of_numbers(in_days(column).to_numpy()), known
    if column.dtype == "category" and column.cat.ordered:
        return Outcomes.of_numbers(column.cat.codes.to_numpy(), STEPS), known
    numbers, classes = pd.factorize(column, sort=True)
    if len(classes) > MOST_CLASSES:
        raise ValueError(
            f"The outcome has {len(classes):,} different values, and at most {MOST_CLASSES:,} "
            "classes are compared. Give a measurement as numbers."
        )
    members = numbers[:, None] == np.arange(len(classes))
    return Outcomes(members, classes.tolist(), PROBABILITY), known
