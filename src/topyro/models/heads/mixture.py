"""Classes that are mixtures of Gaussians in topic space, for boundaries that are not flat."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array

from topyro.kernels.arithmetic import contract
from topyro.kernels.sampling.running_scores import AdditiveScores
from topyro.models.heads.linear import scores_each_class
from topyro.models.options import check_choice, check_whole

# The prior median of a Gaussian's standard deviation, and a bound below it. Without the bound, a
# topic that a class never uses would earn it a density without limit.
_TYPICAL_WIDTH = 0.2
_MIN_WIDTH = 0.02
_RESTARTS = 5
_LLOYD_STEPS = 10
_MAX_CLUSTERED = 1000


@dataclass(frozen=True)
class GaussianMixtureHead:
    """`logits[c] = log sum_j weight[c, j] Normal(assignment | centre[c, j], width ** 2)`.

    The class prior of Guo et al. (2009, section 2), with several centres for each class. With one
    centre and the shared width, the boundaries are flat.

    Attributes:
        n_centres: The Gaussians of each class.
        covariance: "shared" is one width for all. "diagonal" gives each centre its own width
            along each topic, drawn around the shared one.
    """

    n_centres: int = 3
    covariance: str = "shared"

    def __post_init__(self) -> None:
        check_whole("n_centres", self.n_centres)
        check_choice("covariance", self.covariance, ("shared", "diagonal"))

    def __call__(self, assignment: Array, n_classes: int) -> Array:
        shape = (n_classes, self.n_centres, assignment.shape[-1])
        centres = _normal("class_centres", 1 / shape[-1], 0.5, shape)
        log_weights = _normal("centre_log_weights", 0.0, 3.0, shape[:2])
        log_widths = _normal("log_width", np.log(_TYPICAL_WIDTH), 1.0, ())
        if self.covariance == "diagonal":
            log_widths += _normal("log_width_offsets", 0.0, 0.5, shape)
        precision = jnp.broadcast_to(1 / (_MIN_WIDTH**2 + jnp.exp(2 * log_widths)), shape)
        # Expanding the square avoids an array of documents x classes x centres x topics.
        log_densities = (
            contract("...k,cjk->...cj", assignment, precision * centres)
            - contract("...k,cjk->...cj", assignment**2, precision) / 2
            + (jnp.log(precision) - precision * centres**2).sum(axis=-1) / 2
        )
        return jax.nn.logsumexp(log_weights + log_densities, axis=-1)

    def additive(self, params: dict[str, np.ndarray]) -> AdditiveScores:
        """The same logits, from a score for each centre that is a sum over the topics."""
        centres = params["class_centres"]
        log_widths = params["log_width"] + params.get("log_width_offsets", np.zeros_like(centres))
        precision = 1 / (_MIN_WIDTH**2 + np.exp(2 * log_widths))
        constants = (np.log(precision) - precision * centres**2).sum(axis=-1) / 2
        weights = np.stack([precision * centres, -precision / 2]).reshape(2, -1, centres.shape[-1])
        return AdditiveScores(
            weights.swapaxes(1, 2).astype(np.float32),
            (params["centre_log_weights"] + constants).ravel().astype(np.float32),
            powers=(1.0, 2.0),
            n_per_class=self.n_centres,
        )

    def initial_values(
        self, rng: np.random.Generator, assignment: np.ndarray, labels: np.ndarray, n_classes: int
    ) -> dict[str, np.ndarray]:
        """Each class's centres by k-means on its documents, and wide Gaussians around them."""
        if not scores_each_class(labels, n_classes):
            return {}
        n_topics = assignment.shape[-1]
        centres = np.full((n_classes, self.n_centres, n_topics), 1 / n_topics)
        for label in np.unique(labels):
            points = rng.permutation(assignment[labels == label])[:_MAX_CLUSTERED]
            tries = [_k_means(rng, points, self.n_centres) for _ in range(_RESTARTS)]
            centres[label] = min(tries, key=lambda found: found[1])[0]
        values = {
            # The noise parts centres that coincide, which would otherwise move as one.
            "class_centres": centres + rng.normal(0, 1e-3, centres.shape),
            "centre_log_weights": np.zeros(centres.shape[:2]),
            "log_width": np.log(np.array(_TYPICAL_WIDTH)),
        }
        if self.covariance == "diagonal":
            values["log_width_offsets"] = np.zeros(centres.shape)
        return values


def _normal(name: str, mean: float, scale: float, shape: tuple[int, ...]) -> Array:
    prior, axes = dist.Normal(mean, scale).expand(shape).to_event(), ["score", "centre", "topic"]
    return jnp.asarray(numpyro.sample(name, prior, infer={"event_dims": axes[: len(shape)]}))


def _k_means(rng: np.random.Generator, points: np.ndarray, n: int) -> tuple[np.ndarray, float]:
    """Centres and their squared error. Unlike a library's, it takes fewer points than centres."""
    centres = points[rng.integers(len(points), size=1)].astype(float)
    while len(centres) < n:
        gaps = _squared_distances(points, centres).min(axis=1) + 1e-12
        centres = np.vstack([centres, points[rng.choice(len(points), p=gaps / gaps.sum())]])
    for _ in range(_LLOYD_STEPS):
        nearest = _squared_distances(points, centres).argmin(axis=1)
        for index in np.unique(nearest):
            centres[index] = points[nearest == index].mean(axis=0)
    return centres, _squared_distances(points, centres).min(axis=1).sum()


def _squared_distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return ((points[:, None] - centres) ** 2).sum(axis=-1)
