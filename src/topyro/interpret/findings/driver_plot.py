"""The plot of a table of drivers."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from topyro.interpret.findings.drivers import TEN_POINTS, measure
from topyro.interpret.findings.plots import plot_effects


def plot_drivers(
    table: pd.DataFrame, term: Any = None, n: int = 15, *, ax: Axes | None = None
) -> Axes:
    """The `n` largest slopes for one term of a table of `drivers`, each for ten points of share.

    A dot is filled where the adjusted p-value is below 0.05. `term` may be left out if the table
    has only one.
    """
    if not isinstance(table, pd.DataFrame) or "unit" not in table:
        raise TypeError("plot_drivers takes the table that interpret.drivers returns.")
    terms = table.groupby("term", sort=False)
    titles = {name: f"Links, not causes: {measure(rows)}" for name, rows in terms}
    shown = table.assign(comparison=table["term"].map(titles)).drop(columns="unit")
    shown[["estimate", "low", "high"]] *= TEN_POINTS
    ax = plot_effects(shown, term, n, ax=ax)
    ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:+.3g}" if abs(x) > 1e-12 else "0"))
    ax.set_xlabel("Change as a topic takes ten points from the rest")
    return ax
