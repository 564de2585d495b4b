"""Renumbering each chain's topics to those of the fit.

Only a renumbering that leaves the model unchanged is used, so an aligned chain still samples the
posterior, and chains that sit in different modes still disagree. A chain is renumbered as a whole:
matching draw by draw would make topics that the data do not identify look well determined.
"""

from dataclasses import replace

import numpy as np

from topyro.diagnostics.alignment import closest_rows, equal_rows
from topyro.diagnostics.renumbering import (
    head_is_symmetric,
    proportions_are_symmetric,
    variable_axes,
)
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
from topyro.models.parts.proportions import ALPHA
from topyro.models.programs.axes import renumbered
from topyro.models.specs import DiscModel


def aligned_posterior(model: Model, fit: Fit, posterior: Posterior) -> Posterior:
    """`posterior` with every chain numbered as the topics of `fit` are."""
    if "topics" not in posterior.draws or posterior.source == "guide":
        return posterior
    reference = fit.topics[:, posterior.words]
    chains = [
        {name: values[index] for name, values in posterior.draws.items()}
        for index in range(len(posterior.draws["topics"]))
    ]
    match = _match_disc if isinstance(model, DiscModel) else _match_logistic
    aligned = [
        _aligned(model, fit, posterior, chain, *match(model, fit, reference, chain, posterior))
        for chain in chains
    ]
    draws = {name: np.stack([chain[name] for chain in aligned]) for name in posterior.draws}
    return replace(posterior, draws=draws)


def _aligned(
    model: Model,
    fit: Fit,
    posterior: Posterior,
    chain: Params,
    rows: np.ndarray,
    columns: np.ndarray,
) -> Params:
    """`chain` with its topics in the order `rows`, and each class's sources in its `columns`."""
    if (np.diff(rows) == 1).all() and (np.diff(columns) == 1).all():
        return chain
    orders = {"topic": rows, "source_topic": columns[0]}
    others = {name: values for name, values in chain.items() if name != "transform"}
    moved = renumbered(others, variable_axes(model, posterior), orders)
    moved = model.proportions.standardised(moved)
    if "transform" in chain:
        by_row = chain["transform"][:, :, rows]
        moved["transform"] = np.take_along_axis(by_row, columns[None, :, None], axis=3)

    def last(estimate: Params) -> list[Params]:
        """Parameters without draws are shared by all chains, and so cannot move."""
        return [
            {site: each[site][-1] if site in each else value for site, value in estimate.items()}
            for each in (chain, moved)
        ]

    head, (before, after) = model.outcome, last(fit.head_params)
    own, prior = last(fit.params.proportions), model.emissions.concentration
    symmetric = {
        "head": not isinstance(head, HeadOutcome) or head_is_symmetric(head, before, after, rows),
        "prevalence": not model.proportions.shapes
        or proportions_are_symmetric(model, own[0], own[1], columns[0]),
        "prior on words": prior.shape[1] == 1 or np.array_equal(prior, prior[:, rows]),
        "program": posterior.is_symmetric,
    }
    if unequal := [name for name, holds in symmetric.items() if not holds]:
        warn(
            f"A chain numbers its topics differently, but the {unequal[0]} treats topics "
            "unequally, so renumbering would change the model. That chain is left as it is."
        )
        return chain
    return moved


def _match_logistic(
    model: Model, fit: Fit, reference: np.ndarray, chain: Params, posterior: Posterior
) -> tuple[np.ndarray, np.ndarray]:
    # A prior that was sampled moves with its topic. One that all chains share pins the topics.
    alpha = fit.doc_topic_prior if posterior.program_axes is None else model.document_prior
    seeds = model.emissions.concentration.T
    allowed = (ALPHA in chain or equal_rows(alpha, alpha)) & equal_rows(seeds, seeds)
    order = closest_rows(reference, chain["topics"].mean(axis=0), allowed)
    return order, order[None]


def _match_disc(
    model: Model, fit: Fit, reference: np.ndarray, chain: Params, posterior: Posterior
) -> tuple[np.ndarray, np.ndarray]:
    """What a renumbering must leave unchanged is T where it is fixed, and otherwise its prior."""
    wanted = Numbering(reference, fit.topic_map(model).dense())
    found, pattern = Numbering(chain["topics"].mean(axis=0), wanted.transform), wanted.transform
    if "transform" in chain:
        if model.assignment.concentration is None:
            # Nothing is known of the symmetries of a user's own prior.
            return np.arange(model.n_topics), np.arange(model.n_source_topics)[None]
        found = found._replace(transform=chain["transform"].mean(axis=0))
        pattern = model.assignment.initial_map.dense()
    if ALPHA in chain or model.proportions.shapes or posterior.program_axes is not None:
        return match_with_shared_columns(wanted, found, pattern)
    return match_class_by_class(wanted, found, pattern, fit.doc_topic_prior)
