"""From themes to topics that are fitted together with the proportions' own sites.

Under a fixed Dirichlet, two topics that go together trade words, which hides their link. EM under
the model's own prior gives those back. It reads the content words alone, as the passes do.
"""

from dataclasses import replace

import numpy as np
from jax import Array
from scipy import sparse

from topyro.corpus.documents import Corpus
from topyro.corpus.passages import with_passages
from topyro.inference.prediction import infer
from topyro.inference.results import Fit
from topyro.inference.themes.collapsed import Collapsed
from topyro.inference.themes.counting import count_words, normalised
from topyro.inference.variational_em.method import VariationalEM
from topyro.models.model import Model

# Between these numbers of content words in a document, the passes' weights fade to equal ones.
# Common words would swamp the theme of a short text. In a long one, weights only cost perplexity.
_SHORT, _LONG = 10, 60
# Traded words go back slowly, and move the objective little as they do.
_EM = VariationalEM(tol=4e-5)


def fit_together(key: Array, model: Model, corpus: Corpus, start: np.ndarray) -> Fit:
    """EM from `start`, words x topics. The other words then follow their documents."""
    weights = _word_weights(model, corpus, start)
    read = sparse.csr_array(corpus.counts * weights)
    read.eliminate_zeros()
    read = with_passages(read, corpus.passages)
    known = replace(model.topic_prior, start=start * weights[:, None])
    fit = _EM.fit(key, model.changed(topic_prior=known), replace(corpus, counts=read))
    shares = normalised(infer(model, fit, read, inputs=corpus.inputs).topic_counts)
    found = count_words(corpus, shares, fit.topics.T * (weights[:, None] > 0))
    table = found + model.emissions.concentration
    return replace(
        fit,
        topics=(table / table.sum(axis=0, dtype=float)).T,
        word_weights=weights,
        class_topics=found.sum(axis=0, keepdims=True, dtype=float),
    )


def _word_weights(model: Model, corpus: Corpus, start: np.ndarray) -> np.ndarray:
    """How much each word counts. The mean over the tokens of content words is 1."""
    is_content = np.ones(corpus.n_words) if corpus.topicality is None else corpus.topicality > 0
    lengths = corpus.counts @ is_content
    sizes = corpus.weights * (lengths > 0)
    typical = np.exp(sizes @ np.log(lengths.clip(1)) / max(sizes.sum(), 1e-30))
    power = np.interp(typical, (_SHORT, _LONG), (1, 0))
    weights = is_content * Collapsed(corpus, model.document_prior).word_weights(start) ** power
    tokens = corpus.weights @ corpus.counts
    return (weights * (tokens @ is_content) / max(tokens @ weights, 1e-30)).astype(np.float32)
