"""Which class a topic belongs to, if unseen documents bear that out."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from topyro.evaluation.regression import LEVEL
from topyro.interpret.findings.effects import stored_effects
from topyro.interpret.fitted import Fitted

NO_OWNER = -1
OWN, SHARED, TOO_FEW, NOT_TESTED = "own", "shared", "too few documents", "not tested"
EMPTY = "empty"
# An owner gives the topic this many times the share that any other tested class does.
_OWNING_RATIO = 2
# A topic is empty below this part of an equal share of the tokens.
_EMPTY_BELOW = 0.01


class Ownership(NamedTuple):
    """For each topic its owner's position or `NO_OWNER`, and its status; and the evidence."""

    owners: np.ndarray
    status: np.ndarray
    effects: pd.DataFrame | None

    def merged(self, lines: list[list[int]]) -> Self:
        """An entry for each list of topics. Those that are not empty agree, or it is shared."""
        owners, status = np.full(len(lines), NO_OWNER), np.full(len(lines), SHARED, object)
        for line, topics in enumerate(lines):
            filled = [topic for topic in topics if self.status[topic] != EMPTY] or topics
            if len(found := {(self.owners[topic], self.status[topic]) for topic in filled}) == 1:
                owners[line], status[line] = found.pop()
        return self._replace(owners=owners, status=status)


def ownership(fitted: Fitted, effects: pd.DataFrame | None = None) -> Ownership:
    """By the table of `effects`, or else by the documents that the fit set aside."""
    n_classes, n_topics = len(fitted.classes), fitted.n_topics
    if effects is not None:
        effects = _checked(fitted, effects)
    elif n_classes and fitted.result.sample is not None:
        effects = stored_effects(fitted)[1]
    owners = np.full(n_topics, NO_OWNER)
    status = np.full(n_topics, NOT_TESTED if n_classes else "", dtype=object)
    if effects is not None:
        shares, estimate, p_adjusted = (
            effects[name].to_numpy().reshape(n_classes, n_topics)
            for name in ("share", "estimate", "p_adjusted")
        )
        tested, topics = ~np.isnan(p_adjusted), np.arange(n_topics)
        shares = np.where(tested, shares, 0)
        best, (second, first) = shares.argmax(axis=0), np.sort(shares, axis=0)[-2:]
        second = np.maximum(second, shares[best, topics] - estimate[best, topics])
        raised = ((p_adjusted < LEVEL) & (estimate > 0))[best, topics]
        # The fit may have made the topic for a class that is too small to test.
        open_question = ~tested[fitted.class_weights.argmax(axis=0), topics]
        owned = raised & (first >= _OWNING_RATIO * second.clip(0)) & ~open_question
        status[:] = np.select([owned, open_question], [OWN, TOO_FEW], SHARED)
        owners[owned] = best[owned]
    empty = fitted.topic_shares < _EMPTY_BELOW / n_topics
    owners[empty], status[empty] = NO_OWNER, EMPTY
    return Ownership(owners, status, effects)


def _checked(fitted: Fitted, effects: pd.DataFrame) -> pd.DataFrame:
    wanted = [(label, k) for label in fitted.classes.tolist() for k in range(fitted.n_topics)]
    by_class = isinstance(effects, pd.DataFrame) and {"term", "topic", "share"} <= set(effects)
    if not by_class or list(zip(effects["term"], effects["topic"], strict=True)) != wanted:
        raise ValueError(
            "effects must be the whole table that effects(model, documents, labels) returns for "
            "this model and its classes."
        )
    return effects
