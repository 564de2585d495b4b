"""One iteration of variational EM: a pass over the documents, then the M-step."""

from typing import Any, NamedTuple

import numpy as np

from topyro.corpus.documents import Corpus
from topyro.corpus.padding import pad_words
from topyro.inference.head_fitting import fit_head, update_centres
from topyro.inference.passes import Expectation, Pass
from topyro.inference.prediction import with_guessed_labels
from topyro.inference.results import Fit, PointEstimate
from topyro.inference.runtime.workers import Workers
from topyro.inference.summary import class_prior, tokens_by_class
from topyro.kernels.labels import Labels
from topyro.kernels.topic_maps import TopicMap
from topyro.kernels.variational.m_step import update_prior, update_topics
from topyro.kernels.variational.mean_field import mean_assignment
from topyro.models.heads import UnitSphereHead
from topyro.models.heads.function import HeadFunction, Params
from topyro.models.interface import Model

_HEAD_ITERATIONS, _PREVALENCE_ITERATIONS = 10, 4
# The smoothing of a padding word: too small to change a sum, and still safe to divide by.
_NO_WORD = 1e-18

Record = dict[str, float]


class EMState(NamedTuple):
    """The global parameters. No local ones are kept: each pass starts every document afresh."""

    word_topics: Any
    penalty: Any
    prior: Any
    head_params: Params
    class_topics: np.ndarray
    prevalence_params: Params | None = None


class Steps:
    """Eqs. 7 to 14 of Guo et al. (2009), over `corpus` with the model's damping applied."""

    def __init__(
        self,
        model: Model,
        corpus: Corpus,
        workers: Workers,
        n_steps: int,
        learn_prior: bool = False,
        topic_map: TopicMap | None = None,
    ) -> None:
        self._topic_map = topic_map or model.initial_map
        self.model, self.undamped, self.corpus = model, corpus, corpus.damped(model.damping)
        self.workers, self.n_steps, self._learn_prior = workers, n_steps, learn_prior
        self._smoothing = pad_words(model.word_prior, _NO_WORD)
        self._n_tokens = float(workers.total(self.corpus.n_tokens))
        sizes = workers.total(corpus.class_sizes()) if model.n_classes else None
        self._class_prior = None if sizes is None else class_prior(sizes)
        self._guessing = model.words_need_class and workers.total((~corpus.labelled).sum()) > 0
        self._pass = Pass(workers, self.corpus, n_steps)

    def on(self, corpus: Corpus) -> "Steps":
        """The same steps over other documents."""
        return Steps(
            self.model, corpus, self.workers, self.n_steps, self._learn_prior, self._topic_map
        )

    def start(self, word_counts: np.ndarray) -> EMState:
        """The state that these word counts imply."""
        word_topics, penalty = update_topics(pad_words(word_counts), self._smoothing)
        class_topics = np.zeros((max(self.model.n_classes, 1), self.model.n_topics))
        return EMState(word_topics, penalty, self.model.document_prior, {}, class_topics)

    def __call__(self, state: EMState) -> tuple[EMState, Record]:
        prior = self.model.prior_at(state.prior, state.prevalence_params)
        found = self.expect(state.word_topics, prior, self.model.labels(state.head_params))
        state, record = self._maximise(state, *found, self._learn_prior)
        if (prevalence := self.model.prevalence_part) is not None:
            params = self._update_prevalence(prevalence, state, found[0].topic_counts)
            state = state._replace(prevalence_params=params)
        if (head := self.model.head_part) is not None:
            params = self._update_head(head, state.head_params, found[0].topic_counts)
            state = state._replace(head_params=params)
        return state, record

    def confined(self, state: EMState, usage: np.ndarray) -> tuple[EMState, Record]:
        """An iteration in which each class keeps to its topics, and the head and alpha stay."""
        found = self.expect(state.word_topics, state.prior, self.model.confinement(usage))
        return self._maximise(state, *found, learn_prior=False)

    def expect(
        self, word_topics: Any, prior: Any, labels: Labels | None
    ) -> tuple[Expectation, np.ndarray]:
        """A pass, and the tokens that it finds by class and topic."""
        corpus, run, topic_map = self.corpus, self._pass, self._topic_map
        if self._guessing:
            corpus = self.with_guessed_labels(word_topics, prior)
            run = Pass(self.workers, corpus, self.n_steps)
        found = run(word_topics, prior, labels, topic_map)
        return found, tokens_by_class(corpus, found.topic_counts, topic_map)

    def with_guessed_labels(self, word_topics: Any, prior: Any) -> Corpus:
        """The corpus with each missing label set to its most probable class."""
        topics = self.real(word_topics).T
        fit = PointEstimate(topics=topics, doc_topic_prior=prior, class_prior=self._class_prior)
        return with_guessed_labels(self.model, fit, self.corpus)

    def first_head(self, head: HeadFunction, topic_counts: np.ndarray, rng: Any) -> Params:
        """A head fitted to these documents x topics."""
        known = self.corpus.labelled
        params = head.initial(rng, mean_assignment(topic_counts)[known], self.corpus.labels[known])
        return self._update_head(head, self.workers.first(params), topic_counts)

    def real(self, table: Any) -> np.ndarray:
        """A table of words x topics on the host, without its padding."""
        return np.asarray(table)[: self.model.n_words]

    def as_fit(self, state: EMState, **fields: Any) -> Fit:
        """The result that `state` stands for."""
        return Fit(
            topics=self.real(state.word_topics).T,
            doc_topic_prior=state.prior,
            head_params=state.head_params,
            class_prior=self._class_prior,
            class_topics=state.class_topics,
            n_steps=self.n_steps,
            prevalence_params=state.prevalence_params,
            **fields,
        )

    def _maximise(
        self, state: EMState, found: Expectation, class_topics: np.ndarray, learn_prior: bool
    ) -> tuple[EMState, Record]:
        word_topics, penalty = update_topics(found.word_counts, self._smoothing)
        prior = state.prior
        if learn_prior and len(prior) > 1:
            prior = update_prior(prior, found.mean_log_proportions)
        class_topics = self.workers.total(class_topics)
        record = {
            "objective": (found.bound + float(state.penalty)) / self._n_tokens,
            "bound": found.bound / self._n_tokens,
        }
        return EMState(
            word_topics, penalty, prior, state.head_params, class_topics, state.prevalence_params
        ), record

    def _update_prevalence(
        self, function: HeadFunction, state: EMState, counts: np.ndarray
    ) -> Params:
        corpus, params = self.corpus, state.prevalence_params
        params = params or function.initial(np.random.default_rng(0), None, corpus.labels)
        given: tuple[Any, Any, Any] = corpus.covariates, counts, corpus.weights
        return fit_head(function, params, *given, _PREVALENCE_ITERATIONS, self.workers.total)

    def _update_head(self, head: HeadFunction, params: Params, topic_counts: np.ndarray) -> Params:
        corpus, total = self.corpus, self.workers.total
        given = mean_assignment(topic_counts), corpus.labels, corpus.weights * (corpus.lengths > 0)
        if isinstance(head.head, UnitSphereHead) and head.scores_classes:
            return update_centres(params, *given, total)
        return fit_head(head, params, *given, _HEAD_ITERATIONS, total)
