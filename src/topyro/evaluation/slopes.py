"""Regression of outcomes on topics' shares, which a short document gives with much noise.

Noise in a regressor flattens its slope, and passes part of it to any regressor that goes along
with it. A document's shares are a mean over its tokens, so the covariance of that noise is known,
and is taken out of theirs. That leaves V, and the slopes solve

    V slopes = covariance of the shares and the outcome.

A direction's *reliability* is the part of its variance that is left. Where topics are many and
texts are short, some come out near 0 or below it, and dividing by them would give wild slopes. So
they are raised to what chance can move them by, and the intervals allow for the rest.
"""

from typing import NamedTuple, Self

import numpy as np
import scipy
from scipy import sparse

from topyro.evaluation.regression import LEVEL, Estimates, regress

# Chance moves the extreme reliabilities by about this times the root of topics over documents.
_CHANCE = 2.5
# Where shares hardly vary, a normal prior holds the slopes. Under it, the topics would give the
# outcome this many times its variance.
_PRIOR_WIDTH = 4.0
# However the reliabilities come out, at least this part of a slope or a variance is taken as real.
_LEAST = 0.05
# A topic's own words are those that it has most to itself: up to this much of it, and only those
# of which it has this share.
_OWN_MASS, _OWN_SHARE = 0.4, 0.7
_MOST_MIXED = 0.4
# Shares are float32, so a smaller spread is rounding.
_SMALLEST_SPREAD = 1e-5
_TINY = np.finfo(float).tiny


class Slopes(NamedTuple):
    """Outcomes x topics: the tests, and the ends of 95% intervals, which may be lopsided."""

    tests: Estimates
    low: np.ndarray
    high: np.ndarray


class _Directions(NamedTuple):
    """Combinations of the shares that have variance 1, and no covariance, in all or in their noise.

    Attributes:
        scores: Documents x directions.
        loadings: Directions x topics, which turn the scores back into shares.
        reliability: At most 1. By chance it may be below 0.
    """

    scores: np.ndarray
    loadings: np.ndarray
    reliability: np.ndarray

    @classmethod
    def of(cls, shares: np.ndarray, noise: np.ndarray) -> Self:
        level = shares.mean(axis=1, keepdims=True)
        scores, spreads, axes = np.linalg.svd(shares - level, full_matrices=False)
        varies = spreads > _SMALLEST_SPREAD
        scores, spreads, axes = scores[:, varies], spreads[varies, None], axes[varies]
        noisy, turn = np.linalg.eigh(axes / spreads @ noise @ (axes / spreads).T)
        return cls(scores @ turn, turn.T @ (spreads * axes), np.minimum(1 - noisy, 1))


def within_documents(
    shares: np.ndarray, weights: np.ndarray, lengths: np.ndarray, token_covariance: np.ndarray
) -> np.ndarray:
    """The part of `ShareReader.covariance_in` by which the tokens of one document differ."""
    parts = weights / lengths
    centred = shares - np.average(shares, 0, parts)
    between = (centred.T * parts) @ centred / parts.sum()
    return (token_covariance - between) * token_covariance.any()


def mixing_of(topics: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """How much of each fitted topic, in rows, is really each of them. Rows sum to 1.

    A fit gives a topic some of the words of any that goes along with it, and so a flatter slope.
    That shows where it uses the other's own words more than the topic that uses them least.
    """
    tokens, mixed = topics * sizes[:, None], np.zeros((len(topics),) * 2)
    for topic, shares in enumerate(tokens / tokens.sum(axis=0).clip(_TINY)):
        own = np.argsort(-shares)[: np.count_nonzero(shares > _OWN_SHARE)]
        own = own[: np.searchsorted(topics[topic, own].cumsum(), _OWN_MASS) + 1]
        excess = (use := topics[:, own].sum(axis=1)) - use.min()
        mixed[:, topic] = excess / excess[topic] if excess[topic] > 0 else 0
    np.fill_diagonal(mixed, 0)
    mixed *= _MOST_MIXED / mixed.sum(axis=1, keepdims=True).clip(_MOST_MIXED)
    np.fill_diagonal(mixed, 1)
    return mixed * np.linalg.solve(mixed, np.ones(len(topics)))


def trade_offs(
    outcomes: np.ndarray,
    shares: np.ndarray,
    others: np.ndarray,
    weights: np.ndarray,
    clusters: np.ndarray,
    lengths: np.ndarray,
    within: np.ndarray,
    mixing: np.ndarray | None = None,
) -> Slopes:
    """The slope of each outcome as one topic takes its share from all the others, in proportion.

    Args:
        outcomes: Documents x outcomes.
        shares: Documents x topics. Each row sums to 1.
        others: The further columns to hold fixed, with the intercept.
        weights: How much each document counts.
        clusters: Equal where documents are not independent.
        lengths: Each document's tokens.
        within: From `within_documents`. It is 0 for shares that are taken as given.
        mixing: From `mixing_of`. The slopes are then those of the unmixed topics.
    """
    mean, n_topics = np.average(shares, 0, weights), shares.shape[1]
    mixing = np.eye(n_topics) if mixing is None else mixing
    trades = _trades(mean @ mixing) @ np.linalg.inv(mixing)
    # The n tokens of a document show (n - 1) / n of their variance, and a single one shows none.
    noisiness = weights / lengths * within.any()
    counts = weights > noisiness
    weights, n = (weights - noisiness)[counts], counts.sum()
    if n <= n_topics + others.shape[1]:
        raise ValueError(
            f"{n} usable documents of several words are too few to hold {n_topics} topics and "
            f"{others.shape[1] - 1} further columns fixed. Give more, or merge topics."
        )
    # The other columns take up some of the noise too.
    noise = within * noisiness.sum() / weights.sum() * (1 - others.shape[1] / n)
    weights, clusters = weights / weights.sum(), np.unique(clusters[counts], return_inverse=True)[1]
    root, n_effective = np.sqrt(weights)[:, None], 1 / (weights**2).sum()
    fixed = root * others[counts]
    fixed = scipy.linalg.orth(fixed / np.linalg.norm(fixed, axis=0).clip(_TINY))
    x, y = root * shares[counts], root * outcomes[counts]
    x, y = x - fixed @ (fixed.T @ x), y - fixed @ (fixed.T @ y)
    scores, loadings, reliability = _Directions.of(x, noise)
    if not len(reliability):
        raise ValueError("The topics' shares are the same in all documents, so nothing can move.")

    floor = min(_CHANCE * np.sqrt(len(reliability) / n_effective), 1)
    raised = np.maximum(reliability, floor)
    real = raised[:, None] * loadings
    prior = _PRIOR_WIDTH / (real * loadings).sum()
    gain = np.linalg.solve(real.T @ real + np.eye(n_topics) / (n_effective * prior), real.T)
    flat, contrasts = scores.T @ y, trades @ gain
    estimate, before = contrasts @ flat, y - scores @ flat

    # The errors of `regress` expect an outcome's long tail to point upwards.
    upwards = np.where((y**3 / root).sum(axis=0) < 0, -y, y) / root
    padded = np.pad(contrasts, ((0, 0), (0, fixed.shape[1])))
    plain = regress(upwards, np.hstack([scores, fixed]) / root, padded, weights, clusters)
    after = y - scores @ (loadings @ gain @ flat)
    variance = plain.error**2 + _added(
        scores @ contrasts.T, before, after, clusters, noisiness[counts]
    )
    # The mixing is known only roughly, so half of what it changes counts as an error.
    variance += ((trades - _trades(mean)) @ gain @ flat / 2) ** 2
    unheld = ((trades - contrasts @ real) ** 2).sum(axis=1)
    variance += np.outer(unheld, prior * (y**2).sum(axis=0))

    least = reliability - _CHANCE * np.sqrt(2 / n_effective)
    doubts = np.clip(1 - least / floor, 0, 1) * within.any()
    leaks = _leaks(contrasts * doubts @ real, estimate, variance)
    by_chance = (before**2).sum(axis=0) / n_effective
    error = np.sqrt(variance + leaks / _borne_out(doubts, flat, by_chance))
    p_value = 2 * scipy.special.stdtr(plain.freedom, -np.abs(estimate / error))
    tests = Estimates(estimate.T, error.T, plain.freedom.T, p_value.T)
    kept = 1 - np.diag(contrasts * (raised - reliability) @ loadings)
    real_variance = max(reliability @ (loadings**2).sum(axis=1), _LEAST * (real * loadings).sum())
    most = _CHANCE * np.sqrt(_PRIOR_WIDTH / real_variance * (y**2).sum(axis=0))[:, None]
    low, high = tests.estimate - tests.margin, tests.estimate + tests.margin
    return Slopes(tests, -_stretched(-low, kept, most), _stretched(high, kept, most))


def _stretched(high: np.ndarray, kept: np.ndarray, most: np.ndarray) -> np.ndarray:
    """The upper end for a slope of which the part `kept` shows, as far as the prior allows.

    A slope that is too flat has the right sign, so only an end that points away from 0 moves.
    """
    return np.maximum(high, np.minimum(high / kept.clip(_LEAST, 1), most))


def _trades(mean: np.ndarray) -> np.ndarray:
    """For each topic, the change in all shares as it gains 1 from the others."""
    rest = mean.clip(_SMALLEST_SPREAD) * (1 - np.eye(len(mean)))
    return np.eye(len(mean)) - rest / rest.sum(axis=1, keepdims=True)


def _added(
    influences: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    clusters: np.ndarray,
    noisiness: np.ndarray,
) -> np.ndarray:
    """What a sandwich variance gains from the residuals `after` the correction, over those before.

    The correction itself is in each document's term, in proportion to its `noisiness`.
    """
    total = sparse.csr_array((np.ones(len(clusters)), (clusters, np.arange(len(clusters)))))
    portions, added = total @ noisiness / max(noisiness.sum(), _TINY), []
    for influence in influences.T[..., None]:
        terms = total @ (influence * after)
        terms -= np.outer(portions, terms.sum(axis=0))
        added.append((terms**2 - (total @ (influence * before)) ** 2).sum(axis=0))
    return np.clip(added, 0, None)


def _leaks(undone: np.ndarray, estimate: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The variance of what each topic may have got from the slopes of the others.

    `undone` is topics x topics: how much of the second's slope the first's may lack.
    """
    across, leaks = undone * (1 - np.eye(len(undone))), []
    for topic, own in enumerate(estimate):
        # If this topic had no slope, those that it is confused with would have had it. Of two that
        # cannot be told apart, each is given half.
        others = estimate - 2 * np.outer(across[:, topic], own)
        leaks.append(across[topic] ** 2 @ np.fmax(others**2 - variance, 0))
    return np.array(leaks)


def _borne_out(doubts: np.ndarray, flat: np.ndarray, by_chance: np.ndarray) -> np.ndarray:
    """How many times more than by chance each outcome follows the doubtful directions, at least 1.

    No outcome follows mere noise. So where one does, those directions do tell topics apart, and
    the variance of what they leave unknown falls by this ratio.
    """
    if not doubts.any():
        return np.ones(len(by_chance))
    freedom = doubts.sum() ** 2 / (doubts**2).sum()
    most = by_chance * scipy.special.chdtri(freedom, LEVEL) / freedom
    return np.maximum(np.average(flat**2, 0, doubts) / most.clip(_SMALLEST_SPREAD**4), 1)
