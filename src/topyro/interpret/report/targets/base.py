"""What the report asks of a kind of target."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from topyro.diagnostics.agreement import Measure, Measured
from topyro.evaluation.regression import FEWEST_UNITS
from topyro.inference.prediction import Prediction
from topyro.interpret.colours import class_colours
from topyro.interpret.evaluation import read_targets
from topyro.interpret.findings.design import with_reader
from topyro.interpret.findings.evidence import Evidence
from topyro.interpret.findings.tables import by_class, by_term
from topyro.interpret.fitted import Fitted
from topyro.interpret.label_order import order_by_value
from topyro.interpret.measures import YARDSTICKS
from topyro.interpret.report.records import Record
from topyro.interpret.report.targets.scores import Score, Wording


class Labels(NamedTuple):
    """The labels as `evaluate` and as a target read them, and where they are known."""

    raw: np.ndarray
    values: np.ndarray
    known: np.ndarray


class Grid(NamedTuple):
    """The table of mistakes, without its counts.

    Attributes:
        title: Its heading.
        about: How to read it.
        corner: The heading of the rows' names.
        across: That of the columns' names.
        rows: The rows' names.
        columns: The columns' names.
        phrase: Describes a cell's documents, with 0 for its row's name and 1 for its column's.
        right: Whether each cell holds right predictions.
    """

    title: str
    about: str
    corner: str
    across: str
    rows: list[str]
    columns: list[str]
    phrase: tuple[str | int, ...]
    right: np.ndarray


@dataclass(frozen=True, eq=False)
class Target(ABC):
    """A kind of target. Its `values` are an array with a row for each document.

    The defaults suit a target that has one of the `YARDSTICKS`, and whose documents are in classes.
    `column` is the user's name for it, if known.
    """

    fitted: Fitted
    column: str | None = None

    # The page's words: what one is, and what a document that has one is.
    meaning = "the category that each document came with"
    given = "labelled"
    several = False

    @property
    def noun(self) -> str:
        """What the page calls one."""
        return "label"

    @property
    def title(self) -> str:
        """The page's heading, unless the user gives one."""
        return f"What sets the {self.noun}s apart"

    def read(self, labels: Any, n_documents: int) -> Labels:
        """Check the user's labels."""
        values, known = read_targets(self.fitted, labels, n_documents)
        return Labels(values, values, known)

    def stored(self, targets: np.ndarray) -> np.ndarray:
        """The values of the targets that a fit keeps."""
        return targets

    def predict(self, logits: np.ndarray) -> np.ndarray:
        """The values that the estimator's own `predict` gives."""
        return self.fitted.decide(Prediction(None, logits, None))

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """Documents x classes."""
        return self.fitted.probabilities(Prediction(None, logits, None))

    def sureness(self, logits: np.ndarray) -> list[float | None]:
        """The probability of each prediction, where that means something."""
        return [None] * len(logits)

    @abstractmethod
    def spell(self, value: Any) -> str:
        """One document's value, as text."""

    def spell_given(self, labels: Labels, row: int) -> str:
        """A label as text, even if it is none of the model's."""
        return self.spell(labels.values[row])

    def same(self, value: Any, other: Any) -> bool:
        """Whether two documents have one value."""
        return bool(np.all(value == other))

    def can_score(self, values: np.ndarray) -> bool:
        """Whether any of these known labels could be predicted rightly."""
        return bool(self.members(values).any())

    @abstractmethod
    def members(self, values: np.ndarray) -> np.ndarray:
        """Documents x classes."""

    @cached_property
    def names(self) -> list[str]:
        """The classes, as text."""
        return list(map(str, self.fitted.classes))

    @property
    def class_shares(self) -> np.ndarray:
        """Each class's share of the training documents."""
        return np.asarray(self.fitted.result.class_prior)

    @cached_property
    def listed(self) -> list[int]:
        """The classes in the page's order: by value if all are numbers, and otherwise by size."""
        by_size = np.argsort(-self.class_shares, kind="stable").tolist()
        return order_by_value(self.names) or by_size

    @property
    def shades(self) -> list[Record]:
        """The colours of the map, each with its name and its place in the legend."""
        colours, places = class_colours(self.fitted), np.argsort(self.listed).tolist()
        return [
            {"name": name, "colour": colour, "place": place}
            for name, colour, place in zip(self.names, colours, places, strict=True)
        ]

    @abstractmethod
    def shade(self, values: np.ndarray) -> np.ndarray:
        """Each document's place among `shades`, or a negative number."""

    @property
    def step(self) -> float | None:
        """The change in a number that its effects are for."""
        return None

    def effects(self, evidence: Evidence, values: np.ndarray) -> pd.DataFrame | None:
        """The table of `effects`, with terms numbered from 0, or None if nothing can be tested."""
        return by_class(evidence, self.members(values), range(len(self.names)))

    @property
    @abstractmethod
    def wordings(self) -> list[Wording]:
        """One for each measure. The first leads the page."""

    def scores(self, values: np.ndarray, logits: np.ndarray, source: str) -> list[Score]:
        """The measures on these documents, beside the best guess that reads none of their words."""
        predicted = self.predict(logits).astype(values.dtype)
        # With no training documents there is no baseline, so the model stands in and is dropped.
        alone = YARDSTICKS[str(self.fitted.target)]._replace(baseline=lambda *_: [predicted])
        found = self._worded(alone.measure(None, values, None, values, predicted), source)
        return [replace(score, baseline=None) for score in found]

    def suits(self, held_out: Any) -> bool:
        """Whether `held_out` is what `evaluate` returns for this target."""
        names = list(YARDSTICKS[str(self.fitted.target)].scores)
        return isinstance(held_out, Measured) and [m.name for m in held_out.measures] == names

    def stored_scores(self, held_out: Any, source: str) -> list[Score]:
        """The measures in what `evaluate` returned."""
        return self._worded(held_out.measures, source)

    def _worded(self, measures: tuple[Measure, ...], source: str) -> list[Score]:
        return [
            Score(
                wording=wording,
                source=source,
                value=measure.value,
                low=measure.low,
                high=measure.high,
                guess=measure.naive,
                baseline=measure.baseline,
                baseline_name=measure.baseline_name,
                is_error=measure.lower_is_better,
            )
            for measure, wording in zip(measures, self.wordings, strict=False)
        ]

    @property
    @abstractmethod
    def grid(self) -> Grid:
        """The table of mistakes."""

    @abstractmethod
    def cells(self, values: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, ...]:
        """For each count in the grid, its document, its row and its column."""

    def counted(self, held_out: Any) -> np.ndarray | None:
        """The grid's counts, if `evaluate` keeps them."""
        return None

    def bins(self, values: np.ndarray, logits: np.ndarray) -> list[list[float]]:
        """The mean probability, the share that is right and the size of each bin of predictions."""
        return []

    def stored_bins(self, held_out: Any) -> list[list[float]]:
        """Likewise, as `evaluate` keeps them."""
        return []


def slopes(evidence: Evidence, values: np.ndarray) -> pd.DataFrame | None:
    """The change in each topic for one unit of `values`, or None where too few bear on it."""
    if np.ptp(values) == 0 or len(np.unique(evidence.clusters)) < FEWEST_UNITS:
        return None
    matrix = np.column_stack([np.ones(len(values)), values - values.mean()])
    return by_term(evidence, with_reader(matrix, evidence), [0])
