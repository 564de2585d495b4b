"""What each part adds to the program that NUTS samples, against SciPy in float64."""

from dataclasses import replace

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpyro.infer.util import log_density
from scipy import stats
from scipy.linalg import helmert
from scipy.special import log_softmax

import topyro
from topyro.corpus.passages import Passages, with_passages
from topyro.models.parts.content import RATE, ContentFactor
from topyro.models.parts.emissions import TopicPrior
from topyro.models.parts.passages import PassagePrior
from topyro.models.programs.marginal import marginal_program

N, K, V, ALPHA, BETA = 4, 3, 3, 0.4, 0.7
COUNTS = np.array([[2, 0, 1], [0, 1, 1], [0, 0, 0], [1, 3, 0]])
SIDES = np.float32([[0.5, -0.5], [-0.5, 0.5]])[[0, 1, 0, 1]]
CORPUS = replace(topyro.Corpus.from_counts(COUNTS), inputs={"covariates": SIDES})
PRIORS = {"n_words": V, "doc_topic_prior": ALPHA, "topic_word_prior": BETA}
LDA = topyro.LogisticModel(n_topics=K, **PRIORS)


def vectors(at, name, prior, rng):
    """Random probability vectors, and the density of their logs."""
    at[f"{name}_logits"] = logs = log_softmax(rng.normal(size=prior.shape), axis=1)
    densities = map(stats.dirichlet.logpdf, np.exp(logs), prior)
    return np.exp(logs), sum(densities) + logs.sum()


def normal(at, name, shape, scale, rng):
    at[name] = rng.normal(0, scale, shape)
    return at[name], stats.norm.logpdf(at[name], scale=scale).sum()


def both(at, rng, alpha=ALPHA, beta=BETA):
    topics, of_topics = vectors(at, "topics", np.full((K, V), beta), rng)
    theta, of_theta = vectors(at, "proportions", np.full((N, K), alpha), rng)
    return topics, theta, of_topics + of_theta


def words(chances):
    return (COUNTS * np.log(chances)).sum()


def seeds(at, rng):
    topics, theta, total = both(at, rng, beta=BETA + 2 * np.eye(K, V, 1))
    model = replace(LDA, topic_prior=TopicPrior(pseudo_counts=2 * np.eye(V, K, -1, "f4")))
    return model, CORPUS, total + words(theta @ topics)


def prevalence(at, rng):
    slopes, of_slopes = normal(at, "prevalence_coefficients", (K, 2), 0.5, rng)
    intercepts, of_intercepts = normal(at, "prevalence_intercepts", K, 0.5, rng)
    alpha = ALPHA * np.exp(SIDES @ slopes.T + intercepts)
    topics, theta, total = both(at, rng, alpha)
    # The logits' common shift is 0 here, and its prior has a width that follows alpha.
    total += np.log(alpha.sum(axis=1) + 0.1 * COUNTS.sum(axis=1)).sum() / 2
    model = replace(LDA, prevalence=topyro.DirichletRegression(0.5), n_covariates=2)
    return model, CORPUS, total + of_slopes + of_intercepts + words(theta @ topics)


def correlated(at, rng):
    topics, total = vectors(at, "topics", np.full((K, V), BETA), rng)
    squares, below = rng.uniform(3, 9, 2), rng.normal(size=1)
    slopes, values = rng.normal(size=(3, 2)), rng.normal(size=(N, 2))
    names = "diagonal", "below", "slopes", "contrasts"
    given = squares, below, slopes, values
    at |= {f"proportions_{name}": value for name, value in zip(names, given, strict=True)}
    factor = np.diag(np.sqrt(squares)) + below * np.eye(2, k=-1)
    # The Jacobian from the two squares and the entry below them to the precision.
    total += stats.wishart(6 + K, np.eye(2) / 6).logpdf(factor @ factor.T / 6)
    total += np.log(squares[0]) / 2
    covariance = 6 * np.linalg.inv(factor @ factor.T)
    errors = values - np.column_stack([np.ones(N), SIDES]) @ slopes
    total += stats.multivariate_normal(cov=covariance / 4).logpdf(slopes).sum()
    total += stats.multivariate_normal(cov=covariance).logpdf(errors).sum()
    model = replace(LDA, prevalence=topyro.LogisticNormal(0.5, 6.0), n_covariates=2)
    return model, CORPUS, total + words(np.exp(log_softmax(values @ helmert(K), axis=1)) @ topics)


def content(at, rng):
    topics, theta, total = both(at, rng)
    shared, own = rng.normal(size=(2, V)), rng.normal(size=(2, K, V))
    at |= {"content_intercepts": shared, "content_coefficients": own}
    total += stats.laplace.logpdf(np.append(shared, own), scale=1 / RATE).sum()
    tables = np.exp(log_softmax(np.log(topics) + shared[:, None] + own, axis=2))
    factor = ContentFactor(name="side", first=0, n_levels=2)
    model = replace(LDA, content_factor=factor, n_covariates=2)
    return model, CORPUS, total + words(np.einsum("dk,dkw->dw", theta, tables[[0, 1, 0, 1]]))


def passages(at, rng):
    """Each document has one passage, which counts twice."""
    topics, theta, total = both(at, rng)
    site, of_site = normal(at, "passage_means", (K, 2), 1.0, rng)
    found = np.float32(np.random.default_rng(1).normal(0, 0.5, (N, 2)))
    means = np.array([0.1, 0.2]) + 0.5 * site / 2**0.5
    chances = stats.norm.pdf(found[:, None], means, 0.5).prod(axis=2)
    total += of_site + 2 * np.log((theta * chances).sum(axis=1)).sum()
    prior = PassagePrior(centre=(0.1, 0.2), variance=0.25, count=2)
    given = Passages(found, np.arange(N)[:, None], np.ones((N, 1), "f4"))
    corpus = replace(CORPUS, counts=with_passages(CORPUS.counts, given))
    return replace(LDA, passage_prior=prior), corpus, total + words(theta @ topics)


def number(at, rng):
    topics, theta, total = both(at, rng)
    weights, of_weights = normal(at, "class_weights", (1, K), 2.0, rng)
    intercept, of_intercept = normal(at, "class_intercepts", 1, 2.0, rng)
    at["noise_scale"], y = rng.uniform(1, 2), np.float32([1, np.nan, 0.5, -2])
    total += of_weights + of_intercept + stats.lognorm.logpdf(at["noise_scale"], 1)
    total += np.nansum(stats.norm.logpdf(y, theta @ weights[0] + intercept, at["noise_scale"]))
    head, response = topyro.SoftmaxHead(prior_scale=2.0), topyro.models.responses.Normal()
    model = replace(LDA, head=head, response=response, n_classes=2, label_weight=1.0)
    return model, replace(CORPUS, labels=y), total + words(theta @ topics)


def leaky(blocks):
    leak = numpyro.sample("leak", dist.Beta(1.0, 2.0))
    return (1 - leak) * blocks + leak / K


def own_transform(at, rng):
    topics, of_topics = vectors(at, "topics", np.full((K, V), BETA), rng)
    theta, of_theta = vectors(at, "proportions", np.full((N, 2), ALPHA), rng)
    at["leak"], y = rng.random(), np.int32([0, 1, 1, 0])
    columns = (1 - at["leak"]) * np.eye(K)[[[0, 2], [1, 2]]] + at["leak"] / K
    total = of_topics + of_theta + stats.beta.logpdf(at["leak"], 1, 2)
    sizes = {"n_classes": 2, "n_class_topics": 1, "n_shared_topics": 1}
    model = topyro.DiscModel(topic_transform=leaky, **sizes, **PRIORS)
    shares = np.einsum("dk,dkl->dl", theta, columns[y])
    return model, replace(CORPUS, labels=y), total + words(shares @ topics)


@pytest.mark.parametrize(
    "case", [seeds, prevalence, correlated, content, passages, number, own_transform]
)
def test_the_density_is_that_of_the_model(case):
    rng, points = np.random.default_rng(0), [{}, {}, {}]
    (model, *_), (corpus, *_), expected = zip(*(case(at, rng) for at in points), strict=True)
    batch = model.passages.with_vectors(topyro.as_batch(corpus.for_batches()), corpus)
    density = jax.jit(lambda batch, at: log_density(marginal_program, (model, batch), {}, at)[0])
    found = [density(batch, at) for at in points]
    np.testing.assert_allclose(np.diff(found), np.diff(expected), atol=2e-3)
