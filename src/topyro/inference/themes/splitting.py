"""Which themes to split by class: those whose wording predicts the target better than their share.

The target is regressed on the shares of the themes. If the classes word a theme alike, its words
say nothing of what is left. So each document's residual is predicted from those of the other
documents that use the same words for that theme.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtr, ndtri

from topyro.corpus.documents import Corpus
from topyro.inference.themes.counting import normalised, with_open_rows, word_chances
from topyro.text.tf_idf import inverse_document_frequency, log_tf_idf

LEAST_Z, _LEAST_CORRELATION = 2.0, 0.05
_ONE_WORD_CORRELATION = 0.2
# With fewer labels than this for each class, no test could tell, and classes keep their own words.
_FEWEST_LABELS = 15
# The evidence that all themes together need, in standard errors.
_TOGETHER = 3.0
# More classes than this are mixed at random into this many contrasts.
_MOST_CONTRASTS = 32
# A word that belongs to a theme by less than this is left out of it.
_TRACE = 0.1
# A class needs this share of a theme for a piece of its own. One of a few classes needs less, or
# the smallest of them would have no piece of a theme that all use alike.
_PIECE, _PIECE_OF_FEW = 0.15, 0.08
# With this share it owns the theme, however the others word it.
_OWNED = 0.9
# A document's first shares of a topic that is of no one theme, and of one that it does not use.
_OF_THE_REST, _AT_LEAST = 0.4, 0.02
_ALL = -1


def wording_evidence(
    corpus: Corpus, shares: np.ndarray, topics: np.ndarray, least_z: float = LEAST_Z
) -> np.ndarray | None:
    """For each theme, in standard errors, or None if wording adds nothing to the shares.

    Args:
        corpus: Labelled documents, of which none repeats another.
        shares: Their shares of the themes.
        topics: The themes, words x themes.
        least_z: The evidence that it takes, over all themes.
    """
    if len(corpus) < _FEWEST_LABELS * corpus.n_classes:
        return np.full(shares.shape[1], np.inf)
    targets = corpus.kind.membership(corpus.labels, corpus.n_classes).T
    rng = np.random.default_rng(0)
    is_few = corpus.n_classes <= _MOST_CONTRASTS
    targets = targets @ (
        np.eye(corpus.n_classes) if is_few else rng.normal(size=(corpus.n_classes, _MOST_CONTRASTS))
    )
    table = log_tf_idf(corpus.counts, inverse_document_frequency(corpus.counts) + 1)
    # The shares are not linear in the words, so the linear reading goes in beside them.
    linear = table @ (topics / np.maximum(topics.sum(axis=1, keepdims=True), 1e-30))
    features = np.column_stack([np.ones(len(corpus)), shares, np.sqrt(shares), linear])
    residuals = _residuals(features, targets)
    predicted = _from_others(table, residuals)
    correlation = np.vdot(predicted, residuals) / max(
        np.linalg.norm(predicted) * np.linalg.norm(residuals), 1e-30
    )
    is_worded = _z(predicted, residuals) > least_z and correlation > _LEAST_CORRELATION
    if not (is_worded or _one_word_tells(corpus.counts, residuals, least_z)):
        return None
    rows, by_theme = np.repeat(np.arange(len(corpus)), np.diff(table.indptr)), []
    topics = with_open_rows(topics)
    chances = np.maximum(word_chances(shares, topics.T, table.tocoo()), 1e-30)
    for share, topic in zip(shares.T, topics.T, strict=True):
        weights = share[rows] * topic[table.indices] / chances
        weights *= weights > _TRACE
        within = sparse.csr_array(
            (table.data * weights, table.indices, table.indptr), table.shape, copy=True
        )
        within.eliminate_zeros()
        by_theme.append(_z(_from_others(within, residuals), residuals))
    return np.array(by_theme)


def _one_word_tells(counts: sparse.csr_array, residuals: np.ndarray, least_z: float) -> bool:
    """Whether a single word, such as "not", does. Among all the others it would be lost."""
    occurs, squares = (counts > 0).T.astype(np.float32), residuals**2
    rates = occurs.sum(axis=1)[:, None] / len(residuals)
    variance = (1 - 2 * rates) * (occurs @ squares) + rates**2 * squares.sum(axis=0)
    z = np.abs(occurs @ residuals) / np.sqrt(np.maximum(variance, 1e-12))
    by_chance = -ndtri(ndtr(-least_z) / z.size / 2)
    return bool(z.max() > max(by_chance, _ONE_WORD_CORRELATION * np.sqrt(len(residuals))))


def _residuals(features: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return targets - features @ np.linalg.lstsq(features, targets, rcond=1e-4)[0]


def _from_others(table: sparse.csr_array, residuals: np.ndarray) -> np.ndarray:
    """For each document, the others' residuals, weighted by the words that they share with it."""
    squares = table.power(2)
    scale = 1 / (1 + squares.sum(axis=0))
    return table @ (scale[:, None] * (table.T @ residuals)) - (squares @ scale)[:, None] * residuals


def _z(predicted: np.ndarray, residuals: np.ndarray) -> float:
    """Each pair of documents is counted from both sides, which doubles the variance."""
    agreement = (predicted * residuals).sum(axis=1)
    return float(agreement.sum() / max(np.sqrt(2 * agreement @ agreement), 1e-30))


class Pieces(NamedTuple):
    """For each topic, the class that owns it and the theme that it is a piece of. -1 means all."""

    owners: np.ndarray
    themes: np.ndarray

    def allowed(self, n_classes: int) -> np.ndarray:
        """The topics that each class may use, classes x topics."""
        return (self.owners == np.arange(n_classes)[:, None]) | (self.owners == _ALL)

    def shares(self, shares: np.ndarray, members: sparse.csr_array) -> np.ndarray:
        """Documents x topics, from their shares of the themes and documents x classes."""
        wanted = np.where(self.themes == _ALL, _OF_THE_REST, shares[:, self.themes] + _AT_LEAST)
        may_use = members @ self.allowed(members.shape[1]).astype(np.float32) > 0
        return normalised(wanted * (may_use | (self.owners == _ALL)))

    def topics(self, themes: np.ndarray, word_weights: np.ndarray) -> np.ndarray:
        """Words x topics. Each is open to the words of themes that its class has no piece of."""
        mean = themes.mean(axis=1, keepdims=True)
        mean = np.where(mean > 0, mean, np.float32(1))
        topics = np.where(self.themes == _ALL, mean, (themes[:, self.themes] + mean) / 2)
        is_background = (self.themes == _ALL) & (self.owners == _ALL)
        topics[:, is_background] *= 2 / (1 + 2 * word_weights[:, None])
        return topics


def choose_pieces(tokens: np.ndarray, evidence: np.ndarray, most: int, exactly: bool) -> Pieces:
    """The topics that the themes become.

    A theme that the classes word alike stays whole. Of any other, each class with a fair part gets
    a piece, and the other classes take their few tokens of it into their own topics. Every class
    has a topic, and one more takes the words that tell nothing.

    Args:
        tokens: Classes x themes.
        evidence: That the classes word each theme differently.
        most: The most topics. The classes take their best pieces in turns.
        exactly: Whether smaller pieces must make up that number.
    """
    parts = tokens / np.maximum(tokens.sum(axis=0), 1e-30)
    differs = evidence > LEAST_Z
    # A way of writing that runs through all themes, as praise does, may show in no one of them.
    if np.minimum(evidence, LEAST_Z).sum() > _TOGETHER * np.sqrt(len(evidence)):
        differs = evidence > -1
    sizes_of_classes = tokens.sum(axis=1, keepdims=True) / tokens.sum()
    fair = np.where(sizes_of_classes > _PIECE_OF_FEW, _PIECE_OF_FEW, _PIECE)
    is_piece = (parts > _OWNED) | ((parts > fair) & differs)
    is_whole = ~is_piece.any(axis=0) & ~differs
    worth, lacking = tokens * parts, np.flatnonzero(~is_piece.any(axis=1))
    whole = _in_turns(np.where(is_whole, tokens.sum(axis=0), 0)[None], [tokens[:, is_whole].sum()])
    pieces = _in_turns(worth * is_piece, tokens.sum(axis=1))
    turns = sorted([*pieces, *((turn, _ALL, theme) for turn, _, theme in whole)])
    firsts = {owner: theme for _, owner, theme in reversed(pieces)}
    ranked = [*firsts.items(), *((owner, _ALL) for owner in lacking), (_ALL, _ALL)]
    ranked += [turn[1:] for turn in turns]
    if exactly:
        ranked += [turn[1:] for turn in _in_turns(worth + 1e-30, tokens.sum(axis=1))]
    chosen = list(dict.fromkeys(ranked))[:most]
    # Each class's topics stand together, and those of all classes come last.
    return Pieces(*np.transpose(sorted(chosen, key=lambda place: (place[0] == _ALL, place[0]))))


def _in_turns(worth: np.ndarray, sizes: Any) -> list[tuple[float, int, int]]:
    """The turn, row and column of each cell of some worth. Turns go by the root of `sizes`."""
    ranks = np.argsort(np.argsort(-worth, axis=1), axis=1)
    turns = (ranks + 0.5) / np.sqrt(np.add(sizes, 1))[:, None]
    return sorted((turns[row, column], row, column) for row, column in np.argwhere(worth > 0))
