"""One class for each document."""

import warnings
from collections import Counter
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import logsumexp
from sklearn.exceptions import DataConversionWarning
from sklearn.metrics import accuracy_score, confusion_matrix

from topyro.corpus.documents import Corpus
from topyro.corpus.labels import (
    UNLABELLED,
    as_vector,
    check_weights,
    encode_labels,
    match_labels,
)
from topyro.diagnostics.calibration import calibration_table
from topyro.evaluation.baselines import Baseline, svm_predictions
from topyro.evaluation.scores import HeldOut, Metric, wilson_interval
from topyro.exceptions import LabelWarning, warn
from topyro.inference.runtime.workers import Workers
from topyro.io.problems import listed, quoted
from topyro.models.options import check_choice
from topyro.models.parts.part import Total, one_process
from topyro.targets.base import FEWEST_TO_LEARN_FROM, Encoded, Labels, Support, Target, warn_of_rows

_OTHER_LABEL = -2
_EXAMPLES = 5
# With more classes than this, most of them of one row, the labels are identifiers or texts.
_MOST_RARE_CLASSES = 500


def _majority(labels: np.ndarray) -> np.integer:
    return np.bincount(labels[labels >= 0], minlength=1).argmax()


ACCURACY = Metric(
    "accuracy",
    accuracy_score,
    Baseline("linear SVM", svm_predictions, "majority class", _majority, "the most common label"),
    "The share of right labels",
    "the model was right {} of the time. Always giving the most common label is right {} of the "
    "time.",
    interval=wilson_interval,
)


class Classes(Target):
    """A value is a position among the classes: -1 for no label, and -2 for an unknown one."""

    name = "class"
    flags: ClassVar[tuple[str, ...]] = ("balanced",)
    of_empty = "get the most common class"

    @classmethod
    def encode(
        cls, estimator: Any, counts: sparse.csr_array, y: Any, sample_weight: Any, classes: Any
    ) -> Encoded:
        classes, labels = cls._indices(estimator, y, counts.shape[0], classes)
        weights = check_weights(sample_weight, len(labels))
        corpus = Corpus(counts, labels, weights, len(classes), cls())
        return with_class_weights(corpus, estimator.class_weight, classes), {"classes_": classes}

    @classmethod
    def pooled(cls, estimator: Any, encoded: Encoded, workers: Workers) -> Encoded:
        corpus, learned = encoded
        given = estimator.class_weight, learned["classes_"], workers.total
        return with_class_weights(corpus.without_class_weights(), *given), learned

    @classmethod
    def _indices(cls, estimator: Any, y: Any, n_documents: int, classes: Any) -> tuple[Any, Any]:
        return encode_labels(y, n_documents, estimator.unlabelled, classes)

    def read(self, y: Any, n_documents: int) -> Labels:
        """A label matches its class however it is spelt: 1, 1.0 or "1"."""
        with warnings.catch_warnings():
            # scikit-learn's scores take a table of one column without a word.
            warnings.simplefilter("ignore", DataConversionWarning)
            given = as_vector(y).astype(object)
        if len(given) != n_documents:
            raise ValueError(f"There are {n_documents} documents but {len(given)} labels.")
        values = positions(given, self.classes_, self.estimator.unlabelled)
        known, mismatch = values != UNLABELLED, None
        if unknown := Counter(map(str, given[values == _OTHER_LABEL])):
            examples = [quoted(label) for label, _ in unknown.most_common()]
            mismatch = (
                f"{unknown.total():,} of {known.sum():,} labels match none of the model's classes, "
                f"so no prediction can agree with them: {listed(examples, _EXAMPLES)}. "
                f"The classes are {listed(list(map(quoted, self.classes_)), _EXAMPLES)}."
            )
        return Labels(given, values, known, values >= 0, mismatch)

    def named(self, values: np.ndarray) -> np.ndarray:
        return self.classes_[values]

    def confidence(self, logits: np.ndarray) -> np.ndarray:
        return self.probabilities(logits)[np.arange(len(logits)), self.decide(logits)]

    def support(self, logits: np.ndarray) -> Support:
        chosen = self.members(self.decide(logits))
        return log_odds_between(chosen, ~chosen)

    def explained(self, logits: np.ndarray, number: int | None) -> tuple[Any, str, Any, Any]:
        return super().explained(logits, self.decide(logits[:1])[0] if number is None else number)

    @property
    def metrics(self) -> list[Metric]:
        return [ACCURACY]

    def losses(self, y: Any, logits: np.ndarray) -> np.ndarray:
        """The log loss."""
        labels, logs = self.read(y, len(logits)).required(), self.response.log_probabilities(logits)
        classes = np.maximum(labels.values, 0)
        mean = logsumexp(logs[labels.predictable], axis=0, b=1 / labels.predictable.sum())
        return np.where(
            labels.predictable, [-logs[np.arange(len(logs)), classes], -mean[classes]], np.nan
        )

    def confusion(self, truth: np.ndarray, logits: np.ndarray) -> dict[str, np.ndarray]:
        numbers = np.arange(len(self.classes_))
        bins = calibration_table(truth, self.probabilities(logits), numbers)
        return {
            "classes": self.classes_.astype(str),
            "confusion": confusion_matrix(truth, self.decide(logits), labels=numbers),
            "bin_confidence": bins.confidence,
            "bin_accuracy": bins.accuracy,
            "bin_sizes": bins.n_documents,
        }

    def suits(self, held_out: HeldOut) -> bool:
        return super().suits(held_out) and list(held_out.classes) == self.names

    @classmethod
    def check_column(cls, labels: list[Any]) -> np.ndarray:
        sizes = Counter(label for label in labels if label is not None)
        if len(sizes) < 2:
            found = f"only one class, {min(sizes)!r:.60}," if sizes else "no labels,"
            raise ValueError(
                f"DATA gives {found} and a classifier needs two classes or more. Give --label the "
                "labels (a folder needs a subfolder for each class), describe the classes in a "
                "--codebook, or use --model lda."
            )
        n_rare = sum(size == 1 for size in sizes.values())
        if n_rare > len(sizes) / 2:
            message = (
                f"{n_rare:,} of the {len(sizes):,} classes have only one document. "
                "Check that --label gives the classes, and not an identifier or a measurement."
            )
            if n_rare > _MOST_RARE_CLASSES:
                raise ValueError(message)
            warn(message, LabelWarning)
        if tiny := [f"{quoted(c)} ({n})" for c, n in sizes.items() if n < FEWEST_TO_LEARN_FROM]:
            warn(
                f"Too few documents to learn a class from: {listed(tiny)}. "
                "Check the spelling, label more documents, or merge classes.",
                LabelWarning,
            )
        warn_of_rows(labels, None, "have no label, and count as unlabelled documents.")
        return np.arange(len(labels))

    def spell(self, value: Any) -> str:
        return self.names[value]

    def spell_given(self, labels: Labels, row: int) -> str:
        return self.spell(labels.values[row]) if labels.predictable[row] else str(labels.given[row])


def positions(labels: np.ndarray, classes: np.ndarray, marker: Any = None) -> np.ndarray:
    """The value of each label. None, NaN and `marker` are no label."""
    numbers = {label: number for number, label in enumerate(classes.tolist())}
    if not pd.isna(marker):
        numbers[marker] = UNLABELLED
    known, found = ~pd.isna(labels), np.full(len(labels), UNLABELLED)
    found[known] = [
        numbers.get(each, _OTHER_LABEL) for each in match_labels(labels[known], numbers)
    ]
    return found


def log_odds_between(chosen: np.ndarray, others: np.ndarray) -> Support:
    """Of each document's `chosen` classes against its `others`. Both are documents x classes."""

    def log_odds(logits: np.ndarray, rows: np.ndarray) -> np.ndarray:
        sides = np.where([chosen[rows], others[rows]], logits, -np.inf)
        return np.subtract(*logsumexp(sides, axis=2))

    return log_odds


def with_class_weights(
    corpus: Corpus, class_weight: Any, classes: np.ndarray, total: Total = one_process
) -> Corpus:
    """`corpus` with each labelled document weighed by its class too."""
    if class_weight is None:
        return corpus
    by_class = _class_weights(class_weight, classes.tolist(), corpus.labels, corpus.weights, total)
    factors = np.where(corpus.labelled, by_class[corpus.labels], 1)
    weights = check_weights(corpus.weights * factors, len(corpus))
    return replace(corpus, weights=weights, class_weights=by_class)


def _class_weights(
    class_weight: Any, classes: list[Any], labels: np.ndarray, weights: np.ndarray, total: Total
) -> np.ndarray:
    if isinstance(class_weight, dict):
        if unknown := class_weight.keys() - set(classes):
            raise ValueError(
                f"class_weight names {unknown.pop()!r}, which is not among the classes {classes}."
            )
        return np.array([class_weight.get(label, 1) for label in classes], np.float32)
    check_choice("class_weight, unless it is a dict,", class_weight, ("balanced",))
    sizes = total(np.bincount(labels[labels >= 0], weights[labels >= 0], len(classes)))
    # A class that no document has cannot be balanced.
    by_class, present = np.ones(len(classes), np.float32), sizes > 0
    by_class[present] = sizes.sum() / max(int(present.sum()), 1) / sizes[present]
    return by_class
