"""Exact Gibbs draws of alpha and beta, by the auxiliary variables of Teh et al. (2006).

Each has an exponential hyperprior, whose mean is the value that the model gives.
"""

import numpy as np

from topyro.kernels.sampling.assignments import Priors

# Keeps the draw for a topic that nothing uses within what float32 kernels can take.
_SMALLEST = 1e-8


def draw_priors(
    rng: np.random.Generator,
    priors: Priors,
    means: Priors,
    document_counts: np.ndarray,
    word_counts: np.ndarray,
) -> Priors:
    """A new alpha for each topic and one new beta, given documents x K and words x L counts."""
    tables = [_tables(rng, *pair) for pair in zip(document_counts.T, priors.document, strict=True)]
    rate = _rate(rng, document_counts.sum(axis=1), priors.document.sum())
    document = rng.gamma(1.0 + np.array(tables)) / (1 / means.document + rate)
    n_words = len(word_counts)
    rate = n_words * _rate(rng, word_counts.sum(axis=0), n_words * priors.word)
    word = rng.gamma(1.0 + _tables(rng, word_counts, priors.word)) / (1 / means.word + rate)
    document, word = (np.float32(np.maximum(value, _SMALLEST)) for value in (document, word))
    return priors._replace(document=document, word=word)


def _tables(rng: np.random.Generator, counts: np.ndarray, prior: float) -> int:
    """The tables that a Chinese restaurant opens for each of `counts` customers, in total."""
    at_least = np.bincount(counts[counts > 0].astype(np.int64))[::-1].cumsum()[::-1][1:]
    return int(
        rng.binomial(at_least, prior / (prior + np.arange(len(at_least), dtype=float))).sum()
    )


def _rate(rng: np.random.Generator, totals: np.ndarray, mass: float) -> float:
    """Minus the summed log of a Beta(mass, total) draw for each total above 0."""
    totals = totals[totals > 0].astype(np.float64)
    # In logs, since a gamma draw of a tiny shape underflows.
    first = np.log(rng.gamma(mass + 1.0, size=len(totals)))
    first -= rng.exponential(size=len(totals)) / mass
    return float(np.sum(np.logaddexp(first, np.log(rng.gamma(totals))) - first))
