"""The built-in heads as sums over the topics, which a sampler can update as a token moves."""

from typing import Any

from topyro.kernels.labels import HeadLabels
from topyro.kernels.sampling.running_scores import RunningLabels
from topyro.models.heads.function import HeadFunction
from topyro.models.heads.linear import SoftmaxHead, UnitSphereHead
from topyro.models.heads.mixture import GaussianMixtureHead

# Matched by exact type: a subclass inherits `additive`, but may compute other logits.
_ADDITIVE = (SoftmaxHead, UnitSphereHead, GaussianMixtureHead)


def is_additive(function: HeadFunction) -> bool:
    """Whether a sweep can keep running scores, or must call the head for each topic of a token."""
    return type(function.head) in _ADDITIVE and function.scores_classes


def for_sweeps(function: HeadFunction, labels: HeadLabels) -> HeadLabels | RunningLabels:
    """`labels` in the fastest form that the head allows."""
    head: Any = function.head
    if not is_additive(function):
        return labels
    return RunningLabels(head.additive(labels.params), labels.per_document, labels.per_token)
