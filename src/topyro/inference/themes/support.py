"""Whether a topic is real: do its leading words meet in documents that did not shape it?

A trial is a fit to some documents, with others that it did not see. Each topic is matched with its
like in the trial, and takes the evidence for that one's words. So a topic has support only if it
comes back in other data, and its words go together beyond chance.
"""

from typing import NamedTuple, Self

import numpy as np
import scipy

from topyro.corpus.documents import Corpus
from topyro.inference.themes.dimensions import sum_by_group

# A topic is a theme at this many standard errors, which is 5% on one side.
ENOUGH = 1.645
_N_WORDS, _RELEVANCE = 10, 0.6
_LEAST_LIKENESS, _NEARLY_THE_SAME = 0.3, 0.5


class Trial(NamedTuple):
    """Topics, and how much more often than by chance their leading words met in unseen documents.

    Attributes:
        profiles: Words x topics, in columns of length 1.
        excess: For each topic, the pairs of its words that met, less those expected.
        variance: Of the excess.
    """

    profiles: np.ndarray
    excess: np.ndarray
    variance: np.ndarray

    @classmethod
    def of(cls, word_counts: np.ndarray, unseen: Corpus) -> Self:
        """From the counts of a fit, words x topics."""
        content = np.ones(unseen.n_words) if unseen.topicality is None else unseen.topicality
        totals = word_counts.sum(axis=1, keepdims=True)
        scores = word_counts * content[:, None] ** 2 / (totals + 1) ** (1 - _RELEVANCE)
        occurs = (unseen.counts > 0).tocsc()
        lengths = unseen.counts @ (content > 0)
        n_words = min(_N_WORDS, len(scores))
        leading = np.argpartition(-np.ascontiguousarray(scores.T), n_words - 1)[:, :n_words]
        found = [
            _meetings(occurs[:, words[score[words] > 0]].toarray(), lengths, unseen.groups)
            for score, words in zip(scores.T, leading, strict=True)
        ]
        return cls(profiles(word_counts, unseen.topicality), *np.transpose(found))


def support(
    word_counts: np.ndarray, content: np.ndarray | None, trials: list[Trial], pieces: bool = False
) -> np.ndarray:
    """For each topic, the excess over all `trials`, in standard errors.

    Topics are matched one to one, so of two that say the same only one is borne out, unless they
    may be `pieces` of one theme.
    """
    ours, (excess, variance) = profiles(word_counts, content), np.zeros((2, word_counts.shape[1]))
    for trial in trials:
        likeness = ours.T @ trial.profiles
        mine, theirs = scipy.optimize.linear_sum_assignment(likeness, maximize=True)
        is_match = likeness > (_NEARLY_THE_SAME if pieces else 1)
        is_match[mine, theirs] = likeness[mine, theirs] > _LEAST_LIKENESS
        best, has_one = (likeness * is_match).argmax(axis=1), is_match.any(axis=1)
        excess += has_one * trial.excess[best]
        variance += has_one * trial.variance[best]
    return (excess / np.sqrt(np.maximum(variance, 1e-12))).astype(np.float32)


def profiles(word_counts: np.ndarray, content: np.ndarray | None) -> np.ndarray:
    """For each topic a unit vector of the content words that it has more of than the corpus."""
    counts = word_counts if content is None else word_counts * content[:, None]
    totals, sizes = counts.sum(axis=1, keepdims=True), counts.sum(axis=0)
    more = np.maximum(counts - totals * sizes / max(sizes.sum(), 1e-30), 0) / (totals + 5) ** 0.25
    return more / np.maximum(np.linalg.norm(more, axis=0), 1e-30)


def _meetings(
    occurs: np.ndarray, lengths: np.ndarray, groups: np.ndarray | None
) -> tuple[float, float]:
    """The summed covariance of each pair of columns, given the lengths, and its variance."""
    found = occurs.sum(axis=0)
    rates = found / max(lengths.sum(), 1e-30)
    for _ in range(4):
        chances = -np.expm1(-np.outer(lengths, rates))
        rates = rates * found / np.maximum(chances.sum(axis=0), 1e-30)
    pairs = sum_by_group(_over_pairs(occurs - chances), groups)
    by_chance = _over_pairs(chances * (1 - chances)).sum()
    # The observed variance keeps one meeting of two rare words from counting as proof.
    return pairs.sum(), max(pairs @ pairs, by_chance)


def _over_pairs(values: np.ndarray) -> np.ndarray:
    """Each row's sum of the products of two different columns."""
    return (values.sum(axis=1) ** 2 - (values**2).sum(axis=1)) / 2
