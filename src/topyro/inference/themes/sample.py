"""The part of a corpus that themes are looked for in."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from topyro.corpus.documents import Corpus
from topyro.corpus.duplicates import fingerprints
from topyro.corpus.passages import Passages, with_passages
from topyro.corpus.splitting import hold_out_by_content
from topyro.inference.runtime.workers import Workers, gathered

_COMMON_WORDS, _PARTNER = 200, 3
# From this ratio of repeats to that, the damping rises to its most.
_EXCESS, _MOST_DAMPING = (1.1, 1.6), 0.7


class Sample(NamedTuple):
    """Documents, with only the words that may shape topics.

    Attributes:
        corpus: The documents, none of them empty, in an order that follows from their content.
        columns: The place of each of its words in the whole vocabulary.
        n_words: The size of that vocabulary.
        damping: What the repeats of a word call for. `corpus` is not yet damped.
        is_partial: Whether documents were left out for the sake of its size.
    """

    corpus: Corpus
    columns: np.ndarray
    n_words: int
    damping: float
    is_partial: bool

    @classmethod
    def of(
        cls, corpus: Corpus, workers: Workers, n_entries: float, passages: Passages | None = None
    ) -> Self:
        """About `n_entries` non-zero counts at most, which are the same in every process."""
        content = (
            np.ones(corpus.n_words, np.float32) if corpus.topicality is None else corpus.topicality
        )
        columns = np.flatnonzero(content)
        counts = with_passages(corpus.counts[:, columns], passages)
        part = replace(corpus, counts=counts, topicality=content[columns])
        usable = (part.lengths > 0) & (part.weights > 0)
        marks = fingerprints(corpus.counts)
        share = n_entries / max(workers.total(np.float32(part.counts.nnz)), 1)
        if share < 1:
            usable &= hold_out_by_content(marks, np.where(usable, 0, -1), share)
        rows = np.flatnonzero(usable)
        part = gathered(workers, part.take(rows[np.argsort(marks[rows], kind="stable")]))
        return cls(part, columns, corpus.n_words, _damping(part.counts), bool(share < 1))

    def widened(self, table: np.ndarray) -> np.ndarray:
        """`table`, with a row of zeros for each word that the sample leaves out."""
        whole = np.zeros((self.n_words, *table.shape[1:]), np.float32)
        whole[self.columns] = table
        return whole


def _damping(counts: sparse.csr_array) -> float:
    """Under LDA a word foretells others of its topic as well as itself. In real text it bursts."""
    totals = counts.sum(axis=0)
    common = np.argsort(-totals, kind="stable")[: min(_COMMON_WORDS, np.count_nonzero(totals))]
    if len(common) < 2:
        return 0.0
    table, by_length = counts[:, common], sparse.diags_array(1 / counts.sum(axis=1).clip(1))
    # p(column | row), over p(column). A token does not meet itself.
    pairs = (table.T @ by_length @ table).toarray()
    repeats = pairs.diagonal() - (by_length @ table).sum(axis=0)
    np.fill_diagonal(pairs, 0)
    # The very closest are often the other halves of names.
    partners = np.sort(pairs / totals[common])[:, -min(_PARTNER, len(common) - 1)]
    excess = np.median(repeats / totals[common] / partners.clip(1e-30))
    return round(float(np.interp(excess, _EXCESS, (0, _MOST_DAMPING))), 2)
