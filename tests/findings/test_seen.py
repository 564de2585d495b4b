"""Which documents a fit has seen, and which of the others are not independent of them."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from quick_models import quick
from scipy import sparse
from toy_data import labelled_counts

import topyro
from topyro import interpret
from topyro.corpus.counts import check_counts
from topyro.corpus.documents import Corpus
from topyro.corpus.duplicates import find_duplicates
from topyro.evaluation.sample import evidence_warnings
from topyro.inference.records import TrainingRecord
from topyro.inference.results import Fit
from topyro.training.seen import exposure, seen_by

WORDS = np.array([f"w{number}" for number in range(3000)])
ZIPF = 1 / np.arange(1, 3001) / (1 / np.arange(1, 3001)).sum()


def bags(words):
    return check_counts(sparse.csr_array([np.bincount(row, minlength=3000) for row in words]))


def record_of(X, y, groups=None):
    corpus = replace(Corpus.from_counts(X, y), groups=groups)
    return TrainingRecord.of(corpus, find_duplicates(corpus.counts))


def fit_of(X):
    totals = X.sum(axis=0)[None]
    return Fit(
        topics=totals / totals.sum(),
        doc_topic_prior=np.ones(1),
        class_topics=totals.sum(axis=1, keepdims=True),
        seen=record_of(X, np.arange(X.shape[0]) % 2),
    )


def test_documents_are_seen_set_aside_new_or_empty(model, train):
    new, empty = labelled_counts(5, seed=1)[0], sparse.csr_array((1, 60))
    found = exposure(model.result_, check_counts(sparse.vstack([train[0], new, empty])))
    assert found.seen.tolist() == [True] * 400 + [False] * 6
    assert found.new.tolist() == [False] * 400 + [True] * 5 + [False]
    assert np.flatnonzero(found.set_aside).tolist() == model.result_.sample.rows.tolist()


def test_a_near_duplicate_of_a_training_document_is_seen():
    words = np.random.default_rng(0).integers(3000, size=(101, 30))
    words[100, 1:] = words[0, 1:]
    found = exposure(fit_of(bags(words[:50])), bags(words))
    assert np.flatnonzero(found.seen & ~found.trained).tolist() == [100]


@pytest.mark.filterwarnings("error")
def test_documents_are_known_under_a_vocabulary_without_their_rare_words():
    rng = np.random.default_rng(0)
    X = bags(rng.choice(3000, (600, 50), p=ZIPF))
    earlier, kept = fit_of(X[:300]), rng.permutation(1000)
    seen = seen_by(earlier, WORDS, WORDS[kept], Corpus.from_counts(X[:, kept]))
    assert seen.tolist() == [True] * 300 + [False] * 300
    with pytest.warns(topyro.LeakageWarning, match="cannot all be recognised"):
        assert seen_by(earlier, WORDS, WORDS[10:], Corpus.from_counts(X[:, 10:])).all()


def test_authors_ask_for_groups_unless_they_are_given(model):
    rng, authors = np.random.default_rng(0), np.arange(40).repeat(20)
    words, labels = rng.choice(3000, (800, 50), p=ZIPF), authors % 2
    plain = record_of(bags(words), labels)
    words[:, :12] = rng.integers(3000, size=(40, 30))[
        authors[:, None], rng.integers(30, size=(800, 12))
    ]

    def kinds(record):
        return list(map(type, evidence_warnings(replace(model.result_, seen=record), None)))

    assert kinds(record_of(bags(words), labels)) == [topyro.LeakageWarning]
    assert kinds(plain) == kinds(record_of(bags(words), labels, authors)) == []


@pytest.mark.slow
def test_six_form_letters_are_too_few_to_tell():
    rng, letters = np.random.default_rng(0), np.arange(6).repeat(100)
    words = rng.integers(1000, size=(6, 30))[letters]
    words[np.arange(600), rng.integers(30, size=600)] = rng.integers(1000, 3000, size=600)
    with pytest.warns(topyro.FewGroupsWarning, match="follow a template"):
        model = quick("logistic-constrained").fit(bags(words), letters % 2)
    assert model.settings_["n_copies"] == 594
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", topyro.FewGroupsWarning)
        assert interpret.effects(model)["p_value"].isna().all()
