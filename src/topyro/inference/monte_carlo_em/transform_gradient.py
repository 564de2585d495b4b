"""Gradient ascent on log p(y | w) in DiscLDA's T, with Phi fixed (eq. 2 of the paper)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
import optax
from jax import Array
from scipy.special import log_softmax, softmax

from topyro.corpus.documents import Corpus
from topyro.corpus.tokens import lay_out_tokens, lockstep_shape
from topyro.inference import runtime
from topyro.inference.prediction import infer
from topyro.inference.results import Fit
from topyro.kernels.sampling.draws import draw_key
from topyro.kernels.sampling.fixed_topics import weighted_transitions
from topyro.models.model import Model

OPTIMISERS = {"sgd": optax.sgd, "adam": optax.adam}
# A document whose p(y | w) is this close to 1 adds too little to the gradient to be worth sampling.
_NEGLIGIBLE = 1e-4
# Keeps every entry of T above 0 in float32.
_LOGIT_RANGE = 40.0


class Fold(NamedTuple):
    """Labelled documents of whole counts, and the Phi (words x L) under which they are read."""

    corpus: Corpus
    word_topics: np.ndarray


@dataclass(frozen=True, eq=False)
class ConditionalLikelihood:
    """log p(y | w) as a function of `logits`, whose softmax along axis 1 is T.

    Attributes:
        model: Gives alpha, and the estimator of p(w | y).
        class_prior: p(y).
        n_burn_in: Sweeps of z before those that a gradient averages.
        n_draws: The sweeps that it averages.
    """

    model: Model
    class_prior: np.ndarray
    n_burn_in: int = 2
    n_draws: int = 2

    def class_log_probabilities(self, fold: Fold, logits: np.ndarray) -> np.ndarray:
        """log p(c | w), documents x classes."""
        prior, transform = self.model.document_prior, softmax(logits, axis=1)
        fit = Fit(topics=fold.word_topics.T, doc_topic_prior=prior, transform=transform)
        evidence = infer(self.model, fit, fold.corpus.counts).evidence
        return log_softmax(evidence + np.log(self.class_prior), axis=1)

    def mean(self, fold: Fold, logits: np.ndarray) -> float:
        """The mean log p(y | w) of the fold's documents."""
        log_probabilities = self.class_log_probabilities(fold, logits)
        return float(log_probabilities[np.arange(len(fold.corpus)), fold.corpus.labels].mean())

    def gradient(self, key: np.ndarray, fold: Fold, logits: np.ndarray) -> np.ndarray:
        """Eq. 2, summed over the fold: the expectation under q, minus that under r.

        r is a mixture over the classes, so both are sums of the same draws of z given each class.
        """
        n_classes, transform = self.model.n_classes, softmax(logits, axis=1)
        errors = np.eye(n_classes)[fold.corpus.labels]
        errors = (errors - np.exp(self.class_log_probabilities(fold, logits))).astype(np.float32)
        rows = np.flatnonzero(np.abs(errors).max(axis=1) > _NEGLIGIBLE)
        tokens = lay_out_tokens(fold.corpus.take(rows), lockstep_shape(n_classes))
        given = (fold.word_topics, transform, self.model.document_prior)
        sweeps = np.int32(self.n_burn_in), np.int32(self.n_draws)
        counts = np.zeros_like(transform)
        for slab, documents in zip(tokens.slabs, tokens.documents, strict=True):
            spare = (0, len(slab.labels) - len(documents))
            weights = np.pad(errors[rows[documents]], (spare, (0, 0)))
            counts += np.asarray(weighted_transitions(key, slab, weights, *given, *sweeps))
        return counts - transform * counts.sum(axis=1, keepdims=True)

    def ascend(
        self,
        rng: np.random.Generator,
        folds: Sequence[Fold],
        logits: np.ndarray,
        optimiser: str,
        step_size: float,
        n_epochs: int,
    ) -> np.ndarray:
        """The logits after `n_epochs` steps along the mean gradient of the folds' documents."""
        n_documents, state = sum(len(fold.corpus) for fold in folds), None
        for _ in range(n_epochs):
            keyed = [(draw_key(rng), fold, logits) for fold in folds]
            gradient = sum(runtime.thread_map(lambda given: self.gradient(*given), keyed))
            moved, state = _step(optimiser, step_size, state, logits, gradient / n_documents)
            logits = np.asarray(moved)
        return logits


@partial(jax.jit, static_argnums=0)
def _step(name: str, size: float, state: Any, logits: Array, gradient: Array) -> tuple[Array, Any]:
    optimiser = OPTIMISERS[name](size)
    updates, state = optimiser.update(-gradient, optimiser.init(logits) if state is None else state)
    logits = optax.apply_updates(logits, updates)
    return (logits - logits.max(axis=1, keepdims=True)).clip(-_LOGIT_RANGE), state
