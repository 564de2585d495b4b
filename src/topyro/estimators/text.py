"""Text in, labels out: a tokeniser and a topic model as one estimator."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import MetaEstimatorMixin, TransformerMixin, clone, is_classifier
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from topyro.corpus.counts import check_counts
from topyro.corpus.embeddings import joined, with_encoded
from topyro.diagnostics.posterior.at_draws import Reading
from topyro.estimators.base import TopicEstimator
from topyro.estimators.codebook import Codebook, cut_codebook, not_for
from topyro.estimators.estimator import Estimator
from topyro.estimators.logistic_lda import LogisticLDA
from topyro.estimators.seed_meaning import match_seeds
from topyro.estimators.topic_priors import listed_words
from topyro.exceptions import PrivacyWarning, VocabularyWarning, spelled, warn
from topyro.storage.encoding import is_built_in, is_learned
from topyro.text.base import BaseTokeniser
from topyro.text.documents import check_same_words, checked_documents
from topyro.text.encoders import EncoderRecord, TextEncoder
from topyro.text.function_words import function_words
from topyro.text.own_tokens import Cutter, sample_tokens
from topyro.text.phrases import PhraseTokeniser
from topyro.text.vocabulary import SMALL_CORPUS, document_frequency

# Texts, or lists of tokens.
Texts = Iterable[Any]

_OF_THE_TEXTS = ("function_words_", "sample_tokens_", "n_lone_terms_")
_BY_ROW = {"covariates": True, "embeddings": True}


def _inner_has(name: str) -> Callable[["TextModel"], bool]:
    return lambda model: hasattr(model._inner(), name)


class TextModel(MetaEstimatorMixin, TransformerMixin, Estimator):
    """A topic model that takes raw texts, and carries its vocabulary and tokeniser with it.

    A document is a text or a list of tokens.

    Args:
        estimator: `LogisticLDA` (the default), `DiscLDA`, `SupervisedLDA` or `LDA`. A copy of
            it is fitted.
        tokeniser: How text becomes words; by default `PhraseTokeniser()`. A function from a text
            to its tokens stands for `PhraseTokeniser(tokeniser=function)`.
        encoder: What gives each passage a vector, so that topics have meaning beside words: a
            sentence-transformers name or folder, "english", "multilingual", an object with
            `encode`, or a function from a list of texts to their vectors.

    Attributes:
        estimator_: The fitted model, which takes counts.
        tokeniser_: The tokeniser that was used.
        encoder_: With an encoder, its `name` and `revision`, and vectors that tell it again.
        function_words_: With a `PhraseTokeniser`, the common words that say nothing of a subject
            in the training texts. They count in prediction, but do not describe topics.
        sample_tokens_: With your own tokeniser, its tokens for a fixed text, which `load` checks.
        n_lone_terms_: After a fit on under 200 documents, the terms that only one of them has.
    """

    # With scikit-learn's metadata routing on, a search hands these on without being asked to.
    __metadata_request__fit = _BY_ROW | {"groups": True, "codebook": True}
    __metadata_request__transform = __metadata_request__predict = _BY_ROW
    __metadata_request__predict_proba = __metadata_request__predict_log_proba = _BY_ROW
    __metadata_request__decision_function = __metadata_request__score = _BY_ROW

    estimator_: Any
    tokeniser_: BaseTokeniser
    function_words_: np.ndarray
    encoder_: EncoderRecord
    # The defaults serve a pickle from before there were encoders.
    encoder: Any = None
    _encoder: TextEncoder | None = None

    def __init__(
        self,
        estimator: TopicEstimator | None = None,
        tokeniser: BaseTokeniser | Cutter | None = None,
        encoder: Any = None,
    ) -> None:
        self.estimator = estimator
        self.tokeniser = tokeniser
        self.encoder = encoder

    @classmethod
    def from_fitted(
        cls, estimator: TopicEstimator, tokeniser: BaseTokeniser | Cutter, *, counts: Any = None
    ) -> Self:
        """Wrap a model that was fitted, with `vocabulary=`, on the counts of `tokeniser`.

        Give the training `counts` to keep function words out of the topics' top words, and to
        let `save` say if a small corpus has left terms of one document in the model.
        """
        check_is_fitted(estimator)
        if estimator.vocabulary_ is None:
            raise ValueError("The model knows no words. Fit it with vocabulary=.")
        model = cls(clone(estimator), tokeniser)
        tokeniser = model._parts()[1]
        if counts is not None:
            counts = check_counts(counts, len(estimator.vocabulary_))
        return model._keep(estimator, tokeniser, counts)

    def fit(
        self,
        X: Texts,
        y: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        covariates: Any = None,
        codebook: Codebook | None = None,
        embeddings: Any = None,
        **options: Any,
    ) -> Self:
        """Learn a vocabulary from the texts `X`, then the model, whose `fit` gets all the rest.

        `codebook` gives a classifier each class and its description, with labels or without.
        """
        estimator, tokeniser = self._parts()
        encoder = self._new_encoder(embeddings)
        if codebook is not None:
            if not is_classifier(estimator):
                raise not_for(type(estimator).__name__)
            options["codebook"] = cut_codebook(codebook, tokeniser, encoder)
        texts = checked_documents(X)
        counts, vocabulary = tokeniser.learn_and_count(texts)
        counts = joined(with_encoded(counts, texts, encoder), embeddings)
        fitted = with_seeds_cut(estimator, tokeniser, vocabulary)
        match_seeds(fitted, counts, vocabulary, encoder)
        options |= {"vocabulary": vocabulary, "groups": groups, "covariates": covariates}
        fitted.fit(counts, y, sample_weight, **options)
        return self._keep(fitted, tokeniser, counts)._with_encoder(encoder)

    @available_if(_inner_has("partial_fit"))
    def partial_fit(
        self, X: Texts, y: Any = None, *, vocabulary: Any = None, **options: Any
    ) -> Self:
        """Learn from one more batch of texts. `options`, such as `classes`, go to the inner model.

        The first call fixes the vocabulary: `vocabulary` if given, and otherwise that of its batch.
        A call that drops words which the vocabulary lacks warns of their share.
        """
        texts: Texts = checked_documents(X)
        if self.__sklearn_is_fitted__():
            # A shallow copy, as `from_fitted` shares the estimator with its caller.
            estimator, tokeniser, encoder = copy(self.estimator_), self.tokeniser_, self._encoder
            if vocabulary is not None:
                check_same_words(vocabulary, self.vocabulary_)
            vocabulary = self.vocabulary_
        else:
            estimator, tokeniser = self._parts()
            encoder = self._new_encoder(options.get("embeddings"))
        is_given = vocabulary is not None
        if not is_given:
            counts, vocabulary = tokeniser.learn_and_count(texts)
        else:
            counts = tokeniser.count(texts, vocabulary)
            _warn_of_dropped(tokeniser.word_totals(texts), vocabulary)
        counts = with_encoded(counts, list(texts), encoder)
        if not self.__sklearn_is_fitted__():
            estimator = with_seeds_cut(estimator, tokeniser, vocabulary)
            match_seeds(estimator, counts, vocabulary, encoder)
            estimator.partial_fit(counts, y, vocabulary=vocabulary, **options)
            self._keep(estimator, tokeniser, counts, gave_vocabulary=not is_given)
        else:
            estimator.partial_fit(counts, y, vocabulary=vocabulary, **options)
            kept = {name: value for name, value in vars(self).items() if name in _OF_THE_TEXTS}
            self._store(estimator_=estimator, tokeniser_=tokeniser, **kept)
        return self._with_encoder(encoder)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file, which holds no tokeniser that you wrote yourself."""
        super().save(path)
        if n_lone := vars(self).get("n_lone_terms_"):
            warn(
                f"The model was fitted on under {SMALL_CORPUS} documents, so its file holds "
                f"{n_lone:,} terms that only one of them has, which may be names. To leave those "
                f"out, fit with {spelled('PhraseTokeniser(min_df=2)', '--min-df 2')}.",
                PrivacyWarning,
            )
        if not is_built_in(self.tokeniser_) or getattr(self.tokeniser_, "tokeniser", None):
            warn(
                "A model file holds no code, so your own tokeniser is not in it. "
                "Load the model with topyro.load(path, tokeniser=...)."
            )
        if self._encoder is not None and self.encoder_.name is None:
            warn(
                "A model file holds no code, so your own encoder is not in it. "
                "Load the model with topyro.load(path, encoder=...)."
            )

    def _with_encoder(self, encoder: TextEncoder | None) -> Self:
        """Read passages by `encoder`, which gave the vectors of the fit."""
        self._encoder = encoder
        if encoder is not None:
            self.encoder_ = encoder.open()
        return self

    def count(self, X: Texts) -> sparse.csr_array:
        """The word counts that `estimator_` takes, documents x `vocabulary_`.

        With an encoder, they carry the vectors of the texts' passages.
        """
        check_is_fitted(self)
        texts = checked_documents(X)
        return with_encoded(self.tokeniser_.count(texts, self.vocabulary_), texts, self._encoder)

    def transform(self, X: Texts, *, covariates: Any = None, embeddings: Any = None) -> np.ndarray:
        """Each text's expected topic proportions, inferred without its label."""
        # A frame from the inner model would lose the index of `X`, which `set_output` puts back.
        return np.asarray(self._call("transform", X, covariates=covariates, embeddings=embeddings))

    def fit_transform(self, X: Texts, y: Any = None, **options: Any) -> np.ndarray:
        """`fit`, then `transform`."""
        texts = checked_documents(X)
        beside = {name: options.get(name) for name in _BY_ROW}
        return self.fit(texts, y, **options).transform(texts, **beside)

    @available_if(_inner_has("predict"))
    def predict(self, X: Texts, *, covariates: Any = None, embeddings: Any = None) -> np.ndarray:
        """The class, the tags or the number that the inner model predicts for each text."""
        return self._call("predict", X, covariates=covariates, embeddings=embeddings)

    @available_if(_inner_has("predict_interval"))
    def predict_interval(
        self, X: Texts, level: float = 0.9, *, covariates: Any = None, embeddings: Any = None
    ) -> np.ndarray:
        """Texts x (low, high): the range that holds the target of this share of texts."""
        return self._call(
            "predict_interval", X, level, covariates=covariates, embeddings=embeddings
        )

    @available_if(_inner_has("predict_proba"))
    def predict_proba(
        self, X: Texts, *, covariates: Any = None, embeddings: Any = None
    ) -> np.ndarray:
        """p(y | w), texts x classes."""
        return self._call("predict_proba", X, covariates=covariates, embeddings=embeddings)

    @available_if(_inner_has("predict_log_proba"))
    def predict_log_proba(
        self, X: Texts, *, covariates: Any = None, embeddings: Any = None
    ) -> np.ndarray:
        """log p(y | w), texts x classes."""
        return self._call("predict_log_proba", X, covariates=covariates, embeddings=embeddings)

    @available_if(_inner_has("decision_function"))
    def decision_function(
        self, X: Texts, *, covariates: Any = None, embeddings: Any = None
    ) -> np.ndarray:
        """The log-odds of the second class where there are two, and otherwise log p(y | w)."""
        return self._call("decision_function", X, covariates=covariates, embeddings=embeddings)

    @available_if(_inner_has("score"))
    def score(
        self,
        X: Texts,
        y: Any = None,
        sample_weight: Any = None,
        *,
        covariates: Any = None,
        embeddings: Any = None,
    ) -> float:
        """The inner model's score, which for a classifier is its accuracy."""
        return self._call(
            "score", X, y, sample_weight=sample_weight, covariates=covariates, embeddings=embeddings
        )

    def to_arviz(self, X: Texts | None = None, y: Any = None, **options: Any) -> Any:
        """The inner model's posterior. `X` and `y` are the texts whose labels are scored."""
        check_is_fitted(self)
        return self.estimator_.to_arviz(None if X is None else self.count(X), y, **options)

    def sample_posterior(
        self, X: Texts, y: Any = None, sample_weight: Any = None, **options: Any
    ) -> Self:
        """A fitted copy with draws, given the training texts. `options` go to the inner model."""
        sampled = self._call("sample_posterior", X, y, sample_weight, **options)
        learned = {name: value for name, value in vars(self).items() if is_learned(name)}
        # The copy predicts differently, so this model's held-out score is not its own.
        learned.pop("held_out_", None)
        return copy(self)._store(**learned | {"estimator_": sampled})

    def sample_proportions(self, X: Texts, n_draws: int = 100, **options: Any) -> np.ndarray:
        """Draws of what `transform` estimates, as draws x texts x topics."""
        return self._call("sample_proportions", X, n_draws, **options)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """A name for each column of `transform`."""
        check_is_fitted(self)
        return self.estimator_.get_feature_names_out()

    @property
    def vocabulary_(self) -> np.ndarray:
        """The word of each column of the counts."""
        check_is_fitted(self)
        return self.estimator_.vocabulary_

    @property
    def classes_(self) -> np.ndarray:
        """The classes, in the order of the columns of `predict_proba`."""
        check_is_fitted(self)
        return self.estimator_.classes_

    def set_params(self, **params: Any) -> Self:
        """Set arguments, also `estimator__...` and `tokeniser__...` where these are None."""
        for name, default in (("estimator", LogisticLDA), ("tokeniser", PhraseTokeniser)):
            nested = any(key.startswith(f"{name}__") for key in params)
            if nested and params.get(name, getattr(self, name)) is None:
                params[name] = default()
        return super().set_params(**params)

    def _parts(self) -> tuple[Any, BaseTokeniser]:
        """The estimator and the tokeniser that the arguments stand for."""
        estimator = LogisticLDA() if self.estimator is None else self.estimator
        if not isinstance(estimator, TopicEstimator):
            raise TypeError(
                f"estimator must be an instance such as topyro.DiscLDA(), not {estimator!r}."
            )
        if isinstance(self.tokeniser, BaseTokeniser):
            return estimator, self.tokeniser
        return estimator, PhraseTokeniser(tokeniser=self.tokeniser)

    def _new_encoder(self, embeddings: Any) -> TextEncoder | None:
        """The encoder of a new fit, opened so that its faults come before any long work."""
        if self.encoder is None:
            return None
        if embeddings is not None:
            raise ValueError("Give encoder= or embeddings=, not both.")
        encoder = TextEncoder(self.encoder)
        encoder.verbose = self._parts()[0].verbose
        encoder.open()
        return encoder

    def _keep(
        self, estimator: Any, tokeniser: BaseTokeniser, counts: Any, gave_vocabulary: bool = True
    ) -> Self:
        learned = {"estimator_": estimator, "tokeniser_": tokeniser}
        if counts is not None and gave_vocabulary and counts.shape[0] < SMALL_CORPUS:
            learned["n_lone_terms_"] = int(np.count_nonzero(document_frequency(counts) == 1))
        if counts is not None and isinstance(tokeniser, PhraseTokeniser):
            learned["function_words_"] = function_words(counts, estimator.vocabulary_)
        if isinstance(tokeniser, PhraseTokeniser) and tokeniser.tokeniser is not None:
            learned["sample_tokens_"] = sample_tokens(tokeniser.tokeniser)
        return self._store(**learned)

    def _call(self, method: str, X: Texts, *args: Any, **options: Any) -> Any:
        counts = self.count(X)
        return getattr(self.estimator_, method)(counts, *args, **options)

    def _reading(self, X: Texts, y: Any = None, **beside: Any) -> Reading:
        return self._call("_reading", X, y, **beside)

    def _shown_columns(self, n_words: int) -> list[np.ndarray]:
        # Imported here, as it brings scipy.stats with it.
        from topyro.interpret.fitted import unwrap
        from topyro.interpret.words import ranked_words

        return ranked_words(unwrap(self), n_words, "relevance")[0]

    def _inner(self) -> Any:
        if self.__sklearn_is_fitted__():
            return self.estimator_
        return LogisticLDA() if self.estimator is None else self.estimator

    def __sklearn_clone__(self) -> Self:
        """The encoder is shared, as it may be large, and remembers what it has encoded."""
        bare = copy(self)
        bare.encoder = None
        cloned = super(TextModel, bare).__sklearn_clone__()
        cloned.encoder = self.encoder
        return cloned

    def __sklearn_is_fitted__(self) -> bool:
        return "estimator_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        if isinstance(self._inner(), TopicEstimator):
            inner = get_tags(self._inner())
            tags.estimator_type = inner.estimator_type
            tags.classifier_tags = inner.classifier_tags
            tags.regressor_tags = inner.regressor_tags
            tags.target_tags = inner.target_tags
        return tags


def with_seeds_cut(estimator: Any, tokeniser: BaseTokeniser, vocabulary: Any) -> Any:
    """An unfitted copy of `estimator`, whose seed words are cut as the text was."""
    estimator = clone(estimator)
    if not isinstance(estimator.seed_words, Mapping):
        return estimator
    known, seeds = set(map(str, vocabulary)), {}
    for name, given in estimator.seed_words.items():
        words = listed_words(given)
        seeds[name] = [term for word in words for term in _seed_terms(word, tokeniser, known)]
    return estimator.set_params(seed_words=seeds)


def _seed_terms(seed: str, tokeniser: BaseTokeniser, known: set[str]) -> list[str]:
    """The longest terms that cover `seed`. If one is unknown, it stays for the fit to warn of."""
    terms, reached = [], 0
    for start, end, term in sorted(tokeniser.spans(seed), key=lambda span: (span[0], -span[1])):
        # A token that the user's own tokeniser rewrote has no length.
        if end > reached or start == end:
            terms.append(term)
            reached = max(reached, end)
    return terms if terms and seed not in known and known.issuperset(terms) else [seed]


def _warn_of_dropped(totals: Counter[str], vocabulary: Any) -> None:
    known = set(map(str, vocabulary))
    dropped = Counter({word: total for word, total in totals.items() if word not in known})
    if dropped:
        commonest = ", ".join(repr(word) for word, _ in dropped.most_common(3))
        warn(
            f"{dropped.total() / totals.total():.1%} of this batch's words are dropped, as the "
            f"model's vocabulary lacks them ({commonest}). Give the first partial_fit a "
            "vocabulary= from PhraseTokeniser().learn_vocabulary(sample), or fit on all texts.",
            VocabularyWarning,
        )
