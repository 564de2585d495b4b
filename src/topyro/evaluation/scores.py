"""The one record of how well a model predicts, and how its figures are found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from topyro.evaluation.baselines import Baseline, Training

_N_RESAMPLES = 200
_Z = float(ndtri(0.975))


@dataclass(frozen=True, kw_only=True)
class Measure:
    """One metric's value for a model, beside two baselines.

    Attributes:
        name: What is measured, such as "R²".
        value: The model's score.
        low: The lower end of a 95% interval for it: Wilson's for accuracy, and else a bootstrap's.
        high: The upper end.
        baseline: The score of the linear model on tf-idf that a user would run, if it was trained.
        baseline_name: Which model that is.
        naive: The score of a guess that reads no words.
        naive_name: Which guess that is.
        lower_is_better: Whether it is an error.
    """

    name: str
    value: float
    low: float
    high: float
    baseline: float | None
    baseline_name: str
    naive: float
    naive_name: str
    lower_is_better: bool = False


def _of_accuracy(field: str, doc: str) -> Any:
    def read(held_out: "HeldOut") -> float:
        for measure in held_out.measures:
            if measure.name == "accuracy":
                return getattr(measure, field)
        raise AttributeError("Only classes have an accuracy. These scores are in `measures`.")

    return property(read, doc=doc)


@dataclass(frozen=True, eq=False, kw_only=True)
class HeldOut:
    """How a model does on labelled documents, as a rule ones that it was not fitted on.

    All but the first two attributes need one class for each document.

    Attributes:
        n_documents: The number of documents that have a target.
        measures: One for each of the target's metrics, each with `name`, `value`, `low`, `high`,
            `baseline` and `naive`. The first is the main one.
        classes: The classes of `confusion`, as strings.
        confusion: Counts, true x predicted class, of the documents whose class the model knows.
        bin_confidence: The mean probability of the predicted class, in each bin that has documents.
        bin_accuracy: The share of right predictions in each bin.
        bin_sizes: The number of documents in each bin.
    """

    n_documents: int
    measures: tuple[Measure, ...]
    classes: Any = None
    confusion: Any = None
    bin_confidence: Any = None
    bin_accuracy: Any = None
    bin_sizes: Any = None

    accuracy = _of_accuracy("value", "The share that the model labels rightly.")
    accuracy_low = _of_accuracy("low", "The lower end of Wilson's 95% interval for it.")
    accuracy_high = _of_accuracy("high", "The upper end.")
    baseline_accuracy = _of_accuracy("baseline", "That of a linear SVM on sublinear tf-idf.")
    majority_accuracy = _of_accuracy("naive", "That of always giving the most common label.")

    @property
    def source(self) -> str:
        """What the documents are, for a caption."""
        return f"{self.n_documents:,} held-out documents"


def bootstrap_interval(
    function: Callable[..., float], truth: Any, predicted: Any, clusters: np.ndarray
) -> Any:
    """The central 95% of `function` over resamples of whole clusters."""
    rng, n, found = np.random.default_rng(0), clusters.max() + 1, []
    for _ in range(_N_RESAMPLES):
        times = np.bincount(rng.integers(n, size=n), minlength=n)[clusters]
        rows = np.arange(len(clusters)).repeat(times)
        found.append(function(truth[rows], predicted[rows]))
    return np.nanquantile(found, [0.025, 0.975])


def wilson_interval(function: Any, truth: Any, predicted: Any, clusters: np.ndarray) -> Any:
    """Wilson's interval for the share that is right, with as many trials as the clusters bear."""
    right, sizes = truth == predicted, np.bincount(clusters)
    share, fewest = right.mean(), len(right) ** 2 / (sizes @ sizes)
    variance = np.square(np.bincount(clusters, right - share)).sum() / len(right) ** 2
    n = np.clip(share * (1 - share) / variance, fewest, len(right)) if variance else fewest
    half = _Z * np.sqrt(n * share * (1 - share) + _Z**2 / 4)
    return np.clip((n * share + _Z**2 / 2 + np.array([-half, half])) / (n + _Z**2), 0, 1)


class Metric(NamedTuple):
    """One way to score a kind of target, and what the report says of it.

    Attributes:
        name: As in `Measure`.
        function: From the true and the predicted values to a score, as in `sklearn.metrics`.
        baseline: What the model is compared with.
        meaning: What the figure is, for a newcomer.
        sentence: For the main metric, words around the model's figure, and then the guess's.
        show: Writes a figure.
        lower_is_better: Whether it is an error. Otherwise the best is 1.
        interval: Finds its 95% interval.
    """

    name: str
    function: Callable[[Any, Any], float]
    baseline: Baseline
    meaning: str
    sentence: str = ""
    show: Callable[[float], str] = "{:z.1%}".format
    lower_is_better: bool = False
    interval: Callable[..., Any] = bootstrap_interval


def measure(
    metrics: Sequence[Metric],
    truth: Any,
    predicted: Any,
    training: Training | None = None,
    clusters: np.ndarray | None = None,
) -> tuple[Measure, ...]:
    """Score `predicted` by each metric. Documents of one cluster are not independent.

    Without `training` there is no linear baseline, and the guess is the best one for `truth`.
    """
    n, found = truth.shape[0], []
    clusters = np.arange(n) if clusters is None else np.unique(clusters, return_inverse=True)[1]
    predictions_of: Any = cache(
        lambda baseline: training.predictions(baseline.predict, truth) if training else []
    )
    for metric in metrics:
        function, baseline = metric.function, metric.baseline
        low, high = metric.interval(function, truth, predicted, clusters)
        linear = [float(function(truth, each)) for each in predictions_of(baseline)]
        guess = baseline.guess(training.targets if training else truth)
        found.append(
            Measure(
                name=metric.name,
                value=float(function(truth, predicted)),
                low=float(low),
                high=float(high),
                baseline=(min if metric.lower_is_better else max)(linear, default=None),
                baseline_name=baseline.name,
                naive=float(function(truth, np.broadcast_to(guess, truth.shape))),
                naive_name=baseline.guess_name,
                lower_is_better=metric.lower_is_better,
            )
        )
    return tuple(found)
