"""From a table of covariates to the centred columns that a prevalence reads."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from topyro.corpus.batches import COLUMN
from topyro.corpus.columns import as_frame, as_levels, convert, in_days, is_missing
from topyro.corpus.documents import Inputs
from topyro.corpus.labels import spelling_key
from topyro.corpus.limits import check_size
from topyro.corpus.notation import Notation
from topyro.exceptions import CovariateWarning, warn

MAX_COLUMNS = 1000
# From a value to that of every process which holds a share of the documents.
OfEach = Callable[[Any], list[Any]]


@dataclass(frozen=True, eq=False, kw_only=True)
class Covariates:
    """The training covariates, as data alone. Whatever is unknown counts as their average.

    Attributes:
        names: Those of the table's columns.
        levels: For each, its levels as text, or none if it is a number. A date is one, in days.
        centres: The mean of each column of the result, which has one for each level.
        scales: The standard deviation of a number, and 1 for a level.
    """

    names: tuple[str, ...]
    levels: tuple[tuple[str, ...], ...]
    centres: np.ndarray
    scales: np.ndarray

    def __post_init__(self) -> None:
        shapes = {np.shape(self.centres), np.shape(self.scales), (len(self.terms),)}
        if len(shapes) > 1 or not np.isfinite(self.centres / self.scales).all():
            raise ValueError("The covariates need a centre and a scale for each column.")

    @classmethod
    def of(
        cls,
        table: Any,
        n_documents: int,
        factor: str | None = None,
        of_each: OfEach = lambda value: [value],
    ) -> Self:
        """Describe the training covariates. The column `factor` has levels, even of numbers."""
        given = _columns(table, n_documents)
        columns = {name: (as_levels if name == factor else convert)(c) for name, c in given.items()}
        if any(names != list(columns) for names in of_each(list(columns))):
            raise ValueError("Every process needs the same columns of covariates, in one order.")
        levels = {name: _levels(name, c, of_each) for name, c in columns.items()}
        width = sum(len(each) or 1 for each in levels.values())
        if width > MAX_COLUMNS:
            widest = max(levels, key=lambda name: len(levels[name]))
            raise ValueError(
                f"The covariates have {width:,} columns and levels, past the limit of "
                f"{MAX_COLUMNS:,}; {widest!r} has {len(levels[widest]):,} levels. Leave out ids, "
                "merge rare levels, and give numbers as numbers."
            )
        check_size("The table of covariates", (n_documents, width), "Merge rare levels.", 4)
        values = np.hstack([_values(name, columns[name], levels[name]) for name in columns])
        is_number = np.array([not each for each in levels.values() for _ in each or [None]])

        def mean(cells: np.ndarray) -> np.ndarray:
            own = [np.nansum(cells, axis=0).tolist(), (cells == cells).sum(axis=0).tolist()]
            return np.divide(*np.sum(of_each(own), axis=0))

        centres = mean(values)
        scales = np.where(is_number, np.sqrt(mean((values - centres) ** 2)), 1)
        return cls(
            names=tuple(columns),
            levels=tuple(levels.values()),
            centres=centres,
            scales=scales,
        )

    @property
    def terms(self) -> list[str]:
        """A name for each column of the result."""
        named = zip(self.names, self.levels, strict=True)
        return [
            term for name, levels in named for term in [f"{name}[{x}]" for x in levels] or [name]
        ]

    def place_of(self, name: str) -> tuple[int, int]:
        """The first of a covariate's columns, and their number."""
        widths = [len(levels) or 1 for levels in self.levels[: self.names.index(name) + 1]]
        return sum(widths[:-1]), widths[-1]

    def encode(self, table: Any, n_documents: int) -> np.ndarray:
        """Documents x terms. Other columns of `table` are not read."""
        return self.inputs(table, n_documents)["covariates"]

    def inputs(self, table: Any, n_documents: int, by_name: bool = False) -> Inputs:
        """The encoded "covariates" and, `by_name`, each one as `Batch.column` gives it."""
        columns, parts = _columns(table, n_documents), []
        for name, levels in zip(self.names, self.levels, strict=True):
            if name not in columns:
                raise ValueError(f"covariates lacks the column {name!r}. It has {list(columns)}.")
            parts.append(_values(name, columns[name], levels))
            if n_unknown := np.isnan(parts[-1][:, 0]).sum():
                what = (
                    "is missing, or a level that the fit did not see," if levels else "is missing"
                )
                warn(
                    f"The covariate {name!r} {what} in {n_unknown:,} of {n_documents:,} documents. "
                    "There it counts as the average of the training documents.",
                    CovariateWarning,
                )
        values = np.hstack(parts)
        found = {"covariates": np.nan_to_num((values - self.centres) / self.scales)}
        if by_name:
            filled = np.where(np.isnan(values), self.centres, values)
            for name, levels in zip(self.names, self.levels, strict=True):
                first, width = self.place_of(name)
                found[COLUMN + name] = filled[:, slice(first, first + width) if levels else first]
        return {name: each.astype(np.float32) for name, each in found.items()}


def _columns(table: Any, n_documents: int) -> dict[str, pd.Series]:
    frame = as_frame(table)
    if len(frame) != n_documents or not len(frame.columns):
        raise ValueError(
            f"covariates has shape {frame.shape}. Give a DataFrame with a row for each of the "
            f"{n_documents:,} documents."
        )
    columns = {str(name): column for name, column in frame.items()}
    if len(columns) < len(frame.columns):
        raise ValueError(f"Two covariates have the same name: {list(frame.columns)}.")
    return columns


def _levels(name: str, column: pd.Series, of_each: OfEach) -> tuple[str, ...]:
    is_number, values = column.dtype.kind in "bfM", column.dropna().unique()
    own = list(map(str, values[:2]) if is_number else map(spelling_key, values))
    found = [each for each in of_each([is_number, own]) if each[1]]
    if len({kind for kind, _ in found}) > 1:
        raise ValueError(f"The covariate {name!r} is a number in some processes and not in others.")
    if len(keys := {key for _, each in found for key in each}) < 2:
        raise ValueError(f"The covariate {name!r} has fewer than two values. Leave it out.")
    return () if found[0][0] else tuple(sorted(keys - {""}))


def _values(name: str, column: pd.Series, levels: tuple[str, ...]) -> np.ndarray:
    """Documents x the covariate's columns, with NaN where it is unknown."""
    if levels:
        codes = pd.Index(levels, object).get_indexer(pd.Index(as_levels(column), object))
        return np.where(codes[:, None] < 0, np.nan, codes[:, None] == np.arange(len(levels)))
    # The fit saw a number here, so text and categories are read as numbers too.
    column = in_days(convert(column, Notation()))
    try:
        numbers = pd.to_numeric(column.mask(column.map(is_missing).astype(bool)))
    except (ValueError, TypeError) as error:
        raise ValueError(
            f"The covariate {name!r} must be a number, as in the fit: {error}"
        ) from None
    return numbers.to_numpy(float, na_value=np.nan)[:, None]
