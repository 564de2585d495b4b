"""What a topic emits beside words: the vectors of passages.

    z ~ theta,    e ~ Normal(mean[z], variance I)

A document's passages together count as `count` tokens. So each is one more entry of the document,
whose row in the table of topics is its likelihood under each, and the E-step needs no change. The
variance is far wider than that of one coordinate, since an encoder's coordinates move together.
"""

from dataclasses import dataclass, replace
from typing import Any

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array, lax, nn
from scipy import sparse

from topyro.corpus.batches import WIDTH, Batch
from topyro.corpus.documents import Corpus
from topyro.corpus.padding import padded_size
from topyro.corpus.passages import ROWS, SHARES, Passages
from topyro.kernels.variational.mean_field import PULL
from topyro.models.options import check_number
from topyro.models.parts.part import (
    CONJUGATE_ONLY,
    Assigned,
    Drawn,
    Limit,
    Params,
    Part,
    Total,
    one_process,
)
from topyro.models.programs.distributions import Vector, closeness
from topyro.models.programs.factors import subprogram_factors
from topyro.models.programs.plates import weighted

# The parameters. The first two are affine maps, dimensions + 1 x topics, with the offsets last: to
# a passage's log likelihoods, and from a document's mean vector to the pull on all its entries.
SCORES, PULLS, COUNT = "passage_scores", "passage_pulls", "passage_count"
# The least likelihood of a passage, so that it cannot outweigh the confinement of a class.
FLOOR = 1e-6

_VECTORS = "passage_vectors"
# The prior on a topic's mean is worth this many documents.
_PRIOR_DOCUMENTS = 1.0
# Passages without weight still take the topics of their documents, which gives the means.
_LEAST_COUNT = 1e-3
# Prediction's table grows in rare steps, as each size compiles.
_FEWEST_ROWS, _GROWTH = 8192, 8


@dataclass(frozen=True, kw_only=True)
class PassagePrior:
    """What is settled about the vectors before a fit.

    Attributes:
        centre: Their mean.
        variance: That of the emission.
        count: The tokens that a document's passages count as in EM. It may be 0.
    """

    centre: tuple[float, ...]
    variance: float
    count: float

    def __post_init__(self) -> None:
        check_number("variance", self.variance)
        check_number("count", self.count, allow_low=True)


def passage_values(emissions: Params) -> Params:
    """The passages' parameters, of those in the emissions' branch."""
    return {
        name: np.asarray(emissions[name]) for name in (SCORES, PULLS, COUNT) if name in emissions
    }


def passages_in(corpus: Corpus) -> Passages:
    """Those of the documents that a model with passages is trained on."""
    if corpus.passages is None:
        raise ValueError("This model reads vectors, and these documents carry none.")
    return corpus.passages


def mapped(vectors: np.ndarray, affine: np.ndarray) -> np.ndarray:
    """Rows x topics, under a map whose last row is its offsets."""
    return vectors @ affine[:-1] + affine[-1]


def statistics(passages: Passages, counts: np.ndarray) -> np.ndarray:
    """Each topic's sum of these passages' vectors, and last its size: dimensions + 1 x topics."""
    total = np.zeros((passages.n_dimensions + 1, counts.shape[1]))
    for rows, vectors in passages.blocks():
        total += np.vstack([vectors.T @ counts[rows], counts[rows].sum(axis=0)])
    return total


@dataclass(frozen=True)
class NoPassages(Part):
    """Words alone: each step leaves what it is given as it is."""

    def for_training(self, corpus: Corpus) -> Corpus:
        """The documents as a pass takes them."""
        return corpus

    def table(self, corpus: Corpus, params: Params) -> tuple[Any, float]:
        """The rows that those entries index, and what the bound has beyond them."""
        return params["topics"], 0.0

    def parted(self, corpus: Corpus, counts: Any, topic_counts: Any) -> tuple[Any, Any, Any]:
        """From a pass: the counts of the words and of the passages, and the words' topic counts."""
        return counts, None, topic_counts

    def maximise(
        self, corpus: Corpus, counts: Any, start: Any = None, total: Total = one_process
    ) -> tuple[Params, float]:
        """The M-step from the passages' counts, or else a `start`'s means, and the log prior."""
        return {}, 0.0

    def sums(self, corpus: Corpus, counts: Any) -> Any:
        """The `statistics` of these documents' passages, if they have any."""

    def means(self, sums: np.ndarray) -> np.ndarray:
        """The mode given `statistics`: topics x dimensions, from the centre and in deviations."""
        return sums[:0].T

    def values(self, means: Any) -> Params:
        """The parameters that such `means` stand for, in NumPy or JAX."""
        return {}

    def for_prediction(self, corpus: Corpus, params: Params) -> tuple[Corpus, Any]:
        """New documents as the E-step takes them, and the rows that their entries index."""
        return corpus, params["topics"]

    def tokens(self, corpus: Corpus) -> sparse.csr_array:
        """The whole tokens that a sampler makes of them, documents x rows of the vectors."""
        return sparse.csr_array((len(corpus), 0), dtype=np.float32)

    def likelihoods(self, corpus: Corpus, params: Params) -> np.ndarray:
        """Those of such a token under each topic."""
        return np.zeros(0, np.float32)

    def with_vectors(self, batch: Batch, corpus: Corpus) -> Batch:
        """A batch of `corpus` as a program takes it."""
        return batch

    def widened(self, batch: Batch) -> Batch:
        """With an entry for each passage."""
        return batch

    def sample(self, batch: Batch, assignments: Array) -> Batch:
        """The program's sites, given each entry's topic. Returns the entries that are words."""
        return batch

    def guide(self, batch: Batch, topics: Array, posterior: bool) -> tuple[Batch, Array]:
        """The guide's factors. Returns `widened`, and each entry's likelihood under each topic."""
        return batch, topics

    def marginal(self, batch: Batch, topics: Array) -> tuple[Batch, Array]:
        """The sites, for a program that sums the assignments out. Returns what `guide` does."""
        return batch, topics

    def values_in(self, program: dict[str, Any]) -> Params:
        return {}


@dataclass(frozen=True)
class PassageVectors(NoPassages):
    """Each topic has a mean vector, under a normal prior around the centre of them all."""

    n_topics: int
    prior: PassagePrior

    def limits(self) -> list[Limit]:
        return [Limit("an encoder's vectors", "which are not counts of words", CONJUGATE_ONLY)]

    @property
    def centre(self) -> np.ndarray:
        """The mean of all the vectors."""
        return np.array(self.prior.centre, np.float32)

    @property
    def _count(self) -> float:
        return max(self.prior.count, _LEAST_COUNT)

    def for_training(self, corpus: Corpus) -> Corpus:
        return _with_entries(corpus, passages_in(corpus), self._count)

    def table(self, corpus: Corpus, params: Params) -> tuple[Any, float]:
        passages = passages_in(corpus)
        table, scales = _table(passages, params, padded_size(len(passages.vectors)))
        return table, self._count * float(corpus.weights @ (passages.matrix() @ scales))

    def parted(self, corpus: Corpus, counts: Any, topic_counts: Any) -> tuple[Any, Any, Any]:
        passages = passages_in(corpus)
        words, rest = np.split(np.asarray(counts), [padded_size(corpus.n_words)])
        of_words = topic_counts * (corpus.lengths / topic_counts.sum(axis=1).clip(1e-30))[:, None]
        return words.copy(), rest[: len(passages.vectors)] / np.float32(self._count), of_words

    def maximise(
        self, corpus: Corpus, counts: Any, start: Any = None, total: Total = one_process
    ) -> tuple[Params, float]:
        passages = passages_in(corpus)
        means = np.zeros((self.n_topics, passages.n_dimensions)) if start is None else start
        if counts is not None:
            means = self.means(total(self.sums(corpus, counts)))
        return self.values(means), -self._count * _PRIOR_DOCUMENTS * float((means**2).sum()) / 2

    def sums(self, corpus: Corpus, counts: Any) -> Any:
        return statistics(passages_in(corpus), counts)

    def means(self, sums: np.ndarray) -> np.ndarray:
        sizes = sums[-1, :, None]
        centred = (sums[:-1].T - sizes * self.centre) / (sizes + _PRIOR_DOCUMENTS)
        return centred / np.sqrt(self.prior.variance)

    def values(self, means: Any) -> Params:
        xp, directions = means.__array_namespace__(), means.T / self.prior.variance**0.5
        offsets = -(self.centre[:, None] * directions).sum(axis=0) - (means**2).sum(axis=1) / 2
        scores = xp.vstack([directions, offsets]).astype("float32")
        return {SCORES: scores, COUNT: xp.asarray(self.prior.count, "float32")}

    def for_prediction(self, corpus: Corpus, params: Params) -> tuple[Corpus, Any]:
        if corpus.passages is None or not params[COUNT]:
            return super().for_prediction(corpus, params)
        passages, n_rows = corpus.passages.compact(), _FEWEST_ROWS
        while n_rows < len(passages.vectors):
            n_rows *= _GROWTH
        if PULLS in params:
            pull = passages.matrix() @ mapped(passages.vectors, params[PULLS])
            corpus = replace(corpus, inputs=corpus.inputs | {PULL: pull})
        entries = _with_entries(corpus, passages, float(params[COUNT]))
        return entries, _table(passages, params, n_rows)[0]

    def tokens(self, corpus: Corpus) -> sparse.csr_array:
        passages = passages_in(corpus)
        ends = np.rint(self.prior.count * passages.shares.cumsum(axis=1))
        return replace(passages, shares=np.diff(ends, prepend=np.float32(0))).matrix()

    def likelihoods(self, corpus: Corpus, params: Params) -> np.ndarray:
        passages, no_words = passages_in(corpus), {"topics": np.zeros((0, self.n_topics))}
        return _table(passages, params | no_words, len(passages.vectors))[0]

    def first_draw(self, rng: np.random.Generator, known: Params) -> Drawn:
        return Drawn({SCORES: known[SCORES]})

    def draw(self, rng: np.random.Generator, last: Drawn, given: Assigned, adapt: bool) -> Drawn:
        centres, precision = self._posterior(given)
        means = centres + rng.normal(size=centres.shape) * precision**-0.5
        site = np.float32(means * len(self.prior.centre) ** 0.5)
        return Drawn(self.values(means) | {"passage_means": site})

    def log_joint(self, last: Drawn, given: Assigned) -> float:
        centres, precision = self._posterior(given)
        return float((precision * centres**2 - np.log(precision)).sum() / 2)

    def _posterior(self, given: Assigned) -> tuple[np.ndarray, np.ndarray]:
        """The centre and the precision of each topic's mean, in the unit of `means`."""
        sums = statistics(passages_in(given.corpus), given.passages / self._count)
        return self.means(sums), self._count * (sums[-1, :, None] + _PRIOR_DOCUMENTS)

    def declare(self) -> Any:
        # In units of one coordinate's spread, so that one step size suits every width.
        shape, spread = (self.n_topics, len(self.prior.centre)), len(self.prior.centre) ** -0.5
        scale = (self._count * _PRIOR_DOCUMENTS) ** -0.5 / spread
        prior = dist.Normal(0.0, scale).expand(shape).to_event(2)
        return spread * numpyro.sample("passage_means", prior, infer={"event_dims": ["dimension"]})

    def with_vectors(self, batch: Batch, corpus: Corpus) -> Batch:
        vectors = passages_in(corpus).vectors[batch.inputs[ROWS]] - self.centre
        return batch._replace(inputs=batch.inputs | {_VECTORS: vectors / self.prior.variance**0.5})

    def widened(self, batch: Batch) -> Batch:
        return batch.widened(self._count * batch.inputs[SHARES])

    def sample(self, batch: Batch, assignments: Array) -> Batch:
        topics = batch.sum_rows(assignments[:, WIDTH:] * batch.first_rows[:, None, None])
        tokens = self._count * batch.inputs[SHARES] * batch.weights[:, None]
        emitted, (n_slots, width) = Vector(topics, self.declare()), tokens.shape
        slots, places = (
            numpyro.plate("slots", n_slots, dim=-2),
            numpyro.plate("passages", width, dim=-1),
        )
        with slots, places, weighted(tokens):
            numpyro.sample("e", emitted, obs=batch.inputs[_VECTORS])
        return batch._replace(counts=batch.counts.at[:, WIDTH:].set(0))

    def guide(self, batch: Batch, topics: Array, posterior: bool) -> tuple[Batch, Array]:
        means = self._means_at(subprogram_factors(self.declare, posterior))
        found = likelihoods(closeness(batch.inputs[_VECTORS], lax.stop_gradient(means)))
        return self.widened(batch), jnp.hstack([topics, found[batch.owner]])

    def marginal(self, batch: Batch, topics: Array) -> tuple[Batch, Array]:
        means = self.declare()
        numpyro.deterministic(SCORES, self.values(means)[SCORES])
        scores = closeness(batch.inputs[_VECTORS], means)
        # What `likelihoods` divides by.
        scales = self._count * batch.inputs[SHARES] * nn.logsumexp(scores, axis=-1)
        numpyro.factor("passages", scales.sum())
        return self.widened(batch), jnp.hstack([topics, likelihoods(scores)[batch.owner]])

    def values_in(self, program: dict[str, Any]) -> Params:
        return self.values(self._means_at({"passage_means": program["passage_means"]["value"]}))

    def _means_at(self, sites: Params) -> Array:
        return sites["passage_means"] * len(self.prior.centre) ** -0.5


def likelihoods(scores: Array) -> Array:
    """A passage's row in the table of topics, from its log likelihoods."""
    return nn.softmax(scores) + FLOOR


def _with_entries(corpus: Corpus, passages: Passages, count: float) -> Corpus:
    """`corpus` with a column for each passage, after the words and their padding."""
    words = corpus.counts
    shape = len(corpus), padded_size(corpus.n_words)
    padded = sparse.csr_array((words.data, words.indices, words.indptr), shape)
    return replace(corpus, counts=sparse.hstack([padded, count * passages.matrix()], "csr"))


def _table(passages: Passages, params: Params, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The topics and then `likelihoods`, with the log of what each row was divided by."""
    topics = np.asarray(params["topics"])
    table = np.full((len(topics) + n_rows, topics.shape[1]), FLOOR, np.float32)
    table[: len(topics)], scales = topics, np.zeros(len(passages.vectors))
    for rows, vectors in passages.blocks():
        scores = mapped(vectors, params[SCORES])
        peaks = scores.max(axis=1, keepdims=True)
        chances = np.exp(np.maximum(scores - peaks, -60))
        totals = chances.sum(axis=1, keepdims=True)
        table[len(topics) + rows] += chances / totals
        scales[rows] = (peaks + np.log(totals))[:, 0]
    return table, scales
