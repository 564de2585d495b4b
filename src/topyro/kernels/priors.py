"""A prior on proportions that differs from one document to the next."""

from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np

# A log factor is held within this, where float32's log-gamma still tells documents apart.
MAX_LOG_FACTOR = 10.0


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class RegressedPrior:
    """`alpha[d] = base * exp(function(params, covariates[d]))`. It stands in for a vector alpha."""

    base: Any
    params: Any
    function: Any = field(metadata={"static": True})

    def __len__(self) -> int:
        return len(self.base)


def priors_of(prior: Any, covariates: Any) -> Any:
    """alpha, for all documents at once or with a row for each. In NumPy or JAX."""
    if not isinstance(prior, RegressedPrior):
        return prior
    run = prior.function.on_host if isinstance(covariates, np.ndarray) else prior.function
    logs = run(prior.params, covariates).clip(-MAX_LOG_FACTOR, MAX_LOG_FACTOR)
    return prior.base * covariates.__array_namespace__().exp(logs.astype("float32"))
