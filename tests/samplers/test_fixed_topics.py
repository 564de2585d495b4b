"""With Phi fixed: the estimates of p(w | y), and the gradient in T."""

from dataclasses import replace
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from chance import most_errors
from scipy import sparse
from scipy.special import gammaln, softmax

import topyro
from topyro.corpus.counts import check_counts
from topyro.inference.monte_carlo_em.transform_gradient import ConditionalLikelihood, Fold
from topyro.inference.prediction import infer
from topyro.kernels.sampling.draws import draw_key

ALPHA, N_WORDS = 0.7, 12
MODEL = topyro.DiscModel(
    n_words=N_WORDS,
    n_classes=2,
    n_class_topics=1,
    n_shared_topics=1,
    topic_transform=topyro.LearnedTransform(),
    doc_topic_prior=ALPHA,
)
TOPICS = np.float32(np.kron(np.eye(3), np.full(4, 0.19)) + 0.02).T
LOGITS = np.log(np.float32([[[7, 1], [1, 3], [2, 6]], [[1, 2], [8, 1], [1, 7]]]) / 10)
CLASS_PRIOR = np.array([0.4, 0.6])
FIT = topyro.Fit(topics=TOPICS.T, doc_topic_prior=[ALPHA] * 2, transform=softmax(LOGITS, axis=1))


def as_counts(documents):
    return check_counts(np.array([np.bincount(words, minlength=N_WORDS) for words in documents]))


def exact_evidence(logits, words):
    """log p(w | c) for each class, as a sum over every z."""
    z = np.array(list(product(range(2), repeat=len(words))))
    counts = np.eye(2)[z].sum(axis=1)
    log_prior = (gammaln(counts + ALPHA) - gammaln(ALPHA)).sum(axis=1)
    log_prior += gammaln(2 * ALPHA) - gammaln(2 * ALPHA + len(words))
    by_class = jnp.log(TOPICS[np.array(words)] @ jax.nn.softmax(logits, axis=1))
    return jax.nn.logsumexp(log_prior + by_class[:, np.arange(len(words)), z].sum(axis=-1), axis=1)


# Words 0 to 3 are alike in every topic, as are 4 to 7 and 8 to 11, so these have one evidence.
# Their contents differ, so their random numbers do.
ALIKE = [[a, b, c, c] for a in range(4) for b in range(4, 8) for c in range(8, 12)]
EXACT = np.asarray(jax.jit(lambda logits: exact_evidence(logits, ALIKE[0]))(LOGITS))


def harmonic_mean_evidence(model, fit, counts, n_burn_in=4, n_draws=12):
    model = replace(model, evidence="harmonic_mean")
    vars(model)["outcome"] = replace(model.outcome, n_burn_in=n_burn_in, n_draws=n_draws)
    return infer(model, fit, counts)[::-1]


def test_harmonic_mean_is_unbiased_for_the_inverse_evidence():
    found, counts = harmonic_mean_evidence(MODEL, FIT, as_counts(ALIKE), 10, 500)
    ratios = np.exp(EXACT - found)
    errors = ratios.std(axis=0, ddof=1) / np.sqrt(len(ALIKE))
    assert (np.abs(ratios.mean(axis=0) - 1) < 4 * errors).all()
    assert (errors < 0.02).all()
    np.testing.assert_allclose(counts.sum(axis=1), 4, rtol=1e-5)


def test_the_bound_is_below_the_exact_evidence_and_near_it():
    found = infer(replace(MODEL, evidence="bound"), FIT, as_counts(ALIKE[:1])).evidence
    assert (found[0] < EXACT).all()
    assert (found[0] > EXACT - 0.7).all()


def test_left_to_right_is_exact_for_one_token_and_near_for_more():
    found = infer(MODEL, FIT, as_counts([[5], ALIKE[0]])).evidence
    np.testing.assert_allclose(found[0], np.log((TOPICS[5] @ FIT.transform).mean(axis=1)), 1e-5)
    np.testing.assert_allclose(found[1], EXACT, atol=0.3)


def test_harmonic_mean_ignores_batch_and_position():
    rng = np.random.default_rng(0)
    lengths = [0, 20_000, *rng.integers(1, 200, 60)]
    counts = as_counts([rng.integers(N_WORDS, size=length) for length in lengths])
    together = harmonic_mean_evidence(MODEL, FIT, counts)
    assert not together[0][0].any()
    for rows in (rng.permutation(len(lengths))[:40], [7], [1], [0]):
        apart = harmonic_mean_evidence(MODEL, FIT, counts[rows])
        for part, whole in zip(apart, together, strict=True):
            np.testing.assert_allclose(part, whole[rows], rtol=1e-6, atol=1e-6)


def test_monte_carlo_gradient_matches_autodiff(monkeypatch):
    documents, labels = [[0, 1, 4, 9], [4, 4, 8], [2, 10]], [0, 0, 1]

    def exact_log_probabilities(logits):
        evidence = jnp.stack([exact_evidence(logits, words) for words in documents])
        return jax.nn.log_softmax(evidence + np.log(CLASS_PRIOR))

    def objective(logits):
        log_probabilities = exact_log_probabilities(logits)
        return log_probabilities[np.arange(3), np.array(labels)].sum(), log_probabilities

    exact, log_probabilities = jax.device_get(jax.jit(jax.grad(objective, has_aux=True))(LOGITS))
    # The estimators of p(y | w) have their own tests, and a bias that would hide one here.
    monkeypatch.setattr(
        ConditionalLikelihood, "class_log_probabilities", lambda *_: log_probabilities
    )
    likelihood = ConditionalLikelihood(MODEL, CLASS_PRIOR, n_burn_in=10, n_draws=200)
    fold = Fold(topyro.Corpus.from_counts(as_counts(documents), labels), TOPICS)
    rng = np.random.default_rng(0)
    draws = np.array([likelihood.gradient(draw_key(rng), fold, LOGITS) for _ in range(64)])
    errors = draws.std(axis=0, ddof=1) / np.sqrt(len(draws))
    assert (np.abs(draws.mean(axis=0) - exact) < most_errors(exact.size, 64) * errors).all()
    assert errors.max() < 0.02 * np.abs(exact).max()


@pytest.mark.parametrize("optimiser, step_size", [("sgd", 3.0), ("adam", 0.1)])
def test_learning_closes_half_the_gap_to_the_true_transform(optimiser, step_size):
    rng = np.random.default_rng(0)
    truth = np.float32([[[1, 8], [8, 1], [1, 1]], [[1, 1], [1, 7], [8, 2]]]) / 10

    def simulate(size):
        labels, proportions = rng.integers(2, size=size), rng.dirichlet([ALPHA] * 2, size)
        words = np.einsum("vl,dlk,dk->dv", TOPICS, truth[labels], proportions)
        counts = rng.multinomial(20, words / words.sum(axis=1, keepdims=True))
        return Fold(topyro.Corpus.from_counts(sparse.csr_array(counts), labels), TOPICS)

    training, held_out = simulate(300), simulate(500)
    likelihood = ConditionalLikelihood(MODEL, np.full(2, 0.5))
    start = np.log(MODEL.assignment.initial_map.dense())
    learned = likelihood.ascend(rng, [training], start, optimiser, step_size, 40)
    before, after, best = (likelihood.mean(held_out, x) for x in (start, learned, np.log(truth)))
    assert best - before > 0.5
    assert after - before > (best - before) / 2
