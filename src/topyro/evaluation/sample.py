"""Reading the documents that were set aside (Egami et al. 2022), and what to say of them."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from topyro.corpus.documents import Corpus
from topyro.corpus.duplicates import fingerprints
from topyro.evaluation.cross_fitting import CrossFitted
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


class Block(NamedTuple):
    """A fit, documents whose targets it has not seen, and their numbers among the user's."""

    fit: Fit
    corpus: Corpus
    rows: np.ndarray


def read_sample(
    model: Model,
    blocks: list[Block],
    measured: list[np.ndarray],
    method: Any = None,
    vocabulary: Any = None,
    themes: Fit | None = None,
) -> EstimationSample | None:
    """Read each block through its fit, which is complete and calibrated.

    Args:
        model: What was fitted.
        blocks: In the order of their fits.
        measured: For each block, the counts of the topics whose shares are read, words x topics.
        method: The user's, which may have an E-step of its own.
        vocabulary: It tells phrases from words.
        themes: The one table of all blocks as a fit, if their own words shaped it.
    """
    read = []
    for number, (block, table) in enumerate(zip(blocks, measured, strict=True), 1):
        usable = block.corpus.labelled & (block.corpus.lengths > 0)
        if usable.any():
            block = Block(block.fit, block.corpus.take(usable), block.rows[usable])
            reader = ShareReader.of(*_as_topics(table), vocabulary)
            read.append((block, table, reader, _read_block(model, block, number, reader, method)))
    if not read:
        return None
    blocks, tables, readers, parts = map(list, zip(*read, strict=True))
    order = np.argsort(np.concatenate([part.rows for part in parts]), kind="stable")
    found = _Rows(*(np.concatenate(values)[order] for values in zip(*parts, strict=True)))
    sizes = np.array([len(block.rows) for block in blocks]) / len(found.rows)
    # Each fit reads the same words a little differently, which is no difference between documents.
    pooled = sparse.csr_array(
        np.sum([[block.corpus.counts.sum(axis=0)] for block in blocks], axis=0)
    )
    levels = np.vstack([reader(pooled) for reader in readers])
    shares = (
        found.shares
        + np.repeat(sizes @ levels - levels, [len(p.rows) for p in parts], axis=0)[order]
    )
    topics, tokens = _as_topics(np.average([table / table.sum() for table in tables], 0, sizes))
    words, (fit, newest, _), part = most_relevant(topics, tokens[0]), blocks[-1], parts[-1]
    noise = [reader.covariance_in(block.corpus.counts, p.weights) for block, _, reader, p in read]
    covariance = np.average(noise, 0, [(p.weights / p.lengths).sum() for p in parts])
    if themes is not None:
        counts = sparse.vstack([block.corpus.counts for block in blocks], format="csr")[order]
        every = np.ones(len(order), bool)
        crossed = CrossFitted.of(themes, counts, found.fingerprints, every, vocabulary)
        shares, covariance = crossed.shares(), crossed.covariance_in(every, found.weights)
    clusters = np.unique(found.groups, return_inverse=True)[1]

    def log_likelihood(logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return np.asarray(model.outcome.log_likelihood(fit.head_params, logits, targets), float)

    def mean(values: np.ndarray) -> float:
        return float(np.average(values, weights=found.fitted_weights.astype(float)))

    targets, logits = found.targets, found.logits
    scores_classes = targets.dtype.kind == "i" and logits.shape == found.members.shape
    decided = model.outcome.response.decide(logits, fit.calibration.thresholds)
    # The last fit's words are the nearest to those shown, and only its own block can test them.
    tested = (
        newest.counts,
        part.members,
        part.weights,
        np.unique(part.groups, return_inverse=True)[1],
    )
    return EstimationSample(
        proportions=shares.astype(np.float32),
        targets=targets,
        members=found.members,
        weights=found.weights,
        clusters=clusters,
        fingerprints=found.fingerprints,
        logits=logits.astype(np.float32),
        words=weigh_words(fit, readers[-1], *tested, vocabulary),
        loss=-mean(log_likelihood(logits, targets)),
        baseline_loss=-mean(log_likelihood(found.guesses, targets)),
        accuracy=mean(decided == targets) if scores_classes else None,
        p_value=chance_of_agreement(log_likelihood, logits, targets, found.weights, clusters),
        rows=found.rows,
        blocks=found.blocks,
        reading=ShareReading(
            lengths=found.lengths,
            token_covariance=covariance,
            top_words=words,
            top_probabilities=np.take_along_axis(topics, words, axis=1),
        ),
    )


class _Rows(NamedTuple):
    """Each array has a row for each document. `guesses` are the logits of one without words."""

    rows: np.ndarray
    blocks: np.ndarray
    groups: np.ndarray
    fingerprints: np.ndarray
    targets: np.ndarray
    members: np.ndarray
    weights: np.ndarray
    fitted_weights: np.ndarray
    lengths: np.ndarray
    shares: np.ndarray
    logits: np.ndarray
    guesses: np.ndarray


def _read_block(model: Model, block: Block, number: int, reader: ShareReader, method: Any) -> _Rows:
    fit, corpus, rows = block
    no_words = sparse.csr_array((1, corpus.n_words), dtype=np.float32)
    return _Rows(
        rows=rows,
        blocks=np.full(len(rows), number),
        groups=rows if corpus.groups is None else corpus.groups,
        fingerprints=fingerprints(corpus.counts),
        targets=corpus.labels,
        members=corpus.kind.membership(corpus.labels, corpus.n_classes).T.toarray() > 0,
        weights=corpus.without_class_weights().weights,
        fitted_weights=corpus.weights,
        lengths=reader.lengths(corpus.counts),
        shares=reader(corpus.counts),
        logits=predict(model, fit, corpus.counts, method, corpus.inputs).logits,
        guesses=predict(model, fit, no_words, method).logits.repeat(len(rows), axis=0),
    )


def _as_topics(word_counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Topics x words, and one row of their tokens."""
    tokens = word_counts.sum(axis=0, keepdims=True, dtype=float)
    return (word_counts / np.maximum(tokens, 1e-30)).T.astype(np.float32), tokens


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
        found["n_blocks"] = 1 if sample.blocks is None else len(np.unique(sample.blocks))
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
