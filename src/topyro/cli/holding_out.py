"""Scoring a model on rows that it was not fitted on."""

from typing import Any, NamedTuple

import click
import numpy as np
from scipy import sparse

from topyro.cli.messages import progress
from topyro.cli.training import fit_counts
from topyro.corpus.splitting import hold_out
from topyro.diagnostics.completion import perplexity, split_documents
from topyro.interpret.evaluation import HeldOut, evaluate

DEFAULT_SHARE = 0.2


class Split(NamedTuple):
    """Row numbers, in the file's order."""

    train: np.ndarray
    test: np.ndarray


def stratified_split(labels: np.ndarray, share: float, seed: int) -> Split:
    """Hold out about `share` of each class. A class keeps a row, and all unlabelled rows stay."""
    labelled, strata = np.array([label is not None for label in labels]), np.full(len(labels), -1)
    strata[labelled] = np.unique(labels[labelled], return_inverse=True)[1]
    held = hold_out(np.random.default_rng(seed), strata, share)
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
    estimator: Any, counts: sparse.csr_array, labels: np.ndarray | None, share: float, seed: int
) -> HeldOut | None:
    """Print the score of a fit without the held-out rows. Only a classifier's is kept."""
    strata = np.zeros(counts.shape[0]) if labels is None else labels
    train, test = stratified_split(strata, share, seed)
    can_score = len(test) > 0 and (labels is not None or split_documents(counts[test])[1].nnz > 0)
    if not can_score or counts[train].count_nonzero() == 0:
        click.echo("Held-out score: none, as there are too few documents to hold any out")
        return None
    progress(f"Holding out {len(test):,} documents")
    if labels is None:
        value = perplexity(fit_counts(estimator, counts[train], None), counts[test])
        click.echo(
            f"Held-out perplexity: {value:.1f} (on {len(test):,} documents; lower is better)"
        )
        return None
    model = fit_counts(estimator, counts[train], labels[train])
    held_out = evaluate(model, counts[train], labels[train], counts[test], labels[test])
    click.echo(accuracy_lines(held_out))
    return held_out
