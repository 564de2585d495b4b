"""DiscLDA (Lacoste-Julien et al. 2008)."""

from collections.abc import Mapping, Sequence
from typing import Any, Self, cast

import numpy as np

from topyro.corpus.documents import Corpus
from topyro.estimators.base import is_auto
from topyro.estimators.classifier import TopicClassifier
from topyro.estimators.topic_priors import n_shared_seeds
from topyro.inference.defaults import choose_blocks
from topyro.inference.gibbs.method import Gibbs
from topyro.inference.monte_carlo_em.method import MonteCarloEM
from topyro.inference.prediction_constrained.method import PredictionConstrained
from topyro.inference.results import Inference
from topyro.inference.svi.method import SVI
from topyro.models.model import Model
from topyro.models.parts.part import Operation
from topyro.models.specs import DiscModel
from topyro.models.transforms import (
    BlockTransform,
    DirichletTransform,
    FixedTransform,
    LearnedTransform,
)

# A topic belongs to a class that accounts for at least this share of its use under T.
_OWNED = 0.75
_WITHOUT_PRIOR = BlockTransform, FixedTransform, LearnedTransform


class DiscLDA(TopicClassifier):
    """Topics that each class owns, beside topics that all classes share.

    What is left at "auto" is chosen from the data, and can be read from `settings_`.

    Args:
        n_class_topics: The topics that each class owns, K0.
        n_shared_topics: The topics that all classes share, K1.
        topic_transform: The sub-program that returns T, or T as an array. None is the blocks.
        inference: The method. None picks one that suits the transform. For a fixed or learned T
            that is `PredictionConstrained`. With a fixed T and both numbers of topics given, it
            runs without its gradient stages, which is several times as fast.
        evidence: How p(w | y) is estimated: "left_to_right", "bound" or "harmonic_mean".
        label_weight: How many words a label weighs under `PredictionConstrained`, or "length".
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
        init: A fitted DiscLDA of the same classes, or topics x words, that the topics start from.
        prevalence: How `covariates` bear on a document's source topics, such as
            `DirichletRegression()`, or `LogisticNormal()` for correlated ones.
        seed_words: Some words for each name. A class's name seeds its first topic, and the other
            names the first shared topics.
    """

    _model_class = DiscModel
    model_: DiscModel

    def __init__(
        self,
        n_class_topics: int | str = "auto",
        n_shared_topics: int | str = "auto",
        *,
        topic_transform: Any = None,
        inference: Inference | None = None,
        evidence: str = "left_to_right",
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
        init: Any = None,
        prevalence: Any = None,
        seed_words: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self.n_class_topics = n_class_topics
        self.n_shared_topics = n_shared_topics
        self.topic_transform = topic_transform
        self.inference = inference
        self.evidence = evidence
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
        self.init = init
        self.prevalence = prevalence
        self.seed_words = seed_words

    @classmethod
    def as_published(
        cls, n_class_topics: int | str = 5, n_shared_topics: int | str = 10, **params: Any
    ) -> Self:
        """The paper's section 4.1, or with `topic_transform=LearnedTransform()` its section 4.2.

        `params` override the settings. The paper gives no priors, so these are our choice.
        """
        learned = isinstance(params.get("topic_transform"), LearnedTransform)
        published: dict[str, Any] = {
            "inference": MonteCarloEM(cross_fit=False) if learned else Gibbs(),
            "evidence": "harmonic_mean",
            "doc_topic_prior": 1.0,
            "topic_word_prior": 0.05,
            "damping": 0.0,
            "calibrate": False,
        }
        return cls(n_class_topics, n_shared_topics, **(published | params))

    @property
    def transform_matrix_(self) -> np.ndarray:
        """T: classes x word topics x source topics. Each column sums to 1."""
        return self._result().topic_map(self.model_).dense()

    @property
    def topic_classes_(self) -> np.ndarray:
        """For each topic the class that it belongs to, or None where it is shared."""
        shares = self._result().topic_map(self.model_).class_shares()
        owners = self.classes_.astype(object)[shares.argmax(axis=0)]
        owners[shares.max(axis=0) <= _OWNED * shares.sum(axis=0)] = None
        return owners

    def _build_model(self, corpus: Corpus, learned: dict[str, Any]) -> Model:
        n_class_topics, n_shared_topics = choose_blocks(corpus)
        n_shared_topics += n_shared_seeds(self, learned["classes_"])
        earlier = getattr(getattr(self.init, "estimator_", self.init), "model_", None)
        if isinstance(earlier, DiscModel):
            n_class_topics, n_shared_topics = earlier.n_class_topics, earlier.n_shared_topics
        transform = BlockTransform() if self.topic_transform is None else self.topic_transform
        if isinstance(transform, type) or not callable(transform):
            transform = FixedTransform(transform)
        model = DiscModel(
            n_words=corpus.n_words,
            n_classes=corpus.n_classes,
            topic_transform=transform,
            evidence=self.evidence,
            **self._resolve_prevalence(corpus),
            **self._resolve(
                n_class_topics=n_class_topics,
                n_shared_topics=n_shared_topics,
                label_weight="length",
                doc_topic_prior=1.0,
                topic_word_prior=0.05,
                damping=0.0,
            ),
        )
        sized = not (is_auto(self.n_class_topics) and is_auto(self.n_shared_topics))
        if sized and model.assignment.shape != model.blocks.shape:
            raise ValueError(
                f"T has shape {model.assignment.shape}, but n_class_topics and n_shared_topics "
                f"call for the shape {model.blocks.shape}. Leave them out to take T's own sizes."
            )
        return model

    def _sizes(self, n_topics: int, n_classes: int) -> dict[str, int] | None:
        """The classes own about three quarters, and leave one to be shared if they can."""
        if n_topics < n_classes:
            return None
        each = max(min(round(0.75 * n_topics / n_classes), (n_topics - 1) // n_classes), 1)
        return {"n_class_topics": each, "n_shared_topics": n_topics - each * n_classes}

    def _default_inference(self, model: Model) -> Inference:
        transform = cast(DiscModel, model).topic_transform
        has_posterior = isinstance(transform, DirichletTransform)
        if not (has_posterior or isinstance(transform, _WITHOUT_PRIOR)):
            return SVI()
        if has_posterior or model.limit_on(Operation.DESCEND):
            others = Gibbs(), MonteCarloEM()
            return next((each for each in others if not model.limit_on(each.operation)), SVI())
        sized = not (is_auto(self.n_class_topics) or is_auto(self.n_shared_topics))
        if not sized or isinstance(self.topic_transform, LearnedTransform):
            return PredictionConstrained()
        return PredictionConstrained(
            n_start_passes=6, n_start_steps=4, n_reading_rounds=0, max_topic_rounds=0
        )
