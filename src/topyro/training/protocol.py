"""The one way to train: find duplicates, split, fit, calibrate, estimate, and refit.

| documents | what they do |
|---|---|
| evidence | Give scores and findings, in blocks that are each read by a fit to those before. |
| validation | Of each fit's documents, choose its settings and calibrate its probabilities. |
| the first block | Is never evidence. Its targets choose which themes are split. |

The refit then learns from them all.
"""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from jax import Array
from threadpoolctl import threadpool_limits

from topyro import progress
from topyro.corpus.documents import Corpus
from topyro.corpus.duplicates import find_duplicates, fingerprints, linked_groups
from topyro.diagnostics.alignment import closest_rows, equal_rows
from topyro.diagnostics.completion import completion_perplexity, split_documents
from topyro.evaluation.sample import Block, read_sample
from topyro.inference import calibration, runtime
from topyro.inference.method import VALIDATION_SHARE, Method, Split
from topyro.inference.prediction import as_emitted, predict
from topyro.inference.records import TrainingRecord
from topyro.inference.results import Calibration, Fit
from topyro.inference.runtime.workers import Workers, gathered
from topyro.inference.themes.start import ThemeSearch
from topyro.inference.themes.support import ENOUGH, Trial, support
from topyro.models.model import Model
from topyro.text.function_words import content_weights
from topyro.text.vocabulary import document_frequency
from topyro.training.blocks import assign_blocks, bounded
from topyro.training.few_labels import Guesses
from topyro.training.seen import seen_by

# More documents than this would sharpen findings or settings little, and swell the saved model.
_MOST_HELD_OUT = 10_000
# In standard errors. It overturns what the first block chose.
_BEYOND_DOUBT = 3.0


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
    is_default_share: bool = False,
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
        estimation_share: The share of the documents that is evidence.
        calibrate: Whether to fit the probabilities.
        is_default_share: Whether the size of the corpus may lower `estimation_share`.
        earlier: The fit that the topics start from, if there is one. What it saw is no evidence.
        vocabulary: The word of each column, if known.
        guesses: Which labels of `given` are guesses, if any. Then nothing is set aside.
    """
    originals = np.arange(len(given))
    record, estimation_share = None, 0 if guesses else estimation_share
    if (
        given.n_classes
        or estimation_share
        or method.starts_from_themes
        or "n_components" in model.tunable
    ):
        with progress.stage("finding duplicates", 0.1):
            duplicates = find_duplicates(given.counts)
        originals = duplicates.numbers
        given = replace(given, groups=duplicates.joined(given.groups))
        real = given.hiding(guesses.rows) if guesses else given
        record = partial(TrainingRecord.of, real, duplicates) if given.n_classes else None
    rows = np.flatnonzero(given.weights > 0)
    corpus = given if len(rows) == len(given) else given.take(rows)
    workers = method.workers(corpus)
    if (content := content_weights(corpus.counts, vocabulary)) is not None:
        corpus = replace(corpus, topicality=workers.first(content))

    strata = corpus.strata if corpus.n_classes else np.zeros(len(corpus), int)
    strata = np.where(corpus.lengths > 0, strata, -1)
    if earlier is not None and estimation_share:
        strata[seen_by(*earlier, vocabulary, corpus)] = -1
    n_open = workers.total((strata >= 0).sum())
    if is_default_share:
        estimation_share = bounded(estimation_share, n_open, corpus.n_classes)
    most = _MOST_HELD_OUT / max(n_open, 1)
    blocks = assign_blocks(corpus, strata, min(estimation_share, most), bool(corpus.n_classes))
    validation_share = min(VALIDATION_SHARE, most) if calibrate or method.validates else 0

    # The products are small, and BLAS's idle threads spin on the cores that XLA needs.
    with threadpool_limits(1, "blas"):
        # A theme may be one source's own, so only duplicates count once for it, and not groups.
        texts = replace(corpus, groups=originals[rows])
        with progress.stage("finding themes", 0.12 * method.starts_from_themes):
            search, blocks = _choose_themes(method, model, texts, blocks, workers)
        model, read, last = search.model(blocks == 0), [], max(_n_blocks(blocks, workers), 1)
        themes = search.sharpened() if corpus.n_classes and estimation_share else None
        for number in range(1, last + 1):
            known, unseen = corpus.take(blocks < number), corpus.take(blocks == number)
            reading = method if number == last else method.shortened()
            split = replace(
                Split.of(key, known, workers, reading.n_folds, validation_share),
                start_is_fitted=search.is_whole,
                part=len(known) / np.count_nonzero(blocks < last),
            )
            # With nothing held out, the first fit is the last.
            refit = method.refit_share if validation_share or estimation_share else 0.02
            name = f"block {number} of {last}" if last > 1 else ""
            with progress.stage(name, (1 - refit) / (last - number + 1)):
                run, unseen = reading.begin(key, model, split), gathered(workers, unseen)
            frequencies = workers.total(document_frequency(known.counts))
            scored = run.cross_fitted(frequencies > 1) if calibrate else None
            first = (
                run.fit if guesses else _calibrated(method, model, run.fit, scored, run.fit, None)
            )
            read.append(Block(first, unseen, workers.joined(rows[blocks == number])))
            if number < last and not search.is_whole:
                model = search.model(blocks <= number) if search.gives_start else run.warm_started()
        # The refit's gradient steps leave a core idle.
        trials = runtime.ahead(partial(_own_trials, search, read))
        recorded = record and runtime.ahead(record)
        with progress.stage("refit", 0.9):
            fit = run.refit(corpus, blocks == last)
        measured = _measured(model, read, fit, themes)
        whole = (
            None if themes is None else search.as_fit(fit, measured[-1], _texts(corpus, workers))
        )
        sample = read_sample(model, read, measured, method.inference, vocabulary, whole)
        fit, seen = _with_support(fit, corpus, search, trials()), recorded() if recorded else None

    if scored is not None:
        # The last block has been read by now, so it may help.
        held = calibration.as_new(unseen.take(unseen.labelled), frequencies > 0)
        scored += calibration.score(model, first, held, method.inference)
    fit = _calibrated(method, model, first, scored, fit, guesses)
    fit = guesses.recorded(fit) if guesses else fit
    words = _held_out_words(method, model, first, unseen.take(~unseen.labelled))
    chosen = search.chosen | fit.chosen | words | {"n_documents": int(workers.total(len(corpus)))}
    fit = replace(fit, sample=sample, seen=_all_seen(seen, earlier, workers), chosen=chosen)
    if not corpus.n_classes:
        fit = replace(fit, texts=_texts(corpus, workers))
    return model, fit, corpus


def _texts(corpus: Corpus, workers: Workers) -> np.ndarray:
    return np.unique(workers.joined(fingerprints(corpus.counts)))


def _n_blocks(blocks: np.ndarray, workers: Workers) -> int:
    return int(workers.joined(np.array([blocks.max()])).max())


def _choose_themes(
    method: Method, model: Model, corpus: Corpus, blocks: np.ndarray, workers: Workers
) -> tuple[ThemeSearch, np.ndarray]:
    """The themes as the first block would split them, and the blocks to read."""
    # Without a target it is the words that are scored, and then the themes may not see those.
    texts = corpus.without_class_weights() if corpus.n_classes else corpus.take(blocks == 0)
    first = blocks == 0 if corpus.n_classes else np.ones(len(texts), bool)
    search, last = ThemeSearch(method, model, texts, first, workers), _n_blocks(blocks, workers)
    search.choose(first)
    for number in range(1, last if search.is_whole else 0):
        if search.wording(blocks <= number, _BEYOND_DOUBT) is not None:
            # The first block was too small to show it. Those that did are then no evidence.
            blocks = np.maximum(blocks - number, 0)
            search.choose(blocks == 0)
            break
    return search, blocks


def _measured(
    model: Model, read: list[Block], fit: Fit, themes: np.ndarray | None
) -> list[np.ndarray]:
    """For each block, the word counts of the topics to measure, numbered as those of `fit`."""
    uses = model.assignment.initial_map.class_shares().T
    if themes is None:
        tables = [block.fit.word_counts for block in read]
    else:
        # They come from every text, and so are sharper than any one fit's.
        tables = [themes + np.float32(model.topic_word_prior)] * len(read)
    rows = ((table / table.sum(axis=0).clip(1e-30)).T for table in tables)
    orders = (closest_rows(fit.topics, each, equal_rows(uses, uses)) for each in rows)
    return [table[:, order] for table, order in zip(tables, orders, strict=True)]


def _own_trials(search: ThemeSearch, read: list[Block]) -> list[Trial]:
    """The themes saw every text, so the blocks can vouch only for topics that are none of them."""
    # Sorting out duplicates is slow, and of no use where every topic comes from a theme.
    needed = not search.trials or not np.all(search.from_themes)
    return [
        Trial.of(reader.word_counts, replace(unseen, groups=linked_groups(unseen.counts)))
        for reader, unseen, _ in read
        if len(unseen) and needed
    ]


def _with_support(fit: Fit, corpus: Corpus, search: ThemeSearch, own: list[Trial]) -> Fit:
    if not (trials := search.trials or own):
        return fit
    given = fit.word_counts, corpus.topicality
    found = support(*given, trials, pieces=bool(corpus.n_classes))
    if own and search.trials:
        found = np.where(search.from_themes, found, support(*given, own))
    return replace(fit, support=found, is_theme=found > ENOUGH)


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
    value = completion_perplexity(proportions, *as_emitted(model, fit, hidden, unseen.inputs))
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
