"""Topics fitted with the labels, counted fold by fold.

Topics fitted to a document put its rare words with its class, so they classify it far too well,
and its label gives no gradient. With each fold's counts kept apart, every document can be read
through topics that leave it out.
"""

from dataclasses import dataclass, replace

import numpy as np

from topyro.corpus.documents import Corpus
from topyro.corpus.splitting import NO_FOLD, deal, hold_out
from topyro.inference.runtime.loop import History, iterate
from topyro.inference.runtime.workers import Threads
from topyro.inference.starts import seeded_counts
from topyro.inference.summary import class_prior
from topyro.inference.variational_em.steps import Steps
from topyro.models.interface import Model
from topyro.models.specs import DiscModel

HELD_OUT = 0

# So high a prior sends the words that all documents use to the shared topics, and off the others.
_OPEN_PRIOR = 0.8
_GUESSING_PASSES = 12


@dataclass(frozen=True, eq=False)
class CrossFit:
    """Expected word counts of a corpus and of its folds.

    Attributes:
        word_counts: Words x topics, from every document.
        without_fold: The same for each fold, from the documents outside it.
        topic_counts: Documents x len(theta), inferred with the label.
        class_topics: Tokens by class and topic.
        class_prior: Each class's share of the labelled documents.
        usage: The topics that each class was confined to.
        history: A record of each pass.
    """

    word_counts: np.ndarray
    without_fold: list[np.ndarray]
    topic_counts: np.ndarray
    class_topics: np.ndarray
    class_prior: np.ndarray
    usage: np.ndarray
    history: History


def deal_folds(rng: np.random.Generator, corpus: Corpus, n_folds: int, share: float) -> np.ndarray:
    """Hold out `share` of the labelled documents, and deal the others evenly to further folds."""
    strata = np.where(corpus.lengths > 0, corpus.strata, -1)
    held = hold_out(rng, strata, share, groups=corpus.groups)
    others = deal(rng, np.where(held, -1, strata), n_folds - 1, corpus.groups)
    folds = np.where(held, HELD_OUT, np.where(others == NO_FOLD, NO_FOLD, others + 1))
    return np.where(strata >= 0, folds, NO_FOLD)


def cross_fit(
    model: Model,
    corpus: Corpus,
    folds: np.ndarray,
    usage: np.ndarray,
    first_counts: np.ndarray,
    n_passes: int,
    n_steps: int,
    stage: str = "start",
) -> CrossFit:
    """Run EM with each class confined to the topics that `usage` gives it, then count by fold."""
    if "doc_topic_prior" in model.tunable:
        model = replace(model, doc_topic_prior=_OPEN_PRIOR)  # type: ignore[type-var]
    steps = Steps(model, corpus, Threads(), n_steps)
    state = steps.start(first_counts)
    state, history, _ = iterate(
        lambda state, _: steps.confined(state, usage),
        state,
        max_iter=n_passes,
        stage=stage,
    )
    counts, class_topics = {}, np.zeros(state.class_topics.shape)
    topic_counts = np.empty((len(corpus), model.n_source_topics), np.float32)
    for fold in np.unique(folds):
        part = Steps(model, corpus.take(folds == fold), Threads(), n_steps)
        found, tokens = part.expect(state.word_topics, state.prior, model.confinement(usage))
        counts[fold], topic_counts[folds == fold] = (
            np.asarray(found.word_counts),
            found.topic_counts,
        )
        class_topics += tokens
    total = sum(counts.values(), np.zeros((), np.float32))
    return CrossFit(
        word_counts=total,
        without_fold=[
            np.maximum(total - counts.pop(f, 0), 0) for f in range(max(folds.max(), 0) + 1)
        ],
        topic_counts=topic_counts,
        class_topics=class_topics,
        class_prior=class_prior(corpus.take(folds != NO_FOLD).class_sizes()),
        usage=usage,
        history=history,
    )


def guess_labels(rng: np.random.Generator, corpus: Corpus, hidden: np.ndarray) -> Corpus:
    """Give each unlabelled document a class, by self-training a small DiscLDA.

    The labels of `hidden` play no part, so that those documents can judge the guesses.
    """
    model = DiscModel(
        n_words=corpus.n_words,
        n_classes=corpus.n_classes,
        n_class_topics=1,
        n_shared_topics=1,
        doc_topic_prior=10.0,
        topic_word_prior=0.1,
    )
    seen = corpus.hiding(hidden).damped(0.7)
    steps = Steps(model, seen, Threads(), 3)
    counts = seeded_counts(rng, seen, model.starting_usage(seen.class_sizes()))
    counts[:, -1] = seen.weights @ seen.counts
    state, _, _ = iterate(
        lambda state, _: steps(state),
        steps.start(counts),
        max_iter=_GUESSING_PASSES,
        stage="guessing labels",
    )
    guesses = steps.with_guessed_labels(state.word_topics, state.prior).labels
    return replace(corpus, labels=np.where(corpus.labelled, corpus.labels, guesses))
