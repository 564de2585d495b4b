"""What each axis of a site runs over, for the parts and for a user's program alike.

An axis that grows with the number of topics runs over topics, and likewise for the other sizes.
Any other takes the name of its plate, or that in the site's `infer={"event_dims": [...]}`.
"""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpyro import handlers

from topyro.corpus.batches import Batch
from topyro.models.model import Model
from topyro.models.parts.emissions import TopicPrior
from topyro.models.parts.part import Params, Part, exclusive

Axes = dict[str, list[str | None]]
Trace = dict[str, dict[str, Any]]

# Each size grows by a step of its own, so equal sizes are told apart.
_STEPS = {"n_topics": 1, "n_shared_topics": 1, "n_classes": 2, "n_covariates": 3, "n_words": 5}
_NAMES = {"n_topics": "topic", "n_classes": "class", "n_covariates": "covariate", "n_words": "word"}
_LOCAL_PLATES = {"documents", "rows", "entries"}


class _Site(NamedTuple):
    shape: tuple[int, ...]
    names: list[str | None]


def part_axes(part: Part, topic: str = "topic") -> Axes:
    """The axes of a part's sites. `topic` is what its `n_topics` counts."""
    if not part.shapes:
        return {}
    own = {field.name for field in fields(part)}  # type: ignore[arg-type]
    names = {size: name for size, name in (_NAMES | {"n_topics": topic}).items() if size in own}

    def described(piece: Any) -> tuple[dict[str, int], dict[str, _Site]]:
        return {name: getattr(piece, size) for size, name in names.items()}, _sites(piece.trace)

    return _compared(described(part), lambda: described(_grown(part)))


def program_axes(model: Model, program: Callable[..., Any], batch: Batch) -> Axes:
    """The axes of the sites that `program` declares beside those of `model`."""

    def described(sized: Model) -> tuple[dict[str, int], dict[str, _Site]]:
        @exclusive
        def trace() -> Trace:
            given = jax.tree.map(jnp.asarray, batch)
            if given.covariates is not None:
                wider = _widened(given.covariates, sized.n_covariates)
                given = given._replace(inputs=given.inputs | {"covariates": wider})
            if given.labels.shape[1:] == (model.n_classes,):
                given = given._replace(labels=_widened(given.labels, sized.n_classes))
            with handlers.block():
                return handlers.trace(handlers.seed(program, 0)).get_trace(sized, given)

        sizes = {name: getattr(sized, size) for size, name in _NAMES.items()}
        return {"source_topic": sized.n_source_topics} | sizes, _sites(trace)

    def grown() -> tuple[dict[str, int], dict[str, _Site]]:
        return described(_grown(model.changed(doc_topic_prior=1.0, topic_prior=TopicPrior())))

    built_in = {"topics", *(name for part in model.parts for name in part.shapes)}
    return {k: v for k, v in _compared(described(model), grown).items() if k not in built_in}


def is_local(site: dict[str, Any]) -> bool:
    """Whether each document or token has a value of its own."""
    return any(plate.name in _LOCAL_PLATES for plate in site["cond_indep_stack"])


def _grown(sized: Any) -> Any:
    sizes = {field.name: getattr(sized, field.name) for field in fields(sized)}
    return replace(sized, **{k: sizes[k] + step for k, step in _STEPS.items() if sizes.get(k)})


def _widened(table: jax.Array, n_columns: int) -> jax.Array:
    return jnp.pad(table, ((0, 0), (0, n_columns - table.shape[1])))


def _compared(given: tuple, grow: Callable[[], tuple]) -> Axes:
    sizes, sites = given
    try:
        larger, grown = grow()
    except (TypeError, ValueError, IndexError):
        # The code works at one size only, so lengths are all that there is to go by.
        larger, grown = given
    by_growth = {(sizes[name], larger[name]): name for name in sizes}
    if "topic" in sizes:
        by_growth[sizes["topic"], larger["topic"]] = "topic"
    axes: Axes = {}
    for name, site in sites.items():
        pairs = zip(site.shape, grown.get(name, site).shape, strict=True)
        # Chains are aligned by the topics' axes, so only the covariates give way to a given name.
        axes[name] = [
            stated or found if found in (None, "covariate") else found
            for found, stated in zip(map(by_growth.get, pairs), site.names, strict=True)
        ]
    return axes


def _sites(trace: Callable[[], Trace]) -> dict[str, _Site]:
    """The parameters and latent variables, found without compiling."""
    found = {}

    def look() -> None:
        for name, site in trace().items():
            if site["type"] == "param" or (site["type"] == "sample" and not site["is_observed"]):
                found[name] = _Site(jnp.shape(site["value"]), _given_names(site))

    jax.eval_shape(look)
    return found


def _given_names(site: dict[str, Any]) -> list[str | None]:
    names: list[str | None] = [None] * jnp.ndim(site["value"])
    if site["type"] == "sample":
        for plate in site["cond_indep_stack"]:
            names[plate.dim - site["fn"].event_dim] = plate.name
        given = list((site["infer"] or {}).get("event_dims", ()))
        if len(given) > len(names):
            raise ValueError(f"{site['name']!r} has {len(names)} axes, but event_dims are {given}.")
        names[len(names) - len(given) :] = given
    return names


def renumbered(params: Params, axes: Axes, orders: dict[str, np.ndarray]) -> Params:
    """`params` with each named axis in its order. They may have further axes in front."""
    params = dict(params)
    for site in params.keys() & axes.keys():
        for axis, name in enumerate(axes[site], -len(axes[site])):
            if name in orders:
                params[site] = np.take(params[site], orders[name], axis)
    return params
