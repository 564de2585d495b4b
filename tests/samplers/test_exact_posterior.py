"""Each sweep against the posterior of a corpus small enough to enumerate."""

from dataclasses import replace
from itertools import product

import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from chance import most_errors
from scipy.special import gammaln, log_softmax, softmax

import topyro
from topyro.corpus.tokens import TokenShape
from topyro.inference.gibbs.prior_draws import draw_priors
from topyro.inference.gibbs.sweeps import Sweeps, model_priors
from topyro.models.parts.part import Assigned, Drawn

pytestmark = pytest.mark.filterwarnings("ignore:The token scan is very slow")

CORPUS = topyro.Corpus.from_counts([[2, 0, 1], [1, 1, 0]], [0, 1])
# The first document fills two rows, and shares its first block with the second.
SHAPES = {"tokens": TokenShape(8, 1, 1, 4), "documents": TokenShape(4, 2, 2, 4)}
ALPHA, BETA = 0.4, 0.5
PRIORS = {"n_words": 3, "doc_topic_prior": ALPHA, "topic_word_prior": BETA}
T = np.array([[[0.7, 0.1], [0.0, 0.3], [0.3, 0.6]], [[0.1, 0.2], [0.8, 0.0], [0.1, 0.8]]])
HEAD = {"class_weights": np.float32([[1, -0.5], [0, 0.5]]), "class_intercepts": np.float32([0, 1])}
CENTRES = np.float32([[[0.9, 0.1], [0.2, 0.6]], [[0.5, 0.5], [0.0, 1.0]]])


def own_head(assignment, n_classes):
    """No sum over the topics, so a sweep has to call it."""
    return numpyro.sample("slope", dist.Normal()) * assignment * assignment[..., :1]


# Each head, how often its label counts, and its parameters.
HEADS = {
    "logistic": (topyro.SoftmaxHead(power=0.5), "length", HEAD),
    "sphere": (topyro.UnitSphereHead(), 2.0, {"class_centres": np.float32([[3, -1], [-1, 2]])}),
    "mixture": (
        topyro.GaussianMixtureHead(n_centres=2),
        1.5,
        {
            "class_centres": CENTRES,
            "log_width": np.float32(-1.0),
            "centre_log_weights": np.float32([[0, -1], [0.5, 0]]),
        },
    ),
    "own": (own_head, 1.0, {"slope": np.float32(3.0)}),
}


def disc(transform):
    sizes = {"n_classes": 2, "n_class_topics": 1, "n_shared_topics": 1}
    return topyro.DiscModel(topic_transform=transform, **sizes, **PRIORS)


MODELS = {
    "lda": topyro.LogisticModel(n_topics=2, **PRIORS),
    **{
        name: topyro.LogisticModel(n_topics=2, n_classes=2, head=head, label_weight=n, **PRIORS)
        for name, (head, n, _) in HEADS.items()
    },
    "blocks": disc(topyro.BlockTransform()),
    "fixed": disc(topyro.FixedTransform(T)),
    "dirichlet": disc(topyro.DirichletTransform(concentration=2.0, smoothing=0.5)),
    "authors": topyro.DiscModel(
        n_classes=2,
        n_class_topics=1,
        n_shared_topics=0,
        topic_transform=topyro.DirichletTransform(2 * ALPHA, centre=np.full((2, 2, 1), 0.5)),
        **PRIORS,
    ),
}
QUICK = ("logistic", "dirichlet")  # which between them take the most branches


def log_urn(groups, values, prior):
    """log p(values) for each row of states. Each group draws from its own Polya urn."""
    groups = np.broadcast_to(groups, values.shape)
    total = np.zeros(len(values))
    for n in range(values.shape[1]):
        same = groups[:, :n] == groups[:, [n]]
        seen = (same & (values[:, :n] == values[:, [n]])).sum(axis=1)
        mass = prior[groups[:, n]].sum(axis=1) + same.sum(axis=1)
        total += np.log((seen + prior[groups[:, n], values[:, n]]) / mass)
    return total


def enumerate_states(name, documents, words):
    """Every (z, u), and its log joint without the head, by the chain rule."""
    model, labels = MODELS[name], CORPUS.labels[documents]
    n_sources, n_topics = model.n_source_topics, model.n_topics
    states = np.array(list(product(range(n_sources * n_topics), repeat=len(words))))
    z, u = np.divmod(states, n_topics)
    log_joint = log_urn(u, np.broadcast_to(words, u.shape), np.full((n_topics, 3), BETA))
    if name == "authors":
        # Rosen-Zvi et al. (2004): each author has a distribution over topics, no document has.
        return z, u, log_joint + log_urn(labels, u, np.full((2, n_topics), ALPHA))
    log_joint += log_urn(documents, z, np.full((2, n_sources), ALPHA))
    if name == "dirichlet":
        prior = model_priors(model).transition.swapaxes(1, 2).reshape(-1, n_topics)
        return z, u, log_joint + log_urn(labels * n_sources + z, u, prior)
    matrix = (
        model.assignment.initial_map.dense()
        if name in ("blocks", "fixed")
        else np.stack([np.eye(2)] * 2)
    )
    with np.errstate(divide="ignore"):
        return z, u, log_joint + np.log(matrix[labels, u, z]).sum(axis=1)


def label_term(name, z, documents):
    total, (_, weight, params) = 0, HEADS[name]
    for document, label in enumerate(CORPUS.labels):
        shares = np.eye(2)[z[:, documents == document]].mean(axis=1)
        logits = np.asarray(MODELS[name].outcome(params, shares))
        copies = CORPUS.lengths[document] if weight == "length" else weight
        total += copies * log_softmax(logits, axis=1)[:, label]
    return total


@pytest.mark.parametrize("kind", SHAPES)
@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.slow] * (name not in QUICK)) for name in MODELS],
)
def test_frequencies_match_the_exact_posterior(name, kind):
    model, rng = MODELS[name], np.random.default_rng(0)
    sweeps, priors = Sweeps(model, CORPUS, kind, SHAPES[kind]), model_priors(model)
    (slab,) = sweeps.tokens.slabs
    present = slab.words >= 0
    slots = np.broadcast_to(slab.owner[:, None], present.shape)[present]
    documents = sweeps.tokens.documents[0][slots]
    z, u, log_joint = enumerate_states(name, documents, slab.words[present])
    head = model.labels(HEADS[name][2]) if name in HEADS else None
    exact = softmax(log_joint + (label_term(name, z, documents) if head else 0))

    chain, visited = sweeps.start(rng), []
    stored = chain.assignments[0].topics is not None
    codes = z * model.n_topics + stored * u
    row_of = {tuple(codes[row]): row for row in np.flatnonzero(exact)}
    for _ in range(2850):
        chain = sweeps(rng, chain, priors, head)
        sources, topics, _ = chain.assignments[0]
        code = np.asarray(sources) * model.n_topics + (np.asarray(topics) if stored else 0)
        visited.append(row_of[tuple(code[present])])
    assert sweeps.log_joint(chain, priors) == pytest.approx(log_joint[visited[-1]], abs=1e-3)

    # Each token's z and u, and whether each two tokens agree on them.
    first, second = np.triu_indices(z.shape[1], 1)
    events = np.hstack([z == 0, u == 0, u == 1, *(a[:, first] == a[:, second] for a in (z, u))])
    batches = events[visited[50:]].reshape(56, 50, -1).mean(axis=1)
    errors = batches.std(axis=0, ddof=1) / np.sqrt(len(batches))
    most = most_errors(events.shape[1], len(batches))
    assert (np.abs(batches.mean(axis=0) - exact @ events) <= most * errors + 1e-9).all()


@pytest.mark.parametrize(
    "head",
    [
        topyro.SoftmaxHead(),
        topyro.SoftmaxHead(power=0.3),
        topyro.UnitSphereHead(),
        topyro.GaussianMixtureHead(n_centres=2, covariance="diagonal"),
    ],
    ids=repr,
)
def test_running_scores_follow_the_head_as_a_token_moves(head):
    rng, labels = np.random.default_rng(0), np.arange(6, dtype=np.int32) % 3
    model = topyro.LogisticModel(n_topics=4, n_classes=3, head=head, **PRIORS)
    counts = np.float32(rng.multinomial(9, [0.25] * 4, 6))
    params = head.initial_values(rng, counts / 9, labels, model.n_classes)
    params = {site: np.float32(rng.normal(0, 0.5, np.shape(v))) for site, v in params.items()}
    additive, lengths, topics = head.additive(params), np.full(6, 10, "f4"), np.arange(6) % 4
    scores = additive.at(counts.T, lengths) + additive.gain(
        topics, counts[range(6), topics], lengths
    )
    logits = model.outcome(params, np.float32(counts + np.eye(4)[topics]) / 10)
    expected = log_softmax(logits, axis=1)[range(6), labels]
    np.testing.assert_allclose(additive.log_likelihood(scores, labels), expected, atol=1e-4)


def test_a_subclass_of_a_built_in_head_is_called():
    class Doubled(topyro.SoftmaxHead):
        def __call__(self, assignment, n_classes):
            return 2 * super().__call__(assignment, n_classes)

    assert not MODELS["logistic"].outcome.is_costly_per_token
    assert replace(MODELS["logistic"], head=Doubled()).outcome.is_costly_per_token


def test_learned_priors_follow_their_exact_posterior():
    rng, means = np.random.default_rng(0), model_priors(MODELS["lda"])
    by_document, by_word = (
        np.array([[5, 0], [2, 3], [0, 0], [4, 1]]),
        np.array([[9, 0], [1, 4], [1, 0]]),
    )
    priors, draws = means, []
    for _ in range(4500):
        priors = draw_priors(rng, priors, means, by_document, by_word)
        draws.append([*priors.document, priors.word])

    def log_polya(rows, prior):
        cells = (gammaln(rows + prior[..., None, :]) - gammaln(prior[..., None, :])).sum((-1, -2))
        mass = prior.sum(axis=-1, keepdims=True)
        return cells + (gammaln(mass) - gammaln(mass + rows.sum(axis=1))).sum(axis=-1)

    grid = np.arange(0.01, 6, 0.02)
    pairs = np.array(list(product(grid, grid)))
    alpha = softmax(log_polya(by_document, pairs) - pairs.sum(axis=1) / ALPHA) @ pairs
    beta = softmax(log_polya(by_word.T, grid[:, None] * np.ones(3)) - grid / BETA) @ grid
    batches = np.reshape(draws, (45, 100, 3)).mean(axis=1)
    errors = batches.std(axis=0, ddof=1) / np.sqrt(45)
    assert (np.abs(batches.mean(axis=0) - [*alpha, beta]) < most_errors(3, 45) * errors).all()


@pytest.mark.slow
def test_head_draws_follow_their_exact_posterior():
    def head(assignment, n_classes):
        return numpyro.sample("slope", dist.Exponential(1.0)) * assignment

    model = topyro.LogisticModel(n_topics=2, n_classes=2, head=head, label_weight=2.0, **PRIORS)
    rng, counts = np.random.default_rng(0), np.float32([[3, 0], [1, 1]])
    given = Assigned(CORPUS, counts, model.label_weight)
    state, draws = model.outcome.start_from(rng, Drawn({}), given), []
    for step in range(660):
        state = model.outcome.draw(rng, state, given, adapt=step < 60)
        draws.append(state.params["slope"])
    grid = np.arange(0.005, 20, 0.01)
    exact = softmax(-grid - 2 * np.logaddexp(0, -grid)) @ grid
    batches = np.reshape(draws[60:], (30, 20)).mean(axis=1)
    assert abs(batches.mean() - exact) < most_errors(1, 30) * batches.std(ddof=1) / np.sqrt(30)
