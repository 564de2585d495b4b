"""What a fit says about documents whose labels it does not see."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy import sparse
from scipy.special import log_softmax

from topyro.corpus.documents import Corpus
from topyro.corpus.tiles import tile_corpus
from topyro.inference import runtime
from topyro.inference.harmonic_mean import harmonic_mean_evidence
from topyro.inference.head_fitting import head_logits
from topyro.inference.passes import assignments
from topyro.inference.results import Calibration, Fit
from topyro.kernels.topic_maps import BlockMap, TopicMap
from topyro.kernels.variational.e_step import infer_slab
from topyro.kernels.variational.evidence import evidence_slab
from topyro.models.specs import DiscModel, LogisticModel, Model

# Bounds the memory of DiscLDA's documents x source topics x classes.
_CELLS_AT_ONCE = 1 << 24


class Prediction(NamedTuple):
    """One row for each document. Plain LDA has no class columns.

    Attributes:
        proportions: The expected topic proportions.
        log_probabilities: The calibrated log p(y | w).
        scores: The head's logits or DiscLDA's log p(w | y), before calibration.
    """

    proportions: np.ndarray
    log_probabilities: np.ndarray
    scores: np.ndarray


def predict(model: Model, fit: Fit, counts: sparse.csr_array, method: Any = None) -> Prediction:
    """Infer the proportions and the class probabilities of checked, undamped `counts`."""
    if isinstance(model, LogisticModel):
        return _predict_logistic(model, fit, counts, method)
    size = max(_CELLS_AT_ONCE // (model.n_classes * model.n_source_topics), 1)
    parts = [
        _predict_disc(model, fit, counts[start : start + size])
        for start in range(0, counts.shape[0], size)
    ]
    return Prediction(*map(np.concatenate, zip(*parts, strict=True)))


def compile_prediction(model: Model) -> None:
    """Compile the kernel that prediction needs. The compiler uses one core, so this can overlap."""
    topics = np.ones((model.n_words, model.n_topics), np.float32).T
    fit = Fit(topics=topics, doc_topic_prior=np.ones(model.n_source_topics))
    empty = sparse.csr_array((1, model.n_words), dtype=np.float32)
    if isinstance(model, DiscModel):
        infer_evidence(model, fit, empty)
    else:
        infer_topic_counts(fit, empty)


def with_guessed_labels(model: DiscModel, fit: Fit, corpus: Corpus) -> Corpus:
    """`corpus` with each missing label set to its most probable class."""
    labels, missing = corpus.labels.copy(), ~corpus.labelled
    if missing.any():
        found = predict(replace(model, evidence="left_to_right"), fit, corpus.take(missing).counts)
        labels[missing] = found.log_probabilities.argmax(axis=1)
    return replace(corpus, labels=labels)


def infer_topic_counts(fit: Fit, counts: sparse.csr_array) -> np.ndarray:
    """The label-free mean-field step of LDA and LogisticLDA: expected tokens of each topic."""
    args = (fit.topics.T, fit.doc_topic_prior, np.int32(fit.n_steps))
    return _map_slabs(infer_slab, fit.weigh(counts), args)


def infer_evidence(
    model: DiscModel, fit: Fit, counts: sparse.csr_array
) -> tuple[np.ndarray, np.ndarray]:
    """log p(w | y), documents x C, and the expected counts of z given y, documents x K x C."""
    if model.evidence == "harmonic_mean":
        return harmonic_mean_evidence(model, fit, counts)
    counts = fit.weigh(counts)
    args = (fit.topics.T, fit.topic_map(model), fit.doc_topic_prior, np.int32(fit.n_steps))
    return _map_slabs(lambda *a: evidence_slab(*a, estimator=model.evidence), counts, args)


def calibrated(
    model: Model, fit: Fit, calibration: Calibration, scores: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    """log p(y | w) from class scores and weighted lengths. An empty document gets the prior."""
    log_prior = np.log(np.asarray(fit.class_prior, np.float64))
    lengths = lengths.astype(np.float64)[:, None]
    logits = calibration.scale * (1 + lengths) ** calibration.length_power * scores
    if isinstance(model, DiscModel):
        logits += log_prior
    if calibration.offsets is not None:
        logits += calibration.offsets
    return log_softmax(np.where(lengths > 0, logits, log_prior), axis=1)


def word_topic_shares(topic_map: TopicMap, source_shares: np.ndarray) -> np.ndarray:
    """T applied on the host, from rows x K x C to rows x L, summed over the classes."""
    if isinstance(topic_map, BlockMap):
        own, shared = np.split(source_shares, [topic_map.n_class_topics], axis=1)
        return np.hstack([own.swapaxes(1, 2).reshape(len(own), -1), shared.sum(axis=2)])
    return np.tensordot(source_shares, topic_map.dense(), axes=([1, 2], [2, 0]))


def _predict_logistic(
    model: LogisticModel, fit: Fit, counts: sparse.csr_array, method: Any
) -> Prediction:
    if hasattr(method, "topic_counts"):
        topic_counts = method.topic_counts(model, fit, Corpus.without_labels(counts))
    else:
        topic_counts = infer_topic_counts(fit, counts)
    concentration = topic_counts.astype(np.float64) + fit.doc_topic_prior
    proportions = concentration / concentration.sum(axis=1, keepdims=True)
    if model.head is None:
        return Prediction(proportions, proportions[:, :0], proportions[:, :0])
    scores = head_logits(model.head_function, fit.head_params, assignments(topic_counts))
    lengths = fit.weigh(counts).sum(axis=1)
    return Prediction(proportions, calibrated(model, fit, fit.calibration, scores, lengths), scores)


def _predict_disc(model: DiscModel, fit: Fit, counts: sparse.csr_array) -> Prediction:
    scores, source_counts = infer_evidence(model, fit, counts)
    lengths = fit.weigh(counts).sum(axis=1)
    log_probabilities = calibrated(model, fit, fit.calibration, scores, lengths)
    # Section 3.1: the sum over y of p(y | w) E[T^y theta | y, w].
    concentration = source_counts + fit.doc_topic_prior[:, None]
    concentration *= (np.exp(log_probabilities) / concentration.sum(axis=1))[:, None]
    shares = word_topic_shares(fit.topic_map(model), concentration).astype(np.float64)
    return Prediction(shares / shares.sum(axis=1, keepdims=True), log_probabilities, scores)


def _map_slabs(kernel: Callable[..., Any], counts: sparse.csr_array, args: tuple) -> Any:
    n_shards = runtime.current().n_jobs if counts.nnz > 20_000 else 1
    tiled = tile_corpus(Corpus.without_labels(counts), n_shards)
    args = jax.device_put(args)
    results = runtime.thread_map(lambda slab: kernel(slab, *args), tiled.slabs)
    return jax.tree.map(lambda *values: tiled.gather(values), *results)
