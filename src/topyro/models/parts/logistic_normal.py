"""Correlated topics: the logistic normal of Blei and Lafferty (2007), with covariates on its mean.

A document's logits have a normal factor with means m and variances v of its own. Given its expected
tokens n, of which there are N, and the prior's mean mu and precision P, the factor maximises

    n . m - N log sum exp(m + v / 2) - (m - mu)' P (m - mu) / 2 - diag(P) . v / 2 + sum log(v) / 2

Nothing in the words settles a common shift of the logits, and its variance would shrink until the
steps stalled. So the logits are centred, and the shift has a fixed variance.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array, lax
from scipy.special import softmax

from topyro.corpus.batches import Batch
from topyro.corpus.documents import Corpus, Inputs
from topyro.corpus.padding import over_blocks
from topyro.kernels.arithmetic import contract
from topyro.kernels.sampling.given_parts import Urn
from topyro.kernels.variational.mean_field import DocumentPrior
from topyro.models.options import check_number
from topyro.models.parts import logit_covariance, logit_draws
from topyro.models.parts.part import CONJUGATE_ONLY, Assigned, Drawn, Limit, Params
from topyro.models.parts.proportions import ALPHA, Counted, Proportions, ProportionsFamily
from topyro.models.programs.plates import each_document

_NEWTON_STEPS = 6


@dataclass(frozen=True)
class LogisticNormal(ProportionsFamily):
    """Proportions whose topics may go together, as in stm. Covariates are optional.

    `theta[d] = softmax(logits[d])`, where the logits are normal with the mean
    `log(doc_topic_prior) + intercepts + coefficients @ covariates[d]` and the covariance
    `covariance_root @ covariance_root.T`. A softmax cannot see a shift of all the logits, so read
    only what such a shift leaves alone, such as the covariance of the centred logits.

    Attributes:
        prior_scale: The prior's standard deviation for coefficients and intercepts, in units of
            that of the logits.
        prior_documents: The covariance is estimated as if this many more documents had
            uncorrelated logits of variance 1.
    """

    prior_scale: float = 1.0
    prior_documents: float = 10.0

    def __post_init__(self) -> None:
        check_number("prior_scale", self.prior_scale)
        check_number("prior_documents", self.prior_documents)

    def part(self, n_topics: int, n_covariates: int) -> Proportions:
        return _Correlated(n_topics, n_covariates, self)


@dataclass(frozen=True)
class _Correlated(Proportions):
    shapes_topics = True

    n_covariates: int
    options: LogisticNormal
    correlates: ClassVar[bool] = True

    def limits(self) -> list[Limit]:
        return [Limit("LogisticNormal", "whose proportions are not a Dirichlet's", CONJUGATE_ONLY)]

    def declare(self) -> Params:
        identity, constraint = np.eye(self.n_topics, dtype="f4"), dist.constraints.lower_cholesky
        root: Any = numpyro.param("covariance_root", jnp.asarray(identity), constraint=constraint)
        standard = dist.MultivariateNormal(scale_tril=root, validate_args=False)
        pull = standard.log_prob(identity).sum() - (self.n_topics - 1) * standard.log_prob(
            0 * identity[0]
        )
        numpyro.factor("covariance_prior", self.options.prior_documents * pull)
        prior = dist.MultivariateNormal(0.0, scale_tril=self.options.prior_scale * root)
        sites = {"covariance_root": root}
        sites["prevalence_intercepts"] = numpyro.sample("prevalence_intercepts", prior)
        if self.n_covariates:
            by_topic = dist.MatrixNormal(
                jnp.zeros((self.n_topics, self.n_covariates)),
                prior.scale_tril,
                jnp.eye(self.n_covariates),
            )
            sites["prevalence_coefficients"] = numpyro.sample("prevalence_coefficients", by_topic)
        return sites

    def _covariance(self, root: Any) -> Any:
        centred = root - root.mean(axis=0)
        return contract("kj,lj->kl", centred, centred) + 1 / self.n_topics

    def prior(self, params: Params) -> "_NormalPrior":
        covariance = self._covariance(params["covariance_root"])
        xp = covariance.__array_namespace__()
        centre = xp.log(params[ALPHA]) + params["prevalence_intercepts"]
        return _NormalPrior(
            centre,
            xp.linalg.inv(covariance),
            -xp.log(xp.linalg.cholesky(covariance).diagonal()).sum(),
            params.get("prevalence_coefficients"),
        )

    def sample(self, batch: Batch, alpha: Array) -> Any:
        sites = self.declare()
        centre = self.prior(sites | {ALPHA: alpha}).given(batch.inputs).centre
        with each_document(batch):
            prior = dist.MultivariateNormal(centre, self._covariance(sites["covariance_root"]))
            return jax.nn.softmax(numpyro.sample("logits", prior))

    @property
    def without_prior(self) -> list[str]:
        """A guide keeps the covariance as a point, but a sampler has its inverse Wishart."""
        return []

    def marginal(self, batch: Batch, alpha: Array) -> Array:
        columns = [batch.covariates] if self.n_covariates else []
        design = jnp.column_stack([jnp.ones(len(batch.labels), "float32"), *columns])
        options = self.options
        logits, root, slopes = logit_draws.regression_program(
            jnp.log(alpha), design, options.prior_scale, options.prior_documents
        )
        for name, value in self._named(root, slopes).items():
            numpyro.deterministic(name, value)
        return jax.nn.softmax(logits)

    def _named(self, root: Any, slopes: Any) -> Params:
        """The sites, from the slopes as 1 + columns x topics."""
        found = {
            "covariance_root": root,
            "prevalence_intercepts": slopes[0],
            "prevalence_coefficients": slopes[1:].T,
        }
        return {name: found[name].astype("float32") for name in self.shapes}

    def guide(self, batch: Batch, prior: Any, topic_counts: Array) -> None:
        means, variances = prior.factor(topic_counts)
        with each_document(batch):
            numpyro.sample("logits", dist.Normal(means, jnp.sqrt(variances)).to_event(1))

    def maximise(self, params: Params, documents: Counted) -> Params:
        """A ridge regression of the documents' logits, and the covariance of what it leaves."""
        rows = documents.topic_counts.astype(np.float32), documents.inputs
        means, variances = over_blocks(_factors, rows, self.prior(params)).swapaxes(0, 1)
        logs, weights = np.log(params[ALPHA]), documents.weights.astype(float)
        columns = [documents.inputs["covariates"]] if self.n_covariates else []
        design = np.column_stack([np.ones(len(weights)), *columns])
        centring = np.eye(self.n_topics) - 1 / self.n_topics
        table = np.column_stack([design, (means - logs) @ centring])
        moments, spread = documents.total((table.T * weights @ table, weights @ variances))

        n, extra = design.shape[1], self.options.prior_documents
        ridge = np.eye(n) / self.options.prior_scale**2
        slopes = np.linalg.solve(moments[:n, :n] + ridge, moments[:n, n:])
        scatter = moments[n:, n:] - moments[n:, :n] @ slopes + np.diag(spread + extra)
        covariance = centring @ scatter @ centring / (moments[0, 0] + extra + n)
        covariance += extra / (extra + n) / self.n_topics
        return params | self._named(np.linalg.cholesky(covariance), slopes)

    def _centres(self, params: Params, corpus: Corpus) -> np.ndarray:
        """Each document's mean logits."""
        moved = np.log(params[ALPHA]) + params["prevalence_intercepts"]
        if self.n_covariates:
            moved = moved + corpus.covariates @ params["prevalence_coefficients"].T
        return np.broadcast_to(moved, (len(corpus), self.n_topics))

    def urn(self, last: Drawn, corpus: Corpus) -> Urn:
        """Until the documents have logits, a Dirichlet of about the same mean and variance."""
        if last.documents is not None:
            return Urn(softmax(last.documents, axis=1), 0.0)
        shares = softmax(self._centres(last.params, corpus), axis=1)
        return Urn(shares * self.prior(last.params).precision.trace(), 1.0)

    def draw_documents(
        self, rng: np.random.Generator, last: Drawn, corpus: Corpus, topic_counts: np.ndarray
    ) -> Drawn:
        logits, prior = last.documents, self.prior(last.params)
        if logits is None:
            rows = topic_counts, corpus.inputs
            means, variances = over_blocks(_factors, rows, prior).swapaxes(0, 1)
            logits = rng.normal(means, np.sqrt(variances))
        given = topic_counts, self._centres(last.params, corpus), prior.precision
        return last._replace(documents=logit_draws.draw_logits(rng, logits, *given))

    def draw(self, rng: np.random.Generator, last: Drawn, given: Assigned, adapt: bool) -> Drawn:
        last = self.draw_documents(rng, last, given.corpus, given.topic_counts)
        columns = [given.corpus.inputs["covariates"]] if self.n_covariates else []
        design = np.column_stack([np.ones(len(given.corpus)), *columns])
        logits, options = last.documents - np.log(last.params[ALPHA]), self.options
        root, slopes = logit_draws.draw_regression(
            rng, logits, design, options.prior_scale, options.prior_documents
        )
        return last.setting(self._named(root, slopes))

    def log_joint(self, last: Drawn, given: Assigned) -> float:
        """That of the logits and the tokens, given the sites."""
        prior, centres = self.prior(last.params), self._centres(last.params, given.corpus)
        terms = logit_draws.log_density(
            last.documents, given.topic_counts, centres, prior.precision
        )
        return float((terms + prior.half_log_determinant).sum(dtype=float))

    def draw_points(self, rng: np.random.Generator, draws: Params, n_documents: float) -> Params:
        roots, weight = draws["covariance_root"], n_documents + self.options.prior_documents
        if self.n_topics == 1:
            return {}
        return {"covariance_root": logit_covariance.draw_roots(rng, roots[0], weight, len(roots))}

    def standardised(self, draws: Params) -> Params:
        roots = draws["covariance_root"].astype(float)
        triangular = np.linalg.cholesky(roots @ roots.swapaxes(-1, -2))
        return draws | {"covariance_root": triangular.astype(np.float32)}

    def readable(self, draws: Params) -> tuple[Params, Params]:
        others = dict(draws)
        if (roots := others.pop("covariance_root", None)) is None:
            return draws, {}
        tables = {"logit_covariance": logit_covariance.centred_covariance(roots)}
        if self.n_topics >= logit_covariance.FEWEST_TOPICS:
            found = logit_covariance.amount_correlations(tables["logit_covariance"])
            tables["topic_correlations"] = found
        return others, tables

    def tuned_prior(self, params: Params) -> DocumentPrior:
        """Here alpha would only move the mean away from where the words put it."""
        return lax.stop_gradient(self.prior(params))


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _NormalPrior(DocumentPrior):
    centre: Any
    precision: Any
    half_log_determinant: Any
    coefficients: Any

    def __len__(self) -> int:
        return len(self.precision)

    def given(self, inputs: Inputs) -> "_NormalPrior":
        if self.coefficients is None:
            return self
        moved = self.centre + contract("dc,kc->dk", inputs["covariates"], self.coefficients)
        return replace(self, centre=moved, coefficients=None)

    def factor(self, counts: Array) -> tuple[Array, Array]:
        """m and v, by Newton's steps under a diagonal bound on the curvature."""
        length, precision = counts.sum(axis=-1, keepdims=True), self.precision
        of_shift, curvature = precision.sum(axis=1), jnp.abs(precision).sum(axis=1)

        def shifted(offsets: Array) -> Array:
            """The words cannot see a common shift, so the prior settles it."""
            return offsets - (offsets * of_shift).sum(axis=-1, keepdims=True) / of_shift.sum()

        def step(_: Array, factor: tuple[Array, Array]) -> tuple[Array, Array]:
            offsets, variances = factor
            expected = length * jax.nn.softmax(self.centre + offsets + variances / 2)
            slope = counts - expected - contract("...k,kl->...l", offsets, precision)
            moved = offsets + slope / (jnp.maximum(counts, expected) + curvature)
            return shifted(moved), (variances + 1 / (precision.diagonal() + expected)) / 2

        # The start is the posterior mean under a Dirichlet of about the same mean and variance.
        shares = jax.nn.softmax(self.centre)
        start = shifted(jnp.log1p(counts / (shares * precision.trace() + 1e-20)))
        first = start, 1 / (precision.diagonal() + counts)
        offsets, variances = lax.fori_loop(0, _NEWTON_STEPS, step, first)
        return self.centre + offsets, variances

    def exp_log_theta(self, topic_counts: Array) -> tuple[Any, Array]:
        return 1.0, self.factor(topic_counts)[0]

    def log_marginal(self, topic_counts: Array) -> Array:
        means, variances = self.factor(topic_counts)
        logs = means - jax.nn.logsumexp(means + variances / 2, axis=-1, keepdims=True)
        offsets = means - self.centre
        squares = offsets * contract("...k,kl->...l", offsets, self.precision)
        spread = 1 + jnp.log(variances) - self.precision.diagonal() * variances
        return (topic_counts * logs + (spread - squares) / 2).sum(-1) + self.half_log_determinant

    def expected_theta(self, topic_counts: Array) -> Array:
        means, variances = self.factor(topic_counts)
        return jax.nn.softmax(means + variances / 2)


@jax.jit
def _factors(rows: tuple[Array, Inputs], prior: _NormalPrior) -> Array:
    return jnp.stack(prior.given(rows[1]).factor(rows[0]), axis=1)
