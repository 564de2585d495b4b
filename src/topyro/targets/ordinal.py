"""One class for each document, among ordered ones."""

import re
from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.metrics import mean_absolute_error

from topyro.corpus.labels import UNLABELLED, as_vector, is_missing, match_labels, order_by_value
from topyro.evaluation.baselines import Baseline, ridge_predictions
from topyro.evaluation.scores import Metric
from topyro.exceptions import spelled, target_name
from topyro.models.responses import Ordinal
from topyro.targets.base import STEPS, Likeness, Outcomes
from topyro.targets.classes import ACCURACY, Classes

MAX_STEPS = 200
MOST_STEPS_OF_A_SCALE = 11
_ON_A_SCALE = re.compile(
    r"^\d|\b(low|medium|high|critical|poor|fair|bad|good|great|excellent|negative|neutral|positive"
    r"|(dis)?agree|(dis|un)?satisfied|never|rarely|sometimes|often|always|mild|moderate|severe)\b",
    re.IGNORECASE,
)


def _error_in_steps(truth: np.ndarray, predicted: np.ndarray) -> float:
    # A label that has no place in the order is no number of steps from any other.
    placed = truth >= 0
    return mean_absolute_error(truth[placed], predicted[placed]) if placed.any() else np.nan


def _rounded_ridge(train: Any, labels: np.ndarray, test: Any) -> list[np.ndarray]:
    found = ridge_predictions(train, labels, test)
    return [np.rint(each).clip(labels.min(), labels.max()) for each in found]


def _median(labels: np.ndarray) -> Any:
    return np.quantile(labels[labels >= 0], 0.5, method="lower")


_STEPS = Metric(
    "mean error in steps",
    _error_in_steps,
    Baseline(
        "rounded ridge regression", _rounded_ridge, "the median class", _median, "the middle label"
    ),
    "The average error, in steps from one label to the next (less is better)",
    "the model was {} steps from the right label, on average. Always giving the middle label is "
    "{} steps off.",
    "{:.2f}".format,
    lower_is_better=True,
)


class OrderedClasses(Classes):
    """The classes run from lowest to highest, and the error in steps is the main metric."""

    name = "ordinal"
    default_response = Ordinal()
    flags = ("balanced", "order")
    of_empty = "all get one class"
    meaning = "the step on a scale that each document came with"

    @classmethod
    def _indices(cls, estimator: Any, y: Any, n_documents: int, classes: Any) -> tuple[Any, Any]:
        order = estimator.response.order
        if order and classes is not None and set(classes) != set(order):
            raise ValueError(f"classes must be those of the Ordinal's order, {list(order)}.")
        return encode_ordered(y, n_documents, estimator.unlabelled, order or classes)

    def outcomes(self, values: np.ndarray) -> Outcomes:
        return Outcomes.of_numbers(values, STEPS)

    @property
    def metrics(self) -> list[Metric]:
        return [_STEPS, ACCURACY]

    @classmethod
    def arguments(cls, order: list[str] | None) -> dict[str, Any]:
        return {"response": Ordinal(order)}

    @classmethod
    def likeness(cls, sizes: Counter[str]) -> Likeness | None:
        if not 3 <= len(sizes) <= MOST_STEPS_OF_A_SCALE:
            return None
        if order_by_value(sizes):
            advice = "For a rating, give --target ordinal, and for a measurement --target number."
            return Likeness("look numeric", advice)
        if all(map(_ON_A_SCALE.search, sizes)):
            advice = "If so, give --target ordinal --order LOWEST,...,HIGHEST."
            return Likeness("look ordered", advice)
        return None

    @cached_property
    def listed(self) -> list[int]:
        return list(range(len(self.names)))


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
            f"{target_name()} has {len(order):,} class(es), and "
            f"{spelled('Ordinal', '--target ordinal')} takes from 2 to {MAX_STEPS}. "
            f"For a measurement use {spelled('topyro.SupervisedLDA', '--target number')}."
        )
    places = {label: place for place, label in enumerate(order)}
    known = match_labels(known, order)
    if strangers := [label for label in known if label not in places]:
        raise ValueError(
            f"{target_name()} has the label {strangers[0]!r}, which is not in the order {order}."
        )
    codes = np.full(n_documents, UNLABELLED, np.int32)
    codes[~missing] = [places[label] for label in known]
    return np.array(order), codes


def _by_number(labels: list[Any]) -> list[Any]:
    try:
        by_value = {float(label): label for label in labels}
    except ValueError:
        advice = spelled(
            "Use Ordinal(order=[lowest, ..., highest]), numbers, or an ordered pandas Categorical",
            "Give --order LOWEST,...,HIGHEST",
        )
        raise ValueError(
            f"The order of the classes {sorted(set(map(str, labels)))[:10]} is not known. {advice}."
        ) from None
    if not np.isfinite(list(by_value)).all():
        raise ValueError(f"{target_name()} holds an infinite label.")
    return [by_value[value] for value in sorted(by_value)]
