"""How topics and classes go together."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from topyro.evaluation.regression import LEVEL
from topyro.evaluation.words import N_CANDIDATES, distinctive_words
from topyro.interpret.findings.ownership import NO_OWNER, ownership
from topyro.interpret.findings.tables import holm
from topyro.interpret.fitted import (
    AnyModel,
    Fitted,
    Vocabulary,
    normalised,
    unwrap,
)
from topyro.interpret.passages import best_passages, checked_texts
from topyro.interpret.words import best_words, shown_words, topic_labels
from topyro.kernels.topic_maps import DenseMap
from topyro.models.options import check_choice, check_whole
from topyro.models.parts.outcome import Inferred

_MOST_DRAWS = 400
_DECIDING_RATIO = 2
_LEADING_RATIO = 10


def topic_table(
    model: AnyModel,
    n_words: int = 8,
    *,
    documents: Any = None,
    effects: pd.DataFrame | None = None,
    vocabulary: Vocabulary = None,
    by: str = "relevance",
    all_topics: bool = False,
    mask: bool = True,
) -> pd.DataFrame:
    """One row for each topic. Merged topics share a row, and hidden ones have none.

    Args:
        model: A fitted model.
        n_words: The number of words for each row.
        documents: Texts or lists of tokens, for a `TextModel`. Each row then gets a `passage`
            from them, of at most 300 characters: the one that says its topic best. Up to 20,000
            documents and 5 MB of text are searched.
        effects: What `effects(model, documents, labels)` returned. By default, ownership is
            judged on the documents that the fit set aside.
        vocabulary: The word of each column, for a model that does not know them.
        by: How words are ranked, as in `top_words`.
        all_topics: Whether every topic gets a row of its own, with the columns `name` and
            `hidden`. `name_topics` takes that table back.
        mask: Whether a passage has "[email]" and "[number]" for addresses and long numbers.

    Returns:
        Columns `topic`, `share` (of the training tokens), `class` (its owner or None, for a model
        with classes), `words` and `status`: "own", "shared", "unproven", "too few documents", "not
        tested" or "empty". DiscLDA adds `built_for`, the class to which T gives the topic. After
        `name_topics` there are also `name` and `merged`, which lists a row's further topics.

        `support`, where the fit measured it, says how strongly documents that did not shape the
        topic bear it out. `role` is "leftover" where that is too little, and otherwise "theme".
        A topic that was named or seeded is always a theme.
    """
    fitted = unwrap(model, vocabulary)
    check_choice("mask", mask, (True, False))
    names = fitted.names
    lines = [[topic] for topic in range(fitted.n_topics)] if all_topics else names.shown
    shares = [fitted.topic_shares[topics].sum() for topics in lines]
    table = pd.DataFrame({"topic": [topics[0] for topics in lines], "share": shares})
    found = ownership(fitted, effects).merged(lines)
    if len(fitted.classes):
        owners = np.array([*fitted.classes.tolist(), None], dtype=object)
        table["class"] = pd.Series(owners[found.owners], dtype=object)
    table = table.assign(words=shown_words(fitted, lines, n_words, by), status=found.status)
    if fitted.is_disc:
        built_for = [set(fitted.estimator.topic_classes_[topics]) for topics in lines]
        table["built_for"] = pd.Series(
            [each.pop() if len(each) == 1 else None for each in built_for], dtype=object
        )
    if all_topics:
        table = table.assign(name=names.names, hidden=table["topic"].isin(names.hidden))
    elif names:
        table["merged"] = [", ".join(map(str, topics[1:])) for topics in lines]
        table = fitted.with_names(table)
    if fitted.result.support is not None:
        table["support"] = list(map(fitted.support, lines))
    table["role"] = fitted.roles[table["topic"]]
    if documents is not None:
        if not (passages := best_passages(fitted, checked_texts(fitted, documents), lines, mask)):
            raise ValueError("The documents hold no words, and so no passage. Are they the texts?")
        table["passage"] = passages
    return table


def class_topics(
    model: AnyModel,
    n: int | None = 5,
    *,
    n_words: int = 8,
    effects: pd.DataFrame | None = None,
    vocabulary: Vocabulary = None,
) -> pd.DataFrame:
    """The topics that each class uses most, one row for each class and topic. Leftovers are last.

    Args:
        model: A fitted model with classes.
        n: The most rows for each class. None gives every topic that is not hidden.
        n_words: The number of words that name a topic.
        effects: As in `topic_table`.
        vocabulary: The word of each column, for a model that does not know them.

    Returns:
        Columns `class`, `topic`, `kind` (its `status` in `topic_table`, or "other" for another's),
        `weight` (the topic's share of the class's training tokens), `weight_elsewhere` (its share
        of the other classes' tokens), `coefficient`, `words` and `role` (as in `topic_table`).

        `coefficient` is what the model's parameters say. For LogisticLDA it is the class's logit
        for a document wholly of that topic, less the mean over classes. For DiscLDA it is the
        share of the topic that T gives the class before any word is seen. Where the head or T has
        posterior draws, `coefficient_low` and `coefficient_high` give a 95% interval from the
        chains that agree. With several chains, `r_hat` is over them all.
    """
    fitted = unwrap(model, vocabulary)
    fitted.require_classes("class_topics")
    if n is not None:
        check_whole("n", n)
    shown = fitted.topic_numbers(None)
    best = shown[np.argsort(-fitted.class_weights[:, shown], axis=1, kind="stable")[:, :n]]
    best = np.take_along_axis(best, np.argsort(~fitted.is_theme[best], axis=1, kind="stable"), 1)
    label, topic = np.repeat(np.arange(len(best)), best.shape[1]), best.ravel()
    found = ownership(fitted, effects)
    elsewhere = (found.owners[topic] != label) & (found.owners[topic] != NO_OWNER)
    coefficients, draws = _disc_coefficients(fitted) if fitted.is_disc else _head_logits(fitted)
    table = pd.DataFrame(
        {
            "class": fitted.classes[label],
            "topic": topic,
            "kind": np.where(elsewhere, "other", found.status[topic]),
            "weight": fitted.class_weights[label, topic],
            "weight_elsewhere": weights_elsewhere(fitted)[label, topic],
            "coefficient": coefficients[label, topic],
        }
    )
    if draws is not None:
        table = table.assign(**fitted.interval_columns("coefficient", draws[:, :, label, topic]))
    table["words"] = np.array(topic_labels(fitted, n_words), dtype=object)[topic]
    table = fitted.with_names(table.assign(role=fitted.roles[topic]))
    return table if n is None else table[table["weight"] > 0].reset_index(drop=True)


def class_words(model: AnyModel, n: int = 10, *, vocabulary: Vocabulary = None) -> pd.DataFrame:
    """The words that set each class apart.

    The fit proposes 30 for each class, by p log(p / q), and the documents that it set aside test
    them. Without such documents, or for a larger `n`, the table describes the training data.
    A function word is listed only if the class uses it twice as much as the others do, and then
    after the content words, unless it decides the class and none of those is confirmed. A phrase is
    never beside one of its words.

    Returns:
        Columns `class`, `rank`, `word`, `probability` (p, in the class), `probability_elsewhere`
        (q, in the other classes), `p_adjusted` and `evidence`. That is "confirmed" or "not
        confirmed" where p and q are mean shares of unseen documents, with the confirmed content
        words first. It is "training data" where they come from the topics, and so prove nothing.
    """
    fitted = unwrap(model, vocabulary)
    fitted.require_classes("class_words")
    check_whole("n", n)
    sample, tables = fitted.result.sample if n <= N_CANDIDATES else None, []
    if sample is not None:
        adjusted = holm(sample.words.p_values)
    for number, in_training in enumerate(distinctive_words(fitted.result)):
        if sample is None or np.isnan(adjusted[number]).all():
            columns, p, q = in_training
            p_adjusted, evidence = np.full(len(p), np.nan), np.full(len(p), "training data")
        else:
            found = sample.words
            confirmed = (adjusted[number] < LEVEL) & (found.inside > found.outside)[number]
            order = np.argsort(~confirmed, kind="stable")
            columns, p, q, p_adjusted = (
                each[number, order]
                for each in (found.columns, found.inside, found.outside, adjusted)
            )
            evidence = np.where(confirmed[order], "confirmed", "not confirmed")
        best = _best_candidates(fitted, columns, p, q, evidence != "not confirmed", n)
        table = {
            "class": fitted.classes[[number] * len(best)],
            "rank": np.arange(len(best)),
            "word": fitted.words[columns[best]],
            "probability": p[best].astype(float),
            "probability_elsewhere": q[best].astype(float),
            "p_adjusted": p_adjusted[best],
            "evidence": evidence[best],
        }
        tables.append(pd.DataFrame(table))
    return pd.concat(tables, ignore_index=True)


def _best_candidates(
    fitted: Fitted, columns: np.ndarray, p: np.ndarray, q: np.ndarray, stands: np.ndarray, n: int
) -> np.ndarray:
    """The places of the first `n` of `columns`, less repeats, and with function words last.

    Those that tell the class apart, and rank among the first `n`, keep up to a third of the places.
    """
    weights = np.zeros(len(fitted.words))
    weights[columns] = p

    def first(listed: np.ndarray) -> np.ndarray:
        scores = np.full(len(fitted.words), -np.inf)
        scores[columns[listed]] = -np.flatnonzero(listed)
        return -scores[best_words(fitted, scores, weights, n)].astype(int)

    leads = fitted.describing.leading[columns]
    tells = fitted.describing.whole[columns] & (p >= _DECIDING_RATIO * q)
    if not leads.any():
        return first(tells if tells.any() else ~leads)
    best, content = first(leads | (tells & stands)), first(leads)
    others = best[~leads[best]][: max(n // 3, n - len(content))]
    content = content[np.isin(content, best) | (content > best.max())]
    # "not" may decide a class that no content word is shown to.
    decides = (stands & (p > _LEADING_RATIO * q))[others] & (not stands[content].any())
    return np.concatenate([others[decides], content[: n - len(others)], others[~decides]])


def weights_elsewhere(fitted: Fitted) -> np.ndarray:
    """Each topic's share of the training tokens outside each class, classes x topics."""
    tokens = np.asarray(fitted.result.class_topics, float)
    return normalised(np.maximum(tokens.sum(axis=0) - tokens, 0))


def _head_logits(fitted: Fitted) -> tuple[np.ndarray, np.ndarray | None]:
    """Classes x topics at the estimate, and at each chain's draws."""
    outcome, estimate = fitted.estimator.model_.outcome, fitted.result.head_params
    pure_topics = np.eye(fitted.n_topics, dtype=np.float32)

    def centred(params: dict[str, np.ndarray]) -> np.ndarray:
        logits = outcome.scores(estimate | params, Inferred(pure_topics)).T.astype(float)
        return logits - logits.mean(axis=0)

    return centred({}), _at_draws(fitted, estimate, centred)


def _disc_coefficients(fitted: Fitted) -> tuple[np.ndarray, np.ndarray | None]:
    """E[T theta] under the prior, classes x topics, at the estimate and at each chain's draws."""
    theta = normalised(fitted.result.doc_topic_prior)
    by_class = theta[:, None] * np.eye(len(fitted.classes))[:, None]

    def shares(draw: dict[str, np.ndarray]) -> np.ndarray:
        return DenseMap(draw["transform"]).to_topics(by_class)

    estimate = fitted.result.topic_map(fitted.estimator.model_).to_topics(by_class)
    return estimate, _at_draws(fitted, ["transform"], shares)


def _at_draws(fitted: Fitted, names: Iterable[str], function: Callable) -> np.ndarray | None:
    """`function` of the variables among `names` that have draws, as chains x draws x ..."""
    draws = {} if fitted.aligned is None else fitted.aligned.draws
    if not (drawn := {name: draws[name] for name in names if name in draws}):
        return None
    n_chains, n_draws = next(iter(drawn.values())).shape[:2]
    kept = range(0, n_draws, -(-n_draws // _MOST_DRAWS))
    return np.array(
        [
            [function({name: values[chain, i] for name, values in drawn.items()}) for i in kept]
            for chain in range(n_chains)
        ]
    )
