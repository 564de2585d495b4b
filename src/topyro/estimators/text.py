"""Text in, labels out: a tokeniser and a topic model as one estimator."""

import dataclasses
import os
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, MetaEstimatorMixin, TransformerMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from topyro.corpus.tokeniser import Tokeniser
from topyro.estimators.base import TopicEstimator
from topyro.estimators.logistic_lda import LogisticLDA

Texts = Iterable[str]


def _inner_has(name: str) -> Callable[["TextModel"], bool]:
    return lambda model: hasattr(model._inner(), name)


class TextModel(MetaEstimatorMixin, TransformerMixin, BaseEstimator):
    """A topic model that takes raw texts, and carries its vocabulary and tokeniser with it.

    Args:
        estimator: `LogisticLDA` (the default), `DiscLDA` or `LDA`. A copy of it is fitted.
        tokeniser: How text becomes words; by default `Tokeniser()`.

    Attributes:
        estimator_: The fitted model, which takes counts.
        tokeniser_: The tokeniser that was used.
    """

    estimator_: Any
    tokeniser_: Tokeniser

    def __init__(
        self, estimator: TopicEstimator | None = None, tokeniser: Tokeniser | None = None
    ) -> None:
        self.estimator = estimator
        self.tokeniser = tokeniser

    @classmethod
    def from_fitted(cls, estimator: TopicEstimator, tokeniser: Tokeniser) -> Self:
        """Wrap a model that was fitted, with `vocabulary=`, on the counts of `tokeniser`."""
        check_is_fitted(estimator)
        if estimator.vocabulary_ is None:
            raise ValueError("The model knows no words. Fit it with vocabulary=.")
        model = cls(clone(estimator), tokeniser)
        model.estimator_, model.tokeniser_ = estimator, tokeniser
        return model

    def fit(self, X: Texts, y: Any = None, sample_weight: Any = None, **options: Any) -> Self:
        """Learn a vocabulary from the texts `X`, then the model. `options` go to its `fit`."""
        estimator = LogisticLDA() if self.estimator is None else self.estimator
        tokeniser = Tokeniser() if self.tokeniser is None else self.tokeniser
        if not isinstance(estimator, TopicEstimator):
            raise TypeError(
                f"estimator must be an instance such as topyro.DiscLDA(), not {estimator!r}."
            )
        if not isinstance(tokeniser, Tokeniser):
            raise TypeError(f"tokeniser must be a topyro.Tokeniser(), not {tokeniser!r}.")
        counts, vocabulary = tokeniser.learn_and_count(X)
        fitted = clone(estimator).fit(counts, y, sample_weight, vocabulary=vocabulary, **options)
        # What was noted about an earlier fit, such as its held-out score, does not hold for this.
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)
        self.estimator_, self.tokeniser_ = fitted, tokeniser
        return self

    def count(self, X: Texts) -> sparse.csr_array:
        """The word counts that `estimator_` takes, documents x `vocabulary_`."""
        check_is_fitted(self)
        return self.tokeniser_.count(X, self.vocabulary_)

    def transform(self, X: Texts) -> np.ndarray:
        """Each text's expected topic proportions, inferred without its label."""
        return self._call("transform", X)

    def fit_transform(self, X: Texts, y: Any = None, **options: Any) -> np.ndarray:
        """`fit`, then `transform`."""
        texts = _reusable(X)
        return self.fit(texts, y, **options).transform(texts)

    @available_if(_inner_has("predict"))
    def predict(self, X: Texts) -> np.ndarray:
        """The most probable class of each text."""
        return self._call("predict", X)

    @available_if(_inner_has("predict_proba"))
    def predict_proba(self, X: Texts) -> np.ndarray:
        """p(y | w), texts x classes."""
        return self._call("predict_proba", X)

    @available_if(_inner_has("predict_log_proba"))
    def predict_log_proba(self, X: Texts) -> np.ndarray:
        """log p(y | w), texts x classes."""
        return self._call("predict_log_proba", X)

    @available_if(_inner_has("decision_function"))
    def decision_function(self, X: Texts) -> np.ndarray:
        """The log-odds of the second class where there are two, and otherwise log p(y | w)."""
        return self._call("decision_function", X)

    @available_if(_inner_has("score"))
    def score(self, X: Texts, y: Any = None, sample_weight: Any = None) -> float:
        """The inner model's score, which for a classifier is its accuracy."""
        return self._call("score", X, y, sample_weight=sample_weight)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """A name for each column of `transform`."""
        check_is_fitted(self)
        return self.estimator_.get_feature_names_out()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, its vocabulary and its tokeniser to one file for `topyro.load`."""
        from topyro.storage import save

        check_is_fitted(self)
        save(self, path)

    @property
    def vocabulary_(self) -> np.ndarray:
        """The word of each column of the counts."""
        check_is_fitted(self)
        return self.estimator_.vocabulary_

    @property
    def classes_(self) -> np.ndarray:
        """The classes, in the order of the columns of `predict_proba`."""
        check_is_fitted(self)
        return self.estimator_.classes_

    def set_params(self, **params: Any) -> Self:
        """Set arguments, also `estimator__...` and `tokeniser__...` where these are None."""
        settings = {
            name.removeprefix("tokeniser__"): params.pop(name)
            for name in list(params)
            if name.startswith("tokeniser__")
        }
        if settings:
            tokeniser = params.get("tokeniser", self.tokeniser) or Tokeniser()
            if unknown := settings.keys() - dataclasses.asdict(tokeniser).keys():
                raise ValueError(f"Invalid parameter tokeniser__{min(unknown)} for {tokeniser!r}.")
            params["tokeniser"] = dataclasses.replace(tokeniser, **settings)
        nested = any(name.startswith("estimator__") for name in params)
        if nested and params.get("estimator", self.estimator) is None:
            params["estimator"] = LogisticLDA()
        return super().set_params(**params)

    def _call(self, method: str, X: Texts, *args: Any, **options: Any) -> Any:
        counts = self.count(X)
        return getattr(self.estimator_, method)(counts, *args, **options)

    def _inner(self) -> Any:
        if self.__sklearn_is_fitted__():
            return self.estimator_
        return LogisticLDA() if self.estimator is None else self.estimator

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        from topyro.interpret.notebook import summary_html

        if self.__sklearn_is_fitted__():
            return {"text/plain": repr(self), "text/html": summary_html(self)}
        return super()._repr_mimebundle_(**kwargs)

    def __sklearn_is_fitted__(self) -> bool:
        return "estimator_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        if isinstance(self._inner(), TopicEstimator):
            inner = get_tags(self._inner())
            tags.estimator_type = inner.estimator_type
            tags.classifier_tags = inner.classifier_tags
            tags.target_tags = inner.target_tags
        return tags


def _reusable(texts: Texts) -> Texts:
    """A generator could be read only once."""
    return texts if hasattr(texts, "__len__") else list(texts)
