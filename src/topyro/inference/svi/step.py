"""One step of stochastic variational inference, on any program and guide.

A table of Dirichlet rows, such as the topics, takes the natural-gradient step of Hoffman et al.
(2013): towards its prior plus the batch's expected counts. Those counts are the ELBO's gradient in
the log of the table, so they too come from the program. Every other parameter is left to optax.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array
from numpyro import handlers
from numpyro.distributions import constraints
from numpyro.distributions.transforms import Transform, biject_to
from numpyro.infer import Trace_ELBO
from numpyro.primitives import Messenger

from topyro.corpus.batches import Batch
from topyro.models.model import Model
from topyro.models.parts.part import Params, exclusive
from topyro.models.programs import generative, guides
from topyro.models.programs.added_sites import guide_with_added_sites
from topyro.models.programs.distributions import DirichletFactor, dirichlet_concentration
from topyro.models.programs.plates import run_own

Site = dict[str, Any]

# Adam's steps grow with a parameter's size: one head's weights reach 1, and another's 30.
_RELATIVE_ADAM = optax.chain(
    optax.scale_by_adam(b2=0.99), optax.scale_by_param_block_rms(1.0), optax.scale(-1.0)
)


class SVIState(NamedTuple):
    """The parameters, and the optimiser's memory.

    Attributes:
        tables: The concentration of each Dirichlet table, by site. The last axis comes first, so
            that a word's topics lie together.
        free: The other parameters, unconstrained.
        optimiser: The state of optax.
    """

    tables: Params
    free: Params
    optimiser: Any


class StepSizes(NamedTuple):
    """How far the tables move towards the batch's optimum, and a factor on optax's update."""

    tables: Any
    free: Any


@dataclass(frozen=True)
class Problem:
    """What a step compiles for. Equal problems share their compiled steps."""

    model: Model
    n_steps: int
    posterior: bool = False
    own_program: Callable[..., Any] | None = None
    own_guide: Callable[..., Any] | None = None
    own_optimiser: optax.GradientTransformation | None = None

    @property
    def optimiser(self) -> optax.GradientTransformation:
        """The user's optimiser, or the default one."""
        return self.own_optimiser or _RELATIVE_ADAM

    def program(self, batch: Batch) -> None:
        """Run the program."""
        if self.own_program is None:
            generative.program(self.model, batch)
        else:
            run_own(self.own_program, self.model, batch)

    def guide(self, batch: Batch) -> None:
        """Run the guide, with the pull of each site that a program of one's own adds."""
        if self.own_program is None:
            self.plain_guide(batch)
            return
        guide_with_added_sites(self.plain_guide, self.program, batch, self.posterior)

    def plain_guide(self, batch: Batch) -> None:
        """Run the guide alone, as for new documents."""
        if self.own_guide is not None:
            self.own_guide(self.model, batch)
            return
        # Under the built-in program eq. 7 cancels theta, so its slow draw would change nothing.
        with handlers.substitute(substitute_fn=_no_value if self.own_program else _mean_theta):
            guides.guide(self.model, batch, posterior=self.posterior, n_steps=self.n_steps)

    def traces(self, batch: Batch) -> tuple[dict[str, Site], dict[str, Site]]:
        """The guide's trace, and the program's at the guide's values."""
        guide = handlers.trace(self.guide).get_trace(batch)
        return guide, handlers.trace(handlers.replay(self.program, guide)).get_trace(batch)


def at_state(state: SVIState) -> Messenger:
    """A handler that gives each parameter its value in `state`."""
    tables = {f"{name}_concentration": table for name, table in state.tables.items()}

    def value(site: Site) -> Array | None:
        if site["type"] != "param":
            return None
        if site["name"] in tables:
            return jnp.moveaxis(tables[site["name"]], 0, -1)
        return _to_support(site)(state.free[site["name"]])

    return handlers.substitute(substitute_fn=value)


@partial(jax.jit, static_argnums=0)
@exclusive
def initial_state(problem: Problem, batch: Batch, starts: Params, seed: Array) -> SVIState:
    """The state in which parameters have their values in `starts`, or else their own first ones."""

    def start(site: Site) -> Array | None:
        return starts.get(site["name"]) if site["type"] == "param" else None

    with handlers.seed(rng_seed=jax.random.key(seed)), handlers.substitute(substitute_fn=start):
        guide, program = problem.traces(batch)
    _check_sites(guide, program, built_in=problem.own_guide is None)
    params = {name: site for name, site in (program | guide).items() if site["type"] == "param"}
    tables = {
        name: jnp.moveaxis(params.pop(f"{name}_concentration")["value"], -1, 0)
        for name, site in guide.items()
        if isinstance(site.get("fn"), DirichletFactor)
        and dirichlet_concentration(program.get(name, {}).get("fn")) is not None
    }
    free = {name: _to_support(site).inv(site["value"]) for name, site in params.items()}
    tables, free = jax.tree.map(lambda array: jnp.asarray(array, "float32"), (tables, free))
    return SVIState(tables, free, problem.optimiser.init(free))


@partial(jax.jit, static_argnums=0, donate_argnums=1)
@exclusive
def svi_step(
    problem: Problem, state: SVIState, batch: Batch, sizes: StepSizes, n_tokens: Array, seed: Array
) -> tuple[SVIState, Array]:
    """Step on `batch`, whose weights scale it up to the corpus of `n_tokens`.

    Also returns the ELBO per token, without the tables' own prior and entropy.
    """

    def loss(gains: Params, free: Params) -> tuple[Any, Params]:
        probe = _Probe(problem.program, gains)
        with at_state(state._replace(free=free)):
            terms: Any = Trace_ELBO(sum_sites=False).loss(
                jax.random.key(seed), {}, probe, problem.guide, batch
            )
        return sum(terms[name] for name in sorted(terms.keys() - gains.keys())), probe.priors

    ones = jax.tree.map(jnp.ones_like, state.tables)
    (value, priors), slopes = jax.value_and_grad(loss, (0, 1), has_aux=True)(ones, state.free)
    tables = {
        name: (1 - sizes.tables) * table
        + sizes.tables * (priors[name] + jnp.maximum(-slopes[0][name], 0))
        for name, table in state.tables.items()
    }
    gradient = jax.tree.map(lambda slope: slope / n_tokens, slopes[1])
    updates, memory = problem.optimiser.update(gradient, state.optimiser, state.free)
    free = jax.tree.map(lambda old, update: old + sizes.free * update, state.free, updates)
    return SVIState(tables, free, memory), -value / n_tokens


class _Probe(Messenger):
    """Multiplies each table, as the program uses it, by a gain of 1, and notes its prior.

    The gradient in the gain is the gradient in the log of the table.
    """

    def __init__(self, program: Callable[..., Any], gains: Params) -> None:
        super().__init__(program)
        self.gains = gains
        self.priors: Params = {}

    def postprocess_message(self, msg: Site) -> None:
        if msg["type"] == "sample" and msg["name"] in self.gains:
            prior: Any = dirichlet_concentration(msg["fn"])
            prior = jnp.broadcast_to(prior, msg["value"].shape)
            self.priors[msg["name"]] = jnp.moveaxis(prior, -1, 0)
            msg["value"] = msg["value"] * jnp.moveaxis(self.gains[msg["name"]], 0, -1)


def _check_sites(guide: dict[str, Site], program: dict[str, Site], built_in: bool) -> None:
    if built_in and "theta" in program and dirichlet_concentration(program["theta"]["fn"]) is None:
        raise ValueError(
            "The built-in guide cannot honour the site 'theta', whose prior is not a Dirichlet. "
            "Pass SVI a guide= of your own."
        )
    for name, site in program.items():
        if site["type"] == "sample" and not site["is_observed"] and name not in guide:
            raise ValueError(
                f"The program samples {name!r}, but the guide does not. Pass SVI a guide= that "
                "has a site for each latent variable of a document or a token."
            )
    if "topics" not in program:
        raise ValueError(
            "The program has no site 'topics'. Use topyro.models.sample_topics, or record a table "
            "of topics x words with numpyro.deterministic('topics', ...)."
        )


def _to_support(site: Site) -> Transform:
    return biject_to(site["kwargs"].get("constraint", constraints.real))


def _mean_theta(site: Site) -> Array | None:
    return site["fn"].mean if site["type"] == "sample" and site["name"] == "theta" else None


def _no_value(site: Site) -> None:
    return None
