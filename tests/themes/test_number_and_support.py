"""The number of themes and their support: nothing in noise, and what was planted at its size."""

from dataclasses import replace

import numpy as np
import pytest
from chance import most_by_chance
from scipy import sparse
from simulated_topics import closest, drawn, noise, simulated
from sklearn.metrics import normalized_mutual_info_score
from sklearn.utils import Bunch

from topyro import LDA, Corpus, Gibbs, LogisticLDA, TextModel, VariationalEM, interpret
from topyro.inference.runtime.workers import Threads
from topyro.inference.themes import search
from topyro.inference.themes.dimensions import count_dimensions, word_specificity
from topyro.inference.themes.sample import Sample
from topyro.inference.themes.support import ENOUGH, Trial, support


def dimensions(counts, groups=None):
    corpus = replace(Corpus.from_counts(counts), groups=groups)
    return count_dimensions(corpus, np.arange(len(corpus)) if groups is None else groups, 24)


@pytest.mark.parametrize(("n_topics", "length"), [(2, 8), (5, 10), (5, 150), (12, 30)])
def test_the_dimensions_are_the_planted_topics(n_topics, length):
    counts = simulated(np.random.default_rng(0), n_topics, length=length)[0]
    assert n_topics <= dimensions(counts) <= n_topics + 2


def test_noise_has_one_dimension_however_often_its_documents_are_repeated():
    counts = noise(np.random.default_rng(0))
    rows = np.tile(np.arange(counts.shape[0]), 4)
    assert dimensions(counts) <= 2
    assert dimensions(counts[rows], groups=rows) <= 2


def test_words_that_meet_by_chance_or_by_length_give_no_support():
    rng, found = np.random.default_rng(0), []
    for _ in range(20):
        topics = rng.gamma(0.3, 10, (300, 10)) / np.arange(5, 305)[:, None]
        trial = Trial.of(topics, Corpus.from_counts(noise(rng)))
        found += list(support(topics, None, [trial]) > ENOUGH)
    assert np.mean(found) <= most_by_chance(len(found))


def test_a_topic_needs_its_words_to_meet_and_needs_to_come_back():
    rng = np.random.default_rng(0)
    counts, topics, _ = simulated(rng, 4)
    true, unseen = 1000 * topics.T, Corpus.from_counts(counts)
    assert (support(true, None, [Trial.of(true, unseen)]) > 3).all()
    assert (support(true, None, [Trial.of(true[:, :3], unseen)]) > 3).tolist() == [1, 1, 1, 0]
    apart = Corpus.from_counts(drawn(rng, np.tile(topics.mean(axis=0), (600, 1)), 30))
    assert (support(true, None, [Trial.of(true, apart)]) < 4).all()
    twice = true[:, [0, 1, 2, 3, 3]]
    assert (support(twice, None, [Trial.of(true, unseen)]) > 3).sum() == 4
    assert (support(twice, None, [Trial.of(true, unseen)], pieces=True) > 3).all()


@pytest.mark.parametrize("n_topics", [2, 5, 12])
def test_lda_finds_each_planted_topic_once(n_topics):
    counts, topics, shares = simulated(np.random.default_rng(1), n_topics)
    model = LDA().fit(counts)
    which, affinity = closest(model.components_, topics)
    is_theme = model.result_.is_theme
    assert sorted(which[is_theme]) == list(range(n_topics))
    assert affinity[is_theme].min() > 0.85 and len(which) <= n_topics + 2
    assert np.abs(model.transform(counts)[:, is_theme] - shares[:, which[is_theme]]).mean() < 0.1
    assert "unseen documents" in model.settings_["n_components_chosen"]


def test_common_words_that_go_with_everything_take_no_theme_away():
    rng, themes = np.random.default_rng(0), np.arange(8000) % 20
    common = np.minimum(rng.zipf(1.25, (8000, 12)), 500)
    own = 500 + 20 * (1000 ** rng.random(common.shape)).astype(int) + themes[:, None]
    words = np.where(rng.random(own.shape) < 0.4, own, common).ravel()
    counts = sparse.csr_array((np.ones(words.size), (np.arange(8000).repeat(12), words)))
    used = np.flatnonzero(counts.sum(axis=0) > 1)
    specificity = word_specificity(Corpus.from_counts(counts[:, used]), 20)
    assert specificity[:10].max() < 0.1 < 0.5 < specificity[used > 500][:20].min()
    found = LDA().fit_transform(counts[:, used]).argmax(axis=1)
    assert normalized_mutual_info_score(themes, found) > 0.8


def test_fewer_topics_are_not_kept_if_they_lose_the_themes(monkeypatch):
    sample = Sample.of(Corpus.from_counts(noise(np.random.default_rng(0))), Threads(), 1e6)
    monkeypatch.setattr(search, "count_dimensions", lambda *args: 30)
    monkeypatch.setattr(search, "find_themes", lambda _, n: Bunch(topics=np.ones((1, n))))
    monkeypatch.setattr(search, "_n_real", lambda themes, _: 12 * (themes.topics.size == 30))
    assert search.choose_themes(sample, 40)[0].topics.size == 30


@pytest.mark.filterwarnings("ignore::topyro.FewGroupsWarning")
def test_a_few_large_groups_hide_no_theme():
    counts = simulated(np.random.default_rng(1), 5)[0]
    model = LDA(estimation_share=0.2).fit(counts, groups=np.arange(600) % 5)
    assert model.result_.is_theme.sum() >= 5


def test_a_corpus_that_needs_a_sample_is_still_fitted_whole(monkeypatch):
    counts, topics, _ = simulated(np.random.default_rng(1), 5, 2000)
    for module in ("start", "method"):
        monkeypatch.setattr(f"topyro.inference.themes.{module}.MOST_CELLS", 10_000)
    model = LDA(5).fit(counts)
    assert closest(model.components_, topics)[1].min() > 0.95
    assert model.result_.class_topics.sum() == pytest.approx(counts.sum(), rel=1e-4)


def test_a_theme_that_most_documents_have_keeps_its_size():
    rng = np.random.default_rng(0)
    topics, shares = rng.dirichlet(np.full(500, 0.05), 4), rng.dirichlet([0.6, 0.2, 0.1, 0.1], 800)
    model = LDA(4).fit(counts := drawn(rng, shares @ topics, 50))
    which = closest(model.components_, topics)[0]
    np.testing.assert_allclose(model.transform(counts).mean(0), shares.mean(0)[which], atol=0.06)


def test_repeats_are_damped_only_where_words_come_in_bursts():
    rng = np.random.default_rng(0)
    counts = simulated(rng, 4, length=60)[0]
    bursty = counts.copy()
    bursty.data *= rng.geometric(0.25, counts.nnz)
    assert LDA(4).fit(counts).result_.damping < 0.1 < 0.4 < LDA(4).fit(bursty).result_.damping


def test_lda_shows_next_to_no_theme_in_noise():
    rng = np.random.default_rng(0)
    assert len(LDA().fit(noise(rng)).components_) == 2
    roles = [interpret.topic_table(LDA(8).fit(noise(rng)))["role"] for _ in range(5)]
    assert np.mean(np.concatenate(roles) == "theme") <= most_by_chance(40)


def test_neither_the_seed_nor_the_order_of_the_documents_moves_the_topics():
    counts = simulated(np.random.default_rng(2), 4, 300)[0]
    first, second = LDA(random_state=0).fit(counts), LDA(random_state=1).fit(counts[::-1])
    np.testing.assert_allclose(first.components_, second.components_, atol=1e-4)


@pytest.mark.parametrize(
    "inference", [VariationalEM(max_iter=2, tol=0), Gibbs(n_burn_in=2, n_draws=2)]
)
def test_other_methods_take_the_number_too(inference):
    counts = simulated(np.random.default_rng(1), 5)[0]
    found = LDA(inference=inference).fit(counts).components_
    assert len(found) == len(LDA().fit(counts).components_)


def test_function_words_do_not_shape_topics_though_they_gather():
    """Half of the texts are told in the first person, whatever their subject."""
    rng = np.random.default_rng(0)
    subjects = [[f"{stem}{letter}" for letter in "abcdefgh"] for stem in ("fish", "court")]
    voices = ["i my me we our am".split(), "he his him she her was".split()]  # noqa: SIM905
    which = rng.integers(2, size=(300, 2))
    texts = [
        " ".join(rng.permutation([*rng.choice(subjects[s], 3), *rng.choice(voices[v], 12)]))
        for s, v in which
    ]
    shares = TextModel(LDA(2)).fit_transform(texts)
    assert abs(np.corrcoef(shares[:, 0], which[:, 0])[0, 1]) > 0.95


@pytest.mark.parametrize("shape", [(1, 5), (2, 1), (3, 40), (30, 2)])
def test_tiny_corpora_are_fitted(shape):
    counts = sparse.csr_array(1 + np.random.default_rng(0).poisson(1, shape))
    for model in (LDA(), LDA(1), LDA(7)):
        np.testing.assert_allclose(model.fit(counts).components_.sum(axis=1), 1, rtol=1e-5)


@pytest.mark.slow
def test_the_classifier_keeps_the_planted_topics_whole():
    rng = np.random.default_rng(1)
    counts, topics, shares = simulated(rng, 5)
    model = LogisticLDA(random_state=0).fit(counts, shares[:, 0] + rng.normal(0, 0.1, 600) > 0.2)
    which, affinity = closest(model.components_, topics)
    assert set(which) == set(range(5)) and len(which) <= 7 and np.median(affinity) > 0.85
