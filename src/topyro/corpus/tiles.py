"""A whole corpus as slabs of cache-sized tiles, for passes that visit every document.

A tile is a small `Batch`. Short documents share a tile, and a long one runs over several in a
row. A slab is a fixed number of tiles, so one compiled kernel serves a corpus of any size.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np

from topyro.corpus.batches import Batch, lay_out, rows_needed
from topyro.corpus.documents import Corpus

_ROWS_OF_LONG_DOCUMENTS = 2.5


class TileShape(NamedTuple):
    """Rows in a tile, and tiles in a slab."""

    n_rows: int
    n_tiles: int


def tile_shape(backend: str | None = None) -> TileShape:
    """A CPU wants a tile that fits its cache; an accelerator, one that fills its lanes."""
    on_cpu = (backend or jax.default_backend()) == "cpu"
    return TileShape(32, 64) if on_cpu else TileShape(4096, 4)


class Slab(NamedTuple):
    """Tiles stacked on a leading axis.

    Attributes:
        tiles: The stacked batches.
        spans: How many tiles the documents that start in each tile run over; 0 if none start.
        n_used: The number of leading tiles that are in use.
    """

    tiles: Batch
    spans: Any
    n_used: Any

    def tile(self, index: Any) -> Batch:
        """The tile at `index`."""
        return jax.tree.map(lambda array: array[index], self.tiles)


@dataclass(frozen=True, eq=False)
class TiledCorpus:
    """The slabs of a corpus, and for each the documents that it holds and their flat slots."""

    slabs: list[Slab]
    documents: list[np.ndarray]
    slots: list[np.ndarray]

    def gather(self, values: Sequence[Any]) -> np.ndarray:
        """Put one array of tiles x slots x ... for each slab into the order of the documents."""
        shape = values[0].shape[2:]
        ordered = np.empty((sum(map(len, self.documents)), *shape), values[0].dtype)
        for documents, slots, value in zip(self.documents, self.slots, values, strict=True):
            ordered[documents] = np.asarray(value).reshape(-1, *shape)[slots]
        return ordered


def rows_per_slot(corpus: Corpus) -> int:
    """2 where documents are long enough that most slots of a tile would stay empty, and else 1."""
    return 2 if rows_needed(corpus.counts).sum() > _ROWS_OF_LONG_DOCUMENTS * len(corpus) else 1


def tile_corpus(
    corpus: Corpus, n_shards: int = 1, shape: TileShape | None = None, rows_per_slot: int = 1
) -> TiledCorpus:
    """Pack `corpus` into slabs that `n_shards` workers can share evenly."""
    n_rows, capacity = shape or tile_shape()
    n_slots = n_rows // rows_per_slot
    first_rows, spans = _pack(rows_needed(corpus.counts), n_rows, n_slots)
    order = np.argsort(first_rows)
    starts = np.append(np.flatnonzero(spans), len(spans))
    n_slabs = n_shards * -(-len(spans) // (capacity * n_shards))
    fill = -(-len(spans) // n_slabs)
    tiled = TiledCorpus([], [], [])
    start = 0
    while start < len(spans):
        stop = max(starts[np.searchsorted(starts, start + fill, "right") - 1], start + spans[start])
        low, high = np.searchsorted(first_rows, [start * n_rows, stop * n_rows], sorter=order)
        documents = order[low:high]
        rows = first_rows[documents] - start * n_rows
        # A document's slot is its place among those of its tile.
        homes = rows // n_rows
        slots = homes * n_slots + np.arange(len(rows)) - np.searchsorted(homes, homes)
        n_tiles = slab_capacity(stop - start, capacity)
        flat = lay_out(corpus.take(documents), rows, slots, n_tiles * n_rows, n_tiles * n_slots)
        flat = flat._replace(owner=flat.owner % n_slots)
        tiles = jax.tree.map(lambda rows, n=n_tiles: rows.reshape(n, -1, *rows.shape[1:]), flat)
        padded = np.pad(spans[start:stop], (0, n_tiles - (stop - start)))
        tiled.slabs.append(Slab(tiles, padded, np.int32(stop - start)))
        tiled.documents.append(documents)
        tiled.slots.append(slots)
        start = stop
    return tiled


def slab_capacity(n_tiles: int, capacity: int) -> int:
    """The usual capacity, grown in rare large steps for a document that would not fit it."""
    while capacity < n_tiles:
        capacity *= 4
    return capacity


def _pack(sizes: np.ndarray, n_rows: int, n_slots: int) -> tuple[np.ndarray, np.ndarray]:
    """Each document's first row and each tile's span, by first-fit decreasing.

    The loop runs over ways to fill a tile, each repeated as often as it can be, not documents.
    """
    first_rows = np.empty(len(sizes), np.int64)
    long = np.flatnonzero(sizes > n_rows)
    long_spans = -(-sizes[long] // n_rows)
    first_rows[long] = (np.cumsum(long_spans) - long_spans) * n_rows
    n_tiles = n_long_tiles = int(long_spans.sum())
    waiting = {
        int(size): np.flatnonzero(sizes == size) for size in np.unique(sizes[sizes <= n_rows])[::-1]
    }
    while waiting:
        pattern, used, free = [], 0, n_slots
        # The shortest documents are spread over the tiles: together they would run out of slots.
        n_waiting_rows = sum(size * len(documents) for size, documents in waiting.items())
        reserved = -(-n_rows * len(waiting.get(1, ())) // n_waiting_rows)
        for size, documents in waiting.items():
            room = n_rows if size == 1 else max(n_rows - reserved, size)
            if (copies := min(len(documents), (room - used) // size, free)) > 0:
                pattern.append((size, copies, used))
                used, free = used + size * copies, free - copies
        repeats = min(len(waiting[size]) // copies for size, copies, _ in pattern)
        tile_starts = (n_tiles + np.arange(repeats))[:, None] * n_rows
        for size, copies, offset in pattern:
            placed, waiting[size] = np.split(waiting[size], [repeats * copies])
            first_rows[placed] = (tile_starts + offset + size * np.arange(copies)).ravel()
        waiting = {size: documents for size, documents in waiting.items() if len(documents)}
        n_tiles += repeats
    spans = (np.arange(n_tiles) >= n_long_tiles).astype(np.int32)
    spans[first_rows[long] // n_rows] = long_spans
    return first_rows, spans
