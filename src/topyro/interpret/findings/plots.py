"""Plots of differences and of trends, with their 95% intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from sklearn.base import BaseEstimator

from topyro.evaluation.regression import LEVEL
from topyro.interpret.colours import GREY, palette
from topyro.interpret.findings.design import Design, build_design
from topyro.interpret.findings.effects import gather
from topyro.interpret.findings.evidence import measured_words
from topyro.interpret.fitted import LEFTOVER, Vocabulary, unwrap
from topyro.interpret.fonts import text_style
from topyro.interpret.plots import _axes, _legend, _mark_leftovers, _name_ticks, _shortened
from topyro.io.cells import cell_text
from topyro.models.options import check_whole

_POINTS = 40
_ROWS_TO_AVERAGE = 2000
_MOST_CURVES = 10


def plot_effects(
    table: pd.DataFrame, term: Any = None, n: int = 15, *, ax: Axes | None = None
) -> Axes:
    """The `n` largest differences for one term of a table of `effects`.

    A dot is filled where the adjusted p-value is below 0.05. `term` may be left out if the table
    has only one. Leftovers get only the places that the themes leave.
    """
    check_whole("n", n)
    if not isinstance(table, pd.DataFrame):
        raise TypeError("plot_effects takes the table that interpret.effects returns.")
    terms = list(table["term"].unique())
    term = terms[0] if term is None and len(terms) == 1 else term
    if term not in terms:
        raise ValueError(f"Choose a term among {terms}; got {term!r}.")
    rows = table[(table["term"] == term) & (~table["hidden"] if "hidden" in table else True)]
    rows = rows.assign(is_theme=rows["role"] != LEFTOVER if "role" in rows else True)
    rows = rows.iloc[np.lexsort((-rows["estimate"].abs(), ~rows["is_theme"]))[:n]]
    rows = rows.sort_values(["is_theme", "estimate"])
    ax, places = _axes(ax, 7, 1.4 + 0.28 * len(rows)), np.arange(len(rows))
    found = (rows["p_adjusted"] < LEVEL).to_numpy()
    colours = np.where(found, palette(1)[0], GREY)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.hlines(places, rows["low"], rows["high"], list(colours))
    ax.scatter(rows["estimate"], places, c=np.where(found, colours, "white"), ec=colours, zorder=3)
    _name_ticks(ax.yaxis, map(_title, rows.to_dict("records")))
    if n_leftovers := int((~rows["is_theme"]).sum()):
        _mark_leftovers(ax, ax.axhspan(-1.5, n_leftovers - 0.5))
    ax.set_xlabel("Difference in share, with 95% interval")
    ax.set_title(_shortened(term), **text_style([_shortened(term)]))
    return ax


def plot_trend(
    model: Any,
    documents: Any = None,
    data: Any = None,
    formula: str | None = None,
    *,
    over: str,
    topics: int | Sequence[int],
    by: str | None = None,
    groups: Any = None,
    sample_weight: Any = None,
    unseen: bool = False,
    vocabulary: Vocabulary = None,
    ax: Axes | None = None,
) -> Axes:
    """The fitted share of `topics` along the column `over`, with a curve for each level of `by`.

    The formula's other columns are averaged over the documents. The other arguments are those of
    `effects`, and the formula is by default a straight line for each level.
    """
    formula = formula or " * ".join(f"`{name}`" for name in (over, by) if name is not None)
    evidence, n = gather(model, documents, groups, sample_weight, unseen, vocabulary)
    design = build_design(evidence, data, n, formula)
    evidence, n_topics, chosen = design.evidence, evidence.proportions.shape[-1], np.ravel(topics)
    if chosen.dtype.kind not in "iu" or not np.isin(chosen, range(n_topics)).all():
        raise ValueError(f"Topics are numbered from 0 to {n_topics - 1}; got {topics!r}.")
    if over not in design.data or design.data[over].dtype.kind not in "iuf":
        raise ValueError(f"over must be a column of numbers or dates in the formula, not {over!r}.")
    if by is not None and (by not in design.data or design.data[by].nunique() > _MOST_CURVES):
        raise ValueError(f"by must be a column of the formula with at most {_MOST_CURVES} values.")
    evidence.warn_of_few_clusters()
    titles = list(map(str, chosen))
    if isinstance(model, BaseEstimator):
        fitted = unwrap(model, vocabulary)
        words = measured_words(fitted, evidence, chosen[:, None].tolist(), 3)
        titles = [
            f"{topic}: {fitted.names.names[topic] or ', '.join(each)}"
            for topic, each in zip(chosen, words, strict=True)
        ]
    levels = [None] if by is None else sorted(design.data[by].unique())
    ax, lines, names = _axes(ax, 7, 4), [], []
    colours = iter(palette(len(levels) * len(chosen)))
    for level in levels:
        fixed = {} if by is None else {by: level}
        present = design.data[over] if by is None else design.data[over][design.data[by] == level]
        grid = np.linspace(present.min(), present.max(), _POINTS)
        contrasts = _average_rows(design, over, grid, fixed)
        found = evidence.regress(design.matrix, contrasts, chosen)
        x = (86_400e6 * grid).astype("datetime64[us]") if over in design.dates else grid
        for name, mean, margin in zip(titles, found.estimate.T, found.margin.T, strict=True):
            lines += ax.plot(x, mean, color=(colour := next(colours)))
            ax.fill_between(x, mean - margin, mean + margin, color=colour, alpha=0.2, linewidth=0)
            names.append(name if by is None else f"{by} = {cell_text(level)}; {name}")
    _legend(ax, lines, names, frameon=False)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set(ylim=(0, None), ylabel="Share of a document, with 95% band")
    ax.set_xlabel(_shortened(over), **text_style([_shortened(over)]))
    return ax


def _title(row: dict[str, Any]) -> str:
    return f"{row['topic']}: {row.get('name') or row['words']}".rstrip(": ")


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
