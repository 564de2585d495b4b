"""How a document mixes topics: by a Dirichlet, whose parameter its covariates may move."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array
from numpyro import handlers
from scipy.special import digamma

from topyro.corpus.batches import Batch
from topyro.corpus.documents import Corpus, Inputs
from topyro.corpus.padding import over_blocks
from topyro.kernels.arithmetic import contract
from topyro.kernels.sampling.assignments import log_polya
from topyro.kernels.sampling.given_parts import Urn
from topyro.kernels.variational.m_step import update_prior
from topyro.kernels.variational.mean_field import DirichletPrior, DocumentPrior
from topyro.models.options import check_number
from topyro.models.parts.part import (
    CONJUGATE_ONLY,
    Assigned,
    Drawn,
    Limit,
    Params,
    Part,
    Total,
    check_scores,
    example,
    exclusive,
    name_of,
    one_process,
)
from topyro.models.programs.distributions import (
    Dirichlet,
    dirichlet_concentration,
    dirichlet_logits,
)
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

    # Whether topics that were fitted under a plain Dirichlet must be fitted again under this.
    shapes_topics: ClassVar[bool] = False

    n_topics: int
    # Whether topics may go together, beyond what covariates explain.
    correlates: ClassVar[bool] = False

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

    def marginal(self, batch: Batch, alpha: Array) -> Array:
        """`sample`, as NUTS moves it."""
        prior = jnp.broadcast_to(alpha, (len(batch.labels), self.n_topics))
        return dirichlet_logits("proportions", prior, batch.lengths)

    def values_in(self, program: dict[str, Any]) -> Params:
        if self.shapes:
            return super().values_in(program)
        # A program of the user's own may learn alpha.
        alpha = dirichlet_concentration(program.get("theta", {}).get("fn"))
        return {} if alpha is None else {ALPHA: alpha.reshape(-1, self.n_topics).mean(axis=0)}

    def row_log_likelihood(self, params: Params, rows: tuple[Inputs, Array]) -> Array:
        return self.prior(params).given(rows[0]).log_marginal(rows[1])

    def evidence(self, last: Drawn, given: Assigned) -> tuple[Any, np.ndarray]:
        return (given.corpus.inputs, given.topic_counts), given.corpus.weights

    def urn(self, last: Drawn, corpus: Corpus) -> Urn:
        """What a sweep draws each document's tokens from."""
        return Urn(np.broadcast_to(last.params[ALPHA], (len(corpus), self.n_topics)), 1.0)

    def draw_documents(
        self, rng: np.random.Generator, last: Drawn, corpus: Corpus, topic_counts: np.ndarray
    ) -> Drawn:
        """The documents' own variables anew. A Dirichlet's theta is integrated out."""
        return last

    def log_joint(self, last: Drawn, given: Assigned) -> float:
        if self.shapes:
            return super().log_joint(last, given)
        terms = log_polya(given.topic_counts.T, last.params[ALPHA][:, None])
        return float(np.sum(np.asarray(terms), dtype=float))

    def draw_points(self, rng: np.random.Generator, draws: Params, n_documents: float) -> Params:
        """Draws of the sites that a guide holds as points, where their factor is known."""
        return {}

    def standardised(self, draws: Params) -> Params:
        """`draws` in the form that the sites have, after their topics were renumbered."""
        return draws

    def readable(self, draws: Params) -> tuple[Params, Params]:
        """The draws that mean something as they are, and tables of topics x topics that follow."""
        return draws, {}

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

    The covariates are standardised. For slopes in your own units, divide the estimator's
    `prevalence_params_["prevalence_coefficients"]` by `covariates_.scales`, whose columns are
    `covariates_.terms`. Only differences between a factor's levels have a meaning. In DiscLDA they
    bear on the source topics, and not on the class prior.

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
        return [Limit(name, reason, CONJUGATE_ONLY)]

    def declare(self) -> Array:
        return self.factors(example(self.n_covariates))

    def factors(self, covariates: Array) -> Array:
        """The sub-program: what multiplies each document's alpha."""
        logs = self.prevalence(covariates, self.n_topics)
        return jnp.exp(logs.clip(-_MAX_LOG_FACTOR, _MAX_LOG_FACTOR).astype("float32"))

    def prior(self, params: Params) -> DocumentPrior:
        return _RegressedPrior(self, params)

    def urn(self, last: Drawn, corpus: Corpus) -> Urn:
        return Urn(over_blocks(_alphas, corpus.inputs, self.prior(last.params)), 1.0)

    def sample(self, batch: Batch, alpha: Array) -> Any:
        return super().sample(batch, alpha * self.factors(batch.covariates))

    def marginal(self, batch: Batch, alpha: Array) -> Array:
        return super().marginal(batch, alpha * self.factors(batch.covariates))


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


@jax.jit
def _alphas(inputs: Inputs, prior: Any) -> Array:
    return prior.given(inputs).alpha


def proportions_for(prevalence: Any, n_topics: int, n_covariates: int) -> Proportions:
    """The part that the argument `prevalence` stands for."""
    if prevalence is None:
        return Proportions(n_topics)
    if isinstance(prevalence, ProportionsFamily):
        return prevalence.part(n_topics, n_covariates)
    return RegressedProportions(n_topics, n_covariates, prevalence)
