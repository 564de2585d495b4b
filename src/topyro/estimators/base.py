"""What the three estimators share: checking input, running a method, and storing its result."""

import dataclasses
import os
import warnings
from typing import Any, Self

import jax
import joblib
import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from topyro.corpus.counts import check_counts
from topyro.corpus.documents import Corpus
from topyro.corpus.labels import check_weights
from topyro.corpus.limits import check_size
from topyro.diagnostics.arviz_export import to_arviz
from topyro.inference import runtime, streaming
from topyro.inference.checkpoints import Checkpoints
from topyro.inference.prediction import Prediction, predict
from topyro.inference.results import Fit, Inference
from topyro.inference.summary import completed
from topyro.models.specs import Model
from topyro.storage import save

_COLUMN_ATTRIBUTES = ("n_features_in_", "feature_names_in_", "vocabulary_")
_SPLIT_UP = "Use fewer topics, or pass the documents in parts."


def is_auto(value: Any) -> bool:
    """Whether the user left this argument open."""
    return isinstance(value, str) and value == "auto"


def can_stream(estimator: "TopicEstimator") -> bool:
    """Whether `partial_fit` is available. Where it is not, the error says why."""
    return streaming.method_for(estimator.inference) is not None


class TopicEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The base of `LDA`, `LogisticLDA` and `DiscLDA`.

    All that a fit learns is in `model_`, `inference_`, `result_`, `classes_`, `vocabulary_` and
    scikit-learn's `n_features_in_` and `feature_names_in_`. The other attributes read from those.
    """

    inference: Any
    n_jobs: int | None
    verbose: bool
    checkpoint: Any
    random_state: Any
    model_: Model
    inference_: Inference
    result_: Fit
    vocabulary_: np.ndarray | None

    def _build_model(self, corpus: Corpus) -> Model:
        raise NotImplementedError

    def _default_inference(self, model: Model) -> Inference:
        raise NotImplementedError

    def _resolve(self, **defaults: Any) -> dict[str, Any]:
        """These arguments, with a default for each that is "auto", and the names of those."""
        tunable = tuple(name for name in defaults if is_auto(getattr(self, name)))
        given = {name: getattr(self, name) for name in defaults if name not in tunable}
        return defaults | given | {"tunable": tunable}

    def _read_corpus(
        self, counts: sparse.csr_array, y: Any, sample_weight: Any, classes: Any
    ) -> tuple[Corpus, dict[str, Any]]:
        """The training documents, and the attributes that describe their labels."""
        weights = check_weights(sample_weight, counts.shape[0])
        return dataclasses.replace(Corpus.without_labels(counts), weights=weights), {}

    def _infer(self, method: Inference, key: jax.Array, model: Model, corpus: Corpus) -> Fit:
        return completed(model, method.fit(key, model, corpus), corpus, method)

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any, classes: Any, vocabulary: Any
    ) -> tuple[Model, Corpus, dict[str, Any]]:
        """The model and documents of a new fit, and the attributes that describe the input."""
        corpus, learned = self._read_corpus(check_counts(X), y, sample_weight, classes)
        learned |= _describe_columns(X, vocabulary, corpus.n_words)
        corpus = corpus if corpus.weights.all() else corpus.take(corpus.weights > 0)
        if corpus.counts.nnz == 0:
            raise ValueError("Every document is empty, so there is nothing to learn topics from.")
        model = self._build_model(corpus)
        check_size("The table of documents x topics", (len(corpus), model.n_topics), _SPLIT_UP)
        return model, corpus, learned

    def _fit(self, X: Any, y: Any, sample_weight: Any, classes: Any, vocabulary: Any) -> Self:
        model, corpus, learned = self._prepare(X, y, sample_weight, classes, vocabulary)
        method = self._default_inference(model) if self.inference is None else self.inference
        _check_method(method, model)
        seed = self._seed()
        checkpoints = self._checkpoints(model, method, corpus)
        with runtime.running(self.n_jobs, self.verbose, checkpoints):
            result = self._infer(method, jax.random.key(seed), model, corpus)
            self._warn_about(model, result, corpus, method)
        if checkpoints is not None:
            checkpoints.clear()
        if result.posterior is not None:
            learned["training_corpus_"] = corpus
        return self._store(model_=model, inference_=method, result_=result, **learned)

    def _partial_fit(
        self, X: Any, y: Any, sample_weight: Any, classes: Any, vocabulary: Any
    ) -> Self:
        method = streaming.method_for(self.inference)
        if self.__sklearn_is_fitted__():
            model, fit = self.model_, self.result_
            known: Any = getattr(self, "classes_", None)
            if classes is not None and not np.array_equal(np.unique(classes), known):
                raise ValueError(f"classes differs from that of the first call, which was {known}.")
            corpus, learned = self._read_corpus(self._check_new(X), y, sample_weight, known)
            learned |= {name: vars(self)[name] for name in _COLUMN_ATTRIBUTES if name in vars(self)}
        else:
            model, corpus, learned = self._prepare(X, y, sample_weight, classes, vocabulary)
            fit = None
        streaming.check(model, fit)
        with runtime.running(self.n_jobs):
            fit = streaming.update(jax.random.key(self._seed()), model, fit, corpus, method.n_steps)
        return self._store(model_=model, inference_=method, result_=fit, **learned)

    def _store(self, **learned: Any) -> Self:
        """Swap in a whole new fit, so that an error before this point leaves the old one."""
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)
        for name, value in learned.items():
            setattr(self, name, value)
        return self

    def _seed(self) -> int:
        if isinstance(self.random_state, np.random.Generator):
            return int(self.random_state.integers(2**31))
        return int(check_random_state(self.random_state).randint(2**31))

    def _checkpoints(self, model: Model, method: Inference, corpus: Corpus) -> Checkpoints | None:
        if self.checkpoint is None:
            return None
        if not isinstance(self.random_state, int | np.integer):
            raise ValueError("A fit can resume only from a known seed: set random_state to an int.")
        settings = [_comparable(part) for part in (model, method)]
        data = (corpus.counts.data, corpus.counts.indices, corpus.counts.indptr)
        fit = (settings, data, corpus.labels, corpus.weights, self.random_state, self.n_jobs)
        return Checkpoints(self.checkpoint, joblib.hash(fit))

    def _warn_about(self, model: Model, result: Fit, corpus: Corpus, method: Inference) -> None:
        if not result.converged:
            warnings.warn(
                f"{type(method).__name__} did not converge in {len(result.history)} iterations. "
                "Look at history_, and give it more iterations.",
                ConvergenceWarning,
                stacklevel=4,
            )

    def _check_new(self, X: Any) -> sparse.csr_array:
        # For a DataFrame, scikit-learn's message is the better one: it names the columns.
        counts = check_counts(X, None if hasattr(X, "columns") else self.n_features_in_)
        validate_data(
            self, X if hasattr(X, "columns") else counts, reset=False, skip_check_array=True
        )
        return counts

    def _predict(self, X: Any) -> Prediction:
        check_is_fitted(self)
        counts = self._check_new(X)
        check_size("The result", (counts.shape[0], self.model_.n_topics), _SPLIT_UP)
        with runtime.running(self.n_jobs):
            return predict(self.model_, self.result_, counts, self.inference_)

    def transform(self, X: Any) -> np.ndarray:
        """Each document's expected topic proportions, inferred without its label."""
        return self._predict(X).proportions

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file of arrays and JSON, which `topyro.load` reads."""
        check_is_fitted(self)
        save(self, path)

    def to_arviz(self, X: Any = None, y: Any = None, **options: Any) -> Any:
        """The posterior in ArviZ's container. `options` go to `diagnostics.to_arviz`.

        `X` and `y` are the documents whose labels are scored: by default the training set, which
        a model keeps in memory but does not save.
        """
        result, classes = self._result(), getattr(self, "classes_", None)
        corpus = getattr(self, "training_corpus_", None)
        if X is not None:
            corpus, _ = self._read_corpus(self._check_new(X), y, None, classes)
        with runtime.running(self.n_jobs):
            return to_arviz(
                self.model_, result, corpus, classes=classes, vocabulary=self.vocabulary_, **options
            )

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        # Imported here, as it brings pandas and the templates with it.
        from topyro.interpret.notebook import summary_html

        bundle = super()._repr_mimebundle_(**kwargs)
        if self.__sklearn_is_fitted__():
            bundle["text/html"] = summary_html(self)
        return bundle

    @property
    def components_(self) -> np.ndarray:
        """Topics x words. Each row sums to 1."""
        return self._result().topics

    @property
    def doc_topic_prior_(self) -> np.ndarray:
        """alpha, for each entry of theta."""
        return self._result().doc_topic_prior

    @property
    def history_(self) -> list[dict[str, Any]]:
        """One record for each iteration, which `pandas.DataFrame` turns into a table."""
        return self._result().history

    @property
    def n_iter_(self) -> int:
        """The number of iterations that were run."""
        return len(self.history_)

    @property
    def settings_(self) -> dict[str, Any]:
        """The sizes, priors and other settings of the fit, whether given or chosen."""
        result, names = self._result(), self.get_params(deep=False)
        given = {name: getattr(self.model_, name) for name in names if hasattr(self.model_, name)}
        sizes = {"n_components": self.model_.n_topics, "inference": self.inference_}
        return sizes | given | result.chosen

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _result(self) -> Fit:
        check_is_fitted(self)
        return self.result_

    def __sklearn_is_fitted__(self) -> bool:
        return "result_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = True
        return tags

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The arguments, and with `deep` the options of the head, transform and method too."""
        params = super().get_params(deep=False)
        for name, part in list(params.items()) if deep else []:
            if dataclasses.is_dataclass(part) and not isinstance(part, type):
                fields = dataclasses.fields(part)
                params |= {f"{name}__{field.name}": getattr(part, field.name) for field in fields}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set arguments. A name such as `head__n_centres` replaces the part with a changed copy."""
        own = {name: value for name, value in params.items() if "__" not in name}
        options: dict[str, dict[str, Any]] = {}
        for name in params.keys() - own.keys():
            owner, _, option = name.partition("__")
            options.setdefault(owner, {})[option] = params[name]
        for name, changes in options.items():
            part: Any = own.get(name, getattr(self, name, None))
            known = (
                {f.name for f in dataclasses.fields(part)} if dataclasses.is_dataclass(part) else ()
            )
            if unknown := sorted(set(changes) - set(known)):
                raise ValueError(
                    f"Invalid parameter {name}__{unknown[0]}: {name} is {part!r}. "
                    f"Set {name} to an object that has this option."
                )
            own[name] = dataclasses.replace(part, **changes)
        return super().set_params(**own)


def _check_method(method: Any, model: Model) -> None:
    if isinstance(method, type) or not hasattr(method, "fit"):
        raise TypeError(
            f"inference must be an instance such as topyro.VariationalEM(), not {method!r}."
        )
    if hasattr(method, "check"):
        method.check(model)


def _describe_columns(X: Any, vocabulary: Any, n_words: int) -> dict[str, Any]:
    """`n_features_in_`, and the words that the columns stand for where they are known."""
    probe = BaseEstimator()
    if hasattr(X, "columns"):
        validate_data(probe, X, skip_check_array=True)
    words = getattr(probe, "feature_names_in_", None) if vocabulary is None else vocabulary
    if words is not None:
        words = np.array([str(word) for word in words], dtype=object)
        if len(words) != n_words or isinstance(vocabulary, dict):
            raise ValueError(
                f"vocabulary must list the word of each of X's {n_words} columns, in order, "
                "as CountVectorizer.get_feature_names_out() does."
            )
    return vars(probe) | {"n_features_in_": n_words, "vocabulary_": words}


def _comparable(value: Any) -> Any:
    """`value` in a form whose hash is the same in another process: functions go by name."""
    if dataclasses.is_dataclass(value):
        options = [_comparable(getattr(value, field.name)) for field in dataclasses.fields(value)]
        return type(value).__name__, options
    if isinstance(value, tuple):
        return [_comparable(item) for item in value]
    return getattr(value, "__qualname__", type(value).__name__) if callable(value) else value
