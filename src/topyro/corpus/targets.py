"""What is known of each document: a class, a number or a row of tags.

A target is an array with a row for each document. A class is an int32 index, or -1 where it is
missing. Anything else is float32, with NaN where it is missing. Its kind sorts the documents into
classes, by which topics start and splits are balanced.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from topyro.corpus.labels import UNLABELLED


def missing_value(target: Any) -> float:
    """What stands for a document without a target."""
    return np.nan if target.dtype.kind == "f" else UNLABELLED


def is_known(target: Any) -> Any:
    """Whether each document has a target. It works in NumPy and in JAX."""
    first = target if target.ndim == 1 else target[:, 0]
    return first == first if target.dtype.kind == "f" else first >= 0


@dataclass(frozen=True)
class Strata:
    """How a target sorts documents into classes. As it stands, each has one class's index."""

    def strata(self, target: np.ndarray) -> np.ndarray:
        """One whole number for each document, or -1 without a target. A split balances them."""
        return target

    def classes(self, target: np.ndarray) -> np.ndarray:
        """Each document's class index or, where it may have several, a row of 0 and 1."""
        return self.strata(target)

    def membership(self, target: np.ndarray, n_classes: int) -> sparse.csr_array:
        """Classes x documents, with 1 where a document is in a class."""
        strata, rows = self.strata(target), np.flatnonzero(is_known(target))
        ones = np.ones(len(rows), np.float32)
        return sparse.csr_array((ones, (strata[rows], rows)), shape=(n_classes, len(target)))
