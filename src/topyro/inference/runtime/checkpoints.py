"""The states of a fit's loops on disk, from which the same fit goes on to the same result."""

import dataclasses
import inspect
import json
import os
import time
from collections.abc import Callable
from numbers import Number
from pathlib import Path
from typing import Any, NamedTuple

import jax
import joblib
import numpy as np

from topyro.corpus.documents import Corpus
from topyro.io.atomic import replacing
from topyro.version import __version__

# From each process's vector to all of them, one after another. It waits for every process.
Join = Callable[[np.ndarray], np.ndarray]

# A state is saved once the work since the last save has taken this many times as long as that save.
_WORK_PER_SAVE = 10
_WITHOUT_EFFECT = ("checkpoint", "verbose")
_MAX_CLOSURE_DEPTH = 8


class Saved(NamedTuple):
    """A loop's state after the last iteration in its history."""

    state: Any
    history: list[dict[str, Any]]


class Checkpoints:
    """The files of one fit, named by its fingerprint, the loop's turn and the iteration."""

    def __init__(self, folder: str | os.PathLike[str], fingerprint: str) -> None:
        self.fingerprint = fingerprint
        self._folder = Path(folder)
        self._n_loops = 0
        self._join: Join | None = None
        self._folder.mkdir(parents=True, exist_ok=True)
        if not os.access(self._folder, os.W_OK):
            raise PermissionError(f"The checkpoint folder {self._folder} is not writable.")

    def share(self, rank: int, join: Join) -> None:
        """Keep in step with the other processes of a sharded fit, which all call this.

        A state depends on the documents of every process, so the fingerprint then does too.
        """
        if self._join is None:
            fingerprints = join(np.frombuffer(self.fingerprint.encode(), np.uint8))
            self.fingerprint, self._join = joblib.hash((rank, fingerprints.tobytes())), join

    def next_loop(self) -> "LoopCheckpoint":
        """That of the loop that starts now."""
        self._n_loops += 1
        name = f"{self.fingerprint}-{self._n_loops}"
        return LoopCheckpoint(self._folder, name, self._join or np.asarray)

    def clear(self) -> None:
        """Remove this fit's files, and no others."""
        for path in self._folder.glob(f"{self.fingerprint}-*.npz"):
            path.unlink()


class LoopCheckpoint:
    """The latest state of one loop that every process has saved."""

    def __init__(self, folder: Path, name: str, join: Join) -> None:
        self._folder, self._name, self._join = folder, name, join
        self._next_save = 0.0

    def resume(self, start: Any) -> Saved:
        """The saved state, in the tree structure of `start`, or `start` if there is none."""
        if not (iteration := self._settle()):
            return Saved(start, [])
        leaves, structure = jax.tree.flatten(start)
        with np.load(self._path(iteration), allow_pickle=False) as arrays:
            restored = [_like(leaf, arrays[f"arr_{i}"]) for i, leaf in enumerate(leaves)]
            history = json.loads(str(arrays["history"]))
        return Saved(jax.tree.unflatten(structure, restored), history)

    def offer(self, saved: Saved, is_last: bool) -> None:
        """Save this state if it is the last, or if that is due by the clock of every process."""
        began = time.monotonic()
        if not self._join(np.array([is_last or began >= self._next_save])).all():
            return
        leaves = [np.asarray(leaf) for leaf in jax.tree.leaves(saved.state)]
        with replacing(self._path(len(saved.history))) as stream:
            np.savez(stream, *leaves, history=json.dumps(saved.history))
        self._settle()
        self._next_save = time.monotonic() + _WORK_PER_SAVE * (time.monotonic() - began)

    def _settle(self) -> int:
        """The latest iteration that all processes hold, or 0. The files of others are removed."""
        paths = self._folder.glob(f"{self._name}-*.npz")
        held = {int(path.stem.rpartition("-")[2]): path for path in paths}
        iterations, n_holders = np.unique(self._join(np.array([0, *held])), return_counts=True)
        latest = int(iterations[n_holders == n_holders[0]][-1])
        for iteration in held.keys() - {latest}:
            held[iteration].unlink()
        return latest

    def _path(self, iteration: int) -> Path:
        return self._folder / f"{self._name}-{iteration}.npz"


def checkpoints_for(params: dict[str, Any], corpus: Corpus) -> Checkpoints | None:
    """The checkpoints of an estimator with these arguments on `corpus`, if it keeps any."""
    if params["checkpoint"] is None:
        return None
    if not isinstance(params["random_state"], int | np.integer):
        raise ValueError("A fit can resume only from a known seed: set random_state to an int.")
    settings = {name: _comparable(params[name]) for name in params if name not in _WITHOUT_EFFECT}
    counts = corpus.counts
    data = (counts.data, counts.indices, counts.indptr, counts.shape, corpus.passages)
    labels = (corpus.labels, corpus.weights, corpus.n_classes, corpus.groups, corpus.covariates)
    return Checkpoints(params["checkpoint"], joblib.hash((__version__, settings, data, labels)))


def _comparable(value: Any, depth: int = 0) -> Any:
    """`value` in a form whose hash is the same in another process.

    A function goes by its name and the settings that it closes over, as optax's optimisers do.
    """
    if dataclasses.is_dataclass(value):
        options = tuple(getattr(value, field.name) for field in dataclasses.fields(value))
        return type(value).__name__, _comparable(options, depth)
    if isinstance(value, tuple):
        return [_comparable(item, depth) for item in value]
    if inspect.isfunction(value) and depth < _MAX_CLOSURE_DEPTH:
        held = inspect.getclosurevars(value).nonlocals.values()
        return value.__qualname__, _comparable(tuple(held), depth + 1)
    if callable(value) or (depth and not isinstance(value, Number | str | np.ndarray)):
        return getattr(value, "__qualname__", type(value).__name__)
    return value


def _like(leaf: Any, value: np.ndarray) -> Any:
    if isinstance(leaf, jax.Array):
        return jax.device_put(value)
    return value if isinstance(leaf, np.ndarray) else type(leaf)(value)
