"""LogisticLDA (Guo et al. 2009)."""

from collections.abc import Mapping, Sequence
from typing import Any, Self, cast

import numpy as np

from topyro.corpus.documents import Corpus
from topyro.estimators.classifier import TopicClassifier
from topyro.inference.gibbs.method import Gibbs
from topyro.inference.nuts.method import NUTS
from topyro.inference.prediction_constrained.method import PredictionConstrained
from topyro.inference.results import Inference
from topyro.inference.svi.method import SVI
from topyro.inference.variational_em.method import VariationalEM
from topyro.models.heads.linear import Head, SoftmaxHead, UnitSphereHead
from topyro.models.model import Model
from topyro.models.parts.part import Params
from topyro.models.responses import Response
from topyro.models.specs import LogisticModel
from topyro.targets import Classes, Tags, Target, kind_of
from topyro.targets.tags import are_tags


class LogisticLDA(TopicClassifier):
    """Topics whose proportions predict the label through a head.

    What is left at "auto" is chosen from the data, and can be read from `settings_`.

    Args:
        n_components: The number of topics.
        head: The sub-program from topics to class logits. None is `SoftmaxHead(power=0.5)`.
        inference: The method. None is `PredictionConstrained()`.
        label_weight: How many words a label weighs, or "length" for the paper's N copies.
        doc_topic_prior: alpha, the Dirichlet prior on a document's proportions: a number, or one
            for each.
        topic_word_prior: The Dirichlet prior on a topic's words: a number, one for each word, or
            topics x words.
        damping: From 0 to 1. A count above 1 is raised to the power `1 - damping`.
        calibrate: Fit the probabilities on held-out documents, as "auto" does. Under a method
            other than `PredictionConstrained` that costs a second fit.
        class_weight: As in scikit-learn: a dict, "balanced", or None.
        unlabelled: The label that marks a document without one. Among strings, None and NaN do.
        estimation_share: The share of the labelled documents that is evidence, for findings and
            the held-out score. "auto" is 0.7 under `PredictionConstrained`, and 0 under the other
            methods. With 0, `interpret.effects` needs new documents.
        n_jobs: Threads. None is every core up to eight.
        verbose: Show progress bars on stderr.
        checkpoint: A folder in which a fit saves its state, and from which the same fit resumes.
        random_state: The seed.
        prevalence: How `covariates` bear on a document's topics, such as `DirichletRegression()`,
            or `LogisticNormal()` for correlated topics.
        content: The column of `covariates`, a factor, by which a topic's words differ. It needs
            `VariationalEM` or `SVI`.
        seed_words: A name and some words for each of the first topics.
        init: A fitted model, or an array of topics x words, that the topics start from. A model's
            seed words come along, unless `seed_words` is given.
        response: `Ordinal()` for ordered classes. None follows `y`: one class, or several tags.
    """

    response: Any = None

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        head: Head | None = None,
        inference: Inference | None = None,
        label_weight: float | str = "auto",
        doc_topic_prior: Any = "auto",
        topic_word_prior: Any = "auto",
        damping: float | str = "auto",
        calibrate: bool | str = "auto",
        class_weight: Any = None,
        unlabelled: Any = None,
        estimation_share: float | str = "auto",
        n_jobs: int | None = None,
        verbose: bool = False,
        checkpoint: Any = None,
        random_state: Any = None,
        prevalence: Any = None,
        seed_words: Mapping[str, Sequence[str]] | None = None,
        init: Any = None,
        content: str | None = None,
        response: Any = None,
    ) -> None:
        self.n_components = n_components
        self.head = head
        self.inference = inference
        self.label_weight = label_weight
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.damping = damping
        self.calibrate = calibrate
        self.class_weight = class_weight
        self.unlabelled = unlabelled
        self.estimation_share = estimation_share
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.checkpoint = checkpoint
        self.random_state = random_state
        self.prevalence = prevalence
        self.seed_words = seed_words
        self.init = init
        self.content = content
        self.response = response

    @classmethod
    def as_published(cls, n_components: int | str = 60, **params: Any) -> Self:
        """The paper's algorithm, eqs. 7 to 15, with nothing added. `params` override settings.

        The paper gives no start or smoothing. Here each topic starts from one class's word
        counts, alpha starts at 0.1, and eq. 11 adds 0.1 to each count.
        """
        published: dict[str, Any] = {
            "head": UnitSphereHead(),
            "inference": VariationalEM(n_start_passes=0, learn_prior=True),
            "label_weight": "length",
            "doc_topic_prior": 0.1,
            "topic_word_prior": 0.1,
            "damping": 0.0,
            "calibrate": False,
        }
        return cls(n_components, **(published | params))

    @property
    def head_params_(self) -> Params:
        """The value of each of the head's sites, by name."""
        return self._result().head_params

    @property
    def thresholds_(self) -> np.ndarray:
        """The probability above which `predict` gives each tag."""
        if "tag_dtype_" not in vars(self):
            raise AttributeError("Only a model that was fitted on tags has thresholds_.")
        found = self._result().calibration.thresholds
        return np.full(len(self.classes_), 0.5) if found is None else found

    def _target_kind(self, y: Any) -> type[Target]:
        if self.response is None:
            return Tags if are_tags(y) else Classes
        if Response not in type(self.response).__mro__ or not kind_of(self.response).has_classes:
            raise TypeError(
                f"response must be None or topyro.Ordinal(), not {self.response!r}. For a "
                "likelihood of your own use topyro.SupervisedLDA(response=...)."
            )
        return kind_of(self.response)

    def _build_model(self, corpus: Corpus, learned: dict[str, Any]) -> Model:
        return LogisticModel(
            head=SoftmaxHead(power=0.5) if self.head is None else self.head,
            response=self.response or cast(Target, corpus.kind).default_response,
            **self._resolve_topics(corpus, label_weight=1.0, damping=0.0),
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        methods = PredictionConstrained, VariationalEM, Gibbs, SVI, NUTS
        serves_tags = self.inference is None or isinstance(self.inference, methods)
        tags.classifier_tags.multi_label = serves_tags and self.response is None
        return tags

    def _default_inference(self, model: Model) -> Inference:
        return PredictionConstrained()
