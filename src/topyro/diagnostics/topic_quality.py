"""Whether each topic's top words belong together, and whether the topics differ."""

from typing import Any

import numpy as np
from scipy import sparse

from topyro.corpus.counts import check_counts
from topyro.diagnostics.topic_arrays import FittedTopics, as_topics, counts_of, describing_columns
from topyro.models.options import check_whole

# Keeps the logarithm finite for words that never meet. gensim adds the same, so figures compare.
_SMOOTHING = 1e-12


def coherence(model_or_topics: FittedTopics | Any, X: Any, n_words: int = 10) -> np.ndarray:
    """Each topic's mean normalised pointwise mutual information (NPMI) over pairs of top words.

    A pair scores `log(p(a, b) / (p(a) p(b))) / -log p(a, b)`, where p is the share of documents
    that hold the words: 1 if they only occur together, 0 if independently, and towards -1 if
    never. A word that `X` lacks counts as being in one document, with none of the others.

    Args:
        model_or_topics: A fitted model, or an array of topics x words. The top words of a
            `TextModel` are those that `topic_table` shows, and otherwise the likeliest.
        X: The documents to count in, as the model takes them.
        n_words: How many of each topic's top words are paired.
    """
    topics = as_topics(model_or_topics)
    check_whole("n_words", n_words, 2)
    check_whole("The size of the vocabulary", topics.shape[1], 2)
    occurs = (
        (check_counts(counts_of(model_or_topics, X), topics.shape[1]) > 0).astype(np.int64).tocsc()
    )
    tops = describing_columns(model_or_topics, n_words)
    return np.array([_mean_npmi(occurs[:, top]) if len(top) > 1 else 0.0 for top in tops])


def exclusivity(model_or_topics: FittedTopics | Any, n_words: int = 10) -> np.ndarray:
    """How far each topic's top words, as in `coherence`, are its own.

    A word's share is its probability in the topic over the sum of those in all K topics. Their mean
    is rescaled so that numbers of topics compare: 0 for an even share of 1 / K, and 1 for all.
    """
    topics, tops = as_topics(model_or_topics), describing_columns(model_or_topics, n_words)
    totals, n_topics = topics.sum(axis=0), len(topics)
    shares = np.divide(topics, totals, out=np.full_like(topics, 1 / n_topics), where=totals > 0)
    means = np.array([row[top].mean() for row, top in zip(shares, tops, strict=True)])
    return (n_topics * means - 1) / max(n_topics - 1, 1)


def diversity(model_or_topics: FittedTopics | Any, n_words: int = 25) -> float:
    """The share of distinct words among all topics' `n_words` top words. 1 means no overlap."""
    top = np.concatenate(describing_columns(model_or_topics, n_words))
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
