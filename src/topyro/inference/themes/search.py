"""Finding the themes, and their number, from the words alone."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from topyro.corpus.documents import Corpus
from topyro.inference import runtime
from topyro.inference.starts import factorised_shares
from topyro.inference.themes.collapsed import ALPHA, Collapsed
from topyro.inference.themes.counting import normalised
from topyro.inference.themes.dimensions import count_dimensions, word_specificity
from topyro.inference.themes.meaning import cluster_passages, clusters_of
from topyro.inference.themes.sample import Sample
from topyro.inference.themes.support import ENOUGH, Trial, support

FEWEST = 2
_N_FOLDS = 5
# The clusters stay as they are, and the words only settle among them.
_PASSES_BY_MEANING = 4
# Trials are run until this many documents, or non-zero counts, have been unseen in one.
_UNSEEN_DOCUMENTS, _UNSEEN_ENTRIES = 3000, 30_000
# Small fits get more passes, up to this work in entries x topics x passes.
_PASSES, _WORK = (12, 30), 6e7
# A trial need only find each topic's leading words.
_TRIAL_PASSES, _TRIAL_WORK = (6, 30), _WORK / 5
# The number falls until this share of the topics are themes, or it would change little.
_MOSTLY, _LITTLE_CHANGE, _MOST_ROUNDS = 0.85, 0.9, 3
# A round that keeps less than this share of the last one's themes is undone.
_LEAST_KEPT = 0.5
# A second search needs this share of the topics, and this number, to be there but not found.
_MANY_MISSED, _FEWEST_MISSED = 0.3, 4


class Themes(NamedTuple):
    """A fit to a sample.

    Attributes:
        word_counts: Words x topics.
        topics: The same, smoothed, in columns that sum to 1.
        word_weights: How much each word counts in reading a document.
        trials: What other fits of this size found in documents that they did not see.
        clusters: Where passages led, the map from a vector to its score for each theme.
    """

    word_counts: np.ndarray
    topics: np.ndarray
    word_weights: np.ndarray
    trials: list[Trial]
    clusters: np.ndarray | None = None

    def widened(self, sample: Sample) -> "Themes":
        """Over the whole vocabulary, with zeros for the words that `sample` leaves out."""
        trials = [each._replace(profiles=sample.widened(each.profiles)) for each in self.trials]
        counts, topics, weights = map(sample.widened, self[:3])
        return Themes(counts, topics, weights, trials, self.clusters)


def choose_themes(sample: Sample, most: int) -> tuple[Themes, str]:
    """As many themes as the documents bear, up to `most`, and how that number was reached."""
    corpus = sample.corpus
    n_topics = count_dimensions(corpus, _folds(corpus, 3), most)
    steps = [
        f"the limit for this much text is {most}"
        if n_topics == most
        else f"unseen documents tell {n_topics} apart"
    ]
    n_topics = max(n_topics, FEWEST)
    best = None
    for _ in range(_MOST_ROUNDS):
        themes = find_themes(sample, n_topics)
        n_real = _n_real(themes, corpus)
        steps.append(f"{n_real} of {n_topics} hold together in unseen documents")
        if best is not None and n_real < _LEAST_KEPT * _n_real(best, corpus) - 1:
            # Too few topics have merged real themes, whose words then do not go together.
            steps.append(f"so {best.topics.shape[1]} stay")
            break
        best, fewer = themes, max(round(n_real / _MOSTLY), FEWEST)
        if fewer > _LITTLE_CHANGE * n_topics:
            break
        n_topics = fewer
    assert best is not None
    return best, "; ".join(steps)


def find_themes(sample: Sample, n_topics: int) -> Themes:
    """`n_topics` themes with their trials: the largest first, and those without support last."""
    corpus = sample.corpus.damped(sample.damping)
    themes = _tested_themes(corpus, n_topics)
    enough = _n_real(themes, corpus) + max(_MANY_MISSED * n_topics, _FEWEST_MISSED)
    if enough > n_topics or enough > count_dimensions(corpus, _folds(corpus, 3), n_topics):
        return themes
    # In short texts, a common word that goes with everything can take a topic for itself.
    given = 1 if corpus.topicality is None else corpus.topicality
    specific = replace(corpus, topicality=given * word_specificity(corpus, n_topics))
    second = _tested_themes(specific, n_topics)
    return second if _n_real(second, corpus) >= enough else themes


def _n_real(themes: Themes, corpus: Corpus) -> int:
    return int((support(themes.word_counts, corpus.topicality, themes.trials) > ENOUGH).sum())


def _tested_themes(corpus: Corpus, n_topics: int) -> Themes:
    folds = _folds(corpus, _N_FOLDS)

    def fit(fold: int | None) -> Themes:
        if fold is None:
            return fit_themes(corpus, n_topics)
        found = fit_themes(corpus.take(folds != fold), n_topics, is_trial=True)
        return found._replace(trials=[Trial.of(found.word_counts, corpus.take(folds == fold))])

    whole, *parts = runtime.thread_map(fit, [None, *_tried_folds(corpus, folds)])
    counts, topics, weights, _, clusters = whole
    trials = [part.trials[0] for part in parts]
    is_theme = support(counts, corpus.topicality, trials) > ENOUGH
    order = np.lexsort((-counts.sum(axis=0), ~is_theme))
    clusters = None if clusters is None else clusters[:, order]
    return Themes(counts[:, order], topics[:, order], weights, trials, clusters)


def _tried_folds(corpus: Corpus, folds: np.ndarray) -> list[int]:
    """The folds that a trial leaves out. A small corpus needs every one to test anything."""
    share = min(_UNSEEN_DOCUMENTS / len(corpus), _UNSEEN_ENTRIES / corpus.counts.nnz, 1)
    return [fold for fold in range(int(np.ceil(share * _N_FOLDS))) if (folds == fold).any()]


def fit_themes(corpus: Corpus, n_topics: int, is_trial: bool = False) -> Themes:
    """Collapsed passes from a factorisation, or from the passages' clusters if there are any."""
    passes = Collapsed(corpus, np.full(n_topics, ALPHA))
    clusters = more = None
    if (passages := corpus.passages) is not None and passages.present.any():
        clusters = cluster_passages(corpus, n_topics, restarts=not is_trial)
        more = corpus.lengths.mean() * (passages.matrix() @ clusters_of(passages, clusters))
    state = passes.start(factorised_shares(corpus, n_topics) if more is None else normalised(more))
    limits, work = (_TRIAL_PASSES, _TRIAL_WORK) if is_trial else (_PASSES, _WORK)
    n_passes = np.clip(work / max(state.size, 1), *limits) if more is None else _PASSES_BY_MEANING
    for _ in range(int(n_passes)):
        passes(state, more)
    counts = passes.word_counts(state)
    return Themes(counts, passes.topics(counts), passes.word_weights(counts), [], clusters)


def _folds(corpus: Corpus, n_folds: int) -> np.ndarray:
    """Groups take turns in the order of the sample, which no seed moves."""
    groups = np.arange(len(corpus)) if corpus.groups is None else corpus.groups
    _, first, group_of = np.unique(groups, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[group_of] % n_folds
