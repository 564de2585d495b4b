"""How well a model labels documents that it has not seen, beside two baselines."""

import warnings
from itertools import compress
from typing import Any

import numpy as np
from scipy import sparse

from topyro.corpus.encoding import encode_tags
from topyro.corpus.labels import check_weights
from topyro.diagnostics import calibration_table
from topyro.diagnostics.agreement import Agreement, HeldOut, Measure, Measured
from topyro.inference.prediction import Prediction
from topyro.interpret.fitted import AnyModel, Fitted, unwrap
from topyro.interpret.measures import YARDSTICKS
from topyro.interpret.unknown_labels import NO_LABEL, describe_unknown_labels, label_numbers
from topyro.io.problems import listed, quoted
from topyro.text.baseline import baseline_predictions, svm


def evaluate(
    model: AnyModel, X_train: Any, y_train: Any, X_test: Any, y_test: Any, *, covariates: Any = None
) -> Any:
    """Score `model`, which was fitted on the training documents alone, on the test documents.

    The documents are counts, or texts for a `TextModel`. The training documents serve only to
    train the baselines. A test document without a label is left out, and one of a class that the
    model does not know counts as a mistake, with a warning.

    The baseline is a linear SVM on sublinear tf-idf. Given texts, it tokenises them itself, and is
    the better of one on words and one on words and bigrams. For a number it is ridge
    regression. `covariates` are those of the test documents.

    Returns:
        A `HeldOut` for classes, and for a number or tags a `Measured`.
    """
    fitted = unwrap(model)
    fitted.require_target("evaluate")
    train, train_texts = fitted.read(X_train)
    test, texts = fitted.read(X_test)
    targets, taught = read_targets(fitted, y_train, train.shape[0])
    truth, scored = read_targets(fitted, y_test, test.shape[0])
    prediction = predict_with(fitted, test, covariates)
    if targets.dtype.kind == "i":
        taught = targets >= 0
    targets, truth, decided = targets[taught], truth[scored], fitted.decide(prediction)[scored]
    if train_texts is None or texts is None:
        train, test = train[taught], test[scored]
    else:
        train, test = list(compress(train_texts, taught)), list(compress(texts, scored))
    measures: tuple[Measure, ...] = ()
    if fitted.target in YARDSTICKS:
        if truth.dtype.kind == "i" and (truth < 0).any():
            raise ValueError(f"A label has no place in the order {fitted.classes.tolist()}.")
        predicted = decided.astype(truth.dtype)
        measures = YARDSTICKS[fitted.target].measure(train, targets, test, truth, predicted)
    if truth.dtype.kind != "i":
        return Measured(n_documents=len(truth), measures=measures)
    _warn_of_unknown(fitted, y_test)
    rivals = baseline_predictions(svm(), train, targets, test)
    return HeldOut(
        **vars(agreement(truth, fitted.probabilities(prediction)[scored], decided)),
        baseline_accuracy=float(max(np.mean(rival == truth) for rival in rivals)),
        majority_accuracy=float(np.mean(truth == np.bincount(targets).argmax())),
        classes=fitted.classes.astype(str),
        measures=measures,
    )


def predict_with(fitted: Fitted, counts: sparse.csr_array, covariates: Any) -> Prediction:
    """`Fitted.predict`, with a warning where the model has covariates and none are given."""
    if covariates is None and hasattr(fitted.estimator, "covariates_"):
        warnings.warn(
            f"The model was fitted with the covariates {list(fitted.estimator.covariates_.names)}. "
            "Without covariates=, each document has those of the average training document.",
            stacklevel=3,
        )
    return fitted.predict(counts, covariates)


def accuracy(fitted: Fitted, decided: np.ndarray, y: Any, sample_weight: Any) -> float:
    """The share of the labelled documents whose class, or whole set of tags, is that `decided`."""
    if fitted.target == "tags":
        truth, known = read_targets(fitted, y, len(decided))
    else:
        truth = label_numbers(fitted, y, len(decided))
        known = truth != NO_LABEL
        _warn_of_unknown(fitted, y)
    weights = check_weights(sample_weight, len(decided)).astype(float) * known
    if not weights.any():
        raise ValueError("No document has both a label and a weight, so there is nothing to score.")
    right = (truth == decided).reshape(len(truth), -1).all(axis=1)
    return float(np.average(right, weights=weights))


def _warn_of_unknown(fitted: Fitted, labels: Any) -> None:
    if message := describe_unknown_labels(fitted, labels):
        warnings.warn(message, stacklevel=4)


def read_targets(fitted: Fitted, y: Any, n_documents: int) -> tuple[np.ndarray, np.ndarray]:
    """`y` in the form of `Fitted.decide`, and whether each document has a target.

    Classes are `label_numbers`. A tag that the model does not know is left out, with a warning.
    """
    if fitted.target == "tags":
        names, given, dtype = encode_tags(y, n_documents, None, fewest=0)
        if dtype != "object" and not hasattr(y, "columns") and len(names) == len(fitted.classes):
            names = fitted.classes
        places = label_numbers(fitted, names, len(names))
        if (places < 0).any():
            unknown = listed([quoted(name) for name in names[places < 0].tolist()])
            warnings.warn(
                f"These tags are not the model's, and are left out: {unknown}.", stacklevel=3
            )
        targets = np.zeros((n_documents, len(fitted.classes)), np.float32)
        targets[:, places[places >= 0]] = given[:, places >= 0]
        known = ~np.isnan(given).any(axis=1)
    elif fitted.target == "number":
        targets = np.asarray(y, float)
        if targets.shape != (n_documents,):
            raise ValueError(
                f"y has shape {targets.shape}. Give {n_documents} numbers, one for each document."
            )
        known = ~np.isnan(targets)
    else:
        targets = _checked_labels(fitted, y, n_documents)
        known = targets != NO_LABEL
    if not known.any():
        raise ValueError("No document has a target.")
    return targets, known


def agreement(
    labels: np.ndarray, probabilities: np.ndarray, decided: np.ndarray | None = None
) -> Agreement:
    """Compare `label_numbers` with documents x classes. A negative one counts as a mistake."""
    n_documents, n_classes = probabilities.shape
    confusion = np.zeros((n_classes, n_classes), np.int64)
    decided = probabilities.argmax(axis=1) if decided is None else decided
    np.add.at(confusion, (labels[labels >= 0], decided[labels >= 0]), 1)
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


def stored_held_out(model: AnyModel) -> Any:
    """The `held_out_` attribute of `model` or of the estimator inside it."""
    return getattr(model, "held_out_", None) or getattr(unwrap(model).estimator, "held_out_", None)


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
        cause = describe_unknown_labels(fitted, labels) or "No document has a label."
        raise ValueError(f"No label is among the model's classes. {cause}")
    return numbers
