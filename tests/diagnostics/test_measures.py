import itertools
import math
import subprocess
import sys
import tracemalloc
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.exceptions import NotFittedError
from toy_data import N_WORDS, TOPICS, labelled_counts

import topyro
from topyro import diagnostics

X, Y = labelled_counts()
NOISY_TOPICS = TOPICS * np.random.default_rng(0).gamma(0.3, size=TOPICS.shape)
NOISY_TOPICS /= NOISY_TOPICS.sum(axis=1, keepdims=True)


@dataclass
class FoldIn:
    """A model of another library: one step from uniform proportions, with unscaled rows."""

    components_: np.ndarray

    def transform(self, X):
        return X @ (self.components_ / self.components_.sum(axis=0)).T + 0.1


def test_coherence_equals_a_loop_over_documents():
    documents = [set(np.flatnonzero(row)) for row in X.toarray()]

    def share(*words):
        return sum(document.issuperset(words) for document in documents) / len(documents)

    def npmi(a, b):
        joint = share(a, b) + 1e-12
        return math.log(joint / share(a) / share(b)) / -math.log(joint)

    tops = [sorted(range(N_WORDS), key=lambda word: -topic[word])[:7] for topic in NOISY_TOPICS]
    expected = [np.mean([npmi(*pair) for pair in itertools.combinations(top, 2)]) for top in tops]
    np.testing.assert_allclose(diagnostics.coherence(NOISY_TOPICS, X, n_words=7), expected)
    assert diagnostics.diversity(NOISY_TOPICS, 7) == len(set().union(*tops)) / 42 < 1


def test_coherence_equals_gensim():
    gensim = pytest.importorskip("gensim")
    short, _ = labelled_counts(mean_length=8)
    texts = [[str(word) for word in np.flatnonzero(row)] for row in short.toarray()]
    peer = gensim.models.CoherenceModel(
        topics=[[str(word) for word in np.argsort(-topic)[:10]] for topic in NOISY_TOPICS],
        texts=texts,
        dictionary=gensim.corpora.Dictionary(texts),
        coherence="c_npmi",
        window_size=N_WORDS,
        processes=1,
    )
    ours = diagnostics.coherence(NOISY_TOPICS, short)
    np.testing.assert_allclose(ours, peer.get_coherence_per_topic())


def test_coherence_of_words_that_are_everywhere_or_nowhere():
    everywhere, nowhere = diagnostics.coherence(
        [[1, 1, 0, 0], [0, 0, 1, 1]], [[1, 2, 0, 0]] * 3, n_words=2
    )
    assert everywhere == 1
    assert -1 < nowhere < -0.9


def test_perplexity_equals_a_loop_over_tokens():
    model = FoldIn(7 * TOPICS)
    observed, held_out = diagnostics.split_documents(X)
    logs = [
        math.log(sum(weights / weights.sum() * TOPICS[:, word]))
        for weights, row in zip(model.transform(observed), held_out.toarray(), strict=True)
        for word in np.repeat(np.arange(N_WORDS), row.astype(int))
    ]
    assert diagnostics.perplexity(model, X) == pytest.approx(math.exp(-np.mean(logs)))
    assert diagnostics.perplexity(FoldIn(np.ones((2, N_WORDS))), X) == pytest.approx(N_WORDS)


@pytest.mark.parametrize("scale", [1, 0.37])
def test_perplexity_ignores_order_doubling_and_empty_documents(scale):
    counts, model = X * scale, FoldIn(TOPICS)
    doubled = sparse.vstack([counts, sparse.csr_array((3, N_WORDS)), counts], format="csr")
    shuffled = doubled[np.random.default_rng(0).permutation(doubled.shape[0])]
    expected = diagnostics.perplexity(model, counts)
    assert diagnostics.perplexity(model, shuffled) == pytest.approx(expected, rel=1e-12)
    observed, held_out = diagnostics.split_documents(counts)
    np.testing.assert_allclose((observed + held_out).toarray(), counts.toarray(), rtol=1e-6)
    assert min(observed.min(), held_out.min()) == 0
    assert observed.sum() / counts.sum() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("count", [1, 4])
def test_each_token_is_split_by_its_own_coin(count):
    documents = np.column_stack([np.full(4000, count), np.arange(4000)])
    kept = diagnostics.split_documents(documents)[0].toarray()[:, 0].astype(int)
    expected = len(kept) * stats.binom.pmf(np.arange(count + 1), count, 0.5)
    assert stats.chisquare(np.bincount(kept), expected).pvalue > 0.001


def test_perplexity_needs_no_table_of_documents_by_words():
    counts = sparse.random_array((20_000, 50_000), density=1e-4, format="csr", rng=0)
    tracemalloc.start()
    diagnostics.perplexity(FoldIn(np.ones((4, 50_000))), counts)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


@pytest.mark.filterwarnings("error::UserWarning")
def test_measures_take_an_estimator_and_its_data_frame():
    frame = pd.DataFrame(X.toarray(), columns=[f"w{i}" for i in range(N_WORDS)])
    method = topyro.VariationalEM(max_iter=30, tol=0)
    model = topyro.LDA(6, inference=method, doc_topic_prior=0.3, random_state=0)
    with pytest.raises(NotFittedError):
        diagnostics.diversity(model)
    model.fit(frame)
    assert diagnostics.perplexity(model, frame) < N_WORDS * 0.7
    assert diagnostics.coherence(model, frame).mean() > 0.1
    with pytest.raises(ValueError, match="same order"):
        diagnostics.perplexity(model, frame.iloc[:, ::-1])


def test_calibration_error_equals_a_loop_over_bins():
    rng, classes = np.random.default_rng(0), np.array(["sea", "art", "law"])
    probabilities = np.vstack([rng.dirichlet([0.5] * 3, 118), [1, 0, 0], [0.6, 0.4, 0]])
    confidence, correct = probabilities.max(axis=1), classes[probabilities.argmax(axis=1)] == Y
    members = [(i / 5 < confidence) & (confidence <= (i + 1) / 5) for i in range(5)]
    expected = sum(abs(correct[rows].sum() - confidence[rows].sum()) for rows in members) / len(Y)
    assert diagnostics.calibration_error(Y, probabilities, classes, 5) == pytest.approx(expected)
    table = diagnostics.calibration_table(Y, probabilities, classes, 5)
    assert table.n_documents.tolist() == [rows.sum() for rows in members[1:]]
    assert table.lower.tolist() == [0.2, 0.4, 0.6, 0.8]


def test_match_topics_finds_the_best_of_all_permutations():
    reference, topics = np.random.default_rng(0).dirichlet(np.ones(8), (2, 5))
    best = min(
        itertools.permutations(range(5)),
        key=lambda order: np.square(np.sqrt(reference) - np.sqrt(topics[list(order)])).sum(),
    )
    assert tuple(diagnostics.match_topics(reference, topics)) == best
    assert diagnostics.match_topics(TOPICS[[4, 1]], TOPICS).tolist() == [4, 1, 0, 2, 3, 5]


@pytest.mark.parametrize(
    ("measure", "arguments", "message"),
    [
        (diagnostics.coherence, (TOPICS, X[:, :5]), "5 features"),
        (diagnostics.coherence, (TOPICS, X, 1), "n_words"),
        (diagnostics.diversity, (TOPICS[0],), "topics x words"),
        (diagnostics.diversity, (np.log(TOPICS),), "0 or more"),
        (diagnostics.perplexity, (TOPICS, X), "fitted model"),
        (diagnostics.perplexity, (FoldIn(TOPICS), 0 * X), "too few tokens"),
        (diagnostics.match_topics, (TOPICS, TOPICS[:2]), "more topics"),
        (diagnostics.calibration_error, ([0, 1], np.eye(3), [0, 1, 2]), "one label for each"),
        (diagnostics.calibration_error, ([0, 1], 2 * np.eye(2), [0, 1]), "sum to 1"),
        (diagnostics.calibration_error, ([0, 1], np.eye(2), ["a", "b"]), "classes_"),
    ],
)
def test_bad_input_is_named(measure, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        measure(*arguments)


def test_importing_loads_neither_arviz_nor_matplotlib():
    code = "import sys, topyro.diagnostics; print({'arviz', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("n_topics", [2, 7])
def test_exclusivity_has_the_same_ends_for_any_number_of_topics(n_topics):
    apart = np.kron(np.eye(n_topics), np.ones(10))
    np.testing.assert_allclose(diagnostics.exclusivity(apart), 1)
    np.testing.assert_allclose(diagnostics.exclusivity(np.ones_like(apart)), 0, atol=1e-12)
