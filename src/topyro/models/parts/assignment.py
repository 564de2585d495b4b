"""How a class bears on the topic of a token: here not at all, and in `transformed` through T."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from jax import Array

from topyro.corpus.batches import Batch
from topyro.corpus.documents import Corpus
from topyro.kernels.labels import AllowedTopics
from topyro.kernels.topic_maps import BlockMap, DenseMap, IdentityMap, TopicMap
from topyro.models.parts.emissions import TopicPrior
from topyro.models.parts.part import (
    Limit,
    Operation,
    Params,
    Part,
)

# The share of the topics, beyond one for each class, that no class owns at the start.
_SHARED = 0.2


class GuidedTokens(NamedTuple):
    """What a guide's steps see of a batch.

    Attributes:
        batch: The documents that count.
        entry_sources: Each entry's probability under each of theta's topics.
        finish: Adds the factors that follow from z.
    """

    batch: Batch
    entry_sources: Array
    finish: Callable[[Array], Any]


@dataclass(frozen=True)
class Assignment(Part):
    """The identity: theta is over the word topics themselves. Its branch is empty."""

    blocks: BlockMap
    n_classes: int

    def limits(self) -> list[Limit]:
        return [Limit("this model", "which has no T", (Operation.SAMPLE_GRADIENT,))]

    @property
    def initial_map(self) -> TopicMap:
        """T where fitting starts, which is T itself when it is fixed."""
        return self.blocks

    # Whether the number of topics, and who uses each, is laid down before any document is seen.
    fixes_topics: ClassVar[bool] = False
    # Whether the default method fits T by gradient steps on the labels, and not by EM.
    is_descended: ClassVar[bool] = False

    @property
    def shape(self) -> tuple[int, ...]:
        """That of T: classes x word topics x source topics."""
        return self.blocks.shape

    @property
    def n_states(self) -> int:
        """The values that a token's latent variables can take in the program."""
        return self.shape[1]

    @property
    def concentration(self) -> np.ndarray | None:
        """The parameters of the Dirichlet prior on T, if it has one."""
        return None

    def topic_map(self, params: Params, fixed: TopicMap | None = None) -> TopicMap:
        """T as kernels take it. A compiled step passes a `fixed` T as data."""
        return DenseMap(params["transform"]) if params else fixed or self.initial_map

    def first_values(self) -> Params:
        """The unconstrained values from which gradient steps start."""
        return {}

    def descended(self, free: Params) -> Params:
        """The branch that such values stand for, in NumPy or JAX."""
        return {}

    def first_em_step(self, n_tokens: float) -> Params:
        """The branch from which EM starts, for a corpus of this size."""
        return {}

    def maximise(self, params: Params, counts: Any) -> Params:
        """The M-step, given the expected tokens in each cell of T."""
        return params

    def expected_map(self, params: Params) -> TopicMap:
        """exp E[log T], which an E-step reads. It is T itself where that is a point."""
        return self.topic_map(params)

    def bound(self, params: Params) -> float:
        """What T adds to EM's objective, beside the documents' terms."""
        return 0.0

    def draw_factor(self, rng: np.random.Generator, params: Params) -> Params:
        """Draws from EM's factor of T, where it has one."""
        return {}

    def values_in(self, program: dict[str, Any]) -> Params:
        return {}

    def without_class(self, corpus: Corpus) -> np.ndarray:
        """The documents whose words cannot be fitted until a class is guessed for them."""
        return np.zeros(len(corpus), bool)

    def given_class(self, topic_counts: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Documents x len(theta), from what prediction infers without the labels."""
        return topic_counts

    def allowed_topics(self, tokens: np.ndarray, known: TopicPrior, shared: bool) -> np.ndarray:
        """The topics that each class starts with, classes x topics, or one row without classes."""
        if self.n_classes == 0:
            return np.ones((1, self.shape[1]), bool)
        if known.allowed is not None:
            return known.allowed
        allowed = _allot_topics(tokens, self.shape[1] - known.n_seeded, shared)
        return np.pad(allowed, ((0, 0), (known.n_seeded, 0)), constant_values=True)

    def seeded_topics(self, names: list[str], classes: list[str]) -> list[int]:
        """The topic that each of these names of seed words stands for."""
        return list(range(len(names)))

    def open_starts(self, allowed: np.ndarray) -> list[np.ndarray]:
        """Starts in which the labels confine nothing."""
        return [np.ones_like(allowed)]

    def confinement(self, allowed: np.ndarray) -> AllowedTopics | None:
        """What keeps each class to its topics in an E-step, unless T does."""
        if self.n_classes == 0:
            return None
        return AllowedTopics.for_classes(np.broadcast_to(allowed, (self.n_classes, self.shape[1])))

    def sample(self, batch: Batch, simulate: bool) -> tuple[Batch, Callable[[Array], Array]]:
        """The program's sites before theta. Returns the batch, and the step from z to a topic."""
        return batch, lambda z: z

    def guide(self, batch: Batch, topics: Array, posterior: bool, simulate: bool) -> GuidedTokens:
        """The guide's factors before theta, given each entry's probability under each topic."""
        return GuidedTokens(batch, topics, lambda z: None)

    def log_words(
        self, batch: Batch, theta: Array, under: Callable[[Array], Array], class_prior: Any
    ) -> Array:
        """log p(w | theta) for each document. `under` gives it for shares of the word topics."""
        return under(theta)


def identity(n_topics: int, n_classes: int) -> Assignment:
    """The part of a model without T."""
    return Assignment(IdentityMap(1, 0, n_topics), n_classes)


def _allot_topics(class_tokens: np.ndarray, n_topics: int, shared: bool) -> np.ndarray:
    """Which topics each class may use, classes x topics: its own, and the shared ones at the end.

    Each class owns one topic, and more in proportion to the square root of its tokens. With fewer
    topics than classes all are shared.
    """
    n_classes = len(class_tokens)
    if n_topics < n_classes:
        return np.ones((n_classes, n_topics), bool)
    n_spare = n_topics - n_classes
    n_extra = n_spare - int(np.ceil(shared * _SHARED * n_spare))
    shares = np.sqrt(class_tokens + 1e-9)
    quota = n_extra * shares / shares.sum()
    extra = np.floor(quota).astype(int)
    extra[np.argsort(extra - quota, kind="stable")[: n_extra - extra.sum()]] += 1
    owners = np.repeat(np.arange(n_classes), 1 + extra)
    owners = np.pad(owners, (0, n_topics - len(owners)), constant_values=-1)
    return (owners == np.arange(n_classes)[:, None]) | (owners < 0)
