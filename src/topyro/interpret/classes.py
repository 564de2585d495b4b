"""How topics and classes go together."""

import numpy as np
import pandas as pd

from topyro.interpret.fitted import (
    TINY,
    AnyModel,
    Fitted,
    Vocabulary,
    credible_interval,
    largest,
    normalised,
    unwrap,
)
from topyro.interpret.words import topic_labels
from topyro.kernels.topic_maps import DenseMap
from topyro.models.options import check_whole

SHARED = -1
# A class owns a topic on which it puts this many times the weight that any other class does.
_OWNING_RATIO = 3
_MOST_DRAWS = 400


def topic_table(
    model: AnyModel, n_words: int = 8, *, vocabulary: Vocabulary = None
) -> pd.DataFrame:
    """One row for each topic.

    Returns:
        Columns `topic`, `share` (of the training tokens), `words` (by relevance) and, for a
        model with classes, `class`: the class that owns the topic, or None where it is shared.
    """
    fitted = unwrap(model, vocabulary)
    table = pd.DataFrame({"topic": np.arange(fitted.n_topics), "share": fitted.topic_shares})
    if len(fitted.classes):
        names = np.array([*fitted.classes.tolist(), None], dtype=object)
        table["class"] = pd.Series(names[topic_owners(fitted)], dtype=object)
    return table.assign(words=topic_labels(fitted, n_words))


def class_topics(
    model: AnyModel, n: int | None = 5, *, n_words: int = 8, vocabulary: Vocabulary = None
) -> pd.DataFrame:
    """The topics that each class uses most, one row for each class and topic.

    Args:
        model: A fitted model with classes.
        n: The most rows for each class. None gives every topic.
        n_words: The number of words that name a topic.
        vocabulary: The word of each column, for a model that does not know them.

    Returns:
        Columns `class`, `topic`, `kind` ("own", "shared", or "other" for another class's topic),
        `weight` (the topic's share of the class's training tokens), `weight_elsewhere` (its share
        of the other classes' tokens), `coefficient` and `words`.

        `coefficient` is what the model's parameters say. For LogisticLDA it is the class's logit
        for a document wholly of that topic, less the mean over classes. For DiscLDA it is the
        share of the topic that T gives the class before any word is seen. Where the head or T has
        posterior draws, `coefficient_low` and `coefficient_high` give a 95% interval.
    """
    fitted = unwrap(model, vocabulary)
    fitted.require_classes("class_topics")
    if n is not None:
        check_whole("n", n)
    best = np.argsort(-fitted.class_weights, axis=1, kind="stable")[:, :n]
    label, topic = np.repeat(np.arange(len(best)), best.shape[1]), best.ravel()
    owner = topic_owners(fitted)[topic]
    coefficients, draws = _disc_coefficients(fitted) if fitted.is_disc else _head_logits(fitted)
    table = pd.DataFrame(
        {
            "class": fitted.classes[label],
            "topic": topic,
            "kind": np.select([owner == label, owner == SHARED], ["own", "shared"], "other"),
            "weight": fitted.class_weights[label, topic],
            "weight_elsewhere": weights_elsewhere(fitted)[label, topic],
            "coefficient": coefficients[label, topic],
        }
    )
    if draws:
        ends = credible_interval(np.array([draw[label, topic] for draw in draws]))
        table["coefficient_low"], table["coefficient_high"] = ends
    table["words"] = np.array(topic_labels(fitted, n_words), dtype=object)[topic]
    return table if n is None else table[table["weight"] > 0].reset_index(drop=True)


def class_words(model: AnyModel, n: int = 10, *, vocabulary: Vocabulary = None) -> pd.DataFrame:
    """The words that set each class apart, according to the topics that it uses.

    Returns:
        Columns `class`, `rank`, `word`, `probability` (p, in the class) and
        `probability_elsewhere` (q, in the other classes), in falling order of p log(p / q).
    """
    fitted = unwrap(model, vocabulary)
    fitted.require_classes("class_words")
    check_whole("n", n)
    inside, outside = (
        np.maximum(weights.astype(np.float32) @ fitted.result.topics, TINY)
        for weights in (fitted.class_weights, weights_elsewhere(fitted))
    )
    rows = [
        (label, rank, fitted.words[column], float(p[column]), float(q[column]))
        for label, p, q in zip(fitted.classes, inside, outside, strict=True)
        for rank, column in enumerate(largest(p * (np.log(p) - np.log(q)), n))
    ]
    return pd.DataFrame(
        rows, columns=["class", "rank", "word", "probability", "probability_elsewhere"]
    )


def topic_owners(fitted: Fitted) -> np.ndarray:
    """For each topic the position of the class that owns it, or `SHARED`."""
    if len(fitted.classes) == 0:
        return np.full(fitted.n_topics, SHARED)
    if fitted.is_disc:
        owners = fitted.estimator.topic_classes_
        return np.array([SHARED if c is None else fitted.class_number(c) for c in owners])
    second, first = np.sort(fitted.class_weights, axis=0)[-2:]
    return np.where(first > _OWNING_RATIO * second, fitted.class_weights.argmax(axis=0), SHARED)


def weights_elsewhere(fitted: Fitted) -> np.ndarray:
    """Each topic's share of the training tokens outside each class, classes x topics."""
    tokens = np.asarray(fitted.result.class_topics, float)
    return normalised(np.maximum(tokens.sum(axis=0) - tokens, 0))


def _head_logits(fitted: Fitted) -> tuple[np.ndarray, list[np.ndarray]]:
    """Classes x topics at the estimate, and at each posterior draw."""
    function, estimate = fitted.estimator.model_.head_function, fitted.result.head_params
    pure_topics = np.eye(fitted.n_topics, dtype=np.float32)

    def centred(params: dict[str, np.ndarray]) -> np.ndarray:
        logits = function.on_host(params, pure_topics).T.astype(float)
        return logits - logits.mean(axis=0)

    sites = {name: _thinned(fitted, name) for name in estimate if fitted.draws(name) is not None}
    draws = [dict(zip(sites, draw, strict=True)) for draw in zip(*sites.values(), strict=True)]
    return centred(estimate), [centred(estimate | draw) for draw in draws]


def _disc_coefficients(fitted: Fitted) -> tuple[np.ndarray, list[np.ndarray]]:
    """E[T theta] under the prior, classes x topics, at the estimate and at each draw of T."""
    theta = normalised(fitted.result.doc_topic_prior)
    by_class = theta[:, None] * np.eye(len(fitted.classes))[:, None]
    maps = [fitted.result.topic_map(fitted.estimator.model_)]
    maps += [DenseMap(matrix) for matrix in _thinned(fitted, "transform")]
    estimate, *draws = (topic_map.to_topics(by_class) for topic_map in maps)
    return estimate, draws


def _thinned(fitted: Fitted, name: str) -> list[np.ndarray]:
    draws = fitted.draws(name)
    return [] if draws is None else list(draws[:: -(-len(draws) // _MOST_DRAWS)])
