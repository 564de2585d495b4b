"""The hand-written kernels against NumPyro's own ELBO of each program and its guide."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpyro import handlers
from numpyro.infer import Trace_ELBO
from numpyro.infer.util import log_density
from scipy.special import digamma, gammaln, softmax
from scipy.stats import dirichlet
from toy_data import N_TOPICS, N_WORDS, TOPICS, labelled_counts

import topyro
from topyro import models
from topyro.inference.passes import Pass
from topyro.inference.runtime.workers import Threads
from topyro.kernels.variational import mean_field

RNG = np.random.default_rng(0)
PRIOR = 0.7
COMMON = {"n_words": N_WORDS, "doc_topic_prior": PRIOR, "topic_word_prior": 0.3}
LOGISTIC = partial(topyro.LogisticModel, n_topics=N_TOPICS, **COMMON)
DISC = partial(topyro.DiscModel, n_classes=3, n_class_topics=1, n_shared_topics=3, **COMMON)
DENSE = RNG.dirichlet(np.ones(N_TOPICS), (3, 4)).swapaxes(1, 2) * (1 - np.eye(N_TOPICS, 4))
MODELS = {
    "lda": LOGISTIC(),
    "logistic": LOGISTIC(n_classes=3, head=topyro.UnitSphereHead(), label_weight="length"),
    "disc": DISC(),
    "disc with any T": DISC(
        topic_transform=topyro.FixedTransform(DENSE / DENSE.sum(axis=1, keepdims=True))
    ),
}
HEAD = {"class_centres": RNG.normal(size=(3, N_TOPICS)).astype("f4")}
PARAMS = {
    "topics_concentration": (100 * TOPICS + RNG.random(TOPICS.shape)).astype("f4"),
    "class_centres_loc": HEAD["class_centres"],
    "class_prior": np.array([0.5, 0.3, 0.2], "f4"),
}
FITTED = PARAMS["topics_concentration"] / PARAMS["topics_concentration"].sum(axis=1)[:, None]
GLOBAL_SITES = {"topics", "class_centres"}
KEYS = jax.random.split(jax.random.key(0), 400)


def awkward_corpus():
    """Uneven weights, a missing label, an empty document and one that fills two rows."""
    X, y = labelled_counts(8)
    X = X.toarray()
    X[1], X[2] = 0, X[2] + 1
    y = np.where(np.arange(8) == 3, "?", y)
    return topyro.Corpus.from_counts(X, y, sample_weight=np.linspace(0.5, 2, 8), unlabelled="?")


CORPUS = awkward_corpus()
BATCH = topyro.as_batch(CORPUS, n_rows=12, n_slots=10)
each_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


def by_hand(model, n_steps):
    """The bound that variational EM reports, and the documents that it covers."""
    prior = np.full(model.n_source_topics, PRIOR, "f4")
    if isinstance(model, topyro.DiscModel):
        known = CORPUS.take(CORPUS.labelled)
        found = Pass(Threads(), known, n_steps)(
            FITTED.T, mean_field.DirichletPrior(prior), None, model.assignment.initial_map
        )
        label_term = known.weights @ np.log(PARAMS["class_prior"])[known.labels]
        return found.bound + label_term, found.topic_counts, known.weights
    labels = None if model.head is None else model.labels(HEAD)
    found = Pass(Threads(), CORPUS, n_steps)(
        FITTED.T, mean_field.DirichletPrior(prior), labels, model.assignment.initial_map
    )
    return found.bound, found.topic_counts, CORPUS.weights


def elbo(model, guide, key, params=PARAMS):
    """The terms of the documents, for that is what the hand-written bound holds."""
    terms = Trace_ELBO(sum_sites=False).loss(key, params, models.program, guide, model, BATCH)
    return -sum(value for name, value in terms.items() if name not in GLOBAL_SITES)


@each_model
def test_the_bound_is_the_elbo_where_gamma_satisfies_eq_7_and_in_the_mean_elsewhere(
    model, monkeypatch
):
    @jax.jit
    def elbos(shift):
        def shifted(self, batch, prior, counts):
            models.guide_proportions(batch, prior.alpha + counts + shift)

        monkeypatch.setattr(type(model.proportions), "guide", shifted)
        return jax.lax.map(partial(elbo, model, partial(models.guide, n_steps=3)), KEYS)

    bound, counts, weights = by_hand(model, n_steps=3)
    np.testing.assert_allclose(elbos(np.zeros(counts.shape[1], "f4")), bound, rtol=1e-5)

    # Away from eq. 7, the bound falls by the divergence from the Dirichlet that satisfies it.
    shift = np.linspace(0, 3, counts.shape[1], dtype="f4")
    best = PRIOR + counts.astype(float)
    gamma = best + shift
    log_theta = digamma(gamma) - digamma(gamma.sum(axis=1, keepdims=True))
    log_beta = lambda a: gammaln(a).sum(axis=1) - gammaln(a.sum(axis=1))  # noqa: E731
    loss = weights @ (log_theta @ shift + log_beta(best) - log_beta(gamma))
    draws = np.asarray(elbos(shift), float)
    error = draws.std() / np.sqrt(len(draws))
    assert abs(draws.mean() - (bound - loss)) < 4 * error
    assert loss > 20 * error


@each_model
def test_the_gradient_in_the_local_logits_vanishes_at_the_fixed_point(model, monkeypatch):
    """theta follows z by eq. 7, so that this is the gradient of the ELBO without noise."""

    @jax.jit
    def gradient(n_steps):
        def objective(nudge):
            def nudged(model, batch, entry_topics, *head, **options):
                state = models.fit_documents(model, batch, entry_topics, *head, **options)
                tilted = entry_topics * jnp.exp(nudge)
                counts = mean_field.count_topics(batch, tilted, state.factor)
                return state._replace(topic_counts=counts)

            def assignments(batch, entry_topics, log_factor, simulate):
                return models.guide_assignments(batch, entry_topics * jnp.exp(nudge), log_factor)

            monkeypatch.setattr("topyro.models.programs.guides.fit_documents", nudged)
            monkeypatch.setattr("topyro.models.programs.guides.guide_assignments", assignments)
            return elbo(model, partial(models.guide, n_steps=n_steps), KEYS[0])

        with handlers.substitute(substitute_fn=theta_at_its_mean):
            return jax.grad(objective)(jnp.zeros((*BATCH.words.shape, model.n_source_topics)))

    assert np.abs(gradient(1)).max() > 0.1
    assert np.abs(gradient(500)).max() < 1e-4


def theta_at_its_mean(site):
    if site["name"] == "theta" and site["value"] is None:
        return site["fn"].mean
    return None


@pytest.mark.parametrize(
    ("head", "label_weight", "params"),
    [
        (topyro.UnitSphereHead(), "length", HEAD),
        (
            topyro.SoftmaxHead(power=0.5),
            3.0,
            {"class_weights": 3 * HEAD["class_centres"], "class_intercepts": np.arange(3.0)},
        ),
    ],
)
def test_the_label_term_of_eq_10_is_the_gradient_of_the_programs_density(
    head, label_weight, params
):
    model = LOGISTIC(n_classes=3, head=head, label_weight=label_weight)
    z = softmax(np.random.default_rng(1).normal(size=(*BATCH.words.shape, N_TOPICS)), axis=-1)
    values = params | {"topics": FITTED, "theta": np.full((10, N_TOPICS), 1 / N_TOPICS)}

    @jax.jit
    def both(batch, z):
        def density(z, model):
            return log_density(models.logistic_program, (model, batch), {}, values | {"z": z})[0]

        counts = batch.sum_rows((batch.counts[..., None] * z).sum(axis=1))
        term = model.labels(params).term(batch, mean_field.mean_assignment(counts))
        return jax.grad(density)(z, model) - jax.grad(density)(z, MODELS["lda"]), term

    from_the_label, term = jax.device_get(both(BATCH, z))
    tokens = BATCH.counts * BATCH.weights[BATCH.owner, None]
    expected = tokens[..., None] * term[BATCH.owner, None]
    assert np.abs(expected).max() > 0.3
    np.testing.assert_allclose(from_the_label, expected, atol=1e-4)


def test_a_posterior_guide_gives_the_closed_form_terms_of_its_dirichlets():
    model = DISC(topic_transform=topyro.DirichletTransform(concentration=3.0))
    columns = 1 + 5 * np.random.default_rng(2).random((3, 4, N_TOPICS), "f4")
    params = PARAMS | {"transform_columns_concentration": columns}
    guide = partial(models.disc_guide, posterior=True, n_steps=1)
    loss = partial(Trace_ELBO(sum_sites=False).loss, KEYS[0], params, models.disc_program, guide)
    terms = jax.jit(lambda batch: loss(model, batch))(BATCH)
    priors = {
        "topics": np.full(TOPICS.shape, 0.3),
        "transform_columns": model.topic_transform.pseudo_counts(model.blocks.dense()).mT,
    }
    for name, prior in priors.items():
        rows = params[f"{name}_concentration"].reshape(-1, prior.shape[-1]).astype(float)
        divergence = 0.0
        for q, p in zip(rows, prior.reshape(rows.shape).astype(float), strict=True):
            log_prior = gammaln(p.sum()) - gammaln(p).sum()
            log_prior += (p - 1) @ (digamma(q) - digamma(q.sum()))
            divergence -= log_prior + dirichlet(q).entropy()
        assert terms[name] == pytest.approx(divergence, rel=1e-4)
