"""Themes from the vectors of passages, where those have earned a say beside the words."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from topyro.corpus.documents import Corpus
from topyro.corpus.passages import Passages, with_passages
from topyro.inference.runtime.workers import Workers
from topyro.inference.themes.counting import normalised
from topyro.inference.themes.splitting import Pieces
from topyro.models.model import Model
from topyro.models.parts.part import Params
from topyro.models.parts.passages import COUNT, SCORES, mapped, passages_in, statistics

_MOST_CLUSTERED, _AXES, _RESTARTS = 10_000, 64, 4
# Halfway to whitening, so that a few wide directions do not decide every cluster.
_WHITENING = 0.25
# What passages count for beside the content words, each of which says more than a token does in EM.
_BESIDE_WORDS = 0.3
# The passages' step costs more than the words', and moves less.
_PASSES_FOR_A_STEP = 5
_LEAST_Z = 3.0
# A document's first shares follow its passages this many times as much as its words.
_LEAD = 2.0
# How well any passage suits a topic that is of no one theme.
_OF_NO_THEME = np.float32(0.1)
# Vectors with less than this share of the full weight leave the start to the words.
_TO_LEAD = 0.5


def _trust(model: Model, corpus: Corpus) -> float:
    """The share of their full weight that the vectors have. It is 0 without any."""
    prior = model.passage_prior
    return 0.0 if prior is None else min(prior.count / corpus.lengths.mean(), 1.0)


def leading(model: Model, corpus: Corpus, workers: Workers) -> Passages | None:
    """The passages, if themes should start from them."""
    return (
        corpus.passages
        if np.mean(workers.of_each(float(_trust(model, corpus)))) > _TO_LEAD
        else None
    )


def cluster_passages(corpus: Corpus, n_topics: int, restarts: bool) -> np.ndarray:
    """By k-means, which no seed moves: the affine map whose largest score is a passage's cluster.

    Where there are labels, what a passage predicts of them is among its coordinates, so that
    praise and blame of one thing come apart.
    """
    from sklearn.cluster import KMeans

    passages = passages_in(corpus)
    size = np.searchsorted(np.cumsum((passages.shares > 0).sum(axis=1)), _MOST_CLUSTERED)
    corpus = corpus.take(np.arange(size))
    passages = passages_in(corpus)
    used = passages.shares > 0
    vectors, weights = (
        passages.vectors[passages.rows[used]],
        (passages.shares * corpus.weights[:, None])[used],
    )
    centre = vectors.mean(axis=0)
    vectors -= centre
    values, axes = np.linalg.eigh(vectors.T @ vectors / len(vectors))
    values, axes = values[-_AXES:].clip(1e-12), axes[:, -_AXES:]
    axes = axes / values**_WHITENING / np.sqrt((values ** (1 - 2 * _WHITENING)).sum())
    axes = np.hstack([axes, _towards_classes(corpus, centre)], dtype=np.float32)
    places = vectors @ axes
    n_found = min(n_topics, len(np.unique(places.sum(axis=1))))
    search = KMeans(n_found, n_init=_RESTARTS if restarts else 1, random_state=0)
    # Its threads spin while they wait for each other, and their number would move the result.
    with threadpool_limits(1):
        centres = search.fit(places, sample_weight=weights).cluster_centers_
    centres = centres[np.argsort(-np.bincount(search.labels_, weights, n_found), kind="stable")]
    directions = axes @ centres.T
    scores = np.vstack([directions, -centre @ directions - (centres**2).sum(axis=1) / 2])
    # A topic for which no distinct passage is left loses every tie.
    return scores[:, np.arange(n_topics) % n_found]


def _towards_classes(corpus: Corpus, centre: np.ndarray) -> np.ndarray:
    """Dimensions x classes: the regression of the classes on the documents' mean vectors."""
    known = corpus.take(corpus.labelled & passages_in(corpus).present)
    if not len(known):
        return np.zeros((len(centre), 0))
    return _ridge(passages_in(known).means() - centre, _members(known))


def meaning_adds(corpus: Corpus, shares: np.ndarray) -> bool:
    """Whether the vectors of labelled documents predict what their `shares` leave of the target."""
    if corpus.passages is None or len(corpus) < 2:
        return False
    features, members = np.column_stack([shares, np.sqrt(shares)]), _members(corpus)
    left, means = (
        each - features @ np.linalg.lstsq(features, each, rcond=1e-4)[0]
        for each in (members, corpus.passages.means())
    )
    agreement = (means[1::2] @ _ridge(means[::2], left[::2]) * left[1::2]).sum(axis=1)
    return bool(agreement.sum() > _LEAST_Z * np.linalg.norm(agreement))


def _members(corpus: Corpus) -> np.ndarray:
    return corpus.kind.membership(corpus.labels, corpus.n_classes).T.toarray()


def _ridge(vectors: np.ndarray, targets: np.ndarray) -> np.ndarray:
    scatter = (vectors.T @ vectors).astype(np.float64)
    scatter[np.diag_indices_from(scatter)] += np.trace(scatter) / min(vectors.shape) + 1e-12
    return np.linalg.solve(scatter, vectors.T @ (targets - targets.mean(axis=0)))


def clusters_of(passages: Passages, scores: np.ndarray) -> np.ndarray:
    """Passages x topics, with 1 for each used passage's cluster."""
    found = np.zeros((len(passages.vectors), scores.shape[1]), np.float32)
    for rows, vectors in passages.blocks():
        found[rows, mapped(vectors, scores).argmax(axis=1)] = 1
    return found


def shares_by_meaning(corpus: Corpus, scores: np.ndarray | None, shares: np.ndarray) -> np.ndarray:
    """The `shares` that the documents' words have, led by their passages' clusters if any."""
    if scores is None:
        return shares
    passages = passages_in(corpus)
    return normalised(shares + _LEAD * (passages.matrix() @ clusters_of(passages, scores)))


def first_means(
    model: Model,
    corpus: Corpus,
    scores: np.ndarray | None,
    shares: np.ndarray,
    pieces: Pieces | None,
    workers: Workers,
) -> np.ndarray | None:
    """Each topic's mean vector, if there are clusters. A piece has its class's part of one."""
    if scores is None:
        return None
    passages = passages_in(corpus)
    matrix, own = passages.matrix(), clusters_of(passages, scores)
    if pieces is not None:
        shares = pieces.shares(shares, corpus.kind.membership(corpus.labels, corpus.n_classes).T)
        own = np.where(pieces.themes < 0, _OF_NO_THEME, own[:, pieces.themes])
    found = (matrix.T @ shares) * (own + 1e-3)
    found *= ((corpus.weights @ matrix) / found.sum(axis=1).clip(1e-30))[:, None]
    return model.passages.means(workers.total(statistics(passages, found)))


class WordsAlone:
    """The passages' part in collapsed passes, where there are none."""

    def start(self, shares: np.ndarray) -> Any:
        """The first state, given the documents' shares."""

    def topic_counts(self, state: Any) -> np.ndarray | None:
        """What the passages add to each document's."""
        return None

    def step(self, state: Any, of_words: Callable[[], np.ndarray], number: int) -> Any:
        """The state after the pass of this `number`, given the topic counts of the words."""

    def values(self, state: Any) -> Params | None:
        """The parameters of the model's part."""
        return None

    def shares(self, state: Any, corpus: Corpus, of_words: np.ndarray) -> np.ndarray:
        """The shares of any documents, given those that their words have."""
        return of_words


class PassagePasses(WordsAlone):
    """The state is each passage's responsibilities, by what the rest of its document says."""

    def __init__(self, model: Model, sample: Corpus, trust: float) -> None:
        passages = passages_in(sample).compact()
        self._corpus = replace(sample, counts=with_passages(sample.counts, passages))
        self._model, self._matrix, self._weight = model, passages.matrix(), _BESIDE_WORDS * trust
        self._count = np.float32(self._weight * sample.lengths.sum() / max(len(sample), 1))
        self._owners = (self._matrix > 0).T.tocsr().astype(np.float32)

    def start(self, shares: np.ndarray) -> Any:
        found, means = self._owners @ shares, self._model.topic_prior.means
        if means is None:
            return found
        return self._assigned(self._model.passages.values(means), found + 0.01)

    def topic_counts(self, state: Any) -> np.ndarray:
        return self._count * (self._matrix @ state)

    def step(self, state: Any, of_words: Callable[[], np.ndarray], number: int) -> Any:
        if (number + 1) % _PASSES_FOR_A_STEP:
            return state
        own = self._count * self._matrix.sum(axis=0)[:, None] * state
        others = self._owners @ (of_words() + self.topic_counts(state)) - own
        return self._assigned(self.values(state), others.clip(0) + self._model.document_prior)

    def values(self, state: Any) -> Params:
        counts = state * (self._corpus.weights @ self._matrix)[:, None]
        found = self._model.passages.maximise(self._corpus, counts)[0]
        return found | {COUNT: np.asarray(self._count)}

    def shares(self, state: Any, corpus: Corpus, of_words: np.ndarray) -> np.ndarray:
        clusters = clusters_of(passages := passages_in(corpus), self.values(state)[SCORES])
        return normalised(of_words + self._weight * (passages.matrix() @ clusters))

    def _assigned(self, values: Params, prior: np.ndarray) -> np.ndarray:
        scores = mapped(passages_in(self._corpus).vectors, values[SCORES])
        return softmax(scores + np.log(prior), axis=1).astype(np.float32)


def passage_passes(model: Model, corpus: Corpus, sample: Corpus) -> WordsAlone:
    """Those for a `sample` of `corpus`."""
    if model.passage_prior is None:
        return WordsAlone()
    return PassagePasses(model, sample, _trust(model, corpus))
