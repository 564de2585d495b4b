"""The outcome in which a head reads the mean topic assignment, and a response the head's scores."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import numpy as np
import numpyro
from jax import Array
from numpyro import handlers
from numpyro.distributions import Distribution
from scipy.special import softmax

from topyro.compiling import program
from topyro.corpus.batches import Batch
from topyro.corpus.documents import Corpus
from topyro.corpus.padding import in_blocks, over_blocks
from topyro.corpus.targets import is_known
from topyro.kernels.labels import HeadLabels, UnitCentreLabels
from topyro.kernels.sampling.running_scores import RunningLabels
from topyro.kernels.variational import unit_centres
from topyro.kernels.variational.mean_field import mean_assignment
from topyro.models.heads.linear import HasInitialValues, SoftmaxHead, UnitSphereHead
from topyro.models.heads.mixture import GaussianMixtureHead
from topyro.models.parts.outcome import Inferred, Outcome
from topyro.models.parts.part import (
    CONJUGATE_ONLY,
    Assigned,
    Conditional,
    Drawn,
    Limit,
    Params,
    Total,
    check_scores,
    example,
    exclusive,
    name_of,
    one_process,
)
from topyro.models.parts.proportions import Counted
from topyro.models.programs.plates import each_document, labelled_only, weighted
from topyro.models.responses import Categorical, as_response

_FIRST_ITERATIONS = 30
# Past this many documents x values of the sites, gradient steps start from the head's own values.
_MOST_TO_OPTIMISE = 2e9


@dataclass(frozen=True, kw_only=True)
class HeadOutcome(Outcome):
    """Any head and any response (Guo et al. 2009, section 3.3)."""

    head: Any
    n_topics: int

    is_costly_per_token = True
    _labels = HeadLabels

    def limits(self) -> list[Limit]:
        name = f"the response {name_of(getattr(self.response, 'function', self.response))}"
        return [Limit(name, "which is not one class a document", CONJUGATE_ONLY)]

    def distribution(self, assignment: Array) -> Any:
        """The sub-program, with the sites of the head and of the response."""
        return self.response(self.response.scores(self.head, assignment, self.n_classes))

    def declare(self) -> Any:
        return self.distribution(example(self.n_topics))

    @exclusive
    def check(self) -> None:
        """Trace the head and the response, without compiling them, to see that they fit."""
        check_scores(self.head, "head", "SoftmaxHead", self.n_topics, self.n_classes, "classes")

        def check_response() -> None:
            found = handlers.seed(self.declare, 0)()
            shape = found.batch_shape if isinstance(found, Distribution) else None
            if shape is None or shape[:1] != (2,) or shape == (2, 1):
                raise ValueError(
                    "The response must return a NumPyro distribution with an entry for each "
                    f"document, but for 2 documents it returned {shape or found}. Its scores are "
                    "documents x 1, so take scores[:, 0]."
                )

        jax.eval_shape(check_response)

    @exclusive
    def __call__(self, params: Params, assignment: Any) -> Any:
        """The scores, documents x scores."""
        with handlers.block(), handlers.substitute(data=params):
            return self.response.scores(self.head, assignment, self.n_classes)

    def scores(self, params: Params, inferred: Inferred) -> Any:
        assignment = mean_assignment(inferred.topic_counts)
        if isinstance(assignment, np.ndarray):
            return over_blocks(_scores, assignment.astype(np.float32), self, params)
        return self(params, assignment)

    @exclusive
    def log_likelihood(self, params: Params, logits: Any, target: Any) -> Any:
        with handlers.block(), handlers.substitute(data=params):
            return self.response.log_likelihood(logits, target)

    def row_log_likelihood(self, params: Params, rows: tuple[Array, Array]) -> Array:
        return self.log_likelihood(params, self(params, rows[0]), rows[1])

    def evidence(self, last: Drawn, given: Assigned) -> tuple[Any, np.ndarray]:
        return (mean_assignment(given.topic_counts), given.corpus.labels), given.copies

    def term_in_shares(self, last: Drawn, given: Assigned) -> Conditional:
        return self.conditional(last, given)

    def means(self, params: Params, scores: np.ndarray) -> np.ndarray:
        """The mean of each document's target."""
        return over_blocks(_means, scores.astype(np.float32), self, params).astype(np.float64)

    def metrics(self, logits: np.ndarray, target: np.ndarray) -> dict[str, np.ndarray]:
        return {}

    def guessable(self, corpus: Corpus) -> np.ndarray:
        return np.zeros(len(corpus), bool)

    def labels(self, params: Params, weight: float | str) -> HeadLabels:
        copies = (0, 1) if weight == "length" else (weight, 0)
        return self._labels(params, np.float32(copies[0]), np.float32(copies[1]), self)

    def sample(self, batch: Batch, shares: Array, weight: float | str, simulate: bool) -> Any:
        targets, known = self.distribution(shares), labelled_only(batch)
        with each_document(known), weighted(batch.lengths if weight == "length" else weight):
            return numpyro.sample("y", targets, obs=None if simulate else known.labels)

    @cached_property
    @exclusive
    def _n_scores(self) -> int:
        """The columns that the response asks of the head."""
        asked = []

        def head(assignment: Array, n_scores: int) -> Array:
            asked.append(n_scores)
            return self.head(assignment, n_scores)

        scores = handlers.block(handlers.seed(self.response.scores, 0))
        jax.eval_shape(lambda: scores(head, example(self.n_topics), self.n_classes))
        return asked[0]

    def warm_up(self, n_passes: int) -> int:
        return n_passes

    def first_em_step(
        self, rng: np.random.Generator, read: Callable[[], Counted], agreed: Callable
    ) -> Params:
        documents = read()
        return self.em_step(agreed(self.initial(rng, documents)), documents)

    def initial(self, rng: np.random.Generator, documents: Counted) -> Params:
        """The head's own `initial_values`, and small random ones for the sites that those lack."""
        given: Params = {}
        if isinstance(self.head, HasInitialValues):
            known = is_known(documents.labels)
            shares, labels = mean_assignment(documents.topic_counts[known]), documents.labels[known]
            given = self.head.initial_values(rng, shares, labels, self._n_scores)
        if unknown := given.keys() - self.shapes.keys():
            raise ValueError(
                f"initial_values gives {min(unknown)!r}, but the head has no such site."
            )
        rest = {} if given.keys() == self.shapes.keys() else self.near_zero(rng)
        return rest | {name: np.asarray(value, np.float32) for name, value in given.items()}

    def maximise(self, params: Params, documents: Counted, max_iter: int) -> Params:
        known = is_known(documents.labels)
        rows = mean_assignment(documents.topic_counts[known]), documents.labels[known]
        return self.ascend(params, rows, documents.weights[known], max_iter, documents.total)

    def first_values(
        self, rng: np.random.Generator, confined: Counted, read: Callable[[], Counted]
    ) -> tuple[Params, np.ndarray | None]:
        size = len(confined.labels) * sum(site.size for site in self.shapes.values())
        if size > _MOST_TO_OPTIMISE and isinstance(self.head, HasInitialValues):
            params = self.initial(rng, documents := read())
            average = mean_assignment(documents.topic_counts).mean(axis=0, keepdims=True)
            return self.unconstrained(params), self.scores(params, Inferred(average))[0]
        given = confined.labels, confined.weights, confined.total
        params, empty = self._without_words(self.initial(rng, confined), *given)
        # Counts that were confined by the target predict it far too well to fit a head to.
        return self.unconstrained(self.maximise(params, read(), _FIRST_ITERATIONS)), empty

    def empty_logits(
        self, params: Params, labels: np.ndarray, weights: np.ndarray, total: Total = one_process
    ) -> Any:
        return self._without_words(params, labels, weights, total)[1]

    def _without_words(
        self, params: Params, labels: Any, weights: Any, total: Total
    ) -> tuple[Params, Any]:
        """The sites that best predict the targets without their documents, and the scores."""
        uniform = np.ones((len(labels), self.n_topics), np.float32)
        documents = Counted(uniform, labels, weights, {}, total)
        params = self.maximise(params, documents, _FIRST_ITERATIONS)
        return params, self.scores(params, Inferred(uniform[:1]))[0]


class ClassOutcome(HeadOutcome):
    """One class a document, ordered or not."""

    is_one_class = True
    # The start has split the themes by class, so the topics begin nearly right.
    tuning = Outcome.tuning._replace(
        n_start_steps=5, enough_accuracy=0.95, halves_rows=True, patience=1
    )

    metrics = Outcome.metrics
    guessable = Outcome.guessable
    collapses = True

    def limits(self) -> list[Limit]:
        return []

    def _without_words(
        self, params: Params, labels: Any, weights: Any, total: Total
    ) -> tuple[Params, Any]:
        return params, None


class _Additive(ClassOutcome):
    """Logits that are sums over the topics, which a sweep can update as a token moves."""

    is_costly_per_token = False

    def for_sweeps(self, labels: Any) -> RunningLabels:
        scores = self.head.additive(labels.params)
        return RunningLabels(scores, labels.per_document, labels.per_token)


class _Mixture(_Additive):
    def settling(self, n_passes: int) -> int:
        """Centres stay near their start, so the documents must lie where they will end up."""
        return n_passes


class _Softmax(_Additive):
    def first_values(
        self, rng: np.random.Generator, confined: Counted, read: Callable[[], Counted]
    ) -> tuple[Params, np.ndarray | None]:
        """Its weights follow the classes so well that they need no optimiser.

        But a class with more topics would outscore the others, so the intercepts are fitted.
        """
        params, documents = self.initial(rng, confined), read()
        known = is_known(documents.labels)
        labels, weights = documents.labels[known], documents.weights[known].astype(float)
        if len(labels):
            logits = self.scores(params, Inferred(documents.topic_counts[known]))
            wanted = np.bincount(labels, weights, self.n_classes) + weights.mean()
            intercepts = np.zeros(self.n_classes)
            for _ in range(_FIRST_ITERATIONS):
                given = weights @ softmax(logits + intercepts, axis=1) + weights.mean()
                intercepts += np.log(wanted / given)
            params["class_intercepts"] = (intercepts - intercepts.mean()).astype(np.float32)
        return params, None


class _UnitCentres(_Additive):
    """The paper's head, whose equations are written out."""

    _labels = UnitCentreLabels

    def em_step(self, params: Params, documents: Counted) -> Params:
        """Eqs. 13 and 14."""
        rows = mean_assignment(documents.topic_counts), documents.labels
        directions = sum(
            np.asarray(unit_centres.centre_directions(params["class_centres"], *block, w), float)
            for block, w in in_blocks(rows, documents.weights * (documents.labels >= 0))
        )
        directions = documents.total(directions).astype(np.float32)
        return {"class_centres": np.asarray(unit_centres.onto_sphere(directions))}


# Matched by exact type: a subclass inherits `additive`, but may compute other logits.
_FAST_PATHS = {SoftmaxHead: _Softmax, UnitSphereHead: _UnitCentres, GaussianMixtureHead: _Mixture}


def outcome_for(head: Any, response: Any, n_topics: int, n_classes: int) -> Outcome:
    """The part that the arguments `head` and `response` stand for."""
    if head is None:
        return Outcome(n_classes)
    response = Categorical() if response is None else as_response(response)
    kind = ClassOutcome if isinstance(response, Categorical) else HeadOutcome
    if type(response) is Categorical:
        kind = _FAST_PATHS.get(type(head), kind)
    outcome = kind(n_classes, response, head=head, n_topics=n_topics)
    outcome.check()
    return outcome


@program()
def _scores(assignment: Array, outcome: HeadOutcome, params: Params) -> Array:
    return outcome(params, assignment)


@jax.jit
@exclusive
def _means(scores: Array, outcome: HeadOutcome, params: Params) -> Array:
    return handlers.block(handlers.substitute(outcome.response, params))(scores).mean
