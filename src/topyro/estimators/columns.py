"""What an estimator learns about the columns of its counts, and asks of later ones."""

from collections.abc import Mapping, Set
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from topyro.corpus.counts import check_counts
from topyro.corpus.covariates import Covariates
from topyro.corpus.documents import Corpus, Inputs
from topyro.corpus.embeddings import check_passages, joined
from topyro.exceptions import CovariateWarning, warn
from topyro.inference.svi.method import SVI

_ATTRIBUTES = ("n_features_in_", "feature_names_in_", "vocabulary_", "topic_names_", "seed_words_")


def describe_columns(X: Any, vocabulary: Any, n_words: int) -> dict[str, Any]:
    """`n_features_in_`, and the words that the columns stand for where they are known."""
    probe = BaseEstimator()
    if hasattr(X, "columns"):
        validate_data(probe, X, skip_check_array=True)
    words = getattr(probe, "feature_names_in_", None) if vocabulary is None else vocabulary
    if words is not None:
        words = np.array([str(word) for word in words], dtype=object)
        if len(words) != n_words or isinstance(vocabulary, Mapping | Set):
            raise ValueError(
                f"vocabulary must list the word of each of X's {n_words} columns, in order, "
                "as CountVectorizer.get_feature_names_out() does."
            )
    return vars(probe) | {"n_features_in_": n_words, "vocabulary_": words}


def known_columns(estimator: BaseEstimator) -> dict[str, Any]:
    """What a fitted estimator calls its words and its topics."""
    return {name: value for name, value in vars(estimator).items() if name in _ATTRIBUTES}


def check_new_counts(estimator: Any, X: Any, embeddings: Any = None) -> sparse.csr_array:
    """The checked counts of `X`, which must have the columns that `estimator` was fitted on."""
    # For a DataFrame, scikit-learn's message is the better one: it names the columns.
    is_frame = hasattr(X, "columns")
    counts = check_counts(X, None if is_frame else estimator.n_features_in_)
    validate_data(estimator, X if is_frame else counts, reset=False, skip_check_array=True)
    return check_passages(joined(counts, embeddings), estimator.model_.n_dimensions)


def check_new_covariates(estimator: Any, covariates: Any, n_documents: int) -> Inputs:
    """The covariates of new documents as the model reads them, or none for the average ones."""
    known: Any = getattr(estimator, "covariates_", None)
    if covariates is None:
        if known is not None and estimator.model_.proportions.shapes:
            warn(
                f"The model was fitted with the covariates {list(known.names)}. Without "
                "covariates=, each document has those of the average training document.",
                CovariateWarning,
            )
        return {}
    if known is None:
        raise ValueError("The model was fitted without covariates, so leave covariates= out.")
    return {"covariates": known.encode(covariates, n_documents)}


def with_covariates(
    estimator: Any, corpus: Corpus, covariates: Any, learned: dict[str, Any]
) -> Corpus:
    """`corpus` with the covariates of a new fit, which `learned` then describes."""
    own_program = isinstance(estimator.inference, SVI) and estimator.inference.program is not None
    if covariates is None:
        return corpus
    if estimator.prevalence is None and not own_program:
        raise ValueError(
            "Nothing in this model reads covariates. Give LDA, LogisticLDA or SupervisedLDA "
            "prevalence=topyro.DirichletRegression()."
        )
    learned["covariates_"] = Covariates.of(covariates, len(corpus))
    return replace(
        corpus, inputs={"covariates": learned["covariates_"].encode(covariates, len(corpus))}
    )
