"""The facts about the training set that a fit keeps, whichever method made it."""

from dataclasses import replace
from typing import Any

import jax
import numpy as np

from topyro.corpus.documents import Corpus
from topyro.inference.prediction import infer
from topyro.inference.results import Fit
from topyro.kernels.topic_maps import TopicMap
from topyro.kernels.variational.mean_field import mean_assignment
from topyro.models.model import Model
from topyro.models.parts.part import Total, one_process


def class_prior(class_sizes: np.ndarray) -> Any:
    """Each class's share of the documents, kept above 0. None where there are no classes."""
    shares = np.maximum(class_sizes / max(class_sizes.sum(), 1e-30), 1e-12)
    return shares / shares.sum() if len(shares) else None


def tokens_by_class(corpus: Corpus, topic_counts: np.ndarray, topic_map: TopicMap) -> np.ndarray:
    """Classes x topics from documents x len(theta), or one row for a corpus without classes."""
    if corpus.n_classes == 0:
        return (corpus.weights[:, None] * topic_counts).sum(axis=0, keepdims=True, dtype=float)
    return topic_map.by_class(corpus.sum_by_class(topic_counts))


def completed(
    model: Model, fit: Fit, corpus: Corpus, method: Any = None, total: Total = one_process
) -> Fit:
    """`fit`, checked for NaN, with the summaries that its method left out."""
    if not all(np.isfinite(array).all() for array in jax.tree.leaves(fit.params)):
        raise FloatingPointError(
            "The fitted parameters are not finite. Try larger priors or a smaller step size."
        )
    if fit.class_prior is None:
        fit = replace(fit, class_prior=class_prior(corpus.class_sizes()))
    if fit.empty_logits is None:
        empty = model.outcome.empty_logits(fit.head_params, corpus.labels, corpus.weights, total)
        fit = replace(fit, empty_logits=empty)
    if fit.class_topics is None:
        found = infer(model.simplified(), fit, corpus.counts, method, corpus.inputs).topic_counts
        shares = mean_assignment(model.assignment.given_class(found, corpus.labels))
        tokens = tokens_by_class(corpus, shares * corpus.lengths[:, None], fit.topic_map(model))
        fit = replace(fit, class_topics=tokens)
    return fit
