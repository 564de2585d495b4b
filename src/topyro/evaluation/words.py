"""Words that a fit takes to set a class apart, counted in documents that it has not seen."""

import numpy as np
from scipy import sparse

from topyro.evaluation.regression import compare
from topyro.inference.records import WordEvidence
from topyro.inference.results import Fit

N_CANDIDATES = 30
_TINY = np.finfo(np.float32).tiny


def distinctive_words(fit: Fit, number: int, n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The `n` words with the largest p log(p / q): p in a class's topics, q in the others'."""
    tokens = np.asarray(fit.class_topics, float)
    sides = np.stack([tokens[number], np.maximum(tokens.sum(axis=0) - tokens[number], 0)])
    sides /= np.maximum(sides.sum(axis=1, keepdims=True), _TINY)
    p, q = np.maximum(sides.astype(np.float32) @ fit.topics, _TINY)
    loss = -p * (np.log(p) - np.log(q))
    best = np.flatnonzero(loss <= np.sort(loss)[:n][-1])
    columns = best[np.argsort(loss[best], kind="stable")[:n]]
    return columns, p[columns], q[columns]


def weigh_words(
    fit: Fit,
    counts: sparse.csr_array,
    members: np.ndarray,
    weights: np.ndarray,
    clusters: np.ndarray,
) -> WordEvidence:
    """Test the candidates of `fit` on unseen `counts`. `members` is documents x classes."""
    by_word, lengths = counts.tocsc(), counts.sum(axis=1)[:, None].astype(float)
    rows = []
    for number, inside in enumerate(members.T):
        columns = distinctive_words(fit, number, N_CANDIDATES)[0]
        means, found = compare(by_word[:, columns].toarray() / lengths, inside, weights, clusters)
        rows.append((columns, *means, found.p_value[0]))
    columns, inside, outside, p_values = map(np.array, zip(*rows, strict=True))
    return WordEvidence(columns=columns, inside=inside, outside=outside, p_values=p_values)
