"""Scoring a model on rows that it was not fitted on."""

import warnings
from typing import Any, NamedTuple

import click
import numpy as np
from scipy import sparse

from topyro.cli.messages import progress
from topyro.cli.training import fit_counts
from topyro.corpus.copies import find_copies
from topyro.corpus.counts import check_counts
from topyro.corpus.splitting import hold_out
from topyro.diagnostics.completion import perplexity, split_documents
from topyro.inference.estimation.verdict import VERDICT
from topyro.interpret.evaluation import HeldOut, evaluate
from topyro.interpret.fitted import unwrap
from topyro.io import Documents

DEFAULT_SHARE = 0.2
_FEW_GROUPS = 20


class Split(NamedTuple):
    """Row numbers, in the file's order."""

    train: np.ndarray
    test: np.ndarray


def groups_of(documents: Documents, position: int = 0) -> np.ndarray:
    """The cells of a kept column, of which none may be empty."""
    assert documents.kept is not None
    cells = documents.kept.iloc[:, position].astype(object).fillna("").map(str).str.strip()
    if (empty := np.flatnonzero(cells == "")).size:
        raise ValueError(
            f"The column of --group is empty in {len(empty):,} rows, first in row "
            f"{documents.sources[empty[0]]}. Give each row a group, which may be its own."
        )
    return cells.to_numpy(object)


def linked_rows(counts: Any, groups: np.ndarray | None = None) -> np.ndarray:
    """A number for each row, equal for copies and within a group."""
    return find_copies(check_counts(counts)).joined(groups)


def print_copies(model: Any) -> None:
    """Say how many copies a supervised fit found."""
    seen = unwrap(model).result.seen
    if seen is not None and seen.n_copies:
        click.echo(
            f"Copies: {seen.n_copies:,} documents repeat or nearly repeat another, and "
            f"{seen.n_disagreeing:,} of them have another label. No split parts them."
        )


def print_verdict(model: Any, err: bool = False) -> None:
    """Say so if the texts do not predict the label."""
    sample = unwrap(model).result.sample
    if sample is not None and sample.verdict:
        click.secho(sample.verdict, bold=True, err=err)


def stratified_split(
    labels: np.ndarray, share: float, seed: int, groups: np.ndarray | None = None
) -> Split:
    """Hold out about `share` of each class. A class keeps a row, and all unlabelled rows stay."""
    labelled, strata = np.array([label is not None for label in labels]), np.full(len(labels), -1)
    strata[labelled] = np.unique(labels[labelled], return_inverse=True)[1]
    held = hold_out(np.random.default_rng(seed), strata, share, groups=groups)
    return Split(np.flatnonzero(~held), np.flatnonzero(held))


def accuracy_lines(held_out: HeldOut, baselines: dict[str, float] | None = None) -> str:
    """The model's accuracy, above that of its baselines and of any further `baselines`."""
    others = (baselines or {}) | {
        "tf-idf and linear SVM": held_out.baseline_accuracy,
        "majority class": held_out.majority_accuracy,
    }
    lines = [
        f"Held-out accuracy: {held_out.accuracy:.3f} (95% interval {held_out.accuracy_low:.3f} "
        f"to {held_out.accuracy_high:.3f}, on {held_out.n_documents:,} documents)"
    ]
    return "\n".join(lines + [f"  {name}: {accuracy:.3f}" for name, accuracy in others.items()])


def print_score(
    estimator: Any,
    counts: sparse.csr_array,
    labels: np.ndarray | None,
    share: float,
    seed: int,
    groups: np.ndarray | None = None,
) -> HeldOut | None:
    """Print the score of a fit without the held-out rows. Only a classifier's is kept."""
    strata = np.zeros(counts.shape[0]) if labels is None else labels
    linked = linked_rows(counts, groups)
    train, test = stratified_split(strata, share, seed, linked)
    can_score = len(test) > 0 and (labels is not None or split_documents(counts[test])[1].nnz > 0)
    if not can_score or counts[train].count_nonzero() == 0:
        click.echo("Held-out score: none, as there are too few documents to hold any out")
        return None
    progress(f"Holding out {len(test):,} documents")
    if groups is not None and (n_held := len(np.unique(linked[test]))) < _FEW_GROUPS:
        warnings.warn(
            f"The held-out score rests on {n_held} of the groups, so it is far less certain than "
            "its number of documents suggests.",
            stacklevel=2,
        )
    if labels is None:
        value = perplexity(fit_counts(estimator, counts[train], None), counts[test])
        click.echo(
            f"Held-out perplexity: {value:.1f} (on {len(test):,} documents; lower is better)"
        )
        return None
    with warnings.catch_warnings():
        # The fit to all rows has the last word on what the texts predict.
        warnings.filterwarnings("ignore", f"{VERDICT}|.* groups were set aside")
        within = None if groups is None else groups[train]
        model = fit_counts(estimator, counts[train], labels[train], groups=within)
    held_out = evaluate(model, counts[train], labels[train], counts[test], labels[test])
    click.echo(accuracy_lines(held_out))
    return held_out
