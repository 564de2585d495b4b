"""One class for each kind of target. A new kind is a file here, and its place in `KINDS`."""

from typing import Any

from topyro.targets.base import Labels, NoTarget, Target
from topyro.targets.classes import Classes
from topyro.targets.numbers import Numbers
from topyro.targets.ordinal import OrderedClasses
from topyro.targets.tags import Tags

__all__ = ["KINDS", "Classes", "Labels", "NoTarget", "Tags", "Target", "kind_of", "target_of"]

_KINDS: list[type[Target]] = [Classes, OrderedClasses, Numbers, Tags]
KINDS = {kind.name: kind for kind in _KINDS}


def kind_of(response: Any) -> type[Target]:
    """The kind of target that `response` describes."""
    if response.kind not in KINDS:
        raise ValueError(f"A response's kind is one of {list(KINDS)}, not {response.kind!r}.")
    return KINDS[response.kind]


def target_of(estimator: Any) -> Target:
    """The target of a fitted estimator that takes counts."""
    model = estimator.model_
    return (kind_of(model.outcome.response) if model.n_classes else NoTarget)(estimator)
