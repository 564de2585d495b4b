"""How well a model labels documents that it has not seen, beside two baselines."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.stats import binomtest
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from topyro.interpret.fitted import AnyModel, Fitted, unwrap

_N_BINS = 10
_NO_LABEL, _OTHER_LABEL = -1, -2


@dataclass(frozen=True, eq=False, kw_only=True)
class HeldOut:
    """A model's results on documents that it was not fitted on.

    Attributes:
        n_documents: The number of held-out documents that have a label.
        accuracy: The share that the model labels rightly.
        accuracy_low: The lower end of Wilson's 95% interval for it.
        accuracy_high: The upper end.
        baseline_accuracy: That of a linear SVM on sublinear tf-idf, trained on the same documents.
        majority_accuracy: That of always giving the most common training label.
        classes: The classes, as strings.
        confusion: Counts, true x predicted class, of the documents whose class the model knows.
        bin_confidence: The mean probability of the predicted class, in each bin that has documents.
        bin_accuracy: The share of right predictions in each bin.
        bin_sizes: The number of documents in each bin.
    """

    n_documents: int
    accuracy: float
    accuracy_low: float
    accuracy_high: float
    baseline_accuracy: float
    majority_accuracy: float
    classes: np.ndarray
    confusion: np.ndarray
    bin_confidence: np.ndarray
    bin_accuracy: np.ndarray
    bin_sizes: np.ndarray


def evaluate(model: AnyModel, X_train: Any, y_train: Any, X_test: Any, y_test: Any) -> HeldOut:
    """Score `model`, which was fitted on the training documents alone, on the test documents.

    The documents are counts, or texts for a `TextModel`. The training documents serve only to
    train the baselines. A test document without a label is left out, and one of a class that the
    model does not know counts as a mistake.
    """
    fitted = unwrap(model)
    fitted.require_classes("evaluate")
    train, train_labels = labelled_counts(fitted, X_train, y_train)
    test, labels = labelled_counts(fitted, X_test, y_test)
    probabilities = np.exp(fitted.predict(test).log_probabilities)
    n_right = int((probabilities.argmax(axis=1) == labels).sum())
    interval = binomtest(n_right, len(labels)).proportion_ci(method="wilson")
    confidence, accuracy, sizes = calibration_bins(labels, probabilities)
    majority = np.bincount(train_labels[train_labels >= 0]).argmax()
    return HeldOut(
        n_documents=len(labels),
        accuracy=n_right / len(labels),
        accuracy_low=float(interval.low),
        accuracy_high=float(interval.high),
        baseline_accuracy=float(np.mean(_baseline(train, train_labels, test) == labels)),
        majority_accuracy=float(np.mean(labels == majority)),
        classes=fitted.classes.astype(str),
        confusion=confusion_counts(labels, probabilities),
        bin_confidence=confidence,
        bin_accuracy=accuracy,
        bin_sizes=sizes,
    )


def label_numbers(fitted: Fitted, labels: Any, n_documents: int) -> np.ndarray:
    """Each label's position among the classes; negative for no label or an unknown one."""
    values = np.asarray(labels, dtype=object).ravel()
    if len(values) != n_documents:
        raise ValueError(f"There are {n_documents} documents but {len(values)} labels.")
    numbers = {label: number for number, label in enumerate(fitted.classes.tolist())}
    # A file's labels are strings, even where the model was fitted on numbers.
    numbers |= {str(label): number for label, number in numbers.items()}
    missing = unlabelled(fitted, values)
    found = (numbers.get(value, numbers.get(str(value), _OTHER_LABEL)) for value in values)
    return np.where(missing, _NO_LABEL, list(found))


def unlabelled(fitted: Fitted, values: np.ndarray) -> np.ndarray:
    """Where `values` holds None, NaN or the model's own marker for a missing label."""
    import pandas as pd

    marker = getattr(fitted.estimator, "unlabelled", None)
    return np.array([pd.isna(value) or value == marker for value in values], dtype=bool)


def labelled_counts(
    fitted: Fitted, documents: Any, labels: Any
) -> tuple[sparse.csr_array, np.ndarray]:
    """The counts and `label_numbers` of the documents that have a label."""
    counts, _ = fitted.read(documents)
    numbers = label_numbers(fitted, labels, counts.shape[0])
    if not (numbers >= 0).any():
        raise ValueError(f"No label is among the model's classes, {fitted.classes.tolist()}.")
    return counts[numbers != _NO_LABEL], numbers[numbers != _NO_LABEL]


def confusion_counts(labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """True x predicted class, over the documents of known classes."""
    counts = np.zeros((probabilities.shape[1],) * 2, np.int64)
    np.add.at(counts, (labels[labels >= 0], probabilities[labels >= 0].argmax(axis=1)), 1)
    return counts


def calibration_bins(
    labels: np.ndarray, probabilities: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean confidence, the accuracy and the size of each bin that has documents."""
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == labels
    bins = np.minimum((confidence * _N_BINS).astype(int), _N_BINS - 1)
    sizes = np.bincount(bins)
    used = sizes > 0
    means = (np.bincount(bins, values)[used] / sizes[used] for values in (confidence, right))
    return next(means), next(means), sizes[used]


def _baseline(train: sparse.csr_array, labels: np.ndarray, test: sparse.csr_array) -> np.ndarray:
    baseline = make_pipeline(TfidfTransformer(sublinear_tf=True), LinearSVC(random_state=0))
    with warnings.catch_warnings():
        # The user did not ask for this SVM, and has no option with which to answer its warning.
        warnings.simplefilter("ignore", ConvergenceWarning)
        baseline.fit(_with_short_indices(train[labels >= 0]), labels[labels >= 0])
    return baseline.predict(_with_short_indices(test))


def _with_short_indices(counts: sparse.csr_array) -> sparse.csr_array:
    """liblinear takes only 32-bit indices."""
    indices = sparse.safely_cast_index_arrays(counts, np.int32)
    return sparse.csr_array((counts.data, *indices), shape=counts.shape)
