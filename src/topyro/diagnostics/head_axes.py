"""Which axes of a head's parameters run over topics, for any head, a user's own included."""

from dataclasses import replace

import numpy as np
from scipy.special import log_softmax

from topyro.models.parts.head_outcome import HeadOutcome
from topyro.models.parts.outcome import Inferred
from topyro.models.parts.part import Params

Axes = dict[str, list[str | None]]

_N_PROBES = 16


def head_axes(head: HeadOutcome) -> Axes:
    """For each axis of each site "topic", "class" or None, by how it grows with their numbers."""
    shapes, sizes = _shapes(head), {"class": head.n_classes, "topic": head.n_topics}
    try:
        grown = _shapes(replace(head, n_topics=head.n_topics + 1, n_classes=head.n_classes + 2))
        names = {(head.n_topics, head.n_topics + 1): "topic"}
        names[head.n_classes, head.n_classes + 2] = "class"
    except (TypeError, ValueError):
        # The head works at one size only, so lengths are all that there is to go by.
        grown, names = shapes, {(size, size): name for name, size in sizes.items()}
    return {
        site: [names.get(pair) for pair in zip(shape, grown.get(site, shape), strict=True)]
        for site, shape in shapes.items()
    }


def renumbered(params: Params, axes: Axes, order: np.ndarray) -> Params:
    """`params` with their topic axes in `order`. They may have further axes in front."""
    params = dict(params)
    for site in params.keys() & axes.keys():
        for axis, name in enumerate(axes[site], -len(axes[site])):
            if name == "topic":
                params[site] = np.take(params[site], order, axis)
    return params


def is_symmetry(head: HeadOutcome, params: Params, axes: Axes, order: np.ndarray) -> bool:
    """Whether renumbering leaves the head's prior and its class probabilities as they were."""
    probes = np.random.default_rng(0).dirichlet(np.ones(head.n_topics), _N_PROBES).astype("f4")

    def behaviour(params: Params, assignment: np.ndarray) -> np.ndarray:
        log_classes = log_softmax(head.scores(params, Inferred(assignment)), axis=1)
        return np.append(log_classes, head.log_prior(params))

    moved = behaviour(renumbered(params, axes, order), probes[:, order])
    return np.allclose(moved, behaviour(params, probes), rtol=1e-5, atol=1e-3)


def _shapes(head: HeadOutcome) -> dict[str, tuple[int, ...]]:
    return {site: value.shape for site, value in head.shapes.items()}
