"""Where the topics start: from noise, or from the data."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from topyro.corpus.documents import Corpus
from topyro.inference.factorisation import factorise
from topyro.inference.runtime.workers import Workers, gathered
from topyro.models.model import Model
from topyro.models.parts.transformed import main_users
from topyro.text.tf_idf import inverse_document_frequency, log_tf_idf
from topyro.text.vocabulary import document_frequency

_NMF_STEPS = 15
# Rarer words cost as much as common ones, and say little of how documents group.
_NMF_WORDS_A_TOPIC, _NMF_WORDS = 50, (2000, 5000)
# Classes may differ in form, as kinds of question do, so function words and phrases keep this say.
_SAY_IN_CLASSES = 0.5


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
    counts, sources = np.zeros((model.n_words, model.n_topics), np.float32), [corpus]
    if known.seeds is not None:
        hits = corpus.counts.log1p() @ known.seeds
        shares = hits / np.maximum(hits.sum(axis=1, keepdims=True), 1e-6) * corpus.weights[:, None]
        counts[:, : hits.shape[1]] = workers.total(corpus.counts.T @ shares)
        # A free topic that started from the seeds' documents would take the subject from them.
        sources.insert(0, replace(corpus, weights=corpus.weights * ~hits.any(axis=1)))
    for documents in sources:
        if (free := ~counts.any(axis=0)).any() and seeding == "nmf":
            counts[:, free] = factorised_counts(gathered(workers, documents), allowed[:, free])
        elif free.any():
            counts[:, free] = seeded_counts(rng, documents, allowed[:, free], workers.total)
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
    allowed = (allowed / allowed.sum(axis=1, keepdims=True).clip(1e-30)).astype(np.float32)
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
    patterns, block_of = np.unique(main_users(allowed).T, axis=0, return_inverse=True)
    members = corpus.kind.membership(corpus.labels, corpus.n_classes) if len(allowed) > 1 else None
    rarity = _rarity(corpus, 0 if members is None else _SAY_IN_CLASSES)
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


def _rarity(corpus: Corpus, least: float = 0) -> np.ndarray:
    """Inverse document frequency, and less for a word as far as it may not shape topics."""
    rarity = inverse_document_frequency(corpus.counts, np.float32) + 1
    return rarity if corpus.topicality is None else rarity * corpus.topicality.clip(least)


def factorised_shares(
    corpus: Corpus, n_topics: int, rarity: np.ndarray | None = None
) -> np.ndarray:
    """Documents x topics, by NMF of tf-idf."""
    shares = np.zeros((len(corpus), n_topics), np.float32)
    frequency = document_frequency(corpus.counts)
    rarity = _rarity(corpus) if rarity is None else rarity
    used = np.flatnonzero(frequency * rarity)
    n_words = np.clip(_NMF_WORDS_A_TOPIC * n_topics, *_NMF_WORDS)
    words = np.sort(used[np.argsort(-frequency[used], kind="stable")[:n_words]])
    rank = min(n_topics, len(corpus), len(words))
    if rank > 1:
        table = log_tf_idf(corpus.counts[:, words], rarity[words])
        rows, columns = factorise(table, rank, _NMF_STEPS)
        found = rows.T * columns.sum(axis=1)
        shares[:, :rank] = found[:, np.argsort(-found.sum(axis=0), kind="stable")]
    shares += 1e-6
    return shares / shares.sum(axis=1, keepdims=True)
