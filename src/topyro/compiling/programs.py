"""`jax.jit` for the few heavy programs, which a new process loads without tracing them."""

import inspect
import os
import pickle
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial, update_wrapper
from typing import Any, NamedTuple

import jax
from jax.experimental import serialize_executable
from jax.extend import backend, core
from jax.sharding import NamedSharding
from jax.stages import Compiled

from topyro.compiling import cache
from topyro.compiling.keys import key_of

# JAX's options about these shape no program. The default device is in the key by itself.
_IDLE_OPTIONS = {"cache", "log", "logging", "traceback"}
_OPTIONS = sorted(name for name in jax.config.values if _IDLE_OPTIONS.isdisjoint(name.split("_")))
_OPTIONS.remove("jax_default_device")

# For loops of many small operations. They run as fast, and compile in two thirds of the time.
QUICK_TO_COMPILE = {"xla_backend_optimization_level": 1, "xla_cpu_use_fusion_emitters": False}


class _Call(NamedTuple):
    """All that a compiled program depends on, within one process."""

    statics: tuple[Any, ...]
    tree: Any
    types: tuple[Any, ...]
    options: tuple[Any, ...]
    device: Any


@dataclass
class _Slot:
    lock: Any = field(default_factory=threading.Lock)
    compiled: Compiled | None = None


class Program:
    """A function that is compiled once for each kind of arguments, and kept in the cache.

    Inside another trace, or on arrays that are not on the default device, it is `jitted`.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        static_argnames: tuple[str, ...],
        donate_argnums: tuple[int, ...],
        cpu_options: Mapping[str, Any],
    ) -> None:
        update_wrapper(self, function)
        self._function, self._signature = function, inspect.signature(function)
        self._is_static = [name in static_argnames for name in self._signature.parameters]
        self._donated, self._cpu_options = donate_argnums, dict(cpu_options)
        self.jitted = jax.jit(
            function, static_argnames=static_argnames, donate_argnums=donate_argnums
        )

    def __call__(self, *args: Any, **named: Any) -> Any:
        compiled, dynamic = self._find(args, named)
        return self.jitted(*args, **named) if compiled is None else compiled(*dynamic)

    def prepare(self, *args: Any, **named: Any) -> None:
        """Compile or load for arguments like these, in which a `ShapeDtypeStruct` may be an array.

        It is for a spare thread. A call that needs the same program meanwhile waits for it.
        """
        self._find(args, named)

    def _find(self, args: tuple, named: dict[str, Any]) -> tuple[Compiled | None, tuple]:
        settings = jax.config.values
        if settings["jax_disable_jit"] or not _at_top_level():
            return None, ()
        bound = self._signature.bind(*args, **named)
        bound.apply_defaults()
        given = list(zip(bound.args, self._is_static, strict=True))
        dynamic = tuple(value for value, static in given if not static)
        leaves, tree = jax.tree.flatten(dynamic)
        device = _default_device(settings["jax_default_device"])
        if not all(_is_only_on(leaf, device) for leaf in leaves if isinstance(leaf, jax.Array)):
            return None, ()
        statics = tuple(value for value, static in given if static)
        options = tuple(settings[name] for name in _OPTIONS)
        call = _Call(statics, tree, tuple(map(_type_of, leaves)), options, device)
        with _SLOTS_LOCK:
            slot = _slot(self, call)
        with slot.lock:
            slot.compiled = slot.compiled or self._load_or_compile(call)
        return slot.compiled, dynamic

    def _options_on(self, device: Any) -> dict[str, Any]:
        """What the user has told XLA comes first."""
        if device.platform != "cpu" or jax.config.values["jax_disable_most_optimizations"]:
            return {}
        flags = os.environ.get("XLA_FLAGS", "")
        return {name: value for name, value in self._cpu_options.items() if name not in flags}

    def _load_or_compile(self, call: _Call) -> Compiled:
        options = self._options_on(call.device)
        types = [(shape, str(dtype), weak) for shape, dtype, weak in call.types]
        described = self._function, self._donated, options, call.statics, call.tree, types
        store = cache.our_store() if jax.process_count() == 1 else None
        key = store and key_of((described, repr(call.options)), call.device)
        if store and key and (entry := store.get(key)):
            with suppress(Exception):  # whatever JAX has against an entry, compiling mends it
                _start_lapack()
                code, out_tree = pickle.loads(entry)
                in_tree = jax.tree.structure((call.tree.unflatten(range(len(types))), {}))
                return serialize_executable.deserialize_and_load(
                    code, in_tree, out_tree, call.device.client, [call.device]
                )
        options = {name: value for name, value in options.items() if _xla_has(name, value)}
        if not store or not key:
            return self._compile(call, options)
        began = time.perf_counter()
        with cache.compiling_afresh() as refused:
            compiled = self._compile(call, options)
        # A program that JAX has loaded is written out without its machine code, and fails when run.
        if refused and time.perf_counter() - began >= jax.config.values[cache.MIN_SECONDS]:
            with suppress(Exception):  # not every backend can write its programs out
                code, _, out_tree = serialize_executable.serialize(compiled)
                store.put(key, pickle.dumps((code, out_tree)))
        return compiled

    def _compile(self, call: _Call, options: dict[str, Any]) -> Compiled:
        shapes = [jax.ShapeDtypeStruct(*each[:2], weak_type=each[2]) for each in call.types]
        dynamic, statics = iter(call.tree.unflatten(shapes)), iter(call.statics)
        lowered = self.jitted.lower(*(next(statics if s else dynamic) for s in self._is_static))
        return lowered.compile(options or None)


@lru_cache
def _start_lapack() -> None:
    """JAX finds LAPACK as it lowers a call to it. Until then, a loaded call is a segfault."""
    traced = jax.jit(jax.lax.linalg.cholesky).trace(jax.ShapeDtypeStruct((2, 2), "float32"))
    traced.lower(lowering_platforms=("cpu",))


@lru_cache
def _xla_has(name: str, value: Any) -> bool:
    """XLA's options come and go."""
    with suppress(jax.errors.JaxRuntimeError):
        return bool(jax.jit(lambda x: x).lower(0).compile({name: value}))
    return False


def program(
    *,
    static_argnames: tuple[str, ...] = (),
    donate_argnums: tuple[int, ...] = (),
    cpu_options: Mapping[str, Any] | None = None,
) -> Callable[[Callable[..., Any]], Program]:
    """Decorate a module's function, as `jax.jit` does. `cpu_options` are XLA's, for it alone."""
    return partial(
        Program,
        static_argnames=static_argnames,
        donate_argnums=donate_argnums,
        cpu_options=cpu_options or {},
    )


@lru_cache(maxsize=1024)
def _slot(program: Program, call: _Call) -> _Slot:
    return _Slot()


_SLOTS_LOCK = threading.Lock()
backend.register_backend_cache(_slot, "topyro's programs")  # for `jax.clear_caches`


def _at_top_level() -> bool:
    tracing = type(core.find_top_trace(())).__name__ != "EvalTrace"
    return not tracing and jax.sharding.get_abstract_mesh().empty


def _default_device(chosen: Any) -> Any:
    return chosen if isinstance(chosen, jax.Device) else jax.local_devices(backend=chosen)[0]


def _is_only_on(array: jax.Array, device: Any) -> bool:
    return array.devices() == {device} and not isinstance(array.sharding, NamedSharding)


def _type_of(leaf: Any) -> tuple[tuple[int, ...], Any, bool]:
    kind = jax.typeof(leaf)
    return kind.shape, kind.dtype, kind.weak_type
