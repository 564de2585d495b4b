"""The scores that `predict --label` prints, gathered over the pieces of a file."""

from typing import TYPE_CHECKING, Any

import click
import numpy as np

from topyro.cli.holding_out import figure
from topyro.targets import Labels, Target

if TYPE_CHECKING:
    import pandas as pd


class Tally:
    """The labels of a file, beside what was predicted for them."""

    def __init__(self, target: Target) -> None:
        self.target, self.n_decided = target, 0
        self.labels: list[Any] = []
        self.guesses: list[Any] = []
        self.decided: list[bool] = []

    def add(self, table: "pd.DataFrame", labels: list[Any] | None) -> None:
        decided = list(table.get("decided", []))
        self.n_decided += sum(decided)
        if labels is not None and self.target:
            self.labels += labels
            self.guesses += list(table.get("best_guess", table["prediction"]))
            self.decided += decided

    def show_decided(self, n_rows: int) -> None:
        line = f"Decided {self.n_decided:,} of {n_rows:,} rows ({self.n_decided / n_rows:.0%})"
        truth, guesses = self._read()
        if len(right := (truth.values == guesses)[truth.known & np.array(self.decided, bool)]):
            line += f". Precision: {right.mean():.3f} (on {len(right):,} documents)"
        click.echo(line, err=True)

    def show(self) -> None:
        if all(label is None for label in self.labels):
            cause = "no row has a label" if self.target else "the model has no classes"
            click.echo(f"Score: none, as {cause}", err=True)
            return
        truth, guesses = self._read()
        pair = [self.target.as_scored(each[truth.known]) for each in (truth.values, guesses)]
        result, can_score = "none, as no label is one of the classes", truth.warned().predictable
        for name, function, *_ in self.target.metrics:
            if can_score.any():
                result = f"{figure(function(*pair))} (on {truth.known.sum():,} documents)"
            click.echo(f"{name[0].upper()}{name[1:]}: {result}", err=True)

    def _read(self) -> tuple[Labels, np.ndarray]:
        truth, guesses = (self.target.read(y, len(y)) for y in (self.labels, self.guesses))
        return truth, guesses.values
