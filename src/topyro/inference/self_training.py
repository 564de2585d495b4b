"""Guessing the classes of unlabelled documents, from a few labels or from first scores.

It is naive Bayes EM on tf-idf (after Nigam et al. 2000), with these changes.

- Every class gets the same mass of words, so that a large one cannot swallow the others.
- A document counts by its best class's lead, so that a small class cannot feed on the doubtful.
- A word is smoothed towards saying nothing, and counts by how much it says.
- Scores are standardised, so that corpora of short and of long texts are guessed as softly.

The constants were chosen on training documents of eleven corpora.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.preprocessing import normalize

from topyro.corpus.documents import Corpus
from topyro.models.parts.passages import PassagePrior
from topyro.text.overlap import parts
from topyro.text.tf_idf import inverse_document_frequency

_ROUNDS = 10
_SHARPNESS = 3.0
# The mass that each word starts with, spread over the classes, and the floor of its odds.
_SMOOTHING, _FLOOR = 3.0, 0.2
_SELECTIVITY = 0.25
# A label weighs at least this many guesses, and all together this share of them.
_LABEL_WEIGHT, _ANCHOR = 2.0, 0.05
# Labels may have been drawn by quota, and guesses confirm themselves, so each tells a class's size
# only in part.
_TRUST_IN_LABELS, _TRUST_IN_GUESSES = 0.6, 0.4
# A phrase repeats its words.
_PHRASE_WEIGHT = 0.5
# What vectors that earn full weight count for, beside the words.
_MEANING = 1.2
# In mean variances.
_RIDGE = 2.0


class Meaning(NamedTuple):
    """What the documents' vectors add to the scores of their words.

    Attributes:
        vectors: Each document's mean, centred, under `axes`, and of length 1.
        axes: A partial whitening, as the widest directions are seldom those of the classes.
        weight: Beside the words.
    """

    vectors: np.ndarray
    axes: np.ndarray
    weight: float

    @classmethod
    def of(cls, corpus: Corpus, prior: PassagePrior | None) -> "Meaning | None":
        """That of documents whose vectors have any weight."""
        if prior is None or (passages := corpus.passages) is None or not prior.count:
            return None
        centred = (passages.means() - np.array(prior.centre, "f4")) * passages.present[:, None]
        values, axes = np.linalg.eigh(centred.T @ centred)
        axes /= np.sqrt(values.clip(0) + _RIDGE * values.mean() + 1e-30)
        trust = min(prior.count / corpus.lengths.mean(), 1)
        return cls(normalize(centred @ axes), axes, _MEANING * trust)

    def with_classes(self, scores: np.ndarray, known: np.ndarray, guessed: np.ndarray) -> Any:
        """`scores`, and the closeness to each class. What is known holds it against drift."""
        means = (self.vectors.T @ masses.astype(np.float32) for masses in (known, guessed))
        return self._blended(scores, sum(normalize(each, axis=0) for each in means))

    def with_descriptions(self, scores: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """`scores`, and the closeness to each row of `vectors`, less what those have in common."""
        return self._blended(scores, self.axes.T @ (vectors - vectors.mean(axis=0)).T)

    def _blended(self, scores: np.ndarray, directions: Any) -> np.ndarray:
        closeness = _standardised(self.vectors @ normalize(directions, axis=0))
        return _standardised(_standardised(scores) + self.weight * closeness)


def tf_idf(counts: sparse.csr_array, vocabulary: Any = None) -> sparse.csr_array:
    """Sublinear tf-idf, in rows of unit length."""
    weights = 1 + inverse_document_frequency(counts)
    if vocabulary is not None:
        weights *= [_PHRASE_WEIGHT if parts(str(term)) else 1 for term in vocabulary]
    features = counts.copy()
    features.data = np.minimum(counts.data, 1) + np.log(np.maximum(counts.data, 1))
    features.data *= weights[counts.indices]
    return sparse.csr_array(normalize(features))


def self_train(
    features: sparse.csr_array,
    corpus: Corpus,
    first_scores: np.ndarray | None = None,
    meaning: Meaning | None = None,
) -> np.ndarray:
    """Documents x classes: what the words of each say of its class, as shares of 1.

    `first_scores`, of the same shape and in any unit, say which class a document seems to have.
    """
    members = corpus.kind.membership(corpus.labels, corpus.n_classes).T.toarray()
    weights = corpus.weights[:, None] / corpus.weights[corpus.weights > 0].mean()
    known, open_weights = members * weights, weights * ~corpus.labelled[:, None]
    least = _ANCHOR * open_weights.sum()
    if first_scores is not None:
        leads = _leads(first_scores) * open_weights
        known += leads * (least / corpus.n_classes / np.maximum(leads.sum(axis=0), 1e-9))
    sizes = known.sum(axis=0)
    offsets = _TRUST_IN_LABELS * np.log(np.where(sizes > 0, sizes + 1, 1e-30))
    known *= max(_LABEL_WEIGHT, least / max(sizes.sum(), 1e-9))
    guesses = np.full_like(known, 1 / corpus.n_classes)
    for _ in range(_ROUNDS + 1):
        masses = (known + open_weights * _leads(guesses)).astype(np.float32)
        scores = _standardised(features @ _log_odds(features.T @ masses))
        if meaning is not None:
            scores = meaning.with_classes(scores, known, masses)
        shares = np.average(guesses, axis=0, weights=weights[:, 0]) + 0.1 / corpus.n_classes
        guesses = softmax(_SHARPNESS * scores + offsets + _TRUST_IN_GUESSES * np.log(shares), 1)
    return guesses


def guess_labels(corpus: Corpus, hidden: np.ndarray, prior: PassagePrior | None = None) -> Corpus:
    """Give each unlabelled document a class. The labels of `hidden` play no part."""
    seen = corpus.without_class_weights().hiding(hidden)
    guesses = self_train(tf_idf(corpus.counts), seen, None, Meaning.of(corpus, prior)).argmax(
        axis=1
    )
    return replace(corpus, labels=np.where(corpus.labelled, corpus.labels, guesses).astype("i4"))


def _leads(scores: np.ndarray) -> np.ndarray:
    """By how much each document's best class beats the next, and 0 for its other classes."""
    return np.maximum(scores - np.sort(scores, axis=1)[:, -2:-1], 0)


def _standardised(scores: np.ndarray) -> np.ndarray:
    centred = scores - scores.mean(axis=1, keepdims=True)
    return centred / (centred.std() + 1e-9)


def _log_odds(counts: np.ndarray) -> np.ndarray:
    """Words x classes: what a word adds to each score."""
    masses = counts.sum(axis=0)
    odds = counts * (masses.mean() / np.maximum(masses, 1e-9)) + _SMOOTHING / len(masses)
    odds /= odds.mean(axis=1, keepdims=True)
    information = np.maximum((odds * np.log(odds)).mean(axis=1, keepdims=True), 0)
    return np.log(_FLOOR + (1 - _FLOOR) * odds) * information**_SELECTIVITY
