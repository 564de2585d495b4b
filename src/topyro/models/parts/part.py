"""What the four parts share: their NumPyro sites as pure functions, and what they cannot do."""

import threading
from collections.abc import Callable
from enum import Enum
from functools import cached_property, partial, wraps
from typing import Any, NamedTuple, ParamSpec, Self, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
import scipy
from jax import Array
from jax.flatten_util import ravel_pytree
from numpyro import handlers
from numpyro.infer import init_to_uniform
from numpyro.infer.util import constrain_fn, log_density, potential_energy, unconstrain_fn

from topyro.corpus.padding import in_blocks

Params = dict[str, Any]
# The sum of some values over the processes that each hold a share of the documents.
Total = Callable[[Any], Any]
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_STACK_LOCK = threading.RLock()


def exclusive(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """One thread at a time in NumPyro, whose handlers share a global stack.

    Under `jax.jit` it waits only while tracing.
    """

    @wraps(function)
    def locked(*args: Arguments.args, **options: Arguments.kwargs) -> Result:
        with _STACK_LOCK:
            return function(*args, **options)

    return locked


def one_process(values: Any) -> Any:
    """The `Total` where one process has every document."""
    return values


def parameter_values(trace: dict[str, Any]) -> Params:
    """The value of each parameter and latent variable in a NumPyro trace."""
    return {
        name: site["value"]
        for name, site in trace.items()
        if site["type"] == "param" or (site["type"] == "sample" and not site["is_observed"])
    }


class Parameters(NamedTuple):
    """A model's parameters as one pytree, with a branch of named arrays for each part."""

    proportions: Params
    assignment: Params
    emissions: Params
    outcome: Params

    def map(self, function: Callable[[str, Any], Any]) -> Self:
        """`function(name, value)` in place of each value. A result of None leaves it out."""
        mapped = ({name: function(name, v) for name, v in branch.items()} for branch in self)
        return type(self)(
            *({k: v for k, v in branch.items() if v is not None} for branch in mapped)
        )

    def updated(self, other: "Parameters") -> Self:
        """With the values that `other` has."""
        return type(self)(*(mine | theirs for mine, theirs in zip(self, other, strict=True)))

    def setting(self, **branches: Params) -> Self:
        """With these values added to their branches."""
        return self._replace(**{name: getattr(self, name) | new for name, new in branches.items()})


class Operation(Enum):
    """What may be asked of a part. The value is what asks for it."""

    MAXIMISE = "VariationalEM"
    DESCEND = "PredictionConstrained"
    DRAW = "Gibbs"
    SAMPLE_GRADIENT = "MonteCarloEM"
    PROGRAM = "SVI"
    MARGINALISE = "NUTS"
    STREAM = "partial_fit"
    DISTRIBUTE = "several processes"


# What only the collapsed, conjugate model has.
CONJUGATE_ONLY = (
    Operation.DRAW,
    Operation.SAMPLE_GRADIENT,
    Operation.MARGINALISE,
    Operation.STREAM,
)


class Limit(NamedTuple):
    """Something in a part, the operations that it lacks, and why."""

    name: str
    reason: str
    lacks: tuple[Operation, ...]


def name_of(piece: object) -> str:
    """What a message calls a function or an instance."""
    return getattr(piece, "__name__", type(piece).__name__)


class Part:
    """The base of every part, which is a frozen dataclass that holds sizes but no parameters.

    A part is a pytree without leaves, so equal parts share compiled code. A subclass declares its
    global sites in `declare`, and gets their prior and an update by gradient from here.
    """

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_static(cls)

    def limits(self) -> list[Limit]:
        """What this part cannot do."""
        return []

    def declare(self) -> Any:
        """Run the part's global NumPyro sites, on an example of its input."""

    def row_log_likelihood(self, params: Params, rows: Any) -> Array:
        """The terms of the bound that hold the sites, for each document. `ascend` raises them."""
        raise NotImplementedError

    @cached_property
    def shapes(self) -> Params:
        """The shape and type of each site, found without compiling."""
        return jax.eval_shape(lambda: parameter_values(self.trace()))

    @exclusive
    def trace(self, given: Params | None = None) -> dict[str, Any]:
        """The NumPyro trace. Sites that are not `given` take arbitrary values."""
        seeded = handlers.seed(handlers.substitute(self.declare, given or {}), 0)
        with handlers.block():
            return handlers.trace(seeded).get_trace()

    def values_in(self, program: dict[str, Any]) -> Params:
        """This part's branch of the parameters, from the trace of a whole program."""
        return parameter_values(self.trace(parameter_values(program)))

    @exclusive
    def log_prior(self, sites: Params) -> Array:
        """The log density of the sites."""
        return jnp.asarray(log_density(self.declare, (), {}, sites)[0], "float32")

    @exclusive
    def prior_energy(self, free: Params) -> Array:
        """Minus the log prior of the unconstrained values, with the Jacobian of any constraint."""
        # NumPyro's potential would take a `numpyro.param` as it stands, without its constraint.
        points = {name for name, site in self.trace().items() if site["type"] == "param"}
        given = {name: value for name, value in self.constrain(free).items() if name in points}
        latent = {name: value for name, value in free.items() if name not in points}
        program = handlers.substitute(self.declare, given)
        return jnp.asarray(potential_energy(program, (), {}, latent), "float32")

    @exclusive
    def constrain(self, free: Params) -> Params:
        """The sites, from the unconstrained values that an optimiser moves."""
        return constrain_fn(self.declare, (), {}, free)

    @exclusive
    def unconstrain(self, sites: Params) -> Params:
        """The inverse of `constrain`."""
        return unconstrain_fn(self.declare, (), {}, sites)

    def constrained(self, free: Params) -> Params:
        """`constrain` on the host."""
        return jax.device_get(_constrain(self, free)) if free else {}

    def unconstrained(self, sites: Params) -> Params:
        """`unconstrain` on the host."""
        return jax.device_get(_unconstrain(self, sites)) if sites else {}

    def zeros(self) -> Params:
        """The unconstrained values, all 0."""
        shapes = _unconstrain.eval_shape(self, self.shapes)
        return jax.tree.map(lambda site: np.zeros(site.shape, np.float32), shapes)

    def near_zero(self, rng: np.random.Generator) -> Params:
        """The sites at small random unconstrained values."""
        if not self.shapes:
            return {}
        return jax.device_get(_near_zero(self, rng.integers(2**31, dtype=np.int32)))

    def ascend(
        self,
        params: Params,
        rows: Any,
        weights: np.ndarray,
        max_iter: int,
        total: Total = one_process,
    ) -> Params:
        """`params` after L-BFGS has raised the rows' weighted log likelihood plus the log prior."""
        if not self.shapes:
            return params
        sites = {name: params[name] for name in self.shapes}
        blocks = jax.device_put(list(in_blocks(rows, weights)))
        scale = max(float(total(weights.sum(dtype=np.float64))), 1e-30)

        def loss(free: np.ndarray) -> tuple[float, np.ndarray]:
            free = free.astype(np.float32)
            terms = [_rows_loss(self, params, free, *block) for block in blocks]
            summed = total(np.sum([np.zeros(len(free) + 1), *jax.device_get(terms)], axis=0))
            summed = (summed + np.asarray(_prior_loss(self, sites, free))) / scale
            return summed[0], summed[1:]

        start = np.asarray(_flatten(self, sites), np.float64)
        found = scipy.optimize.minimize(
            loss, start, jac=True, method="L-BFGS-B", options={"maxiter": max_iter}
        )
        return params | jax.device_get(_unflatten(self, sites, found.x.astype(np.float32)))


@exclusive
def check_scores(piece: Any, role: str, like: str, n_inputs: int, n_scores: int, each: str) -> None:
    """Trace a head or a prevalence, without compiling it, to see that it gives enough columns."""
    if not callable(piece) or isinstance(piece, type):
        raise TypeError(
            f"{role} must be an instance such as topyro.{like}(), or a function "
            f"(inputs, n_{each}) -> logits, not {piece!r}."
        )
    if type(piece).__hash__ is None:
        raise TypeError(f"{role} must be hashable: make it a frozen dataclass or a function.")
    shape = jax.eval_shape(lambda: handlers.seed(piece, 0)(example(n_inputs), n_scores)).shape
    if shape != (2, n_scores):
        raise ValueError(
            f"For 2 documents and {n_scores} {each} the {role} returned shape {shape}. "
            f"It must return logits of shape documents x {each}."
        )


def example(n_columns: int) -> Array:
    """Two documents, on which a sub-program is traced."""
    return jnp.full((2, n_columns), 1 / max(n_columns, 1), "float32")


@jax.jit
def _constrain(part: Part, free: Params) -> Params:
    return part.constrain(free)


@jax.jit
def _unconstrain(part: Part, sites: Params) -> Params:
    return part.unconstrain(sites)


@jax.jit
@exclusive
def _near_zero(part: Part, seed: Array) -> Params:
    seeded = handlers.seed(part.declare, jax.random.key(seed))
    started = handlers.substitute(seeded, substitute_fn=partial(init_to_uniform, radius=0.1))
    values = parameter_values(handlers.trace(started).get_trace())
    return jax.tree.map(lambda value: jnp.asarray(value, "float32"), values)


@jax.jit
def _flatten(part: Part, sites: Params) -> Array:
    return ravel_pytree(part.unconstrain(sites))[0]


@jax.jit
def _unflatten(part: Part, like: Params, free: Array) -> Params:
    return part.constrain(ravel_pytree(part.unconstrain(like))[1](free))


@jax.jit
def _rows_loss(part: Part, params: Params, free: Array, rows: Any, weights: Array) -> Array:
    def loss(free: Array) -> Array:
        sites = _unflatten(part, {name: params[name] for name in part.shapes}, free)
        return -(weights * part.row_log_likelihood(params | sites, rows)).sum()

    return ravel_pytree(jax.value_and_grad(loss)(free))[0]


@jax.jit
def _prior_loss(part: Part, like: Params, free: Array) -> Array:
    def loss(free: Array) -> Array:
        return -part.log_prior(_unflatten(part, like, free))

    return ravel_pytree(jax.value_and_grad(loss)(free))[0]
