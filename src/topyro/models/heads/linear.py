"""The head seam, and the two heads that are linear."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array

from topyro.kernels.arithmetic import contract
from topyro.kernels.sampling.running_scores import AdditiveScores
from topyro.kernels.variational.unit_centres import onto_sphere
from topyro.models.options import check_number

# Keeps the slope of assignment ** power finite at 0.
_OFFSET = 1e-3
# The starting weight of a topic that one class alone uses.
_FULL_SUPPORT = 5.0
# Tagged documents whose squared distance from the others is below this hardly differ from them.
_SMALL_EXCESS = 0.01


class Head(Protocol):
    """A hashable NumPyro sub-program from documents x topics to documents x scores.

    It declares its parameters with `numpyro.sample` or `numpyro.param`.
    """

    def __call__(self, assignment: Array, n_classes: int, /) -> Array: ...


@runtime_checkable
class HasInitialValues(Protocol):
    """A head that gives its parameters a start. `n_classes` is the number of its scores."""

    def initial_values(
        self, rng: np.random.Generator, assignment: np.ndarray, labels: np.ndarray, n_classes: int
    ) -> dict[str, np.ndarray]: ...


def scores_each_class(labels: np.ndarray, n_scores: int) -> bool:
    """Whether a head's columns are the logits of these labels."""
    return labels.dtype.kind == "i" and n_scores > 1


@dataclass(frozen=True)
class UnitSphereHead:
    """The paper's head (eq. 5): `logits = centres @ assignment`, with centres of length 1.

    Every logit lies in [-1, 1], so it ranks the classes but gives no usable probability.
    """

    def __call__(self, assignment: Array, n_classes: int) -> Array:
        # The direction of a standard normal vector is uniform on the sphere.
        prior = dist.Normal().expand((n_classes, assignment.shape[-1])).to_event(2)
        centres = onto_sphere(
            numpyro.sample("class_centres", prior, infer={"event_dims": ["score", "topic"]})
        )
        return contract("...k,ck->...c", assignment, centres)

    def additive(self, params: dict[str, np.ndarray]) -> AdditiveScores:
        """The same logits, as a sum over the topics."""
        centres = np.asarray(onto_sphere(params["class_centres"]), np.float32)
        return AdditiveScores(centres.T[None], np.zeros(len(centres), np.float32))

    def initial_values(
        self, rng: np.random.Generator, assignment: np.ndarray, labels: np.ndarray, n_classes: int
    ) -> dict[str, np.ndarray]:
        """Equal centres, which favour no class."""
        if not scores_each_class(labels, n_classes):
            return {}
        n_topics = assignment.shape[-1]
        return {"class_centres": np.full((n_classes, n_topics), n_topics**-0.5)}


@dataclass(frozen=True)
class SoftmaxHead:
    """`logits = weights @ assignment ** power + intercepts`.

    With `power=1` this is what the paper's Gaussian classes come to when they share a covariance.

    Attributes:
        prior_scale: The standard deviation of the normal prior on weights and intercepts.
        power: Below 1, a small share of a topic counts for more.
    """

    prior_scale: float = 10.0
    power: float = 1.0

    def __post_init__(self) -> None:
        check_number("prior_scale", self.prior_scale)
        check_number("power", self.power, high=1.0)

    def __call__(self, assignment: Array, n_classes: int) -> Array:
        prior = dist.Normal(0.0, self.prior_scale)
        shape = (n_classes, assignment.shape[-1])
        weights = numpyro.sample(
            "class_weights",
            prior.expand(shape).to_event(2),
            infer={"event_dims": ["score", "topic"]},
        )
        intercepts = numpyro.sample(
            "class_intercepts", prior.expand(shape[:1]).to_event(1), infer={"event_dims": ["score"]}
        )
        if self.power != 1:
            assignment = (assignment + _OFFSET) ** self.power - _OFFSET**self.power
        return contract("...k,ck->...c", assignment, weights) + intercepts

    def additive(self, params: dict[str, np.ndarray]) -> AdditiveScores:
        """The same logits, as a sum over the topics."""
        weights, power = np.asarray(params["class_weights"], np.float32), float(self.power)
        offsets = params["class_intercepts"] - _OFFSET**power * weights.sum(axis=1)
        return AdditiveScores(weights.T[None], offsets.astype(np.float32), (power,), _OFFSET)

    def initial_values(
        self, rng: np.random.Generator, assignment: np.ndarray, labels: np.ndarray, n_classes: int
    ) -> dict[str, np.ndarray]:
        """Each topic speaks for a class as far as that class's documents are the ones to use it."""
        if labels.ndim == 2 and labels.shape[1] == n_classes:
            return _start_for_tags(assignment**self.power, (labels > 0).astype(np.float32))
        if not scores_each_class(labels, n_classes):
            return {}
        means = np.zeros((n_classes, assignment.shape[-1]))
        np.add.at(means, labels, assignment / np.bincount(labels)[labels, None])
        return {
            "class_weights": _FULL_SUPPORT * means / (means.sum(axis=0) + 1e-12),
            "class_intercepts": np.zeros(n_classes),
        }


def _start_for_tags(features: np.ndarray, tagged: np.ndarray) -> dict[str, np.ndarray]:
    """The average document has each tag's own odds, and the average tagged one a logit of 1."""
    sizes = tagged.sum(axis=0)
    log_odds = np.log((sizes + 0.5) / (len(tagged) - sizes + 0.5))
    mean = features.sum(axis=0) / max(len(features), 1)
    excess = tagged.T @ (features - mean) / (sizes[:, None] + 1)
    steps = (np.abs(log_odds) + 1) / ((excess**2).sum(axis=1) + _SMALL_EXCESS)
    weights = steps[:, None] * excess
    return {"class_weights": weights, "class_intercepts": log_odds - weights @ mean}
