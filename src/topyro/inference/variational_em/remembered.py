"""The documents that a stream remembers, and the sites that are fitted to them.

A head and a prevalence have no sufficient statistics. So some documents' topic counts are kept, as
they were read before the topics had seen them: the latest of each class for a head over classes,
and for any other sites a sample in which early documents fade as their tokens do.
"""

from dataclasses import replace

import numpy as np

from topyro.corpus.documents import Corpus
from topyro.corpus.targets import is_known
from topyro.inference.results import Calibration, Fit
from topyro.kernels.variational.mean_field import mean_assignment
from topyro.models.model import Model
from topyro.models.parts.proportions import Counted

Memory = dict[str, np.ndarray]

_DOCUMENTS = 4096
_HEAD_ITERATIONS = 20
_PREVALENCE_UPDATES = 3


def remember(
    rng: np.random.Generator,
    model: Model,
    memory: Memory,
    corpus: Corpus,
    topic_counts: np.ndarray,
    log_importance: float,
) -> Memory:
    """What to add to `memory` after a batch, whose documents have this chance to be sampled."""
    rows = corpus.lengths > 0
    kept: Memory = {}
    if model.outcome.is_one_class:
        kept |= _latest(memory, corpus, rows & corpus.labelled, mean_assignment(topic_counts))
    if needs_sample(model):
        new = {"counts": topic_counts, "labels": corpus.labels, "weights": corpus.weights}
        new |= corpus.inputs | {"keys": log_importance + rng.gumbel(size=len(corpus))}
        both = _joined(memory, {f"sample_{name}": v[rows] for name, v in new.items()})
        # The largest keys are a weighted sample without replacement.
        best = np.argsort(-both["sample_keys"], kind="stable")[:_DOCUMENTS]
        kept |= {name: values[best] for name, values in both.items()}
        kept["n_documents"] = np.asarray(memory.get("n_documents", 0.0) + rows.sum())
    return kept


def needs_sample(model: Model) -> bool:
    """Whether any sites are fitted to the sample."""
    of_outcome = model.outcome.shapes and not model.outcome.is_one_class
    return bool(of_outcome or model.proportions.shapes)


def with_new_sites(rng: np.random.Generator, model: Model, fit: Fit) -> Fit:
    """`fit`, with the sites of the proportions and of the outcome refitted to its memory."""
    memory = fit.extras
    if model.outcome.is_one_class:
        fit = _with_new_classes(rng, model, fit)
    # The sites of a batch fit stand until the sample can speak for as much as they do.
    if not needs_sample(model) or len(memory["sample_keys"]) < min(
        memory["n_documents"] / 2, _DOCUMENTS
    ):
        return fit
    inputs = {"covariates": memory["sample_covariates"]} if model.n_covariates else {}
    counts, labels, weights = (memory[f"sample_{name}"] for name in ("counts", "labels", "weights"))
    sample = Counted(counts, labels, weights, inputs)
    if model.proportions.shapes:
        params = fit.params.proportions
        for _ in range(_PREVALENCE_UPDATES):
            params = model.proportions.maximise(params, sample)
        fit = replace(
            fit, prevalence_params={name: params[name] for name in model.proportions.shapes}
        )
    if model.outcome.shapes and not model.outcome.is_one_class:
        fit, known = _with_new_head(rng, model, fit, sample), is_known(sample.labels)
        empty = model.outcome.empty_logits(
            fit.head_params, sample.labels[known], sample.weights[known]
        )
        fit = replace(fit, empty_logits=empty)
    return fit


def _joined(memory: Memory, new: Memory) -> Memory:
    return {name: np.concatenate([v, memory.get(name, v[:0])]) for name, v in new.items()}


def _latest(memory: Memory, corpus: Corpus, rows: np.ndarray, assignment: np.ndarray) -> Memory:
    """The latest documents of each class, so that a stream sorted by class forgets none."""
    new = {"assignment": assignment, "labels": corpus.labels, "weights": corpus.weights}
    kept = _joined(memory, {name: values[rows][::-1] for name, values in new.items()})
    order = np.argsort(kept["labels"], kind="stable")
    labels = kept["labels"][order]
    age = np.arange(len(labels)) - np.searchsorted(labels, labels)
    latest = order[age < max(_DOCUMENTS // corpus.n_classes, 8)]
    return {name: values[latest] for name, values in kept.items()}


def _with_new_classes(rng: np.random.Generator, model: Model, fit: Fit) -> Fit:
    assignment, labels, weights = (fit.extras[k] for k in ("assignment", "labels", "weights"))
    sizes = np.bincount(labels, weights, model.n_classes)
    # A head from a batch fit stands until the stream has shown it every class.
    if fit.head_params and not sizes[fit.extras["class_sizes"] > 1e-6].all():
        return fit
    balance = np.asarray(fit.class_prior) * sizes.sum() / np.maximum(sizes, 1e-30)
    weights = (weights * balance[labels]).astype(np.float32)
    return _with_new_head(rng, model, fit, Counted(assignment, labels, weights, {}))


def _with_new_head(rng: np.random.Generator, model: Model, fit: Fit, documents: Counted) -> Fit:
    params = fit.head_params or model.outcome.initial(rng, documents)
    params = model.outcome.maximise(params, documents, _HEAD_ITERATIONS)
    return replace(fit, head_params=params, calibration=Calibration())
