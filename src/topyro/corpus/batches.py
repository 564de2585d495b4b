"""Whole documents in arrays of a fixed shape.

A document's non-zero counts are cut into rows of `WIDTH` entries, so the shape of a batch depends
on neither the number of its documents nor their lengths, and padding stays under one row each.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from topyro.corpus.documents import Corpus, Inputs
from topyro.corpus.targets import missing_value

WIDTH = 32
# Among the inputs, this and a covariate's name stand for its values as they were given.
COLUMN = "column "


class Batch(NamedTuple):
    """Documents as rows of (word, count) entries. Padding has count 0 and weight 0.

    Attributes:
        words: Word indices, rows x width.
        counts: How often each of those words occurs, rows x width.
        owner: The document slot that each row belongs to.
        labels: Each slot's target, as in `Corpus`.
        weights: Each slot's weight.
        lengths: Each slot's number of tokens.
        inputs: Whatever else is known of each slot's document, by name.
    """

    words: Any
    counts: Any
    owner: Any
    labels: Any
    weights: Any
    lengths: Any
    inputs: Inputs = {}  # noqa: RUF012

    @property
    def covariates(self) -> Any:
        """Slots x columns, centred and scaled as a prevalence reads them, or None if none."""
        return self.inputs.get("covariates")

    def column(self, name: str) -> jax.Array:
        """A covariate in its own unit, for a program of one's own.

        A number has an entry for each slot, and a date is a number of days. A category is slots x
        its sorted levels, with 1 at a document's level. What is missing is the training average.
        """
        if COLUMN + name not in self.inputs:
            known = [key.removeprefix(COLUMN) for key in self.inputs if key.startswith(COLUMN)]
            raise ValueError(
                f"The documents have no column {name!r}, and their columns are {known}. Pass it "
                "in covariates=."
            )
        # Padding repeats the first document, since the log of a 0 would spoil every gradient.
        slots = jnp.arange(len(self.weights)) * (jnp.asarray(self.weights) > 0)
        return jnp.asarray(self.inputs[COLUMN + name])[slots]

    def sum_rows(self, values: jax.Array) -> jax.Array:
        """Add up the rows of `values` that belong to each document."""
        return jax.ops.segment_sum(values, self.owner, self.labels.shape[0])

    @property
    def first_rows(self) -> jax.Array:
        """Whether each row is the first of its document."""
        rows = jnp.arange(len(self.owner))
        return rows == jax.ops.segment_min(rows, self.owner, self.labels.shape[0])[self.owner]

    def widened(self, counts: Any) -> "Batch":
        """With further entries, slots x places, at the end of each document's first row."""
        more = jnp.asarray(counts)[self.owner] * self.first_rows[:, None]
        return self._replace(
            words=jnp.pad(self.words, ((0, 0), (0, more.shape[1]))),
            counts=jnp.hstack([self.counts, more]),
            lengths=self.lengths + counts.sum(axis=1),
        )


def rows_needed(counts: sparse.csr_array) -> np.ndarray:
    """How many rows each document fills. An empty document keeps one."""
    return np.maximum(-(-np.diff(counts.indptr).astype(np.int64) // WIDTH), 1)


def ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The concatenation of `arange(start, start + size)` for each pair."""
    return np.arange(sizes.sum()) + np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)


def lay_out(
    corpus: Corpus, first_rows: np.ndarray, slots: np.ndarray, n_rows: int, n_slots: int
) -> Batch:
    """Write each document from its first row on, and describe it in its slot."""
    counts = corpus.counts
    entries = ranges(first_rows * WIDTH, np.diff(counts.indptr))
    sizes, missing = rows_needed(counts), missing_value(corpus.labels)

    def filled(
        size: int, where: np.ndarray, values: Any, dtype: type, pad: float = 0
    ) -> np.ndarray:
        array: np.ndarray = np.full((size, *values.shape[1:]), pad, dtype)
        array[where] = values
        return array

    return Batch(
        words=filled(n_rows * WIDTH, entries, counts.indices, np.int32).reshape(-1, WIDTH),
        counts=filled(n_rows * WIDTH, entries, counts.data, np.float32).reshape(-1, WIDTH),
        owner=filled(n_rows, ranges(first_rows, sizes), np.repeat(slots, sizes), np.int32),
        labels=filled(
            n_slots, slots, corpus.labels, np.float32 if np.isnan(missing) else np.int32, missing
        ),
        weights=filled(n_slots, slots, corpus.weights, np.float32),
        lengths=filled(n_slots, slots, corpus.lengths, np.float32),
        inputs=jax.tree.map(lambda rows: filled(n_slots, slots, rows, rows.dtype), corpus.inputs),
    )


def as_batch(corpus: Corpus, n_rows: int | None = None, n_slots: int | None = None) -> Batch:
    """All of `corpus` as one batch, with document i in slot i, padded to the sizes given."""
    sizes = rows_needed(corpus.counts)
    return lay_out(
        corpus,
        np.cumsum(sizes) - sizes,
        np.arange(len(corpus)),
        int(sizes.sum()) if n_rows is None else n_rows,
        len(corpus) if n_slots is None else n_slots,
    )


def minibatches(
    corpus: Corpus, rng: np.random.Generator, n_rows: int, n_slots: int | None = None
) -> Iterator[Batch]:
    """One shuffled pass over `corpus`, in batches of one shape that are about equally full.

    A document too large for a batch stands in it as a random sample of its distinct words, with
    the counts scaled up to its length.
    """
    n_slots = n_rows if n_slots is None else n_slots
    shuffled = corpus.for_batches().take(rng.permutation(len(corpus)))
    shuffled = replace(shuffled, counts=_sampled(shuffled.counts, n_rows * WIDTH, rng))
    ends = np.concatenate([[0], np.cumsum(rows_needed(shuffled.counts))])
    start = 0
    while start < len(corpus):
        left = len(corpus) - start
        n_batches = max(-(-(ends[-1] - ends[start]) // n_rows), -(-left // n_slots))
        fitting = np.searchsorted(ends, ends[start] + n_rows, side="right") - 1
        # Sharing the rest evenly avoids a last batch so small that its gradient is mostly noise.
        stop = min(fitting, start + -(-left // n_batches))
        yield as_batch(shuffled.take(np.arange(start, stop)), n_rows, n_slots)
        start = stop


def _sampled(counts: sparse.csr_array, limit: int, rng: np.random.Generator) -> sparse.csr_array:
    oversized = np.flatnonzero(np.diff(counts.indptr) > limit)
    if not len(oversized):
        return counts
    counts = counts.copy()
    for row in oversized:
        values = counts.data[counts.indptr[row] : counts.indptr[row + 1]]
        length = values.sum()
        values[rng.permutation(len(values))[limit:]] = 0
        values *= length / values.sum()
    counts.eliminate_zeros()
    return counts
