"""Geweke (2004) for each part of the blocked sampler.

A move of the sampler, and new data given what it drew, must keep the joint distribution. Each case
writes its model out again in NumPy, and has a fault that the test must notice.
"""

from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from chance import most_errors
from scipy import stats
from scipy.linalg import helmert
from scipy.special import expit, softmax

import topyro
from topyro import models
from topyro.corpus.passages import Passages, with_passages
from topyro.corpus.tokens import TokenShape
from topyro.inference.gibbs.assignments import Tokens
from topyro.inference.gibbs.blocked import BlockedChains, BlockedState, Parts, ProgramChains
from topyro.inference.gibbs.own_program import OwnProgram
from topyro.models.parts import content, emissions, head_outcome, logit_draws, passages, transformed
from topyro.models.parts.part import Drawn, Part
from topyro.models.parts.proportions import ALPHA, RegressedProportions

pytestmark = pytest.mark.slow

N_REPLICAS, N_CYCLES = 100, 4
N, LENGTH, K, V = 6, 4, 3, 4
PRIORS = {"n_words": V, "doc_topic_prior": 0.7, "topic_word_prior": 0.5}
COLUMN = np.float32([[-1.5], [-1], [-0.5], [0.5], [1], [1.5]])
CLASSES = np.arange(N, dtype=np.int32) % 2
SHAPE = TokenShape(8, 2, 4, 8)


def choose(rng, chances):
    return (chances.cumsum(axis=-1)[..., :-1] < rng.random((*chances.shape[:-1], 1))).sum(axis=-1)


def scaled_by(factor):
    """A fault: the rows of a part's conditional count this many times."""

    def fault(evidence):
        return lambda *given: (evidence(*given)[0], factor * evidence(*given)[1])

    return fault


class Plain:
    """LDA under an uneven prior on words. A state `s` has the sites by name, z and u."""

    extra = np.float32(np.eye(V, K) * 2)
    program, length, options = None, LENGTH, {}
    fault = emissions.Words, "_prior", lambda _: lambda self, params: np.float32(self.beta)

    def model(self):
        known = emissions.TopicPrior(pseudo_counts=self.extra)
        return topyro.LogisticModel(n_topics=K, topic_prior=known, **PRIORS, **self.options)

    def sites(self, rng):
        return {}

    def theta(self, rng, s):
        return rng.dirichlet([0.7] * K, N)

    def word_topics(self, rng, s):
        return s["z"]

    def prior(self, rng):
        topics = np.column_stack([rng.dirichlet(0.5 + column) for column in self.extra.T])
        s = {"topics": topics} | self.sites(rng)
        s["z"] = choose(rng, self.theta(rng, s)[:, None].repeat(self.length, axis=1))
        return s | {"u": self.word_topics(rng, s)}

    def data(self, rng, s):
        """The corpus, and each token's row in the sampler's table."""
        words = choose(rng, s["topics"].T[s["u"][:, :LENGTH]])
        return topyro.Corpus.from_counts(np.eye(V)[words].sum(axis=1)), words

    def drawn(self, s, model):
        def of(part):
            return {name: np.float32(s[name]) for name in part.shapes}

        words = {"topics": np.float32(s["topics"])}
        proportions = Drawn({ALPHA: model.document_prior} | of(model.proportions), s.get("own"))
        return Parts(proportions, Drawn({}), Drawn(words), Drawn({}), Drawn(of(model.outcome)))

    def statistics(self, s, corpus, words):
        """Moments of the variables, and how well they explain the data."""
        fit = np.log(s["topics"][words[:, :LENGTH], s["u"][:, :LENGTH]]).mean()
        moments = s["topics"][:K].trace(), (s["topics"] ** 2).sum(), (shares(s) ** 2).mean()
        return [fit, *moments, *self.more(s, corpus)]

    def more(self, s, corpus):
        return []


def shares(s):
    return (s["z"][..., None] == np.arange(K)).mean(axis=1)


class Prevalence(Plain):
    options = {"prevalence": topyro.DirichletRegression(0.7), "n_covariates": 1}  # noqa: RUF012
    fault = RegressedProportions, "evidence", scaled_by(0)

    def sites(self, rng):
        slopes, intercepts = rng.normal(0, 0.7, (2, K))
        return {"prevalence_coefficients": slopes[:, None], "prevalence_intercepts": intercepts}

    def logs(self, s):
        return COLUMN @ s["prevalence_coefficients"].T + s["prevalence_intercepts"]

    def theta(self, rng, s):
        return np.array([rng.dirichlet(0.7 * np.exp(row)) for row in self.logs(s)])

    def data(self, rng, s):
        corpus, words = super().data(rng, s)
        return replace(corpus, inputs={"covariates": COLUMN}), words

    def more(self, s, corpus):
        logs = self.logs(s)
        centred = logs - logs.mean(axis=1, keepdims=True)
        return [(logs**2).mean(), (centred * shares(s)).mean()]


class Correlated(Prevalence):
    options = {"prevalence": topyro.LogisticNormal(0.5, 6.0), "n_covariates": 1}  # noqa: RUF012
    fault = (
        logit_draws,
        "draw_regression",
        lambda draw: lambda rng, logits, *rest: draw(rng, 1.3 * logits, *rest),
    )

    def sites(self, rng):
        contrasts = helmert(K)
        covariance = stats.invwishart(6 + K, 6 * np.eye(K - 1)).rvs(random_state=rng)
        root = contrasts.T @ np.linalg.cholesky(covariance)
        slopes, intercepts = rng.normal(0, 0.5, (2, K - 1)) @ root.T
        return {
            "covariance_root": np.linalg.cholesky(root @ root.T + 1 / K),
            "prevalence_coefficients": slopes[:, None],
            "prevalence_intercepts": intercepts,
        }

    def theta(self, rng, s):
        s["own"] = np.log(0.7) + self.logs(s) + rng.normal(size=(N, K)) @ s["covariance_root"].T
        return softmax(s["own"], axis=1)

    def more(self, s, corpus):
        root = s["covariance_root"]
        left = np.linalg.solve(root, (s["own"] - np.log(0.7) - self.logs(s)).T)
        fit = (np.log(softmax(s["own"], axis=1)) * shares(s)).mean()
        sizes = np.log((self.logs(s) ** 2).mean()), np.log(root.diagonal()).sum()
        return [*sizes, root[1, 0], (left**2).mean(), fit]


@dataclass(frozen=True)
class Noisy(topyro.Response):
    def __call__(self, scores):
        return dist.Normal(scores[:, 0], numpyro.sample("noise_scale", dist.LogNormal(-1.0, 0.5)))


class Number(Plain):
    response, n_scores = Noisy(), 1
    # The sweep forgets the target.
    fault = head_outcome.HeadOutcome, "term_in_shares", lambda _: Part.term_in_shares

    @property
    def options(self):
        head = topyro.SoftmaxHead(prior_scale=2.0)
        return {"head": head, "response": self.response, "n_classes": 2, "label_weight": 1.0}

    def sites(self, rng):
        return {
            "class_weights": rng.normal(0, 2, (self.n_scores, K)),
            "class_intercepts": rng.normal(0, 2, self.n_scores),
            "noise_scale": rng.lognormal(-1, 0.5),
        }

    def scores(self, s):
        return shares(s) @ s["class_weights"].T + s["class_intercepts"]

    def target(self, rng, s):
        return rng.normal(self.scores(s)[:, 0], s["noise_scale"])

    def data(self, rng, s):
        corpus, words = super().data(rng, s)
        return replace(corpus, labels=np.float32(self.target(rng, s))), words

    def more(self, s, corpus):
        errors = (corpus.labels - self.scores(s)[:, 0]) / s["noise_scale"]
        return [(s["class_weights"] ** 2).mean(), np.log(s["noise_scale"]), np.abs(errors).mean()]


class Tags(Number):
    response, n_scores = models.responses.Bernoulli(), 2
    fault = head_outcome.HeadOutcome, "evidence", scaled_by(4)

    def target(self, rng, s):
        return rng.random((N, 2)) < expit(self.scores(s))

    def more(self, s, corpus):
        fit = -np.logaddexp(0, (1 - 2 * corpus.labels) * self.scores(s)).mean()
        return [(s["class_weights"] ** 2).mean(), np.abs(self.scores(s)).mean(), fit]


class Vectors(Plain):
    """Each document has two passages, of a token each."""

    length = LENGTH + 2
    options = {"passage_prior": passages.PassagePrior(centre=(0.1, 0.2), variance=0.25, count=2)}  # noqa: RUF012
    fault = (
        passages.PassageVectors,
        "_posterior",
        lambda right: lambda *given: (right(*given)[0], right(*given)[1] / 2),
    )

    def sites(self, rng):
        # The prior weighs as much as a document, and the site is in a unit of its own.
        return {"passage_means": rng.normal(0, 2**-0.5, (K, 2)) * 2**0.5}

    def means(self, s):
        return np.array([0.1, 0.2]) + 0.5 * s["passage_means"][s["u"][:, LENGTH:].ravel()] / 2**0.5

    def data(self, rng, s):
        corpus, words = super().data(rng, s)
        rows = np.arange(2 * N).reshape(N, 2)
        found = Passages(
            np.float32(rng.normal(self.means(s), 0.5)), rows, np.full((N, 2), 0.5, "f4")
        )
        counts = with_passages(corpus.counts, found)
        return replace(corpus, counts=counts), np.hstack([words, V + rows])

    def drawn(self, s, model):
        values = model.passages.values(s["passage_means"] / 2**0.5)
        return super().drawn(s, model)._replace(passages=Drawn(values))

    def more(self, s, corpus):
        errors = corpus.passages.vectors - self.means(s)
        return [(s["passage_means"] ** 2).mean(), (errors**2).mean()]


class Content(Plain):
    """The documents' sides alternate. The prior on the deviations is made wide enough to tell."""

    rate = 1.0
    factor = content.ContentFactor(name="side", first=0, n_levels=2)
    options = {"content_factor": factor, "n_covariates": 2}  # noqa: RUF012
    fault = (
        content,
        "draw_deviations",
        lambda draw: lambda *given: draw(*given[:-1], given[-1] / 3),
    )

    def sites(self, rng):
        return {
            "content_intercepts": rng.laplace(0, 1 / self.rate, (2, V)),
            "content_coefficients": rng.laplace(0, 1 / self.rate, (2, K, V)),
        }

    def tables(self, s):
        logs = np.log(s["topics"].T) + s["content_intercepts"][:, None] + s["content_coefficients"]
        return softmax(logs, axis=2)

    def data(self, rng, s):
        s["words"] = words = choose(rng, self.tables(s)[CLASSES[:, None], s["u"]])
        corpus = topyro.Corpus.from_counts(np.eye(V)[words].sum(axis=1))
        sides = np.float32(np.eye(2)[CLASSES] - 0.5)
        return replace(corpus, inputs={"covariates": sides}), words + V * CLASSES[:, None]

    def drawn(self, s, model):
        values = {name: np.float32(s[name]) for name in ("topics", *model.emissions.shapes)}
        return super().drawn(s, model)._replace(emissions=Drawn(values))

    def statistics(self, s, corpus, words):
        return super().statistics(s, corpus, words % V)

    def more(self, s, corpus):
        fit = np.log(self.tables(s)[CLASSES[:, None], s["u"], s["words"]]).mean()
        return [fit, *(np.abs(s[f"content_{k}"]).mean() for k in ("intercepts", "coefficients"))]


def leaky(blocks):
    leak = numpyro.sample("leak", dist.Beta(1.0, 2.0))
    return (1 - leak) * blocks + leak / K


class OwnTransform(Plain):
    extra, transform = np.zeros((V, K)), staticmethod(leaky)
    fault = transformed.Transformed, "evidence", scaled_by(0)

    def model(self):
        sizes = {"n_classes": 2, "n_class_topics": 1, "n_shared_topics": 1}
        return topyro.DiscModel(topic_transform=self.transform, **sizes, **PRIORS)

    blocks = np.eye(K)[[[0, 2], [1, 2]]].swapaxes(1, 2)

    def sites(self, rng):
        leak = rng.beta(1, 2)
        return {"leak": leak, "transform": (1 - leak) * self.blocks + leak / K}

    def theta(self, rng, s):
        return rng.dirichlet([0.7] * 2, N)

    def word_topics(self, rng, s):
        return choose(rng, s["transform"][CLASSES[:, None], :, s["z"]])

    def data(self, rng, s):
        corpus, words = super().data(rng, s)
        return replace(corpus, labels=CLASSES, n_classes=2), words

    def drawn(self, s, model):
        values = {name: np.float32(s[name]) for name in ("leak", "transform") if name in s}
        return super().drawn(s, model)._replace(assignment=Drawn(values))

    def more(self, s, corpus):
        chances = s["transform"][CLASSES[:, None], s["u"], s["z"]]
        return [(s["transform"] * self.blocks).sum(), np.log(chances).mean()]


class DirichletT(OwnTransform):
    transform = topyro.DirichletTransform(concentration=3.0, smoothing=0.5)
    fault = transformed, "dirichlet", lambda draw: lambda key, n, prior: draw(key, 0 * n, prior)

    def sites(self, rng):
        gammas = rng.gamma(3 * (0.5 * self.blocks + 0.5 / K))
        return {"transform": gammas / gammas.sum(axis=1, keepdims=True)}


def rated(model, batch):
    """It learns alpha, and adds a rating that reads z-bar."""
    alpha = numpyro.sample("alpha", dist.LogNormal(0.0, 0.5))
    with models.each_document(batch):
        theta = numpyro.sample("theta", dist.Dirichlet(alpha * jnp.ones(K)))
    z = models.sample_assignments(batch, theta)
    models.sample_words(batch, z, models.sample_topics(model))
    slope = numpyro.sample("slope", dist.Normal(0.0, 2.0))
    with models.each_document(batch):
        mean = slope * models.mean_assignments(batch, z)[:, 0]
        numpyro.sample("rating", dist.Normal(mean, 0.3), obs=batch.covariates[:, 0])


def moody(model, batch):
    """The rating reads theta, and a latent variable of each document's own."""
    alpha = numpyro.sample("alpha", dist.LogNormal(0.0, 0.5))
    with models.each_document(batch):
        theta = numpyro.sample("theta", dist.Dirichlet(alpha * jnp.ones(K)))
    models.sample_words(batch, models.sample_assignments(batch, theta), models.sample_topics(model))
    slope = numpyro.sample("slope", dist.Normal(0.0, 2.0))
    with models.each_document(batch):
        mean = slope * theta[:, 0] + numpyro.sample("mood", dist.Normal(0.0, 0.5))
        numpyro.sample("rating", dist.Normal(mean, 0.3), obs=batch.covariates[:, 0])


class AddedSites(Plain):
    program, options = staticmethod(rated), {"n_covariates": 1}
    fault = OwnProgram, "term_in_shares", lambda _: Part.term_in_shares

    def sites(self, rng):
        return {"alpha": rng.lognormal(0, 0.5), "slope": rng.normal(0, 2)}

    def theta(self, rng, s):
        return rng.dirichlet([s["alpha"]] * K, N)

    def mean(self, s):
        return s["slope"] * shares(s)[:, 0]

    def data(self, rng, s):
        corpus, words = super().data(rng, s)
        ratings = np.float32(rng.normal(self.mean(s), 0.3))
        return replace(corpus, inputs={"covariates": ratings[:, None]}), words

    def drawn(self, s, model):
        values = {name: np.float32(s[name]) for name in ("alpha", "slope")}
        return super().drawn(s, model)._replace(proportions=Drawn(values, s.get("own")))

    def more(self, s, corpus):
        errors, log_alpha = corpus.covariates[:, 0] - self.mean(s), np.log(s["alpha"])
        lean = log_alpha * ((shares(s) ** 2).mean() - 0.2)
        return [log_alpha, lean, s["slope"] ** 2, np.abs(errors).mean()]


class DocumentSites(AddedSites):
    program = staticmethod(moody)
    # Every proposal is accepted.
    fault = (
        OwnProgram,
        "_draw_documents",
        lambda draw: lambda self, rng, last, given: draw(self, rng, Drawn(last.params), given),
    )

    def theta(self, rng, s):
        own = {"theta": super().theta(rng, s), "mood": rng.normal(0, 0.5, N)}
        s["own"] = jax.tree.map(np.float32, own)
        return own["theta"]

    def mean(self, s):
        return s["slope"] * s["own"]["theta"][:, 0] + s["own"]["mood"]

    def more(self, s, corpus):
        fit = (np.log(s["own"]["theta"]) * shares(s)).mean()
        return [*super().more(s, corpus), (s["own"]["mood"] ** 2).mean(), fit]


CASES = [
    *(Plain(), Prevalence(), Correlated(), Number(), Tags(), Vectors(), Content()),
    *(OwnTransform(), DirichletT(), AddedSites(), DocumentSites()),
]


def moved(rng, case, chains, s, corpus, rows, leapfrogs):
    """One move of the sampler from `s`, and the tuning of each part's trajectories."""
    chains.corpus, chains.tokens = corpus, Tokens(chains.model, corpus, SHAPE)
    # The sampler holds the tokens in an order of its own. Those of one word are exchangeable.
    theirs = np.lexsort((chains.tokens.rows, chains.tokens.documents))
    ours = np.lexsort((rows.ravel(), np.arange(N).repeat(rows.shape[1])))
    placed = np.empty((2, rows.size), np.int32)
    placed[:, theirs] = s["z"].ravel()[ours], s["u"].ravel()[ours]
    tokens, drawn = chains.tokens.with_topics(*placed), case.drawn(s, chains.model)
    drawn = Parts(*(d._replace(leapfrog=each) for d, each in zip(drawn, leapfrogs, strict=True)))
    state = chains.move(
        rng, BlockedState(tokens, chains.tokens.assigned(tokens), drawn, {}, {}), False
    )
    placed[:, ours] = np.array(state.tokens[:2])[:, theirs]
    s = s | {name: value for each in state.drawn for name, value in each.params.items()}
    s |= dict(zip("zu", placed.reshape(2, *rows.shape), strict=True))
    return s | {"own": state.drawn.proportions.documents}, [each.leapfrog for each in state.drawn]


def replicas(case, rng):
    """The mean statistics of short chains, each of which starts from the prior."""
    s = case.prior(rng)
    data = case.data(rng, s)
    given = jax.random.key(0), case.model(), data[0], 1, 1
    chains = (
        ProgramChains(*given).following(case.program) if case.program else BlockedChains(*given)
    )
    # A tuning that followed from the state itself would not keep the distribution.
    leapfrogs = moved(rng, case, chains, s, *data, [None] * 5)[1]
    for _ in range(N_REPLICAS):
        s = case.prior(rng)
        first, found = dict(s), []
        for _ in range(N_CYCLES):
            data = case.data(rng, s)
            s = moved(rng, case, chains, s, *data, leapfrogs)[0]
            found.append(case.statistics(s, *data))
        names = [k for k in first if k not in ("own", "noise_scale")]
        yield np.mean(found, axis=0), [not np.allclose(s[name], first[name]) for name in names]


@pytest.mark.parametrize("case", CASES, ids=lambda case: type(case).__name__)
def test_a_part_keeps_the_joint_distribution_unless_it_is_broken(case, monkeypatch):
    monkeypatch.setattr(content, "RATE", Content.rate)
    rng = np.random.default_rng(0)
    states = [case.prior(rng) for _ in range(6 * N_REPLICAS)]
    forward = [case.statistics(s, *case.data(rng, s)) for s in states]

    def differs(chained):
        scores = stats.ttest_ind(chained, forward, equal_var=False).statistic
        return not np.abs(scores).max() < most_errors(len(scores), len(chained))

    chained, changed = zip(*replicas(case, rng), strict=True)
    assert not differs(chained)
    assert np.mean(changed, axis=0).min() > 0.5, "A sampler that stood still would keep the joint."

    owner, attribute, broken = case.fault
    monkeypatch.setattr(owner, attribute, broken(getattr(owner, attribute)))
    chained = []
    for statistics, _ in replicas(case, rng):
        chained.append(statistics)
        if len(chained) % 20 == 0 and differs(chained):
            return
    pytest.fail("The test did not notice the fault.")
