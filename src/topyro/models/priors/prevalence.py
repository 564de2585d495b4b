"""The prevalence seam: from a document's covariates to the prior of its proportions."""

from dataclasses import dataclass
from typing import Any, Protocol

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax import Array
from jax.scipy.special import gammaln

from topyro.kernels.arithmetic import contract
from topyro.kernels.priors import MAX_LOG_FACTOR
from topyro.models.heads.function import HeadFunction
from topyro.models.options import check_number
from topyro.models.responses import Response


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
class _TopicCounts(Response):
    """A document's expected tokens of each topic, as the target that a prevalence predicts."""

    base: tuple[float, ...]

    def __call__(self, scores: Any) -> dist.Distribution:
        return dist.Dirichlet(self._concentration(scores))

    def scores(self, head: Any, assignment: Any, n_classes: int) -> Any:
        return head(assignment, n_classes)

    def log_likelihood(self, scores: Any, target: Any) -> Any:
        """The terms of the bound that hold alpha, with each document's gamma at its optimum."""
        prior = self._concentration(scores)
        by_topic, total = gammaln(prior + target) - gammaln(prior), prior.sum(axis=1)
        return by_topic.sum(axis=1) + gammaln(total) - gammaln(total + target.sum(axis=1))

    def _concentration(self, scores: Any) -> Any:
        return jnp.array(self.base) * jnp.exp(scores.clip(-MAX_LOG_FACTOR, MAX_LOG_FACTOR))


def prevalence_function(prevalence: Prevalence, n_covariates: int, base: Any) -> HeadFunction:
    """A prevalence is to covariates what a head is to topics, so the same code fits it."""
    return HeadFunction(prevalence, n_covariates, len(base), _TopicCounts(tuple(base.tolist())))
