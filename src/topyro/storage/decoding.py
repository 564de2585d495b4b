"""From the JSON values and arrays of a file, which are not trusted, to an estimator."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import optax

from topyro.models.specs import DiscModel
from topyro.storage.archive import Archive
from topyro.storage.built_ins import BUILT_INS
from topyro.storage.consistency import check_blocks, check_estimator
from topyro.storage.encoding import is_learned
from topyro.storage.problems import ModelFileError, Unsaved, require
from topyro.version import __version__

_MERSENNE_WORDS = 624


class Decoder:
    """Rebuilds values, with the user's own `parts` in the places that the file leaves for them.

    `roles` collects the names of those places.
    """

    def __init__(
        self, archive: Archive, estimators: Mapping[str, type], parts: Mapping[str, Any]
    ) -> None:
        self._archive = archive
        self._estimators = estimators
        self._parts = parts
        self.roles: set[str] = set()

    def decode(self, value: Any) -> Any:
        """The value that `Encoder.encode` was given."""
        match value:
            case None | bool() | int() | float() | str():
                return value
            case list():
                return [self.decode(item) for item in value]
            case {"type": "float", "value": "nan" | "inf" | "-inf" as text}:
                return float(text)
            case {"type": "bytes", "value": str(text)}:
                return bytes.fromhex(text)
            case {"type": "path", "value": str(text)}:
                return Path(text)
            case {"type": "tuple", "items": list(items)}:
                return tuple(self.decode(items))
            case {"type": "dict", "items": list(items)}:
                return dict(self.decode(items))
            case {"type": "array", "index": int(index)}:
                return self._archive.array(index)
            case {"type": "scalar", "value": {"type": "array"} as array}:
                return self.decode(array)[()]
            case {"type": "objects", "items": list(items)}:
                return np.fromiter(self.decode(items), object, len(items))
            case {"type": "strings", "items": list(items)}:
                return np.fromiter(items, np.dtypes.StringDType(), len(items))
            case {"type": "random_state", "state": state}:
                return _random_state(self.decode(state))
            case {"type": "generator", "state": state}:
                generator = np.random.Generator(np.random.PCG64(0))
                generator.bit_generator.state = self.decode(state)
                return generator
            case {"type": "object", "class": str(name), "fields": dict(fields)}:
                return self._build(BUILT_INS, name, fields)
            case {"type": "estimator", "class": str(name), "fields": dict(fields)}:
                return self._fitted(self._build(self._estimators, name, fields), value["learned"])
            case {"type": "own", "name": str(name), "role": str(role), "needed": bool(needed)}:
                return self._own(name, role, needed)
        raise ValueError("it holds a value of no known type")

    def _build(self, classes: Mapping[str, type], name: str, fields: dict[str, Any]) -> Any:
        if name not in classes:
            raise _too_new(f"the class {name!r:.60}")
        kind = classes[name]
        if unknown := fields.keys() - inspect.signature(kind).parameters.keys():
            raise _too_new(f"{kind.__name__}'s option {min(unknown)!r:.60}")
        values = {field: self.decode(value) for field, value in fields.items()}
        if kind is DiscModel:
            check_blocks(values, self._archive.size)
        # The constructor checks the values, and gives a field added since the save its default.
        return kind(**values)

    def _fitted(self, estimator: Any, learned: dict[str, Any]) -> Any:
        for name, value in learned.items():
            is_free = is_learned(name) and not hasattr(type(estimator), name)
            require(is_free, f"it sets the attribute {name!r:.60}")
            setattr(estimator, name, self.decode(value))
        if learned:
            check_estimator(estimator)
        return estimator

    def _own(self, name: str, role: str, needed: bool) -> Any:
        require(role.isidentifier() and name.isprintable(), "a part has no readable name")
        self.roles.add(role)
        if role in self._parts:
            return self._parts[role]
        if needed:
            raise ModelFileError(
                f"it was fitted with your own {role}, {name:.60}, and a model file holds no code. "
                f"Load it with topyro.load(path, {role}=...)."
            )
        unsaved = Unsaved(name, role)
        return optax.GradientTransformation(unsaved, unsaved) if role == "optimiser" else unsaved


def _too_new(what: str) -> ModelFileError:
    return ModelFileError(
        f"it uses {what}, which topyro {__version__} does not know. If a newer topyro saved it, "
        "upgrade."
    )


def _random_state(state: dict[str, Any]) -> np.random.RandomState:
    # Older NumPy takes the position on trust, and would read outside the state.
    require(0 <= state["state"]["pos"] <= _MERSENNE_WORDS, "random_state is out of range")
    random_state = np.random.RandomState(0)
    random_state.set_state(state)
    return random_state
