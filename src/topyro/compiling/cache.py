"""Turning on the cache on disk, so that a new process need not compile again."""

import inspect
import math
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

import jax
import platformdirs
from jax.experimental.compilation_cache import compilation_cache

from topyro.compiling.store import Store

_FOLDER, _ENABLED = "jax_compilation_cache_dir", "jax_enable_compilation_cache"
_MAX_BYTES = "jax_compilation_cache_max_size"
MIN_SECONDS = "jax_persistent_cache_min_compile_time_secs"
# JAX's default, and ours.
_DEFAULTS = {MIN_SECONDS: (1.0, 0.02), _MAX_BYTES: (-1, 500 * 2**20)}
_REFUSED: ContextVar[list[str] | None] = ContextVar("topyro_refused", default=None)


class _JaxStore(Store):
    """The store as JAX's own cache sees it."""

    def get(self, key: str) -> bytes | None:
        if (refused := _REFUSED.get()) is None:
            return super().get(key)
        refused.append(key)
        return None

    def put(self, key: str, value: bytes) -> None:
        if _REFUSED.get() is None:
            super().put(key, value)


@cache
def use_cache() -> None:
    """Turn the cache on, once, unless the user has given JAX a folder or switched it off.

    Any other option that the user has set stays.
    """
    settings = jax.config.values
    if _FOLDER.upper() in os.environ or settings[_FOLDER] or not settings[_ENABLED]:
        return
    if not (folder := _our_folder()) or not Store(folder, 0).usable():
        return
    jax.config.update(_FOLDER, str(folder))
    for name, (default, ours) in _DEFAULTS.items():
        if settings[name] == default and name.upper() not in os.environ:
            jax.config.update(name, ours)
    _give_to_jax(_JaxStore(folder, _max_bytes()))
    # An entry that will not load costs only the time to compile. The user's filters come first.
    warnings.filterwarnings("ignore", module=r"jax\._src\.compiler$", append=True)


def our_store() -> Store | None:
    """The store, while JAX's settings point at it."""
    settings, folder = jax.config.values, _our_folder()
    if not folder or settings[_FOLDER] != str(folder) or not settings[_ENABLED]:
        return None
    return Store(folder, _max_bytes())


@contextmanager
def compiling_afresh() -> Iterator[list[str]]:
    """Keep the store from JAX in this thread. The list gains each key that JAX was refused."""
    token = _REFUSED.set(refused := list[str]())
    try:
        yield refused
    finally:
        _REFUSED.reset(token)


def _give_to_jax(store: Store) -> None:
    # JAX decides at its first compilation whether there is a cache, and that may have passed.
    compilation_cache.reset_cache()
    # JAX's own store reads every entry at each write, and never mends one that was cut short. It
    # has no public way to take another. A JAX that ignores this line uses its own, in our folder.
    vars(inspect.getmodule(compilation_cache.reset_cache))["_cache"] = store


def _max_bytes() -> float:
    size = jax.config.values[_MAX_BYTES]
    return math.inf if size == -1 else size


def _our_folder() -> Path | None:
    try:
        folder = platformdirs.user_cache_path("topyro", appauthor=False) / "compiled"
    except (OSError, RuntimeError):  # a user without a home gives RuntimeError
        return None
    return folder if folder.is_absolute() else None
