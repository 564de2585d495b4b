"""Probabilities fitted to documents that the model was not fitted to."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy
from jax import Array

from topyro.corpus.documents import Corpus
from topyro.inference import runtime
from topyro.inference.prediction import calibrated, predict
from topyro.inference.results import Calibration, Fit, Inference
from topyro.inference.summary import completed
from topyro.models.specs import Model

HELD_OUT_SHARE = 0.2

# Normal priors on the changes of log scale and of power. They decide when few are held out.
_PRIOR_SCALES = np.array([2.0, 0.3])


class Trial(NamedTuple):
    """How a fit does on held-out documents, once it is calibrated on them."""

    calibration: Calibration
    losses: np.ndarray
    accuracy: float

    def record(self) -> dict[str, float]:
        """What `history_` keeps of it."""
        if not len(self.losses):
            return {}
        return {"held_out_loss": self.losses.mean(), "held_out_accuracy": self.accuracy}


def try_out(model: Model, fit: Fit, held: Corpus, method: Inference | None = None) -> Trial:
    """Choose the scale and the power of length that minimise the log loss of `held`."""
    if not len(held):
        return Trial(fit.calibration, np.zeros(0), np.nan)
    scores = predict(model, fit, held.counts, method).scores.astype(np.float64)
    lengths = fit.weigh(held.counts).sum(axis=1)
    weights = held.weights / held.weights.mean(dtype=np.float64)
    typical = np.log1p(lengths).mean()

    def shifted(change: np.ndarray) -> Calibration:
        # Pivoting on the typical length makes the two changes nearly independent.
        return replace(
            fit.calibration,
            scale=float(fit.calibration.scale * np.exp(change[0] - change[1] * typical)),
            length_power=float(fit.calibration.length_power + change[1]),
        )

    def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
        calibration = shifted(change)
        log_probabilities = calibrated(model, fit, calibration, scores, lengths)
        own = np.arange(len(held)), held.labels
        slopes = (np.exp(log_probabilities) * scores).sum(axis=1) - scores[own]
        slopes *= weights * (lengths > 0) * calibration.scale
        slopes *= (1 + lengths) ** calibration.length_power
        gradient = np.array([slopes.sum(), slopes @ (np.log1p(lengths) - typical)])
        penalty = ((change / _PRIOR_SCALES) ** 2).sum() / 2
        return penalty - weights @ log_probabilities[own], gradient + change / _PRIOR_SCALES**2

    found = scipy.optimize.minimize(
        loss, np.zeros(2), jac=True, method="L-BFGS-B", bounds=[(-8, 8), (-2, 2)]
    )
    calibration = shifted(found.x)
    log_probabilities = calibrated(model, fit, calibration, scores, lengths)
    losses = -weights * log_probabilities[np.arange(len(held)), held.labels]
    return Trial(
        calibration, losses, np.mean(weights * (log_probabilities.argmax(1) == held.labels))
    )


def advantage(losses: np.ndarray, rival_losses: np.ndarray) -> float:
    """How much lower `losses` are on the same documents, in standard errors of the difference."""
    gains = rival_losses - losses
    return float(gains.mean() / (gains.std() / np.sqrt(len(gains)) + 1e-9)) if len(gains) > 1 else 0


def fit_and_calibrate(method: Inference, key: Array, model: Model, corpus: Corpus) -> Fit:
    """Calibrate any method: fit without some documents, score those, and fit again to all."""
    held = corpus.hold_out(runtime.host_rng(key), HELD_OUT_SHARE)
    rest = corpus.take(~held)
    partial = completed(model, method.fit(key, model, rest), rest, method)
    trial = try_out(model, partial, corpus.take(held), method)
    return replace(method.fit(key, model, corpus), calibration=trial.calibration)
