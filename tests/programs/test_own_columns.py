"""What a program of one's own reads of the documents, and what is checked before it is fitted."""

import warnings
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from numpyro import handlers
from numpyro.infer.util import log_density
from scipy import stats

import topyro
from topyro import models
from topyro.corpus.covariates import Covariates
from topyro.inference.gibbs.own_program import OwnProgram
from topyro.inference.svi.step import Problem
from topyro.models.parts.part import Assigned, Drawn
from topyro.models.programs.checks import check_program

X = np.array([[3, 3], [1, 5], [4, 2]])
FRAME = pd.DataFrame({"forum": ["b", "a", "b"], "replies": [0, 7, 2], "days": [1.0, 2.0, 6.0]})
LDA = topyro.LogisticModel(n_words=2, n_topics=2, n_covariates=4)


def documents(frame=FRAME, labels=None):
    corpus = topyro.Corpus.from_counts(X)
    inputs = Covariates.of(FRAME, 3).inputs(frame, 3, by_name=True)
    return replace(corpus, inputs=inputs, labels=corpus.labels if labels is None else labels)


def shares(model, batch):
    z = models.sample_assignments(batch, models.sample_proportions(model, batch))
    models.sample_words(batch, z, models.sample_topics(model))
    return models.mean_assignments(batch, z)


def poisson(scores):
    return dist.Poisson(jnp.exp(scores[:, 0]))


def replies(model, batch):
    shares(model, batch)
    effects = numpyro.sample("effects", dist.Normal().expand([2]).to_event(1))
    rate = batch.column("days") * jnp.exp(batch.column("forum") @ effects)
    with models.each_document(batch):
        numpyro.sample("replies", dist.Poisson(rate), obs=batch.column("replies"))


def own_y(model, batch):
    rate = 1 + shares(model, batch)[:, 0]
    with models.each_document(batch):
        numpyro.sample("y", dist.Poisson(rate), obs=batch.labels)


COUNTED = replace(LDA, n_classes=2, head=topyro.SoftmaxHead(), response=poisson)
TARGETS = np.array([2, np.nan, 0], "f4")


def test_a_column_comes_as_it_was_given_and_padding_repeats_a_document():
    batch = topyro.as_batch(documents(), n_rows=4, n_slots=4)
    np.testing.assert_array_equal(batch.column("replies"), [0, 7, 2, 0])
    np.testing.assert_array_equal(batch.column("days"), [1, 2, 6, 1])
    np.testing.assert_array_equal(batch.column("forum"), [[0, 1], [1, 0], [0, 1], [0, 1]])
    with pytest.raises(ValueError, match=r"no column 'age'.*'days', 'forum', 'replies'"):
        batch.column("age")


def test_what_is_unknown_is_the_training_average():
    with pytest.warns(topyro.CovariateWarning):
        new = documents(FRAME.assign(forum=["c", "a", "b"], days=[None, 1.0, 1.0]))
    assert_allclose(topyro.as_batch(new).column("forum")[0], [1 / 3, 2 / 3])
    assert_allclose(topyro.as_batch(new).column("days")[0], 3)


@pytest.mark.slow
def test_the_sampler_reads_the_same_columns():
    corpus, effects = documents(), np.array([0.5, -0.25], "f4")
    part = OwnProgram.of(LDA, replies, corpus)
    rows, _ = part.evidence(Drawn({}), Assigned(corpus, X.astype("f4"), 0.0))
    found = jax.jit(part.row_log_likelihood)({"effects": effects}, rows._replace(counts=None))
    rates = FRAME["days"] * np.exp(effects[[1, 0, 1]])
    assert_allclose(found, stats.poisson.logpmf(FRAME["replies"], rates), rtol=1e-4)


@pytest.mark.parametrize("method", [topyro.SVI, topyro.Gibbs])
def test_a_scaled_count_is_refused_by_the_name_of_its_site(method):
    def program(model, batch):
        shares(model, batch)
        with models.each_document(batch):
            numpyro.sample("replies", dist.Poisson(3.0), obs=batch.covariates[:, 2])

    with pytest.raises(ValueError, match=r"'replies' takes whole numbers.*batch\.column"):
        topyro.LDA(2, inference=method(program=program)).fit(X, covariates=FRAME)


def test_a_programs_own_y_skips_documents_without_a_target():
    batch = topyro.as_batch(documents(labels=TARGETS))
    given = {"theta": np.full((3, 2), 0.5), "topics": np.full((2, 2), 0.5)}
    given["z"] = np.full((*batch.words.shape, 2), 0.5)

    def density():
        site = log_density(Problem(COUNTED, 1, own_program=own_y).program, (batch,), {}, given)[1]
        return site["y"]["fn"].log_prob(site["y"]["value"])

    assert_allclose(jax.jit(density)(), np.nan_to_num(stats.poisson.logpmf(TARGETS, 1.5)), 1e-5)


@pytest.mark.parametrize("program, warns", [(own_y, True), (shares, True), (models.program, False)])
def test_a_target_that_prediction_will_not_follow_gets_a_warning(program, warns):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        check_program(COUNTED, program, documents(labels=TARGETS))
    assert (topyro.ProgramWarning in [each.category for each in caught]) == warns


@pytest.mark.slow
def test_a_site_named_y_moves_the_tokens_of_plain_lda():
    """Both topics give every word alike, so only the site moves a token."""

    def program(model, batch):
        mean = 4 * shares(model, batch)[:, 0] - 1.5
        with models.each_document(batch):
            numpyro.sample("y", dist.Normal(mean, 1.5), obs=batch.column("forum")[:, 0])

    def first_topic(batch):
        given = {"topics_concentration": np.ones((2, 2), "f4")}
        with handlers.seed(rng_seed=0), handlers.substitute(data=given):
            return Problem(LDA, 5, own_program=program).traces(batch)[0]["z"]["value"][:, 0, 0]

    moved = jax.jit(first_topic)(topyro.as_batch(documents())) - 0.5
    assert (moved * np.array([-1, 1, -1]) > 0.05).all()
