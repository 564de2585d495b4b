"""How a label, or the topics that its class may use, enters the mean-field step."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from topyro.corpus.batches import Batch
from topyro.corpus.targets import is_known
from topyro.kernels.arithmetic import contract, log_softmax
from topyro.kernels.variational import unit_centres


def label_log_likelihood(logits: Any, labels: Any) -> Any:
    """log p(y | logits) for each document, and 0 where there is no label. In NumPy or JAX."""
    return ((labels[..., None] == np.arange(logits.shape[-1])) * log_softmax(logits)).sum(axis=-1)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class HeadLabels:
    """Targets scored by any differentiable `outcome.row_log_likelihood`.

    A label counts `per_document + per_token * length` times. The paper's N copies are (0, 1).
    """

    params: Any
    per_document: Any
    per_token: Any
    outcome: Any

    # Whether a batch's labels must be the targets themselves, and not their classes.
    reads_targets: ClassVar[bool] = True

    def weights(self, batch: Batch) -> Array:
        """The number of copies of each document's label."""
        return (self.per_document + self.per_token * batch.lengths) * is_known(batch.labels)

    def log_likelihood(self, batch: Batch, assignment: Array) -> Array:
        """Eq. 6 at its optimum, for all the copies of each label."""
        found = self.outcome.row_log_likelihood(self.params, (assignment, batch.labels))
        return self.weights(batch) * found.astype(assignment.dtype)

    def term(self, batch: Batch, assignment: Array) -> Array:
        """The label's term of eq. 10: one token moves z-bar by 1 / length."""
        gradient = jax.grad(lambda m: self.log_likelihood(batch, m).sum())(assignment)
        return gradient / jnp.maximum(batch.lengths, 1e-6)[:, None]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class UnitCentreLabels(HeadLabels):
    """The paper's head, whose term is written out as eqs. 8 to 10."""

    def term(self, batch: Batch, assignment: Array) -> Array:
        """The label's term of eq. 10."""
        centres = unit_centres.onto_sphere(self.params["class_centres"])
        own = jax.nn.one_hot(batch.labels, len(centres), dtype=centres.dtype)
        copies = self.weights(batch) / jnp.maximum(batch.lengths, 1e-6)
        return copies[:, None] * unit_centres.label_term(centres, assignment, own)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class AllowedTopics:
    """Confines each document to the topics of its class: `allowed` is classes + 1 x topics.

    The last row, which the label -1 picks, is for documents without a label.
    """

    allowed: Any

    reads_targets: ClassVar[bool] = False

    @classmethod
    def for_classes(cls, allowed: np.ndarray) -> Self:
        """From classes x topics. A document without a label may use every topic."""
        return cls(np.vstack([allowed, np.ones_like(allowed[:1])]))

    def log_likelihood(self, batch: Batch, assignment: Array) -> Array:
        """A constraint adds nothing to the objective."""
        return jnp.zeros_like(batch.lengths)

    def term(self, batch: Batch, assignment: Array) -> Array:
        """Low enough to outweigh any digamma that a valid prior gives."""
        if batch.labels.ndim == 1:
            return jnp.where(self.allowed[batch.labels], 0.0, -1e9)
        # With a row of classes, a document has the topics of them all. With none, the shared ones.
        some = contract("dc,ck->dk", batch.labels, self.allowed[:-1].astype("float32"))
        return jnp.where((some != 0) | self.allowed.all(axis=0), 0.0, -1e9)


Labels = HeadLabels | AllowedTopics
