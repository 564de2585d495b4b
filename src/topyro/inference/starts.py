"""Where the topics start: from noise, or from the data."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from topyro.corpus.documents import Corpus
from topyro.inference.runtime.workers import Workers, gathered
from topyro.models.model import Model
from topyro.text.vocabulary import document_frequency

_NMF_STEPS = 30
# Rarer words cost as much as common ones, and say little of how documents group.
_NMF_WORDS_A_TOPIC, _NMF_WORDS = 50, (2000, 5000)


def starting_counts(
    rng: np.random.Generator,
    seeding: str,
    model: Model,
    corpus: Corpus,
    allowed: np.ndarray,
    workers: Workers,
) -> np.ndarray:
    """Word counts, words x topics, by the rule that `seeding` names. Every process has the same."""
    known = model.topic_prior
    if known.start is not None:
        return known.start
    counts, n_seeded = np.ones((model.n_words, model.n_topics), np.float32), known.n_seeded
    if known.seeds is not None:
        hits = corpus.counts.log1p() @ known.seeds
        shares = hits / np.maximum(hits.sum(axis=1, keepdims=True), 1e-6)
        counts[:, :n_seeded] = workers.total(corpus.counts.T @ (shares * corpus.weights[:, None]))
        # A free topic that started from the seeds' documents would take the subject from them.
        corpus = replace(corpus, weights=corpus.weights * ~hits.any(axis=1))
    if (allowed := allowed[:, n_seeded:]).size and seeding == "nmf":
        counts[:, n_seeded:] = factorised_counts(gathered(workers, corpus), allowed)
    elif allowed.size:
        counts[:, n_seeded:] = seeded_counts(rng, corpus, allowed, workers.total)
    return workers.first(counts)


def seeded_counts(
    rng: np.random.Generator,
    corpus: Corpus,
    allowed: np.ndarray,
    total: Callable[[Any], Any] = lambda values: values,
) -> np.ndarray:
    """Noisy word counts, words x topics: each class's words spread over the topics that it uses.

    `allowed` is classes x topics. With one row, labels play no part.
    """
    allowed = (allowed / allowed.sum(axis=1, keepdims=True)).astype(np.float32)
    if len(allowed) == 1:
        counts = np.outer(corpus.weights @ corpus.counts, allowed)
    else:
        counts = corpus.sum_by_class(corpus.counts).T @ allowed
    counts = np.asarray(total(counts), np.float32)
    return counts * (0.5 + rng.random(counts.shape, np.float32))


def factorised_counts(corpus: Corpus, allowed: np.ndarray) -> np.ndarray:
    """Word counts, words x topics, from a factorisation that no seed moves.

    Topics that the same classes use form a block, which starts as the NMF of those classes'
    documents. `allowed` is classes x topics. With one row, labels play no part.
    """
    patterns, block_of = np.unique(allowed.T > 0, axis=0, return_inverse=True)
    members = corpus.kind.membership(corpus.labels, corpus.n_classes) if len(allowed) > 1 else None
    rarity = _rarity(corpus)
    counts = np.zeros((corpus.n_words, allowed.shape[1]), np.float32)

    for block, users in enumerate(patterns):
        topics = np.flatnonzero(block_of == block)
        inside = corpus.weights > 0
        if members is not None and not users.all():
            inside &= users.astype(np.float32) @ members > 0
        part = corpus.take(inside)
        shares = factorised_shares(part, len(topics), rarity) * part.weights[:, None]
        counts[:, topics] = part.counts.T @ shares
    return counts


def _rarity(corpus: Corpus) -> np.ndarray:
    """Inverse document frequency, and less for a word as far as it may not shape topics."""
    frequency = document_frequency(corpus.counts)
    rarity = np.log((len(corpus) + 1) / (frequency + 1), dtype=np.float32) + 1
    return rarity if corpus.content is None else rarity * corpus.content


def factorised_shares(
    corpus: Corpus, n_topics: int, rarity: np.ndarray | None = None
) -> np.ndarray:
    """Documents x topics, by NMF of tf-idf from the NNDSVD of Boutsidis and Gallopoulos (2008)."""
    from sklearn.decomposition import non_negative_factorization
    from sklearn.preprocessing import normalize

    shares = np.zeros((len(corpus), n_topics), np.float32)
    frequency = document_frequency(corpus.counts)
    rarity = _rarity(corpus) if rarity is None else rarity
    used = np.flatnonzero(frequency * rarity)
    n_words = np.clip(_NMF_WORDS_A_TOPIC * n_topics, *_NMF_WORDS)
    words = np.sort(used[np.argsort(-frequency[used], kind="stable")[:n_words]])
    rank = min(n_topics, len(corpus), len(words))
    if rank > 1:
        table = normalize((corpus.counts[:, words].log1p() * rarity[words]).tocsr())
        found, parts, _ = non_negative_factorization(
            table, n_components=rank, init="nndsvd", max_iter=_NMF_STEPS, tol=0, random_state=0
        )
        found *= parts.sum(axis=1)
        shares[:, :rank] = found[:, np.argsort(-found.sum(axis=0), kind="stable")]
    shares += 1e-6
    return shares / shares.sum(axis=1, keepdims=True)
