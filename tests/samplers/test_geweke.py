"""Geweke (2004): redrawing topics given words, and words given topics, must keep the joint."""

import jax
import numpy as np
import pytest
from chance import most_errors

import topyro
from topyro.corpus.tokens import TokenShape, lay_out_tokens
from topyro.kernels.sampling import lockstep, token_scan
from topyro.kernels.sampling.assignments import Assignments, Counts, Priors
from topyro.kernels.sampling.draws import refresh_dirichlet, stream
from topyro.kernels.topic_maps import BlockMap

pytestmark = pytest.mark.slow

N_REPLICAS, N_WORDS = 40_000, 3
BLOCKS = BlockMap(2, 1, 1)
PRIORS = Priors(np.float32([0.6, 0.3]), np.float32(0.4), None)
CORPUS = topyro.Corpus.from_counts([[4, 0, 0], [3, 0, 0]], [0, 1])


def scan(key, slab, state, counts, word_topics):
    totals = counts.words.sum(axis=0)
    sweep = token_scan.scan_tokens.__wrapped__
    return sweep(key, slab, state, counts, totals, PRIORS, BLOCKS, None)[0]


def in_parallel(key, slab, state, counts, word_topics):
    word_topics = refresh_dirichlet(stream(key, 99), word_topics, counts.words, PRIORS.word)
    sweep = lockstep.sweep_documents.__wrapped__
    return sweep(
        key, slab, state, counts, jax.numpy.asarray(PRIORS.document), word_topics, BLOCKS, None
    )[0]


def largest_z_score(sweep, shape):
    rng, (slab,) = np.random.default_rng(0), lay_out_tokens(CORPUS, shape).slabs
    present, replicas = slab.words >= 0, np.arange(N_REPLICAS)[:, None]
    slots = np.broadcast_to(slab.owner[:, None], present.shape)[present]

    def choose(probabilities):
        chances = rng.random((*probabilities.shape[:-1], 1))
        return (probabilities.cumsum(axis=-1)[..., :-1] < chances).sum(axis=-1)

    def draw_sources():
        return choose(rng.dirichlet(PRIORS.document, (N_REPLICAS, 2))[:, slots])

    def draw_words(z):
        topics = rng.dirichlet(np.full(N_WORDS, PRIORS.word), (N_REPLICAS, 3))
        words = choose(topics[replicas, BLOCKS.candidates()[slab.labels[slots], z]])
        return words, np.float32(topics.swapaxes(1, 2))

    def tables(z, words):
        by_document = np.zeros((N_REPLICAS, shape.n_slots, 2), np.float32)
        by_word = np.zeros((N_REPLICAS, N_WORDS, 3), np.int32)
        np.add.at(by_document, (replicas, slots, z), 1)
        np.add.at(by_word, (replicas, words, BLOCKS.candidates()[slab.labels[slots], z]), 1)
        return by_document, by_word

    def statistics(z, words):
        by_document, by_word = tables(z, words)
        squares = [(table**2).sum(axis=(1, 2)) for table in (by_document, by_word)]
        first, second = np.triu_indices(z.shape[1], 1)
        return np.column_stack([*squares, by_word.sum(axis=1), z[:, first] == z[:, second]])

    def placed(values):
        array = np.full((N_REPLICAS, *present.shape), -1, np.int32)
        array[:, present] = values
        return array

    @jax.jit
    @jax.vmap
    def step(key, words, *rest):
        return sweep(key, jax.tree.map(jax.numpy.asarray, slab._replace(words=words)), *rest)

    z = draw_sources()
    # The document counts are the sweep's own from here on, so that a fault in them builds up.
    state = Assignments(placed(z), None, tables(z, 0)[0])
    for _ in range(10):
        words, word_topics = draw_words(z)
        keys = rng.integers(2**32, size=(N_REPLICAS, 2), dtype=np.uint32)
        state = step(keys, placed(words), state, Counts(tables(z, words)[1], None), word_topics)
        z = np.asarray(state.sources)[:, present]
    fresh = draw_sources()
    chained, forward = statistics(z, words), statistics(fresh, draw_words(fresh)[0])
    errors = np.sqrt((chained.var(axis=0) + forward.var(axis=0)) / N_REPLICAS)
    return np.abs((chained.mean(axis=0) - forward.mean(axis=0)) / errors).max()


SCAN, PARALLEL = (scan, TokenShape(8, 1, 1, 3)), (in_parallel, TokenShape(2, 2, 2, 3))


@pytest.mark.parametrize("case", [SCAN, PARALLEL], ids=["tokens", "documents"])
def test_sweeps_keep_the_joint_distribution(case):
    assert largest_z_score(*case) < most_errors(26)


def test_it_fails_when_the_scan_forgets_to_take_a_token_away(monkeypatch):
    monkeypatch.setattr(token_scan, "_move", lambda table, old, new: table.at[new].add(1))
    assert largest_z_score(*SCAN) > 6


def test_it_fails_when_a_token_stays_in_its_document_counts(monkeypatch):
    redraw = lockstep.redraw_rows

    def without_removing(counts, sources, *rest, **options):
        return redraw(counts, 0 * sources - 1, *rest, **options)

    monkeypatch.setattr(lockstep, "redraw_rows", without_removing)
    assert largest_z_score(*PARALLEL) > 6
