"""A head and its response as pure functions of their parameters, for kernels and optimisers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro import handlers
from numpyro.distributions import Distribution
from numpyro.infer import init_to_uniform
from numpyro.infer.util import constrain_fn, log_density, potential_energy, unconstrain_fn

from topyro.models.heads.linear import Head, SoftmaxHead, StartsFromClasses
from topyro.models.responses import Categorical, Response
from topyro.models.tracing import exclusive

Params = dict[str, Any]

# On the host, documents go through a head this many at a time, so their number compiles nothing.
_BLOCK = 1024


def in_blocks(*arrays: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """Blocks of rows. The last is filled up with real rows, but its last array with zeros."""
    for start in range(0, len(arrays[0]), _BLOCK):
        rows = np.arange(start, start + _BLOCK)
        block = [array.take(rows, axis=0, mode="clip") for array in arrays]
        if len(block) > 1:
            block[-1][rows >= len(arrays[0])] = 0
        yield tuple(block)


def parameter_values(trace: dict[str, Any]) -> Params:
    """The value of each parameter and latent variable in a NumPyro trace."""
    return {
        name: site["value"]
        for name, site in trace.items()
        if site["type"] == "param" or (site["type"] == "sample" and not site["is_observed"])
    }


@dataclass(frozen=True)
class HeadFunction:
    """`head` for a given size. Equal heads compare equal, so compiled kernels are reused."""

    head: Head
    n_topics: int
    n_classes: int
    response: Response = Categorical()  # noqa: RUF009

    def program(self, assignment: Array) -> Any:
        """The sub-program, with the sites of both parts. It returns the target's distribution."""
        return self.response(self.response.scores(self.head, assignment, self.n_classes))

    @exclusive
    def __call__(self, params: Params, assignment: Array) -> Array:
        """The scores, documents x scores."""
        with handlers.block(), handlers.substitute(data=params):
            return self.response.scores(self.head, assignment, self.n_classes)

    def on_host(self, params: Params, assignment: np.ndarray) -> np.ndarray:
        """The scores of any number of documents."""
        blocks = [_scores(self, params, block) for (block,) in in_blocks(assignment)]
        return np.concatenate(jax.device_get(blocks))[: len(assignment)]

    @exclusive
    def log_likelihood(self, params: Params, scores: Any, target: Any) -> Any:
        """log p(target | scores) for each document."""
        with handlers.block(), handlers.substitute(data=params):
            return self.response.log_likelihood(scores, target)

    def means(self, params: Params, scores: np.ndarray) -> np.ndarray:
        """The mean of the targets of any number of documents."""
        blocks = [_means(self, params, block) for (block,) in in_blocks(scores.astype("f4"))]
        return np.concatenate(jax.device_get(blocks), dtype=np.float64)[: len(scores)]

    @property
    def scores_classes(self) -> bool:
        """Whether the head's own columns are the classes' logits."""
        return type(self.response) is Categorical

    @property
    def starts_fitted(self) -> bool:
        """Whether `initial` follows the classes so well that it needs no optimiser."""
        return self.scores_classes and isinstance(self.head, SoftmaxHead)

    @exclusive
    def log_prior(self, params: Params) -> Array:
        """The log density of the head's latent variables."""
        return jnp.asarray(log_density(self.program, self._arguments(), {}, params)[0], "float32")

    @exclusive
    def prior_energy(self, free: Params) -> Array:
        """Minus the log prior of the unconstrained values, with the Jacobian of any constraint."""
        # NumPyro's potential would take a `numpyro.param` as it stands, without its constraint.
        points = {name for name, site in self.sites().items() if site["type"] == "param"}
        given = {name: value for name, value in self.constrain(free).items() if name in points}
        latent = {name: value for name, value in free.items() if name not in points}
        head = handlers.substitute(self.program, given)
        return jnp.asarray(potential_energy(head, self._arguments(), {}, latent), "float32")

    @exclusive
    def constrain(self, free: Params) -> Params:
        """Parameters from the unconstrained values that an optimiser moves."""
        return constrain_fn(self.program, self._arguments(), {}, free)

    @exclusive
    def unconstrain(self, params: Params) -> Params:
        """The inverse of `constrain`."""
        return unconstrain_fn(self.program, self._arguments(), {}, params)

    def initial(self, rng: np.random.Generator, assignment: Any, labels: np.ndarray) -> Params:
        """A start for each parameter, given some labelled documents, as NumPy arrays."""
        if self.scores_classes and isinstance(self.head, StartsFromClasses):
            params = self.head.initial_values(rng, assignment, labels, self.n_classes)
        else:
            params = _small_random_values(self, rng.integers(2**31, dtype=np.int32))
        return {name: np.asarray(value, np.float32) for name, value in params.items()}

    @exclusive
    def sites(self, given: Params | None = None) -> dict[str, Any]:
        """The head's NumPyro trace. Sites that are not `given` take arbitrary values."""
        seeded = handlers.seed(handlers.substitute(self.program, given or {}), 0)
        return handlers.trace(seeded).get_trace(*self._arguments())

    def shapes(self) -> Params:
        """The shape and type of each parameter, found without compiling."""
        return jax.eval_shape(lambda: parameter_values(self.sites()))

    @exclusive
    def check(
        self,
        role: str = "head",
        like: str = "SoftmaxHead",
        given: str = "assignment",
        each: str = "classes",
    ) -> None:
        """Trace the head, without compiling it, to see that it gives one logit for each class."""
        if not callable(self.head) or isinstance(self.head, type):
            raise TypeError(
                f"{role} must be an instance such as topyro.{like}(), or a function "
                f"({given}, n_{each}) -> logits, not {self.head!r}."
            )
        if type(self.head).__hash__ is None:
            raise TypeError(f"{role} must be hashable: make it a frozen dataclass or a function.")
        shape = jax.eval_shape(
            lambda: handlers.seed(self.head, 0)(*self._arguments(), self.n_classes)
        ).shape
        if shape != (2, self.n_classes):
            raise ValueError(
                f"For 2 documents and {self.n_classes} {each} the {role} returned shape {shape}. "
                f"It must return logits of shape documents x {each}."
            )
        jax.eval_shape(self._check_response)

    def _check_response(self) -> None:
        found = handlers.seed(self.program, 0)(*self._arguments())
        shape = found.batch_shape if isinstance(found, Distribution) else None
        if shape is None or shape[:1] != (2,) or shape == (2, 1):
            raise ValueError(
                "The response must return a NumPyro distribution with an entry for each document, "
                f"but for 2 documents it returned {found if shape is None else shape}. Its "
                "scores are documents x 1, so take scores[:, 0]."
            )

    def _arguments(self) -> tuple[Array]:
        return (jnp.full((2, self.n_topics), 1 / self.n_topics, "float32"),)


_scores = jax.jit(HeadFunction.__call__, static_argnums=0)


@partial(jax.jit, static_argnums=0)
@exclusive
def _means(function: HeadFunction, params: Params, scores: Array) -> Array:
    return handlers.block(handlers.substitute(function.response, params))(scores).mean


@partial(jax.jit, static_argnums=0)
@exclusive
def _small_random_values(function: HeadFunction, seed: Array) -> Params:
    seeded = handlers.seed(function.program, jax.random.key(seed))
    started = handlers.substitute(seeded, substitute_fn=init_to_uniform(radius=0.1))
    return parameter_values(handlers.trace(started).get_trace(*function._arguments()))
