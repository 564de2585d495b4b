import os

import jax
import pytest
from hypothesis import HealthCheck, settings

# The tests of the kernels, as users get them, and those that compute for longer than they compile.
OPTIMISED = ("kernels", "samplers", "test_arviz_export.py")
# Under JAX 0.10, XLA's older code generator compiles in a third of the time.
QUICK_EMITTERS = "--xla_cpu_use_fusion_emitters=false"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")


def pytest_configure(config):
    # Compiling is most of the suite's time, and tests often need the same kernel.
    jax.config.update("jax_compilation_cache_dir", str(config.rootpath / ".jax_cache"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
    flags = os.environ.get("XLA_FLAGS", "")
    if jax.__version__.startswith("0.10.") and QUICK_EMITTERS not in flags:
        os.environ["XLA_FLAGS"] = f"{flags} {QUICK_EMITTERS}"


@pytest.fixture(scope="module", autouse=True)
def skip_the_optimiser(request):
    """That halves the time to compile. Processes that a test starts do the same."""
    skip = request.path.name not in OPTIMISED and request.path.parent.name not in OPTIMISED
    jax.config.update("jax_disable_most_optimizations", skip)
    os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = str(int(skip))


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
