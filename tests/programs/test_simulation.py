"""What the programs draw, and what can be recovered from it."""

from functools import partial

import jax
import numpy as np
import numpyro.infer
import optax
import pytest
from scipy.special import softmax
from scipy.stats import chi2
from toy_data import N_TOPICS, N_WORDS, TOPICS, labelled_counts

import topyro
from topyro import models
from topyro.diagnostics import match_topics
from topyro.models.parts.proportions import Counted
from topyro.models.programs.distributions import Dirichlet

SIZES = {"n_words": N_WORDS, "doc_topic_prior": 0.2, "topic_word_prior": 0.05}
LOGISTIC = topyro.LogisticModel(
    n_topics=N_TOPICS, n_classes=3, head=topyro.UnitSphereHead(), label_weight="length", **SIZES
)
DISC = partial(topyro.DiscModel, n_classes=3, n_class_topics=1, n_shared_topics=3, **SIZES)
CENTRES = np.eye(3, N_TOPICS) * 0.8 - np.eye(3, N_TOPICS, 3) * 0.6
LENGTHS = np.arange(20_000) % 33


def assert_frequencies(observed, expected):
    """Pearson's test at a level of 1 in 10,000."""
    assert ((observed - expected) ** 2 / expected).sum() < chi2.isf(1e-4, expected.size)


@pytest.fixture(scope="module")
def simulated():
    return models.simulate(LOGISTIC, LENGTHS, given={"topics": TOPICS, "class_centres": CENTRES})


def test_documents_have_the_lengths_asked_for_and_words_that_follow_theta(simulated):
    np.testing.assert_array_equal(simulated.counts.sum(axis=1), LENGTHS)
    theta = simulated.values["theta"]
    groups = np.eye(N_TOPICS)[theta.argmax(axis=1)].T
    assert_frequencies(groups @ simulated.counts, groups @ (LENGTHS[:, None] * theta) @ TOPICS)


@pytest.mark.slow
def test_variational_em_recovers_the_topics(simulated):
    """No class owns a topic here, so the start gives none any."""
    model = topyro.LogisticLDA(
        N_TOPICS,
        head=topyro.SoftmaxHead(),
        inference=topyro.VariationalEM(start="random", n_init=3),
        label_weight=1.0,
        doc_topic_prior=0.2,
        topic_word_prior=0.05,
        damping=0.0,
        calibrate=False,
        random_state=0,
    ).fit(simulated.counts[:3000], simulated.labels[:3000])
    found = model.components_[match_topics(TOPICS, model.components_)]
    assert np.abs(found - TOPICS).sum(axis=1).max() / 2 < 0.08


def test_a_gradient_fit_recovers_the_differences_of_the_centres():
    """With topics that share no word, the words give z-bar exactly."""
    topics = np.kron(np.eye(N_TOPICS), np.full(10, 0.1))
    X, y, _ = models.simulate(LOGISTIC, LENGTHS, given={"topics": topics, "class_centres": CENTRES})
    rows = LENGTHS > 0
    z_bar = ((X @ (topics.T > 0))[rows] / LENGTHS[rows, None]).astype("f4")
    function, weights = LOGISTIC.outcome, np.ones(rows.sum(), "f4")
    start = {"class_centres": np.random.default_rng(0).normal(size=CENTRES.shape).astype("f4")}
    found = function.maximise(start, Counted(z_bar, y[rows], weights, {}), 100)["class_centres"]
    found = found / np.linalg.norm(found, axis=1, keepdims=True)
    # A difference has a standard error of about 0.06, and the true ones reach 0.8.
    np.testing.assert_allclose(found[1:] - found[0], CENTRES[1:] - CENTRES[0], atol=0.2)


@pytest.mark.parametrize(
    "transform", [topyro.BlockTransform(), topyro.DirichletTransform(2.0, 1.0)]
)
def test_disclda_draws_labels_from_the_class_prior_and_words_through_t(transform):
    model, prior = DISC(topic_transform=transform), np.array([0.6, 0.3, 0.1])
    X, y, truth = models.simulate(model, [32] * 600, given={"topics": TOPICS, "class_prior": prior})
    matrix = (
        model.blocks.dense() if "transform_columns" not in truth else truth["transform_columns"].mT
    )
    classes = np.eye(3)[y].T
    assert_frequencies(classes.sum(axis=1), 600 * prior)
    mixtures = np.einsum("dlk,dk->dl", matrix[y], truth["theta"])
    assert_frequencies(classes @ X, 32 * classes @ mixtures @ TOPICS)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "program", "guide"),
    [
        (LOGISTIC, models.logistic_program, models.logistic_guide),
        (DISC(), models.disc_program, models.disc_guide),
    ],
    ids=["logistic", "disc"],
)
def test_stock_svi_fits_and_predictive_draws_hard_z_and_the_corpus_frequencies(
    model, program, guide
):
    corpus = topyro.Corpus.from_counts(*labelled_counts())
    batch = topyro.as_batch(corpus)
    svi = numpyro.infer.SVI(program, guide, optax.adam(0.1), numpyro.infer.Trace_ELBO())

    @jax.jit
    def fit_and_draw(key, batch):
        state = svi.init(key, model, batch)
        state, losses = jax.lax.scan(lambda s, _: svi.update(s, model, batch), state, length=150)
        predictive = numpyro.infer.Predictive(
            program,
            guide=guide,
            params=svi.get_params(state),
            num_samples=100,
            return_sites=["z", "w"],
        )
        return losses, predictive(key, model, batch, simulate=True)

    losses, draws = jax.device_get(fit_and_draw(jax.random.key(0), batch))
    assert losses[0] - losses[-1] > 0.5 * corpus.lengths.sum()
    assert set(np.unique(draws["z"])) == {0, 1}
    np.testing.assert_array_equal(draws["z"].sum(axis=-1), 1)
    found = np.zeros((3, N_WORDS))
    np.add.at(found, (batch.labels[batch.owner, None], draws["w"]), batch.counts / 100)
    # Classes differ by a topic of ten words, so each such block is compared in each class.
    blocks = np.kron(np.eye(N_TOPICS), np.ones(10)).T
    observed = corpus.sum_by_class(corpus.counts) @ blocks
    totals = observed.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(found @ blocks / totals, observed / totals, atol=0.03)


def test_the_mixture_head_is_the_log_density_of_its_gaussians():
    rng = np.random.default_rng(0)
    head = topyro.GaussianMixtureHead(n_centres=2, covariance="diagonal")
    function = topyro.LogisticModel(n_topics=4, n_classes=3, head=head, **SIZES).outcome
    points = rng.dirichlet(np.ones(4), 5)
    # One class has fewer documents than centres, and one has none.
    start = head.initial_values(rng, points, np.array([0, 0, 0, 0, 1]), 3)
    params = {name: value + rng.normal(0, 0.2, value.shape) for name, value in start.items()}
    variances = 0.02**2 + np.exp(params["log_width"] + params["log_width_offsets"]) ** 2
    gaps = points[:, None, None] - params["class_centres"]
    densities = (np.exp(-(gaps**2) / variances / 2) / np.sqrt(variances)).prod(axis=-1)
    expected = (np.exp(params["centre_log_weights"]) * densities).sum(axis=-1)
    found = softmax(jax.jit(function)(params, points), axis=1)
    np.testing.assert_allclose(found, expected / expected.sum(axis=1, keepdims=True), atol=1e-4)


def test_dirichlet_draws_have_the_right_mean_and_gradient():
    def first_share(concentration):
        return Dirichlet(concentration).sample(jax.random.key(0), (20_000,))[:, 0].mean()

    mean, slopes = jax.jit(jax.value_and_grad(first_share))(np.array([0.2, 0.5, 1.3], "f4"))
    assert mean == pytest.approx(0.1, abs=4 * np.sqrt(0.1 * 0.9 / 3 / 20_000))
    np.testing.assert_allclose(slopes, [0.45, -0.05, -0.05], rtol=0.05)


@pytest.mark.parametrize("lengths", [50, [], [2.5], [-1]])
def test_bad_lengths_are_refused(lengths):
    with pytest.raises(ValueError, match="whole number of tokens"):
        models.simulate(LOGISTIC, lengths)


def test_a_misspelt_site_is_refused():
    with pytest.raises(ValueError, match=r"no site 'topic'.*'topics'"):
        models.simulate(LOGISTIC, [5], given={"topic": TOPICS})
