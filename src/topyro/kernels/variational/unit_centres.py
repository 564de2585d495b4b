"""The label equations of LogisticLDA, for centres on the unit sphere (Guo et al. 2009).

`assignment` is E[z-bar], documents x topics. `centres` is mu, classes x topics. `own` is the
one-hot label, documents x classes.
"""

import jax
import jax.numpy as jnp
from jax import Array

from topyro.kernels.arithmetic import contract


def class_margins(centres: Array, assignment: Array, own: Array) -> Array:
    """Eq. 8: rho[i] = E[z-bar] . (mu[i] - mu[y])."""
    scores = contract("dk,ck->dc", assignment, centres)
    return scores - (scores * own).sum(axis=-1, keepdims=True)


def label_normaliser(margins: Array, own: Array) -> Array:
    """Eq. 9 at the solution of eq. 8: xi = 1 + the sum of exp(rho) over the other classes."""
    return 1 + (jnp.exp(margins) * (1 - own)).sum(axis=-1, keepdims=True)


def class_errors(centres: Array, assignment: Array, own: Array) -> Array:
    """The weights of eq. 14: -exp(rho[i]) / xi for a rival class, and minus their sum for y."""
    margins = class_margins(centres, assignment, own)
    rivals = jnp.exp(margins) * (1 - own) / label_normaliser(margins, own)
    return own * rivals.sum(axis=-1, keepdims=True) - rivals


def label_term(centres: Array, assignment: Array, own: Array) -> Array:
    """The label's term of eq. 10: minus the sum of exp(rho[i]) (mu[i] - mu[y]) / xi."""
    return contract("dc,ck->dk", class_errors(centres, assignment, own), centres)


@jax.jit
def centre_directions(centres: Array, assignment: Array, labels: Array, weights: Array) -> Array:
    """Eqs. 13 and 14: the sum over these documents, before it is scaled to length 1."""
    errors = class_errors(centres, assignment, jax.nn.one_hot(labels, len(centres)))
    return contract("dc,dk->ck", errors * weights[:, None], assignment)


@jax.jit
def onto_sphere(directions: Array) -> Array:
    """The constraint of eq. 5: each centre has length 1."""
    return directions * jax.lax.rsqrt((directions**2).sum(axis=-1, keepdims=True) + 1e-30)
