"""Tables padded to a few sizes, so that like corpora share their compiled code."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import numpy as np

_FEWEST = 1024
_STEPS_PER_DOUBLING = 4
_BLOCK = 1024


def padded_size(n_words: int) -> int:
    """The next size on a ladder that wastes at most a quarter."""
    step = (1 << max(int(n_words) - 1, 1).bit_length() - 1) // _STEPS_PER_DOUBLING or 1
    return max(-(-n_words // step) * step, _FEWEST)


def pad_words(table: Any, value: float = 0.0) -> np.ndarray:
    """`table` in float32, with rows of `value` up to the next size."""
    padded = np.full((padded_size(len(table)), *table.shape[1:]), value, np.float32)
    padded[: len(table)] = table
    return padded


def in_blocks(rows: Any, weights: np.ndarray) -> Iterator[tuple[Any, np.ndarray]]:
    """Blocks of one size from a pytree of `rows`. The last is filled with rows of weight 0."""
    for start in range(0, len(weights), _BLOCK):
        places = np.arange(start, start + _BLOCK)
        take = partial(np.take, indices=places, axis=0, mode="clip")
        yield jax.tree.map(take, rows), take(weights) * (places < len(weights))


def over_blocks(function: Callable[..., Any], rows: Any, *arguments: Any) -> np.ndarray:
    """`function(rows, *arguments)` on the host, so that the number of rows compiles nothing."""
    n_rows = len(jax.tree.leaves(rows)[0])
    blocks = [function(block, *arguments) for block, _ in in_blocks(rows, np.ones(n_rows))]
    return np.concatenate(jax.device_get(blocks))[:n_rows]
