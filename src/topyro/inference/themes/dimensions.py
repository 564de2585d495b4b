"""How many topics a corpus can tell apart, counted without fitting any.

Under LDA with K topics, the table of how often two tokens of one document are the words v and w has
rank K (Arora et al. 2012). So take its leading eigenvectors in some documents, and count those
along which two tokens of an unseen document still agree.
"""

import numpy as np
from scipy import sparse

from topyro.corpus.documents import Corpus

_FOLDS, _ITERATIONS, _SPARE_VECTORS = 3, 5, 8
_LEAST_Z = 2.5
# What the leading vectors miss of the true ones turns up in later ones, but is small.
_LEAST_SIZE = 0.15


def count_dimensions(corpus: Corpus, folds: np.ndarray, most: int) -> int:
    """The number of directions, up to `most`, that unseen documents bear out."""
    totals, lengths = corpus.counts.sum(axis=0), corpus.lengths
    used = np.flatnonzero(totals)
    # With the mean added, a few rare words that happen to meet do not lead.
    by_word = sparse.diags_array((totals[used] + totals[used].mean()) ** -0.5)
    by_document = sparse.diags_array(np.maximum(lengths, 1) ** -0.5)
    counts = corpus.counts[:, used]
    table = sparse.csr_array(by_document @ counts @ by_word, dtype=np.float32)
    # What the tokens add to a square by meeting themselves. A weight under 1 is one token.
    singles = counts.minimum(counts.power(2))
    own = sparse.csr_array(by_document**2 @ singles @ by_word**2, dtype=np.float32)
    most = min(most, len(used))
    agreement = np.zeros((len(corpus), most))
    for fold in range(_FOLDS):
        unseen = folds % _FOLDS == fold
        vectors = _leading_vectors(table[~unseen], own[~unseen].sum(axis=0), most)
        agreement[unseen] = (table[unseen] @ vectors) ** 2 - own[unseen] @ vectors**2
    by_group = sum_by_group(agreement, corpus.groups)
    values = by_group.sum(axis=0)
    values = values[values > _LEAST_Z * np.linalg.norm(by_group, axis=0)]
    return int((values > _LEAST_SIZE * np.median(values)).sum()) if len(values) else 0


def sum_by_group(values: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """A row for each group. Duplicates are one piece of evidence, and not many."""
    if groups is None:
        return values
    rows = np.unique(groups, return_inverse=True)[1]
    return sparse.csr_array((np.ones(len(rows)), (rows, np.arange(len(rows))))) @ values


def _leading_vectors(table: sparse.csr_array, diagonal: np.ndarray, n: int) -> np.ndarray:
    """Of `table.T @ table` less `diagonal`, by subspace iteration."""

    def times(vectors: np.ndarray) -> np.ndarray:
        return table.T @ (table @ vectors) - diagonal[:, None] * vectors

    shape = table.shape[1], min(n + _SPARE_VECTORS, table.shape[1])
    basis = np.random.default_rng(0).standard_normal(shape, np.float32)
    for _ in range(_ITERATIONS):
        basis = np.linalg.qr(times(basis))[0]
    rotation = np.linalg.eigh(basis.T @ times(basis))[1]
    return basis @ rotation[:, ::-1][:, :n]
