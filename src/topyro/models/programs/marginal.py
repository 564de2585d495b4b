"""The three models with every discrete variable summed out, for samplers that follow gradients.

For LDA and DiscLDA the sums are exact. LogisticLDA's head reads the mean of the topic assignments,
which ties a document's tokens together, so here it reads theta: a variant, and not the paper's
model. The two come together as documents grow long.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax import Array
from jax.nn import logsumexp
from jax.scipy.special import gammaln

from topyro.corpus.batches import Batch
from topyro.models.interface import Model
from topyro.models.specs import DiscModel

# Padding has count 0, and must not meet log(0).
_LEAST_PROBABILITY = 1e-30
# For each token. Under 1, because a token's topic is not observed.
_SHIFT_PRECISION = 0.1


def marginal_program(model: Model, batch: Batch, class_prior: Array | None = None) -> None:
    """p(topics, T, theta, head, words, labels) for a batch without empty slots.

    Each probability vector is the softmax of a latent site named "<name>_logits". DiscLDA needs
    `class_prior` only where some documents have no label.
    """
    n_tokens = batch.lengths.sum()
    prior = jnp.full((model.n_topics, model.n_words), model.topic_word_prior, "float32")
    topics = dirichlet_logits("topics", prior, n_tokens / model.n_topics)
    prior = jnp.full((len(batch.labels), model.n_source_topics), model.document_prior, "float32")
    proportions = dirichlet_logits("proportions", prior, batch.lengths)
    if isinstance(model, DiscModel):
        _observe_disc(model, batch, topics, proportions, class_prior)
        return
    numpyro.factor("words", _log_words(batch, topics, proportions).sum())
    if model.head_part is not None:
        copies = batch.lengths if model.label_weight == "length" else model.label_weight
        log_labels = model.head_part.program(proportions).log_prob(jnp.maximum(batch.labels, 0))
        numpyro.factor("labels", (copies * (batch.labels >= 0) * log_labels).sum())


def dirichlet_logits(name: str, concentration: Any, n_tokens: Any) -> Array:
    """Dirichlet vectors along the last axis, through logits that about `n_tokens` will inform.

    Stick-breaking clips at float32's epsilon, where a sparse Dirichlet still has much of its
    mass. Logits do not, but leave their common shift free. It gets a normal prior of its own,
    which changes no probability, about as wide as the posterior of their differences.
    """
    flat = dist.ImproperUniform(dist.constraints.real, (), concentration.shape)
    logits = numpyro.sample(f"{name}_logits", flat)
    shift, total = logsumexp(logits, axis=-1), concentration.sum(axis=-1)
    logs = logits - shift[..., None]
    # The Jacobian of the softmax raises each of the Dirichlet's exponents by 1.
    log_prior = (concentration * logs - gammaln(concentration)).sum(axis=-1) + gammaln(total)
    log_shift = dist.Normal(0.0, (total + _SHIFT_PRECISION * n_tokens) ** -0.5).log_prob(shift)
    numpyro.factor(f"{name}_prior", (log_prior + log_shift).sum())
    return numpyro.deterministic(name, jnp.exp(logs))


def _log_words(batch: Batch, topics: Array, shares: Array) -> Array:
    """log p(w | the document's shares of the word topics), for each document."""
    chances = (topics.T[batch.words] * shares[batch.owner, None]).sum(axis=-1)
    return batch.sum_rows((batch.counts * jnp.log(chances + _LEAST_PROBABILITY)).sum(axis=1))


def _observe_disc(
    model: DiscModel, batch: Batch, topics: Array, proportions: Array, class_prior: Array | None
) -> None:
    transform = jnp.asarray(model.initial_map.dense())
    if model.transform_prior is not None:
        prior = model.transform_prior.swapaxes(1, 2)
        n_tokens = batch.lengths.sum() / (model.n_classes * model.n_source_topics)
        columns = dirichlet_logits("transform_columns", prior, n_tokens)
        transform = numpyro.deterministic("transform", columns.swapaxes(1, 2))

    def log_words_under(matrices: Array) -> Array:
        return _log_words(batch, topics, (matrices * proportions[:, None]).sum(axis=-1))

    log_words = log_words_under(transform[batch.labels])
    if class_prior is not None:
        by_class = jax.vmap(log_words_under, out_axes=1)(transform) + jnp.log(class_prior)
        log_words = jnp.where(batch.labels >= 0, log_words, logsumexp(by_class, axis=1))
    numpyro.factor("words", log_words.sum())
