"""How many topics a fit has, and where they start."""

from dataclasses import replace
from typing import Any

import numpy as np

from topyro.corpus.documents import Corpus
from topyro.inference.defaults import choose_n_topics, room_for_classes
from topyro.inference.method import Method
from topyro.inference.results import Fit
from topyro.inference.runtime.workers import Workers, check_agreement, gathered
from topyro.inference.themes.collapsed import MOST_CELLS
from topyro.inference.themes.counting import count_words, read_shares
from topyro.inference.themes.meaning import first_means, leading, meaning_adds, shares_by_meaning
from topyro.inference.themes.sample import Sample
from topyro.inference.themes.search import Themes, choose_themes, find_themes
from topyro.inference.themes.splitting import LEAST_Z, Pieces, choose_pieces, wording_evidence
from topyro.inference.themes.support import Trial
from topyro.models.model import Model

_ENTRIES = 200_000
# The most themes: from the first for a small sample, to the second for a full one.
_MOST = 40, 64
_MOST_TO_TEST_WORDING = 20_000
_SHARPENING_PASSES = 6


class ThemeSearch:
    """The themes of some texts, and the starts that they give.

    Words give themes without any target. Passages may be steered by the targets of `first`.

    Attributes:
        trials: What a fit's topics can be held against. There are none where nothing was searched.
    """

    def __init__(
        self, method: Method, model: Model, corpus: Corpus, first: np.ndarray, workers: Workers
    ) -> None:
        self._model, self._corpus, self._workers = model, corpus, workers
        self._is_open, known = "n_components" in model.tunable, model.topic_prior
        self._takes_start = method.starts_from_themes and known.start is None and not known.n_seeded
        self._themes: Themes | None = None
        self._pieces: Pieces | None = None
        self.trials: list[Trial] = []
        if model.assignment.fixes_topics or not (self._is_open or method.starts_from_themes):
            return
        check_agreement(workers, model)
        size = _ENTRIES if self._is_open else min(_ENTRIES, MOST_CELLS / model.n_topics)
        sample = Sample.of(corpus.hiding(~first), workers, size, leading(model, corpus, workers))
        if not len(sample.corpus):
            return
        if self._is_open:
            most = np.interp(sample.corpus.counts.nnz, (0.4 * _ENTRIES, _ENTRIES), _MOST)
            themes, self._how = choose_themes(sample, int(most))
        else:
            themes, self._how = find_themes(sample, model.n_topics), ""
        themes, self._damping = themes.widened(sample), sample.damping
        self.trials = themes.trials
        if self._is_open or self._takes_start:
            self._themes, damped = themes, corpus.damped(sample.damping)
            shares = read_shares(damped, themes.topics, themes.word_weights)
            self._shares = shares_by_meaning(corpus, themes.clusters, shares)

    def choose(self, rows: np.ndarray) -> None:
        """Settle which themes are split, and so the number of topics, by the targets of `rows`."""
        corpus, total = self._corpus, self._workers.total
        if (evidence := self.wording(rows)) is None:
            return
        known, n_themes = corpus.take(rows), self._shares.shape[1]
        tokens = total(known.sum_by_class(self._shares[rows] * known.lengths[:, None]))
        most = choose_n_topics(total(corpus.n_tokens), corpus.n_classes)
        most = max(most, _MOST[0], sum(tokens.shape) + 1) if self._is_open else n_themes
        self._pieces = choose_pieces(tokens, evidence, most, exactly=not self._is_open)

    def model(self, rows: np.ndarray) -> Model:
        """The model with its number of topics, and if `gives_start`, their counts in `rows`."""
        model, themes, pieces, workers = self._model, self._themes, self._pieces, self._workers
        if themes is None:
            return model
        corpus, shares, known = self._corpus, self._shares, model.topic_prior
        n_topics = len(pieces.themes) if pieces else shares.shape[1]
        if not self.gives_start:
            # The method will give each class topics of its own.
            room = room_for_classes(model.n_classes) if pieces else 0
            n_topics = max(n_topics, room) + known.n_seeded
            return model.changed(n_topics=n_topics, topic_prior=known.resized(n_topics))
        if pieces:
            corpus, shares = corpus.take(rows), shares[rows]
        counts, allowed = _first_counts(corpus, shares, themes, pieces)
        counts = workers.first(workers.total(counts))
        means = first_means(model, corpus, themes.clusters, shares, pieces, workers)
        known = replace(known, start=counts, allowed=allowed, means=means)
        return model.changed(n_topics=n_topics, topic_prior=known)

    def sharpened(self) -> np.ndarray | None:
        """The counts to measure whole themes by, words x topics.

        Collapsed passes blur the topics of short texts, and shares read through blurred topics
        differ too much. A few passes of plain EM take most of that back.
        """
        if (themes := self._themes) is None or not self.is_whole:
            return None
        corpus, total = self._corpus, self._workers.total
        damped, topics, shares = corpus.damped(self._damping), themes.topics, self._shares
        # Words alone would pull apart what passages have put together.
        for _ in range(_SHARPENING_PASSES if themes.clusters is None else 0):
            counts = total(count_words(damped, shares, topics)) * topics.any(axis=1, keepdims=True)
            topics = counts / counts.sum(axis=0).clip(1e-30)
            shares = read_shares(damped, topics, themes.word_weights)
        return total(count_words(corpus, shares, topics))

    def as_fit(self, fit: Fit, word_counts: np.ndarray, texts: np.ndarray) -> Fit:
        """`fit` with those topics and the themes' weights of words, which no target shaped."""
        assert self._themes is not None
        sizes = word_counts.sum(axis=0, keepdims=True, dtype=float)
        return replace(
            fit,
            topics=(word_counts / sizes.clip(1e-30)).T,
            class_topics=sizes,
            damping=self._damping,
            word_weights=self._themes.word_weights,
            texts=texts,
        )

    @property
    def gives_start(self) -> bool:
        """Whether the topics start from the themes."""
        return self._takes_start and self._themes is not None

    @property
    def is_whole(self) -> bool:
        """Whether the topics start as the themes themselves, which every text gave."""
        return self.gives_start and self._pieces is None

    @property
    def from_themes(self) -> np.ndarray | bool:
        """Whether each topic is a theme or a piece of one."""
        return self._pieces.themes >= 0 if self._pieces and self.gives_start else True

    @property
    def chosen(self) -> dict[str, Any]:
        """What `settings_` says of the number."""
        if self._themes is None or not self._is_open:
            return {}
        split = ["they are split where the classes word them differently"] if self._pieces else []
        return {"n_components_chosen": "; ".join([self._how, *split])}

    def wording(self, rows: np.ndarray, least_z: float = LEAST_Z) -> np.ndarray | None:
        """`wording_evidence` in `rows`. None means that the themes serve every class whole."""
        corpus, workers = self._corpus, self._workers
        too_few = not self._is_open and self._model.n_topics < corpus.n_classes
        if self._themes is None or not corpus.n_classes or too_few:
            return None
        usable = np.flatnonzero(rows & corpus.labelled & (corpus.lengths > 0))
        if corpus.groups is not None:
            # A duplicate would predict its twin by any word at all.
            usable = usable[np.unique(corpus.groups[usable], return_index=True)[1]]
        usable = usable[:: -(-len(usable) // _MOST_TO_TEST_WORDING) or 1]
        tested = gathered(workers, corpus.take(usable))
        shares = workers.joined(self._shares[usable])
        evidence = wording_evidence(tested, shares, self._themes.topics, least_z)
        if evidence is None and meaning_adds(tested, shares):
            return np.full(shares.shape[1], np.inf)
        return evidence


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
