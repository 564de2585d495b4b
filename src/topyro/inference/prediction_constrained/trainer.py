"""Rounds of gradient steps on the folds of one start, and their validation."""

from concurrent.futures import Future
from dataclasses import replace
from functools import cache
from operator import is_not
from typing import Any, NamedTuple

import jax
import numpy as np

from topyro.corpus.documents import Corpus
from topyro.corpus.padding import pad_words, padded_size
from topyro.inference import runtime
from topyro.inference.calibration import Scored, Validation, as_new, score, validate
from topyro.inference.method import VALIDATION, Split
from topyro.inference.prediction import infer
from topyro.inference.prediction_constrained import objective, optimiser
from topyro.inference.prediction_constrained.batches import FoldBatches, batch_shape
from topyro.inference.prediction_constrained.cross_fitting import (
    N_FOLDS,
    CrossFit,
    cross_fit,
    starting_steps,
)
from topyro.inference.prediction_constrained.objective import Problem, Topics
from topyro.inference.prediction_constrained.optimiser import Controls, Loss, Objective
from topyro.inference.prediction_constrained.passages import fold_reader
from topyro.inference.results import Fit
from topyro.inference.runtime.loop import History
from topyro.inference.runtime.workers import Threads, gathered
from topyro.models.model import Model
from topyro.models.parts.part import Parameters, Params
from topyro.models.parts.proportions import ALPHA, Counted
from topyro.text.vocabulary import document_frequency

# Where the document prior is open, reading starts from this many tokens spread over the topics.
_PRIOR_TOKENS, _PRIOR_RANGE = 10.0, (0.02, 0.2)
_DOCUMENTS_FOR_START, _HEAD_STEPS = 50_000, 15
# Each step works through the whole shift, and would hardly move the rarer words.
_MOST_SHIFTED = 8192


class Stage(NamedTuple):
    """A loss, the parameters that it moves, and how."""

    loss: Loss
    names: tuple[str, ...]
    controls: Controls
    with_validation: bool = False

    def split(self, params: Parameters) -> tuple[Parameters, Parameters]:
        """What it moves, and what it holds fixed. Only the stage that moves it sees the shift."""
        hidden = (*self.names, "topic_shift")
        return (
            params.map(lambda name, value: value if name in self.names else None),
            params.map(lambda name, value: None if name in hidden else value),
        )


class Trainer:
    """Trains parameters on the folds of a start, and validates them on the one held out."""

    _start: CrossFit
    _empty_logits: np.ndarray | None = None
    # A stage's last round and its end ask about the same values.
    _validated: tuple[tuple, Validation] | None = None

    def __init__(self, model: Model, split: Split, n_steps: int, n_start_steps: int) -> None:
        corpus, workers, total = split.corpus, split.workers, split.workers.total
        self.model, self._seed, self.workers = model, split.seed, workers
        n_folds = (N_FOLDS - 1) * workers.n_local * split.part
        shape = batch_shape(corpus, n_folds, model.outcome.tuning, model.n_source_topics)
        self._shape = workers.first(np.array(shape)).tolist()
        self._are_themes_whole, self._n_start_steps = split.start_is_fitted, n_start_steps
        self._compiling: dict[Loss, Future] = {}
        self._prevalence = model.proportions.near_zero(np.random.default_rng(0))
        self.use(corpus, split.folds)
        self._passages = fold_reader(model, corpus, workers)

        frequency = total(document_frequency(corpus.counts))
        rarity = np.log1p(np.log((total(len(corpus)) + 1) / (frequency + 1)))
        shifted = np.argsort(-pad_words(frequency, -1), kind="stable")[:_MOST_SHIFTED]
        shift_rows = np.full(padded_size(model.n_words), len(shifted), np.int32)
        shift_rows[shifted] = np.arange(len(shifted))
        self.problem = Problem(
            model.proportions,
            model.assignment,
            model.outcome,
            n_steps=objective.StaticInt(n_steps),
            topic_map=model.assignment.initial_map,
            class_prior=np.ones(model.n_classes, np.float32),
            rarity=pad_words(rarity - np.average(rarity, weights=frequency)),
            is_word=pad_words(np.ones((model.n_words, 1))),
            shifted=shifted.astype(np.int32),
            shift_rows=shift_rows,
            **_head_at(model.outcome.zeros()),
            n_documents=np.float32(max(total((split.folds >= 0).sum()), 1)),
            passage_scores=self._passages.scores,
        )

    @property
    def start(self) -> CrossFit:
        """The counts by fold. Setting them refits what the passages are read with."""
        return self._start

    @start.setter
    def start(self, start: CrossFit) -> None:
        self._start = start
        self._passages.fit(self.corpus, self.folds, start.passage_counts, start.class_topics)
        self.problem = self.problem._replace(
            passage_scores=self._passages.scores,
            topic_map=self.model.assignment.topic_map(start.training_assignment),
        )

    def use(self, corpus: Corpus, folds: np.ndarray) -> None:
        """Go on with these documents."""
        self.corpus, self.folds = corpus, folds
        self._validation = gathered(self.workers, corpus.take(folds == VALIDATION))
        self.batches = FoldBatches(np.random.default_rng(self._seed), corpus, folds, self._shape)
        sizes = self.workers.joined(np.array([[len(self.batches), self.batches.n_training]]))
        if not sizes[:, 1].all() and len(sizes) > 1:
            raise ValueError("Each process needs labelled documents of its own to train on.")
        self.steps_in_a_pass = -(-int(sizes[:, 0].max()) // self.workers.n_local)

    def begin(self, start: CrossFit) -> None:
        """Take the first counts, and start each part's sites from them."""
        self.start, model, join = start, self.model, self.workers.joined
        rows = np.flatnonzero(self.folds > VALIDATION)
        rows = rows[:: -(-self.workers.total(len(rows)) // _DOCUMENTS_FOR_START) or 1]
        given = start.topic_counts, self.corpus.labels, self.corpus.weights, self.corpus.inputs
        confined = Counted(*jax.tree.map(lambda values: join(values[rows]), given))
        read = cache(lambda: confined._replace(topic_counts=join(self._read_without_fold(rows))))

        rng = np.random.default_rng(self._seed)
        head_start, self._empty_logits = model.outcome.first_values(rng, confined, read)
        if self._are_themes_whole:
            # No class has topics of its own, so their use is a poor guess at the head.
            head = model.outcome.maximise(
                model.outcome.constrained(head_start), read(), _HEAD_STEPS
            )
            head_start = model.outcome.unconstrained(head)
        self._prevalence = model.proportions.first_values(self._first_alpha(), read)
        class_prior = start.class_prior.astype(np.float32)
        self.problem = self.problem._replace(**_head_at(head_start), class_prior=class_prior)

    def recount(self, params: Parameters, n_passes: int, stage: str) -> History:
        """Go on with EM from the present counts, under the T of `params`."""
        steps = starting_steps(self.model, self.corpus, self.workers, self._n_start_steps)
        old = self.start
        learned = old.assignment | self.model.assignment.descended(params.assignment)
        given = old.allowed, old.word_counts, n_passes, stage, learned, old.passage_counts
        self.start = cross_fit(steps, self.folds, *given)
        return self.start.history

    def compile_ahead(self, stage: Stage) -> None:
        """Have a spare thread compile the steps of `stage`."""
        if not isinstance(self.workers, Threads):
            return
        params = self.unshifted(self.initial_parameters())
        shape = N_FOLDS, len(self.problem.rarity), self.model.n_topics
        tables = jax.ShapeDtypeStruct(shape, np.float32)
        problem, steps = self.problem, self.batches.steps(np.random.default_rng(0), 0, 1, True)

        def compile_steps() -> None:
            (free, fixed), controls = stage.split(params), jax.tree.map(np.float32, stage.controls)
            given = free, optimiser.initial_state(free), fixed, problem, tables, controls, None
            for some in steps:
                optimiser.descend.prepare(some, Objective(stage.loss), *given)

        self._compiling[stage.loss] = runtime.in_background(compile_steps)

    def initial_parameters(self) -> Parameters:
        """The start: its topics read plainly, by a head that follows their use by each class."""
        model, power = self.model, self.model.outcome.tuning.length_power
        params = Parameters(
            {"log_prior": np.log(self._first_alpha()), "prevalence": self._prevalence},
            model.assignment.first_values(),
            {
                "smoothing": model.topic_word_prior,
                "damping": 0.5 if "damping" in model.tunable else model.damping,
                "rarity_weight": 0.0,
                "word_offsets": np.zeros_like(self.problem.rarity),
                **self._passages.first_values(),
            },
            {
                "head": self.problem.head_start,
                "log_scale": np.log(objective.PIVOT) * power,
                "length_power": power,
                **model.outcome.first_offsets(),
            },
        )
        return jax.tree.map(lambda value: np.array(value, np.float32), params)

    def unshifted(self, params: Parameters) -> Parameters:
        """`params` with a shift of the topics that is 0."""
        shift = np.zeros((len(self.problem.shifted), self.model.n_topics), np.float32)
        return params.setting(emissions={"topic_shift": shift})

    def _first_alpha(self) -> np.ndarray:
        alpha = self.model.document_prior
        if "doc_topic_prior" not in self.model.tunable:
            return alpha
        return np.full_like(alpha, np.clip(_PRIOR_TOKENS / len(alpha), *_PRIOR_RANGE))

    def train(
        self, stage: Stage, params: Parameters, state: Any, size: int, number: tuple[int, int]
    ) -> tuple[Parameters, Any, float]:
        """A round of `size` steps, and its mean label loss. The batches follow from `number`."""
        if stage.loss in self._compiling:
            self._compiling.pop(stage.loss).result()
        workers, losses = self.workers, []
        rng = np.random.default_rng([self._seed, workers.rank, *number])
        (free, fixed), controls = stage.split(params), jax.tree.map(np.float32, stage.controls)
        firsts = size * (number[1] * workers.n_local + np.arange(workers.n_local))
        by_device = [
            self.batches.steps(rng, int(first), size, stage.with_validation) for first in firsts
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
        """Predict the validation documents from topics that leave them out."""
        given, known = (params, self.start, self._validation), self._validated
        if known is None or any(map(is_not, given, known[0])):
            found = validate(self.model, self.as_fit(params, VALIDATION), self._validation)
            known = self._validated = given, found
        return known[1]

    def score(self, params: Parameters, fold: int, known: np.ndarray) -> list[Scored]:
        """Predict a fold's documents by their `known` words, from topics that leave them out."""
        documents = as_new(gathered(self.workers, self.corpus.take(self.folds == fold)), known)
        return score(self.model, self.as_fit(params, fold), documents)

    def word_loss(self, params: Parameters) -> float:
        """What the shifted topics cost the training set's words, in nats a token."""
        topics = Topics.of(pad_words(self.start.word_counts), params.emissions, self.problem)
        return float(objective.word_loss(params.emissions["topic_shift"], *topics[1:]))

    def as_fit(self, params: Parameters, fold: int | None = None) -> Fit:
        """The fit that `params` make of the counts outside `fold`, or of them all."""
        word_counts = self.start.word_counts if fold is None else self.start.without_fold[fold]
        model, words, real = self.model, params.emissions, slice(self.model.n_words)
        topics = word_counts[real] + words["smoothing"]
        if "topic_shift" in words:
            shifted = self.problem.shifted[real]
            topics[shifted] *= np.exp(words["topic_shift"][real])
        values = Parameters(
            {ALPHA: np.exp(params.proportions["log_prior"])} | params.proportions["prevalence"],
            (self.start.assignment if fold is None else self.start.training_assignment)
            | model.assignment.descended(params.assignment),
            {"topics": topics / topics.sum(axis=0, dtype=np.float64).astype(np.float32)}
            | self._passages.values(words, fold),
            model.outcome.constrained(params.outcome["head"]),
        )
        log_weights = objective.log_word_weights(words, self.problem.rarity, real)
        found = objective.calibration(params.outcome, np)
        return Fit.of(
            values,
            model.n_words,
            class_prior=self.start.class_prior,
            class_topics=self.start.class_topics,
            damping=float(words["damping"]),
            word_weights=np.exp(log_weights) if log_weights.any() else None,
            n_steps=int(self.problem.n_steps),
            calibration=replace(
                found, scale=float(found.scale), length_power=float(found.length_power)
            ),
            empty_logits=self._empty_logits,
        )

    def _read_without_fold(self, rows: np.ndarray) -> np.ndarray:
        """The topic counts of these documents as the first step reads them."""
        params, counts = self.initial_parameters(), np.zeros_like(self.start.topic_counts[rows])
        for fold in np.unique(self.folds[rows]):
            inside = self.folds[rows] == fold
            fit = self.as_fit(params, fold)
            found = infer(self.model, fit, self.corpus.counts[rows[inside]]).topic_counts
            counts[inside] = self.model.assignment.given_class(
                found, self.corpus.labels[rows[inside]]
            )
        return counts


def _head_at(start: Params) -> dict[str, Any]:
    sizes = jax.tree.map(lambda values: np.float32(np.abs(values).max(initial=1)), start)
    return {"head_start": start, "head_sizes": sizes}
