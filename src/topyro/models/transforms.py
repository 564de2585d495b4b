"""Topic transforms: NumPyro sub-programs that return DiscLDA's T."""

from dataclasses import dataclass, fields
from typing import Any, Protocol, runtime_checkable

import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array

from topyro.models.options import check_number


class Transform(Protocol):
    """From the blocks of eq. 3 to T: classes x word topics x source topics. Columns sum to 1."""

    def __call__(self, blocks: Any, /) -> Any: ...


@runtime_checkable
class HasInitialMatrix(Protocol):
    """A transform that gives, in NumPy, the T from which fitting starts."""

    def initial(self, blocks: np.ndarray) -> np.ndarray: ...


def check_transform_matrix(matrix: Any) -> np.ndarray:
    """Return `matrix` in float32, if it is a stack of matrices whose columns are distributions."""
    try:
        checked = np.array(matrix, dtype=np.float64)
    except (TypeError, ValueError):
        raise TypeError(
            "topic_transform must be a transform such as topyro.LearnedTransform(), or an array "
            f"of classes x word topics x source topics, not {matrix!r}."
        ) from None
    if checked.ndim != 3 or checked.size == 0:
        raise ValueError(
            f"T has shape {checked.shape}, but its shape must be "
            "(classes, word topics, source topics)."
        )
    if not np.isfinite(checked).all() or (checked < 0).any():
        raise ValueError("T must be finite and not negative: its columns are probabilities.")
    sums = checked.sum(axis=1)
    if np.abs(sums - 1).max() > 1e-4:
        label, column = np.unravel_index(np.abs(sums - 1).argmax(), sums.shape)
        raise ValueError(
            f"The columns of T must sum to 1, but T[{label}, :, {column}] sums to "
            f"{sums[label, column]:.4g}. Divide T by T.sum(axis=1, keepdims=True)."
        )
    return checked.astype(np.float32)


def moved_share(start: np.ndarray, learned: np.ndarray) -> float:
    """The share of a column of T that has gone to other word topics, as a mean over the columns."""
    return float(np.abs(learned - start).sum(axis=1).mean() / 2)


def _smoothed(blocks: np.ndarray, smoothing: float) -> np.ndarray:
    return ((1 - smoothing) * blocks + smoothing / blocks.shape[1]).astype(np.float32)


class _HoldsMatrix:
    """Equality by value, so that an equal transform, such as a clone's, reuses compiled steps."""

    def _keep_copy(self, name: str) -> None:
        """A later change to the caller's array must not reach a fitted model."""
        matrix = check_transform_matrix(getattr(self, name))
        matrix.flags.writeable = False
        object.__setattr__(self, name, matrix)

    def _values(self: Any) -> list[Any]:
        return [getattr(self, field.name) for field in fields(self)]

    def __eq__(self, other: Any) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        return all(map(np.array_equal, self._values(), other._values()))

    def __hash__(self) -> int:
        # Every compiled call hashes its model, so the entries are left out.
        return hash((type(self), *map(np.shape, self._values())))


@dataclass(frozen=True)
class BlockTransform:
    """The fixed blocks of eqs. 1 and 3: topics that each class owns, and topics that all share."""

    def __call__(self, blocks: Any) -> Any:
        return blocks

    def initial(self, blocks: np.ndarray) -> np.ndarray:
        """The blocks."""
        return blocks


@dataclass(frozen=True, eq=False)
class FixedTransform(_HoldsMatrix):
    """A T of the user's own. `DiscLDA(topic_transform=array)` is short for this.

    Attributes:
        matrix: Classes x word topics x source topics, with classes in sorted order.
    """

    matrix: Any

    def __post_init__(self) -> None:
        self._keep_copy("matrix")

    def __call__(self, blocks: Any) -> np.ndarray:
        return self.matrix

    def initial(self, blocks: np.ndarray) -> np.ndarray:
        """The matrix."""
        return self(blocks)


@dataclass(frozen=True)
class LearnedTransform:
    """A free T, chosen to maximise log p(y | w) as in section 3 of the paper.

    `VariationalEM` and `SVI` maximise the likelihood of the words instead.

    Attributes:
        smoothing: The share of each column that the start spreads over all word topics.
    """

    smoothing: float = 0.1

    def __post_init__(self) -> None:
        check_number("smoothing", self.smoothing, high=1.0)

    def __call__(self, blocks: Any) -> Array:
        start = self.initial(blocks).swapaxes(1, 2)
        columns = numpyro.param("transform_columns", start, constraint=dist.constraints.simplex)
        return columns.swapaxes(-1, -2)

    def initial(self, blocks: np.ndarray) -> np.ndarray:
        """The smoothed blocks: an exact zero could never move in the log domain."""
        return _smoothed(blocks, self.smoothing)


@dataclass(frozen=True, eq=False)
class DirichletTransform(_HoldsMatrix):
    """A Dirichlet prior on each column of T.

    Attributes:
        concentration: The prior's weight, in tokens, for each column.
        smoothing: The share of the prior mean that is spread over all word topics.
        centre: The prior mean before smoothing, classes x word topics x source topics. By default
            the blocks. With one source topic this is the author-topic model.
    """

    concentration: float = 100.0
    smoothing: float = 0.1
    centre: Any = None

    def __post_init__(self) -> None:
        check_number("concentration", self.concentration)
        check_number("smoothing", self.smoothing, high=1.0)
        if self.centre is not None:
            self._keep_copy("centre")

    def __call__(self, blocks: Any) -> Array:
        prior = dist.Dirichlet(self.pseudo_counts(blocks).swapaxes(1, 2)).to_event(2)
        return numpyro.sample("transform_columns", prior).swapaxes(-1, -2)

    def initial(self, blocks: np.ndarray) -> np.ndarray:
        """The prior mean."""
        return _smoothed(blocks if self.centre is None else self.centre, self.smoothing)

    def pseudo_counts(self, blocks: np.ndarray) -> np.ndarray:
        """The Dirichlet's parameters, in the shape of T."""
        return self.concentration * self.initial(blocks)
