"""How often each level of a factor uses a word within a topic, whatever topics it writes about.

No token is assigned to a topic: that goes by the document's mix, so a level that likes a topic
would seem to like its words in every other. A document's word frequencies have the mean theta phi,
so phi is their regression on theta, in each level apart. Shares read from the same document
are noisy, so the regression uses only pairs of different words:

    pairs[v, w] = sum over documents of n[v] n[w],  whose mean is  phi' E[theta theta'] phi
    phi = (A' pairs A)^-1 A' pairs,  where A is a linear reader of shares

That holds for any mix of topics, any length and any burstiness. A reader from fitted topics only
turns phi, and alike in every level. A word's pairs with itself are filled in from the estimate.

One fitted topic may hold two subjects, which the levels take up unequally. Unlike wording, that
shows within a level too, so such directions are found there and held fixed.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy
from scipy import sparse

from topyro.corpus.limits import check_size
from topyro.evaluation.regression import FEWEST_UNITS

# A word needs about this many documents to pass among thousands of tests, so rarer ones are spared.
FEWEST_TOKENS = 20
_FILLING_STEPS = 12
_MOST_FURTHER, _WORDS_FOR_FURTHER = 20, 1500
# In standard errors. A word that differs by more is no reference for the others.
_SUSPECT = 3.5
_TINY = 1e-30


class Wording(NamedTuple):
    """Each level against the others. Arrays are levels x topics x `words`.

    Attributes:
        words: The columns that were tested in some topic.
        inside: The word's probability in the topic, in the level's documents.
        outside: In the other documents.
        error: Of their difference, or NaN where it was not tested.
        p_value: That the word differs neither outright nor beside the topic's other words.
        mixing: Levels x topics x topics: the shares that the reader gives each level's topics.
    """

    words: np.ndarray
    inside: np.ndarray
    outside: np.ndarray
    error: np.ndarray
    p_value: np.ndarray
    mixing: np.ndarray


def compare_wording(
    counts: sparse.csr_array,
    levels: np.ndarray,
    n_levels: int,
    topics: np.ndarray,
    loadings: np.ndarray,
    weights: np.ndarray,
    clusters: np.ndarray,
) -> Wording:
    """Test each topic's common words. `topics` and their reader's `loadings` saw no level."""
    counts, n_topics = sparse.csr_array(counts, dtype=float), len(topics)
    members = [levels == level for level in range(n_levels)]
    weights = weights * _pair_weights(counts, topics, loadings)
    whole = _Regression(counts, weights, loadings, topics)
    common = _n_units(counts, clusters) >= FEWEST_TOKENS // 2
    further = _further_loadings([whole.of(rows) for rows in members if rows.any()], whole, common)
    centre = np.pad(whole.topics, ((0, further.shape[1]), (0, 0)))
    whole = _Regression(counts, weights, np.hstack([loadings, further]), centre)

    tokens = counts.sum(axis=0) @ loadings
    tested = common & (tokens[:, None] * topics >= FEWEST_TOKENS)
    words = np.flatnonzero(tested.any(axis=0))
    check_size("The table of tests", (n_levels, n_topics, len(words)), "Merge levels.", 24)
    inside, outside, error, p_value = np.full((4, n_levels, n_topics, len(words)), np.nan)
    mixing = np.tile(np.eye(n_topics), (n_levels, 1, 1))
    for level, rows in enumerate(members):
        if min(len(np.unique(clusters[side])) for side in (rows, ~rows)) < FEWEST_UNITS:
            continue
        sides = whole.of(rows), whole.of(~rows)
        sizes = np.array([side.shares[:, :n_topics].sum(axis=0) for side in sides]).clip(_TINY)
        n_using = np.array([_n_units(counts[side], clusters[side]) for side in (rows, ~rows)])
        for k, part in enumerate(sizes[0] / sizes.sum(axis=0)):
            columns, places = np.flatnonzero(tested[k]), tested[k, words]
            errors = _errors(sides, (clusters[rows], clusters[~rows]), whole, k, columns)
            raw = sides[0].topics[k, columns] - sides[1].topics[k, columns]
            # In a small level a document has such leverage that its residual hides its burst.
            support = np.where(raw > 0, n_using[0, columns], n_using[1, columns]).clip(1)
            errors = np.maximum(errors, np.abs(raw) / np.sqrt(support))
            table = whole.topics[:, columns]
            turn = _turn(raw, errors, table, whole.loadings[columns])
            beside = raw + turn @ table
            turn[k] -= turn[:n_topics].sum()
            outright = raw + turn @ table
            z = np.minimum(np.abs(beside), np.abs(outright)) * (beside * outright > 0) / errors
            inside[level, k, places] = sides[0].topics[k, columns] + (1 - part) * (turn @ table)
            outside[level, k, places] = inside[level, k, places] - outright
            error[level, k, places], p_value[level, k, places] = errors, 2 * scipy.special.ndtr(-z)
            mixing[level, k] += (1 - part) * turn[:n_topics]
    return Wording(words, inside, outside, error, p_value, mixing)


class _Regression:
    """phi in some documents. In directions that they say nothing of, it stays at `centre`."""

    def __init__(
        self,
        counts: sparse.csr_array,
        weights: np.ndarray,
        loadings: np.ndarray,
        centre: np.ndarray,
    ) -> None:
        self.counts, self.weights, self.loadings = counts, weights, loadings
        self.squares, self.shares, self.centre = counts.power(2), counts @ loadings, centre
        self.repeats = weights @ self.squares
        pairs = (counts.T @ (weights[:, None] * self.shares)).T - loadings.T * self.repeats
        noise = (loadings.T * self.repeats) @ loadings
        noise += (1e-9 * np.trace(noise) + _TINY) * np.eye(len(noise))
        least = np.sqrt(2 * len(noise) / _effective_size(weights * counts.sum(axis=1)))
        self.filling = np.zeros(counts.shape[1])
        for _ in range(_FILLING_STEPS):
            filled = pairs + loadings.T * self.filling
            self.moments = filled @ loadings
            values, vectors = scipy.linalg.eigh(self.moments, noise)
            self.inverse = vectors / np.maximum(values, least) @ vectors.T
            self.topics = centre + self.inverse @ (filled - self.moments @ centre)
            own = (self.topics * (self.moments @ self.topics)).sum(axis=0)
            self.filling = own.clip(0, self.repeats)

    def of(self, rows: np.ndarray) -> "_Regression":
        return _Regression(self.counts[rows], self.weights[rows], self.loadings, self.topics)

    @cached_property
    def own_pairs(self) -> sparse.csr_array:
        """What each count's pairs with itself take from its term, once they are filled in.

        The filling comes from the estimate, and feeds back on it. That leaves the square of the
        residual in place of the count's, which matters for a word that is much of its topic.
        """
        cells = self.counts.tocoo()
        leverage = (self.loadings * self.centre.T).sum(axis=1).clip(0, 0.5)[cells.col]
        residuals = cells.data.copy()
        for shares, topic in zip(self.shares.T, self.centre, strict=True):
            residuals -= shares[cells.row] * topic[cells.col]
        values = residuals**2 / (1 - leverage) + leverage * cells.data**2
        return sparse.csr_array((values, cells.coords), cells.shape)

    def influence(self, topic: int, columns: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
        """A document's term in the estimate of a word is `first - second @ phi`."""
        by_word, weights = self.loadings @ self.inverse[topic], self.weights[:, None]
        lever = (self.shares @ self.inverse[topic])[:, None]
        first = self.counts[:, columns] * lever - self.own_pairs[:, columns] * by_word[columns]
        second = lever * self.shares - self.squares @ (by_word[:, None] * self.loadings)
        return sparse.csr_array(first * weights), second * weights

    def expected_variance(self, topic: int, table: np.ndarray) -> np.ndarray:
        """That of the estimates of the words of `table`, up to a factor for each word."""
        lever, lengths = self.shares @ self.inverse[topic], self.counts.sum(axis=1).clip(1)
        return (self.weights * lever**2 / lengths) @ self.shares.clip(0) @ table.clip(0) + _TINY


def _effective_size(weights: np.ndarray) -> float:
    return max(weights.sum() ** 2 / max(weights @ weights, _TINY), 1)


def _n_units(counts: sparse.csr_array, clusters: np.ndarray) -> np.ndarray:
    """The clusters that have each word."""
    return (_summing(clusters, clusters.max() + 1) @ counts > 0).sum(axis=0)


def _summing(clusters: np.ndarray, n_clusters: int) -> sparse.csr_array:
    entries = np.ones(len(clusters)), (clusters, np.arange(len(clusters)))
    return sparse.csr_array(entries, (n_clusters, len(clusters)))


def _pair_weights(counts: sparse.csr_array, topics: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """The inverse variance of a document's counts. The more words burst, the less length adds."""
    lengths = counts.sum(axis=1).clip(1)
    found = _Regression(counts, 1 / lengths, loadings, topics)
    excess = (found.repeats - found.filling).sum() - len(lengths)
    return 1 / (lengths * (1 + lengths * max(excess, 0) / lengths.sum()))


def _further_loadings(
    levels: list[_Regression], whole: _Regression, common: np.ndarray
) -> np.ndarray:
    """Words x directions, in which words go together within the levels beyond their topics."""
    frequency = (whole.counts > 0).sum(axis=0) * common
    words = np.argsort(-frequency, kind="stable")[: min(_WORDS_FOR_FURTHER, common.sum())]
    if len(words) < 2:
        return whole.loadings[:, :0]
    left = np.zeros((len(words), len(words)))
    for level in levels:
        counts, table = level.counts[:, words], level.topics[:, words]
        left += (counts.T @ (counts * level.weights[:, None])).toarray()
        left -= table.T @ level.moments @ table
    np.fill_diagonal(left, 0)
    scale = whole.repeats[words] ** -0.5
    top = max(len(words) - _MOST_FURTHER, 0), len(words) - 1
    values, vectors = scipy.linalg.eigh(scale[:, None] * left * scale, subset_by_index=top)
    n = _effective_size(whole.weights * whole.counts.sum(axis=1))
    # The most that noise gives (Marchenko and Pastur), with no margin: a direction too many costs
    # a little precision, and one too few gives dozens of false findings.
    real = values > (1 + np.sqrt(len(words) / n)) ** 2 - 1
    further = np.zeros((len(common), real.sum()))
    further[words] = scale[:, None] * vectors[:, real]
    further -= whole.loadings @ (whole.topics @ further)
    return further * np.sqrt(whole.repeats.sum())


def _errors(
    sides: tuple[_Regression, _Regression],
    clusters: tuple[np.ndarray, np.ndarray],
    whole: _Regression,
    topic: int,
    columns: np.ndarray,
) -> np.ndarray:
    """Of the differences between the sides: the larger of the robust error and the pooled one.

    Residuals are taken as if there were no difference, so g clusters give a z of sqrt(g) at most.
    A small side that happens to lack a word has too small a robust error, and one that has a burst
    of it too small a pooled one.
    """
    table, n_clusters = whole.topics[:, columns], max(map(np.max, clusters)) + 1
    terms = [
        [_summing(own, n_clusters) @ each for each in side.influence(topic, columns)]
        for side, own in zip(sides, clusters, strict=True)
    ]

    def squares(first: sparse.csr_array, second: np.ndarray) -> np.ndarray:
        crossed = second.T @ second @ table - 2 * (first.T @ second).T
        return (first.power(2).sum(axis=0) + (crossed * table).sum(axis=0)).clip(0)

    robust = squares(*(ours - theirs for ours, theirs in zip(*terms, strict=True)))
    expected = np.array([side.expected_variance(topic, table) for side in sides])
    dispersions = np.array([squares(*each) for each in terms]) / expected
    pooled = (dispersions * expected[::-1]).sum(axis=0)
    return np.sqrt(np.maximum(robust, pooled) + _TINY)


def _turn(
    raw: np.ndarray, errors: np.ndarray, table: np.ndarray, loadings: np.ndarray
) -> np.ndarray:
    """The multiple of each topic that a difference has lost to the reader.

    The reader takes whatever looks like another topic for more of that topic. So a word that
    differs leaves a faint opposite mark on all the words of the topics that it is read as. If
    most words do not differ, the marks can be undone, from the clearest words down.
    """
    turn, differs = np.zeros(len(table)), np.zeros(len(raw), bool)
    while (z := np.abs(raw + turn @ table) / errors * ~differs).max(initial=0) > _SUSPECT:
        differs |= z > max(_SUSPECT, 0.7 * z.max())
        part = table[:, differs] @ loadings[differs]
        # Past half of a topic, nothing tells which words are the reference.
        if np.abs(np.linalg.eigvals(part)).max() > 0.5:
            break
        turn = np.linalg.solve((np.eye(len(part)) - part).T, raw[differs] @ loadings[differs])
    return turn
