"""From `seed_words`, `init` and an array as `topic_word_prior` to a model's `Steering`."""

import unicodedata
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from topyro.corpus.documents import Corpus
from topyro.inference.prediction import infer
from topyro.inference.results import Fit
from topyro.models.interface import Model
from topyro.models.priors.steering import Steering
from topyro.text.topic_names import TopicNames
from topyro.training.seen import seen_by

MAX_SEEDS = 1000
# Seeds mark a subject, and not an aspect of most documents, if their topic's tokens lie this many
# times as often in the documents that hold them. A free topic that has this share of the seeded
# topic's liking for those documents is then a part of the subject.
_SUBJECT, _PART = 2.5, 0.2
# The pseudo-counts that then hold it to the words of the whole corpus, in average topics.
_BACKGROUND = 8.0
# A topic stays a class's own if that class had this share of its tokens in the earlier model.
_OWN_SHARE = 0.9
_LITTLE_OVERLAP = 0.5


def sizes_of(estimator: Any) -> list[int]:
    """The numbers of topics that the arguments imply, where `n_components` is left open."""
    tables = [(estimator.doc_topic_prior, 1), (estimator.topic_word_prior, 2)]
    if estimator.init is not None:
        tables.insert(0, (_earlier(estimator.init)[0], 2))
    return [len(table) for table, ndim in tables if np.ndim(table) == ndim]


def least_word_prior(prior: Any) -> Any:
    """The number that all words have, of a prior that may be an array."""
    if np.ndim(prior) == 0:
        return prior
    values = np.asarray(prior)
    if values.dtype.kind not in "iuf" or not values.size or not np.isfinite(values).all():
        raise ValueError("topic_word_prior must be a number or an array of finite numbers.")
    return float(values.min())


def steer(
    estimator: Any, model: Model, corpus: Corpus, learned: dict[str, Any]
) -> tuple[Steering, TopicNames]:
    """The steering of a new fit, and the names that its topics get."""
    words, names = learned["vocabulary_"], TopicNames(())
    pseudo_counts = _uneven_prior(estimator.topic_word_prior, model)
    start = usage = is_seed = shaped = None
    if estimator.init is not None:
        topics, earlier_words, earlier = _earlier(estimator.init)
        start = _start(topics, earlier_words, words, model, corpus)
        usage = _usage(earlier, learned.get("classes_"), model)
        if earlier is not None and earlier.result_.seen is not None:
            shaped = seen_by(earlier.result_, earlier_words, words, corpus)
        names = getattr(earlier, "topic_names_", names)
    names, seeds = names.resized(model.n_topics), estimator.seed_words
    if seeds is not None:
        is_seed = _seed_table(seeds, words, model, corpus)
        anchors = np.zeros((model.n_words, model.n_topics), np.float32)
        anchors[:, : len(seeds)] = is_seed * (corpus.weights @ corpus.counts)[:, None]
        pseudo_counts = anchors if pseudo_counts is None else anchors + pseudo_counts
        names = TopicNames((*seeds, *names.names[len(seeds) :]), names.hidden)
    found = Steering(
        pseudo_counts=pseudo_counts,
        n_seeded=len(seeds or ()),
        start=start,
        usage=usage,
        seeds=is_seed,
        shaped_start=shaped,
    )
    return found, names


def _uneven_prior(prior: Any, model: Model) -> np.ndarray | None:
    if np.ndim(prior) == 0:
        return None
    if np.shape(prior) not in ((model.n_words,), (model.n_topics, model.n_words)):
        raise ValueError(
            f"topic_word_prior has shape {np.shape(prior)}. Give one number, one for each of the "
            f"{model.n_words:,} words, or {model.n_topics} topics x words."
        )
    return (np.atleast_2d(prior).T - model.topic_word_prior).astype(np.float32)


def with_subjects_whole(model: Model, fit: Fit, corpus: Corpus) -> Steering | None:
    """The steering of a second fit, if free topics of `fit` took over parts of seeded subjects.

    Each such topic gives its words to the seeded one, and is kept from splitting it again.
    """
    steering = model.steering
    if steering.seeds is None or steering.pseudo_counts is None:
        return None
    tokens = infer(model, fit, corpus.counts).topic_counts * corpus.weights[:, None]
    sizes, has_seed = tokens.sum(axis=0) + 1e-6, corpus.counts @ steering.seeds > 0
    inside = tokens.T @ has_seed
    rates, n_seeded = inside / sizes[:, None], steering.n_seeded
    is_subject = np.diag(rates) > _SUBJECT * inside.sum(axis=0) / sizes.sum()
    liking = is_subject * rates / np.maximum(np.diag(rates), 1e-6)
    parts = n_seeded + np.flatnonzero(liking[n_seeded:].max(axis=1) > _PART)
    if not len(parts):
        return None
    start, anchors = fit.topics.T * sizes, steering.pseudo_counts.copy()
    for part in parts:
        start[:, liking[part].argmax()] += start[:, part]
    start[:, parts] = (corpus.weights @ corpus.counts)[:, None] * _BACKGROUND / model.n_topics
    held = np.union1d(parts, liking[parts].argmax(axis=1))
    anchors[:, held] += start[:, held]
    return replace(steering, pseudo_counts=anchors, start=start.astype(np.float32))


def _seed_table(seeds: Any, words: np.ndarray | None, model: Model, corpus: Corpus) -> np.ndarray:
    """Words x seeded topics, with 1 for each seed word."""
    if not isinstance(seeds, Mapping) or not seeds:
        raise TypeError(
            f'seed_words must be a dict such as {{"price": ["cost", "cheap"]}}, not {seeds!r:.80}.'
        )
    if len(seeds) > model.n_topics:
        raise ValueError(f"seed_words names {len(seeds)} topics, but there are {model.n_topics}.")
    if words is None:
        raise ValueError("seed_words needs the words: use a TextModel, or fit with vocabulary=.")
    columns = {_folded(word): column for column, word in enumerate(words)}
    columns |= {word: column for column, word in enumerate(words)}
    totals, is_seed = corpus.weights @ corpus.counts, np.zeros((model.n_words, len(seeds)), "f4")
    for topic, (name, given) in enumerate(seeds.items()):
        given = [given] if isinstance(given, str) else list(given)
        if len(given) > MAX_SEEDS:
            raise ValueError(
                f"{name!r} has {len(given):,} seed words, past the limit of {MAX_SEEDS:,}."
            )
        found = {word: columns.get(word, columns.get(_folded(word))) for word in map(str, given)}
        known = [column for column in found.values() if column is not None and totals[column]]
        if not known:
            raise ValueError(
                f"None of the seed words of {name!r} is in the vocabulary: {given[:10]}."
            )
        if absent := [word for word, column in found.items() if column not in known]:
            warnings.warn(
                f"These seed words of {name!r} are not in the vocabulary: {absent}.", stacklevel=6
            )
        is_seed[known, topic] = 1
    return is_seed


def _folded(word: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", word).casefold().replace("\u2019", "'").split())


def _earlier(init: Any) -> tuple[np.ndarray, Any, Any]:
    """The topics x words of `init`, its words if it knows them, and its estimator if it is one."""
    if isinstance(init, BaseEstimator):
        check_is_fitted(init, msg="init must be a fitted model, and this %(name)s is not.")
        earlier: Any = getattr(init, "estimator_", init)
        return earlier.components_, getattr(earlier, "vocabulary_", None), earlier
    topics = np.asarray(init)
    if topics.ndim != 2 or topics.dtype.kind not in "iuf":
        raise TypeError(
            f"init must be a fitted model or an array of topics x words, not {init!r:.80}. A model "
            "file does not keep its init, so set it again."
        )
    if not np.isfinite(topics).all() or topics.min() < 0 or not topics.any(axis=1).all():
        raise ValueError("Each row of init must be finite and not negative, and have some word.")
    return topics, getattr(init, "columns", None), None


def _start(topics: np.ndarray, theirs: Any, ours: Any, model: Model, corpus: Corpus) -> np.ndarray:
    """Word counts. A new word starts evenly in all topics, and a new topic as a noisy average."""
    if len(topics) > model.n_topics:
        raise ValueError(f"init has {len(topics)} topics, but this model has {model.n_topics}.")
    if theirs is not None and ours is not None:
        places = {str(word): place for place, word in enumerate(theirs)}
        columns = np.array([places.get(word, -1) for word in ours])
    elif topics.shape[1] == model.n_words:
        columns = np.arange(model.n_words)
    else:
        raise ValueError(
            f"init has {topics.shape[1]:,} words and X has {model.n_words:,}. To match them by "
            "name, fit both models with vocabulary=."
        )
    totals, known = corpus.weights @ corpus.counts, columns >= 0
    if (overlap := totals[known].sum() / totals.sum()) < _LITTLE_OVERLAP:
        warnings.warn(
            f"init knows only {overlap:.0%} of these tokens, so its topics may not come back. "
            "Check that both fits cut their texts into words in the same way.",
            stacklevel=6,
        )
    counts = np.outer(totals, np.full(model.n_topics, 1 / model.n_topics, np.float32))
    shared = topics[:, columns[known]].T
    counts[known, : len(topics)] = (
        shared / np.maximum(shared.sum(axis=0), 1e-30) * counts[known, 0].sum()
    )
    # EM could never tell apart topics that start out equal.
    alike = np.setdiff1d(range(model.n_topics), np.unique(topics, axis=0, return_index=True)[1])
    counts[:, alike] *= 0.5 + np.random.default_rng(0).random((model.n_words, len(alike)))
    return counts


def seen_before(init: Any) -> np.ndarray:
    """The fingerprints of the documents whose targets shaped `init`."""
    earlier = None if init is None else _earlier(init)[2]
    seen = None if earlier is None else earlier.result_.seen
    return np.empty(0, np.uint64) if seen is None else seen.fingerprints


def _usage(earlier: Any, classes: Any, model: Model) -> np.ndarray | None:
    """A topic that was one class's stays so. The others, and all for a new class, are open."""
    if not model.n_classes:
        return None
    usage = np.ones((model.n_classes, model.n_topics), bool)
    if getattr(getattr(earlier, "model_", None), "n_classes", 0):
        tokens = earlier.result_.class_topics
        theirs = np.asarray(getattr(earlier, "classes_", range(len(tokens)))).tolist()
        ours = list(range(model.n_classes)) if classes is None else classes.tolist()
        if model.words_need_class and ours != theirs:
            raise ValueError(
                f"DiscLDA's topics go by class, so init needs the classes {ours}, not {theirs}."
            )
        for topic, column in enumerate(tokens.T):
            owner = theirs[column.argmax()]
            if column.max() > _OWN_SHARE * column.sum() and owner in ours:
                usage[:, topic] = [label == owner or label not in theirs for label in ours]
    return usage | ~usage.any(axis=1, keepdims=True)
