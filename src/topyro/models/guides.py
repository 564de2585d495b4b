"""The mean-field guides: a Dirichlet for each theta, and a categorical for each z.

The documents' factors have no parameters. Each call finds them by coordinate ascent, so any
document can come in any batch. They are at their optimum, so no gradient need flow through them.

When scoring, z's value is its probabilities. With `simulate=True`, as for `Predictive`, it is a
draw. `n_steps` is the number of coordinate steps, and `posterior` gives the global variables
distributions in place of points.
"""

from functools import partial
from typing import Any

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax import Array, lax

from topyro.corpus.batches import Batch
from topyro.kernels.arithmetic import contract
from topyro.kernels.variational import mean_field
from topyro.kernels.variational.mean_field import LocalState
from topyro.models.global_factors import guide_head, guide_prior, guide_topics, guide_transform
from topyro.models.heads.function import Params
from topyro.models.interface import Model
from topyro.models.plates import each_document, each_token, labelled_only
from topyro.models.programs import added_sites
from topyro.models.programs.distributions import FLOOR, Dirichlet, OneHot, safe_log
from topyro.models.specs import DiscModel, LogisticModel


def logistic_guide(
    model: LogisticModel,
    batch: Batch,
    *,
    simulate: bool = False,
    posterior: bool = False,
    n_steps: int = 20,
) -> None:
    """The guide of `logistic_program`, with or without a head: eq. 2 of Guo et al. (2009)."""
    topics = guide_topics(model, posterior=posterior, simulate=simulate)
    head_params = guide_head(model, posterior=posterior)
    entry_topics = lax.stop_gradient(topics).T[batch.words]
    prior = added_sites.prior_or(guide_prior(model, batch, posterior=posterior))
    state = fit_documents(model, batch, entry_topics, head_params, n_steps=n_steps, prior=prior)
    guide_proportions(batch, lax.stop_gradient(prior) + state.topic_counts)
    guide_assignments(batch, entry_topics, state.log_factor, simulate=simulate)


def disc_guide(
    model: DiscModel,
    batch: Batch,
    *,
    simulate: bool = False,
    posterior: bool = False,
    n_steps: int = 20,
) -> None:
    """The guide of `disc_program`: q(theta) q(z) q(u | z), the last being the exact conditional."""
    topics = guide_topics(model, posterior=posterior, simulate=simulate)
    transform = guide_transform(model, posterior=posterior, simulate=simulate)
    batch = labelled_only(batch)
    if simulate:
        # The factors below are conditional on the label, so the program must not draw another.
        with each_document(batch):
            numpyro.sample("y", dist.Delta(batch.labels))
    entry_topics = lax.stop_gradient(topics).T[batch.words]
    columns = lax.stop_gradient(transform).swapaxes(1, 2)[batch.labels[batch.owner]]
    entry_sources = jnp.maximum(contract("rwl,rkl->rwk", entry_topics, columns), FLOOR)
    state = fit_documents(model, batch, entry_sources, n_steps=n_steps)
    prior = added_sites.prior_or(jnp.asarray(model.document_prior))
    guide_proportions(batch, lax.stop_gradient(prior) + state.topic_counts)
    z = guide_assignments(batch, entry_sources, state.log_factor, simulate=simulate)
    if model.has_blocks:
        return
    prior, word, total = columns[:, None], entry_topics[:, :, None], entry_sources[..., None]
    # Three small logs cost less than one over entries x source topics x word topics.
    log_probs = safe_log(prior) + safe_log(word) - safe_log(total)
    u_given_z = OneHot(prior * word * (1 / total), given=z, soft=not simulate, log_probs=log_probs)
    with each_token(batch):
        numpyro.sample("u", u_given_z)


def guide_for(model: Model) -> Any:
    """The built-in guide of `model`."""
    return disc_guide if isinstance(model, DiscModel) else logistic_guide


def fit_documents(
    model: Model,
    batch: Batch,
    entry_topics: Array,
    head_params: Params | None = None,
    *,
    n_steps: int = 20,
    prior: Any = None,
) -> LocalState:
    """Each document's `log_factor` and expected `topic_counts`, by coordinate ascent.

    Under `SVI`, the steps also follow what the program adds to the built-in one.

    Args:
        model: Gives the prior on theta, the head and the label's weight.
        batch: The documents.
        entry_topics: Each entry's probability under each source topic: `topics.T[batch.words]`.
        head_params: What `guide_head` returned. With None, the labels play no part.
        n_steps: The number of coordinate steps.
        prior: alpha, for all documents or with a row for each. By default it is the model's.
    """
    prior = added_sites.prior_or(jnp.asarray(model.document_prior)) if prior is None else prior
    entry_topics, head_params, prior = lax.stop_gradient((entry_topics, head_params, prior))
    labels = None if head_params is None else model.labels(head_params)
    terms = added_sites.pulls() + ([] if labels is None else [partial(labels.term, batch)])
    term: Any = (lambda assignment: sum(each(assignment) for each in terms)) if terms else None
    count = partial(mean_field.count_topics, batch, entry_topics)
    return mean_field.coordinate_ascent(count, prior, batch.lengths, n_steps, term)


def guide_proportions(batch: Batch, concentration: Array) -> Any:
    """The factor of "theta": a Dirichlet with parameter gamma for each document."""
    with each_document(batch):
        return numpyro.sample("theta", Dirichlet(concentration))


def guide_assignments(
    batch: Batch, entry_topics: Array, log_factor: Array, *, simulate: bool = False
) -> Any:
    """The factor of "z": for each entry, proportional to `entry_topics * exp(log_factor)`."""
    log_factor = log_factor - lax.stop_gradient(log_factor.max(axis=-1, keepdims=True))
    probs = mean_field.responsibilities(batch, entry_topics, jnp.exp(log_factor))
    with each_token(batch):
        return numpyro.sample("z", OneHot(probs, soft=not simulate))
