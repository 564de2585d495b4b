"""What the default method minimises, after Hughes et al. (2018).

A document d is read as prediction reads it, but through topics that leave its fold out:

    phi[k, w]  ~ (n[w, k] + beta) exp(shift[w, k])        n counts the other folds' tokens
    x[d, w]    = count[d, w] ** (1 - damping) exp(a rarity[w] + b[w]) kept[d, w]
    theta[d], logits[d] = the E-step on x[d] under phi and alpha, then the head or the evidence

`kept` is dropout: 0 for a hidden word, and 1 / (1 - dropout) for the others. With L the mean of
-log p(y[d] | logits[d]) over a batch, and N the number of labelled documents, the stages minimise

    reading:  L + c C + R / N      over beta, alpha, damping, a, b, the head and the calibration
    T:        L + c C + R / N      over a learned T and the calibration, with phi refitted in turn
    topics:   L' + c W             over shift

C is the mean of -log sum_k theta[d, k] phi[k, w] over the hidden tokens, and R is minus the log
prior. L' is L with the right class set back by a margin. W is the mean over the training tokens of
KL(phi[k] without shift || phi[k]), which is what the shift costs EM's bound on the words.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from topyro.corpus.batches import Batch
from topyro.corpus.counts import damp_values
from topyro.inference.prediction import Prediction, Predictor
from topyro.inference.results import Calibration
from topyro.kernels.arithmetic import log_softmax
from topyro.kernels.priors import RegressedPrior, priors_of
from topyro.kernels.topic_maps import DenseMap
from topyro.kernels.variational import mean_field
from topyro.models.heads.function import HeadFunction
from topyro.models.scorers import Scorer

# The length at which `log_scale` holds, which makes it nearly independent of `length_power`.
PIVOT = 50.0
# Standard deviations of the normal priors. The head's is a share of the size of its start.
WORD_SCALE, HEAD_SCALE = 1.3, 0.3
# Topics move until a document's class wins by this many nats more, as an SVM's margin would ask.
MARGIN = 3.0


class Parameters(NamedTuple):
    """All that gradients move. A stage sets those that it holds fixed to None.

    Attributes:
        log_smoothing: log beta.
        log_prior: log alpha, for each entry of theta.
        damping: Counts above 1 are raised to the power `1 - damping`.
        rarity_weight: a, what a word's rarity adds to its log weight.
        word_offsets: b, each word's own term in its log weight.
        log_scale: The calibration's log scale at `PIVOT` tokens.
        length_power: The calibration's power of the length.
        class_offsets: Added to the logits of a model that has no head to hold intercepts.
        head: The unconstrained values of the head's and the response's sites.
        prevalence: The unconstrained values of the prevalence's sites.
        transform: The logits of each column of a learned T.
        topic_shift: Words x topics, added to the log of the smoothed counts.
    """

    log_smoothing: Any = None
    log_prior: Any = None
    damping: Any = None
    rarity_weight: Any = None
    word_offsets: Any = None
    log_scale: Any = None
    length_power: Any = None
    class_offsets: Any = None
    head: Any = None
    prevalence: Any = None
    transform: Any = None
    topic_shift: Any = None

    def only(self, names: tuple[str, ...]) -> "Parameters":
        """These fields, and None for the others."""
        return Parameters(**{name: getattr(self, name) for name in names})

    def updated(self, free: "Parameters") -> "Parameters":
        """With the fields that `free` has."""
        return Parameters(*(a if b is None else b for a, b in zip(self, free, strict=True)))

    def topic_map(self, otherwise: Any) -> Any:
        """The learned T, in NumPy or JAX, if there is one."""
        if self.transform is None:
            return otherwise
        columns = log_softmax(self.transform.swapaxes(1, 2)).swapaxes(1, 2)
        return DenseMap(columns.__array_namespace__().exp(columns))

    def calibration(self, xp: Any) -> Calibration:
        """In the array library `xp`."""
        scale = xp.exp(self.log_scale) / PIVOT**self.length_power
        return Calibration(scale, self.length_power, self.class_offsets)


@jax.tree_util.register_static
@dataclass(frozen=True)
class Structure:
    """What a step compiles for."""

    scorer: Scorer
    head: HeadFunction | None
    n_steps: int
    prevalence: HeadFunction | None = None


class Problem(NamedTuple):
    """What stays the same in every step of a fit.

    Attributes:
        structure: How the model reads a document.
        topic_map: DiscLDA's T, or None.
        class_prior: p(y).
        rarity: Each word's log inverse document frequency, centred.
        is_word: Padded words x 1, with 0 for the padding.
        head_start: Where the head started. A prior holds it near there.
        scale_precision: The precision of the normal prior on `log_scale`.
        n_documents: N.
    """

    structure: Structure
    topic_map: Any
    class_prior: Any
    rarity: Any
    is_word: Any
    head_start: Any
    scale_precision: Any
    n_documents: Any

    @property
    def head_sizes(self) -> Any:
        """The unit in which each of the head's arrays moves, so that one rate suits any head."""
        return jax.tree.map(lambda start: jnp.maximum(jnp.abs(start).max(), 1), self.head_start)


class Minibatch(NamedTuple):
    """Documents of one fold, and the counts of the others.

    Attributes:
        batch: The documents.
        kept: Dropout's factor for each entry.
        tables: n for every fold, folds x words x topics.
        totals: Its sums over the words.
        fold: The fold of these documents.
    """

    batch: Batch
    kept: Any
    tables: Any
    totals: Any
    fold: Any


def entry_topics(params: Parameters, is_word: Array, data: Minibatch) -> Array:
    """phi for each entry of the batch, rows x width x topics."""
    smoothing, words = jnp.exp(params.log_smoothing), data.batch.words
    if params.topic_shift is None:
        totals = data.totals[data.fold] + smoothing * is_word.sum()
        return (data.tables[data.fold, words] + smoothing) / totals
    shifted = (data.tables[data.fold] + smoothing * is_word) * jnp.exp(params.topic_shift)
    return shifted[words] / shifted.sum(axis=0)


def log_word_weights(params: Parameters, rarity: Any, words: Any) -> Any:
    """a rarity + b, in NumPy or JAX."""
    return params.rarity_weight * rarity[words] + params.word_offsets[words]


def read(params: Parameters, problem: Problem, data: Minibatch) -> tuple[Prediction, Array, Any]:
    """The prediction for a batch, each entry's phi, and the head's constrained values."""
    batch, scorer, head = data.batch, problem.structure.scorer, problem.structure.head
    topics = entry_topics(params, problem.is_word, data)
    weights = jnp.exp(log_word_weights(params, problem.rarity, batch.words))
    counts = damp_values(batch.counts, params.damping) * weights * data.kept
    batch = batch._replace(counts=counts, lengths=batch.sum_rows(counts.sum(axis=-1)))
    prior, sites = jnp.exp(params.log_prior), head.constrain(params.head) if head else {}
    if prevalence := problem.structure.prevalence:
        regressed = RegressedPrior(prior, prevalence.constrain(params.prevalence), prevalence)
        prior = priors_of(regressed, batch.covariates)
    topic_map = params.topic_map(problem.topic_map)
    predictor = Predictor(
        scorer, topic_map, prior, sites, params.calibration(jnp), problem.class_prior
    )
    inferred = scorer.infer(batch, topics, topic_map, prior, problem.structure.n_steps)
    return predictor(inferred, batch.lengths), topics, sites


def reading_loss(
    params: Parameters, problem: Problem, data: Minibatch, word_weight: Array
) -> tuple[Array, Array]:
    """L + c C + R / N, and L."""
    prediction, topics, sites = read(params, problem, data)
    label_loss = _label_loss(problem, sites, prediction.logits, data.batch)
    completion = completion_loss(data, topics, prediction.proportions)
    penalty = _penalty(params, problem, sites) / problem.n_documents
    return label_loss + word_weight * completion + penalty, label_loss


def topic_loss(
    params: Parameters, problem: Problem, data: Minibatch, word_weight: Array
) -> tuple[Array, Array]:
    """L' + c W, and L'."""
    prediction, _, sites = read(params, problem, data)
    response = problem.structure.scorer.response
    logits = response.with_margin(prediction.logits, data.batch.labels, MARGIN)
    label_loss = _label_loss(problem, sites, logits, data.batch)
    cost = word_loss(params, data.tables[data.fold], problem.is_word)
    return label_loss + word_weight * cost, label_loss


def completion_loss(data: Minibatch, topics: Array, proportions: Array) -> Array:
    """C: minus the log likelihood of a token that dropout hid from the proportions."""
    batch = data.batch
    hidden = batch.counts * (data.kept == 0) * batch.weights[batch.owner, None]
    likelihoods = mean_field.normalisers(batch, topics, proportions)
    return -(hidden * jnp.log(likelihoods)).sum() / jnp.maximum(hidden.sum(), 1e-6)


def word_loss(params: Parameters, word_counts: Any, is_word: Any) -> Any:
    """W, in nats a token, with the smoothing counted among the tokens. In NumPy or JAX."""
    xp = word_counts.__array_namespace__()
    counts = word_counts + xp.exp(params.log_smoothing) * is_word
    totals = counts.sum(axis=0)
    growth = (counts * xp.exp(params.topic_shift)).sum(axis=0) / totals
    return ((totals * xp.log(growth)).sum() - (counts * params.topic_shift).sum()) / totals.sum()


def _label_loss(problem: Problem, sites: Any, logits: Array, batch: Batch) -> Array:
    likelihoods = problem.structure.scorer.log_likelihood(sites, logits, batch.labels)
    return -(batch.weights * likelihoods).sum() / batch.weights.sum()


def _penalty(params: Parameters, problem: Problem, sites: Any) -> Array:
    """R."""
    moves = jax.tree.map(
        lambda now, start, size: (now - start) / size,
        params.head,
        problem.head_start,
        problem.head_sizes,
    )
    squares = (
        optax.tree.norm([moves, params.class_offsets], squared=True) / HEAD_SCALE**2
        + ((params.word_offsets / WORD_SCALE) ** 2).sum()
        + problem.scale_precision * params.log_scale**2
    )
    head, prevalence = problem.structure.head, problem.structure.prevalence
    if prevalence:
        squares -= 2 * prevalence.log_prior(prevalence.constrain(params.prevalence))
    return squares / 2 - (head.log_prior(sites) if head else 0)
