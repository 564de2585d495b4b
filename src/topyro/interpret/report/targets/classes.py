"""One class for each document, among unordered or ordered ones."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np

from topyro.interpret.evaluation import NO_LABEL, Agreement, HeldOut, agreement, label_numbers
from topyro.interpret.report.records import short
from topyro.interpret.report.targets.base import Grid, Labels, Target
from topyro.interpret.report.targets.scores import Score, Wording
from topyro.interpret.unknown_labels import describe_unknown_labels

_ACCURACY = Wording(
    "The share of right labels",
    "{:.1%}".format,
    "Always the most common label",
    "the model was right {} of the time.| Always giving the most common label is right {} of the "
    "time.",
)
_STEPS = Wording(
    "The average error, in steps from one label to the next (less is better)",
    "{:.2f}".format,
    "Always the middle label",
    "the model was {} steps from the right label, on average.| Always giving the middle label is "
    "{} steps off.",
)


class OneClass(Target):
    """The values are `label_numbers`."""

    def read(self, labels: Any, n_documents: int) -> Labels:
        raw = np.asarray(labels, dtype=object).ravel()
        numbers = label_numbers(self.fitted, raw, n_documents)
        if mismatch := describe_unknown_labels(self.fitted, raw):
            warnings.warn(mismatch, stacklevel=2)
        return Labels(raw, numbers, numbers != NO_LABEL)

    def sureness(self, logits: np.ndarray) -> list[float | None]:
        chosen = self.probabilities(logits)[np.arange(len(logits)), self.predict(logits)]
        return list(map(short, chosen))

    def spell(self, value: Any) -> str:
        return self.names[value]

    def spell_given(self, labels: Labels, row: int) -> str:
        return self.spell(labels.values[row]) if labels.values[row] >= 0 else str(labels.raw[row])

    def members(self, values: np.ndarray) -> np.ndarray:
        return values[:, None] == np.arange(len(self.names))

    def shade(self, values: np.ndarray) -> np.ndarray:
        return values

    @property
    def wordings(self) -> list[Wording]:
        return [_ACCURACY]

    def scores(self, values: np.ndarray, logits: np.ndarray, source: str) -> list[Score]:
        # Class weights move the prior, so the commonest label is then taken from these documents.
        sizes = (
            self.members(values).sum(axis=0) if self.fitted.weighs_classes else self.class_shares
        )
        guess = float(np.mean(values == sizes.argmax()))
        found = agreement(values, self.probabilities(logits), self.predict(logits))
        return [_accuracy(found, source, guess, None)]

    def suits(self, held_out: Any) -> bool:
        return isinstance(held_out, HeldOut) and list(held_out.classes) == self.names

    def stored_scores(self, held_out: Any, source: str) -> list[Score]:
        return [_accuracy(held_out, source, held_out.majority_accuracy, held_out.baseline_accuracy)]

    @cached_property
    def grid(self) -> Grid:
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
        known, places = np.flatnonzero(values >= 0), np.argsort(self.listed)
        return known, places[values[known]], places[predicted[known]]

    def counted(self, held_out: Any) -> np.ndarray | None:
        return held_out.confusion[np.ix_(self.listed, self.listed)]

    def bins(self, values: np.ndarray, logits: np.ndarray) -> list[list[float]]:
        return self.stored_bins(agreement(values, self.probabilities(logits)))

    def stored_bins(self, held_out: Any) -> list[list[float]]:
        bins = [held_out.bin_confidence, held_out.bin_accuracy, held_out.bin_sizes]
        return np.column_stack(bins).round(4).tolist()


class Ordered(OneClass):
    """The error in steps leads, and the share of right labels follows."""

    meaning = "the step on a scale that each document came with"

    def read(self, labels: Any, n_documents: int) -> Labels:
        # A label that has no place in the order is no number of steps from any other.
        found = super().read(labels, n_documents)
        return found._replace(known=found.values >= 0)

    @cached_property
    def listed(self) -> list[int]:
        return list(range(len(self.names)))

    @property
    def wordings(self) -> list[Wording]:
        return [_STEPS]

    def scores(self, values: np.ndarray, logits: np.ndarray, source: str) -> list[Score]:
        return Target.scores(self, values, logits, source) + super().scores(values, logits, source)

    def stored_scores(self, held_out: Any, source: str) -> list[Score]:
        return self._worded(held_out.measures, source) + super().stored_scores(held_out, source)


def _accuracy(found: Agreement, source: str, guess: float, baseline: float | None) -> Score:
    return Score(
        wording=_ACCURACY,
        source=source,
        value=found.accuracy,
        low=found.accuracy_low,
        high=found.accuracy_high,
        guess=guess,
        baseline=baseline,
        baseline_name="a linear SVM",
    )
