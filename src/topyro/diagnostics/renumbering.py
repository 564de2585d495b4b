"""The axes of a posterior's variables, and which renumberings leave a part as it was."""

from typing import Any

import numpy as np
from scipy.special import log_softmax

from topyro.inference.results import Posterior
from topyro.models.model import Model
from topyro.models.parts.head_outcome import HeadOutcome
from topyro.models.parts.outcome import Inferred
from topyro.models.parts.part import Params
from topyro.models.parts.passages import SCORES
from topyro.models.parts.proportions import ALPHA, Proportions
from topyro.models.programs.axes import Axes, part_axes
from topyro.models.responses import Categorical
from topyro.models.specs import DiscModel

_N_PROBES = 16


def variable_axes(model: Model, posterior: Posterior | None = None) -> Axes:
    """What each axis of each variable that a posterior may hold runs over."""
    source = "source_topic" if isinstance(model, DiscModel) else "topic"
    axes = part_axes(model.proportions, source)
    for part in (model.emissions, model.passages, model.outcome):
        axes |= part_axes(part)
    axes |= (posterior and posterior.program_axes) or {}
    axes |= {"topics": ["topic", "word"], ALPHA: [source], SCORES: [None, "topic"]}
    axes["transform"] = ["class", "topic", "source_topic"]
    return axes


def head_is_symmetric(head: HeadOutcome, params: Params, moved: Params, order: np.ndarray) -> bool:
    """Whether the head's prior and its predictions stay as they were, with `moved` for `params`."""
    probes = _probes(head.n_topics)

    def behaviour(params: Params, assignment: np.ndarray) -> np.ndarray:
        scores = head.scores(params, Inferred(assignment))
        scores = log_softmax(scores, axis=1) if isinstance(head.response, Categorical) else scores
        return np.append(scores, head.log_prior(params))

    return _same(behaviour(moved, probes[:, order]), behaviour(params, probes))


def proportions_are_symmetric(
    model: Model, params: Params, moved: Params, order: np.ndarray
) -> bool:
    """Likewise for the prior of the documents' proportions."""
    part: Proportions = model.proportions
    counts = 10 * _probes(part.n_topics)
    inputs = {"covariates": _probes(model.n_covariates + 1)[:, 1:]}

    def behaviour(params: Params, counts: Any) -> np.ndarray:
        sites = {name: params[name] for name in part.shapes}
        return np.append(part.row_log_likelihood(params, (inputs, counts)), part.log_prior(sites))

    return _same(behaviour(moved, counts[:, order]), behaviour(params, counts))


def _probes(n_columns: int) -> np.ndarray:
    return np.random.default_rng(0).dirichlet(np.ones(n_columns), _N_PROBES).astype("f4")


def _same(first: np.ndarray, second: np.ndarray) -> bool:
    return np.allclose(first, second, rtol=1e-4, atol=1e-3)
