"""Predictions as a table that can stand beside the rows of a spreadsheet."""

from typing import Any

import numpy as np
import pandas as pd

from topyro.corpus.passages import have_content
from topyro.inference import runtime
from topyro.interpret.decisions.threshold import Threshold, precision_threshold
from topyro.interpret.decisions.words import deciding_words
from topyro.interpret.evaluation import predict_with
from topyro.interpret.fitted import AnyModel, Fitted, unwrap
from topyro.models.options import check_whole


def prediction_table(
    model: AnyModel,
    documents: Any,
    *,
    precision: float | Threshold | None = None,
    runner_up: bool = False,
    n_words: int = 0,
    all_classes: bool = False,
    proportions: bool = False,
    interval: float | None = None,
    covariates: Any = None,
) -> pd.DataFrame:
    """One row for each document, with the index of `documents` if that is a pandas object.

    Args:
        model: A fitted model.
        documents: Texts for a `TextModel`, or counts.
        precision: The share of predictions that should be right, or what `precision_threshold`
            returned. A doubtful or empty document then gets None as its `prediction`, and the
            columns `decided` and `best_guess` are added.
        runner_up: Add `runner_up` and `runner_up_probability`.
        n_words: Add `words`, with up to this many that speak most for the prediction.
        all_classes: Add `probability_CLASS` for every class or tag.
        proportions: Add `topic_NUMBER`, or `topic: NAME`, for every topic that is shown.
        interval: For a number, add `low` and `high`, which hold it for this share of documents.
        covariates: The documents', for a model that was fitted with some.

    Returns:
        Columns `prediction`, for a class its `probability`, and those asked for. Tags come as
        lists. Plain LDA gives proportions.
    """
    fitted = unwrap(model)
    check_whole("n_words", n_words, 0)
    if runner_up or precision is not None:
        fitted.require_one_class("A runner-up" if runner_up else "A precision")
    if n_words:
        fitted.require_target("To list the deciding words")
    if all_classes and fitted.target:
        fitted.require_classes("The probability of every class")
    if interval is not None and not fitted.target:
        raise ValueError("An interval is for a model that predicts a number.")
    if precision is not None and not isinstance(precision, Threshold):
        precision = precision_threshold(model, precision)
    counts, _ = fitted.read(documents)
    columns: dict[str, Any] = {}
    with runtime.running(fitted.estimator.n_jobs):
        found = predict_with(fitted, counts, covariates)
        if target := fitted.target:
            logits, rows = found.logits, np.arange(counts.shape[0])
            decided, probabilities = target.decide(logits), target.probabilities(logits)
            columns["prediction"] = target.named(decided)
            if (confidence := target.confidence(logits)) is not None:
                columns["probability"] = confidence
            if precision is not None:
                columns |= _decided(columns, precision, have_content(counts))
            if interval is not None:
                columns["low"], columns["high"] = target.interval(logits, interval).T
            if runner_up:
                second = np.where(target.members(decided), -np.inf, logits).argmax(axis=1)
                columns["runner_up"] = fitted.classes[second]
                columns["runner_up_probability"] = probabilities[rows, second]
            if n_words:
                columns["words"] = deciding_words(fitted, counts, target.support(logits), n_words)
            if all_classes:
                names = [f"probability_{label}" for label in fitted.classes]
                columns |= zip(names, probabilities.T, strict=True)
    if proportions or not columns:
        columns |= _proportions(fitted, found.proportions)
    index = documents.index if isinstance(documents, pd.Series | pd.DataFrame) else None
    table = pd.DataFrame(columns)
    return table if index is None else table.set_axis(index)


def _decided(columns: dict[str, Any], threshold: Threshold, filled: np.ndarray) -> dict[str, Any]:
    decided, guesses = (
        filled & (columns["probability"] >= threshold.probability),
        columns["prediction"],
    )
    predictions = pd.Series(np.where(decided, guesses.astype(object), np.array(None)), dtype=object)
    return {"prediction": predictions, "decided": decided, "best_guess": guesses}


def _proportions(fitted: Fitted, proportions: np.ndarray) -> dict[str, np.ndarray]:
    names, shares = fitted.names.names, fitted.names.summed(proportions).astype(float).T
    return {
        f"topic: {names[topic]}" if names[topic] else f"topic_{topic}": share
        for (topic, *_), share in zip(fitted.names.shown, shares, strict=True)
    }
