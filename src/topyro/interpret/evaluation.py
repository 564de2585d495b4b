"""How well a model labels documents that it has not seen, beside two baselines."""

from typing import Any

import numpy as np
from scipy import sparse

from topyro.evaluation.baselines import Training
from topyro.evaluation.scores import HeldOut
from topyro.exceptions import CovariateWarning, spelled, warn
from topyro.inference.prediction import Prediction
from topyro.interpret.fitted import AnyModel, Fitted, unwrap


def evaluate(
    model: AnyModel, X_train: Any, y_train: Any, X_test: Any, y_test: Any, *, covariates: Any = None
) -> HeldOut:
    """Score `model`, which was fitted on the training documents alone, on the test documents.

    The documents are counts, or texts for a `TextModel`. The training documents serve only to
    train the baselines. A test document without a label is left out, and one of a class that the
    model does not know counts as a mistake, with a warning.

    The baseline is a linear SVM on sublinear tf-idf. Given texts, it tokenises them itself, and is
    the better of one on words and one on words and bigrams. For a number it is ridge
    regression. `covariates` are those of the test documents.
    """
    fitted = unwrap(model)
    fitted.require_target("evaluate")
    train, train_texts = fitted.read(X_train)
    test, texts = fitted.read(X_test)
    taught = fitted.target.read(y_train, train.shape[0]).required()
    truth = fitted.target.read(y_test, test.shape[0]).required().warned()
    logits = predict_with(fitted, test, covariates).logits
    if train_texts is not None and texts is not None:
        train, test = (np.fromiter(each, object, len(each)) for each in (train_texts, texts))
    rows = taught.predictable
    training = Training(train[rows], taught.values[rows], test[truth.known])
    return fitted.target.score(truth.values[truth.known], logits[truth.known], training)


def predict_with(fitted: Fitted, counts: sparse.csr_array, covariates: Any) -> Prediction:
    """`Fitted.predict`, with a warning where the model has covariates and none are given."""
    if covariates is None and (known := vars(fitted.estimator).get("covariates_")):
        warn(
            f"The model was fitted with the covariates {list(known.names)}. "
            f"{spelled('Without covariates=', 'With --covariates none')}, each document has those "
            "of the average training document.",
            CovariateWarning,
        )
    return fitted.predict(counts, covariates)


def stored_held_out(model: AnyModel) -> HeldOut | None:
    """The `held_out_` attribute of `model` or of the estimator inside it."""
    return getattr(model, "held_out_", None) or getattr(unwrap(model).estimator, "held_out_", None)
