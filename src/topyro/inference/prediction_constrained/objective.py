"""Gradient steps on the label loss, through the label-free E-step that prediction runs.

`Values` is a flat dict, so that each stage can free some of it and hold the rest fixed:

    smoothing, prior     the logs of the two Dirichlet priors
    damping              counts above 1 are raised to the power 1 - damping
    rarity, word         a word's log weight is `rarity` x its rarity + its own `word` term
    scale, length_power  the calibration, pivoted on `PIVOT` tokens
    head                 the head's unconstrained parameters, or DiscLDA's class offsets
    tilt                 words x topics, added to the log of the smoothed counts
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from topyro.corpus.batches import Batch
from topyro.kernels.labels import label_log_likelihood
from topyro.kernels.topic_maps import TopicMap
from topyro.kernels.variational import evidence, mean_field
from topyro.models.heads.function import HeadFunction

Values = dict[str, Any]

PIVOT = 50.0

# Step sizes and prior scales were chosen on validation splits: see inference/defaults_study.py.
_RATES = {
    "smoothing": 0.03,
    "prior": 0.03,
    "damping": 0.01,
    "rarity": 0.03,
    "word": 0.05,
    "scale": 0.01,
    "length_power": 0.01,
    "head": 0.04,
    "tilt": 0.05,
}
_RANGES = {
    "damping": (0.0, 1.0),
    "word": (-5.0, 3.0),
    "rarity": (-2.0, 2.0),
    "smoothing": (-6.0, 1.0),
    "prior": (-5.0, 4.0),
}
# Standard deviations of the priors. The head's is a share of the size of its start.
_WORD_SCALE, _HEAD_SCALE, _CALIBRATION_SCALE = 1.3, 0.3, 0.05
# Topics move until a document's class wins by this many nats more, as an SVM's margin would ask.
_MARGIN = 3.0
_ADAM = optax.scale_by_adam(b2=0.99)


@jax.tree_util.register_static
@dataclass(frozen=True)
class Reader:
    """How a model reads a document: through a head after `n_steps`, or else by its evidence."""

    head: HeadFunction | None
    n_steps: int


class Setting(NamedTuple):
    """What stays the same in every step of a fit.

    Attributes:
        reader: The head, if there is one.
        topic_map: DiscLDA's T, or None.
        log_class_prior: Added to DiscLDA's logits.
        rarity: Each word's log inverse document frequency, centred.
        head_start: Where the head started. A prior holds it near there.
        n_documents: The number of labelled documents.
    """

    reader: Reader
    topic_map: TopicMap | None
    log_class_prior: Any
    rarity: Any
    head_start: Any
    n_documents: Any


def _smoothed_topics(values: Values, word_counts: Array, words: Any) -> Array:
    """The rows `words` of the table of topics, words x topics."""
    smoothing = jnp.exp(values["smoothing"])
    if "tilt" not in values:
        totals = word_counts.sum(axis=0) + smoothing * len(word_counts)
        return (word_counts[words] + smoothing) / totals
    tilted = (word_counts + smoothing) * jnp.exp(values["tilt"])
    return tilted[words] / tilted.sum(axis=0)


def read(
    values: Values, setting: Setting, word_counts: Array, batch: Batch, kept: Array
) -> tuple[Array, Array, Array]:
    """Logits and proportions as `inference.prediction` finds them, and each entry's topics."""
    entry_topics = _smoothed_topics(values, word_counts, batch.words)
    batch = _weighed(values, setting, batch, kept)
    prior, head = jnp.exp(values["prior"]), setting.reader.head
    scale = jnp.exp(values["scale"]) * ((1 + batch.lengths) / PIVOT) ** values["length_power"]
    if head is not None:
        count = partial(mean_field.count_topics, batch, entry_topics)
        state = mean_field.coordinate_ascent(count, prior, batch.lengths, setting.reader.n_steps)
        assignment = mean_field.mean_assignment(state.topic_counts)
        logits = scale[:, None] * head(head.constrain(values["head"]), assignment)
        return logits, mean_field.mean_assignment(prior + state.topic_counts), entry_topics
    assert setting.topic_map is not None
    start = evidence.no_evidence(batch, setting.topic_map)
    scores, counts = evidence.left_to_right(batch, entry_topics, setting.topic_map, prior, start)
    scores -= scores.mean(axis=-1, keepdims=True)
    logits = scale[:, None] * scores + setting.log_class_prior + values["head"]["offsets"]
    shares = (prior[:, None] + counts) * jax.nn.softmax(logits)[:, None]
    return logits, mean_field.mean_assignment(setting.topic_map.to_topics(shares)), entry_topics


def _completion_loss(batch: Batch, entry_topics: Array, proportions: Array, kept: Array) -> Array:
    """Minus the log likelihood of a token that dropout hid from the proportions."""
    hidden = batch.counts * (kept == 0) * batch.weights[batch.owner, None]
    likelihoods = mean_field.normalisers(batch, entry_topics, proportions)
    return -(hidden * jnp.log(likelihoods)).sum() / jnp.maximum(hidden.sum(), 1e-6)


def _weighed(values: Values, setting: Setting, batch: Batch, kept: Array) -> Batch:
    """As `Fit.weigh`, but differentiable, and with only the entries that are `kept`."""
    damped = jnp.where(
        batch.counts > 1, jnp.maximum(batch.counts, 1) ** (1 - values["damping"]), batch.counts
    )
    log_weights = values["rarity"] * setting.rarity[batch.words] + values["word"][batch.words]
    counts = damped * jnp.exp(log_weights) * kept
    return batch._replace(counts=counts, lengths=batch.sum_rows(counts.sum(axis=-1)))


def _sizes(setting: Setting) -> Any:
    """The unit in which each of the head's arrays moves, so that one rate suits any head."""
    return jax.tree.map(lambda start: jnp.maximum(jnp.abs(start).max(), 1), setting.head_start)


def _penalty(values: Values, setting: Setting) -> Array:
    """Minus the log prior, for each document."""
    moves = jax.tree.map(
        lambda now, start, size: (now - start) / (_HEAD_SCALE * size),
        values["head"],
        setting.head_start,
        _sizes(setting),
    )
    squares = [moves, values["word"] / _WORD_SCALE]
    if setting.reader.head is not None:
        squares.append(values["scale"] / _CALIBRATION_SCALE)
    penalty = optax.tree.norm(squares, squared=True) / 2
    if (head := setting.reader.head) is not None:
        penalty -= head.log_prior(head.constrain(values["head"]))
    return penalty / setting.n_documents


@jax.jit
def word_loss(values: Values, word_counts: Array) -> Array:
    """What the tilt costs each token in EM's bound on the word likelihood, smoothing included."""
    counts = word_counts + jnp.exp(values["smoothing"])
    totals = counts.sum(axis=0)
    growth = (counts * jnp.exp(values["tilt"])).sum(axis=0) / totals
    return ((totals * jnp.log(growth)).sum() - (counts * values["tilt"]).sum()) / totals.sum()


@jax.jit
def start_optimiser(free: Values) -> optax.OptState:
    """Adam's state for the values that a stage moves."""
    return _ADAM.init(free)


@partial(jax.jit, donate_argnums=(0, 1))
def step(
    free: Values,
    optimiser: Any,
    fixed: Values,
    setting: Setting,
    word_counts: Array,
    batch: Batch,
    kept: Array,
    pace: Array,
    word_weight: Array,
) -> tuple[Values, Any, Array]:
    """One step of Adam on `free`. `word_counts` leave out the documents of `batch`.

    `word_weight` is what the log likelihood of one token weighs against that of one label.
    """

    def loss(free: Values) -> tuple[Array, Array]:
        values = fixed | free
        logits, proportions, entry_topics = read(values, setting, word_counts, batch, kept)
        if "tilt" in free:
            logits -= _MARGIN * jax.nn.one_hot(batch.labels, logits.shape[-1])
        likelihoods = label_log_likelihood(logits, batch.labels)
        label_loss = -(batch.weights * likelihoods).sum() / batch.weights.sum()
        if "tilt" in free:
            return label_loss + word_weight * word_loss(values, word_counts), label_loss
        completion = _completion_loss(batch, entry_topics, proportions, kept)
        return label_loss + word_weight * completion + _penalty(values, setting), label_loss

    gradient, label_loss = jax.grad(loss, has_aux=True)(free)
    moves, optimiser = _ADAM.update(gradient, optimiser)
    if "head" in free:
        moves["head"] = jax.tree.map(jnp.multiply, moves["head"], _sizes(setting))
    if "tilt" in free:
        # Adam alone would move a word seen twice as fast as one seen in every batch.
        spread = jnp.sqrt(optimiser.nu["tilt"])
        moves["tilt"] *= spread / (spread + jnp.sqrt(optimiser.nu["tilt"].mean()) + 1e-30)
    for name, move in moves.items():
        free[name] = optax.tree.add_scale(free[name], -pace * _RATES[name], move)
        if name in _RANGES:
            free[name] = jnp.clip(free[name], *_RANGES[name])
    return free, optimiser, label_loss
