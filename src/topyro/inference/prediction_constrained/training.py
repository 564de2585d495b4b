"""Rounds of gradient steps on the folds of one start, and their validation."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import jax
import numpy as np

from topyro.corpus.batches import Batch, minibatches
from topyro.corpus.documents import Corpus
from topyro.corpus.splitting import NO_FOLD
from topyro.inference.calibration import Validation, validate
from topyro.inference.head_fitting import fit_head
from topyro.inference.prediction_constrained import objective, optimiser
from topyro.inference.prediction_constrained.cross_fitting import HELD_OUT, CrossFit
from topyro.inference.prediction_constrained.objective import Minibatch, Parameters, Problem
from topyro.inference.prediction_constrained.optimiser import Loss, Schedule
from topyro.inference.results import Fit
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


class Stage(NamedTuple):
    """A loss, the parameters that it moves, and how."""

    loss: Loss
    names: tuple[str, ...]
    schedule: Schedule
    dropout: float
    word_weight: float
    with_held_out: bool = False


class Trainer:
    """Holds a start, trains parameters on its folds, and validates them on the held-out one."""

    def __init__(
        self,
        seed: int,
        model: Model,
        corpus: Corpus,
        folds: np.ndarray,
        start: CrossFit,
        n_steps: int,
    ) -> None:
        self.model, self._seed = model, seed
        self.use(corpus, folds, start)
        self.settings = BY_EVIDENCE if model.head_part is None else WITH_HEAD
        frequency = np.bincount(corpus.counts.indices, minlength=corpus.n_words)
        rarity = np.log1p(np.log((len(corpus) + 1) / (frequency + 1)))
        head_start, self._empty_logits = self._first_head(corpus, folds > HELD_OUT)
        self.problem = Problem(
            structure=objective.Structure(model.scorer, model.head_part, n_steps),
            topic_map=model.initial_map,
            class_prior=start.class_prior.astype(np.float32),
            rarity=(rarity - np.average(rarity, weights=frequency)).astype(np.float32),
            head_start=head_start,
            scale_precision=np.float32(self.settings.scale_precision),
            n_documents=np.float32(max((folds != NO_FOLD).sum(), 1)),
        )

    def use(self, corpus: Corpus, folds: np.ndarray, start: CrossFit) -> None:
        """Go on with these documents and their counts."""
        self.corpus, self.folds, self.start = corpus, folds, start
        self._folds = [corpus.take(folds == fold) for fold in range(len(start.without_fold))]
        self._tables = jax.device_put(start.without_fold)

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
            word_offsets=np.zeros(model.n_words),
            log_scale=np.log(objective.PIVOT) * self.settings.length_power,
            length_power=self.settings.length_power,
            class_offsets=None if self.problem.head_start else np.zeros(model.n_classes),
            head=self.problem.head_start,
        )
        return jax.tree.map(lambda value: np.array(value, np.float32), params)

    def initial_state(self, stage: Stage, params: Parameters) -> Any:
        """The optimiser's state before the first round of `stage`."""
        return optimiser.initial_state(self.problem, stage.schedule, params.only(stage.names))

    def train(
        self, stage: Stage, params: Parameters, state: Any, size: int, number: tuple[int, int]
    ) -> tuple[Parameters, Any, float]:
        """A round of `size` steps, and its mean label loss. The batches follow from `number`."""
        rng, losses = np.random.default_rng([self._seed, *number]), []
        held = params._replace(**dict.fromkeys(stage.names))
        free, fixed, problem = jax.device_put(
            (params.only(stage.names), held, self.problem), may_alias=False
        )
        numbers = jax.tree.map(np.float32, (stage.schedule, stage.word_weight))
        for fold, batch in islice(self._batches(rng, stage.with_held_out), size):
            kept = rng.random(batch.counts.shape, np.float32) >= stage.dropout
            data = Minibatch(batch, kept / np.float32(1 - stage.dropout), self._tables[fold])
            free, state, loss = optimiser.step(
                stage.loss, free, state, fixed, problem, data, *numbers
            )
            losses.append(loss)
        mean_loss = float(np.mean(jax.device_get(losses) or 0))
        return params.updated(jax.device_get(free)), state, mean_loss

    def validate(self, params: Parameters) -> Validation:
        """Predict the held-out documents from topics that leave them out."""
        fit = self.as_fit(params, self.start.without_fold[HELD_OUT])
        return validate(self.model, fit, self._folds[HELD_OUT])

    def as_fit(self, params: Parameters, word_counts: np.ndarray) -> Fit:
        """The fit that `params` make of these counts."""
        topics = word_counts + np.exp(params.log_smoothing)
        topics = topics if params.topic_shift is None else topics * np.exp(params.topic_shift)
        log_weights = objective.log_word_weights(params, self.problem.rarity, slice(None))
        head, found = self.model.head_part, params.calibration(np)
        return Fit(
            topics=(topics / topics.sum(axis=0, dtype=np.float64).astype(np.float32)).T,
            doc_topic_prior=np.exp(params.log_prior),
            head_params=jax.device_get(_constrain(head, params.head)) if head else {},
            class_prior=self.start.class_prior,
            class_topics=self.start.class_topics,
            damping=float(params.damping),
            word_weights=np.exp(log_weights) if log_weights.any() else None,
            n_steps=self.problem.structure.n_steps,
            calibration=replace(
                found, scale=float(found.scale), length_power=float(found.length_power)
            ),
            empty_logits=self._empty_logits,
        )

    def _batches(
        self, rng: np.random.Generator, with_held_out: bool
    ) -> Iterator[tuple[int, Batch]]:
        """Endless batches, each from one fold, taking the folds in turn."""
        first = HELD_OUT if with_held_out else HELD_OUT + 1
        passes: dict[int, Iterator[Batch]] = {
            fold: iter(()) for fold in range(first, len(self._folds)) if len(self._folds[fold])
        }
        while passes:
            for fold, batches in passes.items():
                if (batch := next(batches, None)) is None:
                    passes[fold] = minibatches(self._folds[fold], rng, self.settings.n_rows)
                    batch = next(passes[fold])
                yield fold, batch

    def _first_head(self, corpus: Corpus, rows: np.ndarray) -> tuple[Any, np.ndarray | None]:
        """The head's unconstrained start, and an empty document's logits if not log p(y)."""
        if (head := self.model.head_part) is None:
            return {}, None
        assignment = mean_assignment(self.start.topic_counts[rows])
        targets = corpus.labels[rows], corpus.weights[rows]
        params = head.initial(np.random.default_rng(self._seed), assignment, targets[0])
        if head.starts_fitted:
            return params, None
        empty = None
        if Need.ANY_RESPONSE in self.model.needs:
            uniform = np.full_like(assignment, 1 / head.n_topics)
            params = fit_head(head, params, uniform, *targets, 30)
            empty = head.on_host(params, uniform[:1])[0]
        params = fit_head(head, params, assignment, *targets, 30)
        return jax.device_get(_unconstrain(head, params)), empty


_constrain = jax.jit(HeadFunction.constrain, static_argnums=0)
_unconstrain = jax.jit(HeadFunction.unconstrain, static_argnums=0)
