"""What a user calls each topic, and which topics are left out of displays."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

LONGEST_NAME = 100
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class TopicNames:
    """An estimator's `topic_names_`. It has no bearing on predictions.

    Attributes:
        names: One for each topic, or "" for none. Topics of the same name are shown as one.
        hidden: The numbers of the topics that are not shown.
    """

    names: tuple[str, ...]
    hidden: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", tuple(map(checked_name, self.names)))
        if not set(self.hidden) <= set(range(len(self.names))):
            raise ValueError(f"The hidden topics must be among the {len(self.names)} topics.")
        object.__setattr__(self, "hidden", tuple(sorted(set(map(int, self.hidden)))))

    def __bool__(self) -> bool:
        return any(self.names) or bool(self.hidden)

    def resized(self, n_topics: int) -> Self:
        """The names of the first `n_topics` topics. Any further topic has none."""
        names = (*self.names, *[""] * n_topics)[:n_topics]
        return type(self)(names, tuple(topic for topic in self.hidden if topic < n_topics))

    @cached_property
    def shown(self) -> list[list[int]]:
        """The topics that each line of a display stands for, in the order of their first."""
        lines: dict[str | int, list[int]] = {}
        for topic, name in enumerate(self.names):
            if topic not in self.hidden:
                lines.setdefault(name or topic, []).append(topic)
        return list(lines.values())

    @property
    def tested(self) -> list[list[int]]:
        """The lines, and then each hidden topic: hiding a test must not help the others pass."""
        return self.shown + [[topic] for topic in self.hidden]

    @property
    def merges(self) -> list[list[int]]:
        """The lines of several topics."""
        return [line for line in self.shown if len(line) > 1]

    def summed(self, shares: np.ndarray) -> np.ndarray:
        """`shares`, whose last axis is the topics, added up over each line of `shown`."""
        return np.stack([shares[..., topics].sum(axis=-1) for topics in self.shown], axis=-1)


def checked_name(name: object) -> str:
    """`name` on one line, in the one spelling by which equal names are known."""
    if not isinstance(name, str):
        raise TypeError(f"A topic's name is a string, not {name!r:.60}.")
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    if len(name) > LONGEST_NAME:
        raise ValueError(f"The name {name[:30]!r}... has over {LONGEST_NAME} characters.")
    if _UNPRINTABLE.search(name):
        raise ValueError(f"The name {name!r} holds a control character.")
    return name
