"""What an estimator learns about the columns of its counts, and asks of later ones."""

from collections.abc import Callable, Mapping, Set
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from topyro.corpus.columns import as_frame
from topyro.corpus.counts import check_counts
from topyro.corpus.covariates import Covariates
from topyro.corpus.documents import Corpus, Inputs
from topyro.corpus.embeddings import check_passages, joined
from topyro.exceptions import CovariateWarning, spelled, warn
from topyro.inference.gibbs.method import Gibbs
from topyro.inference.runtime.workers import Workers
from topyro.inference.svi.method import SVI
from topyro.models.parts.content import MOST_LEVELS, ContentFactor

_ATTRIBUTES = (
    "n_features_in_",
    "feature_names_in_",
    "vocabulary_",
    "topic_names_",
    "seed_words_",
    "covariates_",
)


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
    model = estimator.model_
    if covariates is None:
        if known is not None and (model.proportions.shapes or model.emissions.shapes):
            warn(
                f"The model was fitted with the covariates {list(known.names)}. Without "
                "covariates=, each document has those of the average training document.",
                CovariateWarning,
            )
        return {}
    if known is None:
        raise ValueError("The model was fitted without covariates, so leave covariates= out.")
    return known.inputs(covariates, n_documents, program_of(estimator.inference_) is not None)


def program_of(inference: Any) -> Callable[..., Any] | None:
    """The user's own program, if the method has one."""
    return inference.program if isinstance(inference, SVI | Gibbs) else None


def covariate_labels(estimator: Any) -> dict[str, Any]:
    """The encoded columns as "covariate", each factor's levels, and the content's as "level"."""
    known, factor = vars(estimator).get("covariates_"), estimator.model_.content_factor
    if known is None:
        return {}
    labels = {name: each for name, each in zip(known.names, known.levels, strict=True) if each}
    own = {"covariate": known.terms} | ({"level": labels[factor.name]} if factor else {})
    # A column may have the name of a built-in dimension.
    taken = "topic", "source_topic", "score", "centre", "cut", "dimension"
    return {name: each for name, each in labels.items() if name not in taken} | own


def with_known_covariates(estimator: Any, corpus: Corpus, covariates: Any) -> Corpus:
    """One more batch of a stream, with its covariates as the first batch had them."""
    if covariates is None and (known := getattr(estimator, "covariates_", None)):
        raise ValueError(f"Every batch needs its covariates {list(known.names)}: pass covariates=.")
    return replace(corpus, inputs=check_new_covariates(estimator, covariates, len(corpus)))


def with_covariates(
    estimator: Any, corpus: Corpus, covariates: Any, learned: dict[str, Any], workers: Workers
) -> Corpus:
    """`corpus` with the covariates of a new fit, which `learned` then describes."""
    own_program = program_of(estimator.inference) is not None
    content, reads_all = estimator.content, estimator.prevalence is not None or own_program
    if content is not None:
        covariates = _with_content(covariates, content, reads_all)
    if covariates is None:
        return corpus
    if content is None and not reads_all:
        raise ValueError(
            "Nothing in this model reads covariates. Give it "
            "prevalence=topyro.DirichletRegression()."
        )
    learned["covariates_"] = Covariates.of(covariates, len(corpus), content, workers.of_each)
    inputs = learned["covariates_"].inputs(covariates, len(corpus), own_program)
    return replace(corpus, inputs=inputs)


def content_factor(content: str | None, learned: dict[str, Any]) -> ContentFactor | None:
    """Where the column `content` lies among the covariates of a new fit."""
    if content is None:
        return None
    first, n_levels = learned["covariates_"].place_of(content)
    if not 2 <= n_levels <= MOST_LEVELS:
        raise ValueError(
            f"{spelled('content', '--content')} takes a factor of 2 to {MOST_LEVELS} levels, and "
            f"{content!r} has {n_levels:,}. Merge rare levels, or cut a number into a few ranges."
        )
    return ContentFactor(name=content, first=first, n_levels=n_levels)


def _with_content(covariates: Any, content: Any, reads_all: bool) -> Any:
    """The columns that the model reads, which must include `content`."""
    if not isinstance(content, str):
        raise TypeError(
            f'content names one column of covariates, such as "party", not {content!r:.80}.'
        )
    if covariates is None:
        raise ValueError(f"content={content!r} needs that column: fit(X, covariates=frame).")
    frame = as_frame(covariates).rename(columns=str)
    if content not in frame:
        raise ValueError(f"covariates lacks the column {content!r}. It has {list(frame)}.")
    if reads_all:
        return frame
    if others := [name for name in frame if name != content]:
        warn(
            f"The fit reads only {content!r} of the covariates. For {others} to bear on the "
            "topics' shares, give prevalence=topyro.DirichletRegression().",
            CovariateWarning,
        )
    return frame[[content]]
