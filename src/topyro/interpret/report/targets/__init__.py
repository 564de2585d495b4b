"""The one place where the report learns what kind of target a model has."""

from topyro.interpret.fitted import Fitted
from topyro.interpret.report.targets.base import Target
from topyro.interpret.report.targets.classes import OneClass, Ordered
from topyro.interpret.report.targets.numbers import Number
from topyro.interpret.report.targets.tags import Tags

__all__ = ["Target", "target_of"]


def target_of(fitted: Fitted, column: str | None) -> Target | None:
    """None for plain LDA."""
    kinds: dict[str, type[Target]]
    kinds = {"class": OneClass, "ordinal": Ordered, "number": Number, "tags": Tags}
    return None if fitted.target is None else kinds[fitted.target](fitted, column)
