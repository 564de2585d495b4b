"""From a fitted estimator to JSON values and a list of arrays. `decoding` is the inverse."""

import dataclasses
import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from topyro.inference.results import CountsTopics
from topyro.storage.archive import ARRAY_KINDS
from topyro.storage.built_ins import ESTIMATOR_NAMES, FORMAT_NAMES
from topyro.storage.problems import Unsaved

_NEEDED_TO_PREDICT = ("head", "response", "prevalence", "topic_transform", "tokeniser")


def is_learned(name: str) -> bool:
    """Whether this attribute is, by scikit-learn's convention, one that fitting sets."""
    return name.endswith("_") and not name.startswith("_")


def is_built_in(value: Any) -> bool:
    """Whether a file can rebuild `value`. A subclass is the user's own."""
    return type(value) in FORMAT_NAMES


class Encoder:
    """Collects in `arrays` the arrays that the encoded values refer to."""

    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []

    def encode(self, value: Any, role: str) -> Any:
        """`value` as JSON. `role` is the argument or field that holds it."""
        match value:
            case np.generic() if value.dtype.kind in ARRAY_KINDS:
                return {"type": "scalar", "value": self._array(np.asarray(value), role)}
            case float() if not math.isfinite(value):
                return {"type": "float", "value": repr(value)}
            case None | bool() | int() | float() | str():
                return value
            case bytes():
                return {"type": "bytes", "value": value.hex()}
            case os.PathLike():
                return {"type": "path", "value": os.fsdecode(value)}
            case set() | frozenset() if role == "seed_words":
                return self.encode(sorted(value), role)
            case list():
                return [self.encode(item, role) for item in value]
            case tuple() if type(value) is tuple:
                return {"type": "tuple", "items": self.encode(list(value), role)}
            case Mapping():
                pairs = [list(pair) for pair in value.items()]
                return {"type": "dict", "items": self.encode(pairs, role)}
            case np.random.RandomState():
                state = value.get_state(legacy=False)
                if state["bit_generator"] == "MT19937":
                    return {"type": "random_state", "state": self.encode(state, role)}
            case np.random.Generator() if type(value.bit_generator) is np.random.PCG64:
                return {"type": "generator", "state": self.encode(value.bit_generator.state, role)}
            case BaseEstimator() if role in ("model", "estimator", "estimator_"):
                return self._estimator(value)
            case _ if is_built_in(value):
                names = [field.name for field in dataclasses.fields(value) if field.init]
                fields = self._named({name: getattr(value, name) for name in names})
                return {"type": "object", "class": FORMAT_NAMES[type(value)], "fields": fields}
            case _ if hasattr(value, "__array__") and not isinstance(value, type):
                return self._array(np.asarray(value), role)
        return _own(value, role)

    def _named(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: self.encode(value, name) for name, value in values.items()}

    def _array(self, array: np.ndarray, role: str) -> dict[str, Any]:
        if array.dtype.kind in ARRAY_KINDS:
            self.arrays.append(array)
            return {"type": "array", "index": len(self.arrays) - 1}
        if array.dtype.kind not in "OT" or array.ndim != 1:
            raise TypeError(f"Cannot save {role}, an array of {array.ndim} x {array.dtype}.")
        kind = "objects" if array.dtype.kind == "O" else "strings"
        return {"type": kind, "items": self.encode(array.tolist(), role)}

    def _estimator(self, estimator: BaseEstimator) -> dict[str, Any]:
        kind = type(estimator)
        if kind.__name__ not in ESTIMATOR_NAMES or not kind.__module__.startswith("topyro."):
            raise TypeError(
                f"Cannot save a {kind.__name__}: a model file holds no code, so it can rebuild "
                f"only topyro's own {', '.join(ESTIMATOR_NAMES)}. Use pickle for a subclass."
            )
        learned = {name: value for name, value in vars(estimator).items() if is_learned(name)}
        return {
            "type": "estimator",
            "class": ESTIMATOR_NAMES[kind.__name__],
            "fields": self._named(estimator.get_params(deep=False)),
            "learned": self._named(learned),
        }


def _own(value: Any, role: str) -> dict[str, Any]:
    """Only the name of a user's own object is kept."""
    if isinstance(value, Unsaved):
        return {"type": "own", "name": value.name, "role": value.role, "needed": False}
    return {
        "type": "own",
        "name": str(getattr(value, "__name__", type(value).__name__)),
        "role": role.removesuffix("_"),
        "needed": role in _NEEDED_TO_PREDICT or isinstance(value, CountsTopics),
    }
