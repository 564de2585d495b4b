"""How many topics a fit has, and where they start."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from topyro.corpus.documents import Corpus
from topyro.inference.defaults import choose_n_topics, room_for_classes
from topyro.inference.method import Method, Split
from topyro.inference.runtime.workers import Workers, check_agreement, gathered
from topyro.inference.themes.counting import count_words, read_shares
from topyro.inference.themes.meaning import first_means, leading, meaning_adds, shares_by_meaning
from topyro.inference.themes.sample import Sample
from topyro.inference.themes.search import Themes, choose_themes, find_themes
from topyro.inference.themes.splitting import Pieces, choose_pieces, wording_evidence
from topyro.inference.themes.support import Trial
from topyro.models.model import Model

_ENTRIES = 200_000
# The most themes: from the first for a small sample, to the second for a full one.
_MOST = 40, 64
_MOST_TO_TEST_WORDING = 20_000


class Start(NamedTuple):
    """What to fit, the trials that its topics can be held against, and what was chosen."""

    model: Model
    split: Split
    trials: list[Trial]
    chosen: dict[str, Any]


def find_start(method: Method, model: Model, split: Split) -> Start:
    """`model` with its number of topics if that was open, and with a start if `method` takes it."""
    is_open, known, workers = "n_components" in model.tunable, model.topic_prior, split.workers
    takes_start = method.starts_from_themes and known.start is None and not known.n_seeded
    if model.assignment.fixes_topics or not (is_open or method.starts_from_themes):
        return Start(model, split, [], {})
    check_agreement(workers, model)
    corpus = split.corpus
    sample = Sample.of(corpus, workers, _ENTRIES, leading(model, corpus))
    if not len(sample.corpus):
        return Start(model, split, [], {})
    if is_open:
        most = np.interp(sample.corpus.counts.nnz, (0.4 * _ENTRIES, _ENTRIES), _MOST)
        themes, how = choose_themes(sample, int(most))
    else:
        themes, how = find_themes(sample, model.n_topics), ""
    themes = themes.widened(sample)
    if not (is_open or takes_start):
        return Start(model, split, themes.trials, {})

    shares = read_shares(corpus.damped(sample.damping), themes.topics, themes.word_weights)
    shares = shares_by_meaning(corpus, themes.clusters, shares)
    pieces = _pieces(corpus, shares, themes, workers, None if is_open else model.n_topics)
    n_topics = shares.shape[1] if pieces is None else len(pieces.themes)
    if pieces is not None:
        how += f"; the classes word them differently, which makes {n_topics}"
    if takes_start:
        counts, allowed = _first_counts(corpus, shares, themes, pieces)
        counts = workers.first(workers.total(counts))
        means = first_means(model, corpus, themes.clusters, shares, pieces)
        known = replace(known, start=counts, allowed=allowed, means=means)
        split = replace(split, start_is_fitted=pieces is None)
    elif pieces is not None:
        # The method will give each class topics of its own.
        n_topics = max(n_topics, room_for_classes(model.n_classes))
    if is_open:
        n_topics += known.n_seeded
        known = known.resized(n_topics)
    changed = model.changed(n_topics=n_topics, topic_prior=known)
    return Start(changed, split, themes.trials, {"n_components_chosen": how} if is_open else {})


def _pieces(
    corpus: Corpus, shares: np.ndarray, themes: Themes, workers: Workers, n_topics: int | None
) -> Pieces | None:
    """None where the themes serve every class as they are."""
    if not corpus.n_classes or (n_topics or np.inf) < corpus.n_classes:
        return None
    usable = np.flatnonzero(corpus.labelled & (corpus.lengths > 0))
    if corpus.groups is not None:
        # A duplicate would predict its twin by any word at all.
        usable = usable[np.unique(corpus.groups[usable], return_index=True)[1]]
    usable = usable[:: -(-len(usable) // _MOST_TO_TEST_WORDING) or 1]
    tested = gathered(workers, corpus.take(usable))
    evidence = wording_evidence(tested, workers.joined(shares[usable]), themes.topics)
    if evidence is None and meaning_adds(tested, shares[usable]):
        evidence = np.full(shares.shape[1], np.inf)
    if evidence is None:
        return None
    tokens = workers.total(corpus.sum_by_class(shares * corpus.lengths[:, None]))
    most = max(choose_n_topics(tokens.sum(), corpus.n_classes), sum(tokens.shape) + 1)
    return choose_pieces(tokens, evidence, n_topics or most, exactly=n_topics is not None)


def _first_counts(
    corpus: Corpus, shares: np.ndarray, themes: Themes, pieces: Pieces | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """The counts of every word, words x topics, and the topics that each class may use."""
    if pieces is None:
        every = np.ones((corpus.n_classes, shares.shape[1]), bool) if corpus.n_classes else None
        return count_words(corpus, shares, themes.topics), every
    members = corpus.kind.membership(corpus.labels, corpus.n_classes).T
    topics = pieces.topics(themes.topics, themes.word_weights)
    counts = count_words(corpus, pieces.shares(shares, members), topics)
    return counts, pieces.allowed(corpus.n_classes)
