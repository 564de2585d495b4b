"""Whether the words of unseen documents predict their targets at all, or only their number does."""

from collections.abc import Callable

import numpy as np

from topyro.evaluation.regression import LEVEL, compare, regress
from topyro.inference.records import EstimationSample

NO_SIGNAL = "These texts do not predict the label."
# With fewer independent units, even a good model would often fail the test.
FEWEST_FOR_SIGNAL = 20
# A few confident errors can spoil the log loss of a model that is plainly right most of the time.
_BEYOND_DOUBT = 0.001
_N_SHUFFLES = 20
_N_SWEEPS = 4
# Length is worth a word once it explains this part of what the best topic or score does.
_COMPETING = 0.5


def chance_of_agreement(
    log_likelihood: Callable[[np.ndarray, np.ndarray], np.ndarray],
    logits: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    clusters: np.ndarray,
) -> float:
    """The one-sided p-value of "predictions suit their own targets no better than others' ".

    A test of the gain in log loss would be weaker: it also pays for every error of calibration.
    """
    if len(np.unique(clusters)) < FEWEST_FOR_SIGNAL or (targets == targets[0]).all():
        return np.nan
    rng, n = np.random.default_rng(0), len(targets)
    others = np.array([rng.permutation(n) for _ in range(_N_SHUFFLES)])
    mismatched = np.array([log_likelihood(logits, targets[rows]) for rows in others])
    # Taking out what is due to the prediction alone, and to the target, leaves how they agree.
    by_target = np.zeros(n)
    for _ in range(_N_SWEEPS):
        by_prediction = (mismatched - by_target[others]).mean(axis=0)
        by_target = np.bincount(others.ravel(), (mismatched - by_prediction).ravel()) / _N_SHUFFLES
    gains, one = log_likelihood(logits, targets) - by_prediction - by_target, np.ones((n, 1))
    test = regress(gains[:, None], one, one[:1], weights, clusters)
    half = test.p_value.item() / 2
    return half if test.estimate.item() > 0 else 1 - half


def no_signal(sample: EstimationSample | None) -> str | None:
    """A message if the texts that were set aside do not predict their targets."""
    if sample is None:
        return None
    return no_signal_message(sample.p_value, sample.loss, sample.baseline_loss, len(sample.targets))


def no_signal_message(
    p_value: float, loss: float, baseline_loss: float, n_documents: int
) -> str | None:
    """What to tell the user if the model did no better than one that reads no words."""
    if np.isnan(p_value) or p_value < (LEVEL if loss < baseline_loss else _BEYOND_DOUBT):
        return None
    return (
        f"{NO_SIGNAL} On {n_documents:,} documents that it had not seen, "
        "the model did no better, beyond chance, than a guess that reads no words (log "
        f"loss {loss:.3f} against {baseline_loss:.3f}). A weak link may need more documents."
    )


def length_signal(sample: EstimationSample | None) -> str | None:
    """A message if length alone predicts the targets that were set aside."""
    if sample is None or sample.reading is None:
        return None
    lengths = sample.reading.lengths
    return length_message(lengths, sample.logits, sample.members, sample.weights, sample.clusters)


def length_message(
    lengths: np.ndarray,
    predictors: np.ndarray,
    members: np.ndarray,
    weights: np.ndarray,
    clusters: np.ndarray,
) -> str | None:
    """What to say if length tells the classes of `members` apart, nearly as `predictors` do."""
    logs = np.log(lengths, dtype=float)[:, None]
    explained = (_standardised(members).T @ _standardised(np.hstack([logs, predictors]))) ** 2
    if explained[:, 0].sum() <= _COMPETING * explained[:, 1:].max(axis=1).sum():
        return None
    inside = members[:, explained[:, 0].argmax()]
    means, test = compare(logs - logs.mean(), inside, weights, clusters)
    if not test.p_value.item() < _BEYOND_DOUBT / members.shape[1]:
        return None
    here, elsewhere = np.exp(means.ravel() + logs.mean())
    return (
        f"Length alone predicts the label: with one of its values a typical document has "
        f"{here:,.0f} terms, and otherwise {elsewhere:,.0f}. A score of prediction may come from "
        "that. Differences in topics do not, as they are measured in a way that length cannot move."
    )


def _standardised(columns: np.ndarray) -> np.ndarray:
    centred = columns - columns.mean(axis=0, dtype=float)
    return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-9)
