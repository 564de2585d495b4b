"""What `topyro.diagnostics` asks of an estimator, as it cannot import the targets itself."""

from typing import Any

import numpy as np

from topyro.estimators.topic_priors import seeds_of
from topyro.targets import Classes, target_of


class Diagnosed:
    """A mixin of `TopicEstimator`."""

    _predict: Any

    def _sizes(self, n_topics: int, n_classes: int) -> dict[str, int] | None:
        """The arguments that give this many topics, or None if those are too few."""
        return {"n_components": n_topics} if n_topics >= len(seeds_of(self)) else None

    def _losses(self, X: Any, y: Any, covariates: Any) -> np.ndarray:
        """`Target.losses` of these documents."""
        logits = self._predict(X, covariates).logits
        return target_of(self).losses(y, logits)

    def _labelled_probabilities(self, X: Any, y: Any, **by_row: Any) -> tuple[Any, Any]:
        """The class indices of the documents that have a label, and their probabilities."""
        logits, target = self._predict(X, **by_row).logits, target_of(self)
        if not isinstance(target, Classes):
            raise ValueError("Calibration is measured for a model that gives a document one class.")
        labels = target.read(y, len(logits)).required().warned()
        return labels.values[labels.known], target.probabilities(logits[labels.known])
