"""The blocked sampler against the posterior of a corpus small enough to enumerate.

Every assignment of the five tokens is listed. Each part's sites are integrated out, in closed form
or over many draws from their prior.
"""

from dataclasses import replace
from itertools import product

import jax
import numpy as np
import pytest
from chance import most_errors
from scipy import stats
from scipy.special import expit, gammaln, softmax

import topyro
from topyro.corpus.tokens import TokenShape
from topyro.inference.gibbs.blocked import BlockedChains
from topyro.models.parts.emissions import TopicPrior
from topyro.targets.numbers import Numbers

COLUMN, ALPHA, BETA = np.float32([1, -1]), 0.4, 0.5
CORPUS = replace(
    topyro.Corpus.from_counts([[2, 0, 1], [1, 1, 0]]), inputs={"covariates": COLUMN[:, None]}
)
SEEDS, TARGETS = np.float32([[2, 0], [0, 0], [0, 1]]), np.float32([2, -1.5])
PRIORS = {"n_words": 3, "doc_topic_prior": ALPHA, "topic_word_prior": BETA, "n_covariates": 1}
SEEDED = PRIORS | {"n_topics": 2, "topic_prior": TopicPrior(pseudo_counts=SEEDS)}
N_PRIOR_DRAWS, N_BATCHES = 200_000, 30


def polya(counts, prior):
    """p(one sequence that has these counts), along the last axis."""
    prior = prior + np.zeros(counts.shape[-1])
    cells = (gammaln(counts + prior) - gammaln(prior)).sum(axis=-1)
    return np.exp(cells + gammaln(prior.sum(axis=-1)) - gammaln((counts + prior).sum(axis=-1)))


def counted(shape, *index):
    table = np.zeros(shape)
    np.add.at(table, index, 1)
    return table


class Regression:
    """Seed words, a Dirichlet regression and a number."""

    model = topyro.LogisticModel(
        prevalence=topyro.DirichletRegression(),
        head=topyro.SoftmaxHead(prior_scale=2.0),
        response=topyro.models.responses.Normal(),
        n_classes=2,
        label_weight=1.0,
        **SEEDED,
    )
    corpus = replace(CORPUS, labels=TARGETS, n_classes=2, kind=Numbers.cut(TARGETS, 2))

    def __init__(self, rng):
        intercepts, slopes = rng.normal(size=(2, N_PRIOR_DRAWS // 10, 1, 2))
        self.alpha = ALPHA * np.exp(intercepts + COLUMN[:, None] * slopes)
        self.noise = stats.lognorm(1).ppf(np.arange(0.5, 50) / 50)

    def chance(self, documents, words, z, u):
        counts = counted((2, 2), documents, z)
        shares = counts / counts.sum(axis=1, keepdims=True)
        covariances = 4 * (shares @ shares.T + 1) + self.noise[:, None, None] ** 2 * np.eye(2)
        squares = np.linalg.inv(covariances) @ TARGETS @ TARGETS
        of_targets = np.mean(np.exp(-squares / 2) / np.sqrt(np.linalg.det(covariances)))
        of_words = polya(counted((2, 3), z, words), BETA + SEEDS.T).prod()
        return of_words * of_targets * polya(counts, self.alpha).prod(axis=1).mean()


class Correlated:
    """Seed words and a logistic normal, whose one contrast has an inverse gamma variance."""

    model, corpus = topyro.LogisticModel(prevalence=topyro.LogisticNormal(), **SEEDED), CORPUS

    def __init__(self, rng):
        spread = np.sqrt(2 * 10 / rng.chisquare(10 + 2, (N_PRIOR_DRAWS, 1)))
        intercept, slope = rng.normal(size=(2, N_PRIOR_DRAWS, 1))
        logits = spread * (intercept + COLUMN * slope + rng.normal(size=(N_PRIOR_DRAWS, 2)))
        self.logs = np.log(expit(np.stack([logits, -logits], axis=2))).reshape(-1, 4)

    def chance(self, documents, words, z, u):
        of_words = polya(counted((2, 3), z, words), BETA + SEEDS.T).prod()
        return of_words * np.exp(self.logs @ counted((2, 2), documents, z).ravel()).mean()


class PriorOnT:
    """DiscLDA under a Dirichlet prior on T. Each document has a class of its own."""

    model = topyro.DiscModel(
        topic_transform=topyro.DirichletTransform(concentration=2.0, smoothing=0.5),
        n_classes=2,
        n_class_topics=1,
        n_shared_topics=1,
        **PRIORS,
    )
    corpus = replace(CORPUS, labels=np.int32([0, 1]), n_classes=2)

    def __init__(self, rng):
        self.prior = np.eye(3)[[[0, 2], [1, 2]]] + 1 / 3

    def chance(self, documents, words, z, u):
        of_words = polya(counted((3, 3), u, words), BETA).prod()
        of_topics = polya(counted((2, 2, 3), documents, z, u), self.prior).prod()
        return of_words * of_topics * polya(counted((2, 2), documents, z), ALPHA).prod()


def events(z, u):
    """Each token's z and u, and whether each two tokens agree on them."""
    first, second = np.triu_indices(z.shape[1], 1)
    return np.hstack([z == 0, u == 0, u == 1, *(a[:, first] == a[:, second] for a in (z, u))])


@pytest.mark.slow
@pytest.mark.parametrize(("case", "batch"), [(Regression, 130), (Correlated, 50), (PriorOnT, 50)])
def test_frequencies_match_the_exact_posterior(case, batch):
    rng, model = np.random.default_rng(0), case.model
    chains = BlockedChains(
        jax.random.key(0), model, case.corpus, 1, 1, shape=TokenShape(4, 2, 2, 4)
    )
    pairs = list(product(range(2), range(3))) if model.n_topics == 3 else [(0, 0), (1, 1)]
    z, u = np.moveaxis(list(product(pairs, repeat=5)), 2, 0)
    prior, tokens = case(rng), (chains.tokens.documents, chains.tokens.rows)
    exact = softmax(np.log([prior.chance(*tokens, *state) for state in zip(z, u, strict=True)]))

    state, visited = chains.start(0), []
    for step in range(-100, N_BATCHES * batch):
        state = chains.move(rng, state, adapt=step < 0)
        visited.append(state.tokens[:2])
    found = events(*np.swapaxes(visited[100:], 0, 1)).reshape(N_BATCHES, batch, -1).mean(axis=1)
    errors, gaps = stats.sem(found), np.abs(found.mean(axis=0) - exact @ events(z, u))
    assert (gaps < most_errors(len(gaps), N_BATCHES) * errors).all()
    assert errors.max() < 0.05, "Chains that hardly move would pass."
