"""The facts about the training set that a fit keeps, whichever method made it."""

from dataclasses import replace
from typing import Any

import jax
import numpy as np

from topyro.corpus.documents import Corpus
from topyro.inference.head_fitting import fit_to_no_words
from topyro.inference.passes import Pass
from topyro.inference.prediction import predict
from topyro.inference.results import Fit
from topyro.inference.runtime.workers import Threads
from topyro.kernels.topic_maps import TopicMap
from topyro.models.interface import Model, Need


def class_prior(class_sizes: np.ndarray) -> np.ndarray:
    """Each class's share of the documents, kept above 0 for a class that has none."""
    shares = np.maximum(class_sizes / max(class_sizes.sum(), 1e-30), 1e-12)
    return shares / shares.sum()


def tokens_by_class(
    corpus: Corpus, topic_counts: np.ndarray, topic_map: TopicMap | None = None
) -> np.ndarray:
    """Classes x topics from documents x len(theta), or one row for a corpus without classes."""
    if corpus.n_classes == 0:
        return (corpus.weights[:, None] * topic_counts).sum(axis=0, keepdims=True, dtype=float)
    sums = corpus.sum_by_class(topic_counts)
    if topic_map is None:
        return sums
    return topic_map.to_topics(sums[:, :, None] * np.eye(len(sums), dtype="f4")[:, None])


def completed(model: Model, fit: Fit, corpus: Corpus, method: Any = None) -> Fit:
    """`fit`, checked for NaN, with the summaries that its method left out."""
    arrays = (fit.topics, fit.doc_topic_prior, fit.head_params, fit.transform)
    if not all(np.isfinite(array).all() for array in jax.tree.leaves(arrays)):
        raise FloatingPointError(
            "The fitted parameters are not finite. Try larger priors or a smaller step size."
        )
    if fit.class_prior is None and corpus.n_classes:
        fit = replace(fit, class_prior=class_prior(corpus.class_sizes()))
    if Need.ANY_RESPONSE in model.needs and fit.empty_logits is None and (head := model.head_part):
        empty = fit_to_no_words(head, fit.head_params, corpus.labels, corpus.weights)[1]
        fit = replace(fit, empty_logits=empty)
    if fit.class_topics is not None:
        return fit
    if model.words_need_class:
        known, topic_map = corpus.take(corpus.labelled), fit.topic_map(model)
        found = Pass(Threads(), known, 10)(fit.topics.T, fit.doc_topic_prior, None, topic_map)
        return replace(fit, class_topics=tokens_by_class(known, found.topic_counts, topic_map))
    shares = predict(model, fit, corpus.counts, method, corpus.covariates).proportions
    counts = shares * corpus.lengths[:, None]
    return replace(fit, class_topics=tokens_by_class(corpus, counts))
