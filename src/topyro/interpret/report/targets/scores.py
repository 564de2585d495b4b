"""How well a model predicts, in words for a newcomer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

_ON_RAW_TEXT = (
    "on sublinear tf-idf. Given texts, it tokenises them itself, and is the better of one on words "
    "and one on words and bigrams"
)


class Wording(NamedTuple):
    """What the page says of one measure.

    Attributes:
        meaning: What its figure is.
        show: Writes a figure.
        guess: The name of the prediction that reads no words.
        sentence: Says the figure of the model, and after a `|` that of the guess.
    """

    meaning: str
    show: Callable[[float], str]
    guess: str
    sentence: str = ""


@dataclass(frozen=True, kw_only=True)
class Score:
    """A measure's figure with its 95% interval, beside those of the baselines that are known.

    Attributes:
        is_error: Whether a smaller figure is better. Otherwise the best is 1.
        baseline_name: Which model the baseline is, for the expert.
    """

    wording: Wording
    source: str
    value: float
    low: float
    high: float
    guess: float | None
    baseline: float | None
    baseline_name: str
    is_error: bool = False
    unseen: bool = True

    def _side(self, other: float, widening: float = 1) -> int:
        """1 if the model is clearly better than `other`, and -1 if clearly worse."""
        low, high = (self.value + widening * (end - self.value) for end in (self.low, self.high))
        side = int(low > other) - int(high < other)
        return -side if self.is_error else side

    @property
    def beats_guessing(self) -> bool:
        """Whether the whole interval is better than a guess."""
        return self.guess is not None and self._side(self.guess) > 0

    @property
    def sentence(self) -> str:
        """The figure in words, and that of a guess."""
        own, _, guess = self.wording.sentence.partition("|")
        show = self.wording.show
        guess = "" if self.guess is None else guess.format(show(self.guess))
        return own.format(show(self.value)) + guess

    @property
    def comparison(self) -> str:
        """How the model stands to the usual method."""
        if not self.unseen:
            return "This can overstate how well it does on new documents."
        if self.baseline is None:
            return "A comparison with a standard method needs the labelled training documents."
        stands = ("clearly worse than", "not clearly better or worse than", "clearly better than")
        # The baseline's figure is about as uncertain as the model's, so their gap is more so.
        return (
            f"The model is {stands[1 + self._side(self.baseline, 2**0.5)]} the standard method, "
            "which weighs words directly and finds no topics."
        )

    @property
    def baseline_method(self) -> str:
        """What the standard method is."""
        return f"{self.baseline_name}, {_ON_RAW_TEXT}"

    def length(self, value: float) -> float:
        """The part of a full bar that stands for `value`."""
        figures = [each for each in (self.value, self.baseline, self.guess) if each is not None]
        return value / (max(figures) or 1) if self.is_error else max(value, 0)
