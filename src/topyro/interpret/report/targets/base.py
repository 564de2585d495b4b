"""What the report asks of a kind of target."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from topyro.interpret.colours import class_colours
from topyro.interpret.findings.evidence import Evidence
from topyro.interpret.findings.tables import by_class
from topyro.interpret.fitted import Fitted
from topyro.interpret.label_order import order_by_value
from topyro.interpret.report.records import Record

_N_RESAMPLES = 400


class Labels(NamedTuple):
    """The labels as given and as a target reads them, where they are known, and any warning."""

    raw: np.ndarray
    values: np.ndarray
    known: np.ndarray
    mismatch: str | None = None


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


class Measure(NamedTuple):
    """A measure of prediction, in words for a newcomer.

    Attributes:
        meaning: What its figure is.
        sentence: Says the figures of `{model}` and of a `{guess}`, with the second after a `|`.
        show: Writes a figure.
        guess: The name of the prediction that reads no words.
        baseline: The name of the usual method.
        baseline_method: What that is, for the expert.
        is_error: Whether a smaller figure is better. Otherwise the best is 1.
    """

    meaning: str
    sentence: str
    show: Callable[[float], str]
    guess: str
    baseline: str
    baseline_method: str
    is_error: bool = False


@dataclass(frozen=True, kw_only=True)
class Score:
    """A measure's figure with its 95% interval, beside those of the baselines that are known."""

    measure: Measure
    source: str
    value: float
    low: float
    high: float
    guess: float | None
    baseline: float | None = None
    unseen: bool = True

    def _side(self, other: float) -> int:
        """1 if the model is clearly better than `other`, and -1 if clearly worse."""
        side = int(self.low > other) - int(self.high < other)
        return -side if self.measure.is_error else side

    @property
    def beats_guessing(self) -> bool:
        """Whether the whole interval is better than a guess."""
        return self.guess is not None and self._side(self.guess) > 0

    @property
    def sentence(self) -> str:
        """The figure in words, and that of a guess."""
        own, guess = self.measure.sentence.split("|")
        show = self.measure.show
        guess = "" if self.guess is None else guess.format(guess=show(self.guess))
        return own.format(model=show(self.value)) + guess

    @property
    def comparison(self) -> str:
        """How the model stands to the usual method."""
        if not self.unseen:
            return "This can overstate how well it does on new documents."
        if self.baseline is None:
            return "A comparison with a standard method needs the labelled training documents."
        stands = ("clearly worse than", "not clearly better or worse than", "clearly better than")
        return (
            f"The model is {stands[1 + self._side(self.baseline)]} the standard method, "
            "which weighs words directly and finds no topics."
        )

    def length(self, value: float) -> float:
        """The part of a full bar that stands for `value`."""
        figures = [each for each in (self.value, self.baseline, self.guess) if each is not None]
        return value / (max(figures) or 1) if self.measure.is_error else value


@dataclass(frozen=True, eq=False)
class Target(ABC):
    """A kind of target. Its `values` are an array with a row for each document.

    The defaults suit a target whose documents are in classes.
    """

    fitted: Fitted

    # The page's words: what one is called, what it is, and what a document that has one is.
    noun = "label"
    meaning = "the category that each document came with"
    given = "labelled"
    several = False

    @property
    def title(self) -> str:
        """The page's heading, unless the user gives one."""
        return f"What sets the {self.noun}s apart"

    @abstractmethod
    def read(self, labels: Any, n_documents: int) -> Labels:
        """Check the user's labels."""

    def stored(self, targets: np.ndarray) -> np.ndarray:
        """The values of the targets that a fit keeps."""
        return targets

    @abstractmethod
    def predict(self, logits: np.ndarray) -> np.ndarray:
        """The values that the estimator's own `predict` gives."""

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
    def step(self) -> str | None:
        """The change in a number that its effects are for."""
        return None

    def effects(self, evidence: Evidence, values: np.ndarray) -> pd.DataFrame | None:
        """The table of `effects`, with terms numbered from 0, or None if nothing can be tested."""
        return by_class(evidence, self.members(values), range(len(self.names)))

    @abstractmethod
    def score(self, values: np.ndarray, logits: np.ndarray, source: str) -> Score:
        """The measure on these documents."""

    @abstractmethod
    def suits(self, held_out: Any) -> bool:
        """Whether `held_out` is what `evaluate` returns for this target."""

    @abstractmethod
    def stored_score(self, held_out: Any, source: str) -> Score:
        """The measure in what `evaluate` returned."""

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


def resampled_range(figure: Callable[[np.ndarray], float], n: int) -> tuple[float, float]:
    """The bootstrap's 95% interval for a `figure` of rows drawn from `n`."""
    rng = np.random.default_rng(0)
    draws = [figure(rng.integers(n, size=n)) for _ in range(_N_RESAMPLES)]
    low, high = np.quantile(draws, [0.025, 0.975])
    return float(low), float(high)
