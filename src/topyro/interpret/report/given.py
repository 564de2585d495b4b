"""All the documents that a report is given, and which of them the model has seen."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from topyro.exceptions import CovariateWarning, LeftOutWarning, warn
from topyro.inference.prediction import Prediction
from topyro.interpret.findings.evidence import Evidence, NoEvidence, from_documents
from topyro.interpret.fitted import AnyModel, Fitted
from topyro.targets import Labels, Target
from topyro.text.masking import masked
from topyro.training.seen import Exposure, exposure

Sources = Sequence[int] | Sequence[str] | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Given:
    """The arguments of `write_report` that have an entry for each document.

    Attributes:
        model: The model as it was given.
        fitted: Its view.
        target: Its kind of target, if it has one.
        counts: Documents x words.
        texts: The texts, if there are any.
        labels: The labels, if there are any and the model has a target.
        notes: What else a document's caption says: the cells of other columns.
        sources: Row numbers or names.
        groups: Equal where documents are not independent.
        covariates: From `checked_covariates`.
        vouched: Whether the user says that a model with no record saw none of the documents.
        quotations: Whether the page may hold the documents' words.
        mask: Whether it hides e-mail addresses and long numbers.
    """

    model: AnyModel
    fitted: Fitted
    target: Target | None
    counts: sparse.csr_array
    texts: list[Any] | None
    labels: Labels | None = None
    notes: Sequence[Any] = ()
    sources: Sources = None
    groups: Any = None
    covariates: pd.DataFrame | None = None
    vouched: bool = False
    quotations: bool = True
    mask: bool = True

    def __post_init__(self) -> None:
        if self.sources is not None and len(self.sources) != len(self):
            raise ValueError(f"There are {len(self)} documents but {len(self.sources)} sources.")

    def __len__(self) -> int:
        return self.counts.shape[0]

    def shown(self, text: str) -> str:
        """`text` as the page may hold it."""
        return masked(text) if self.mask else text

    def names(self, rows: np.ndarray) -> list[str]:
        """What the page calls these documents."""
        if self.sources is None:
            return [f"Document {row}" for row in rows]
        chosen = np.asarray(self.sources, dtype=object)[rows]
        return [f"Row {x}" if isinstance(x, Integral) else self.shown(str(x)) for x in chosen]

    def content(self, rows: np.ndarray) -> Any:
        """These documents in the form in which they were given."""
        return self.counts[rows] if self.texts is None else [self.texts[row] for row in rows]

    def predict(self, rows: np.ndarray) -> Prediction:
        """What the model says of these documents."""
        table = None if self.covariates is None else self.covariates.iloc[rows]
        with without_routine_warnings():
            return self.fitted.predict(self.counts[rows], table)

    @cached_property
    def exposure(self) -> Exposure:
        """Which of the documents the model has seen."""
        return exposure(self.fitted.result, self.counts)

    @cached_property
    def evidence(self) -> Evidence:
        """The documents that `effects` would use. It raises if there are none."""
        with without_routine_warnings():
            return from_documents(self.fitted, self.counts, self.groups, None, self.vouched)[0]

    @cached_property
    def new(self) -> Evidence | None:
        """The labelled documents of which the fit saw neither the label nor a copy."""
        if self.labels is None or not (self.vouched or self.fitted.result.seen):
            return None
        candidates = self.labels.known & self.exposure.new
        if not candidates.any():
            return None
        try:
            found = self.evidence
        except NoEvidence:
            return None
        found = found.take(candidates[found.rows])
        return found if len(found.rows) else None


def checked_covariates(fitted: Fitted, table: Any, n_documents: int) -> pd.DataFrame | None:
    """The table, after one warning for all that is unknown in it."""
    known = vars(fitted.estimator).get("covariates_")
    if table is None:
        if known is not None:
            warn(
                f"The model was fitted with the covariates {list(known.names)}. The report was "
                "given none, so each document has those of the average training document.",
                CovariateWarning,
            )
        return None
    if known is None:
        raise ValueError("The model was fitted without covariates, so leave covariates= out.")
    known.encode(table, n_documents)
    return pd.DataFrame(getattr(table, "to_pandas", lambda: table)())


@contextmanager
def without_routine_warnings() -> Iterator[None]:
    """A report is mostly given the training file, and the page says which documents count."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", LeftOutWarning)
        warnings.simplefilter("ignore", CovariateWarning)
        yield
