"""How well a model predicts, in words for a newcomer."""

from dataclasses import dataclass

import numpy as np

from topyro.evaluation.baselines import Training
from topyro.evaluation.scores import HeldOut, Measure, Metric
from topyro.interpret.report.given import Given
from topyro.interpret.report.tested import Tested
from topyro.targets import Target

# A baseline that learnt from less of the training set than this would flatter the model.
_NEARLY_ALL = 0.95


@dataclass(frozen=True)
class Score:
    """A measure as the page says it, with its documents and whether the model had seen them."""

    metric: Metric
    measure: Measure
    source: str
    unseen: bool = True

    def _side(self, other: float, widening: float = 1) -> int:
        """1 if the model is clearly better than `other`, and -1 if clearly worse."""
        own = self.measure
        low, high = (own.value + widening * (end - own.value) for end in (own.low, own.high))
        side = int(low > other) - int(high < other)
        return -side if own.lower_is_better else side

    @property
    def beats_guessing(self) -> bool:
        """Whether the whole interval is better than a guess."""
        return self._side(self.measure.naive) > 0

    @property
    def sentence(self) -> str:
        """The figure in words, and that of a guess."""
        return self.metric.sentence.format(
            *map(self.metric.show, (self.measure.value, self.measure.naive))
        )

    @property
    def comparison(self) -> str:
        """How the model stands to the usual method."""
        if not self.unseen:
            return "This can overstate how well it does on new documents."
        if self.measure.baseline is None:
            return "A comparison with a standard method needs the labelled training documents."
        stands = ("clearly worse than", "not clearly better or worse than", "clearly better than")
        # The baseline's figure is about as uncertain as the model's, so their gap is more so.
        return (
            f"The model is {stands[1 + self._side(self.measure.baseline, 2**0.5)]} the standard "
            "method, which weighs words directly and finds no topics."
        )

    def length(self, value: float) -> float:
        """The part of a full bar that stands for `value`."""
        own = self.measure
        longest = max(own.value, own.baseline or 0, own.naive) or 1
        return value / longest if own.lower_is_better else max(value, 0)


def scores_of(
    given: Given, target: Target, tested: Tested | None, held_out: HeldOut | None
) -> list[Score]:
    """The scores for the first screen, beside the baselines wherever they can be fair."""
    if held_out is not None:
        source, unseen = f"{held_out.source} that the model had not seen", True
    elif tested is not None:
        training = _training(given, tested)
        held_out = target.score(tested.values, tested.logits, training, tested.clusters)
        source, unseen = tested.source, tested.unseen
    else:
        return []
    pairs = zip(target.metrics, held_out.measures, strict=True)
    return [Score(metric, measure, source, unseen) for metric, measure in pairs]


def _training(given: Given, tested: Tested) -> Training | None:
    """The documents given that the model learnt from, if they are nearly all of those."""
    seen, labels, test = given.fitted.result.seen, given.labels, tested.rows
    if not tested.unseen or seen is None or labels is None or (test < 0).any():
        return None
    known, numbers = given.exposure, given.exposure.duplicates.numbers
    train = np.flatnonzero(known.trained & labels.predictable & ~np.isin(numbers, numbers[test]))
    if np.isin(seen.fingerprints, known.fingerprints).mean() < _NEARLY_ALL or not len(train):
        return None
    sample = given.fitted.result.sample if tested.is_set_aside else None
    blocks = None if sample is None else sample.blocks
    return Training(given.content(train), labels.values[train], given.content(test), blocks)
