"""The paper's estimate of DiscLDA's p(w | y): a harmonic mean over Gibbs draws with Phi fixed."""

import jax
import numpy as np
from scipy import sparse

from topyro.corpus.documents import Corpus
from topyro.corpus.tokens import content_seeds, lay_out_tokens, lockstep_shape, whole_tokens
from topyro.inference import runtime
from topyro.inference.results import PointEstimate
from topyro.kernels.sampling.fixed_topics import harmonic_mean, topics_by_class
from topyro.models.interface import Model

# A constant, so that a document's random numbers follow from its content alone.
_KEY = np.array([0x243F6A88, 0x85A308D3], np.uint32)


def harmonic_mean_evidence(
    model: Model,
    fit: PointEstimate,
    counts: sparse.csr_array,
    n_burn_in: int = 4,
    n_draws: int = 12,
) -> tuple[np.ndarray, np.ndarray]:
    """log p(w | y), documents x C, and the expected counts of z given y, documents x K x C."""
    corpus = whole_tokens(Corpus.without_labels(fit.weigh(counts)))
    shape, seeds = lockstep_shape(model.n_classes), content_seeds(corpus.counts)
    tokens = lay_out_tokens(corpus, shape, runtime.current().n_jobs, seeds)
    class_topics = topics_by_class(fit.topics.T, fit.topic_map(model))
    given = (class_topics, fit.doc_topic_prior, np.int32(n_burn_in), np.int32(n_draws))
    results = runtime.thread_map(lambda slab: harmonic_mean(_KEY, slab, *given), tokens.slabs)
    return jax.tree.map(lambda *values: tokens.gather(values), *results)
