"""What an estimator tells its user of the evidence behind a fit."""

from typing import Any

import numpy as np

from topyro.inference.estimation.verdict import FEWEST_FOR_VERDICT
from topyro.inference.results import Fit


def evidence_settings(fit: Fit) -> dict[str, Any]:
    """The entries of `settings_` on copies and on held-out scores."""
    found: dict[str, Any] = {}
    if fit.seen is not None:
        found |= {"n_copies": fit.seen.n_copies, "n_disagreeing_copies": fit.seen.n_disagreeing}
    for name in ("accuracy", "loss"):
        if f"held_out_{name}" in fit.chosen:
            found[f"validation_{name}"] = fit.chosen[f"held_out_{name}"]
            found["held_out_source"] = "training documents that chose the settings"
    if (sample := fit.sample) is not None:
        found["held_out_source"] = f"{len(sample.targets):,} unseen documents"
        found["held_out_loss"] = sample.loss
        if sample.accuracy is not None:
            found["held_out_accuracy"] = sample.accuracy
    return found


def evidence_warning(fit: Fit, groups: np.ndarray | None) -> str | None:
    """The verdict, or that the user's `groups` leave too few for one."""
    if fit.sample is not None and not np.isnan(fit.sample.p_value):
        return fit.sample.verdict
    if groups is None:
        return None
    n_aside = 0 if fit.sample is None else len(np.unique(fit.sample.clusters))
    n_groups = len(np.unique(groups))
    if (n_aside or n_groups) >= FEWEST_FOR_VERDICT:
        return None
    return (
        f"{n_aside} of the {n_groups:,} groups were set aside, which is too few "
        "to test whether the texts predict the label, and may be too few for any finding. Plain "
        "LDA sees no labels, so its effects can use every group."
    )
