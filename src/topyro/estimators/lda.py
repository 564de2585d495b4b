"""Plain latent Dirichlet allocation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from jax import Array
from sklearn.utils.metaestimators import available_if

from topyro.corpus.documents import Corpus
from topyro.estimators.base import TopicEstimator, can_stream
from topyro.inference.results import Fit, Inference, PointEstimate
from topyro.inference.svi.method import SVI
from topyro.inference.variational_em.method import VariationalEM
from topyro.models.interface import Model
from topyro.models.specs import LogisticModel


class LDA(TopicEstimator):
    """Topics without labels: LogisticLDA's program with no head.

    Args:
        n_components: The number of topics. "auto" follows the size of the corpus.
        inference: The method. None is `VariationalEM()`.
        doc_topic_prior: alpha, the Dirichlet prior on a document's proportions: a number, or one
            for each.
        topic_word_prior: The Dirichlet prior on a topic's words: a number, one for each word, or
            topics x words.
        n_jobs: Threads. None is every core up to eight.
        verbose: Show progress bars on stderr.
        checkpoint: A folder in which a fit saves its state, and from which the same fit resumes.
        random_state: The seed.
        prevalence: How `covariates` bear on a document's topics, such as `DirichletRegression()`.
        seed_words: A name and some words for each of the first topics.
        init: A fitted model, or an array of topics x words, that the topics start from.
    """

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        inference: Inference | None = None,
        doc_topic_prior: Any = "auto",
        topic_word_prior: Any = "auto",
        n_jobs: int | None = None,
        verbose: bool = False,
        checkpoint: Any = None,
        random_state: Any = None,
        prevalence: Any = None,
        seed_words: Mapping[str, Sequence[str]] | None = None,
        init: Any = None,
    ) -> None:
        self.n_components = n_components
        self.inference = inference
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.checkpoint = checkpoint
        self.random_state = random_state
        self.prevalence = prevalence
        self.seed_words = seed_words
        self.init = init

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        vocabulary: Any = None,
        covariates: Any = None,
    ) -> Self:
        """Learn topics from word counts, documents x words. `y` is ignored."""
        return self._fit(X, None, sample_weight, None, vocabulary, None, covariates)

    @available_if(can_stream)
    def partial_fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, vocabulary: Any = None
    ) -> Self:
        """Learn from one more batch of a stream, by online variational EM."""
        return self._partial_fit(X, None, sample_weight, None, vocabulary)

    def _build_model(self, corpus: Corpus) -> Model:
        return LogisticModel(**self._resolve_topics(corpus))

    def _infer(self, method: Inference, key: Array, model: Any, corpus: Corpus) -> Fit:
        """With covariates, fit without them first. Effects are read through those topics."""
        if corpus.covariates is None:
            return super()._infer(method, key, model, corpus)
        plain = replace(model, prevalence=None, n_covariates=0)
        blind = replace(method, program=None, guide=None) if isinstance(method, SVI) else method
        first = super()._infer(blind, key, plain, replace(corpus, covariates=None))
        start = (first.topics.T * np.asarray(first.class_topics).sum(axis=0)).astype(np.float32)
        started = model.steered(replace(model.steering, start=start))
        fit = super()._infer(method, key, started, corpus)
        kept = PointEstimate(
            topics=first.topics, doc_topic_prior=first.doc_topic_prior, n_steps=first.n_steps
        )
        return replace(fit, history=first.history + fit.history, without_covariates=kept)

    def _default_inference(self, model: Model) -> Inference:
        steered = model.steering.n_seeded or model.n_covariates
        return VariationalEM(seeding="nmf") if steered else VariationalEM()
