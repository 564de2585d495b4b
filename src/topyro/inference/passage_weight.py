"""How wide a topic's vectors lie, and how much they count beside the words, before any fit."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from topyro.corpus.documents import Corpus
from topyro.corpus.duplicates import fingerprints
from topyro.inference.runtime.workers import Workers, gathered_sample, is_one_process
from topyro.models.parts.passages import PassagePrior
from topyro.text.tf_idf import inverse_document_frequency, log_tf_idf

_MOST_DOCUMENTS, _MOST_HELD_OUT, _NEIGHBOURS = 3000, 1000, 10
# Vectors that find this share of what the words find, or less, get no weight.
_USELESS = 0.25


def choose_passage_prior(corpus: Corpus, workers: Workers) -> PassagePrior | None:
    """What the documents say of their vectors, if they have any. No target plays a part.

    The variance is theirs along a typical direction. They count as a mean document at most.
    """
    if not is_one_process(workers):
        corpus = gathered_sample(workers, corpus, _MOST_DOCUMENTS)
    if (passages := corpus.passages) is None:
        return None
    if not passages.present.any():
        raise ValueError("Every vector is all zeros, so there is no meaning to read.")
    # In the order of their fingerprints, so that the choice is the same in any order of the rows.
    present = np.flatnonzero(passages.present)
    distinct = present[np.unique(fingerprints(corpus.counts[present]), return_index=True)[1]]
    # Documents with the same known words may still differ in meaning.
    with_others = np.append(distinct, np.setdiff1d(present, distinct))
    sample = distinct[:_MOST_DOCUMENTS]
    vectors = passages.vectors[passages[with_others[:_MOST_DOCUMENTS]].used]
    centre = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
    vectors -= centre
    scatter = (vectors.T @ vectors).astype(np.float64) / len(vectors)
    # Each direction counts by its own variance, so the many flat ones change nothing.
    typical = (scatter**2).sum() / max(np.trace(scatter), 1e-30)
    sample = sample[corpus.lengths[sample] > 0]
    share = agreement(corpus.counts[sample], passages[sample].means() - centre) * (typical > 1e-12)
    return PassagePrior(
        centre=tuple(centre.tolist()),
        variance=max(float(typical), 1e-12),
        count=float(share * corpus.lengths.mean()),
    )


def agreement(counts: sparse.csr_array, vectors: np.ndarray) -> float:
    """From 0 to 1: how well the vectors find documents with like words, beside the words' own.

    Half of each held-out document's words are hidden. Its neighbours are found by its vector, and
    again by its other words, and each set is scored by its likeness to the hidden words. Where
    the documents are too few to tell, or the words find nothing either, the answer is 1.
    """
    n_held = min(len(vectors) // 3, _MOST_HELD_OUT)
    if n_held < _NEIGHBOURS:
        return 1.0
    words = log_tf_idf(counts, inverse_document_frequency(counts, np.float32))
    known, shown = words[n_held:], words[:n_held]
    hidden, is_hidden = shown.copy(), np.random.default_rng(0).random(shown.nnz) < 0.5
    hidden.data, shown.data = hidden.data * is_hidden, shown.data * ~is_hidden
    likeness = (hidden @ known.T).toarray()
    likeness -= likeness.mean(axis=1, keepdims=True)

    def gains(closeness: np.ndarray) -> np.ndarray:
        nearest = np.argpartition(-closeness, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
        return np.take_along_axis(likeness, nearest, axis=1).mean(axis=1)

    vectors = normalize(vectors)
    by_vector = gains(vectors[:n_held] @ vectors[n_held:].T)
    by_words = gains((shown @ known.T).toarray())
    doubt = 2 * by_words.std() / np.sqrt(n_held)
    if by_words.mean() <= 2 * doubt:
        return 1.0
    ratio = by_vector.mean() / by_words.mean()
    return float(np.clip((ratio - _USELESS) / (1 - _USELESS), 0, 1))
