"""Padding, and life beside joblib."""

import multiprocessing
import os
import pickle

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
