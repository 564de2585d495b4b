"""Draws of documents' own variables, with the topics and T held at one draw of a posterior."""

from dataclasses import replace

import jax
import numpy as np
from scipy import sparse

from topyro.corpus.documents import Corpus
from topyro.corpus.tokens import whole_tokens
from topyro.inference.gibbs.sweeps import Chain, Sweeps, draw_rows
from topyro.inference.prediction import predict
from topyro.inference.results import PointEstimate
from topyro.models.model import Model


class NewDocuments:
    """Documents without their labels. Where the words depend on the class, it is drawn too."""

    def __init__(self, model: Model, counts: sparse.csr_array, n_sweeps: int) -> None:
        # The harmonic mean would run a sampler of its own for each draw.
        self._model, self._n_sweeps = model.simplified(), n_sweeps
        self._corpus = whole_tokens(Corpus.without_labels(counts))
        self._sweeps = Sweeps(self._model, self._corpus, "documents")

    def proportions(self, rng: np.random.Generator, fit: PointEstimate) -> np.ndarray:
        """One draw of each document's share of each word topic: theta, or T theta."""
        sweeps, chain = self._draw(rng, fit)
        shapes = sweeps.document_counts(chain) + fit.doc_topic_prior.astype(float)
        # In logs, since gamma draws of tiny shapes underflow.
        logs = np.log(rng.gamma(shapes + 1)) - rng.exponential(size=shapes.shape) / shapes
        theta = np.exp(logs - logs.max(axis=1, keepdims=True))
        theta /= theta.sum(axis=1, keepdims=True)
        shares = np.empty((len(theta), self._model.n_topics))
        labels = sweeps.topic_map.rows(sweeps.corpus.labels)
        for label, matrix in enumerate(sweeps.topic_map.dense()):
            shares[labels == label] = theta[labels == label] @ matrix.T
        return shares

    def tokens(self, rng: np.random.Generator, fit: PointEstimate) -> np.ndarray:
        """Rows of each token's document, its word, and one draw of its word topic."""
        sweeps, chain = self._draw(rng, fit)
        return np.hstack(list(map(np.stack, sweeps.each_token(chain))))[[0, 1, 3]]

    def _draw(self, rng: np.random.Generator, fit: PointEstimate) -> tuple[Sweeps, Chain]:
        sweeps, model = self._sweeps, self._model
        if model.assignment.without_class(self._corpus).any():
            chances = np.exp(predict(model, fit, self._corpus.counts).log_probabilities)
            labels = draw_rows(rng, chances, np.arange(len(chances))).astype(np.int32)
            sweeps = Sweeps(model, replace(self._corpus, labels=labels), "documents")
            sweeps.topic_map = fit.topic_map(model)
        word_topics = np.ascontiguousarray(fit.topics.T)
        chain = sweeps.start_from(np.zeros_like(word_topics), word_topics)
        given = jax.device_put((fit.doc_topic_prior, chain.word_topics, sweeps.topic_map))
        for _ in range(self._n_sweeps):
            chain = sweeps.given_topics(rng, chain, *given)
        return sweeps, chain
