"""Renumbering each chain's topics to those of the fit.

Only a renumbering that leaves the model unchanged is used, so an aligned chain still samples the
posterior, and chains that sit in different modes still disagree. A chain is renumbered as a whole:
matching draw by draw would make topics that the data do not identify look well determined.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from topyro.diagnostics.alignment import closest_rows, equal_rows
from topyro.diagnostics.head_axes import Axes, head_axes, is_symmetry, renumbered
from topyro.diagnostics.transform_symmetry import (
    Numbering,
    match_class_by_class,
    match_with_shared_columns,
)
from topyro.exceptions import warn
from topyro.inference.results import Fit, Posterior
from topyro.models.model import Model
from topyro.models.parts.head_outcome import HeadOutcome
from topyro.models.parts.part import Params
from topyro.models.specs import DiscModel, LogisticModel


def aligned_posterior(model: Model, fit: Fit, posterior: Posterior) -> Posterior:
    """`posterior` with every chain numbered as the topics of `fit` are."""
    if "topics" not in posterior.draws or posterior.source == "guide":
        return posterior
    reference = fit.topics[:, posterior.words]
    chains = [
        {name: values[index] for name, values in posterior.draws.items()}
        for index in range(len(posterior.draws["topics"]))
    ]
    align: Any = _aligned_disc if isinstance(model, DiscModel) else _aligned_logistic
    chains = [align(model, fit, reference, chain) for chain in chains]
    draws = {name: np.stack([chain[name] for chain in chains]) for name in posterior.draws}
    return replace(posterior, draws=draws)


def variable_axes(model: Model) -> Axes:
    """What each axis of each variable that a posterior may hold runs over."""
    axes: Axes = {"topics": ["topic", "word"], "doc_topic_prior": ["topic"]}
    if isinstance(model, DiscModel):
        sources: Axes = {"transform": ["class", "topic", "source_topic"]}
        return axes | sources | {"doc_topic_prior": ["source_topic"]}
    return axes | (head_axes(model.outcome) if isinstance(model.outcome, HeadOutcome) else {})


def _aligned_logistic(
    model: LogisticModel, fit: Fit, reference: np.ndarray, chain: Params
) -> Params:
    # A prior that was sampled moves with its topic. One that all chains share pins the topics.
    allowed = "doc_topic_prior" in chain or equal_rows(fit.doc_topic_prior, fit.doc_topic_prior)
    order, axes = closest_rows(reference, chain["topics"].mean(0), allowed), variable_axes(model)
    if isinstance(model.outcome, HeadOutcome):
        params = {
            site: chain[site][-1] if site in chain else value
            for site, value in fit.head_params.items()
        }
        # Parameters without draws are shared by all chains, and so cannot move.
        movable = {site: names for site, names in axes.items() if site in chain}
        if not is_symmetry(model.outcome, params, movable, order):
            warn(
                "A chain numbers its topics differently, but the head treats topics unequally, so "
                "renumbering would change the model. That chain is left as it is."
            )
            return chain
    return renumbered(chain, axes, order)


def _aligned_disc(model: DiscModel, fit: Fit, reference: np.ndarray, chain: Params) -> Params:
    """What a renumbering must leave unchanged is T where it is fixed, and otherwise its prior."""
    wanted = Numbering(reference, fit.topic_map(model).dense())
    found, pattern = Numbering(chain["topics"].mean(axis=0), wanted.transform), wanted.transform
    if "transform" in chain:
        if model.assignment.concentration is None:
            return chain  # Nothing is known of the symmetries of a user's own prior.
        found = found._replace(transform=chain["transform"].mean(axis=0))
        pattern = model.assignment.initial_map.dense()
    if "doc_topic_prior" in chain:
        rows, columns = match_with_shared_columns(wanted, found, pattern)
        chain = chain | {"doc_topic_prior": chain["doc_topic_prior"][:, columns[0]]}
    else:
        rows, columns = match_class_by_class(wanted, found, pattern, fit.doc_topic_prior)
    chain = renumbered(chain, variable_axes(model), rows)
    if "transform" in chain:
        chain["transform"] = np.take_along_axis(chain["transform"], columns[None, :, None], axis=3)
    return chain
