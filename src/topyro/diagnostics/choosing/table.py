"""One row of scores for each number of topics, as in stm's `searchK`."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
import scipy

from topyro.diagnostics.choosing.halves import Halves, Scores
from topyro.diagnostics.choosing.measures import Losses, standard_errors
from topyro.exceptions import warn
from topyro.models.options import check_whole

_MOST_BY_DEFAULT, _FEWEST_TRIED = 96, 4
# The chance that luck alone shows some number to be clearly better than a given one.
_RISK = 0.025
_ROUNDING = 1e-6


def choose_topics(
    model: Any,
    X: Any,
    y: Any = None,
    n_topics: Iterable[int] | None = None,
    *,
    groups: Any = None,
    covariates: Any = None,
    embeddings: Any = None,
    n_words: int = 10,
    seed: int = 0,
    **options: Any,
) -> pd.DataFrame:
    """Fit each number of topics to two halves of the documents, and score it on the other half.

    Every number meets the same halves, hidden tokens and targets. Each costs about one fit of the
    whole corpus. The first row is for one topic, which tells no documents apart.

    Args:
        model: An estimator or a `TextModel`, fitted or not. It is left as it is. Its copies keep
            all its arguments but their sizes and seed.
        X: The documents, as the model takes them.
        y: Their targets. As in `fit`, `LDA` takes no notice of them.
        n_topics: The numbers to try. By default 2, 3, 5, 8, 12, 16, 24 and so on, up to the square
            root of the number of documents, and at most 96. For DiscLDA each is the total, of which
            the classes own about three quarters.
        groups: As in `fit`. A group stays in one half, as duplicates do.
        covariates: As in `fit`.
        embeddings: As in `fit`. Perplexity reads the words alone.
        n_words: How many of a topic's top words count for coherence and exclusivity.
        seed: Seeds the split and the fits.
        options: Further arguments of `fit` that hold for all documents, such as `codebook`.

    Returns:
        A row for each `n_topics`, with DiscLDA's `n_class_topics` and `n_shared_topics` beside it.

        - `perplexity`: of half of each unseen document's tokens, given the rest, with each fit
            smoothed as well as it can be. For a `TextModel` it is of single content words.
        - `coherence`: the topics' mean NPMI in unseen documents, where chance gives 0.
        - `exclusivity`: the mean of `exclusivity`.
        - `stability`: the mean correlation, over the documents, between a topic's share and that of
            its match in the other half's fit. One that unseen documents do not bear out counts 0.
        - `loss`, with a target: the log loss of classes or tags, or a number's squared error.
        - `perplexity_error` and `loss_error`: the standard error of the gap to the best row.
        - `suggested`: true in one row, that of the fewest topics that are not clearly beaten on
            perplexity, or of the fewest that are not on loss if those are more.
    """
    check_whole("seed", seed, 0)
    check_whole("n_words", n_words, 2)
    rng = np.random.default_rng(seed)
    halves = Halves.of(rng, model, X, y, groups, covariates, embeddings, options)
    if halves.estimator.init is not None:
        raise ValueError(
            "init= fixes the number of topics, so there is none to choose. Leave it out."
        )
    numbers = _default_numbers(halves) if n_topics is None else _checked(n_topics, halves)
    seeds, rows, words, targets = rng.integers(2**31, size=2).tolist(), [], [], []
    warned: set[type] = set()
    for number in numbers:
        sizes, pair = halves.sizes(number) or {}, []
        for half, state in enumerate(seeds):
            with _told_once(f"With {number} topics, on half of the documents", warned):
                fitted = halves.fit(half, **sizes, random_state=state)
                pair.append(halves.score(half, fitted, n_words))
        blocks = {name: size for name, size in sizes.items() if name != "n_components"}
        rows.append({"n_topics": number, **blocks, **_quality(*pair)})
        words.append([each.words for each in pair])
        targets.append([each.target for each in pair if each.target is not None])
    clusters = halves.clusters[np.concatenate(halves.rows[::-1])]
    table = pd.DataFrame([{"n_topics": 1}, *rows]).astype(dict.fromkeys(blocks, "Int64"))
    totals, errors, fewest = _compared(_stacked(words), clusters)
    n_tokens = sum(each.n_tokens for each in pair)
    table.insert(1 + len(blocks), "perplexity", np.exp(totals / n_tokens))
    table.insert(2 + len(blocks), "perplexity_error", table["perplexity"] * errors / n_tokens)
    if halves.y is not None:
        losses = _stacked(targets)
        known = ~np.isnan(losses).any(axis=1)
        totals, errors, for_target = _compared(losses[known], clusters[known])
        table = table.assign(loss=totals / known.sum(), loss_error=errors / known.sum())
        fewest = max(fewest, for_target)
    return table.assign(suggested=table.index == fewest)


def _default_numbers(halves: Halves) -> list[int]:
    most = min(max(np.sqrt(len(halves.clusters)), 2 * halves.n_classes), _MOST_BY_DEFAULT)
    numbers: list[int] = []
    for step in count():
        number = (2, 3, 5)[step] if step < 3 else (12, 8)[step % 2] << (step - 3) // 2
        if number > most and len(numbers) >= _FEWEST_TRIED:
            break
        if halves.sizes(number):
            numbers.append(number)
    return numbers


def _checked(n_topics: Iterable[int], halves: Halves) -> list[int]:
    numbers = list(n_topics) if isinstance(n_topics, Iterable) else [n_topics]
    for number in numbers:
        check_whole("Each of n_topics", number)
        if number > 1 and not halves.sizes(number):
            fewest = next(filter(halves.sizes, count(number)))
            raise ValueError(
                f"n_topics holds {number}, but this model needs at least {fewest} topics: one for "
                "each class of a DiscLDA, or for each list of seed words."
            )
    if max(numbers, default=1) < 2:
        raise ValueError("n_topics must hold a number of 2 or more, such as [5, 10, 20].")
    return sorted(set(map(int, numbers)) - {1})


@contextmanager
def _told_once(where: str, warned: set[type]) -> Iterator[None]:
    """Say which fit an error or a warning is of, and give only the first warning of each class."""
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            yield
    except ValueError as error:
        raise ValueError(f"{where}: {error}") from error
    for each in caught:
        if each.category not in warned:
            warned.add(each.category)
            warn(f"{where}: {each.message}", each.category)


def _quality(first: Scores, second: Scores) -> dict[str, float]:
    a, b = (
        each.proportions - each.proportions.mean(axis=0, dtype=float) for each in (first, second)
    )
    scales = np.outer(np.linalg.norm(a, axis=0), np.linalg.norm(b, axis=0))
    are_real = np.outer(first.is_real, second.is_real) & (scales > 0)
    alike = np.divide(a.T @ b, scales, out=np.zeros_like(scales), where=are_real).clip(0, 1)
    return {
        "coherence": np.mean([first.coherence, second.coherence]),
        "exclusivity": np.mean([first.exclusivity, second.exclusivity]),
        "stability": alike[scipy.optimize.linear_sum_assignment(alike, maximize=True)].mean(),
    }


def _stacked(pairs: list[list[Losses]]) -> np.ndarray:
    """Documents x rows of the table. The first is the best of the fits' mean predictions.

    So no number beats one topic merely because more topics smooth rare words more.
    """
    own, naive = (np.column_stack(each) for each in zip(*map(np.hstack, pairs), strict=True))
    return np.column_stack([naive[:, np.nansum(naive, axis=0).argmin()], own])


def _compared(losses: np.ndarray, clusters: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """The columns' totals, the errors of their gaps to the best, and the first that is near it."""
    totals = losses.sum(axis=0)
    errors = standard_errors(losses - losses[:, [totals.argmin()]], clusters)
    clear = scipy.special.stdtrit(len(np.unique(clusters)) - 1, 1 - _RISK / (len(totals) - 1))
    near = totals <= totals.min() * (1 + _ROUNDING) + clear * errors
    return totals, errors, int(near.argmax())
