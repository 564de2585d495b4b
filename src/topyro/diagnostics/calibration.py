"""Whether predictions that are given 80% come true 80% of the time."""

from typing import Any, NamedTuple

import numpy as np

from topyro.diagnostics.posterior.at_draws import ReadsDocuments
from topyro.diagnostics.topic_arrays import counts_of, model_of_counts
from topyro.models.options import check_whole


class CalibrationTable(NamedTuple):
    """One entry for each bin that holds a document. A bin holds `lower < confidence <= upper`.

    Attributes:
        lower: The bin's lower edge.
        upper: Its upper edge.
        n_documents: How many documents have their highest probability in it.
        confidence: The mean of that probability.
        accuracy: The share of them whose most probable class is the true one.
    """

    lower: np.ndarray
    upper: np.ndarray
    n_documents: np.ndarray
    confidence: np.ndarray
    accuracy: np.ndarray


def calibration_table(
    y: Any, probabilities: Any, classes: Any, n_bins: int = 10, **options: Any
) -> CalibrationTable:
    """Accuracy against confidence in bins of equal width: the data of a reliability diagram.

    The first three arguments may also be a fitted classifier or `TextModel`, documents as it takes
    them, and their labels: `calibration_table(model, X, y)`.

    Args:
        y: The true labels. One that is not among `classes` counts as predicted wrongly.
        probabilities: Documents x classes, as `predict_proba` gives them.
        classes: The class of each column, as in `classes_`.
        n_bins: The number of bins between 0 and 1.
        options: For a model's `predict_proba`, such as `covariates`.
    """
    check_whole("n_bins", n_bins)
    if isinstance(y, ReadsDocuments):
        y, probabilities, classes = _predictions(y, probabilities, classes, options)
    elif options:
        raise TypeError(f"{', '.join(options)} can be given only with a model.")
    y, classes = np.asarray(y, dtype=object), np.asarray(classes, dtype=object)
    probabilities = np.asarray(probabilities, np.float64)
    _check_predictions(y, probabilities, classes)
    confidence, correct = probabilities.max(axis=1), classes[probabilities.argmax(axis=1)] == y
    edges = np.arange(n_bins + 1) / n_bins
    bins, members, sizes = np.unique(
        np.searchsorted(edges[1:-1], confidence), return_inverse=True, return_counts=True
    )
    means = (np.bincount(members, values) / sizes for values in (confidence, correct))
    return CalibrationTable(edges[bins], edges[bins + 1], sizes, *means)


def calibration_error(
    y: Any, probabilities: Any, classes: Any, n_bins: int = 10, **options: Any
) -> float:
    """The expected calibration error: the gap between accuracy and confidence, over documents.

    The arguments and bins are those of `calibration_table`.
    """
    table = calibration_table(y, probabilities, classes, n_bins, **options)
    return float(np.average(np.abs(table.accuracy - table.confidence), weights=table.n_documents))


def _predictions(model: Any, X: Any, y: Any, options: dict[str, Any]) -> tuple[Any, Any, Any]:
    """The labels, probabilities and classes of the documents that have a label."""
    estimator = model_of_counts(model)
    labels, probabilities = estimator._labelled_probabilities(counts_of(model, X), y, **options)
    return labels, probabilities, np.arange(probabilities.shape[1])


def _check_predictions(y: np.ndarray, probabilities: np.ndarray, classes: np.ndarray) -> None:
    if y.ndim != 1 or y.size == 0 or probabilities.shape != y.shape + classes.shape:
        raise ValueError(
            f"y has shape {y.shape}, classes {classes.shape} and probabilities "
            f"{probabilities.shape}. Pass one label for each row of documents x classes."
        )
    if not ((probabilities >= 0).all() and np.allclose(probabilities.sum(axis=1), 1, atol=1e-3)):
        raise ValueError(
            "Each row of probabilities must be 0 or more and sum to 1. Pass predict_proba(X)."
        )
    if set(y).isdisjoint(classes):
        raise ValueError(
            f"No label in y is among the classes {classes.tolist()}. Pass the model's classes_."
        )
