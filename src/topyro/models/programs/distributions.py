"""Distributions whose log densities are linear in the value, or in its log.

The expectation of such a density is the density at the expected value. So a guide may hand the
program its probabilities in place of a draw, and stock `Trace_ELBO` is then the mean-field bound,
with no enumeration and no noise.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax import Array
from jax.scipy.special import digamma, gammaln, logsumexp
from numpyro.distributions import constraints

from topyro.kernels.arithmetic import contract
from topyro.kernels.sampling.draws import log_gamma_draws

# The least probability. Its log is finite, and so is a count divided by it, in float32.
FLOOR = 1e-20
# The least that a Dirichlet draws.
TINY = 1e-30
# For each token. Under 1, because a token's topic is not observed.
_SHIFT_PRECISION = 0.1


def safe_log(probabilities: Any) -> Array:
    """A log that stays finite at 0, so that 0 times it is 0."""
    return jnp.log(jnp.maximum(probabilities, FLOOR))


class OneHot(dist.Distribution):
    """A categorical whose value is a one-hot vector, or with `soft` the mean of one.

    With `given`, itself one-hot, `probs` has a row for each of its states, and the value is the
    table of the pair: a single 1, in the given row.
    """

    pytree_data_fields = ("probs", "log_probs", "given")
    pytree_aux_fields = ("soft",)

    def __init__(
        self, probs: Any, *, given: Any = None, soft: bool = False, log_probs: Any = None
    ) -> None:
        self.probs, self.given, self.soft = probs, given, soft
        self.log_probs = safe_log(probs) if log_probs is None else log_probs
        shape, rank = jnp.shape(probs), 1
        if given is not None:
            shape, rank = jnp.broadcast_shapes(shape, (*given.shape, 1)), 2
        super().__init__(shape[:-rank], shape[-rank:], validate_args=False)

    @property
    def support(self) -> constraints.Constraint:
        """Not declared discrete, as the density extends to the means."""
        return constraints.independent(constraints.real, self.event_dim)

    @property
    def mean(self) -> Array:
        """The probability of each state, or of each pair."""
        return self._paired(self.probs)

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Array:
        """A draw, or with `soft` the mean."""
        shape = self.shape(sample_shape)
        if self.soft:
            return jnp.broadcast_to(self.mean, shape)
        states = jax.random.categorical(key, self.log_probs, shape=shape[:-1])
        return self._paired(jax.nn.one_hot(states, shape[-1]))

    def log_prob(self, value: Any, intermediates: Any = None) -> Array:
        """The log probability, extended linearly."""
        return (value * self.log_probs).sum(axis=tuple(range(-self.event_dim, 0)))

    def _paired(self, rows: Array) -> Array:
        return rows if self.given is None else self.given[..., None] * rows


class Word(dist.Distribution):
    """A word from the topic that the one-hot `assignment` picks, with a density linear in it.

    With `levels`, `topics` has a table for each level, and each entry reads that of its own.
    """

    pytree_data_fields = ("assignment", "topics", "levels")

    def __init__(self, assignment: Array, topics: Any, levels: Any = None) -> None:
        self.assignment, self.topics, self.levels = assignment, jnp.asarray(topics), levels
        super().__init__(assignment.shape[:-1], validate_args=False)

    @property
    def support(self) -> constraints.Constraint:
        """The indices of the vocabulary."""
        return constraints.integer_interval(0, self.topics.shape[-1] - 1)

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Array:
        """Invert each topic's CDF: a categorical draw would take tokens x vocabulary."""
        cdfs = jnp.cumsum(self.topics, axis=-1).reshape(-1, self.topics.shape[-1])
        heights = 1 - jax.random.uniform(key, self.shape(sample_shape))
        words = jax.vmap(lambda cdf: jnp.searchsorted(cdf, heights * cdf[-1]), out_axes=-1)(cdfs)
        topic = jnp.broadcast_to(self.assignment.argmax(axis=-1), heights.shape)
        if self.levels is not None:
            topic += self.levels * self.topics.shape[1]
        return jnp.take_along_axis(words, topic[..., None], axis=-1)[..., 0]

    def log_prob(self, value: Any, intermediates: Any = None) -> Array:
        """The log probability of the word under the assigned topic."""
        chances = (
            self.topics.T[value] if self.levels is None else self.topics[self.levels, :, value]
        )
        return (self.assignment * safe_log(chances)).sum(axis=-1)


class Vector(dist.Distribution):
    """A unit normal around the mean that the one-hot `assignment` picks, linear in it."""

    pytree_data_fields = ("assignment", "means")

    def __init__(self, assignment: Array, means: Array) -> None:
        self.assignment, self.means = assignment, means
        super().__init__(assignment.shape[:-1], means.shape[-1:], validate_args=False)

    @property
    def support(self) -> constraints.Constraint:
        """Any vector."""
        return constraints.real_vector

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Array:
        """A draw around the assigned mean."""
        centres = contract("...k,kd->...d", self.assignment, self.means)
        return centres + jax.random.normal(key, self.shape(sample_shape))

    def log_prob(self, value: Any, intermediates: Any = None) -> Array:
        """The log density, less that around 0, which no parameter moves."""
        return (self.assignment * closeness(value, self.means)).sum(axis=-1)


def closeness(vectors: Any, means: Any) -> Any:
    """log N(vector | mean, I) - log N(vector | 0, I), for each of topics x dimensions."""
    return contract("...d,kd->...k", vectors, means) - (means**2).sum(axis=-1) / 2


class DirichletFactor(dist.Distribution):
    """A guide's factor for a table whose rows have Dirichlet priors, such as the topics.

    Its value is, by `kind`:

    - "point": the normalised concentration. The density is the Jacobian of the softmax, under
      which the optimum is `counts + prior` normalised. Without it, a prior under 1 has none.
    - "expected": exp E[log row], where any density that is linear in the log has its mean.
    - "draw": a draw.
    """

    pytree_data_fields = ("concentration",)
    pytree_aux_fields = ("kind",)

    def __init__(self, concentration: Any, kind: str) -> None:
        self.concentration, self.kind = concentration, kind
        super().__init__((), jnp.shape(concentration), validate_args=False)

    @property
    def support(self) -> constraints.Constraint:
        """Rows on the simplex."""
        return constraints.independent(constraints.simplex, self.event_dim - 1)

    @property
    def mean(self) -> Array:
        """The normalised concentration."""
        return self.concentration / self.concentration.sum(axis=-1, keepdims=True)

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Array:
        """The value that `kind` names."""
        if self.kind == "draw":
            return self._rows().sample(key, sample_shape)
        value = self.mean
        if self.kind == "expected":
            totals = self.concentration.sum(axis=-1, keepdims=True)
            value = jnp.exp(digamma(self.concentration) - digamma(totals))
        return jnp.broadcast_to(jnp.maximum(value, FLOOR), self.shape(sample_shape))

    def log_prob(self, value: Any, intermediates: Any = None) -> Array:
        """The Dirichlet's density, or for a point the Jacobian."""
        if self.kind == "point":
            return -jnp.log(value).sum(axis=tuple(range(-self.event_dim, 0)))
        return self._rows().log_prob(value)

    def _rows(self) -> dist.Distribution:
        return Dirichlet(self.concentration).to_event()


class Dirichlet(dist.Dirichlet):
    """NumPyro's Dirichlet, with draws that compile and run several times faster.

    It does not check its value, as a long row may miss 1 by rounding alone.
    """

    def __init__(self, concentration: Any) -> None:
        super().__init__(concentration, validate_args=False)

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Array:
        """A reparameterised draw, kept above 0 so that its log is finite."""
        shapes = jnp.broadcast_to(self.concentration, self.shape(sample_shape)).astype("float32")
        draw = jax.nn.softmax(_log_gamma(jax.random.bits(key, (2,), "uint32"), shapes))
        return jnp.maximum(draw, TINY)


_log_gamma = jax.custom_jvp(jax.jit(log_gamma_draws))


@_log_gamma.defjvp
def _log_gamma_jvp(
    primals: tuple[Array, Array], tangents: tuple[Any, Array]
) -> tuple[Array, Array]:
    """The implicit gradient of Figurnov et al. (2018)."""
    logs = _log_gamma(*primals)
    draws = jnp.maximum(jnp.exp(logs), TINY)
    return logs, tangents[1] * (jax.lax.random_gamma_grad(primals[1], draws) / draws)


def dirichlet_concentration(distribution: Any) -> Array | None:
    """The parameter of a Dirichlet, however it was expanded or grouped; None for another kind."""
    wrappers = dist.Independent, dist.ExpandedDistribution, dist.MaskedDistribution
    while isinstance(distribution, wrappers):
        distribution = distribution.base_dist
    return distribution.concentration if isinstance(distribution, dist.Dirichlet) else None


def dirichlet_logits(name: str, concentration: Any, n_tokens: Any) -> Array:
    """Dirichlet vectors along the last axis, through logits that about `n_tokens` will inform.

    Stick-breaking clips at float32's epsilon, where a sparse Dirichlet still has much of its
    mass. Logits do not, but leave their common shift free. It gets a normal prior of its own,
    which changes no probability, about as wide as the posterior of their differences.
    """
    flat = dist.ImproperUniform(dist.constraints.real, (), concentration.shape)
    logits = numpyro.sample(f"{name}_logits", flat)
    shift, total = logsumexp(logits, axis=-1), concentration.sum(axis=-1)
    logs = logits - shift[..., None]
    # The Jacobian of the softmax raises each of the Dirichlet's exponents by 1.
    log_prior = (concentration * logs - gammaln(concentration)).sum(axis=-1) + gammaln(total)
    log_shift = dist.Normal(0.0, (total + _SHIFT_PRECISION * n_tokens) ** -0.5).log_prob(shift)
    numpyro.factor(f"{name}_prior", (log_prior + log_shift).sum())
    return numpyro.deterministic(name, jnp.exp(logs))
