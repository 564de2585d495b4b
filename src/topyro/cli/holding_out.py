"""Scoring a model on rows that it was not fitted on."""

import warnings
from typing import Any, NamedTuple

import click
import numpy as np

from topyro.cli.messages import progress
from topyro.cli.training import Rows, fit_rows
from topyro.corpus.counts import check_counts
from topyro.corpus.duplicates import find_duplicates
from topyro.corpus.splitting import hold_out
from topyro.diagnostics.completion import perplexity, split_documents
from topyro.evaluation.scores import HeldOut
from topyro.evaluation.signal import no_signal
from topyro.exceptions import FewGroupsWarning, LeakageWarning, NoSignalWarning, warn
from topyro.interpret.evaluation import evaluate
from topyro.interpret.fitted import unwrap
from topyro.io import Documents
from topyro.training.seen import exposure

DEFAULT_SHARE = 0.2
_FEW_GROUPS = 20


class Split(NamedTuple):
    """Row numbers, in the file's order."""

    train: np.ndarray
    test: np.ndarray


def groups_of(documents: Documents, position: int = 0) -> np.ndarray:
    """The cells of --group's column, or of a kept one, of which none may be empty."""
    columns = documents.extra.get("--group", documents.kept)
    assert columns is not None
    cells = columns.iloc[:, position].astype(object).fillna("").map(str).str.strip()
    if (empty := np.flatnonzero(cells == "")).size:
        raise ValueError(
            f"The column of --group is empty in {len(empty):,} rows, first in row "
            f"{documents.sources[empty[0]]}. Give each row a group, which may be its own."
        )
    return cells.to_numpy(object)


def linked_rows(counts: Any, groups: np.ndarray | None = None) -> np.ndarray:
    """A number for each row, equal for copies and within a group."""
    return find_duplicates(check_counts(counts)).joined(groups)


def print_duplicates(model: Any) -> None:
    """Say how many copies a supervised fit found."""
    seen = unwrap(model).result.seen
    if seen is not None and seen.n_duplicates:
        click.echo(
            f"Copies: {seen.n_duplicates:,} documents repeat or nearly repeat another, and "
            f"{seen.n_disagreeing:,} of them have another label. No split parts them."
        )


def print_no_signal(model: Any, err: bool = False) -> None:
    """Say so if the texts do not predict the label."""
    if message := no_signal(unwrap(model).result.sample):
        click.secho(message, bold=True, err=err)


def stratified_split(
    labels: np.ndarray, share: float, seed: int, groups: np.ndarray | None = None
) -> Split:
    """Hold out about `share` of each class. A class keeps a row, and all unlabelled rows stay."""
    labelled, strata = np.array([label is not None for label in labels]), np.full(len(labels), -1)
    strata[labelled] = np.unique(labels[labelled], return_inverse=True)[1]
    held = hold_out(np.random.default_rng(seed), strata, share, groups=groups)
    return Split(np.flatnonzero(~held), np.flatnonzero(held))


def figure(value: float) -> str:
    """Three decimals, or three digits of a smaller number."""
    return f"{value:.3g}" if 0 < abs(value) < 0.01 else f"{value:.3f}"


def print_measures(held_out: HeldOut) -> None:
    """Each of the model's scores, above those of its baselines."""
    for each in held_out.measures:
        click.echo(
            f"Held-out {each.name}: {figure(each.value)} (95% interval {figure(each.low)} to "
            f"{figure(each.high)}, on {held_out.n_documents:,} documents"
            f"{'; lower is better' if each.lower_is_better else ''})"
        )
        if each.baseline is not None:
            click.echo(f"  tf-idf and {each.baseline_name}: {figure(each.baseline)}")
        click.echo(f"  {each.naive_name}: {figure(each.naive)}")


def _strata(estimator: Any, rows: Rows, linked: np.ndarray) -> np.ndarray:
    """What the split balances, and None for a row that must not be held out."""
    if rows.targets is None:
        strata = np.zeros(len(rows), int)
    else:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the fit gives them
            strata = estimator._read_corpus(rows.counts, rows.targets, None, None)[0].strata
    if estimator.init is not None:
        strata = np.where(np.isin(linked, linked[_seen_by(estimator.init, rows)]), -1, strata)
    return np.array([None if stratum < 0 else stratum for stratum in strata], object)


def _seen_by(earlier: Any, rows: Rows) -> np.ndarray:
    """The rows that shaped the topics of --init, which would flatter the score."""
    fitted = unwrap(earlier)
    takes_rows = (fitted.tokeniser is None) == (rows.texts is None) and (
        rows.texts is not None or len(fitted.words) == rows.counts.shape[1]
    )
    if fitted.result.seen is None or not takes_rows:
        if fitted.target or rows.targets is None:
            warn(
                "It is not known whether the model of --init was fitted on some of these rows. "
                "If it was, the held-out score is too good.",
                LeakageWarning,
            )
        return np.zeros(len(rows), bool)
    counts, _ = fitted.read(rows.content)
    seen = exposure(fitted.result, counts).seen
    if seen.any():
        progress(f"The model of --init was fitted on {seen.sum():,} rows, so they are not held out")
    return seen


def print_score(estimator: Any, rows: Rows, share: float, seed: int) -> HeldOut | None:
    """Print the score of a fit without the held-out rows. Plain LDA's is not kept."""
    counts, labels, groups = rows.counts, rows.targets, rows.groups
    linked = linked_rows(counts, groups)
    train, test = stratified_split(_strata(estimator, rows, linked), share, seed, linked)
    can_score = len(test) > 0 and (labels is not None or split_documents(counts[test])[1].nnz > 0)
    if not can_score or counts[train].count_nonzero() == 0:
        click.echo("Held-out score: none, as there are too few documents to hold any out")
        return None
    progress(f"Holding out {len(test):,} documents")
    if groups is not None and (n_held := len(np.unique(linked[test]))) < _FEW_GROUPS:
        warn(
            f"The held-out score rests on {n_held} of the groups, so it is far less certain than "
            "its number of documents suggests.",
            FewGroupsWarning,
        )
    known, new = rows.take(train), rows.take(test)
    if labels is None:
        value = perplexity(
            unwrap(fit_rows(estimator, known)).estimator, new.counts, covariates=new.covariates
        )
        click.echo(
            f"Held-out perplexity: {value:.1f} (on {len(test):,} documents; lower is better)"
        )
        return None
    with warnings.catch_warnings():
        # The fit to all rows has the last word on what the texts predict.
        warnings.simplefilter("ignore", NoSignalWarning)
        warnings.simplefilter("ignore", FewGroupsWarning)
        model = fit_rows(estimator, known)
    held_out = evaluate(
        model, known.content, known.targets, new.content, new.targets, covariates=new.covariates
    )
    print_measures(held_out)
    return held_out
