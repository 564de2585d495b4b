"""The one place where the report learns what kind of target a model has."""

from topyro.interpret.fitted import Fitted
from topyro.interpret.report.targets.base import Target
from topyro.interpret.report.targets.classes import OneClass

__all__ = ["Target", "target_of"]


def target_of(fitted: Fitted) -> Target | None:
    """None for plain LDA."""
    if not fitted.estimator.model_.n_classes:
        return None
    return OneClass(fitted)
