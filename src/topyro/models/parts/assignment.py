"""How a class bears on the topic of a token: not at all, or through DiscLDA's T."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array, lax
from numpyro import handlers
from numpyro.infer import init_to_mean
from numpyro.primitives import Messenger

from topyro.corpus.batches import Batch
from topyro.corpus.documents import Corpus
from topyro.kernels.arithmetic import contract, log_softmax
from topyro.kernels.labels import AllowedTopics
from topyro.kernels.topic_maps import BlockMap, DenseMap, IdentityMap, TopicMap
from topyro.models.parts.emissions import TopicPrior
from topyro.models.parts.part import (
    Limit,
    Operation,
    Params,
    Part,
    exclusive,
    name_of,
    parameter_values,
)
from topyro.models.programs.distributions import (
    FLOOR,
    Dirichlet,
    OneHot,
    dirichlet_concentration,
    dirichlet_logits,
    safe_log,
)
from topyro.models.programs.factors import dirichlet_rows, subprogram_factors
from topyro.models.programs.plates import each_document, each_token, labelled_only
from topyro.models.transforms import (
    BlockTransform,
    DirichletTransform,
    FixedTransform,
    HasInitialMatrix,
    LearnedTransform,
    check_transform_matrix,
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

    def constrain(self, free: Params) -> Params:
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


@dataclass(frozen=True)
class Transformed(Assignment):
    """A token's topic is drawn from T[y][:, z], for any sub-program that returns T.

    Its branch of the parameters is "transform", unless T is fixed.
    """

    transform: Any

    fixes_topics = True

    def limits(self) -> list[Limit]:
        return self._only("which is not built in", Operation.PROGRAM)

    def _only(self, reason: str, *operations: Operation) -> list[Limit]:
        lacks = tuple(set(Operation) - {*operations, Operation.DISTRIBUTE})
        return [Limit(name_of(self.transform), reason, lacks)]

    def declare(self) -> Any:
        return self.transform(self.blocks.dense())

    @cached_property
    def initial_map(self) -> TopicMap:
        return DenseMap(check_transform_matrix(self._initial_matrix()))

    @cached_property
    def shape(self) -> tuple[int, ...]:
        if isinstance(self.transform, HasInitialMatrix):
            return self.initial_map.shape
        return jax.eval_shape(self._initial_matrix).shape

    @exclusive
    def _initial_matrix(self) -> Any:
        if isinstance(self.transform, HasInitialMatrix):
            return self.transform.initial(self.blocks.dense())
        started = handlers.substitute(handlers.seed(self.declare, 0), substitute_fn=init_to_mean)
        return handlers.block(started)()

    @property
    def n_states(self) -> int:
        return self.shape[1] * self.shape[2]

    @exclusive
    def matrix_at(self, sites: Params) -> Array:
        """T, given the values of the transform's sites."""
        return jnp.asarray(handlers.block(handlers.substitute(self.declare, sites))())

    def values_in(self, program: dict[str, Any]) -> Params:
        return {"transform": self.matrix_at(parameter_values(program))}

    def without_class(self, corpus: Corpus) -> np.ndarray:
        return ~corpus.labelled

    def given_class(self, topic_counts: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return topic_counts[np.arange(len(labels)), :, labels]

    def allowed_topics(self, tokens: np.ndarray, known: TopicPrior, shared: bool) -> np.ndarray:
        return self.initial_map.class_shares()

    def open_starts(self, allowed: np.ndarray) -> list[np.ndarray]:
        return []

    def confinement(self, allowed: np.ndarray) -> AllowedTopics | None:
        return None

    def sample(self, batch: Batch, simulate: bool) -> tuple[Batch, Callable[[Array], Array]]:
        with _UncheckedDirichlets():
            matrix = jnp.asarray(self.declare())
        uniform = jnp.full(self.n_classes, 1 / self.n_classes)
        class_prior = numpyro.param("class_prior", uniform, constraint=dist.constraints.simplex)
        batch = batch if simulate else labelled_only(batch)
        with each_document(batch):
            classes = dist.Categorical(logits=jnp.log(class_prior))
            y = numpyro.sample("y", classes, obs=None if simulate else batch.labels)
        return batch, lambda z: self._sample_u(batch, matrix.swapaxes(1, 2)[y[batch.owner]], z)

    def _sample_u(self, batch: Batch, columns: Array, z: Array) -> Array:
        with each_token(batch):
            return jnp.sum(numpyro.sample("u", OneHot(columns[:, None], given=z)), axis=-2)

    def guide_matrix(self, posterior: bool, simulate: bool) -> Array:
        """The factors of the transform's sites. Returns T."""
        return self.matrix_at(subprogram_factors(self.declare, posterior, init_to_mean))

    def guide(self, batch: Batch, topics: Array, posterior: bool, simulate: bool) -> GuidedTokens:
        matrix = lax.stop_gradient(self.guide_matrix(posterior, simulate))
        batch = labelled_only(batch)
        if simulate:
            # The factors that follow are given the label, so the program must not draw another.
            with each_document(batch):
                numpyro.sample("y", dist.Delta(batch.labels))
        columns = matrix.swapaxes(1, 2)[batch.labels[batch.owner]]
        sources = jnp.maximum(contract("rwl,rkl->rwk", topics, columns), FLOOR)
        terms = columns[:, None], topics[:, :, None], sources[..., None]
        return GuidedTokens(batch, sources, lambda z: self._guide_u(batch, terms, z, simulate))

    def _guide_u(self, batch: Batch, terms: tuple[Array, ...], z: Array, simulate: bool) -> None:
        """q(u | z), which is the exact conditional."""
        prior, word, total = terms
        # Three small logs cost less than one over entries x source topics x word topics.
        log_probs = safe_log(prior) + safe_log(word) - safe_log(total)
        factor = OneHot(prior * word * (1 / total), given=z, soft=not simulate, log_probs=log_probs)
        with each_token(batch):
            numpyro.sample("u", factor)

    def log_words(
        self, batch: Batch, theta: Array, under: Callable[[Array], Array], class_prior: Any
    ) -> Array:
        def given(matrices: Array) -> Array:
            return under((matrices * theta[:, None]).sum(axis=-1))

        matrix = self._marginal_matrix(batch)
        if class_prior is None:
            return given(matrix[batch.labels])
        by_class = jax.vmap(given, out_axes=1)(matrix) + jnp.log(class_prior)
        unlabelled = jax.nn.logsumexp(by_class, axis=1)
        return jnp.where(batch.labels >= 0, given(matrix[batch.labels]), unlabelled)

    def _marginal_matrix(self, batch: Batch) -> Array:
        return jnp.asarray(self.initial_map.dense())


class _Fixed(Transformed):
    def limits(self) -> list[Limit]:
        return [Limit(name_of(self.transform), "whose T is fixed", (Operation.SAMPLE_GRADIENT,))]

    def values_in(self, program: dict[str, Any]) -> Params:
        return {}


class _Blocks(_Fixed):
    """z settles u, so neither T nor the table of pairs need be formed."""

    @cached_property
    def initial_map(self) -> TopicMap:
        return self.blocks

    @property
    def n_states(self) -> int:
        return self.shape[1]

    def _sample_u(self, batch: Batch, columns: Array, z: Array) -> Array:
        with each_token(batch):
            numpyro.deterministic("u", OneHot(columns[:, None], given=z).mean)
        return contract("rwk,rkl->rwl", z, columns)

    def _guide_u(self, batch: Batch, terms: tuple[Array, ...], z: Array, simulate: bool) -> None:
        pass


class _Learned(Transformed):
    def limits(self) -> list[Limit]:
        operations = Operation.DESCEND, Operation.SAMPLE_GRADIENT
        return self._only("whose T maximises log p(y | w)", *operations)

    def first_values(self) -> Params:
        return {"transform": np.log(self.initial_map.dense())}

    def constrain(self, free: Params) -> Params:
        columns = log_softmax(free["transform"].swapaxes(1, 2)).swapaxes(1, 2)
        return {"transform": columns.__array_namespace__().exp(columns)}


class _Dirichlet(Transformed):
    def limits(self) -> list[Limit]:
        operations = Operation.DRAW, Operation.PROGRAM, Operation.MARGINALISE
        return self._only("whose T has a posterior", *operations)

    @property
    def concentration(self) -> np.ndarray:
        return np.asarray(self.transform.pseudo_counts(self.blocks.dense()), np.float32)

    def guide_matrix(self, posterior: bool, simulate: bool) -> Array:
        start = self.concentration.swapaxes(1, 2)
        columns = dirichlet_rows("transform_columns", start, posterior, simulate)
        return self.matrix_at({"transform_columns": columns})

    def _marginal_matrix(self, batch: Batch) -> Array:
        n_tokens = batch.lengths.sum() / (self.n_classes * self.shape[2])
        columns = dirichlet_logits("transform_columns", self.concentration.swapaxes(1, 2), n_tokens)
        return numpyro.deterministic("transform", columns.swapaxes(1, 2))


_PARTS = {
    BlockTransform: _Blocks,
    FixedTransform: _Fixed,
    LearnedTransform: _Learned,
    DirichletTransform: _Dirichlet,
}


def identity(n_topics: int, n_classes: int) -> Assignment:
    """The part of a model without T."""
    return Assignment(IdentityMap(1, 0, n_topics), n_classes)


def assignment_for(transform: Any, blocks: BlockMap) -> Transformed:
    """The part that the argument `topic_transform` stands for."""
    found = (part for kind, part in _PARTS.items() if isinstance(transform, kind))
    return next(found, Transformed)(blocks, blocks.n_classes, transform)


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


class _UncheckedDirichlets(Messenger):
    """Lets a transform's Dirichlet priors score a guide's exp E[log T], which sums to under 1."""

    def process_message(self, msg: dict[str, Any]) -> None:
        concentration = dirichlet_concentration(msg["fn"]) if msg["type"] == "sample" else None
        if concentration is not None:
            rows = Dirichlet(jnp.broadcast_to(concentration, msg["fn"].shape()))
            msg["fn"] = rows.to_event(msg["fn"].event_dim - 1)
