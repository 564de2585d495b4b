"""What the two supervised estimators share."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from jax import Array
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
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
        covariates: Any = None,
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
        """
        return self._fit(X, y, sample_weight, classes, vocabulary, groups, covariates)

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

    def predict(self, X: Any, *, covariates: Any = None) -> np.ndarray:
        """Each document's most probable class, the median of ordered classes, or its tags."""
        logits, response = self._predict(X, covariates).logits, self.model_.scorer.response
        return self._decode(response.decide(logits, self.result_.calibration.thresholds))

    def predict_log_proba(self, X: Any, *, covariates: Any = None) -> np.ndarray:
        """log p(y | w), documents x classes or tags."""
        logits = self._predict(X, covariates).logits
        return self.model_.scorer.response.log_probabilities(logits)

    def predict_proba(self, X: Any, *, covariates: Any = None) -> np.ndarray:
        """p(y | w), documents x classes or tags."""
        return np.exp(self.predict_log_proba(X, covariates=covariates))

    def decision_function(self, X: Any, *, covariates: Any = None) -> np.ndarray:
        """The log-odds of each tag or of the second of two classes, and otherwise log p(y | w)."""
        logits = self._predict(X, covariates).logits
        return self.model_.scorer.response.decision_function(logits)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, covariates: Any = None) -> float:
        """The accuracy on the documents that have a label. With tags, the whole set must be right.

        A label matches its class in any spelling, such as 1, 1.0 and "1". One that matches no
        class counts as a mistake, with a warning.
        """
        from topyro.interpret.evaluation import accuracy
        from topyro.interpret.fitted import unwrap

        prediction, fitted = self._predict(X, covariates), unwrap(self)
        return accuracy(fitted, fitted.decide(prediction), y, sample_weight)

    @property
    def class_prior_(self) -> np.ndarray:
        """Each class's weighted share of the training documents."""
        return np.asarray(self._result().class_prior)

    def _encode(self, y: Any, n_documents: int, classes: Any) -> tuple[np.ndarray, np.ndarray]:
        return encode_labels(y, n_documents, self.unlabelled, classes)

    def _decode(self, decided: np.ndarray) -> np.ndarray:
        return self.classes_[decided]

    def _read_corpus(
        self, counts: sparse.csr_array, y: Any, sample_weight: Any, classes: Any
    ) -> tuple[Corpus, dict[str, Any]]:
        classes, labels = self._encode(y, counts.shape[0], classes)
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
            sizes = np.bincount(labels[rows], weights[rows], len(classes))[weighed]
            if named:
                by_class[:] = [self.class_weight.get(label, 1) for label in classes.tolist()]
            else:
                check_choice("class_weight, unless it is a dict,", self.class_weight, ("balanced",))
                by_class[weighed] = sizes.mean() / sizes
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
        rows = rows[np.argsort(corpus.strata[rows], kind="stable")]
        probe = corpus.take(rows[:: max(len(rows) // _DOCUMENTS_TO_PROBE, 1)])
        if len(np.unique(probe.strata)) < 2:
            return
        logits = predict(model, fit, probe.counts, method, probe.covariates).logits
        predicted = model.scorer.response.decide(logits, fit.calibration.thresholds)
        if len(np.unique(predicted, axis=0)) == 1:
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
