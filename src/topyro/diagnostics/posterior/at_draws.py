"""A fitted model with some documents, and its fit at draws of its posterior."""

from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from topyro.corpus.documents import Corpus
from topyro.diagnostics.chain_alignment import aligned_posterior
from topyro.diagnostics.label_likelihood import fit_at
from topyro.diagnostics.posterior.mixing import agreeing_chains
from topyro.inference.results import Fit, Inference, Posterior
from topyro.models.interface import Model
from topyro.models.options import check_whole


@dataclass(frozen=True, eq=False)
class Reading:
    """What an estimator learned, and checked documents for it to read."""

    model: Model
    fit: Fit
    method: Inference
    corpus: Corpus
    classes: Any
    n_jobs: int | None

    def draws(self, n_draws: int) -> "Draws":
        """Draws at even steps through the aligned chains that agree. Too few are used again."""
        check_whole("n_draws", n_draws)
        if self.fit.posterior is None or not self.fit.posterior.draws:
            raise ValueError(
                "This fit is a point estimate, so it has no draws. Use the model that "
                "sample_posterior(X, y) returns."
            )
        aligned = aligned_posterior(self.model, self.fit, self.fit.posterior)
        chains, length = agreeing_chains(self.model, self.fit, aligned), _length(aligned)
        steps = np.arange(n_draws) * len(chains) * length // n_draws
        return Draws(self.fit, aligned, [(chains[i // length], i % length) for i in steps])


@dataclass(frozen=True, eq=False)
class Draws:
    """The chain and the number of some draws."""

    fit: Fit
    posterior: Posterior
    places: list[tuple[int, int]]

    def fit_at(self, number: int) -> Fit:
        """The fit at one of them."""
        return fit_at(self.fit, self.posterior, self.places[number])


@runtime_checkable
class ReadsDocuments(Protocol):
    """An estimator, which takes counts, or a `TextModel`, which takes texts."""

    def _reading(self, X: Any, y: Any = None) -> Reading: ...


def read(model: ReadsDocuments, X: Any, y: Any = None) -> Reading:
    """`model`'s reading of `X`."""
    if not isinstance(model, ReadsDocuments):
        raise TypeError(f"Expected a fitted topyro model, not a {type(model).__name__}.")
    return model._reading(X, y)


def _length(posterior: Posterior) -> int:
    return next(iter(posterior.draws.values())).shape[1]
