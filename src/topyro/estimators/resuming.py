"""Telling one fit from another, so that each resumes only from its own checkpoints."""

import dataclasses
import inspect
from numbers import Number
from typing import Any

import joblib
import numpy as np

from topyro.corpus.documents import Corpus
from topyro.inference.runtime.checkpoints import Checkpoints
from topyro.version import __version__

_WITHOUT_EFFECT = ("checkpoint", "verbose")
_MAX_CLOSURE_DEPTH = 8


def checkpoints_for(params: dict[str, Any], corpus: Corpus) -> Checkpoints | None:
    """The checkpoints of an estimator with these arguments on `corpus`, if it keeps any."""
    if params["checkpoint"] is None:
        return None
    if not isinstance(params["random_state"], int | np.integer):
        raise ValueError("A fit can resume only from a known seed: set random_state to an int.")
    settings = {name: _comparable(params[name]) for name in params if name not in _WITHOUT_EFFECT}
    counts = corpus.counts
    data = (counts.data, counts.indices, counts.indptr, counts.shape)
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
