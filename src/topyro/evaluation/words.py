"""A fit's words for its topics and classes, and their test on documents that it has not seen."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from topyro.evaluation.regression import Noise, compare
from topyro.evaluation.shares import ShareReader
from topyro.inference import runtime
from topyro.inference.records import WordEvidence
from topyro.inference.results import Fit
from topyro.text.filler import filler
from topyro.text.fragments import fragments

N_CANDIDATES, _MOST_FILLER = 30, 6
# Enough for a list of words, after function words and the parts of phrases are left out.
_N_TOP_WORDS = 100
RELEVANCE = 0.6
_CLASSES_AT_ONCE = 32
_TINY = np.finfo(np.float32).tiny


def most_relevant(topics: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """Topics x the columns of their best words, by relevance (Sievert and Shirley 2014)."""
    scale = np.maximum(tokens @ topics, _TINY) ** (1 - RELEVANCE)
    n = min(_N_TOP_WORDS, len(scale))
    return np.array([np.argpartition(-topic / scale, n - 1)[:n] for topic in topics], np.int32)


def distinctive_words(fit: Fit) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each class, the words by falling p log(p / q): p in its topics, q in the others'."""
    tokens = np.asarray(fit.class_topics, float)
    total = tokens.sum(axis=0)
    for first in range(0, len(tokens), _CLASSES_AT_ONCE):
        own = tokens[first : first + _CLASSES_AT_ONCE]
        sides = np.stack([own, np.maximum(total - own, 0)])
        sides /= np.maximum(sides.sum(axis=-1, keepdims=True), _TINY)
        for p, q in zip(*np.maximum(sides.astype(np.float32) @ fit.topics, _TINY), strict=True):
            columns = np.argsort(-p * (np.log(p) - np.log(q)), kind="stable")
            yield columns, p[columns], q[columns]


def weigh_words(
    fit: Fit,
    reader: ShareReader,
    counts: sparse.csr_array,
    members: np.ndarray,
    weights: np.ndarray,
    clusters: np.ndarray,
    vocabulary: np.ndarray | None,
) -> WordEvidence:
    """Test the candidates of `fit` on unseen `counts`. `members` is documents x classes."""
    by_word, tokens = counts.tocsc(), reader.lengths(counts)
    totals = by_word[:, reader.columns].sum(axis=1, dtype=float)[:, None]
    words = [] if vocabulary is None else list(map(str, vocabulary))
    uses = dict(zip(words, np.asarray(fit.class_topics).sum(axis=0) @ fit.topics, strict=False))
    is_fragment, is_filler = (
        np.array([word in found for word in words] or [False] * counts.shape[1])
        for found in (fragments(uses), filler(uses))
    )

    def candidates(columns: np.ndarray) -> np.ndarray:
        # Few tests are spent on what no list of words would show.
        is_spare = is_filler[columns] & (np.cumsum(is_filler[columns]) > _MOST_FILLER)
        return columns[np.argsort(is_spare | is_fragment[columns], kind="stable")[:N_CANDIDATES]]

    def weigh(tested: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, ...]:
        columns, inside = tested
        # A phrase has one place fewer than a word has, which matters in a short document.
        places = np.where(np.isin(columns, reader.columns), totals, np.maximum(totals - 1, 1))
        shares = np.minimum(by_word[:, columns].toarray() / np.maximum(places, _TINY), 1)
        noise = Noise(tokens, shares.mean(axis=0) * (1 - shares.mean(axis=0)))
        means, found = compare(shares, inside, weights, clusters, noise)
        return columns, *means, found.p_value[0]

    chosen = [candidates(columns) for columns, _, _ in distinctive_words(fit)]
    rows = runtime.thread_map(weigh, zip(chosen, members.T, strict=True))
    columns, inside, outside, p_values = map(np.array, zip(*rows, strict=True))
    return WordEvidence(columns=columns, inside=inside, outside=outside, p_values=p_values)
