"""The assignment through DiscLDA's T, which is fixed, learned or drawn from a prior."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array, lax
from numpyro import handlers
from numpyro.infer import init_to_mean
from numpyro.primitives import Messenger
from scipy.special import digamma, gammaln

from topyro.corpus.batches import Batch
from topyro.corpus.documents import Corpus
from topyro.kernels.arithmetic import contract, log_softmax
from topyro.kernels.labels import AllowedTopics
from topyro.kernels.sampling.assignments import log_polya
from topyro.kernels.sampling.draws import dirichlet, draw_key
from topyro.kernels.topic_maps import BlockMap, DenseMap, TopicMap
from topyro.models.parts.assignment import Assignment, GuidedTokens
from topyro.models.parts.emissions import TopicPrior
from topyro.models.parts.part import (
    Assigned,
    Drawn,
    Limit,
    Operation,
    Params,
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

# Of the classes' mean use of a topic.
_LEAST_USE = 0.9
_M_STEP_ITERATIONS, _FIRST_ITERATIONS = 20, 100
# The least entry of a T that EM reads, so that every word stays possible under every class.
_LEAST_ENTRY = 1e-12
_N_DRAWS, _MOST_DRAWN_CELLS = 200, 50_000_000


@dataclass(frozen=True)
class Transformed(Assignment):
    """A token's topic is drawn from T[y][:, z], for any sub-program that returns T.

    Its branch of the parameters is "transform", unless T is fixed. During EM it also holds what T
    follows from: the sub-program's "sites", or the "concentration" of a Dirichlet factor.
    """

    transform: Any

    fixes_topics = True

    def limits(self) -> list[Limit]:
        reason = "whose T is not a free matrix"
        return [Limit(name_of(self.transform), reason, (Operation.SAMPLE_GRADIENT,))]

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
        return self.matrix_at(self._initial_sites())

    @exclusive
    def _initial_sites(self) -> Params:
        started = handlers.substitute(handlers.seed(self.declare, 0), substitute_fn=init_to_mean)
        with handlers.block():
            return parameter_values(handlers.trace(started).get_trace())

    @property
    def n_states(self) -> int:
        return self.shape[1] * self.shape[2]

    @exclusive
    def matrix_at(self, sites: Params) -> Array:
        """T, given the values of the transform's sites."""
        return jnp.asarray(handlers.block(handlers.substitute(self.declare, sites))())

    def values_in(self, program: dict[str, Any]) -> Params:
        return {"transform": self.matrix_at(parameter_values(program))}

    def first_em_step(self, n_tokens: float) -> Params:
        """As if the tokens had fallen evenly on the columns of the T where fitting starts.

        From its prior alone, a Dirichlet factor would all but rule out the cells of little weight.
        """
        if not self.shapes:
            return {}
        counts = self.initial_map.dense() * n_tokens / (self.n_classes * self.shape[2])
        return self.maximise({}, counts)

    def row_log_likelihood(self, params: Params, rows: Array) -> Array:
        """A row is the number of a cell of T."""
        return safe_log(self.matrix_at(params).ravel()[rows])

    def maximise(self, params: Params, counts: Any) -> Params:
        if not self.shapes:
            return {}
        sites, tokens = params.get("sites") or self._initial_sites(), np.ravel(counts)
        cells = np.flatnonzero(tokens).astype(np.int32)
        max_iter = _M_STEP_ITERATIONS if "sites" in params else _FIRST_ITERATIONS
        sites = self.ascend(sites, cells, tokens[cells].astype("f4"), max_iter)
        return {"transform": np.asarray(_at_sites(self, sites)[0], np.float32), "sites": sites}

    def bound(self, params: Params) -> float:
        return float(_at_sites(self, params["sites"])[1]) if "sites" in params else 0.0

    def evidence(self, last: Drawn, given: Assigned) -> tuple[Any, np.ndarray]:
        return np.arange(given.transitions.size, dtype=np.int32), given.transitions.ravel()

    def first_draw(self, rng: np.random.Generator, known: Params) -> Drawn:
        return Drawn(known)

    def start_from(self, rng: np.random.Generator, first: Drawn, given: Assigned) -> Drawn:
        """A fit keeps T, and not the sites that it came from."""
        return Drawn(self.maximise({}, given.transitions).get("sites", {}))

    def draw(self, rng: np.random.Generator, last: Drawn, given: Assigned, adapt: bool) -> Drawn:
        if not self.shapes:
            return last
        drawn = super().draw(rng, last, given, adapt)
        matrix = _at_sites(self, {name: drawn.params[name] for name in self.shapes})[0]
        return drawn.setting({"transform": np.asarray(matrix, np.float32)})

    def without_class(self, corpus: Corpus) -> np.ndarray:
        return ~corpus.labelled

    def given_class(self, topic_counts: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return topic_counts[np.arange(len(labels)), :, labels]

    def allowed_topics(self, tokens: np.ndarray, known: TopicPrior, shared: bool) -> np.ndarray:
        return self.initial_map.class_shares()

    def seeded_topics(self, names: list[str], classes: list[str]) -> list[int]:
        """A class's name stands for its first topic, and any other for the next shared one."""
        users = main_users(self.initial_map.class_shares())
        owners = np.where(users.sum(axis=0) == 1, users.argmax(axis=0), -1)
        topics: list[int] = []
        for name in names:
            owner = classes.index(name) if name in classes else -1
            left = np.setdiff1d(np.flatnonzero(owners == owner), topics)
            if not len(left):
                what = "shared topic is left" if owner < 0 else "topic is that class's own"
                raise ValueError(
                    f"There are seed words for {name!r}, but no {what}. A class's name seeds "
                    "its first topic, and any other name a shared one."
                )
            topics.append(int(left[0]))
        return topics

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
        if not self.shapes:
            return jnp.asarray(self.initial_map.dense())
        return numpyro.deterministic("transform", jnp.asarray(self.declare()))


class _Fixed(Transformed):
    @cached_property
    def shapes(self) -> Params:
        return {}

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
    is_descended = True

    def limits(self) -> list[Limit]:
        lacks = Operation.DRAW, Operation.MARGINALISE
        return [Limit(name_of(self.transform), "whose T has no prior, and so no posterior", lacks)]

    def maximise(self, params: Params, counts: Any) -> Params:
        """Each column's shares of its tokens. One without tokens stays where it started."""
        cells = np.asarray(counts) + _LEAST_ENTRY**0.5 * self.initial_map.dense()
        return {"transform": (cells / cells.sum(axis=1, keepdims=True)).astype(np.float32)}

    def first_values(self) -> Params:
        return {"transform": np.log(self.initial_map.dense())}

    def descended(self, free: Params) -> Params:
        columns = log_softmax(free["transform"].swapaxes(1, 2)).swapaxes(1, 2)
        return {"transform": columns.__array_namespace__().exp(columns)}


class _Dirichlet(Transformed):
    collapses = True

    @property
    def concentration(self) -> np.ndarray:
        return np.asarray(self.transform.pseudo_counts(self.blocks.dense()), np.float32)

    def maximise(self, params: Params, counts: Any) -> Params:
        """The factor's optimum: the prior's pseudo-counts plus the tokens. T is its mean."""
        factor = self.concentration + np.asarray(counts, np.float32)
        return {"transform": factor / factor.sum(axis=1, keepdims=True), "concentration": factor}

    def expected_map(self, params: Params) -> TopicMap:
        if "concentration" not in params:
            return self.topic_map(params)  # A stream reads the mean, as it does for the topics.
        logs = _expected_logs(params["concentration"])
        return DenseMap(np.exp(logs).clip(_LEAST_ENTRY).astype(np.float32))

    def bound(self, params: Params) -> float:
        """Minus the divergence of the factor from the prior."""
        factor, prior = params["concentration"].astype(float), self.concentration.astype(float)
        expected = ((prior - factor) * _expected_logs(factor)).sum()
        return float(expected + _log_beta(factor) - _log_beta(prior))

    def draw_factor(self, rng: np.random.Generator, params: Params) -> Params:
        factor = params["concentration"]
        n_draws = np.clip(_MOST_DRAWN_CELLS // factor.size, 1, _N_DRAWS)
        draws = np.empty((n_draws, *factor.shape), np.float32)
        for label, source in np.ndindex(self.n_classes, self.shape[2]):
            draws[:, label, :, source] = rng.dirichlet(factor[label, :, source], n_draws)
        return {"transform": draws}

    def draw(self, rng: np.random.Generator, last: Drawn, given: Assigned, adapt: bool) -> Drawn:
        matrix = dirichlet(draw_key(rng), given.transitions, self.concentration)
        return Drawn({"transform": np.asarray(matrix)})

    def log_joint(self, last: Drawn, given: Assigned) -> float:
        return float(np.asarray(log_polya(given.transitions, self.concentration)).sum(dtype=float))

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


def assignment_for(transform: Any, blocks: BlockMap) -> Transformed:
    """The part that the argument `topic_transform` stands for."""
    found = (part for kind, part in _PARTS.items() if isinstance(transform, kind))
    return next(found, Transformed)(blocks, blocks.n_classes, transform)


def main_users(shares: np.ndarray) -> np.ndarray:
    """Classes x topics: who uses each topic, beyond the little that a smoothed T gives everyone."""
    return shares > _LEAST_USE * shares.mean(axis=0)


@jax.jit
def _at_sites(part: Transformed, sites: Params) -> tuple[Array, Array]:
    return part.matrix_at(sites), part.log_prior(sites)


def _expected_logs(columns: np.ndarray) -> np.ndarray:
    return digamma(columns) - digamma(columns.sum(axis=1, keepdims=True))


def _log_beta(columns: np.ndarray) -> float:
    return gammaln(columns).sum() - gammaln(columns.sum(axis=1)).sum()


class _UncheckedDirichlets(Messenger):
    """Lets a transform's Dirichlet priors score a guide's exp E[log T], which sums to under 1."""

    def process_message(self, msg: dict[str, Any]) -> None:
        concentration = dirichlet_concentration(msg["fn"]) if msg["type"] == "sample" else None
        if concentration is not None:
            rows = Dirichlet(jnp.broadcast_to(concentration, msg["fn"].shape()))
            msg["fn"] = rows.to_event(msg["fn"].event_dim - 1)
