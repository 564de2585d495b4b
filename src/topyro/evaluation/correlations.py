"""Which topics go together, beyond what summing to 1 makes them.

A document has an amount of each topic, and its shares are those amounts over their sum. The aim is
the correlation of two topics' log amounts. Shares fix those only up to a shift for each document,
so it is assumed that most pairs are unrelated, as in SparCC (Friedman and Alm 2012).

Two different tokens of a document are independent readings of its shares. The product of their
loadings thus has the mean M[i, j] = E(theta[i] theta[j]) at any length. If the amounts are
independent gammas, as under a Dirichlet, M[i, j] = a[i] a[j] off the diagonal, and for independent
log-normals nearly so. The test asks whether a pair lies off both. The estimate is the correlation
under which a logistic normal has the same M.
"""

from typing import NamedTuple, Self

import numpy as np
import scipy
from scipy import sparse

from topyro.evaluation.regression import LEVEL

FEWEST_TOPICS = 4
# A pair that lies more standard errors off than this pulls no harder on what the others expect.
_HUBER = 0.6
_N_DRAWS, _N_STEPS, _N_REWEIGHTINGS = 1 << 14, 25, 20
_LEAST_VARIANCE, _MOST_VARIANCE = 0.01, 36.0
# Fitted topics are not quite the true ones. This is the standard error that is added for that.
_OF_TOPICS = 0.03
# In standard errors. An M below this cannot be told from 0.
_FAINT = 2.0
_MOST_CELLS = 1 << 24
_TINY = 1e-12


class Correlations(NamedTuple):
    """Topics x topics. The diagonals mean nothing."""

    estimate: np.ndarray
    low: np.ndarray
    high: np.ndarray
    p_value: np.ndarray

    def confirmed_by(self, other: "Correlations") -> "Correlations":
        """These estimates, of which a finding must be one in `other` too."""
        agree = np.sign(self.estimate) == np.sign(other.estimate)
        return Correlations(
            self.estimate,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            np.where(agree, np.maximum(self.p_value, other.p_value), 1),
        )


class _Products(NamedTuple):
    """M, topics x topics, and what each cluster of documents adds to its error."""

    mean: np.ndarray
    influences: np.ndarray
    error: np.ndarray

    @classmethod
    def of(
        cls,
        shares: np.ndarray,
        own: sparse.csr_array,
        loadings: np.ndarray,
        total: sparse.csr_array,
    ) -> Self:
        """`own` is each word's part in the pairs of a token with itself, and `total` adds up."""
        by_word = total @ own
        rows = [
            total @ (shares * shares[:, [k]]) - by_word @ (loadings * loadings[:, [k]])
            for k in range(shares.shape[1])
        ]
        sums = np.stack(rows, axis=1)
        weights = sums.sum(axis=(1, 2), keepdims=True)
        mean = sums.sum(axis=0) / weights.sum()
        influences = (sums - weights * mean) / (weights.sum() - weights)
        return cls(mean, influences, _error(influences))

    def expected(self, base: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log factors a under which most pairs are near a[i] a[j] base[i, j], and weights."""
        # No factors give an M of 0 or less, and in reaching for it they would run off.
        factors, mean = start, np.maximum(self.mean, self.error / 2)
        for _ in range(_N_REWEIGHTINGS):
            fitted = base * np.exp(_pairwise(factors))
            off = (mean - fitted) / self.error
            weights = (fitted / self.error) ** 2 / np.maximum(np.abs(off) / _HUBER, 1)
            if len(base) == FEWEST_TOPICS:
                # Nothing tells a pair from the other two topics, so neither takes the other's part.
                weights = np.sqrt(weights * _of_the_other_two(weights))
            factors = factors + _additive(mean / fitted - 1, weights).clip(-0.5, 0.5)
            factors = factors.clip(-5, 5)
        return factors, weights

    def error_about(self, expected: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """That of M less `expected`, whose factors come from the same documents."""
        moved = _pairwise(_additive(self.influences / expected, weights))
        error = _error(self.influences - expected * moved)
        # Factors stop at 0, so near it they cannot follow the pair's noise and take a part of it.
        return np.where(expected < _FAINT * self.error, np.maximum(error, self.error), error)


def correlations(
    counts: sparse.csr_array,
    loadings: np.ndarray,
    design: np.ndarray,
    weights: np.ndarray,
    clusters: np.ndarray,
) -> Correlations:
    """The correlations of the topics' log amounts, among documents with the same `design`.

    Args:
        counts: Documents x words. Each has two tokens or more.
        loadings: Words x topics, from `ShareReader`. Each row sums to 1.
        design: Documents x columns, with the intercept.
        weights: How much each document counts.
        clusters: Equal where documents are not independent.
    """
    counts, n_topics = counts.astype(float), loadings.shape[1]
    lengths = counts.sum(axis=1)[:, None]
    # A weight such as tf-idf's counts as one token.
    own = sparse.csr_array((counts.power(2) if (counts.data % 1).any() else counts) / lengths**2)
    shares = counts @ loadings / lengths
    units = np.unique(clusters, return_inverse=True)[1] % max(_MOST_CELLS // n_topics**2, 50)
    total = sparse.csr_array((weights, (units, np.arange(len(units)))))
    products = _Products.of(shares, own, loadings, total)

    weights = weights * (1 - own.sum(axis=1))
    weights = weights / weights.sum()
    means = _Means.of(shares, design, weights)
    expected, slope, fit_weights = _under_log_normal(products, means)
    # Two topics cannot meet less than never. Noise gives that, and so do topics that were fitted
    # to keep these very documents' words apart.
    found = products.mean.clip(0)
    error = np.hypot(products.error_about(expected, fit_weights), _OF_TOPICS * slope * found)

    typical = means.shares(means.fitted(0.0, means.start), 0.0)
    base = typical.T @ typical / len(typical) + _TINY
    under_gamma = base * np.exp(_pairwise(products.expected(base, np.zeros(n_topics))[0]))
    least, most = np.minimum(expected, under_gamma), np.maximum(expected, under_gamma)

    def correlation(found: np.ndarray, unrelated: np.ndarray) -> np.ndarray:
        return (np.log(found.clip(_TINY**2) / unrelated) / slope).clip(-1, 1)

    freedom = max(1 / (np.bincount(units, weights) ** 2).sum() - 1, 1)
    margin = scipy.special.stdtrit(freedom, 1 - LEVEL / 2) * error

    def steadied(found: np.ndarray, unrelated: np.ndarray) -> np.ndarray:
        """A ratio to next to nothing would be 1 or -1 by chance, so both get a pseudo-count."""
        added = (margin - unrelated).clip(0)
        return correlation(found + added, unrelated + added)

    return Correlations(
        steadied(found, expected),
        np.minimum(correlation(found - margin, most), steadied(found - margin, most)),
        correlation(found + margin, least),
        2 * scipy.special.stdtr(freedom, -np.abs(found - found.clip(least, most)) / error),
    )


class _Means(NamedTuple):
    """Made-up documents, whose shares are to follow the design as the real ones do.

    Attributes:
        design: Draws x orthonormal columns.
        targets: Columns x topics: the mean product of the two in the real documents.
        start: The coefficients that give every document the mean shares.
    """

    design: np.ndarray
    targets: np.ndarray
    start: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, shares: np.ndarray, design: np.ndarray, weights: np.ndarray) -> Self:
        root = np.sqrt(weights)[:, None]
        scaled = root * design
        basis = scipy.linalg.orth(scaled / np.linalg.norm(scaled, axis=0).clip(_TINY)) / root
        order = np.lexsort(design.T)
        evenly = np.searchsorted(weights[order].cumsum(), (np.arange(_N_DRAWS) + 0.5) / _N_DRAWS)
        sizes = (weights @ shares).clip(1e-5)
        start = np.outer(weights @ basis, np.log(sizes))
        return cls(basis[order[evenly]], (basis.T * weights) @ shares, start, sizes)

    def shares(self, coefficients: np.ndarray, noise: np.ndarray | float) -> np.ndarray:
        return scipy.special.softmax(self.design @ coefficients + noise, axis=1)

    def fitted(self, noise: np.ndarray | float, start: np.ndarray, n_steps: int = 40) -> np.ndarray:
        """The coefficients of the logits. The ridge holds a topic that one side never uses."""
        unit, ridge = self.sizes**-0.5, 1e-4 * self.sizes

        def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            coefficients = scaled.reshape(start.shape) * unit
            logits = self.design @ coefficients + noise
            amounts = np.exp(logits - (top := logits.max(axis=1, keepdims=True)))
            totals = amounts.sum(axis=1, keepdims=True)
            pull = ridge * (coefficients - self.start)
            value = (np.log(totals) + top).mean() - (self.targets * coefficients).sum()
            slope = (self.design / totals).T @ amounts / _N_DRAWS - self.targets + pull
            return value + (pull * (coefficients - self.start)).sum() / 2, (slope * unit).ravel()

        best = scipy.optimize.minimize(
            loss, (start / unit).ravel(), jac=True, method="L-BFGS-B", options={"maxiter": n_steps}
        )
        return best.x.reshape(start.shape) * unit


def _under_log_normal(
    products: _Products, means: _Means
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair's M if it alone were unrelated, the slope of log M in its correlation, and weights.

    The logistic normal has each correlation at the least size that the documents allow.
    """
    n_topics, found = len(products.mean), products.mean
    uniform = scipy.stats.qmc.Sobol(n_topics + 1, seed=0).random(_N_DRAWS)
    # The first coordinate goes with the design, whose rows are in order.
    normal = scipy.special.ndtri(uniform[uniform[:, 0].argsort(), 1:].clip(_TINY))
    variances, related, factors = np.ones(n_topics), np.eye(n_topics), np.zeros(n_topics)
    coefficients = means.start
    for _ in range(_N_STEPS):
        values, vectors = np.linalg.eigh(related)
        root = (vectors * np.sqrt(values.clip(0.01))) @ vectors.T
        root /= np.linalg.norm(root, axis=0)
        noise, related = normal @ (root * np.sqrt(variances)), root.T @ root
        coefficients = means.fitted(noise, coefficients, 3)
        theta = means.shares(coefficients, noise)
        drawn, gain = theta.T @ theta / _N_DRAWS + _TINY, _gain(theta)
        slope = np.outer(*[gain * np.sqrt(variances)] * 2)
        base = drawn * np.exp(-slope * related)
        factors, weights = products.expected(base, factors)
        expected = base * np.exp(_pairwise(factors))
        nearest = expected.clip(found - _HUBER * products.error, found + _HUBER * products.error)
        wanted = (np.log(nearest.clip(_TINY) / expected) / slope).clip(-1, 1)
        related += 0.6 * (wanted - related) * (1 - np.eye(n_topics))
        wider = np.log(found.diagonal().clip(_TINY) / drawn.diagonal()) - 2 * factors
        variances += 0.6 * (wider / gain**2).clip(-variances, variances + 0.5)
        variances = variances.clip(_LEAST_VARIANCE, _MOST_VARIANCE)
    return expected, slope, weights


def _gain(theta: np.ndarray) -> np.ndarray:
    """How a topic's log products follow its logit, against the others'. Large shares saturate."""
    rest = 1 - theta
    both = theta * rest
    own = (both * theta).sum(axis=0) / (both.sum(axis=0) + _TINY)
    others = (both * rest).sum(axis=0) / ((rest * rest).sum(axis=0) + _TINY)
    return (1 - 2 * own + 2 * others).clip(0.05, 1)


def _of_the_other_two(table: np.ndarray) -> np.ndarray:
    first, second = np.triu_indices(len(table), 1)
    swapped = np.zeros_like(table)
    swapped[first, second] = swapped[second, first] = table[first, second][::-1]
    return swapped


def _pairwise(each: np.ndarray) -> np.ndarray:
    return each[..., None] + each[..., None, :]


def _additive(table: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The a for which a[i] + a[j] is nearest to `table` off its diagonal, by least squares."""
    weights = weights * (1 - np.eye(len(weights)))
    normal = weights + np.diag(weights.sum(axis=1) + _TINY)
    return np.linalg.solve(normal, np.einsum("...ij,ij->...i", table, weights).T).T


def _error(influences: np.ndarray) -> np.ndarray:
    """The jackknife's, or what the two topics' other pairs suggest, if that is larger.

    Products are skewed, so a pair that by chance met seldom also seems to vary little.
    """
    own = np.sqrt(np.einsum("gij,gij->ij", influences, influences)) + _TINY
    return np.maximum(own, np.exp(_pairwise(_additive(np.log(own), np.ones_like(own)))))
