"""What a fit says about documents whose targets it does not see."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self

import jax
import numpy as np
from scipy import sparse

from topyro.corpus.documents import Corpus
from topyro.corpus.tiles import tile_corpus
from topyro.inference import runtime
from topyro.inference.harmonic_mean import harmonic_mean_evidence
from topyro.inference.results import Calibration, CountsTopics, PointEstimate
from topyro.kernels.arithmetic import log_softmax
from topyro.kernels.priors import priors_of
from topyro.models.heads.function import Params
from topyro.models.interface import Model, Need
from topyro.models.scorers import Inferred, Scorer

# Bounds the memory of documents x source topics x classes.
_CELLS_AT_ONCE = 1 << 24


class Prediction(NamedTuple):
    """One row for each document. Plain LDA has no columns of scores.

    Attributes:
        proportions: The expected topic proportions.
        logits: The calibrated scores, which the response takes.
        scores: The head's scores or DiscLDA's log p(w | y), before calibration.
    """

    proportions: Any
    logits: Any
    scores: Any

    @property
    def log_probabilities(self) -> np.ndarray:
        """log p(y | w), where the target is one class."""
        return log_softmax(self.logits) if self.logits.size else self.logits


class Predictor(NamedTuple):
    """The steps after the E-step: in NumPy for prediction, and in JAX for training through it."""

    scorer: Scorer
    topic_map: Any
    prior: Any
    head_params: Params
    calibration: Calibration
    class_prior: Any
    empty_logits: Any = None

    @classmethod
    def of(cls, model: Model, fit: PointEstimate) -> Self:
        """The predictor of a fit. It gives an empty document the prior."""
        empty = fit.empty_logits
        if empty is None and fit.class_prior is not None:
            empty = np.log(fit.class_prior)
        given = fit.doc_topic_prior, fit.head_params, fit.calibration, fit.class_prior, empty
        return cls(model.scorer, fit.topic_map(model), *given)

    def __call__(self, inferred: Inferred, lengths: Any) -> Prediction:
        scores = self.scorer.scores(self.head_params, inferred)
        logits = self.logits(scores, lengths)
        proportions = self.scorer.proportions(inferred, self.topic_map, self.prior, logits)
        return Prediction(proportions, logits, scores)

    def logits(self, scores: Any, lengths: Any) -> Any:
        """The calibrated scores of documents of these weighted lengths."""
        calibration, lengths = self.calibration, lengths[:, None]
        temperature = calibration.scale * (1 + lengths) ** calibration.length_power
        logits = self.scorer.logits(scores, temperature, self.class_prior)
        logits = logits if calibration.offsets is None else logits + calibration.offsets
        if self.empty_logits is None or not logits.size:
            return logits
        return np.where(lengths > 0, logits, self.empty_logits)


def predict(
    model: Model,
    fit: PointEstimate,
    counts: sparse.csr_array,
    method: Any = None,
    covariates: np.ndarray | None = None,
) -> Prediction:
    """Infer the proportions and the scores of checked, undamped `counts`.

    Without `covariates`, each document has those of the average training document.
    """
    predictor, parts = Predictor.of(model, fit), []
    size = max(_CELLS_AT_ONCE // (max(model.n_classes, 1) * model.n_source_topics), 1)
    for start in range(0, counts.shape[0], size):
        part = counts if size >= counts.shape[0] else counts[start : start + size]
        known = _or_average(
            model, covariates if covariates is None else covariates[start : start + size], part
        )
        inferred = jax.tree.map(
            partial(np.asarray, dtype=float), infer(model, fit, part, method, known)
        )
        predictor = predictor._replace(prior=priors_of(fit.prior(model), known))
        parts.append(predictor(inferred, fit.weigh(part).sum(axis=1).astype(np.float64)))
    return Prediction(*map(np.concatenate, zip(*parts, strict=True)))


def infer(
    model: Model,
    fit: PointEstimate,
    counts: sparse.csr_array,
    method: Any = None,
    covariates: np.ndarray | None = None,
) -> Inferred:
    """The E-step without targets."""
    corpus = replace(
        Corpus.without_labels(counts), covariates=_or_average(model, covariates, counts)
    )
    if Need.SAMPLED_EVIDENCE in model.needs:
        return Inferred(*harmonic_mean_evidence(model, fit, counts)[::-1])
    if isinstance(method, CountsTopics) and not model.words_need_class:
        return Inferred(method.topic_counts(model, fit, corpus))
    n_shards = runtime.current().n_jobs if counts.nnz > 20_000 else 1
    tiled, scorer = tile_corpus(replace(corpus, counts=fit.weigh(counts)), n_shards), model.scorer
    given = fit.word_topics, fit.topic_map(model), fit.prior(model), np.int32(fit.n_steps)
    given = jax.device_put(given)
    results = runtime.thread_map(lambda slab: scorer.infer_slab(slab, *given), tiled.slabs)
    return jax.tree.map(lambda *values: tiled.gather(values), *results)


def _or_average(model: Model, covariates: np.ndarray | None, counts: Any) -> np.ndarray | None:
    if covariates is None and model.n_covariates:
        return np.zeros((counts.shape[0], model.n_covariates), np.float32)
    return covariates


def compile_prediction(model: Model) -> None:
    """Compile the kernel that prediction needs. The compiler uses one core, so this can overlap."""
    topics = np.ones((model.n_words, model.n_topics), np.float32).T
    fit = PointEstimate(topics=topics, doc_topic_prior=model.document_prior)
    infer(model, fit, sparse.csr_array((1, model.n_words), dtype=np.float32))


def with_guessed_labels(model: Model, fit: PointEstimate, corpus: Corpus) -> Corpus:
    """`corpus` with each missing label set to its most probable class."""
    labels, missing = corpus.labels.copy(), ~corpus.labelled
    if missing.any():
        guesser = replace(model, evidence="left_to_right")  # type: ignore[type-var]
        labels[missing] = predict(guesser, fit, corpus.take(missing).counts).logits.argmax(axis=1)
    return replace(corpus, labels=labels)
