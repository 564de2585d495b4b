"""How a fit runs, as against what it computes: threads, progress and checkpoints.

These settings travel in a context variable, so that a method's `fit` needs no argument for them.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from typing import TypeVar

import jax
import joblib
import numpy as np

from topyro.inference.runtime.checkpoints import Checkpoints

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each thread sums into its own table of words x topics, so more would cost more than they save.
_MAX_DEFAULT_THREADS = 8


@dataclass(frozen=True)
class Runtime:
    """The settings of the fit or prediction that is running."""

    n_jobs: int = 1
    verbose: bool = False
    checkpoints: Checkpoints | None = None


_CURRENT: ContextVar[Runtime] = ContextVar("topyro_runtime", default=Runtime())  # noqa: B039


def current() -> Runtime:
    """The settings in force. Worker threads see the defaults, so they start no further threads."""
    return _CURRENT.get()


@contextmanager
def running(
    n_jobs: int | None = None, verbose: bool = False, checkpoints: Checkpoints | None = None
) -> Iterator[None]:
    """Put these settings in force. None is up to eight cores, and -1 all of them."""
    if n_jobs is None:
        n_jobs = min(_n_cores(), _MAX_DEFAULT_THREADS)
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    threads = int(n_jobs) if n_jobs > 0 else max(_n_cores() + 1 + int(n_jobs), 1)
    token = _CURRENT.set(Runtime(threads, bool(verbose), checkpoints))
    try:
        yield
    finally:
        _CURRENT.reset(token)


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map over `n_jobs` threads, in order. Compiled calls release the GIL, so this scales."""
    items = list(items)
    n_threads = min(current().n_jobs, len(items))
    if n_threads <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(lambda item: jax.block_until_ready(function(item)), items))


@contextmanager
def in_background(function: Callable[[Item], object], item: Item) -> Iterator[None]:
    """Run `function(item)` beside the block, if there is a thread to spare, and else not at all."""
    with ThreadPoolExecutor(1) as pool:
        task = pool.submit(function, item) if current().n_jobs > 1 else None
        yield
    if task is not None:
        task.result()


def host_rng(key: jax.Array) -> np.random.Generator:
    """A NumPy generator that follows from `key`, for work that is not worth compiling."""
    return np.random.default_rng(np.asarray(jax.random.key_data(key)))


@cache
def _n_cores() -> int:
    return joblib.cpu_count()
