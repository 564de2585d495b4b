"""The rounds of prediction-constrained training on one cross-fitted start."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import jax
import numpy as np

from topyro.corpus.batches import Batch, minibatches
from topyro.corpus.documents import Corpus
from topyro.inference.calibration import Trial, try_out
from topyro.inference.head_fitting import fit_head
from topyro.inference.passes import assignments
from topyro.inference.prediction_constrained import objective as refinement
from topyro.inference.prediction_constrained.cross_fitting import HELD_OUT, NO_FOLD, CrossFit
from topyro.inference.prediction_constrained.objective import PIVOT, Reader, Setting, Values
from topyro.inference.results import Calibration, Fit
from topyro.models.heads.function import HeadFunction
from topyro.models.heads.linear import SoftmaxHead
from topyro.models.specs import DiscModel, Model

# Rows in a minibatch. DiscLDA reads each row once for every class.
_HEAD_ROWS, _EVIDENCE_ROWS = 512, 256
# Where the document prior is open, reading starts from this many tokens spread over the topics.
_PRIOR_TOKENS, _PRIOR_RANGE = 10.0, (0.02, 0.2)


class Refiner:
    """Holds a start, trains values on its folds, and judges them on the held-out one."""

    def __init__(
        self,
        seed: int,
        model: Model,
        corpus: Corpus,
        folds: np.ndarray,
        start: CrossFit,
        n_steps: int,
    ) -> None:
        self._seed, self._model, self._start = seed, model, start
        self._folds = [corpus.take(folds == fold) for fold in range(len(start.without_fold))]
        self._tables = jax.device_put(start.without_fold)
        self._head = None if isinstance(model, DiscModel) else model.head_function
        frequency = np.bincount(corpus.counts.indices, minlength=corpus.n_words)
        rarity = np.log1p(np.log((len(corpus) + 1) / (frequency + 1)))
        self.setting = Setting(
            reader=Reader(self._head, n_steps),
            topic_map=model.initial_map if isinstance(model, DiscModel) else None,
            log_class_prior=np.log(start.class_prior).astype(np.float32),
            rarity=(rarity - np.average(rarity, weights=frequency)).astype(np.float32),
            head_start=self._first_head(corpus, folds > HELD_OUT),
            n_documents=np.float32(max((folds != NO_FOLD).sum(), 1)),
        )

    def initial_values(self) -> Values:
        """The start: its topics read plainly, by a head that follows their use by each class."""
        model, prior = self._model, self._model.doc_topic_prior
        if "doc_topic_prior" in model.tunable:
            prior = np.clip(_PRIOR_TOKENS / model.n_source_topics, *_PRIOR_RANGE)
        values = {
            "smoothing": np.log(model.topic_word_prior),
            "prior": np.full(model.n_source_topics, np.log(prior)),
            "damping": 0.5 if "damping" in model.tunable else model.damping,
            "rarity": 0.0,
            "word": np.zeros(model.n_words),
            "scale": -np.log(PIVOT) / 2 if self._head is None else 0.0,
            "length_power": -0.5 if self._head is None else 0.0,
            "head": self.setting.head_start,
        }
        return jax.tree.map(lambda value: np.array(value, np.float32), values)

    def train(
        self,
        free: Values,
        optimiser: Any,
        fixed: Values,
        paces: np.ndarray,
        turn: tuple[int, int],
        *,
        dropout: float,
        word_weight: float,
        with_held_out: bool = False,
    ) -> tuple[Values, Any, float]:
        """One step for each of `paces`. The batches follow from the seed and from `turn`."""
        rng = np.random.default_rng([self._seed, *turn])
        fixed, setting, free = jax.device_put(
            (fixed, self.setting, jax.device_get(free)), may_alias=False
        )
        losses = []
        batches = islice(self._batches(rng, with_held_out), len(paces))
        for (fold, batch), pace in zip(batches, paces.astype(np.float32), strict=False):
            kept = (rng.random(batch.counts.shape, np.float32) >= dropout) / np.float32(1 - dropout)
            free, optimiser, loss = refinement.step(
                free,
                optimiser,
                fixed,
                setting,
                self._tables[fold],
                batch,
                kept,
                pace,
                np.float32(word_weight),
            )
            losses.append(loss)
        return jax.device_get(free), optimiser, float(np.mean(jax.device_get(losses) or 0))

    def word_loss(self, values: Values) -> float:
        """What the moved topics cost the training set's words, in nats for each token."""
        return float(refinement.word_loss(values, self._start.word_counts))

    def judge(self, values: Values) -> Trial:
        """Predict the held-out documents from topics that leave them out."""
        fit = self.as_fit(values, self._start.without_fold[HELD_OUT])
        return try_out(self._model, fit, self._folds[HELD_OUT])

    def as_fit(self, values: Values, word_counts: np.ndarray) -> Fit:
        """The fit that `values` make of these counts."""
        topics = (word_counts + np.exp(values["smoothing"])) * np.exp(
            values.get("tilt", np.float32(0))
        )
        log_weights = values["rarity"] * self.setting.rarity + values["word"]
        calibration = Calibration(
            scale=float(np.exp(values["scale"]) / PIVOT ** values["length_power"]),
            length_power=float(values["length_power"]),
            offsets=values["head"]["offsets"] if self._head is None else None,
        )
        head = {} if self._head is None else jax.device_get(_constrain(self._head, values["head"]))
        return Fit(
            topics=(topics / topics.sum(axis=0, dtype=np.float64).astype(np.float32)).T,
            doc_topic_prior=np.exp(values["prior"]),
            head_params=head,
            class_prior=self._start.class_prior,
            class_topics=self._start.class_topics,
            damping=float(values["damping"]),
            word_weights=np.exp(log_weights) if log_weights.any() else None,
            n_steps=self.setting.reader.n_steps,
            calibration=calibration,
        )

    def _batches(
        self, rng: np.random.Generator, with_held_out: bool
    ) -> Iterator[tuple[int, Batch]]:
        """Endless batches, each from one fold, taking the folds in turn."""
        first = HELD_OUT if with_held_out else HELD_OUT + 1
        passes: dict[int, Iterator[Batch]] = {
            fold: iter(()) for fold in range(first, len(self._folds)) if len(self._folds[fold])
        }
        n_rows = _HEAD_ROWS if self._head else _EVIDENCE_ROWS
        while passes:
            for fold, batches in passes.items():
                if (batch := next(batches, None)) is None:
                    passes[fold] = minibatches(self._folds[fold], rng, n_rows)
                    batch = next(passes[fold])
                yield fold, batch

    def _first_head(self, corpus: Corpus, rows: np.ndarray) -> Any:
        if self._head is None:
            return {"offsets": np.zeros(corpus.n_classes, np.float32)}
        assignment, labels = assignments(self._start.topic_counts[rows]), corpus.labels[rows]
        params = self._head.initial(np.random.default_rng(self._seed), assignment, labels)
        if isinstance(self._head.head, SoftmaxHead):
            return params  # It needs no constraint, and its start already follows the classes.
        params = fit_head(self._head, params, assignment, labels, corpus.weights[rows], 30)
        return jax.device_get(_unconstrain(self._head, params))


_constrain = jax.jit(HeadFunction.constrain, static_argnums=0)
_unconstrain = jax.jit(HeadFunction.unconstrain, static_argnums=0)
