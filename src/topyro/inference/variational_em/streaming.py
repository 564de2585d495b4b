"""Online variational EM: one batch of documents at a time, in memory that does not grow.

The expected counts are running sums in which early batches, read with poor topics, fade. Labels
confine each document to its class's topics and the shared ones. No covariate shapes a topic, so
effects can be read through them. The sites that have no such sums are fitted in `remembered`.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from jax import Array

from topyro.corpus.documents import Corpus
from topyro.corpus.padding import pad_words
from topyro.inference import runtime
from topyro.inference.completing import class_prior
from topyro.inference.passes import Expectation
from topyro.inference.prediction import infer
from topyro.inference.results import Fit
from topyro.inference.runtime.workers import Threads
from topyro.inference.starts import starting_counts
from topyro.inference.variational_em.method import VariationalEM
from topyro.inference.variational_em.remembered import (
    Memory,
    needs_sample,
    remember,
    with_new_sites,
)
from topyro.inference.variational_em.steps import Steps
from topyro.kernels.variational.m_step import update_topics
from topyro.models.model import Model
from topyro.models.parts.part import Parameters

# A token that came when a share s of the stream had passed now weighs s to this power.
_FADING = 2.0
_FIRST_PASSES = 10
_MAX_HISTORY = 1000
# Every topic starts with this many noisy tokens, so that those of a class yet to come differ.
_SEED_TOKENS = 1.0
# A column of T without a Dirichlet prior keeps this many, so that no cell is ruled out for good.
_COLUMN_TOKENS = 10.0


def method_for(inference: Any) -> VariationalEM:
    """The options that a stream takes from an estimator's `inference`."""
    if inference is not None and not isinstance(inference, VariationalEM):
        raise AttributeError(
            f"partial_fit runs online variational EM, not {type(inference).__name__}. "
            "Leave inference out, or use inference=topyro.VariationalEM()."
        )
    return inference or VariationalEM()


def update(
    key: Array,
    model: Model,
    fit: Fit | None,
    corpus: Corpus,
    n_steps: int,
    earlier: Fit | None = None,
) -> tuple[Model, Fit]:
    """`fit` after one more batch, or a first fit to it, and the model with its seeds' new weights.

    `earlier` is the fit that the model's start is from, if it is from one.
    """
    if fit is not None and fit.extras and "topic_sizes" not in fit.extras:
        raise ValueError("partial_fit cannot go on from a fit of a program of your own.")
    rng, steps = runtime.host_rng(key), Steps(model, corpus, Threads(), n_steps)
    fit = _first_fit(rng, steps, earlier) if fit is None else fit
    memory = _memory(model, fit, corpus)
    before, after = memory["n_tokens"], memory["n_tokens"] + corpus.n_tokens
    fade = float(before / after) ** _FADING if after > 0 else 1.0

    params = fit.params.setting(emissions={"topics": pad_words(fit.topics.T, 1e-20)})
    if model.outcome.shapes or needs_sample(model):
        read = infer(model, fit, corpus.counts, inputs=corpus.inputs).topic_counts
        read = model.assignment.given_class(read, steps.with_guessed_labels(params).labels)
        # The key is the same in every call, and the sample needs fresh numbers.
        fresh = np.random.default_rng([int(rng.integers(2**31)), int(after)])
        memory |= remember(fresh, model, memory, corpus, read, _FADING * float(np.log1p(after)))
    found, class_topics = steps.expect_confined(_blind(model, params), memory["usage"])

    counts = fade * _word_counts(model, fit, memory["topic_sizes"]) + steps.real(found.word_counts)
    if before == 0:
        counts += _seed_tokens(rng, counts.shape)
    memory |= {
        name: np.asarray(fade * memory[name] + sums, np.float32)
        for name, sums in _further_sums(model, corpus, found).items()
        if name in memory
    }
    memory |= {"n_tokens": np.asarray(after), "topic_sizes": counts.sum(axis=0)}
    memory["class_sizes"] = memory.get("class_sizes", 0.0) + corpus.class_sizes()
    model = model.changed(topic_prior=model.topic_prior.anchored(counts.sum(axis=1)))
    fit = replace(
        _maximised(model, fit, counts, memory),
        class_topics=fade * np.asarray(fit.class_topics) + class_topics,
        class_prior=class_prior(memory["class_sizes"]),
        history=_with_record(fit, found.bound / max(float(after - before), 1e-30)),
        converged=True,
        posterior=None,
        extras=memory,
    )
    return model, with_new_sites(rng, model, fit)


def _further_sums(model: Model, corpus: Corpus, found: Expectation) -> Memory:
    """The sufficient statistics beside the words' counts. None stands for a part without any."""
    return {
        "transform_counts": found.transform_counts if model.assignment.shapes else None,
        "level_counts": found.level_counts,
        "passage_sums": model.passages.sums(corpus, found.passage_counts),
    }


def _maximised(model: Model, fit: Fit, counts: np.ndarray, memory: Memory) -> Fit:
    """The M-step of each part that has running sums."""
    topics = np.array(update_topics(counts, _word_prior(model, fit))[0])
    fit = replace(fit, topics=topics.T)
    if "transform_counts" in memory:
        start = np.float32(_COLUMN_TOKENS * (model.assignment.concentration is None))
        cells = memory["transform_counts"] + start * model.assignment.initial_map.dense()
        fit = replace(fit, transform=model.assignment.maximise({}, cells)["transform"])
    if "level_counts" in memory:
        sites, _ = model.emissions.maximise_sites(fit.params.emissions, memory["level_counts"])
        fit = replace(fit, content_params=sites)
    if "passage_sums" in memory:
        means = model.passages.means(memory["passage_sums"])
        fit = replace(fit, passage_params=model.passages.values(means))
    return fit


def _blind(model: Model, params: Parameters) -> Parameters:
    """Without the deviations by which a covariate would bear on the words' topics."""
    return params.map(lambda name, value: None if name in model.emissions.shapes else value)


def _seed_tokens(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return rng.random(shape, np.float32) * np.float32(2 * _SEED_TOKENS / shape[0])


def _first_fit(rng: np.random.Generator, steps: Steps, earlier: Fit | None) -> Fit:
    """The fit that reads the first batch. Only a start of the user's counts as tokens seen."""
    model, n_tokens = steps.model, 0.0
    # A stream's class sizes are not known in advance, so the classes get equal shares.
    allowed = model.allowed_topics(np.ones(model.n_classes))
    counts = starting_counts(rng, "noise", model, steps.corpus, allowed, Threads())
    if has_start := model.topic_prior.start is not None:
        n_tokens = counts.size if earlier is None else float(np.sum(earlier.word_counts))
        counts = counts * np.float32(n_tokens / counts.sum(dtype=float))
    counts, allowed = counts + _seed_tokens(rng, counts.shape), allowed > 0
    state = steps.start(counts)
    for _ in range(0 if has_start else _FIRST_PASSES):
        state, _ = steps.confined(state._replace(params=_blind(model, state.params)), allowed)
    memory = {"n_tokens": np.asarray(n_tokens), "topic_sizes": counts.sum(axis=0), "usage": allowed}
    found = steps.expect_confined(state.params, allowed)[0]
    for name, sums in _further_sums(model, steps.corpus, found).items():
        memory |= {} if sums is None else {name: np.zeros(sums.shape, np.float32)}
    sites = model.proportions.near_zero(np.random.default_rng(0))
    fit = steps.as_fit(state._replace(params=state.params.setting(proportions=sites)))
    return replace(fit, damping=model.damping, extras=memory)


def _memory(model: Model, fit: Fit, corpus: Corpus) -> Memory:
    """What the stream keeps beside the fit. After a batch fit, that is worked out from the fit.

    The sums behind its passages' means and its content cannot be, so those stay as they are.
    """
    if "topic_sizes" in fit.extras:
        return dict(fit.extras)
    class_topics = np.asarray(fit.class_topics)
    memory = {"topic_sizes": class_topics.sum(axis=0), "n_tokens": np.asarray(class_topics.sum())}
    n_documents = class_topics.sum() / max(float(corpus.lengths.mean()), 1.0)
    memory["n_documents"] = np.asarray(fit.chosen.get("n_documents", n_documents))
    if fit.class_prior is not None:
        memory["class_sizes"] = n_documents * np.asarray(fit.class_prior)
    if fit.transform is not None:
        by_column = class_topics.sum(axis=1)[:, None, None] / model.n_source_topics
        memory["transform_counts"] = fit.transform * by_column
    # The fitted topics need not follow the equal shares, so a class keeps those that it used.
    shares = class_topics / np.maximum(class_topics.sum(axis=1, keepdims=True), 1e-30)
    memory["usage"] = shares >= 0.01 * shares.max(axis=1, keepdims=True)
    return memory


def _word_prior(model: Model, fit: Fit) -> np.ndarray:
    """Words x topics, or with one column for all. The default method may have tuned beta."""
    beta = float(fit.chosen.get("topic_word_prior", model.topic_word_prior))
    return replace(model.emissions, beta=beta).concentration


def _word_counts(model: Model, fit: Fit, topic_sizes: np.ndarray) -> np.ndarray:
    """Eq. 11 backwards, which saves keeping a second table of words x topics."""
    prior = _word_prior(model, fit)
    totals = (topic_sizes + prior.sum(axis=0, dtype=float)).astype(np.float32)
    return np.maximum(fit.topics.T * totals - prior, 0)


def _with_record(fit: Fit, bound: float) -> list[dict]:
    if not np.isfinite(bound):
        raise FloatingPointError(f"The bound of this batch is {bound}. Try larger priors.")
    last = fit.history[-1] if fit.history else {}
    iteration = last["iteration"] + 1 if last.get("stage") == "stream" else 0
    return [
        *fit.history[1 - _MAX_HISTORY :],
        {"stage": "stream", "iteration": iteration, "bound": bound},
    ]
