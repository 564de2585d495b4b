"""Topics have no order of their own, so two fits or chains must be matched before comparing."""

from typing import Any

import numpy as np
import scipy

from topyro.diagnostics.topic_arrays import FittedTopics, OfTexts, as_topics, model_of_counts


def match_topics(reference: FittedTopics | Any, topics: FittedTopics | Any) -> np.ndarray:
    """The permutation for which `topics[permutation]` lines up with `reference`.

    It minimises the total squared Hellinger distance. Each argument is a fitted model or an
    array of topics x words. If `topics` has more rows, those that match nothing come last. Two
    `TextModel`s are compared on the words that both know.
    """
    if isinstance(reference, OfTexts) and isinstance(topics, OfTexts):
        reference, topics = _on_shared_words(model_of_counts(reference), model_of_counts(topics))
    reference, topics = as_topics(reference), as_topics(topics)
    if reference.shape[1] != topics.shape[1] or len(topics) < len(reference):
        raise ValueError(
            f"The reference has shape {reference.shape} and the topics {topics.shape}. They need "
            "the same vocabulary, and the reference must not have more topics."
        )
    matched = closest_rows(reference, topics)
    return np.concatenate([matched, np.setdiff1d(np.arange(len(topics)), matched)])


def _on_shared_words(first: Any, second: Any) -> tuple[np.ndarray, np.ndarray]:
    words, mine, theirs = np.intersect1d(first.vocabulary_, second.vocabulary_, return_indices=True)
    if not len(words):
        raise ValueError("The two models have no word in common, so no topics can be matched.")
    return first.components_[:, mine], second.components_[:, theirs]


def closest_rows(reference: np.ndarray, rows: np.ndarray, allowed: Any = True) -> np.ndarray:
    """A different one of `rows` for each row of `reference`, among the `allowed` pairs."""
    affinity = np.sqrt(reference) @ np.sqrt(rows).T
    return scipy.optimize.linear_sum_assignment(
        np.where(allowed, affinity, -np.inf), maximize=True
    )[1]


def equal_rows(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Whether `first[i]` equals `second[j]`, for each i and j."""
    rows = np.concatenate([first, second]).reshape(len(first) + len(second), -1)
    kinds = np.unique(rows, axis=0, return_inverse=True)[1].ravel()
    return kinds[: len(first), None] == kinds[len(first) :]
