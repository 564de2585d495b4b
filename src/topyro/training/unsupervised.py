"""The second fits that topics without labels need, under seed words or covariates."""

from dataclasses import replace

import numpy as np
from jax import Array

from topyro import progress
from topyro.corpus.documents import Corpus
from topyro.inference.gibbs.method import Gibbs
from topyro.inference.method import Method, Wrapped, started_from
from topyro.inference.prediction import infer
from topyro.inference.results import Fit, PointEstimate
from topyro.inference.svi.method import SVI
from topyro.models.model import Model
from topyro.models.parts.emissions import TopicPrior
from topyro.models.parts.part import Total

# Seeds mark a subject, and not an aspect of most documents, if their topic's tokens lie this many
# times as often in the documents that hold them. A free topic that has this share of the seeded
# topic's liking for those documents is then a part of the subject.
_SUBJECT, _PART = 2.5, 0.2
# The pseudo-counts that then hold it to the words of the whole corpus, in average topics.
_BACKGROUND = 8.0


class Unsupervised(Wrapped):
    """Any method, as `LDA` runs it."""

    def warm_started(self, model: Model, fit: Fit) -> Model:
        blind = fit.without_covariates or fit
        return super().warm_started(model, replace(fit, topics=blind.topics))

    def fit(self, key: Array, model: Model, corpus: Corpus) -> Fit:
        """With covariates, fit without them first. Effects are read through those topics."""
        method = self.method
        if corpus.covariates is None:
            return _fit_subjects(method, key, model, corpus)
        plain = model.without_covariates()
        blind = replace(method, program=None, guide=None) if isinstance(method, SVI) else method
        blind = replace(blind, program=None) if isinstance(blind, Gibbs) else blind
        with progress.stage(share=0.5):
            first = _fit_subjects(blind, key, plain, replace(corpus, inputs={}))
        fit = method.fit(key, started_from(model, first), corpus)
        kept = PointEstimate.of(first.params, model.n_words, n_steps=first.n_steps)
        if first.posterior is not None:
            kept = replace(first, history=[])
        return replace(fit, history=first.history + fit.history, without_covariates=kept)


def _fit_subjects(method: Method, key: Array, model: Model, corpus: Corpus) -> Fit:
    with progress.stage(share=1.0 if model.topic_prior.seeds is None else 0.5):
        fit = method.complete_fit(key, model, corpus)
    if (known := _with_subjects_whole(model, fit, corpus, method.workers(corpus).total)) is None:
        return fit
    again = method.complete_fit(key, model.changed(topic_prior=known), corpus)
    return replace(again, history=fit.history + again.history)


def _with_subjects_whole(model: Model, fit: Fit, corpus: Corpus, total: Total) -> TopicPrior | None:
    """The prior of a second fit, if free topics of `fit` took over parts of seeded subjects.

    Each such topic gives its words to the seeded one, and is kept from splitting it again.
    """
    known = model.topic_prior
    if known.seeds is None or known.pseudo_counts is None:
        return None
    tokens = infer(model, fit, corpus.counts).topic_counts * corpus.weights[:, None]
    sizes, has_seed = total(tokens.sum(axis=0)) + 1e-6, corpus.counts @ known.seeds > 0
    inside = total(tokens.T @ has_seed)
    rates, n_seeded = inside / sizes[:, None], known.n_seeded
    is_subject = np.diag(rates) > _SUBJECT * inside.sum(axis=0) / sizes.sum()
    liking = is_subject * rates / np.maximum(np.diag(rates), 1e-6)
    parts = n_seeded + np.flatnonzero(liking[n_seeded:].max(axis=1) > _PART)
    if not len(parts):
        return None
    start, anchors = fit.topics.T * sizes, known.pseudo_counts.copy()
    for part in parts:
        start[:, liking[part].argmax()] += start[:, part]
    start[:, parts] = total(corpus.weights @ corpus.counts)[:, None] * _BACKGROUND / model.n_topics
    held = np.union1d(parts, liking[parts].argmax(axis=1))
    anchors[:, held] += start[:, held]
    return replace(known, pseudo_counts=anchors, start=start.astype(np.float32))
