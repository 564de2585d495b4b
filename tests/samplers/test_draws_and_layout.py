import jax
import numpy as np
import pytest
from chance import RISK
from scipy import sparse, stats

import topyro
from topyro.corpus.tokens import TokenShape, lay_out_tokens, lockstep_shape, whole_tokens
from topyro.inference.gibbs.sweeps import Sweeps, model_priors
from topyro.kernels.sampling import draws, fixed_topics
from topyro.kernels.sampling.assignments import log_polya
from topyro.kernels.sampling.lockstep import sweep_documents
from topyro.kernels.sampling.token_scan import scan_tokens

KEY = np.array([1, 2], np.uint32)


def test_gamma_draws_have_the_right_distribution_at_any_shape():
    shapes = np.float32([1e-4, 0.05, 1, 7.5, 1e5])
    found = np.asarray(jax.jit(draws.log_gamma_draws)(KEY, np.repeat(shapes[:, None], 30_000, 1)))
    for shape, logs in zip(shapes, found, strict=True):
        assert stats.kstest(np.float64(logs), stats.loggamma(float(shape)).cdf).pvalue > RISK


def test_a_long_list_of_weights_is_searched_in_proportion():
    weights = np.float32(np.arange(37) % 5)
    chances = np.float32((np.arange(7200) + 0.5) / 7200)
    found = jax.jit(draws.categorical)(np.repeat(weights[:, None], len(chances), 1), chances)
    counts = np.bincount(found, minlength=len(weights))
    np.testing.assert_allclose(counts, len(chances) * weights / weights.sum(), atol=1)
    assert not counts[weights == 0].any()


@pytest.mark.parametrize("n_shards", [1, 3])
def test_the_layout_keeps_each_token_and_no_document_twice_in_a_block(n_shards):
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.choice([0, 0.1, 1, 3, 20], size=(80, 1)), size=(80, 7))
    tokens = lay_out_tokens(topyro.Corpus.from_counts(counts), TokenShape(16, 4, 3, 8), n_shards)
    found = []
    for slab in tokens.slabs:
        table = np.zeros((len(slab.labels), 7), int)
        for words, owner in zip(slab.words[: slab.n_used], slab.owner, strict=False):
            used = owner[words[0] >= 0]
            assert len(set(used)) == len(used)
            np.add.at(table, (owner, words), words >= 0)
        found.append(table)
    np.testing.assert_array_equal(tokens.gather(found), counts)


def test_memory_follows_the_tokens_and_not_the_longest_document():
    counts = np.vstack([np.full((500, 4), 5), [[250_000] * 4]])
    tokens = lay_out_tokens(topyro.Corpus.from_counts(counts), lockstep_shape())
    assert sum(slab.words.size for slab in tokens.slabs) < 2 * counts.sum()


def test_fractions_are_rounded_with_a_warning_and_never_to_zero():
    corpus = topyro.Corpus.from_counts([[0.1, 0, 2.6], [90, 1.4, 0]], sample_weight=[0.2, 20])
    with pytest.warns(UserWarning, match="fractional") as caught:
        whole = whole_tokens(corpus)
    assert len(caught) == 2
    assert whole.counts.toarray().tolist() == [[1, 0, 3], [90, 1, 0]]
    assert whole.weights.tolist() == [1, 20]


def test_too_many_tokens_are_refused_before_they_are_laid_out():
    with pytest.raises(ValueError, match=r"limits are .* GB.*VariationalEM"):
        topyro.LDA(2, inference=topyro.Gibbs()).fit(sparse.eye_array(300) * 1e7)


@pytest.mark.parametrize("kind", ["blocks", "dirichlet", "head"])
def test_kernels_lower_for_accelerators(kind):
    corpus = topyro.Corpus.from_counts([[2, 1], [0, 3]], [0, 1])
    model, head = (
        topyro.LogisticModel(n_words=2, n_topics=2, n_classes=2, head=topyro.SoftmaxHead()),
        None,
    )
    if kind == "head":
        head = model.labels({"class_weights": np.eye(2), "class_intercepts": np.zeros(2)})
    else:
        transform = topyro.BlockTransform() if kind == "blocks" else topyro.DirichletTransform()
        model = topyro.DiscModel(
            n_words=2, n_classes=2, n_class_topics=1, n_shared_topics=1, topic_transform=transform
        )
    sweeps, priors = Sweeps(model, corpus, "documents", TokenShape(8, 1, 1, 4)), model_priors(model)
    (state,), counts, topics = sweeps.start(np.random.default_rng(0))
    slab, topic_map, n = sweeps.tokens.slabs[0], sweeps.topic_map, np.int32(2)
    calls = [
        (scan_tokens, KEY, slab, state, counts, counts.words[0], priors, topic_map, head),
        (sweep_documents, KEY, slab, state, counts, priors.document, topics, topic_map, head),
    ]
    if kind == "dirichlet":
        given = (np.ones((4, 2), "f4"), topics, topic_map.matrix, priors.document, n, n)
        calls += [
            (draws.dirichlet, KEY, counts.words, priors.word),
            (draws.refresh_dirichlet, KEY, topics, counts.words, priors.word),
            (log_polya, counts.words, priors.word),
            (fixed_topics.topics_by_class, topics, topic_map),
            (fixed_topics.harmonic_mean, KEY, slab, np.ones((2, 2, 2), "f4"), *given[3:]),
            (fixed_topics.weighted_transitions, KEY, slab, *given),
        ]
    for kernel, *arguments in calls:
        exported = jax.export.export(kernel, platforms=["cuda", "tpu"])(*arguments)
        assert "callback" not in exported.mlir_module()
