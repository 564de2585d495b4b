"""What a fit keeps of its documents: never their words, only what findings need."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from topyro.corpus.copies import Copies, fingerprints
from topyro.corpus.documents import Corpus
from topyro.inference.estimation.verdict import chance_of_agreement, verdict
from topyro.inference.estimation.words import WordEvidence, weigh_words
from topyro.inference.prediction import predict
from topyro.inference.results import Fit
from topyro.inference.summary import completed
from topyro.models.interface import Model

NO_RECORD = (
    "This model has no record of its training documents, so it cannot tell whether these are new. "
    "Any that it was fitted on will flatter it."
)


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainingRecord:
    """The documents whose targets a fit saw.

    Attributes:
        fingerprints: Of them all, sorted.
        n_copies: Those that are a copy or near-copy of an earlier one.
        n_disagreeing: The copies whose target differs from the earlier one's.
    """

    fingerprints: np.ndarray
    n_copies: int
    n_disagreeing: int

    @classmethod
    def of(cls, corpus: Corpus, copies: Copies) -> Self:
        """The record of a corpus and its copies."""
        return cls(
            fingerprints=np.unique(fingerprints(corpus.counts)[corpus.weights > 0]),
            n_copies=copies.n_copies,
            n_disagreeing=copies.count_disagreeing(corpus.labels, corpus.labelled),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class EstimationSample:
    """The documents that were set aside, as a fit to the others read them. Arrays have a row each.

    Attributes:
        proportions: Their topic proportions.
        targets: As in `Corpus.labels`.
        members: Whether each is in each class.
        weights: The user's weights, without those of the classes.
        clusters: Equal for copies, and within a group.
        fingerprints: By which they are known again.
        logits: The predictions.
        words: The evidence on each class's words.
        loss: The mean log loss, weighted as in the fit.
        baseline_loss: That of the prediction for a document without words.
        accuracy: The share that was predicted right, where the target is one class.
        p_value: That predictions and targets agree by chance. NaN if too few to tell.
    """

    proportions: np.ndarray
    targets: np.ndarray
    members: np.ndarray
    weights: np.ndarray
    clusters: np.ndarray
    fingerprints: np.ndarray
    logits: np.ndarray
    words: WordEvidence
    loss: float
    baseline_loss: float
    accuracy: float | None
    p_value: float

    @property
    def verdict(self) -> str | None:
        """A message if the texts do not predict the target."""
        return verdict(self.p_value, self.loss, self.baseline_loss, len(self.targets))


def read_sample(
    model: Model, fit: Fit, corpus: Corpus, aside: np.ndarray
) -> EstimationSample | None:
    """Read the documents that `aside` marks through `fit`, which saw only the rest of `corpus`."""
    sample = corpus.take(aside & corpus.labelled & (corpus.lengths > 0))
    if not len(sample):
        return None
    if fit.class_topics is None:
        fit = completed(model, fit, corpus.take(~aside))
    no_words = sparse.csr_array((1, corpus.n_words), dtype=np.float32)
    # Through the prior, a covariate would seem to have an effect on proportions whatever the words.
    found = predict(model, fit, sparse.vstack([sample.counts, no_words], format="csr"))
    logits, targets = found.logits[:-1], sample.labels
    if sample.covariates is not None:
        logits = predict(model, fit, sample.counts, None, sample.covariates).logits
    members = sample.kind.membership(targets, sample.n_classes).T.toarray() > 0
    weights = sample.weights
    if sample.class_weights is not None:
        weights = weights / sample.class_weights[targets]
    groups = np.arange(len(sample)) if sample.groups is None else sample.groups
    clusters = np.unique(groups, return_inverse=True)[1]

    def log_likelihood(logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return np.asarray(model.scorer.log_likelihood(fit.head_params, logits, targets), float)

    def mean(values: np.ndarray) -> float:
        return float(np.average(values, weights=sample.weights.astype(float)))

    scores_classes = targets.dtype.kind == "i" and logits.shape == members.shape
    decided = model.scorer.response.decide(logits, fit.calibration.thresholds)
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
    )
