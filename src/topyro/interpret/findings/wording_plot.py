"""The plot of a table of wording."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from topyro.evaluation.regression import LEVEL
from topyro.interpret.colours import GREY, palette
from topyro.interpret.findings.plots import _key, _set_title, _title
from topyro.interpret.plots import _axes, _name_ticks
from topyro.models.options import check_whole


def plot_wording(table: pd.DataFrame, topic: int, n: int = 8, *, ax: Axes | None = None) -> Axes:
    """The `n` clearest words of each level in one topic, from a table of `wording`.

    A dot is filled where the adjusted p-value is below 0.05. Of two levels, the first is drawn to
    the left of 0.
    """
    check_whole("n", n)
    if not isinstance(table, pd.DataFrame) or "word" not in table or "level" not in table:
        raise TypeError("plot_wording takes the table that interpret.wording returns.")
    if topic not in (topics := table["topic"].unique().tolist()):
        raise ValueError(f"Choose a topic among {topics}; got {topic!r}.")
    levels = sorted(table["level"].unique(), key=str)
    rows = table[table["topic"] == topic].sort_values("p_value")
    rows = rows.groupby("level", sort=False).head(n)
    codes = rows["level"].map(levels.index).to_numpy(int)
    signs = np.where((codes == 0) & (len(levels) == 2), -1, 1)
    order = np.lexsort((-signs * rows["estimate"], -signs * codes, -signs))[::-1]
    rows, codes, signs = rows.iloc[order], codes[order], signs[order]
    ax, places = _axes(ax, 7, 2 + 0.28 * len(rows)), np.arange(len(rows))
    colours = np.array(palette(len(levels)))
    fills = np.where(rows["p_adjusted"] < LEVEL, colours[codes], "white")
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.hlines(places, signs * rows["low"], signs * rows["high"], list(colours[codes]))
    ax.scatter(signs * rows["estimate"], places, c=fills, ec=colours[codes], zorder=3)
    _name_ticks(ax.yaxis, rows["word"])
    key: list[Any] = [Line2D([], [], color=each, marker="o", linestyle="") for each in colours]
    key.append(Line2D([], [], color=GREY, marker="o", linestyle="", mfc="white"))
    _key(ax, key, [*map(str, levels), "May be chance"], 3)
    ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{1000 * abs(x):.3g}"))
    ax.set_xlabel("More uses than elsewhere, in 1,000 words of the topic")
    _set_title(ax, _title(rows.to_dict("records")[0]))
    return ax
