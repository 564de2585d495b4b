"""Training for prediction (after Hughes et al. 2018), tuned on documents that it holds out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from jax import Array
from threadpoolctl import threadpool_limits

from topyro.corpus.documents import Corpus
from topyro.corpus.duplicates import fingerprints
from topyro.corpus.splitting import hold_out_by_content
from topyro.corpus.tiles import rows_per_slot
from topyro.evaluation.sample import read_sample
from topyro.inference import runtime
from topyro.inference.calibration import HELD_OUT_SHARE
from topyro.inference.pairings import STEERED, Method
from topyro.inference.prediction import compile_prediction
from topyro.inference.prediction_constrained.cross_fitting import (
    HELD_OUT,
    N_FOLDS,
    cross_fit,
    deal_folds,
    first_counts,
    guess_labels,
    starting_steps,
)
from topyro.inference.prediction_constrained.objective import Parameters
from topyro.inference.prediction_constrained.stages import Candidate, Stages
from topyro.inference.prediction_constrained.training import Trainer
from topyro.inference.records import TrainingRecord
from topyro.inference.results import Fit
from topyro.inference.runtime.loop import History
from topyro.inference.runtime.workers import Devices, Threads, Workers, check_agreement, gathered
from topyro.models.interface import Model, Need
from topyro.models.options import check_choice, check_number, check_whole
from topyro.models.transforms import moved_share

# More documents than this would sharpen findings or settings little, and swell the saved model.
_MAX_SAMPLE = 10_000
# With no more topics than this for each class, classes may do better to share them all.
_FEW_TOPICS = 2
# Passes of EM that take in the documents set aside, for each share of the corpus that they are.
_JOINING_PASSES = 12


@dataclass(frozen=True, kw_only=True)
class PredictionConstrained(Method):
    """Trains through the label-free E-step that prediction uses. The default of both models.

    1. EM fits topics with each class confined to topics of its own and the shared ones.
    2. With those topics fixed, gradient steps fit how a document is read: the head, the priors,
       the damping and the weight of each word. Each document meets topics that leave it out.
       A learned T then takes rounds of its own, with the topics refitted after each.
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
        sharded: Spread the documents over all of `jax.devices()`, as `VariationalEM` does.
    """

    serves = STEERED | {Need.HEAD, Need.ANY_RESPONSE, Need.FIXED_T, Need.LEARNED_T}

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
    sharded: bool = False

    def __post_init__(self) -> None:
        for name in ("n_start_passes", "n_reading_rounds", "max_topic_rounds"):
            check_whole(name, getattr(self, name), 0)
        for name in ("n_start_steps", "round_size", "n_steps"):
            check_whole(name, getattr(self, name))
        check_number("dropout", self.dropout, high=0.9, allow_low=True)
        check_choice("weigh_words", self.weigh_words, (True, False))
        check_choice("start", self.start, ("auto", "classes", "random"))
        check_choice("sharded", self.sharded, (True, False))
        check_choice("seeding", self.seeding, ("nmf", "noise"))
        check_number("estimation_share", self.estimation_share, high=0.5, allow_low=True)

    def check(self, model: Model) -> None:
        """Also refuse two starts at once."""
        super().check(model)
        if self.start == "random" and Need.START in model.needs:
            raise ValueError('init and start="random" are two starts. Leave one out.')

    def fit(self, key: Array, model: Model, corpus: Corpus) -> Fit:
        """Fit `model` to `corpus`."""
        self.check(model)
        # The products are small, and BLAS's idle threads spin on the cores that XLA needs.
        with threadpool_limits(1, "blas"):
            return self._fit(key, model, corpus)

    def _fit(self, key: Array, model: Model, corpus: Corpus) -> Fit:
        workers = Devices() if self.sharded else Threads(rows_per_slot(corpus))
        check_agreement(workers, model)
        seed = int(workers.first(runtime.host_rng(key).integers(2**31, dtype=np.int32)))
        strata = np.where(corpus.lengths > 0, corpus.strata, -1)
        if model.steering.shaped_start is not None:
            strata[model.steering.shaped_start] = -1
        most = _MAX_SAMPLE / max(workers.total((strata >= 0).sum()), 1)
        share = min(self.estimation_share, most)
        marks = fingerprints(corpus.counts)
        aside = hold_out_by_content(marks, strata, share, corpus.groups)
        stages, found = self._discover(seed, workers, model, corpus.take(~aside), most)
        trainer, sample, history = stages.trainer, None, found.history
        if len(unseen := gathered(workers, corpus.take(aside))):
            reader = _as_fit(trainer, found)
            sample = read_sample(model, reader, unseen, workers.joined(np.flatnonzero(aside)))
            history = history + self._count_in(trainer, found.params, corpus, aside, share)
        params, last = stages.include_held_out(found)
        fit = _as_fit(trainer, found._replace(params=params))
        # Each process must know the documents of the others, or it would take them for new ones.
        known = np.unique(workers.joined(marks))
        seen = TrainingRecord(fingerprints=known, n_copies=0, n_disagreeing=0)
        return replace(fit, history=history + last, sample=sample, seen=seen)

    def _discover(
        self, seed: int, workers: Workers, model: Model, corpus: Corpus, most_held_out: float
    ) -> tuple[Stages, Candidate]:
        """The three stages."""
        rng = np.random.default_rng([seed, workers.rank])
        n_folds = N_FOLDS - 1 if self.n_reading_rounds + self.max_topic_rounds else 2
        folds = deal_folds(rng, corpus, n_folds, min(HELD_OUT_SHARE, most_held_out))
        options = self.n_reading_rounds, self.max_topic_rounds, self.round_size, self.dropout
        history: History = []
        best = None
        for name, documents, usage in self._starts(rng, workers, model, corpus, folds):
            trainer = Trainer(seed, model, documents, folds, self.n_steps, workers)
            stages = Stages(trainer, *options, self.weigh_words)
            if self.n_reading_rounds:
                trainer.compile_ahead(stages.reading())
            prediction = runtime.in_background(partial(compile_prediction, model))
            if self.max_topic_rounds:
                trainer.compile_ahead(stages.topics(1.0))
            steps = starting_steps(model, documents, workers, self.n_start_steps)
            counts, passes, n_left = first_counts(
                rng, steps, usage, self.seeding, self.n_start_passes
            )
            trainer.begin(cross_fit(steps, folds, usage, counts, n_left))
            prediction.result()
            found = stages.fit_reading()
            history += passes + trainer.start.history + found.history
            if best is None or found.validation.z_score(best[1].validation) > 1:
                best = stages, found._replace(chosen=found.chosen | {"start": name})
        assert best is not None
        stages, found = best
        found = stages.fit_transform(found, self.n_start_steps)
        history += found.history
        n_tokens, n_documents = workers.total(np.array([corpus.n_tokens, corpus.weights.sum()]))
        found = stages.fit_topics(found, n_tokens / n_documents)
        return stages, found._replace(history=history + found.history)

    def _starts(
        self,
        rng: np.random.Generator,
        workers: Workers,
        model: Model,
        corpus: Corpus,
        folds: np.ndarray,
    ) -> Iterator[tuple[str, Corpus, np.ndarray]]:
        """A name, the documents and each class's topics, for each start, the likeliest first."""
        usage = model.starting_usage(workers.total(corpus.sum_by_class(corpus.lengths)))
        few = model.n_topics <= _FEW_TOPICS * model.n_classes and not usage.all()
        try_random = self.start == "random" or (self.start == "auto" and few)
        try_random &= not model.words_need_class and Need.START not in model.needs
        if self.start != "random" or not try_random:
            if workers.total((~corpus.labelled).sum()) and Need.ANY_RESPONSE not in model.needs:
                yield "guessed labels", guess_labels(rng, corpus, folds == HELD_OUT), usage
            # A document without a label is left out by its weight, so that the folds still hold.
            labels = corpus.labels.copy()
            labels[~corpus.labelled] = 0
            weights = corpus.weights * corpus.labelled
            yield "classes", replace(corpus, weights=weights, labels=labels), usage
        if try_random:
            yield "random", corpus, np.ones_like(usage)

    def _count_in(
        self, trainer: Trainer, params: Parameters, corpus: Corpus, aside: np.ndarray, share: float
    ) -> History:
        """Add the documents that were set aside, as one more fold. The topics keep their places."""
        labels, weights = corpus.labels.copy(), corpus.weights.copy()
        folds = np.full(len(corpus), N_FOLDS - 1)
        labels[~aside], weights[~aside] = trainer.corpus.labels, trainer.corpus.weights
        folds[~aside] = trainer.folds
        trainer.use(replace(corpus, labels=labels, weights=weights), folds)
        n_passes = min(self.n_start_passes // 4, round(_JOINING_PASSES * share))
        return trainer.recount(params, self.n_start_steps, n_passes, "joining")


def _as_fit(trainer: Trainer, found: Candidate) -> Fit:
    """The calibrated fit that `found` makes of all the trainer's documents."""
    fit = trainer.as_fit(found.params, trainer.start.word_counts)
    chosen = found.chosen | found.validation.record
    chosen |= {
        "damping": fit.damping,
        "topic_word_prior": np.exp(found.params.log_smoothing),
        "doc_topic_prior": fit.doc_topic_prior.mean(),
    }
    if fit.transform is not None:
        chosen["transform_moved"] = moved_share(trainer.problem.topic_map.dense(), fit.transform)
    return replace(
        fit,
        calibration=replace(found.validation.calibration, offsets=fit.calibration.offsets),
        chosen={k: v if isinstance(v, str | bool) else float(v) for k, v in chosen.items()},
    )
