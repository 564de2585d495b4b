"""Settings that keep the suite short. Most of its time is XLA's compiler."""

import gc
import os
from pathlib import Path

import jax
import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

from topyro.estimators.base import TopicEstimator
from topyro.inference import runtime
from topyro.models.parts.head_outcome import ClassOutcome
from topyro.models.parts.outcome import BayesRule, Outcome

# The tests of the kernels, as users get them, and those that compute for longer than they compile.
OPTIMISED = {"kernels", "samplers", "test_arviz_export.py"}
# These fit the defaults to corpora so small that a usual minibatch would be nearly all padding.
SMALL_MINIBATCHES = {"cli", "test_pairings.py", "test_docs.py", "test_examples.py"}
SLOWEST = {"test_arviz_export.py", "test_devices.py", "test_pairings.py", "test_scikit_learn.py"}
# Under JAX 0.10, XLA's older code generator compiles in a third of the time.
QUICK_EMITTERS = "--xla_cpu_use_fusion_emitters=false"
MOST_MAPPINGS = 25_000
USUAL = {outcome: outcome.tuning for outcome in (Outcome, ClassOutcome, BayesRule)}

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")


def set_jax_option(name, value):
    """For this process, and for those that a test starts."""
    jax.config.update(name, value)
    os.environ[name.upper()] = str(value)


def shift_seeds(shift):
    """Move every fit in this process to another seed, to find tests that depend on one."""
    seed = TopicEstimator._seed
    TopicEstimator._seed = lambda estimator: (seed(estimator) + shift) % 2**31


def pytest_configure(config):
    if shift := int(os.environ.get("TOPYRO_TEST_SEED", "0")):
        shift_seeds(shift)
    set_jax_option("jax_compilation_cache_dir", str(config.rootpath / ".jax_cache"))
    set_jax_option("jax_persistent_cache_min_compile_time_secs", 0.05)
    flags = os.environ.get("XLA_FLAGS", "")
    if jax.__version__.startswith("0.10.") and QUICK_EMITTERS not in flags:
        os.environ["XLA_FLAGS"] = f"{flags} {QUICK_EMITTERS}"
    if hasattr(config, "workerinput") and hasattr(os, "sched_setaffinity"):
        # Idle threads of XLA and BLAS spin, so a worker keeps to its share of the cores.
        runtime.settings._n_cores()  # cached first, so that fits still use several threads
        cores, worker = sorted(os.sched_getaffinity(0)), int(config.workerinput["workerid"][2:])
        os.sched_setaffinity(0, cores[worker :: config.workerinput["workercount"]] or cores)
        threadpool_limits(1)


def pytest_collection_modifyitems(items):
    """Slow files first, so that the workers finish together."""
    items.sort(key=lambda item: not places(item) & (SLOWEST | SMALL_MINIBATCHES))


def places(item):
    return {item.path.name, item.path.parent.name}


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    set_jax_option("jax_disable_most_optimizations", not places(item) & OPTIMISED)
    for outcome, usual in USUAL.items():
        outcome.tuning = usual._replace(n_rows=64) if places(item) & SMALL_MINIBATCHES else usual


@pytest.fixture
def compilations():
    """A list that gains an entry for each program that JAX compiles during the test."""
    events = []

    def listen(event, duration, **details):
        if event.endswith("backend_compile_duration"):
            events.append(details.get("fun_name"))

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield events
    jax.monitoring.unregister_event_duration_listener(listen)


@pytest.fixture(autouse=True, scope="module")
def _room_for_compiled_code():
    """Each compiled kernel takes mappings of memory, and Linux aborts a process at 65,530."""
    maps = Path("/proc/self/maps")
    if maps.exists() and maps.read_bytes().count(b"\n") > MOST_MAPPINGS:
        jax.clear_caches()
        gc.collect()
