"""Stochastic variational inference on a NumPyro program and its guide."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import jax
import numpy as np
import optax
from jax import Array

from topyro.corpus.batches import WIDTH, Batch, minibatches, rows_needed
from topyro.corpus.documents import Corpus
from topyro.corpus.limits import check_size
from topyro.inference import runtime
from topyro.inference.completing import class_prior
from topyro.inference.method import Method
from topyro.inference.prediction import infer, with_guessed_labels
from topyro.inference.results import Fit
from topyro.inference.runtime.loop import History, iterate
from topyro.inference.runtime.workers import Threads
from topyro.inference.starts import starting_counts
from topyro.inference.svi.readout import draw_posterior, guided_topic_counts, read_centre
from topyro.inference.svi.step import Problem, StepSizes, SVIState, initial_state, svi_step
from topyro.models.model import Model
from topyro.models.options import check_choice, check_number, check_whole
from topyro.models.parts.part import Operation, Params
from topyro.models.parts.proportions import Counted

# Left open, the epochs are as many as make this many steps, within these limits.
_STEPS = 400
_EPOCHS = (8, 100)
_MIN_ROWS = 128
# A small corpus gets smaller batches: their noise keeps the topics from fitting single documents.
_MIN_BATCHES = 32
# The tables forget what they have seen at this rate an epoch, first and last. A start from the
# classes is worth keeping, and a random one is not. In a large corpus they remember as if an epoch
# had `_MAX_MEMORY` batches.
_FORGETTING_WITH_CLASSES = (1.5, 0.4)
_FORGETTING_WITHOUT = (8.0, 0.5)
_MAX_MEMORY = 100
_LAST_LEARNING_RATE = 0.1
_START_SHARE = 0.25
_DOCUMENTS_FOR_HEAD = 5000


@dataclass(frozen=True, kw_only=True)
class SVI(Method):
    """Minibatch steps on the ELBO of a NumPyro program: the method for variants of one's own.

    The topics, and T under `DirichletTransform`, take natural-gradient steps. The optimiser moves
    every other parameter.

    Attributes:
        n_epochs: Passes over the corpus. With None, a small corpus gets more than a large one. A
            model with a head first gets a quarter as many without the labels.
        batch_size: The most distinct (document, word) pairs in a minibatch, padding included.
        learning_rate: Adam's first step. For a parameter larger than 1, it is a share of its size.
        optimiser: In place of Adam with a falling `learning_rate`: an optax
            `GradientTransformation` whose update needs only gradients and parameters.
        posterior: Fit distributions, not points, for topics, head and T, and keep draws of them.
        n_draws: How many draws to keep.
        n_steps: Mean-field iterations for each document, in training and in prediction.
        tol: Warn if the last epoch still raised the objective by this share of itself. With 0,
            do not warn.
        program: A NumPyro program `(model, batch)` in place of the built-in one.
        guide: Likewise a guide. LogisticLDA and LDA then also predict through its site "z".
    """

    operation = Operation.PROGRAM

    n_epochs: int | None = None
    batch_size: int = 16384
    learning_rate: float = 0.05
    optimiser: optax.GradientTransformation | None = None
    posterior: bool = False
    n_draws: int = 200
    n_steps: int = 10
    tol: float = 5e-3
    program: Callable[..., Any] | None = None
    guide: Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        check_whole("n_epochs, unless it is None,", 1 if self.n_epochs is None else self.n_epochs)
        check_whole("batch_size", self.batch_size, WIDTH)
        check_whole("n_draws", self.n_draws)
        check_whole("n_steps", self.n_steps)
        check_number("learning_rate", self.learning_rate)
        check_number("tol", self.tol, allow_low=True)
        check_choice("posterior", self.posterior, (True, False))
        if not isinstance(self.optimiser, optax.GradientTransformation | None):
            raise TypeError(f"optimiser must be like optax.adam(0.05), not {self.optimiser!r}.")
        for name, function in (("program", self.program), ("guide", self.guide)):
            if function is not None and not callable(function):
                raise TypeError(f"{name} must be a function of (model, batch), not {function!r}.")

    def check(self, model: Model) -> None:
        """Refuse a T that is to maximise log p(y | w), and a batch too large for memory."""
        super().check(model)
        if not _is_hashable(model):
            raise TypeError(
                "topic_transform must be hashable: make it a frozen dataclass or a function."
            )
        if model.passage_prior is not None and (self.program or self.guide):
            raise ValueError(
                "A program or a guide of your own cannot read an encoder's vectors. Leave one out."
            )
        states = model.assignment.n_states
        check_size("A minibatch", (self.batch_size, states), "Use a smaller batch_size.", 8)

    def fit(self, key: Array, model: Model, corpus: Corpus) -> Fit:
        """Fit `model` to `corpus`."""
        self.check(model)
        run = _Run(self, self._problem(model), corpus, int(runtime.host_rng(key).integers(2**31)))
        state, history = run.start()
        state, epochs, _ = iterate(run.epoch, state, max_iter=run.n_epochs, stage="SVI")
        objectives = [record["objective"] for record in epochs[-2:]]
        rising = objectives[-1] - objectives[0] > self.tol * max(abs(objectives[-1]), 1)
        return replace(
            run.as_fit(state, draws=self.posterior),
            history=history + epochs,
            converged=self.tol == 0 or not rising,
            chosen={"n_epochs": run.n_epochs} if self.n_epochs is None else {},
        )

    def topic_counts(self, model: Model, fit: Fit, corpus: Corpus) -> np.ndarray:
        """Expected tokens of new documents, documents x topics, by the guide that was fitted."""
        if self.guide is None:
            return infer(model, fit, corpus.counts, None, corpus.inputs).topic_counts
        return guided_topic_counts(self._problem(model), fit.extras, corpus.damped(fit.damping))

    def _problem(self, model: Model) -> Problem:
        own = (self.program, self.guide, self.optimiser)
        return Problem(model, int(self.n_steps), bool(self.posterior), *own)


class _Run:
    """One fit: its start, its epochs and their schedule."""

    def __init__(self, options: SVI, problem: Problem, corpus: Corpus, seed: int) -> None:
        self.options, self.problem, self.model, self.seed = options, problem, problem.model, seed
        self.raw_counts, self.corpus = corpus.counts, corpus.damped(self.model.damping)
        self.n_tokens = np.float32(self.corpus.n_tokens)
        needed = int(rows_needed(corpus.counts).sum())
        longest = int(rows_needed(corpus.counts).max())
        wanted = _rounded_up(max(needed // _MIN_BATCHES, longest))
        n_rows = min(int(options.batch_size) // WIDTH, wanted)
        n_batches = -(-needed // n_rows)
        self.shape = n_rows, min(n_rows, _rounded_up(-(-len(corpus) // n_batches)))
        self.n_epochs = int(options.n_epochs or np.clip(_STEPS // n_batches, *_EPOCHS))
        first = corpus.take(np.arange(1))
        self.example = next(self._batches(first, np.random.default_rng(0)))

    def start(self) -> tuple[SVIState, History]:
        """Topics that start from the classes' words. A head starts once they have taken shape."""
        model, corpus, rng = self.model, self.corpus, np.random.default_rng([self.seed, 0])
        allowed = model.allowed_topics(corpus.sum_by_class(corpus.lengths))
        counts = (
            starting_counts(rng, "noise", model, corpus, allowed, Threads())
            + model.emissions.concentration
        ).T
        state = self._state_at({"topics_concentration": counts})
        self._forgetting = _FORGETTING_WITH_CLASSES if len(allowed) > 1 else _FORGETTING_WITHOUT
        if not (n_epochs := model.outcome.warm_up(int(np.ceil(_START_SHARE * self.n_epochs)))):
            return state, []
        state, history, _ = iterate(
            partial(self.epoch, starting=True), state, max_iter=n_epochs, stage="start", share=0.25
        )
        head = self._first_head(rng, self.as_fit(state))
        params = read_centre(self.problem, state, self.example)[1]
        # The guide's spread for the head has had only the prior to learn from.
        params = {k: v for k, v in params.items() if k.removesuffix("_scale") not in head}
        return self._state_at(params | head | {f"{k}_loc": v for k, v in head.items()}), history

    def epoch(
        self, state: SVIState, index: int, starting: bool = False
    ) -> tuple[SVIState, dict[str, float]]:
        """One shuffled pass. While `starting`, the labels are hidden and the steps stay large."""
        rng = np.random.default_rng([self.seed, 1 + starting, index])
        corpus = self._with_guessed_labels(state)
        if starting:
            corpus = corpus.hiding(corpus.labelled)
        seen, objectives, shares = 0.0, [], []
        for batch in self._batches(corpus, rng):
            share = max(int(np.count_nonzero(batch.weights)), 1) / len(corpus)
            sizes = self._sizes(0 if starting else (index + seen) / self.n_epochs, share)
            batch = batch._replace(weights=batch.weights / np.float32(share))
            seed = rng.integers(2**31, dtype=np.uint32)
            state, objective = svi_step(self.problem, state, batch, sizes, self.n_tokens, seed)
            objectives.append(objective)
            shares.append(share)
            seen += share
        return state, {"objective": float(np.dot(shares, jax.device_get(objectives)))}

    def as_fit(self, state: SVIState, draws: bool = False) -> Fit:
        """The result that `state` stands for."""
        values, params = jax.device_get(read_centre(self.problem, state, self.example))
        posterior = None
        if draws:
            rng, n_draws = np.random.default_rng([self.seed, 3]), self.options.n_draws
            posterior = draw_posterior(rng, self.problem, state, self.example, self.corpus, n_draws)
        return Fit.of(
            values,
            self.model.n_words,
            class_prior=class_prior(self.corpus.class_sizes()),
            damping=self.model.damping,
            n_steps=self.problem.n_steps,
            posterior=posterior,
            extras=params if self.options.program or self.options.guide else {},
        )

    def _batches(self, corpus: Corpus, rng: np.random.Generator) -> Iterator[Batch]:
        for batch in minibatches(corpus, rng, *self.shape):
            yield self.model.passages.with_vectors(batch, corpus)

    def _state_at(self, starts: Params) -> SVIState:
        return initial_state(self.problem, self.example, starts, np.uint32(self.seed))

    def _sizes(self, progress: float, share: float) -> StepSizes:
        first, last = self._forgetting
        rate = first * (last / first) ** progress * max(share, 1 / _MAX_MEMORY)
        default = self.options.learning_rate * _LAST_LEARNING_RATE**progress
        free = default if self.options.optimiser is None else 1
        return StepSizes(np.float32(-np.expm1(-rate)), np.float32(free))

    def _first_head(self, rng: np.random.Generator, fit: Fit) -> Params:
        corpus, model = self.corpus, self.model
        rows = np.flatnonzero(corpus.labelled & ~corpus.hold_out(rng, self._spare_share()))
        labels, weights = corpus.labels[rows], (corpus.weights * (corpus.lengths > 0))[rows]
        documents = replace(corpus, counts=self.raw_counts).take(rows)
        documents = documents.hiding(documents.labelled)
        counted = Counted(self.options.topic_counts(model, fit, documents), labels, weights, {})
        return model.outcome.maximise(model.outcome.initial(rng, counted), counted, 50)

    def _spare_share(self) -> float:
        return max(1 - _DOCUMENTS_FOR_HEAD / max(self.corpus.labelled.sum(), 1), 0)

    def _with_guessed_labels(self, state: SVIState) -> Corpus:
        """DiscLDA's words depend on the label, so a missing one is set to the most probable."""
        if not self.model.assignment.without_class(self.corpus).any():
            return self.corpus
        return with_guessed_labels(
            self.model, replace(self.as_fit(state), damping=0.0), self.corpus
        )


def _is_hashable(model: Model) -> bool:
    try:
        hash(model)
    except TypeError:
        return False
    return True


def _rounded_up(size: int) -> int:
    """A power of two, so that corpora of like sizes share a compiled step."""
    return max(1 << (size - 1).bit_length(), _MIN_ROWS)
