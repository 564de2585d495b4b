"""The rules of docs/guarantees.md, for every model and method."""

import pickle
import subprocess
import sys
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from quick_models import QUICK, quick
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from toy_data import N_WORDS, labelled_counts

from topyro import LDA, DiscLDA, LogisticLDA, VariationalEM
from topyro.corpus.counts import check_counts

X, Y = labelled_counts()
NEW, NEW_Y = labelled_counts(40, seed=1)
every_model = pytest.mark.parametrize("name", QUICK)
each_estimator = pytest.mark.parametrize("name", ["lda-em", "logistic-published", "disc-em"])


@cache
def fitted(name):
    return quick(name).fit(X, Y)


def outputs(model, documents):
    methods = [m for m in ("transform", "predict_proba") if hasattr(model, m)]
    return np.hstack([getattr(model, method)(documents) for method in methods])


@every_model
def test_the_fit_is_a_good_one(name):
    model = fitted(name)
    assert_allclose(model.components_.sum(axis=1), 1, rtol=1e-5)
    assert model.transform(NEW).shape == (40, len(model.components_))
    assert model.n_iter_ == len(model.history_) > 0
    predicted = model.transform(NEW) @ model.components_
    assert (NEW.toarray() * np.log(predicted * N_WORDS)).sum() / NEW.sum() > 0.3
    if hasattr(model, "predict"):
        assert model.score(NEW, NEW_Y) > 0.8


@every_model
def test_rule_1_an_empty_document_keeps_its_row_and_gets_the_prior(name):
    model = fitted(name)
    documents = sparse.vstack([NEW[:1], sparse.csr_array((1, N_WORDS)), NEW[1:2]])
    assert_allclose(outputs(model, documents)[[0, 2]], outputs(model, NEW[:2]), atol=1e-4)
    prior = model.doc_topic_prior_ / model.doc_topic_prior_.sum()
    if isinstance(model, DiscLDA):
        prior = model.class_prior_ @ (model.transform_matrix_ @ prior)
    assert_allclose(model.transform(documents)[1], prior, atol=1e-6)
    if hasattr(model, "predict"):
        assert_allclose(model.predict_proba(documents)[1], 1 / 3, atol=1e-6)


@every_model
@settings(max_examples=5)
@given(rows=st.lists(st.integers(0, 39), min_size=1, max_size=60))
def test_rule_2_a_result_depends_on_the_document_alone(name, rows):
    model = fitted(name)
    before = pickle.dumps(model)
    assert_allclose(outputs(model, NEW[rows]), outputs(model, NEW)[rows], atol=1e-4)
    assert pickle.dumps(model) == before


@every_model
def test_rules_3_and_7_a_seed_repeats_the_fit_and_fit_transform_sees_no_label(name):
    again = quick(name)
    assert_array_equal(again.fit_transform(X, Y), fitted(name).transform(X))
    assert_array_equal(again.components_, fitted(name).components_)


@each_estimator
def test_rule_7_another_seed_gives_another_fit(name):
    other = quick(name, random_state=1).fit(X, Y)
    # The collapsed passes draw no random numbers.
    assert np.allclose(other.components_, fitted(name).components_) == (name == "lda-collapsed")


def messy(counts):
    """Each count split in two, with stored zeros, and indices in descending order."""
    rows = [np.flatnonzero(row)[::-1] for row in counts]
    indices = np.concatenate([np.r_[r, r, 0] for r in rows])
    data = np.concatenate(
        [np.r_[c[r] - 1, np.ones(len(r)), 0] for c, r in zip(counts, rows, strict=True)]
    )
    indptr = np.r_[0, np.cumsum([2 * len(r) + 1 for r in rows])]
    return sparse.csr_matrix((data, indices, indptr), counts.shape)


SPARSE_FORMATS = ("csr", "csc", "coo", "lil", "dok", "bsr", "dia")
FORMS = [
    *(getattr(sparse, f"{f}_{kind}") for f in SPARSE_FORMATS for kind in ("array", "matrix")),
    *(lambda a, t=t: a.astype(t) for t in ("u1", "i8", "f2", "f4", ">f8", object)),
    lambda a: pd.DataFrame(a).astype(pd.SparseDtype(int, 0)),
    lambda a: pd.DataFrame(a).astype("Int64"),
    pd.DataFrame,
    np.ndarray.tolist,
    messy,
]  # fmt: skip


@pytest.mark.parametrize("form", FORMS)
def test_rule_4_every_form_of_counts_reads_alike_and_is_left_alone(form):
    dense = NEW[:8].toarray()
    given_ = form(dense)
    # A DataFrame's pickle also holds caches, which merely reading it fills.
    snapshot = pd.DataFrame.to_string if isinstance(given_, pd.DataFrame) else pickle.dumps
    before = snapshot(given_)
    counts = check_counts(given_)
    assert_array_equal(counts.toarray(), dense)
    assert counts.has_canonical_format and counts.data.all()
    assert snapshot(given_) == before


def test_rule_4_duplicates_of_a_narrow_type_do_not_wrap_round():
    counts = sparse.coo_array((np.array([200, 200], "u1"), ([0, 0], [1, 1])), shape=(1, 2))
    assert check_counts(counts)[0, 1] == 400


def with_cell(value):
    dense = X.toarray().astype(float)
    dense[3, 5] = value
    return dense


BAD_INPUT = [
    (with_cell(-1), Y, "Negative.*row 3, column 5"),
    (with_cell(np.nan), Y, "NaN.*row 3, column 5"),
    (with_cell(np.inf), Y, "infinity"),
    (with_cell(1e30), Y, "Scale the counts down"),
    (["some text"] * 120, Y, "strings.*CountVectorizer"),
    (pd.Series(["some text"] * 120), Y, "strings.*CountVectorizer"),
    (X * 0, Y, "Every document is empty"),
    (X, ["art"] * 120, "one class"),
    (X, np.linspace(0, 1, 120), "continuous"),
    (X, ["a", 1] * 60, "mixes strings"),
    (X, [0, 1, np.nan] * 40, "unlabelled="),
    (X, Y[:-1], "120 rows but y has 119"),
]


@pytest.mark.parametrize("name", ["logistic-published", "disc-em"])
@pytest.mark.parametrize(("documents", "labels", "message"), BAD_INPUT)
def test_rule_5_bad_input_is_named_and_the_old_fit_stays(name, documents, labels, message):
    model = fitted(name)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.fit(documents, labels)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("tags", [np.eye(3)[np.arange(120) % 3], [["a"], ["a", "b"]] * 60])
def test_rule_5_disc_lda_refuses_tags(tags):
    with pytest.raises(ValueError, match="multi-label"):
        quick("disc-em").fit(X, tags)


@each_estimator
def test_rule_5_a_wrong_width_is_named(name):
    with pytest.raises(ValueError, match=r"59 features.*60.*vocabulary"):
        fitted(name).transform(NEW[:, 1:])


def test_rule_5_fractional_counts_are_used_as_they_are():
    model = LDA(1, topic_word_prior=1e-8).fit([[0.25, 0.5], [0.25, 0.0]])
    assert_allclose(model.components_, [[0.5, 0.5]], rtol=1e-5)


@pytest.mark.parametrize("classes", [[-1, 0, 7], [-1.0, 2.0, 3.0], ["-1", "NA", "None"]])
def test_rule_6_labels_come_back_as_given(classes):
    names = dict(zip(["art", "law", "sea"], classes, strict=True))
    model = quick("disc-em").fit(X, [names[label] for label in Y])
    assert model.classes_.tolist() == classes
    assert model.predict(NEW).tolist() == [names[label] for label in fitted("disc-em").predict(NEW)]


def test_rule_6_booleans_and_unlabelled_documents():
    assert quick("disc-em").fit(X, Y == "art").predict(NEW).dtype == bool
    codes = np.where(np.arange(120) % 2, -1, np.unique(Y, return_inverse=True)[1])
    assert quick("disc-em", unlabelled=-1).fit(X, codes).classes_.tolist() == [0, 1, 2]
    for marker in (None, np.nan, pd.NA):
        labels = [marker if row % 2 else label for row, label in enumerate(Y)]
        assert quick("disc-em").fit(X, labels).classes_.tolist() == ["art", "law", "sea"]


@pytest.mark.parametrize("name", [n for n in QUICK if "gibbs" not in n and n != "disc-published"])
def test_rule_8_tiny_priors_and_a_million_tokens_give_no_nan(name):
    documents = sparse.vstack([X[:-1], X[[-1]] * (1e6 // X[[-1]].sum())])
    model = quick(name, doc_topic_prior=1e-4, topic_word_prior=1e-4).fit(documents, Y)
    assert np.isfinite(model.components_).all()
    assert np.isfinite(outputs(model, documents)).all()


def test_rule_8_a_state_that_is_not_finite_raises():
    def broken_head(assignment, n_classes):
        return assignment[:, :n_classes] * np.nan

    with pytest.raises(FloatingPointError, match="nan"):
        quick("logistic-em", head=broken_head).fit(X, Y)


def test_rule_8_an_unfinished_or_collapsed_fit_warns():
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        LDA(6, inference=VariationalEM(max_iter=2)).fit(X)
    with pytest.warns(ConvergenceWarning, match="collapsed"):
        quick("disc-em").fit(X[[0] * 120], Y)
    with warnings.catch_warnings(action="error"):
        LogisticLDA.as_published(6, random_state=0).fit(X, Y)


def test_rule_9_memory_follows_the_non_zero_counts():
    rng, size = np.random.default_rng(0), 20_000
    rows = np.r_[np.repeat(np.arange(size), 5), np.zeros(size, int)]
    words = np.r_[rng.integers(size, size=5 * size), np.arange(size)]
    documents = sparse.coo_array((np.ones(len(rows)), (rows, words)))
    tracemalloc.start()
    LDA(2, inference=VariationalEM(max_iter=1, tol=0)).fit_transform(documents)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < size * size * 4 / 20


@pytest.mark.parametrize("model", [LDA(10**6), LogisticLDA(10**6), DiscLDA(10**6, 1)])
def test_rule_9_a_request_past_the_limit_is_refused_at_once(model, compilations):
    with pytest.raises(ValueError, match=r"past the limit.*about [\d,]+ GB"):
        model.fit(sparse.eye_array(4, 10**5), [0, 1, 0, 1])
    assert compilations == []


def test_rule_10_importing_changes_nothing_global():
    program = """
import os, sys, warnings
import jax, numpyro, optax, sklearn.base
def state():
    return dict(os.environ), dict(jax.config.values), list(warnings.filters)
before = state()
import topyro
assert state() == before
assert not {"arviz", "matplotlib"} & set(sys.modules)
jax.config.update("jax_num_cpu_devices", 3)  # Raises if a backend has been started.
assert jax.device_count("cpu") == 3
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)


@each_estimator
def test_predictions_from_several_threads_agree(name):
    model = fitted(name)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda row: outputs(model, NEW[[row]]), range(40)))
    assert_allclose(np.vstack(results), outputs(model, NEW), atol=1e-4)
