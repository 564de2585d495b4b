"""Which topics each class uses when a fit starts."""

import numpy as np

from topyro.kernels.topic_maps import BlockMap, TopicMap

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
