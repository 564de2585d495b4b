"""Training for prediction (after Hughes et al. 2018), tuned on documents that it holds out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from jax import Array

from topyro.corpus.copies import fingerprints
from topyro.corpus.documents import Corpus
from topyro.corpus.splitting import hold_out_by_content
from topyro.inference import runtime
from topyro.inference.calibration import HELD_OUT_SHARE, Validation
from topyro.inference.estimation import read_sample
from topyro.inference.pairings import Method
from topyro.inference.prediction import compile_prediction
from topyro.inference.prediction_constrained import objective
from topyro.inference.prediction_constrained.cross_fitting import (
    HELD_OUT,
    N_FOLDS,
    cross_fit,
    deal_folds,
    first_counts,
    guess_labels,
)
from topyro.inference.prediction_constrained.objective import Parameters
from topyro.inference.prediction_constrained.optimiser import Controls, Schedule
from topyro.inference.prediction_constrained.training import Stage, Trainer
from topyro.inference.results import Fit
from topyro.inference.runtime.loop import History, iterate
from topyro.models.interface import Model, Need
from topyro.models.options import check_choice, check_number, check_whole

# The label weights that are tried in turn, as multiples of the mean document length.
_LABEL_WEIGHTS = (0.5, 1.0, 2.0)
# The most that moving the topics may cost the words, in nats a token, unless label_weight is given.
MAX_WORD_LOSS = 0.03
_TOPIC_DROPOUT = 0.5
# With no more topics than this for each class, classes may do better to share them all.
_FEW_TOPICS = 2
# More documents than this would sharpen findings little, and swell the saved model.
MAX_SAMPLE = 10_000
_JOINING_PASSES = 3
# The last round has more to learn than the others: over a third of the documents are new to it.
_LAST_ROUND = 1.5
_TUNED_BY = {
    "topic_word_prior": "log_smoothing",
    "doc_topic_prior": "log_prior",
    "damping": "damping",
}


class _Candidate(NamedTuple):
    """Parameters, how they do on the held-out documents, and how they were reached."""

    params: Parameters
    validation: Validation
    history: History
    chosen: dict[str, Any]
    stages: tuple[Stage, ...] = ()


@dataclass(frozen=True, kw_only=True)
class PredictionConstrained(Method):
    """Trains through the label-free E-step that prediction uses. The default of both models.

    1. EM fits topics with each class confined to topics of its own and the shared ones.
    2. With those topics fixed, gradient steps fit how a document is read: the head, the priors,
       the damping and the weight of each word. Each document meets topics that leave it out.
    3. The topics themselves move, against the word likelihood, under a rising label weight.

    A fifth of the documents is set aside before all that, and findings are estimated on them. Of
    the rest, a fifth is held out of the gradient steps, to decide which stages are kept and to
    calibrate the probabilities. Both then join the topics' counts and a last round of steps.

    Attributes:
        n_start_passes: The most passes of stage 1, which stops when the topics have settled.
        n_start_steps: The mean-field iterations for each document in those passes.
        n_reading_rounds: The rounds of stage 2. With 0, only the damping is chosen.
        max_topic_rounds: The most rounds of stage 3.
        round_size: The minibatches in a round. A corpus too large to be seen whole gets more.
        n_steps: The mean-field iterations with which LogisticLDA reads a document.
        dropout: The share of a document's distinct words that stage 2 hides, and predicts.
        weigh_words: Learn how much each word counts. A weight favours no class.
        start: "classes" or "random", as in `VariationalEM`. "auto" tries both for few topics.
        seeding: "nmf" starts the topics from the data, so that refits agree. "noise" does not.
        estimation_share: The share of the labelled documents that is set aside for findings. With
            0 there are none, and `interpret.effects` needs new documents.
    """

    serves = frozenset({Need.HEAD, Need.ANY_RESPONSE, Need.FIXED_T})

    n_start_passes: int = 20
    n_start_steps: int = 10
    n_reading_rounds: int = 4
    max_topic_rounds: int = 3
    round_size: int = 50
    n_steps: int = 4
    dropout: float = 0.3
    weigh_words: bool = True
    start: str = "auto"
    seeding: str = "nmf"
    estimation_share: float = 0.2

    def __post_init__(self) -> None:
        for name in ("n_start_passes", "n_reading_rounds", "max_topic_rounds"):
            check_whole(name, getattr(self, name), 0)
        for name in ("n_start_steps", "round_size", "n_steps"):
            check_whole(name, getattr(self, name))
        check_number("dropout", self.dropout, high=0.9, allow_low=True)
        check_choice("weigh_words", self.weigh_words, (True, False))
        check_choice("start", self.start, ("auto", "classes", "random"))
        check_choice("seeding", self.seeding, ("nmf", "noise"))
        check_number("estimation_share", self.estimation_share, high=0.5, allow_low=True)

    def fit(self, key: Array, model: Model, corpus: Corpus) -> Fit:
        """Fit `model` to `corpus`."""
        self.check(model)
        strata = np.where(corpus.lengths > 0, corpus.strata, -1)
        aside = hold_out_by_content(
            fingerprints(corpus.counts), strata, self.estimation_share, MAX_SAMPLE, corpus.groups
        )
        trainer, found = self._discover(runtime.host_rng(key), model, corpus.take(~aside))
        sample, history = None, found.history
        if aside.any():
            sample = read_sample(model, _as_fit(trainer, found), corpus, aside)
            history = history + self._count_in(trainer, corpus, aside)
        params, last = self._include_held_out(trainer, found)
        fit = _as_fit(trainer, found._replace(params=params))
        return replace(fit, history=history + last, sample=sample)

    def _discover(
        self, rng: np.random.Generator, model: Model, corpus: Corpus
    ) -> tuple[Trainer, _Candidate]:
        """The three stages."""
        has_steps = self.n_reading_rounds + self.max_topic_rounds > 0
        share = min(HELD_OUT_SHARE, MAX_SAMPLE / max(int(corpus.labelled.sum()), 1))
        folds = deal_folds(rng, corpus, N_FOLDS - 1 if has_steps else 2, share)
        history: History = []
        best = None
        for name, documents, usage in self._starts(rng, model, corpus, folds):
            trainer = Trainer(int(rng.integers(2**31)), model, documents, folds, self.n_steps)
            if self.n_reading_rounds:
                trainer.compile_ahead(self._reading_stage(trainer))
            prediction = runtime.in_background(partial(compile_prediction, model))
            if self.max_topic_rounds and best is None:
                trainer.compile_ahead(self._topic_stage(trainer, 1.0))
            counts, passes, n_left = first_counts(rng, model, documents, usage, self)
            start = cross_fit(model, documents, folds, usage, counts, n_left, self.n_start_steps)
            trainer.begin(start)
            prediction.result()
            found = self._fit_reading(trainer)
            history += passes + start.history + found.history
            if best is None or found.validation.z_score(best[1].validation) > 1:
                best = trainer, found._replace(chosen=found.chosen | {"start": name})
        assert best is not None
        found = self._fit_topics(*best, np.average(corpus.lengths, weights=corpus.weights))
        return best[0], found._replace(history=history + found.history)

    def _count_in(self, trainer: Trainer, corpus: Corpus, aside: np.ndarray) -> History:
        """Add the documents that were set aside, as one more fold. The topics keep their places."""
        labels, weights = corpus.labels.copy(), corpus.weights.copy()
        folds = np.full(len(corpus), N_FOLDS - 1)
        labels[~aside], weights[~aside] = trainer.corpus.labels, trainer.corpus.weights
        folds[~aside] = trainer.folds
        corpus, old = replace(corpus, labels=labels, weights=weights), trainer.start
        n_passes = min(self.n_start_passes // 4, round(_JOINING_PASSES * aside.mean() / 0.2))
        given = old.usage, old.word_counts, n_passes, self.n_start_steps
        trainer.use(corpus, folds)
        trainer.start = cross_fit(trainer.model, corpus, folds, *given, "joining")
        return trainer.start.history

    def _starts(
        self, rng: np.random.Generator, model: Model, corpus: Corpus, folds: np.ndarray
    ) -> Iterator[tuple[str, Corpus, np.ndarray]]:
        """A name, the documents and each class's topics, for each start, the likeliest first."""
        usage = model.starting_usage(corpus.sum_by_class(corpus.lengths))
        few = model.n_topics <= _FEW_TOPICS * model.n_classes and not usage.all()
        try_random = self.start == "random" or (self.start == "auto" and few)
        try_random &= not model.words_need_class
        if self.start != "random" or not try_random:
            if not corpus.labelled.all() and Need.ANY_RESPONSE not in model.needs:
                yield "guessed labels", guess_labels(rng, corpus, folds == HELD_OUT), usage
            # A document without a label is left out by its weight, so that the folds still hold.
            labels = corpus.labels.copy()
            labels[~corpus.labelled] = 0
            weights = corpus.weights * corpus.labelled
            yield "classes", replace(corpus, weights=weights, labels=labels), usage
        if try_random:
            yield "random", corpus, np.ones_like(usage)

    def _round_size(self, trainer: Trainer) -> int:
        """Enough steps that the reading stage sees every document."""
        return max(self.round_size, -(-len(trainer.batches) // (self.n_reading_rounds or 1)))

    def _reading_stage(self, trainer: Trainer) -> Stage:
        names = [name for setting, name in _TUNED_BY.items() if setting in trainer.model.tunable]
        names += ["rarity_weight", "word_offsets"] if self.weigh_words else []
        names += ["log_scale", "length_power", "class_offsets", "head"]
        schedule = Schedule(1.0, self.n_reading_rounds * self._round_size(trainer), 0.5)
        controls = Controls(schedule, self.dropout, trainer.settings.completion_weight)
        return Stage(objective.reading_loss, tuple(names), controls)

    def _topic_stage(self, trainer: Trainer, word_weight: float) -> Stage:
        schedule = Schedule(1.0, self._round_size(trainer), 1.0)
        controls = Controls(schedule, _TOPIC_DROPOUT, word_weight)
        return Stage(objective.topic_loss, ("topic_shift",), controls)

    def _fit_reading(self, trainer: Trainer) -> _Candidate:
        params, tunable = trainer.initial_parameters(), trainer.model.tunable
        options = [params]
        if "doc_topic_prior" in tunable and self.n_reading_rounds:
            # A flat prior lets each word of a short text speak, as naive Bayes does.
            options.append(params._replace(log_prior=np.zeros_like(params.log_prior)))
        if "damping" in tunable and not self.n_reading_rounds:
            options += [params._replace(damping=np.float32(damping)) for damping in (0, 1)]
        tried = [
            _Candidate(p, trainer.validate(p), [], {"reading_refined": False}) for p in options
        ]
        plain = min(tried, key=lambda candidate: candidate.validation.losses.sum())
        params = plain.params
        if self.n_reading_rounds == 0:
            return plain
        stage, size = self._reading_stage(trainer), self._round_size(trainer)

        def one_round(state: tuple, number: int) -> tuple[tuple, dict[str, float]]:
            params, memory, loss = trainer.train(stage, state[0], state[1], size, (0, number))
            return (params, memory), {"label_loss": loss} | trainer.validate(params).record

        (params, _), history, _ = iterate(
            one_round,
            (params, trainer.initial_state(stage, params)),
            max_iter=self.n_reading_rounds,
            stage="reading",
        )
        validation = trainer.validate(params)
        if plain.validation.z_score(validation) > 1:
            return plain._replace(history=history)
        return _Candidate(params, validation, history, {"reading_refined": True}, (stage,))

    def _fit_topics(self, trainer: Trainer, read: _Candidate, mean_length: float) -> _Candidate:
        model = trainer.model
        weights, limit = mean_length * np.array(_LABEL_WEIGHTS), MAX_WORD_LOSS
        chosen = read.chosen | {"label_weight": 0.0, "label_weight_kept": 0.0}
        if "label_weight" not in model.tunable:
            given = mean_length if model.label_weight == "length" else model.label_weight
            weights, limit, chosen["label_weight"] = np.array([given]), np.inf, model.label_weight
        chosen["word_loss_limit"] = limit
        unmoved = read._replace(history=[], chosen=chosen)
        if self.max_topic_rounds == 0 or not weights.any() or not len(read.validation.losses):
            return unmoved

        def stage(weight: float) -> Stage:
            return self._topic_stage(trainer, mean_length / weight)

        def one_round(state: tuple, number: int) -> tuple[tuple, dict[str, float]]:
            before, memory, losses = state
            weight = weights[min(number, len(weights) - 1)]
            params, memory, loss = trainer.train(
                stage(weight), before, memory, self._round_size(trainer), (1, number)
            )
            validation = trainer.validate(params)
            cost = trainer.word_loss(params)
            better = validation.z_score(validation._replace(losses=losses)) > 0 and cost <= limit
            record = {"label_loss": loss, "word_loss": cost, "label_weight": weight, "kept": better}
            state = (params, memory, validation.losses) if better else (before, memory, losses)
            return state, record | validation.record

        params = read.params._replace(topic_shift=np.zeros_like(trainer.start.without_fold[0]))
        (params, _, _), history, _ = iterate(
            one_round,
            (params, trainer.initial_state(stage(1), params), read.validation.losses),
            max_iter=self.max_topic_rounds,
            stage="topics",
            done=lambda history: not history[-1]["kept"],
        )
        if not (kept := [record["label_weight"] for record in history if record["kept"]]):
            return unmoved._replace(history=history)
        chosen["label_weight_kept"] = kept[-1]
        if "label_weight" in model.tunable:
            chosen["label_weight"] = kept[-1]
        stages = (*read.stages, stage(kept[-1]))
        return _Candidate(params, trainer.validate(params), history, chosen, stages)

    def _include_held_out(self, trainer: Trainer, found: _Candidate) -> tuple[Parameters, History]:
        """Repeat each stage that was kept, for a round, on all the documents."""
        size = int(self._round_size(trainer) * _LAST_ROUND)

        def one_round(params: Parameters, number: int) -> tuple[Parameters, dict[str, float]]:
            stage = found.stages[number]
            controls = stage.controls._replace(
                schedule=Schedule(1.0, size, 1.0), dropout=self.dropout
            )
            stage = stage._replace(controls=controls, with_held_out=True)
            state = trainer.initial_state(stage, params)
            params, _, loss = trainer.train(stage, params, state, size, (2, number))
            return params, {"label_loss": loss}

        return iterate(one_round, found.params, max_iter=len(found.stages), stage="all documents")[
            :2
        ]


def _as_fit(trainer: Trainer, found: _Candidate) -> Fit:
    """The calibrated fit that `found` makes of all the trainer's documents."""
    fit = trainer.as_fit(found.params, trainer.start.word_counts)
    chosen = found.chosen | found.validation.record
    chosen |= {
        "damping": fit.damping,
        "topic_word_prior": np.exp(found.params.log_smoothing),
        "doc_topic_prior": fit.doc_topic_prior.mean(),
    }
    return replace(
        fit,
        calibration=replace(found.validation.calibration, offsets=fit.calibration.offsets),
        chosen={k: v if isinstance(v, str | bool) else float(v) for k, v in chosen.items()},
    )
