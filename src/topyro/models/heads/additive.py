"""The built-in heads as sums over the topics, which a sampler can update as a token moves."""

from typing import Any

from topyro.kernels.labels import HeadLabels
from topyro.kernels.sampling.running_scores import RunningLabels
from topyro.models.heads.function import HeadFunction
from topyro.models.heads.linear import SoftmaxHead, UnitSphereHead
from topyro.models.heads.mixture import GaussianMixtureHead

# Matched by exact type: a subclass inherits `additive`, but may compute other logits.
_ADDITIVE = (SoftmaxHead, UnitSphereHead, GaussianMixtureHead)


def for_sweeps(function: HeadFunction, labels: HeadLabels) -> HeadLabels | RunningLabels:
    """`labels` in the fastest form that the head allows."""
    head: Any = function.head
    if type(head) not in _ADDITIVE or not function.scores_classes:
        return labels
    return RunningLabels(head.additive(labels.params), labels.per_document, labels.per_token)
