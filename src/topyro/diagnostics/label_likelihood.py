"""What each draw of a posterior says about the labels of documents."""

from dataclasses import replace
from typing import Any

import jax
import numpy as np
from numpyro import handlers

from topyro.corpus.documents import Corpus
from topyro.corpus.limits import check_size
from topyro.inference import runtime
from topyro.inference.prediction import predict
from topyro.inference.results import Calibration, Fit, Posterior
from topyro.kernels.sampling.draws import draw_key
from topyro.models.model import Model
from topyro.models.parts.part import Params, exclusive
from topyro.models.responses import Categorical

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
    cure, cells = "Pass thin=, or fewer documents.", (*shape[:2], corpus.labels.size)
    check_size("The labels' log-likelihood", cells, cure, copies=3)
    log_likelihood = np.empty(shape)
    replicated = np.empty((*shape, *corpus.labels.shape[1:]), corpus.labels.dtype)
    # The harmonic mean would run a sampler for each draw, and add its noise to the weights.
    simpler = model.simplified()

    def score(index: tuple[int, ...]) -> None:
        at_draw = fit_at(fit, posterior, index)
        logits = predict(simpler, at_draw, corpus.counts, None, corpus.inputs).logits
        rng = np.random.default_rng([seed, *index])
        dither = DITHER * rng.random(len(corpus))
        if isinstance(model.outcome.response, Categorical):
            logs = model.outcome.response.log_probabilities(logits)
            found = logs[np.arange(len(corpus)), corpus.labels]
            replicated[index] = (logs + rng.gumbel(size=logs.shape)).argmax(axis=1)
        else:
            given = at_draw.head_params, logits.astype(np.float32), corpus.labels
            found, replicated[index] = _under_response(model.outcome, draw_key(rng), *given)
        log_likelihood[index] = np.asarray(found, float) - dither

    runtime.thread_map(score, np.ndindex(n_chains, n_draws))
    return log_likelihood, replicated


@jax.jit
@exclusive
def _under_response(outcome: Any, key: Any, params: Params, logits: Any, targets: Any) -> tuple:
    distribution = handlers.block(handlers.substitute(outcome.response, params))(logits)
    drawn = distribution.sample(jax.random.wrap_key_data(key))
    return outcome.log_likelihood(params, logits, targets), drawn.reshape(targets.shape)


def fit_at(fit: Fit, posterior: Posterior, index: tuple[int, ...]) -> Fit:
    """`fit` without calibration, at one draw. What has no draws keeps its point estimate."""
    draw = {name: values[index] for name, values in posterior.draws.items()}

    def drawn(params: Any) -> Any:
        return params and {site: draw.get(site, value) for site, value in params.items()}

    for site in draw.keys() & (fit.content_params or {}):
        kept, draw[site] = draw[site], fit.params.emissions[site].copy()
        draw[site][..., posterior.words] = kept
    return replace(
        fit,
        topics=_whole_topics(fit, posterior, draw["topics"]) if "topics" in draw else fit.topics,
        doc_topic_prior=draw.get("doc_topic_prior", fit.doc_topic_prior),
        transform=draw.get("transform", fit.transform),
        head_params=drawn(fit.head_params),
        prevalence_params=drawn(fit.prevalence_params),
        passage_params=drawn(fit.passage_params),
        content_params=drawn(fit.content_params),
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
