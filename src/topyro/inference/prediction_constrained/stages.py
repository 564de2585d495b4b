"""The stages of gradient steps, each kept only if the validation documents bear it out."""

from typing import Any, NamedTuple

import numpy as np

from topyro.inference.calibration import Validation
from topyro.inference.prediction_constrained import objective, passages
from topyro.inference.prediction_constrained.optimiser import Controls, Schedule, initial_state
from topyro.inference.prediction_constrained.trainer import Stage, Trainer
from topyro.inference.runtime.loop import History, iterate
from topyro.models.parts.part import Parameters

# The label weights that are tried in turn, as multiples of the mean document length.
_LABEL_WEIGHTS = (0.5, 1.0, 2.0)
# The most that moving the topics may cost the words, in nats a token, unless label_weight is given.
MAX_WORD_LOSS = 0.03
_TOPIC_DROPOUT = 0.5
# In nats a document.
_HARMLESS = 0.02
# The last round has more to learn than the others: over a third of the documents are new to it.
LAST_ROUND = 1.5
# Rounds of steps on a learned T, and the passes of EM that refit the topics after each.
TRANSFORM_ROUNDS, REFIT_PASSES = 2, 2
_TUNED_BY = {"doc_topic_prior": "log_prior", "damping": "damping"}
_SMOOTHING_STEP, _SMOOTHING_STEPS = 3.0, 2
# A stage ends with the round that lowers the validation loss by fewer standard errors than this.
_LEAST_GAIN = 1.0


class Candidate(NamedTuple):
    """Parameters, how they do on the validation documents, and the stages that led to them."""

    params: Parameters
    validation: Validation
    history: History
    chosen: dict[str, Any]
    stages: tuple[Stage, ...] = ()


class Stages(NamedTuple):
    """The stages of one trainer, with the options of `PredictionConstrained` that they take."""

    trainer: Trainer
    n_reading_rounds: int
    max_topic_rounds: int
    fewest_steps: int
    dropout: float
    weigh_words: bool

    @property
    def round_size(self) -> int:
        """Enough steps that the reading stage sees every document."""
        return max(
            self.fewest_steps, -(-self.trainer.steps_in_a_pass // (self.n_reading_rounds or 1))
        )

    @property
    def enough_accuracy(self) -> float | None:
        """The validation accuracy that leaves stage 3 too little to gain, if any does."""
        model = self.trainer.model
        return model.outcome.tuning.enough_accuracy if "label_weight" in model.tunable else None

    def reading(self) -> Stage:
        """Stage 2."""
        names = [
            name for setting, name in _TUNED_BY.items() if setting in self.trainer.model.tunable
        ]
        names += ["rarity_weight", "word_offsets"] if self.weigh_words else []
        names += ["log_scale", "length_power", "class_offsets", "head", *passages.MOVED]
        schedule = Schedule(1.0, self.round_size, 0.5)
        controls = Controls(
            schedule, self.dropout, self.trainer.model.outcome.tuning.completion_weight
        )
        return Stage(objective.reading_loss, tuple(names), controls)

    def topics(self, word_weight: float) -> Stage:
        """Stage 3, with this c."""
        schedule = Schedule(1.0, self.round_size, 1.0)
        controls = Controls(schedule, _TOPIC_DROPOUT, word_weight)
        return Stage(objective.topic_loss, ("topic_shift",), controls)

    def fit_reading(self) -> Candidate:
        """Fit how documents are read. Passages keep a weight if the validation bears it out."""
        found, prior = self._fit_reading(), self.trainer.model.passage_prior
        if prior is None:
            return found
        params = passages.switched_off(found.params)
        without = self.trainer.validate(params)
        # Vectors that agree with the words stay unless they do harm. Others must clearly help.
        lead = found.validation.z_score(without)
        cost = (found.validation.losses - without.losses).sum() / max(len(without.losses), 1)
        if lead > 2 or (prior.count and (lead > -1 or cost < _HARMLESS)):
            return found
        return found._replace(params=params, validation=without)

    def _fit_reading(self) -> Candidate:
        """From the best of a few plain readings."""
        params, tunable = self.trainer.initial_parameters(), self.trainer.model.tunable
        options = [params]
        if "doc_topic_prior" in tunable and self.n_reading_rounds:
            # A flat prior lets each word of a short text speak, as naive Bayes does.
            flat = np.zeros_like(params.proportions["log_prior"])
            options.append(params.setting(proportions={"log_prior": flat}))
        if "damping" in tunable and not self.n_reading_rounds:
            options += [
                params.setting(emissions={"damping": np.float32(damping)}) for damping in (0, 1)
            ]
        tried = [
            Candidate(p, self.trainer.validate(p), [], {"reading_refined": False}) for p in options
        ]
        plain = min(tried, key=lambda candidate: candidate.validation.losses.sum())
        if self.n_reading_rounds == 0:
            return plain
        plain = self._smoothed(plain)
        stage, size, has_say = self.reading(), self.round_size, len(plain.validation.losses) > 1
        patience = self.trainer.model.outcome.tuning.patience

        def one_round(state: tuple, number: int) -> tuple[tuple, dict[str, float]]:
            params, memory, loss = self.trainer.train(stage, state[0], state[1], size, (0, number))
            validation = self.trainer.validate(params)
            gain = validation.z_score(validation._replace(losses=state[2]))
            record = {"label_loss": loss, "gain": gain} | validation.record
            return (params, memory, validation.losses), record

        def has_learnt(history: History) -> bool:
            gains = [record["gain"] for record in history[-patience:]]
            # Adam's first steps can overshoot. Without documents to validate on, nothing can tell.
            return has_say and len(history) > 1 and max(gains) < _LEAST_GAIN

        (params, *_), history, _ = iterate(
            one_round,
            (plain.params, initial_state(stage.split(plain.params)[0]), plain.validation.losses),
            max_iter=self.n_reading_rounds,
            stage="reading",
            done=has_learnt,
            share=0.65,
        )
        validation = self.trainer.validate(params)
        if plain.validation.z_score(validation) > 1:
            return plain._replace(history=history)
        return Candidate(params, validation, history, {"reading_refined": True}, (stage,))

    def _smoothed(self, found: Candidate) -> Candidate:
        """With beta a few steps up or down, while each lowers the validation loss.

        Its gradient would pass through the topics of every entry, and double the cost of a step.
        """
        first = found
        for factor in (1 / _SMOOTHING_STEP, _SMOOTHING_STEP):
            for _ in range(_SMOOTHING_STEPS * ("topic_word_prior" in self.trainer.model.tunable)):
                smoothing = np.float32(found.params.emissions["smoothing"] * factor)
                params = found.params.setting(emissions={"smoothing": smoothing})
                if (validation := self.trainer.validate(params)).z_score(found.validation) <= 0:
                    break
                found = found._replace(params=params, validation=validation)
            if found is not first:
                break
        return found

    def fit_transform(self, read: Candidate) -> Candidate:
        """Move the assignment's values, if it has any, and refit the topics in turn.

        A round that clearly does harm is undone.
        """
        trainer, found = self.trainer, read._replace(history=[])
        controls = self.reading().controls
        stage = Stage(objective.reading_loss, ("transform", "log_scale", "class_offsets"), controls)
        for number in range(TRANSFORM_ROUNDS if read.params.assignment else 0):
            start, state = trainer.start, initial_state(stage.split(found.params)[0])
            params, _, loss = trainer.train(
                stage, found.params, state, self.round_size, (3, number)
            )
            passes = trainer.recount(params, REFIT_PASSES, "refit")
            validation = trainer.validate(params)
            kept = found.validation.z_score(validation) <= 1
            record = {"stage": "transform", "iteration": number, "label_loss": loss, "kept": kept}
            found.history.extend([*passes, record | validation.record])
            if not kept:
                trainer.start = start
                break
            found = found._replace(params=params, validation=validation)
        return found

    def fit_topics(self, read: Candidate, mean_length: float) -> Candidate:
        """Shift the topics, round by round, until a round does not help or costs too much."""
        model = self.trainer.model
        weights, limit = mean_length * np.array(_LABEL_WEIGHTS), MAX_WORD_LOSS
        chosen = read.chosen | {"label_weight": 0.0, "label_weight_kept": 0.0}
        if "label_weight" not in model.tunable:
            given = mean_length if model.label_weight == "length" else model.label_weight
            weights, limit, chosen["label_weight"] = np.array([given]), np.inf, model.label_weight
        chosen["word_loss_limit"] = limit
        unmoved = read._replace(history=[], chosen=chosen)
        if self.max_topic_rounds == 0 or not weights.any() or not len(read.validation.losses):
            return unmoved
        enough = self.enough_accuracy
        if enough is not None and read.validation.record["validation_accuracy"] >= enough:
            return unmoved

        def stage(weight: float) -> Stage:
            return self.topics(mean_length / weight)

        def one_round(state: tuple, number: int) -> tuple[tuple, dict[str, float]]:
            before, memory, losses = state
            weight = weights[min(number, len(weights) - 1)]
            params, memory, loss = self.trainer.train(
                stage(weight), before, memory, self.round_size, (1, number)
            )
            validation = self.trainer.validate(params)
            cost = self.trainer.word_loss(params)
            gain = validation.z_score(validation._replace(losses=losses))
            better = gain > 0 and cost <= limit
            record = {"label_loss": loss, "gain": gain, "word_loss": cost}
            record |= {"label_weight": weight, "kept": better}
            state = (params, memory, validation.losses) if better else (before, memory, losses)
            return state, record | validation.record

        params = self.trainer.unshifted(read.params)
        (params, _, _), history, _ = iterate(
            one_round,
            (params, initial_state(stage(1).split(params)[0]), read.validation.losses),
            max_iter=self.max_topic_rounds,
            stage="topics",
            done=lambda history: not history[-1]["kept"] or history[-1]["gain"] < _LEAST_GAIN,
        )
        if not (kept := [record["label_weight"] for record in history if record["kept"]]):
            return unmoved._replace(history=history)
        chosen["label_weight_kept"] = kept[-1]
        if "label_weight" in model.tunable:
            chosen["label_weight"] = kept[-1]
        stages = (*read.stages, stage(kept[-1]))
        return Candidate(params, self.trainer.validate(params), history, chosen, stages)

    def on_all_documents(self, found: Candidate) -> tuple[Parameters, History]:
        """Repeat each stage that was kept, for a round, on all the documents."""
        size = int(self.round_size * LAST_ROUND)

        def one_round(params: Parameters, number: int) -> tuple[Parameters, dict[str, float]]:
            stage = found.stages[number]
            controls = stage.controls._replace(
                schedule=Schedule(1.0, size, 1.0), dropout=self.dropout
            )
            stage = stage._replace(controls=controls, with_validation=True)
            state = initial_state(stage.split(params)[0])
            params, _, loss = self.trainer.train(stage, params, state, size, (2, number))
            return params, {"label_loss": loss}

        return iterate(one_round, found.params, max_iter=len(found.stages), stage="all documents")[
            :2
        ]
