"""The corpus of `toy_data` as texts, whose counts have the same shapes."""

import numpy as np
from toy_data import N_WORDS, labelled_counts

_THEMES = ("paint", "court", "wave", "day", "town", "food")
WORDS = np.array([f"{_THEMES[word // 10]}{word % 10}" for word in range(N_WORDS)])


def labelled_texts(n_documents=120, seed=0):
    counts, labels = labelled_counts(n_documents, seed)
    return [" ".join(np.repeat(WORDS, row)) for row in counts.toarray()], labels
