"""The vectors of documents' passages, which travel with their word counts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

# A document with more passages has the mean vectors of this many runs of them.
MOST_PASSAGES = 8
# The names under which a batch's inputs hold each slot's passages.
ROWS, SHARES = "passage_rows", "passage_shares"
_ROWS_AT_ONCE = 8192


@dataclass(frozen=True, eq=False)
class Passages:
    """Some documents' passages. A selection of the documents shares the table of vectors.

    Attributes:
        vectors: A row for each passage of each document, of length 1 unless it is a mean.
        rows: Documents x places: each passage's row in `vectors`.
        shares: Its share of its document, and 0 for an empty place.
    """

    vectors: np.ndarray
    rows: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(
        cls, vectors: np.ndarray, found: np.ndarray, owners: np.ndarray, sizes: np.ndarray, n: int
    ) -> Self:
        """From each passage's row of checked `vectors`, its document of `n`, and its size."""
        norms = np.sqrt(np.einsum("pd,pd->p", vectors, vectors, dtype=np.float64))
        kept, owners, sizes = (each[norms[found] > 1e-30] for each in (found, owners, sizes))
        lengths = np.bincount(owners, minlength=n)
        places = np.arange(len(kept)) - (np.cumsum(lengths) - lengths)[owners]
        places = places * np.minimum(lengths, MOST_PASSAGES)[owners] // lengths[owners]
        width = 1 << int(places.max(initial=0)).bit_length()
        cells, runs = np.unique(owners * width + places, return_inverse=True)
        totals = np.bincount(runs, sizes, len(cells))
        weights = (sizes / totals[runs] / norms[kept]).astype(vectors.dtype)
        means = sparse.csr_array((weights, (runs, kept)), (max(len(cells), 1), len(vectors)))
        rows, shares = np.zeros((n, width), np.int32), np.zeros((n, width), np.float32)
        rows.flat[cells], shares.flat[cells] = np.arange(len(cells)), totals
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-30)
        return cls((means @ vectors).astype(np.float32, copy=False), rows, shares)

    def __getitem__(self, documents: Any) -> Self:
        return replace(self, rows=self.rows[documents], shares=self.shares[documents])

    @property
    def n_dimensions(self) -> int:
        """The width of a vector."""
        return self.vectors.shape[1]

    @property
    def present(self) -> np.ndarray:
        """Whether each document has a passage."""
        return self.shares.any(axis=1)

    @property
    def used(self) -> np.ndarray:
        """The rows of `vectors` that these documents have."""
        return np.unique(self.rows[self.shares > 0])

    @property
    def inputs(self) -> dict[str, np.ndarray]:
        """As a batch holds them."""
        return {ROWS: self.rows, SHARES: self.shares}

    def matrix(self) -> sparse.csr_array:
        """The shares, as documents x rows of `vectors`."""
        cells = np.nonzero(self.shares)
        shape = len(self.rows), len(self.vectors)
        return sparse.csr_array((self.shares[cells], (cells[0], self.rows[cells])), shape)

    def means(self) -> np.ndarray:
        """Each document's mean vector."""
        return self.matrix() @ self.vectors

    def blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The used rows and their vectors, a few at a time, so that the table is never copied."""
        used = self.used
        for start in range(0, len(used), _ROWS_AT_ONCE):
            rows = used[start : start + _ROWS_AT_ONCE]
            yield rows, self.vectors[rows]

    def compact(self) -> Self:
        """With a table of their own, which has the first row and the used ones."""
        used = np.union1d(self.used, [0])
        if len(used) == len(self.vectors):
            return self
        rows = np.searchsorted(used, self.rows).astype(np.int32) * (self.shares > 0)
        return replace(self, vectors=self.vectors[used], rows=rows)


class _WithPassages(sparse.csr_array):
    """Counts whose rows keep their passages when they are selected or copied.

    A matrix that any other operation makes of them has the words alone.
    """

    passages: Passages | None = None

    def __getitem__(self, key: Any) -> Any:
        taken = super().__getitem__(key)
        rows, *columns = key if isinstance(key, tuple) else (key,)
        whole = all(c is ... or (isinstance(c, slice) and c == slice(None)) for c in columns)
        if self.passages is None or not whole or np.ndim(taken) != 2:
            return taken
        return with_passages(taken, self.passages[rows])

    def copy(self) -> sparse.csr_array:
        return with_passages(super().copy(), self.passages)


def passages_of(counts: Any) -> Passages | None:
    """The passages that travel with `counts`, if any do."""
    return counts.passages if isinstance(counts, _WithPassages) else None


def with_passages(counts: sparse.csr_array, passages: Passages | None) -> sparse.csr_array:
    """`counts`, not copied, with these passages. With None they are returned as they are."""
    if passages is None:
        return counts
    joined = _WithPassages(counts)
    joined.passages = passages
    return joined


def by_words_alone(counts: sparse.csr_array) -> sparse.csr_array:
    """`counts` with every place for a passage empty, which a model with passages still takes."""
    found = passages_of(counts)
    return with_passages(counts, found and replace(found, shares=np.zeros_like(found.shares)))


def have_content(counts: sparse.csr_array) -> np.ndarray:
    """Whether each document has a word or a passage."""
    passages, has_words = passages_of(counts), np.diff(counts.indptr) > 0
    return has_words if passages is None else has_words | passages.present
