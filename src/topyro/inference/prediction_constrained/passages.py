"""How gradient steps read passages: by scores that leave each document's fold out.

A passage with the vector e has two scores for topic k, both linear in e:

    theme[k]  = log Normal(e | mean[k], variance I), as in EM
    target[k] = sum over c of p(c | k) y[c],  with y the ridge regression of the classes on e

The second stretches the directions that tell the target, which are seldom the widest ones. Steps
move the tokens that passages count as, and the weight of each score in two places: in a passage's
own likelihood, and in the pull of the document's mean score on all its entries.
"""

from typing import Any

import jax.numpy as jnp
import numpy as np
import scipy
from jax import Array

from topyro.corpus.batches import Batch
from topyro.corpus.documents import Corpus
from topyro.corpus.padding import padded_size
from topyro.corpus.passages import ROWS, SHARES
from topyro.inference.method import VALIDATION
from topyro.inference.runtime.workers import Workers, gathered_sample
from topyro.inference.themes.meaning import meaning_adds
from topyro.kernels.arithmetic import contract
from topyro.kernels.variational.mean_field import PULL
from topyro.models.model import Model
from topyro.models.parts.part import Parameters, Params
from topyro.models.parts.passages import (
    COUNT,
    PULLS,
    SCORES,
    PassageVectors,
    likelihoods,
    mapped,
    passages_in,
    statistics,
)

MOVED = ("log_passage_count", "passage_scales", "passage_offsets")

# Rows: a passage's likelihood, and the pull. Columns: the theme's score, and the target's.
_FIRST_SCALES = ((0.15, 1.5), (0.0, 1.0))
# About what turns a fitted probability into a logit.
_LOGITS = 6.0
# Multiples of the mean eigenvalue of the vectors' scatter.
_RIDGES = 3.0 ** np.arange(-4, 7)
_RIDGE_WITHOUT_VALIDATION = 1.0
# Of the mean length.
_FIRST_SHARE = 0.1
_MOST_TESTED = 20_000


class NoReader:
    """For documents without passages.

    Attributes:
        scores: Passages x 2 x topics, each by the maps that leave its document's fold out.
    """

    scores: np.ndarray | None = None

    def fit(self, corpus: Corpus, folds: np.ndarray, counts: Any, class_topics: np.ndarray) -> None:
        """Fit the maps to passages x topics, for all of `corpus` and without each of its folds."""

    def first_values(self) -> Params:
        """Where gradient steps start."""
        return {}

    def values(self, free: Params, fold: int | None) -> Params:
        """The part's parameters at these values, from the documents outside `fold`."""
        return {}


class FoldReader(NoReader):
    """The two affine maps, 2 x dimensions + 1 x topics, with and without each fold."""

    def __init__(self, part: PassageVectors, corpus: Corpus, workers: Workers) -> None:
        self._part, self._workers = part, workers
        self._length = float(workers.total(corpus.lengths.sum()) / workers.total(len(corpus)))
        n_passages = max(workers.of_each(len(passages_in(corpus).vectors)))
        self._shape = padded_size(n_passages), 2, part.n_topics
        self.scores = np.zeros(self._shape, np.float32)
        # Vectors that tell neither the words nor the target would only disturb the steps.
        self._is_on = bool(part.prior.count) or _tell_target(corpus, workers)
        self._maps: dict[int | None, np.ndarray] = {}

    def fit(self, corpus: Corpus, folds: np.ndarray, counts: Any, class_topics: np.ndarray) -> None:
        passages = passages_in(corpus)
        part, numbers = self._part, np.unique(self._workers.joined(np.unique(folds))).tolist()
        sums = {fold: statistics(passages[folds == fold], counts) for fold in numbers}
        moments = {fold: _moments(corpus.take(folds == fold), part.centre) for fold in numbers}
        sums, moments = self._workers.total((sums, moments))
        all_sums, all_moments = (np.sum([*each.values()], axis=0) for each in (sums, moments))
        ridge = _best_ridge(all_moments, moments.get(VALIDATION), passages.n_dimensions)
        classes = class_topics / np.maximum(class_topics.sum(axis=0), 1e-30)

        def without(fold: int | None) -> np.ndarray:
            theme = part.values(part.means(all_sums - sums.get(fold, 0)))[SCORES]
            scatter, cross, mean = _centred(all_moments - moments.get(fold, 0), len(part.centre))
            scatter[np.diag_indices_from(scatter)] += ridge
            slopes = _LOGITS * scipy.linalg.solve(scatter, cross, assume_a="pos") @ classes
            target = np.vstack([slopes, -(mean + part.centre) @ slopes])
            return np.stack([theme, target], dtype=np.float32)

        self._maps = {fold: without(fold) for fold in (None, *numbers) if fold is None or fold >= 0}
        # A new array, as steps that are still queued may be reading the old one.
        self.scores = np.zeros(self._shape, np.float32)
        for fold in self._maps.keys() - {None}:
            for rows, vectors in passages[folds == fold].blocks():
                self.scores[rows] = np.stack([mapped(vectors, m) for m in self._maps[fold]], axis=1)

    def first_values(self) -> Params:
        trusted = bool(self._part.prior.count)
        return {
            "log_passage_count": np.log(_FIRST_SHARE * self._length),
            "passage_scales": np.array(_FIRST_SCALES) * [trusted, 1],
            "passage_offsets": np.zeros(self._part.n_topics),
            "passage_switch": float(self._is_on),
        }

    def values(self, free: Params, fold: int | None) -> Params:
        maps = self._maps.get(fold, self._maps[None])
        scores, pulls = np.einsum("us,sdk->udk", free["passage_scales"], maps)
        scores[-1] += free["passage_offsets"]
        count = free["passage_switch"] * np.exp(free["log_passage_count"])
        return {SCORES: scores, PULLS: free["passage_switch"] * pulls, COUNT: np.asarray(count)}


def fold_reader(model: Model, corpus: Corpus, workers: Workers) -> NoReader:
    """The reader that this model needs."""
    part = model.passages
    return FoldReader(part, corpus, workers) if isinstance(part, PassageVectors) else NoReader()


def switched_off(params: Parameters) -> Parameters:
    """With no weight for the passages, which no later step brings back."""
    return params.setting(emissions={"passage_switch": np.zeros((), np.float32)})


def as_entries(batch: Batch, topics: Array, free: Params, table: Any) -> tuple[Batch, Array]:
    """The batch with its passages and their pull, and every entry's likelihood under each topic."""
    if table is None:
        return batch, topics
    shares, both = free["passage_switch"] * batch.inputs[SHARES], table[batch.inputs[ROWS]]
    scores, pulls = (free["passage_scales"][:, None, None, :, None] * both).sum(axis=3)
    batch = batch.widened(jnp.exp(free["log_passage_count"]) * shares)
    inputs = batch.inputs | {PULL: contract("dp,dpk->dk", shares, pulls)}
    found = likelihoods(scores + free["passage_offsets"])
    return batch._replace(inputs=inputs), jnp.hstack([topics, found[batch.owner]])


def _tell_target(corpus: Corpus, workers: Workers) -> bool:
    known = corpus.take(corpus.labelled & (corpus.weights > 0))
    known = gathered_sample(workers, known, _MOST_TESTED)
    return meaning_adds(known, np.ones((len(known), 1), np.float32))


def _moments(corpus: Corpus, centre: np.ndarray) -> np.ndarray:
    """The weighted sum of r r', where r is a labelled document's mean vector, classes and 1."""
    corpus = corpus.take(corpus.labelled & passages_in(corpus).present)
    classes = corpus.kind.membership(corpus.labels, corpus.n_classes).T.toarray()
    rows = [passages_in(corpus).means() - centre, classes, np.ones((len(corpus), 1))]
    scaled = np.hstack(rows, dtype=np.float32) * np.sqrt(corpus.weights)[:, None]
    return (scaled.T @ scaled).astype(np.float64)


def _centred(moments: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The vectors' scatter, their products with the classes, and their mean."""
    means = moments[-1] / max(moments[-1, -1], 1e-30)
    centred = moments[:width] - np.outer(moments[:width, -1], means)
    return centred[:, :width], centred[:, width:-1], means[:width]


def _best_ridge(moments: np.ndarray, held: np.ndarray | None, width: int) -> float:
    """The penalty under which the other documents best predict the classes of those `held`."""
    unit = max(np.trace(moments[:width, :width]) / width, 1e-12)
    if held is None:
        return unit * _RIDGE_WITHOUT_VALIDATION
    scatter, cross, _ = _centred(moments - held, width)
    values, axes = np.linalg.eigh(scatter)
    held_scatter, held_cross, _ = _centred(held, width)

    def error(ridge: float) -> float:
        slopes = axes @ (axes.T @ cross / (values + ridge)[:, None])
        return float((slopes * (held_scatter @ slopes - 2 * held_cross)).sum())

    return min(unit * _RIDGES[::-1], key=error)
