"""DiscLDA's E-step as LDA's.

Given its class c, a document is an LDA document with topics Phi T[c]. For any T, stack those
tables, shift each word index by c x the vocabulary size, and LDA's kernel serves unchanged. For the
block T, Phi T[c] is two runs of Phi's columns, which are read and added to where they stand.
"""

import jax
import jax.numpy as jnp
from jax import Array, lax

from topyro.kernels.topic_maps import BlockMap, TopicMap


def read_blocks(table: Array, words: Array, classes: Array, blocks: BlockMap) -> Array:
    """Phi T[c] for each entry, rows x width x K, from words x L and each row's class."""
    axes = lax.GatherDimensionNumbers((2,), collapsed_slice_dims=(0,), start_index_map=(0, 1))
    is_own, corners = _windows(table, words, classes, blocks)
    own, shared = (lax.gather(table, at, axes, (1, len(is_own)), mode="clip") for at in corners)
    return jnp.where(is_own, own, shared)


def add_to_blocks(
    table: Array, words: Array, classes: Array, blocks: BlockMap, values: Array
) -> Array:
    """Add `values` to the cells that `read_blocks` reads."""
    axes = lax.ScatterDimensionNumbers((2,), (0,), scatter_dims_to_operand_dims=(0, 1))
    is_own, (own, shared) = _windows(table, words, classes, blocks)
    table = lax.scatter_add(table, own, jnp.where(is_own, values, 0), axes)
    return lax.scatter_add(table, shared, jnp.where(is_own, 0, values), axes)


def _windows(
    table: Array, words: Array, classes: Array, blocks: BlockMap
) -> tuple[Array, list[Array]]:
    """Two windows of K columns: one starts with the class's topics, one ends with the shared ones.

    Returns which of the K are the class's own, and each window's first (word, topic) cell. Choosing
    between whole windows vectorises, where joining the two runs does not.
    """
    own = jnp.maximum(classes, 0)[:, None] * blocks.n_class_topics
    shared = (blocks.n_classes - 1) * blocks.n_class_topics
    corners = [jnp.stack(jnp.broadcast_arrays(words, at), -1) for at in (own, jnp.int32(shared))]
    return jnp.arange(table.shape[1] - shared) < blocks.n_class_topics, corners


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
