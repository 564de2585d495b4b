"""One thread at a time in NumPyro, whose handlers share a single global stack."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_STACK_LOCK = threading.RLock()


def exclusive(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For a function that runs a NumPyro program. Under `jax.jit` it waits only while tracing."""

    @wraps(function)
    def locked(*args: Arguments.args, **options: Arguments.kwargs) -> Result:
        with _STACK_LOCK:
            return function(*args, **options)

    return locked
