"""The table of labels against predictions, and the documents behind each of its cells."""

from typing import Any

import numpy as np

from topyro.interpret.report.records import Record
from topyro.interpret.report.tested import Tested
from topyro.targets import Target

_MOST_OF_A_CELL, _MOST_IN_ALL = 50, 1500


def grid_record(target: Target, tested: Tested | None, held_out: Any) -> Record | None:
    """Each cell lists its documents by their places among those given."""
    # Held-out counts beat any on documents that the model may have seen, but name no documents.
    stored = held_out is not None and held_out.confusion is not None
    stored = stored and not (tested and tested.unseen)
    if not stored and tested is None:
        return None
    grid = target.grid
    behind: dict[tuple[int, int], list[int]] = {}
    counts = np.zeros((len(grid.rows), len(grid.columns)), int)
    if tested is not None:
        entries, rows, columns = target.cells(tested.values, target.decide(tested.logits))
        np.add.at(counts, (rows, columns), 1)
        for index in np.random.default_rng(0).permutation(len(entries)):
            if (place := int(tested.rows[entries[index]])) >= 0:
                behind.setdefault((rows[index], columns[index]), []).append(place)
    counts = held_out.confusion[np.ix_(target.listed, target.listed)] if stored else counts
    sizes = np.array(list(map(len, behind.values())))
    fitting = (
        n for n in range(_MOST_OF_A_CELL, 1, -1) if np.minimum(sizes, n).sum() <= _MOST_IN_ALL
    )
    most = next(fitting, 1)
    cells = [
        {
            "row": row,
            "column": column,
            "n": int(counts[row, column]),
            "right": bool(grid.right[row, column]),
            "documents": behind.get((row, column), [])[:most],
        }
        for row, column in np.argwhere(counts).tolist()
    ]
    record = {name: value for name, value in grid._asdict().items() if name != "right"}
    source = held_out.source if stored or tested is None else tested.source
    scores: Record = (
        target.confusion(tested.values, tested.logits) if tested and not stored else vars(held_out)
    )
    by_bin = [scores.get(name, []) for name in ("bin_confidence", "bin_accuracy", "bin_sizes")]
    bins = np.column_stack(by_bin).round(4).tolist()
    return record | {"cells": cells, "matched": not stored, "source": source, "bins": bins}
