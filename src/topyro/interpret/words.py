"""The words that describe each topic."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from topyro.evaluation.words import RELEVANCE
from topyro.interpret.fitted import (
    TINY,
    AnyModel,
    Fitted,
    Vocabulary,
    largest,
    unwrap,
)
from topyro.models.options import check_choice, check_number, check_whole
from topyro.text.overlap import without_repeats

DEFAULT_WEIGHTS = {"probability": 1.0, "relevance": RELEVANCE, "frex": 0.5}
_FEWEST_TO_CHOOSE_FROM = 10


def top_words(
    model: AnyModel,
    n: int = 10,
    by: str = "probability",
    *,
    weight: float | None = None,
    topics: int | Sequence[int] | None = None,
    vocabulary: Vocabulary = None,
    all_words: bool = False,
) -> pd.DataFrame:
    """The best words of each topic, one row for each topic and word.

    For a `TextModel` with a `PhraseTokeniser`, a list leaves out numbers and the function words
    that decide no class, and never holds both a phrase and one of its words. Filler that does
    decide one, such as "not", comes last whatever its score.

    Args:
        model: A fitted model.
        n: The number of words for each topic.
        by: "probability"; "relevance" (Sievert and Shirley 2014), which sets a word's probability
            against its share of the corpus; or "frex" (Bischof and Airoldi 2012), the harmonic
            mean of its ranks by probability and by exclusivity to the topic.
        weight: From 0 to 1, how much probability counts. By default 0.6 for relevance and 0.5
            for FREX.
        topics: The topics to list. By default, all that are not hidden.
        vocabulary: The word of each column, for a model that does not know them.
        all_words: Whether to rank every word and phrase, with none left out.

    Returns:
        Columns `topic`, `rank` (from 0), `word`, `score` and `probability`. Where the posterior
        has draws of the topics, `probability_low` and `probability_high` give a 95% interval
        from the chains that agree. With several chains, `r_hat` is over them all.
    """
    fitted = unwrap(model, vocabulary)
    if all_words:
        fitted = replace(fitted, tokeniser=None, function_words=None)
    numbers = fitted.topic_numbers(topics)
    columns, scores = ranked_words(fitted, n, by, weight, numbers)
    lengths = list(map(len, columns))
    topic, column = np.repeat(numbers, lengths), np.concatenate(columns)
    table = pd.DataFrame(
        {
            "topic": topic,
            "rank": np.concatenate(list(map(np.arange, lengths))),
            "word": fitted.words[column],
            "score": np.concatenate(scores),
            "probability": fitted.result.topics[topic, column].astype(float),
        }
    )
    if (posterior := fitted.aligned) is not None and "topics" in posterior.draws:
        kept = pd.Index(posterior.words).get_indexer(column)
        draws = posterior.draws["topics"][:, :, topic, kept]
        for name, values in fitted.interval_columns("probability", draws).items():
            table[name] = np.where(kept >= 0, values, np.nan)
    return fitted.with_names(table)


def ranked_words(
    fitted: Fitted, n: int, by: str, weight: float | None = None, topics: np.ndarray | None = None
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """For each topic, the columns of its `n` best words, and their scores."""
    matrix = fitted.result.topics
    return ranked_rows(fitted, matrix if topics is None else matrix[topics], n, by, weight)


def mixed_topics(fitted: Fitted, lines: list[list[int]]) -> np.ndarray:
    """p(word | line), lines x words. A line's topics are mixed by their shares of the tokens."""
    shares, matrix = np.maximum(fitted.topic_shares, TINY), fitted.result.topics
    mixed = [(shares[topics] / shares[topics].sum()) @ matrix[topics] for topics in lines]
    return np.array(mixed, np.float32)


def shown_words(fitted: Fitted, lines: list[list[int]], n: int, by: str = "relevance") -> list[str]:
    """The words of each of `lines`."""
    mixed = mixed_topics(fitted, lines)
    return [", ".join(fitted.words[best]) for best in ranked_rows(fitted, mixed, n, by, None)[0]]


def shown_titles(fitted: Fitted, lines: list[list[int]], n: int = 3) -> list[str]:
    """For each of `lines`, its topics' numbers and then its name, or else `n` words."""
    return [
        f"{'+'.join(map(str, topics))}: {fitted.names.names[topics[0]] or words}"
        for topics, words in zip(lines, shown_words(fitted, lines, n), strict=True)
    ]


def ranked_rows(
    fitted: Fitted, rows: Iterable[np.ndarray], n: int, by: str, weight: float | None
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """As `ranked_words`, for any distributions over the words."""
    check_whole("n", n)
    check_choice("by", by, tuple(DEFAULT_WEIGHTS))
    weight = DEFAULT_WEIGHTS[by] if weight is None else weight
    check_number("weight", weight, high=1.0, allow_low=True)
    matrix = fitted.result.topics
    background = np.maximum(matrix.sum(axis=0) if by == "frex" else fitted.word_shares, TINY)
    columns, scores = [], []
    for row in rows:
        score = _score(row.astype(float), background, by, weight)
        columns.append(_content_first(fitted, score, row, n))
        scores.append(score[columns[-1]])
    return columns, scores


def _content_first(fitted: Fitted, scores: np.ndarray, weights: np.ndarray, n: int) -> np.ndarray:
    """Filler that decides a class may take a third of the places: the last ones."""
    best = best_words(fitted, scores, weights, n, fitted.describes)
    leading = fitted.describing.leading
    if leading[best].all():
        return best
    if np.count_nonzero(leading) < min(n, _FEWEST_TO_CHOOSE_FROM):
        return best[np.argsort(~leading[best], kind="stable")]
    content = best_words(fitted, scores, weights, n, leading)
    return np.concatenate([content[: n - len(fillers := best[~leading[best]][: n // 3])], fillers])


def best_words(
    fitted: Fitted,
    scores: np.ndarray,
    weights: np.ndarray,
    n: int,
    allowed: np.ndarray | None = None,
) -> np.ndarray:
    """The columns of the `n` best words, best first, with no phrase beside one of its parts.

    Args:
        fitted: The model.
        scores: What the words are ranked by.
        weights: Their counts or probabilities in the topic or class that is described.
        n: The length of the list.
        allowed: Which words may be listed. By default all, as a function word may decide a class.
    """
    if not fitted.has_phrases:
        return largest(scores, n)
    # In a tiny corpus every word can look like a function word.
    if allowed is not None and np.count_nonzero(allowed) >= min(n, _FEWEST_TO_CHOOSE_FROM):
        scores = np.where(allowed, scores, -np.inf)
    return without_repeats(fitted.words, scores, weights, n)


def topic_labels(fitted: Fitted, n: int = 3) -> list[str]:
    """A few words that name each topic. Relevance keeps stop words out of them."""
    return [", ".join(fitted.words[best]) for best in ranked_words(fitted, n, "relevance")[0]]


def _score(probability: np.ndarray, background: np.ndarray, by: str, weight: float) -> np.ndarray:
    if by == "probability":
        return probability
    if by == "relevance":
        return np.log(np.maximum(probability, TINY)) - (1 - weight) * np.log(background)
    frequency, exclusivity = rankdata([probability, probability / background], "max", axis=1)
    return 1 / (weight / frequency + (1 - weight) / exclusivity) / len(probability)
