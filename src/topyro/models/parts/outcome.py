"""How topics give the target: not at all, or by Bayes' rule. `head_outcome` has the third way.

Prediction runs these steps, and the default method differentiates them. So `scores`, `logits` and
`proportions` work in NumPy and in JAX alike.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple

import jax
import numpy as np
from jax import Array

from topyro.corpus.batches import Batch
from topyro.corpus.documents import Corpus, Inputs
from topyro.corpus.tiles import Slab, tile_corpus
from topyro.corpus.tokens import content_seeds, lay_out_tokens, lockstep_shape, whole_tokens
from topyro.kernels.arithmetic import log_softmax
from topyro.kernels.labels import HeadLabels, label_log_likelihood
from topyro.kernels.sampling.fixed_topics import harmonic_mean, topics_by_class
from topyro.kernels.topic_maps import TopicMap
from topyro.kernels.variational import e_step, evidence, mean_field
from topyro.kernels.variational.mean_field import mean_assignment
from topyro.models.parts.part import (
    Assigned,
    Drawn,
    Limit,
    Operation,
    Params,
    Part,
    Total,
    one_process,
)
from topyro.models.parts.proportions import Counted
from topyro.models.responses import Categorical, Response

# A constant, so that a document's random numbers follow from its content alone.
_HARMONIC_KEY = np.array([0x243F6A88, 0x85A308D3], np.uint32)
_M_STEP_ITERATIONS, _START_ITERATIONS = 10, 5


class Inferred(NamedTuple):
    """What the words say of each document.

    Attributes:
        topic_counts: Expected tokens, documents x len(theta); under T, given each class in turn.
        evidence: log p(w | y), documents x classes, where the words depend on the class.
    """

    topic_counts: Any
    evidence: Any = None


class EStepInputs(NamedTuple):
    """What the other parts give an E-step without labels. `topics` is words x topics."""

    topics: Any
    topic_map: TopicMap
    prior: Any
    n_steps: Any


class Tuning(NamedTuple):
    """What the default method must know of how an outcome's scores behave.

    Attributes:
        n_rows: The rows of a minibatch. The evidence reads each row once for every class.
        completion_weight: c in the reading stage. Proportions that one class confines need more
            to describe the text as well.
        length_power: Where the calibration starts. Evidence adds up over the tokens.
        scale_precision: A head has a scale of its own, so a prior holds the calibration's.
        n_start_steps: The mean-field iterations for each document in a pass of the start.
        enough_accuracy: From this validation accuracy on, the topics shift only if asked to.
        halves_rows: Whether half the rows will do where a round then still sees every document.
        patience: The rounds in a row without gain that end the reading stage.
    """

    n_rows: int
    completion_weight: float
    length_power: float
    scale_precision: float
    n_start_steps: int = 10
    enough_accuracy: float | None = None
    halves_rows: bool = False
    patience: int = 1


@dataclass(frozen=True)
class Outcome(Part):
    """No target, as in plain LDA. An outcome's branch of the parameters is its sites."""

    n_classes: int
    response: Response = Categorical()  # noqa: RUF009

    # The loss of rare tags can stall for a round, and then fall again.
    tuning: ClassVar[Tuning] = Tuning(512, 0.06, 0.0, 400.0, patience=2)
    # Whether a sweep must call a function for each topic of a token, which lanes can share.
    is_costly_per_token: ClassVar[bool] = False
    # Whether it has a head, and that gives each document one class.
    is_one_class: ClassVar[bool] = False

    @property
    def n_readings(self) -> int:
        """How many times prediction reads a document."""
        return 1

    def limits(self) -> list[Limit]:
        return [Limit("LDA", "which has no labels to predict", (Operation.DESCEND,))]

    def infer(self, corpus: Corpus, given: EStepInputs, n_shards: int, run: Callable) -> Inferred:
        """The E-step without targets. `run(function, slabs)` maps over the threads."""
        tiled, given = tile_corpus(corpus, n_shards), jax.device_put(given)
        results = run(lambda slab: self._infer_slab(slab, given), tiled.slabs)
        return jax.tree.map(lambda *values: tiled.gather(values), *results)

    def _infer_slab(self, slab: Slab, given: EStepInputs) -> Inferred:
        return Inferred(e_step.infer_slab(slab, given.topics, given.prior, given.n_steps))

    def infer_batch(self, batch: Batch, given: EStepInputs) -> Inferred:
        """The same for one batch, differentiably. The topics have a row for each of its entries."""
        count = partial(mean_field.count_topics, batch, given.topics)
        prior, pull = given.prior.given(batch.inputs), mean_field.pull_in(batch)
        state = mean_field.coordinate_ascent(count, prior, batch.lengths, given.n_steps, pull)
        return Inferred(state.topic_counts)

    def infer_by(self, own: Callable[[], Any], usual: Callable[[], Inferred]) -> Inferred:
        """The E-step where a method has one of its `own`, which gives documents x topics."""
        return Inferred(own())

    def scores(self, params: Params, inferred: Inferred) -> Any:
        """Documents x scores, before calibration."""
        return inferred.topic_counts[:, :0]

    def logits(self, scores: Any, temperature: Any, class_prior: Any) -> Any:
        """The calibrated scores."""
        return self.response.tempered(scores, temperature)

    def proportions(
        self, inferred: Inferred, given: EStepInputs, inputs: Inputs, logits: Any
    ) -> Any:
        """Each document's expected share of each topic."""
        return given.prior.mean(inferred.topic_counts, inputs)

    def log_likelihood(self, params: Params, logits: Any, target: Any) -> Any:
        """log p(target | logits) for each document."""
        return label_log_likelihood(logits, target)

    def metrics(self, logits: np.ndarray, target: np.ndarray) -> dict[str, np.ndarray]:
        """What is recorded of each validation document, beside its loss."""
        return {"accuracy": self.response.decide(logits, None) == target}

    def guessable(self, corpus: Corpus) -> np.ndarray:
        """The documents whose missing target self-training may guess."""
        return ~corpus.labelled

    def labels(self, params: Params, weight: float | str) -> HeadLabels | None:
        """What the target adds to an E-step, if each counts `weight` times."""
        return None

    def for_sweeps(self, labels: HeadLabels | None) -> Any:
        """`labels` in the fastest form that a Gibbs sweep takes."""
        return labels

    def sample(self, batch: Batch, shares: Array, weight: float | str, simulate: bool) -> Any:
        """The program's sites after the words, given each document's shares of the topics."""

    def warm_up(self, n_passes: int) -> int:
        """Of these passes, those in which the topics take shape before the sites are fitted."""
        return 0

    def settling(self, n_passes: int) -> int:
        """Of as many again, those that EM then runs with every topic open to every class."""
        return 0

    def first_em_step(
        self, rng: np.random.Generator, read: Callable[[], Counted], agreed: Callable
    ) -> Params:
        """The sites after the warm-up. `agreed` gives every process the same values."""
        return {}

    def initial(self, rng: np.random.Generator, documents: Counted) -> Params:
        """A start for each site."""
        return {}

    def first_draw(self, rng: np.random.Generator, known: Params) -> Drawn:
        return Drawn(known)

    def start_from(self, rng: np.random.Generator, first: Drawn, given: Assigned) -> Drawn:
        """If no site is known, a few steps of the optimiser from `initial`."""
        if first.params:
            return first
        weights = (given.lengths > 0).astype(np.float32)
        documents = Counted(given.topic_counts, given.corpus.labels, weights, {})
        return Drawn(self.maximise(self.initial(rng, documents), documents, _START_ITERATIONS))

    def maximise(self, params: Params, documents: Counted, max_iter: int) -> Params:
        """The sites after some steps towards the mode, given the documents' topics."""
        return params

    def em_step(self, params: Params, documents: Counted) -> Params:
        """The M-step of the sites."""
        return self.maximise(params, documents, _M_STEP_ITERATIONS)

    def first_values(
        self, rng: np.random.Generator, confined: Counted, read: Callable[[], Counted]
    ) -> tuple[Params, np.ndarray | None]:
        """The unconstrained sites from which gradient steps start, and `empty_logits`.

        `confined` was counted with the targets, and `read` gives the same documents without.
        """
        return {}, None

    def first_offsets(self) -> Params:
        """What calibration adds to the logits, where no site holds an intercept."""
        return {}

    def empty_logits(
        self, params: Params, labels: np.ndarray, weights: np.ndarray, total: Total = one_process
    ) -> Any:
        """The logits of an empty document, or None where they are log p(y)."""


@dataclass(frozen=True)
class BayesRule(Outcome):
    """Section 3.1 of Lacoste-Julien et al. (2008): Bayes' rule on log p(w | y)."""

    estimator: str = "left_to_right"

    tuning: ClassVar[Tuning] = Tuning(256, 0.7, -0.5, 0.0)

    @property
    def n_readings(self) -> int:
        return self.n_classes

    def limits(self) -> list[Limit]:
        return []

    def _infer_slab(self, slab: Slab, given: EStepInputs) -> Inferred:
        return Inferred(*evidence.evidence_slab(slab, *given, self.estimator)[::-1])

    def infer_batch(self, batch: Batch, given: EStepInputs) -> Inferred:
        start = evidence.no_evidence(batch, given.topic_map)
        prior = given.prior.given(batch.inputs)
        return Inferred(*evidence.left_to_right(batch, *given[:2], prior, start)[::-1])

    def infer_by(self, own: Callable[[], Any], usual: Callable[[], Inferred]) -> Inferred:
        return usual()

    def scores(self, params: Params, inferred: Inferred) -> Any:
        return inferred.evidence

    def logits(self, scores: Any, temperature: Any, class_prior: Any) -> Any:
        # Centred, since float32 would lose the differences between large log evidences.
        centred = scores - scores.mean(axis=-1, keepdims=True)
        return temperature * centred + scores.__array_namespace__().log(class_prior)

    def proportions(
        self, inferred: Inferred, given: EStepInputs, inputs: Inputs, logits: Any
    ) -> Any:
        """The sum over y of p(y | w) E[T^y theta | y, w]."""
        by_class, xp = inferred.topic_counts.swapaxes(1, 2), logits.__array_namespace__()
        inputs = {name: xp.repeat(rows, self.n_classes, axis=0) for name, rows in inputs.items()}
        theta = given.prior.mean(by_class.reshape(-1, by_class.shape[2]), inputs)
        shares = theta.reshape(by_class.shape) * xp.exp(log_softmax(logits))[..., None]
        return mean_assignment(given.topic_map.to_topics(shares.swapaxes(1, 2)))

    def first_offsets(self) -> Params:
        return {"class_offsets": np.zeros(self.n_classes)}


@dataclass(frozen=True)
class HarmonicMean(BayesRule):
    """The paper's estimate of p(w | y): a harmonic mean over Gibbs draws with Phi fixed."""

    n_burn_in: int = 4
    n_draws: int = 12

    def limits(self) -> list[Limit]:
        reason = 'as only evidence="left_to_right" has a gradient'
        return [Limit('evidence="harmonic_mean"', reason, (Operation.DESCEND,))]

    def infer(self, corpus: Corpus, given: EStepInputs, n_shards: int, run: Callable) -> Inferred:
        corpus = whole_tokens(corpus)
        shape, seeds = lockstep_shape(self.n_classes), content_seeds(corpus.counts)
        tokens = lay_out_tokens(corpus, shape, n_shards, seeds)
        class_topics = topics_by_class(given.topics[: corpus.n_words], given.topic_map)
        rest = class_topics, given.prior.alpha, np.int32(self.n_burn_in), np.int32(self.n_draws)
        results = run(lambda slab: harmonic_mean(_HARMONIC_KEY, slab, *rest), tokens.slabs)
        return Inferred(*jax.tree.map(lambda *values: tokens.gather(values), *results)[::-1])
