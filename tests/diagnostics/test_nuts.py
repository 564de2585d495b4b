import itertools
import math
from dataclasses import replace

import jax
import numpy as np
import numpyro
import pytest
from chance import most_errors
from numpyro.diagnostics import effective_sample_size
from numpyro.infer.util import log_density
from scipy import sparse, stats
from scipy.special import log_softmax, softmax

import topyro
from topyro.models.programs.marginal import marginal_program

COUNTS = np.array([[2, 0, 1], [0, 1, 1], [0, 0, 0], [1, 0, 0]])
CORPUS = topyro.Corpus.from_counts(COUNTS, ["a", "b", "b", None])
PRIORS = {"n_words": 3, "doc_topic_prior": 0.4, "topic_word_prior": 0.7}
LDA = topyro.LogisticModel(n_topics=2, **PRIORS)
LOGISTIC = replace(LDA, n_classes=2, head=topyro.SoftmaxHead(prior_scale=2.0), label_weight=1.5)
BLOCKS = topyro.DiscModel(n_classes=2, n_class_topics=1, n_shared_topics=1, **PRIORS)
OWN_T = np.random.default_rng(0).dirichlet(np.ones(4), (2, 3)).swapaxes(1, 2)
CLASS_PRIOR = np.array([0.3, 0.7])


def summed_by_enumeration(model, rng):
    """Random values of the latent sites, and their log joint with every z, u and y listed."""
    logits, values, total = {}, {}, 0.0
    priors = {
        "topics": np.full((model.n_topics, 3), 0.7),
        "proportions": np.full((4, model.n_source_topics), 0.4),
    }
    is_disc = isinstance(model, topyro.DiscModel)
    if is_disc and isinstance(model.topic_transform, topyro.DirichletTransform):
        counts = model.topic_transform.pseudo_counts(model.blocks.dense())
        priors["transform_columns"] = counts.swapaxes(1, 2)
    for name, prior in priors.items():
        logits[f"{name}_logits"] = log_softmax(rng.normal(size=prior.shape), axis=-1)
        values[name] = np.exp(logits[f"{name}_logits"])
        for row in np.ndindex(prior.shape[:-1]):
            jacobian = np.log(values[name][row]).sum()
            total += stats.dirichlet.logpdf(values[name][row], prior[row]) + jacobian
    matrices = model.assignment.initial_map.dense() if is_disc else np.stack([np.eye(2)] * 2)
    if "transform_columns" in values:
        matrices = values["transform_columns"].swapaxes(1, 2)
    for row, theta, label in zip(COUNTS, values["proportions"], CORPUS.labels, strict=True):
        words = np.repeat(np.arange(3), row)
        pairs = list(itertools.product(range(len(theta)), range(model.n_topics)))
        by_class = [
            sum(
                math.prod(
                    theta[z] * matrix[u, z] * values["topics"][u, word]
                    for (z, u), word in zip(path, words, strict=True)
                )
                for path in itertools.product(pairs, repeat=len(words))
            )
            for matrix in matrices
        ]
        total += np.log(by_class[label] if label >= 0 else CLASS_PRIOR @ by_class)
    if not is_disc and model.head is not None:
        weights, intercepts = rng.normal(size=(2, 2)), rng.normal(size=2)
        logits |= {"class_weights": weights, "class_intercepts": intercepts}
        total += stats.norm.logpdf(np.append(weights, intercepts), scale=2).sum()
        log_classes = np.log(softmax(values["proportions"] @ weights.T + intercepts, axis=1))
        copies = COUNTS.sum(axis=1)[:3] if model.label_weight == "length" else 1.5
        total += (copies * log_classes[[0, 1, 2], [0, 1, 1]]).sum()
    return logits, total


@pytest.mark.parametrize(
    "model",
    [
        LDA,
        LOGISTIC,
        replace(LOGISTIC, label_weight="length"),
        BLOCKS,
        replace(BLOCKS, topic_transform=topyro.FixedTransform(OWN_T)),
        replace(BLOCKS, topic_transform=topyro.DirichletTransform(5.0, 0.5)),
    ],
    ids=["lda", "head", "head with copies", "blocks", "own T", "prior on T"],
)
def test_the_program_sums_out_the_discrete_variables(model):
    rng, arguments = np.random.default_rng(0), (topyro.as_batch(CORPUS), CLASS_PRIOR)
    points, expected = zip(*(summed_by_enumeration(model, rng) for _ in range(3)), strict=True)
    density = jax.jit(lambda data, at: log_density(marginal_program, (model, *data), {}, at)[0])
    found = [density(arguments, point) for point in points]
    # The prior of the logits' shift adds a constant.
    np.testing.assert_allclose(np.diff(found), np.diff(expected), atol=1e-3)


@pytest.mark.slow
def test_one_topic_has_the_conjugate_posterior_also_where_the_prior_is_sparse():
    corpus = topyro.Corpus.from_counts([[6, 1, 0], [0, 2, 0]], sample_weight=[1, 3])
    model = topyro.LogisticModel(n_words=3, n_topics=1, topic_word_prior=0.05)
    method = topyro.NUTS(n_chains=1, n_warmup=200, n_draws=2000, target_acceptance=0.98)
    posterior = method.fit(jax.random.key(0), model, corpus).posterior
    draws, exact = posterior.draws["topics"][:, :, 0], np.array([6.05, 7.05, 0.05])
    # Stick-breaking in float32 could not reach the third word's lower half.
    for level in (0.25, 0.5, 0.9):
        below = (draws < stats.beta.ppf(level, exact, exact.sum() - exact)).astype(float)
        error = np.sqrt(level * (1 - level) / effective_sample_size(below))
        assert (np.abs(below.mean(axis=(0, 1)) - level) < most_errors(9) * error).all()
        assert error.max() < 0.06
    depth, n_steps = posterior.stats["tree_depth"], posterior.stats["n_steps"]
    assert ((2 ** (depth - 1) <= n_steps) & (n_steps < 2**depth)).all()


def head_without_prior(assignment, n_classes):
    return assignment @ numpyro.param("weights", np.zeros((assignment.shape[-1], n_classes), "f4"))


@pytest.mark.parametrize(
    ("model", "corpus", "message"),
    [
        (replace(BLOCKS, topic_transform=topyro.LearnedTransform()), CORPUS, "no prior.*Use"),
        (replace(LOGISTIC, head=head_without_prior), CORPUS, "'weights'.*SVI"),
        (replace(LDA, n_words=30_000), CORPUS, "60,000 parameters.*Gibbs"),
        (LDA, topyro.Corpus.from_counts(sparse.eye(10_000, 3)), "20,006 parameters.*Gibbs"),
        (LDA, topyro.Corpus.from_counts(COUNTS * 20_000), "120,000 tokens.*Gibbs"),
        (LDA, topyro.Corpus.from_counts(COUNTS, sample_weight=0.5), "whole numbers"),
    ],
)
def test_refusals_come_before_compiling(model, corpus, message, compilations):
    key = jax.random.key(0)
    compilations.clear()
    with pytest.raises(ValueError, match=message):
        topyro.NUTS().fit(key, model, corpus)
    assert compilations == []
