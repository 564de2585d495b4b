"""Perplexity by document completion: infer from half of a document, and score the other half."""

from typing import Any, Protocol, runtime_checkable

import numpy as np
from scipy import sparse

from topyro.corpus.counts import check_counts
from topyro.corpus.embeddings import joined
from topyro.corpus.passages import by_words_alone
from topyro.diagnostics.topic_arrays import (
    FittedTopics,
    OfTexts,
    as_topics,
    counts_of,
    model_of_counts,
)
from topyro.inference.themes.counting import word_chances


@runtime_checkable
class EmitsWords(Protocol):
    """One of topyro's own estimators, whose topics may differ with a document's covariates."""

    def _as_emitted(self, counts: sparse.csr_array, covariates: Any) -> tuple[np.ndarray, Any]: ...


def perplexity(
    model: FittedTopics | OfTexts, X: Any, *, covariates: Any = None, embeddings: Any = None
) -> float:
    """exp(-mean log p(word)) over half of each document's tokens, given the other half.

    This is an estimate and not a bound, so it compares across methods and libraries. Lower is
    better, and guessing uniformly gives the size of the vocabulary. No label is used.

    Args:
        model: A `TextModel`, or any fitted model with `transform` and `components_`.
        X: Documents that the model was not fitted to, as it takes them.
        covariates: Theirs, for a model that was fitted with some.
        embeddings: Likewise. They are checked, but only the words are read.
    """
    if not hasattr(model, "transform"):
        raise TypeError("perplexity infers each document's topics, so it needs a fitted model.")
    topics, estimator, X = as_topics(model), model_of_counts(model), counts_of(model, X)
    observed, held_out = split_documents(joined(check_counts(X, topics.shape[1]), embeddings))
    if held_out.nnz == 0:
        raise ValueError("X has too few tokens to hold any out. Pass more or longer documents.")
    options = {} if covariates is None else {"covariates": covariates}
    given = _with_columns_of(X, observed) if estimator is model and embeddings is None else observed
    proportions = np.asarray(estimator.transform(given, **options), np.float64)
    proportions = proportions / proportions.sum(axis=1, keepdims=True)
    if isinstance(estimator, EmitsWords):
        topics, held_out = estimator._as_emitted(held_out, covariates)
    return completion_perplexity(proportions, topics, held_out)


def completion_perplexity(proportions: np.ndarray, topics: np.ndarray, held_out: Any) -> float:
    """The perplexity of the `held_out` counts, under each document's proportions."""
    entries = held_out.tocoo()
    log_likelihood = entries.data @ np.log(word_chances(proportions, topics, entries))
    return float(np.exp(-log_likelihood / entries.data.sum(dtype=np.float64)))


def split_documents(X: Any, model: Any = None) -> tuple[sparse.csr_array, sparse.csr_array]:
    """The observed and the held-out half of `X`, which add up to it.

    Each token goes to either half by a fair coin, and so does a count's fractional part. The
    coins follow from the document's content alone, and not from its row or its neighbours.
    For texts, give the fitted `TextModel` that counts them as `model`.
    """
    counts = check_counts(counts_of(model, X))
    entries = _scrambled(counts.indices.astype(np.uint64) << 32 | counts.data.view(np.uint32))
    # Sums wrap round, so differences of the running sum are each document's own sum.
    running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(entries)])
    documents = _scrambled(np.diff(running[counts.indptr]))
    bits = _scrambled(entries ^ np.repeat(documents, np.diff(counts.indptr)))
    uniform = ((bits >> 12) + 0.5) / 2.0**52
    fraction, whole = np.modf(counts.data)
    # Halving each count would put every repeated word on both sides, and flatter the model.
    tokens = whole * (uniform > 0.5)
    from scipy.stats import binom  # Here, as it would nearly double the time to import topyro.

    tokens[whole > 1] = binom.ppf(uniform[whole > 1], whole[whole > 1].astype(int), 0.5)
    observed = counts.copy()
    observed.data = tokens + fraction * (bits & 1).astype(np.float32)
    observed.eliminate_zeros()
    # A vector has seen the hidden half too.
    return by_words_alone(observed), counts - observed


def _scrambled(bits: np.ndarray) -> np.ndarray:
    """SplitMix64's output function, a hash of 64-bit integers."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> 27) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> 31


def _with_columns_of(X: Any, counts: sparse.csr_array) -> Any:
    """A DataFrame's column names go along, so that the model can check their order."""
    if not hasattr(X, "columns"):
        return counts
    import pandas as pd

    frame = pd.DataFrame.sparse.from_spmatrix(counts, columns=X.columns)
    # pandas takes the gaps of a float matrix for NaN.
    return frame.fillna(0)
