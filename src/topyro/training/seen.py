"""The one rule for whether a fit has seen a document, set it aside, or never met it.

A fit knows its documents by their fingerprints. It has seen those, and their duplicates. An empty
document has no fingerprint of its own, so it is neither seen nor new.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from topyro.corpus.documents import Corpus
from topyro.corpus.duplicates import Duplicates, find_duplicates, fingerprints
from topyro.exceptions import LeakageWarning, warn
from topyro.inference.records import FEWEST_COMMON_WORDS
from topyro.inference.results import Fit

# If a document lacks this many of its earlier tokens, on average, many will not be known again.
_MOST_TOKENS_LOST = 0.5


class Exposure(NamedTuple):
    """What a fit has had of each of some documents.

    Attributes:
        fingerprints: By which it is known.
        duplicates: Among these documents.
        empty: It has none of the model's words.
        trained: It is a training document, word for word.
        seen: It is a training document, or a duplicate of one. The last refit sees those that
            were set aside too.
        entries: Its place in the estimation sample, or -1.
    """

    fingerprints: np.ndarray
    duplicates: Duplicates
    empty: np.ndarray
    trained: np.ndarray
    seen: np.ndarray
    entries: np.ndarray

    @property
    def set_aside(self) -> np.ndarray:
        """The fit keeps a reading of it from before its target was seen."""
        return self.entries >= 0

    @property
    def new(self) -> np.ndarray:
        """It has words, and as far as the fit's record goes, it shaped nothing."""
        return ~(self.seen | self.empty)


def exposure(fit: Fit, counts: sparse.csr_array) -> Exposure:
    """What `fit` has had of checked `counts`. A fit without a record knows none of them."""
    prints, duplicates = fingerprints(counts), find_duplicates(counts)
    empty, entries = np.diff(counts.indptr) == 0, np.full(len(prints), -1)
    if fit.sample is not None:
        known, first = np.unique(fit.sample.fingerprints, return_index=True)
        places = pd.Index(known).get_indexer(prints)
        entries = np.where(places >= 0, first[places], -1)
    trained = entries >= 0
    if fit.seen is not None:
        trained |= np.isin(prints, fit.seen.fingerprints) & ~empty
    seen = _with_relatives(trained, duplicates.numbers)
    return Exposure(prints, duplicates, empty, trained, seen, entries)


def seen_by(earlier: Fit, earlier_words: Any, words: Any, corpus: Corpus) -> np.ndarray:
    """The documents of `corpus` that an earlier fit saw, and the others of their groups.

    The columns are matched by their words where both are known, and otherwise by position. A
    document that has lost some of its earlier words is known by the common ones. Where it
    cannot be told which were seen, all count as seen.
    """
    if (record := earlier.seen) is None:
        if earlier.class_prior is None:
            return np.zeros(len(corpus), bool)
        return _all_seen(corpus, "The model of init has no record of its training documents")
    counts, lost = corpus.counts, np.zeros(earlier.topics.shape[1], bool)
    if words is not None and earlier_words is not None:
        _, ours, theirs = np.intersect1d(words, earlier_words, return_indices=True)
        entries, shape = (np.ones(len(ours), "f4"), (ours, theirs)), (len(words), len(lost))
        counts = (counts @ sparse.csr_array(entries, shape=shape)).sorted_indices()
        lost = ~np.isin(np.arange(len(lost)), theirs)
    seen = exposure(earlier, counts).seen
    if lost.any() and record.common_words is not None and record.common_fingerprints is not None:
        common = counts[:, record.common_words]
        seen |= np.isin(fingerprints(common), record.common_fingerprints)
        if seen.sum() < len(record.fingerprints):
            # With so few common words, one that has lost a rare word would pass for new.
            seen |= np.diff(common.indptr) < FEWEST_COMMON_WORDS
        lost &= np.isin(np.arange(len(lost)), record.common_words)
    n_lost = (np.asarray(earlier.class_topics).sum(axis=0) @ earlier.topics[:, lost]).sum()
    n_earlier = len(record.fingerprints)
    if n_lost > _MOST_TOKENS_LOST * n_earlier and seen.sum() < min(n_earlier, len(corpus)):
        cause = "The vocabulary lacks common words of the model of init"
        return _all_seen(corpus, f"{cause}, so its training documents cannot all be recognised")
    if record.common_words is not None and record.common_fingerprints is not None:
        # Few common words are lost by now, and a document may have had one of them.
        common = counts[:, record.common_words]
        for place in np.flatnonzero(lost[record.common_words]):
            one = sparse.csr_array(np.eye(1, common.shape[1], place, np.float32))
            restored = common + one[np.zeros(len(corpus), int)]
            seen |= np.isin(fingerprints(restored.sorted_indices()), record.common_fingerprints)
    return seen if corpus.groups is None else _with_relatives(seen, corpus.groups)


def _all_seen(corpus: Corpus, cause: str) -> np.ndarray:
    warn(
        f"{cause}. Any of these may have shaped the start, so none is set aside for scores and "
        "findings. Measure those on new documents.",
        LeakageWarning,
    )
    return np.ones(len(corpus), bool)


def _with_relatives(marked: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return np.isin(groups, groups[marked])
