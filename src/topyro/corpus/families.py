"""Documents that are no duplicates, and yet not independent: a template's, or one author's."""

import numpy as np
from scipy import sparse

_FEWEST_MEMBERS = 5
FEWEST_FIXED_WORDS = 6
# The variance of the counts over their mean is 1 for independent draws of words, and for a
# template it is about the share of its words that are free.
_MOST_FREE = 0.5
# A member has this much of the template. Along a chain of small edits, others come close too.
_MEMBER, _FRINGE, _MOST_IN_FRINGE = 0.5, 0.35, 0.15
_SEEDS_AT_ONCE = 256
# A template may have this many times the documents that were linked to its seed.
_MOST_GROWTH = 10

_MOST_COMPARED, _FEWEST_COMPARED = 1500, 100
_N_NEIGHBOURS, _N_WALKS, _N_STEPS = 3, 100, 8
# A walk is in a clique if twice the steps widen it by less than this, it keeps to one class, and
# that class has room for several such.
_WIDENING, _PURITY, _CLIQUES_OF_A_CLASS = 2, 0.75, 4


def template_members(
    counts: sparse.csr_array,
    seeds: sparse.csr_array,
    sizes: np.ndarray,
    edited: np.ndarray,
    chance: float,
) -> np.ndarray:
    """2 x pairs that link the documents of each template.

    Args:
        counts: Documents x words, all different.
        seeds: Candidates x documents, with 1 for a few alike documents that may be of a template.
        sizes: About how many documents each candidate would have.
        edited: Whether each has near-duplicates, and so may be a stretch of a chain.
        chance: The nats that two documents may share by chance.
    """
    has = counts.sign()
    by_word, n = has.T.tocsr(), counts.shape[0]
    frequency = np.diff(by_word.indptr)
    # Weights such as tf-idf's are no counts, and in their own unit would hardly vary.
    tokens, pairs = counts / min(counts.data.min(), 1), [np.empty((2, 0), int)]
    norms = tokens.power(2).sum(axis=1, dtype=float)
    tried = _worth_trying(seeds, has, frequency, sizes, chance)
    for start in range(0, len(tried), _SEEDS_AT_ONCE):
        part = tried[start : start + _SEEDS_AT_ONCE]
        members = seeds[part]
        for _ in range(2):
            size = members.sum(axis=1)
            fixed = (members @ has).tocoo()
            row, word = fixed.coords
            # A word is as rare as it is outside the family, whose own use of it proves nothing.
            rarity = np.log((n - size[row] + 1) / (frequency[word] - fixed.data + 0.5)).clip(0)
            # The commonest words would cost the most time, and tell the least.
            kept = frequency[word] <= np.maximum(n / 5, _MOST_GROWTH * sizes[part][row])
            kept &= fixed.data > size[row] / 2
            core = sparse.csr_array((rarity[kept], (row[kept], word[kept])), shape=fixed.shape)
            held = sparse.diags_array(1 / core.sum(axis=1).clip(chance)) @ core @ by_word
            members = (held >= _MEMBER).astype(float)
        size, totals = members.sum(axis=1), members @ tokens
        squares = members @ norms - totals.power(2).sum(axis=1) / size.clip(1)
        is_template = (
            (size >= _FEWEST_MEMBERS)
            & (np.diff(core.indptr) >= FEWEST_FIXED_WORDS)
            & (core.sum(axis=1) >= 2 * chance)
            & ~(edited[part] & ((held >= _FRINGE).sum(axis=1) > (1 + _MOST_IN_FRINGE) * size))
            & (squares * size <= _MOST_FREE * (size - 1) * totals.sum(axis=1))
        )
        found = members[is_template]
        firsts = found.indices[found.indptr[:-1]].repeat(np.diff(found.indptr))
        pairs.append(np.stack([firsts, found.indices]))
    return np.hstack(pairs)


def _worth_trying(
    seeds: sparse.csr_array,
    has: sparse.csr_array,
    frequency: np.ndarray,
    sizes: np.ndarray,
    chance: float,
) -> np.ndarray:
    """The largest candidates, and those whose words would be rare enough outside their family.

    Short texts share common words by chance. Each such seed would be compared with a fixed share
    of the corpus, so the time would grow with the square of its size.
    """
    fixed = (seeds @ has).tocoo()
    row, word = fixed.coords
    outside = (frequency[word] - _MOST_GROWTH * sizes[row]).clip(0)
    is_fixed = fixed.data > seeds.sum(axis=1)[row] / 2
    nats = np.bincount(row, is_fixed * np.log((has.shape[0] + 1) / (outside + 0.5)), len(sizes))
    largest = np.argsort(-sizes, kind="stable")[:_SEEDS_AT_ONCE]
    return np.union1d(largest, np.flatnonzero(nats >= 2 * chance))


def clique_share(counts: sparse.csr_array, classes: np.ndarray) -> float:
    """The share of the documents whose nearest neighbours form a small closed set of one class.

    In ordinary text, a walk from neighbour to neighbour keeps spreading. Among the documents of
    one author, customer or thread it soon has nowhere new to go.
    """
    if len(classes) < _FEWEST_COMPARED:
        return 0.0
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(classes))[:_MOST_COMPARED]
    has, classes, n = counts[rows].sign(), np.unique(classes[rows], False, True)[1], len(rows)
    frequency = has.sum(axis=0)
    telling = np.flatnonzero((frequency > 1) & (frequency <= n / 4))
    vectors = has[:, telling] @ sparse.diags_array(np.log(n / frequency[telling]), dtype="f4")
    likeness = (vectors @ vectors.T).toarray()
    likeness /= np.sqrt(likeness.diagonal().clip(1e-6))
    np.fill_diagonal(likeness, -1)
    nearest = np.argpartition(-likeness, _N_NEIGHBOURS)[:, :_N_NEIGHBOURS]
    ends = np.arange(n).repeat(_N_NEIGHBOURS), nearest.ravel()
    links = sparse.csr_array((likeness[ends] > 0, ends), shape=(n, n), dtype=float)
    links = links + links.T + sparse.eye_array(n)
    step, walks = links @ sparse.diags_array(1 / links.sum(axis=0)), np.eye(n, _N_WALKS)
    reach = []
    for _ in range(2):
        for _ in range(_N_STEPS):
            walks = step @ walks
        reach.append(1 / (walks**2).sum(axis=0))
    own = classes[:_N_WALKS]
    is_pure = walks.sum(axis=0, where=classes[:, None] == own) >= _PURITY
    is_small = (reach[1] > 2) & (_CLIQUES_OF_A_CLASS * reach[1] <= np.bincount(classes)[own])
    return float(np.mean(is_pure & is_small & (reach[1] < _WIDENING * reach[0])))
