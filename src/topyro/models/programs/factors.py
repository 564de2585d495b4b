"""A guide's factors for the variables that all documents share: topics, head and T.

Each is a point, or with `posterior=True` a distribution. A site `name` has the parameter
`name_concentration` if it is a table of Dirichlet rows, and otherwise `name_loc` and `name_scale`.
"""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from numpyro import handlers
from numpyro.distributions import constraints
from numpyro.distributions.transforms import biject_to
from numpyro.infer import init_to_uniform

from topyro.models.programs.distributions import DirichletFactor

_FIRST_SCALE = 0.05
_NEAR_ZERO = init_to_uniform(radius=0.1)


def dirichlet_rows(name: str, start: Any, posterior: bool, simulate: bool) -> Any:
    """The factor of a table whose rows have Dirichlet priors."""
    concentration = numpyro.param(f"{name}_concentration", start, constraint=constraints.positive)
    kind = ("draw" if simulate else "expected") if posterior else "point"
    return numpyro.sample(name, DirichletFactor(concentration, kind))


def subprogram_factors(
    function: Callable[[], Any], posterior: bool, start: Callable = _NEAR_ZERO
) -> dict[str, Any]:
    """The factors of the sites that `function` declares. Returns each one's value."""
    with handlers.block():
        started = handlers.substitute(handlers.seed(function, 0), substitute_fn=start)
        trace = handlers.trace(started).get_trace()
    values = {}
    for name, site in trace.items():
        if site["type"] == "param":
            values[name] = numpyro.param(name, site["value"], **site["kwargs"])
        elif site["type"] == "sample" and not site["is_observed"]:
            values[name] = numpyro.sample(name, unconstrained_factor(name, site, posterior))
    return values


def unconstrained_factor(name: str, site: dict[str, Any], posterior: bool) -> dist.Distribution:
    """A normal, or the mode, in the coordinates in which the site is unconstrained."""
    support = site["fn"].support
    to_support = biject_to(support)
    centre: Any = numpyro.param(f"{name}_loc", site["value"], constraint=support)
    free = to_support.inv(centre)
    # The axes of a plate stay out of the event, as they do in the program.
    n_batch = len(site["fn"].batch_shape)
    if not posterior:
        log_jacobian = jnp.asarray(to_support.log_abs_det_jacobian(free, centre))
        log_jacobian = log_jacobian.sum(axis=tuple(range(n_batch, log_jacobian.ndim)))
        return dist.Delta(centre, -log_jacobian, event_dim=jnp.ndim(centre) - n_batch)
    first = jnp.full(jnp.shape(free), _FIRST_SCALE)
    scale = numpyro.param(f"{name}_scale", first, constraint=constraints.positive)
    normal = dist.Normal(free, scale).to_event(jnp.ndim(free) - n_batch)
    return dist.TransformedDistribution(normal, to_support, validate_args=False)
