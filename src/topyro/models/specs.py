"""What an inference method is asked to fit: a model's sizes, priors and parts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import numpy as np
from numpyro import handlers
from numpyro.infer import init_to_mean

from topyro.corpus.limits import check_size
from topyro.kernels.labels import HeadLabels, UnitCentreLabels
from topyro.kernels.topic_maps import BlockMap, DenseMap, TopicMap
from topyro.models.heads.function import HeadFunction, Params
from topyro.models.heads.linear import Head, UnitSphereHead
from topyro.models.options import check_choice, check_number, check_whole
from topyro.models.tracing import exclusive
from topyro.models.transforms import BlockTransform, Transform, check_transform_matrix

# The parameter tables that a fit holds at its peak, as a multiple of one.
_COPIES = 8
_FEWER = "Use fewer topics, or prune rare words."


@dataclass(frozen=True, kw_only=True)
class _TopicModel:
    n_words: int
    doc_topic_prior: float = 0.1
    topic_word_prior: float = 0.1
    damping: float = 0.0
    label_weight: float | str = "length"
    tunable: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_whole("n_words", self.n_words)
        check_number("doc_topic_prior", self.doc_topic_prior, 1e-6, 1e6, allow_low=True)
        check_number("topic_word_prior", self.topic_word_prior, 1e-8, 1e6, allow_low=True)
        check_number("damping", self.damping, high=1.0, allow_low=True)
        if self.label_weight != "length":
            check_number('label_weight, unless it is "length",', self.label_weight, allow_low=True)


@dataclass(frozen=True, kw_only=True)
class LogisticModel(_TopicModel):
    """LogisticLDA, or plain LDA when there is no head.

    Attributes:
        n_words: The size of the vocabulary.
        n_topics: The number of topics.
        n_classes: The number of classes; 0 without a head.
        head: The sub-program from the mean topic assignment to class logits.
        label_weight: How many times a label counts, or "length" for the paper's N copies.
        doc_topic_prior: alpha, the symmetric Dirichlet prior on a document's proportions.
        topic_word_prior: The symmetric Dirichlet prior on a topic's words.
        damping: Counts above 1 are raised to the power `1 - damping`.
        tunable: The fields that the user left open, and a method may choose anew.
    """

    n_topics: int
    n_classes: int = 0
    head: Head | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("n_components", self.n_topics)
        check_size("The table of topics", (self.n_topics, self.n_words), _FEWER, _COPIES)
        if self.head is not None:
            check_whole("n_classes", self.n_classes, 2)
            self.head_function.check()

    @property
    def n_source_topics(self) -> int:
        """The length of theta."""
        return self.n_topics

    @property
    def head_function(self) -> HeadFunction:
        """The head as a pure function of its parameters."""
        if self.head is None:
            raise ValueError("Plain LDA has no head.")
        return HeadFunction(self.head, self.n_topics, self.n_classes)

    def labels(self, params: Params) -> HeadLabels:
        """The weighted label likelihood under the head's `params`, as kernels take it."""
        kind = UnitCentreLabels if isinstance(self.head, UnitSphereHead) else HeadLabels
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

    @property
    def blocks(self) -> BlockMap:
        """The block structure of eq. 3. A transform receives `blocks.dense()`."""
        return BlockMap(self.n_classes, int(self.n_class_topics), int(self.n_shared_topics))

    @property
    def has_blocks(self) -> bool:
        """Whether T is exactly the blocks, so that a token has only K0 + K1 candidates."""
        return isinstance(self.topic_transform, BlockTransform)

    @cached_property
    def initial_map(self) -> TopicMap:
        """T where fitting starts, which is T itself when it is fixed."""
        if self.has_blocks:
            return self.blocks
        return DenseMap(check_transform_matrix(self._initial_matrix()))

    @cached_property
    def transform_shape(self) -> tuple[int, ...]:
        """The shape of T. A sub-program is only traced for it, so nothing compiles."""
        if hasattr(self.topic_transform, "initial"):
            return self.initial_map.shape
        return jax.eval_shape(self._initial_matrix).shape

    @exclusive
    def _initial_matrix(self) -> Any:
        transform: Any = self.topic_transform
        if hasattr(transform, "initial"):
            return transform.initial(self.blocks.dense())
        started = handlers.substitute(handlers.seed(transform, 0), substitute_fn=init_to_mean)
        return handlers.block(started)(self.blocks.dense())

    @property
    def n_topics(self) -> int:
        """The number of word topics, L."""
        return self.transform_shape[1]

    @property
    def n_source_topics(self) -> int:
        """The length of theta, K."""
        return self.transform_shape[2]


Model = LogisticModel | DiscModel
