"""Learning from guessed labels, where there are too few real ones to set any aside.

The guesses are made once, and the method fits them as it would any labels. They may choose its
settings, but they give no score, no finding and no truth for calibration.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from topyro.corpus.documents import Corpus
from topyro.corpus.duplicates import find_duplicates
from topyro.corpus.splitting import assign_folds
from topyro.inference.results import Fit
from topyro.inference.self_training import Meaning, self_train

# A fifth of fewer labels is under 20 documents, or at most 4 of a class, and tests nothing.
_FEW_FOR_A_CLASS, _ALWAYS_FEW, _NEVER_FEW = 20, 99, 400
_N_FOLDS = 5
_LEAST_WEIGHT = 0.05
# What guesses are taken to be worth before any is checked, and how many checks that counts as.
_PRESUMED_ACCURACY, _PRESUMED_CHECKS = 0.7, 4


class Guesses(NamedTuple):
    """The rows whose labels were guessed, and how the guessing did on labels hidden from it."""

    rows: np.ndarray
    n_labels: int
    n_checked: int
    n_right: int

    @property
    def confidence(self) -> float:
        """The probability that an average prediction deserves. A high one may be luck."""
        n = self.n_checked + _PRESUMED_CHECKS
        share = (self.n_right + _PRESUMED_ACCURACY * _PRESUMED_CHECKS) / n
        return max(share - (share * (1 - share) / n) ** 0.5, min(share, _PRESUMED_ACCURACY))

    def recorded(self, fit: Fit) -> Fit:
        """`fit` with these counts, and without the scores that it measured against guesses."""
        chosen = {k: v for k, v in fit.chosen.items() if not k.startswith("validation_")}
        chosen |= {"n_labels": self.n_labels, "n_guessed_labels": int(self.rows.sum())}
        chosen |= {"n_checked_guesses": self.n_checked, "n_right_guesses": self.n_right}
        history: list[dict[str, Any]] = [
            {name.replace("validation_", "guessed_"): value for name, value in record.items()}
            for record in fit.history
        ]
        return replace(fit, chosen=chosen, history=history)


def has_few_labels(n_labelled: int, n_classes: int) -> bool:
    """Whether the labels are too few to test anything."""
    return bool(n_labelled <= np.clip(_FEW_FOR_A_CLASS * n_classes, _ALWAYS_FEW, _NEVER_FEW))


def with_guesses(
    corpus: Corpus,
    features: sparse.csr_array,
    first_scores: np.ndarray | None,
    meaning: Meaning | None = None,
) -> tuple[Corpus, Guesses]:
    """`corpus` with a label for every document. A guess weighs by how sure it is."""
    guess = partial(self_train, features, first_scores=first_scores, meaning=meaning)
    shares, known = guess(corpus), corpus.labelled
    labels = np.where(known, corpus.labels, shares.argmax(axis=1)).astype(np.int32)
    second, best = np.sort(shares, axis=1)[:, -2:].T
    sureness = np.where(known, 1, np.maximum(best - second, _LEAST_WEIGHT))
    # Each class keeps its number of documents, or one that is hard to tell would shrink.
    sureness /= (np.bincount(labels, sureness) / np.maximum(np.bincount(labels), 1))[labels]
    guessed = replace(corpus, labels=labels, weights=(corpus.weights * sureness).astype(np.float32))
    rows = np.flatnonzero(known & (corpus.weights > 0))
    checked = (
        _cross_validated(corpus, rows, guess, first_scores is not None) if len(rows) else (0, 0)
    )
    return guessed, Guesses(~known & (corpus.weights > 0), len(rows), *checked)


def _cross_validated(
    corpus: Corpus, rows: np.ndarray, guess: Callable[[Corpus], np.ndarray], is_described: bool
) -> tuple[int, int]:
    """How many labels of `rows` were hidden and guessed, and how many of those were right."""
    labelled = corpus.take(rows)
    groups = find_duplicates(labelled.counts).joined(labelled.groups)
    folds = assign_folds(np.random.default_rng(0), labelled.labels, _N_FOLDS, groups)
    right: list[bool] = []
    for fold in np.unique(folds):
        # A class that has no other label and no description cannot be guessed at all.
        can_be_guessed = np.isin(labelled.labels, labelled.labels[folds != fold])
        checked = rows[(folds == fold) & (can_be_guessed | is_described)]
        if len(checked):
            shares = guess(corpus.hiding(rows[folds == fold]))
            right += list(shares[checked].argmax(axis=1) == corpus.labels[checked])
    return len(right), int(sum(right))
