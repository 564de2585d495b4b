"""Prediction intervals from the errors on documents that were set aside.

It is localised conformal prediction: each end is a quantile of the errors of documents with similar
predictions, so an interval's place, width and skew all follow the prediction.
"""

import numpy as np
from scipy.special import softmax

_N_KNOTS = 51
# The kernel's width in ranks, over the root of the number of documents.
_WIDTH = 2.2
# An end at the target's limit cannot miss, so the other end may miss more often.
_LONE_TAIL = 1.5


def conformal_interval(
    predicted: np.ndarray, truth: np.ndarray, limits: np.ndarray, new: np.ndarray, level: float
) -> np.ndarray:
    """(low, high) for each `new` prediction, given unseen documents and the target's `limits`."""
    n, tail = len(truth), (1 - level) / 2
    if (n + 1) * tail < 1 - 1e-9:
        raise ValueError(
            f"The {n} documents that were set aside bear a level of at most "
            f"{1 - 2 / (n + 1):.3f}. Ask for less, or fit on more documents."
        )
    knots = np.unique(np.quantile(predicted, np.linspace(0, 1, _N_KNOTS)))
    near = _neighbours(predicted, knots)
    centres = _local_line(near, predicted, truth, knots)
    errors = truth - np.interp(predicted, knots, centres)

    def end(sign: int, share: float) -> np.ndarray:
        return centres + sign * _upper_quantiles(sign * errors, near, share)

    low, high = end(-1, tail), end(1, tail)
    at_least, at_most = low <= limits[0], high >= limits[1]
    lone = min(_LONE_TAIL * tail, 0.5)
    low = np.where(at_most & ~at_least, end(-1, lone), low)
    high = np.where(at_least & ~at_most, end(1, lone), high)
    beyond = new - new.clip(knots[0], knots[-1])
    ends = np.column_stack([np.interp(new, knots, each) + beyond for each in (low, high)])
    return np.sort(ends.clip(*limits), axis=1)


def _neighbours(predicted: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Knots x documents: a Gaussian kernel on the ranks of the predictions. Rows sum to 1."""
    ordered = np.sort(predicted)
    own, at = (
        (np.searchsorted(ordered, each) + np.searchsorted(ordered, each, "right")) / 2
        for each in (predicted, knots)
    )
    return softmax(-0.5 * (own - at[:, None]) ** 2 / (_WIDTH**2 * len(own)), axis=1)


def _local_line(near: np.ndarray, x: np.ndarray, y: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """The mean of `y` at each knot, by local linear regression."""
    offsets = x - (near @ x)[:, None]
    # Neighbours whose predictions hardly differ cannot give a slope.
    variances = (near * offsets**2).sum(axis=1) + (1e-3 * x.var() or 1)
    return near @ y + (near * offsets) @ y / variances * (knots - near @ x)


def _upper_quantiles(values: np.ndarray, weights: np.ndarray, share: float) -> np.ndarray:
    """For each row of `weights`, what a new value exceeds with a chance of at most `share`."""
    order = np.argsort(-values)
    # As in split conformal prediction, the new document counts as one more.
    allowed = share * (1 + np.square(weights).sum(axis=1, keepdims=True)) + 1e-9
    n_beyond = (weights[:, order].cumsum(axis=1) <= allowed).sum(axis=1)
    return values[order[np.maximum(n_beyond - 1, 0)]]
