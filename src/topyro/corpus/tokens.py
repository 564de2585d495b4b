"""Single tokens in arrays of a fixed shape, for the samplers.

A document is cut into rows of `width` tokens. A block holds one row in each of its lanes, and no
document twice, so its lanes can be sampled at once. A slab is a fixed number of blocks that holds
whole documents, so one compiled kernel serves a corpus of any size.
"""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy import sparse

from topyro.corpus.batches import ranges
from topyro.corpus.documents import Corpus
from topyro.corpus.labels import UNLABELLED
from topyro.corpus.passages import with_passages
from topyro.corpus.tiles import slab_capacity
from topyro.exceptions import warn

MAX_TOKENS = 250_000_000
# A document's topic counts are float32, which holds whole numbers up to here.
MAX_LENGTH = 2**24
PADDING = -1

_BYTES_PER_TOKEN = 16
# The share of the tokens, or of the weights, that rounding may move.
_MOST_ROUNDING = 0.05


class TokenShape(NamedTuple):
    """Blocks in a slab, tokens in a row, lanes in a block, and documents in a slab."""

    n_blocks: int
    width: int
    n_lanes: int
    n_slots: int


SINGLE_FILE = TokenShape(1 << 17, 1, 1, 2048)


def lockstep_shape(copies: int = 1) -> TokenShape:
    """The shape for sampling documents side by side, each under `copies` classes at once."""
    on_cpu = jax.default_backend() == "cpu"
    most = 32 if copies == 1 else min(8, 256 // copies)
    n_lanes = max(most if on_cpu else 1024 // copies, 1)
    return TokenShape(1024, 16, n_lanes, 128 * n_lanes)


class TokenSlab(NamedTuple):
    """Whole documents, each in a slot.

    Attributes:
        words: Word indices or `PADDING`, blocks x width x lanes.
        owner: The slot of each row, blocks x lanes. Unused rows own the last slot, which is spare.
        offsets: How many tokens of its document come before each row, blocks x lanes.
        labels: Each slot's class index, or -1.
        lengths: Each slot's number of tokens.
        seeds: A number for each slot, from which its random numbers follow.
        n_used: The number of leading blocks that are in use.
    """

    words: Any
    owner: Any
    offsets: Any
    labels: Any
    lengths: Any
    seeds: Any
    n_used: Any


@dataclass(frozen=True, eq=False)
class TokenCorpus:
    """The slabs of a corpus, and for each the documents in its leading slots."""

    slabs: list[TokenSlab]
    documents: list[np.ndarray]

    def gather(self, values: Sequence[Any]) -> np.ndarray:
        """Put one array of slots x ... for each slab into the order of the documents."""
        used = [np.asarray(v)[: len(d)] for v, d in zip(values, self.documents, strict=True)]
        return np.concatenate(used)[np.argsort(np.concatenate(self.documents))]


def whole_tokens(corpus: Corpus) -> Corpus:
    """`corpus` with whole counts and whole weights, if it is within the limits.

    A fraction goes to the nearest whole number, with a warning, but nothing positive goes to 0.
    Where that would make it another corpus, it is refused.
    """
    counts = corpus.counts
    data = _whole(counts.data, "X has fractional counts")
    counts = sparse.csr_array((data, counts.indices, counts.indptr), counts.shape)
    weights = _whole(corpus.weights, "Some sample or class weights are fractional")
    lengths = counts.astype(np.float64).sum(axis=1)
    n_tokens = weights @ np.maximum(lengths, 1)
    if n_tokens > MAX_TOKENS or lengths.max(initial=0) > MAX_LENGTH:
        raise ValueError(
            f"These documents have {n_tokens:,.0f} tokens, and the longest {lengths.max():,.0f}. "
            f"A sampler's limits are {MAX_TOKENS:,} and {MAX_LENGTH:,}; it would need about "
            f"{n_tokens * _BYTES_PER_TOKEN / 1e9:,.1f} GB. Use topyro.VariationalEM() and "
            "evidence='left_to_right', whose cost follows the non-zero counts."
        )
    return replace(corpus, counts=with_passages(counts, corpus.passages), weights=weights)


def _whole(values: np.ndarray, fault: str) -> np.ndarray:
    rounded = np.maximum(np.rint(values), values > 0)
    change = np.abs(rounded - values).sum(dtype=float) / max(values.sum(dtype=float), 1e-30)
    cure = "The default method, topyro.VariationalEM() and topyro.SVI() use them as they are."
    if change > _MOST_ROUNDING:
        raise ValueError(
            f"{fault}, but a sampler needs whole tokens, and rounding would change them by "
            f"{change:.0%}. Give whole counts and weights, not tf-idf. {cure}"
        )
    if change:
        warn(
            f"{fault}, but a sampler needs whole tokens. Each was rounded to the nearest whole "
            f"number, and to 1 where that is 0. {cure}"
        )
    return rounded


def repeated(corpus: Corpus) -> Corpus:
    """Each document as many times as its whole weight, in an order that follows from content."""
    order = np.lexsort((content_seeds(corpus.counts), corpus.strata))
    copies = corpus.take(np.repeat(order, corpus.weights[order].astype(np.int64)))
    return replace(copies, weights=np.ones_like(copies.weights))


def content_seeds(counts: sparse.csr_array) -> np.ndarray:
    """A checksum of each document's words and counts."""
    entries = np.column_stack([counts.indices, counts.data]).astype("<u4")
    return np.array(
        [zlib.crc32(entries[a:b].tobytes()) for a, b in pairwise(counts.indptr)], np.uint32
    )


def lay_out_tokens(
    corpus: Corpus, shape: TokenShape, n_shards: int = 1, seeds: np.ndarray | None = None
) -> TokenCorpus:
    """Pack whole counts into slabs that `n_shards` workers can share. Seeds default to rows."""
    seeds = np.arange(len(corpus), dtype=np.uint32) if seeds is None else seeds
    sizes = -(-corpus.lengths.astype(np.int64) // shape.width)
    tokens = TokenCorpus([], [])
    for documents, slab_shape in _groups(sizes, shape, n_shards):
        tokens.slabs.append(_slab(corpus.take(documents), seeds[documents], slab_shape))
        tokens.documents.append(documents)
    return tokens


def _groups(
    sizes: np.ndarray, shape: TokenShape, n_shards: int
) -> Iterator[tuple[np.ndarray, TokenShape]]:
    """The documents and the shape of each slab. Documents of like length go together."""
    order = np.argsort(-sizes, kind="stable")
    n_long = int((sizes > shape.n_blocks).sum())
    for document in order[:n_long]:
        # A lane of its own: beside others, it would leave theirs idle for its whole length.
        n_blocks = slab_capacity(sizes[document], shape.n_blocks)
        yield document[None], TokenShape(n_blocks, shape.width, 1, 2)
    # A single lane has nothing to balance, and in their given order documents share more words.
    order = order[n_long:] if shape.n_lanes > 1 else np.sort(order[n_long:])
    ends = np.concatenate([[0], np.cumsum(sizes[order])])
    capacity = shape.n_blocks * shape.n_lanes
    n_slabs = n_shards * max(-(-ends[-1] // (capacity * n_shards)), 1)
    start = 0
    while start < len(order):
        share = -(-(ends[-1] - ends[start]) // max(n_slabs, 1))
        longest = sizes[order[start]]
        fill = min(max(share, longest * shape.n_lanes), capacity)
        stop = min(
            np.searchsorted(ends, ends[start] + fill, "right") - 1, start + shape.n_slots - 1
        )
        yield order[start:stop], shape
        start, n_slabs = stop, n_slabs - 1


def _slab(corpus: Corpus, seeds: np.ndarray, shape: TokenShape) -> TokenSlab:
    n_blocks, width, n_lanes, n_slots = shape
    lengths = corpus.lengths.astype(np.int64)
    sizes = -(-lengths // width)
    n_used = max(-(-sizes.sum() // n_lanes), sizes.max())
    # Rows run down one lane and on into the next. No document is long enough to meet itself.
    slots = np.repeat(np.arange(len(corpus)), sizes)
    lanes, blocks = np.divmod(np.arange(len(slots)), np.maximum(n_used, 1))
    # A document that wraps round is still read from its first token to its last.
    in_time = np.lexsort((blocks, slots))
    lanes, blocks = lanes[in_time], blocks[in_time]
    rows = np.full((len(slots), width), PADDING, np.int32)
    rows.ravel()[ranges((np.cumsum(sizes) - sizes) * width, lengths)] = np.repeat(
        corpus.counts.indices, corpus.counts.data.astype(np.int64)
    )
    words = np.full((n_blocks, width, n_lanes), PADDING, np.int32)
    owner = np.full((n_blocks, n_lanes), n_slots - 1, np.int32)
    offsets = np.zeros((n_blocks, n_lanes), np.int32)
    words[blocks, :, lanes] = rows
    owner[blocks, lanes] = slots
    offsets[blocks, lanes] = ranges(np.zeros_like(sizes), sizes) * width
    spare = (0, n_slots - len(corpus))
    return TokenSlab(
        words,
        owner,
        offsets,
        np.pad(corpus.labels.astype(np.int32), spare, constant_values=UNLABELLED),
        np.pad(lengths.astype(np.float32), spare),
        np.pad(seeds, spare),
        np.int32(n_used),
    )
