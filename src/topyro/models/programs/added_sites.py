"""What a user's program adds to a built-in one, in the form that a guide's steps take.

The mean-field update of a token adds the gradient of the log joint in that token's assignment. For
the words it is written out. For any other site it comes from `jax.grad` of the program.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpyro
from jax import Array, lax
from numpyro import handlers
from numpyro.distributions.util import scale_and_mask
from numpyro.infer import init_to_uniform

from topyro.corpus.batches import Batch
from topyro.kernels.variational.mean_field import DirichletPrior
from topyro.models.programs.axes import is_local
from topyro.models.programs.distributions import dirichlet_concentration
from topyro.models.programs.factors import unconstrained_factor

Site = dict[str, Any]
Pull = Callable[[Array], Array]

_BUILT_IN = frozenset({"topics", "theta", "z", "u", "w"})


class Added(NamedTuple):
    """What the program that is being fitted has in place of the built-in one.

    Attributes:
        prior: That of theta, if it is a Dirichlet.
        pulls: The added sites' term in z-bar.
        label_pulls: That of its own "y", which may be changed or left out.
    """

    prior: DirichletPrior | None = None
    pulls: tuple[Pull, ...] = ()
    label_pulls: tuple[Pull, ...] | None = None


_CURRENT: ContextVar[Added] = ContextVar("added_sites", default=Added())  # noqa: B039


def current() -> Added:
    """What the program that is being fitted adds."""
    return _CURRENT.get()


def guide_with_added_sites(
    guide: Callable[[Batch], None],
    program: Callable[[Batch], None],
    batch: Batch,
    posterior: bool,
) -> None:
    """Run `guide` so that it follows all of `program`, and guide the global sites that it lacks."""
    # A first run gives the global variables' values. The same key gives the second the same ones.
    seeded = numpyro.prng_key()
    values = _values(_quiet_trace(handlers.seed(guide, seeded), batch))
    sites = _quiet_trace(_given(program, values), batch)
    for name, site in sites.items():
        if site["type"] == "param" and name not in values:
            values[name] = site["value"]
        elif _is_latent(site) and name not in values and not is_local(site):
            values[name] = numpyro.sample(name, unconstrained_factor(name, site, posterior))
    sites = _quiet_trace(_given(program, values), batch)
    prior = dirichlet_concentration(sites["theta"]["fn"]) if "theta" in sites else None
    observed = [
        name for name, site in sites.items() if site["type"] == "sample" and site["is_observed"]
    ]
    added = [name for name in observed if name not in _BUILT_IN]
    pulls = (
        (_pull(program, batch, lax.stop_gradient(values), names, prior),) if names else ()
        for names in ([name for name in added if name != "y"], ["y"] * ("y" in added))
    )
    with _following(Added(None if prior is None else DirichletPrior(prior), *pulls)):
        handlers.seed(guide, seeded)(batch)


def _pull(program: Callable, batch: Batch, values: Site, names: list[str], prior: Any) -> Pull:
    def log_likelihood(assignment: Array) -> Array:
        local = {"z": jnp.broadcast_to(assignment[batch.owner, None], values["z"].shape)}
        if prior is not None:
            gamma = lax.stop_gradient(prior) + batch.lengths[:, None] * assignment
            local["theta"] = gamma / gamma.sum(axis=1, keepdims=True)
        sites = _quiet_trace(_given(program, values | local), batch, params=False)
        terms = [
            scale_and_mask(sites[n]["fn"].log_prob(sites[n]["value"]), sites[n]["scale"])
            for n in names
        ]
        return jnp.stack([term.sum() for term in terms]).sum()

    # A document counts `weights` times, and one of its tokens moves z-bar by 1 / length.
    tokens = jnp.maximum(batch.weights * batch.lengths, 1e-6)[:, None]
    return lambda assignment: (jax.grad(log_likelihood)(assignment) / tokens).astype("float32")


def _given(program: Callable, values: Site) -> Callable:
    """`program` at `values`. A latent site that they lack takes a small value."""
    start = init_to_uniform(radius=0.1)

    def value(site: Site) -> Any:
        if site["type"] not in ("sample", "param") or site.get("is_observed"):
            return None
        return values[site["name"]] if site["name"] in values else start(site)

    return handlers.substitute(handlers.seed(program, 0), substitute_fn=value)


def _quiet_trace(function: Callable, batch: Batch, params: bool = True) -> dict[str, Any]:
    """A trace that outer handlers do not see, except to give parameters their values."""
    with handlers.block(hide_fn=lambda site: not (params and site["type"] == "param")):
        return handlers.trace(function).get_trace(batch)


def _values(sites: dict[str, Site]) -> Site:
    return {name: site["value"] for name, site in sites.items() if _is_latent(site)}


def _is_latent(site: Site) -> bool:
    return site["type"] == "sample" and not site["is_observed"]


@contextmanager
def _following(added: Added) -> Iterator[None]:
    token = _CURRENT.set(added)
    try:
        yield
    finally:
        _CURRENT.reset(token)
