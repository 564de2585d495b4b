"""What a second process finds on disk."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from topyro.compiling import cache

FIT = """
import json, sys, jax, numpy, topyro
jax.numpy.ones(3).sum()  # JAX has already found that there is no cache
hits, traced = [], []
jax.monitoring.register_event_listener(lambda event, **_: hits.append("cache_hits" in event))
jax.monitoring.register_event_duration_secs_listener(
    lambda event, _, fun_name="", **__: traced.append(fun_name)
)
model = topyro.LDA(2, inference=topyro.VariationalEM(max_iter=1, tol=0), random_state=0)
value = float(model.fit(numpy.eye(4) + 1).components_[0, 0])
print(json.dumps([value, any(hits), "expect_slab" in traced]))
"""


def run(code, folder, **changes):
    environment = {k: v for k, v in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"}
    environment["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    environment |= {"XDG_CACHE_HOME": str(folder)} | changes
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=True
    )
    assert "Warning" not in done.stderr
    return done.stdout


@pytest.mark.slow
def test_a_second_process_traces_no_heavy_program_and_damage_is_mended(tmp_path):
    def fit(**changes):
        return json.loads(run(FIT, tmp_path, **changes))

    value, *_ = fit(JAX_ENABLE_COMPILATION_CACHE="false")
    assert not list(tmp_path.iterdir())
    compiled, loaded = [value, False, True], [value, True, False]
    assert [fit(), fit()] == [compiled, loaded]
    for entry in (tmp_path / "topyro" / "compiled").iterdir():
        entry.write_bytes(entry.read_bytes()[:50])
    assert [fit(), fit()] == [compiled, loaded]


@pytest.mark.parametrize("given", ["by update", "by the environment", "not at all"])
def test_the_cache_keeps_the_options_that_the_user_set(given, tmp_path, monkeypatch):
    seconds, size = "jax_persistent_cache_min_compile_time_secs", "jax_compilation_cache_max_size"
    values = {"jax_compilation_cache_dir": None, "jax_enable_compilation_cache": True}
    values |= {seconds: 5.0, size: 1000} if given == "by update" else {seconds: 1.0, size: -1}
    before = dict(values)
    environment = {"XDG_CACHE_HOME": str(tmp_path)}
    if given == "by the environment":
        environment |= {seconds.upper(): "1", size.upper(): "-1"}
    monkeypatch.setattr(os, "environ", environment)
    # Stand-ins, so that the rest of the suite keeps its own cache.
    config = SimpleNamespace(values=values, update=values.__setitem__)
    monkeypatch.setattr(cache, "jax", SimpleNamespace(config=config))
    monkeypatch.setattr(cache, "_give_to_jax", lambda store: None)
    cache.use_cache.__wrapped__()
    changed = {name for name in values if values[name] != before[name]}
    ours = {seconds, size} if given == "not at all" else set()
    assert changed == {"jax_compilation_cache_dir", *ours}
    cache.our_store().put("key", bytes(2000))
    assert (cache.our_store().get("key") is None) == (given == "by update")
    values["jax_compilation_cache_dir"] = str(tmp_path / "the user's")
    assert cache.our_store() is None


CORRELATED = """
import numpy, topyro
from topyro.compiling import use_cache
from topyro.models.parts.part import _prior_loss
use_cache()
sites = {"covariance_root": numpy.eye(2, dtype="f4"), "prevalence_intercepts": numpy.ones(2, "f4")}
print(_prior_loss(topyro.LogisticNormal().part(2, 0), sites, numpy.ones(5, "f4")))
"""


@pytest.mark.slow
def test_a_loaded_program_may_be_the_first_to_call_lapack(tmp_path):
    assert run(CORRELATED, tmp_path) == run(CORRELATED, tmp_path)
