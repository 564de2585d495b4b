"""How well a model labels documents that it has not seen, beside two baselines."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from topyro.diagnostics import calibration_table
from topyro.diagnostics.agreement import Agreement, HeldOut
from topyro.interpret.fitted import AnyModel, Fitted, unwrap

NO_LABEL, _OTHER_LABEL = -1, -2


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
