"""The scores that commands print: of the rows that a fit set aside, and of a labelled file."""

from typing import Any

import click
import numpy as np
import pandas as pd

from topyro.cli.training import Rows
from topyro.evaluation.baselines import Training
from topyro.evaluation.sample import unknown_accuracy
from topyro.evaluation.scores import HeldOut
from topyro.evaluation.signal import no_signal
from topyro.exceptions import LeakageWarning, warn
from topyro.interpret.fitted import Fitted, unwrap
from topyro.targets import Labels, Target


def score_held_out(model: Any, rows: Rows) -> HeldOut | None:
    """The score of those of its `rows` that a supervised fit set aside, beside the baselines'."""
    fitted = unwrap(model)
    if (sample := fitted.result.sample) is None:
        return None
    labels, test = fitted.target.read(rows.targets, len(rows)), np.asarray(sample.rows)
    train = np.setdiff1d(np.flatnonzero(labels.known), test)
    training = Training(
        rows.content[train], labels.values[train], rows.content[test], sample.blocks
    )
    truth, logits = labels.values[test], sample.logits.astype(float)
    return fitted.target.score(truth, logits, training, sample.clusters)


def print_held_out(model: Any, held_out: HeldOut | None) -> None:
    """Print that score, or without one the perplexity of plain LDA."""
    fitted = unwrap(model)
    settings = fitted.estimator.settings_
    if held_out is None and "held_out_perplexity" not in settings:
        new = "" if fitted.estimator.init is None else " that are new to the model of --init"
        click.echo(f"Held-out score: none, as there are too few documents{new} to hold any out")
        return
    _warn_of_init(fitted)
    if held_out is None:
        click.echo(
            f"Held-out perplexity: {settings['held_out_perplexity']:.1f} "
            f"(on {settings['n_held_out']:,} documents; lower is better)"
        )
        return
    for each in held_out.measures:
        click.echo(
            f"Held-out {each.name}: {figure(each.value)} (95% interval {figure(each.low)} to "
            f"{figure(each.high)}, on {held_out.n_documents:,} documents"
            f"{'; lower is better' if each.lower_is_better else ''})"
        )
        if each.baseline is not None:
            click.echo(f"  tf-idf and {each.baseline_name}: {figure(each.baseline)}")
        click.echo(f"  {each.naive_name}: {figure(each.naive)}")


def _warn_of_init(fitted: Fitted) -> None:
    """Plain LDA keeps no record of its documents, and its topics flatter their perplexity."""
    if fitted.estimator.init is None:
        return
    earlier = unwrap(fitted.estimator.init)
    if earlier.result.seen is None and not (earlier.target or fitted.target):
        warn(
            "It is not known whether the model of --init was fitted on some of these rows. "
            "If it was, the held-out score is too good.",
            LeakageWarning,
        )


def print_duplicates(model: Any) -> None:
    """Say how many copies a supervised fit found."""
    seen = unwrap(model).result.seen
    if seen is not None and seen.n_duplicates:
        click.echo(
            f"Copies: {seen.n_duplicates:,} documents repeat or nearly repeat another, and "
            f"{seen.n_disagreeing:,} of them have another label. No split parts them."
        )


def print_unknown_accuracy(model: Any) -> bool:
    """Say so, and return True, if the model learnt from guessed labels."""
    if message := unknown_accuracy(unwrap(model).result):
        click.secho(message, bold=True)
    return bool(message)


def print_no_signal(model: Any, err: bool = False) -> None:
    """Say so if there is no evidence that the texts predict the label."""
    fitted = unwrap(model)
    if message := no_signal(fitted.result.sample, fitted.names.tested):
        click.secho(message, bold=True, err=err)


def figure(value: float) -> str:
    """Three decimals, or three digits of a smaller number."""
    return f"{value:.3g}" if 0 < abs(value) < 0.01 else f"{value:.3f}"


class Tally:
    """The labels of a file, beside what was predicted for them."""

    def __init__(self, target: Target) -> None:
        self.target, self.n_decided = target, 0
        self.labels: list[Any] = []
        self.guesses: list[np.ndarray] = []
        self.decided: list[bool] = []

    def add(self, table: pd.DataFrame, labels: list[Any] | None) -> None:
        decided = list(table.get("decided", []))
        self.n_decided += sum(decided)
        if labels is not None and self.target:
            self.labels += labels
            guesses = list(table.get("best_guess", table["prediction"]))
            self.guesses.append(self.target.read(guesses, len(guesses)).values)
            self.decided += decided

    def show_decided(self, n_rows: int) -> None:
        line = f"Decided {self.n_decided:,} of {n_rows:,} rows ({self.n_decided / n_rows:.0%})"
        right = np.array([])
        if self.labels:
            truth, guesses = self._read()
            right = (truth.values == guesses)[truth.known & np.array(self.decided)]
        if len(right):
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
        return self.target.read(self.labels, len(self.labels)), np.concatenate(self.guesses)
