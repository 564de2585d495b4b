"""A head as a pure function of its parameters, which kernels and optimisers can use."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro import handlers
from numpyro.infer import init_to_uniform
from numpyro.infer.util import constrain_fn, log_density, potential_energy, unconstrain_fn

from topyro.models.heads.linear import Head
from topyro.models.tracing import exclusive

Params = dict[str, Any]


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

    @exclusive
    def __call__(self, params: Params, assignment: Array) -> Array:
        """The logits, documents x classes."""
        return handlers.block(handlers.substitute(self.head, params))(assignment, self.n_classes)

    @exclusive
    def log_prior(self, params: Params) -> Array:
        """The log density of the head's latent variables."""
        return jnp.asarray(log_density(self.head, self._arguments(), {}, params)[0], "float32")

    @exclusive
    def prior_energy(self, free: Params) -> Array:
        """Minus the log prior of the unconstrained values, with the Jacobian of any constraint."""
        # NumPyro's potential would take a `numpyro.param` as it stands, without its constraint.
        points = {name for name, site in self.sites().items() if site["type"] == "param"}
        given = {name: value for name, value in self.constrain(free).items() if name in points}
        latent = {name: value for name, value in free.items() if name not in points}
        head = handlers.substitute(self.head, given)
        return jnp.asarray(potential_energy(head, self._arguments(), {}, latent), "float32")

    @exclusive
    def constrain(self, free: Params) -> Params:
        """Parameters from the unconstrained values that an optimiser moves."""
        return constrain_fn(self.head, self._arguments(), {}, free)

    @exclusive
    def unconstrain(self, params: Params) -> Params:
        """The inverse of `constrain`."""
        return unconstrain_fn(self.head, self._arguments(), {}, params)

    def initial(self, rng: np.random.Generator, assignment: Any, labels: np.ndarray) -> Params:
        """A start for each parameter, given some labelled documents, as NumPy arrays."""
        if hasattr(self.head, "initial_values"):
            params = self.head.initial_values(rng, assignment, labels, self.n_classes)
        else:
            params = _small_random_values(self, rng.integers(2**31, dtype=np.int32))
        return {name: np.asarray(value, np.float32) for name, value in params.items()}

    @exclusive
    def sites(self, given: Params | None = None) -> dict[str, Any]:
        """The head's NumPyro trace. Sites that are not `given` take arbitrary values."""
        seeded = handlers.seed(handlers.substitute(self.head, given or {}), 0)
        return handlers.trace(seeded).get_trace(*self._arguments())

    def shapes(self) -> Params:
        """The shape and type of each parameter, found without compiling."""
        return jax.eval_shape(lambda: parameter_values(self.sites()))

    @exclusive
    def check(self) -> None:
        """Trace the head, without compiling it, to see that it gives one logit for each class."""
        if not callable(self.head) or isinstance(self.head, type):
            raise TypeError(
                "head must be an instance such as topyro.SoftmaxHead(), or a function "
                f"(assignment, n_classes) -> logits, not {self.head!r}."
            )
        if type(self.head).__hash__ is None:
            raise TypeError("head must be hashable: make it a frozen dataclass or a function.")
        shape = jax.eval_shape(lambda: handlers.seed(self.head, 0)(*self._arguments())).shape
        if shape != (2, self.n_classes):
            raise ValueError(
                f"For 2 documents and {self.n_classes} classes the head returned shape {shape}. "
                "It must return logits of shape documents x classes."
            )

    def _arguments(self) -> tuple[Array, int]:
        return jnp.full((2, self.n_topics), 1 / self.n_topics, "float32"), self.n_classes


@partial(jax.jit, static_argnums=0)
@exclusive
def _small_random_values(function: HeadFunction, seed: Array) -> Params:
    seeded = handlers.seed(function.head, jax.random.key(seed))
    started = handlers.substitute(seeded, substitute_fn=init_to_uniform(radius=0.1))
    return parameter_values(handlers.trace(started).get_trace(*function._arguments()))
