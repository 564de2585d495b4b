"""Rounds of gradient steps on the folds of one start, and their validation."""

from concurrent.futures import Future
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np

from topyro.corpus.documents import Corpus
from topyro.corpus.padding import pad_words
from topyro.inference import runtime
from topyro.inference.calibration import Validation, validate
from topyro.inference.head_fitting import fit_head, fit_to_no_words
from topyro.inference.prediction import infer
from topyro.inference.prediction_constrained import objective, optimiser
from topyro.inference.prediction_constrained.batches import FoldBatches, batch_shape
from topyro.inference.prediction_constrained.cross_fitting import (
    HELD_OUT,
    N_FOLDS,
    CrossFit,
    cross_fit,
    starting_steps,
)
from topyro.inference.prediction_constrained.objective import Parameters, Problem
from topyro.inference.prediction_constrained.optimiser import Controls, Loss, Objective
from topyro.inference.results import Fit
from topyro.inference.runtime.loop import History
from topyro.inference.runtime.workers import Threads, Workers, gathered
from topyro.kernels.variational.mean_field import mean_assignment
from topyro.models.heads.function import HeadFunction
from topyro.models.interface import Model, Need


class Settings(NamedTuple):
    """What differs between scores from a head and scores that add up over the tokens.

    Attributes:
        n_rows: The rows of a minibatch. The evidence reads each row once for every class.
        completion_weight: c in the reading stage. Proportions that one class confines need more
            to describe the text as well.
        length_power: Where the calibration starts.
        scale_precision: A head has a scale of its own, so a prior holds the calibration's.
    """

    n_rows: int
    completion_weight: float
    length_power: float
    scale_precision: float


WITH_HEAD, BY_EVIDENCE = Settings(512, 0.06, 0.0, 400.0), Settings(256, 0.7, -0.5, 0.0)
# Where the document prior is open, reading starts from this many tokens spread over the topics.
_PRIOR_TOKENS, _PRIOR_RANGE = 10.0, (0.02, 0.2)
_DOCUMENTS_FOR_HEAD = 50_000


class Stage(NamedTuple):
    """A loss, the parameters that it moves, and how."""

    loss: Loss
    names: tuple[str, ...]
    controls: Controls
    with_held_out: bool = False


class Trainer:
    """Trains parameters on the folds of a start, and validates them on the held-out one."""

    start: CrossFit
    _empty_logits: np.ndarray | None = None

    def __init__(
        self,
        seed: int,
        model: Model,
        corpus: Corpus,
        folds: np.ndarray,
        n_steps: int,
        workers: Workers,
    ) -> None:
        self.model, self._seed, head = model, seed, model.head_part
        self.workers, total = workers, workers.total
        self.settings = BY_EVIDENCE if head is None else WITH_HEAD
        shape = batch_shape(corpus, (N_FOLDS - 1) * workers.n_local, self.settings.n_rows)
        self._shape = workers.first(np.array(shape)).tolist()
        self._compiling: dict[Loss, Future] = {}
        self.use(corpus, folds)
        frequency = total(np.bincount(corpus.counts.indices, minlength=corpus.n_words))
        rarity = np.log1p(np.log((total(len(corpus)) + 1) / (frequency + 1)))
        self.problem = Problem(
            structure=objective.Structure(model.scorer, head, n_steps, model.prevalence_part),
            topic_map=model.initial_map,
            class_prior=np.ones(model.n_classes, np.float32),
            rarity=pad_words(rarity - np.average(rarity, weights=frequency)),
            is_word=pad_words(np.ones((model.n_words, 1))),
            head_start=_zeros(head) if head else {},
            scale_precision=np.float32(self.settings.scale_precision),
            n_documents=np.float32(max(total((folds >= 0).sum()), 1)),
        )

    def use(self, corpus: Corpus, folds: np.ndarray) -> None:
        """Go on with these documents."""
        self.corpus, self.folds = corpus, folds
        self._held_out = gathered(self.workers, corpus.take(folds == HELD_OUT))
        self.batches = FoldBatches(np.random.default_rng(self._seed), corpus, folds, self._shape)
        sizes = self.workers.joined(np.array([[len(self.batches), self.batches.n_training]]))
        if not sizes[:, 1].all() and len(sizes) > 1:
            raise ValueError("Each process needs labelled documents of its own to train on.")
        self.steps_in_a_pass = -(-int(sizes[:, 0].max()) // self.workers.n_local)

    def begin(self, start: CrossFit) -> None:
        """Take the first counts, and start the head from them."""
        self.start = start
        head_start, self._empty_logits = self._first_head()
        class_prior = start.class_prior.astype(np.float32)
        self.problem = self.problem._replace(head_start=head_start, class_prior=class_prior)

    def recount(self, params: Parameters, n_steps: int, n_passes: int, stage: str) -> History:
        """Go on with EM from the present counts, under the T of `params`."""
        given = self.model, self.corpus, self.workers, n_steps, params.topic_map(None)
        old = self.start.usage, self.start.word_counts
        self.start = cross_fit(starting_steps(*given), self.folds, *old, n_passes, stage)
        return self.start.history

    def compile_ahead(self, stage: Stage) -> None:
        """Have a spare thread compile the steps of `stage`."""
        if not isinstance(self.workers, Threads):
            return
        params = self.initial_parameters()
        shift = jax.ShapeDtypeStruct((len(self.problem.rarity), self.model.n_topics), np.float32)
        params = params._replace(topic_shift=shift if "topic_shift" in stage.names else None)
        tables = jax.ShapeDtypeStruct((N_FOLDS, *shift.shape), np.float32)
        problem, steps = self.problem, self.batches.steps(np.random.default_rng(0), 0, 1, True)

        def compile_steps() -> None:
            free, fixed, controls = _arguments(stage, params)
            state = optimiser.initial_state(problem, free)
            for some in steps:
                given = free, state, fixed, problem, tables, controls, None
                optimiser.descend.lower(some, Objective(stage.loss), *given).compile()

        self._compiling[stage.loss] = runtime.in_background(compile_steps)

    def initial_parameters(self) -> Parameters:
        """The start: its topics read plainly, by a head that follows their use by each class."""
        model, prior = self.model, self.model.document_prior
        if "doc_topic_prior" in model.tunable:
            prior = np.full_like(prior, np.clip(_PRIOR_TOKENS / len(prior), *_PRIOR_RANGE))
        params = Parameters(
            log_smoothing=np.log(model.topic_word_prior),
            log_prior=np.log(prior),
            damping=0.5 if "damping" in model.tunable else model.damping,
            rarity_weight=0.0,
            word_offsets=np.zeros_like(self.problem.rarity),
            log_scale=np.log(objective.PIVOT) * self.settings.length_power,
            length_power=self.settings.length_power,
            class_offsets=None if model.head_part else np.zeros(model.n_classes),
            head=self.problem.head_start,
            prevalence=model.prevalence_part and _zeros(model.prevalence_part),
            transform=np.log(self.problem.topic_map.dense())
            if Need.LEARNED_T in model.needs
            else None,
        )
        return jax.tree.map(lambda value: np.array(value, np.float32), params)

    def initial_state(self, stage: Stage, params: Parameters) -> Any:
        """The optimiser's state before the first round of `stage`."""
        return optimiser.initial_state(self.problem, params.only(stage.names))

    def train(
        self, stage: Stage, params: Parameters, state: Any, size: int, number: tuple[int, int]
    ) -> tuple[Parameters, Any, float]:
        """A round of `size` steps, and its mean label loss. The batches follow from `number`."""
        if stage.loss in self._compiling:
            self._compiling.pop(stage.loss).result()
        workers, losses = self.workers, []
        rng = np.random.default_rng([self._seed, workers.rank, *number])
        free, fixed, controls = _arguments(stage, params)
        firsts = size * (number[1] * workers.n_local + np.arange(workers.n_local))
        by_device = [
            self.batches.steps(rng, int(first), size, stage.with_held_out) for first in firsts
        ]
        # Each call that waits in the queue would else hold a copy of the tables.
        given = jax.device_put((fixed, self.problem, self.start.without_fold, controls))
        for shares in zip(*by_device, strict=True):
            moving = Objective(stage.loss), free, state
            free, state, loss = workers.side_by_side(optimiser.descend, [*shares], *moving, *given)
            losses.append(loss)
        free, state, losses = jax.device_get((free, state, losses))
        return params.updated(free), state, float(sum(losses)) / size

    def validate(self, params: Parameters) -> Validation:
        """Predict the held-out documents from topics that leave them out."""
        fit = self.as_fit(params, self.start.without_fold[HELD_OUT])
        return validate(self.model, fit, self._held_out)

    def word_loss(self, params: Parameters) -> float:
        """What the shifted topics cost the training set's words, in nats a token."""
        counts = pad_words(self.start.word_counts)
        return float(objective.word_loss(params, counts, self.problem.is_word))

    def as_fit(self, params: Parameters, word_counts: np.ndarray) -> Fit:
        """The fit that `params` make of these counts."""
        real = slice(self.model.n_words)
        topics = word_counts[real] + np.exp(params.log_smoothing)
        if params.topic_shift is not None:
            topics *= np.exp(params.topic_shift[real])
        log_weights = objective.log_word_weights(params, self.problem.rarity, real)
        head, found = self.model.head_part, params.calibration(np)
        prevalence: Any = self.model.prevalence_part
        learned = params.topic_map(None)
        return Fit(
            topics=(topics / topics.sum(axis=0, dtype=np.float64).astype(np.float32)).T,
            doc_topic_prior=np.exp(params.log_prior),
            head_params=jax.device_get(_constrain(head, params.head)) if head else {},
            transform=None if learned is None else learned.dense(),
            class_prior=self.start.class_prior,
            class_topics=self.start.class_topics,
            damping=float(params.damping),
            word_weights=np.exp(log_weights) if log_weights.any() else None,
            n_steps=self.problem.structure.n_steps,
            calibration=replace(
                found, scale=float(found.scale), length_power=float(found.length_power)
            ),
            empty_logits=self._empty_logits,
            prevalence_params=prevalence
            and jax.device_get(_constrain(prevalence, params.prevalence)),
        )

    def _first_head(self) -> tuple[Any, np.ndarray | None]:
        """The head's unconstrained start, and an empty document's logits if not log p(y)."""
        if (head := self.model.head_part) is None:
            return {}, None
        rows = np.flatnonzero(self.folds > HELD_OUT)
        rows = rows[:: -(-self.workers.total(len(rows)) // _DOCUMENTS_FOR_HEAD) or 1]
        given = self.start.topic_counts, self.corpus.labels, self.corpus.weights
        counts, labels, weights = (self.workers.joined(array[rows]) for array in given)
        assignment, targets = mean_assignment(counts), (labels, weights)
        params = head.initial(np.random.default_rng(self._seed), assignment, targets[0])
        if head.starts_fitted:
            return params, None
        # Counts that were confined by the target predict it far too well to fit a head to.
        assignment = mean_assignment(self.workers.joined(self._read_without_fold(rows)))
        empty = None
        if Need.ANY_RESPONSE in self.model.needs:
            params, empty = fit_to_no_words(head, params, *targets)
        params = fit_head(head, params, assignment, *targets, 30)
        return jax.device_get(_unconstrain(head, params)), empty

    def _read_without_fold(self, rows: np.ndarray) -> np.ndarray:
        """The topic counts of these documents as the first step reads them."""
        params, counts = self.initial_parameters(), np.zeros_like(self.start.topic_counts[rows])
        for fold in np.unique(self.folds[rows]):
            inside = self.folds[rows] == fold
            fit = self.as_fit(params, self.start.without_fold[fold])
            counts[inside] = infer(self.model, fit, self.corpus.counts[rows[inside]]).topic_counts
        return counts


def _zeros(function: HeadFunction) -> Any:
    """The unconstrained sites of `function`, all 0."""
    shapes = _unconstrain.eval_shape(function, function.shapes())
    return jax.tree.map(lambda site: np.zeros(site.shape, np.float32), shapes)


def _arguments(stage: Stage, params: Parameters) -> tuple[Parameters, Parameters, Controls]:
    # The reading stage comes before the topics are shifted, and never sees the shift.
    fixed = params._replace(**dict.fromkeys((*stage.names, "topic_shift")))
    return params.only(stage.names), fixed, jax.tree.map(np.float32, stage.controls)


_constrain = jax.jit(HeadFunction.constrain, static_argnums=0)
_unconstrain = jax.jit(HeadFunction.unconstrain, static_argnums=0)
