"""The steps that `fit` and `demo` share: counting words once, and fitting on the counts."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from topyro.cli.files import warn_of_empty
from topyro.cli.messages import progress, shows_bars
from topyro.io import Documents
from topyro.text.tokeniser import Tokeniser


def count_words(documents: Documents, tokeniser: Tokeniser) -> tuple[Any, np.ndarray | None]:
    """The counts of all documents, which every fit of a command shares, and their words."""
    counts: Any = documents.counts
    vocabulary = documents.vocabulary
    if documents.texts is not None:
        counts, vocabulary = tokeniser.learn_and_count(documents.texts)
    if counts.count_nonzero() == 0:
        raise ValueError("Every document is empty, so there is nothing to learn topics from.")
    progress(f"Read {len(documents):,} documents with {counts.shape[1]:,} different words")
    warn_of_empty(documents, counts, "add nothing to the topics")
    return counts, vocabulary


def fit_counts(
    estimator: Any,
    counts: sparse.csr_array,
    labels: Any,
    vocabulary: np.ndarray | None = None,
    groups: np.ndarray | None = None,
) -> Any:
    """A fitted copy of `estimator`."""
    progress(f"Fitting {type(estimator).__name__} on {counts.shape[0]:,} documents")
    copy = clone(estimator).set_params(verbose=shows_bars())
    options = {} if groups is None or labels is None else {"groups": groups}
    return copy.fit(counts, labels, vocabulary=vocabulary, **options).set_params(verbose=False)
