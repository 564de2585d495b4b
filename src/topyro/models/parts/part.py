"""What the four parts share: their NumPyro sites as pure functions, and what they cannot do."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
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

from topyro import compiling
from topyro.corpus.documents import Corpus
from topyro.corpus.padding import in_blocks, padded_size
from topyro.models.parts.hamiltonian import Leapfrog, draw_sites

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


# What needs the collapsed sweeps, and so the conjugate parts of the papers' models.
CONJUGATE_ONLY = (Operation.SAMPLE_GRADIENT,)


class Limit(NamedTuple):
    """Something in a part, the operations that it lacks, and why."""

    name: str
    reason: str
    lacks: tuple[Operation, ...]


class Assigned(NamedTuple):
    """What one draw of the tokens' topics gives the parts.

    Attributes:
        corpus: The documents, each of weight 1.
        topic_counts: Documents x len(theta).
        label_weight: How many times a target counts, or "length".
        words: Tokens of each of the emissions' entries and each word topic.
        passages: The same for each row of the passages' vectors.
        transitions: Tokens in each cell of a dense T.
    """

    corpus: Corpus
    topic_counts: np.ndarray
    label_weight: float | str
    words: Any = None
    passages: Any = None
    transitions: Any = None

    @property
    def lengths(self) -> np.ndarray:
        """Each document's tokens, with those that its passages are."""
        return self.topic_counts.sum(axis=1)

    @property
    def copies(self) -> np.ndarray:
        """How many times each document's target counts."""
        weight: Any = self.lengths if self.label_weight == "length" else self.label_weight
        return (self.corpus.labelled & (self.lengths > 0)).astype(np.float32) * weight


class Drawn(NamedTuple):
    """Where one chain has a part.

    Attributes:
        params: Its parameters.
        documents: Its variables that have a row for each document, if it draws any.
        leapfrog: How its trajectories are tuned, if it takes any.
        diverging: Whether the last one diverged.
    """

    params: Params
    documents: Any = None
    leapfrog: Leapfrog | None = None
    diverging: bool = False

    def setting(self, values: Params) -> Self:
        """With these values among its parameters."""
        return self._replace(params=self.params | values)


def name_of(piece: object) -> str:
    """What a message calls a function or an instance."""
    return getattr(piece, "__name__", type(piece).__name__)


class Part:
    """The base of every part, which is a frozen dataclass that holds sizes but no parameters.

    A part is a pytree without leaves, so equal parts share compiled code. A subclass declares its
    global sites in `declare`, and gets their prior, an update by gradient and a draw from here.
    """

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_static(cls)

    def limits(self) -> list[Limit]:
        """What this part cannot do."""
        return []

    @property
    def collapses(self) -> bool:
        """Whether the collapsed sweeps of the papers' models cover it."""
        return not self.shapes

    def declare(self) -> Any:
        """Run the part's global NumPyro sites, on an example of its input."""

    def row_log_likelihood(self, params: Params, rows: Any) -> Array:
        """The terms of the bound that hold the sites, for each document. `ascend` raises them."""
        raise NotImplementedError

    @cached_property
    def shapes(self) -> Params:
        """The shape and type of each site, found without compiling."""
        return jax.eval_shape(lambda: parameter_values(self.trace()))

    @property
    def without_prior(self) -> list[str]:
        """The sites that are declared by `numpyro.param`."""

        def points() -> Params:
            return {name: 0 for name, site in self.trace().items() if site["type"] == "param"}

        return list(jax.eval_shape(points))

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

    def evidence(self, last: Drawn, given: Assigned) -> tuple[Any, np.ndarray]:
        """The rows of `row_log_likelihood` under a draw of the topics, and their weights."""
        raise NotImplementedError

    def conditional(self, last: Drawn, given: Assigned) -> "Conditional":
        """The density of the sites. Rows of weight 0 fill it up to one of a few sizes."""
        rows, weights = self.evidence(last, given)
        places = np.arange(padded_size(len(weights)))
        take = partial(np.take, indices=places, axis=0, mode="clip")
        weights = (take(weights) * (places < len(weights))).astype(np.float32)
        return Conditional(self, last.params, jax.tree.map(take, rows), weights)

    def term_in_shares(self, last: Drawn, given: Assigned) -> "Conditional | None":
        """What a token's move must weigh, if the part reads z-bar. Its rows begin with that."""
        return None

    def first_draw(self, rng: np.random.Generator, known: Params) -> Drawn:
        """Where a chain starts: at the `known` parameters, and near 0 for the other sites."""
        return Drawn(known if self.shapes.keys() <= known.keys() else self.near_zero(rng) | known)

    def start_from(self, rng: np.random.Generator, first: Drawn, given: Assigned) -> Drawn:
        """`first_draw` once the tokens have topics, for a part that an optimiser can then place."""
        return first

    def draw(self, rng: np.random.Generator, last: Drawn, given: Assigned, adapt: bool) -> Drawn:
        """A move that keeps the part's conditional, by HMC. Only a burn-in may `adapt` it."""
        if not self.shapes:
            return last
        density = jax.device_put(self.conditional(last, given))
        sites, leapfrog, diverging = draw_sites(rng, density, last.leapfrog, adapt)
        return last.setting(sites)._replace(leapfrog=leapfrog, diverging=diverging)

    def log_joint(self, last: Drawn, given: Assigned) -> float:
        """The part's terms of the log joint, with whatever is conjugate integrated out."""
        return float(_log_joint(self.conditional(last, given))) if self.shapes else 0.0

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


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Conditional:
    """A part's log prior, plus the weighted log likelihood of some rows."""

    part: Part
    params: Params
    rows: Any
    weights: Any

    @property
    def sites(self) -> Params:
        """Those of `params` that the part declares."""
        return {name: self.params[name] for name in self.part.shapes}

    def log_likelihoods(self, sites: Params) -> Array:
        """Of each row, with these values in place of the present ones."""
        found = self.part.row_log_likelihood(self.params | sites, self.rows)
        return jnp.where(self.weights > 0, self.weights * found, 0).astype("float32")

    def unconstrained(self) -> Params:
        """The present sites, as a trajectory moves them."""
        return self.part.unconstrain(self.sites)

    def constrained(self, free: Params) -> Params:
        """The sites at `free`."""
        return self.part.constrain(free)

    def energy(self, free: Params) -> Array:
        """Each row counts from its present value, as float32 would round their plain sum away."""
        gains = self.log_likelihoods(self.constrained(free)) - self.log_likelihoods({})
        return self.part.prior_energy(free) - gains.sum()

    def of_documents(self, documents: Array) -> Callable[[Array], Array]:
        """The log likelihoods of some rows, as a function of the z-bar that they begin with."""
        rest, weights = jax.tree.map(lambda rows: rows[documents], (self.rows[1:], self.weights))
        return lambda shares: Conditional(
            self.part, self.params, (shares, *rest), weights
        ).log_likelihoods({})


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
def _log_joint(density: Conditional) -> Array:
    return density.part.log_prior(density.sites) + density.log_likelihoods({}).sum()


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


@compiling.program()
def _rows_loss(part: Part, params: Params, free: Array, rows: Any, weights: Array) -> Array:
    def loss(free: Array) -> Array:
        sites = _unflatten(part, {name: params[name] for name in part.shapes}, free)
        return -(weights * part.row_log_likelihood(params | sites, rows)).sum()

    return ravel_pytree(jax.value_and_grad(loss)(free))[0]


@compiling.program()
def _prior_loss(part: Part, like: Params, free: Array) -> Array:
    def loss(free: Array) -> Array:
        return -part.log_prior(_unflatten(part, like, free))

    return ravel_pytree(jax.value_and_grad(loss)(free))[0]
