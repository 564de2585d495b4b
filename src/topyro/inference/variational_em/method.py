"""Coordinate ascent on the mean-field bound, for all three models."""

from dataclasses import dataclass, replace

import numpy as np
from jax import Array

from topyro import progress
from topyro.corpus.documents import Corpus
from topyro.inference import runtime
from topyro.inference.method import Method
from topyro.inference.prediction import infer
from topyro.inference.results import Fit, Posterior
from topyro.inference.runtime.loop import History, iterate
from topyro.inference.runtime.workers import Devices, Threads, Workers, check_agreement
from topyro.inference.starts import starting_counts
from topyro.inference.variational_em.steps import EMState, Steps
from topyro.models.model import Model
from topyro.models.options import check_choice, check_number, check_whole
from topyro.models.parts.part import Operation
from topyro.models.parts.proportions import Counted


@dataclass(frozen=True, kw_only=True)
class VariationalEM(Method):
    """Deterministic variational EM: eqs. 7 to 14 of Guo et al. (2009), and the like for DiscLDA.

    Every parameter is a point but T under `DirichletTransform`, which has a Dirichlet factor.
    `to_arviz` gives draws from that.

    Attributes:
        max_iter: The most passes over the corpus, after those of the start.
        tol: Stop once the objective changes by less than this share of itself, twice running.
            With 0, run `max_iter` passes and do not warn.
        n_steps: Mean-field iterations for each document, in training and in prediction.
        n_init: Restarts. The one with the highest final objective is kept.
        start: "classes" gives each class topics of its own to start from, and "random" does not.
        n_start_passes: LogisticLDA's first passes, in which the head plays no part and, from a
            "classes" start, a document uses only its class's topics and some shared ones.
            With 0, every topic starts as a noisy copy of one class's word counts.
            `GaussianMixtureHead` gets as many again, in which a document may use any topic.
        learn_prior: Learn alpha by Minka's fixed point (eq. 12).
        sharded: Spread the documents over all of `jax.devices()`. Under `jax.distributed`, each
            process passes its own share of the documents.
        seeding: "nmf" starts the topics from the data, so that refits agree. "noise" does not.
    """

    operation = Operation.MAXIMISE

    max_iter: int = 100
    tol: float = 2e-4
    n_steps: int = 20
    n_init: int = 1
    start: str = "classes"
    n_start_passes: int = 10
    learn_prior: bool = False
    sharded: bool = False
    seeding: str = "noise"

    def __post_init__(self) -> None:
        for name in ("max_iter", "n_steps", "n_init"):
            check_whole(name, getattr(self, name))
        check_whole("n_start_passes", self.n_start_passes, 0)
        check_number("tol", self.tol, allow_low=True)
        check_choice("start", self.start, ("classes", "random"))
        check_choice("learn_prior", self.learn_prior, (True, False))
        check_choice("seeding", self.seeding, ("nmf", "noise"))
        check_choice("sharded", self.sharded, (True, False))

    def check(self, model: Model) -> None:
        """Also refuse to learn alpha beside the proportions' own sites."""
        super().check(model)
        if self.learn_prior and model.proportions.shapes:
            raise ValueError("A prevalence learns the prior already. Leave learn_prior out.")

    def workers(self, corpus: Corpus) -> Workers:
        return Devices() if self.sharded else Threads()

    def fit(self, key: Array, model: Model, corpus: Corpus) -> Fit:
        """Fit `model` to `corpus`."""
        self.check(model)
        workers = self.workers(corpus)
        check_agreement(workers, model)
        seed = int(workers.first(runtime.host_rng(key).integers(2**31, dtype=np.int32)))
        steps = Steps(model, corpus, workers, self.n_steps, self.learn_prior)

        def restart(number: int) -> Fit:
            with progress.stage(share=1 / (self.n_init - number)):
                return self._run(steps, np.random.default_rng([seed, number]))

        best = max(map(restart, range(self.n_init)), key=lambda fit: fit.history[-1]["objective"])
        return replace(best, damping=model.damping)

    def _run(self, steps: Steps, rng: np.random.Generator) -> Fit:
        state, history = self._start(steps, rng)
        outcome = iterate(
            lambda state, _: steps(state),
            state,
            max_iter=self.max_iter,
            stage="variational EM",
            done=lambda history: has_settled(history, self.tol),
        )
        converged = outcome.converged or self.tol == 0
        fit = steps.as_fit(outcome.state, history=history + outcome.history, converged=converged)
        if not (draws := steps.model.assignment.draw_factor(rng, outcome.state.params.assignment)):
            return fit
        chain = {name: values[None] for name, values in draws.items()}
        return replace(fit, posterior=Posterior(chain, np.zeros(0, np.int64), {}, "guide"))

    def _start(self, steps: Steps, rng: np.random.Generator) -> tuple[EMState, History]:
        model, corpus, workers = steps.model, steps.corpus, steps.workers
        allowed = np.ones((1, model.n_topics), bool)
        if self.start == "classes":
            tokens = workers.total(corpus.sum_by_class(corpus.lengths))
            allowed = model.allowed_topics(tokens, shared=self.n_start_passes > 0)
        state = steps.start(starting_counts(rng, self.seeding, model, corpus, allowed, workers))
        sites = model.proportions.near_zero(np.random.default_rng(0))
        state = state._replace(params=state.params.setting(proportions=sites))
        n_confined, every = model.outcome.warm_up(self.n_start_passes), np.ones_like(allowed)
        state, history, _ = iterate(
            lambda state, index: steps.confined(state, allowed if index < n_confined else every),
            state,
            max_iter=n_confined + model.outcome.settling(self.n_start_passes),
            stage="start",
            share=0.2,
        )

        def read() -> Counted:
            return steps.counted(infer(model, steps.as_fit(state), corpus.counts).topic_counts)

        sites = model.outcome.first_em_step(rng, read, workers.first)
        return state._replace(params=state.params._replace(outcome=sites)), history


def has_settled(history: History, tol: float) -> bool:
    """Whether the last two changes were both small. Eq. 6 is no bound, so one may be a turn."""
    objectives = np.array([record["objective"] for record in history[-3:]])
    changes = np.abs(np.diff(objectives))
    return len(objectives) == 3 and bool((changes < tol * max(abs(objectives[-1]), 1)).all())
