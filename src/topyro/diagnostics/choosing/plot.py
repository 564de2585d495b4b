"""The table of `choose_topics` as a figure."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TITLES = {
    "perplexity": "Held-out perplexity\n(lower is better)",
    "coherence": "Coherence",
    "exclusivity": "Exclusivity",
    "stability": "Stability",
    "loss": "The target's loss\n(lower is better)",
}


def plot_topic_choice(table: pd.DataFrame, *, figure: "Figure | None" = None) -> np.ndarray:
    """Each score of `choose_topics` against the number of topics. It returns the panels' axes.

    A dashed line marks the suggested number, and bars reach two standard errors each way.

    Args:
        table: What `choose_topics` returned, or some of its rows and columns.
        figure: An empty figure to draw on. By default a new one.
    """
    names = [name for name in _TITLES if name in table] if isinstance(table, pd.DataFrame) else []
    if not names or "n_topics" not in table:
        raise ValueError("Pass the table that choose_topics returned.")
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=(2.9 * len(names), 3), layout="constrained")
    axes: Any = figure.subplots(1, len(names), sharex=True, squeeze=False)[0]
    numbers = table["n_topics"].to_numpy()
    for ax, name in zip(axes, names, strict=True):
        errors = 2 * table[f"{name}_error"] if f"{name}_error" in table else None
        ax.errorbar(numbers, table[name], errors, marker="o", markersize=4)
        for number in numbers[table["suggested"]] if "suggested" in table else ():
            ax.axvline(number, color="grey", linestyle="--", linewidth=1)
        ax.set(xscale="log", xlabel="Topics", title=_TITLES[name])
        ax.set_xticks(numbers, list(map(str, numbers)), size="small")
        ax.set_xticks([], minor=True)
    return axes
