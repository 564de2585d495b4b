"""A number for each document."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.metrics import mean_absolute_error, r2_score
from sklearn.utils import check_array, column_or_1d

from topyro.corpus.columns import kind_of
from topyro.corpus.documents import Corpus
from topyro.corpus.labels import UNLABELLED, check_weights, order_by_value
from topyro.corpus.targets import is_known
from topyro.evaluation.baselines import Baseline, ridge_predictions
from topyro.evaluation.intervals import conformal_interval
from topyro.evaluation.scores import Metric
from topyro.exceptions import target_name
from topyro.inference.runtime.workers import Workers
from topyro.io import Documents
from topyro.io.kept import as_numbers
from topyro.io.problems import quoted
from topyro.models.options import check_number
from topyro.models.responses import Normal
from topyro.targets.base import (
    Encoded,
    Grid,
    Labels,
    Likeness,
    Outcomes,
    Reading,
    Support,
    Target,
    are_mostly_rare,
    warn_of_rows,
)
from topyro.targets.ordinal import MOST_STEPS_OF_A_SCALE

RIDGE = Baseline("ridge regression", ridge_predictions, "the mean", np.mean, "the average")
_RANGES_SHOWN = 5


def _r_squared(truth: np.ndarray, predicted: np.ndarray) -> float:
    return r2_score(truth, predicted) if len(truth) > 1 else 0.0


def _checked(estimator: Any, y: Any, n_documents: int) -> np.ndarray:
    if y is None:
        raise ValueError("This model requires y to be passed, but the target y is None.")
    y = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
    y = column_or_1d(y, warn=True) if estimator.response is None or y.shape[1:] == (1,) else y
    if len(y) != n_documents:
        raise ValueError(f"X has {n_documents} rows but y has {len(y)} values.")
    return y


def _range(y: np.ndarray) -> tuple[float, float]:
    first = y.reshape(len(y), -1)[:, 0]
    return float(first.min()), float(first.max())


@dataclass(frozen=True)
class Numbers(Target):
    """A value is in the user's unit. A few ranges stand in where classes are needed.

    A target may be a row of numbers, of which the first sorts the documents.

    Attributes:
        edges: Of the ranges that are its strata, in the unit in which the model sees it.
    """

    edges: tuple[float, ...] = ()

    name = "number"
    default_response = Normal()
    has_classes = False
    of_empty = "get about the mean"
    given = "actual"
    reads_cells = True

    @classmethod
    def encode(
        cls, estimator: Any, counts: sparse.csr_array, y: Any, sample_weight: Any, classes: Any
    ) -> Encoded:
        y, is_default = _checked(estimator, y, counts.shape[0]), estimator.response is None
        if np.ptp(y.reshape(len(y), -1)[:, 0]) == 0:
            raise ValueError(
                f"{target_name()} has one value in its {len(y)} sample(s), so nothing to predict."
            )
        scale = (float(y.mean()), float(y.std())) if is_default else (0.0, 1.0)
        target = ((y - scale[0]) / scale[1]).astype(np.float32)
        kind, weights = cls.cut(target), check_weights(sample_weight, len(y))
        learned = {"target_scale_": scale, "target_range_": _range(y[weights > 0])}
        return Corpus(counts, target, weights, len(kind.edges) + 1, kind), learned

    @classmethod
    def pooled(cls, estimator: Any, encoded: Encoded, workers: Workers) -> Encoded:
        corpus, learned = encoded
        centre, unit = learned["target_scale_"]
        own = corpus.labels.astype(float) * unit + centre
        y = workers.joined(own)
        scale = (float(y.mean()), float(y.std())) if estimator.response is None else (0.0, 1.0)
        target, every = (((each - scale[0]) / scale[1]).astype(np.float32) for each in (own, y))
        kind, limits = cls.cut(every), _range(np.ravel(workers.of_each(learned["target_range_"])))
        corpus = replace(corpus, labels=target, n_classes=len(kind.edges) + 1, kind=kind)
        return corpus, learned | {"target_scale_": scale, "target_range_": limits}

    def encode_batch(
        self, counts: sparse.csr_array, y: Any, sample_weight: Any, classes: Any
    ) -> Encoded:
        """In the unit of the first fit, with the ranges of the documents that a stream has kept."""
        own = self.estimator
        y, (centre, unit) = _checked(own, y, counts.shape[0]), own.target_scale_
        target, weights = ((y - centre) / unit).astype("f4"), check_weights(sample_weight, len(y))
        kept = own.result_.extras.get("sample_labels", target[:0])
        kind = self.cut(np.concatenate([kept, target]), own.model_.n_classes)
        limits = _range(np.array([*vars(own).get("target_range_", ()), *_range(y[weights > 0])]))
        learned = {"target_scale_": own.target_scale_, "target_range_": limits}
        return Corpus(counts, target, weights, own.model_.n_classes, kind), learned

    def encode_new(self, counts: sparse.csr_array, y: Any) -> tuple[Corpus, np.ndarray, float]:
        corpus, _ = self.encode(self.estimator, counts, y, None, None)
        values, (centre, unit) = (
            np.reshape(np.asarray(y, float), corpus.labels.shape),
            self.estimator.target_scale_,
        )
        return replace(corpus, labels=((values - centre) / unit).astype("f4")), values, np.log(unit)

    def is_consistent(self) -> bool:
        learned = vars(self.estimator)
        pairs = np.array(
            [learned.get("target_scale_"), learned.get("target_range_", (0, 1))], float
        )
        return pairs.shape == (2, 2) and bool(np.isfinite(pairs).all() and pairs[0, 1] > 0)

    @classmethod
    def cut(cls, target: np.ndarray, n_ranges: int = 3) -> Self:
        """With strata of about equally many documents, or fewer strata where values repeat."""
        values = target.reshape(len(target), -1)[is_known(target), 0]
        edges = np.quantile(values, np.arange(1, n_ranges) / n_ranges, method="lower")
        edges = np.minimum(edges, values[values < values.max()].max(initial=values.min()))
        return cls(edges=tuple(np.unique(edges).tolist()))

    def strata(self, target: np.ndarray) -> np.ndarray:
        ranges = np.searchsorted(self.edges, target if target.ndim == 1 else target[:, 0])
        return np.where(is_known(target), ranges, UNLABELLED).astype(np.int32)

    def read(self, y: Any, n_documents: int) -> Labels:
        values = np.asarray(y, float)
        if values.shape != (n_documents,):
            raise ValueError(
                f"{target_name()} has shape {values.shape}. Give {n_documents} numbers, one for "
                "each document."
            )
        return Labels(values, values, ~np.isnan(values), ~np.isnan(values))

    def stored(self, targets: np.ndarray) -> np.ndarray:
        # They were kept in single precision, whose noise could move one into the next range.
        return self._in_units(targets).round(self._decimals + 4)

    def outcomes(self, values: np.ndarray) -> Outcomes:
        return Outcomes.of_numbers(values)

    def decide(self, logits: np.ndarray) -> np.ndarray:
        """The mean. The default normal knows of no ends, so it is kept within the targets."""
        own, means = self.estimator, self._means(logits)
        # Another response knows its own range: an expected time may pass every censored one.
        if own.response is not None or means.ndim > 1:
            return means
        # A model from a file of format 2 has no range, and predicts as it did.
        return means.clip(*vars(own).get("target_range_", (-np.inf, np.inf)))

    def interval(self, logits: np.ndarray, level: float) -> np.ndarray:
        check_number("level", level, high=1.0)
        sample = self.estimator.result_.sample
        if sample is None or sample.targets.ndim > 1:
            raise ValueError(
                "An interval comes from the errors in one number on documents that were set aside, "
                "and this fit has none. Fit with an estimation_share above 0."
            )
        truth = self.stored(sample.targets)
        # A model from a file of format 2 knows only the targets that it set aside.
        limits = vars(self.estimator).get("target_range_", (truth.min(), truth.max()))
        # A mean far past an end is surer to be at it than one just past, so these are not clipped.
        predicted, new = self._means(sample.logits), self._means(logits)
        low, high = conformal_interval(predicted, truth, np.array(limits), new, level).T
        decided = self.decide(logits).clip(*limits)
        return np.column_stack([np.minimum(low, decided), np.maximum(high, decided)])

    def support(self, logits: np.ndarray) -> Support:
        """Away from the prediction for a document without words."""
        sides = np.sign(logits - self.estimator.result_.empty_logits)
        return lambda logits, rows: (logits * sides[rows]).sum(axis=1)

    def explained(self, logits: np.ndarray, number: int | None) -> tuple[Any, str, Any, Any]:
        # At an end of the range, the prediction would show no word as moving it.
        return None, "prediction", self.decide(logits), self._means(logits)

    @property
    def metrics(self) -> list[Metric]:
        return [
            Metric(
                "R²",
                _r_squared,
                RIDGE,
                "The share of the variation that is explained (R²)",
                f"the model explained {{}} of the variation in the {self.noun}.",
            ),
            Metric(
                "mean absolute error",
                mean_absolute_error,
                RIDGE,
                "The average error",
                show=lambda error: self.spell(error, 1),
                lower_is_better=True,
            ),
        ]

    def losses(self, y: Any, logits: np.ndarray) -> np.ndarray:
        """The squared error, summed over a row of numbers."""
        truth, means = (
            np.asarray(each, float).reshape(len(logits), -1) for each in (y, self.decide(logits))
        )
        return np.array([((truth - each) ** 2).sum(axis=1) for each in (means, means.mean(axis=0))])

    @classmethod
    def from_cells(cls, documents: Documents, separator: str | None, **notation: Any) -> Documents:
        name = str(documents.columns["label"] or "labels")
        return replace(documents, labels=as_numbers(documents.labels or [], name, **notation))

    @classmethod
    def check_column(cls, labels: list[Any]) -> np.ndarray:
        if len(set(labels) - {None}) < 2:
            raise ValueError(
                "DATA gives fewer than two different numbers. Give --label their column."
            )
        warn_of_rows(labels, None, "have no number, and are left out.")
        return np.flatnonzero([number is not None for number in labels])

    @classmethod
    def likeness(cls, sizes: Counter[str]) -> Likeness | None:
        numbers = [label for label in sizes if kind_of(label) == "number"]
        if len(sizes) <= MOST_STEPS_OF_A_SCALE or len(numbers) <= len(sizes) / 2:
            return None
        advice, are_rare = "For a measurement, give --target number.", are_mostly_rare(sizes)
        # Plain whole numbers may be codes or identifiers, and 1.2 may be a codebook's section.
        if all(re.fullmatch(r"[-+]?\d+(\.0+)?", label) for label in numbers):
            if are_rare:
                seems = "are numbers that seldom repeat, as a measurement's or an identifier's do"
                return Likeness(seems, advice, Reading.NEITHER)
            return Likeness("look numeric", advice)
        if are_rare or not order_by_value(numbers):
            return Likeness(f"are amounts, such as {quoted(numbers[0])}", advice, Reading.THIS_KIND)
        return Likeness(f"are {len(numbers):,} different numbers", advice, Reading.NEITHER)

    @property
    def noun(self) -> str:
        """The column's name, such as "rating", where it can stand in a sentence and take an s."""
        name = (self.column or "").lower()
        return name if re.fullmatch("[a-z]{2,20}[a-rt-z]", name) else self.name

    @property
    def title(self) -> str:
        is_own = self.column is None or self.column.lower() == self.noun
        return "What the texts say about " + (f"the {self.noun}" if is_own else f"“{self.column}”")

    @cached_property
    def names(self) -> list[str]:
        edges = list(map(self.spell, self._shown_edges))
        between = (f"{low} to {high}" for low, high in pairwise(edges))
        return [f"under {edges[0]}", *between, f"{edges[-1]} or more"]

    @cached_property
    def listed(self) -> list[int]:
        return list(range(len(self.names)))

    def spell(self, value: Any, more_decimals: int = 0) -> str:
        return f"{value:z.{max(self._decimals + more_decimals, 0)}f}"

    def spell_given(self, labels: Labels, row: int) -> str:
        return f"{labels.values[row]:.12g}"

    def same(self, value: Any, other: Any) -> bool:
        return bool(np.isclose(value, other, 1e-6, 10.0 ** -(self._decimals + 3)))

    def place(self, values: np.ndarray) -> np.ndarray:
        if values.ndim > 1:
            raise ValueError(
                "The report judges one number for each document, and this model's target has "
                "several. Use topic_table and effects."
            )
        return np.where(np.isnan(values), -1, np.searchsorted(self._shown_edges, values, "right"))

    @property
    def step(self) -> float:
        return float(self._typical.std() / 1.5)

    @property
    def grid(self) -> Grid:
        return super().grid._replace(
            title=f"Actual {self.noun}s in rows, and predictions in columns",
            about=f"The {self.noun}s are sorted into ranges. The further a count lies from the "
            "diagonal, the larger the mistake.",
            corner="Actual",
            phrase=(f"whose {self.noun} is ", 0, " and whose prediction is ", 1),
        )

    def _means(self, logits: np.ndarray) -> np.ndarray:
        model, fit = self.estimator.model_, self.estimator.result_
        return self._in_units(model.outcome.means(fit.head_params, logits))

    def _in_units(self, targets: np.ndarray) -> np.ndarray:
        offset, unit = self.estimator.target_scale_
        return offset + unit * targets.astype(float)

    @cached_property
    def _typical(self) -> np.ndarray:
        """Numbers like those of the training documents, which only a fit's sample keeps."""
        sample = self.estimator.result_.sample
        varies = sample is not None and np.ptp(sample.targets) > 0
        return self._in_units(sample.targets if varies else np.linspace(-1.7, 1.7, 100))

    @cached_property
    def _cuts(self) -> np.ndarray:
        """Between two values, so that a prediction near a rating falls in that rating's range."""
        distinct, shares = np.unique(self._typical), np.arange(1, _RANGES_SHOWN) / _RANGES_SHOWN
        quantiles = np.quantile(self._typical, shares, method="lower")
        below = np.minimum(np.searchsorted(distinct, quantiles), len(distinct) - 2)
        return (distinct[below] + distinct[below + 1]) / 2

    @cached_property
    def _decimals(self) -> int:
        """Enough to tell ordinary values apart, however large a few others are."""
        spread = self._typical.std()
        return 1 - int(np.floor(np.log10(min(np.ptp(self._cuts) or spread, spread))))

    @cached_property
    def _shown_edges(self) -> np.ndarray:
        return np.unique(self._cuts.round(self._decimals))
