"""Probabilities fitted to documents that the model was not fitted to."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy

from topyro.corpus.documents import Corpus
from topyro.inference.prediction import Predictor, predict
from topyro.inference.results import Calibration, PointEstimate
from topyro.models.model import Model

# Normal priors on the changes of log scale and of power. They decide when few are held out.
_PRIOR_SCALES = np.array([2.0, 0.3])
_NUDGE = 1e-6
# As many documents as this are taken to have another's target, so that a few right answers cannot
# make a model certain. Platt (1999) softens his targets alike.
_DOUBTFUL_DOCUMENTS, _FEWEST_SWAPS = 2.0, 200
_FACTORS, _LEAST_SAY = np.geomspace(1e-3, 4, 120), 0.15


class Scored(NamedTuple):
    """Documents' scores before calibration, their weighted lengths, their targets and weights.

    `trust` is what each document counts for, as a share of one that the fit has never seen.
    """

    scores: np.ndarray
    lengths: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    trust: np.ndarray


class Validation(NamedTuple):
    """How a fit does on held-out documents, once it is calibrated on them."""

    calibration: Calibration
    losses: np.ndarray
    record: dict[str, float]

    def z_score(self, other: "Validation") -> float:
        """How much lower the losses are than `other`'s, in standard errors of the difference."""
        gains = other.losses - self.losses
        if len(gains) < 2:
            return 0.0
        return float(gains.mean() / (gains.std() / np.sqrt(len(gains)) + 1e-9))


def score(model: Model, fit: PointEstimate, held: Corpus, method: Any = None) -> list[Scored]:
    """What `fit` says of labelled documents that it has not seen, if there are any."""
    if not len(held):
        return []
    scores = predict(model, fit, held.counts, method, held.inputs).scores.astype(np.float64)
    return [Scored(scores, fit.lengths(held.counts), held.labels, held.weights, np.ones(len(held)))]


def as_new(held: Corpus, known: np.ndarray) -> Corpus:
    """`held` without the words that are not `known`, as a vocabulary leaves a new document.

    Words that a fit has never seen water down its scores, and a scale that made up for that would
    make it too sure of documents that lack them.
    """
    counts = held.counts.copy()
    counts.data *= known[counts.indices]
    counts.eliminate_zeros()
    return replace(held, counts=counts)


def validate(model: Model, fit: PointEstimate, held: Corpus) -> Validation:
    """The losses of `held`, under the calibration that minimises them."""
    if not (scored := score(model, fit, held)):
        return Validation(fit.calibration, np.zeros(0), {})
    documents = _normalised(scored)
    calibration = _best(model, fit, documents)
    logits, weights = _logits(model, fit, calibration, documents), documents.weights
    losses = -weights * _log_likelihood(model, fit, logits, documents)
    metrics = model.outcome.metrics(logits, documents.targets)
    record = {f"validation_{name}": np.mean(weights * values) for name, values in metrics.items()}
    return Validation(calibration, losses, {"validation_loss": losses.mean()} | record)


def calibrate(model: Model, fit: PointEstimate, scored: list[Scored]) -> Calibration:
    """The calibration for new documents, which is cautious where `scored` are few."""
    if not scored:
        return fit.calibration
    documents = _normalised(scored)
    size, rng = len(documents.weights), np.random.default_rng(0)
    rows = np.arange(size * -(-_FEWEST_SWAPS // size)) % size
    swapped = Scored(
        documents.scores[rows],
        documents.lengths[rows],
        documents.targets[rng.permutation(rows)],
        np.full(len(rows), _DOUBTFUL_DOCUMENTS / len(rows)),
        np.ones(len(rows)),
    )
    found = _best(model, fit, Scored(*map(np.concatenate, zip(documents, swapped, strict=True))))
    logits = _logits(model, fit, found, documents)
    return replace(found, thresholds=model.outcome.response.thresholds(logits, documents.targets))


def factor_for(model: Model, fit: PointEstimate, scored: list[Scored], confidence: float) -> float:
    """The factor for `tempered` that gives an average prediction this probability.

    It reads no target, and leaves the words some say.
    """
    if not scored:
        return 1.0
    documents, response = _normalised(scored), model.outcome.response
    tried = (_logits(model, fit, tempered(model, fit, by), documents) for by in _FACTORS)
    found = np.exp([response.log_probabilities(each).max(axis=1) for each in tried]).mean(axis=1)
    wanted = max(confidence, found[0] + _LEAST_SAY * (1 - found[0]))
    return float(_FACTORS[np.abs(found - wanted).argmin()])


def tempered(model: Model, fit: PointEstimate, factor: float) -> Calibration:
    """`fit`'s calibration, surer by `factor`. Offsets follow, or they would come to decide."""
    offsets = fit.calibration.offsets
    if offsets is not None:
        constant = Predictor.of(model, fit).logits(np.zeros((1, len(offsets))), np.ones(1))[0]
        offsets = (offsets + (factor - 1) * constant).astype(offsets.dtype)
    return replace(fit.calibration, scale=fit.calibration.scale * factor, offsets=offsets)


def _normalised(scored: list[Scored]) -> Scored:
    joined = Scored(*map(np.concatenate, zip(*scored, strict=True)))
    weights = joined.weights / joined.weights.mean(dtype=np.float64)
    return joined._replace(weights=weights * joined.trust)


def _logits(model: Model, fit: PointEstimate, calibration: Calibration, documents: Scored) -> Any:
    predictor = Predictor.of(model, fit)._replace(calibration=calibration)
    return predictor.logits(documents.scores, documents.lengths)


def _log_likelihood(model: Model, fit: PointEstimate, logits: Any, documents: Scored) -> np.ndarray:
    found = model.outcome.log_likelihood(fit.head_params, logits, documents.targets)
    return np.asarray(found, np.float64)


def _best(model: Model, fit: PointEstimate, documents: Scored) -> Calibration:
    """The scale and the power of length that minimise the log loss."""
    # Pivoting on the typical length makes the two changes nearly independent.
    log_lengths = np.log1p(documents.lengths)
    typical = log_lengths.mean()

    def shifted(change: np.ndarray) -> Calibration:
        return replace(
            fit.calibration,
            scale=float(fit.calibration.scale * np.exp(change[0] - change[1] * typical)),
            length_power=float(fit.calibration.length_power + change[1]),
        )

    def losses(change: np.ndarray) -> np.ndarray:
        logits = _logits(model, fit, shifted(change), documents)
        return -documents.weights * _log_likelihood(model, fit, logits, documents)

    def objective(change: np.ndarray) -> tuple[float, np.ndarray]:
        # A loss depends on its own temperature alone, so one difference gives every slope.
        here = losses(change)
        slopes = (losses(change + np.array([_NUDGE, 0])) - here) / _NUDGE
        gradient = np.array([slopes.sum(), slopes @ (log_lengths - typical)])
        penalty = ((change / _PRIOR_SCALES) ** 2).sum() / 2
        return penalty + here.sum(), gradient + change / _PRIOR_SCALES**2

    found = scipy.optimize.minimize(
        objective, np.zeros(2), jac=True, method="L-BFGS-B", bounds=[(-8, 8), (-2, 2)]
    )
    return shifted(found.x)
