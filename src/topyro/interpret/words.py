"""The words that describe each topic."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from topyro.interpret.fitted import (
    TINY,
    AnyModel,
    Fitted,
    Vocabulary,
    credible_interval,
    largest,
    unwrap,
)
from topyro.models.options import check_choice, check_number, check_whole

DEFAULT_WEIGHTS = {"probability": 1.0, "relevance": 0.6, "frex": 0.5}


def top_words(
    model: AnyModel,
    n: int = 10,
    by: str = "probability",
    *,
    weight: float | None = None,
    topics: int | Sequence[int] | None = None,
    vocabulary: Vocabulary = None,
) -> pd.DataFrame:
    """The best words of each topic, one row for each topic and word.

    Args:
        model: A fitted model.
        n: The number of words for each topic.
        by: "probability"; "relevance" (Sievert and Shirley 2014), which sets a word's probability
            against its share of the corpus; or "frex" (Bischof and Airoldi 2012), the harmonic
            mean of its ranks by probability and by exclusivity to the topic.
        weight: From 0 to 1, how much probability counts. By default 0.6 for relevance and 0.5
            for FREX.
        topics: The topics to list. By default, all.
        vocabulary: The word of each column, for a model that does not know them.

    Returns:
        Columns `topic`, `rank` (from 0), `word`, `score` and `probability`. Where the posterior
        has draws of the topics, `probability_low` and `probability_high` give a 95% interval.
    """
    fitted = unwrap(model, vocabulary)
    numbers = fitted.topic_numbers(topics)
    columns, scores = ranked_words(fitted, n, by, weight, numbers)
    topic, column = np.repeat(numbers, columns.shape[1]), columns.ravel()
    table = pd.DataFrame(
        {
            "topic": topic,
            "rank": np.tile(np.arange(columns.shape[1]), len(numbers)),
            "word": fitted.words[column],
            "score": scores.ravel(),
            "probability": fitted.result.topics[topic, column].astype(float),
        }
    )
    draws = fitted.draws("topics")
    if draws is not None and fitted.result.posterior is not None:
        kept = pd.Index(fitted.result.posterior.words).get_indexer(column)
        ends = np.where(kept >= 0, credible_interval(draws[:, topic, kept]), np.nan)
        table["probability_low"], table["probability_high"] = ends
    return table


def ranked_words(
    fitted: Fitted, n: int, by: str, weight: float | None = None, topics: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The columns of the best words and their scores, each topics x n."""
    check_whole("n", n)
    check_choice("by", by, tuple(DEFAULT_WEIGHTS))
    weight = DEFAULT_WEIGHTS[by] if weight is None else weight
    check_number("weight", weight, high=1.0, allow_low=True)
    matrix = fitted.result.topics
    background = np.maximum(matrix.sum(axis=0) if by == "frex" else fitted.word_shares, TINY)
    columns, scores = [], []
    for topic in range(fitted.n_topics) if topics is None else topics:
        score = _score(matrix[topic].astype(float), background, by, weight)
        columns.append(largest(score, n))
        scores.append(score[columns[-1]])
    return np.array(columns), np.array(scores)


def topic_labels(fitted: Fitted, n: int = 3) -> list[str]:
    """A few words that name each topic. Relevance keeps stop words out of them."""
    return [", ".join(words) for words in fitted.words[ranked_words(fitted, n, "relevance")[0]]]


def _score(probability: np.ndarray, background: np.ndarray, by: str, weight: float) -> np.ndarray:
    if by == "probability":
        return probability
    if by == "relevance":
        return np.log(np.maximum(probability, TINY)) - (1 - weight) * np.log(background)
    frequency, exclusivity = rankdata([probability, probability / background], "max", axis=1)
    return 1 / (weight / frequency + (1 - weight) / exclusivity) / len(probability)
