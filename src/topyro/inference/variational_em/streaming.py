"""Online variational EM: one batch of documents at a time, in memory that does not grow.

The expected word counts are a running sum in which early batches, read with poor topics, fade.
Labels confine each document to its class's topics and the shared ones, and LogisticLDA's head is
fitted to recent documents as they were read before the topics had seen them.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from jax import Array

from topyro.corpus.documents import Corpus
from topyro.corpus.padding import pad_words
from topyro.inference import runtime
from topyro.inference.completing import class_prior
from topyro.inference.prediction import infer
from topyro.inference.results import Calibration, Fit
from topyro.inference.runtime.workers import Threads
from topyro.inference.starts import seeded_counts
from topyro.inference.variational_em.method import VariationalEM
from topyro.inference.variational_em.steps import Steps
from topyro.kernels.variational.m_step import update_topics
from topyro.kernels.variational.mean_field import mean_assignment
from topyro.models.model import Model
from topyro.models.parts.part import Operation
from topyro.models.parts.proportions import Counted

# A token that came when a share s of the stream had passed now weighs s to this power.
_FADING = 2.0
_FIRST_PASSES = 10
_HEAD_DOCUMENTS = 4096
_HEAD_ITERATIONS = 20
_MAX_HISTORY = 1000
# Every topic starts with this many noisy tokens, so that those of a class yet to come differ.
_SEED_TOKENS = 1.0


def method_for(inference: Any) -> VariationalEM:
    """The options that a stream takes from an estimator's `inference`."""
    if inference is not None and not isinstance(inference, VariationalEM):
        raise AttributeError(
            f"partial_fit runs online variational EM, not {type(inference).__name__}. "
            "Leave inference out, or use inference=topyro.VariationalEM()."
        )
    return inference or VariationalEM()


def check(model: Model, fit: Fit | None) -> None:
    """Refuse a T that is not fixed, and a fit whose parameters online EM would contradict."""
    VariationalEM().check(model)
    if limit := model.limit_on(Operation.STREAM):
        raise ValueError(f"partial_fit cannot take {limit.name}. Use fit.")
    if fit is not None and fit.extras and "topic_sizes" not in fit.extras:
        raise ValueError("partial_fit cannot go on from a fit of a program of your own.")


def update(key: Array, model: Model, fit: Fit | None, corpus: Corpus, n_steps: int) -> Fit:
    """`fit` after one more batch, or a first fit to it."""
    rng = runtime.host_rng(key)
    steps = Steps(model, corpus, Threads(), n_steps)
    if fit is None:
        fit, memory = _first_fit(rng, steps), {}
        old_counts, old_topics = np.zeros((), np.float32), np.zeros(())
    else:
        memory = _memory(model, fit, corpus)
        old_topics = np.asarray(fit.class_topics)
        old_counts = _word_counts(model, fit, memory["topic_sizes"])
    allowed = memory.get("usage", _allowed(model))
    if model.outcome.shapes:
        assignment = mean_assignment(infer(model, fit, corpus.counts).topic_counts)
        memory |= _remember(memory, corpus, assignment)
    params = fit.params._replace(emissions={"topics": pad_words(fit.topics.T, 1e-20)})
    found, class_topics = steps.expect_confined(params, allowed)
    before = memory.get("n_tokens", np.zeros(()))
    after = before + corpus.n_tokens
    fade = float(before / max(after, 1e-30)) ** _FADING if after > 0 else 1.0
    counts = fade * old_counts + steps.real(found.word_counts)
    if before == 0:
        counts += _seed_tokens(rng, counts.shape)
    memory |= {"n_tokens": np.asarray(after), "topic_sizes": counts.sum(axis=0), "usage": allowed}
    fit = replace(
        fit,
        topics=np.array(update_topics(counts, _smoothing(model, fit))[0]).T,
        class_topics=fade * old_topics + class_topics,
        history=_with_record(fit, found.bound / max(float(after - before), 1e-30)),
        converged=True,
        posterior=None,
        extras=memory,
    )
    memory["class_sizes"] = memory.get("class_sizes", 0.0) + corpus.class_sizes()
    fit = replace(fit, class_prior=class_prior(memory["class_sizes"]))
    return _with_new_outcome(rng, model, fit) if model.outcome.shapes else fit


def _allowed(model: Model) -> np.ndarray:
    """A stream's class sizes are not known in advance, so the classes get equal shares."""
    return model.allowed_topics(np.ones(model.n_classes)) > 0


def _seed_tokens(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return rng.random(shape, np.float32) * np.float32(2 * _SEED_TOKENS / shape[0])


def _first_fit(rng: np.random.Generator, steps: Steps) -> Fit:
    allowed = _allowed(steps.model)
    counts = seeded_counts(rng, steps.corpus, allowed)
    state = steps.start(counts + _seed_tokens(rng, counts.shape))
    for _ in range(_FIRST_PASSES):
        state, _ = steps.confined(state, allowed)
    return replace(steps.as_fit(state), damping=steps.model.damping)


def _memory(model: Model, fit: Fit, corpus: Corpus) -> dict[str, np.ndarray]:
    """What the stream keeps beside the fit. After a batch fit, that is worked out from the fit."""
    if "topic_sizes" in fit.extras:
        return dict(fit.extras)
    class_topics = np.asarray(fit.class_topics)
    memory = {"topic_sizes": class_topics.sum(axis=0), "n_tokens": np.asarray(class_topics.sum())}
    if fit.class_prior is not None:
        n_documents = class_topics.sum() / max(float(corpus.lengths.mean()), 1.0)
        memory["class_sizes"] = n_documents * np.asarray(fit.class_prior)
    # The fitted topics need not follow the equal shares, so a class keeps those that it used.
    shares = class_topics / np.maximum(class_topics.sum(axis=1, keepdims=True), 1e-30)
    memory["usage"] = shares >= 0.01 * shares.max(axis=1, keepdims=True)
    return memory


def _smoothing(model: Model, fit: Fit) -> np.float32:
    return np.float32(fit.chosen.get("topic_word_prior", model.topic_word_prior))


def _word_counts(model: Model, fit: Fit, topic_sizes: np.ndarray) -> np.ndarray:
    """Eq. 11 backwards, which saves keeping a second table of words x topics."""
    smoothing = _smoothing(model, fit)
    totals = (topic_sizes + smoothing * model.n_words).astype(np.float32)
    return np.maximum(fit.topics.T * totals - smoothing, 0)


def _remember(
    memory: dict[str, np.ndarray], corpus: Corpus, assignment: np.ndarray
) -> dict[str, np.ndarray]:
    """The latest documents of each class, so that a stream sorted by class forgets none."""
    rows = corpus.labelled & (corpus.lengths > 0)
    new = {"assignment": assignment, "labels": corpus.labels, "weights": corpus.weights}
    kept = {k: np.concatenate([v[rows][::-1], memory.get(k, v[:0])]) for k, v in new.items()}
    order = np.argsort(kept["labels"], kind="stable")
    labels = kept["labels"][order]
    age = np.arange(len(labels)) - np.searchsorted(labels, labels)
    latest = order[age < max(_HEAD_DOCUMENTS // corpus.n_classes, 8)]
    return {name: values[latest] for name, values in kept.items()}


def _with_new_outcome(rng: np.random.Generator, model: Model, fit: Fit) -> Fit:
    assignment, labels, weights = (fit.extras[k] for k in ("assignment", "labels", "weights"))
    documents = Counted(assignment, labels, weights, {})
    params = fit.head_params or model.outcome.initial(rng, documents)
    sizes = np.bincount(labels, weights, model.n_classes)
    # A head from a batch fit stands until the stream has shown it every class.
    if fit.head_params and not sizes[fit.extras["class_sizes"] > 1e-6].all():
        return fit
    balance = np.asarray(fit.class_prior) * sizes.sum() / np.maximum(sizes, 1e-30)
    weights = (weights * balance[labels]).astype(np.float32)
    params = model.outcome.maximise(params, documents._replace(weights=weights), _HEAD_ITERATIONS)
    return replace(fit, head_params=params, calibration=Calibration())


def _with_record(fit: Fit, bound: float) -> list[dict]:
    if not np.isfinite(bound):
        raise FloatingPointError(f"The bound of this batch is {bound}. Try larger priors.")
    last = fit.history[-1] if fit.history else {}
    iteration = last["iteration"] + 1 if last.get("stage") == "stream" else 0
    return [
        *fit.history[1 - _MAX_HISTORY :],
        {"stage": "stream", "iteration": iteration, "bound": bound},
    ]
