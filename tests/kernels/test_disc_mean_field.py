from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import digamma

from topyro import Corpus, DiscModel, Fit, FixedTransform, as_batch
from topyro.inference.passes import Pass
from topyro.inference.prediction import infer, predict
from topyro.inference.runtime.workers import Threads
from topyro.kernels.topic_maps import BlockMap, DenseMap
from topyro.kernels.variational.evidence import left_to_right, no_evidence
from topyro.kernels.variational.mean_field import DirichletPrior, DocumentPrior, mean_assignment

N_WORDS, N_STEPS = 1200, 4
RNG = np.random.default_rng(0)
X = RNG.poisson(np.array([0.003, 0.02, 0.1, 3.0])[:, None], (4, N_WORDS))
CORPUS = Corpus.from_counts(X, [0, 1, 1, 0])
TOPICS = RNG.dirichlet(np.ones(N_WORDS), 5)
PRIOR = np.array([0.3, 0.7, 1.1])
FIT = Fit(topics=TOPICS, doc_topic_prior=PRIOR, class_prior=np.array([0.3, 0.7]), n_steps=N_STEPS)
DENSE = FixedTransform(RNG.dirichlet(np.ones(5), (2, 3)).swapaxes(1, 2))


@pytest.fixture(params=[{}, {"topic_transform": DENSE}], ids=["blocks", "dense"])
def model(request):
    return DiscModel(
        n_words=N_WORDS, n_classes=2, n_class_topics=2, n_shared_topics=1, **request.param
    )


def test_a_pass_matches_coordinate_ascent_over_the_pair_z_u(model):
    T, expected = model.assignment.initial_map.dense(), np.zeros((N_WORDS, 5))
    for counts, label in zip(X, CORPUS.labels, strict=True):
        gamma = PRIOR + counts.sum() / 3
        for _ in range(N_STEPS):
            q = TOPICS.T[:, :, None] * T[label] * np.exp(digamma(gamma))
            q *= (counts / q.sum(axis=(1, 2)))[:, None, None]
            gamma = PRIOR + q.sum(axis=(0, 1))
        expected += q.sum(axis=2)
    run = Pass(Threads(), CORPUS, N_STEPS)
    found = run(
        FIT.topics.T, DirichletPrior(FIT.doc_topic_prior), None, model.assignment.initial_map
    )
    assert_allclose(found.word_counts, expected, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("sizes", [(3, 0), (5, 6)])
def test_reading_blocks_in_place_equals_multiplying_by_t(sizes):
    blocks, run = BlockMap(2, *sizes), Pass(Threads(), CORPUS, N_STEPS)
    topics = np.random.default_rng(0).dirichlet(np.ones(N_WORDS), blocks.shape[1]).T.astype("f4")
    prior = DirichletPrior(np.linspace(0.1, 1, sum(sizes), dtype="f4"))
    maps = blocks, DenseMap(blocks.dense())
    for in_place, multiplied in zip(*(run(topics, prior, None, T)[:3] for T in maps), strict=True):
        assert_allclose(in_place, multiplied, rtol=1e-4, atol=1e-6)


def test_left_to_right_is_the_chain_rule_with_soft_counts(model):
    found = infer(model, FIT, CORPUS.counts).evidence
    for label, T in enumerate(model.assignment.initial_map.dense()):
        for row, counts in enumerate(X):
            words, gamma, total = np.flatnonzero(counts), PRIOR.copy(), 0.0
            for tile in np.split(words, range(1024, len(words), 1024)):
                for group in (tile[column::32] for column in range(32)):
                    joint = TOPICS.T[group] @ T * gamma
                    total += counts[group] @ np.log(joint.sum(axis=1) / gamma.sum())
                    gamma = gamma + counts[group] @ (joint / joint.sum(axis=1, keepdims=True))
            assert_allclose(found[row, label], total, rtol=1e-5)


@dataclass(frozen=True)
class SquaredPrior(DocumentPrior):
    """One whose next token is not linear in the counts."""

    alpha: Any

    def __len__(self):
        return len(self.alpha)

    def expected_theta(self, topic_counts):
        return mean_assignment(self.alpha + topic_counts**2)


jax.tree_util.register_dataclass(SquaredPrior)


@pytest.mark.parametrize("kind", [DirichletPrior, SquaredPrior])
def test_the_written_gradient_of_left_to_right_is_that_of_a_plain_loop(kind):
    batch, rng = as_batch(CORPUS.take(np.arange(3))), np.random.default_rng(1)
    slopes = rng.normal(size=(3, 2)), rng.normal(size=(3, 3, 2))

    def written(repeats, topics, T, alpha):
        given = batch._replace(counts=repeats), topics, DenseMap(T), kind(alpha)
        return left_to_right(*given, no_evidence(batch, DenseMap(T)))

    def plain(repeats, topics, T, alpha):
        def read(state, column):
            theta = jax.vmap(kind(alpha).expected_theta, -1, -1)(state[1])[batch.owner]
            joint = theta * jnp.einsum("rl,clk->rkc", column[1], T)
            total, n = joint.sum(axis=1), column[0][:, None]
            more = n * jnp.log(total), joint * (n / total)[:, None]
            return jax.tree.map(lambda a, b: a + batch.sum_rows(b), state, more), None

        columns = repeats.T, topics.swapaxes(0, 1)
        return jax.lax.scan(read, no_evidence(batch, DenseMap(T)), columns)[0]

    given = batch.counts, TOPICS.T[batch.words], rng.dirichlet(np.ones(5), (2, 3)).swapaxes(1, 2)
    given, slopes = jax.tree.map(np.float32, ((*given, PRIOR), slopes))

    def with_gradient(function):
        values, pull_back = jax.vjp(function, *given)
        return *values, *pull_back(slopes)

    for found, wanted in zip(with_gradient(written), with_gradient(plain), strict=True):
        assert_allclose(found, wanted, rtol=2e-3, atol=2e-4 * np.abs(wanted).max())


def test_proportions_are_the_expected_t_theta_with_the_class_summed_out(model):
    counts, evidence = infer(model, FIT, CORPUS.counts)
    posterior = np.exp(evidence - evidence.max(axis=1, keepdims=True)) * FIT.class_prior
    posterior /= posterior.sum(axis=1, keepdims=True)
    theta = (counts + PRIOR[:, None]) / (X.sum(axis=1) + PRIOR.sum())[:, None, None]
    expected = np.einsum("dc,clk,dkc->dl", posterior, model.assignment.initial_map.dense(), theta)
    assert_allclose(predict(model, FIT, CORPUS.counts).proportions, expected, atol=1e-5)
