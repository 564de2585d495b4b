"""Draws of topics and of each level's deviations from them, given the tokens of each.

A topic is a vector of gamma variables g, divided by their sum. One more gamma variable u for each
level and topic stands in for the normaliser, and leaves the words independent:

    p(g, deviations | u)  ~  prior  x  prod (g exp(eta))^n exp(-u g exp(eta))

So all the words take a Metropolis step at once, each accepted on its own. HMC would have to accept
a million values together, across the kinks of their prior.
"""

from typing import NamedTuple

import numpy as np

_TINY = 1e-300
# In standard deviations of the conditional, near the best for a random walk in one dimension.
_STEP = 2.4


class Deviations(NamedTuple):
    """Levels x 1 x words, and levels x topics x words."""

    intercepts: np.ndarray
    coefficients: np.ndarray


def draw_deviations(
    rng: np.random.Generator,
    topics: np.ndarray,
    last: Deviations,
    counts: np.ndarray,
    concentration: np.ndarray,
    rate: float,
) -> tuple[np.ndarray, Deviations]:
    """A move that keeps the posterior.

    Args:
        rng: The source of the draws.
        topics: Topics x words.
        last: The present deviations.
        counts: Levels + 1 x topics x words. The last are of no level.
        concentration: That of the topics' Dirichlet prior, topics x words.
        rate: That of the deviations' Laplace prior.
    """
    (intercepts, coefficients), own = last, counts[:-1].astype(float)
    gammas = topics * rng.gamma(concentration.sum(axis=1, keepdims=True)).clip(1e-30)
    factors = np.exp(intercepts + coefficients, dtype=float)
    masses = np.concatenate([gammas * factors, gammas[None]]).sum(axis=2, keepdims=True)
    scales = rng.gamma(counts.sum(axis=2, keepdims=True)) / masses

    def kept(steps: np.ndarray, gains: np.ndarray) -> np.ndarray:
        return steps * (gains > -rng.standard_exponential(gains.shape))

    def prior_gain(values: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return rate * (np.abs(values) - np.abs(values + steps))

    def gain(steps: np.ndarray) -> np.ndarray:
        expected = scales[:-1] * gammas * np.exp(intercepts + coefficients)
        return own * steps - expected * np.expm1(steps)

    def proposed(precision: np.ndarray) -> np.ndarray:
        return _STEP * rng.standard_normal(precision.shape) / np.sqrt(precision + rate**2 / 2)

    steps = proposed(own)
    coefficients = coefficients + kept(steps, gain(steps) + prior_gain(coefficients, steps))
    # Where a word is common, only the sum of the two is known. So the second step keeps that sum.
    for is_held in (np.zeros(own.shape, bool), own > rate**2 / 2):
        steps = proposed(np.where(is_held, rate**2 / 2, own).sum(axis=1, keepdims=True))
        gains = gain(steps * ~is_held) + prior_gain(coefficients, -steps * is_held)
        steps = kept(steps, gains.sum(axis=1, keepdims=True) + prior_gain(intercepts, steps))
        intercepts, coefficients = intercepts + steps, coefficients - steps * is_held

    # Likewise the topics take up a shift of all levels at once, so for those g is integrated out.
    shapes, totals, alone = concentration + counts.sum(axis=0), own.sum(axis=0), 1 + scales[-1]
    exposure = (scales[:-1] * np.exp(intercepts + coefficients)).sum(axis=0)
    precision = (len(own) - 1) * rate**2 / 2

    def shift_gain(steps: np.ndarray) -> np.ndarray:
        return totals * steps - shapes * np.log1p(exposure * np.expm1(steps) / (alone + exposure))

    steps = proposed(np.full(totals.shape, precision))
    steps = kept(steps, shift_gain(steps) + prior_gain(coefficients, steps).sum(axis=0))
    coefficients, exposure = coefficients + steps, exposure * np.exp(steps)
    steps = proposed(np.full(totals.shape[1], precision))
    steps = kept(steps, shift_gain(steps).sum(axis=0) + prior_gain(intercepts, steps).sum((0, 1)))
    gammas = rng.gamma(shapes) / (alone + exposure * np.exp(steps)) + _TINY
    return gammas / gammas.sum(axis=1, keepdims=True), Deviations(intercepts + steps, coefficients)
