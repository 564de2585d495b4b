"""What each draw of a posterior says about the labels of documents."""

from dataclasses import replace

import numpy as np

from topyro.corpus.documents import Corpus
from topyro.corpus.limits import check_size
from topyro.inference import runtime
from topyro.inference.prediction import predict
from topyro.inference.results import Calibration, Fit, Posterior
from topyro.models.model import Model

# Under a sparse prior, a draw can give a rare word probability 0 in every topic.
_LEAST_PROBABILITY = 1e-20

# An empty document, or one whose label is certain, scores the same in every draw, and ArviZ's LOO
# cannot fit a tail to equal values. Noise below the rounding of the scores breaks the ties.
DITHER = 1e-6


def score_labels(
    model: Model, fit: Fit, posterior: Posterior, corpus: Corpus, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """log p(y | w, draw) and a label drawn from p(. | w, draw), chains x draws x documents.

    Each label counts once and is not calibrated, and a document's own variables are inferred
    without it. Every document of `corpus` must have a label.
    """
    n_chains, n_draws = next(iter(posterior.draws.values())).shape[:2]
    shape = (n_chains, n_draws, len(corpus))
    check_size("The labels' log-likelihood", shape, "Pass thin=, or fewer documents.", copies=3)
    log_likelihood, replicated = np.empty(shape), np.empty(shape, np.int32)
    # The harmonic mean would run a sampler for each draw, and add its noise to the weights.
    simpler = model.simplified()

    def score(index: tuple[int, ...]) -> None:
        at_draw = fit_at(fit, posterior, index)
        log_classes = predict(
            simpler, at_draw, corpus.counts, None, corpus.inputs
        ).log_probabilities
        rng = np.random.default_rng([seed, *index])
        dither = DITHER * rng.random(len(corpus))
        log_likelihood[index] = log_classes[np.arange(len(corpus)), corpus.labels] - dither
        replicated[index] = (log_classes + rng.gumbel(size=log_classes.shape)).argmax(axis=1)

    runtime.thread_map(score, np.ndindex(n_chains, n_draws))
    return log_likelihood, replicated


def fit_at(fit: Fit, posterior: Posterior, index: tuple[int, ...]) -> Fit:
    """`fit` without calibration, at one draw. What has no draws keeps its point estimate."""
    draw = {name: values[index] for name, values in posterior.draws.items()}
    return replace(
        fit,
        topics=_whole_topics(fit, posterior, draw["topics"]) if "topics" in draw else fit.topics,
        doc_topic_prior=draw.get("doc_topic_prior", fit.doc_topic_prior),
        transform=draw.get("transform", fit.transform),
        head_params={site: draw.get(site, value) for site, value in fit.head_params.items()},
        calibration=Calibration(),
    )


def _whole_topics(fit: Fit, posterior: Posterior, drawn: np.ndarray) -> np.ndarray:
    """The other words share what the drawn ones leave, in the ratios of the point estimate."""
    topics = fit.topics.astype(np.float64)
    topics[:, posterior.words] = 0
    left, estimated = 1 - drawn.sum(axis=1, dtype=np.float64), topics.sum(axis=1)
    topics *= (left / np.maximum(estimated, _LEAST_PROBABILITY))[:, None]
    topics[:, posterior.words] = drawn
    return np.maximum(topics, _LEAST_PROBABILITY)
