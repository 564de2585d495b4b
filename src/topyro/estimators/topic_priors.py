"""From `seed_words`, `init` and an array as `topic_word_prior` to a model's `TopicPrior`."""

import unicodedata
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from topyro.corpus.labels import spelling_key
from topyro.exceptions import VocabularyWarning, spelled, warn
from topyro.inference.results import Fit
from topyro.models.model import Model
from topyro.models.parts.emissions import TopicPrior
from topyro.models.specs import DiscModel
from topyro.text.topic_names import TopicNames
from topyro.training.protocol import Earlier

MAX_SEEDS = 1000
# A topic stays a class's own if that class had this share of its tokens in the earlier model.
_OWN_SHARE = 0.9
_LITTLE_OVERLAP = 0.5
# A topic keeps its name while the cosine of its distinctive words, then and now, is at least this.
_SAME_TOPIC = 0.5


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


def seeds_of(estimator: Any) -> Mapping[str, Any]:
    """The estimator's seed words, or where it gives none, those of its `init`."""
    seeds = estimator.seed_words
    if seeds is None and estimator.init is not None:
        earlier = _earlier(estimator.init)[2]
        # DiscLDA has other places for its seeded topics.
        if earlier is not None and earlier._model_class is estimator._model_class:
            seeds = getattr(earlier, "seed_words_", earlier.seed_words)
    if not isinstance(seeds, Mapping | None):
        raise TypeError(
            f'seed_words must be a dict such as {{"price": ["cost", "cheap"]}}, not {seeds!r:.80}.'
        )
    return seeds or {}


def topic_prior_of(
    estimator: Any, model: Model, totals: np.ndarray, learned: dict[str, Any], is_whole: bool
) -> TopicPrior:
    """What is known of a new fit's topics. `learned` gains their names and their seeds.

    `totals` are each word's tokens. Unless the corpus `is_whole`, a word without any may yet come.
    """
    words, names = learned["vocabulary_"], TopicNames(())
    pseudo_counts = _uneven_prior(estimator.topic_word_prior, model)
    start = allowed = is_seed = None
    if estimator.init is not None:
        first, earlier_words, earlier = _earlier(estimator.init)
        start = _start(first, earlier_words, words, model, totals)
        allowed = _allowed(earlier, learned.get("classes_"), model)
        names = getattr(earlier, "topic_names_", names)
        words = earlier_words if words is None else words
    names, are_own = names.resized(model.n_topics), estimator.seed_words is not None
    if seeds := seeds_of(estimator):
        table = _seed_table(seeds, words, model, (totals > 0) | (not is_whole), are_own)
        topics = seeded_topics(seeds, model, learned.get("classes_"))
        is_seed = np.zeros((model.n_words, max(topics) + 1), np.float32)
        is_seed[:, topics] = table
        anchors = np.zeros((model.n_words, model.n_topics), np.float32)
        anchors[:, topics] = table * totals[:, None]
        pseudo_counts = anchors if pseudo_counts is None else anchors + pseudo_counts
        learned["seed_words_"] = {name: listed_words(given) for name, given in seeds.items()}
        if are_own:
            given = dict(enumerate(names.names)) | dict(zip(topics, seeds, strict=True))
            names = TopicNames(tuple(given.values()), names.hidden)
    learned |= {"topic_names_": names} if names else {}
    return TopicPrior(
        pseudo_counts=pseudo_counts,
        n_seeded=len(seeds),
        seeds=is_seed,
        start=start,
        allowed=allowed,
    )


def seeded_topics(seeds: Mapping[str, Any], model: Model, classes: Any) -> list[int]:
    """The topic of each name. A class is known in any spelling, such as 1 and "1"."""
    labels = [] if classes is None else classes
    return model.assignment.seeded_topics([*map(spelling_key, seeds)], [*map(spelling_key, labels)])


def n_shared_seeds(estimator: Any, classes: Any) -> int:
    """How many names of seed words are not those of classes."""
    return len(set(map(spelling_key, seeds_of(estimator))) - set(map(spelling_key, classes)))


def names_that_hold(names: TopicNames, estimator: Any, model: Model, fit: Fit) -> TopicNames:
    """`names`, without what `init` said of topics that have since become others."""
    if (start := model.topic_prior.start) is None:
        return names
    then, now = _distinctive(start.T), _distinctive(fit.topics)
    moved = (then * now).sum(axis=1) < _SAME_TOPIC
    moved[model.topic_prior.seeded] &= estimator.seed_words is None
    lost = [k for k in np.flatnonzero(moved).tolist() if names.names[k] or k in names.hidden]
    if not lost:
        return names
    warn(
        f"Topics {lost} are no longer those of init, so they lose their names and are not hidden: "
        f"{[names.names[k] for k in lost]}. Read them, and name them again."
    )
    kept = tuple("" if k in lost else name for k, name in enumerate(names.names))
    return TopicNames(kept, tuple(k for k in names.hidden if k not in lost))


def _distinctive(tables: np.ndarray) -> np.ndarray:
    """For each topic, a unit vector of how much each word sets it apart from the average one."""
    topics = tables / np.maximum(tables.sum(axis=1, keepdims=True), 1e-30)
    apart = np.sqrt(np.maximum(topics - topics.mean(axis=0) * (len(topics) > 1), 0))
    return apart / np.maximum(np.linalg.norm(apart, axis=1, keepdims=True), 1e-30)


def listed_words(words: Any) -> list[str]:
    """A topic's seed words, which may be given as one string."""
    return [words] if isinstance(words, str) else [str(word) for word in words]


def _uneven_prior(prior: Any, model: Model) -> np.ndarray | None:
    if np.ndim(prior) == 0:
        return None
    if np.shape(prior) not in ((model.n_words,), (model.n_topics, model.n_words)):
        raise ValueError(
            f"topic_word_prior has shape {np.shape(prior)}. Give one number, one for each of the "
            f"{model.n_words:,} words, or {model.n_topics} topics x words."
        )
    return (np.atleast_2d(prior).T - model.topic_word_prior).astype(np.float32)


def _seed_table(
    seeds: Mapping[str, Any], words: Any, model: Model, occurs: np.ndarray, are_own: bool
) -> np.ndarray:
    """Words x seeded topics, with 1 for each seed word. Inherited ones may all be absent."""
    if len(seeds) > model.n_topics:
        raise ValueError(
            f"{spelled('seed_words', '--seed-words')} names {len(seeds)} topics, but there are "
            f"{model.n_topics}."
        )
    if words is None:
        raise ValueError(
            spelled(
                "seed_words needs the words: use a TextModel, or fit with vocabulary=.",
                "--seed-words needs the words: give --vocabulary.",
            )
        )
    columns = {_folded(word): column for column, word in enumerate(words)}
    columns |= {word: column for column, word in enumerate(words)}
    is_seed = np.zeros((model.n_words, len(seeds)), "f4")
    for topic, (name, given) in enumerate(seeds.items()):
        given = listed_words(given)
        if len(given) > MAX_SEEDS:
            raise ValueError(
                f"{name!r} has {len(given):,} seed words, past the limit of {MAX_SEEDS:,}."
            )
        found = {word: columns.get(word, columns.get(_folded(word))) for word in given}
        known = [column for column in found.values() if column is not None and occurs[column]]
        if are_own and not known:
            raise ValueError(
                f"None of the seed words of {name!r} is in the vocabulary: {given[:10]}."
            )
        if absent := [word for word, column in found.items() if column not in known]:
            warn(
                f"These seed words of {name!r} are not in the vocabulary: {absent}.",
                VocabularyWarning,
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


def _start(
    topics: np.ndarray, theirs: Any, ours: Any, model: Model, totals: np.ndarray
) -> np.ndarray:
    """Word counts. A new word starts evenly in all topics, and a new topic as a noisy average."""
    init = spelled("init", "--init")
    if len(topics) > model.n_topics:
        raise ValueError(f"{init} has {len(topics)} topics, but this model has {model.n_topics}.")
    if theirs is not None and ours is not None:
        places = {str(word): place for place, word in enumerate(theirs)}
        columns = np.array([places.get(word, -1) for word in ours])
    elif topics.shape[1] == model.n_words:
        columns = np.arange(model.n_words)
    else:
        raise ValueError(
            f"{init} has {topics.shape[1]:,} words and X has {model.n_words:,}. To match them by "
            f"name, fit both models with {spelled('vocabulary=', '--vocabulary')}."
        )
    known = columns >= 0
    if (overlap := totals[known].sum() / totals.sum()) < _LITTLE_OVERLAP:
        warn(
            f"{init} knows only {overlap:.0%} of these tokens, so its topics may not come back. "
            "Check that both fits cut their texts into words in the same way.",
            VocabularyWarning,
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


def earlier_fit(init: Any) -> Earlier | None:
    """The fit of `init`, if it is a model."""
    _, its_words, earlier = (None, None, None) if init is None else _earlier(init)
    return None if earlier is None else Earlier(earlier.result_, its_words)


def _allowed(earlier: Any, classes: Any, model: Model) -> np.ndarray | None:
    """A topic that was one class's stays so. The others, and all for a new class, are open."""
    if not model.n_classes:
        return None
    allowed = np.ones((model.n_classes, model.n_topics), bool)
    if getattr(getattr(earlier, "model_", None), "n_classes", 0):
        tokens = earlier.result_.class_topics
        theirs = np.asarray(getattr(earlier, "classes_", range(len(tokens)))).tolist()
        ours = list(range(model.n_classes)) if classes is None else classes.tolist()
        if isinstance(model, DiscModel) and ours != theirs:
            raise ValueError(
                f"DiscLDA's topics go by class, so init needs the classes {ours}, not {theirs}."
            )
        for topic, column in enumerate(tokens.T):
            owner = theirs[column.argmax()]
            if column.max() > _OWN_SHARE * column.sum() and owner in ours:
                allowed[:, topic] = [label == owner or label not in theirs for label in ours]
    return allowed | ~allowed.any(axis=1, keepdims=True)
