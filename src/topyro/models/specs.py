"""The two documented models: each checks its arguments, and chooses the four parts."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from topyro.corpus.limits import check_size
from topyro.kernels.topic_maps import BlockMap
from topyro.models.heads.linear import Head
from topyro.models.model import Model
from topyro.models.options import check_choice, check_number, check_whole
from topyro.models.parts.assignment import identity
from topyro.models.parts.content import ContentFactor
from topyro.models.parts.emissions import TopicPrior
from topyro.models.parts.head_outcome import outcome_for
from topyro.models.parts.outcome import BayesRule, HarmonicMean
from topyro.models.parts.passages import PassagePrior
from topyro.models.parts.proportions import proportions_for
from topyro.models.parts.transformed import assignment_for
from topyro.models.transforms import BlockTransform, FixedTransform, Transform

# The parameter tables that a fit holds at its peak, as a multiple of one.
_COPIES = 8
_FEWER = "Use fewer topics, or prune rare words."


@dataclass(frozen=True, kw_only=True)
class _TopicModel(Model):
    n_words: int
    doc_topic_prior: Any = 0.1
    topic_word_prior: float = 0.1
    damping: float = 0.0
    label_weight: float | str = "length"
    tunable: tuple[str, ...] = ()
    topic_prior: TopicPrior = TopicPrior()  # noqa: RUF009
    passage_prior: PassagePrior | None = None
    prevalence: Any = None
    n_covariates: int = 0

    def __post_init__(self) -> None:
        check_whole("n_words", self.n_words)
        check_whole("n_covariates", self.n_covariates, 0)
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

    def _set_parts(self, **parts: Any) -> None:
        vars(self).update(parts)
        if np.shape(self.doc_topic_prior) not in ((), (self.n_source_topics,)):
            raise ValueError(
                f"doc_topic_prior has {len(self.doc_topic_prior)} numbers, but a document has "
                f"{self.n_source_topics} proportions. Give one for each, or one for all."
            )


@dataclass(frozen=True, kw_only=True)
class LogisticModel(_TopicModel):
    """LogisticLDA, or plain LDA when there is no head.

    Attributes:
        n_words: The size of the vocabulary.
        n_topics: The number of topics.
        n_classes: The number of classes; 0 without a head.
        head: The sub-program from the mean topic assignment to scores.
        response: The sub-program from scores to the target. None is one class a document.
        prevalence: The sub-program from covariates to the factors on a document's alpha, or
            `LogisticNormal`.
        n_covariates: The columns of the documents' covariates.
        content_factor: The one of them by which a topic's words differ, if any.
        topic_prior: Seed words, an uneven prior on words, and where the topics start.
        passage_prior: How the vectors of passages are emitted, if the documents have any.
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
    content_factor: ContentFactor | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("n_components", self.n_topics)
        check_size("The table of topics", (self.n_topics, self.n_words), _FEWER, _COPIES)
        if self.head is not None:
            check_whole("n_classes", self.n_classes, 2)
        if (factor := self.content_factor) is not None:
            check_whole("n_covariates", self.n_covariates, factor.first + factor.n_levels)
            by_level = (factor.n_levels + 1, self.n_topics, self.n_words)
            check_size("The table of each level's topics", by_level, "Merge levels.", _COPIES)
        self._set_parts(
            proportions=proportions_for(self.prevalence, self.n_topics, self.n_covariates),
            assignment=identity(int(self.n_topics), self.n_classes),
            outcome=outcome_for(self.head, self.response, self.n_topics, self.n_classes),
        )

    def without_covariates(self) -> Self:
        return Model.without_covariates(replace(self, content_factor=None))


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
        prevalence: As in `LogisticModel`, for the source topics.
        n_covariates: The columns of the documents' covariates.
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
        if self.evidence == "harmonic_mean" and self.passage_prior is not None:
            raise ValueError('evidence="harmonic_mean" samples words, and cannot read vectors.')
        if self.evidence == "harmonic_mean" and self.prevalence is not None:
            raise ValueError(
                'evidence="harmonic_mean" samples under one Dirichlet for all documents. With a '
                "prevalence, leave evidence out."
            )
        if not isinstance(self.topic_transform, BlockTransform):
            check_size("T", self.blocks.shape, _FEWER, _COPIES)
        assignment = assignment_for(self.topic_transform, self.blocks)
        shape = assignment.shape
        if len(shape) != 3 or shape[0] != self.n_classes:
            raise ValueError(
                f"T has shape {shape}, but there are {self.n_classes} classes. "
                "Its shape must be (classes, word topics, source topics)."
            )
        check_size("The table of topics", (shape[1], self.n_words), _FEWER, _COPIES)
        by_class = (self.n_classes, shape[2], self.n_words)
        check_size("The table of each class's topics", by_class, _FEWER, _COPIES)
        rule = HarmonicMean if self.evidence == "harmonic_mean" else BayesRule
        self._set_parts(
            proportions=proportions_for(self.prevalence, shape[2], self.n_covariates),
            assignment=assignment,
            outcome=rule(self.n_classes, estimator=self.evidence),
        )

    @property
    def blocks(self) -> BlockMap:
        """The block structure of eq. 3. A transform receives `blocks.dense()`."""
        return BlockMap(self.n_classes, int(self.n_class_topics), int(self.n_shared_topics))

    @property
    def n_topics(self) -> int:  # type: ignore[override]
        """The number of word topics, L."""
        return self.assignment.shape[1]

    @property
    def n_source_topics(self) -> int:
        """The length of theta, K."""
        return self.assignment.shape[2]

    def simplified(self) -> Self:
        evidence = "left_to_right" if self.evidence == "harmonic_mean" else self.evidence
        transform = self.topic_transform
        if not isinstance(transform, BlockTransform | FixedTransform):
            transform = FixedTransform(self.assignment.initial_map.dense())
        return replace(self, evidence=evidence, topic_transform=transform)
