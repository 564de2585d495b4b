"""How well a model labels documents that it has not seen, beside two baselines.

Storage imports `HeldOut`, and so does `import topyro`: the slow imports wait inside functions.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from topyro.diagnostics import calibration_table
from topyro.interpret.fitted import AnyModel, Fitted, unwrap

NO_LABEL, _OTHER_LABEL = -1, -2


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
    """

    baseline_accuracy: float
    majority_accuracy: float
    classes: np.ndarray

    @property
    def source(self) -> str:
        """What the documents are, for a caption."""
        return f"{self.n_documents:,} held-out documents"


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
    majority = np.bincount(train_labels[train_labels >= 0]).argmax()
    return HeldOut(
        **vars(agreement(labels, np.exp(fitted.predict(test).log_probabilities))),
        baseline_accuracy=float(np.mean(_baseline(train, train_labels, test) == labels)),
        majority_accuracy=float(np.mean(labels == majority)),
        classes=fitted.classes.astype(str),
    )


def agreement(labels: np.ndarray, probabilities: np.ndarray) -> Agreement:
    """Compare `label_numbers` with documents x classes. A negative one counts as a mistake."""
    n_documents, n_classes = probabilities.shape
    confusion = np.zeros((n_classes, n_classes), np.int64)
    np.add.at(confusion, (labels[labels >= 0], probabilities[labels >= 0].argmax(axis=1)), 1)
    n_right = int(confusion.trace())
    from scipy.stats import binomtest

    interval = binomtest(n_right, n_documents).proportion_ci(method="wilson")
    bins = calibration_table(labels, probabilities, np.arange(n_classes))
    return Agreement(
        n_documents=n_documents,
        accuracy=n_right / n_documents,
        accuracy_low=float(interval.low),
        accuracy_high=float(interval.high),
        confusion=confusion,
        bin_confidence=bins.confidence,
        bin_accuracy=bins.accuracy,
        bin_sizes=bins.n_documents,
    )


def stored_held_out(model: AnyModel) -> HeldOut | None:
    """The `held_out_` attribute of `model` or of the estimator inside it."""
    return getattr(model, "held_out_", None) or getattr(unwrap(model).estimator, "held_out_", None)


def label_numbers(fitted: Fitted, labels: Any, n_documents: int) -> np.ndarray:
    """Each label's position among the classes; negative for no label or an unknown one."""
    values = np.asarray(labels, dtype=object).ravel()
    if len(values) != n_documents:
        raise ValueError(f"There are {n_documents} documents but {len(values)} labels.")
    numbers = {label: number for number, label in enumerate(fitted.classes.tolist())}
    # A file's labels are strings, even where the model was fitted on numbers.
    numbers |= {str(label): number for label, number in numbers.items()}
    missing = _unlabelled(fitted, values)
    found = (numbers.get(value, numbers.get(str(value), _OTHER_LABEL)) for value in values)
    return np.where(missing, NO_LABEL, list(found))


def _unlabelled(fitted: Fitted, values: np.ndarray) -> np.ndarray:
    """Where `values` holds None, NaN or the model's own marker for a missing label."""
    marker = getattr(fitted.estimator, "unlabelled", None)
    import pandas as pd

    return np.array([pd.isna(value) or value == marker for value in values], dtype=bool)


def labelled_counts(
    fitted: Fitted, documents: Any, labels: Any
) -> tuple[sparse.csr_array, np.ndarray]:
    """The counts and `label_numbers` of the documents that have a label."""
    counts, _ = fitted.read(documents)
    numbers = label_numbers(fitted, labels, counts.shape[0])
    if not (numbers >= 0).any():
        raise ValueError(f"No label is among the model's classes, {fitted.classes.tolist()}.")
    return counts[numbers != NO_LABEL], numbers[numbers != NO_LABEL]


def _baseline(train: sparse.csr_array, labels: np.ndarray, test: sparse.csr_array) -> np.ndarray:
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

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
