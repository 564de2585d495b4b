import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from topyro import Corpus, minibatches
from topyro.corpus.tiles import TileShape, tile_corpus

N_WORDS = 700
sizes = st.lists(st.integers(0, 40) | st.integers(0, N_WORDS), min_size=1, max_size=40)


def corpus_with(distinct_words):
    rng = np.random.default_rng(0)
    X = np.zeros((len(distinct_words), N_WORDS))
    for row, size in enumerate(distinct_words):
        X[row, rng.permutation(N_WORDS)[:size]] = rng.integers(1, 5, size)
    return X, Corpus.from_counts(X, sample_weight=1 + np.arange(len(X)))


@given(sizes, st.integers(1, 3), st.integers(1, 2))
def test_tiles_hold_every_count_once(distinct_words, n_shards, rows_per_slot):
    X, corpus = corpus_with(distinct_words)
    tiled = tile_corpus(corpus, n_shards, TileShape(4, 4), rows_per_slot)
    rebuilt = []
    for slab in tiled.slabs:
        dense = np.zeros((*slab.tiles.labels.shape, N_WORDS))
        for first in np.flatnonzero(slab.spans):
            for tile in map(slab.tile, range(first, first + slab.spans[first])):
                np.add.at(dense[first], (tile.owner[:, None], tile.words), tile.counts)
        assert slab.spans.sum() == slab.n_used
        rebuilt.append(dense)
    assert_array_equal(tiled.gather(rebuilt), X)
    assert_array_equal(tiled.gather([s.tiles.weights for s in tiled.slabs]), corpus.weights)


@given(sizes)
def test_minibatches_have_one_shape_and_visit_each_document_once(distinct_words):
    X, corpus = corpus_with(distinct_words)
    seen = np.zeros_like(X)
    for batch in minibatches(corpus, np.random.default_rng(0), n_rows=8, n_slots=3):
        assert (batch.words.shape, batch.labels.shape) == ((8, 32), (3,))
        rows = batch.weights[batch.owner].astype(int) - 1
        np.add.at(seen, (rows[:, None], batch.words), batch.counts)
    whole = np.array(distinct_words) <= 8 * 32
    assert_array_equal(seen[whole], X[whole])
    assert_allclose(seen.sum(axis=1), X.sum(axis=1), rtol=1e-5)


@given(st.lists(st.integers(1, 30), min_size=2, max_size=8))
def test_holding_out_is_stratified_and_leaves_every_class(class_sizes):
    labels = np.repeat(np.arange(len(class_sizes)), class_sizes)
    held = Corpus.from_counts(np.ones((len(labels), 1)), labels).hold_out(
        np.random.default_rng(0), 0.2
    )
    counts = np.bincount(labels, held)
    assert (counts < class_sizes).all()
    assert (np.abs(counts - 0.2 * np.array(class_sizes)) < 2).all()
