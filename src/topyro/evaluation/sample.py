"""Reading the documents that were set aside (Egami et al. 2022), and what to say of them."""

from typing import Any

import numpy as np
from scipy import sparse

from topyro.corpus.documents import Corpus
from topyro.corpus.duplicates import fingerprints
from topyro.evaluation.signal import FEWEST_FOR_SIGNAL, chance_of_agreement, no_signal
from topyro.evaluation.words import weigh_words
from topyro.inference.prediction import predict
from topyro.inference.records import EstimationSample
from topyro.inference.results import Fit
from topyro.models.model import Model


def read_sample(
    model: Model, fit: Fit, sample: Corpus, rows: np.ndarray, method: Any = None
) -> EstimationSample | None:
    """Read `sample` through `fit`, which is complete and calibrated, and has not seen it.

    `rows` are the documents' numbers among those given to the estimator.
    """
    usable = sample.labelled & (sample.lengths > 0)
    sample, rows = sample.take(usable), rows[usable]
    if not len(sample):
        return None
    no_words = sparse.csr_array((1, sample.n_words), dtype=np.float32)
    # Through the prior, a covariate would seem to have an effect on proportions whatever the words.
    found = predict(model, fit, sparse.vstack([sample.counts, no_words], format="csr"), method)
    logits, targets = found.logits[:-1], sample.labels
    if sample.inputs:
        logits = predict(model, fit, sample.counts, method, sample.inputs).logits
    members = sample.kind.membership(targets, sample.n_classes).T.toarray() > 0
    weights = sample.weights
    if sample.class_weights is not None:
        weights = weights / sample.class_weights[targets]
    groups = np.arange(len(sample)) if sample.groups is None else sample.groups
    clusters = np.unique(groups, return_inverse=True)[1]

    def log_likelihood(logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return np.asarray(model.outcome.log_likelihood(fit.head_params, logits, targets), float)

    def mean(values: np.ndarray) -> float:
        return float(np.average(values, weights=sample.weights.astype(float)))

    scores_classes = targets.dtype.kind == "i" and logits.shape == members.shape
    decided = model.outcome.response.decide(logits, fit.calibration.thresholds)
    return EstimationSample(
        proportions=found.proportions[:-1].astype(np.float32),
        targets=targets,
        members=members,
        weights=weights,
        clusters=clusters,
        fingerprints=fingerprints(sample.counts),
        logits=logits.astype(np.float32),
        words=weigh_words(fit, sample.counts, members, weights, clusters),
        loss=-mean(log_likelihood(logits, targets)),
        baseline_loss=-mean(log_likelihood(found.logits[-1:].repeat(len(logits), 0), targets)),
        accuracy=mean(decided == targets) if scores_classes else None,
        p_value=chance_of_agreement(log_likelihood, logits, targets, weights, clusters),
        rows=rows,
    )


def evidence_settings(fit: Fit) -> dict[str, Any]:
    """The entries of `settings_` on duplicates and on held-out scores."""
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


def evidence_warnings(fit: Fit, groups: np.ndarray | None) -> list[Warning]:
    """What the user must know of the evidence. `groups` is None unless the user gave some."""
    sample = fit.sample
    if sample is not None and not np.isnan(sample.p_value):
        return [UserWarning(message)] if (message := no_signal(sample)) else []
    if groups is None:
        return []
    n_aside = 0 if sample is None else len(np.unique(sample.clusters))
    n_groups = len(np.unique(groups))
    if (n_aside or n_groups) >= FEWEST_FOR_SIGNAL:
        return []
    message = (
        f"{n_aside} of the {n_groups:,} groups were set aside, which is too few "
        "to test whether the texts predict the label, and may be too few for any finding. Plain "
        "LDA sees no labels, so its effects can use every group."
    )
    return [UserWarning(message)]
