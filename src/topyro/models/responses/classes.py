"""One class for each document, among unordered or ordered ones."""

from dataclasses import dataclass
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist

from topyro.kernels.arithmetic import log_softmax
from topyro.kernels.labels import label_log_likelihood
from topyro.models.heads.linear import Head
from topyro.models.responses.response import Response

_CUT_SCALE = 10.0


@dataclass(frozen=True)
class Categorical(Response):
    """One class for each document. The scores are its logits."""

    kind: ClassVar[str] = "class"

    def __call__(self, scores: Any) -> dist.Distribution:
        return dist.Categorical(logits=scores)

    def scores(self, head: Head, assignment: Any, n_classes: int) -> Any:
        return head(assignment, n_classes)

    def log_likelihood(self, scores: Any, target: Any) -> Any:
        return label_log_likelihood(scores, target)

    def tempered(self, scores: Any, temperature: Any) -> Any:
        return temperature * scores

    def with_margin(self, scores: Any, target: Any, margin: float) -> Any:
        return scores - margin * (target[:, None] == np.arange(scores.shape[1]))

    def log_probabilities(self, logits: np.ndarray) -> np.ndarray:
        return log_softmax(logits) if logits.size else logits

    def log_odds(self, logits: np.ndarray) -> np.ndarray:
        # The rivals of the best class are summed anew, as 1 - p would round to 0 for it.
        logs = self.log_probabilities(logits)
        best = logs.argmax(axis=1)[:, None] == np.arange(logs.shape[1])
        rivals = np.logaddexp.reduce(np.where(best, -np.inf, logs), axis=1, keepdims=True)
        return logs - np.where(best, rivals, np.log1p(-np.exp(np.where(best, -1, logs))))

    def decision_function(self, logits: np.ndarray) -> np.ndarray:
        logs = self.log_probabilities(logits)
        return logs[:, 1] - logs[:, 0] if logs.shape[1] == 2 else logs

    def decide(self, logits: np.ndarray, thresholds: np.ndarray | None) -> np.ndarray:
        return logits.argmax(axis=1)


@dataclass(frozen=True)
class Ordinal(Categorical):
    """Ordered classes, by the cumulative logit model of McCullagh (1980).

    The head gives one score, and `p(y <= c) = sigmoid(cut_points[c] - score)`. The prediction is
    the median class, which has the least expected error in steps.

    Attributes:
        order: The classes from lowest to highest. Numbers and ordered categoricals need none.
    """

    kind: ClassVar[str] = "ordinal"
    order: Any = None

    def __post_init__(self) -> None:
        if self.order is None:
            return
        order = np.asarray(self.order, object)
        if order.ndim != 1 or not 2 <= len(order) == len(set(order)):
            raise ValueError(f"order must list two or more classes once each, not {self.order!r}.")
        object.__setattr__(self, "order", tuple(order))

    def scores(self, head: Head, assignment: Any, n_classes: int) -> Any:
        anywhere = dist.Normal(0.0, _CUT_SCALE).expand((n_classes - 1,)).to_event(1)
        ordered = dist.TransformedDistribution(anywhere, dist.transforms.OrderedTransform())
        cuts: Any = numpyro.sample("cut_points", ordered, infer={"event_dims": ["cut"]})
        below = cuts - head(assignment, 1)
        # sigmoid(b) - sigmoid(a) as a product, since the difference would round to 0 in the tails.
        width = jnp.log(-jnp.expm1(-jnp.maximum(jnp.diff(cuts), 1e-6)))
        under = jnp.pad(jax.nn.log_sigmoid(below), ((0, 0), (0, 1)))
        over = jnp.pad(jax.nn.log_sigmoid(-below), ((0, 0), (1, 0)))
        return under + over + jnp.pad(width, 1)

    def decide(self, logits: np.ndarray, thresholds: np.ndarray | None) -> np.ndarray:
        return (np.exp(log_softmax(logits)).cumsum(axis=1)[:, :-1] < 0.5).sum(axis=1)
