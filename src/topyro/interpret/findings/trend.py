"""How topics' shares move along a column of numbers or dates."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from topyro.interpret.findings.design import Design, build_design
from topyro.interpret.findings.effects import described, gather
from topyro.interpret.findings.levels import without_wording
from topyro.interpret.findings.tables import listed, numbered
from topyro.interpret.fitted import Vocabulary, unwrap
from topyro.models.options import check_whole

_POINTS = 40
_ROWS_TO_AVERAGE = 2000
_MOST_CURVES = 10
_OWN_COLUMNS = ("topic", "name", "estimate", "low", "high", "merged", "words", "role", "hidden")


def trend(
    model: Any,
    documents: Any = None,
    data: Any = None,
    formula: str | None = None,
    *,
    over: str,
    topics: int | Sequence[int] | None = None,
    by: str | None = None,
    groups: Any = None,
    sample_weight: Any = None,
    unseen: bool = False,
    n_words: int = 8,
    vocabulary: Vocabulary = None,
) -> pd.DataFrame:
    """The fitted share of `topics` at 40 values of the column `over`, for each level of `by`.

    The formula's other columns are averaged over the documents. By default it is a straight line
    for each level. `topics` are numbered as in `effects`, whose other arguments these are. By
    default they are all that are shown, with merged ones as one.

    Returns:
        Columns `topic`, those of `over` and `by`, `estimate`, `low` and `high` (a 95% interval at
        each point), and the topic's `words`. If `over` or `by` has the name of another column, it
        gains "_value". Whether a curve moves at all is for `effects` to say.
    """
    check_whole("n_words", n_words)
    formula = formula or " * ".join(f"`{name}`" for name in (over, by) if name is not None)
    evidence, n = gather(model, documents, groups, sample_weight, unseen, vocabulary)
    fitted = unwrap(model, vocabulary) if isinstance(model, BaseEstimator) else None
    if fitted is not None:
        evidence = without_wording(fitted, documents, evidence, data)
    design = build_design(evidence, data, n, formula)
    evidence, n_topics = design.evidence, evidence.proportions.shape[-1]
    lines = numbered(n_topics, [] if fitted is None else fitted.names.merges)
    if topics is None:
        topics = [k for k, line in lines.items() if fitted is None or line in fitted.names.shown]
    if (chosen := np.ravel(topics)).dtype.kind not in "iu" or not set(chosen) <= set(lines):
        raise ValueError(f"Topics are numbered from 0 to {n_topics - 1}; got {topics!r}.")
    if over not in design.data or design.data[over].dtype.kind not in "iuf":
        raise ValueError(f"over must be a column of numbers or dates in the formula, not {over!r}.")
    if by is not None and (
        by == over or by not in design.data or design.data[by].nunique() > _MOST_CURVES
    ):
        raise ValueError(f"by must be a column of the formula with at most {_MOST_CURVES} values.")
    evidence.warn_of_few_clusters()
    design = design._replace(evidence=evidence.summed([lines[k] for k in chosen]))
    levels = [{}] if by is None else [{by: level} for level in sorted(design.data[by].unique())]
    table = pd.concat([_curves(design, chosen, over, fixed) for fixed in levels], ignore_index=True)
    if min(chosen) < 0:
        table["merged"] = [listed(lines[k]) for k in table["topic"]]
    return table.assign(words="") if fitted is None else described(table, fitted, evidence, n_words)


def column_for(name: str) -> str:
    """What the table calls one of the user's columns."""
    return f"{name}_value" if name in _OWN_COLUMNS else name


def _curves(design: Design, topics: np.ndarray, over: str, fixed: dict[str, Any]) -> pd.DataFrame:
    present = design.data[over]
    for name, level in fixed.items():
        present = present[design.data[name] == level]
    grid = np.linspace(present.min(), present.max(), _POINTS)
    found = design.evidence.regress(design.matrix, _average_rows(design, over, grid, fixed))
    x = (86_400e6 * grid).astype("datetime64[us]") if over in design.dates else grid
    mean, margin = found.estimate.T.ravel(), found.margin.T.ravel()
    given = {over: np.tile(x, len(topics))} | fixed
    return pd.DataFrame(
        {"topic": topics.repeat(_POINTS)}
        | {column_for(name): values for name, values in given.items()}
        | {"estimate": mean, "low": mean - margin, "high": mean + margin}
    )


def _average_rows(design: Design, over: str, grid: np.ndarray, fixed: dict[str, Any]) -> np.ndarray:
    """The mean row of the design if every document had each value of `grid` in turn."""
    weights = design.evidence.weights.astype(float)
    rng, chances = np.random.default_rng(0), weights / weights.sum()
    rows = np.arange(len(weights))
    if len(rows) > _ROWS_TO_AVERAGE:
        rows, weights = rng.choice(rows, _ROWS_TO_AVERAGE, p=chances), np.ones(_ROWS_TO_AVERAGE)
    data = design.data.iloc[np.tile(rows, len(grid))].reset_index(drop=True)
    data = data.assign(**fixed, **{over: grid.repeat(len(rows))})
    columns = np.asarray(design.spec.get_model_matrix(data, context={}), float)
    means = np.average(columns.reshape(len(grid), len(rows), -1), 1, weights)
    reader = chances @ design.matrix[:, means.shape[1] :]
    return np.hstack([means, np.tile(reader, (len(grid), 1))])
