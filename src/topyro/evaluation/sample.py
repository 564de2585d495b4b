"""Reading the documents that were set aside (Egami et al. 2022), and what to say of them."""

from typing import Any

import numpy as np
from scipy import sparse

from topyro.corpus.documents import Corpus
from topyro.corpus.duplicates import fingerprints
from topyro.evaluation.shares import ShareReader
from topyro.evaluation.signal import (
    FEWEST_FOR_SIGNAL,
    chance_of_agreement,
    length_signal,
    no_signal,
)
from topyro.evaluation.words import most_relevant, weigh_words
from topyro.exceptions import (
    FewGroupsWarning,
    LeakageWarning,
    LengthWarning,
    NoSignalWarning,
    TopyroWarning,
    UnknownAccuracyWarning,
    spelled,
)
from topyro.inference.prediction import predict
from topyro.inference.records import EstimationSample, ShareReading
from topyro.inference.results import Fit
from topyro.models.model import Model

_MANY_IN_CLIQUES = 0.25


def read_sample(
    model: Model,
    fit: Fit,
    sample: Corpus,
    rows: np.ndarray,
    method: Any = None,
    vocabulary: Any = None,
) -> EstimationSample | None:
    """Read `sample` through `fit`, which is complete and calibrated, and has not seen it.

    `rows` are the documents' numbers among those given to the estimator, and `vocabulary` tells
    phrases from words.
    """
    usable = sample.labelled & (sample.lengths > 0)
    sample, rows = sample.take(usable), rows[usable]
    if not len(sample):
        return None
    no_words = sparse.csr_array((1, sample.n_words), dtype=np.float32)
    logits = predict(model, fit, sample.counts, method, sample.inputs).logits
    guess = predict(model, fit, no_words, method).logits.repeat(len(sample), axis=0)
    reader = ShareReader.of(fit.topics, fit.class_topics, vocabulary)
    targets, words = sample.labels, most_relevant(fit)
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
        proportions=reader(sample.counts).astype(np.float32),
        targets=targets,
        members=members,
        weights=weights,
        clusters=clusters,
        fingerprints=fingerprints(sample.counts),
        logits=logits.astype(np.float32),
        words=weigh_words(fit, reader, sample.counts, members, weights, clusters, vocabulary),
        loss=-mean(log_likelihood(logits, targets)),
        baseline_loss=-mean(log_likelihood(guess, targets)),
        accuracy=mean(decided == targets) if scores_classes else None,
        p_value=chance_of_agreement(log_likelihood, logits, targets, weights, clusters),
        rows=rows,
        reading=ShareReading(
            lengths=reader.lengths(sample.counts),
            token_covariance=reader.covariance_in(sample.counts, weights),
            top_words=words,
            top_probabilities=np.take_along_axis(fit.topics, words, axis=1),
        ),
    )


def evidence_settings(fit: Fit) -> dict[str, Any]:
    """The entries of `settings_` on duplicates and on held-out scores."""
    found: dict[str, Any] = {}
    if fit.seen is not None:
        found |= {"n_copies": fit.seen.n_duplicates, "n_disagreeing_copies": fit.seen.n_disagreeing}
    source = "training documents that chose the settings"
    loss, accuracy = fit.chosen.get("validation_loss"), fit.chosen.get("validation_accuracy")
    if (sample := fit.sample) is not None:
        source = f"{len(sample.targets):,} unseen documents"
        loss, accuracy = sample.loss, sample.accuracy
    if unknown_accuracy(fit):
        found["held_out_source"] = "none, so the accuracy is unknown"
    if loss is not None:
        found |= {"held_out_source": source, "held_out_loss": loss}
    return found if accuracy is None else found | {"held_out_accuracy": accuracy}


def evidence_warnings(fit: Fit, groups: np.ndarray | None) -> list[TopyroWarning]:
    """What the user must know of the evidence. `groups` is None unless the user gave some."""
    sample, found = fit.sample, cautions(fit)
    if message := no_signal(sample):
        found.insert(0, NoSignalWarning(message))
    if message := unknown_accuracy(fit):
        return [UnknownAccuracyWarning(message)]
    n_aside = 0 if sample is None else len(np.unique(sample.clusters))
    if groups is not None and (n_aside or len(np.unique(groups))) < FEWEST_FOR_SIGNAL:
        message = (
            f"{n_aside} of the {len(np.unique(groups)):,} groups were set aside, which is too few "
            "to test whether the texts predict the label, and may be too few for any finding. "
            "Plain LDA sees no labels, so its effects can use every group."
        )
        found.append(FewGroupsWarning(message))
    elif sample is not None and n_aside < FEWEST_FOR_SIGNAL <= len(sample.targets):
        message = (
            f"The {len(sample.targets):,} documents that were set aside count as {n_aside}, since "
            "they repeat each other or follow a template. That is too few to tell whether the "
            "texts predict the label, or to trust a score."
        )
        found.append(FewGroupsWarning(message))
    return found


def unknown_accuracy(fit: Fit) -> str | None:
    """What to say of a fit to guessed labels."""
    if "n_guessed_labels" not in fit.chosen:
        return None
    n_labels, n_guessed, n_checked, n_right = (
        fit.chosen.get(f"n_{name}", 0)
        for name in ("labels", "guessed_labels", "checked_guesses", "right_guesses")
    )
    cause = f"{n_labels:,} labels are too few to set any aside" if n_labels else "it had no labels"
    checked = f", and in cross-validation {n_right} of {n_checked} such guesses were right"
    return (
        f"The model's accuracy is unknown, and there is no evidence for findings, as {cause}. It "
        f"learnt from {n_guessed:,} guessed labels{checked if n_checked else ''}. To score it, "
        "label some documents that it has not seen."
    )


def cautions(fit: Fit) -> list[TopyroWarning]:
    """What else than their topics may have told the targets of the documents set aside."""
    found: list[TopyroWarning] = []
    if message := length_signal(fit.sample):
        found.append(LengthWarning(message))
    if fit.sample and fit.seen and fit.seen.clique_share >= _MANY_IN_CLIQUES:
        message = (
            f"About {fit.seen.clique_share:.0%} of the documents are in small sets that are much "
            "alike and share a label, as one author's or one customer's do. Those that were set "
            "aside then have relatives among the others, which flatters every score and finding. "
            f"If they do share a source, {spelled('groups=', '--group')} is needed in the fit."
        )
        found.append(LeakageWarning(message))
    return found
