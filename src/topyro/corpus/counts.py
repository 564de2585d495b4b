"""The one validator of document-word counts."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from topyro.corpus.passages import passages_of, with_passages

# Sums of larger counts, divided by small probabilities, would overflow float32.
MAX_COUNT = 1e9

_TEXT_MESSAGE = (
    "X holds strings, but it must hold word counts (documents x words). Put a CountVectorizer "
    "in front of the model, or wrap the model in topyro.TextModel."
)


def check_counts(X: Any, n_words: int | None = None) -> sparse.csr_array:
    """Return a float32 CSR copy of `X` with sorted indices, no duplicates and no stored zeros."""
    if _holds_text(X):
        raise ValueError(_TEXT_MESSAGE)
    passages = passages_of(X)
    if sparse.issparse(X) and X.ndim == 2:
        # Widened first: duplicate entries of a narrow integer type would wrap round when summed.
        X = X.astype(np.result_type(X.dtype, np.float64)).tocsr()
    X = check_array(X, accept_sparse="csr", dtype="numeric", ensure_all_finite=False)
    counts = sparse.csr_array(X if sparse.issparse(X) else _widened(X))
    counts.sum_duplicates()
    _check_values(counts)
    if n_words is not None and counts.shape[1] != n_words:
        raise ValueError(
            f"X has {counts.shape[1]} features, but topyro is expecting {n_words} features as "
            "input. Count the words with the vocabulary that the model was fitted on."
        )
    counts = counts.astype(np.float32)
    counts.eliminate_zeros()
    return with_passages(counts, passages)


def damp(counts: sparse.csr_array, damping: float) -> sparse.csr_array:
    """Raise each count above 1 to the power `1 - damping`, so that repeats of a word weigh less."""
    if damping == 0:
        return counts
    return with_values(counts, damp_values(counts.data, np.float32(damping)))


def with_values(counts: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    """The same entries, and any passages, with other counts."""
    changed = sparse.csr_array((values, counts.indices, counts.indptr), shape=counts.shape)
    return with_passages(changed, passages_of(counts))


def damp_values(values: Any, damping: Any) -> Any:
    """As `damp`, on an array of NumPy or of JAX."""
    xp = values.__array_namespace__()
    return xp.where(values > 1, xp.maximum(values, 1) ** (1 - damping), values)


def _widened(X: np.ndarray) -> np.ndarray:
    """SciPy's sparse arrays hold neither half floats, objects nor a foreign byte order."""
    supported = X.dtype.isnative and X.dtype.kind in "biuf" and X.dtype != np.float16
    return X if supported else X.astype(np.float64)


def _holds_text(X: Any) -> bool:
    if sparse.issparse(X):
        return False
    if isinstance(X, list | tuple):
        return len(X) > 0 and _holds_text(X[0])
    if hasattr(X, "iloc"):
        X = X.iloc[:1].to_numpy()
    if isinstance(X, np.ndarray):
        first_row = X[:1].ravel() if X.ndim else X.ravel()
        return X.dtype.kind in "OUST" and any(isinstance(x, str | bytes) for x in first_row)
    return isinstance(X, str | bytes)


def _check_values(counts: sparse.csr_array) -> None:
    faults = (
        (np.isnan(counts.data), "X contains NaN", "Write 0 for a word that is absent."),
        (np.isinf(counts.data), "X contains infinity", "Counts must be finite."),
        (
            counts.data < 0,
            "Negative values in data passed to X",
            "Counts must be 0 or more: do not centre them, and hash with alternate_sign=False. "
            "Columns that are not word counts belong beside the model, in a ColumnTransformer.",
        ),
        (counts.data > MAX_COUNT, f"X has a count above {MAX_COUNT:g}", "Scale the counts down."),
    )
    for faulty, cause, cure in faults:
        if faulty.any():
            entry = int(faulty.argmax())
            row = np.searchsorted(counts.indptr, entry, side="right") - 1
            raise ValueError(f"{cause}, first at row {row}, column {counts.indices[entry]}. {cure}")
