"""Matching labels with a model's classes, and telling the user of those that match none."""

import warnings
from collections import Counter
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning

from topyro.corpus.labels import as_vector, match_labels
from topyro.interpret.fitted import Fitted
from topyro.io.problems import listed, quoted

NO_LABEL, _OTHER_LABEL = -1, -2
_EXAMPLES = 5


def label_numbers(fitted: Fitted, labels: Any, n_documents: int) -> np.ndarray:
    """Each label's position among the classes, however it is spelt: 1, 1.0 or "1".

    It is `NO_LABEL` for None, NaN and the model's own marker, and lower for an unknown label.
    """
    import pandas as pd

    values = _cells(labels)
    if len(values) != n_documents:
        raise ValueError(f"There are {n_documents} documents but {len(values)} labels.")
    numbers = {label: number for number, label in enumerate(fitted.classes.tolist())}
    if not pd.isna(marker := getattr(fitted.estimator, "unlabelled", None)):
        numbers[marker] = NO_LABEL
    known, found = ~pd.isna(values), np.full(n_documents, NO_LABEL)
    matched = match_labels(values[known], numbers)
    found[known] = [numbers.get(label, _OTHER_LABEL) for label in matched]
    return found


def _cells(labels: Any) -> np.ndarray:
    with warnings.catch_warnings():
        # scikit-learn's scores take a table of one column without a word.
        warnings.simplefilter("ignore", DataConversionWarning)
        return as_vector(labels).astype(object)


def describe_unknown_labels(fitted: Fitted, labels: Any) -> str | None:
    """How many `labels` are none of the classes, with examples of both; None if all is well."""
    if labels is None or len(fitted.classes) == 0:
        return None
    labels = _cells(labels)
    numbers = label_numbers(fitted, labels, len(labels))
    labelled = numbers != NO_LABEL
    unknown = Counter(map(str, labels[labelled & (numbers < 0)]))
    if not unknown:
        return None
    examples = [quoted(label) for label, _ in unknown.most_common()]
    return (
        f"{unknown.total():,} of {labelled.sum():,} labels match none of the model's classes, so "
        f"no prediction can agree with them: {listed(examples, _EXAMPLES)}. "
        f"The classes are {listed(list(map(quoted, fitted.classes)), _EXAMPLES)}."
    )
