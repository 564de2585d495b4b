"""How a fit runs, as against what it computes: threads, progress and checkpoints.

These settings travel in a context variable, so that a method's `fit` needs no argument for them.
"""

import multiprocessing
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

import jax
import joblib
import numpy as np

from topyro import progress
from topyro.inference.runtime.checkpoints import Checkpoints

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each thread sums into its own table of words x topics, so more would cost more than they save.
_MAX_DEFAULT_THREADS = 8
# The context managers for JAX's options, such as `jax.default_device`. Each acts on one thread.
_JAX_OPTIONS = [each for each in vars(jax).values() if isinstance(each, type(jax.default_device))]


@dataclass(frozen=True)
class Runtime:
    """The settings of the fit or prediction that is running."""

    n_jobs: int = 1
    checkpoints: Checkpoints | None = None
    spare_threads: ThreadPoolExecutor | None = None


_CURRENT: ContextVar[Runtime] = ContextVar("topyro_runtime", default=Runtime())  # noqa: B039


def current() -> Runtime:
    """The settings in force. Worker threads see the defaults, so they start no further threads."""
    return _CURRENT.get()


def prepare_process(n_jobs: int | None) -> int:
    """The number of threads. Call it before JAX starts, as it gives a worker process its share."""
    _refuse_fork()
    _share_accelerator()
    if n_jobs is None:
        n_jobs = min(_share_of_cores(), _MAX_DEFAULT_THREADS)
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(_n_cores() + 1 + int(n_jobs), 1)


@contextmanager
def running(
    n_jobs: int | None = None, verbose: bool = False, checkpoints: Checkpoints | None = None
) -> Iterator[None]:
    """Put these settings in force. None is up to eight cores, and -1 all of them."""
    threads = prepare_process(n_jobs)
    pool = ThreadPoolExecutor(threads) if threads > 1 else None
    token = _CURRENT.set(Runtime(threads, checkpoints, pool))
    try:
        with progress.shown(verbose):
            yield
    finally:
        _CURRENT.reset(token)
        if pool is not None:
            pool.shutdown(cancel_futures=True)


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map over `n_jobs` threads, in order. Compiled calls release the GIL, so this scales."""
    items = list(items)
    n_threads = min(current().n_jobs, len(items))
    if n_threads <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(n_threads) as pool:
        run = _under_callers_options(lambda item: jax.block_until_ready(function(item)))
        return list(pool.map(run, items))


def in_background(function: Callable[[], object]) -> Future:
    """Start `function` if there is a thread to spare, and else skip it. It is for compiling."""
    if (pool := current().spare_threads) is not None:
        return pool.submit(_under_callers_options(function))
    skipped: Future = Future()
    skipped.set_result(None)
    return skipped


def ahead(function: Callable[[], Result]) -> Callable[[], Result]:
    """`function`, to be called once. A spare thread, if there is one, starts on it now."""
    return function if current().spare_threads is None else in_background(function).result


def host_rng(key: jax.Array) -> np.random.Generator:
    """A NumPy generator that follows from `key`, for work that is not worth compiling."""
    return np.random.default_rng(np.asarray(jax.random.key_data(key)))


def _under_callers_options(function: Callable[..., Result]) -> Callable[..., Result]:
    """`function` for another thread, under the options that JAX has in this one."""
    values = [(option, option.value) for option in _JAX_OPTIONS]
    jit_is_disabled = jax.config.jax_disable_jit  # type: ignore[attr-defined]

    def run(*args: Any) -> Result:
        with jax.disable_jit(jit_is_disabled), ExitStack() as stack:
            for option, value in values:
                if option.value != value:
                    stack.enter_context(option(value))
            return function(*args)

    return run


def _share_of_cores() -> int:
    """Every core, or inside a job of joblib's the share that it leaves to each."""
    if not joblib.parallel.get_active_backend()[0].nesting_level:
        return _n_cores()
    share = os.environ.get("OMP_NUM_THREADS", "")
    threads = min(int(share), _n_cores()) if share.isdigit() and int(share) else 1
    if multiprocessing.parent_process() is not None:
        # XLA sizes its own pool by this when it starts, which in a new worker is still to come.
        os.environ.setdefault("PJRT_NPROC", str(threads))
    return threads


def _share_accelerator() -> None:
    """In a worker process, have JAX take a GPU's memory as it needs it, and not 75% at once."""
    if multiprocessing.parent_process() is not None:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def _refuse_fork() -> None:
    if _first_process() != os.getpid():
        raise RuntimeError(
            "This process was forked after JAX had started, so JAX would hang in it. Start "
            "workers by multiprocessing's 'spawn' method, or by joblib's default backend."
        )


@cache
def _first_process() -> int:
    return os.getpid()


@cache
def _n_cores() -> int:
    return joblib.cpu_count()
