"""Whether each topic's top words belong together, and whether the topics differ."""

from typing import Any

import numpy as np
from scipy import sparse

from topyro.corpus.counts import check_counts
from topyro.diagnostics.topic_arrays import FittedTopics, as_topics, top_word_indices
from topyro.models.options import check_whole

# Keeps the logarithm finite for words that never meet. gensim adds the same, so figures compare.
_SMOOTHING = 1e-12


def coherence(model_or_topics: FittedTopics | Any, X: Any, n_words: int = 10) -> np.ndarray:
    """Each topic's mean normalised pointwise mutual information (NPMI) over pairs of top words.

    A pair scores `log(p(a, b) / (p(a) p(b))) / -log p(a, b)`, where p is the share of documents
    that hold the words: 1 if they only occur together, 0 if independently, and towards -1 if
    never. A word that `X` lacks counts as being in one document, with none of the others.

    Args:
        model_or_topics: A fitted model, or an array of topics x words.
        X: The documents to count in, documents x words.
        n_words: How many of each topic's top words are paired.
    """
    topics = as_topics(model_or_topics)
    check_whole("n_words", n_words, 2)
    check_whole("The size of the vocabulary", topics.shape[1], 2)
    occurs = (check_counts(X, topics.shape[1]) > 0).astype(np.int64).tocsc()
    return np.array([_mean_npmi(occurs[:, top]) for top in top_word_indices(topics, n_words)])


def diversity(model_or_topics: FittedTopics | Any, n_words: int = 25) -> float:
    """The share of distinct words among all topics' `n_words` top words. 1 means no overlap."""
    top = top_word_indices(as_topics(model_or_topics), n_words)
    return len(np.unique(top)) / top.size


def _mean_npmi(occurs: sparse.csc_array) -> float:
    n_documents, n_words = occurs.shape
    together = (occurs.T @ occurs).toarray()
    alone = np.maximum(together.diagonal(), 1) / n_documents
    first, second = np.triu_indices(n_words, k=1)
    joint = together[first, second] / n_documents + _SMOOTHING
    npmi = np.log(joint / (alone[first] * alone[second])) / -np.log(joint)
    # For words that are in every document the ratio is 0 / 0, and they only occur together.
    return float(np.where(together[first, second] == n_documents, 1.0, npmi).mean())
