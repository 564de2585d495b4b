"""What can be told of a user's program before it is fitted, from one run on the documents."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro import handlers
from numpyro.distributions import constraints
from numpyro.infer import init_to_uniform
from scipy import sparse

from topyro.corpus.batches import Batch, as_batch
from topyro.corpus.documents import Corpus
from topyro.exceptions import ProgramWarning, warn
from topyro.models.model import Model
from topyro.models.parts.part import exclusive
from topyro.models.programs import generative
from topyro.models.programs.plates import run_own

Site = dict[str, Any]

_MOST_DOCUMENTS = 2000
# Any other support may move with a parameter, so that a value outside it now proves nothing.
_FIXED_SUPPORTS = {
    "whole numbers from 0": constraints.nonnegative_integer,
    "0 or 1": constraints.boolean,
    "positive numbers": constraints.positive,
    "numbers from 0 to 1": constraints.unit_interval,
}


def check_program(model: Model, program: Callable[..., Any], corpus: Corpus) -> None:
    """Refuse observations that cannot occur, and warn of a "y" that prediction does not follow."""
    some = corpus.take(np.arange(0, len(corpus), -(-len(corpus) // _MOST_DOCUMENTS)))
    # A document's sites read its words through z-bar, so one entry can stand for them all.
    one_entry = sparse.csr_array(some.lengths[:, None].astype(np.float32))
    batch = as_batch(replace(some, counts=one_entry))
    observed, is_built_in = jax.device_get(jax.jit(partial(_run, model, program))(batch))
    for (name, support), (values, allowed) in observed.items():
        if not allowed.all():
            raise ValueError(
                f"The program's {name!r} takes {support}, but it observes "
                f"{values[~allowed][0]:g}. batch.covariates is centred and scaled, and "
                "batch.column(name) has a covariate as you gave it, with the average where it "
                "is missing."
            )
    if not is_built_in:
        warn(
            "The program does not give the target the likelihood of the model's head and response. "
            "predict, score and the labels' log likelihood use those alone, so they will not be "
            "this program's. Change head= or response=, or fit LDA with the target as one more "
            "column of covariates=.",
            ProgramWarning,
        )


@exclusive
def _run(model: Model, program: Callable[..., Any], batch: Batch) -> tuple[dict, Array]:
    """The observations, whether each can occur, and whether the target's density is built in."""
    own = _trace(partial(run_own, program), model, batch, {})
    observed = {}
    for name, site in own.items():
        plates = [plate.name for plate in site["cond_indep_stack"]]
        if site["is_observed"] and plates == ["documents"] and not site["fn"].event_dim:
            for words, support in _FIXED_SUPPORTS.items():
                if site["fn"].support is support:
                    values = jnp.broadcast_to(site["value"], site["fn"].batch_shape)
                    # A masked value adds nothing to the density, whatever it is.
                    allowed = support(values) | (site["fn"].log_prob(values) == 0)
                    observed[name, words] = values, allowed
    if not model.outcome.shapes:
        return observed, jnp.array(True)
    latent = {name: site["value"] for name, site in own.items() if not site["is_observed"]}
    built_in = _trace(generative.program, model, batch, latent)["y"]
    expected = built_in["fn"].log_prob(built_in["value"])
    found = own["y"]["fn"].log_prob(own["y"]["value"]) if "y" in own else jnp.zeros(0)
    if found.shape != expected.shape:
        return observed, jnp.array(False)
    return observed, jnp.allclose(found, expected, rtol=1e-3, atol=1e-4, equal_nan=True)


def _trace(program: Callable, model: Model, batch: Batch, given: Site) -> dict[str, Site]:
    """The sample sites, at the `given` values or else at arbitrary ones that are quick to draw."""

    def value(site: Site) -> Any:
        if site["type"] != "sample" or site["is_observed"]:
            return None
        fn = site["fn"]
        if site["name"] in given and jnp.shape(given[site["name"]]) == fn.shape():
            return given[site["name"]]
        if site["name"] == "z":
            return jnp.broadcast_to(jax.nn.softmax(jnp.linspace(0, 1, fn.shape()[-1])), fn.shape())
        if fn.support.is_discrete or site["name"] in ("topics", "theta", "u"):
            return fn.support.feasible_like(jnp.zeros(fn.shape(), "float32"))
        return init_to_uniform(site, radius=0.5)

    with handlers.block():
        running = handlers.substitute(handlers.seed(program, 0), substitute_fn=value)
        sites = handlers.trace(running).get_trace(model, batch)
    return {name: site for name, site in sites.items() if site["type"] == "sample"}
