"""The generative program, and the pieces from which a variant is put together.

A program scores the words and labels of a batch. With `simulate=True` it draws them anew, and
takes only the documents' sizes from the batch.
"""

from typing import Any

import jax.numpy as jnp
import numpyro
from jax import Array

from topyro.corpus.batches import Batch
from topyro.models.model import Model
from topyro.models.programs.distributions import TINY, OneHot, Word
from topyro.models.programs.plates import each_token


def program(model: Model, batch: Batch, *, simulate: bool = False) -> None:
    """The program of any model: `logistic_program` and `disc_program` are its two names.

    LogisticLDA (Guo et al. 2009, section 2) has the sites "topics", "theta", "z", "w", the head's
    own, and "y". Plain LDA ends at "w".

    DiscLDA (Lacoste-Julien et al. 2008, section 2) has "topics", the transform's own, the
    parameter "class_prior", "y", "theta", "z", "u" and "w". The value of "u" is the one-hot table
    of the pair (z, u), source topics x word topics. The words depend on the label, so scoring
    leaves out a document that has none.

    Passages add "passage_means" and "e", and each is one more entry of "z". Content adds
    "content_intercepts" and "content_coefficients".
    """
    topics = sample_topics(model)
    batch, to_word_topics = model.assignment.sample(model.passages.widened(batch), simulate)
    z = sample_assignments(batch, sample_proportions(model, batch))
    assignments = to_word_topics(z)
    words = model.passages.sample(batch, assignments)
    _sample_entries(words, model.emissions.word(words, assignments, topics), simulate)
    sample_labels(model, batch, z, simulate=simulate)


def sample_topics(model: Model) -> Any:
    """The site "topics": topics x words."""
    return model.emissions.sample()


def sample_proportions(model: Model, batch: Batch) -> Any:
    """The site "theta": documents x source topics. A prevalence adds its own sites."""
    return model.proportions.sample(batch, jnp.asarray(model.document_prior))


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
    return _sample_entries(batch, Word(assignments, topics), simulate)


def _sample_entries(batch: Batch, word: Word, simulate: bool) -> Any:
    with each_token(batch):
        return numpyro.sample("w", word, obs=None if simulate else batch.words)


def mean_assignments(batch: Batch, z: Array) -> Array:
    """z-bar, which a response reads: the share of each document's tokens that each topic has."""
    lengths = batch.lengths[:, None]
    totals = batch.sum_rows((batch.counts[..., None] * z).sum(axis=1))
    return jnp.where(lengths > 0, totals / jnp.where(lengths > 0, lengths, 1), 1 / z.shape[-1])


def sample_labels(model: Model, batch: Batch, z: Array, *, simulate: bool = False) -> Any:
    """The head's sites and "y": one label a document, which counts `label_weight` times."""
    return model.outcome.sample(batch, mean_assignments(batch, z), model.label_weight, simulate)
