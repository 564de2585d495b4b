"""The measures and the baselines that suit a number, ordered classes and tags."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from topyro.diagnostics.agreement import Measure
from topyro.text.baseline import baseline_predictions, svm

_N_RESAMPLES = 200

# From the targets, the predictions and each document's weight to a score.
Score = Callable[[np.ndarray, np.ndarray, np.ndarray], float]


def _r_squared(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    spread = weights @ (truth - np.average(truth, weights=weights)) ** 2
    return 1 - weights @ (truth - predicted) ** 2 / spread if spread else 0.0


def _absolute_error(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    return np.average(np.abs(truth - predicted), weights=weights)


def _micro_f1(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    return 2 * (weights @ (truth * predicted)).sum() / max((weights @ (truth + predicted)).sum(), 1)


def _macro_f1(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    """Over the tags that some of the documents have."""
    hits, sizes = weights @ (truth * predicted), weights @ (truth + predicted)
    present = weights @ truth > 0
    return (2 * hits[present] / sizes[present]).sum() / max(present.sum(), 1)


def _ridge(train: Any, targets: np.ndarray, test: Any) -> list[np.ndarray]:
    from sklearn.linear_model import Ridge

    return baseline_predictions(Ridge(), train, targets, test)


def _rounded_ridge(train: Any, targets: np.ndarray, test: Any) -> list[np.ndarray]:
    return [
        np.rint(each).clip(targets.min(), targets.max()) for each in _ridge(train, targets, test)
    ]


def _one_against_rest(train: Any, targets: np.ndarray, test: Any) -> list[np.ndarray]:
    from sklearn.multiclass import OneVsRestClassifier

    return baseline_predictions(OneVsRestClassifier(svm()), train, targets.astype(int), test)


class Yardstick(NamedTuple):
    """How one kind of target is measured, and against what."""

    scores: dict[str, Score]
    baseline_name: str
    baseline: Callable[[Any, np.ndarray, Any], list[np.ndarray]]
    naive_name: str
    naive: Callable[[np.ndarray], Any]

    def measure(
        self, train: Any, targets: np.ndarray, test: Any, truth: np.ndarray, predicted: np.ndarray
    ) -> tuple[Measure, ...]:
        """Score `predicted`, and the baselines that `train` and `targets` teach."""
        rivals, n = self.baseline(train, targets, test), len(truth)
        guess, ones, found = np.broadcast_to(self.naive(targets), truth.shape), np.ones(n), []
        for name, score in self.scores.items():
            rng, is_error = np.random.default_rng(0), score is _absolute_error
            resampled = (
                np.bincount(rng.integers(n, size=n), minlength=n) for _ in range(_N_RESAMPLES)
            )
            low, high = np.quantile(
                [score(truth, predicted, w.astype("f4")) for w in resampled], [0.025, 0.975]
            )
            best = min if is_error else max
            found.append(
                Measure(
                    name=name,
                    value=float(score(truth, predicted, ones)),
                    low=float(low),
                    high=float(high),
                    baseline=float(best(score(truth, rival, ones) for rival in rivals)),
                    baseline_name=self.baseline_name,
                    naive=float(score(truth, guess, ones)),
                    naive_name=self.naive_name,
                    lower_is_better=is_error,
                )
            )
        return tuple(found)


YARDSTICKS = {
    "number": Yardstick(
        {"R²": _r_squared, "mean absolute error": _absolute_error},
        "ridge regression",
        _ridge,
        "the mean",
        np.mean,
    ),
    "ordinal": Yardstick(
        {"mean error in steps": _absolute_error},
        "rounded ridge regression",
        _rounded_ridge,
        "the median class",
        lambda classes: np.quantile(classes, 0.5, method="lower"),
    ),
    "tags": Yardstick(
        {"micro F1": _micro_f1, "macro F1": _macro_f1},
        "a linear SVM for each tag",
        _one_against_rest,
        "the commonest tag",
        lambda tags: np.arange(tags.shape[1]) == tags.sum(axis=0).argmax(),
    ),
}
