"""How many topics a corpus can tell apart, counted without fitting any.

Under LDA with K topics, the table of how often two tokens of one document are the words v and w has
rank K (Arora et al. 2012). So take its leading eigenvectors in some documents, and count those
along which two tokens of an unseen document still agree.
"""

import numpy as np
from scipy import linalg, sparse

from topyro.corpus.documents import Corpus
from topyro.inference import runtime

_FOLDS, _ITERATIONS, _SPARE_VECTORS = 3, 5, 8
_LEAST_Z = 2.5
# What the leading vectors miss of the true ones turns up in later ones, but is small.
_LEAST_SIZE = 0.15
_WORDS_A_TOPIC = 10


def count_dimensions(corpus: Corpus, folds: np.ndarray, most: int) -> int:
    """The number of directions, up to `most`, that unseen documents bear out."""
    table, own, used = _scaled(corpus)
    most = min(most, len(used))
    agreement = np.zeros((len(corpus), most))

    def test(fold: int) -> None:
        unseen = folds % _FOLDS == fold
        vectors = _leading_vectors(table[~unseen], own[~unseen].sum(axis=0), most)
        agreement[unseen] = (table[unseen] @ vectors) ** 2 - own[unseen] @ vectors**2

    runtime.thread_map(test, range(_FOLDS))
    by_group = sum_by_group(agreement, corpus.groups)
    values = by_group.sum(axis=0)
    values = values[values > _LEAST_Z * np.linalg.norm(by_group, axis=0)]
    return int((values > _LEAST_SIZE * np.median(values)).sum()) if len(values) else 0


def word_specificity(corpus: Corpus, n_topics: int) -> np.ndarray:
    """From 0 to 1: how far a word's company departs from the corpus's, beside a typical word's."""
    table, own, used = _scaled(corpus)
    vectors = _leading_vectors(table, own.sum(axis=0), min(n_topics, len(used)))
    totals = corpus.counts.sum(axis=0)[used]
    # The first vector is the corpus itself.
    distances = (vectors[:, 1:] ** 2).sum(axis=1) * (totals + totals.mean()) / totals**2
    typical = np.median(distances[np.argsort(-totals)[: _WORDS_A_TOPIC * n_topics]])
    found = np.ones(corpus.n_words, np.float32)
    found[used] = np.minimum(distances / max(typical, 1e-30), 1)
    return found


def _scaled(corpus: Corpus) -> tuple[sparse.csr_array, sparse.csr_array, np.ndarray]:
    """The table, what its tokens add to a square by meeting themselves, and its words."""
    totals, lengths = corpus.counts.sum(axis=0), corpus.lengths
    used = np.flatnonzero(totals)
    # With the mean added, a few rare words that happen to meet do not lead.
    by_word = sparse.diags_array((totals[used] + totals[used].mean()) ** -0.5)
    by_document = sparse.diags_array(np.maximum(lengths, 1) ** -0.5)
    counts = corpus.counts[:, used]
    table = sparse.csr_array(by_document @ counts @ by_word, dtype=np.float32)
    # A weight under 1 is one token.
    singles = counts.minimum(counts.power(2))
    return table, sparse.csr_array(by_document**2 @ singles @ by_word**2, dtype=np.float32), used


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
    for _ in range(_ITERATIONS - 1):
        # LU keeps the vectors apart as well as QR does, at a fraction of its cost.
        basis = linalg.lu(times(basis), permute_l=True)[0]
    basis = linalg.qr(times(basis), mode="economic")[0]
    rotation = np.linalg.eigh(basis.T @ times(basis))[1]
    return basis @ rotation[:, ::-1][:, :n]
