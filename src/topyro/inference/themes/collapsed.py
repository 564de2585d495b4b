"""Collapsed variational passes (CVB0, Asuncion et al. 2009), in which words count unequally.

Each entry, a word w in a document d, has a responsibility for each topic k:

    r[k]  ~  (n[w, k] + beta) / (n[k] + V beta)  x  (m[d, k] + alpha)

n sums count x r over the corpus, and m sums weight[w] x count x r over the document. Both leave the
entry itself out. Variational EM does not, so there a rare word only ever confirms the topic that
it started in, and a document of ten words is mostly such words.

A word's weight follows what it tells of the topics, I(w) = KL(p(k | w) || p(k)). A word that all
topics use thus stops drawing documents together, in any language. The weights are then balanced,
so that each topic's tokens weigh the same on average. Otherwise a topic that most documents have
would tell little, lose its weight, and be taken apart by the others.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from topyro.corpus.documents import Corpus
from topyro.inference import runtime

ALPHA, BETA = 0.1, 0.05
# The responsibilities that are held at once, entries x topics. That is 128 MB.
MOST_CELLS = 1 << 25
_WEIGHT_POWER, _LEAST_INFORMATION = 2, 1e-3
_BALANCING_STEPS = 3
# All entries move at once, and with whole steps two that repel would swap places for ever.
_STEP = 0.8
# A block of responsibilities stays in the cache through the dozen operations of its update.
_CELLS_IN_A_BLOCK = 1 << 17
_TINY = np.float32(1e-12)


class _Block(NamedTuple):
    """Some whole documents. The arrays have a row for each of their entries."""

    entries: slice
    rows: slice
    by_document: sparse.csr_array
    documents: np.ndarray
    words: np.ndarray
    counts: np.ndarray
    weights: np.ndarray


class Collapsed:
    """The passes over one corpus. Their state is count x r, entries x topics.

    Args:
        corpus: Damped counts of the words that may shape topics.
        alpha: The prior on a document's proportions, for each topic.
        beta: The prior on the topics' words: a number, or words x topics.
    """

    def __init__(self, corpus: Corpus, alpha: np.ndarray, beta: np.ndarray | float = BETA) -> None:
        counts, self._alpha = corpus.counts, alpha.astype(np.float32)
        self._beta = np.broadcast_to(np.float32(beta), (corpus.n_words, len(alpha)))
        self._corpus, self._content = corpus, 1 if corpus.topicality is None else corpus.topicality
        self._documents = np.repeat(np.arange(len(corpus)), np.diff(counts.indptr))
        weights = corpus.weights[self._documents]
        places = counts.indices, np.arange(counts.nnz)
        self._by_word = sparse.csc_array((weights, places), (corpus.n_words, counts.nnz))
        wanted = np.arange(0, counts.nnz, max(_CELLS_IN_A_BLOCK // len(alpha), 1))
        cuts = np.union1d(np.searchsorted(counts.indptr, wanted), len(corpus))
        self._all_weigh_one = bool((weights == 1).all())
        self._blocks = []
        for first, last in pairwise(cuts):
            ends = counts.indptr[first : last + 1]
            own = slice(ends[0], ends[-1])
            columns = counts.data[own, None], weights[own, None]
            by_document = sparse.csr_array(
                (weights[own], np.arange(own.stop - own.start), ends - ends[0]),
                (last - first, own.stop - own.start),
            )
            self._blocks.append(
                _Block(
                    own,
                    slice(first, last),
                    by_document,
                    self._documents[own] - first,
                    counts.indices[own],
                    *columns,
                )
            )

    def start(self, shares: np.ndarray) -> np.ndarray:
        """The state in which each entry follows its document's `shares` of the topics."""
        state = shares.astype(np.float32).take(self._documents, axis=0)
        state *= self._corpus.counts.data[:, None]
        return state

    def word_counts(self, state: np.ndarray) -> np.ndarray:
        """n, words x topics."""
        return self._by_word @ state

    def topics(self, word_counts: np.ndarray) -> np.ndarray:
        """The posterior mean, words x topics."""
        table = word_counts + self._beta
        return table / table.sum(axis=0)

    def word_weights(self, word_counts: np.ndarray) -> np.ndarray:
        """How much each word counts. The mean over the tokens is 1."""
        totals = word_counts.sum(axis=1)
        prior = word_counts.sum(axis=0) + _TINY
        prior /= prior.sum()
        given_word = (word_counts + prior) / (totals[:, None] + 1)
        information = np.einsum("wk,wk->w", given_word, np.log(given_word / prior))
        weights = np.maximum(information, _LEAST_INFORMATION) ** _WEIGHT_POWER * self._content
        for _ in range(_BALANCING_STEPS):
            means = (weights @ word_counts + _TINY) / (word_counts.sum(axis=0) + _TINY)
            weights /= given_word @ means
        return (weights * (totals.sum() + _TINY) / (weights @ totals + _TINY)).astype(np.float32)

    def topic_counts(self, state: np.ndarray) -> np.ndarray:
        """m, documents x topics."""
        counts, weights = self._corpus.counts, self.word_weights(self.word_counts(state))
        entries = weights[counts.indices], np.arange(counts.nnz), counts.indptr
        return sparse.csr_array(entries, (len(self._corpus), counts.nnz)) @ state

    def __call__(self, state: np.ndarray, more: np.ndarray | None = None) -> float:
        """Move `state` in place. Returns the mean log p(word | every other entry).

        `more` is what the documents' passages add to m.
        """
        found = self.word_counts(state)
        weights, table = self.word_weights(found), found + self._beta
        per_token = 1 / table.sum(axis=0)
        ones = np.ones((len(per_token), 1), np.float32)

        def update(block: _Block) -> float:
            own, weight = state[block.entries], weights[block.words]
            block.by_document.data = weight
            in_document = block.by_document @ own + self._alpha
            if more is not None:
                in_document += more[block.rows]
            theta = in_document.take(block.documents, axis=0)
            theta -= own * weight[:, None]
            new = table.take(block.words, axis=0)
            new -= own if self._all_weigh_one else own * block.weights
            # Rounding may take a difference below zero. `maximum` takes three times as long.
            new *= theta.clip(_TINY, np.inf, out=theta)
            new.clip(_TINY, np.inf, out=new)
            new *= per_token
            total = new @ ones
            new *= _STEP * block.counts / total
            own *= 1 - _STEP
            own += new
            return float((block.counts * block.weights * np.log(total / (theta @ ones))).sum())

        return sum(runtime.thread_map(update, self._blocks)) / max(float(found.sum()), 1e-30)
