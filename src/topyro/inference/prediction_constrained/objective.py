"""What the default method minimises, after Hughes et al. (2018).

A document d is read as prediction reads it, but through topics that leave its fold out:

    phi[k, w]  ~ (n[w, k] + beta) exp(shift[w, k])        n counts the other folds' tokens
    x[d, w]    = count[d, w] ** (1 - damping) exp(a rarity[w] + b[w]) kept[d, w]
    theta[d], logits[d] = the E-step on x[d] under phi and alpha, then the head or the evidence

`kept` is dropout: 0 for a hidden word, and 1 / (1 - dropout) for the others. With L the mean of
-log p(y[d] | logits[d]) over a batch, and N the number of labelled documents, the stages minimise

    reading:  L + c C + R / N      over alpha, damping, a, b, the head and the calibration
    T:        L + c C + R / N      over a learned T and the calibration, with phi refitted in turn
    topics:   L' + c W             over shift

C is the mean of -log sum_k theta[d, k] phi[k, w] over the hidden tokens, and R is minus the log
prior. L' is L with the right class set back by a margin. W is the mean over the training tokens of
KL(phi[k] without shift || phi[k]), which is what the shift costs EM's bound on the words.

Gradients move these values, each unconstrained, in the branches of one `Parameters`:

    proportions  log_prior       log alpha
                 prevalence      the part's own sites, which the start fits and no step moves
    assignment   transform       the logits of each column of a learned T
    emissions    smoothing       beta, which validation chooses and no step moves
                 damping, rarity_weight (a), word_offsets (b), topic_shift
                 and those of `passages`, where the documents have any
    outcome      head            the part's own sites
                 log_scale, length_power, class_offsets    the calibration
"""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import optax
from jax import Array

from topyro.corpus.batches import Batch
from topyro.corpus.counts import damp_values
from topyro.inference.prediction import Prediction, Predictor
from topyro.inference.prediction_constrained import passages
from topyro.inference.results import Calibration
from topyro.kernels.variational import mean_field
from topyro.models.parts.assignment import Assignment
from topyro.models.parts.outcome import EStepInputs, Outcome
from topyro.models.parts.part import Parameters, Params
from topyro.models.parts.proportions import ALPHA, Proportions

# The length at which `log_scale` holds, which makes it nearly independent of `length_power`.
PIVOT = 50.0
# Standard deviations of the normal priors. The head's is a share of the size of its start.
WORD_SCALE, HEAD_SCALE = 1.3, 0.3
# Topics move until a document's class wins by this many nats more, as an SVM's margin would ask.
MARGIN = 3.0


class Problem(NamedTuple):
    """What stays the same in every step of a fit.

    Attributes:
        proportions: The model's part, as are the next two.
        n_steps: The mean-field steps that read a document.
        topic_map: T as the start left it.
        class_prior: p(y).
        rarity: Each word's log inverse document frequency, centred.
        is_word: Padded words x 1, with 0 for the padding.
        shifted: The words that have a row of the shift, which are the commonest.
        shift_rows: Each word's row of the shift, or one past the last.
        head_start: Where the outcome's sites started. A prior holds them near there.
        head_sizes: The unit in which each of those arrays moves, so that one rate suits any head.
        n_documents: N.
        passage_scores: From `passages.FoldReader`, where the documents have passages.
    """

    proportions: Proportions
    assignment: Assignment
    outcome: Outcome
    n_steps: "StaticInt"
    topic_map: Any
    class_prior: Any
    rarity: Any
    is_word: Any
    shifted: Any
    shift_rows: Any
    head_start: Any
    head_sizes: Any
    n_documents: Any
    passage_scores: Any = None


@jax.tree_util.register_static
class StaticInt(int):
    """A number that is compiled in, so that a loop of that length can be differentiated."""


class Topics(NamedTuple):
    """phi before its shift, from the counts outside a fold. Arrays may have a first axis of folds.

    Attributes:
        table: Words x topics.
        shifted: Its rows for the words that are shifted.
        tokens: The topics' counts, with the smoothing among them.
    """

    table: Any
    shifted: Any
    tokens: Any

    @classmethod
    def of(cls, counts: Any, words: Params, problem: Problem) -> Self:
        """From padded counts and the emissions' branch, in NumPy or JAX."""
        counts = counts + words["smoothing"] * problem.is_word
        tokens = counts.sum(axis=-2)
        table = counts * (1 / tokens)[..., None, :]
        return cls(table, table[..., problem.shifted, :], tokens)


class Minibatch(NamedTuple):
    """Documents of one fold, and the topics of every fold.

    Attributes:
        batch: The documents.
        kept: Dropout's factor for each entry.
        topics: With a first axis of folds.
        fold: The fold of these documents.
    """

    batch: Batch
    kept: Any
    topics: Topics
    fold: Any


def entry_topics(words: Params, problem: Problem, data: Minibatch) -> Array:
    """phi for each entry of the batch, rows x width x topics, from the emissions' branch."""
    found = data.topics.table[data.fold, data.batch.words]
    if "topic_shift" not in words:
        return found
    factors, rows = jnp.exp(words["topic_shift"]), problem.shift_rows[data.batch.words]
    sums = 1 + (data.topics.shifted[data.fold] * (factors - 1)).sum(axis=0)
    # The last row serves the words that are not shifted.
    return found * (jnp.pad(factors, ((0, 1), (0, 0)), constant_values=1) * (1 / sums))[rows]


def log_word_weights(words: Params, rarity: Any, entries: Any) -> Any:
    """a rarity + b, in NumPy or JAX."""
    return words["rarity_weight"] * rarity[entries] + words["word_offsets"][entries]


def calibration(outcome: Params, xp: Any) -> Calibration:
    """From the outcome's branch, in the array library `xp`."""
    scale = xp.exp(outcome["log_scale"]) / PIVOT ** outcome["length_power"]
    return Calibration(scale, outcome["length_power"], outcome.get("class_offsets"))


def read(params: Parameters, problem: Problem, data: Minibatch) -> tuple[Prediction, Array, Any]:
    """The prediction for a batch, each entry's phi, and the outcome's constrained sites."""
    batch, words = data.batch, params.emissions
    weights = jnp.exp(log_word_weights(words, problem.rarity, batch.words))
    counts = damp_values(batch.counts, words["damping"]) * weights * data.kept
    batch = batch._replace(counts=counts, lengths=batch.sum_rows(counts.sum(axis=-1)))

    alpha = {ALPHA: jnp.exp(params.proportions["log_prior"])}
    learned = problem.assignment.descended(params.assignment)
    topics = entry_topics(words, problem, data)
    batch, entries = passages.as_entries(batch, topics, words, problem.passage_scores)
    given = EStepInputs(
        entries,
        problem.assignment.topic_map(learned, problem.topic_map),
        problem.proportions.tuned_prior(alpha | params.proportions["prevalence"]),
        int(problem.n_steps),
    )
    outcome, sites = problem.outcome, problem.outcome.constrain(params.outcome["head"])
    predictor = Predictor(outcome, sites, calibration(params.outcome, jnp), problem.class_prior)
    inferred = outcome.infer_batch(batch, given)
    return predictor(inferred, given, batch.lengths, batch.inputs), topics, sites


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
    response = problem.outcome.response
    logits = response.with_margin(prediction.logits, data.batch.labels, MARGIN)
    label_loss = _label_loss(problem, sites, logits, data.batch)
    _, shifted, tokens = data.topics
    cost = word_loss(params.emissions["topic_shift"], shifted[data.fold], tokens[data.fold])
    return label_loss + word_weight * cost, label_loss


def completion_loss(data: Minibatch, topics: Array, proportions: Array) -> Array:
    """C: minus the log likelihood of a token that dropout hid from the proportions."""
    batch = data.batch
    hidden = batch.counts * (data.kept == 0) * batch.weights[batch.owner, None]
    likelihoods = mean_field.normalisers(batch, topics, proportions)
    return -(hidden * jnp.log(likelihoods)).sum() / jnp.maximum(hidden.sum(), 1e-6)


def word_loss(shift: Any, shifted: Any, tokens: Any) -> Any:
    """W, in nats a token, from those fields of `Topics`. In NumPy or JAX."""
    xp = shifted.__array_namespace__()
    growth = (shifted * (xp.exp(shift) - 1)).sum(axis=0)
    return (tokens * (xp.log1p(growth) - (shifted * shift).sum(axis=0))).sum() / tokens.sum()


def _label_loss(problem: Problem, sites: Any, logits: Array, batch: Batch) -> Array:
    likelihoods = problem.outcome.log_likelihood(sites, logits, batch.labels)
    return -(batch.weights * likelihoods).sum() / batch.weights.sum()


def _penalty(params: Parameters, problem: Problem, sites: Any) -> Array:
    """R."""
    outcome = params.outcome
    moves = jax.tree.map(
        lambda now, start, size: (now - start) / size,
        outcome["head"],
        problem.head_start,
        problem.head_sizes,
    )
    squares = (
        optax.tree.norm([moves, outcome.get("class_offsets")], squared=True) / HEAD_SCALE**2
        + ((params.emissions["word_offsets"] / WORD_SCALE) ** 2).sum()
        + problem.outcome.tuning.scale_precision * outcome["log_scale"] ** 2
    )
    return squares / 2 - problem.outcome.log_prior(sites)
