"""The name of a compiled program on disk, found without tracing it.

Two programs under one name would give a wrong result in silence. So a program has a name only if
all that could shape it is written out here, and whatever is unknown leaves it without one.
"""

import dataclasses
import os
import platform
import sys
import time
from contextlib import suppress
from enum import Enum
from functools import cache, lru_cache, partial
from hashlib import sha256
from pathlib import Path
from types import FunctionType
from typing import Any

import jax
import jaxlib
import numpy as np
import numpyro
import optax
import scipy
from jax.tree_util import PyTreeDef

_IMPORTED_AT = time.time()
_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = (jax, jaxlib, np, numpyro, optax, scipy)
_VERSIONED = {"topyro", *(library.__name__ for library in _LIBRARIES)}
_TRACED_LAYERS = tuple(f"topyro.{name}" for name in ("corpus", "kernels", "models", "inference"))
# The packages whose functions those layers hold, unless somebody has patched them.
_KNOWN_PACKAGES = {"formulaic", "joblib", "pandas", "sklearn", "threadpoolctl"}
_KNOWN_PACKAGES |= _VERSIONED | sys.stdlib_module_names
_XLA_VARIABLES = ("XLA_FLAGS", "LIBTPU_INIT_ARGS", "PJRT_NPROC", "NPROC")
_PROCESSOR_FIELDS = ("model name", "flags", "Features", "CPU implementer", "CPU part", "isa")


class _UnknownError(Exception):
    """Something is neither plain data nor code whose version is in the key."""


def key_of(call: Any, device: Any) -> str | None:
    """The name of what `call` compiles to on `device`. None if it holds anybody else's code."""
    try:
        constants, functions = _live_definitions()
        code = _source(functions), constants, [library.__version__ for library in _LIBRARIES]
        described = _described(call)
    except _UnknownError:
        return None
    machine = _processor(), device.id, device.device_kind, device.client.platform_version
    flags = [os.environ.get(name) for name in _XLA_VARIABLES]
    return sha256(repr((described, code, sys.version, machine, flags)).encode()).hexdigest()


def _described(value: Any) -> Any:
    """`value` as nested plain data, whose repr is the same in every process."""
    kind = type(value)
    if value is None or kind in (bool, int, float, str, bytes):
        return value
    if kind in (tuple, list):
        return kind.__name__, [_described(each) for each in value]
    if kind is dict:
        return "dict", _described(list(value.items()))
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        return kind.__name__, str(value.dtype), value.shape, sha256(value.tobytes()).hexdigest()
    if kind is PyTreeDef:
        return "tree", value.num_leaves, _described((value.node_data(), value.children()))
    if kind is partial:
        return "partial", _described((value.func, value.args, value.keywords))
    if isinstance(value, type | FunctionType):
        return "code", _name_of(value)
    name = _name_of(kind)
    if isinstance(value, Enum):
        return name, value.name
    if dataclasses.is_dataclass(value):
        return name, _described([getattr(value, each.name) for each in dataclasses.fields(value)])
    if isinstance(value, int | tuple) and not getattr(value, "__dict__", None):
        return name, _described(int(value) if isinstance(value, int) else tuple(value))
    raise _UnknownError


def _name_of(code: Any) -> str:
    """The name of a container, or of a class or function that the source alone defines."""
    if code in (tuple, list, dict, type(None)):
        return code.__name__
    found: Any = sys.modules.get(code.__module__) if _package_of(code) in _VERSIONED else None
    for name in code.__qualname__.split("."):  # a closure or a lambda is not found
        found = getattr(found, name, None)
    if found is not code and getattr(found, "__wrapped__", None) is not code:
        raise _UnknownError
    return f"{code.__module__}.{code.__qualname__}"


def _package_of(code: Any) -> str:
    # `functools.wraps` copies `__module__`, but not the globals.
    module = code.__globals__.get("__name__") if type(code) is FunctionType else code.__module__
    return str(module).partition(".")[0]


def _live_definitions() -> tuple[list[Any], frozenset[Any]]:
    """Our modules' and classes' constants, which a study may set, and their functions as loaded."""
    modules = sorted(name for name in list(sys.modules) if name.startswith(_TRACED_LAYERS))
    spaces: list[tuple[str, Any]] = [(name, sys.modules[name]) for name in modules]
    found: list[Any] = []
    functions = set()
    for module, space in spaces:
        for name, value in list(vars(space).items()):
            if type(value) is FunctionType:
                # Dataclasses and named tuples write special methods of their own.
                if _package_of(value) not in _KNOWN_PACKAGES and not name.startswith("__"):
                    raise _UnknownError
                found.append((name, value.__qualname__))
                functions.add((value, value.__code__))
            elif isinstance(value, type):
                if value.__module__ == module and space is sys.modules[module]:
                    spaces.append((module, value))
            elif not name.startswith("__"):
                with suppress(_UnknownError):
                    found.append((name, _described(value)))
    return found, frozenset(functions)


@lru_cache(maxsize=1)
def _source(functions: frozenset[Any]) -> str:
    """A digest of the package's source, if that is still what this process imported.

    It is read again when the `functions` are others, as after a notebook has reloaded a module.
    """
    files, digest = sorted(_PACKAGE.rglob("*.py")), sha256()
    try:
        for file in files:
            digest.update(sha256(file.read_bytes()).digest())
        changed = max(max(file.stat().st_ctime, file.stat().st_mtime) for file in files)
    except (OSError, ValueError) as error:  # a frozen application has no source
        raise _UnknownError from error
    if changed > _IMPORTED_AT:
        raise _UnknownError
    return digest.hexdigest()


@cache
def _processor() -> list[str]:
    """Its model and instructions, or where the system does not list them, the machine's name."""
    lines = []
    with suppress(OSError):
        first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
        lines = [line for line in first.splitlines() if line.startswith(_PROCESSOR_FIELDS)]
    return [platform.system(), platform.machine(), *(lines or [platform.node()])]
