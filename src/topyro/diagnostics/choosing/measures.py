"""Measures on unseen documents that favour no number of topics, and find nothing in noise."""

from typing import NamedTuple

import numpy as np
import scipy
from scipy import sparse

from topyro.inference.themes.counting import word_chances

# Standard errors by which a topic must show in unseen documents.
_CLEAR = 3.0
_N_ITERATIONS = 50


class Losses(NamedTuple):
    """Each document's loss under a fit, and under its mean prediction, which reads no words."""

    own: np.ndarray
    naive: np.ndarray


def standard_errors(values: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Of the sum of each column of `values`, whose rows are related within a cluster."""
    found, members = np.unique(clusters, return_inverse=True)
    sums = np.zeros((len(found), values.shape[1]))
    np.add.at(sums, members, values - values.mean(axis=0))
    return np.sqrt((sums**2).sum(axis=0) * len(found) / max(len(found) - 1, 1))


def word_losses(
    shares: np.ndarray, topics: np.ndarray, hidden: sparse.csr_array, totals: np.ndarray
) -> Losses:
    """-log p of each document's hidden tokens, given that they are among the columns of `topics`.

    Under fixed priors, the number of topics also sets how bold a fit is and how much it smooths
    rare words, which in short texts outweighs what the topics know. So each prediction is mixed,
    in the best ratio, with the words' training `totals` and with a uniform guess.
    """
    entries, shares = hidden.tocoo(), shares / (shares @ topics.sum(axis=1))[:, None]
    overall = np.average(shares, axis=0, weights=hidden.sum(axis=1)) @ topics
    plain = totals[entries.col] / totals.sum(), np.full(entries.nnz, 1 / len(totals))

    def losses(chances: np.ndarray) -> np.ndarray:
        guesses = np.array([chances, *plain])
        mixed = _best_weights(guesses, entries.data / entries.data.sum()) @ guesses
        return np.bincount(entries.row, -entries.data * np.log(mixed), len(shares))

    return Losses(losses(word_chances(shares, topics, entries)), losses(overall[entries.col]))


def _best_weights(guesses: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Those of the likeliest mixture. EM would stop short, and let a worse guess seem better."""

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        # With the sum of the weights as a penalty, the best ones sum to 1.
        mixed = weights @ guesses
        return weights.sum() - shares @ np.log(mixed), 1 - guesses @ (shares / mixed)

    start, bounds = np.full(len(guesses), 1 / len(guesses)), [(1e-9, 1)] * len(guesses)
    found = scipy.optimize.minimize(objective, start, jac=True, bounds=bounds, tol=1e-12).x
    return found / found.sum()


def are_real(
    shares: np.ndarray, topics: np.ndarray, hidden: sparse.csr_array, clusters: np.ndarray
) -> np.ndarray:
    """A score test against words that are drawn alike in every document, long or short."""
    lengths, joint = hidden.sum(axis=1), shares.mean(axis=0)[:, None] * topics
    claimed = hidden @ (joint / joint.sum(axis=0)).T
    surplus = claimed - np.outer(lengths, claimed.sum(axis=0) / lengths.sum())
    products = (shares - np.average(shares, axis=0, weights=lengths)) * surplus
    return products.sum(axis=0) > _CLEAR * standard_errors(products, clusters)


def coherence_over_chance(tops: list[np.ndarray], counts: sparse.csr_array) -> np.ndarray:
    """The mean NPMI of the pairs in each list of columns, with 0 for words that meet by chance.

    Any two words meet more often in long documents, so chance allows for the lengths. One meeting
    is added to both sides, or the rarer words of a fit with more topics would score about -1.
    """
    lengths, sizes = np.unique(counts.sum(axis=1, dtype=float), return_counts=True)
    occurs = (counts > 0).astype(np.int64).tocsc()

    def mean_npmi(top: np.ndarray) -> float:
        together = (occurs[:, top].T @ occurs[:, top]).toarray()
        rates = together.diagonal() / (sizes @ lengths)
        for _ in range(_N_ITERATIONS):
            chances = -np.expm1(-np.outer(rates, lengths))
            rates = rates * together.diagonal() / np.maximum(chances @ sizes, 1e-12)
        pairs = np.triu_indices(len(top), k=1)
        found, expected = together[pairs] + 1, (chances * sizes @ chances.T)[pairs] + 1
        return float(np.mean(np.log(found / expected) / np.log((sizes.sum() + 2) / found)))

    return np.array([mean_npmi(top) if len(top) > 1 else 0.0 for top in tops])
