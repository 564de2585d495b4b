"""From a table of covariates to the centred columns that a prevalence reads."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from topyro.corpus.columns import as_frame, convert, in_days, is_missing
from topyro.corpus.labels import spelling_key
from topyro.corpus.limits import check_size
from topyro.corpus.notation import Notation
from topyro.exceptions import CovariateWarning, warn

MAX_COLUMNS = 1000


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
    def of(cls, table: Any, n_documents: int) -> Self:
        """Describe the covariates of the training documents."""
        columns = {name: convert(column) for name, column in _columns(table, n_documents).items()}
        levels = {name: _levels(name, column) for name, column in columns.items()}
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
        scales = np.where(is_number, np.nanstd(values, axis=0), 1)
        return cls(
            names=tuple(columns),
            levels=tuple(levels.values()),
            centres=np.nanmean(values, axis=0),
            scales=scales,
        )

    @property
    def terms(self) -> list[str]:
        """A name for each column of the result."""
        named = zip(self.names, self.levels, strict=True)
        return [
            term for name, levels in named for term in [f"{name}[{x}]" for x in levels] or [name]
        ]

    def encode(self, table: Any, n_documents: int) -> np.ndarray:
        """Documents x terms. Other columns of `table` are not read."""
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
        return np.nan_to_num((np.hstack(parts) - self.centres) / self.scales).astype(np.float32)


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


def _levels(name: str, column: pd.Series) -> tuple[str, ...]:
    if column.nunique() < 2:
        raise ValueError(f"The covariate {name!r} has fewer than two values. Leave it out.")
    if column.dtype.kind in "bfM":
        return ()
    return tuple(sorted(set(map(spelling_key, column.dropna().unique())) - {""}))


def _values(name: str, column: pd.Series, levels: tuple[str, ...]) -> np.ndarray:
    """Documents x the covariate's columns, with NaN where it is unknown."""
    if levels:
        keys = column.astype(object).map(spelling_key, na_action="ignore")
        codes = pd.Index(levels).get_indexer(keys)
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
