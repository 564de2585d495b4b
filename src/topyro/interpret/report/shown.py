"""The topics as the page shows them: those of one name as one, and none that is hidden."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from topyro.interpret.findings.evidence import Evidence, measured_words
from topyro.interpret.findings.tables import numbered
from topyro.interpret.fitted import Fitted
from topyro.interpret.words import mixed_topics

_N_WORDS = 8


@dataclass(frozen=True, eq=False)
class Shown:
    """Arrays have an entry for each line of `lines`, which the page knows by its first topic."""

    fitted: Fitted

    @property
    def lines(self) -> list[list[int]]:
        """The topics that each shown one stands for."""
        return self.fitted.names.shown

    @cached_property
    def numbers(self) -> list[int]:
        """What the page calls each line."""
        return [topics[0] for topics in self.lines]

    @cached_property
    def shares(self) -> np.ndarray:
        """Of the training tokens."""
        return self.summed(self.fitted.topic_shares)

    @cached_property
    def words(self) -> np.ndarray:
        """p(word | line), lines x words."""
        return mixed_topics(self.fitted, self.lines)

    @cached_property
    def number_of(self) -> np.ndarray:
        """For each of the model's topics, the number of its line, or -1 if it is hidden."""
        numbers = np.full(self.fitted.n_topics, -1)
        for line in self.lines:
            numbers[line] = line[0]
        return numbers

    def summed(self, shares: np.ndarray) -> np.ndarray:
        """`shares`, whose last axis is the model's topics, by line."""
        return self.fitted.names.summed(shares)

    def to_test(self, evidence: Evidence) -> Evidence:
        """The lines, and then the hidden topics: hiding a test must not help the others pass."""
        return evidence.summed(self.fitted.names.tested)

    def places(self, topics: Iterable[int]) -> np.ndarray:
        """Where each number of a finding's column `topic` is among the lines of `to_test`."""
        names = self.fitted.names
        lines, tested = numbered(self.fitted.n_topics, names.merges), names.tested
        place_of = {number: tested.index(line) for number, line in lines.items() if line in tested}
        return np.array([place_of[number] for number in topics], int)

    def words_beside(self, places: Iterable[int], words: Iterable[str]) -> dict[int, list[str]]:
        """As `measured_words`, from a finding's column `words`."""
        found = dict(zip(places, words, strict=True))
        return {k: found[i].split(", ") for i, k in enumerate(self.numbers) if i in found}

    def measured_words(self, evidence: Evidence) -> dict[int, list[str]]:
        """Each line's words in the fits that read `evidence`, by its number."""
        words = measured_words(self.fitted, evidence, self.lines, _N_WORDS)
        return dict(zip(self.numbers, words, strict=True))
