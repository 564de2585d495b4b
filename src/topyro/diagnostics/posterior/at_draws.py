"""A fitted model with some documents, and its fit at draws of its posterior."""

from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from topyro.corpus.documents import Corpus
from topyro.corpus.limits import check_size
from topyro.diagnostics.chain_alignment import aligned_posterior
from topyro.diagnostics.label_likelihood import fit_at
from topyro.diagnostics.posterior.mixing import agreeing_chains
from topyro.inference import runtime
from topyro.inference.gibbs.new_documents import NewDocuments
from topyro.inference.results import Fit, Inference, Posterior
from topyro.inference.svi.method import SVI
from topyro.models.model import Model
from topyro.models.options import check_whole

N_SWEEPS = 30


@dataclass(frozen=True, eq=False)
class Reading:
    """What an estimator learned, and checked documents for it to read."""

    model: Model
    fit: Fit
    method: Inference
    corpus: Corpus
    n_jobs: int | None
    # Whether the fit has seen each document, or None where it has no record.
    seen: np.ndarray | None = None
    # The targets as the user knows them, and the log of the unit in which `corpus` has them.
    observed: Any = None
    log_unit: float = 0.0

    def sampler(self, n_sweeps: int) -> NewDocuments:
        """The sampler of the documents' own variables."""
        check_whole("n_sweeps", n_sweeps)
        if isinstance(self.method, SVI) and self.method.guide is not None:
            raise ValueError(
                "This model reads documents through a guide of your own, which Gibbs sweeps do not "
                "follow. Use transform, or the model that sample_posterior(X, y) returns."
            )
        return NewDocuments(self.model, self.corpus, n_sweeps)

    def proportions(self, n_draws: int, n_sweeps: int = N_SWEEPS, seed: int = 0) -> np.ndarray:
        """Draws x documents x topics, each given its own draw of the global variables."""
        check_whole("seed", seed, 0)
        check_whole("n_draws", n_draws)
        shape = n_draws, len(self.corpus), self.model.n_topics
        check_size("The table of draws", shape, "Take fewer, or pass the documents in parts.", 2)
        draws, sampler, shares = self.draws(n_draws), self.sampler(n_sweeps), np.empty(shape)

        def draw(number: int) -> None:
            rng = np.random.default_rng([seed, number])
            shares[number] = sampler.proportions(rng, draws.fit_at(number))

        with runtime.running(self.n_jobs):
            runtime.thread_map(draw, range(n_draws))
        return shares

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
        steps = [draw * len(chains) * length // n_draws for draw in range(n_draws)]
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

    def _reading(self, X: Any, y: Any = None, **beside: Any) -> Reading: ...


def read(model: ReadsDocuments, X: Any, y: Any = None, **beside: Any) -> Reading:
    """`model`'s reading of `X`, with the `covariates` and `embeddings` that are `beside` it."""
    if not isinstance(model, ReadsDocuments):
        raise TypeError(f"Expected a fitted topyro model, not a {type(model).__name__}.")
    return model._reading(X, y, **beside)


def _length(posterior: Posterior) -> int:
    return next(iter(posterior.draws.values())).shape[1]
