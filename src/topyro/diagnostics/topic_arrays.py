"""Topics as the measures take them: from a fitted model of any library, or as an array."""

from typing import Any, Protocol, runtime_checkable

import numpy as np
from sklearn.utils.validation import check_is_fitted

from topyro.models.options import check_whole
from topyro.text.documents import are_counts, check_same_words


class FittedTopics(Protocol):
    """A fitted topic model with scikit-learn's names."""

    @property
    def components_(self) -> np.ndarray:
        """Topics x words."""
        ...

    def transform(self, X: Any) -> np.ndarray:
        """Documents x topics."""
        ...


@runtime_checkable
class OfTexts(Protocol):
    """A `TextModel`."""

    def count(self, X: Any) -> Any:
        """The counts of texts."""

    def _parts(self) -> tuple[Any, Any]:
        """The estimator and the tokeniser that its arguments stand for."""

    def _shown_columns(self, n_words: int) -> list[np.ndarray]:
        """For each topic, those of the words that `topic_table` shows."""


def model_of_counts(model: Any) -> Any:
    """`model` itself, or the fitted estimator inside a `TextModel`."""
    if not isinstance(model, OfTexts):
        return model
    check_is_fitted(model)
    return vars(model)["estimator_"]


def counts_of(model: Any, X: Any) -> Any:
    """`X` as `model_of_counts(model)` takes it. A `TextModel` may be given texts or counts."""
    if not isinstance(model, OfTexts):
        return X
    if not are_counts(X) or np.shape(X)[1] == 1:
        return model.count(X)
    names = list(getattr(X, "columns", ()))
    if names and all(isinstance(name, str) for name in names):
        check_same_words(names, model_of_counts(model).vocabulary_)
    return X


def as_topics(model_or_topics: FittedTopics | Any) -> np.ndarray:
    """Topics x words in float64, with each row scaled to sum to 1."""
    model_or_topics = model_of_counts(model_or_topics)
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


def describing_columns(model_or_topics: FittedTopics | Any, n_words: int) -> list[np.ndarray]:
    """Each topic's top words: for a `TextModel` those that it shows, and else the likeliest."""
    topics = as_topics(model_or_topics)
    check_whole("n_words", n_words)
    if isinstance(model_or_topics, OfTexts):
        return model_or_topics._shown_columns(n_words)
    return list(top_word_indices(topics, n_words))


def top_word_indices(topics: np.ndarray, n_words: int) -> np.ndarray:
    """Each topic's `n_words` likeliest words, or all there are. Ties go to the lower index."""
    check_whole("n_words", n_words)
    return np.array([np.argsort(-topic, kind="stable")[:n_words].copy() for topic in topics])
