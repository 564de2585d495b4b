"""The scores that `predict --label` prints, summed over the pieces of a file."""

import warnings
from collections import Counter
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from topyro.cli.holding_out import figure
from topyro.corpus.labels import match_labels
from topyro.interpret.evaluation import read_targets
from topyro.interpret.fitted import Fitted
from topyro.interpret.measures import YARDSTICKS
from topyro.io.problems import listed, quoted

if TYPE_CHECKING:
    import pandas as pd

_EXAMPLES = 5
_MOST_REMEMBERED = 1000  # so that a column of ids does not fill the memory


class Measures:
    """A tally of predictions against numbers, ordered classes or tags."""

    def __init__(self, fitted: Fitted) -> None:
        self.fitted = fitted
        self.labels: list[Any] = []
        self.guesses: list[Any] = []

    def add(self, table: "pd.DataFrame", labels: list[Any] | None) -> None:
        if labels is not None:
            self.labels += labels
            self.guesses += list(table.get("best_guess", table["prediction"]))

    def show(self) -> None:
        if all(label is None for label in self.labels):
            click.echo("Score: none, as no row has a label", err=True)
            return
        truth, known = read_targets(self.fitted, self.labels, len(self.labels))
        guesses, _ = read_targets(self.fitted, self.guesses, len(self.labels))
        # A class that has no place in the order has no distance either.
        known = truth >= 0 if truth.dtype.kind == "i" else known
        for name, score in YARDSTICKS[str(self.fitted.target)].scores.items():
            value = figure(score(truth[known], guesses[known], np.ones(known.sum())))
            click.echo(
                f"{name[0].upper()}{name[1:]}: {value} (on {known.sum():,} documents)", err=True
            )


class Accuracy:
    """A tally of predictions against labels that are spelt as the model's classes."""

    def __init__(self, fitted: Fitted) -> None:
        self.classes = list(map(str, fitted.classes))
        self.marker = getattr(fitted.estimator, "unlabelled", None)
        self.n_labelled = self.n_right = self.n_unknown = 0
        self.n_decided = 0
        self.of_decided: Counter[bool] = Counter()
        self.unknown: Counter[str] = Counter()

    def add(self, table: "pd.DataFrame", labels: list[str | None] | None) -> None:
        guesses = table.get("best_guess", table.get("prediction", []))
        decided = table.get("decided", [False] * len(table))
        self.n_decided += sum(decided)
        known = set(self.classes)
        markers = [] if self.marker is None else [self.marker]
        matched = match_labels(labels or [], markers)
        for guess, is_decided, label in zip(guesses, decided, matched, strict=False):
            if label is None or label in markers:
                continue
            self.n_labelled += 1
            self.n_right += str(guess) == label
            self.of_decided[str(guess) == label] += is_decided
            self.n_unknown += label not in known
            if label not in known and len(self.unknown) < _MOST_REMEMBERED:
                self.unknown[label] += 1

    def show_decided(self, n_rows: int) -> None:
        line = f"Decided {self.n_decided:,} of {n_rows:,} rows ({self.n_decided / n_rows:.0%})"
        if n := self.of_decided.total():
            line += f". Precision: {self.of_decided[True] / n:.3f} (on {n:,} documents)"
        click.echo(line, err=True)

    def show(self) -> None:
        if self.n_unknown:
            examples = [quoted(label) for label, _ in self.unknown.most_common(_EXAMPLES)]
            warnings.warn(
                f"{self.n_unknown:,} of {self.n_labelled:,} labels match none of the model's "
                f"classes, so no prediction can agree with them: {listed(examples)}. "
                f"The classes are {listed(list(map(quoted, self.classes)), _EXAMPLES)}.",
                stacklevel=2,
            )
        if self.n_labelled > self.n_unknown:
            share = self.n_right / self.n_labelled
            click.echo(f"Accuracy: {share:.3f} (on {self.n_labelled:,} documents)", err=True)
        else:
            cause = "no label is one of the classes" if self.n_labelled else "no row has a label"
            cause = cause if self.classes else "the model has no classes"
            click.echo(f"Accuracy: none, as {cause}", err=True)


def tallies_for(fitted: Fitted) -> list[Any]:
    """The tallies that suit the model's target. `Accuracy` is first, where it is one of them."""
    by_class = [] if fitted.target in ("number", "tags") else [Accuracy(fitted)]
    return [*by_class, *([Measures(fitted)] if fitted.target in YARDSTICKS else [])]
