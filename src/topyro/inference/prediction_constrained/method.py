"""Training for prediction (after Hughes et al. 2018), tuned on documents that it holds out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from jax import Array

from topyro.corpus.documents import Corpus
from topyro.corpus.tiles import rows_per_slot
from topyro.inference import runtime
from topyro.inference.calibration import Scored
from topyro.inference.completing import completed
from topyro.inference.method import VALIDATION, VALIDATION_SHARE, Method, Run, Split
from topyro.inference.prediction import compile_prediction
from topyro.inference.prediction_constrained.cross_fitting import (
    N_FOLDS,
    cross_fit,
    first_counts,
    starting_steps,
)
from topyro.inference.prediction_constrained.stages import Candidate, Stages
from topyro.inference.prediction_constrained.trainer import Trainer
from topyro.inference.results import Fit
from topyro.inference.runtime.loop import History
from topyro.inference.runtime.workers import Devices, Threads, Workers, check_agreement
from topyro.inference.self_training import guess_labels
from topyro.models.model import Model
from topyro.models.options import check_choice, check_number, check_whole
from topyro.models.parts.part import Operation
from topyro.models.transforms import moved_share

# With no more topics than this for each class, classes may do better to share them all.
_FEW_TOPICS = 2
# Passes of EM that take in the documents set aside, for each share of the corpus that they are.
_JOINING_PASSES = 12
_FEWEST_TO_CALIBRATE = 30
_SHORT_READING = 1
# The head was trained on the other folds, so their scores flatter it.
_TRUST_IN_SEEN = 0.3


@dataclass(frozen=True, kw_only=True)
class PredictionConstrained(Method):
    """Trains through the label-free E-step that prediction uses. The default of both models.

    1. EM fits topics with each class confined to topics of its own and the shared ones.
    2. With those topics fixed, gradient steps fit how a document is read: the head, the priors,
       the damping and the weight of each word. Each document meets topics that leave it out.
       A learned T then takes rounds of its own, with the topics refitted after each.
    3. The topics themselves move, against the word likelihood, under a rising label weight.
       A head that gets 95% of the classes right skips this, unless there is a `label_weight`.

    A fifth of the documents is held out of the gradient steps, to decide which stages are kept.
    They, and any that the estimator set aside, then join the topics' counts and a last round.

    Attributes:
        n_start_passes: The most passes of stage 1, which stops when the topics have settled.
        n_start_steps: The mean-field iterations for each document in those passes. None is 5
            under a head that scores classes, and else 10.
        n_reading_rounds: The most rounds of stage 2. With 0, only the damping is chosen.
        max_topic_rounds: The most rounds of stage 3.
        round_size: The minibatches in a round. A corpus too large to be seen whole gets more.
        n_steps: The mean-field iterations with which LogisticLDA reads a document.
        dropout: The share of a document's distinct words that stage 2 hides, and predicts.
        weigh_words: Learn how much each word counts. A weight favours no class.
        start: "classes" or "random", as in `VariationalEM`. "auto" starts from the themes.
        seeding: "nmf" starts the topics from the data, so that refits agree. "noise" does not.
        estimation_share: What the estimator's argument of this name stands for when it is "auto".
            The default falls for a large or a tiny corpus.
        sharded: Spread the documents over all of `jax.devices()`, as `VariationalEM` does.
    """

    operation = Operation.DESCEND
    refit_share = 0.2
    validates = True
    self_trains = True

    n_start_passes: int = 20
    n_start_steps: int | None = None
    n_reading_rounds: int = 4
    max_topic_rounds: int = 3
    round_size: int = 50
    n_steps: int = 4
    dropout: float = 0.3
    weigh_words: bool = True
    start: str = "auto"
    seeding: str = "nmf"
    estimation_share: float = 0.7
    sharded: bool = False

    def __post_init__(self) -> None:
        for name in ("n_start_passes", "n_reading_rounds", "max_topic_rounds"):
            check_whole(name, getattr(self, name), 0)
        for name in ("round_size", "n_steps"):
            check_whole(name, getattr(self, name))
        if self.n_start_steps is not None:
            check_whole("n_start_steps", self.n_start_steps)
        check_number("dropout", self.dropout, high=0.9, allow_low=True)
        check_choice("weigh_words", self.weigh_words, (True, False))
        check_choice("start", self.start, ("auto", "classes", "random"))
        check_choice("sharded", self.sharded, (True, False))
        check_choice("seeding", self.seeding, ("nmf", "noise"))
        check_number("estimation_share", self.estimation_share, high=0.8, allow_low=True)

    def check(self, model: Model) -> None:
        """Also refuse two starts at once."""
        super().check(model)
        if self.start == "random" and model.topic_prior.start is not None:
            raise ValueError('init and start="random" are two starts. Leave one out.')

    @property
    def starts_from_themes(self) -> bool:
        return self.start == "auto" and self.seeding == "nmf"

    @property
    def n_folds(self) -> int:
        return N_FOLDS - 1 if self.n_reading_rounds + self.max_topic_rounds else 2

    def workers(self, corpus: Corpus) -> Workers:
        return Devices() if self.sharded else Threads(rows_per_slot(corpus))

    def shortened(self) -> Method:
        rounds = min(self.n_reading_rounds, _SHORT_READING)
        return replace(
            self, n_reading_rounds=rounds, max_topic_rounds=min(self.max_topic_rounds, 1)
        )

    def fit(self, key: Array, model: Model, corpus: Corpus) -> Fit:
        """Fit `model` to `corpus`, with nothing set aside."""
        self.check(model)
        split = Split.of(key, corpus, self.workers(corpus), self.n_folds, VALIDATION_SHARE)
        return self.begin(key, model, split).refit(corpus, np.zeros(len(corpus), bool))

    def begin(self, key: Array, model: Model, split: Split) -> Run:
        """The three stages."""
        check_agreement(split.workers, model)
        workers, rng = split.workers, np.random.default_rng([split.seed, split.workers.rank, 1])
        options = self.n_reading_rounds, self.max_topic_rounds, self.round_size, self.dropout
        history: History = []
        best = None
        # EM would only let function words pull at topics that are fitted already.
        n_passes = 0 if split.start_is_fitted else self.n_start_passes
        n_start_steps = self.n_start_steps or model.outcome.tuning.n_start_steps
        for name, documents, allowed in self._starts(model, split):
            trainer = Trainer(model, replace(split, corpus=documents), self.n_steps, n_start_steps)
            stages = Stages(trainer, *options, self.weigh_words)
            if self.n_reading_rounds:
                trainer.compile_ahead(stages.reading())
            prediction = runtime.in_background(partial(compile_prediction, model))
            if self.max_topic_rounds and stages.enough_accuracy is None:
                trainer.compile_ahead(stages.topics(1.0))
            steps = starting_steps(model, documents, workers, n_start_steps)
            counts, passes, n_left = first_counts(rng, steps, allowed, self.seeding, n_passes)
            trainer.begin(cross_fit(steps, split.folds, allowed, counts, n_left))
            prediction.result()
            found = stages.fit_reading()
            history += passes + trainer.start.history + found.history
            if best is None or found.validation.z_score(best[1].validation) > 1:
                best = stages, found._replace(chosen=found.chosen | {"start": name})
        assert best is not None
        stages, found = best
        found = stages.fit_transform(found)
        history += found.history
        corpus = split.corpus
        n_tokens, n_documents = workers.total(np.array([corpus.n_tokens, corpus.weights.sum()]))
        found = stages.fit_topics(found, n_tokens / n_documents)
        return _Run(self, stages, found._replace(history=history + found.history), n_passes)

    def _starts(self, model: Model, split: Split) -> Iterator[tuple[str, Corpus, np.ndarray]]:
        """A name, the documents and each class's topics, for each start, the likeliest first."""
        corpus, total = split.corpus, split.workers.total
        allowed = model.allowed_topics(total(corpus.sum_by_class(corpus.lengths)))
        if split.start_is_fitted:
            yield "themes", corpus, allowed
            return
        few = model.n_topics <= _FEW_TOPICS * model.n_classes and not allowed.all()
        wanted = self.start == "random" or (self.start == "auto" and few)
        others = []
        if wanted and model.topic_prior.start is None:
            others = model.assignment.open_starts(allowed)
        if self.start != "random" or not others:
            if total(model.outcome.guessable(corpus).sum()):
                guessed = guess_labels(corpus, split.folds == VALIDATION, model.passage_prior)
                yield "guessed labels", guessed, allowed
                if total((split.folds == VALIDATION).sum()) < _FEWEST_TO_CALIBRATE:
                    # So few could not show that the unlabelled documents do harm.
                    return
            # A document without a label is left out by its weight, so that the folds still hold.
            labels = corpus.labels.copy()
            labels[~corpus.labelled] = 0
            weights = corpus.weights * corpus.labelled
            yield "classes", replace(corpus, weights=weights, labels=labels), allowed
        yield from (("random", corpus, each) for each in others)


class _Run(Run):
    """What the stages found, from which the refit goes on."""

    def __init__(
        self, options: PredictionConstrained, stages: Stages, found: Candidate, n_passes: int
    ) -> None:
        self._n_passes = n_passes
        self._options, self._stages, self._found = options, stages, found
        self.fit = self._as_fit(found)

    def cross_fitted(self, known: np.ndarray) -> list[Scored]:
        """The validation fold, and where that is tiny, others. The head has seen those."""
        scored: list[Scored] = []
        for fold in range(self._options.n_folds):
            if sum(len(each.weights) for each in scored) < _FEWEST_TO_CALIBRATE:
                trust = 1.0 if fold == VALIDATION else _TRUST_IN_SEEN
                found = self._stages.trainer.score(self._found.params, fold, known)
                scored += [each._replace(trust=trust * each.trust) for each in found]
        return scored

    def warm_started(self) -> Model:
        model, start = self._stages.trainer.model, self._stages.trainer.start
        known = replace(model.topic_prior, start=start.word_counts, allowed=start.allowed)
        return model.changed(topic_prior=known)

    def refit(self, corpus: Corpus, new: np.ndarray) -> Fit:
        """Add the new documents as one more fold. The topics keep their places."""
        trainer, found = self._stages.trainer, self._found
        history = list(found.history)
        n_new, n_labelled = trainer.workers.total(np.array([new.sum(), corpus.labelled.sum()]))
        if n_new:
            labels, weights = corpus.labels.copy(), corpus.weights.copy()
            folds = np.full(len(corpus), N_FOLDS - 1)
            labels[~new], weights[~new] = trainer.corpus.labels, trainer.corpus.weights
            folds[~new] = trainer.folds
            trainer.use(replace(corpus, labels=labels, weights=weights), folds)
            n_passes = round(_JOINING_PASSES * n_new / n_labelled)
            n_passes = min(self._n_passes // 4, n_passes)
            history += trainer.recount(found.params, n_passes, "joining")
        params, last = self._stages.on_all_documents(found)
        return self._as_fit(found._replace(params=params, history=history + last))

    def _as_fit(self, found: Candidate) -> Fit:
        """The fit that `found` makes of all the trainer's documents."""
        trainer = self._stages.trainer
        fit = trainer.as_fit(found.params)
        fit = completed(trainer.model, fit, trainer.corpus)
        chosen = found.chosen | found.validation.record
        chosen |= {
            "damping": fit.damping,
            "topic_word_prior": found.params.emissions["smoothing"],
            "doc_topic_prior": fit.doc_topic_prior.mean(),
        }
        for learned in fit.params.assignment.values():
            chosen["transform_moved"] = moved_share(
                trainer.model.assignment.initial_map.dense(), learned
            )
        return replace(
            fit,
            history=found.history,
            calibration=replace(found.validation.calibration, offsets=fit.calibration.offsets),
            chosen={k: v if isinstance(v, str | bool) else float(v) for k, v in chosen.items()},
        )
