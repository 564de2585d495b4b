"""A guide's factors for the variables that all documents share: topics, head and T.

Each is a point, or with `posterior=True` a distribution. A site `name` has the parameter
`name_concentration` if it is a table of Dirichlet rows, and otherwise `name_loc` and `name_scale`.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from numpyro import handlers
from numpyro.distributions import constraints
from numpyro.distributions.transforms import biject_to
from numpyro.infer import init_to_mean, init_to_uniform

from topyro.corpus.batches import Batch
from topyro.kernels.priors import priors_of
from topyro.models.heads.function import Params
from topyro.models.interface import Model
from topyro.models.programs.distributions import DirichletFactor
from topyro.models.specs import DiscModel, LogisticModel
from topyro.models.transforms import DirichletTransform

_FIRST_SCALE = 0.05


def guide_topics(model: Model, *, posterior: bool = False, simulate: bool = False) -> Any:
    """The factor of "topics". It starts from noise, which tells the topics apart."""

    def noise(key: jax.Array) -> jax.Array:
        return 0.5 + jax.random.uniform(key, (model.n_topics, model.n_words))

    return _dirichlet_rows("topics", noise, posterior, simulate)


def guide_head(model: LogisticModel, *, posterior: bool = False) -> Params:
    """The factors of the head's sites. Returns each one's value."""
    if model.head is None:
        return {}
    arguments = (jnp.full((1, model.n_topics), 1 / model.n_topics),)
    return _subprogram(
        model.head_function.program, arguments, init_to_uniform(radius=0.1), posterior
    )


def guide_prior(model: Model, batch: Batch, *, posterior: bool = False) -> Any:
    """The factors of the prevalence's sites, if there is one. Returns the documents' alpha."""
    prior, function = jnp.asarray(model.document_prior), model.prevalence_part
    if function is None:
        return prior
    values = _subprogram(
        function.program, (batch.covariates,), init_to_uniform(radius=0.1), posterior
    )
    return priors_of(model.prior_at(prior, values), jnp.asarray(batch.covariates))


def guide_transform(model: DiscModel, *, posterior: bool = False, simulate: bool = False) -> Any:
    """The factors of the transform's sites. Returns T."""
    transform, blocks = model.topic_transform, model.blocks.dense()
    if isinstance(transform, DirichletTransform):
        prior = transform.pseudo_counts(blocks).swapaxes(1, 2)
        values = {
            "transform_columns": _dirichlet_rows("transform_columns", prior, posterior, simulate)
        }
    else:
        values = _subprogram(transform, (blocks,), init_to_mean, posterior)
    return model.transform_at(values)


def _dirichlet_rows(name: str, start: Any, posterior: bool, simulate: bool) -> Any:
    concentration = numpyro.param(f"{name}_concentration", start, constraint=constraints.positive)
    kind = ("draw" if simulate else "expected") if posterior else "point"
    return numpyro.sample(name, DirichletFactor(concentration, kind))


def _subprogram(function: Callable, arguments: tuple, start: Callable, posterior: bool) -> Params:
    with handlers.block():
        started = handlers.substitute(handlers.seed(function, 0), substitute_fn=start)
        trace = handlers.trace(started).get_trace(*arguments)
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
    if not posterior:
        log_jacobian = jnp.sum(to_support.log_abs_det_jacobian(free, centre))
        return dist.Delta(centre, -log_jacobian, event_dim=jnp.ndim(centre))
    first = jnp.full(jnp.shape(free), _FIRST_SCALE)
    scale = numpyro.param(f"{name}_scale", first, constraint=constraints.positive)
    normal = dist.Normal(free, scale).to_event()
    return dist.TransformedDistribution(normal, to_support, validate_args=False)
