"""What an inference method is asked to fit: a model's sizes, priors and parts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import jax
import numpy as np
from numpyro import handlers
from numpyro.infer import init_to_mean

from topyro.corpus.limits import check_size
from topyro.kernels.labels import AllowedTopics, HeadLabels, ResponseLabels, UnitCentreLabels
from topyro.kernels.topic_maps import BlockMap, DenseMap, TopicMap
from topyro.models.heads.function import HeadFunction, Params, parameter_values
from topyro.models.heads.linear import Head, UnitSphereHead
from topyro.models.interface import Model, Need
from topyro.models.options import check_choice, check_number, check_whole
from topyro.models.priors.prevalence import Prevalence, prevalence_function
from topyro.models.priors.steering import Steering
from topyro.models.responses import Categorical, as_response
from topyro.models.scorers import EvidenceScorer, HeadScorer, NoScores, Scorer
from topyro.models.tracing import exclusive
from topyro.models.transforms import (
    BlockTransform,
    DirichletTransform,
    FixedTransform,
    HasInitialMatrix,
    LearnedTransform,
    Transform,
    check_transform_matrix,
)
from topyro.models.usage import allot_topics, topic_usage

# The parameter tables that a fit holds at its peak, as a multiple of one.
_COPIES = 8
_FEWER = "Use fewer topics, or prune rare words."
_NEEDS_OF_TRANSFORMS = {
    BlockTransform: Need.FIXED_T,
    FixedTransform: Need.FIXED_T,
    LearnedTransform: Need.LEARNED_T,
    DirichletTransform: Need.DIRICHLET_T,
}


@dataclass(frozen=True, kw_only=True)
class _TopicModel(Model):
    n_words: int
    doc_topic_prior: Any = 0.1
    topic_word_prior: float = 0.1
    damping: float = 0.0
    label_weight: float | str = "length"
    tunable: tuple[str, ...] = ()
    steering: Steering = Steering()  # noqa: RUF009

    def __post_init__(self) -> None:
        check_whole("n_words", self.n_words)
        if np.ndim(self.doc_topic_prior) == 1:
            object.__setattr__(
                self, "doc_topic_prior", tuple(np.asarray(self.doc_topic_prior).tolist())
            )
        uneven = isinstance(self.doc_topic_prior, tuple)
        for prior in self.doc_topic_prior if uneven else [self.doc_topic_prior]:
            check_number("doc_topic_prior", prior, 1e-6, 1e6, allow_low=True)
        check_number("topic_word_prior", self.topic_word_prior, 1e-8, 1e6, allow_low=True)
        check_number("damping", self.damping, high=1.0, allow_low=True)
        if self.label_weight != "length":
            check_number('label_weight, unless it is "length",', self.label_weight, allow_low=True)

    def _check_prior_size(self) -> None:
        if np.shape(self.doc_topic_prior) not in ((), (self.n_source_topics,)):
            raise ValueError(
                f"doc_topic_prior has {len(self.doc_topic_prior)} numbers, but a document has "
                f"{self.n_source_topics} proportions. Give one for each, or one for all."
            )

    @property
    def _steering_needs(self) -> dict[Need, str]:
        steering, needs = self.steering, {}
        if steering.pseudo_counts is not None:
            needs[Need.UNEVEN_WORD_PRIOR] = (
                "seed_words" if steering.n_seeded else "an array as topic_word_prior"
            )
        return needs | ({} if steering.start is None else {Need.START: "init"})


@dataclass(frozen=True, kw_only=True)
class LogisticModel(_TopicModel):
    """LogisticLDA, or plain LDA when there is no head.

    Attributes:
        n_words: The size of the vocabulary.
        n_topics: The number of topics.
        n_classes: The number of classes; 0 without a head.
        head: The sub-program from the mean topic assignment to scores.
        response: The sub-program from scores to the target. None is one class a document.
        prevalence: The sub-program from covariates to the factors on a document's alpha.
        n_covariates: The columns of the documents' covariates.
        steering: Seed words, an uneven prior on words, and where the topics start.
        label_weight: How many times a label counts, or "length" for the paper's N copies.
        doc_topic_prior: alpha, the symmetric Dirichlet prior on a document's proportions.
        topic_word_prior: The symmetric Dirichlet prior on a topic's words.
        damping: Counts above 1 are raised to the power `1 - damping`.
        tunable: The fields that the user left open, and a method may choose anew.
    """

    n_topics: int
    n_classes: int = 0
    head: Head | None = None
    response: Any = None
    prevalence: Prevalence | None = None
    n_covariates: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("n_components", self.n_topics)
        check_size("The table of topics", (self.n_topics, self.n_words), _FEWER, _COPIES)
        if self.head is not None:
            check_whole("n_classes", self.n_classes, 2)
            self.head_function.check()
        self._check_prior_size()
        check_whole("n_covariates", self.n_covariates, int(self.prevalence is not None))
        if self.prevalence_part is not None:
            self.prevalence_part.check("prevalence", "DirichletRegression", "covariates", "topics")

    @property
    def needs(self) -> Mapping[Need, str]:
        needs = {Need.NO_TARGET: "LDA"} if self.head is None else {Need.HEAD: "LogisticLDA"}
        if self.head is not None and not isinstance(self.head_function.response, Categorical):
            needs = {
                Need.ANY_RESPONSE: f"the response {_name(self.response)}",
                Need.HEAD: "this model",
            }
        if self.prevalence is not None:
            needs[Need.PREVALENCE] = f"the prevalence {_name(self.prevalence)}"
        return needs | self._steering_needs

    @property
    def prevalence_part(self) -> HeadFunction | None:
        if self.prevalence is None:
            return None
        return prevalence_function(self.prevalence, self.n_covariates, self.document_prior)

    @property
    def scorer(self) -> Scorer:
        return NoScores() if self.head is None else HeadScorer(self.head_function)

    @property
    def head_part(self) -> HeadFunction | None:
        return None if self.head is None else self.head_function

    @property
    def head_function(self) -> HeadFunction:
        """The head as a pure function of its parameters."""
        if self.head is None:
            raise ValueError("Plain LDA has no head.")
        response = Categorical() if self.response is None else as_response(self.response)
        return HeadFunction(self.head, self.n_topics, self.n_classes, response)

    def starting_usage(self, class_tokens: np.ndarray, shared: bool = True) -> np.ndarray:
        if self.n_classes == 0:
            return np.ones((1, self.n_topics), bool)
        if self.steering.usage is not None:
            return self.steering.usage
        n_seeded = self.steering.n_seeded
        usage = allot_topics(class_tokens, self.n_topics - n_seeded, shared)
        return np.pad(usage, ((0, 0), (n_seeded, 0)), constant_values=True)

    def confinement(self, usage: np.ndarray) -> AllowedTopics | None:
        return AllowedTopics.for_classes(usage) if self.n_classes else None

    def global_values(self, values: Params) -> Params:
        return {} if self.head is None else parameter_values(self.head_function.sites(values))

    def labels(self, params: Params) -> HeadLabels | None:
        if self.head is None:
            return None
        kind = UnitCentreLabels if isinstance(self.head, UnitSphereHead) else HeadLabels
        kind = kind if self.head_function.scores_classes else ResponseLabels
        per_document, per_token = (
            (0, 1) if self.label_weight == "length" else (self.label_weight, 0)
        )
        return kind(params, np.float32(per_document), np.float32(per_token), self.head_function)


@dataclass(frozen=True, kw_only=True)
class DiscModel(_TopicModel):
    """DiscLDA.

    Attributes:
        n_words: The size of the vocabulary.
        n_classes: The number of classes, C.
        n_class_topics: The topics that each class owns in the block matrix, K0.
        n_shared_topics: The topics that all classes share in it, K1.
        topic_transform: The sub-program that returns T.
        evidence: How p(w | y) is estimated: "left_to_right", "bound" or "harmonic_mean".
        label_weight: What log p(y | w) weighs against the words, under `PredictionConstrained`.
        doc_topic_prior: alpha, the symmetric Dirichlet prior on a document's proportions.
        topic_word_prior: beta, the symmetric Dirichlet prior on a topic's words.
        damping: Counts above 1 are raised to the power `1 - damping`.
        tunable: The fields that the user left open, and a method may choose anew.
    """

    n_classes: int
    n_class_topics: int
    n_shared_topics: int
    topic_transform: Transform = BlockTransform()  # noqa: RUF009
    evidence: str = "left_to_right"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("n_classes", self.n_classes, 2)
        check_whole("n_class_topics", self.n_class_topics, 0)
        check_whole("n_shared_topics", self.n_shared_topics, 0)
        check_whole("n_class_topics + n_shared_topics", self.blocks.shape[2])
        check_choice("evidence", self.evidence, ("left_to_right", "bound", "harmonic_mean"))
        if not self.has_blocks:
            check_size("T", self.blocks.shape, _FEWER, _COPIES)
        if len(self.transform_shape) != 3 or self.transform_shape[0] != self.n_classes:
            raise ValueError(
                f"T has shape {self.transform_shape}, but there are {self.n_classes} classes. "
                "Its shape must be (classes, word topics, source topics)."
            )
        check_size("The table of topics", (self.n_topics, self.n_words), _FEWER, _COPIES)
        shape = (self.n_classes, self.n_source_topics, self.n_words)
        check_size("The table of each class's topics", shape, _FEWER, _COPIES)
        self._check_prior_size()

    @property
    def blocks(self) -> BlockMap:
        """The block structure of eq. 3. A transform receives `blocks.dense()`."""
        return BlockMap(self.n_classes, int(self.n_class_topics), int(self.n_shared_topics))

    @property
    def has_blocks(self) -> bool:
        """Whether T is exactly the blocks, so that a token has only K0 + K1 candidates."""
        return isinstance(self.topic_transform, BlockTransform)

    @property
    def needs(self) -> Mapping[Need, str]:
        transform = self.topic_transform
        known = (need for kind, need in _NEEDS_OF_TRANSFORMS.items() if isinstance(transform, kind))
        sampled = {Need.SAMPLED_EVIDENCE: 'evidence="harmonic_mean"'}
        needs = {next(known, Need.ANY_T): _name(transform)} | self._steering_needs
        return needs | (sampled if self.evidence == "harmonic_mean" else {})

    @property
    def scorer(self) -> Scorer:
        return EvidenceScorer(self.evidence)

    @property
    def words_need_class(self) -> bool:
        return True

    @property
    def transform_prior(self) -> np.ndarray | None:
        if not isinstance(self.topic_transform, DirichletTransform):
            return None
        return np.asarray(self.topic_transform.pseudo_counts(self.blocks.dense()), np.float32)

    def starting_usage(self, class_tokens: np.ndarray, shared: bool = True) -> np.ndarray:
        return topic_usage(self.initial_map)

    def global_values(self, values: Params) -> Params:
        return {} if Need.FIXED_T in self.needs else {"transform": self.transform_at(values)}

    @exclusive
    def transform_at(self, values: Params) -> jax.Array:
        """T, given the values of the transform's sites."""
        fixed = handlers.block(handlers.substitute(self.topic_transform, values))
        return jax.numpy.asarray(fixed(self.blocks.dense()))

    def simplified(self) -> Self:
        evidence = "left_to_right" if Need.SAMPLED_EVIDENCE in self.needs else self.evidence
        if Need.FIXED_T in self.needs:
            return replace(self, evidence=evidence)
        fixed = FixedTransform(self.initial_map.dense())
        return replace(self, evidence=evidence, topic_transform=fixed)

    @cached_property
    def initial_map(self) -> TopicMap:
        """T where fitting starts, which is T itself when it is fixed."""
        if self.has_blocks:
            return self.blocks
        return DenseMap(check_transform_matrix(self._initial_matrix()))

    @cached_property
    def transform_shape(self) -> tuple[int, ...]:
        """The shape of T. A sub-program is only traced for it, so nothing compiles."""
        if isinstance(self.topic_transform, HasInitialMatrix):
            return self.initial_map.shape
        return jax.eval_shape(self._initial_matrix).shape

    @exclusive
    def _initial_matrix(self) -> Any:
        transform: Any = self.topic_transform
        if isinstance(transform, HasInitialMatrix):
            return transform.initial(self.blocks.dense())
        started = handlers.substitute(handlers.seed(transform, 0), substitute_fn=init_to_mean)
        return handlers.block(started)(self.blocks.dense())

    @property
    def n_topics(self) -> int:  # type: ignore[override]
        """The number of word topics, L."""
        return self.transform_shape[1]

    @property
    def n_source_topics(self) -> int:
        """The length of theta, K."""
        return self.transform_shape[2]


def _name(part: object) -> str:
    return getattr(part, "__name__", type(part).__name__)
