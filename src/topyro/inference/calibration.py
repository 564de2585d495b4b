"""Probabilities fitted to documents that the model was not fitted to."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy
from jax import Array

from topyro.corpus.documents import Corpus
from topyro.inference import runtime
from topyro.inference.prediction import Predictor, predict
from topyro.inference.results import Calibration, Fit, Inference, PointEstimate
from topyro.inference.summary import completed
from topyro.models.interface import Model, Need

HELD_OUT_SHARE = 0.2

# Normal priors on the changes of log scale and of power. They decide when few are held out.
_PRIOR_SCALES = np.array([2.0, 0.3])
_NUDGE = 1e-6


class Validation(NamedTuple):
    """How a fit does on held-out documents, once it is calibrated on them."""

    calibration: Calibration
    losses: np.ndarray
    record: dict[str, float]

    def z_score(self, rival: "Validation") -> float:
        """How much lower the losses are than `rival`'s, in standard errors of the difference."""
        gains = rival.losses - self.losses
        if len(gains) < 2:
            return 0.0
        return float(gains.mean() / (gains.std() / np.sqrt(len(gains)) + 1e-9))


def validate(
    model: Model, fit: PointEstimate, held: Corpus, method: Inference | None = None
) -> Validation:
    """Choose the scale and the power of length that minimise the log loss of `held`."""
    if not len(held):
        return Validation(fit.calibration, np.zeros(0), {})
    scores = predict(model, fit, held.counts, method, held.covariates).scores.astype(np.float64)
    lengths = fit.weigh(held.counts).sum(axis=1).astype(np.float64)
    weights = held.weights / held.weights.mean(dtype=np.float64)
    # Pivoting on the typical length makes the two changes nearly independent.
    typical = np.log1p(lengths).mean()
    predictor = Predictor.of(model, fit)

    def shifted(change: np.ndarray) -> Predictor:
        calibration = replace(
            fit.calibration,
            scale=float(fit.calibration.scale * np.exp(change[0] - change[1] * typical)),
            length_power=float(fit.calibration.length_power + change[1]),
        )
        return predictor._replace(calibration=calibration)

    def losses(change: np.ndarray) -> np.ndarray:
        logits = shifted(change).logits(scores, lengths)
        found = model.scorer.log_likelihood(fit.head_params, logits, held.labels)
        return -weights * np.asarray(found, np.float64)

    def objective(change: np.ndarray) -> tuple[float, np.ndarray]:
        # A loss depends on its own temperature alone, so one difference gives every slope.
        here = losses(change)
        slopes = (losses(change + np.array([_NUDGE, 0])) - here) / _NUDGE
        gradient = np.array([slopes.sum(), slopes @ (np.log1p(lengths) - typical)])
        penalty = ((change / _PRIOR_SCALES) ** 2).sum() / 2
        return penalty + here.sum(), gradient + change / _PRIOR_SCALES**2

    best = scipy.optimize.minimize(
        objective, np.zeros(2), jac=True, method="L-BFGS-B", bounds=[(-8, 8), (-2, 2)]
    ).x
    record = {"held_out_loss": losses(best).mean()}
    response, logits = model.scorer.response, shifted(best).logits(scores, lengths)
    if Need.ANY_RESPONSE not in model.needs:
        right = response.decide(logits, None) == held.labels
        record["held_out_accuracy"] = np.mean(weights * right)
    thresholds = response.thresholds(logits, held.labels)
    return Validation(
        replace(shifted(best).calibration, thresholds=thresholds), losses(best), record
    )


def fit_and_calibrate(method: Inference, key: Array, model: Model, corpus: Corpus) -> Fit:
    """Calibrate any method: fit without some documents, score those, and fit again to all."""
    held = corpus.hold_out(runtime.host_rng(key), HELD_OUT_SHARE)
    rest = corpus.take(~held)
    partial = completed(model, method.fit(key, model, rest), rest, method)
    found = validate(model, partial, corpus.take(held & corpus.labelled), method)
    return replace(method.fit(key, model, corpus), calibration=found.calibration)
