"""How predictions compare with labels. A saved model may hold these."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, kw_only=True)
class Measure:
    """One score of a model on unseen documents, beside two baselines.

    Attributes:
        name: What is measured, such as "R²".
        value: The model's score.
        low: The lower end of a bootstrap 95% interval for it.
        high: The upper end.
        baseline: The score of the linear model on tf-idf that a user would run.
        baseline_name: Which model that is.
        naive: The score of a guess that reads no words.
        naive_name: Which guess that is.
        lower_is_better: Whether it is an error.
    """

    name: str
    value: float
    low: float
    high: float
    baseline: float
    baseline_name: str
    naive: float
    naive_name: str
    lower_is_better: bool = False


@dataclass(frozen=True, kw_only=True)
class Measured:
    """How a model of numbers or of tags does on documents that it was not fitted on."""

    n_documents: int
    measures: tuple[Measure, ...]

    @property
    def source(self) -> str:
        """What the documents are, for a caption."""
        return f"{self.n_documents:,} held-out documents"


@dataclass(frozen=True, eq=False, kw_only=True)
class Agreement:
    """How predictions compare with labels, on any documents.

    Attributes:
        n_documents: The number of documents that have a label.
        accuracy: The share that the model labels rightly.
        accuracy_low: The lower end of Wilson's 95% interval for it.
        accuracy_high: The upper end.
        confusion: Counts, true x predicted class, of the documents whose class the model knows.
        bin_confidence: The mean probability of the predicted class, in each bin that has documents.
        bin_accuracy: The share of right predictions in each bin.
        bin_sizes: The number of documents in each bin.
    """

    n_documents: int
    accuracy: float
    accuracy_low: float
    accuracy_high: float
    confusion: np.ndarray
    bin_confidence: np.ndarray
    bin_accuracy: np.ndarray
    bin_sizes: np.ndarray

    @property
    def source(self) -> str:
        """What the documents are, for a caption."""
        return f"{self.n_documents:,} documents given"


@dataclass(frozen=True, eq=False, kw_only=True)
class HeldOut(Agreement):
    """The `Agreement` on documents that the model was not fitted on, beside two baselines.

    Attributes:
        baseline_accuracy: That of a linear SVM on sublinear tf-idf, trained on the same documents.
        majority_accuracy: That of always giving the most common training label.
        classes: The classes of `confusion`, as strings.
        measures: For ordered classes, the error in steps.
    """

    baseline_accuracy: float
    majority_accuracy: float
    classes: np.ndarray
    measures: tuple[Measure, ...] = ()

    @property
    def source(self) -> str:
        """What the documents are, for a caption."""
        return f"{self.n_documents:,} held-out documents"
