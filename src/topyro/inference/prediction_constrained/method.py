"""Training for prediction (after Hughes et al. 2018), tuned on documents that it holds out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from jax import Array

from topyro.corpus.documents import Corpus
from topyro.inference import runtime
from topyro.inference.calibration import HELD_OUT_SHARE, Trial, advantage
from topyro.inference.pairings import FIXED_TRANSFORMS, require_transform
from topyro.inference.prediction import compile_prediction
from topyro.inference.prediction_constrained import objective as refinement
from topyro.inference.prediction_constrained.cross_fitting import (
    HELD_OUT,
    cross_fit,
    deal_folds,
    guess_labels,
)
from topyro.inference.prediction_constrained.objective import Values
from topyro.inference.prediction_constrained.training import Refiner
from topyro.inference.results import Fit
from topyro.inference.runtime.loop import History, iterate
from topyro.inference.starts import starting_usage
from topyro.models.options import check_choice, check_number, check_whole
from topyro.models.specs import DiscModel, Model

_N_FOLDS = 5
# The label weights that are tried in turn, as multiples of the mean document length.
_LABEL_WEIGHTS = (0.5, 1.0, 2.0)
# The most that moving the topics may cost the words, in nats a token, unless label_weight is given.
_MAX_WORD_LOSS = 0.03
# What a hidden token weighs against a label in stage 2. DiscLDA's proportions, which one class
# confines, need more to describe the text as well.
_HEAD_COMPLETION, _EVIDENCE_COMPLETION = 0.06, 0.7
_TOPIC_DROPOUT = 0.5
# With no more topics than this for each class, classes may do better to share them all.
_FEW_TOPICS = 2


class _Candidate(NamedTuple):
    """Values, how they do on the held-out documents, and how they were reached."""

    values: Values
    trial: Trial
    history: History
    chosen: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class PredictionConstrained:
    """Trains through the label-free E-step that prediction uses. The default of both models.

    1. EM fits topics with each class confined to topics of its own and the shared ones.
    2. With those topics fixed, gradient steps fit how a document is read: the head, the priors,
       the damping and the weight of each word. Each document meets topics that leave it out.
    3. The topics themselves move, against the word likelihood, under a rising label weight.

    A fifth of the documents is held out of the gradient steps. It decides which stages are kept
    and calibrates the probabilities, and then joins a last round.

    Attributes:
        n_start_passes: The passes of stage 1.
        n_start_steps: The mean-field iterations for each document in those passes.
        n_reading_rounds: The rounds of stage 2. With 0, only the damping is chosen.
        max_topic_rounds: The most rounds of stage 3.
        round_size: The minibatches in a round.
        n_steps: The mean-field iterations with which LogisticLDA reads a document.
        dropout: The share of a document's distinct words that stage 2 hides, and predicts.
        weigh_words: Learn how much each word counts. A weight favours no class.
        start: "classes" or "random", as in `VariationalEM`. "auto" tries both for few topics.
    """

    n_start_passes: int = 20
    n_start_steps: int = 10
    n_reading_rounds: int = 4
    max_topic_rounds: int = 3
    round_size: int = 50
    n_steps: int = 4
    dropout: float = 0.3
    weigh_words: bool = True
    start: str = "auto"

    def __post_init__(self) -> None:
        for name in ("n_start_passes", "n_reading_rounds", "max_topic_rounds"):
            check_whole(name, getattr(self, name), 0)
        for name in ("n_start_steps", "round_size", "n_steps"):
            check_whole(name, getattr(self, name))
        check_number("dropout", self.dropout, high=0.9, allow_low=True)
        check_choice("weigh_words", self.weigh_words, (True, False))
        check_choice("start", self.start, ("auto", "classes", "random"))

    def check(self, model: Model) -> None:
        """Refuse plain LDA, a T that is not fixed, and evidence that is sampled."""
        require_transform(self, model, FIXED_TRANSFORMS)
        if model.n_classes == 0:
            raise ValueError(
                "PredictionConstrained needs labels to predict, and LDA has none. "
                "Use inference=topyro.VariationalEM()."
            )
        if isinstance(model, DiscModel) and model.evidence == "harmonic_mean":
            raise ValueError(
                'PredictionConstrained cannot differentiate evidence="harmonic_mean". '
                'Use evidence="left_to_right", or inference=topyro.Gibbs().'
            )

    def fit(self, key: Array, model: Model, corpus: Corpus) -> Fit:
        """Fit `model` to `corpus`."""
        self.check(model)
        rng = runtime.host_rng(key)
        refining = self.n_reading_rounds + self.max_topic_rounds > 0
        folds = deal_folds(rng, corpus, _N_FOLDS if refining else 2, HELD_OUT_SHARE)
        history: History = []
        best = None
        for name, documents, usage in self._starts(rng, model, corpus, folds):
            with runtime.meanwhile(compile_prediction, model):
                start = cross_fit(
                    rng, model, documents, folds, usage, self.n_start_passes, self.n_start_steps
                )
            seed = int(rng.integers(2**31))
            refiner = Refiner(seed, model, documents, folds, start, self.n_steps)
            found = self._fit_reading(refiner, model)
            history += start.history + found.history
            if best is None or advantage(found.trial.losses, best[0].trial.losses) > 1:
                best = found._replace(chosen=found.chosen | {"start": name}), refiner, start
        assert best is not None
        found, refiner, start = best
        mean_length = np.average(corpus.lengths, weights=corpus.weights)
        found = self._fit_topics(refiner, model, found, mean_length)
        values, last = self._include_held_out(refiner, model, found, mean_length)
        fit = refiner.as_fit(values, start.word_counts)
        chosen = found.chosen | found.trial.record()
        chosen |= {
            "damping": fit.damping,
            "topic_word_prior": float(np.exp(values["smoothing"])),
            "doc_topic_prior": float(fit.doc_topic_prior.mean()),
        }
        return replace(
            fit,
            calibration=replace(found.trial.calibration, offsets=fit.calibration.offsets),
            history=history + found.history + last,
            chosen={k: v if isinstance(v, str | bool) else float(v) for k, v in chosen.items()},
        )

    def _starts(
        self, rng: np.random.Generator, model: Model, corpus: Corpus, folds: np.ndarray
    ) -> Iterator[tuple[str, Corpus, np.ndarray]]:
        """A name, the documents and each class's topics, for each start, the likeliest first."""
        usage, try_random = starting_usage(model, corpus.sum_by_class(corpus.lengths)), False
        if not isinstance(model, DiscModel):
            few = model.n_topics <= _FEW_TOPICS * model.n_classes and not usage.all()
            try_random = self.start == "random" or (self.start == "auto" and few)
        if self.start != "random" or not try_random:
            if not corpus.labelled.all():
                yield "guessed labels", guess_labels(rng, corpus, folds == HELD_OUT), usage
            # A document without a label is left out by its weight, so that the folds still hold.
            weights, labels = corpus.weights * corpus.labelled, np.maximum(corpus.labels, 0)
            yield "classes", replace(corpus, weights=weights, labels=labels), usage
        if try_random:
            yield "random", corpus, np.ones_like(usage)

    def _reading_names(self, model: Model) -> list[str]:
        open_settings = {
            "topic_word_prior": "smoothing",
            "doc_topic_prior": "prior",
            "damping": "damping",
        }
        names = [value for setting, value in open_settings.items() if setting in model.tunable]
        names += ["rarity", "word"] if self.weigh_words else []
        return [*names, "head", "scale", "length_power"]

    def _fit_reading(self, refiner: Refiner, model: Model) -> _Candidate:
        values = refiner.initial_values()
        plain = _Candidate(values, refiner.judge(values), [], {"reading_refined": False})
        if self.n_reading_rounds == 0:
            if "damping" not in model.tunable:
                return plain
            options = [values | {"damping": np.float32(damping)} for damping in (0.0, 1.0)]
            rivals = [plain._replace(values=v, trial=refiner.judge(v)) for v in options]
            return min([plain, *rivals], key=lambda candidate: candidate.trial.losses.sum())
        free, fixed = _split(values, self._reading_names(model))
        total = self.n_reading_rounds * self.round_size
        paces = np.minimum(1, 2 - 2 * np.arange(total) / total).reshape(self.n_reading_rounds, -1)

        def one_round(state: tuple, turn: int) -> tuple[tuple, dict[str, float]]:
            free, optimiser, loss = refiner.train(
                state[0],
                state[1],
                fixed,
                paces[turn],
                (0, turn),
                dropout=self.dropout,
                word_weight=_completion_weight(model),
            )
            return (free, optimiser), {"label_loss": loss} | refiner.judge(fixed | free).record()

        state = free, refinement.start_optimiser(free)
        (free, _), history, _ = iterate(one_round, state, max_iter=len(paces), stage="reading")
        trial = refiner.judge(fixed | free)
        if advantage(plain.trial.losses, trial.losses) > 1:
            return plain._replace(history=history)
        return _Candidate(fixed | free, trial, history, {"reading_refined": True})

    def _fit_topics(
        self, refiner: Refiner, model: Model, read: _Candidate, mean_length: float
    ) -> _Candidate:
        unmoved = read._replace(history=[], chosen=read.chosen | {"label_weight": 0.0})
        if "label_weight" in model.tunable:
            weights, limit = mean_length * np.array(_LABEL_WEIGHTS), _MAX_WORD_LOSS
        else:
            limit = np.inf
            weights = np.array(
                [mean_length if model.label_weight == "length" else model.label_weight]
            )
        if self.max_topic_rounds == 0 or not weights.any() or not len(read.trial.losses):
            return unmoved
        paces = np.linspace(1, 0, self.round_size, endpoint=False)

        def one_round(state: tuple, turn: int) -> tuple[tuple, dict[str, float]]:
            before, optimiser, losses = state
            weight = weights[min(turn, len(weights) - 1)]
            free, optimiser, loss = refiner.train(
                before,
                optimiser,
                read.values,
                paces,
                (1, turn),
                dropout=_TOPIC_DROPOUT,
                word_weight=mean_length / weight,
            )
            trial = refiner.judge(read.values | free)
            cost = refiner.word_loss(read.values | free)
            better = advantage(trial.losses, losses) > 0 and cost <= limit
            record = {"label_loss": loss, "word_loss": cost, "label_weight": weight, "kept": better}
            state = (free, optimiser, trial.losses) if better else (before, optimiser, losses)
            return state, record | trial.record()

        free = {"tilt": np.zeros((model.n_words, model.n_topics), np.float32)}
        (free, _, _), history, _ = iterate(
            one_round,
            (free, refinement.start_optimiser(free), read.trial.losses),
            max_iter=self.max_topic_rounds,
            stage="topics",
            done=lambda history: not history[-1]["kept"],
        )
        kept = [record for record in history if record["kept"]]
        if not kept:
            return unmoved._replace(history=history)
        chosen = read.chosen | {"label_weight": kept[-1]["label_weight"]}
        return _Candidate(read.values | free, refiner.judge(read.values | free), history, chosen)

    def _include_held_out(
        self, refiner: Refiner, model: Model, found: _Candidate, mean_length: float
    ) -> tuple[Values, History]:
        """Repeat the last stage that was kept, for a round, on all the documents."""
        if "tilt" in found.values:
            names, word_weight = ["tilt"], mean_length / found.chosen["label_weight"]
        elif found.chosen["reading_refined"]:
            names, word_weight = self._reading_names(model), _completion_weight(model)
        else:
            return found.values, []
        free, fixed = _split(found.values, names)
        paces = np.linspace(0.5, 0, self.round_size, endpoint=False)

        def one_round(free: Values, turn: int) -> tuple[Values, dict[str, float]]:
            free, _, loss = refiner.train(
                free,
                refinement.start_optimiser(free),
                fixed,
                paces,
                (2, turn),
                dropout=self.dropout,
                word_weight=word_weight,
                with_held_out=True,
            )
            return free, {"label_loss": loss}

        free, history, _ = iterate(one_round, free, max_iter=1, stage="all documents")
        return fixed | free, history


def _completion_weight(model: Model) -> float:
    return _EVIDENCE_COMPLETION if isinstance(model, DiscModel) else _HEAD_COMPLETION


def _split(values: Values, names: list[str]) -> tuple[Values, Values]:
    fixed = {name: value for name, value in values.items() if name not in names}
    return {name: values[name] for name in names}, fixed
