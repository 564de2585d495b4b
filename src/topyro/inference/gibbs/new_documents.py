"""Draws of documents' own variables, with the parts held at one draw of a posterior."""

from dataclasses import replace

import numpy as np

from topyro.corpus.documents import Corpus
from topyro.corpus.tokens import whole_tokens
from topyro.inference.gibbs.assignments import Tokens, Topics
from topyro.inference.gibbs.sweeps import draw_rows
from topyro.inference.prediction import predict
from topyro.inference.results import PointEstimate
from topyro.kernels.sampling.draws import dirichlet_rows
from topyro.kernels.sampling.given_parts import Urn
from topyro.models.model import Model
from topyro.models.parts.part import Drawn


class NewDocuments:
    """Documents without their labels. Where the words depend on the class, it is drawn too."""

    def __init__(self, model: Model, corpus: Corpus, n_sweeps: int) -> None:
        self._model, self._n_sweeps = model, n_sweeps
        self._corpus = whole_tokens(Corpus.without_labels(corpus.counts, corpus.inputs))
        need_classes = model.assignment.without_class(self._corpus).any()
        self._tokens = None if need_classes else Tokens(model, self._corpus)

    def proportions(self, rng: np.random.Generator, fit: PointEstimate) -> np.ndarray:
        """One draw of each document's share of each word topic: theta, or T theta."""
        tokens, drawn, urn = self._draw(rng, fit)
        theta = dirichlet_rows(rng, urn.prior + drawn.counts) if urn.reinforcement else urn.prior
        shares, topic_map = np.empty((len(theta), self._model.n_topics)), fit.topic_map(self._model)
        labels = topic_map.rows(tokens.corpus.labels)
        for label, matrix in enumerate(topic_map.dense()):
            shares[labels == label] = theta[labels == label] @ matrix.T
        return shares

    def words(self, rng: np.random.Generator, fit: PointEstimate) -> np.ndarray:
        """Rows of each word token's document, its word, its word topic, and a word drawn anew."""
        tokens, drawn, _ = self._draw(rng, fit)
        model, is_word = self._model, tokens.rows < tokens.n_word_rows
        documents, rows, topics = np.stack([tokens.documents, tokens.rows, drawn.topics])[
            :, is_word
        ]
        # The table has a run of rows, one for each word, for each wording of the topics.
        wordings, words = np.divmod(rows, model.n_words)
        table = model.emissions.likelihoods(fit.params.emissions)
        chances = table.reshape(-1, model.n_words, model.n_topics).swapaxes(1, 2)
        anew = draw_rows(
            rng, chances.reshape(-1, model.n_words), wordings * model.n_topics + topics
        )
        return np.stack([documents, words, topics, anew])

    def _draw(self, rng: np.random.Generator, fit: PointEstimate) -> tuple[Tokens, Topics, Urn]:
        model, params = self._model, fit.params
        tokens = self._tokens or self._with_classes(rng, fit)
        given = tokens.table(params.emissions, params.emissions), fit.topic_map(model)
        drawn, own = tokens.unassigned(), Drawn(params.proportions)
        for sweep in range(self._n_sweeps):
            drawn = tokens.sweep(rng, drawn, model.proportions.urn(own, tokens.corpus), *given)
            # Tokens find their topics sooner while theta is integrated out.
            if sweep >= self._n_sweeps // 3:
                own = model.proportions.draw_documents(rng, own, tokens.corpus, drawn.counts)
        return tokens, drawn, model.proportions.urn(own, tokens.corpus)

    def _with_classes(self, rng: np.random.Generator, fit: PointEstimate) -> Tokens:
        # The harmonic mean would run a sampler of its own for each draw.
        corpus, model = self._corpus, self._model.simplified()
        chances = np.exp(predict(model, fit, corpus.counts, None, corpus.inputs).log_probabilities)
        labels = draw_rows(rng, chances, np.arange(len(chances))).astype(np.int32)
        return Tokens(self._model, replace(corpus, labels=labels))
