"""What draws of the logistic normal's covariance say of the topics. Arrays are ... x K x K."""

import numpy as np
import scipy
from scipy.linalg import helmert

# With fewer topics, any covariance of the centred logits is that of unrelated amounts.
FEWEST_TOPICS = 4
_N_REWEIGHTINGS = 30
# A pair's weight stops rising once its correlation is this near to 0.
_NEAR_ZERO = 0.01
_LEAST_VARIANCE = 1e-6


def centred_covariance(roots: np.ndarray) -> np.ndarray:
    """That of the logits less their mean, which is all that the shares determine."""
    centred = roots - roots.mean(axis=-2, keepdims=True)
    return centred @ centred.swapaxes(-1, -2)


def amount_correlations(covariances: np.ndarray) -> np.ndarray:
    """The correlations of the topics' log amounts, supposing that most pairs are unrelated.

    A shift of each document's logits adds a[i] + a[j] to the covariance. The a that is taken gives
    the least sum of absolute correlations in the mean of the draws, whose weights all draws share.
    """
    apart = 1 - np.eye(covariances.shape[-1])

    def shifted(covariance: np.ndarray, weights: np.ndarray) -> np.ndarray:
        inverse = np.linalg.inv(weights + np.diag(weights.sum(axis=1)))
        shifts = (covariance * weights).sum(axis=-1) @ inverse
        return covariance - shifts[..., None] - shifts[..., None, :]

    mean, weights = covariances.reshape(-1, *apart.shape).mean(axis=0, dtype=float), apart
    scales = _scales(mean)
    for _ in range(_N_REWEIGHTINGS):
        weights = apart / scales / np.maximum(np.abs(shifted(mean, weights)), _NEAR_ZERO * scales)
    found = shifted(covariances, weights)
    return np.where(apart, (found / _scales(found)).clip(-1, 1), 1).astype(np.float32)


def draw_roots(rng: np.random.Generator, root: np.ndarray, weight: float, size: int) -> np.ndarray:
    """From the inverse Wishart whose mean is that of `root`, after `weight` documents."""
    n_topics = len(root)
    contrasts = helmert(n_topics)
    scatter = weight * contrasts @ centred_covariance(root.astype(float)) @ contrasts.T
    drawn = scipy.stats.invwishart.rvs(weight + n_topics, scatter, size, rng)
    drawn = contrasts.T @ np.reshape(drawn, (size, *scatter.shape)) @ contrasts
    return np.linalg.cholesky(drawn + 1 / n_topics).astype(np.float32)


def _scales(covariances: np.ndarray) -> np.ndarray:
    spreads = np.sqrt(np.diagonal(covariances, axis1=-2, axis2=-1).clip(_LEAST_VARIANCE))
    return spreads[..., None] * spreads[..., None, :]
