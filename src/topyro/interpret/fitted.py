"""One view of a fitted model, whether or not it is wrapped in a `TextModel`."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted, validate_data

from topyro.corpus.counts import check_counts
from topyro.corpus.embeddings import check_passages, with_encoded
from topyro.diagnostics.chain_alignment import aligned_posterior
from topyro.diagnostics.posterior.mixing import agreeing_chains, r_hat
from topyro.inference.prediction import Prediction, predict
from topyro.inference.results import Fit, Inference, Posterior
from topyro.models.model import Model
from topyro.models.specs import DiscModel
from topyro.targets import Classes, Target, target_of
from topyro.text.base import BaseTokeniser
from topyro.text.documents import are_counts, check_same_words, checked_documents
from topyro.text.encoders import TextEncoder
from topyro.text.phrases import PhraseTokeniser
from topyro.text.shown import Describing, describing
from topyro.text.topic_names import TopicNames

if TYPE_CHECKING:
    import pandas as pd

Vocabulary = Sequence[str] | np.ndarray | None

TINY = np.finfo(np.float32).tiny
THEME, LEFTOVER = "theme", "leftover"
LEFTOVER_HEADING = "Left over: no clear theme"


class Estimator(Protocol):
    """A fitted `LDA`, `LogisticLDA` or `DiscLDA`."""

    model_: Model
    inference_: Inference
    result_: Fit
    vocabulary_: np.ndarray | None


class TextEstimator(Protocol):
    """A fitted `TextModel`."""

    estimator_: Any
    tokeniser_: BaseTokeniser


AnyModel = Estimator | TextEstimator


@dataclass(frozen=True, eq=False)
class Fitted:
    """What interpretation needs to know of a model.

    Attributes:
        estimator: The model that takes counts.
        words: The word of each column, or its number where the words are not known.
        tokeniser: How texts become counts, if the model knows.
        function_words: Those to keep out of a topic's words, if the model knows them.
        encoder: How passages become vectors, if the model has one.
    """

    estimator: Any
    words: np.ndarray
    tokeniser: BaseTokeniser | None
    function_words: np.ndarray | None = None
    encoder: TextEncoder | None = None

    @property
    def result(self) -> Fit:
        """The fitted arrays."""
        return self.estimator.result_

    @property
    def name(self) -> str:
        """The estimator's class name."""
        return type(self.estimator).__name__

    @property
    def method_name(self) -> str:
        """The inference method's class name."""
        return type(self.estimator.inference_).__name__

    @property
    def is_disc(self) -> bool:
        """Whether the model is DiscLDA."""
        return isinstance(self.estimator.model_, DiscModel)

    @property
    def weighs_classes(self) -> bool:
        """Whether `class_weight` makes the class prior differ from the shares of documents."""
        return getattr(self.estimator, "class_weight", None) is not None

    @property
    def has_phrases(self) -> bool:
        """Whether the words are a `PhraseTokeniser`'s, and so hold function words and phrases."""
        return isinstance(self.tokeniser, PhraseTokeniser)

    @property
    def n_topics(self) -> int:
        """The number of rows of `components_`."""
        return len(self.result.topics)

    @property
    def classes(self) -> np.ndarray:
        """The classes. Plain LDA has none."""
        return self.target.classes_

    @cached_property
    def names(self) -> TopicNames:
        """The topics' names, and which topics are shown. It is false where the user gave none."""
        return getattr(self.estimator, "topic_names_", TopicNames(("",) * self.n_topics))

    @cached_property
    def is_theme(self) -> np.ndarray:
        """False for each topic that is left over. One that the user named or seeded never is."""
        if self.result.is_theme is None:
            return np.ones(self.n_topics, bool)
        is_seeded = np.isin(range(self.n_topics), self.estimator.model_.topic_prior.seeded)
        return self.result.is_theme | is_seeded | np.array(list(map(bool, self.names.names)))

    @cached_property
    def roles(self) -> np.ndarray:
        """`is_theme` in the words of a table."""
        return np.where(self.is_theme, THEME, LEFTOVER).astype(object)

    def support(self, topics: list[int]) -> float:
        """That of `topics`, weighted by their sizes. It is NaN where the fit did not measure it."""
        if self.result.support is None:
            return np.nan
        sizes = np.maximum(self.topic_shares[topics], TINY)
        return float(np.average(self.result.support[topics], weights=sizes))

    def themes_first(self, lines: list[list[int]]) -> np.ndarray:
        """The positions of `lines`, in their order but with the leftovers last."""
        return np.argsort([not self.is_theme[topics[0]] for topics in lines], kind="stable")

    def with_names(self, table: "pd.DataFrame") -> "pd.DataFrame":
        """`table` with a column `name` after its `topic`, if the model has names."""
        if self.names:
            names = np.array(self.names.names, object)[table["topic"].to_numpy(int)]
            table.insert(table.columns.get_loc("topic") + 1, "name", names)
        return table

    @cached_property
    def topic_shares(self) -> np.ndarray:
        """Each topic's share of the training tokens."""
        return normalised(np.asarray(self.result.class_topics).sum(axis=0))

    @cached_property
    def class_weights(self) -> np.ndarray:
        """Each topic's share of each class's training tokens, classes x topics."""
        return normalised(np.asarray(self.result.class_topics))[: len(self.classes)]

    @cached_property
    def word_shares(self) -> np.ndarray:
        """p(word) under the model, over all topics."""
        return self.topic_shares.astype(np.float32) @ self.result.topics

    @property
    def describes(self) -> np.ndarray:
        """Whether each word may be listed for a topic."""
        return self.describing.listed

    @cached_property
    def describing(self) -> Describing:
        """Which words may be listed, and where."""
        if self.function_words is None:
            return Describing(*np.ones((3, len(self.words)), bool))
        class_topics = np.asarray(self.result.class_topics, np.float32)
        words = self.estimator.vocabulary_
        return describing(words, self.function_words, self.result.topics, class_topics)

    def require_classes(self, what: str) -> None:
        """Refuse a model that has no classes."""
        if len(self.classes) == 0:
            other = "a SupervisedLDA" if self.target else "an LDA"
            raise ValueError(f"{what} needs classes: fit a LogisticLDA or a DiscLDA, not {other}.")

    def class_number(self, label: Any) -> int:
        """The position of `label` among the classes."""
        classes = self.classes.tolist()
        if label not in classes:
            raise ValueError(f"{label!r} is not one of the model's classes, {classes}.")
        return classes.index(label)

    def topic_numbers(self, topics: int | Sequence[int] | None) -> np.ndarray:
        """The checked numbers of `topics`, or of all that are not hidden."""
        if topics is None:
            return np.setdiff1d(np.arange(self.n_topics), self.names.hidden)
        numbers = np.atleast_1d(topics)
        if numbers.dtype.kind not in "iu" or ((numbers < 0) | (numbers >= self.n_topics)).any():
            raise ValueError(f"Topics are numbered from 0 to {self.n_topics - 1}; got {topics!r}.")
        return numbers

    def read(self, documents: Any) -> tuple[sparse.csr_array, list[Any] | None]:
        """The counts of `documents`, and their texts or lists of tokens if given as those.

        Where the model reads vectors, the counts carry them.
        """
        counts, texts = self.read_words(documents)
        if texts is not None:
            counts = with_encoded(counts, texts, self.encoder)
        return check_passages(counts, self.estimator.model_.n_dimensions), texts

    def read_words(self, documents: Any) -> tuple[sparse.csr_array, list[Any] | None]:
        """As `read`, with nothing encoded."""
        if hasattr(documents, "columns") and hasattr(self.estimator, "feature_names_in_"):
            validate_data(self.estimator, documents, reset=False, skip_check_array=True)
        if self.tokeniser is None:
            return check_counts(documents, len(self.words)), None
        if are_counts(documents):
            counts = check_counts(documents, len(self.words))
            names = list(getattr(documents, "columns", ()))
            if names and all(isinstance(name, str) for name in names):
                check_same_words(names, self.estimator.vocabulary_)
            return counts, None
        texts: list[Any] = checked_documents(documents)
        return check_counts(self.tokeniser.count(texts, self.estimator.vocabulary_)), texts

    @cached_property
    def target(self) -> Target:
        """What is predicted. That of plain LDA is false."""
        return target_of(self.estimator)

    def require_target(self, what: str) -> None:
        """Refuse a model that predicts nothing."""
        if not self.target:
            self.require_classes(what)

    def require_one_class(self, what: str) -> None:
        """Refuse a model that does not give each document one class."""
        self.require_target(what)
        if not isinstance(self.target, Classes):
            raise ValueError(
                f"{what} needs one class for each document, but the target is {self.target.name!r}."
            )

    def predict(self, counts: sparse.csr_array, covariates: Any = None) -> Prediction:
        """One pass over checked `counts`. Without `covariates`, a table, they are the average."""
        estimator, known = self.estimator, None
        if covariates is not None:
            if "covariates_" not in vars(estimator):
                raise ValueError("The model was fitted without covariates, so leave them out.")
            known = {"covariates": estimator.covariates_.encode(covariates, counts.shape[0])}
        return predict(estimator.model_, self.result, counts, estimator.inference_, known)

    @cached_property
    def aligned(self) -> Posterior | None:
        """The posterior, with every chain numbered as the fit is."""
        posterior = self.result.posterior
        return posterior and aligned_posterior(self.estimator.model_, self.result, posterior)

    def interval_columns(self, name: str, draws: np.ndarray) -> dict[str, np.ndarray]:
        """From aligned chains x draws x rows: an interval from the chains that agree, and R-hat."""
        assert self.aligned is not None
        pooled = agreeing_chains(self.estimator.model_, self.result, self.aligned)
        low, high = credible_interval(np.concatenate(draws[pooled]))
        columns = {f"{name}_low": low, f"{name}_high": high}
        is_checked = self.aligned.source == "mcmc" and len(draws) > 1
        return columns | ({"r_hat": r_hat(draws)} if is_checked else {})


def unwrap(model: AnyModel, vocabulary: Vocabulary = None) -> Fitted:
    """The view of `model`. `vocabulary` takes the place of the words that it knows."""
    check_is_fitted(model)
    estimator: Any = getattr(model, "estimator_", model)
    if not hasattr(estimator, "result_"):
        raise TypeError(
            f"Expected a topyro model, not a {type(model).__name__}. From a Pipeline, pass "
            "pipeline[-1] with vocabulary=pipeline[0].get_feature_names_out()."
        )
    n_words = estimator.result_.topics.shape[1]
    words = estimator.vocabulary_ if vocabulary is None else vocabulary
    words = range(n_words) if words is None else words
    if len(words) != n_words or isinstance(words, Mapping | Set):
        raise ValueError(
            f"vocabulary must list the word of each of the model's {n_words} columns, in order."
        )
    of_texts = (
        getattr(model, name, None) for name in ("tokeniser_", "function_words_", "_encoder")
    )
    return Fitted(estimator, np.array(list(map(str, words)), dtype=object), *of_texts)


def normalised(values: np.ndarray) -> np.ndarray:
    """`values` scaled so that the last axis sums to 1. A row of zeros stays as it is."""
    totals = values.sum(axis=-1, keepdims=True, dtype=float)
    return values / np.where(totals > 0, totals, 1)


def largest(values: np.ndarray, n: int) -> np.ndarray:
    """The positions of the `n` largest values, largest first, and earliest first among equals."""
    cutoff = np.partition(values, -n)[-n] if n < len(values) else -np.inf
    candidates = np.flatnonzero(values >= cutoff)
    return candidates[np.argsort(-values[candidates], kind="stable")[:n]]


def credible_interval(draws: np.ndarray) -> np.ndarray:
    """The ends of the central 95% interval, over the first axis."""
    return np.quantile(draws, [0.025, 0.975], axis=0)
