"""What the two supervised estimators share."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from jax import Array
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if

from topyro.corpus.documents import Corpus
from topyro.corpus.labels import check_weights, encode_labels
from topyro.estimators.base import TopicEstimator, can_stream, is_auto
from topyro.inference.calibration import fit_and_calibrate
from topyro.inference.prediction import predict
from topyro.inference.prediction_constrained.method import PredictionConstrained
from topyro.inference.results import Calibration, Fit, Inference
from topyro.inference.summary import completed
from topyro.models.interface import Model
from topyro.models.options import check_choice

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
        y: Any,
        sample_weight: Any = None,
        *,
        classes: Any = None,
        vocabulary: Any = None,
        groups: Any = None,
    ) -> Self:
        """Learn topics that describe the documents and predict their labels.

        Args:
            X: Word counts, documents x words, sparse or dense.
            y: One label for each document.
            sample_weight: How many times each document counts.
            classes: All the classes, where `y` may lack some.
            vocabulary: The word of each column, for tables and plots.
            groups: Each document's author, customer or the like. No split parts a group.
        """
        return self._fit(X, y, sample_weight, classes, vocabulary, groups)

    @available_if(can_stream)
    def partial_fit(
        self,
        X: Any,
        y: Any,
        classes: Any = None,
        sample_weight: Any = None,
        *,
        vocabulary: Any = None,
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
        return self._partial_fit(X, y, sample_weight, classes, vocabulary)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each document."""
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """log p(y | w), documents x classes."""
        return self._predict(X).log_probabilities

    def predict_proba(self, X: Any) -> np.ndarray:
        """p(y | w), documents x classes."""
        return np.exp(self.predict_log_proba(X))

    def decision_function(self, X: Any) -> np.ndarray:
        """The log-odds of the second class where there are two, and otherwise log p(y | w)."""
        scores = self.predict_log_proba(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    @property
    def class_prior_(self) -> np.ndarray:
        """Each class's weighted share of the training documents."""
        return np.asarray(self._result().class_prior)

    def _read_corpus(
        self, counts: sparse.csr_array, y: Any, sample_weight: Any, classes: Any
    ) -> tuple[Corpus, dict[str, Any]]:
        classes, labels = encode_labels(y, counts.shape[0], self.unlabelled, classes)
        weights = check_weights(sample_weight, counts.shape[0])
        known, by_class = labels >= 0, None
        if self.class_weight is not None:
            rows = known & (weights > 0)
            # A stream's batch may lack a class: a dict still names it, but it cannot be balanced.
            named = isinstance(self.class_weight, dict)
            if named and (unknown := self.class_weight.keys() - set(classes.tolist())):
                raise ValueError(
                    f"class_weight names {unknown.pop()!r}, which is not among the classes "
                    f"{classes.tolist()}."
                )
            weighed = np.arange(len(classes)) if named else np.unique(labels[rows])
            by_class = np.ones(len(classes), np.float32)
            by_class[weighed] = compute_class_weight(
                self.class_weight,
                classes=classes[weighed],
                y=classes[labels[rows]],
                sample_weight=weights[rows],
            )
            weights = check_weights(weights * np.where(known, by_class[labels], 1), len(weights))
        corpus = Corpus(counts, labels, weights, len(classes), class_weights=by_class)
        return corpus, {"classes_": classes}

    def _infer(self, method: Inference, key: Array, model: Model, corpus: Corpus) -> Fit:
        check_choice("calibrate", self.calibrate, ("auto", True, False))
        # PredictionConstrained holds documents out anyway, so its calibration costs no second fit.
        built_in = isinstance(method, PredictionConstrained)
        wanted = (built_in or self.inference is None) if is_auto(self.calibrate) else self.calibrate
        if wanted and not built_in:
            return completed(model, fit_and_calibrate(method, key, model, corpus), corpus, method)
        fit = super()._infer(method, key, model, corpus)
        return replace(fit, calibration=Calibration()) if built_in and not wanted else fit

    def _doubts(self, model: Model, fit: Fit, corpus: Corpus, method: Inference) -> Iterator[str]:
        yield from super()._doubts(model, fit, corpus, method)
        rows = np.flatnonzero(corpus.labelled)
        rows = rows[np.argsort(corpus.labels[rows], kind="stable")]
        probe = corpus.take(rows[:: max(len(rows) // _DOCUMENTS_TO_PROBE, 1)])
        if len(np.unique(probe.labels)) < 2:
            return
        predicted = predict(model, fit, probe.counts, method).log_probabilities.argmax(axis=1)
        if len(np.unique(predicted)) == 1:
            yield (
                "The fit collapsed: it predicts one class for all the training documents tried. "
                "Use more topics or class_weight='balanced', and check that the words bear on "
                "the labels."
            )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # The checks' Gaussian blobs are not counts, as for scikit-learn's own MultinomialNB.
        tags.classifier_tags.poor_score = True
        return tags
