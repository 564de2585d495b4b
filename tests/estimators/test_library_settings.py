"""Threads and global settings of NumPyro, JAX, optax and scikit-learn."""

import time
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import optax
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from quick_models import quick
from scipy import stats
from toy_data import labelled_counts
from toy_texts import labelled_texts

import topyro
from topyro.inference import runtime
from topyro.inference.runtime.checkpoints import checkpoints_for
from topyro.inference.svi.readout import _centre
from topyro.models.parts.head_outcome import HeadOutcome

X, Y = labelled_counts()


def test_the_count_of_compilations_sees_one(compilations):
    jax.jit(lambda x: x + 1)(np.float32(0))
    assert len(compilations) == 1


def test_heads_in_several_threads_keep_their_own_parameters():
    def slow_head(assignment, n_classes):
        time.sleep(0.02)
        return numpyro.param("logit", 0.0)

    function = HeadOutcome(2, head=slow_head, n_topics=2)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda i: function({"logit": i}, None), range(8))) == list(range(8))


@pytest.mark.parametrize("scale", [0.5, 3.0])
def test_the_samplers_prior_takes_a_param_through_its_constraint(scale):
    def head(assignment, n_classes):
        spread = numpyro.param("spread", 1.0, constraint=dist.constraints.positive)
        return assignment * numpyro.sample("weight", dist.Normal(0, spread))

    function = HeadOutcome(2, head=head, n_topics=2)
    energy = function.prior_energy(function.unconstrain({"spread": scale, "weight": 0.7}))
    assert_allclose(energy, -stats.norm(0, scale).logpdf(0.7), rtol=1e-5)


def test_a_guides_centre_is_the_same_however_its_factor_is_wrapped():
    factor = dist.LogNormal(0.0, 1.0).expand([3]).to_event()
    assert_allclose(_centre({"type": "sample", "value": None, "fn": factor}), np.ones(3))


@pytest.mark.slow
def test_nuts_runs_under_x64():
    method = topyro.NUTS(n_chains=1, n_warmup=5, n_draws=4, max_tree_depth=2)
    model = topyro.LogisticModel(n_words=X.shape[1], n_topics=3, n_classes=3)
    with jax.enable_x64():
        fit = method.fit(jax.random.key(0), model, topyro.Corpus.from_counts(X[:9], Y[:9]))
    assert_allclose(fit.topics.sum(axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("default_device", "cpu"),
        ("default_matmul_precision", "highest"),
        ("enable_x64", True),
        ("debug_nans", True),
        ("disable_jit", True),
    ],
)
def test_worker_threads_have_the_callers_jax_options_while_the_caller_does(option, value):
    def read(*_):
        return jax.config.values[f"jax_{option}"]

    usual = read()
    assert usual != value
    with runtime.running(n_jobs=2):
        with getattr(jax, option)(value):
            assert runtime.thread_map(read, range(2)) == [value, value]
            assert runtime.in_background(read).result() == value
        assert runtime.in_background(read).result() == usual


def test_optimisers_share_a_checkpoint_only_if_they_are_alike(tmp_path):
    def path(optimiser):
        model = topyro.LDA(inference=topyro.SVI(optimiser=optimiser), random_state=0)
        params = model.set_params(checkpoint=tmp_path).get_params(deep=False)
        return checkpoints_for(params, topyro.Corpus.from_counts(X)).fingerprint

    rates = [0.05, 5.0, optax.linear_schedule(0.05, 0, 10), optax.linear_schedule(0.05, 0, 20)]
    assert len({path(optax.sgd(0.05)), *(path(optax.adam(rate)) for rate in rates)}) == 5
    assert path(optax.adam(0.05)) == path(optax.adam(0.05))


def test_class_weight_may_name_a_class_that_a_batch_lacks():
    classes = np.unique(Y)
    model = quick("disc-em", class_weight={classes[0]: 2.0})
    model.partial_fit(X[classes[1] == Y], Y[classes[1] == Y], classes=classes)
    assert model.class_prior_.argmax() == 1


def test_scikit_learns_global_settings_are_followed():
    texts, labels = labelled_texts()
    texts = pd.Series(texts, index=np.arange(len(texts)) + 100)
    newer = {"sparse_interface": "sparray"} if "sparse_interface" in sklearn.get_config() else {}
    with sklearn.config_context(transform_output="pandas", display="text", **newer):
        model = topyro.TextModel(quick("disc-em")).fit(texts, labels)
        # scikit-learn 1.6 gives no transformer's output the index of a Series.
        oldest = sklearn.__version__.startswith("1.6.")
        index = pd.RangeIndex(len(texts)) if oldest else texts.index
        assert model.transform(texts).index.equals(index)
        assert len(topyro.interpret.document_map(model, texts[:20])) == 20
        assert list(model._repr_mimebundle_()) == ["text/plain"]
