"""DiscLDA's T as a linear map, in a dense form and in a block form that never builds T.

There are C classes, K source topics (theta's) and L word topics (Phi's). Arrays that differ by
class keep the class axis last, where it is long enough to vectorise.
"""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from topyro.kernels.arithmetic import contract


@jax.tree_util.register_static
@dataclass(frozen=True)
class BlockMap:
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


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class DenseMap:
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


TopicMap = BlockMap | DenseMap
