"""Topics fitted with the labels, counted fold by fold.

Topics fitted to a document put its rare words with its class, so they classify it far too well,
and its label gives no gradient. With each fold's counts kept apart, every document can be read
through topics that leave it out.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from topyro.corpus.documents import Corpus
from topyro.corpus.duplicates import fingerprints
from topyro.corpus.splitting import NO_FOLD, hold_out_by_content
from topyro.inference.completing import class_prior
from topyro.inference.method import VALIDATION
from topyro.inference.runtime.loop import History, iterate
from topyro.inference.runtime.workers import Workers
from topyro.inference.starts import starting_counts
from topyro.inference.variational_em.steps import EMState, Steps
from topyro.models.model import Model
from topyro.models.parts.part import Params

# The last fold waits for the documents that were set aside.
N_FOLDS = 6

# So high a prior sends the words that all documents use to the shared topics, and off the others.
OPEN_PRIOR = 0.8
# A gain in the bound, in nats a token, below which EM stops.
SETTLED = 0.01
_ENTRIES_TO_START_FROM, _LARGEST_PART, _PASSES_OVER_ALL = 1_000_000, 0.5, 2


@dataclass(frozen=True, eq=False)
class CrossFit:
    """Expected word counts of a corpus and of its folds.

    Attributes:
        word_counts: Words x topics, from every document.
        without_fold: Folds x padded words x topics, each from the documents outside that fold.
        topic_counts: Documents x len(theta), inferred with the label.
        class_topics: Tokens by class and topic.
        class_prior: Each class's share of the labelled documents.
        allowed: The topics that each class was confined to.
        history: A record of each pass.
        assignment: That part's branch of the parameters, as EM left it.
        training_assignment: The same, without the tokens of the validation documents.
        passage_counts: Passages x topics, from every document, where there are passages.
    """

    word_counts: np.ndarray
    without_fold: np.ndarray
    topic_counts: np.ndarray
    class_topics: np.ndarray
    class_prior: np.ndarray
    allowed: np.ndarray
    history: History
    assignment: Params
    training_assignment: Params
    passage_counts: np.ndarray | None = None


def first_counts(
    rng: np.random.Generator, steps: Steps, allowed: np.ndarray, seeding: str, n_passes: int
) -> tuple[np.ndarray, History, int]:
    """Where EM on the whole corpus starts, its history so far, and the passes that are left.

    Topics take their shape as well from a part of a large corpus, so most passes see only that.
    """
    corpus, workers = steps.undamped, steps.workers
    share = _ENTRIES_TO_START_FROM / workers.total(np.float32(corpus.counts.nnz))
    if share < _LARGEST_PART:
        given = fingerprints(corpus.counts), corpus.strata + 1, share
        corpus = corpus.take(hold_out_by_content(*given))
        steps = steps.on(corpus)
    counts = starting_counts(rng, seeding, steps.model, steps.corpus, allowed, workers)
    n_left = min(n_passes, _PASSES_OVER_ALL)
    if share >= _LARGEST_PART or n_left == n_passes:
        return counts, [], n_passes
    state, history = _confined_em(steps, allowed, steps.start(counts), n_passes - n_left, "start")
    tokens = state.class_topics.sum(axis=0, dtype=np.float32)
    return steps.real(state.params.emissions["topics"]) * tokens, history, n_left


def cross_fit(
    steps: Steps,
    folds: np.ndarray,
    allowed: np.ndarray,
    counts: np.ndarray,
    n_passes: int,
    stage: str = "start",
    assignment: Params | None = None,
    passage_counts: np.ndarray | None = None,
) -> CrossFit:
    """Run EM with each class confined to the topics that `allowed` gives it, then count by fold."""
    model, corpus, total = steps.model, steps.undamped, steps.workers.total
    state = steps.start(counts, assignment, passage_counts)
    state, history = _confined_em(steps, allowed, state, n_passes, stage)
    passages: Any = None
    cells = {}
    tables = np.zeros((N_FOLDS, *state.params.emissions["topics"].shape), np.float32)
    summed, class_topics = np.zeros_like(tables[0]), np.zeros(state.class_topics.shape)
    topic_counts = np.empty((len(corpus), model.n_source_topics), np.float32)
    for fold in np.unique(steps.workers.joined(np.unique(folds))):
        rows = np.flatnonzero(folds == fold)
        # A process without this fold still takes its part in the sums, with no weight.
        part = corpus.take(rows if len(rows) else np.arange(1))
        own = steps.on(replace(part, weights=part.weights * bool(len(rows))))
        found, tokens = own.expect_confined(state.params, allowed)
        topic_counts[rows] = found.topic_counts[: len(rows)]
        summed += np.asarray(found.word_counts)
        class_topics += tokens
        cells[fold] = found.transform_counts
        passages = found.passage_counts if passages is None else passages + found.passage_counts
        if fold != NO_FOLD:
            tables[fold] = found.word_counts
    summed = model.emissions.with_pseudo_counts(summed)
    np.subtract(summed, tables, out=tables)
    assignment = training = state.params.assignment
    if assignment and (others := [cells[fold] for fold in cells if fold != VALIDATION]):
        training = model.assignment.maximise(assignment, np.sum(others, axis=0))
    return CrossFit(
        word_counts=steps.real(summed),
        without_fold=np.maximum(tables, 0, out=tables),
        topic_counts=topic_counts,
        class_topics=total(class_topics),
        class_prior=class_prior(total(corpus.take(folds != NO_FOLD).class_sizes())),
        allowed=allowed,
        history=history,
        assignment=assignment,
        training_assignment=training,
        passage_counts=passages,
    )


def starting_steps(model: Model, corpus: Corpus, workers: Workers, n_steps: int) -> Steps:
    """EM's steps under the document prior of the start."""
    if "doc_topic_prior" in model.tunable:
        model = model.changed(doc_topic_prior=OPEN_PRIOR)
    return Steps(model, corpus, workers, n_steps)


def _confined_em(
    steps: Steps, allowed: np.ndarray, state: EMState, n_passes: int, stage: str
) -> tuple[EMState, History]:
    return iterate(
        lambda state, _: steps.confined(state, allowed),
        state,
        max_iter=n_passes,
        stage=stage,
        share=0.15,
        done=_has_settled,
    )[:2]


def _has_settled(history: History) -> bool:
    """Further passes would gain little, and carry the topics of like corpora apart."""
    gains = np.diff([record["bound"] for record in history[-3:]])
    return len(gains) == 2 and gains[1] < min(gains[0], SETTLED)
