"""Reading a fitted guide: its centre, its draws, and what it says of new documents."""

from functools import partial
from typing import Any

import jax
import numpy as np
import numpyro.distributions as dist
from jax import Array
from numpyro import handlers

from topyro.corpus.batches import Batch, as_batch, rows_needed
from topyro.corpus.documents import Corpus
from topyro.corpus.tiles import slab_capacity
from topyro.inference.results import Posterior
from topyro.inference.svi.step import Problem, Site, SVIState, at_state
from topyro.models.model import Model
from topyro.models.parts.part import Parameters, Params, exclusive
from topyro.models.parts.passages import COUNT
from topyro.models.parts.proportions import ALPHA
from topyro.models.programs.axes import is_local, program_axes
from topyro.models.programs.distributions import DirichletFactor

_MAX_DRAWN_CELLS = 50_000_000
_ROWS_AT_ONCE = 128
_NOT_DRAWN = "topics", "transform_columns", ALPHA, COUNT
_WRAPPERS = (
    dist.ExpandedDistribution,
    dist.Independent,
    dist.MaskedDistribution,
    dist.TransformedDistribution,
)


@partial(jax.jit, static_argnums=0)
@exclusive
def read_centre(problem: Problem, state: SVIState, batch: Batch) -> tuple[Parameters, Params]:
    """The model's parameters at the guide's centre, and the guide's own."""
    with handlers.seed(rng_seed=0), at_state(state), handlers.substitute(substitute_fn=_centre):
        guide, program = problem.traces(batch)
    sites = program | guide
    params = {name: site["value"] for name, site in sites.items() if site["type"] == "param"}
    return _parameters(problem.model, program), params


def draw_posterior(
    rng: np.random.Generator,
    problem: Problem,
    state: SVIState,
    batch: Batch,
    corpus: Corpus,
    n_draws: int,
) -> Posterior:
    """Draws from the guide, with the topics cut down to the most frequent words that fit."""
    model = problem.model
    n_kept = max(_MAX_DRAWN_CELLS // (n_draws * model.emissions.n_cells_of_word), 1)
    words = np.sort(np.argsort(-(corpus.weights @ corpus.counts), kind="stable")[:n_kept])
    seeds = rng.integers(2**31, size=n_draws, dtype=np.uint32)
    draws = jax.device_get(_draw(problem, state, batch, words, seeds))
    if "topics" in state.tables:
        draws["topics"] = _draw_topics(rng, np.asarray(state.tables["topics"]), words, n_draws)
    draws |= model.proportions.draw_points(rng, draws, corpus.weights @ (corpus.lengths > 0))
    axes = None
    if problem.own_program is not None:
        added = program_axes(model, problem.own_program, batch)
        axes = {name: added[name] for name in added if name in draws}
    chain = {name: value[None] for name, value in draws.items()}
    return Posterior(chain, words, {}, "guide", axes)


def guided_topic_counts(problem: Problem, params: Params, corpus: Corpus) -> np.ndarray:
    """Each document's expected tokens of each topic, from the guide's factor of "z"."""
    ends = np.concatenate([[0], np.cumsum(rows_needed(corpus.counts))])
    params, parts, start = jax.device_put(params), [], 0
    while start < len(corpus):
        n_rows = slab_capacity(ends[start + 1] - ends[start], _ROWS_AT_ONCE)
        stop = int(np.searchsorted(ends, ends[start] + n_rows, side="right")) - 1
        batch = as_batch(corpus.take(np.arange(start, stop)), n_rows, n_rows)
        parts.append(np.asarray(_count_topics(problem, params, batch))[: stop - start])
        start = stop
    return np.concatenate(parts)


@partial(jax.jit, static_argnums=0)
@exclusive
def _count_topics(problem: Problem, params: Params, batch: Batch) -> Array:
    centred = handlers.substitute(
        handlers.substitute(problem.plain_guide, params), substitute_fn=_centre
    )
    z = handlers.trace(handlers.seed(centred, 0)).get_trace(batch)["z"]["value"]
    return batch.sum_rows((batch.counts[..., None] * z).sum(axis=1))


@partial(jax.jit, static_argnums=0)
@exclusive
def _draw(problem: Problem, state: SVIState, batch: Batch, words: Array, seeds: Array) -> Params:
    def one(seed: Array) -> Params:
        seeded = handlers.seed(rng_seed=jax.random.key(seed))
        with at_state(state), handlers.substitute(substitute_fn=_real_draw), seeded:
            program = problem.traces(batch)[1]
            found = _parameters(problem.model, program)
        values = {
            name: site["value"]
            for name, site in program.items()
            if site["type"] == "sample" and not (site["is_observed"] or is_local(site))
        }
        values |= found.proportions | found.assignment | found.emissions | found.outcome
        values |= {name: values[name][..., words] for name in problem.model.emissions.shapes}
        topics = values["topics"].T
        values = {name: value for name, value in values.items() if name not in _NOT_DRAWN}
        return values if "topics" in state.tables else values | {"topics": topics[:, words]}

    return jax.lax.map(one, seeds)


def _draw_topics(
    rng: np.random.Generator, concentration: np.ndarray, words: np.ndarray, n_draws: int
) -> np.ndarray:
    """In NumPy, whose gamma draws are many times faster. The other words are drawn as one."""
    rest = np.delete(concentration, words, axis=0).sum(axis=0, dtype=float)
    shapes = np.vstack([concentration[words], rest]).T
    draws = np.empty((n_draws, len(shapes), len(words)), np.float32)
    for draw in draws:
        gammas = rng.standard_gamma(shapes)
        # Every gamma of a topic without tokens can underflow, under a tiny prior.
        gammas[:, :-1] += np.finfo(float).tiny
        draw[...] = gammas[:, :-1] / gammas.sum(axis=1, keepdims=True)
    return draws


def _parameters(model: Model, program: dict[str, Site]) -> Parameters:
    parts = model.proportions, model.assignment, model.emissions, model.outcome
    found = Parameters(*(part.values_in(program) for part in parts))
    found = found.setting(emissions=model.passages.values_in(program))
    return found._replace(proportions={ALPHA: model.document_prior} | found.proportions)


def _centre(site: Site) -> Any:
    """A latent site's mean, taken before any change of variables."""
    if site["type"] != "sample" or site["value"] is not None:
        return None
    distribution = site["fn"]
    transforms: list[Any] = []
    while isinstance(distribution, _WRAPPERS):
        transforms = getattr(distribution, "transforms", []) + transforms
        distribution = distribution.base_dist
    value = distribution.mean
    for transform in transforms:
        value = transform(value)
    return jax.numpy.broadcast_to(value, site["fn"].shape())


def _real_draw(site: Site) -> Any:
    factor = site.get("fn")
    if not isinstance(factor, DirichletFactor) or factor.kind == "point":
        return None
    return DirichletFactor(factor.concentration, "draw").sample(site["kwargs"]["rng_key"])
