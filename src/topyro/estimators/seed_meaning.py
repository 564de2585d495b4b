"""Seed words that the documents never use, read as the words of theirs that mean the same."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from topyro.corpus.embeddings import mean_vectors
from topyro.corpus.passages import passages_of
from topyro.estimators.topic_priors import MAX_SEEDS
from topyro.exceptions import VocabularyWarning, warn
from topyro.text.encoders import TextEncoder
from topyro.text.vocabulary import document_frequency

# Only the telling words of a seed's nearest documents are encoded, and not the whole vocabulary.
_NEAREST_DOCUMENTS, _CANDIDATES = 30, 40
# A seed stands for this many words at most, each nearly as close to it as the closest.
_MOST_WORDS, _NEARLY = 3, 0.8


def match_seeds(
    estimator: Any, counts: sparse.csr_array, vocabulary: Any, encoder: TextEncoder | None
) -> None:
    """Replace each of the estimator's seeds that `vocabulary` lacks, and say by what."""
    passages = passages_of(counts)
    if encoder is None or passages is None or not isinstance(estimator.seed_words, Mapping):
        return
    words, known, seeds = np.array(list(map(str, vocabulary))), set(map(str, vocabulary)), {}
    centre, frequency = passages.vectors.mean(axis=0), document_frequency(counts)
    documents = normalize(passages.means() - centre) * passages.present[:, None]
    is_word = np.char.find(words, " ") < 0

    def alike(seed: str) -> list[str]:
        (vector,) = mean_vectors([seed], encoder)
        nearest = np.argsort(documents @ (centre - vector), kind="stable")[:_NEAREST_DOCUMENTS]
        telling = is_word * document_frequency(counts[nearest]) ** 2 / (frequency + 1)
        best = np.argsort(-telling, kind="stable")[:_CANDIDATES]
        candidates = words[best[telling[best] > 0]]
        if not vector.any() or not len(candidates):
            return [seed]
        closeness = normalize(mean_vectors(candidates.tolist(), encoder) - centre) @ (
            vector - centre
        )
        order = np.argsort(-closeness, kind="stable")[:_MOST_WORDS]
        return candidates[order[closeness[order] > _NEARLY * closeness.max()]].tolist() or [seed]

    for name, given in estimator.seed_words.items():
        # A list past the limit is left for the fit to refuse.
        found = {s: alike(s) for s in given if s not in known and len(given) <= MAX_SEEDS}
        seeds[name] = [word for seed in given for word in found.get(seed, [seed])]
        if read := {seed: terms for seed, terms in found.items() if terms != [seed]}:
            warn(
                f"These seed words of {name!r} are not in the vocabulary, and are read by their "
                f"meaning: {read}.",
                VocabularyWarning,
            )
    estimator.set_params(seed_words=seeds)
