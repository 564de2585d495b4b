"""Padding, the cache on disk, and life beside joblib."""

import multiprocessing
import os
import pickle
import subprocess
import sys
from types import SimpleNamespace

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from quick_models import quick
from scipy import sparse
from toy_data import labelled_counts

from topyro.corpus import padding
from topyro.inference import runtime
from topyro.inference.runtime import cache

X, Y = labelled_counts()


@given(st.integers(1, 10**7))
def test_padding_wastes_at_most_a_quarter(n_words):
    size = padding.padded_size(n_words)
    assert n_words <= size <= max(1.25 * n_words, 1024)
    assert padding.padded_size(size) == size


@pytest.mark.parametrize("name", ["lda-em", "disc-em", "logistic-constrained", "disc-constrained"])
def test_padding_changes_no_result_and_reaches_no_user(name, monkeypatch, tmp_path):
    # Dropout is drawn for the entries of documents, so both fits draw the same.
    padded = quick(name).fit(X, Y)
    padded.save(tmp_path / "model")
    assert all(1024 not in a.shape for n, a in np.load(tmp_path / "model").items() if "arr" in n)
    assert len(pickle.dumps(padded.result_.topics)) < 2 * 4 * 6 * 60
    assert b"_word_topics" not in pickle.dumps(padded)
    monkeypatch.setattr(padding, "_FEWEST", 0)
    monkeypatch.setattr(padding, "_STEPS_PER_DOUBLING", 10**9)
    exact = quick(name).fit(X, Y)
    assert (exact.result_.word_topics.shape, padded.components_.shape) == ((60, 6), (6, 60))
    assert_allclose(padded.components_, exact.components_, atol=1e-4)
    assert_allclose(padded.transform(X), exact.transform(X), atol=1e-3)


@pytest.mark.parametrize("name", ["logistic-constrained", "disc-constrained"])
def test_another_fold_with_other_words_and_priors_compiles_nothing(name, compilations):
    quick(name, doc_topic_prior=0.3).fit(X, Y).predict(X)
    compilations.clear()
    wider = sparse.hstack([X[:110], X[:110, :7] > 2])
    quick(name, doc_topic_prior=0.4, inference__dropout=0.2).fit(wider, Y[:110]).predict(wider)
    assert compilations == []


FIT = """
import jax, numpy, topyro
jax.numpy.ones(3).sum()  # JAX has already found that there is no cache
hits = []
jax.monitoring.register_event_listener(lambda event, **_: hits.append("cache_hits" in event))
model = topyro.LDA(2, inference=topyro.VariationalEM(max_iter=1, tol=0), random_state=0)
print(model.fit(numpy.eye(4) + 1).components_[0, 0], sum(hits))
"""


@pytest.mark.slow
def test_a_second_process_reads_the_cache_and_survives_damage_to_it(tmp_path):
    def fit(**changes):
        environment = {k: v for k, v in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"}
        environment |= {"XDG_CACHE_HOME": str(tmp_path)} | changes
        done = subprocess.run(
            [sys.executable, "-c", FIT], env=environment, capture_output=True, text=True, check=True
        )
        assert "Warning" not in done.stderr
        return [float(number) for number in done.stdout.split()]

    value, _ = fit(JAX_ENABLE_COMPILATION_CACHE="false")
    assert not list(tmp_path.rglob("*-cache"))
    assert fit() == [value, 0]
    assert fit()[1] > 0
    for entry in tmp_path.rglob("*-cache"):
        entry.write_bytes(entry.read_bytes()[:50])
    assert fit() == [value, 0]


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
    # A stand-in, so that the rest of the suite keeps its own cache.
    config = SimpleNamespace(values=before, update=values.__setitem__)
    monkeypatch.setattr(cache, "jax", SimpleNamespace(config=config))
    cache.use_cache.__wrapped__()
    changed = {name for name in values if values[name] != before[name]}
    ours = {seconds, size} if given == "not at all" else set()
    assert changed == {"jax_compilation_cache_dir", *ours}


def test_the_cache_is_used_only_where_it_is_private(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    folder = cache.private_folder()
    assert folder.stat().st_mode & 0o077 == 0
    folder.chmod(0o777)
    assert cache.private_folder() is None
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    assert cache.private_folder() is None


def threads_and_processes():
    with runtime.running():
        return runtime.current().n_jobs, set(runtime.thread_map(lambda _: os.getpid(), range(4)))


def test_jobs_of_joblib_share_the_cores_and_our_threads_stay_at_home(monkeypatch):
    monkeypatch.setattr(runtime.settings, "_n_cores", lambda: 4)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with joblib.parallel_config(backend="loky", n_jobs=2):
        assert threads_and_processes() == (4, {os.getpid()})
    jobs = [joblib.delayed(threads_and_processes)()] * 2
    assert [n for n, _ in joblib.Parallel(2, backend="threading")(jobs)] == [1, 1]


def predict_in_child(model, pipe):
    try:
        model.transform(X)
    except RuntimeError as error:
        pipe.send(str(error))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_says_why_it_cannot_work():
    context, model = multiprocessing.get_context("fork"), quick("lda-em").fit(X)
    here, there = context.Pipe()
    child = context.Process(target=predict_in_child, args=(model, there))
    child.start()
    try:
        assert here.poll(30)
        assert "spawn" in here.recv()
    finally:
        child.kill()
        child.join()
