"""The folds as minibatches of one shape, laid out once."""

from collections.abc import Iterator, Sequence

import jax
import numpy as np

from topyro.corpus.batches import minibatches, rows_needed
from topyro.corpus.documents import Corpus
from topyro.corpus.tiles import rows_per_slot
from topyro.inference.method import VALIDATION
from topyro.inference.prediction_constrained.optimiser import Steps
from topyro.models.parts.outcome import Tuning

_STEPS_IN_A_CALL = 50
_ROWS_ON_AN_ACCELERATOR = 8
_FEWEST_ROWS = 64
_FEWEST_HALVED, _STEPS_IN_A_FOLD = 256, 10
_MOST_ROWS_BY_TOPICS = 1 << 16


def batch_shape(corpus: Corpus, n_folds: float, tuning: Tuning, n_topics: int) -> tuple[int, int]:
    """Rows and slots: the tuning's on a CPU, more elsewhere, and fewer for folds that are small.

    With hundreds of topics there are fewer rows, so that a step still fits the cache.
    """
    n_rows, in_a_fold = tuning.n_rows, rows_needed(corpus.counts).sum() / n_folds
    while n_rows // 2 >= _FEWEST_ROWS and n_rows * n_topics > _MOST_ROWS_BY_TOPICS:
        n_rows //= 2
    n_rows *= 1 if jax.default_backend() == "cpu" else _ROWS_ON_AN_ACCELERATOR
    while n_rows // 4 >= _FEWEST_ROWS and in_a_fold <= n_rows / 2:
        n_rows //= 4
    if tuning.halves_rows and n_rows // 2 >= max(_FEWEST_HALVED, in_a_fold / _STEPS_IN_A_FOLD):
        n_rows //= 2
    return n_rows, n_rows // rows_per_slot(corpus)


class FoldBatches:
    """Minibatches that each hold documents of one fold, with the folds evenly mixed."""

    def __init__(
        self, rng: np.random.Generator, corpus: Corpus, folds: np.ndarray, shape: Sequence[int]
    ) -> None:
        placed = []
        for fold in np.unique(folds[folds >= 0]):
            batches = list(minibatches(corpus.take(folds == fold), rng, *shape))
            placed += [((i + 0.5) / len(batches), fold, batch) for i, batch in enumerate(batches)]
        placed.sort(key=lambda item: item[:2])
        self._folds = np.array([item[1] for item in placed], np.int32)
        self._batches = [item[2] for item in placed]

    def __len__(self) -> int:
        return len(self._batches)

    @property
    def n_training(self) -> int:
        """The batches that are not of the validation fold."""
        return int((self._folds != VALIDATION).sum())

    def steps(
        self, rng: np.random.Generator, first: int, n_steps: int, with_validation: bool
    ) -> Iterator[Steps]:
        """`n_steps` batches from the `first` on, round and round, in pieces of one shape."""
        usable = np.flatnonzero(with_validation | (self._folds != VALIDATION))
        for done in range(0, n_steps if len(usable) else 0, _STEPS_IN_A_CALL):
            order = usable[(first + done + np.arange(_STEPS_IN_A_CALL)) % len(usable)]
            batches = jax.tree.map(lambda *rows: np.stack(rows), *(self._batches[i] for i in order))
            noise = np.frombuffer(rng.bytes(batches.counts.size), np.uint8)
            n_used = np.int32(min(n_steps - done, _STEPS_IN_A_CALL))
            yield Steps(batches, noise.reshape(batches.counts.shape), self._folds[order], n_used)
