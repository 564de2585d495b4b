"""Telling documents apart by their content, and finding their duplicates.

Min-hashes (Broder 1997) propose pairs, and each pair is then compared word by word. Rare words
weigh more in both steps, so that boilerplate or a tiny vocabulary makes no duplicates. Pairs that
are only half alike may be of one template, which takes several documents to tell.
"""

import hashlib
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy
from scipy import sparse

from topyro.corpus.families import FEWEST_FIXED_WORDS, template_members
from topyro.text.vocabulary import document_frequency

_N_HASHES = 24
_FEWEST_EQUAL_HASHES = 8
# Two independent draws from one distribution of words are about 1 apart, and equal ones 0.
_FARTHEST = 0.2
# A short text is a near-duplicate if one word was changed and this many stayed.
_FEWEST_WORDS_KEPT = 4
_LONGEST_CHAIN = 10
_MOST_HUBS = 4
_FEWEST_LINKED = 4
_PAIRS_AT_ONCE = 10_000


class Duplicates(NamedTuple):
    """For each document, a number that its duplicates share, and whether chance could repeat it."""

    numbers: np.ndarray
    commonplace: np.ndarray

    @property
    def n_duplicates(self) -> int:
        """The documents that repeat an earlier one."""
        return len(self.numbers) - len(np.unique(self.numbers))

    def count_disagreeing(self, targets: np.ndarray, known: np.ndarray) -> int:
        """The documents whose target differs from that of their first duplicate that has one."""
        targets = targets.reshape(len(targets), -1)[known]
        _, first, place = np.unique(self.numbers[known], return_index=True, return_inverse=True)
        return int((targets != targets[first[place]]).any(axis=1).sum())

    def joined(self, groups: object = None) -> np.ndarray:
        """A whole number for each document, equal for duplicates and within each of `groups`."""
        if groups is None:
            return self.numbers
        # A text such as "good" repeats by chance, and would chain every customer to the next.
        alone = len(self.numbers) + np.arange(len(self.numbers))
        numbers = np.where(self.commonplace, alone, self.numbers)
        return merged(numbers, check_groups(groups, len(numbers)))


def fingerprints(counts: sparse.csr_array) -> np.ndarray:
    """64 bits for each document, which follow from its words and counts alone."""
    entries = np.column_stack([counts.indices, counts.data.view(np.uint32)]).astype("<u4")
    digests = (
        hashlib.blake2b(entries[a:b].tobytes(), digest_size=8).digest()
        for a, b in pairwise(counts.indptr)
    )
    return np.frombuffer(b"".join(digests), "<u8").astype(np.uint64)


def linked_groups(counts: sparse.csr_array, groups: object = None) -> np.ndarray:
    """A whole number for each document, equal for duplicates and within each of `groups`."""
    return find_duplicates(counts).joined(groups)


def find_duplicates(counts: sparse.csr_array) -> Duplicates:
    """The duplicates and near-duplicates among checked `counts`. An empty document repeats none."""
    numbers, commonplace = np.arange(counts.shape[0]), np.ones(counts.shape[0], bool)
    rows = np.flatnonzero(np.diff(counts.indptr))
    if len(rows):
        # In the order of their fingerprints, so that the order of the rows does not matter.
        _, first, place = np.unique(fingerprints(counts)[rows], True, True)
        texts = _Texts(counts[rows[first]])
        numbers[rows] = len(numbers) + texts.families()[place]
        commonplace[rows] = (texts.information(texts.counts) < texts.chance)[place]
    return Duplicates(np.unique(numbers, return_inverse=True)[1], commonplace)


def check_groups(groups: Any, n_documents: int) -> np.ndarray:
    """The user's groups as whole numbers."""
    import pandas as pd

    values = np.asarray(groups, dtype=None if isinstance(groups, np.ndarray) else object)
    values = values[:, 0] if values.shape[1:] == (1,) else values
    if values.shape != (n_documents,):
        raise ValueError(
            f"groups has shape {values.shape}, but there are {n_documents} documents. "
            "Give one group for each document."
        )
    numbers = pd.factorize(values)[0]
    if (missing := np.flatnonzero(numbers < 0)).size:
        raise ValueError(
            f"groups is missing for {len(missing):,} documents, first at row {missing[0]}. "
            "Give each of them a group, which may be one of its own."
        )
    return numbers


def merged(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The finest grouping that parts no group of `first` or of `second`."""
    first, second = (np.unique(each, return_inverse=True)[1] for each in (first, second))
    return _components(np.stack([first, len(first) + second]), 2 * len(first))[first]


class _Texts:
    """Documents that all differ, and of which none is empty."""

    def __init__(self, counts: sparse.csr_array) -> None:
        self.counts, self.size = counts, counts.shape[0]
        frequency = document_frequency(counts)
        self.rarity = np.log((self.size + 1) / (frequency + 0.5))
        # Among n * n pairs, some share words that carry this many nats.
        self.chance = 2 * np.log(self.size + 1)

    def information(self, counts: sparse.csr_array) -> np.ndarray:
        return counts.sign() @ self.rarity

    def families(self) -> np.ndarray:
        """A number for each text, equal for near-duplicates and within a template."""
        pairs = self._candidates()
        alike, half_alike = self._compare(pairs)
        family = _components(self._unchained(pairs[:, alike]), self.size)
        pairs, edited = pairs[:, half_alike], np.unique(pairs[:, alike])
        for _ in range(_MOST_HUBS):
            if not (members := self._templates(pairs, family, edited)).size:
                break
            family = merged(family, _components(members, self.size))
            # Texts that were linked to a template, but are not of it, may be of another.
            numbers = _components(pairs, self.size)
            linked = np.isin(numbers[pairs[0]], numbers[members])
            pairs = pairs[:, linked & ~np.isin(pairs, members).any(axis=0)]
        return family

    def _hubs(self, pairs: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """For each of `numbers`, its text that is in the most pairs."""
        order = np.argsort(-np.bincount(pairs.ravel(), minlength=self.size), kind="stable")
        return order[np.unique(numbers[order], return_index=True)[1]]

    def _templates(self, pairs: np.ndarray, family: np.ndarray, edited: np.ndarray) -> np.ndarray:
        """Links within templates. Each set of linked texts is tried from its hub's neighbours."""
        numbers = _components(pairs, self.size)
        sizes, unsettled = np.bincount(numbers), pairs[0, family[pairs[0]] != family[pairs[1]]]
        tried = np.intersect1d(numbers[unsettled], np.flatnonzero(sizes >= _FEWEST_LINKED))
        if not len(tried):
            return pairs[:, :0]
        links = sparse.csr_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(self.size,) * 2)
        hubs = self._hubs(pairs, numbers)[tried]
        seeds = (links + links.T + sparse.eye_array(self.size))[hubs]
        return template_members(
            self.counts, seeds, sizes[tried], np.isin(hubs, edited), self.chance
        )

    def _unchained(self, pairs: np.ndarray) -> np.ndarray:
        """`pairs`, with each long chain cut into stars that are close to their hubs."""
        stars = []
        for remaining in range(_MOST_HUBS, -1, -1):
            family = _components(pairs, self.size)
            chained = np.bincount(family)[family] > _LONGEST_CHAIN
            if not remaining or not chained.any():
                break
            hubs = self._hubs(pairs, family)
            spokes = np.stack([hubs[family[chained]], np.flatnonzero(chained)])
            stars.append(spokes[:, self._compare(spokes)[0] | (spokes[0] == spokes[1])])
            pairs = pairs[:, ~np.isin(pairs, stars[-1][1]).any(axis=0)]
        return np.hstack([pairs[:, ~chained[pairs[0]]], *stars])

    def _candidates(self) -> np.ndarray:
        """2 x pairs: neighbours in an order by some hashes, if enough of the others agree too."""
        rng, starts = np.random.default_rng(0), self.counts.indptr[:-1]
        hashes = np.empty((_N_HASHES, self.size), np.uint32)
        for row in hashes:
            # The first of exponential clocks to ring picks a word in proportion to its rate.
            clocks = (rng.exponential(size=len(self.rarity)) / self.rarity).astype(np.float32)
            row[:] = np.minimum.reduceat(clocks.view(np.uint32).take(self.counts.indices), starts)
        # A text's hashes lie side by side here, so that a pair costs two reads of memory.
        found, by_text = [], np.ascontiguousarray(hashes.T)
        for band in range(0, _N_HASHES, 2):
            a, b, c = hashes.take([band, band + 1, band + 2], axis=0, mode="wrap").astype("u8")
            order = np.argsort((a << 32) | (b & 0xFFFF) << 16 | (c & 0xFFFF), kind="stable")
            pairs = np.stack([order[:-1], order[1:]])
            pairs = pairs[:, a[pairs[0]] == a[pairs[1]]]
            n_equal = (by_text[pairs[0]] == by_text[pairs[1]]).sum(axis=1)
            low, high = np.sort(pairs[:, n_equal >= _FEWEST_EQUAL_HASHES], axis=0)
            found.append(low * self.size + high)
        return np.stack(np.divmod(np.unique(np.concatenate(found)), self.size))

    def _compare(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether each pair are near-duplicates, and whether they share half of their tokens."""
        alike, half_alike = np.zeros((2, pairs.shape[1]), bool)
        for start in range(0, len(alike), _PAIRS_AT_ONCE):
            part = slice(start, start + _PAIRS_AT_ONCE)
            a, b = (self.counts[rows].astype(float) for rows in pairs[:, part])
            both, shared = a + b, a.minimum(b)
            chi_squared = (a - b).power(2).multiply(both.power(-1)) @ self.rarity
            close = chi_squared <= _FARTHEST * self.information(both)
            one_changed = np.maximum((a - shared).sum(axis=1), (b - shared).sum(axis=1)) <= 1
            close |= one_changed & (np.diff(shared.indptr) >= _FEWEST_WORDS_KEPT)
            alike[part] = close & (self.information(shared) >= self.chance)
            half_alike[part] = 4 * shared.sum(axis=1) >= both.sum(axis=1)
            half_alike[part] &= np.diff(shared.indptr) >= FEWEST_FIXED_WORDS
        return alike, half_alike


def _components(pairs: np.ndarray, size: int) -> np.ndarray:
    graph = sparse.coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), shape=(size, size))
    return scipy.sparse.csgraph.connected_components(graph, directed=False)[1].astype(np.int64)
