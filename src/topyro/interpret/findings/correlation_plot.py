"""The plot of a table of correlations."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.cluster import hierarchy

from topyro.evaluation.regression import LEVEL
from topyro.interpret.findings.correlations import shown_pairs, sides
from topyro.interpret.findings.plots import _set_title, _title
from topyro.interpret.plots import _axes, _name_ticks


def plot_correlations(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """A table of `topic_correlations` as a grid, in which topics that go together are neighbours.

    Only a pair whose adjusted p-value is below 0.05 has a colour. Hidden topics are left out.
    """
    if not isinstance(table, pd.DataFrame) or "other" not in table:
        raise TypeError("plot_correlations takes the table of interpret.topic_correlations.")
    table = shown_pairs(table)
    if table.empty:
        raise ValueError("The table has no pair of topics to show.")
    topics = pd.concat(sides(table)).drop_duplicates("topic").sort_values("topic")
    first, second = (np.searchsorted(topics["topic"], table[each]) for each in ("topic", "other"))
    grid = np.zeros((len(topics),) * 2)
    found = table["estimate"].where(table["p_adjusted"] < LEVEL, 0)
    grid[first, second] = grid[second, first] = found
    distances = 1 - grid[np.triu_indices(len(grid), 1)]
    order = hierarchy.leaves_list(hierarchy.linkage(distances, "average", optimal_ordering=True))
    grid = np.ma.masked_equal(grid[np.ix_(order, order)], 0)

    side = 2.5 + 0.2 * len(grid)
    ax, titles = _axes(ax, side + 3, side), list(map(_title, topics.iloc[order].to_dict("records")))
    image = ax.imshow(grid, cmap="RdBu", vmin=-1, vmax=1, interpolation="nearest")
    ax.axline((0, 0), slope=1, color="black", linewidth=0.5)
    ax.figure.colorbar(image, ax=ax, shrink=0.7, label=f"Correlation, if adjusted p < {LEVEL}")
    _name_ticks(ax.yaxis, titles)
    _name_ticks(ax.xaxis, [title.partition(":")[0] for title in titles], rotation=90)
    _set_title(ax, "Topics that go together")
    return ax
