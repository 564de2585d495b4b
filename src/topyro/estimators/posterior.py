"""What any fitted estimator can do with a posterior: get one, and draw from it."""

from copy import copy
from dataclasses import replace
from typing import Any, Self

import jax
import numpy as np

from topyro.compiling import use_cache
from topyro.corpus.documents import Corpus
from topyro.corpus.duplicates import find_duplicates, fingerprints
from topyro.diagnostics.alignment import closest_rows
from topyro.diagnostics.chain_alignment import aligned_posterior
from topyro.diagnostics.posterior.at_draws import N_SWEEPS, Reading
from topyro.diagnostics.posterior.mixing import agreeing_chains, mixing, posterior_doubts
from topyro.estimators.columns import check_new_counts, check_new_covariates, known_columns
from topyro.exceptions import ConvergenceWarning, warn
from topyro.inference import runtime
from topyro.inference.completing import completed
from topyro.inference.gibbs.around_fit import AroundFit, Round
from topyro.inference.gibbs.method import Gibbs
from topyro.inference.prediction import or_average
from topyro.inference.records import TrainingRecord
from topyro.inference.results import Fit, PointEstimate
from topyro.inference.svi.method import SVI
from topyro.models.model import Model
from topyro.models.parts.part import Operation
from topyro.targets import target_of
from topyro.training.seen import exposure

_LONGER = "Raise max_sweeps. If that does not help, use fewer topics: spare ones keep changing."
_WITH_PRIOR = (
    " Fit with topic_transform=topyro.DirichletTransform() to sample T, or with "
    "topic_transform=model.transform_matrix_ to hold it fixed."
)


class SamplesPosterior:
    """A mixin of `TopicEstimator`."""

    def sample_posterior(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        covariates: Any = None,
        embeddings: Any = None,
        n_chains: int = 4,
        n_draws: int = 100,
        max_sweeps: int = 5000,
        spread: float = 0.2,
    ) -> Self:
        """A fitted copy with Gibbs draws from the generative model's posterior, near this fit.

        Each topic keeps its number. The copy's estimates are posterior means, and it predicts with
        those, without this fit's word weights, damping, tuned priors or calibration. It warns of
        the quantities that have not mixed. `interpret.stability` measures how other modes differ.

        Args:
            X: The training documents.
            y: Their labels. As in `fit`, `LDA` takes no notice of them.
            sample_weight: How many times each document counts.
            covariates: The documents', for a model that was fitted with some.
            embeddings: Likewise.
            n_chains: At least 2. They run on `n_jobs` threads, and follow `random_state`.
            n_draws: Draws that each chain keeps.
            max_sweeps: The budget of each chain. They stop sooner once they have mixed.
            spread: The share of the documents whose topics each chain starts afresh.
        """
        own: Any = self
        start, model = own._result(), _generative(own.model_, type(self).__name__)
        given = own.inference_ if isinstance(own.inference_, Gibbs) else Gibbs()
        if isinstance(own.inference_, SVI):
            given = replace(given, program=own.inference_.program)
        method = replace(given, n_chains=n_chains, n_draws=n_draws)
        plan = AroundFit(method=method, max_sweeps=max_sweeps, spread=spread)
        if model.n_classes and y is None:
            raise ValueError(f"{type(self).__name__}'s posterior depends on the labels. Pass y.")
        counts, classes = check_new_counts(own, X, embeddings), getattr(own, "classes_", None)
        documents, learned = own._read_corpus(counts, y, sample_weight, classes)
        if covariates is None and model.n_covariates:
            raise ValueError("This model's posterior depends on the covariates. Pass covariates=.")
        documents = replace(documents, inputs=check_new_covariates(own, covariates, len(documents)))
        corpus = documents.take(documents.weights > 0)
        if corpus.counts.nnz == 0:
            raise ValueError("Every document is empty, so there is nothing to sample from.")
        use_cache()
        with runtime.running(own.n_jobs, own.verbose):
            key = jax.random.key(own._seed())
            fit, method = _sampled(plan, key, model, start, corpus)
            if (blind := start.without_covariates) is not None:
                # Effects are read through topics that no covariate shaped, and so are their draws.
                plain = model.without_covariates()
                plan = replace(plan, method=replace(plan.method, program=None))
                found = _sampled(plan, key, plain, blind, replace(corpus, inputs={}))[0]
                fit = replace(fit, without_covariates=replace(found, history=[]))
        for doubt in (*posterior_doubts(model, fit, _LONGER), *_drift(start, fit)):
            warn(doubt, ConvergenceWarning)
        if model.n_classes:
            fit = replace(fit, seen=_seen(documents, start))
        else:
            fit = replace(fit, texts=np.unique(fingerprints(corpus.counts)))
        learned |= known_columns(own) | {"model_": model, "inference_": method, "result_": fit}
        if model.n_covariates:
            learned["covariates_"] = own.covariates_
        return copy(own)._store(
            **learned, _training_corpus=documents.hiding(documents.weights == 0)
        )

    def sample_proportions(
        self,
        X: Any,
        n_draws: int = 100,
        *,
        n_sweeps: int = N_SWEEPS,
        seed: int = 0,
        covariates: Any = None,
        embeddings: Any = None,
    ) -> np.ndarray:
        """Draws of what `transform` estimates, as draws x documents x topics.

        Each takes one draw of the topics, and samples the documents given it, without labels.

        Args:
            X: The documents.
            n_draws: The number of draws.
            n_sweeps: The Gibbs sweeps over the documents' tokens for each draw.
            seed: The same seed gives the same draws.
            covariates: The documents', for a model that was fitted with some.
            embeddings: Likewise.
        """
        return self._reading(X, None, covariates, embeddings).proportions(n_draws, n_sweeps, seed)

    def _reading(
        self, X: Any, y: Any = None, covariates: Any = None, embeddings: Any = None
    ) -> Reading:
        own: Any = self
        fit, counts = own._result(), check_new_counts(own, X, embeddings)
        if y is not None and not own.model_.n_classes:
            raise ValueError(f"{type(self).__name__} predicts no labels. Leave y out.")
        corpus, observed, log_unit = Corpus.without_labels(counts), None, 0.0
        if y is not None:
            corpus, observed, log_unit = target_of(own).encode_new(counts, y)
        inputs = check_new_covariates(own, covariates, len(corpus))
        corpus = replace(corpus, inputs=or_average(own.model_, inputs, counts))
        seen = None if fit.seen is None else exposure(fit, counts).seen
        return Reading(
            own.model_, fit, own.inference_, corpus, own.n_jobs, seen, observed, log_unit
        )


def _generative(model: Model, name: str) -> Model:
    """`model` as Gibbs samples it, with every token counted once."""
    if limit := model.limit_on(Operation.DRAW):
        cure = _WITH_PRIOR if limit in model.assignment.limits() else ""
        raise ValueError(
            f"sample_posterior cannot sample this {name}: Gibbs has no draw for {limit.name}, "
            f"{limit.reason}.{cure}"
        )
    if model.damping:
        warn(
            f"The posterior counts every token once, so damping={model.damping} is left out of it."
        )
    return model.changed(damping=0.0)


def _sampled(
    plan: AroundFit, key: jax.Array, model: Model, start: PointEstimate, corpus: Corpus
) -> tuple[Fit, Gibbs]:
    """The first round that has mixed, or else the last, and how long its chains ran."""
    for last in plan.rounds(key, model, start, corpus):
        if (fit := _summary(model, last)).converged:
            break
    return completed(model, fit, corpus), last.method


def _summary(model: Model, last: Round) -> Fit:
    """Means over the chains that agree with the best one, and number their topics as it does."""
    fit = last.chains.as_fit(last.states)
    assert fit.posterior is not None
    aligned = aligned_posterior(model, fit, fit.posterior)
    pooled = [
        chain
        for chain in agreeing_chains(model, fit, aligned)
        if all(
            np.array_equal(draws[chain, 0], aligned.draws[name][chain, 0])
            for name, draws in fit.posterior.draws.items()
        )
    ]
    del aligned, fit  # each holds a copy of all the draws
    fit = last.chains.as_fit(last.states, pooled or [0])
    mixed = all(found.is_enough for found in mixing(model, fit).values())
    return replace(fit, history=last.history, converged=mixed)


def _seen(documents: Corpus, start: Fit) -> TrainingRecord:
    """The labels that shaped the start count too, since the chains stay near it."""
    seen = TrainingRecord.of(documents, find_duplicates(documents.counts))
    earlier = (start.seen or seen).fingerprints
    return replace(seen, fingerprints=np.union1d(seen.fingerprints, earlier))


def _drift(start: Fit, fit: Fit) -> list[str]:
    order = closest_rows(start.topics, fit.topics)
    moved = np.flatnonzero(order != np.arange(len(order))).tolist()
    message = (
        f"Topics {moved} moved so far in sampling that they match other topics of the fit better "
        "than their own. Read their words from the posterior, or use fewer topics."
    )
    return [message] if moved else []
