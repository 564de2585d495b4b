"""Fitting a head to documents whose mean topic assignments are given."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
import scipy
from jax import Array
from jax.flatten_util import ravel_pytree

from topyro.corpus.targets import is_known
from topyro.kernels.variational import unit_centres
from topyro.models.heads.function import HeadFunction, Params, in_blocks

Total = Callable[[Any], Any]


def update_centres(
    params: Params, assignment: np.ndarray, labels: np.ndarray, weights: np.ndarray, total: Total
) -> Params:
    """Eqs. 13 and 14 over all the labelled documents."""
    centres = params["class_centres"]
    directions = sum(
        np.asarray(unit_centres.centre_directions(centres, *block), np.float64)
        for block in in_blocks(assignment, labels, weights * (labels >= 0))
    )
    directions = total(directions).astype(np.float32)
    return {"class_centres": np.asarray(unit_centres.onto_sphere(directions))}


def fit_head(
    function: HeadFunction,
    params: Params,
    assignment: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    max_iter: int = 100,
    total: Total = lambda values: values,
) -> Params:
    """Raise the weighted label likelihood plus the head's log prior by L-BFGS, from `params`.

    `total` sums over processes that each hold a share of the documents.
    """
    if not params:
        return params
    rows = is_known(labels)
    blocks = jax.device_put(list(in_blocks(assignment[rows], labels[rows], weights[rows])))
    scale = max(float(total(weights[rows].sum(dtype=np.float64))), 1e-30)

    def loss(free: np.ndarray) -> tuple[float, np.ndarray]:
        free = free.astype(np.float32)
        parts = [_label_loss(function, params, free, *block) for block in blocks]
        summed = total(np.sum([np.zeros(len(free) + 1), *jax.device_get(parts)], axis=0))
        summed = (summed + np.asarray(_prior_loss(function, params, free))) / scale
        return summed[0], summed[1:]

    start = np.asarray(flatten(function, params), np.float64)
    found = scipy.optimize.minimize(
        loss, start, jac=True, method="L-BFGS-B", options={"maxiter": max_iter}
    )
    return jax.device_get(unflatten(function, params, found.x.astype(np.float32)))


def fit_to_no_words(
    function: HeadFunction, params: Params, labels: np.ndarray, weights: np.ndarray
) -> tuple[Params, np.ndarray]:
    """The head that best predicts the targets without their documents, and its scores."""
    uniform = np.full((len(labels), function.n_topics), 1 / function.n_topics, np.float32)
    params = fit_head(function, params, uniform, labels, weights, 30)
    return params, function.on_host(params, uniform[:1])[0]


@partial(jax.jit, static_argnums=0)
def flatten(function: HeadFunction, params: Params) -> Array:
    """The unconstrained values of `params`, as one vector."""
    return ravel_pytree(function.unconstrain(params))[0]


@partial(jax.jit, static_argnums=0)
def unflatten(function: HeadFunction, like: Params, free: Array) -> Params:
    """The inverse of `flatten`, for parameters shaped as `like`."""
    return function.constrain(ravel_pytree(function.unconstrain(like))[1](free))


@partial(jax.jit, static_argnums=0)
def _label_loss(
    function: HeadFunction, like: Params, free: Array, assignment: Array, y: Array, weights: Array
) -> Array:
    def loss(free: Array) -> Array:
        params = unflatten(function, like, free)
        return -(weights * function.log_likelihood(params, function(params, assignment), y)).sum()

    return ravel_pytree(jax.value_and_grad(loss)(free))[0]


@partial(jax.jit, static_argnums=0)
def _prior_loss(function: HeadFunction, like: Params, free: Array) -> Array:
    def loss(free: Array) -> Array:
        return -function.log_prior(unflatten(function, like, free))

    return ravel_pytree(jax.value_and_grad(loss)(free))[0]
