"""The levels of a factor in the documents, and how each words the topics."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from topyro.corpus.columns import as_frame, as_levels
from topyro.corpus.duplicates import find_duplicates
from topyro.corpus.labels import spelling_key
from topyro.evaluation.shares import ShareReader
from topyro.evaluation.wording import Wording, compare_wording
from topyro.interpret.findings.evidence import Evidence
from topyro.interpret.fitted import TINY, Fitted


class Levels(NamedTuple):
    """Each level as the user spells it, and each document's place among them, or -1."""

    names: list[Any]
    codes: np.ndarray

    @classmethod
    def of(cls, values: pd.Series) -> Self:
        """Spellings of one value are one level, as in the fit."""
        codes = pd.factorize(as_levels(values).to_numpy(), sort=True)[0]
        found, first = np.unique(codes, return_index=True)
        names = values.iloc[first[found >= 0]].tolist()
        return cls([each if pd.api.types.is_scalar(each) else str(each) for each in names], codes)


def content_of(fitted: Fitted) -> str | None:
    """The column by which the model's words differ, if there is one."""
    factor = fitted.estimator.model_.content_factor
    return None if factor is None else factor.name


def column_in(data: Any, column: str | None) -> pd.Series | None:
    """That column of a table, or `data` itself if it is just one value for each document."""
    if isinstance(data, list | tuple) and not any(isinstance(row, dict) for row in data):
        return pd.Series(data, dtype=object)
    if not isinstance(data, dict | list | tuple) and np.ndim(data) == 1:
        return pd.Series(np.asarray(data, object), dtype=object)
    found = as_frame(data).rename(columns=str).get(column)
    if isinstance(found, pd.DataFrame):
        raise ValueError(f"data has two columns named {column!r}.")
    return found


def wording_in(
    fitted: Fitted,
    counts: sparse.csr_array,
    evidence: Evidence,
    levels: Levels,
    lines: list[list[int]],
) -> Wording:
    """Of each list of topics as one, with `words` as columns of the whole vocabulary."""
    fit, sizes = fitted.result, fitted.topic_shares.clip(TINY)
    blind = (fit.without_covariates or fit).topics
    topics = np.array([sizes[line] @ blind[line] / sizes[line].sum() for line in lines])
    totals = [[sizes[line].sum() for line in lines]]
    reader = ShareReader.of(topics, totals, fitted.estimator.vocabulary_)
    topics = topics[:, reader.columns]
    found = compare_wording(
        counts[evidence.rows][:, reader.columns],
        levels.codes[evidence.rows],
        len(levels.names),
        topics / topics.sum(axis=1, keepdims=True).clip(TINY),
        reader.loadings,
        evidence.weights / _n_copies(counts, evidence),
        np.unique(evidence.clusters, return_inverse=True)[1],
    )
    return found._replace(words=reader.columns[found.words])


def _n_copies(counts: sparse.csr_array, evidence: Evidence) -> np.ndarray:
    """Copies share one weight. Otherwise a much repeated text passes for a subject of its own."""
    if len(np.unique(evidence.clusters)) == len(evidence.rows):
        return np.ones(len(evidence.rows))
    numbers = find_duplicates(counts).numbers[evidence.rows]
    return np.bincount(numbers)[numbers].astype(float)


def without_wording(fitted: Fitted, documents: Any, evidence: Evidence, data: Any) -> Evidence:
    """`evidence` with each level read in its own words, if `data` has the model's content.

    A word that one level borrows from another topic would otherwise count for that topic.
    """
    name = content_of(fitted)
    if name is None or evidence.stored.all() or (values := column_in(data, name)) is None:
        return evidence
    counts, levels, known = (
        fitted.read_words(documents)[0],
        Levels.of(values),
        fitted.estimator.covariates_,
    )
    are_its_own = {*map(spelling_key, levels.names)} <= {*known.levels[known.names.index(name)]}
    if not are_its_own or len(values) != counts.shape[0]:
        return evidence
    codes = np.where(evidence.stored, -1, levels.codes[evidence.rows])
    if len(np.unique(codes[codes >= 0])) < 2:
        return evidence
    lines, shares = [[k] for k in range(fitted.n_topics)], evidence.proportions.copy()
    found = wording_in(fitted, counts, evidence.take(codes >= 0), levels, lines)
    for level, mixing in enumerate(found.mixing):
        shares[codes == level] = shares[codes == level] @ np.linalg.inv(mixing)
    return evidence._replace(proportions=shares)
