"""The words that decided many predictions: `explain`, cut down to run on a whole file."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from topyro.interpret.fitted import TINY, Fitted
from topyro.targets.base import Support
from topyro.text.overlap import without_repeats

# Each word tried costs a prediction, so only this many more are tried than are listed.
_SPARE_TRIES = 20
_ENTRIES_AT_ONCE = 2_000_000
_LEAST_EFFECT, _LEAST_SHARE_OF_BEST = 0.01, 0.1


def deciding_words(fitted: Fitted, counts: sparse.csr_array, score: Support, n: int) -> list[str]:
    """For each document, up to `n` words without which its `score` falls most, joined by commas."""
    work = np.cumsum(np.diff(counts.indptr) * (n + _SPARE_TRIES)) // _ENTRIES_AT_ONCE
    found: list[str] = []
    for rows in np.split(np.arange(counts.shape[0]), np.flatnonzero(np.diff(work)) + 1):
        found += _of_rows(fitted, counts[rows], rows, score, n)
    return found


def _of_rows(
    fitted: Fitted, counts: sparse.csr_array, rows: np.ndarray, score: Support, n: int
) -> list[str]:
    if not counts.nnz:
        return [""] * len(rows)
    documents, entries = _most_promising(fitted, counts, rows, score, n + _SPARE_TRIES)
    # A word's phrases stay, or "in" would get the credit for "in Paris".
    without, columns = counts[documents], counts.indices[entries]
    without.data[without.indptr[:-1] + entries - counts.indptr[documents]] = 0
    without.eliminate_zeros()
    before = score(fitted.predict(counts).logits, rows)
    effects = before[documents] - score(fitted.predict(without).logits, rows[documents])
    edges = np.searchsorted(documents, np.arange(len(rows) + 1))
    return [_listed(fitted, columns[a:b], effects[a:b], n) for a, b in pairwise(edges)]


def _most_promising(
    fitted: Fitted, counts: sparse.csr_array, rows: np.ndarray, score: Support, n: int
) -> tuple[np.ndarray, np.ndarray]:
    """The document and the place of each document's `n` entries that score best on their own."""
    used, place = np.unique(counts.indices, return_inverse=True)
    alone = sparse.eye_array(counts.shape[1], format="csr", dtype=np.float32)[used]
    logits = fitted.predict(alone).logits
    documents = np.repeat(np.arange(len(rows)), np.diff(counts.indptr))
    promise, step = np.empty(counts.nnz), max(_ENTRIES_AT_ONCE // logits.shape[1], 1)
    for start in range(0, counts.nnz, step):
        part = slice(start, start + step)
        promise[part] = score(logits[place[part]], rows[documents[part]])
    lengths = np.maximum(np.diff(counts.indptr), TINY)
    promise -= (np.bincount(documents, promise, len(rows)) / lengths)[documents]
    order = np.lexsort((-promise * fitted.result.weigh(counts).data, documents))
    best = order[np.arange(counts.nnz) - counts.indptr[documents] < n]
    return documents[best], best


def _listed(fitted: Fitted, columns: np.ndarray, effects: np.ndarray, n: int) -> str:
    counts_for = effects >= max(_LEAST_EFFECT, _LEAST_SHARE_OF_BEST * effects.max(initial=0))
    words, effects = fitted.words[columns[counts_for]], effects[counts_for]
    if fitted.has_phrases:
        return ", ".join(words[without_repeats(words, effects, effects, n)])
    return ", ".join(words[np.argsort(-effects, kind="stable")[:n]])
