"""Plain latent Dirichlet allocation."""

from typing import Any, Self

from sklearn.utils.metaestimators import available_if

from topyro.corpus.documents import Corpus
from topyro.estimators.base import TopicEstimator, can_stream
from topyro.inference.defaults import choose_n_topics
from topyro.inference.results import Inference
from topyro.inference.variational_em.method import VariationalEM
from topyro.models.interface import Model
from topyro.models.specs import LogisticModel


class LDA(TopicEstimator):
    """Topics without labels: LogisticLDA's program with no head.

    Args:
        n_components: The number of topics. "auto" follows the size of the corpus.
        inference: The method. None is `VariationalEM()`.
        doc_topic_prior: alpha, the Dirichlet prior on a document's topic proportions.
        topic_word_prior: The Dirichlet prior on a topic's words.
        n_jobs: Threads. None is every core up to eight.
        verbose: Show progress bars on stderr.
        checkpoint: A folder in which a fit saves its state, and from which the same fit resumes.
        random_state: The seed.
    """

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        inference: Inference | None = None,
        doc_topic_prior: float | str = "auto",
        topic_word_prior: float | str = "auto",
        n_jobs: int | None = None,
        verbose: bool = False,
        checkpoint: Any = None,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.inference = inference
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.checkpoint = checkpoint
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, vocabulary: Any = None
    ) -> Self:
        """Learn topics from word counts, documents x words. `y` is ignored."""
        return self._fit(X, None, sample_weight, None, vocabulary)

    @available_if(can_stream)
    def partial_fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, vocabulary: Any = None
    ) -> Self:
        """Learn from one more batch of a stream, by online variational EM."""
        return self._partial_fit(X, None, sample_weight, None, vocabulary)

    def _build_model(self, corpus: Corpus) -> Model:
        settings = self._resolve(
            n_components=choose_n_topics(corpus), doc_topic_prior=0.1, topic_word_prior=0.05
        )
        return LogisticModel(
            n_words=corpus.n_words, n_topics=settings.pop("n_components"), **settings
        )

    def _default_inference(self, model: Model) -> Inference:
        return VariationalEM()
