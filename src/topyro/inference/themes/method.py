"""Plain LDA by collapsed passes over its content words."""

from dataclasses import dataclass, replace

import numpy as np
from jax import Array

from topyro.corpus.documents import Corpus
from topyro.inference.method import Method
from topyro.inference.prediction import infer
from topyro.inference.results import Fit
from topyro.inference.runtime.loop import iterate
from topyro.inference.runtime.workers import Threads
from topyro.inference.starts import starting_counts
from topyro.inference.themes.collapsed import MOST_CELLS, Collapsed
from topyro.inference.themes.counting import count_words, normalised, read_shares
from topyro.inference.themes.meaning import passage_passes
from topyro.inference.themes.sample import Sample
from topyro.inference.themes.together import fit_together
from topyro.models.model import Model
from topyro.models.options import check_whole
from topyro.models.parts.part import Limit, Operation
from topyro.models.parts.proportions import Counted

# With so many documents that they need a sample, plain EM does as well from there on.
_PASSES_OVER_ALL = 4
_PREVALENCE_UPDATES, _CONTENT_UPDATES = 15, 4


@dataclass(frozen=True, kw_only=True)
class CollapsedVB(Method):
    """Collapsed variational Bayes in which content words shape the topics. The default of `LDA`.

    Each word is assigned by what all other words say, which suits short texts, and counts by what
    it tells of the topics. Function words, numbers and phrases then follow their documents. The
    passes start from a factorisation, so no seed moves the result. On a large corpus they see a
    sample, and a few passes of EM over every document follow. Under `LogisticNormal` the themes
    only start EM on the content words, which fits the topics and their covariance together.

    Attributes:
        n_passes: The passes over the documents.
    """

    operation = Operation.MAXIMISE

    n_passes: int = 30

    def __post_init__(self) -> None:
        check_whole("n_passes", self.n_passes)

    @property
    def starts_from_themes(self) -> bool:
        return True

    def _limit(self, model: Model) -> Limit | None:
        if model.n_classes:
            return Limit("a target", "as its passes read words alone", (self.operation,))
        return super()._limit(model)

    def fit(self, key: Array, model: Model, corpus: Corpus) -> Fit:
        """Fit `model` to `corpus`."""
        self.check(model)
        if not model.proportions.shapes_topics:
            return self._passes(model, corpus)
        pooled, start, history = model.changed(content_factor=None), model.topic_prior.start, []
        if start is None:
            first = self._passes(pooled.changed(prevalence=None, n_covariates=0), corpus)
            start, history = first.word_counts, first.history
        fit = fit_together(key, pooled, corpus, start)
        return _with_content(model, replace(fit, history=history + fit.history), corpus)

    def _passes(self, model: Model, corpus: Corpus) -> Fit:
        sample = Sample.of(corpus, Threads(), MOST_CELLS / model.n_topics, corpus.passages)
        every = np.ones((1, model.n_topics), bool)
        prior, damped = model.emissions.concentration, sample.corpus.damped(sample.damping)
        passes = Collapsed(damped, model.document_prior, prior[sample.columns])
        start = starting_counts(np.random.default_rng(0), "nmf", model, corpus, every, Threads())
        start = start[sample.columns]
        shares = read_shares(damped, passes.topics(start), passes.word_weights(start))
        meaning = passage_passes(model, corpus, damped)

        def one_pass(both: tuple, number: int) -> tuple[tuple, dict[str, float]]:
            state, of_passages = both
            objective = passes(state, meaning.topic_counts(of_passages))
            of_passages = meaning.step(of_passages, lambda: passes.topic_counts(state), number)
            return (state, of_passages), {"objective": objective}

        (state, of_passages), history, _ = iterate(
            one_pass,
            (passes.start(shares), meaning.start(shares)),
            max_iter=self.n_passes,
            stage="collapsed passes",
            share=0.5,
        )
        found, whole = passes.word_counts(state), corpus.damped(sample.damping)
        for left in reversed(range(_PASSES_OVER_ALL if sample.is_partial else 1)):
            read = found
            topics, weights = map(sample.widened, (passes.topics(read), passes.word_weights(read)))
            shares = meaning.shares(of_passages, corpus, read_shares(whole, topics, weights))
            counts = count_words(whole if left else corpus, shares, topics)
            found = counts[sample.columns]
        fit = Fit(
            topics=((counts + prior) / (counts + prior).sum(axis=0, dtype=float)).T,
            doc_topic_prior=model.document_prior,
            damping=sample.damping,
            word_weights=weights,
            class_topics=counts.sum(axis=0, keepdims=True, dtype=float),
            history=history,
            passage_params=meaning.values(of_passages),
        )
        fit = _with_content(model, _with_prevalence(model, fit, corpus), corpus)
        if fit.content_params is None:
            return fit
        # A word may tell the topics apart within each level, and not over all of them.
        tables = model.emissions.likelihoods(fit.params.emissions)
        *levels, pooled = tables.reshape(-1, model.n_words, model.n_topics)[:, sample.columns]
        within = [passes.word_weights(read * level / pooled) for level in levels]
        return replace(fit, word_weights=sample.widened(np.mean(within, axis=0)))


def _with_content(model: Model, fit: Fit, corpus: Corpus) -> Fit:
    """The sites of the words, if they have any, given the topics."""
    part = model.emissions
    for _ in range(_CONTENT_UPDATES if part.shapes else 0):
        shares = normalised(infer(model, fit, corpus.counts, inputs=corpus.inputs).topic_counts)
        table = part.tabled(fit.params.emissions)["topics"]
        words, by_level = part.folded(count_words(part.entries(corpus), shares, table))
        # These counts differ a little from the passes', and that is no level's own wording.
        pooled = fit.params.emissions | part.maximise(words)[0]
        fit = replace(fit, content_params=part.maximise_sites(pooled, by_level)[0])
    return fit


def _with_prevalence(model: Model, fit: Fit, corpus: Corpus) -> Fit:
    """The sites of the proportions, if they have any, given the topics."""
    part = model.proportions
    sites, weights = part.near_zero(np.random.default_rng(0)), corpus.weights * (corpus.lengths > 0)
    for _ in range(_PREVALENCE_UPDATES if sites else 0):
        fit = replace(fit, prevalence_params=sites)
        found = infer(model, fit, corpus.counts, inputs=corpus.inputs).topic_counts
        moved = part.maximise(
            fit.params.proportions, Counted(found, corpus.labels, weights, corpus.inputs)
        )
        sites = {name: moved[name] for name in sites}
    return replace(fit, prevalence_params=sites or None)
