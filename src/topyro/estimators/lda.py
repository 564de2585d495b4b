"""Plain latent Dirichlet allocation."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from sklearn.utils.metaestimators import available_if

from topyro.corpus.documents import Corpus
from topyro.estimators.base import TopicEstimator, can_stream
from topyro.inference.method import Method, as_method
from topyro.inference.results import Inference
from topyro.inference.themes.method import CollapsedVB
from topyro.models.model import Model
from topyro.models.specs import LogisticModel
from topyro.training.unsupervised import Unsupervised


class LDA(TopicEstimator):
    """Topics without labels: LogisticLDA's program with no head.

    Args:
        n_components: The number of topics. "auto" is as many as the texts bear.
        inference: The method. None is `CollapsedVB()`.
        doc_topic_prior: alpha, the Dirichlet prior on a document's proportions: a number, or one
            for each.
        topic_word_prior: The Dirichlet prior on a topic's words: a number, one for each word, or
            topics x words.
        estimation_share: The share of the documents that is first set aside, to give
            `settings_["held_out_perplexity"]`. "auto" is 0.
        n_jobs: Threads. None is every core up to eight.
        verbose: Show progress bars on stderr.
        checkpoint: A folder in which a fit saves its state, and from which the same fit resumes.
        random_state: The seed.
        prevalence: How `covariates` bear on a document's topics, such as `DirichletRegression()`,
            or `LogisticNormal()` for correlated topics.
        content: The column of `covariates`, a factor, by which a topic's words differ.
        seed_words: A name and some words for each of the first topics.
        init: A fitted model, or an array of topics x words, that the topics start from. A model's
            seed words come along, unless `seed_words` is given.
    """

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        inference: Inference | None = None,
        doc_topic_prior: Any = "auto",
        topic_word_prior: Any = "auto",
        estimation_share: float | str = "auto",
        n_jobs: int | None = None,
        verbose: bool = False,
        checkpoint: Any = None,
        random_state: Any = None,
        prevalence: Any = None,
        seed_words: Mapping[str, Sequence[str]] | None = None,
        init: Any = None,
        content: str | None = None,
    ) -> None:
        self.n_components = n_components
        self.inference = inference
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.estimation_share = estimation_share
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.checkpoint = checkpoint
        self.random_state = random_state
        self.prevalence = prevalence
        self.seed_words = seed_words
        self.init = init
        self.content = content

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        vocabulary: Any = None,
        groups: Any = None,
        covariates: Any = None,
        embeddings: Any = None,
    ) -> Self:
        """Learn topics from word counts, documents x words. `y` is ignored.

        Where `estimation_share` sets documents aside, no split parts one of `groups`.
        """
        return self._fit(X, None, sample_weight, None, vocabulary, groups, covariates, embeddings)

    @available_if(can_stream)
    def partial_fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        vocabulary: Any = None,
        covariates: Any = None,
        embeddings: Any = None,
    ) -> Self:
        """Learn from one more batch of a stream, by online variational EM."""
        return self._partial_fit(X, None, sample_weight, None, vocabulary, covariates, embeddings)

    def _build_model(self, corpus: Corpus, learned: dict[str, Any]) -> Model:
        return LogisticModel(**self._resolve_topics(corpus))

    def _method(self, inference: Inference) -> Method:
        return Unsupervised(as_method(inference))

    def _default_inference(self, model: Model) -> Inference:
        return CollapsedVB()
