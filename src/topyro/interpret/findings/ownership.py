"""Which class a topic belongs to, if unseen documents bear that out."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from topyro.evaluation.regression import LEVEL
from topyro.interpret.findings.effects import stored_effects
from topyro.interpret.findings.tables import listed, numbered
from topyro.interpret.fitted import Fitted

NO_OWNER = -1
OWN, SHARED, TOO_FEW, NOT_TESTED = "own", "shared", "too few documents", "not tested"
UNPROVEN, EMPTY = "unproven", "empty"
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
        """An entry for each list of topics. Those that are not empty agree, or it is unproven."""
        owners, status = np.full(len(lines), NO_OWNER), np.full(len(lines), UNPROVEN, object)
        for line, topics in enumerate(lines):
            filled = [topic for topic in topics if self.status[topic] != EMPTY] or topics
            if len(found := {(self.owners[topic], self.status[topic]) for topic in filled}) == 1:
                owners[line], status[line] = found.pop()
        return self._replace(owners=owners, status=status)


def ownership(fitted: Fitted, effects: pd.DataFrame | None = None) -> Ownership:
    """By the table of `effects`, or else by the documents that the fit set aside.

    Topics that were tested as one all get the status of their sum.
    """
    n_classes, n_topics = len(fitted.classes), fitted.n_topics
    if effects is None and n_classes and fitted.result.sample is not None:
        effects = stored_effects(fitted)[1]
    owners = np.full(n_topics, NO_OWNER)
    status = np.full(n_topics, NOT_TESTED if n_classes else "", dtype=object)
    if effects is not None:
        for line, rows in _by_line(fitted, effects):
            favoured = fitted.class_weights[:, line].sum(axis=1).argmax()
            owners[line], status[line] = _judged(rows, int(favoured))
    empty = fitted.topic_shares < _EMPTY_BELOW / n_topics
    owners[empty], status[empty] = NO_OWNER, EMPTY
    return Ownership(owners, status, effects)


def _judged(rows: np.recarray, favoured: int) -> tuple[int, str]:
    """The owner and the status, from a topic's row for each class."""
    tested = np.flatnonzero(~np.isnan(rows.p_adjusted))
    # The fit may have made the topic for a class that is too small to test.
    if favoured not in tested:
        return NO_OWNER, TOO_FEW
    rows = rows[tested].view(np.recarray)
    share, rest, best = rows.share, rows.share - rows.estimate, rows.share.argmax()
    rival = np.delete(share, best).max(initial=max(rest[best], 0))
    is_raised = rows.p_adjusted[best] < LEVEL and rows.estimate[best] > 0
    if is_raised and share[best] >= _OWNING_RATIO * rival:
        return tested[best], OWN
    # The 95% bounds of a class's share less twice the rest's, and less twice another class's. The
    # rest has the class's part of the variance of their difference, or less if the class owns it.
    margin, part = (rows.high - rows.low) / 2, rows.n_in_class / rows.n_documents
    over_rest = share - _OWNING_RATIO * rest + margin * np.sqrt(1 + (_OWNING_RATIO**2 - 1) * part)
    over_other = share[:, None] - _OWNING_RATIO * share
    over_other += np.hypot(margin[:, None], _OWNING_RATIO * margin)
    np.fill_diagonal(over_other, np.inf)
    return NO_OWNER, SHARED if (
        np.minimum(over_rest, over_other.min(axis=1)) < 0
    ).all() else UNPROVEN


def _by_line(fitted: Fitted, effects: pd.DataFrame) -> list[tuple[list[int], np.recarray]]:
    """Each topic and then each sum of topics, with its rows. The table may predate a merge."""
    classes = fitted.classes.tolist()
    if isinstance(effects, pd.DataFrame) and {"term", "topic", "share"} <= set(effects):
        merges = fitted.names.merges if "merged" in effects else []
        lines = numbered(fitted.n_topics, merges)
        found = dict(list(effects.groupby("topic")))
        if found.keys() == lines.keys() and all(
            list(rows["term"]) == classes and (k >= 0 or set(rows["merged"]) == {listed(lines[k])})
            for k, rows in found.items()
        ):
            return [(line, found[k].to_records()) for k, line in lines.items()]
    raise ValueError(
        "effects must be the whole table that effects(model, documents, labels) returns for "
        "this model, its classes and its merged topics."
    )
