"""Finding the labels that are most likely to be wrong."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from topyro.corpus.duplicates import linked_groups
from topyro.corpus.labels import UNLABELLED
from topyro.corpus.splitting import NO_FOLD, assign_folds
from topyro.evaluation.regression import regress
from topyro.evaluation.sample import unknown_accuracy
from topyro.evaluation.signal import beats_chance, chance_of_agreement
from topyro.exceptions import LabelWarning, LeftOutWarning, NoSignalWarning, spelled, warn
from topyro.inference import runtime
from topyro.inference.prediction_constrained.method import PredictionConstrained
from topyro.interpret.decisions.words import deciding_words
from topyro.interpret.findings.stability import template
from topyro.interpret.fitted import AnyModel, Fitted, unwrap
from topyro.kernels.arithmetic import log_softmax
from topyro.models.options import check_choice, check_whole
from topyro.targets.classes import log_odds_between
from topyro.training.seen import exposure

N_FOLDS = 5
# Class weights would make every label of a common class look doubtful, and `init` saw the labels.
_NOT_FOR_JUDGES = {"class_weight", "init", "prevalence", "seed_words"}


def review(
    model: AnyModel,
    documents: Any,
    labels: Any,
    *,
    groups: Any = None,
    unseen: bool = False,
    n_folds: int = N_FOLDS,
    n_words: int = 3,
    seed: int = 0,
) -> pd.DataFrame:
    """Every labelled document, with the least probable label first.

    The model is fitted again `n_folds` times, with its own settings and vocabulary, each time
    without a part of `documents`. So a document is judged by a model that saw neither it nor its
    copies. It is judged by its words alone: the refits have no covariates, seed words or `init`.
    Without evidence that the model predicts the labels, a warning says so and nothing is suggested.

    Args:
        model: A fitted model with one class for each document. It is not changed.
        documents: Texts or counts, as a rule those that it was fitted on.
        labels: Their labels. One that is none of the model's classes has probability 0.
        groups: As in `fit`. No document is judged by a model that saw its group.
        unseen: Vouch that `model` saw none of `documents`, nor copies. It then judges them itself.
        n_folds: The number of refits.
        n_words: The most words to list for a document.
        seed: Seeds the parts and the refits.

    Returns:
        Columns `document` (its position in `documents`), `label`, `label_probability`,
        `suggested` (the most probable class), `suggested_probability` and `words`, which speak for
        the suggested class against the label, or against all other classes where the two agree.
    """
    fitted = unwrap(model)
    fitted.require_one_class("review")
    check_choice("unseen", unseen, (True, False))
    check_whole("n_folds", n_folds, 2)
    check_whole("n_words", n_words, 0)
    if unseen and (groups is not None or n_folds != N_FOLDS):
        flag = spelled("unseen=True", "--unseen")
        raise ValueError(f"Groups and folds shape the refits, and {flag} makes none.")
    counts, _ = fitted.read(documents)
    linked = linked_groups(counts, groups)
    labels, numbers = _read_labels(fitted, labels, counts.shape[0])
    rows = np.flatnonzero(numbers != UNLABELLED)
    refits = _refits(fitted, counts, numbers, linked, n_folds, seed)
    counts, numbers, linked = counts[rows], numbers[rows], linked[rows]
    _check_unseen(fitted, counts, unseen)
    judges = [(fitted, np.arange(len(rows)))]
    found = np.empty((len(rows), len(fitted.classes)))
    words = np.full(len(rows), "", object)
    for judge, part in judges if unseen else refits:
        with runtime.running(fitted.estimator.n_jobs):
            found[part] = judge.predict(counts[part]).log_probabilities
            if n_words:
                words[part] = _words(judge, counts[part], found[part], numbers[part], n_words)
    own = np.where(numbers >= 0, found[np.arange(len(rows)), numbers], -np.inf)
    table = pd.DataFrame(
        {
            "document": rows,
            "label": labels[rows],
            "label_probability": np.exp(own),
            "suggested": fitted.classes[found.argmax(axis=1)].astype(object),
            "suggested_probability": np.exp(found.max(axis=1)),
            "words": words,
        }
    )
    if message := _no_signal(*(each[numbers >= 0] for each in (found, numbers, linked))):
        warn(f"{message} So no label is suggested.", NoSignalWarning)
        table = table.assign(suggested=None, suggested_probability=np.nan, words="")
    return table.iloc[np.argsort(own, kind="stable")].reset_index(drop=True)


def confused_pairs(table: pd.DataFrame) -> pd.DataFrame:
    """The pairs of classes that a table from `review` most often takes for one another.

    Returns:
        Columns `first`, `second`, `n_documents`, and its two parts: `first_as_second` (labelled
        as the first, with the second suggested) and `second_as_first`.
    """
    if not isinstance(table, pd.DataFrame) or not {"label", "suggested"} <= set(table):
        raise TypeError("confused_pairs takes the table that interpret.review returns.")
    differing = table[table["suggested"].notna() & (table["label"] != table["suggested"])]
    sizes = differing.groupby(["label", "suggested"], sort=False).size()
    ways = sizes.sort_values(ascending=False, kind="stable").to_dict()
    pairs: dict[frozenset[Any], tuple[Any, ...]] = {}
    for (first, second), n in ways.items():
        back = ways.get((second, first), 0)
        pairs.setdefault(frozenset((first, second)), (first, second, n + back, n, back))
    columns = ["first", "second", "n_documents", "first_as_second", "second_as_first"]
    return pd.DataFrame(sorted(pairs.values(), key=lambda row: -row[2]), columns=columns)


def _read_labels(fitted: Fitted, given: Any, n_documents: int) -> tuple[np.ndarray, np.ndarray]:
    """The labels, spelt as the classes are, and their positions among those."""
    labels, numbers, _, _, strangers = fitted.target.read(given, n_documents)
    labels = np.where(numbers >= 0, fitted.classes.astype(object)[np.maximum(numbers, 0)], labels)
    if not (numbers >= 0).any():
        raise ValueError(strangers or "No document has a label to review.")
    if strangers:
        warn(f"{strangers} Those rows come first.", LabelWarning)
    if n_missing := np.count_nonzero(numbers == UNLABELLED):
        warn(
            f"{n_missing:,} of {n_documents:,} documents have no label, and are left out.",
            LeftOutWarning,
        )
    return labels, numbers


def _check_unseen(fitted: Fitted, counts: sparse.csr_array, unseen: bool) -> None:
    if fitted.result.seen is None:
        return
    n_seen = exposure(fitted.result, counts).seen.sum()
    if unseen and n_seen:
        raise ValueError(
            f"The model was fitted on {n_seen:,} of these documents, so it cannot judge their "
            f"labels. Leave out {spelled('unseen=True', '--unseen')}."
        )
    if not unseen and not n_seen:
        warn(
            "None of these documents is one that the model was fitted on, and the refits learn "
            "from these alone. To have the model itself judge them, "
            f"{spelled('pass unseen=True', 'give --unseen')}."
        )


def _refits(
    fitted: Fitted,
    counts: sparse.csr_array,
    numbers: np.ndarray,
    linked: np.ndarray,
    n_folds: int,
    seed: int,
) -> Iterator[tuple[Fitted, np.ndarray]]:
    """Each fold's places among the labelled rows, after a model fitted on the other rows."""
    rng, known = np.random.default_rng(seed), numbers != UNLABELLED
    folds = np.full(len(numbers), NO_FOLD)
    folds[known] = assign_folds(rng, np.maximum(numbers[known], 0), n_folds, linked[known])
    taught = {fold: (folds != fold) & (numbers >= 0) for fold in np.unique(folds[known])}
    # A few labels alone would make a far worse judge than the model is.
    helping = ~known & bool(unknown_accuracy(fitted.result))
    if any(len(np.unique(numbers[rows])) < 2 for rows in taught.values()):
        raise ValueError(
            "Too few independent documents to review: without one part of them, fewer than two "
            "classes are left to learn from."
        )
    for fold, rows in taught.items():
        judge = template(fitted).set_params(
            random_state=int(rng.integers(2**31)), estimation_share=0.0
        )
        judge.set_params(**dict.fromkeys(_NOT_FOR_JUDGES & judge.get_params(deep=False).keys()))
        judge.set_params(unlabelled=np.nan)
        if isinstance(judge.inference, PredictionConstrained):
            judge.set_params(inference=replace(judge.inference, estimation_share=0.0))
        rows = rows | (helping & ~np.isin(linked, linked[folds == fold]))
        with warnings.catch_warnings():
            # The model's own fit gave these already.
            warnings.simplefilter("ignore", UserWarning)
            labels = np.where(known, fitted.classes.astype(object)[numbers.clip(0)], np.nan)[rows]
            judge.fit(counts[rows], labels, classes=fitted.classes, groups=linked[rows])
        yield replace(fitted, estimator=judge), np.flatnonzero(folds[known] == fold)


def _words(
    judge: Fitted, counts: sparse.csr_array, found: np.ndarray, numbers: np.ndarray, n: int
) -> list[str]:
    classes = np.arange(found.shape[1])
    best, given = classes == found.argmax(axis=1)[:, None], classes == numbers[:, None]
    disputed = (given & ~best).any(axis=1, keepdims=True)
    support = log_odds_between(best, np.where(disputed, given, ~best))
    return deciding_words(judge, counts, support, n)


def _no_signal(found: np.ndarray, numbers: np.ndarray, linked: np.ndarray) -> str | None:
    def log_likelihood(logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return log_softmax(logits)[np.arange(len(targets)), targets]

    n, clusters = len(numbers), np.unique(linked, return_inverse=True)[1]
    p_value = chance_of_agreement(log_likelihood, found, numbers, np.ones(n), clusters)
    by_frequency = -np.log(np.bincount(numbers)[numbers] / n).mean()
    loss = -log_likelihood(found, numbers).mean()
    if np.isnan(p_value) or beats_chance(p_value, loss, by_frequency):
        return None
    right, one = found.argmax(axis=1) == numbers, np.ones((n, 1))
    accuracy = regress(right[:, None], one, one[:1], one[:, 0], clusters)
    most = min((accuracy.estimate + accuracy.margin).item(), 1)
    return (
        f"There is no evidence that the model predicts these labels. On {n:,} documents that it "
        "had not seen, it did no better, beyond chance, than a guess that reads no words. Its "
        f"accuracy may be as high as {most:.0%}, and the commonest label has "
        f"{np.bincount(numbers).max() / n:.0%}."
    )
