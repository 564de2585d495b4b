"""DiscLDA's T as a linear map, in a dense form and in a block form that never builds T.

There are C classes, K source topics (theta's) and L word topics (Phi's). Arrays that differ by
class keep the class axis last, where it is long enough to vectorise.

Given its class c, a document is an LDA document with topics Phi T[c], so LDA's E-step serves. For
the block T, those are two runs of Phi's columns, which are read and added to where they stand. For
any other T the tables are stacked, and each word index is shifted by c x the vocabulary size.
"""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from topyro.kernels.arithmetic import contract

# A padding word's probability may underflow under a sparse T.
_LEAST = 1e-36


class _Map:
    def to_topics(self, values: Any) -> Any:
        raise NotImplementedError

    def rows(self, labels: np.ndarray) -> np.ndarray:
        """The matrix of `dense()` that each of these documents uses."""
        return labels

    def by_class(self, source_counts: np.ndarray) -> np.ndarray:
        """Each class's tokens of the word topics, from those of the source topics."""
        own = np.eye(len(source_counts), dtype=np.float32)[:, None]
        return self.to_topics(source_counts[:, :, None] * own)


@jax.tree_util.register_static
@dataclass(frozen=True)
class BlockMap(_Map):
    """Eq. 3 of Lacoste-Julien et al. (2008). Class c owns word topics c K0 to (c + 1) K0 - 1.

    The K1 shared topics come last, among both the source topics and the word topics.
    """

    n_classes: int
    n_class_topics: int
    n_shared_topics: int

    @property
    def shape(self) -> tuple[int, int, int]:
        """(C, L, K)."""
        n_topics = self.n_classes * self.n_class_topics + self.n_shared_topics
        return self.n_classes, n_topics, self.n_class_topics + self.n_shared_topics

    def candidates(self) -> np.ndarray:
        """The word topic behind each source topic of each class, C x K."""
        n_owned = self.n_classes * self.n_class_topics
        own = np.arange(n_owned).reshape(self.n_classes, self.n_class_topics)
        shared = np.tile(n_owned + np.arange(self.n_shared_topics), (self.n_classes, 1))
        return np.hstack([own, shared]).astype(np.int32)

    def dense(self) -> np.ndarray:
        """T itself, C x L x K."""
        matrix = np.zeros(self.shape, np.float32)
        np.put_along_axis(matrix, self.candidates()[:, None, :], 1.0, axis=1)
        return matrix

    def to_sources(self, values: Array) -> Array:
        """Phi T for each class: from ... x L to ... x K x C."""
        lead, n_owned = values.shape[:-1], self.n_classes * self.n_class_topics
        own = values[..., :n_owned].reshape(*lead, self.n_classes, self.n_class_topics)
        shared = jnp.repeat(values[..., n_owned:, None], self.n_classes, axis=-1)
        return jnp.concatenate([own.swapaxes(-1, -2), shared], axis=-2)

    def to_topics(self, values: Any) -> Any:
        """T applied to each class's values, summed over the classes: ... x K x C to ... x L."""
        own = values[..., : self.n_class_topics, :].swapaxes(-1, -2)
        own = own.reshape(*values.shape[:-2], self.n_classes * self.n_class_topics)
        shared = values[..., self.n_class_topics :, :].sum(axis=-1)
        return values.__array_namespace__().concat([own, shared], axis=-1)

    def class_shares(self) -> np.ndarray:
        """How much each class uses each word topic, C x L."""
        shares = np.zeros(self.shape[:2], np.float32)
        np.put_along_axis(shares, self.candidates(), 1.0, axis=1)
        return shares

    def stacked(self, word_topics: Any) -> tuple[Any, "BlockMap"]:
        """The table that the E-step reads, and how it reads it."""
        return word_topics, self

    def unstacked(self, counts: Any, word_topics: Any) -> tuple[Any, Any]:
        """The expected counts of (word, u), from those of the cells of `stacked`, and none of T."""
        return counts, None

    def read(self, table: Array, words: Array, classes: Array) -> Array:
        """Phi T[c] for each entry, rows x width x K, from words x L and each row's class."""
        axes = lax.GatherDimensionNumbers((2,), collapsed_slice_dims=(0,), start_index_map=(0, 1))
        is_own, corners = self._windows(table, words, classes)
        own, shared = (lax.gather(table, at, axes, (1, len(is_own)), mode="clip") for at in corners)
        return jnp.where(is_own, own, shared)

    def add(self, table: Array, words: Array, classes: Array, values: Array) -> Array:
        """Add `values` to the cells that `read` reads."""
        axes = lax.ScatterDimensionNumbers((2,), (0,), scatter_dims_to_operand_dims=(0, 1))
        is_own, (own, shared) = self._windows(table, words, classes)
        table = lax.scatter_add(table, own, jnp.where(is_own, values, 0), axes)
        return lax.scatter_add(table, shared, jnp.where(is_own, 0, values), axes)

    def _windows(self, table: Array, words: Array, classes: Array) -> tuple[Array, list[Array]]:
        """Two windows of K columns: one starts with the class's topics, one ends with the shared.

        Returns which of the K are the class's own, and each window's first (word, topic) cell.
        Choosing between whole windows vectorises, where joining the two runs does not.
        """
        own = jnp.maximum(classes, 0)[:, None] * self.n_class_topics
        shared = (self.n_classes - 1) * self.n_class_topics
        starts = own, jnp.int32(shared)
        corners = [jnp.stack(jnp.broadcast_arrays(words, at), -1) for at in starts]
        return jnp.arange(table.shape[1] - shared) < self.n_class_topics, corners


@jax.tree_util.register_static
class IdentityMap(BlockMap):
    """No T: one block of shared topics, whatever a document's target is."""

    def rows(self, labels: np.ndarray) -> np.ndarray:
        return np.zeros(len(labels), np.int32)

    def by_class(self, source_counts: np.ndarray) -> np.ndarray:
        return source_counts

    def read(self, table: Array, words: Array, classes: Array) -> Array:
        return table[words]

    def add(self, table: Array, words: Array, classes: Array, values: Array) -> Array:
        return table.at[words].add(values)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class DenseMap(_Map):
    """Any T, C x L x K, with columns that sum to 1."""

    matrix: Any

    @property
    def shape(self) -> tuple[int, int, int]:
        """(C, L, K)."""
        return self.matrix.shape

    def dense(self) -> np.ndarray:
        """T itself."""
        return np.asarray(self.matrix)

    def to_sources(self, values: Array) -> Array:
        """Phi T for each class: from ... x L to ... x K x C."""
        return contract("...l,clk->...kc", values, self.matrix)

    def to_topics(self, values: Any) -> Any:
        """T applied to each class's values, summed over the classes: ... x K x C to ... x L."""
        return contract("...kc,clk->...l", values, self.matrix)

    def class_shares(self) -> np.ndarray:
        """How much each class uses each word topic, C x L."""
        return self.dense().sum(axis=2)

    def stacked(self, word_topics: Any) -> tuple[Any, BlockMap]:
        """Phi T[c] for each class, (C x words) x K, and how the E-step reads it."""
        return _stack(word_topics, self), IdentityMap(1, 0, self.shape[2])

    def unstacked(self, counts: Any, word_topics: Any) -> tuple[Any, Any]:
        """Turn expected counts of (class, word, z) into those of (word, u) and of (class, u, z).

        q(u | z, w, y) is proportional to T[y][u, z] Phi[u, w], its exact conditional.
        """
        return _unstack(counts, word_topics, self)


@jax.jit
def _stack(word_topics: Array, topic_map: DenseMap) -> Array:
    stacked = jnp.moveaxis(topic_map.to_sources(word_topics), -1, 0)
    return stacked.reshape(-1, stacked.shape[-1])


@jax.jit
def _unstack(stacked_counts: Array, word_topics: Array, topic_map: DenseMap) -> tuple[Array, Array]:
    sources = topic_map.to_sources(word_topics)
    n_words, n_sources, n_classes = sources.shape
    counts = jnp.moveaxis(stacked_counts.reshape(n_classes, n_words, n_sources), 0, -1)
    ratios = counts / jnp.maximum(sources, _LEAST)
    cells = topic_map.matrix * contract("wl,wkc->clk", word_topics, ratios)
    return word_topics * topic_map.to_topics(ratios), cells


TopicMap = BlockMap | DenseMap
