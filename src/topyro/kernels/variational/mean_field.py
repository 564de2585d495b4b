"""The mean-field updates of one batch of documents (Guo et al. 2009, section 3.1).

The responsibilities phi[n, k] are proportional to `topics[k, w_n] * factor[document, k]`, so only
the factor is kept, and an iteration costs two contractions. `entry_topics` is
`word_topics[batch.words]`: rows x width x topics.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.tree_util import Partial

from topyro.corpus.batches import Batch
from topyro.corpus.documents import Inputs
from topyro.corpus.padding import over_blocks
from topyro.kernels.arithmetic import contract, exp_digamma, log_gamma, row_max

# Together these keep count / normaliser finite in float32, whatever the priors.
_MIN_EXPONENT = -30.0
_MIN_NORMALISER = 1e-27

# The input, slots x topics, that a document's passages add to the exponent of each of its entries.
PULL = "pull"

# The prior of a topic that is only padding. With no words either, it changes no sum.
_ABSENT = 1e-15


class LocalState(NamedTuple):
    """What stands for q(theta, z) of each document.

    Attributes:
        factor: The part of phi that the document's words share, documents x topics.
        topic_counts: The sum of phi over the document's tokens, documents x topics.
    """

    factor: Array
    topic_counts: Array

    @property
    def log_factor(self) -> Array:
        """The log of `factor`."""
        return jnp.log(self.factor)


class DocumentPrior:
    """What the E-step asks of the prior on theta. A subclass is a pytree.

    q(theta) is at its optimum given a document's expected `topic_counts`, so it needs no state.
    """

    def __len__(self) -> int:
        """The number of topics."""
        raise NotImplementedError

    def __bool__(self) -> bool:
        return True

    def given(self, inputs: Inputs) -> "DocumentPrior":
        """The prior of the documents that have these inputs. The other methods are called on it."""
        return self

    def exp_log_theta(self, topic_counts: Array) -> tuple[Any, Array]:
        """exp E[log theta] up to a constant, as `(scale, exponent)`: `scale * exp(exponent)`."""
        raise NotImplementedError

    def log_marginal(self, topic_counts: Array) -> Array:
        """Each document's E[log p(z | theta) + log p(theta) - log q(theta)]."""
        raise NotImplementedError

    def expected_theta(self, topic_counts: Any) -> Any:
        """E[theta]."""
        raise NotImplementedError

    def urn(self) -> tuple[Array, Partial]:
        """Pseudo-counts, and a function from those plus the counts to the next token's chances.

        It takes and gives documents x topics x classes, and keeps the sum over the topics.
        """
        return self.uniform(), Partial(_expected_urn, self)

    def mean(self, topic_counts: Any, inputs: Inputs) -> Any:
        """`expected_theta` of documents with these inputs, in NumPy or JAX."""
        if not isinstance(topic_counts, np.ndarray):
            return _expected_theta((topic_counts, inputs), self)
        rows = topic_counts.astype(np.float32), inputs
        return mean_assignment(over_blocks(_expected_theta, rows, self).astype(float))

    def uniform(self) -> Array:
        """Equal shares of the topics."""
        return jnp.full(len(self), 1 / len(self), "float32")

    def padded(self, n_more: int) -> "DocumentPrior":
        """With further topics, which have no words and change no sum."""
        return _PaddedPrior(self, n_more)


def _expected_urn(prior: DocumentPrior, urn: Array) -> Array:
    counts = jnp.maximum(urn - prior.uniform()[..., None], 0)
    return jax.vmap(prior.expected_theta, -1, -1)(counts) * urn.sum(axis=1, keepdims=True)


@jax.jit
def _expected_theta(rows: tuple[Array, Inputs], prior: DocumentPrior) -> Array:
    return prior.given(rows[1]).expected_theta(rows[0])


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class DirichletPrior(DocumentPrior):
    """alpha, for all documents or with a row for each."""

    alpha: Any

    def __len__(self) -> int:
        return self.alpha.shape[-1]

    def exp_log_theta(self, topic_counts: Array) -> tuple[Any, Array]:
        return exp_digamma(update_concentration(self.alpha, topic_counts))

    def log_marginal(self, topic_counts: Array) -> Array:
        """Eq. 7 holds, so the terms in E[log theta] cancel."""
        gamma = update_concentration(self.alpha, topic_counts)
        by_topic = log_gamma(gamma) - log_gamma(self.alpha)
        return by_topic.sum(-1) + log_gamma(self.alpha.sum(-1)) - log_gamma(gamma.sum(-1))

    def expected_theta(self, topic_counts: Any) -> Any:
        return mean_assignment(update_concentration(self.alpha, topic_counts))

    def urn(self) -> tuple[Array, Partial]:
        return self.alpha, Partial(jnp.asarray)

    def mean(self, topic_counts: Any, inputs: Inputs) -> Any:
        return self.expected_theta(topic_counts)

    def uniform(self) -> Array:
        present = (self.alpha > _ABSENT).astype(self.alpha.dtype)
        return present / present.sum(axis=-1, keepdims=True)

    def padded(self, n_more: int) -> DocumentPrior:
        return DirichletPrior(pad_topics(self.alpha, n_more, _ABSENT))


@dataclass(frozen=True)
class _PaddedPrior(DocumentPrior):
    prior: DocumentPrior
    n_more: int

    def exp_log_theta(self, topic_counts: Array) -> tuple[Any, Array]:
        scale, exponent = self.prior.exp_log_theta(topic_counts[..., : len(self.prior)])
        return 1.0, pad_topics(jnp.log(scale) + exponent, self.n_more, -jnp.inf)

    def log_marginal(self, topic_counts: Array) -> Array:
        return self.prior.log_marginal(topic_counts[..., : len(self.prior)])

    def uniform(self) -> Array:
        return pad_topics(self.prior.uniform(), self.n_more)


def pad_topics(values: Any, n_more: int, fill: float = 0.0) -> Array:
    """`values` with `n_more` entries at the end of the last axis."""
    return jnp.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, n_more)], constant_values=fill)


def update_concentration(alpha: Any, topic_counts: Any) -> Any:
    """Eq. 7: gamma = alpha + the sum of phi."""
    return alpha + topic_counts


def update_factor(prior: DocumentPrior, topic_counts: Array, label_term: Any = 0.0) -> Array:
    """Eq. 10, without its word: exp(E[log theta] + the label's term), up to a constant."""
    scale, exponent = prior.exp_log_theta(topic_counts)
    exponent += label_term
    peak = row_max(lax.stop_gradient(exponent))
    return scale * jnp.exp(jnp.maximum(exponent - peak, _MIN_EXPONENT))


def pull_in(batch: Batch) -> Callable[[Array], Array] | None:
    """The pull among a batch's inputs, if it has one, in the form of a label's term."""
    return (lambda _: batch.inputs[PULL]) if PULL in batch.inputs else None


def normalisers(batch: Batch, entry_topics: Array, factor: Array) -> Array:
    """The normaliser of eq. 10 for each entry, rows x width."""
    return jnp.maximum(contract("rwk,rk->rw", entry_topics, factor[batch.owner]), _MIN_NORMALISER)


def responsibilities(batch: Batch, entry_topics: Array, factor: Array) -> Array:
    """Eq. 10 in full: phi for each entry, rows x width x topics."""
    scale = normalisers(batch, entry_topics, factor)[..., None]
    return entry_topics * factor[batch.owner, None] / scale


def count_topics(batch: Batch, entry_topics: Array, factor: Array) -> Array:
    """The sum of phi over each document's tokens, without forming phi."""
    ratios = batch.counts / normalisers(batch, entry_topics, factor)
    return factor * batch.sum_rows(contract("rwk,rw->rk", entry_topics, ratios))


def mean_assignment(topic_counts: Any) -> Any:
    """E[z-bar], which the head reads, in NumPy or JAX. It is uniform for an empty document."""
    xp, total = topic_counts.__array_namespace__(), topic_counts.sum(axis=-1, keepdims=True)
    empty = total <= 0
    return xp.where(empty, 1 / topic_counts.shape[-1], topic_counts / xp.where(empty, 1, total))


def coordinate_ascent(
    count: Callable[[Array], Array],
    prior: DocumentPrior,
    lengths: Array,
    n_steps: int | Array,
    label_term: Callable[[Array], Array] | None = None,
) -> LocalState:
    """Alternate eqs. 10 and 7 `n_steps` times, starting from uniform responsibilities.

    The number of steps is fixed, so that a document's result cannot depend on its neighbours.

    Args:
        count: `count_topics` for the documents at hand, as a function of the factor.
        prior: That of their proportions, which gives their update.
        lengths: Each document's number of tokens.
        n_steps: A Python int makes the loop differentiable.
        label_term: The label's term of eq. 10, as a function of E[z-bar].
    """

    def step(_: Array, state: LocalState) -> LocalState:
        pull = 0.0 if label_term is None else label_term(mean_assignment(state.topic_counts))
        # Under differentiation, each value that it stored would be one more loop to compile.
        update = jax.checkpoint(partial(update_factor, prior), prevent_cse=False)
        factor = update(state.topic_counts, pull)
        return LocalState(factor, count(factor))

    uniform = lengths[..., None] * prior.uniform()
    return lax.fori_loop(0, n_steps, step, LocalState(jnp.ones_like(uniform), uniform))


def word_bound(batch: Batch, entry_normalisers: Array) -> Array:
    """The part of each document's bound that is a sum over its entries."""
    return batch.sum_rows((batch.counts * jnp.log(entry_normalisers)).sum(axis=-1))


def proportion_bound(prior: DocumentPrior, state: LocalState) -> Array:
    """The rest of eq. 3 but for the label."""
    return prior.log_marginal(state.topic_counts) - (state.topic_counts * state.log_factor).sum(-1)
