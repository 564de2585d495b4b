"""A label's part in a sweep, for a head whose scores are a sum over the topics.

A token is proposed from LDA's conditional, which does not depend on its present topic. The
Metropolis-Hastings ratio is then that of p(y | z-bar) ** weight alone. The move changes two terms
of each score, so the test costs as much as there are scores, whatever the number of topics.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from topyro.kernels.arithmetic import contract


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class AdditiveScores:
    """`scores = offsets + sum over f of (assignment + shift) ** powers[f] @ weights[f]`.

    Each class has a run of `n_per_class` scores, whose log-sum-exp is its logit.
    """

    weights: Any
    offsets: Any
    powers: tuple[float, ...] = field(default=(1.0,), metadata={"static": True})
    shift: float = field(default=0.0, metadata={"static": True})
    n_per_class: int = field(default=1, metadata={"static": True})

    def at(self, counts: Array, lengths: Array) -> Array:
        """Scores x documents, from counts of topics x documents."""
        terms = zip(self.weights, self._features(counts, lengths), strict=True)
        return self.offsets[:, None] + sum(contract("ks,kd->sd", *term) for term in terms)

    def gain(self, topics: Array, counts: Array, lengths: Array) -> Any:
        """What the scores gain when each document's count of one topic rises by 1."""
        before, after = (self._features(counts + added, lengths) for added in (0, 1))
        return sum(
            jnp.take(weights, topics, axis=0, mode="clip").T * (high - low)
            for weights, low, high in zip(self.weights, before, after, strict=True)
        )

    def log_likelihood(self, scores: Array, labels: Array) -> Array:
        """log p(y | scores) for each document. A label of -1 gives a value that means nothing."""
        if self.n_per_class > 1:
            scores = _log_sum_exp(scores.reshape(-1, self.n_per_class, len(labels)).swapaxes(0, 1))
        is_own = jnp.arange(len(scores), dtype="int32")[:, None] == labels
        return jnp.where(is_own, scores, 0).sum(axis=0) - _log_sum_exp(scores)

    def _features(self, counts: Array, lengths: Array) -> list[Array]:
        shares = counts / jnp.maximum(lengths, 1) + self.shift
        quick = {0.5: jnp.sqrt, 1.0: jnp.asarray, 2.0: jnp.square}
        return [quick[power](shares) if power in quick else shares**power for power in self.powers]


class Running(NamedTuple):
    """The scores of some documents, scores x documents, and the log likelihood of their labels."""

    scores: Array
    log_likelihood: Array


class RunningLabels(NamedTuple):
    """Labels under an additive head. Each counts `per_document + per_token * length` times."""

    head: AdditiveScores
    per_document: Any
    per_token: Any

    def start(self, counts: Array, labels: Array, lengths: Array) -> Running:
        """From counts of topics x documents."""
        scores = self.head.at(counts, lengths)
        return Running(scores, self.head.log_likelihood(scores, labels))

    def settle(
        self,
        running: Running,
        others: Array,
        move: tuple[Array, Array],
        labels: Array,
        lengths: Array,
        chances: Array,
    ) -> tuple[Running, Array]:
        """Test one token of each document, and return the new scores and the token's topic.

        Args:
            running: With the token in its present topic.
            others: The counts of the other tokens, topics x documents.
            move: The present topic and the proposed one.
            labels: Class indices, or -1.
            lengths: The documents' numbers of tokens.
            chances: Uniforms, and 0 for padding, which never moves.
        """
        lost, gained = (
            self.head.gain(z, jnp.take_along_axis(others, z[None], 0, mode="clip")[0], lengths)
            for z in move
        )
        scores = running.scores + (gained - lost)
        proposed = Running(scores, self.head.log_likelihood(scores, labels))
        copies = (self.per_document + self.per_token * lengths) * (labels >= 0)
        log_ratio = copies * (proposed.log_likelihood - running.log_likelihood)
        accepted = (chances > 0) & (jnp.log(chances) < log_ratio)
        kept = Running(
            *(jnp.where(accepted, *both) for both in zip(proposed, running, strict=True))
        )
        return kept, jnp.where(accepted, move[1], move[0])


def _log_sum_exp(values: Array) -> Array:
    """Over axis 0, without the library's guards against infinities."""
    largest = values.max(axis=0)
    return largest + jnp.log(jnp.exp(values - largest).sum(axis=0))
