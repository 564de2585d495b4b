"""Topics that predict a number: the sLDA of Blei and McAuliffe (2007)."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import RegressorMixin
from sklearn.utils import Tags, check_array, column_or_1d

from topyro.corpus.documents import Corpus
from topyro.corpus.labels import check_weights
from topyro.corpus.targets import Numbers
from topyro.estimators.base import TopicEstimator
from topyro.inference.defaults import choose_n_topics
from topyro.inference.prediction_constrained import PredictionConstrained
from topyro.inference.results import Inference
from topyro.models.heads import Head, SoftmaxHead
from topyro.models.heads.function import Params
from topyro.models.interface import Model
from topyro.models.responses import Normal
from topyro.models.specs import LogisticModel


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
    """

    model_: LogisticModel
    target_scale_: tuple[float, float]

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        response: Any = None,
        head: Head | None = None,
        inference: Inference | None = None,
        label_weight: float | str = "auto",
        doc_topic_prior: float | str = "auto",
        topic_word_prior: float | str = "auto",
        damping: float | str = "auto",
        n_jobs: int | None = None,
        verbose: bool = False,
        checkpoint: Any = None,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.response = response
        self.head = head
        self.inference = inference
        self.label_weight = label_weight
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.damping = damping
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.checkpoint = checkpoint
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        vocabulary: Any = None,
        groups: Any = None,
    ) -> Self:
        """Learn topics from word counts, documents x words, and a number for each document."""
        return self._fit(X, y, sample_weight, None, vocabulary, groups)

    def predict(self, X: Any) -> np.ndarray:
        """The mean of each document's target."""
        logits = self._predict(X).logits
        offset, unit = self.target_scale_
        return offset + unit * self.model_.head_function.means(self.head_params_, logits)

    @property
    def head_params_(self) -> Params:
        """The value of each site of the head and of the response, by name."""
        return self._result().head_params

    def _read_corpus(
        self, counts: sparse.csr_array, y: Any, sample_weight: Any, classes: Any
    ) -> tuple[Corpus, dict[str, Any]]:
        if y is None:
            raise ValueError("This model requires y to be passed, but the target y is None.")
        y = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
        y = column_or_1d(y, warn=True) if self.response is None or y.shape[1:] == (1,) else y
        if len(y) != counts.shape[0]:
            raise ValueError(f"X has {counts.shape[0]} rows but y has {len(y)} values.")
        if np.ptp(y.reshape(len(y), -1)[:, 0]) == 0:
            raise ValueError(f"y has one value in its {len(y)} sample(s), so nothing to predict.")
        scale = (float(y.mean()), float(y.std())) if self.response is None else (0.0, 1.0)
        target = ((y - scale[0]) / scale[1]).astype(np.float32)
        kind, weights = Numbers.cut(target), check_weights(sample_weight, len(y))
        return Corpus(counts, target, weights, len(kind.edges) + 1, kind), {"target_scale_": scale}

    def _build_model(self, corpus: Corpus) -> Model:
        return LogisticModel(
            n_words=corpus.n_words,
            n_classes=corpus.n_classes,
            head=SoftmaxHead() if self.head is None else self.head,
            response=Normal() if self.response is None else self.response,
            **self._resolve_with_head(choose_n_topics(corpus)),
        )

    def _default_inference(self, model: Model) -> Inference:
        return PredictionConstrained()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # The checks' Gaussian features are not counts.
        tags.regressor_tags.poor_score = True
        return tags
