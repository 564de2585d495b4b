"""A theme is split by class only where its wording tells the classes apart."""

import numpy as np
import pytest
from chance import most_by_chance
from hypothesis import given, settings
from hypothesis import strategies as st
from simulated_topics import drawn, simulated

from topyro import Corpus
from topyro.inference.themes.counting import read_shares
from topyro.inference.themes.splitting import choose_pieces, wording_evidence


def evidence(counts, labels, topics):
    corpus, table = Corpus.from_counts(counts, labels), topics.T.astype(np.float32)
    return wording_evidence(corpus, read_shares(corpus, table, np.ones(len(table), "f4")), table)


@pytest.mark.parametrize(
    "label",
    [
        lambda rng, shares: rng.integers(2, size=len(shares)),
        lambda _, shares: shares.argmax(axis=1),
    ],
    ids=["coin flips", "the largest theme"],
)
def test_classes_that_word_the_themes_alike_split_none(label):
    rng, found = np.random.default_rng(0), []
    for _ in range(30):
        counts, topics, shares = simulated(rng, 4, 300)
        found.append(evidence(counts, label(rng, shares), topics) is not None)
    assert np.mean(found) <= most_by_chance(30)


def test_only_the_theme_that_the_classes_word_differently_is_split():
    rng = np.random.default_rng(0)
    _, topics, shares = simulated(rng, 5, 1000, n_words=400)
    labels, shares = rng.integers(2, size=1000), shares[:, :4] + shares[:, 4:] / 4
    worded = np.stack([topics[:4], topics[:4]])
    worded[1, 2] = (topics[2] + topics[4]) / 2
    counts = drawn(rng, np.einsum("dk,dkw->dw", shares, worded[labels]), 30)
    found = evidence(counts, labels, worded.mean(axis=0))
    assert found.argmax() == 2 and found[2] > 5
    pieces = choose_pieces(np.eye(2)[labels].T @ shares, found, 20, exactly=False)
    assert sorted(zip(*pieces, strict=True)) == [
        (-1, -1),
        (-1, 0),
        (-1, 1),
        (-1, 3),
        (0, 2),
        (1, 2),
    ]


def test_one_word_that_decides_the_class_is_noticed_in_a_few_documents():
    counts, topics, _ = simulated(np.random.default_rng(0), 4, 60, length=60)
    labels = np.arange(60) % 2
    counts = np.column_stack([counts.toarray(), labels])
    assert evidence(counts, labels, np.pad(topics, ((0, 0), (0, 1)))) is not None


@settings(max_examples=50)
@given(st.integers(0, 10**6), st.integers(2, 6), st.integers(0, 9), st.booleans())
def test_every_class_has_a_topic_and_a_given_number_is_kept(seed, n_classes, n_more, is_given):
    rng, n_themes = np.random.default_rng(seed), n_classes + n_more
    tokens = rng.gamma(0.2, 100, (n_classes, n_themes))
    pieces = choose_pieces(tokens, rng.normal(2, 2, n_themes), n_themes, is_given)
    assert set(pieces.owners) >= set(range(n_classes))
    assert len(set(zip(*pieces, strict=True))) == len(pieces.owners)
    assert len(pieces.owners) == n_themes or not is_given
