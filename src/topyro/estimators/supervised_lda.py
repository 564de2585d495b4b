"""Topics that predict a number: the sLDA of Blei and McAuliffe (2007)."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from topyro.corpus.documents import Corpus
from topyro.estimators.base import TopicEstimator, can_stream
from topyro.inference.prediction_constrained.method import PredictionConstrained
from topyro.inference.results import Inference
from topyro.models.heads.linear import Head, SoftmaxHead
from topyro.models.model import Model
from topyro.models.parts.part import Params
from topyro.models.responses import Normal, as_response
from topyro.models.specs import LogisticModel
from topyro.targets import Target, kind_of, target_of


class SupervisedLDA(RegressorMixin, TopicEstimator):
    """Topics whose proportions predict a number, or any target that a response describes.

    The arguments that are not listed here are those of `LogisticLDA`.

    Args:
        n_components: The number of topics.
        response: A function from scores, documents x 1, to the NumPyro distribution of the
            targets. None is a normal one, for which the target's unit and offset do not matter.
        head: The sub-program from topics to scores. None is linear in the proportions.

    Attributes:
        target_scale_: The offset and the unit in which the model sees the target.
        target_range_: The least and the greatest training target.
    """

    model_: LogisticModel
    target_scale_: tuple[float, float]
    target_range_: tuple[float, float]

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        response: Any = None,
        head: Head | None = None,
        inference: Inference | None = None,
        label_weight: float | str = "auto",
        doc_topic_prior: Any = "auto",
        topic_word_prior: Any = "auto",
        damping: float | str = "auto",
        estimation_share: float | str = "auto",
        n_jobs: int | None = None,
        verbose: bool = False,
        checkpoint: Any = None,
        random_state: Any = None,
        prevalence: Any = None,
        seed_words: Mapping[str, Sequence[str]] | None = None,
        init: Any = None,
        content: str | None = None,
    ) -> None:
        self.n_components = n_components
        self.response = response
        self.head = head
        self.inference = inference
        self.label_weight = label_weight
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.damping = damping
        self.estimation_share = estimation_share
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.checkpoint = checkpoint
        self.random_state = random_state
        self.prevalence = prevalence
        self.seed_words = seed_words
        self.init = init
        self.content = content

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        vocabulary: Any = None,
        groups: Any = None,
        covariates: Any = None,
        embeddings: Any = None,
    ) -> Self:
        """Learn topics from word counts, documents x words, and a number for each document."""
        return self._fit(X, y, sample_weight, None, vocabulary, groups, covariates, embeddings)

    @available_if(can_stream)
    def partial_fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        vocabulary: Any = None,
        covariates: Any = None,
        embeddings: Any = None,
    ) -> Self:
        """Learn from one more batch of a stream. The first sets the unit in which `y` is seen."""
        return self._partial_fit(X, y, sample_weight, None, vocabulary, covariates, embeddings)

    def predict(self, X: Any, *, covariates: Any = None, embeddings: Any = None) -> np.ndarray:
        """The mean of each document's target. With no `response`, it is within `target_range_`."""
        logits = self._predict(X, covariates, embeddings).logits
        return target_of(self).decide(logits)

    def predict_interval(
        self, X: Any, level: float = 0.9, *, covariates: Any = None, embeddings: Any = None
    ) -> np.ndarray:
        """Documents x (low, high): the range that holds the target of this share of documents.

        It comes from the errors on those documents that the fit set aside whose predictions are
        similar. It stays within `target_range_`, and holds any prediction that does.
        """
        logits = self._predict(X, covariates, embeddings).logits
        return target_of(self).interval(logits, level)

    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        covariates: Any = None,
        embeddings: Any = None,
    ) -> float:
        """The R² of `predict`."""
        return r2_score(
            y,
            self.predict(X, covariates=covariates, embeddings=embeddings),
            sample_weight=sample_weight,
        )

    @property
    def head_params_(self) -> Params:
        """The value of each site of the head and of the response, by name."""
        return self._result().head_params

    def _target_kind(self, y: Any) -> type[Target]:
        kind = kind_of(Normal() if self.response is None else as_response(self.response))
        if kind.has_classes:
            raise TypeError(f"{self.response!r} describes classes. Use topyro.LogisticLDA.")
        return kind

    def _build_model(self, corpus: Corpus, learned: dict[str, Any]) -> Model:
        return LogisticModel(
            head=SoftmaxHead() if self.head is None else self.head,
            response=Normal() if self.response is None else self.response,
            **self._resolve_topics(corpus, label_weight=1.0, damping=0.0),
        )

    def _default_inference(self, model: Model) -> Inference:
        return PredictionConstrained()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # The checks' Gaussian features are not counts.
        tags.regressor_tags.poor_score = True
        return tags
