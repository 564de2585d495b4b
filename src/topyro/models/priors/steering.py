"""What the user knows of the topics beforehand."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False, kw_only=True)
class Steering:
    """Tables of words x topics. It compares by content, as compiled code is keyed on the model.

    Attributes:
        pseudo_counts: What each word's prior in each topic has beyond `topic_word_prior`. It may
            have one column for all topics.
        n_seeded: The first topics, which their seed words anchor and all classes may use.
        start: The word counts that the topics start from.
        usage: The topics that each class starts with, classes x topics, where `start` says so.
        seeds: 1 for each seed word, words x seeded topics.
        shaped_start: The training documents whose targets shaped `start`. They are no evidence.
    """

    pseudo_counts: np.ndarray | None = None
    n_seeded: int = 0
    start: np.ndarray | None = None
    usage: np.ndarray | None = None
    seeds: np.ndarray | None = None
    shaped_start: np.ndarray | None = None

    def as_kept(self) -> "Steering":
        """Without what only the fit needs."""
        return Steering(pseudo_counts=self.pseudo_counts, n_seeded=self.n_seeded)

    @cached_property
    def _digest(self) -> bytes:
        digest = hashlib.sha256(str(self.n_seeded).encode())
        for table in (self.pseudo_counts, self.start, self.usage):
            digest.update(b"none" if table is None else np.ascontiguousarray(table).data)
        return digest.digest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Steering) and self._digest == other._digest

    def __hash__(self) -> int:
        return hash(self._digest)
