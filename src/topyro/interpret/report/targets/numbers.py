"""A number for each document."""

import re
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from topyro.interpret.findings.evidence import Evidence
from topyro.interpret.report.records import Record, round_step
from topyro.interpret.report.targets.base import Grid, Target, slopes
from topyro.interpret.report.targets.scores import Wording

# From low to high. Each shows on a light page and on a dark one.
_RAMP = ("#2f6fd0", "#62b3d9", "#b3a98f", "#eb9a3d", "#d6403f")


class Number(Target):
    """The values are in the user's unit. The map and the mistakes show them in a few ranges."""

    given = "actual"

    @property
    def noun(self) -> str:
        """The column's name, such as "rating", where it can stand in a sentence and take an s."""
        name = (self.column or "").lower()
        return name if re.fullmatch("[a-z]{2,20}[a-rt-z]", name) else "number"

    @property
    def title(self) -> str:
        return f"What the texts say about the {self.noun}"

    @property
    def wordings(self) -> list[Wording]:
        guess = "Always the average"
        return [
            Wording(
                "The share of the variation that is explained (R²)",
                "{:z.1%}".format,
                guess,
                f"the model explained {{}} of the variation in the {self.noun}.",
            ),
            Wording("The average error", lambda error: self._written(error, 1), guess),
        ]

    def stored(self, targets: np.ndarray) -> np.ndarray:
        # They were kept in single precision, whose noise could move one into the next range.
        return self._in_units(targets).round(self._decimals + 4)

    def same(self, value: Any, other: Any) -> bool:
        return bool(np.isclose(value, other, 1e-6, 10.0 ** -(self._decimals + 3)))

    def spell(self, value: Any) -> str:
        return self._written(value)

    def spell_given(self, labels: Any, row: int) -> str:
        return f"{labels.values[row]:.12g}"

    def members(self, values: np.ndarray) -> np.ndarray:
        return self.shade(values)[:, None] == np.arange(len(self.names))

    @cached_property
    def names(self) -> list[str]:
        edges = list(map(self._written, self._edges))
        between = (f"{low} to {high}" for low, high in pairwise(edges))
        return [f"under {edges[0]}", *between, f"{edges[-1]} or more"]

    @cached_property
    def listed(self) -> list[int]:
        return []

    @property
    def shades(self) -> list[Record]:
        steps = np.linspace(0, len(_RAMP) - 1, len(self.names)).round().astype(int)
        return [
            {"name": name, "colour": _RAMP[step], "place": place}
            for place, (name, step) in enumerate(zip(self.names, steps, strict=True))
        ]

    def shade(self, values: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(values), -1, np.searchsorted(self._edges, values, "right"))

    @property
    def step(self) -> float:
        return round_step(self._typical.std() / 1.5)

    def effects(self, evidence: Evidence, values: np.ndarray) -> pd.DataFrame | None:
        return slopes(evidence, values / self.step)

    @cached_property
    def grid(self) -> Grid:
        return Grid(
            title=f"Actual {self.noun}s in rows, and predictions in columns",
            about=f"The {self.noun}s are sorted into ranges. The further a count lies from the "
            "diagonal, the larger the mistake.",
            corner="Actual",
            across="Predicted",
            rows=self.names,
            columns=self.names,
            phrase=(f"whose {self.noun} is ", 0, " and whose prediction is ", 1),
            right=np.eye(len(self.names), dtype=bool),
        )

    def cells(self, values: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, ...]:
        return np.arange(len(values)), self.shade(values), self.shade(predicted)

    def _in_units(self, targets: np.ndarray) -> np.ndarray:
        if targets.ndim > 1:
            raise ValueError(
                "The report judges one number for each document, and this model's target has "
                "several. Use topic_table and effects."
            )
        offset, unit = self.fitted.estimator.target_scale_
        return offset + unit * targets.astype(float)

    @cached_property
    def _typical(self) -> np.ndarray:
        """Numbers like those of the training documents, which only a fit's sample keeps."""
        sample = self.fitted.result.sample
        varies = sample is not None and np.ptp(sample.targets) > 0
        return self._in_units(sample.targets if sample and varies else np.linspace(-1.7, 1.7, 100))

    @cached_property
    def _cuts(self) -> np.ndarray:
        """Between two values, so that a prediction near a rating falls in that rating's range."""
        distinct = np.unique(self._typical)
        fifths = np.quantile(self._typical, np.arange(1, len(_RAMP)) / len(_RAMP), method="lower")
        below = np.minimum(np.searchsorted(distinct, fifths), len(distinct) - 2)
        return (distinct[below] + distinct[below + 1]) / 2

    @cached_property
    def _decimals(self) -> int:
        """Enough to tell ordinary values apart, however large a few others are."""
        spread = self._typical.std()
        return 1 - int(np.floor(np.log10(min(np.ptp(self._cuts) or spread, spread))))

    @cached_property
    def _edges(self) -> np.ndarray:
        return np.unique(self._cuts.round(self._decimals))

    def _written(self, value: float, more_decimals: int = 0) -> str:
        return f"{value:z.{max(self._decimals + more_decimals, 0)}f}"
