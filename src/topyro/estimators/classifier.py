"""What the two classifiers share."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from topyro.corpus.counts import check_counts
from topyro.corpus.documents import Corpus
from topyro.corpus.labels import check_weights
from topyro.estimators.base import TopicEstimator, can_stream
from topyro.estimators.codebook import (
    Codebook,
    check_classes,
    check_use,
    checked_codebook,
    described_terms,
    described_vectors,
    not_for,
)
from topyro.exceptions import spelled
from topyro.inference.method import Method
from topyro.inference.prediction import predict
from topyro.inference.results import Fit, Inference
from topyro.inference.self_training import Meaning, tf_idf
from topyro.models.model import Model
from topyro.models.options import check_choice
from topyro.targets import Classes, Target, target_of
from topyro.targets.classes import with_class_weights
from topyro.text.descriptions import first_scores
from topyro.training.few_labels import Guesses, has_few_labels, with_guesses

_DOCUMENTS_TO_PROBE = 200


class TopicClassifier(ClassifierMixin, TopicEstimator):
    """The base of `LogisticLDA` and `DiscLDA`."""

    class_weight: Any
    unlabelled: Any
    calibrate: bool | str
    classes_: np.ndarray

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        classes: Any = None,
        vocabulary: Any = None,
        groups: Any = None,
        covariates: Any = None,
        codebook: Codebook | None = None,
        embeddings: Any = None,
    ) -> Self:
        """Learn topics that describe the documents and predict their labels.

        Args:
            X: Word counts, documents x words, sparse or dense.
            y: One label for each document. `LogisticLDA` also takes tags, as an indicator matrix
                or as a list for each document.
            sample_weight: How many times each document counts.
            classes: All the classes, where `y` may lack some.
            vocabulary: The word of each column, for tables and plots.
            groups: Each document's author, customer or the like. No split parts a group.
            covariates: A DataFrame with a row for each document, for the model's `prevalence`.
            codebook: Each class and its description: a text, or a list of terms of `vocabulary`.
                With it, `y` may lack labels or be None.
            embeddings: A vector for each document, which the topics emit beside its words.
        """
        if codebook is not None:
            codebook = checked_codebook(codebook)
            y = np.full(check_counts(X).shape[0], None) if y is None else y
            if not issubclass(self._target_kind(y), Classes):
                raise not_for("tags")
            check_classes(codebook, y, classes, self.unlabelled)
            classes = list(codebook)
        beside = groups, covariates, embeddings, codebook
        return self._fit(X, y, sample_weight, classes, vocabulary, *beside)

    @available_if(can_stream)
    def partial_fit(
        self,
        X: Any,
        y: Any,
        classes: Any = None,
        sample_weight: Any = None,
        *,
        vocabulary: Any = None,
        covariates: Any = None,
        embeddings: Any = None,
    ) -> Self:
        """Learn from one more batch of a stream, by online variational EM.

        The first call needs `classes`, which lists every label that the stream will hold.
        """
        if classes is None and not self.__sklearn_is_fitted__():
            raise ValueError("classes must be passed on the first call to partial_fit.")
        if isinstance(self.class_weight, str):
            raise ValueError(
                "One batch cannot tell which class_weight would balance a stream. Give a dict."
            )
        return self._partial_fit(X, y, sample_weight, classes, vocabulary, covariates, embeddings)

    def predict(self, X: Any, *, covariates: Any = None, embeddings: Any = None) -> np.ndarray:
        """Each document's most probable class, the median of ordered classes, or its tags."""
        logits, target = self._predict(X, covariates, embeddings).logits, target_of(self)
        return target.decode(target.decide(logits))

    def predict_log_proba(
        self, X: Any, *, covariates: Any = None, embeddings: Any = None
    ) -> np.ndarray:
        """log p(y | w), documents x classes or tags."""
        logits = self._predict(X, covariates, embeddings).logits
        return self.model_.outcome.response.log_probabilities(logits)

    def predict_proba(
        self, X: Any, *, covariates: Any = None, embeddings: Any = None
    ) -> np.ndarray:
        """p(y | w), documents x classes or tags."""
        return np.exp(self.predict_log_proba(X, covariates=covariates, embeddings=embeddings))

    def decision_function(
        self, X: Any, *, covariates: Any = None, embeddings: Any = None
    ) -> np.ndarray:
        """The log-odds of each tag or of the second of two classes, and otherwise log p(y | w)."""
        logits = self._predict(X, covariates, embeddings).logits
        return self.model_.outcome.response.decision_function(logits)

    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        covariates: Any = None,
        embeddings: Any = None,
    ) -> float:
        """The accuracy on the documents that have a label. With tags, the whole set must be right.

        A label matches its class in any spelling, such as 1, 1.0 and "1". One that matches no
        class counts as a mistake, with a warning.
        """
        logits, target = self._predict(X, covariates, embeddings).logits, target_of(self)
        truth = target.read(y, len(logits)).warned()
        weights = check_weights(sample_weight, len(logits)).astype(float) * truth.known
        if not weights.any():
            raise ValueError(
                "No document has both a label and a weight, so there is nothing to score."
            )
        return float(accuracy_score(truth.values, target.decide(logits), sample_weight=weights))

    @property
    def class_prior_(self) -> np.ndarray:
        """Each class's weighted share of the training documents."""
        return np.asarray(self._result().class_prior)

    def _target_kind(self, y: Any) -> type[Target]:
        return Classes

    def _with_guesses(
        self, method: Method, model: Model, given: Corpus, learned: dict[str, Any], codebook: Any
    ) -> tuple[Corpus, Guesses | None]:
        classes, words, used = learned["classes_"], learned["vocabulary_"], given.weights > 0
        counts = given.labelled[used].sum(), model.outcome.guessable(given)[used].sum()
        n_labelled, n_open = method.workers(given).total(np.array(counts))
        is_asked = method.is_share_chosen(self._estimation_share())
        are_few = n_open > 0 and has_few_labels(n_labelled, len(classes))
        is_default = method.self_trains and not is_asked and 0 < n_labelled <= n_open
        if codebook is None and not (are_few and is_default):
            return given, None
        features, scores = tf_idf(given.counts, words), None
        meaning = Meaning.of(given, model.passage_prior)
        if codebook is not None:
            vectors = None if meaning is None else described_vectors(codebook, classes.tolist())
            known = given.counts[used], words, vectors is not None
            terms = described_terms(codebook, classes.tolist(), *known)
            sizes = method.workers(given).total(given.class_sizes())
            check_use(classes[sizes == 0].tolist(), n_labelled, are_few, is_asked)
            if not are_few:
                return given, None
            scores = first_scores(features, terms)
            if meaning is not None and vectors is not None:
                scores = meaning.with_descriptions(scores, vectors)
        guessed, guesses = with_guesses(given.without_class_weights(), features, scores, meaning)
        return with_class_weights(
            guessed, self.class_weight, classes, method.workers(given).total
        ), guesses

    def _calibrates(self) -> bool:
        check_choice("calibrate", self.calibrate, ("auto", True, False))
        return bool(self.calibrate)

    def _doubts(self, model: Model, fit: Fit, corpus: Corpus, method: Inference) -> Iterator[str]:
        yield from super()._doubts(model, fit, corpus, method)
        rows = np.flatnonzero(corpus.labelled)
        rows = rows[np.argsort(corpus.strata[rows], kind="stable")]
        probe = corpus.take(rows[:: max(len(rows) // _DOCUMENTS_TO_PROBE, 1)])
        if len(np.unique(probe.strata)) < 2:
            return
        logits = predict(model, fit, probe.counts, method, probe.inputs).logits
        predicted = model.outcome.response.decide(logits, fit.calibration.thresholds)
        if len(np.unique(predicted, axis=0)) == 1:
            balanced = spelled("class_weight='balanced'", "--balanced")
            yield (
                "The fit collapsed: it predicts one class for all the training documents tried. "
                f"Use more topics or {balanced}, and check that the words bear on the labels."
            )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # The checks' Gaussian blobs are not counts, as for scikit-learn's own MultinomialNB.
        tags.classifier_tags.poor_score = True
        return tags
