"""One iteration of variational EM for each model: a pass over the documents, then the M-step."""

from typing import Any, NamedTuple

import numpy as np

from topyro.corpus.documents import Corpus
from topyro.inference.head_fitting import fit_head, update_centres
from topyro.inference.passes import DiscPass, Expectation, LDAPass, assignments
from topyro.inference.prediction import with_guessed_labels
from topyro.inference.results import Fit
from topyro.inference.runtime.workers import Workers
from topyro.inference.summary import class_prior, tokens_by_class
from topyro.kernels.labels import AllowedTopics
from topyro.kernels.variational.m_step import update_prior, update_topics
from topyro.models.heads.function import Params
from topyro.models.heads.linear import UnitSphereHead
from topyro.models.specs import DiscModel, LogisticModel, Model

_HEAD_ITERATIONS = 10

Record = dict[str, float]


class EMState(NamedTuple):
    """The global parameters. No local ones are kept: each pass starts every document afresh."""

    word_topics: Any
    penalty: Any
    prior: Any
    head_params: Params
    class_topics: np.ndarray


class _Steps:
    def __init__(
        self, model: Model, corpus: Corpus, workers: Workers, n_steps: int, learn_prior: bool
    ) -> None:
        self.model, self.corpus, self.workers, self.n_steps = model, corpus, workers, n_steps
        self._learn_prior = learn_prior
        self._smoothing = np.float32(model.topic_word_prior)
        self._n_tokens = float(workers.total(corpus.weights.astype(float) @ corpus.lengths))
        sizes = workers.total(corpus.class_sizes()) if model.n_classes else None
        self._class_prior = None if sizes is None else class_prior(sizes)

    def start(self, word_counts: np.ndarray) -> EMState:
        """The state that these word counts imply."""
        word_topics, penalty = update_topics(word_counts, self._smoothing)
        prior = np.full(self.model.n_source_topics, self.model.doc_topic_prior, np.float32)
        class_topics = np.zeros((max(self.model.n_classes, 1), self.model.n_topics))
        return EMState(word_topics, penalty, prior, {}, class_topics)

    def as_fit(self, state: EMState, **fields: Any) -> Fit:
        """The result that `state` stands for."""
        return Fit(
            topics=np.array(state.word_topics).T,
            doc_topic_prior=state.prior,
            head_params=state.head_params,
            class_prior=self._class_prior,
            class_topics=state.class_topics,
            n_steps=self.n_steps,
            **fields,
        )

    def expect(
        self, word_topics: Any, prior: Any, usage: np.ndarray
    ) -> tuple[Expectation, np.ndarray]:
        """A pass in which each class uses only its topics, and the tokens by class and topic.

        `usage` is classes x topics. DiscLDA's T says the same, so it does not read it.
        """
        raise NotImplementedError

    def confined(self, state: EMState, usage: np.ndarray) -> tuple[EMState, Record]:
        """An iteration built on `expect`, in which no head plays a part and alpha stays."""
        found = self.expect(state.word_topics, state.prior, usage)
        return self._maximise(state, *found, learn_prior=False)

    def _maximise(
        self, state: EMState, found: Expectation, class_topics: np.ndarray, learn_prior: bool = True
    ) -> tuple[EMState, Record]:
        word_topics, penalty = update_topics(found.word_counts, self._smoothing)
        prior = state.prior
        if learn_prior and self._learn_prior and len(prior) > 1:
            prior = update_prior(prior, found.mean_log_proportions)
        class_topics = self.workers.total(class_topics)
        record = {
            "objective": (found.bound + float(state.penalty)) / self._n_tokens,
            "bound": found.bound / self._n_tokens,
        }
        return EMState(word_topics, penalty, prior, state.head_params, class_topics), record


class LogisticSteps(_Steps):
    """Eqs. 7 to 14 of Guo et al. (2009), and plain LDA."""

    model: LogisticModel

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._pass = LDAPass(self.workers, self.corpus, self.n_steps)

    def expect(
        self, word_topics: Any, prior: Any, usage: np.ndarray
    ) -> tuple[Expectation, np.ndarray]:
        labels = AllowedTopics.for_classes(usage) if self.model.n_classes else None
        found = self._pass(word_topics, prior, labels)
        return found, tokens_by_class(self.corpus, found.topic_counts)

    def with_head(self, state: EMState, topic_counts: np.ndarray, rng: Any) -> EMState:
        """`state` with a first head, fitted to these documents x topics."""
        known, assignment = self.corpus.labelled, assignments(topic_counts)
        params = self.model.head_function.initial(rng, assignment[known], self.corpus.labels[known])
        return state._replace(head_params=self._update_head(self.workers.first(params), assignment))

    def __call__(self, state: EMState) -> tuple[EMState, Record]:
        labels = None if self.model.head is None else self.model.labels(state.head_params)
        found = self._pass(state.word_topics, state.prior, labels)
        state, record = self._maximise(
            state, found, tokens_by_class(self.corpus, found.topic_counts)
        )
        if self.model.head is not None:
            params = self._update_head(state.head_params, assignments(found.topic_counts))
            state = state._replace(head_params=params)
        return state, record

    def _update_head(self, params: Params, assignment: np.ndarray) -> Params:
        corpus, total = self.corpus, self.workers.total
        weights = corpus.weights * (corpus.lengths > 0)
        if isinstance(self.model.head, UnitSphereHead):
            return update_centres(params, assignment, corpus.labels, weights, total)
        function = self.model.head_function
        return fit_head(
            function, params, assignment, corpus.labels, weights, _HEAD_ITERATIONS, total
        )


class DiscSteps(_Steps):
    """Coordinate ascent for DiscLDA with a fixed T."""

    model: DiscModel

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        guessing = self.workers.total((~self.corpus.labelled).sum()) > 0
        self._pass = None if guessing else DiscPass(self.workers, self.corpus, self.n_steps)

    def expect(
        self, word_topics: Any, prior: Any, usage: np.ndarray | None = None
    ) -> tuple[Expectation, np.ndarray]:
        corpus = self.corpus if self._pass else self.with_guessed_labels(word_topics, prior)
        run = self._pass or DiscPass(self.workers, corpus, self.n_steps)
        found = run(word_topics, prior, self.model.initial_map)
        return found, tokens_by_class(corpus, found.topic_counts, self.model.initial_map)

    def __call__(self, state: EMState) -> tuple[EMState, Record]:
        return self._maximise(state, *self.expect(state.word_topics, state.prior))

    def with_guessed_labels(self, word_topics: Any, prior: Any) -> Corpus:
        """The corpus with each missing label set to its most probable class."""
        fit = Fit(
            topics=np.asarray(word_topics).T, doc_topic_prior=prior, class_prior=self._class_prior
        )
        return with_guessed_labels(self.model, fit, self.corpus)


def steps_for(
    model: Model, corpus: Corpus, workers: Workers, n_steps: int, learn_prior: bool = False
) -> LogisticSteps | DiscSteps:
    """The iteration that suits `model`, over `corpus` with the model's damping applied."""
    kind = DiscSteps if isinstance(model, DiscModel) else LogisticSteps
    return kind(model, corpus.damped(model.damping), workers, n_steps, learn_prior)
