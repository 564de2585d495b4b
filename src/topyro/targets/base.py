"""What the package asks of a kind of target."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy import sparse

from topyro.corpus.documents import Corpus
from topyro.corpus.labels import check_weights, order_by_value
from topyro.corpus.targets import Strata
from topyro.evaluation.baselines import Training
from topyro.evaluation.scores import HeldOut, Metric, measure
from topyro.exceptions import LabelWarning, LeftOutWarning, warn
from topyro.inference.runtime.workers import Workers
from topyro.io import Documents

FEWEST_TO_LEARN_FROM = 3
PROBABILITY, STEPS = "probability", "steps"

# From the logits of documents, and their rows, to the numbers that a deciding word raises.
Support = Callable[[np.ndarray, np.ndarray], np.ndarray]
# The training documents, and the estimator's attributes that describe their target.
Encoded = tuple[Corpus, dict[str, Any]]


class Labels(NamedTuple):
    """A user's `y`, as a fitted model reads it.

    Attributes:
        given: Each document's target, for a caption.
        values: In the form of `Target.decide`.
        known: Whether each document has a target.
        predictable: Whether it has one that the model could predict.
        mismatch: A message on the labels that are not the model's, if there are any.
    """

    given: np.ndarray
    values: np.ndarray
    known: np.ndarray
    predictable: np.ndarray
    mismatch: str | None = None

    def required(self) -> "Labels":
        """Refuse labels of which none is of use."""
        if not self.known.any():
            raise ValueError("No document has a target.")
        if not self.predictable.any():
            raise ValueError(f"No label is among the model's classes. {self.mismatch}")
        return self

    def warned(self) -> "Labels":
        """Warn of the labels that are not the model's."""
        if self.mismatch:
            warn(self.mismatch, LabelWarning)
        return self


class Outcomes(NamedTuple):
    """Documents x terms, the name of each term, and their unit."""

    values: np.ndarray
    terms: list[Any]
    unit: str

    @classmethod
    def of_numbers(cls, values: np.ndarray, unit: str = "units") -> "Outcomes":
        """From a number or a row of them for each document."""
        if values.ndim == 1:
            return cls(values[:, None], ["target"], unit)
        return cls(values, [f"target[{i}]" for i in range(values.shape[1])], unit)


class Reading(Enum):
    """What `topyro fit` takes a column for, when no flag names its kind."""

    CLASSES = "classes, with a warning"
    NEITHER = "it could be either, so the command stops"
    THIS_KIND = "it cannot be classes"


class Likeness(NamedTuple):
    """How labels that were read as classes resemble another kind: what they seem, and the cure."""

    seems: str
    advice: str
    reading: Reading = Reading.CLASSES


class Grid(NamedTuple):
    """The report's table of mistakes, without its counts.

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


@dataclass(frozen=True)
class Target(Strata):
    """A kind of target: how it is encoded, split, decided, scored, read from a file and reported.

    Its class methods and its strata serve before a fit. The rest reads the fitted `estimator`.
    "Values" have a row for each document: class indices, numbers in the user's unit, or rows of
    tags. A subclass writes the methods that raise `NotImplementedError` here.

    Attributes:
        estimator: The fitted model, which takes counts.
        column: The user's name for the target, if known.
        name: The `kind` of its responses, and the value of `--target`.
        default_response: The response of a model that was given none.
        has_classes: Whether its estimator is a classifier, with `classes_`.
        flags: Those of `topyro fit`'s flags on the target that it takes.
        reads_cells: Whether `from_cells` takes a file's cells as they stand, and not as classes.
        of_empty: What is predicted for documents without words.
        meaning: The report's words for what one is.
        given: The report's word for a document that has one.
        several: Whether a document may have several.
    """

    estimator: Any = None
    column: str | None = None

    name: ClassVar[str]
    default_response: ClassVar[Any] = None
    has_classes: ClassVar[bool] = True
    flags: ClassVar[tuple[str, ...]] = ()
    reads_cells: ClassVar[bool] = False
    of_empty: ClassVar[str]
    meaning: ClassVar[str] = "the category that each document came with"
    given: ClassVar[str] = "labelled"
    several: ClassVar[bool] = False

    # Encoding

    @classmethod
    def encode(
        cls, estimator: Any, counts: sparse.csr_array, y: Any, sample_weight: Any, classes: Any
    ) -> Encoded:
        """Check the `y` of a fit, as the arguments of `estimator` describe it."""
        raise NotImplementedError

    @classmethod
    def pooled(cls, estimator: Any, encoded: Encoded, workers: Workers) -> Encoded:
        """One process's `encode`, with what that took from its own documents taken from all."""
        return encoded

    def encode_batch(
        self, counts: sparse.csr_array, y: Any, sample_weight: Any, classes: Any
    ) -> Encoded:
        """`encode` for one more batch of a stream, which may be too small to fit by itself."""
        return self.encode(self.estimator, counts, y, sample_weight, classes)

    def encode_new(self, counts: sparse.csr_array, y: Any) -> tuple[Corpus, np.ndarray, float]:
        """New documents as the fit had its own, their targets as given, and the log of the unit."""
        corpus, _ = self.encode(self.estimator, counts, y, None, self.classes_)
        labels = corpus.labels
        return corpus, self.classes_[labels] if labels.ndim == 1 else labels, 0.0

    def is_consistent(self) -> bool:
        """Whether a loaded estimator has what `encode` gave it."""
        return True

    @property
    def classes_(self) -> np.ndarray:
        """The classes or tags, if it has any."""
        return self.estimator.classes_ if self.has_classes else np.array([], dtype=object)

    def read(self, y: Any, n_documents: int) -> Labels:
        """Check a `y` that is given after the fit."""
        raise NotImplementedError

    def stored(self, targets: np.ndarray) -> np.ndarray:
        """The values of targets that `encode` made, such as those that a fit keeps."""
        return targets

    def outcomes(self, values: np.ndarray) -> Outcomes:
        """`values` as numbers that topics may move."""
        return Outcomes(self.members(values), self.classes_.tolist(), PROBABILITY)

    # Decisions

    @property
    def response(self) -> Any:
        """The fitted model's."""
        return self.estimator.model_.outcome.response

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """Documents x classes."""
        return np.exp(self.response.log_probabilities(logits))

    def decide(self, logits: np.ndarray) -> np.ndarray:
        """The predicted values."""
        return self.response.decide(logits, self.estimator.result_.calibration.thresholds)

    def named(self, values: np.ndarray) -> np.ndarray:
        """`values` by name, with one entry for each document."""
        return values

    def decode(self, values: np.ndarray) -> np.ndarray:
        """`values` in the form in which the fit was given `y`."""
        return self.named(values)

    def confidence(self, logits: np.ndarray) -> np.ndarray | None:
        """The probability of each prediction, where that means something."""
        return None

    def interval(self, logits: np.ndarray, level: float) -> np.ndarray:
        """Documents x (low, high): a range that holds the target of this share of documents."""
        raise ValueError("An interval is for a model that predicts a number.")

    def support(self, logits: np.ndarray) -> Support:
        """What speaks for the predictions that these logits make."""
        raise NotImplementedError

    def explained(self, logits: np.ndarray, number: int | None) -> tuple[Any, str, Any, Any]:
        """What is explained in the first row, its quantity, and each row's value and strength."""
        number = int(logits[0].argmax()) if number is None else number
        # Unlike the log-probability, log-odds still move when the model is all but certain.
        log_odds = self.response.log_odds(logits)[:, number]
        return self.classes_[number], "probability", self.probabilities(logits)[:, number], log_odds

    # Scores

    @property
    def metrics(self) -> list[Metric]:
        """Each with its baseline. The first is the main one."""
        raise NotImplementedError

    def as_scored(self, values: np.ndarray) -> Any:
        """`values` in the form that the metrics take."""
        return values

    def score(
        self,
        truth: np.ndarray,
        logits: np.ndarray,
        training: Training | None = None,
        clusters: np.ndarray | None = None,
    ) -> HeldOut:
        """Compare known values with predictions, and with the baselines that `training` teaches."""
        predicted = self.as_scored(self.decide(logits))
        measures = measure(self.metrics, self.as_scored(truth), predicted, training, clusters)
        return HeldOut(n_documents=len(truth), measures=measures, **self.confusion(truth, logits))

    def losses(self, y: Any, logits: np.ndarray) -> np.ndarray:
        """Each document's loss, and in a second row that of the mean of these predictions.

        Both are NaN where a document has no target that the model could predict.
        """
        raise NotImplementedError

    def confusion(self, truth: np.ndarray, logits: np.ndarray) -> dict[str, np.ndarray]:
        """The tables of `HeldOut` that need one class for each document."""
        return {}

    def suits(self, held_out: HeldOut) -> bool:
        """Whether `held_out` could be a score of this model."""
        return [each.name for each in held_out.measures] == [each.name for each in self.metrics]

    # The command line

    @classmethod
    def arguments(cls, order: list[str] | None) -> dict[str, Any]:
        """Those by which an estimator is told of this kind."""
        return {}

    @classmethod
    def from_cells(cls, documents: Documents, separator: str | None, **notation: Any) -> Documents:
        """`documents` with the cells of their label column as a `y`."""
        return documents

    @classmethod
    def check_column(cls, labels: list[Any]) -> np.ndarray:
        """Refuse or warn of the training targets, and give the rows to fit on."""
        raise NotImplementedError

    @classmethod
    def likeness(cls, sizes: Counter[str]) -> Likeness | None:
        """Whether classes of these names and sizes look like this kind."""
        return None

    # The report

    @property
    def noun(self) -> str:
        """What the page calls one."""
        return "label"

    @property
    def title(self) -> str:
        """The page's heading, unless the user gives one."""
        return f"What sets the {self.noun}s apart"

    @cached_property
    def names(self) -> list[str]:
        """The classes as text, or the ranges that stand in for them."""
        return list(map(str, self.classes_))

    @property
    def class_shares(self) -> np.ndarray:
        """Each class's share of the training documents."""
        return np.asarray(self.estimator.result_.class_prior)

    @cached_property
    def listed(self) -> list[int]:
        """`names` in the page's order: by value if all are numbers, and otherwise by size."""
        return order_by_value(self.names) or np.argsort(-self.class_shares, kind="stable").tolist()

    def spell(self, value: Any) -> str:
        """One document's value, as text."""
        raise NotImplementedError

    def spell_given(self, labels: Labels, row: int) -> str:
        """A target as text, even if it is none of the model's."""
        return self.spell(labels.values[row])

    def same(self, value: Any, other: Any) -> bool:
        """Whether two documents have one value."""
        return bool(np.all(value == other))

    def place(self, values: np.ndarray) -> np.ndarray:
        """Each document's one place among `names`, or a negative number."""
        return values

    def members(self, values: np.ndarray) -> np.ndarray:
        """Documents x `names`."""
        return self.place(values)[:, None] == np.arange(len(self.names))

    @property
    def step(self) -> float | None:
        """About the change in a value that effects are for, or None where classes are compared."""
        return None

    @property
    def grid(self) -> Grid:
        """The table of mistakes."""
        names = [self.names[number] for number in self.listed]
        return Grid(
            title="Labels in rows, and predictions in columns",
            about="A prediction is right where it is the same as the label.",
            corner="Labelled",
            across="Predicted",
            rows=names,
            columns=names,
            phrase=("labelled ", 0, " and predicted ", 1),
            right=np.eye(len(names), dtype=bool),
        )

    def cells(self, values: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, ...]:
        """For each count in the grid, its document, its row and its column."""
        rows, columns, order = self.place(values), self.place(predicted), np.argsort(self.listed)
        known = np.flatnonzero(rows >= 0)
        return known, order[rows[known]], order[columns[known]]


class NoTarget(Target):
    """That of plain LDA, which ignores `y`. It is false."""

    has_classes = False
    of_empty = "all get the same proportions"

    def __bool__(self) -> bool:
        return False

    @classmethod
    def encode(
        cls, estimator: Any, counts: sparse.csr_array, y: Any, sample_weight: Any, classes: Any
    ) -> Encoded:
        weights = check_weights(sample_weight, counts.shape[0])
        return replace(Corpus.without_labels(counts), weights=weights), {}

    @classmethod
    def check_column(cls, labels: list[Any]) -> np.ndarray:
        return np.arange(len(labels))


def are_mostly_rare(sizes: Counter[str]) -> bool:
    """Whether most classes of these sizes have too few documents to be learnt."""
    return sum(size < FEWEST_TO_LEARN_FROM for size in sizes.values()) > len(sizes) / 2


def warn_of_rows(labels: list[Any], label: Any, fate: str) -> None:
    """Say how many rows of a file have this label, and what becomes of them."""
    if n := labels.count(label):
        warn(f"{n:,} of {len(labels):,} documents {fate}", LeftOutWarning)
