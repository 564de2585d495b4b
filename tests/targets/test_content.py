"""Words that differ by a factor: the part's mathematics, and what the estimators do with it."""

import jax
import numpy as np
import pandas as pd
import pytest
from chance import most_errors
from scipy import sparse
from scipy.special import softmax

import topyro
from topyro import LDA, diagnostics
from topyro.corpus.documents import Corpus
from topyro.exceptions import CovariateWarning
from topyro.models.parts.content import COEFFICIENTS, INTERCEPTS, RATE, ContentFactor, VaryingWords
from topyro.models.parts.emissions import TopicPrior
from topyro.models.parts.part import Assigned
from topyro.models.programs.distributions import Word

N = 240
SIDE = np.array(["left", "right"])[np.arange(N) % 2]
FRAME = pd.DataFrame({"side": SIDE})
# Word 0 is the first topic's on the left, and the second's on the right.
TOPICS = np.stack([np.kron(np.eye(2), np.ones(15))] * 2) + 0.01
TOPICS[:, :, 0] = 2 * np.eye(2) + 0.01
TOPICS /= TOPICS.sum(axis=2, keepdims=True)


def documents(seed):
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet([0.2, 0.2], N)
    return rng.multinomial(60, np.einsum("dk,dkw->dw", shares, TOPICS[np.arange(N) % 2]))


X, NEW = documents(0), documents(1)


@pytest.fixture(scope="module")
def model():
    return LDA(2, content="side", random_state=0).fit(X, covariates=FRAME)


def part_of(n_words, n_topics):
    factor = ContentFactor(name="side", first=0, n_levels=2)
    return VaryingWords(n_words, n_topics, 1.5, TopicPrior(), factor)


def test_the_update_is_a_mode_by_autodiff_and_is_sparse():
    rng, part = np.random.default_rng(0), part_of(12, 3)
    means = rng.gamma(1, 40, (3, 12)) * np.exp(rng.normal(size=(2, 3, 12)) * (np.arange(12) < 4))
    counts = rng.poisson(means).astype(np.float32)
    topics = softmax(np.log(counts.sum(axis=0) + 1), axis=1)
    params = {"topics": topics.T}
    for _ in range(300):
        sites, log_prior = part.maximise_sites(params, counts)
        params |= sites

    def log_likelihood(sites):
        logits = np.log(topics) + sites[INTERCEPTS][:, None] + sites[COEFFICIENTS]
        return (counts * jax.nn.log_softmax(logits)).sum()

    for name, slopes in jax.grad(log_likelihood)(sites).items():
        moved = np.abs(sites[name]) > 1e-5
        assert moved.any() and not moved.all()
        np.testing.assert_allclose(slopes[moved], RATE * np.sign(sites[name][moved]), atol=0.05)
        assert np.abs(slopes).max() < RATE + 0.05
    at_zero = part.log_prior(jax.tree.map(np.zeros_like, sites))
    assert log_prior == pytest.approx(float(part.log_prior(sites) - at_zero), rel=1e-4)


@pytest.mark.slow
def test_the_draws_match_importance_sampling_from_the_prior():
    rng, part, n = np.random.default_rng(0), part_of(2, 2), 1_000_000
    counts = np.array([[[40, 22], [3, 5]], [[20, 36], [1, 0]], [[2, 1], [0, 3]]], np.float32)
    topics = rng.dirichlet([1.5, 1.5], (n, 2))
    intercepts, coefficients = (rng.laplace(0, 1 / RATE, (n, 2, k, 2)) for k in (1, 2))
    tables = softmax(np.log(topics[:, None]) + intercepts + coefficients, axis=-1)
    tables = np.concatenate([tables, topics[:, None]], axis=1)
    weights = softmax((counts * np.log(tables)).sum(axis=(1, 2, 3)))

    def moments(*arrays):
        values = np.hstack([each.reshape(len(each), -1) for each in arrays])
        return np.hstack([values, values**2])

    values = moments(topics, intercepts, coefficients)
    exact = weights @ values
    given = Assigned(None, None, 1.0, counts.transpose(0, 2, 1).reshape(-1, 2))
    drawn, draws = part.first_draw(rng, {"topics": np.full((2, 2), 0.5)}), []
    for _ in range(12_000):
        drawn = part.draw(rng, drawn, given, False)
        draws.append([drawn.params["topics"].T, *map(drawn.params.get, (INTERCEPTS, COEFFICIENTS))])
    batches = moments(*map(np.array, zip(*draws, strict=True))).reshape(30, 400, -1).mean(axis=1)
    error = np.sqrt(batches.var(axis=0, ddof=1) / 30 + weights**2 @ (values - exact) ** 2)
    assert (np.abs(batches.mean(axis=0) - exact) / error).max() < most_errors(len(exact), 30)


def test_entries_index_the_table_of_their_level_and_an_unknown_level_has_the_topics():
    rng, part = np.random.default_rng(0), part_of(5, 3)
    topics = rng.dirichlet(np.ones(5), 3)
    sites = {name: rng.normal(size=site.shape) for name, site in part.shapes.items()}
    expected = softmax(np.log(topics) + sites[INTERCEPTS][:, None] + sites[COEFFICIENTS], axis=-1)
    covariates = np.array([[-0.9, 0.9], [0, 0], [0.1, -0.1]])
    corpus = Corpus.without_labels(sparse.csr_array(np.eye(5)[:3]), {"covariates": covariates})
    found = part.entries(corpus).counts @ part.tabled({"topics": topics.T} | sites)["topics"]
    np.testing.assert_allclose(found, [expected[1, :, 0], topics[:, 1], expected[0, :, 2]], 1e-5)


def test_a_program_draws_and_scores_the_words_of_each_level():
    tables = np.eye(4, dtype=np.float32).reshape(2, 2, 4)
    word = Word(np.eye(2)[[[0, 1], [0, 1]]], tables, np.array([[1], [0]]))
    assert word.sample(jax.random.key(0)).tolist() == [[2, 3], [0, 1]]
    assert (word.log_prob(np.array([[2, 1], [0, 1]])) == 0).tolist() == [[1, 0], [1, 1]]


def test_a_word_counts_for_the_topic_that_its_level_uses_it_in(model, tmp_path):
    first, one_word = model.components_[:, 1:15].sum(axis=1).argmax(), 3 * np.eye(30)[[0, 0]]
    left, right = model.transform(one_word, covariates=FRAME[:2])[:, first]
    assert left > 0.7 > 0.3 > right
    model.save(tmp_path / "model.topyro")
    loaded = topyro.load(tmp_path / "model.topyro")
    np.testing.assert_array_equal(*(m.transform(NEW, covariates=FRAME) for m in (model, loaded)))


def test_perplexity_is_lowest_under_the_right_levels(model):
    right, wrong = (diagnostics.perplexity(model, NEW, covariates=f) for f in (FRAME, FRAME[::-1]))
    with pytest.warns(CovariateWarning, match="Without covariates="):
        assert right < 0.98 * diagnostics.perplexity(model, NEW) < 0.98**2 * wrong


def test_the_levels_shape_nothing_that_evidence_is_read_through(model):
    plain = LDA(2, random_state=0).fit(X)
    np.testing.assert_allclose(model.result_.without_covariates.topics, plain.components_)


@pytest.mark.parametrize(
    "levels", [(0, 1), (0.5, 2.0), (False, True), ("2020-01-01", "2021-01-01")]
)
def test_any_two_values_are_levels(model, levels):
    frame = pd.DataFrame({"side": np.array(levels)[np.arange(N) % 2]})
    other = LDA(2, content="side", random_state=0).fit(X, covariates=frame)
    expected = model.transform(NEW, covariates=FRAME)
    np.testing.assert_allclose(other.transform(NEW, covariates=frame), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("content", "covariates", "message"),
    [
        ("side", None, "needs that column"),
        ("party", FRAME, "lacks the column 'party'"),
        (["side"], FRAME, "names one column"),
        ("id", {"id": np.arange(N)}, "2 to 50 levels"),
        ("side", {"side": ["left"] * N}, "fewer than two values"),
        ("side", FRAME[:5], "a row for each"),
    ],
)
def test_bad_content_is_refused(content, covariates, message):
    with pytest.raises((ValueError, TypeError), match=message):
        LDA(2, content=content).fit(X, covariates=covariates)


def test_other_columns_are_not_silently_ignored():
    with pytest.warns(CovariateWarning, match=r"For \['day'\]"):
        LDA(2, content="side").fit(X, covariates=FRAME.assign(day=range(N)))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::topyro.ConvergenceWarning")
@pytest.mark.parametrize("method", [topyro.CollapsedVB(), topyro.VariationalEM(), topyro.SVI()])
def test_content_goes_with_a_prevalence_and_vectors(method):
    frame = pd.DataFrame({"day": np.arange(N) % 7, "side": SIDE})
    options = {"prevalence": topyro.DirichletRegression(), "content": "side", "random_state": 0}
    beside = {"covariates": frame, "embeddings": X[:, 1:] / 60}
    model = LDA(2, inference=method, **options).fit(X, **beside)
    first = model.components_[:, 1:15].sum(axis=1).argmax()
    left, right = model.content_params_[COEFFICIENTS][:, first, 0]
    assert left - right > 1
    np.testing.assert_allclose(model.transform(X, **beside).sum(axis=1), 1, 1e-5)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::topyro.ConvergenceWarning")
def test_a_posterior_has_the_deviations_of_the_words_that_it_keeps(model, monkeypatch, tmp_path):
    monkeypatch.setattr("topyro.inference.gibbs.chains.MAX_TOPIC_CELLS", 2 * 40 * 8 * 10)
    sampled = model.sample_posterior(X, covariates=FRAME, n_chains=2, n_draws=40, max_sweeps=200)
    first = model.components_[:, 1:15].sum(axis=1).argmax()
    draws = sampled.result_.posterior.draws[COEFFICIENTS]
    assert draws.shape == (2, 40, 2, 2, 10)
    assert (draws[:, :, 0, first, 0] - draws[:, :, 1, first, 0]).min() > 1
    sampled.save(tmp_path / "model.topyro")
    sampled = topyro.load(tmp_path / "model.topyro")
    shares = sampled.sample_proportions(5 * np.eye(30)[[0, 0]], 40, covariates=FRAME[:2])
    left, right = shares[:, :, first].mean(axis=0)
    assert left > 0.6 > 0.4 > right
    right, wrong = (
        diagnostics.held_out_elpd(sampled, NEW, covariates=f).estimate for f in (FRAME, FRAME[::-1])
    )
    assert right > wrong + 100
