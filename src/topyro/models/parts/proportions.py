"""How a document mixes topics: by a Dirichlet, whose parameter its covariates may move."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array
from numpyro import handlers
from scipy.special import digamma

from topyro.corpus.batches import Batch
from topyro.corpus.documents import Inputs
from topyro.kernels.arithmetic import contract
from topyro.kernels.variational.m_step import update_prior
from topyro.kernels.variational.mean_field import DirichletPrior, DocumentPrior
from topyro.models.options import check_number
from topyro.models.parts.part import (
    CONJUGATE_ONLY,
    Limit,
    Operation,
    Params,
    Part,
    Total,
    check_scores,
    example,
    exclusive,
    name_of,
    one_process,
)
from topyro.models.programs.distributions import Dirichlet, dirichlet_concentration
from topyro.models.programs.plates import each_document

ALPHA = "doc_topic_prior"
# A log factor is held within this, where float32's log-gamma still tells documents apart.
_MAX_LOG_FACTOR = 10.0
_ITERATIONS, _FIRST_UPDATES = 4, 15


class Counted(NamedTuple):
    """Documents after an E-step, as the update of a part takes them. Arrays have a row each."""

    topic_counts: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    inputs: Inputs
    total: Total = one_process


@dataclass(frozen=True)
class Proportions(Part):
    """theta ~ Dirichlet(alpha). Its branch of the parameters is alpha, beside any sites."""

    n_topics: int

    def prior(self, params: Params) -> DocumentPrior:
        """What the E-step takes."""
        return DirichletPrior(params[ALPHA])

    def sample(self, batch: Batch, alpha: Array) -> Any:
        """The program's sites. Returns theta, documents x topics."""
        with each_document(batch):
            return numpyro.sample("theta", Dirichlet(alpha))

    def guide(self, batch: Batch, prior: Any, topic_counts: Array) -> None:
        """The guide's factor for each document, given its `prior` and its expected tokens."""
        with each_document(batch):
            numpyro.sample("theta", Dirichlet(prior.alpha + topic_counts))

    def values_in(self, program: dict[str, Any]) -> Params:
        if self.shapes:
            return super().values_in(program)
        # A program of the user's own may learn alpha.
        alpha = dirichlet_concentration(program.get("theta", {}).get("fn"))
        return {} if alpha is None else {ALPHA: alpha.reshape(-1, self.n_topics).mean(axis=0)}

    def row_log_likelihood(self, params: Params, rows: tuple[Inputs, Array]) -> Array:
        return self.prior(params).given(rows[0]).log_marginal(rows[1])

    def maximise(self, params: Params, documents: Counted) -> Params:
        """The M-step of the sites."""
        rows = documents.inputs, documents.topic_counts
        return self.ascend(params, rows, documents.weights, _ITERATIONS, documents.total)

    def maximise_alpha(self, params: Params, documents: Counted) -> Params:
        """Eq. 12 of Guo et al. (2009)."""
        if self.n_topics == 1:
            return params
        gamma, weights = params[ALPHA] + documents.topic_counts, documents.weights.astype(float)
        logs = digamma(gamma) - digamma(gamma.sum(axis=1, keepdims=True))
        summed, size = documents.total((weights @ logs, weights.sum()))
        mean = np.float32(summed / max(size, 1e-30))
        return {ALPHA: np.asarray(update_prior(params[ALPHA], mean))}

    def first_values(self, alpha: np.ndarray, documents: Callable[[], Counted]) -> Params:
        """The sites for gradient steps, which hold them fixed.

        They are fitted to the words, since their prior would outweigh what the labels say of them.
        """
        params = {ALPHA: alpha} | self.near_zero(np.random.default_rng(0))
        for _ in range(_FIRST_UPDATES if self.shapes else 0):
            params = self.maximise(params, documents())
        return {name: params[name] for name in self.shapes}

    def tuned_prior(self, params: Params) -> DocumentPrior:
        """`prior`, as gradient steps that may move alpha see it."""
        return self.prior(params)


class ProportionsFamily(ABC):
    """What `prevalence=` takes in place of a sub-program, for proportions of another family."""

    @abstractmethod
    def part(self, n_topics: int, n_covariates: int) -> Proportions:
        """The part, for a model of these sizes."""


class Prevalence(Protocol):
    """A hashable NumPyro sub-program from documents x columns to documents x topics.

    It returns the log of the factor by which a document's covariates multiply alpha. Numbers come
    centred and scaled, and a categorical comes as a centred indicator for each level.
    """

    def __call__(self, covariates: Array, n_topics: int, /) -> Array: ...


@dataclass(frozen=True)
class DirichletRegression:
    """The Dirichlet-multinomial regression of Mimno and McCallum (2008).

    `alpha[d, k] = doc_topic_prior[k] * exp(intercepts[k] + coefficients[k] @ covariates[d])`

    Attributes:
        prior_scale: The standard deviation of the normal prior on coefficients and intercepts.
    """

    prior_scale: float = 1.0

    def __post_init__(self) -> None:
        check_number("prior_scale", self.prior_scale)

    def __call__(self, covariates: Array, n_topics: int) -> Array:
        prior, shape = dist.Normal(0.0, self.prior_scale), (n_topics, covariates.shape[-1])
        slopes = numpyro.sample("prevalence_coefficients", prior.expand(shape).to_event(2))
        intercepts = numpyro.sample("prevalence_intercepts", prior.expand(shape[:1]).to_event(1))
        return contract("dc,kc->dk", covariates, slopes) + intercepts


@dataclass(frozen=True)
class RegressedProportions(Proportions):
    """theta[d] ~ Dirichlet(alpha * exp(prevalence(covariates[d])))."""

    n_covariates: int
    prevalence: Prevalence

    def __post_init__(self) -> None:
        if not self.n_covariates:
            raise ValueError(
                "prevalence needs the documents' covariates: fit(X, covariates=frame)."
            )
        sizes = self.n_covariates, self.n_topics
        check_scores(self.prevalence, "prevalence", "DirichletRegression", *sizes, "topics")

    def limits(self) -> list[Limit]:
        name = f"the prevalence {name_of(self.prevalence)}"
        reason = "under which documents have priors of their own"
        return [Limit(name, reason, (*CONJUGATE_ONLY, Operation.DISTRIBUTE))]

    def declare(self) -> Array:
        return self.factors(example(self.n_covariates))

    def factors(self, covariates: Array) -> Array:
        """The sub-program: what multiplies each document's alpha."""
        logs = self.prevalence(covariates, self.n_topics)
        return jnp.exp(logs.clip(-_MAX_LOG_FACTOR, _MAX_LOG_FACTOR).astype("float32"))

    def prior(self, params: Params) -> DocumentPrior:
        return _RegressedPrior(self, params)

    def sample(self, batch: Batch, alpha: Array) -> Any:
        return super().sample(batch, alpha * self.factors(batch.covariates))


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _RegressedPrior(DocumentPrior):
    part: RegressedProportions
    params: Params

    def __len__(self) -> int:
        return self.part.n_topics

    @exclusive
    def given(self, inputs: Inputs) -> DocumentPrior:
        with handlers.block(), handlers.substitute(data=self.params):
            return DirichletPrior(self.params[ALPHA] * self.part.factors(inputs["covariates"]))


def proportions_for(prevalence: Any, n_topics: int, n_covariates: int) -> Proportions:
    """The part that the argument `prevalence` stands for."""
    if prevalence is None:
        return Proportions(n_topics)
    if isinstance(prevalence, ProportionsFamily):
        return prevalence.part(n_topics, n_covariates)
    return RegressedProportions(n_topics, n_covariates, prevalence)
