"""Plots of differences and of trends, with their 95% intervals."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, PercentFormatter
from matplotlib.transforms import ScaledTranslation

from topyro.evaluation.regression import LEVEL
from topyro.interpret.colours import GREY, palette
from topyro.interpret.findings.tables import without_parts
from topyro.interpret.findings.trend import column_for, trend
from topyro.interpret.fitted import LEFTOVER, Vocabulary
from topyro.interpret.fonts import text_style
from topyro.interpret.plots import _axes, _legend, _mark_leftovers, _name_ticks, _shortened
from topyro.io.cells import cell_text
from topyro.models.options import check_whole

_TITLE_WIDTH = 50


def plot_effects(
    table: pd.DataFrame, term: Any = None, n: int = 15, *, ax: Axes | None = None
) -> Axes:
    """The `n` largest differences for one term of a table of `effects`.

    A dot is filled where the adjusted p-value is below 0.05. `term` may be left out if the table
    has only one. Leftovers get only the places that the themes leave. Merged topics are one dot.
    """
    check_whole("n", n)
    if not isinstance(table, pd.DataFrame) or "unit" in table:
        raise TypeError("plot_effects takes the table that interpret.effects returns.")
    if "part_of" in table:
        if term in (joint := set(table["part_of"]) - {""}):
            raise ValueError(
                f"{term!r} is a joint test, which has no size to plot. Use plot_trend for a curve, "
                f"or choose among {list(table.loc[table['part_of'] == term, 'term'].unique())}."
            )
        table = table[~table["term"].isin(joint)]
    terms = list(table["term"].unique())
    term = terms[0] if term is None and len(terms) == 1 else term
    if term not in terms:
        raise ValueError(f"Choose a term among {terms}; got {term!r}.")
    rows = table[(table["term"] == term) & (~table["hidden"] if "hidden" in table else True)]
    title, rows = _heading(rows), without_parts(rows)
    rows = rows.assign(is_theme=rows["role"] != LEFTOVER if "role" in rows else True)
    rows = rows.iloc[np.lexsort((-rows["estimate"].abs(), ~rows["is_theme"]))[:n]]
    rows = rows.sort_values(["is_theme", "estimate"])
    ax, places = _axes(ax, 7, 2 + 0.28 * len(rows)), np.arange(len(rows))
    found = (rows["p_adjusted"] < LEVEL).to_numpy()
    colours = np.where(found, palette(1)[0], GREY)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.hlines(places, rows["low"], rows["high"], list(colours))
    ax.scatter(rows["estimate"], places, c=np.where(found, colours, "white"), ec=colours, zorder=3)
    _name_ticks(ax.yaxis, map(_title, rows.to_dict("records")))
    blue = palette(1)[0]
    key: list[Any] = [
        Line2D([], [], color=blue, label=f"Adjusted p < {LEVEL}", marker="o", linestyle=""),
        Line2D([], [], color=GREY, label="May be chance", marker="o", linestyle="", mfc="white"),
        Line2D([], [], color=GREY, label="95% interval"),
    ]
    if n_leftovers := int((~rows["is_theme"]).sum()):
        key.insert(0, ax.axhspan(-1.5, n_leftovers - 0.5))
        _mark_leftovers(ax, key[0])
    _key(ax, key, [each.get_label() for each in key], 2 if n_leftovers else 3)
    ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{100 * x:+.3g}" if x else "0"))
    ax.set_xlabel("Difference in share of a document, in percentage points")
    _set_title(ax, title)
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
    """The curves of `trend`, which has the same arguments, with their 95% bands."""
    table = trend(
        model,
        documents,
        data,
        formula,
        over=over,
        topics=topics,
        by=by,
        groups=groups,
        sample_weight=sample_weight,
        unseen=unseen,
        n_words=3,
        vocabulary=vocabulary,
    )
    keys = ["topic"] if by is None else [column_for(by), "topic"]
    curves = [rows for _, rows in table.groupby(keys, sort=False)]
    ax, names = _axes(ax, 7, 4.2 + 0.1 * len(curves)), []
    key: list[Any] = []
    for rows, colour in zip(curves, palette(len(curves)), strict=False):
        x, first = rows[column_for(over)].to_numpy(), rows[:1].to_dict("records")[0]
        key += ax.plot(x, rows["estimate"].to_numpy(), color=colour)
        ax.fill_between(x, rows["low"], rows["high"], color=colour, alpha=0.2, linewidth=0)
        level = "" if by is None else f"{by} = {cell_text(first[column_for(by)])}; "
        names.append(level + _title(first))
    _key(ax, [*key, Patch(color=GREY, alpha=0.2, linewidth=0)], [*names, "95% interval"], 2)
    if table[column_for(over)].dtype.kind == "M":
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set(ylim=(0, None), ylabel="Share of a document")
    ax.set_xlabel(_shortened(over), **text_style([_shortened(over)]))
    _set_title(ax, f"Topic shares by {over}" + ("" if by is None else f" and {by}"))
    return ax


def _heading(rows: pd.DataFrame) -> str:
    """In plain words, what the rows of one term compare."""
    term = rows["term"].iloc[0]
    if "comparison" in rows:
        return str(rows["comparison"].iloc[0])
    return f"{term} compared with the rest" if "share" in rows else f"{term}: one unit higher"


def _title(row: dict[str, Any]) -> str:
    number = row["topic"] if row["topic"] >= 0 else row["merged"]
    return f"{number}: {row.get('name') or row['words']}".rstrip(": ")


def _set_title(ax: Axes, title: str) -> None:
    title = textwrap.fill(title, _TITLE_WIDTH, max_lines=2, placeholder="…")
    ax.set_title(title, **text_style([title]))


def _key(ax: Axes, handles: list[Any], names: list[str], n_columns: int) -> None:
    """Under the label of the x axis, where it hides nothing."""
    below = ax.transAxes + ScaledTranslation(0, -0.5, ax.figure.dpi_scale_trans)
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": below}
    _legend(ax, handles, names, frameon=False, fontsize="small", ncols=n_columns, **place)
