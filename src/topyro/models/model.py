"""All that an inference method knows of a model: its sizes, its priors and its four parts."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from topyro.kernels.labels import HeadLabels
from topyro.models.parts.assignment import Assignment
from topyro.models.parts.content import ContentFactor, VaryingWords
from topyro.models.parts.emissions import TopicPrior, Words
from topyro.models.parts.outcome import Outcome
from topyro.models.parts.part import Limit, Operation, Params, Part
from topyro.models.parts.passages import NoPassages, PassagePrior, PassageVectors
from topyro.models.parts.proportions import Proportions


class Model:
    """The base of `LogisticModel` and `DiscModel`, which choose the parts.

    Attributes:
        proportions: How a document mixes topics.
        assignment: How a class bears on the topic of a token.
        outcome: How topics give the target.
    """

    n_words: int
    n_topics: int
    n_classes: int
    n_covariates: int
    content_factor: ContentFactor | None = None
    doc_topic_prior: Any
    topic_word_prior: float
    topic_prior: TopicPrior
    passage_prior: PassagePrior | None
    damping: float
    label_weight: Any
    tunable: tuple[str, ...]

    proportions: Proportions
    assignment: Assignment
    outcome: Outcome

    @cached_property
    def emissions(self) -> Words:
        """What a topic emits."""
        given = self.n_words, self.n_topics, self.topic_word_prior, self.topic_prior
        factor = self.content_factor
        return Words(*given) if factor is None else VaryingWords(*given, factor)

    @cached_property
    def passages(self) -> NoPassages:
        """What a topic emits beside words. Its parameters are in the emissions' branch too."""
        prior = self.passage_prior
        return NoPassages() if prior is None else PassageVectors(self.n_topics, prior)

    @property
    def n_dimensions(self) -> int | None:
        """The width of a passage's vector, or None for a model of words alone."""
        return None if self.passage_prior is None else len(self.passage_prior.centre)

    @property
    def n_source_topics(self) -> int:
        """The length of theta."""
        return self.assignment.shape[2]

    @property
    def document_prior(self) -> np.ndarray:
        """alpha, for each entry of theta."""
        return np.full(self.n_source_topics, self.doc_topic_prior, np.float32)

    @property
    def parts(self) -> tuple[Part, ...]:
        """Every part."""
        return self.outcome, self.proportions, self.assignment, self.emissions, self.passages

    @property
    def collapses(self) -> bool:
        """Whether it is one of the papers' models, which the collapsed sweeps cover."""
        return all(part.collapses for part in self.parts)

    def limit_on(self, operation: Operation) -> Limit | None:
        """What keeps a part from `operation`, if anything does."""
        limits = (limit for part in self.parts for limit in part.limits())
        return next((limit for limit in limits if operation in limit.lacks), None)

    def allowed_topics(self, class_tokens: np.ndarray, shared: bool = True) -> np.ndarray:
        """The topics that each class starts with, classes x topics, or one row without classes."""
        return self.assignment.allowed_topics(class_tokens, self.topic_prior, shared)

    def labels(self, params: Params) -> HeadLabels | None:
        """What the target adds to an E-step, under the outcome's `params`."""
        return self.outcome.labels(params, self.label_weight)

    def changed(self, **fields: Any) -> Self:
        """This model with other values of some fields."""
        return replace(self, **fields)  # type: ignore[type-var]

    def without_covariates(self) -> Self:
        """The model whose topics are read as evidence."""
        family = {} if self.proportions.shapes_topics else {"prevalence": None}
        return self.changed(n_covariates=0, **family)

    def simplified(self) -> Self:
        """The nearest model whose T is fixed and whose evidence is not sampled."""
        return self
