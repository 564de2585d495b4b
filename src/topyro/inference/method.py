"""The base of the methods: whether one can fit a model, and the two fits that training asks for."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from jax import Array

from topyro.corpus.documents import Corpus
from topyro.corpus.splitting import NO_FOLD, assign_folds, hold_out
from topyro.inference import runtime
from topyro.inference.calibration import Scored, as_new, score
from topyro.inference.completing import completed
from topyro.inference.results import ChecksModel, Fit, Inference
from topyro.inference.runtime.workers import Threads, Workers, gathered
from topyro.models.model import Model
from topyro.models.parts.part import Limit, Operation

# The fold that no parameter is fitted to, and its share of the labelled documents.
VALIDATION, VALIDATION_SHARE = 0, 0.2
_ADVISED = (
    Operation.DESCEND,
    Operation.MAXIMISE,
    Operation.DRAW,
    Operation.PROGRAM,
    Operation.SAMPLE_GRADIENT,
)


@dataclass(frozen=True, eq=False)
class Split:
    """The documents of a first fit, each with its fold or `NO_FOLD`, and who works on them.

    `start_is_fitted` says that the model's topics start as a finished fit to these documents.
    `part` is their share of the documents of the last such fit, whose compiled shapes serve all.
    """

    corpus: Corpus
    folds: np.ndarray
    workers: Workers
    seed: int
    start_is_fitted: bool = False
    part: float = 1.0

    @classmethod
    def of(
        cls, key: Array, corpus: Corpus, workers: Workers, n_folds: int, share: float
    ) -> "Split":
        """Validate on `share` of the labelled documents, and spread the rest over further folds."""
        seed = int(workers.first(runtime.host_rng(key).integers(2**31, dtype=np.int32)))
        rng = np.random.default_rng([seed, workers.rank])
        strata = np.where(corpus.lengths > 0, corpus.strata, -1)
        held = hold_out(rng, strata, share, groups=corpus.groups)
        others = assign_folds(rng, np.where(held, -1, strata), n_folds - 1, corpus.groups)
        folds = np.where(held, VALIDATION, np.where(others == NO_FOLD, NO_FOLD, others + 1))
        return cls(corpus, np.where(strata >= 0, folds, NO_FOLD), workers, seed)


class Run:
    """A first fit, which the validation documents did not shape, and the way on to all of them."""

    fit: Fit

    def cross_fitted(self, known: np.ndarray) -> list[Scored]:
        """Predictions from the `known` words of documents whose own targets did not shape them."""
        raise NotImplementedError

    def warm_started(self) -> Model:
        """The model from which a fit to more documents finds these topics again."""
        raise NotImplementedError

    def refit(self, corpus: Corpus, new: np.ndarray) -> Fit:
        """The fit to all of `corpus`: the documents of the first fit, and those marked `new`."""
        raise NotImplementedError


class Method:
    """The base of the built-in methods.

    Attributes:
        operation: What it asks of every part.
        estimation_share: The share of the documents that training sets aside by default.
        n_folds: The folds that it wants, with the validation one.
        validates: Whether it needs validation documents even where nothing is calibrated.
        self_trains: Whether it is given guessed labels, where real ones are few.
        starts_from_themes: Whether it goes on from the themes of the words alone.
        refit_share: The refit's part of the work of a first fit and its refit.
    """

    operation: ClassVar[Operation]
    estimation_share = 0.0
    validates: ClassVar[bool] = False
    self_trains: ClassVar[bool] = False
    refit_share: ClassVar[float] = 0.5

    @property
    def starts_from_themes(self) -> bool:
        return False

    @property
    def n_folds(self) -> int:
        return 2

    def check(self, model: Model) -> None:
        """Refuse a model with a part that lacks the operation, and name methods that fit it."""
        if limit := self._limit(model):
            able = [f"topyro.{each.value}()" for each in _ADVISED if not model.limit_on(each)]
            cure = f"Use inference={' or '.join(able[:2])}." if able else "Leave a part out."
            raise ValueError(
                f"{type(self).__name__} cannot fit {limit.name}, {limit.reason}. {cure}"
            )

    def _limit(self, model: Model) -> Limit | None:
        return model.limit_on(self.operation)

    def fit(self, key: Array, model: Model, corpus: Corpus) -> Fit:
        """Fit `model` to `corpus`."""
        raise NotImplementedError

    def share_to_set_aside(self, given: float | None) -> float:
        """The share that the estimator was `given`, or else this method's."""
        if given is not None and self.estimation_share not in (given, type(self).estimation_share):
            raise ValueError(
                f"estimation_share is {given} in the estimator and {self.estimation_share} in the "
                "method. Give it once."
            )
        return self.estimation_share if given is None else given

    def is_share_chosen(self, given: float | None) -> bool:
        """Whether the user asked for a share, in the estimator or in this method."""
        return bool(given) or self.share_to_set_aside(given) not in (0, type(self).estimation_share)

    def workers(self, corpus: Corpus) -> Workers:
        """Who runs the passes."""
        return Threads()

    def begin(self, key: Array, model: Model, split: Split) -> Run:
        """The first fit. A method that can go on from one cheaply has a `Run` of its own."""
        return _TwoFits(self, key, model, split)

    def shortened(self) -> "Method":
        """The method for the fits that only read an early block of the evidence."""
        return self

    def complete_fit(self, key: Array, model: Model, corpus: Corpus) -> Fit:
        """`fit`, checked for NaN, with the summaries that it left out."""
        fit, total = self.fit(key, model, corpus), self.workers(corpus).total
        return completed(model, fit, corpus, self.inference, total)

    def warm_started(self, model: Model, fit: Fit) -> Model:
        """`model` with the topics of `fit` as its start, if this method takes a start."""
        started = started_from(model, fit)
        return model if started.limit_on(self.operation) else started

    @property
    def inference(self) -> Any:
        """The object that the user gave, which may have an E-step of its own."""
        return self


def started_from(model: Model, fit: Fit) -> Model:
    """`model` with the topics of `fit` as its start."""
    return model.changed(topic_prior=replace(model.topic_prior, start=fit.word_counts))


class _TwoFits(Run):
    def __init__(self, method: Method, key: Array, model: Model, split: Split) -> None:
        self._method, self._key, self._model, self._workers = method, key, model, split.workers
        held = split.folds == VALIDATION
        self._validation = gathered(split.workers, split.corpus.take(held))
        self.fit = method.complete_fit(key, model, split.corpus.take(~held))

    def cross_fitted(self, known: np.ndarray) -> list[Scored]:
        held = as_new(self._validation, known)
        return score(self._model, self.fit, held, self._method.inference)

    def warm_started(self) -> Model:
        return self._method.warm_started(self._model, self.fit)

    def refit(self, corpus: Corpus, new: np.ndarray) -> Fit:
        method, model = self._method, self._model
        if self._workers.total(new.sum()):
            # What was measured on the first fit's topics must be true of the last one's.
            model = self.warm_started()
        elif not len(self._validation):
            return self.fit
        return method.complete_fit(self._key, model, corpus)


@dataclass(frozen=True)
class Wrapped(Method):
    """`method` through its `fit` alone, which a subclass may build on."""

    method: Method

    @property
    def starts_from_themes(self) -> bool:
        return self.method.starts_from_themes

    def check(self, model: Model) -> None:
        self.method.check(model)

    def fit(self, key: Array, model: Model, corpus: Corpus) -> Fit:
        return self.method.fit(key, model, corpus)

    def share_to_set_aside(self, given: float | None) -> float:
        return self.method.share_to_set_aside(given)

    def is_share_chosen(self, given: float | None) -> bool:
        return self.method.is_share_chosen(given)

    def workers(self, corpus: Corpus) -> Workers:
        return self.method.workers(corpus)

    def warm_started(self, model: Model, fit: Fit) -> Model:
        return self.method.warm_started(model, fit)

    @property
    def inference(self) -> Any:
        return self.method.inference


@dataclass(frozen=True)
class _OwnMethod(Method):
    own: Inference

    def check(self, model: Model) -> None:
        if isinstance(self.own, ChecksModel):
            self.own.check(model)

    def fit(self, key: Array, model: Model, corpus: Corpus) -> Fit:
        return self.own.fit(key, model, corpus)

    def warm_started(self, model: Model, fit: Fit) -> Model:
        return model

    @property
    def inference(self) -> Any:
        return self.own


def as_method(inference: Any) -> Method:
    """`inference`, with the default for each step that a method of the user's own lacks."""
    if isinstance(inference, type) or not isinstance(inference, Inference):
        raise TypeError(
            f"inference must be an instance such as topyro.VariationalEM(), not {inference!r}."
        )
    if not isinstance(inference, Method):
        return _OwnMethod(inference)
    # A `begin` that a subclass inherits would never call the subclass's own `fit`.
    nearest = next(vars(kind) for kind in type(inference).__mro__ if "fit" in vars(kind))
    overlooked = "begin" not in nearest and type(inference).begin is not Method.begin
    return Wrapped(inference) if overlooked else inference
