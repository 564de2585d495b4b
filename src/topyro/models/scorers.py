"""From a document's words to its scores and proportions, without its target.

Prediction runs these steps, and the default method differentiates them. `scores`, `logits` and
`proportions` work in NumPy and in JAX alike, so each is written once.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np

from topyro.corpus.batches import Batch
from topyro.corpus.tiles import Slab
from topyro.kernels.arithmetic import log_softmax
from topyro.kernels.labels import label_log_likelihood
from topyro.kernels.variational import e_step, evidence, mean_field
from topyro.kernels.variational.mean_field import mean_assignment
from topyro.models.heads.function import HeadFunction, Params
from topyro.models.responses import Categorical, Response


class Inferred(NamedTuple):
    """What the words say of each document.

    Attributes:
        topic_counts: Expected tokens, documents x len(theta); under T, given each class in turn.
        evidence: log p(w | y), documents x classes, where the words depend on the class.
    """

    topic_counts: Any
    evidence: Any = None


class Scorer(Protocol):
    """A model's steps of prediction. It holds no numbers, so equal scorers share compiled code."""

    @property
    def response(self) -> Response:
        """What the logits are the parameters of."""
        return Categorical()

    def infer_slab(self, slab: Slab, topics: Any, topic_map: Any, prior: Any, n: Any) -> Inferred:
        """Read a slab in `n` mean-field steps, through `topics`, words x topics."""
        return Inferred(e_step.infer_slab(slab, topics, prior, n))

    def infer(self, batch: Batch, topics: Any, topic_map: Any, prior: Any, n: int) -> Inferred:
        """The same for one batch, differentiably. `topics` has a row for each of its entries."""
        count = partial(mean_field.count_topics, batch, topics)
        return Inferred(mean_field.coordinate_ascent(count, prior, batch.lengths, n).topic_counts)

    def scores(self, params: Params, inferred: Inferred) -> Any:
        """Documents x scores, before calibration."""
        return inferred.topic_counts[:, :0]

    def logits(self, scores: Any, temperature: Any, class_prior: Any) -> Any:
        """The calibrated scores."""
        return self.response.tempered(scores, temperature)

    def proportions(self, inferred: Inferred, topic_map: Any, prior: Any, logits: Any) -> Any:
        """Each document's expected share of each topic."""
        return mean_assignment(prior + inferred.topic_counts)

    def log_likelihood(self, params: Params, logits: Any, target: Any) -> Any:
        """log p(target | logits) for each document."""
        return label_log_likelihood(logits, target)


@jax.tree_util.register_static
@dataclass(frozen=True)
class NoScores(Scorer):
    """Plain LDA's proportions."""


@jax.tree_util.register_static
@dataclass(frozen=True)
class HeadScorer(Scorer):
    """Section 3.3 of Guo et al. (2009): the head reads the mean topic assignment."""

    function: HeadFunction

    @property
    def response(self) -> Response:
        return self.function.response

    def scores(self, params: Params, inferred: Inferred) -> Any:
        assignment = mean_assignment(inferred.topic_counts)
        if isinstance(assignment, np.ndarray):
            return self.function.on_host(params, assignment.astype(np.float32))
        return self.function(params, assignment)

    def log_likelihood(self, params: Params, logits: Any, target: Any) -> Any:
        return self.function.log_likelihood(params, logits, target)


@jax.tree_util.register_static
@dataclass(frozen=True)
class EvidenceScorer(Scorer):
    """Section 3.1 of Lacoste-Julien et al. (2008): Bayes' rule on log p(w | y)."""

    estimator: str

    def infer_slab(self, slab: Slab, topics: Any, topic_map: Any, prior: Any, n: Any) -> Inferred:
        found = evidence.evidence_slab(slab, topics, topic_map, prior, n, self.estimator)
        return Inferred(found[1], found[0])

    def infer(self, batch: Batch, topics: Any, topic_map: Any, prior: Any, n: int) -> Inferred:
        start = evidence.no_evidence(batch, topic_map)
        found = evidence.left_to_right(batch, topics, topic_map, prior, start)
        return Inferred(found[1], found[0])

    def scores(self, params: Params, inferred: Inferred) -> Any:
        return inferred.evidence

    def logits(self, scores: Any, temperature: Any, class_prior: Any) -> Any:
        # Centred, since float32 would lose the differences between large log evidences.
        centred = scores - scores.mean(axis=-1, keepdims=True)
        return temperature * centred + scores.__array_namespace__().log(class_prior)

    def proportions(self, inferred: Inferred, topic_map: Any, prior: Any, logits: Any) -> Any:
        """The sum over y of p(y | w) E[T^y theta | y, w]."""
        concentration = prior[:, None] + inferred.topic_counts
        chances = logits.__array_namespace__().exp(log_softmax(logits))
        shares = concentration * (chances / concentration.sum(axis=1))[:, None]
        return mean_assignment(topic_map.to_topics(shares))
