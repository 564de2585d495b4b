import pickle
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import optax
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from toy_data import N_TOPICS, N_WORDS, TOPICS, labelled_counts

import topyro
from topyro import SVI, models
from topyro.inference.passes import Pass
from topyro.inference.runtime.workers import Threads
from topyro.inference.svi import method as svi
from topyro.inference.svi import readout as svi_readout
from topyro.inference.svi.step import Problem, StepSizes, initial_state, svi_step
from topyro.kernels.variational.mean_field import DirichletPrior

X, Y = labelled_counts()
X_NEW, Y_NEW = labelled_counts(seed=1)
PRIORS = {"doc_topic_prior": 0.3, "topic_word_prior": 0.05, "damping": 0.0}
FIXED = {"calibrate": False, "random_state": 0}
# Several batches an epoch.
METHOD = SVI(n_epochs=30, batch_size=1024)


def logistic(method=METHOD, **changes):
    settings = {"head": topyro.SoftmaxHead(power=0.5), "label_weight": 2.0} | PRIORS | changes
    return topyro.LogisticLDA(N_TOPICS, inference=method, **FIXED, **settings)


def disc(method=METHOD, **changes):
    return topyro.DiscLDA(1, 3, inference=method, **FIXED, **(PRIORS | changes))


def distance_to_the_truth(model):
    """The total variation between each true topic and the nearest that was found."""
    return np.abs(model.components_ - TOPICS[:, None]).sum(axis=-1).min(axis=1) / 2


@pytest.fixture(scope="module")
def fitted():
    return logistic().fit(X, Y)


def test_it_finds_the_topics_and_the_classes(fitted):
    # A local optimum may merge two topics, and split a third.
    assert (distance_to_the_truth(fitted) < 0.2).sum() >= 3
    assert fitted.score(X_NEW, Y_NEW) > 0.93
    assert [record["stage"] for record in fitted.history_] == ["start"] * 8 + ["SVI"] * 30
    assert fitted.result_.converged
    assert fitted.result_.posterior is None


def test_a_full_step_on_the_whole_corpus_is_the_m_step(fitted):
    corpus = topyro.Corpus.from_counts(X[:20], Y[:20], sample_weight=np.linspace(0.5, 2, 20))
    batch, problem = topyro.as_batch(corpus, 32, 32), Problem(fitted.model_, METHOD.n_steps)
    head = fitted.head_params_
    starts = {f"{name}_loc": value for name, value in head.items()}
    state = initial_state(problem, batch, starts | {"topics_concentration": TOPICS}, np.uint32(0))
    sizes = StepSizes(np.float32(1), np.float32(0))
    state, _ = svi_step(problem, state, batch, sizes, np.float32(1), np.uint32(0))
    found = Pass(Threads(), corpus, METHOD.n_steps)(
        TOPICS.T.astype("f4"),
        DirichletPrior(np.full(N_TOPICS, 0.3, "f4")),
        fitted.model_.labels(head),
        fitted.model_.assignment.initial_map,
    )
    np.testing.assert_allclose(state.tables["topics"], found.word_counts + 0.05, rtol=1e-3)


def test_a_second_fit_compiles_nothing_and_a_seed_fixes_it(fitted, compilations):
    np.testing.assert_array_equal(clone(fitted).fit(X, Y).components_, fitted.components_)
    other = pickle.loads(pickle.dumps(fitted)).set_params(inference__learning_rate=0.01)
    other.set_params(random_state=1).fit(X_NEW[:100], Y_NEW[:100])
    assert compilations == []


def test_an_interrupted_fit_resumes_to_the_same_result(fitted, tmp_path, monkeypatch):
    calls, limit = [], 150

    def counted(*args):
        calls.append(None)
        if len(calls) == limit:
            raise KeyboardInterrupt
        return svi_step(*args)

    monkeypatch.setattr(svi, "svi_step", counted)
    with pytest.raises(KeyboardInterrupt):
        logistic(checkpoint=tmp_path).fit(X, Y)
    assert len(list(tmp_path.iterdir())) == 2
    resumed = logistic(checkpoint=tmp_path).fit(X, Y)
    np.testing.assert_array_equal(resumed.components_, fitted.components_)


def test_a_fit_that_is_still_rising_warns():
    with pytest.warns(ConvergenceWarning, match="SVI did not converge"):
        logistic(replace(METHOD, n_epochs=2)).fit(X, Y)


def test_tiny_priors_odd_documents_and_damping():
    odd = X.toarray() * 0.7
    odd[0], odd[1, 0], odd[:, -1] = 0, 1e6, 0
    model = logistic(doc_topic_prior=1e-4, topic_word_prior=1e-4, damping=0.5, unlabelled="?")
    model.fit(odd, np.where(np.arange(120) % 4 == 3, "?", Y))
    assert model.result_.damping == 0.5
    assert model.score(X_NEW, Y_NEW) > 0.7
    # Undamped, the one word that makes up nearly all the tokens would cost almost nothing.
    assert model.history_[-1]["objective"] < -1


def test_a_posterior_narrows_with_the_data_and_keeps_the_most_frequent_words(monkeypatch):
    monkeypatch.setattr(svi_readout, "_MAX_DRAWN_CELLS", 200 * N_TOPICS * 20)
    model = logistic(replace(METHOD, posterior=True, optimiser=optax.adam(0.05)))
    posterior = model.fit(X, Y).result_.posterior
    assert model.score(X_NEW, Y_NEW) > 0.93
    assert posterior.source == "guide"
    assert posterior.draws["class_weights"].shape == (1, 200, 3, N_TOPICS)
    frequencies = X.sum(axis=0)
    assert len(posterior.words) == 20
    assert frequencies[posterior.words].min() >= np.delete(frequencies, posterior.words).max()
    mean = posterior.draws["topics"].mean(axis=(0, 1))
    np.testing.assert_allclose(mean, model.components_[:, posterior.words], atol=3e-3)

    heavier = model.fit(X, Y, sample_weight=25).result_.posterior
    spreads = [found.draws["topics"].std(axis=1).mean() for found in (posterior, heavier)]
    assert 3 < spreads[0] / spreads[1] < 7

    # Where words say nothing of the labels, each copy of one adds p (1 - p) to the precision.
    intercepts = model.fit(X, Y_NEW).result_.posterior.draws["class_intercepts"]
    assert intercepts.std(axis=1).mean() == pytest.approx((2 * 120 * 2 / 9) ** -0.5, rel=0.3)


def leaky_transform(blocks):
    leak = numpyro.sample("leak", dist.Beta(1.0, 1.0))
    return (1 - leak) * blocks + leak / blocks.shape[1]


def test_disclda_learns_a_transform_of_ones_own_and_uses_unlabelled_documents():
    # Only the documents without a label hold the last word.
    hidden = np.arange(120) >= 30
    counts = X.toarray()
    counts[~hidden, -1] = 0
    model = disc(topic_transform=leaky_transform, unlabelled="?")
    model.fit(counts, np.where(hidden, "?", Y))
    assert model.score(X_NEW, Y_NEW) > 0.93
    assert model.components_[:, -1].max() > 0.03
    # The leak starts at its prior mean of a half, and the corpus has hardly any.
    assert model.transform_matrix_[0, 0, 0] > 0.9


def test_one_word_and_one_topic():
    model = topyro.LDA(1, inference=SVI(n_epochs=2), doc_topic_prior=0.1, topic_word_prior=0.1)
    np.testing.assert_array_equal(model.fit([[0.5], [0.0], [2.0]]).components_, [[1.0]])


def test_a_documents_latent_variable_without_a_factor_is_named():
    def program(model, batch):
        with models.each_document(batch):
            numpyro.sample("novelty", dist.Normal())
        models.logistic_program(model, batch)

    with pytest.raises(ValueError, match="samples 'novelty', but the guide does not"):
        logistic(SVI(program=program)).fit(X, Y)


@pytest.mark.parametrize(
    "options",
    [
        {"n_epochs": 0},
        {"batch_size": 8},
        {"learning_rate": 0},
        {"posterior": "yes"},
        {"optimiser": optax.adam},
        {"guide": "auto"},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        SVI(**options)


@pytest.mark.parametrize(
    "model",
    [
        topyro.LogisticModel(
            n_words=N_WORDS, n_topics=4, n_classes=3, head=topyro.GaussianMixtureHead()
        ),
        topyro.DiscModel(
            n_words=N_WORDS,
            n_classes=3,
            n_class_topics=1,
            n_shared_topics=2,
            topic_transform=topyro.DirichletTransform(),
        ),
    ],
    ids=["logistic", "disc"],
)
def test_the_step_lowers_for_accelerators(model):
    problem, batch = Problem(model, 5, True), topyro.as_batch(topyro.Corpus.from_counts(X, Y))
    seed, one = jax.ShapeDtypeStruct((), jnp.uint32), jax.ShapeDtypeStruct((), jnp.float32)
    state = initial_state.eval_shape(problem, batch, {}, seed)
    arguments, tree = jax.tree.flatten((state, batch, StepSizes(one, one), one, seed))

    @jax.jit
    def step(*arguments):
        return jax.tree.leaves(svi_step(problem, *jax.tree.unflatten(tree, arguments)))

    module = jax.export.export(step, platforms=("cuda", "tpu"))(*arguments).mlir_module()
    assert "callback" not in module
    assert "f64" not in module
