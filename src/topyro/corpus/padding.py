"""Tables with a row for each word, padded to a few sizes so that like corpora share their code."""

from typing import Any

import numpy as np

_FEWEST = 1024
_STEPS_PER_DOUBLING = 4


def padded_size(n_words: int) -> int:
    """The next size on a ladder that wastes at most a quarter."""
    step = (1 << max(int(n_words) - 1, 1).bit_length() - 1) // _STEPS_PER_DOUBLING or 1
    return max(-(-n_words // step) * step, _FEWEST)


def pad_words(table: Any, value: float = 0.0) -> np.ndarray:
    """`table` in float32, with rows of `value` up to the next size."""
    padded = np.full((padded_size(len(table)), *table.shape[1:]), value, np.float32)
    padded[: len(table)] = table
    return padded
