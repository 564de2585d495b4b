"""What every reader returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

Column = str | int


@dataclass(frozen=True, eq=False)
class Documents:
    """The documents of a file, in its order. Exactly one of `texts` and `counts` is set.

    Attributes:
        sources: Where each document is, counted from 1: its row as a spreadsheet shows it, or its
            line in JSON, svmlight and LDA-C. For a folder, the file's path in it.
        texts: One string for each document; an empty cell gives "".
        counts: Documents x words, from svmlight and LDA-C.
        labels: Strings as typed, and None for an empty cell. None as a whole if no labels were
            read.
        vocabulary: The word for each column of `counts`, if a vocabulary file was given.
        columns: `{"text": ..., "label": ...}` as JSON values, to hand back to `read_documents`:
            names if the file had them, otherwise positions. Both are None for formats without
            columns.
        kept: The columns that `keep` asked for, with their cells as they were in the file, and
            None for an empty one.
        extra: Likewise, the columns that a command asked for, by the flag that named them.
    """

    sources: list[int] | list[str]
    texts: list[str] | None = None
    counts: csr_array | None = None
    labels: list[Any] | None = None
    vocabulary: np.ndarray | None = None
    columns: dict[str, Column | list[Column] | None] = field(
        default_factory=lambda: {"text": None, "label": None}
    )
    kept: pd.DataFrame | None = None
    extra: dict[str, pd.DataFrame] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.sources)

    def __repr__(self) -> str:
        kind = "counts" if self.texts is None else "texts"
        return f"<Documents: {len(self):,} rows of {kind}, columns={self.columns}>"
