"""Telling the user of labels that a model has no class for."""

from collections import Counter
from typing import Any

import numpy as np

from topyro.interpret.evaluation import NO_LABEL, label_numbers
from topyro.interpret.fitted import Fitted
from topyro.io.problems import listed, quoted

_EXAMPLES = 5


def describe_unknown_labels(fitted: Fitted, labels: Any) -> str | None:
    """How many `labels` are none of the classes, with examples of both; None if all is well."""
    if labels is None or len(fitted.classes) == 0:
        return None
    labels = np.asarray(labels, dtype=object).ravel()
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
