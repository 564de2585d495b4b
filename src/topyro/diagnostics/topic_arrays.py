"""Topics as the measures take them: from a fitted model of any library, or as an array."""

from typing import Any, Protocol

import numpy as np

from topyro.models.options import check_whole


class FittedTopics(Protocol):
    """A fitted topic model with scikit-learn's names."""

    @property
    def components_(self) -> np.ndarray:
        """Topics x words."""
        ...

    def transform(self, X: Any) -> np.ndarray:
        """Documents x topics."""
        ...


def as_topics(model_or_topics: FittedTopics | Any) -> np.ndarray:
    """Topics x words in float64, with each row scaled to sum to 1."""
    if hasattr(model_or_topics, "tokeniser_"):
        raise TypeError(
            "The measures take counts and a model of counts. For a TextModel, pass "
            "model.estimator_, and model.count(texts) for the documents."
        )
    is_model = hasattr(model_or_topics, "fit") or hasattr(model_or_topics, "components_")
    topics = np.asarray(model_or_topics.components_ if is_model else model_or_topics, np.float64)
    if topics.ndim != 2 or topics.size == 0:
        raise ValueError(
            f"The topics have shape {topics.shape}. Pass a fitted model, or an array of "
            "topics x words."
        )
    if not (np.isfinite(topics).all() and (topics >= 0).all() and topics.any(axis=1).all()):
        raise ValueError("Each topic must hold finite weights of 0 or more, and not only zeros.")
    return topics / topics.sum(axis=1, keepdims=True)


def top_word_indices(topics: np.ndarray, n_words: int) -> np.ndarray:
    """Each topic's `n_words` likeliest words, or all there are. Ties go to the lower index."""
    check_whole("n_words", n_words)
    return np.array([np.argsort(-topic, kind="stable")[:n_words].copy() for topic in topics])
