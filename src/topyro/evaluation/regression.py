"""Least squares for many skewed outcomes at once, with errors that hold in the tails.

Where a small class happens to lack a rare topic, a robust error is far too small. Where it holds
one document full of it, the pooled error is. So each test takes the larger of the two. Neither
assumes that groups vary alike: the pooled one allows for the noise of short documents, and the
robust one for the skew of its own terms.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import scipy
from scipy import sparse

LEVEL = 0.05
# A class is compared with the rest only if each side has this many independent units.
FEWEST_UNITS = 5
_SMALL_CLASS = 1 / 3
# About where a test is decided. The allowance for skew grows no further.
_DECIDING_T = 4
_TOLERANCE = 1e-8
_TINY = np.finfo(float).tiny
# Shares are float32, so a smaller difference is rounding.
_SMALLEST_ERROR = 1e-7


class Estimates(NamedTuple):
    """Contrasts x outcomes. The error is NaN where a contrast rests on a single cluster."""

    estimate: np.ndarray
    error: np.ndarray
    freedom: np.ndarray
    p_value: np.ndarray

    @property
    def margin(self) -> np.ndarray:
        """Half the width of the 95% interval."""
        return self.error * scipy.special.stdtrit(self.freedom, 1 - LEVEL / 2)


class Noise(NamedTuple):
    """How an outcome that is a mean over a document's tokens varies more in a short document.

    Attributes:
        lengths: Each document's tokens.
        variance: Each outcome's, in one token.
    """

    lengths: np.ndarray
    variance: np.ndarray

    def excess(self, influence: np.ndarray) -> np.ndarray:
        """What a pooled variance misses of an estimate that leans on short documents."""
        inverse = 1 / self.lengths
        return self.variance * max(influence**2 @ (inverse - inverse.mean()), 0)


def over_draws(found: Estimates, n_draws: int) -> Estimates:
    """Rubin's (1987) rules, for outcomes that are one block of columns for each draw.

    The variance is the mean one within a draw plus that between draws. The degrees of freedom
    are Satterthwaite's for that sum.
    """
    if n_draws == 1:
        return found
    estimates, errors, freedoms, _ = (each.reshape(len(each), n_draws, -1) for each in found)
    within, between = (errors**2).mean(axis=1), (1 + 1 / n_draws) * estimates.var(axis=1, ddof=1)
    estimate, error = estimates.mean(axis=1), np.sqrt(within + between)
    freedom = error**4 / (within**2 / freedoms.mean(axis=1) + between**2 / (n_draws - 1))
    p_value = 2 * scipy.special.stdtr(freedom, -np.abs(estimate / error))
    return Estimates(estimate, error, freedom, p_value)


def regress(
    outcomes: np.ndarray,
    design: np.ndarray,
    contrasts: np.ndarray,
    weights: np.ndarray,
    clusters: np.ndarray,
    noise: Noise | None = None,
) -> Estimates:
    """Estimate `contrasts` of the coefficients of each column of `outcomes` on a full-rank design.

    The robust error is the cluster jackknife, which is HC3 where every document stands alone. The
    degrees of freedom are the effective number of clusters, less one.
    """
    fit = _LeastSquares(outcomes, design, weights, clusters, noise)
    return Estimates(*map(np.vstack, zip(*map(fit.test, fit.loadings(contrasts)), strict=True)))


def joint_tests(
    outcomes: np.ndarray,
    design: np.ndarray,
    blocks: Iterable[np.ndarray],
    weights: np.ndarray,
    clusters: np.ndarray,
    noise: Noise | None = None,
    n_draws: int = 1,
) -> np.ndarray:
    """Blocks x outcomes: the p-value that all the contrasts of a block are 0.

    A robust Wald test inverts a covariance that few clusters or a rare topic leave nearly singular.
    Here the sum of squares that the block explains is divided by its expectation, and referred to
    F with Box's degrees of freedom. That does not depend on how a factor is coded. The p-value is
    the larger of those by the robust covariance and by the pooled one.
    """
    fit = _LeastSquares(outcomes, design, weights, clusters, noise)
    return np.array([fit.joint_test(fit.loadings(block), n_draws) for block in blocks])


class _LeastSquares:
    """One fit, in an orthonormal basis of its design. A loading is a contrast in that basis."""

    def __init__(
        self,
        outcomes: np.ndarray,
        design: np.ndarray,
        weights: np.ndarray,
        clusters: np.ndarray,
        noise: Noise | None,
    ) -> None:
        self.root = root = np.sqrt(weights / weights.mean(dtype=float), dtype=float)[:, None]
        self.basis, self.triangle = np.linalg.qr(root * design)
        self.projected = self.basis.T @ (root * outcomes)
        residuals = outcomes - self.basis @ self.projected / root
        clusters = np.unique(clusters, return_inverse=True)[1]
        self.clusters, self.total, self.noise = clusters, _summing(clusters), noise
        self.left_out, self.lone = _left_out_residuals(self.basis, root * residuals, clusters)
        self.variance, self.shared = _variance_components(residuals, self.total, design.shape[1])
        self.high = self.total @ self.left_out > 0

    def loadings(self, contrasts: np.ndarray) -> np.ndarray:
        return scipy.linalg.solve_triangular(self.triangle, contrasts.T, trans="T").T

    def test(self, loading: np.ndarray) -> Estimates:
        total, influence, estimate = self.total, self.basis @ loading, loading @ self.projected
        robust = _robust_variance(total @ (influence[:, None] * self.left_out), self.high, estimate)
        influence *= self.root[:, 0]
        apart, together = total @ influence**2, (total @ influence) ** 2
        pooled = (self.variance - self.shared) * apart.sum() + self.shared * together.sum()
        pooled += self.noise.excess(influence) if self.noise else 0
        # The most that rounding of the outcomes could move this contrast, in its own unit.
        floor = _SMALLEST_ERROR * np.abs(influence).sum() / 2
        error = np.sqrt(np.maximum(robust, pooled)).clip(floor)
        if ((self.lone @ loading) ** 2 > _TOLERANCE * (loading @ loading)).any():
            error[:] = np.nan
        freedom = np.full(len(error), _freedom(np.maximum(apart, together)))
        p_value = 2 * scipy.special.stdtr(freedom, -np.abs(estimate / error))
        return Estimates(estimate, error, freedom, p_value)

    def joint_test(self, loadings: np.ndarray, n_draws: int) -> np.ndarray:
        span = np.linalg.qr(loadings.T)[0]
        # A level that only one cluster has must not stop the test of the others.
        values, vectors = np.linalg.eigh((self.lone @ span).T @ (self.lone @ span))
        span = span @ vectors[:, values < _TOLERANCE]
        columns = np.arange(self.projected.shape[1]).reshape(n_draws, -1).T
        if not span.size:
            return np.full(len(columns), np.nan)
        influence, estimates = self.basis @ span, span.T @ self.projected
        weighted = self.root * influence
        summed = self.total @ weighted
        freedom = _freedom(np.maximum(self.total @ weighted**2, summed**2).sum(axis=1))
        rank = _rank_within(weighted, self.clusters)
        apart, together = weighted.T @ weighted, summed.T @ summed
        excess = sum(map(self.noise.excess, weighted.T)) if self.noise else 0
        alone = self.variance - self.shared + excess / np.trace(apart)
        floor = _SMALLEST_ERROR**2 * len(influence) * np.eye(len(apart))
        p_values = []
        for draws in columns:
            estimate = estimates[:, draws].mean(axis=1)
            moves = estimates[:, draws] - estimate[:, None]
            between = floor + (1 + 1 / n_draws) * moves @ moves.T / max(n_draws - 1, 1)
            pooled = alone[draws].mean() * apart + self.shared[draws].mean() * together
            robust = sum(self._covariance(influence, estimate, k) for k in draws) / n_draws
            found = (_box(estimate, each + between, freedom, rank) for each in (robust, pooled))
            p_values.append(max(found))
        return np.array(p_values)

    def _covariance(self, influence: np.ndarray, estimate: np.ndarray, outcome: int) -> np.ndarray:
        """The jackknife's, widened as much as skew widens it in the direction of `estimate`."""
        terms = self.total @ (influence * self.left_out[:, [outcome]])
        along = terms @ estimate
        widened = _robust_variance(along, self.high[:, outcome], estimate @ estimate)
        return terms.T @ terms * (widened / max(along @ along, _TINY))


def _freedom(parts: np.ndarray) -> float:
    """From each cluster's part of a variance."""
    return max(parts.sum() ** 2 / (parts**2).sum() - 1, 1)


def _rank_within(influence: np.ndarray, clusters: np.ndarray) -> float:
    """How many of the contrasts a typical cluster bears on separately. For one row that is 1."""
    blocks = (influence[rows] for rows in _by_size(clusters))
    values = [np.linalg.svd(block, compute_uv=False) ** 2 for block in blocks]
    return sum((v.sum(axis=1) ** 2).sum() for v in values) / sum((v**2).sum() for v in values)


def _box(estimate: np.ndarray, covariance: np.ndarray, freedom: float, rank: float) -> float:
    """As with repeated measures, each dimension within a cluster adds degrees of freedom."""
    expected = np.trace(covariance)
    dimensions = 1 / ((covariance / expected) ** 2).sum()
    freedom *= min(dimensions, rank)
    return scipy.special.fdtrc(dimensions, freedom, estimate @ estimate / expected)


def compare(
    outcomes: np.ndarray,
    inside: np.ndarray,
    weights: np.ndarray,
    clusters: np.ndarray,
    noise: Noise | None = None,
) -> tuple[np.ndarray, Estimates]:
    """The mean outcomes of the documents `inside` and of the rest, and a test of the difference."""
    sides, unknown = (inside, ~inside), np.full((1, outcomes.shape[1]), np.nan)
    means = np.vstack(
        [
            np.average(outcomes[s], 0, weights[s].astype(float)) if s.any() else unknown
            for s in sides
        ]
    )
    n_inside, n_outside = (len(np.unique(clusters[side])) for side in sides)
    if min(n_inside, n_outside) < FEWEST_UNITS:
        return means, Estimates(means[:1] - means[1:], unknown, unknown, unknown)
    found = regress(outcomes, np.column_stack(sides), np.array([[1, -1]]), weights, clusters, noise)
    # A small class's own spread caps its t, however rare such shares are elsewhere. So once the
    # interval shows it to be higher, the far tail may come from the variance that one mean implies.
    if min(n_inside, n_outside) > _SMALL_CLASS * (n_inside + n_outside):
        return means, found
    capped = (found.p_value < LEVEL) & ((found.estimate > 0) == (n_inside < n_outside))
    given = outcomes, inside, weights, clusters
    tail = np.maximum(_shuffled_tail(*given, noise), _thinned_tail(*given))
    sharper = np.fmin(found.p_value, tail)
    return means, found._replace(p_value=np.where(capped, sharper, found.p_value))


def _robust_variance(terms: np.ndarray, high: np.ndarray, estimate: np.ndarray) -> np.ndarray:
    """From clusters x outcomes of an estimate's terms, widened where a long tail points at 0.

    A sample that is short of that tail has too large an estimate, too small an error, and too
    little skew. The factor is that by which Hall's (1992) transformation shrinks t, at twice the
    sample's skew. Shares have long tails upwards, so only clusters that are `high` count against t.
    """
    variance = np.maximum((terms**2).sum(axis=0), _TINY)
    t = np.clip(estimate / np.sqrt(variance), -_DECIDING_T, _DECIDING_T)
    cubes = t * (terms / np.sqrt(variance)) ** 3
    lean = np.clip(2 / 3 * cubes.sum(axis=0, where=high | (cubes > 0)), -1.5, 0)
    return variance / (1 + lean + lean**2 / 3) ** 2


def _shuffled_tail(
    outcomes: np.ndarray,
    inside: np.ndarray,
    weights: np.ndarray,
    clusters: np.ndarray,
    noise: Noise | None = None,
) -> np.ndarray:
    """The p-value if both sides are alike in all but length."""
    influence, total = _sides(inside, weights, clusters)
    centred = outcomes - outcomes.mean(axis=0, dtype=float)
    variance, shared = _variance_components(centred, total, 1)
    variance, units = np.maximum(variance, _SMALLEST_ERROR**2), total @ influence
    spread = (variance - shared) * (influence @ influence) + shared * (units @ units)
    spread += noise.excess(influence) if noise else 0
    skew = (centred**3).mean(axis=0) / variance**1.5 * (units**3).sum() / (units @ units) ** 1.5
    return _gamma_tail(influence @ centred, spread, skew)


def _thinned_tail(
    outcomes: np.ndarray, inside: np.ndarray, weights: np.ndarray, clusters: np.ndarray
) -> np.ndarray:
    """The p-value if each side has its own spread, and the higher one is thinned to the mean.

    Thinned, it has documents like its own, but more of them lack the topic.
    """
    influence, total = _sides(inside, weights, clusters)
    mean, units = outcomes.mean(axis=0, dtype=float), total @ influence
    terms, moments = total @ (influence[:, None] * (outcomes - mean)), np.zeros((2, len(mean)))
    for side, own in ((inside, units > 0), (~inside, units < 0)):
        kept = np.clip(mean / np.maximum(outcomes[side].mean(axis=0), _SMALLEST_ERROR), 0, 1)
        for moment, power in zip(moments, (2, 3), strict=True):
            moment += kept * (terms[own] ** power).sum(axis=0)
            moment += (1 - kept) * (units[own] ** power).sum() * (-mean) ** power
    spread = np.maximum(moments[0], _SMALLEST_ERROR**2)
    return _gamma_tail(terms.sum(axis=0), spread, moments[1] / spread**1.5)


def _sides(
    inside: np.ndarray, weights: np.ndarray, clusters: np.ndarray
) -> tuple[np.ndarray, sparse.csr_array]:
    """Each document's weight in the difference, and what sums each side of each cluster."""
    influence = weights / np.where(inside, weights[inside].sum(), -weights[~inside].sum())
    return influence, _summing(np.unique(2 * clusters + inside, return_inverse=True)[1])


def _gamma_tail(estimate: np.ndarray, variance: np.ndarray, skew: np.ndarray) -> np.ndarray:
    """Two-sided, from a gamma curve with the first three moments."""
    # The curve's short tail ends too abruptly to be trusted, so a normal one stands in for it.
    z = estimate / np.sqrt(variance)
    return 2 * scipy.stats.pearson3.sf(np.abs(z), np.maximum(skew * np.sign(z), 0))


def _summing(clusters: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(clusters)), (clusters, np.arange(len(clusters)))))


def _left_out_residuals(
    basis: np.ndarray, residuals: np.ndarray, clusters: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each cluster's residuals under a fit to the others, and the loadings that just one gives."""
    lone = []
    for rows in _by_size(clusters):
        block = basis[rows]
        if rows.shape[1] == 1:
            left, values = np.ones((len(rows), 1, 1)), np.linalg.norm(block, axis=2)
            right = block
        else:
            left, values, right = np.linalg.svd(block, full_matrices=False)
        whole = values**2 > 1 - _TOLERANCE
        lone.append(right[whole])
        gain = np.where(whole, 0, values**2 / np.maximum(1 - values**2, _TOLERANCE))
        residuals[rows] += left @ (gain[..., None] * (left.mT @ residuals[rows]))
    return residuals, np.vstack(lone)


def _by_size(clusters: np.ndarray) -> Iterator[np.ndarray]:
    """Clusters x their rows, for each size of cluster."""
    order = np.argsort(clusters, kind="stable")
    sizes = np.bincount(clusters)[clusters[order]]
    return (order[sizes == size].reshape(-1, size) for size in np.unique(sizes))


def _variance_components(
    residuals: np.ndarray, total: sparse.csr_array, n_columns: int
) -> tuple[np.ndarray, np.ndarray]:
    """The residuals' variance, and their covariance within a cluster."""
    squares, sizes = (residuals**2).sum(axis=0), total.sum(axis=1)
    variance = squares / max(len(residuals) - n_columns, 1)
    products = ((total @ residuals) ** 2).sum(axis=0) - squares
    return variance, np.clip(products / max(sizes @ (sizes - 1), 1), 0, variance)
