"""The states of a fit's loops on disk, from which the same fit goes on to the same result."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from topyro.io.atomic import replacing


class Saved(NamedTuple):
    """A loop's state after the last iteration in its history."""

    state: Any
    history: list[dict[str, Any]]


class Checkpoints:
    """One file for each loop of a fit, named by the fit's fingerprint and the loop's turn."""

    def __init__(self, folder: str | os.PathLike[str], fingerprint: str) -> None:
        self._folder = Path(folder)
        self._fingerprint = fingerprint
        self._n_loops = 0
        self._folder.mkdir(parents=True, exist_ok=True)
        if not os.access(self._folder, os.W_OK):
            raise PermissionError(f"The checkpoint folder {self._folder} is not writable.")

    def next_path(self) -> Path:
        """The file of the loop that starts now."""
        self._n_loops += 1
        return self._folder / f"{self._fingerprint}-{self._n_loops}.npz"

    def clear(self) -> None:
        """Remove this fit's files, and no others."""
        for path in self._folder.glob(f"{self._fingerprint}-*.npz"):
            path.unlink()


def write_state(path: Path, saved: Saved) -> None:
    """Replace the file at `path` in one step."""
    leaves = [np.asarray(leaf) for leaf in jax.tree.leaves(saved.state)]
    with replacing(path) as stream:
        np.savez(stream, *leaves, history=json.dumps(saved.history))


def read_state(path: Path, template: Any) -> Saved:
    """Read a state with the tree structure of `template`."""
    leaves, structure = jax.tree.flatten(template)
    with np.load(path, allow_pickle=False) as arrays:
        restored = [_like(leaf, arrays[f"arr_{i}"]) for i, leaf in enumerate(leaves)]
        return Saved(jax.tree.unflatten(structure, restored), json.loads(str(arrays["history"])))


def _like(leaf: Any, value: np.ndarray) -> Any:
    if isinstance(leaf, jax.Array):
        return jax.device_put(value)
    return value if isinstance(leaf, np.ndarray) else type(leaf)(value)
