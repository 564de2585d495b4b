"""Which threshold on a prediction's probability can be vouched to keep a precision.

Each threshold gets an exact binomial test. To take the lowest that passes would be to try many
tests and keep the luckiest, so they run in a fixed sequence, from high to low, until one fails.
The sequence starts where the probabilities, and not the labels, promise the clearest pass.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import betainc

# The chance of vouching for any threshold that misses the wanted precision.
LEVEL = 0.1
_MOST_CANDIDATES = 100
# In case the probabilities are too high, this much of it goes to a start with fewer documents.
_SPARE_LEVEL, _SPARE_SHARE = 0.02, 0.25


class Candidates(NamedTuple):
    """Thresholds from high to low, and the held-out documents that each would decide.

    Attributes:
        probabilities: The thresholds.
        shares: The share of the documents that is decided.
        precisions: The share of those that are right.
        expected: That share, if the probabilities are calibrated.
        sizes: Kish's effective number of them, in which a cluster counts as one.
    """

    probabilities: np.ndarray
    shares: np.ndarray
    precisions: np.ndarray
    expected: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(
        cls, confidence: np.ndarray, right: np.ndarray, weights: np.ndarray, clusters: np.ndarray
    ) -> Self:
        """From each document's probability, and whether its prediction was right."""
        order = np.argsort(-confidence, kind="stable")
        confidence, weights = confidence[order], weights[order].astype(float)
        clusters = np.unique(clusters, return_inverse=True)[1][order]
        # A threshold cannot part documents that are equally sure.
        ends = np.flatnonzero(np.diff(confidence, append=-1))
        wanted = np.linspace(0, ends[-1], _MOST_CANDIDATES + 1)[1:]
        ends = np.unique(ends[np.searchsorted(ends, wanted)])
        taken, hits, expected, squares = (
            np.cumsum(weights * each)[ends]
            for each in (1, right[order], confidence, np.bincount(clusters, weights)[clusters])
        )
        shares = taken / taken[-1]
        return cls(confidence[ends], shares, hits / taken, expected / taken, taken**2 / squares)

    def lowest_vouched(self, wanted: float) -> int | None:
        """The place of the lowest threshold whose precision is above `wanted`, beyond chance."""
        # With too few documents a test cannot pass, even without a mistake.
        possible = wanted**self.sizes <= LEVEL
        if not possible.any():
            return None
        promise = np.where(possible, np.sqrt(self.sizes) * (self.expected - wanted), -np.inf)
        start, levels = promise.argmax(), np.zeros(len(promise))
        spare = np.searchsorted(self.shares, _SPARE_SHARE * self.shares[start])
        levels[spare] = _SPARE_LEVEL * (wanted ** self.sizes[spare] <= _SPARE_LEVEL)
        levels[start] += LEVEL - levels[spare]
        hits = self.sizes * self.precisions
        p_values = betainc(np.maximum(hits, 1e-9), self.sizes - hits + 1, wanted)
        # A test that passes hands its level to the next.
        found, handed = None, 0.0
        for place, (level, p_value) in enumerate(zip(levels, p_values, strict=True)):
            passes = level + handed > 0 and p_value <= level + handed
            found, handed = (place, level + handed) if passes else (found, 0.0)
        return found

    def within_reach(self) -> float:
        """The highest precision, in hundredths, that some threshold is vouched for."""
        wanted = (each / 100 for each in range(99, 0, -1))
        return next((each for each in wanted if self.lowest_vouched(each) is not None), 0.0)
