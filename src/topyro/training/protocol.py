"""The one way to train: find duplicates, split, fit, calibrate, estimate, and refit.

| documents | what they do |
|---|---|
| set aside | The first fit does not see them. Scores and findings rest on them. |
| validation | Choose the method's settings, and calibrate the probabilities. |
| the others | Give the first fit. |

The refit then learns from them all.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from jax import Array
from threadpoolctl import threadpool_limits

from topyro.corpus.documents import Corpus
from topyro.corpus.duplicates import find_duplicates, fingerprints
from topyro.corpus.splitting import hold_out_by_content
from topyro.diagnostics.alignment import closest_rows, equal_rows
from topyro.diagnostics.completion import completion_perplexity, split_documents
from topyro.evaluation.sample import read_sample
from topyro.inference import calibration
from topyro.inference.method import VALIDATION_SHARE, Method, Split
from topyro.inference.prediction import predict
from topyro.inference.records import TrainingRecord
from topyro.inference.results import Calibration, Fit
from topyro.inference.runtime.workers import Workers, gathered
from topyro.inference.themes.start import find_start
from topyro.inference.themes.support import ENOUGH, Trial, support
from topyro.models.model import Model
from topyro.text.function_words import content_weights
from topyro.text.vocabulary import document_frequency
from topyro.training.few_labels import Guesses
from topyro.training.seen import seen_by

# More documents than this would sharpen findings or settings little, and swell the saved model.
_MOST_HELD_OUT = 10_000


class Earlier(NamedTuple):
    """The fit that the topics start from, with its words where they are known."""

    fit: Fit
    words: Any


def train(
    method: Method,
    key: Array,
    model: Model,
    given: Corpus,
    *,
    estimation_share: float,
    calibrate: bool,
    earlier: Earlier | None = None,
    vocabulary: np.ndarray | None = None,
    guesses: Guesses | None = None,
) -> tuple[Model, Fit, Corpus]:
    """Fit `model` by `method`.

    It returns the model with its number of topics, the fit, and the documents that have a weight,
    with their groups.

    Args:
        method: What fits.
        key: The seed.
        model: What is fitted.
        given: Every row of the user's, with the user's own groups.
        estimation_share: The share of the documents to set aside.
        calibrate: Whether to fit the probabilities.
        earlier: The fit that the topics start from, if there is one. What it saw is no evidence.
        vocabulary: The word of each column, if known.
        guesses: Which labels of `given` are guesses, if any. Then nothing is set aside.
    """
    seen, estimation_share = None, 0 if guesses else estimation_share
    if (
        given.n_classes
        or estimation_share
        or method.starts_from_themes
        or "n_components" in model.tunable
    ):
        duplicates = find_duplicates(given.counts)
        given = replace(given, groups=duplicates.joined(given.groups))
        real = given.hiding(guesses.rows) if guesses else given
        seen = TrainingRecord.of(real, duplicates) if given.n_classes else None
    rows = np.flatnonzero(given.weights > 0)
    corpus = given if len(rows) == len(given) else given.take(rows)
    workers = method.workers(corpus)
    if (content := content_weights(corpus.counts, vocabulary)) is not None:
        corpus = replace(corpus, content=workers.first(content))

    strata = corpus.strata if corpus.n_classes else np.zeros(len(corpus), int)
    strata = np.where(corpus.lengths > 0, strata, -1)
    if earlier is not None and estimation_share:
        strata[seen_by(*earlier, vocabulary, corpus)] = -1
    most = _MOST_HELD_OUT / max(workers.total((strata >= 0).sum()), 1)
    aside = np.zeros(len(corpus), bool)
    if estimation_share:
        share = min(estimation_share, most)
        aside = hold_out_by_content(fingerprints(corpus.counts), strata, share, corpus.groups)
    share = min(VALIDATION_SHARE, most) if calibrate or method.validates else 0
    split = Split.of(key, corpus.take(~aside), workers, method.n_folds, share)
    frequencies = workers.total(document_frequency(split.corpus.counts))

    # The products are small, and BLAS's idle threads spin on the cores that XLA needs.
    with threadpool_limits(1, "blas"):
        model, split, trials, sizing = find_start(method, model, split)
        run, unseen = method.begin(key, model, split), gathered(workers, corpus.take(aside))
        scored = run.cross_fitted(frequencies > 1) if calibrate else None
        first = run.fit if guesses else _calibrated(method, model, run.fit, scored, run.fit, None)
        numbers = workers.joined(rows[aside])
        sample = read_sample(model, first, unseen, numbers, method.inference, vocabulary)
        fit = run.refit(corpus, aside)

    if scored is not None:
        # Those set aside have been read by now, so they may help.
        held = calibration.as_new(unseen.take(unseen.labelled), frequencies > 0)
        scored += calibration.score(model, first, held, method.inference)
    fit = _calibrated(method, model, first, scored, fit, guesses)
    fit = guesses.recorded(fit) if guesses else fit
    if sample is not None:
        uses = model.assignment.initial_map.class_shares().T
        sample = sample.renumbered(closest_rows(fit.topics, first.topics, equal_rows(uses, uses)))
    if len(unseen):
        trials = [*trials, Trial.of(first.word_counts, unseen)]
    if trials:
        found = support(fit.word_counts, corpus.content, trials, pieces=bool(model.n_classes))
        fit = replace(fit, support=found, is_theme=found > ENOUGH)
    chosen = (
        sizing | fit.chosen | _held_out_words(method, model, first, unseen.take(~unseen.labelled))
    )
    fit = replace(fit, sample=sample, seen=_all_seen(seen, earlier, workers), chosen=chosen)
    return model, fit, corpus


def _calibrated(
    method: Method,
    model: Model,
    first: Fit,
    scored: list[calibration.Scored] | None,
    fit: Fit,
    guesses: Guesses | None,
) -> Fit:
    """`fit`, calibrated on what `first` predicted, or with None not at all."""
    if scored is None:
        return replace(fit, calibration=Calibration()) if method.validates else fit
    found = first.calibration if guesses else calibration.calibrate(model, first, scored)
    fit = replace(fit, calibration=replace(found, offsets=fit.calibration.offsets))
    if guesses:
        factor = calibration.factor_for(model, first, scored, guesses.confidence)
        fit = replace(fit, calibration=calibration.tempered(model, fit, factor))
    return fit


def _held_out_words(method: Method, model: Model, fit: Fit, unseen: Corpus) -> dict[str, float]:
    """The score of documents that have no target to be scored on."""
    observed, hidden = split_documents(unseen.counts) if len(unseen) else (None, None)
    if observed is None or hidden is None or hidden.nnz == 0:
        return {}
    proportions = predict(model, fit, observed, method.inference, unseen.inputs).proportions
    value = completion_perplexity(proportions, fit.topics, hidden)
    return {"held_out_perplexity": value, "n_held_out": len(unseen)}


def _all_seen(
    seen: TrainingRecord | None, earlier: Earlier | None, workers: Workers
) -> TrainingRecord | None:
    """With the documents of the other processes, and those that shaped the start."""
    before = None if earlier is None else earlier.fit.seen
    if seen is None:
        return before
    known = workers.joined(seen.fingerprints)
    return replace(seen, fingerprints=np.union1d(known, (before or seen).fingerprints))
