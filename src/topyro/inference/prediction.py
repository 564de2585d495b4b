"""What a fit says about documents whose targets it does not see."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self

import jax
import numpy as np
from scipy import sparse

from topyro.corpus.documents import Corpus, Inputs
from topyro.inference import runtime
from topyro.inference.results import Calibration, CountsTopics, PointEstimate
from topyro.kernels.arithmetic import log_softmax
from topyro.models.model import Model
from topyro.models.parts.outcome import EStepInputs, Inferred, Outcome
from topyro.models.parts.part import Parameters, Params
from topyro.models.parts.proportions import ALPHA

# Bounds the memory of documents x source topics x readings.
_CELLS_AT_ONCE = 1 << 24
_ENTRIES_FOR_ONE_THREAD = 20_000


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

    outcome: Outcome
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
        return cls(model.outcome, fit.head_params, fit.calibration, fit.class_prior, empty)

    def __call__(
        self, inferred: Inferred, given: EStepInputs, lengths: Any, inputs: Inputs
    ) -> Prediction:
        scores = self.outcome.scores(self.head_params, inferred)
        logits = self.logits(scores, lengths)
        return Prediction(self.outcome.proportions(inferred, given, inputs, logits), logits, scores)

    def logits(self, scores: Any, lengths: Any) -> Any:
        """The calibrated scores of documents of these weighted lengths."""
        calibration, lengths = self.calibration, lengths[:, None]
        temperature = calibration.scale * (1 + lengths) ** calibration.length_power
        logits = self.outcome.logits(scores, temperature, self.class_prior)
        logits = logits if calibration.offsets is None else logits + calibration.offsets
        if self.empty_logits is None or not logits.size:
            return logits
        return np.where(lengths > 0, logits, self.empty_logits)


def predict(
    model: Model,
    fit: PointEstimate,
    counts: sparse.csr_array,
    method: Any = None,
    inputs: Inputs | None = None,
) -> Prediction:
    """Infer the proportions and the scores of checked, undamped `counts`.

    Without `inputs`, each document has those of the average training document.
    """
    predictor, given, parts = Predictor.of(model, fit), _e_step_inputs(model, fit), []
    documents = Corpus.without_labels(counts, or_average(model, inputs, counts))
    size = max(_CELLS_AT_ONCE // (model.outcome.n_readings * model.n_source_topics), 1)
    for rows in np.split(np.arange(len(documents)), range(size, len(documents), size)):
        part = documents if len(rows) == len(documents) else documents.take(rows)
        inferred = infer(model, fit, part.counts, method, part.inputs)
        inferred = jax.tree.map(partial(np.asarray, dtype=float), inferred)
        parts.append(predictor(inferred, given, fit.lengths(part.counts), part.inputs))
    return Prediction(*map(np.concatenate, zip(*parts, strict=True)))


def infer(
    model: Model,
    fit: PointEstimate,
    counts: sparse.csr_array,
    method: Any = None,
    inputs: Inputs | None = None,
) -> Inferred:
    """The E-step without targets."""
    corpus = Corpus.without_labels(counts, or_average(model, inputs, counts))

    def usual() -> Inferred:
        n_shards = runtime.current().n_jobs if counts.nnz > _ENTRIES_FOR_ONE_THREAD else 1
        weighted = model.emissions.entries(replace(corpus, counts=fit.weigh(counts)))
        params = model.emissions.tabled(fit.params.emissions)
        entries, table = model.passages.for_prediction(weighted, params)
        given = _e_step_inputs(model, fit)._replace(topics=table)
        return model.outcome.infer(entries, given, n_shards, runtime.thread_map)

    if isinstance(method, CountsTopics):
        return model.outcome.infer_by(partial(method.topic_counts, model, fit, corpus), usual)
    return usual()


def as_emitted(
    model: Model, fit: PointEstimate, counts: sparse.csr_array, inputs: Inputs | None = None
) -> tuple[np.ndarray, sparse.csr_array]:
    """The topics and `counts` over the same columns, in which each document has its own wording."""
    corpus = Corpus.without_labels(counts, or_average(model, inputs, counts))
    table = model.emissions.tabled(fit.params.emissions)["topics"]
    return table.T, model.emissions.entries(corpus).counts


def _e_step_inputs(model: Model, fit: PointEstimate) -> EStepInputs:
    prior = model.proportions.prior(fit.params.proportions)
    return EStepInputs(fit.word_topics, fit.topic_map(model), prior, np.int32(fit.n_steps))


def or_average(model: Model, inputs: Inputs | None, counts: Any) -> Inputs:
    """`inputs`, with those of the average training document for any that it lacks."""
    average = {"covariates": np.zeros((counts.shape[0], model.n_covariates), np.float32)}
    return (average if model.n_covariates else {}) | (inputs or {})


def compile_prediction(model: Model) -> None:
    """Compile the kernel that prediction needs. The compiler uses one core, so this can overlap."""
    proportions = model.proportions.near_zero(np.random.default_rng(0))
    topics = np.ones((model.n_words, model.n_topics), np.float32)
    params = Parameters({ALPHA: model.document_prior} | proportions, {}, {"topics": topics}, {})
    no_words = sparse.csr_array((1, model.n_words), dtype=np.float32)
    infer(model, PointEstimate.of(params, model.n_words), no_words)


def with_guessed_labels(model: Model, fit: PointEstimate, corpus: Corpus) -> Corpus:
    """`corpus` with the most probable class for each document that needs one and has none."""
    labels, missing = corpus.labels.copy(), model.assignment.without_class(corpus)
    if missing.any():
        unknown = corpus.take(missing)
        found = predict(model.simplified(), fit, unknown.counts, None, unknown.inputs)
        labels[missing] = found.logits.argmax(axis=1)
    return replace(corpus, labels=labels)
