"""Several labels for each document, and the probability above which each is given."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import numpyro.distributions as dist

from topyro.corpus.targets import is_known
from topyro.models.heads.linear import Head
from topyro.models.responses.response import Response

_CANDIDATES = np.linspace(0.5, 0.05, 19)
# Fewer held-out documents than this cannot place a threshold, so rare tags share one.
_FEWEST_TAGGED = 50
# A tag that is expected in this many held-out documents has an F1 of about one half.
_HALF_LEARNT, _LOWEST = 3.0, 0.02


@dataclass(frozen=True)
class Bernoulli(Response):
    """Any number of tags for each document. The scores are their log-odds."""

    kind: ClassVar[str] = "tags"

    def __call__(self, scores: Any) -> dist.Distribution:
        return dist.BernoulliLogits(scores, validate_args=False).to_event(1)

    def scores(self, head: Head, assignment: Any, n_classes: int) -> Any:
        return head(assignment, n_classes)

    def log_likelihood(self, scores: Any, target: Any) -> Any:
        xp = scores.__array_namespace__()
        return ((target > 0) * scores - xp.logaddexp(0.0, scores)).sum(axis=1) * is_known(target)

    def tempered(self, scores: Any, temperature: Any) -> Any:
        return temperature * scores

    def with_margin(self, scores: Any, target: Any, margin: float) -> Any:
        return scores - margin * (target > 0)

    def log_probabilities(self, logits: np.ndarray) -> np.ndarray:
        return -np.logaddexp(0, -logits)

    def thresholds(self, logits: np.ndarray, target: np.ndarray) -> np.ndarray:
        return choose_thresholds(np.exp(self.log_probabilities(logits)), target > 0)

    def decide(self, logits: np.ndarray, thresholds: np.ndarray | None) -> np.ndarray:
        return np.exp(self.log_probabilities(logits)) > (0.5 if thresholds is None else thresholds)


def choose_thresholds(probabilities: np.ndarray, tagged: np.ndarray) -> np.ndarray:
    """For each band of tags that are about equally common, the threshold with the best F1.

    The best threshold is half the F1 that it reaches (Lipton et al. 2014). A rare tag reaches
    little, so its own is lower than its band's. Both arrays are documents x tags.
    """
    sizes, thresholds = tagged.sum(axis=0), np.full(tagged.shape[1], 0.5)
    order = np.argsort(-sizes, kind="stable")
    while len(order):
        n_tags = int(np.searchsorted(np.cumsum(sizes[order]), _FEWEST_TAGGED)) + 1
        n_tags = n_tags if sizes[order[n_tags:]].sum() >= _FEWEST_TAGGED else len(order)
        band, order = np.split(order, [n_tags])
        chances, right = probabilities[:, band], tagged[:, band]
        hits, given = (
            (each[:, None] > _CANDIDATES).sum(axis=0)
            for each in (chances[right], chances[chances > _CANDIDATES[-1]])
        )
        thresholds[band] = _CANDIDATES[np.argmax(hits / np.maximum(given + right.sum(), 1))]
    expected = probabilities.sum(axis=0)
    return np.minimum(thresholds, np.maximum(expected / (expected + _HALF_LEARNT) / 2, _LOWEST))
