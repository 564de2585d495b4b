"""The vectors' part of the model, against loops in float64."""

from dataclasses import replace

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from scipy.special import digamma, softmax
from sklearn.utils import _safe_indexing
from toy_data import labelled_counts

from topyro import Corpus, LogisticModel, as_batch, with_embeddings
from topyro.corpus.counts import check_counts, damp
from topyro.corpus.passages import MOST_PASSAGES, Passages, passages_of, with_passages
from topyro.inference.passage_weight import choose_passage_prior
from topyro.inference.prediction import infer
from topyro.inference.prediction_constrained import passages as reading
from topyro.inference.results import PointEstimate
from topyro.inference.runtime.workers import Threads
from topyro.inference.variational_em.steps import Steps
from topyro.models.parts.outcome import EStepInputs
from topyro.models.parts.passages import COUNT, PULLS, SCORES, PassagePrior

N_TOPICS, WIDTH, ALPHA = 6, 5, 0.3


def random_passages(rng, lengths):
    owners = np.repeat(np.arange(len(lengths)), lengths)
    vectors, sizes = rng.normal(size=(len(owners) + 1, WIDTH)), rng.uniform(1, 9, len(owners))
    return Passages.of(vectors, np.arange(len(owners)), owners, sizes, len(lengths)), vectors, sizes


@pytest.fixture(scope="module")
def case():
    rng = np.random.default_rng(0)
    counts, labels = labelled_counts(40)
    passages = random_passages(rng, rng.integers(0, 4, 40))[0]
    corpus = Corpus.from_counts(with_passages(check_counts(counts), passages), labels)
    prior = PassagePrior(centre=(0.1, 0.0, -0.1, 0.0, 0.2), variance=0.2, count=7.0)
    model = LogisticModel(
        n_words=corpus.n_words, n_topics=N_TOPICS, doc_topic_prior=ALPHA, passage_prior=prior
    )
    steps = Steps(model, Corpus.without_labels(corpus.counts), Threads(), 8)
    words = rng.gamma(1, 5, (corpus.n_words, N_TOPICS))
    shares = rng.dirichlet([0.1] * N_TOPICS, len(passages.vectors)).astype("f4")
    return model, corpus, steps, steps.start(words, None, shares), shares


def means_by_loop(model, corpus, counts):
    centre, vectors = np.array(model.passage_prior.centre), corpus.passages.vectors
    return np.array([np.average([centre, *vectors], 0, [1, *column]) for column in counts.T])


def e_step_by_loop(model, corpus, topics, log_likelihoods, n_steps, pulls=None):
    """Each document's topic counts, and each passage's share of it by topic."""
    passages, found = corpus.passages, []
    by_passage = np.zeros((len(passages.vectors), N_TOPICS))
    for d, words in enumerate(corpus.counts.toarray()):
        rows, shares = (
            each[d][passages.shares[d] > 0] for each in (passages.rows, passages.shares)
        )
        table = np.vstack([topics[: len(words)], softmax(log_likelihoods, axis=1)[rows]])
        tokens = np.append(words, model.passage_prior.count * shares)
        pull = 0 if pulls is None else shares @ pulls[rows]
        counts = np.full(N_TOPICS, tokens.sum() / N_TOPICS)
        for _ in range(n_steps):
            phi = softmax(np.log(table) + digamma(ALPHA + counts) + pull, axis=1)
            counts = tokens @ phi
        found.append(counts)
        by_passage[rows] = shares[:, None] * phi[len(words) :]
    return np.array(found), by_passage


def normal_log_likelihoods(model, corpus, means):
    normals = [stats.multivariate_normal(mean, model.passage_prior.variance) for mean in means]
    return np.transpose([normal.logpdf(corpus.passages.vectors) for normal in normals])


def test_a_pass_and_its_update_are_those_of_normal_vectors(case):
    model, corpus, steps, state, shares = case
    logs = normal_log_likelihoods(model, corpus, means_by_loop(model, corpus, shares))
    topics = np.asarray(state.params.emissions["topics"], float)
    counts, by_passage = e_step_by_loop(model, corpus, topics, logs, 8)
    found, tokens = steps.expect_confined(state.params, np.ones((1, N_TOPICS), bool))
    np.testing.assert_allclose(found.topic_counts, counts, atol=2e-2)
    np.testing.assert_allclose(found.passage_counts, by_passage, atol=1e-3)
    assert tokens.sum() == pytest.approx(corpus.n_tokens, rel=1e-4)

    scores = steps(state)[0].params.emissions[SCORES]
    logs = normal_log_likelihoods(model, corpus, means_by_loop(model, corpus, by_passage))
    chances = softmax(corpus.passages.vectors @ scores[:-1] + scores[-1], axis=1)
    np.testing.assert_allclose(chances, softmax(logs, axis=1), atol=2e-3)


def test_em_raises_the_objective(case):
    steps, state, objectives = case[2], case[3], []
    for _ in range(8):
        state, record = steps(state)
        objectives.append(record["objective"])
    assert np.diff(objectives).min() > -1e-4
    assert objectives[-1] > objectives[0] + 0.01


def test_prediction_and_gradient_steps_read_a_document_alike(case):
    model, corpus, _, state, shares = case
    rng, reader = np.random.default_rng(1), reading.fold_reader(model, corpus, Threads())
    reader.fit(corpus, np.arange(len(corpus)) % 2, shares, rng.uniform(size=(3, N_TOPICS)))
    free = reader.first_values() | {
        "log_passage_count": np.log(model.passage_prior.count),
        "passage_scales": rng.uniform(0.2, 1, (2, 2)),
        "passage_offsets": rng.normal(size=N_TOPICS),
    }
    free = jax.tree.map(np.float32, free)
    odd, values = corpus.take(np.arange(1, len(corpus), 2)), reader.values(free, 1)
    fit = PointEstimate.of(state.params.setting(emissions=values), model.n_words, n_steps=4)
    predicted = infer(model, fit, odd.counts).topic_counts

    logs, pulls = (odd.passages.vectors @ values[k][:-1] + values[k][-1] for k in (SCORES, PULLS))
    by_loop = e_step_by_loop(model, odd, fit.topics.T, logs, 4, pulls)[0]
    np.testing.assert_allclose(predicted, by_loop, atol=2e-2)

    batch = as_batch(odd.for_batches(), 64, 32)
    batch, entries = reading.as_entries(batch, fit.word_topics[batch.words], free, reader.scores)
    inputs = EStepInputs(entries, None, model.proportions.prior(fit.params.proportions), 4)
    trained = model.outcome.infer_batch(batch, inputs).topic_counts
    np.testing.assert_allclose(trained[: len(odd)], predicted, atol=2e-3)
    assert values[COUNT] == pytest.approx(model.passage_prior.count)


def test_a_fold_s_scores_do_not_depend_on_its_own_labels_or_topics(case):
    model, corpus, _, _, shares = case
    folds, classes = np.arange(len(corpus)) % 3, np.eye(3, N_TOPICS) + 0.1
    own = corpus.passages[folds == 1].used

    def scores(labels, counts):
        reader = reading.fold_reader(model, corpus, Threads())
        reader.fit(replace(corpus, labels=labels), folds, counts, classes)
        return reader.scores

    changed = shares.copy()
    changed[own] = changed[own, ::-1]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading, "_RIDGES", np.ones(1))
        before = scores(corpus.labels, shares)
        after = scores(np.where(folds == 1, (corpus.labels + 1) % 3, corpus.labels), changed)
    np.testing.assert_allclose(after[own], before[own], atol=1e-4)
    assert np.abs(after - before).max(axis=(0, 2)).min() > 0.05


@given(st.lists(st.integers(0, 30), min_size=1, max_size=6))
def test_a_document_s_mean_vector_survives_the_joining_of_its_passages(lengths):
    passages, vectors, sizes = random_passages(np.random.default_rng(0), lengths)
    units = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True))[:-1]
    assert passages.rows.shape[1] <= MOST_PASSAGES
    owners = np.repeat(np.arange(len(lengths)), lengths)
    for number, mean in enumerate(passages.means()):
        own = owners == number
        wanted = np.average(units[own], 0, sizes[own]) if own.any() else 0
        np.testing.assert_allclose(mean, wanted, atol=1e-5)
    np.testing.assert_allclose(passages[::-2].compact().means(), passages.means()[::-2], atol=1e-6)


def test_vectors_follow_their_rows():
    counts, vectors = sparse.csr_array(np.arange(12).reshape(4, 3)), np.eye(4)
    joined, rows = with_embeddings(counts, vectors), np.array([3, 0, 3])
    for taken in (joined[rows], joined[rows, :], _safe_indexing(joined, rows), joined.copy()[rows]):
        found = damp(check_counts(taken), 0.5)
        np.testing.assert_array_equal(passages_of(found).means(), vectors[rows])
    np.testing.assert_array_equal(passages_of(joined[1:3]).means(), vectors[1:3])
    assert passages_of(joined[:, :2]) is passages_of(joined.T) is passages_of(counts) is None


def test_vectors_count_as_far_as_they_agree_with_held_out_words():
    rng = np.random.default_rng(0)
    counts, labels = labelled_counts(600)
    noise = rng.normal(size=(600, 8))

    def weight(vectors):
        return choose_passage_prior(
            Corpus.from_counts(with_embeddings(counts, vectors)), Threads()
        ).count

    assert weight(noise) == 0
    assert (
        weight(np.eye(3, 8)[np.unique(labels, return_inverse=True)[1]] + 0.1 * noise)
        > 0.3 * counts.sum(axis=1).mean()
    )
