"""How sure a prediction must be for a wanted share of the decided documents to be right."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from topyro.evaluation.precision import LEVEL, Candidates
from topyro.evaluation.sample import unknown_accuracy
from topyro.evaluation.signal import fails_to_predict
from topyro.exceptions import LeakageWarning, LeftOutWarning, warn
from topyro.inference.records import NO_RECORD
from topyro.interpret.evaluation import predict_with
from topyro.interpret.fitted import AnyModel, Fitted, unwrap
from topyro.models.options import check_number
from topyro.training.seen import exposure


@dataclass(frozen=True, kw_only=True)
class Threshold:
    """What `precision_threshold` found. `str` puts it in a sentence.

    Attributes:
        wanted: The precision that was asked for.
        probability: A prediction at least this probable is decided. Infinite if out of reach.
        share: The share of the held-out documents that it decides.
        precision: The share of those that were right, or NaN if there are none.
        within_reach: The highest precision that the held-out documents could vouch for.
        n_documents: The number of different held-out documents.
    """

    wanted: float
    probability: float
    share: float
    precision: float
    within_reach: float
    n_documents: int

    def __str__(self) -> str:
        held_out = f"{self.n_documents:,} held-out documents"
        if self.share:
            return (
                f"For a precision of {self.wanted:g}, a prediction needs a probability of "
                f"{self.probability:.3f}. Expect {self.share:.0%} of rows to be decided. Of the "
                f"{held_out}, those that passed were {self.precision:.1%} right."
            )
        start = f"A precision of {self.wanted:g} is out of reach, so no row is decided."
        if not self.within_reach:
            return f"{start} The {held_out} give no evidence that the model predicts the label."
        needed = int(np.ceil(np.log(LEVEL) / np.log(self.wanted)))
        few = f" Even with no mistake it takes {needed:,}." if needed > self.n_documents else ""
        return f"{start} The {held_out} vouch for {self.within_reach:g} at most.{few}"


def precision_threshold(
    model: AnyModel,
    precision: float,
    documents: Any = None,
    labels: Any = None,
    *,
    covariates: Any = None,
) -> Threshold:
    """The lowest probability above which held-out predictions reach `precision`, beyond chance.

    The chance that its true precision is lower is at most 10%, over all the thresholds that are
    tried. A warning says so if there is none.

    Args:
        model: A fitted model with one class for each document.
        precision: The share of the decided documents that should be right, between 0 and 1.
        documents: Labelled documents that the model was not fitted on. By default, those that the
            fit set aside. Give recent ones if the texts have changed since.
        labels: Their labels.
        covariates: Theirs, for a model that was fitted with some.
    """
    fitted = unwrap(model)
    fitted.require_one_class("A precision")
    check_number("precision", precision, high=1.0)
    if precision == 1:
        raise ValueError("No number of documents can vouch for a precision of 1. Ask for less.")
    if (documents is None) != (labels is None) or (documents is None and covariates is not None):
        raise ValueError("Give both documents and their labels, or neither.")
    logits, targets, weights, clusters = (
        _set_aside(fitted) if documents is None else _given(fitted, documents, labels, covariates)
    )
    logits = logits.astype(float)
    right = fitted.target.decide(logits) == targets
    confidence = np.asarray(fitted.target.confidence(logits))
    candidates = Candidates.of(confidence, right, weights, clusters)
    place, within_reach = candidates.lowest_vouched(precision), candidates.within_reach()
    if documents is None and fails_to_predict(fitted.result.sample):
        place, within_reach = None, 0.0
    found = Threshold(
        wanted=precision,
        probability=np.inf if place is None else float(candidates.probabilities[place]),
        share=0.0 if place is None else float(candidates.shares[place]),
        precision=np.nan if place is None else float(candidates.precisions[place]),
        within_reach=within_reach if place is None else max(within_reach, precision),
        n_documents=len(np.unique(clusters)),
    )
    if place is None:
        warn(str(found))
    return found


def _set_aside(fitted: Fitted) -> tuple[np.ndarray, ...]:
    sample = fitted.result.sample
    if message := unknown_accuracy(fitted.result):
        raise ValueError(f"No threshold can be vouched for. {message}")
    # With calibrate=False the stored probabilities are on another scale than the model's.
    if sample is None or fitted.estimator.calibrate is False:
        raise ValueError(
            "This model keeps no calibrated predictions for held-out documents, on which to set a "
            "threshold. Fit it again with the defaults, or call interpret.precision_threshold "
            "with new labelled documents."
        )
    return sample.logits, sample.targets, sample.weights, sample.clusters


def _given(fitted: Fitted, documents: Any, labels: Any, covariates: Any) -> tuple[np.ndarray, ...]:
    counts, _ = fitted.read(documents)
    _, targets, labelled, *_ = fitted.target.read(labels, counts.shape[0]).required().warned()
    logits = predict_with(fitted, counts, covariates).logits[labelled]
    counts, targets = counts[labelled], targets[labelled]
    if fitted.result.seen is None:
        warn(NO_RECORD, LeakageWarning)
    found = exposure(fitted.result, counts)
    seen, new = found.seen, found.new
    if not new.any():
        raise ValueError("The documents are all empty or were fitted on. Give new ones.")
    if seen.any():
        warn(
            f"{seen.sum():,} of {len(seen):,} documents are left out: the model was fitted on "
            "them, or on their copies.",
            LeftOutWarning,
        )
    return logits[new], targets[new], np.ones(new.sum()), found.duplicates.numbers[new]
