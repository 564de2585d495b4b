"""Reading documents whose own words shaped the topics.

Topics fit the chance in their documents' words. Read through them, those documents differ more
than new ones would, and short ones differ from long ones. So each fold is read through topics that
have lost its words, and then settled on the other folds by a few passes of EM. Without the passes,
the documents that it drew into a topic would still speak for it.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from topyro.corpus.documents import Corpus
from topyro.evaluation.shares import ShareReader
from topyro.inference import runtime
from topyro.inference.results import Fit
from topyro.inference.themes.counting import count_words, improved_shares, read_shares

_N_FOLDS = 5
# Small corpora get more passes, up to this work in entries x topics x passes.
_PASSES, _WORK = (1, 6), 1e8
# The passes do not undo all of a document's pull. In simulations where only lengths differ, what
# they leave is about this share of what they take away.
_LEFT_OVER = 0.5
# What the other documents gave still holds the pull of these. So it steadies the topics where
# these are few, and fades where they can bear the topics alone.
_KEPT_POWER = 4
_SMOOTHING = np.float32(0.01)


class CrossFitted(NamedTuple):
    """Some documents, each with a reader that it did not shape.

    Attributes:
        counts: Undamped.
        whole: The reader of the fit itself.
        own: Which documents shaped that.
        readers: One for each fold.
        topics: The mean of the readers' topics, over the words that they read.
        folds: Each document's.
        texts: A number for each document, which is equal for exact copies.
    """

    counts: sparse.csr_array
    whole: ShareReader
    own: np.ndarray
    readers: list[ShareReader]
    topics: np.ndarray
    folds: np.ndarray
    texts: np.ndarray

    @classmethod
    def of(
        cls,
        fit: Fit,
        counts: sparse.csr_array,
        fingerprints: np.ndarray,
        usable: np.ndarray,
        vocabulary: Any,
    ) -> Self:
        """The topics settle on the `usable` documents among `fit.texts`. Without any, they stay."""
        reader = ShareReader.of(fit.topics, fit.class_topics, vocabulary)
        known = () if fit.texts is None else fit.texts
        texts, own = np.unique(fingerprints, return_inverse=True)[1], np.isin(fingerprints, known)
        if not (own := own & usable).any():
            topics, folds = fit.topics[:, reader.columns], np.zeros(len(own), int)
            return cls(counts, reader, own, [reader], topics, folds, texts)
        # Copies take turns, or the topic of a common short answer would vanish with its fold.
        folds = np.argsort(np.lexsort((texts, ~own))) % _N_FOLDS
        rest = 1 - len(np.unique(texts[own])) / len(known)
        tables = _fold_counts(fit, reader.columns, counts[own], folds[own], rest)
        readers = [
            ShareReader.of(_as_topics(each).T, [each.sum(axis=0)])._replace(columns=reader.columns)
            for each in tables
        ]
        return cls(counts, reader, own, readers, _as_topics(np.mean(tables, 0)).T, folds, texts)

    def shares(self) -> np.ndarray:
        """Documents x topics. Copies get their mean, so the order of the rows does not matter."""
        totals = np.zeros((self.texts.max() + 1, len(self.token_covariance)))
        for fold, reader in enumerate(self.readers):
            rows = self.folds == fold
            np.add.at(totals, self.texts[rows], reader(self.counts[rows]))
        shares = (totals / np.bincount(self.texts)[:, None])[self.texts]
        if self.own.any():
            counts = self.counts[self.own]
            pull, sizes = self.whole(counts) - shares[self.own], np.log(self.whole.lengths(counts))
            sizes -= sizes.mean()
            shares[self.own] -= _LEFT_OVER * np.outer(sizes, sizes @ pull / max(sizes @ sizes, 1))
        return shares

    @property
    def token_covariance(self) -> np.ndarray:
        """The readers' mean."""
        return np.mean([reader.token_covariance for reader in self.readers], axis=0)

    def covariance_in(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """`ShareReader.covariance_in` of those documents, each through its own reader."""
        found, parts = [], []
        for fold, reader in enumerate(self.readers):
            counts, given = (
                each[self.folds[rows] == fold] for each in (self.counts[rows], weights)
            )
            found.append(reader.covariance_in(counts, given))
            parts.append((given / reader.lengths(counts)).sum())
        return np.average(found, 0, parts)


def _fold_counts(
    fit: Fit, columns: np.ndarray, counts: sparse.csr_array, folds: np.ndarray, rest: float
) -> list[np.ndarray]:
    """Words x topics without each fold. `rest` is the share of the fit from other documents."""
    corpus, weighed = Corpus.without_labels(counts[:, columns]), fit.weigh(counts)[:, columns]
    table, damped = fit.word_counts[columns], corpus.damped(fit.damping)
    start = _as_topics(table)
    first = read_shares(Corpus.without_labels(weighed), start, np.ones(len(columns), np.float32))
    kept = (table - count_words(corpus, first, start)).clip(0)
    kept *= rest**_KEPT_POWER * table.sum() / max(kept.sum(), 1e-30)
    # Words alone would pull apart what passages have put together.
    work = _WORK if fit.passage_params is None else 0
    n_passes = int(np.clip(work / max(weighed.nnz * table.shape[1], 1), *_PASSES))

    def without(fold: int) -> np.ndarray:
        others = folds != fold
        topics, shares, words, read = start, first[others], damped.take(others), weighed[others]
        for _ in range(n_passes - 1):
            topics = _as_topics(kept + count_words(words, shares, topics))
            shares = improved_shares(read, shares, topics)
        return kept + count_words(corpus.take(others), shares, topics)

    return runtime.thread_map(without, range(_N_FOLDS))


def _as_topics(word_counts: np.ndarray) -> np.ndarray:
    smoothed = word_counts + _SMOOTHING
    return smoothed / smoothed.sum(axis=0)
