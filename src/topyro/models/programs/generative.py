"""The generative programs, and the parts from which a variant is put together.

A program scores the words and labels of a batch. With `simulate=True` it draws them anew, and
takes only the documents' sizes from the batch.
"""

from typing import Any

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax import Array
from numpyro.primitives import Messenger

from topyro.corpus.batches import Batch
from topyro.kernels.arithmetic import contract
from topyro.models.interface import Model
from topyro.models.plates import each_document, each_token, labelled_only, weighted
from topyro.models.programs.distributions import (
    TINY,
    Dirichlet,
    OneHot,
    Word,
    dirichlet_concentration,
)
from topyro.models.specs import DiscModel, LogisticModel


def logistic_program(model: LogisticModel, batch: Batch, *, simulate: bool = False) -> None:
    """LogisticLDA (Guo et al. 2009, section 2), or plain LDA if the model has no head.

    The sites are "topics", "theta", "z", "w", the head's own, and "y".
    """
    topics = sample_topics(model)
    z = sample_assignments(batch, sample_proportions(model, batch))
    sample_words(batch, z, topics, simulate=simulate)
    sample_labels(model, batch, z, simulate=simulate)


def disc_program(model: DiscModel, batch: Batch, *, simulate: bool = False) -> None:
    """DiscLDA (Lacoste-Julien et al. 2008, section 2).

    The sites are "topics", the transform's own, the parameter "class_prior", "y", "theta", "z",
    "u" and "w". The value of "u" is the one-hot table of the pair (z, u), source topics x word
    topics. The words depend on the label, so scoring leaves out a document that has none.
    """
    topics = sample_topics(model)
    with _UncheckedDirichlets():
        transform = jnp.asarray(model.topic_transform(model.blocks.dense()))
    uniform = jnp.full(model.n_classes, 1 / model.n_classes)
    class_prior = numpyro.param("class_prior", uniform, constraint=dist.constraints.simplex)
    batch = batch if simulate else labelled_only(batch)
    with each_document(batch):
        classes = dist.Categorical(logits=jnp.log(class_prior))
        y = numpyro.sample("y", classes, obs=None if simulate else batch.labels)
    z = sample_assignments(batch, sample_proportions(model, batch))
    columns = transform.swapaxes(1, 2)[y[batch.owner]]
    u_given_z = OneHot(columns[:, None], given=z)
    with each_token(batch):
        if model.has_blocks:
            # z settles u, so the table of pairs need never be formed.
            numpyro.deterministic("u", u_given_z.mean)
            u = contract("rwk,rkl->rwl", z, columns)
        else:
            u = jnp.sum(numpyro.sample("u", u_given_z), axis=-2)
    sample_words(batch, u, topics, simulate=simulate)


def program_for(model: Model) -> Any:
    """The built-in program of `model`."""
    return disc_program if isinstance(model, DiscModel) else logistic_program


def sample_topics(model: Model) -> Any:
    """The site "topics": topics x words."""
    prior = Dirichlet(jnp.full(model.n_words, model.topic_word_prior, "float32"))
    if model.steering.pseudo_counts is not None:
        prior = Dirichlet(jnp.asarray(model.word_prior.T))
    return numpyro.sample("topics", prior.expand((model.n_topics,)).to_event(1))


def sample_proportions(model: Model, batch: Batch) -> Any:
    """The site "theta": documents x source topics. A prevalence adds its own sites."""
    prior: Any = Dirichlet(jnp.asarray(model.document_prior))
    if model.prevalence_part is not None:
        prior = Dirichlet(model.prevalence_part.program(batch.covariates).concentration)
    with each_document(batch):
        return numpyro.sample("theta", prior)


def sample_assignments(batch: Batch, theta: Array) -> Any:
    """The site "z": a one-hot vector for each entry, rows x width x topics."""
    rows = jnp.asarray(theta)[batch.owner, None]
    # Not floored as other probabilities are: it must cancel the log in theta's own density.
    log_rows = jnp.log(jnp.maximum(rows, TINY))
    shape = (*batch.words.shape, rows.shape[-1])
    with each_token(batch):
        return numpyro.sample("z", OneHot(jnp.broadcast_to(rows, shape), log_probs=log_rows))


def sample_words(batch: Batch, assignments: Array, topics: Any, *, simulate: bool = False) -> Any:
    """The site "w": the word of each entry, from the topic assigned to it."""
    with each_token(batch):
        return numpyro.sample("w", Word(assignments, topics), obs=None if simulate else batch.words)


def mean_assignments(batch: Batch, z: Array) -> Array:
    """z-bar, which a response reads: the share of each document's tokens that each topic has."""
    lengths = batch.lengths[:, None]
    totals = batch.sum_rows((batch.counts[..., None] * z).sum(axis=1))
    return jnp.where(lengths > 0, totals / jnp.where(lengths > 0, lengths, 1), 1 / z.shape[-1])


def sample_labels(model: LogisticModel, batch: Batch, z: Array, *, simulate: bool = False) -> Any:
    """The head's sites and "y": one label a document, which counts `label_weight` times."""
    if model.head is None:
        return None
    classes = model.head_function.program(mean_assignments(batch, z))
    copies = batch.lengths if model.label_weight == "length" else model.label_weight
    known = labelled_only(batch)
    with each_document(known), weighted(copies):
        return numpyro.sample("y", classes, obs=None if simulate else known.labels)


class _UncheckedDirichlets(Messenger):
    """Lets a transform's Dirichlet priors score a guide's exp E[log T], which sums to under 1."""

    def process_message(self, msg: dict[str, Any]) -> None:
        concentration = dirichlet_concentration(msg["fn"]) if msg["type"] == "sample" else None
        if concentration is not None:
            rows = Dirichlet(jnp.broadcast_to(concentration, msg["fn"].shape()))
            msg["fn"] = rows.to_event(msg["fn"].event_dim - 1)
