"""A program is `jax.jit` in what it computes, and no two of them share a key."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial, wraps
from types import FunctionType

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental.compilation_cache import compilation_cache
from numpy.testing import assert_allclose

import topyro
from topyro.compiling import cache, keys, program
from topyro.compiling.store import Store
from topyro.inference.prediction_constrained import optimiser
from topyro.kernels.topic_maps import BlockMap
from topyro.kernels.variational import mean_field
from topyro.models.parts import head_outcome
from topyro.models.responses import Categorical

X = np.arange(3, dtype=np.float32)


def scaled(x, how="double", shift=0.0):
    return {"result": (2 * x if how == "double" else x / 2) + shift}


@pytest.mark.parametrize("options", [{"xla_backend_optimization_level": 1}, {"xla_gone": True}])
def test_it_is_the_function_at_the_top_and_inside_any_trace(options):
    f = program(static_argnames=("how",), cpu_options=options)(scaled)
    assert_allclose(f(X)["result"], 2 * X)
    assert_allclose(f(X, shift=1, how="halve")["result"], X / 2 + 1)
    assert_allclose(jax.vmap(f)(X)["result"], 2 * X)
    assert_allclose(jax.jit(jax.grad(lambda x: f(x, "halve")["result"]))(1.0), 0.5)
    assert "mul" in str(jax.make_jaxpr(lambda: f(X))())
    with jax.disable_jit():
        assert isinstance(f(X)["result"], np.ndarray)
    wide = X.astype(np.float64)
    with jax.enable_x64(False):
        assert f(wide)["result"].dtype == np.float32
    with jax.enable_x64(True):
        assert f(wide)["result"].dtype == np.float64


@pytest.mark.parametrize("user_has_chosen", [False, True])
def test_its_options_reach_the_compiler_and_its_argument_is_donated(monkeypatch, user_has_chosen):
    given, compile_ = [], jax.stages.Lowered.compile
    monkeypatch.setattr(
        jax.stages.Lowered, "compile", lambda *args: given.append(args[1:]) or compile_(*args)
    )
    options, x = {"xla_backend_optimization_level": 1}, jnp.ones(3) + 1
    jax.config.update("jax_disable_most_optimizations", user_has_chosen)
    program(donate_argnums=(0,), cpu_options=options | {"xla_gone": True})(lambda x: x + 1)(x)
    assert given[-1] == (None if user_has_chosen else options,)
    assert x.is_deleted()


def test_a_call_waits_for_the_thread_that_prepares_it(compilations):
    began = threading.Event()

    @program()
    def slow(x):
        began.set()
        time.sleep(0.2)
        return x + 1

    with ThreadPoolExecutor(1) as pool:
        pool.submit(slow.prepare, jax.ShapeDtypeStruct((3,), np.float32))
        began.wait()
        assert_allclose(slow(X), X + 1)
    assert compilations == ["jit(slow)"]


def key(*values):
    return keys.key_of(jax.tree.structure(values), jax.devices()[0])


def outcome(n_topics=3, response=None, head=None):
    head = head or topyro.SoftmaxHead()
    return head_outcome.HeadOutcome(2, response or Categorical(), head=head, n_topics=n_topics)


def test_whatever_differs_gives_another_key(monkeypatch):
    trees = [(), (1,), ([1],), ({"a": 1},), ({"b": 1},), (None,), (BlockMap(3, 1, 3),)]
    trees += [(BlockMap(3, 3, 1),), (outcome(),), (outcome(4),), (mean_field.DirichletPrior(X),)]
    trees += [(optimiser.initial_state({"a": X}),)]
    found = [key(*tree) for tree in trees]
    assert found == [key(*tree) for tree in trees]
    for change in (
        lambda: monkeypatch.setenv("XLA_FLAGS", "--xla_cpu_enable_fast_math=true"),
        lambda: monkeypatch.setattr(keys.numpyro, "__version__", "99"),
        lambda: monkeypatch.setattr(keys, "_processor", lambda: ["another"]),
        lambda: monkeypatch.setattr(keys, "_source", lambda functions: "edited"),
        lambda: monkeypatch.setitem(optimiser.RATES, "head", 1.0),
        lambda: monkeypatch.setattr(head_outcome.HeadOutcome, "tuning", None),
    ):
        change()
        found.append(key())
    assert None not in found
    assert len(set(found)) == len(found)


def test_a_users_code_has_no_key(monkeypatch):
    @dataclass(frozen=True)
    class Mine(Categorical):
        pass

    @wraps(mean_field.pull_in)
    def disguised(*args):
        return args

    assert key(outcome())
    assert key(outcome(response=Mine())) is None
    for head in (scaled, lambda x, n: x, partial(scaled), disguised, jax.jit(scaled)):
        assert key(outcome(head=head)) is None
    monkeypatch.setattr(mean_field, "pull_in", disguised)
    assert key(outcome()) is None


def test_source_that_changed_after_the_import_has_no_key(tmp_path, monkeypatch):
    monkeypatch.setattr(keys, "_PACKAGE", tmp_path)
    monkeypatch.setattr(keys, "_source", keys._source.__wrapped__)
    monkeypatch.setattr(keys, "_IMPORTED_AT", time.time() + 60)
    found = [key()]
    for text in ("a = 1", "a = 2"):
        (tmp_path / "module.py").write_text(text)
        found.append(key())
    assert found[0] is None
    assert len(set(found)) == 3
    monkeypatch.setattr(keys, "_IMPORTED_AT", time.time() - 60)
    assert key() is None


def test_a_module_that_was_edited_and_reloaded_has_no_key(tmp_path, monkeypatch, request):
    request.addfinalizer(keys._source.cache_clear)
    keys._source.cache_clear()
    monkeypatch.setattr(keys, "_PACKAGE", tmp_path)
    monkeypatch.setattr(keys, "_IMPORTED_AT", time.time() + 60)
    (tmp_path / "module.py").write_text("a = 1")
    before = key()
    os.utime(tmp_path / "module.py", (0, time.time() + 120))
    assert key() == before is not None
    reloaded = FunctionType(mean_field.pull_in.__code__, vars(mean_field))
    monkeypatch.setattr(mean_field, "pull_in", reloaded)
    assert key() is None


@pytest.fixture
def store(tmp_path, monkeypatch):
    """Our store in place of the suite's cache."""
    folder, before = tmp_path / "compiled", jax.config.values[cache.MIN_SECONDS]
    monkeypatch.setattr(cache, "our_store", lambda: Store(folder, 2**30))
    jax.config.update(cache.MIN_SECONDS, 0.0)
    cache._give_to_jax(cache._JaxStore(folder, 2**30))
    yield cache.our_store()
    jax.config.update(cache.MIN_SECONDS, before)
    compilation_cache.reset_cache()


def test_what_is_kept_runs_even_if_jax_had_the_same_program(store, compilations):
    def anew():
        return program()(head_outcome._scores.__wrapped__)

    part, shares = outcome(), np.eye(3, dtype=np.float32)
    given = shares, part, {name: np.ones(s.shape, s.dtype) for name, s in part.shapes.items()}
    expected = anew().jitted(*given)
    jax.clear_caches()
    compilations.clear()
    for _ in range(3):
        assert_allclose(anew()(*given), expected)
    assert len(compilations) == 1
    with jax.default_matmul_precision("highest"):
        anew()(*given)
    anew()(shares[:2], *given[1:])
    assert len(compilations) == 3
