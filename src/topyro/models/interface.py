"""All that an inference method may ask of a model."""

from collections.abc import Mapping
from dataclasses import replace
from enum import Enum, auto
from typing import Any, Protocol, Self

import numpy as np

from topyro.kernels.labels import AllowedTopics, HeadLabels
from topyro.kernels.priors import RegressedPrior
from topyro.kernels.topic_maps import TopicMap
from topyro.models.heads.function import HeadFunction, Params
from topyro.models.priors.steering import Steering
from topyro.models.scorers import Scorer


class Need(Enum):
    """Something in a model that not every method can fit."""

    NO_TARGET = auto()
    HEAD = auto()
    ANY_RESPONSE = auto()
    FIXED_T = auto()
    LEARNED_T = auto()
    DIRICHLET_T = auto()
    ANY_T = auto()
    SAMPLED_EVIDENCE = auto()
    PREVALENCE = auto()
    UNEVEN_WORD_PRIOR = auto()
    START = auto()


class Model(Protocol):
    """A model's sizes, priors and parts. The bodies here are those of plain LDA."""

    n_words: int
    n_classes: int
    doc_topic_prior: Any
    topic_word_prior: float
    damping: float
    label_weight: Any
    tunable: tuple[str, ...]
    n_topics: int
    n_covariates: int = 0
    steering: Steering = Steering()

    @property
    def n_source_topics(self) -> int:
        """The length of theta."""
        return self.n_topics

    @property
    def needs(self) -> Mapping[Need, str]:
        """What a method must be able to fit, each with the name of the part that asks for it."""
        ...

    @property
    def scorer(self) -> Scorer:
        """How a document's words give its scores and proportions."""
        ...

    @property
    def document_prior(self) -> np.ndarray:
        """alpha, for each entry of theta."""
        return np.full(self.n_source_topics, self.doc_topic_prior, np.float32)

    @property
    def word_prior(self) -> np.ndarray:
        """beta, words x topics, or with one column where all topics have the same."""
        even, more = (
            np.full((self.n_words, 1), self.topic_word_prior, np.float32),
            self.steering.pseudo_counts,
        )
        return even if more is None else even + more

    @property
    def prevalence_part(self) -> HeadFunction | None:
        """The sub-program from covariates to the factors on alpha, if there is one to fit."""
        return None

    def prior_at(self, base: Any, params: Params | None) -> Any:
        """alpha as kernels take it, given the values of the prevalence's sites if there are any."""
        return base if params is None else RegressedPrior(base, params, self.prevalence_part)

    @property
    def head_part(self) -> HeadFunction | None:
        """The head and its response, if there are any to fit."""
        return None

    @property
    def initial_map(self) -> TopicMap | None:
        """T where fitting starts, or None where theta is over the word topics themselves."""
        return None

    @property
    def transform_prior(self) -> np.ndarray | None:
        """The parameters of the Dirichlet prior on T, if it has one."""
        return None

    @property
    def words_need_class(self) -> bool:
        """Whether a document cannot be fitted without a class, given or guessed."""
        return False

    def starting_usage(self, class_tokens: np.ndarray, shared: bool = True) -> np.ndarray:
        """The topics that each class starts with, classes x topics, or one row without classes."""
        ...

    def confinement(self, usage: np.ndarray) -> AllowedTopics | None:
        """What keeps each class to its topics in an E-step, unless the model does so itself."""
        return None

    def labels(self, params: Params) -> HeadLabels | None:
        """The target's weighted log likelihood under the head's `params`, as kernels take it."""
        return None

    def global_values(self, values: Params) -> Params:
        """The head's sites, or "transform" if T is fitted, from the values of a program's sites."""
        return {}

    def steered(self, steering: Steering) -> Self:
        """This model with other seeds, word priors or starting topics."""
        return replace(self, steering=steering)  # type: ignore[type-var]

    def simplified(self) -> Self:
        """The nearest model whose T is fixed and whose evidence is not sampled."""
        return self
