from types import SimpleNamespace

import jax
import numpy as np
import paper_equations as paper
import pytest
from numpy.testing import assert_allclose
from scipy import special

from topyro import Corpus, Fit, LogisticModel, UnitSphereHead, as_batch
from topyro.inference.passes import Pass
from topyro.inference.prediction import predict
from topyro.inference.runtime.workers import Threads
from topyro.kernels import arithmetic
from topyro.kernels.labels import HeadLabels
from topyro.kernels.variational import m_step, unit_centres
from topyro.kernels.variational.mean_field import DirichletPrior, mean_assignment
from topyro.models.parts.proportions import Counted

N_WORDS, N_TOPICS, N_CLASSES, N_STEPS = 1500, 4, 3, 5


@pytest.fixture(scope="module")
def case():
    rng = np.random.default_rng(0)
    # The last document has more distinct words than one tile holds.
    documents = [rng.integers(N_WORDS, size=n) for n in (1, 3, 20, 33, 70, 150, 2500)]
    labels = np.arange(len(documents)) % N_CLASSES
    beta = rng.dirichlet(np.full(N_WORDS, 0.5), N_TOPICS)
    alpha = rng.uniform(0.1, 1, N_TOPICS)
    mu = rng.normal(size=(N_CLASSES, N_TOPICS))
    mu /= np.linalg.norm(mu, axis=1, keepdims=True)
    slow = [
        paper.e_step(beta, alpha, mu, words, y, N_STEPS)
        for words, y in zip(documents, labels, strict=True)
    ]
    phis, gammas = zip(*slow, strict=True)
    corpus = Corpus.from_counts([np.bincount(d, minlength=N_WORDS) for d in documents], labels)
    model = LogisticModel(
        n_words=N_WORDS, n_topics=N_TOPICS, n_classes=N_CLASSES, head=UnitSphereHead()
    )
    params = {"class_centres": mu.astype("f4")}
    run = Pass(Threads(), corpus, N_STEPS)
    found = run(
        beta.T.astype("f4"),
        DirichletPrior(alpha.astype("f4")),
        model.labels(params),
        model.assignment.initial_map,
    )
    documents_counted = Counted(found.topic_counts, corpus.labels, corpus.weights, {})
    return SimpleNamespace(**locals())


def test_eqs_7_and_10_give_the_papers_gamma(case):
    assert case.corpus.counts[[-1]].nnz > 1024
    assert_allclose(case.found.topic_counts + case.alpha, case.gammas, rtol=1e-4)


def test_eqs_8_and_9(case):
    mean = np.array([phi.mean(axis=0) for phi in case.phis])
    own = np.eye(N_CLASSES)[case.labels]
    margins = np.asarray(unit_centres.class_margins(case.mu, mean, own))
    normalisers = np.asarray(unit_centres.label_normaliser(margins, own))
    for row, (y, phi) in enumerate(zip(case.labels, case.phis, strict=True)):
        rho = paper.eq8(case.mu, y, phi)
        assert_allclose(margins[row, list(rho)], list(rho.values()), atol=1e-6)
        assert_allclose(normalisers[row], paper.eq9(case.mu, y, phi, rho), rtol=1e-6)


def test_the_written_label_term_is_the_gradient_that_any_head_gets(case):
    batch, written = as_batch(case.corpus), case.model.labels(case.params)
    generic = HeadLabels(written.params, written.per_document, written.per_token, written.outcome)
    mean = mean_assignment(case.found.topic_counts)
    assert_allclose(written.term(batch, mean), generic.term(batch, mean), atol=1e-6)


def test_the_objective_is_eq_3(case):
    parts = zip(case.documents, case.labels, case.phis, case.gammas, strict=True)
    expected = sum(paper.eq3(case.beta, case.alpha, case.mu, *part) for part in parts)
    assert_allclose(case.found.bound, expected, rtol=2e-6)


def test_eq_11(case):
    word_topics, _ = m_step.update_topics(case.found.word_counts, 1e-12)
    assert_allclose(word_topics.T, paper.eq11(case.documents, case.phis, N_WORDS), 1e-3, 1e-8)


def test_minkas_fixed_point_is_a_root_of_eq_12(case):
    gammas, start = np.array(case.gammas), case.alpha.astype("f4")
    mean = (special.digamma(gammas) - special.digamma(gammas.sum(axis=1))[:, None]).mean(axis=0)
    gradient = paper.eq12(case.alpha, case.gammas) / len(case.gammas)
    assert_allclose(m_step.prior_gradient(start, mean), gradient, atol=1e-4)
    found = case.model.proportions.maximise_alpha(
        {"doc_topic_prior": start}, case.documents_counted
    )
    root = np.asarray(found["doc_topic_prior"], float)
    assert np.abs(gradient).max() > 0.1
    assert_allclose(paper.eq12(root, case.gammas), 0, atol=1e-3)


def test_eqs_13_and_14(case):
    new = case.model.outcome.em_step(case.params, case.documents_counted)
    assert_allclose(new["class_centres"], paper.eq13(case.mu, case.labels, case.phis), atol=1e-4)


def test_eq_15(case):
    fit = Fit(
        topics=case.beta,
        doc_topic_prior=case.alpha,
        head_params=case.params,
        class_prior=np.full(N_CLASSES, 1 / N_CLASSES),
        n_steps=N_STEPS,
    )
    phis = [paper.e_step(case.beta, case.alpha, None, d, None, N_STEPS)[0] for d in case.documents]
    expected = [paper.eq15(case.mu, phi) for phi in phis]
    found = predict(case.model, fit, case.corpus.counts).log_probabilities
    assert_allclose(found, expected, atol=1e-5)


def test_the_series_match_scipy():
    x = np.logspace(-6, 8, 500).astype("f4")
    exact = x.astype(float)
    assert_allclose(jax.jit(arithmetic.digamma)(x), special.digamma(exact), 2e-6, 2e-6)
    assert_allclose(jax.jit(arithmetic.log_gamma)(x), special.gammaln(exact), 2e-6, 3e-6)
    scale, exponent = jax.jit(arithmetic.exp_digamma)(x)
    assert_allclose(np.log(np.asarray(scale, float)) + exponent, special.digamma(exact), 2e-6, 2e-6)
    assert_allclose(jax.jit(m_step.inverse_digamma)(special.digamma(exact)), x, rtol=1e-4)
