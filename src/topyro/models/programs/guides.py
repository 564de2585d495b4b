"""The mean-field guide: a Dirichlet for each theta, and a categorical for each z.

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
from jax import Array, lax

from topyro.corpus.batches import Batch
from topyro.kernels.variational import mean_field
from topyro.kernels.variational.mean_field import DirichletPrior, DocumentPrior, LocalState
from topyro.models.model import Model
from topyro.models.parts.part import Params
from topyro.models.parts.proportions import ALPHA
from topyro.models.programs import added_sites
from topyro.models.programs.distributions import Dirichlet, OneHot
from topyro.models.programs.factors import subprogram_factors
from topyro.models.programs.plates import each_document, each_token


def guide(
    model: Model,
    batch: Batch,
    *,
    simulate: bool = False,
    posterior: bool = False,
    n_steps: int = 20,
) -> None:
    """The guide of any model: `logistic_guide` and `disc_guide` are its two names.

    It is q(theta) q(z), eq. 2 of Guo et al. (2009), and for DiscLDA also q(u | z).
    """
    topics = lax.stop_gradient(guide_topics(model, posterior=posterior, simulate=simulate))
    entries = model.emissions.guide_entries(batch, topics, posterior)
    batch, entries = model.passages.guide(batch, entries, posterior)
    batch, entries, finish = model.assignment.guide(batch, entries, posterior, simulate)
    head_params = guide_head(model, posterior=posterior)
    sites = subprogram_factors(model.proportions.declare, posterior)
    prior = model.proportions.prior({ALPHA: jnp.asarray(model.document_prior)} | sites)
    prior = lax.stop_gradient(added_sites.current().prior or prior.given(batch.inputs))
    state = fit_documents(model, batch, entries, head_params, n_steps=n_steps, prior=prior)
    model.proportions.guide(batch, prior, state.topic_counts)
    finish(guide_assignments(batch, entries, state.log_factor, simulate=simulate))


def guide_topics(model: Model, *, posterior: bool = False, simulate: bool = False) -> Any:
    """The factor of "topics". It starts from noise, which tells the topics apart."""
    return model.emissions.guide(posterior, simulate)


def guide_head(model: Model, *, posterior: bool = False) -> Params:
    """The factors of the head's sites. Returns each one's value."""
    return subprogram_factors(model.outcome.declare, posterior)


def guide_transform(model: Any, *, posterior: bool = False, simulate: bool = False) -> Any:
    """The factors of the sites of a `DiscModel`'s transform. Returns T."""
    return model.assignment.guide_matrix(posterior, simulate)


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
    added = added_sites.current()
    if prior is None:
        prior = added.prior or model.document_prior
    if not isinstance(prior, DocumentPrior):
        prior = DirichletPrior(jnp.asarray(prior))
    entry_topics, head_params, prior = lax.stop_gradient((entry_topics, head_params, prior))
    terms = list(added.pulls)
    if head_params is not None and added.label_pulls is not None:
        terms += added.label_pulls
    elif head_params is not None and (labels := model.labels(head_params)) is not None:
        terms.append(partial(labels.term, batch))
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
