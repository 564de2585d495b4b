"""Most documents are evidence, and none is read by a fit that saw its target."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from simulated_topics import closest, drawn, simulated

from topyro import (
    Corpus,
    LogisticLDA,
    LogisticModel,
    PredictionConstrained,
    SoftmaxHead,
    VariationalEM,
    interpret,
)
from topyro.corpus.duplicates import fingerprints
from topyro.evaluation.baselines import Training
from topyro.inference.runtime.workers import Threads
from topyro.training.blocks import assign_blocks, bounded
from topyro.training.protocol import _choose_themes


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.floats(0.05, 0.8), st.integers(1, 4))
def test_blocks_have_their_share_keep_groups_whole_and_ignore_the_order(seed, share, size):
    rng = np.random.default_rng(seed)
    groups = np.arange(480) // size
    labels = np.where(groups < 20, -1, groups % 3)
    corpus = replace(Corpus.from_counts(rng.poisson(1, (480, 30))), groups=groups)
    blocks = assign_blocks(corpus, labels, share, in_sequence=True)
    assert not blocks[labels < 0].any()
    assert np.ptp(blocks.reshape(-1, size), axis=1).max() == 0
    for label in range(3):
        assert np.mean(blocks[labels == label] > 0) == pytest.approx(share, abs=0.04)
    assert np.bincount(blocks)[1:].max() <= 0.38 * np.sum(labels >= 0)
    order = rng.permutation(480)
    assert (assign_blocks(corpus.take(order), labels[order], share, True) == blocks[order]).all()


def test_the_default_share_falls_for_a_large_corpus_and_for_a_tiny_one():
    found = [bounded(0.7, n, n_classes=2) for n in (30, 80, 800, 6000, 10**6)]
    assert found == [0.2, 0.5, 0.7, 0.5, 0.2]


def test_each_block_is_read_by_a_fit_to_the_earlier_ones_alone():
    met = []

    @dataclass(frozen=True, kw_only=True)
    class Watched(VariationalEM):
        def fit(self, key, model, corpus):
            met.append(set(fingerprints(corpus.counts)))
            return super().fit(key, model, corpus)

    rng = np.random.default_rng(0)
    counts, _, shares = simulated(rng, 3, 200)
    method = Watched(max_iter=2, n_start_passes=1, tol=0)
    model = LogisticLDA(3, inference=method, estimation_share=0.7, calibrate=False)
    sample = model.fit(counts, shares.argmax(axis=1)).result_.sample
    assert len(sample.rows) == 140 and model.settings_["n_blocks"] == 3
    everything = set(fingerprints(counts))
    for number, seen in enumerate(met, 1):
        assert seen == everything - set(sample.fingerprints[sample.blocks >= number])
    assert len(met) == 4


def test_class_weights_do_not_tell_the_themes_of_the_labels():
    rng, method = np.random.default_rng(0), PredictionConstrained()
    corpus = Corpus.from_counts(simulated(rng, 3, 200)[0], rng.integers(2, size=200))
    factors, blocks = np.float32([1, 8]), (np.arange(200) >= 100).astype(int)
    weighted = replace(corpus, weights=factors[corpus.labels], class_weights=factors)
    model = LogisticModel(n_words=150, n_topics=3, n_classes=2, head=SoftmaxHead())
    searches = (_choose_themes(method, model, c, blocks, Threads())[0] for c in (corpus, weighted))
    np.testing.assert_array_equal(*(each.model(blocks == 0).topic_prior.start for each in searches))


def test_the_baseline_learns_from_the_same_documents():
    blocks, truth = np.array([2, 1, 3, 1, 2]), np.arange(10, 15)
    training = Training(np.array([0, 1]), np.array([0, 1]), truth, blocks)
    (known,) = training.predictions(lambda X, y, new: [np.full(len(new), X @ (y == X))], truth)
    assert known.tolist() == [1 + 11 + 13, 1, 1 + 11 + 13 + 10 + 14, 1, 1 + 11 + 13]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::topyro.NoSignalWarning")
@pytest.mark.parametrize("length", [15, 150])
def test_the_default_finds_a_planted_difference_at_its_size(length):
    rng, labels = np.random.default_rng(0), np.arange(1600) % 2
    topics, means = rng.dirichlet(np.full(300, 0.05), 6), np.full((2, 6), 1 / 6)
    means[1] += 0.12 * np.array([1, -0.2, -0.2, -0.2, -0.2, -0.2])
    shares = np.array([rng.dirichlet(1.8 * means[label]) for label in labels])
    model = LogisticLDA(random_state=0).fit(drawn(rng, shares @ topics, length), labels)
    table = interpret.effects(model).query("term == 1")
    raised = table[closest(model.components_, topics)[0] == 0]
    assert raised["estimate"].sum() == pytest.approx(0.12, abs=0.05)
    assert raised["p_adjusted"].min() < 0.05 and table["n_documents"].min() >= 0.6 * 1600


@pytest.mark.slow
def test_wording_that_only_later_blocks_show_is_used_and_they_are_no_evidence(monkeypatch):
    from topyro.inference.themes.start import ThemeSearch

    def wording(search, rows, least_z=None):
        return np.full(4, 9.0) if rows.mean() > 0.7 else None

    monkeypatch.setattr(ThemeSearch, "wording", wording)
    counts, _, shares = simulated(np.random.default_rng(0), 4, 300)
    model = LogisticLDA(4, random_state=0).fit(counts, shares[:, 0] > 0.2)
    assert model.settings_["n_blocks"] == 1 and len(model.result_.sample.rows) == 60
