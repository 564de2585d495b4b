"""DiscLDA's E-step as LDA's.

Given its class c, a document is an LDA document with topics Phi T[c]. Stack those tables, shift
each word index by c x the vocabulary size, and LDA's kernel serves unchanged.
"""

import jax
import jax.numpy as jnp
from jax import Array

from topyro.kernels.topic_maps import TopicMap


@jax.jit
def stack_class_topics(word_topics: Array, topic_map: TopicMap) -> Array:
    """Phi T[c] for each class, from words x L to (classes x words) x K."""
    stacked = jnp.moveaxis(topic_map.to_sources(word_topics), -1, 0)
    return stacked.reshape(-1, stacked.shape[-1])


@jax.jit
def unstack_counts(stacked_counts: Array, word_topics: Array, topic_map: TopicMap) -> Array:
    """Turn expected counts of (class, word, z) into counts of (word, u).

    q(u | z, w, y) is proportional to T[y][u, z] Phi[u, w], its exact conditional.
    """
    sources = topic_map.to_sources(word_topics)
    n_words, n_sources, n_classes = sources.shape
    counts = jnp.moveaxis(stacked_counts.reshape(n_classes, n_words, n_sources), 0, -1)
    return word_topics * topic_map.to_topics(counts / sources)
