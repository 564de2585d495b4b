"""One iteration of variational EM: a pass over the documents, then the M-step."""

from typing import Any, NamedTuple

import numpy as np

from topyro.corpus.documents import Corpus
from topyro.corpus.padding import pad_words
from topyro.inference.completing import class_prior, tokens_by_class
from topyro.inference.passes import Expectation, Pass
from topyro.inference.prediction import with_guessed_labels
from topyro.inference.results import Fit, PointEstimate
from topyro.inference.runtime.workers import Workers
from topyro.kernels.labels import Labels
from topyro.kernels.variational.mean_field import DirichletPrior, DocumentPrior
from topyro.models.model import Model
from topyro.models.parts.part import Parameters, Params, one_process
from topyro.models.parts.proportions import ALPHA, Counted

Record = dict[str, float]


class EMState(NamedTuple):
    """The global parameters. No local ones are kept: each pass starts every document afresh."""

    params: Parameters
    log_prior: Any
    class_topics: np.ndarray


class Steps:
    """Eqs. 7 to 14 of Guo et al. (2009), over `corpus` with the model's damping applied."""

    def __init__(
        self,
        model: Model,
        corpus: Corpus,
        workers: Workers,
        n_steps: int,
        learn_prior: bool = False,
    ) -> None:
        self.model, self.undamped, self.corpus = model, corpus, corpus.damped(model.damping)
        self.workers, self.n_steps, self._learn_prior = workers, n_steps, learn_prior
        self._n_tokens = float(workers.total(self.corpus.n_tokens))
        self._class_prior = class_prior(workers.total(corpus.class_sizes()))
        self._guessing = workers.total(model.assignment.without_class(corpus).sum()) > 0
        self._entries = model.emissions.entries(self.corpus)
        # Passages are rows of a process's own table, so the words' rows are summed afterwards.
        is_own = corpus.passages is not None
        self._passers = workers.alone() if is_own else workers
        self._summed = workers.total if is_own else one_process
        self._pass = Pass(self._passers, model.passages.for_training(self._entries), n_steps)

    def on(self, corpus: Corpus) -> "Steps":
        """The same steps over other documents."""
        return Steps(self.model, corpus, self.workers, self.n_steps, self._learn_prior)

    def start(
        self,
        word_counts: np.ndarray,
        assignment: Params | None = None,
        passage_counts: np.ndarray | None = None,
    ) -> EMState:
        """The state that these counts imply. The proportions and the outcome have no sites yet.

        With neither `passage_counts` nor first means, a passage starts in its document's topics.
        """
        model = self.model
        emissions, log_prior = self._maximise(pad_words(word_counts), passage_counts)
        assignment = assignment or model.assignment.first_em_step(self._n_tokens)
        params = Parameters({ALPHA: model.document_prior}, assignment, emissions, {})
        return EMState(params, log_prior, np.zeros((max(model.n_classes, 1), model.n_topics)))

    def __call__(self, state: EMState) -> tuple[EMState, Record]:
        model, old = self.model, state.params
        prior, labels = model.proportions.prior(old.proportions), model.labels(old.outcome)
        found, tokens = self.expect(old, prior, labels)
        state, record = self._with_topics(state, found, tokens)
        documents, part = self.counted(found.topic_counts), model.proportions
        update = part.maximise_alpha if self._learn_prior else part.maximise
        params = state.params._replace(
            proportions=update(old.proportions, documents),
            assignment=model.assignment.maximise(old.assignment, found.transform_counts),
            outcome=model.outcome.em_step(old.outcome, documents),
        )
        return state._replace(params=params), record

    def confined(self, state: EMState, allowed: np.ndarray) -> tuple[EMState, Record]:
        """An iteration in which only the topics move, and a T that no gradient step will."""
        found, tokens = self.expect_confined(state.params, allowed)
        (state, record), part = self._with_topics(state, found, tokens), self.model.assignment
        if part.is_descended:
            return state, record
        assignment = part.maximise(state.params.assignment, found.transform_counts)
        return state._replace(params=state.params._replace(assignment=assignment)), record

    def expect_confined(
        self, params: Parameters, allowed: np.ndarray
    ) -> tuple[Expectation, np.ndarray]:
        """`expect` under a plain Dirichlet, with each class kept to its `allowed` topics."""
        prior = DirichletPrior(params.proportions[ALPHA])
        return self.expect(params, prior, self.model.assignment.confinement(allowed))

    def expect(
        self, params: Parameters, prior: DocumentPrior, labels: Labels | None
    ) -> tuple[Expectation, np.ndarray]:
        """A pass, and the tokens that it finds by class and topic."""
        corpus, run, part = self._entries, self._pass, self.model.passages
        emissions = self.model.emissions
        if self._guessing:
            corpus = emissions.entries(self.with_guessed_labels(params))
            run = Pass(self._passers, part.for_training(corpus), self.n_steps)
        topic_map = self.model.assignment.topic_map(params.assignment)
        table, more = part.table(corpus, emissions.tabled(params.emissions))
        found = run(table, prior, labels, self.model.assignment.expected_map(params.assignment))
        words, passages, of_words = part.parted(corpus, found.word_counts, found.topic_counts)
        words, bound, cells = self._summed((words, found.bound + more, found.transform_counts))
        words, by_level = emissions.folded(words)
        found = found._replace(word_counts=words, bound=float(bound), transform_counts=cells)
        found = found._replace(passage_counts=passages, level_counts=by_level)
        return found, tokens_by_class(corpus, of_words, topic_map)

    def with_guessed_labels(self, params: Parameters) -> Corpus:
        """The corpus with each missing label set to its most probable class."""
        # The default method's start has no prevalence yet.
        sites = self.model.proportions.near_zero(np.random.default_rng(0)) | params.proportions
        params = params._replace(proportions=sites)
        fit = PointEstimate.of(params, self.model.n_words, class_prior=self._class_prior)
        return with_guessed_labels(self.model, fit, self.corpus)

    def counted(self, topic_counts: np.ndarray) -> Counted:
        """The documents, as a part's update takes them."""
        corpus = self.corpus
        weights = corpus.weights * (corpus.lengths > 0)
        return Counted(topic_counts, corpus.labels, weights, corpus.inputs, self.workers.total)

    def real(self, table: Any) -> np.ndarray:
        """A table of words x topics on the host, without its padding."""
        return np.asarray(table)[: self.model.n_words]

    def as_fit(self, state: EMState, **fields: Any) -> Fit:
        """The result that `state` stands for."""
        known = {"class_prior": self._class_prior, "class_topics": state.class_topics}
        return Fit.of(state.params, self.model.n_words, n_steps=self.n_steps, **known, **fields)

    def _maximise(self, word_counts: Any, passage_counts: Any) -> tuple[Params, Any]:
        words, log_prior = self.model.emissions.maximise(word_counts)
        passages, more = self.model.passages.maximise(
            self.corpus, passage_counts, self.model.topic_prior.means, self.workers.total
        )
        return words | passages, log_prior + more if passages else log_prior

    def _with_topics(
        self, state: EMState, found: Expectation, tokens: np.ndarray
    ) -> tuple[EMState, Record]:
        emissions, log_prior = self._maximise(found.word_counts, found.passage_counts)
        of_priors = float(state.log_prior) + self.model.assignment.bound(state.params.assignment)
        moved = state.params.emissions | emissions
        sites, more = self.model.emissions.maximise_sites(moved, found.level_counts)
        emissions, log_prior = emissions | sites, log_prior + more if sites else log_prior
        record = {
            "objective": (found.bound + of_priors) / self._n_tokens,
            "bound": found.bound / self._n_tokens,
        }
        params = state.params._replace(emissions=emissions)
        return EMState(params, log_prior, self.workers.total(tokens)), record
