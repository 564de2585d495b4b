"""What the three estimators share: checking input, running a method, and storing its result."""

import warnings
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import Any, Self

import jax
import numpy as np
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from topyro.compiling import use_cache
from topyro.corpus.counts import check_counts
from topyro.corpus.documents import Corpus
from topyro.corpus.duplicates import check_groups
from topyro.corpus.embeddings import joined
from topyro.corpus.limits import check_size
from topyro.diagnostics.arviz_export import to_arviz
from topyro.diagnostics.posterior.mixing import posterior_doubts
from topyro.estimators.columns import (
    check_new_counts,
    check_new_covariates,
    content_factor,
    covariate_labels,
    describe_columns,
    known_columns,
    program_of,
    with_covariates,
    with_known_covariates,
)
from topyro.estimators.diagnosed import Diagnosed
from topyro.estimators.estimator import Estimator
from topyro.estimators.posterior import SamplesPosterior
from topyro.estimators.topic_priors import (
    earlier_fit,
    least_word_prior,
    names_that_hold,
    seeds_of,
    sizes_of,
    topic_prior_of,
)
from topyro.evaluation.sample import evidence_settings, evidence_warnings
from topyro.exceptions import ConvergenceWarning, CovariateWarning, spelled, warn
from topyro.inference import runtime
from topyro.inference.defaults import choose_n_topics
from topyro.inference.method import Method, as_method
from topyro.inference.passage_weight import choose_passage_prior
from topyro.inference.prediction import Prediction, as_emitted, predict
from topyro.inference.results import Fit, Inference
from topyro.inference.runtime.checkpoints import checkpoints_for
from topyro.inference.runtime.workers import (
    Threads,
    Workers,
    check_agreement,
    is_one_process,
    with_equal_places,
)
from topyro.inference.variational_em import streaming
from topyro.models.model import Model
from topyro.models.options import check_number
from topyro.models.parts.passages import COUNT
from topyro.models.programs.checks import check_program
from topyro.models.specs import LogisticModel
from topyro.targets import NoTarget, Target, target_of
from topyro.text.documents import check_same_words
from topyro.training.few_labels import Guesses
from topyro.training.protocol import train

_SPLIT_UP = "Use fewer topics, or pass the documents in parts."


def is_auto(value: Any) -> bool:
    """Whether the user left this argument open."""
    return isinstance(value, str) and value == "auto"


def can_stream(estimator: "TopicEstimator") -> bool:
    """Whether `partial_fit` is available. Where it is not, the error says why."""
    return streaming.method_for(estimator.inference) is not None


class TopicEstimator(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, SamplesPosterior, Diagnosed, Estimator
):
    """The base of `LDA`, `LogisticLDA` and `DiscLDA`.

    All that a fit learns is in `model_`, `inference_`, `result_`, `classes_`, `vocabulary_` and
    scikit-learn's `n_features_in_` and `feature_names_in_`. The other attributes read from those.
    """

    inference: Any
    estimation_share: Any
    n_jobs: int | None
    verbose: bool
    checkpoint: Any
    random_state: Any
    doc_topic_prior: Any
    topic_word_prior: Any
    init: Any
    prevalence: Any
    seed_words: Any
    content: Any = None
    _model_class: type = LogisticModel
    model_: Model
    inference_: Inference
    result_: Fit
    vocabulary_: np.ndarray | None
    # Kept beside a posterior, for `to_arviz`. The documents may be private, so no file holds them.
    _training_corpus: Corpus | None = None

    def _build_model(self, corpus: Corpus, learned: dict[str, Any]) -> Model:
        raise NotImplementedError

    def _default_inference(self, model: Model) -> Inference:
        raise NotImplementedError

    def _resolve(self, **defaults: Any) -> dict[str, Any]:
        """These arguments, with a default for each that is "auto", and the names of those."""
        tunable = tuple(name for name in defaults if is_auto(getattr(self, name)))
        given = {name: getattr(self, name) for name in defaults if name not in tunable}
        if "topic_word_prior" in given:
            given["topic_word_prior"] = least_word_prior(self.topic_word_prior)
        return defaults | given | {"tunable": tunable}

    def _resolve_topics(self, corpus: Corpus, **defaults: Any) -> dict[str, Any]:
        """The fields of a `LogisticModel` that all three of its estimators set alike."""
        n_seeded = len(seeds_of(self))
        implied, n_tokens = sizes_of(self), corpus.counts.sum(dtype=np.float64)
        sizes = [*implied, choose_n_topics(n_tokens, corpus.n_classes) + n_seeded]
        settings = self._resolve(
            n_components=sizes[0], doc_topic_prior=0.1, topic_word_prior=0.05, **defaults
        )
        if implied:
            settings["tunable"] = tuple(
                name for name in settings["tunable"] if name != "n_components"
            )
        return {
            "n_words": corpus.n_words,
            "n_classes": corpus.n_classes,
            "n_topics": settings.pop("n_components"),
            **self._resolve_prevalence(corpus),
            **settings,
        }

    def _resolve_prevalence(self, corpus: Corpus) -> dict[str, Any]:
        n_covariates = 0 if corpus.covariates is None else corpus.covariates.shape[1]
        return {"prevalence": self.prevalence, "n_covariates": n_covariates}

    def _target_kind(self, y: Any) -> type[Target]:
        return NoTarget

    def _read_corpus(
        self, counts: sparse.csr_array, y: Any, sample_weight: Any, classes: Any
    ) -> tuple[Corpus, dict[str, Any]]:
        """The training documents, and the attributes that describe their labels."""
        return self._target_kind(y).encode(self, counts, y, sample_weight, classes)

    def _method(self, inference: Inference) -> Method:
        return as_method(inference)

    def _with_guesses(
        self, method: Method, model: Model, given: Corpus, learned: dict[str, Any], codebook: Any
    ) -> tuple[Corpus, Guesses | None]:
        """The documents to train on, and which of their labels are guesses."""
        return given, None

    def _calibrates(self) -> bool:
        return False

    def _estimation_share(self) -> float | None:
        if is_auto(share := self.estimation_share):
            return None
        check_number('estimation_share, unless it is "auto",', share, high=0.8, allow_low=True)
        return share

    def _read_first(
        self, X: Any, y: Any, sample_weight: Any, classes: Any, vocabulary: Any
    ) -> tuple[Corpus, dict[str, Any]]:
        """Every row of a new fit, and the attributes that describe its labels and columns."""
        given, learned = self._read_corpus(check_counts(X), y, sample_weight, classes)
        return given, learned | describe_columns(X, vocabulary, given.n_words)

    def _workers(self, corpus: Corpus) -> Workers:
        return Threads() if self.inference is None else as_method(self.inference).workers(corpus)

    def _prepare(
        self, given: Corpus, learned: dict[str, Any], workers: Workers, is_whole: bool = True
    ) -> tuple[Model, Corpus]:
        """The model of a new fit, and the documents that have any weight. It names the topics.

        Unless `given` `is_whole`, it is the first batch of a stream.
        """
        corpus = given if given.weights.all() else given.take(given.weights > 0)
        if corpus.counts.nnz == 0:
            raise ValueError("Every document is empty, so there is nothing to learn topics from.")
        model = self._build_model(corpus, learned)
        check_agreement(workers, model)
        if factor := content_factor(self.content, learned):
            model = model.changed(content_factor=factor)
        if corpus.passages is not None:
            model = model.changed(passage_prior=choose_passage_prior(corpus, workers))
        check_size("The table of documents x topics", (len(corpus), model.n_topics), _SPLIT_UP)
        totals = workers.total(corpus.weights @ corpus.counts)
        prior = topic_prior_of(self, model, totals, learned, is_whole)
        return model.changed(topic_prior=prior), corpus

    def _fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        classes: Any,
        vocabulary: Any,
        groups: Any = None,
        covariates: Any = None,
        embeddings: Any = None,
        codebook: Any = None,
    ) -> Self:
        runtime.prepare_process(self.n_jobs)
        given, learned = self._read_first(X, y, sample_weight, classes, vocabulary)
        if not is_one_process(workers := self._workers(given)):
            given, learned = self._target_kind(y).pooled(self, (given, learned), workers)
        given = with_equal_places(workers, replace(given, counts=joined(given.counts, embeddings)))
        given = with_covariates(self, given, covariates, learned, workers)
        if groups is not None:
            given = replace(given, groups=check_groups(groups, len(given)))
        model, corpus = self._prepare(given, learned, workers)
        inference = self._default_inference(model) if self.inference is None else self.inference
        method = self._method(inference)
        method.check(model)
        if (program := program_of(inference)) is not None:
            check_program(model, program, corpus)
        taught, guesses = self._with_guesses(method, model, given, learned, codebook)
        options: dict[str, Any] = {
            "estimation_share": method.share_to_set_aside(self._estimation_share()),
            "is_default_share": not method.is_share_chosen(self._estimation_share()),
            "calibrate": self._calibrates(),
            "earlier": earlier_fit(self.init),
            "vocabulary": learned["vocabulary_"],
            "guesses": guesses,
        }

        seed = self._seed()
        use_cache()
        checkpoints = checkpoints_for(
            self.get_params(deep=False) | {"init": model.topic_prior}, corpus
        )
        with runtime.running(self.n_jobs, self.verbose, checkpoints):
            asked = model
            model, result, corpus = train(method, jax.random.key(seed), asked, taught, **options)
            doubts = list(self._doubts(model, result, corpus, inference))
        for doubt in doubts:
            warn(doubt, ConvergenceWarning)
        for message in evidence_warnings(result, None if groups is None else corpus.groups):
            warn(message)
        if checkpoints is not None:
            checkpoints.clear()
        if result.posterior is not None:
            # A row of weight 0 stays, without its label, so that the others keep their numbers.
            learned["_training_corpus"] = given.hiding(given.weights == 0)
        if "topic_names_" in learned:
            learned["topic_names_"] = names_that_hold(
                learned["topic_names_"].resized(model.n_topics), self, asked, result
            )
        model = model.changed(topic_prior=model.topic_prior.without_start())
        return self._store(model_=model, inference_=inference, result_=result, **learned)

    def _partial_fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        classes: Any,
        vocabulary: Any,
        covariates: Any,
        embeddings: Any,
    ) -> Self:
        runtime.prepare_process(self.n_jobs)
        method = streaming.method_for(self.inference)
        if self.__sklearn_is_fitted__():
            model, fit, earlier = self.model_, self.result_, None
            known: Any = getattr(self, "classes_", None)
            counts = check_new_counts(self, X, embeddings)
            classes = known if classes is None else classes
            corpus, learned = target_of(self).encode_batch(counts, y, sample_weight, classes)
            corpus = with_known_covariates(self, corpus, covariates)
            if known is not None and not np.array_equal(learned["classes_"], known):
                raise ValueError(f"classes differs from that of the first call, which was {known}.")
            if vocabulary is not None and self.vocabulary_ is not None:
                check_same_words(vocabulary, self.vocabulary_)
            learned |= known_columns(self)
        else:
            given, learned = self._read_first(X, y, sample_weight, classes, vocabulary)
            given = replace(given, counts=joined(given.counts, embeddings))
            given = with_covariates(self, given, covariates, learned, Threads())
            model, corpus = self._prepare(given, learned, Threads(), is_whole=False)
            fit, earlier = None, earlier_fit(self.init)
        use_cache()
        with runtime.running(self.n_jobs):
            key, start = jax.random.key(self._seed()), earlier and earlier.fit
            model, fit = streaming.update(key, model, fit, corpus, method.n_steps, start)
        model = model.changed(topic_prior=model.topic_prior.without_start())
        # The topics have moved on, and a stream's memory must not grow with its documents.
        chosen = {name: value for name, value in fit.chosen.items() if name != "n_documents"}
        fit = replace(
            fit, sample=None, seen=None, texts=None, support=None, is_theme=None, chosen=chosen
        )
        return self._store(model_=model, inference_=method, result_=fit, **learned)

    def _store(self, **learned: Any) -> Self:
        self.__dict__.pop("_training_corpus", None)
        return super()._store(**learned)

    def _seed(self) -> int:
        if isinstance(self.random_state, np.random.Generator):
            return int(self.random_state.integers(2**31))
        return int(check_random_state(self.random_state).randint(2**31))

    def _doubts(self, model: Model, fit: Fit, corpus: Corpus, method: Inference) -> Iterator[str]:
        """What the user should be warned of in a new fit."""
        yield from posterior_doubts(model, fit)
        if not fit.converged:
            yield (
                f"{type(method).__name__} did not converge in {len(fit.history)} iterations."
                + spelled(" Look at history_, and give it more iterations.", "")
            )

    def _predict(self, X: Any, covariates: Any = None, embeddings: Any = None) -> Prediction:
        check_is_fitted(self)
        counts = check_new_counts(self, X, embeddings)
        check_size("The result", (counts.shape[0], self.model_.n_topics), _SPLIT_UP)
        known = check_new_covariates(self, covariates, counts.shape[0])
        with runtime.running(self.n_jobs):
            return predict(self.model_, self.result_, counts, self.inference_, known)

    def _as_emitted(self, counts: sparse.csr_array, covariates: Any) -> tuple[np.ndarray, Any]:
        # `transform` has warned of whatever these lack.
        with warnings.catch_warnings(action="ignore", category=CovariateWarning):
            known = check_new_covariates(self, covariates, counts.shape[0])
        return as_emitted(self.model_, self.result_, counts, known)

    def transform(self, X: Any, *, covariates: Any = None, embeddings: Any = None) -> np.ndarray:
        """Each document's expected topic proportions, inferred without its label."""
        return self._predict(X, covariates, embeddings).proportions

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> np.ndarray:
        """`fit`, then `transform`."""
        fitted: Any = self
        beside = {name: fit_params.get(name) for name in ("covariates", "embeddings")}
        return fitted.fit(X, y, **fit_params).transform(X, **beside)

    @property
    def prevalence_params_(self) -> dict[str, np.ndarray]:
        """The value of each site of the prevalence. Its columns are `covariates_.terms`."""
        return self._result().prevalence_params or {}

    @property
    def content_params_(self) -> dict[str, np.ndarray]:
        """Each level's deviations from `components_`, in logs. `interpret.wording` tests them."""
        return self._result().content_params or {}

    def to_arviz(
        self,
        X: Any = None,
        y: Any = None,
        *,
        covariates: Any = None,
        embeddings: Any = None,
        coords: Any = None,
        **options: Any,
    ) -> Any:
        """The posterior in ArviZ's container. `options` go to `diagnostics.to_arviz`.

        `X` and `y` are the documents whose labels are scored: by default the training set, which
        a model keeps in memory but does not save.
        """
        result, corpus, learned = self._result(), self._training_corpus, vars(self)
        if X is not None:
            corpus = self._reading(
                X, y if self.model_.n_classes else None, covariates, embeddings
            ).corpus
        elif any(each is not None for each in (y, covariates, embeddings)):
            raise ValueError(
                "y, covariates and embeddings need their documents. Call to_arviz(X, y)."
            )
        with runtime.running(self.n_jobs):
            return to_arviz(
                self.model_,
                result,
                corpus,
                classes=learned.get("classes_"),
                vocabulary=self.vocabulary_,
                target_scale=learned.get("target_scale_", (0.0, 1.0)),
                coords=covariate_labels(self) | dict(coords or {}),
                **options,
            )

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
        """The sizes, priors and other settings of the fit, whether given or chosen.

        It also counts the copies. `held_out_source` says which documents gave the held-out scores.
        """
        result, names = self._result(), self.get_params(deep=False)
        given = {name: getattr(self.model_, name) for name in names if hasattr(self.model_, name)}
        sizes = {"n_components": self.model_.n_topics, "inference": self.inference_}
        if result.passage_params is not None:
            sizes["passage_weight"] = float(result.passage_params[COUNT])
        return sizes | given | result.chosen | evidence_settings(result)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _result(self) -> Fit:
        check_is_fitted(self)
        return self.result_

    def __sklearn_clone__(self) -> Self:
        """`init` is data, and a clone of it would have no topics."""
        bare = copy(self)
        bare.init = None
        cloned = super(TopicEstimator, bare).__sklearn_clone__()
        return cloned if self.init is None else cloned.set_params(init=self.init)

    def __sklearn_is_fitted__(self) -> bool:
        return "result_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = True
        return tags
