"""Any model with every discrete variable summed out, for samplers that follow gradients.

For LDA and DiscLDA the sums are exact. LogisticLDA's head reads the mean of the topic assignments,
which ties a document's tokens together, so here it reads theta: a variant, and not the paper's
model. The two come together as documents grow long.
"""

import jax.numpy as jnp
import numpyro
from jax import Array

from topyro.corpus.batches import Batch
from topyro.models.model import Model

# Padding has count 0, and must not meet log(0).
_LEAST_PROBABILITY = 1e-30


def marginal_program(model: Model, batch: Batch, class_prior: Array | None = None) -> None:
    """p(each part's sites, theta, words, targets) for a batch without empty slots.

    Each probability vector is the softmax of a latent site named "<name>_logits". DiscLDA needs
    `class_prior` only where some documents have no label.
    """
    batch, entries = model.passages.marginal(batch, model.emissions.marginal(batch))
    proportions = model.proportions.marginal(batch, jnp.asarray(model.document_prior))

    def under(shares: Array) -> Array:
        chances = (entries * shares[batch.owner, None]).sum(axis=-1)
        return batch.sum_rows((batch.counts * jnp.log(chances + _LEAST_PROBABILITY)).sum(axis=1))

    log_words = model.assignment.log_words(batch, proportions, under, class_prior)
    numpyro.factor("words", log_words.sum())
    model.outcome.sample(batch, proportions, model.label_weight, simulate=False)
