"""Any number of tags for each document."""

from functools import cached_property
from typing import Any

import numpy as np

from topyro.interpret.report.targets.base import Grid, Target
from topyro.interpret.report.targets.scores import Wording

_OUTCOMES = ["found", "missed", "wrongly given"]


class Tags(Target):
    """The values are rows of 0 and 1."""

    meaning = "a keyword that a document came with, and one document may have several or none"
    given = "tagged"
    several = True

    @property
    def noun(self) -> str:
        return "tag"

    @property
    def wordings(self) -> list[Wording]:
        show, guess = "{:.1%}".format, "Always the most common tag"
        return [
            Wording(
                "A score that falls with each tag missed or wrongly given (micro F1)",
                show,
                guess,
                "the model scored {}, where 100% means no tag missed or wrongly given.| Always "
                "giving the most common tag scores {}.",
            ),
            Wording("With rare tags counting as much as common ones (macro F1)", show, guess),
        ]

    def spell(self, value: Any) -> str:
        return ", ".join(self.names[tag] for tag in self.listed if value[tag]) or "nothing"

    def members(self, values: np.ndarray) -> np.ndarray:
        return values > 0

    @cached_property
    def class_shares(self) -> np.ndarray:
        # The class prior sums to 1 over the tags. A text with no words gets each tag's own rate.
        return self.probabilities(np.array(self.fitted.result.empty_logits, ndmin=2))[0]

    def shade(self, values: np.ndarray) -> np.ndarray:
        """The commonest of a document's tags."""
        members = self.members(values)
        return np.where(members.any(axis=1), (members * self.class_shares).argmax(axis=1), -1)

    @cached_property
    def grid(self) -> Grid:
        return Grid(
            title="What became of each tag",
            about="A tag is found where a document has it and the model gives it, missed where the "
            "model leaves it out, and wrongly given where the document does not have it.",
            corner="Tag",
            across="Outcome",
            rows=[self.names[tag] for tag in self.listed],
            columns=_OUTCOMES,
            phrase=("where the tag ", 0, " was ", 1),
            right=np.tile(np.arange(len(_OUTCOMES)) == 0, (len(self.names), 1)),
        )

    def cells(self, values: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, ...]:
        has, gets = self.members(values)[:, self.listed], predicted[:, self.listed]
        return np.nonzero(np.stack([has & gets, has & ~gets, gets & ~has], axis=2))
