"""Models of `toy_data` made of fixed arrays, which no seed and no rounding can move."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import clone
from toy_data import TOPICS

from topyro import Fit

# No two words tie, and each topic has a little of the next, so that a word is found in several.
_JITTER = 1 + np.sin(np.arange(TOPICS.size)).reshape(TOPICS.shape) / 8
_WEIGHTS = (TOPICS + 0.04 * np.roll(TOPICS, -1, axis=0)) * _JITTER
_HEAD = {"class_weights": 8 * np.eye(3, 6, dtype="f4"), "class_intercepts": np.zeros(3, "f4")}


@dataclass(frozen=True)
class _Planted:
    has_head: bool

    def fit(self, key, model, corpus):
        return Fit(
            topics=_WEIGHTS / _WEIGHTS.sum(axis=1, keepdims=True),
            doc_topic_prior=np.full(model.n_source_topics, 0.2),
            head_params=_HEAD if self.has_head else {},
            history=[{"iteration": i, "objective": -3 - 1 / i} for i in range(1, 11)],
        )


def planted(estimator, *data, **options):
    """`estimator` as if its method had found the true topics, in their order."""
    given = estimator.get_params(deep=False)
    model = clone(estimator).set_params(inference=_Planted("head" in given))
    model.fit(*data, **options)
    # A built-in method lets the model be saved, and fitted again.
    model.inference = model.inference_ = given["inference"]
    return model
