"""What is known of each document: a class, a number or a row of tags.

A target is an array with a row for each document. A class is an int32 index, or -1 where it is
missing. Anything else is float32, with NaN where it is missing. Its kind sorts the documents into
classes, by which topics start and splits are balanced.
"""

from dataclasses import dataclass
from typing import Any, Protocol, Self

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


class TargetKind(Protocol):
    """How a target sorts documents into classes."""

    def strata(self, target: np.ndarray) -> np.ndarray:
        """One whole number for each document, or -1 without a target. A split balances them."""
        ...

    def classes(self, target: np.ndarray) -> np.ndarray:
        """Each document's class index or, where it may have several, a row of 0 and 1."""
        return self.strata(target)

    def membership(self, target: np.ndarray, n_classes: int) -> sparse.csr_array:
        """Classes x documents, with 1 where a document is in a class."""
        strata, rows = self.strata(target), np.flatnonzero(is_known(target))
        ones = np.ones(len(rows), np.float32)
        return sparse.csr_array((ones, (strata[rows], rows)), shape=(n_classes, len(target)))


@dataclass(frozen=True)
class Classes(TargetKind):
    """One class for each document."""

    def strata(self, target: np.ndarray) -> np.ndarray:
        return target


@dataclass(frozen=True)
class Numbers(TargetKind):
    """A number, or a row of them. Its classes are the ranges of the first between `edges`."""

    edges: tuple[float, ...]

    @classmethod
    def cut(cls, target: np.ndarray, n_ranges: int = 3) -> Self:
        """Ranges that hold about equally many documents, or fewer ranges where values repeat."""
        values = target.reshape(len(target), -1)[is_known(target), 0]
        edges = np.quantile(values, np.arange(1, n_ranges) / n_ranges, method="lower")
        edges = np.minimum(edges, values[values < values.max()].max(initial=values.min()))
        return cls(tuple(np.unique(edges).tolist()))

    def strata(self, target: np.ndarray) -> np.ndarray:
        ranges = np.searchsorted(self.edges, target if target.ndim == 1 else target[:, 0])
        return np.where(is_known(target), ranges, UNLABELLED).astype(np.int32)


@dataclass(frozen=True)
class Tags(TargetKind):
    """A row of 0 and 1. Each tag is a class, and a document may be in any number of them."""

    def strata(self, target: np.ndarray) -> np.ndarray:
        """The rarest of a document's tags, or one past the last tag if it has none."""
        has = target > 0
        rarest = np.where(has, has.sum(axis=0, dtype=np.int32), len(has) + 1).argmin(axis=1)
        strata = np.where(has.any(axis=1), rarest, has.shape[1])
        return np.where(is_known(target), strata, UNLABELLED).astype(np.int32)

    def classes(self, target: np.ndarray) -> np.ndarray:
        return target

    def membership(self, target: np.ndarray, n_classes: int) -> sparse.csr_array:
        return sparse.csr_array(target.T > 0, dtype=np.float32)
