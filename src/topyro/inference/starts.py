"""Where the topics start. A start follows from the seed and weighted word counts alone."""

from collections.abc import Callable
from typing import Any

import numpy as np

from topyro.corpus.documents import Corpus
from topyro.kernels.topic_maps import BlockMap, TopicMap
from topyro.models.specs import DiscModel, Model

# The share of the topics, beyond one for each class, that no class owns at the start.
_SHARED = 0.2


def allot_topics(class_tokens: np.ndarray, n_topics: int, shared: bool = True) -> np.ndarray:
    """Which topics each class may use, classes x topics: its own, and the shared ones at the end.

    Each class owns one topic, and more in proportion to the square root of its tokens. With fewer
    topics than classes all are shared.
    """
    n_classes = len(class_tokens)
    if n_topics < n_classes:
        return np.ones((n_classes, n_topics), bool)
    n_spare = n_topics - n_classes
    n_extra = n_spare - int(np.ceil(shared * _SHARED * n_spare))
    shares = np.sqrt(class_tokens + 1e-9)
    quota = n_extra * shares / shares.sum()
    extra = np.floor(quota).astype(int)
    extra[np.argsort(extra - quota, kind="stable")[: n_extra - extra.sum()]] += 1
    owners = np.repeat(np.arange(n_classes), 1 + extra)
    owners = np.pad(owners, (0, n_topics - len(owners)), constant_values=-1)
    return (owners == np.arange(n_classes)[:, None]) | (owners < 0)


def topic_usage(topic_map: TopicMap) -> np.ndarray:
    """How much each class uses each word topic under T, classes x topics."""
    if not isinstance(topic_map, BlockMap):
        return topic_map.dense().sum(axis=2)
    usage = np.zeros(topic_map.shape[:2], np.float32)
    np.put_along_axis(usage, topic_map.candidates(), 1.0, axis=1)
    return usage


def starting_usage(model: Model, class_tokens: np.ndarray, shared: bool = True) -> np.ndarray:
    """The topics that each class starts with, classes x topics, or one row for plain LDA."""
    if isinstance(model, DiscModel):
        return topic_usage(model.initial_map)
    if model.n_classes == 0:
        return np.ones((1, model.n_topics), bool)
    return allot_topics(class_tokens, model.n_topics, shared)


def seeded_counts(
    rng: np.random.Generator,
    corpus: Corpus,
    usage: np.ndarray,
    total: Callable[[Any], Any] = lambda values: values,
) -> np.ndarray:
    """Noisy word counts, words x topics: each class's words dealt among the topics that it uses.

    `usage` is classes x topics. With one row, labels play no part.
    """
    usage = (usage / usage.sum(axis=1, keepdims=True)).astype(np.float32)
    if len(usage) == 1:
        counts = np.outer(corpus.weights @ corpus.counts, usage)
    else:
        counts = corpus.sum_by_class(corpus.counts).T @ usage
    counts = np.asarray(total(counts), np.float32)
    return counts * (0.5 + rng.random(counts.shape, np.float32))
