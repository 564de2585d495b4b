"""One class for each document."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import softmax

from topyro.interpret.evaluation import NO_LABEL, Agreement, HeldOut, agreement, label_numbers
from topyro.interpret.report.records import short
from topyro.interpret.report.targets.base import Grid, Labels, Measure, Score, Target
from topyro.interpret.unknown_labels import describe_unknown_labels

ON_RAW_TEXT = (
    "on sublinear tf-idf. Given texts, it tokenises them itself, and is the better of one on words "
    "and one on words and bigrams"
)
_ACCURACY = Measure(
    meaning="The share of right labels",
    sentence="the model was right {model} of the time.| Always giving the most common label is "
    "right {guess} of the time.",
    show="{:.1%}".format,
    guess="Always the most common label",
    baseline="A standard text classifier",
    baseline_method=f"a linear SVM {ON_RAW_TEXT}",
)


class OneClass(Target):
    """The values are `label_numbers`."""

    def read(self, labels: Any, n_documents: int) -> Labels:
        raw = np.asarray(labels, dtype=object).ravel()
        numbers = label_numbers(self.fitted, raw, n_documents)
        return Labels(raw, numbers, numbers != NO_LABEL, describe_unknown_labels(self.fitted, raw))

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """Documents x classes."""
        return softmax(logits, axis=1)

    def predict(self, logits: np.ndarray) -> np.ndarray:
        return logits.argmax(axis=1)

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

    def score(self, values: np.ndarray, logits: np.ndarray, source: str) -> Score:
        # Class weights move the prior, so the commonest label is then taken from these documents.
        sizes = (
            self.members(values).sum(axis=0) if self.fitted.weighs_classes else self.class_shares
        )
        guess = float(np.mean(values == sizes.argmax()))
        return _score(agreement(values, self.probabilities(logits)), source, guess, None)

    def suits(self, held_out: Any) -> bool:
        return isinstance(held_out, HeldOut) and list(held_out.classes) == self.names

    def stored_score(self, held_out: Any, source: str) -> Score:
        return _score(held_out, source, held_out.majority_accuracy, held_out.baseline_accuracy)

    @cached_property
    def grid(self) -> Grid:
        names = [self.names[number] for number in self.listed]
        return Grid(
            title="Labels in rows, and predictions in columns",
            about="A document is predicted rightly where its label and its prediction are the same.",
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


def _score(found: Agreement, source: str, guess: float, baseline: float | None) -> Score:
    return Score(
        measure=_ACCURACY,
        source=source,
        value=found.accuracy,
        low=found.accuracy_low,
        high=found.accuracy_high,
        guess=guess,
        baseline=baseline,
    )
