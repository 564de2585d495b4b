"""The response seam, and the response for a number."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist

from topyro.corpus.targets import is_known
from topyro.models.heads.linear import Head


class Response(Protocol):
    """A NumPyro sub-program from scores, documents x 1, to the distribution of each target.

    A plain function is enough. It declares parameters of its own with `numpyro.sample` or
    `numpyro.param`. Subclass this, as a frozen dataclass, to change the other steps too.

    Attributes:
        kind: What is predicted: "number", "class", "ordinal" or "tags".
    """

    kind: ClassVar[str] = "number"

    def __call__(self, scores: Any) -> dist.Distribution:
        """The distribution of each document's target."""
        ...

    def scores(self, head: Head, assignment: Any, n_classes: int) -> Any:
        """Run the head. Ask it for more columns to get several scores for each document."""
        return head(assignment, 1)

    def log_likelihood(self, scores: Any, target: Any) -> Any:
        """log p(target | scores) for each document, and 0 where the target is missing."""
        distribution = self(scores)
        filled = jnp.where(jnp.isnan(target), distribution.support.feasible_like(target), target)
        by_document = distribution.log_prob(filled).reshape(len(target), -1).sum(axis=1)
        return jnp.where(is_known(target), by_document, 0)

    def tempered(self, scores: Any, temperature: Any) -> Any:
        """The scores after calibration. Only a logit may be scaled without moving a prediction."""
        return scores

    def with_margin(self, scores: Any, target: Any, margin: float) -> Any:
        """The scores with the right answer set back by `margin`, where there is such a thing."""
        return scores

    def log_probabilities(self, logits: np.ndarray) -> np.ndarray:
        """Of each class or tag. A number has none."""
        return logits[:, :0]

    def log_odds(self, logits: np.ndarray) -> np.ndarray:
        """Of each class or tag against its absence. For a number, its score."""
        return logits

    def decision_function(self, logits: np.ndarray) -> np.ndarray:
        """What scikit-learn's method of this name returns."""
        return logits

    def thresholds(self, logits: np.ndarray, target: np.ndarray) -> np.ndarray | None:
        """What `decide` learns from held-out documents, if anything."""
        return None

    def decide(self, logits: np.ndarray, thresholds: np.ndarray | None) -> np.ndarray:
        """The class index or the row of tags to predict. For a number, its score."""
        return logits[:, 0]


@dataclass(frozen=True)
class Normal(Response):
    """A number: the score plus normal noise, as in the sLDA of Blei and McAuliffe (2007)."""

    def __call__(self, scores: Any) -> dist.Distribution:
        return dist.Normal(scores[:, 0], numpyro.sample("noise_scale", dist.LogNormal(0.0, 1.0)))


@dataclass(frozen=True)
class _Function(Response):
    function: Callable[[Any], dist.Distribution]

    def __call__(self, scores: Any) -> dist.Distribution:
        return self.function(scores)


def as_response(given: Any) -> Response:
    """`given`, with the default for each step that a plain function lacks."""
    if not callable(given) or isinstance(given, type) or type(given).__hash__ is None:
        raise TypeError(
            "response must be a function from scores to a NumPyro distribution, or an instance "
            f"of a frozen dataclass that is one, not {given!r}."
        )
    return given if Response in type(given).__mro__ else _Function(given)
