"""Every part's sites, and a user's own, reach ArviZ under their names and follow their topics."""

from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from scipy import stats

import topyro
from topyro import models
from topyro.corpus.batches import as_batch
from topyro.diagnostics import to_arviz
from topyro.diagnostics.chain_alignment import aligned_posterior
from topyro.diagnostics.label_likelihood import fit_at
from topyro.diagnostics.posterior.mixing import posterior_doubts
from topyro.diagnostics.renumbering import variable_axes
from topyro.inference.prediction import predict
from topyro.inference.results import Posterior
from topyro.models.parts import logit_covariance
from topyro.models.programs.axes import program_axes

pytestmark = pytest.mark.filterwarnings("ignore::topyro.exceptions.ConvergenceWarning")

RNG = np.random.default_rng(0)
TOPICS = np.kron(np.eye(4), np.full(5, 0.2)) * 0.96 + 0.002
SHARES = RNG.dirichlet(np.full(4, 0.4), 60)
X = RNG.multinomial(30, SHARES @ TOPICS)
# Four columns and four topics, so that no length gives an axis away.
FRAME = pd.DataFrame({"rating": SHARES[:, 0], "author": RNG.choice(["al", "bo", "cy"], 60)})
WORDS = [f"w{number}" for number in range(20)]
GUIDE = {"posterior": True, "n_epochs": 3, "n_draws": 8}


def dimensions(data):
    return {name: values.dims[2:] for name, values in data.posterior.data_vars.items()}


def ratings(model, batch, pinned=False):
    z = models.sample_assignments(batch, models.sample_proportions(model, batch))
    models.sample_words(batch, z, models.sample_topics(model))
    rating, author = batch.covariates[:, 0], batch.covariates[:, 1:]
    slopes = numpyro.sample("slopes", dist.Normal(0, 3).expand([model.n_topics]).to_event(1))
    with numpyro.plate("author", author.shape[1]):
        effects = numpyro.sample("effects", dist.Normal())
    shares = models.mean_assignments(batch, z)
    mean = jnp.dot(shares, slopes) + jnp.dot(author, effects) + pinned * shares[:, 0]
    with models.each_document(batch):
        numpyro.sample("rating", dist.Normal(mean, 0.5), obs=rating)


def pinned_ratings(model, batch):
    ratings(model, batch, pinned=True)


def test_a_programs_axes_come_from_growth_plates_and_event_dims():
    def program(model, batch):
        ratings(model, batch)
        by_column = dist.Normal().expand((batch.covariates.shape[1], model.n_topics, 4)).to_event()
        numpyro.sample("table", by_column, infer={"event_dims": ["season"]})

    model = topyro.LogisticModel(n_words=20, n_topics=4, n_covariates=4)
    corpus = topyro.Corpus.without_labels(X[:1], {"covariates": np.zeros((1, 4), "f4")})
    axes = program_axes(
        model, program, as_batch(topyro.Corpus.from_counts(X[:1]))._replace(inputs=corpus.inputs)
    )
    assert axes["slopes"] == ["topic"] and axes["effects"] == ["author"]
    assert axes["table"] == ["covariate", "topic", "season"]


def test_built_in_sites_have_no_unnamed_axis():
    model = topyro.LogisticModel(
        n_words=4,
        n_topics=4,
        n_classes=4,
        n_covariates=4,
        head=topyro.GaussianMixtureHead(4),
        response=topyro.Ordinal(),
        prevalence=topyro.DirichletRegression(),
    )
    axes = variable_axes(model)
    assert axes["prevalence_coefficients"] == ["topic", "covariate"]
    assert axes["class_centres"] == ["score", "centre", "topic"] and axes["cut_points"] == ["cut"]


def two_chains(model, sites, second):
    """A fit with these sites, whose second chain has the draws `second`."""
    first = {"topics": TOPICS.astype("f4")} | sites
    draws = {name: np.stack([[first[name]] * 4, [second[name]] * 4]) for name in first}
    posterior = Posterior(draws, np.arange(20), {}, "mcmc")
    alpha = model.document_prior
    return topyro.Fit(
        topics=TOPICS, doc_topic_prior=alpha, prevalence_params=sites, posterior=posterior
    )


@pytest.mark.slow
def test_a_covariance_and_coefficients_follow_their_topics():
    prevalence, order = topyro.LogisticNormal(), [2, 0, 3, 1]
    model = topyro.LogisticModel(n_words=20, n_topics=4, n_covariates=2, prevalence=prevalence)
    factor = RNG.normal(size=(4, 9))
    covariance = (factor @ factor.T).astype("f4")
    sites = {
        "prevalence_coefficients": RNG.normal(size=(4, 2)).astype("f4"),
        "prevalence_intercepts": RNG.normal(size=4).astype("f4"),
    }
    second = {name: value[order] for name, value in (sites | {"topics": TOPICS}).items()}
    sites["covariance_root"] = np.linalg.cholesky(covariance)
    second["covariance_root"] = np.linalg.cholesky(covariance[np.ix_(order, order)])
    fit = two_chains(model, sites, second)
    for draws in aligned_posterior(model, fit, fit.posterior).draws.values():
        np.testing.assert_allclose(draws[1], draws[0], atol=1e-4)
    centring = np.eye(4) - 1 / 4
    found = to_arviz(model, fit).posterior["logit_covariance"][1, 0]
    np.testing.assert_allclose(found, centring @ covariance @ centring, atol=1e-4)


def test_a_prevalence_that_treats_topics_unequally_is_left_alone():
    def first_topic(covariates, n_topics):
        return covariates[:, :1] * numpyro.sample("slope", dist.Normal()) * np.eye(n_topics)[0]

    model = topyro.LogisticModel(n_words=20, n_topics=4, n_covariates=2, prevalence=first_topic)
    sites = {"slope": np.float32(2)}
    fit = two_chains(model, sites, sites | {"topics": TOPICS[::-1]})
    with pytest.warns(UserWarning, match="prevalence treats topics unequally"):
        aligned = aligned_posterior(model, fit, fit.posterior)
    np.testing.assert_allclose(aligned.draws["topics"][1, 0], TOPICS[::-1])


def test_chains_that_disagree_on_a_coefficient_warn_of_it():
    prevalence = topyro.DirichletRegression()
    model = topyro.LogisticModel(n_words=20, n_topics=4, n_covariates=2, prevalence=prevalence)
    sites = {"prevalence_coefficients": np.zeros((4, 2)), "prevalence_intercepts": np.zeros(4)}
    fit = two_chains(model, sites, sites | {"topics": TOPICS})
    draws = {name: RNG.normal(size=(2, 400, *value.shape)) for name, value in sites.items()}
    assert not list(
        posterior_doubts(model, replace(fit, posterior=replace(fit.posterior, draws=draws)))
    )
    draws["prevalence_coefficients"][1, :, 3, 1] += 3
    (doubt,) = posterior_doubts(model, replace(fit, posterior=replace(fit.posterior, draws=draws)))
    assert "1 of 2 quantities" in doubt and "prevalence_coefficients" in doubt


@pytest.mark.parametrize("planted", [0.0, 0.6, -0.5])
@pytest.mark.parametrize("seed", range(5))
def test_correlations_undo_the_centring(planted, seed):
    truth, spreads = np.eye(8), np.random.default_rng(seed).uniform(0.7, 2, 8)
    truth[0, 1] = truth[1, 0] = planted
    root = np.linalg.cholesky(truth * np.outer(spreads, spreads))
    found = logit_covariance.amount_correlations(logit_covariance.centred_covariance(root[None]))
    np.testing.assert_allclose(found[0], truth, atol=0.04)


def test_a_guides_covariance_has_the_spread_of_a_sample_covariance():
    root = np.linalg.cholesky(np.eye(4) + 0.5)
    truth = logit_covariance.centred_covariance(root)
    drawn = logit_covariance.centred_covariance(logit_covariance.draw_roots(RNG, root, 400, 4000))
    np.testing.assert_allclose(drawn.mean(axis=0), truth, atol=0.005)
    spread = np.sqrt((truth**2 + np.outer(truth.diagonal(), truth.diagonal())) / 400)
    np.testing.assert_allclose(drawn.std(axis=0), spread, rtol=0.08)


@pytest.mark.slow
def test_svi_exports_correlations_content_and_a_number():
    y = 100 + 20 * SHARES[:, 0]
    model = topyro.SupervisedLDA(
        4,
        prevalence=topyro.LogisticNormal(),
        content="author",
        inference=topyro.SVI(**GUIDE),
        random_state=0,
    ).fit(X, y, covariates=FRAME, vocabulary=WORDS)
    data = model.to_arviz(X[:9], y[:9], covariates=FRAME[:9], words=["w7", "w2"])
    assert dimensions(data) == {
        "topics": ("topic", "word"),
        "prevalence_coefficients": ("topic", "covariate"),
        "prevalence_intercepts": ("topic",),
        "logit_covariance": ("topic", "other_topic"),
        "topic_correlations": ("topic", "other_topic"),
        "content_coefficients": ("level", "topic", "word"),
        "content_intercepts": ("level", "word"),
        "class_weights": ("score", "topic"),
        "class_intercepts": ("score",),
        "noise_scale": (),
    }
    posterior, fit = data.posterior, model.result_
    assert all(values.std("draw").max() > 0 for values in posterior.data_vars.values())
    assert posterior["covariate"].to_numpy().tolist() == model.covariates_.terms
    drawn = posterior["content_coefficients"].sel(level="bo", word="w2")
    np.testing.assert_equal(
        drawn.to_numpy(), fit.posterior.draws["content_coefficients"][:, :, 1, :, 2]
    )

    at_draw, (centre, unit) = fit_at(fit, fit.posterior, (0, 5)), model.target_scale_
    documents = model._reading(X[:9], None, FRAME[:9]).corpus
    means = (
        centre
        + unit
        * predict(model.model_, at_draw, documents.counts, None, documents.inputs).logits[:, 0]
    )
    expected = stats.norm.logpdf(y[:9], means, unit * at_draw.head_params["noise_scale"])
    np.testing.assert_allclose(data.log_likelihood["label"][0, 5], expected, atol=1e-3)
    np.testing.assert_allclose(data.observed_data["label"], y[:9], rtol=1e-6)
    assert abs(data.posterior_predictive["label"].mean() - y.mean()) < 2 * y.std()


@pytest.mark.slow
def test_tags_are_scored_by_the_row():
    tags = (SHARES[:, :3] > 0.3).astype(int)
    method = topyro.Gibbs(n_chains=2, n_burn_in=5, n_draws=4)
    model = topyro.LogisticLDA(4, inference=method, random_state=0)
    data = model.fit(X, tags).to_arviz()
    assert data.log_likelihood["label"].dims[2:] == ("document",)
    assert data.posterior_predictive["label"].dims[2:] == ("document", "class")
    np.testing.assert_equal(data.observed_data["label"].to_numpy(), tags)


@pytest.mark.slow
def test_a_programs_sites_keep_their_names_under_svi_gibbs_and_saving(tmp_path):
    model = topyro.LDA(4, inference=topyro.SVI(program=ratings, **GUIDE), random_state=0)
    model.fit(X, covariates=FRAME).save(tmp_path / "model")
    sampled = model.sample_posterior(X, covariates=FRAME, n_draws=4, max_sweeps=8)
    for each in (model, topyro.load(tmp_path / "model"), sampled):
        data = each.to_arviz()
        assert dimensions(data) == {
            "topics": ("topic", "word"),
            "slopes": ("topic",),
            "effects": ("author",),
        }
        assert data.posterior["author"].to_numpy().tolist() == ["al", "bo", "cy"]
    with pytest.raises(ValueError, match="3 entries along 'author'"):
        model.to_arviz(coords={"author": ["al"]})

    fit = sampled.result_
    reversed_ = replace(fit, topics=fit.topics[::-1])
    slopes = aligned_posterior(sampled.model_, reversed_, fit.posterior).draws["slopes"]
    np.testing.assert_equal(slopes[0], fit.posterior.draws["slopes"][0, :, ::-1])


@pytest.mark.slow
def test_a_program_that_treats_topics_unequally_is_left_alone():
    method = topyro.Gibbs(program=pinned_ratings, n_burn_in=2, n_draws=2)
    model = topyro.LDA(4, inference=method, random_state=0).fit(X, covariates=FRAME)
    fit = replace(model.result_, topics=model.components_[::-1])
    with pytest.warns(UserWarning, match="program treats topics unequally"):
        aligned_posterior(model.model_, fit, fit.posterior)


@pytest.mark.parametrize("n_draws, of_modes", [(400, True), (10, False)])
def test_the_warning_tells_another_mode_from_a_short_run(n_draws, of_modes):
    model, concentration = topyro.LogisticModel(n_words=20, n_topics=4), 1 + 500 * TOPICS
    gammas = RNG.gamma(concentration, size=(2, n_draws, 4, 20))
    gammas[1, :, 2, 10] *= 3
    draws = {"topics": gammas / gammas.sum(axis=-1, keepdims=True)}
    posterior = Posterior(draws, np.arange(20), {}, "mcmc")
    fit = topyro.Fit(topics=TOPICS, doc_topic_prior=model.document_prior, posterior=posterior)
    (doubt,) = posterior_doubts(model, fit, "Run on.")
    assert ("different modes of topics [2]" in doubt) == of_modes != ("Run on." in doubt)
