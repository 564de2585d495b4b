"""How well a model labels documents that it has not seen, beside two baselines."""

from itertools import compress
from typing import Any

import numpy as np
from scipy import sparse

from topyro.diagnostics import calibration_table
from topyro.diagnostics.agreement import Agreement, HeldOut
from topyro.interpret.fitted import AnyModel, Fitted, unwrap
from topyro.text.baseline import baseline_accuracy, svm_predictions

NO_LABEL, _OTHER_LABEL = -1, -2


def evaluate(model: AnyModel, X_train: Any, y_train: Any, X_test: Any, y_test: Any) -> HeldOut:
    """Score `model`, which was fitted on the training documents alone, on the test documents.

    The documents are counts, or texts for a `TextModel`. The training documents serve only to
    train the baselines. A test document without a label is left out, and one of a class that the
    model does not know counts as a mistake.

    The baseline is a linear SVM on sublinear tf-idf. Given texts, it tokenises them itself, and is
    the better of one on words and one on words and bigrams.
    """
    fitted = unwrap(model)
    fitted.require_classes("evaluate")
    train, train_texts = fitted.read(X_train)
    test, texts = fitted.read(X_test)
    train_labels = _checked_labels(fitted, y_train, train.shape[0])
    labels = _checked_labels(fitted, y_test, test.shape[0])
    taught, scored = train_labels >= 0, labels != NO_LABEL
    train_labels, test, labels = train_labels[taught], test[scored], labels[scored]
    if train_texts is None or texts is None:
        baseline = float(np.mean(svm_predictions(train[taught], train_labels, test) == labels))
    else:
        train_texts, texts = list(compress(train_texts, taught)), list(compress(texts, scored))
        baseline = baseline_accuracy(train_texts, train_labels, texts, labels)
    majority = np.bincount(train_labels).argmax()
    return HeldOut(
        **vars(agreement(labels, np.exp(fitted.predict(test).log_probabilities))),
        baseline_accuracy=baseline,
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
    numbers = _checked_labels(fitted, labels, counts.shape[0])
    return counts[numbers != NO_LABEL], numbers[numbers != NO_LABEL]


def _checked_labels(fitted: Fitted, labels: Any, n_documents: int) -> np.ndarray:
    numbers = label_numbers(fitted, labels, n_documents)
    if not (numbers >= 0).any():
        raise ValueError(f"No label is among the model's classes, {fitted.classes.tolist()}.")
    return numbers
