"""The accuracy that `predict --label` prints, summed over the pieces of a file."""

import warnings
from collections import Counter
from typing import TYPE_CHECKING

import click

from topyro.corpus.labels import match_labels
from topyro.interpret.fitted import Fitted
from topyro.io.problems import listed, quoted

if TYPE_CHECKING:
    import pandas as pd

_EXAMPLES = 5
_MOST_REMEMBERED = 1000  # so that a column of ids does not fill the memory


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
