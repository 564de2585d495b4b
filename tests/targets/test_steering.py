"""Covariates, seed words, an earlier model and arrays as priors."""

import numpy as np
import pandas as pd
import pytest
from chance import RISK
from numpy.testing import assert_allclose
from quick_models import quick
from scipy import sparse
from sklearn.base import clone
from toy_data import TOPICS, labelled_counts

import topyro
from topyro import LDA, DirichletRegression, interpret
from topyro.corpus.counts import check_counts
from topyro.corpus.duplicates import fingerprints
from topyro.diagnostics import match_topics

X, Y = labelled_counts()
WORDS = np.array([f"w{i}" for i in range(60)])
SLOPES = np.array([1.0, -1.0, 0.5, 0.0, 0.0, -0.5])


@pytest.fixture(scope="module")
def regressed():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.normal(size=1500), "coin": rng.choice(["h", "t"], 1500)})
    priors = 0.3 * np.exp(np.outer(frame["age"], SLOPES))
    counts = sparse.csr_array([rng.multinomial(80, rng.dirichlet(row) @ TOPICS) for row in priors])
    model = LDA(6, prevalence=DirichletRegression(), random_state=0)
    return model.fit(counts, covariates=frame), counts, frame


def test_the_regression_recovers_simulated_coefficients(regressed):
    model, _, _ = regressed
    order = match_topics(TOPICS, model.components_)
    slopes = model.prevalence_params_["prevalence_coefficients"][order] / model.covariates_.scales
    assert model.covariates_.terms == ["age", "coin[h]", "coin[t]"]
    assert_allclose(slopes[:, 0], SLOPES, atol=0.2)
    assert_allclose(slopes[:, 1], slopes[:, 2], atol=0.2)


def test_effects_are_read_through_topics_that_no_covariate_shaped(regressed):
    model, counts, frame = regressed
    table = interpret.effects(model, counts, frame, "age + coin")
    found = table[table["p_adjusted"] < RISK]
    assert set(found["term"]) == {"age"}
    other = clone(model).fit(counts, covariates=frame[::-1])
    # The topics' overall sizes weigh the words, and so differ in the last digits.
    other_table = interpret.effects(other, counts, frame, "age + coin")
    assert_allclose(other_table["estimate"], table["estimate"], atol=1e-5)
    assert other_table["words"].equals(table["words"])


def test_covariates_move_a_short_document_and_survive_a_file(regressed, tmp_path):
    model, order = regressed[0], match_topics(TOPICS, regressed[0].components_)
    new = pd.DataFrame({"age": [2, -2], "coin": ["h", "h"]})
    model.save(tmp_path / "model.topyro")
    shares = topyro.load(tmp_path / "model.topyro").transform(np.eye(60)[[35, 35]], covariates=new)
    assert shares[0, order[0]] > 5 * shares[1, order[0]]
    with pytest.warns(UserWarning, match="average"):
        model.transform(X)


def test_covariates_are_neither_ignored_nor_assumed():
    with pytest.raises(ValueError, match="Nothing in this model reads covariates"):
        LDA(6).fit(X, covariates=pd.DataFrame({"label": Y}))
    with pytest.raises(ValueError, match="needs the documents' covariates"):
        LDA(6, prevalence=DirichletRegression()).fit(X)


def test_seeded_topics_come_first_in_order_and_carry_their_names():
    seeds = {"fifth": ["W41", "w42", "absent"], "second": ["w10", "w11"]}
    with pytest.warns(UserWarning, match=r"'fifth' are not in the vocabulary: \['absent'\]"):
        model = LDA(6, seed_words=seeds, random_state=0).fit(X, vocabulary=WORDS)
    assert match_topics(TOPICS, model.components_)[[4, 1]].tolist() == [0, 1]
    assert model.components_[0, 40:50].sum() > 0.7
    assert interpret.topic_table(model)["name"][:2].tolist() == ["fifth", "second"]


@pytest.mark.parametrize(
    ("seeds", "message"),
    [
        ({"a": ["absent"]}, "None of the seed words of 'a'"),
        ({str(k): ["w0"] for k in range(7)}, "names 7 topics, but there are 6"),
        ({"a": ["w0"] * 1001}, "limit of 1,000"),
    ],
)
def test_seeds_that_cannot_work_are_refused(seeds, message):
    with pytest.raises(ValueError, match=message):
        LDA(6, seed_words=seeds).fit(X, vocabulary=WORDS)


def test_an_earlier_model_keeps_its_numbers_under_another_vocabulary():
    earlier = LDA(init=TOPICS[::-1], random_state=0).fit(X, vocabulary=WORDS)
    columns = np.random.default_rng(0).permutation(60)[:55]
    later = clone(LDA(init=earlier, random_state=1))
    later.fit(labelled_counts(seed=1)[0][:, columns], vocabulary=WORDS[columns])
    assert match_topics(TOPICS[:, columns], later.components_).tolist() == [5, 4, 3, 2, 1, 0]


def test_topics_that_start_out_equal_come_apart():
    start = np.vstack([TOPICS[:4], *[TOPICS[4:].mean(axis=0)] * 2])
    found = LDA(init=start, random_state=0).fit(X).components_
    assert np.sqrt(TOPICS * found[match_topics(TOPICS, found)]).sum(axis=1).min() > 0.9


def test_arrays_as_priors_pull_the_topics_and_the_proportions():
    alpha = np.array([50, 0.1, 0.1, 0.1, 0.1, 0.1])
    model = LDA(6, doc_topic_prior=alpha, topic_word_prior=1e6 * TOPICS, random_state=0).fit(X)
    assert_allclose(model.components_, TOPICS, atol=1e-3)
    assert_allclose(model.transform(np.zeros((1, 60)))[0], alpha / alpha.sum(), rtol=1e-4)
    with pytest.raises(ValueError, match="topic_word_prior has shape"):
        LDA(6, topic_word_prior=np.ones(59)).fit(X)


def test_documents_whose_labels_shaped_the_earlier_model_are_not_set_aside():
    earlier = quick("logistic-constrained").fit(X, Y, vocabulary=WORDS)
    new, labels = labelled_counts(seed=1)
    both = check_counts(sparse.vstack([X, new], format="csr")[:, ::-1])
    later = quick("logistic-constrained", init=earlier)
    later.fit(both, np.append(Y, labels), vocabulary=WORDS[::-1])
    aside = np.isin(fingerprints(both), later.result_.sample.fingerprints)
    assert not aside[:120].any() and aside[120:].sum() >= 20

    apart = quick("logistic-constrained", init=earlier).fit(new, labels, vocabulary=WORDS)
    with pytest.raises(ValueError, match="they all are training documents"):
        interpret.effects(apart, X, Y)


def test_a_spare_topic_does_not_split_a_seeded_subject():
    rng, subjects = np.random.default_rng(0), np.minimum(np.arange(120) % 8, 2)
    # The first two kinds of document are one subject: both use the seed word w30.
    rows = 0.8 * TOPICS[subjects] + 0.2 * TOPICS[np.where(subjects < 2, 3, 4)]
    counts = np.array([rng.multinomial(60, row) for row in rows])
    model = LDA(6, seed_words={"both": ["w30"]}, random_state=0)
    largest = model.fit_transform(counts, vocabulary=WORDS).argmax(axis=1)
    assert np.array_equal(largest == 0, subjects < 2)
