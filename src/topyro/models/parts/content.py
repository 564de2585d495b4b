"""Words that differ by a factor, as in SAGE (Eisenstein et al. 2011) and stm (Roberts et al. 2016).

    p(w | k, level)  ~  topics[k, w] exp(intercepts[level, w] + coefficients[level, k, w])

The deviations have Laplace priors, so at the mode most are 0. As in those papers, the table that
they deviate from is counted over all the documents. The E-step needs no change: each level has a
copy of the vocabulary, and a document's entries index that of its own.
"""

from dataclasses import dataclass, replace
from typing import Any

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array, lax
from scipy import sparse

from topyro.corpus.batches import Batch
from topyro.corpus.documents import Corpus
from topyro.corpus.padding import pad_words, padded_size
from topyro.corpus.passages import with_passages
from topyro.models.options import check_whole
from topyro.models.parts.deviation_draws import Deviations, draw_deviations
from topyro.models.parts.emissions import Words
from topyro.models.parts.part import CONJUGATE_ONLY, Assigned, Drawn, Limit, Operation, Params
from topyro.models.programs.distributions import Word
from topyro.models.programs.factors import subprogram_factors

# Levels x words, for all topics alike, and levels x topics x words.
INTERCEPTS, COEFFICIENTS = "content_intercepts", "content_coefficients"
# The prior's rate: a count must be this many tokens from its expectation to move a deviation.
RATE = 8.0
MOST_LEVELS = 50
# Each M-step goes on from the last one's deviations.
_SWEEPS = 2
_STEPS_TO_MEAN = 5
_TINY = np.float32(1e-20)


@dataclass(frozen=True, kw_only=True)
class ContentFactor:
    """The covariate by which words differ.

    Attributes:
        name: That of its column in the user's table.
        first: The place of its first indicator among the encoded covariates.
        n_levels: The number of its indicators.
    """

    name: str
    first: int
    n_levels: int

    def __post_init__(self) -> None:
        check_whole("first", self.first, 0)
        check_whole("n_levels", self.n_levels, 2)

    def levels(self, covariates: Any) -> Any:
        """Each document's level, or `n_levels` where it is unknown, in NumPy or JAX."""
        # The indicators are centred, so only a document's own is above 0.
        own = covariates[:, self.first : self.first + self.n_levels]
        return own.argmax(axis=1) + self.n_levels * (own.max(axis=1) <= 0)


def content_values(emissions: Params) -> Params:
    """The deviations, of the parameters in the emissions' branch."""
    names = (INTERCEPTS, COEFFICIENTS)
    return {name: np.ascontiguousarray(emissions[name]) for name in names if name in emissions}


@dataclass(frozen=True)
class VaryingWords(Words):
    """A document of no known level has the topics without any deviation."""

    factor: ContentFactor

    def limits(self) -> list[Limit]:
        reason = "under which a topic has no one table of counts"
        tuned = "whose deviations are no sums of counts from which a fold could be left out"
        return [
            *super().limits(),
            Limit("content", reason, CONJUGATE_ONLY),
            Limit("content", tuned, (Operation.DESCEND,)),
        ]

    @property
    def _n_entries(self) -> int:
        return (self.factor.n_levels + 1) * self.n_words

    def declare(self) -> Params:
        prior, n_levels = dist.Laplace(0.0, 1 / RATE), self.factor.n_levels
        shapes = {
            INTERCEPTS: (n_levels, self.n_words),
            COEFFICIENTS: (n_levels, self.n_topics, self.n_words),
        }
        return {
            name: numpyro.sample(
                name,
                prior.expand(shape).to_event(),
                infer={"event_dims": ["level", *[None] * (len(shape) - 1)]},
            )
            for name, shape in shapes.items()
        }

    def by_level(self, topics: Any, sites: Params) -> Any:
        """Levels + 1 x topics x words from topics x words, in NumPy or JAX. Each keeps its sum."""
        xp = topics.__array_namespace__()
        factors = xp.exp(sites[INTERCEPTS][:, None] + sites[COEFFICIENTS])
        # So the gradient in the log of the topics is their counts, which SVI steps towards.
        fixed = topics if xp is np else lax.stop_gradient(topics)
        scales = fixed.sum(axis=-1, keepdims=True) / (fixed * factors).sum(axis=-1, keepdims=True)
        return xp.concatenate([topics * factors * scales, topics[None]])

    def entries(self, corpus: Corpus) -> Corpus:
        counts = corpus.counts
        shifts = self.factor.levels(corpus.covariates).astype(np.int64) * self.n_words
        columns = counts.indices + np.repeat(shifts, np.diff(counts.indptr))
        shape = len(corpus), padded_size(self._n_entries)
        wide = sparse.csr_array((counts.data, columns, counts.indptr), shape)
        return replace(corpus, counts=with_passages(wide, corpus.passages))

    def tabled(self, params: Params) -> Params:
        return params | {"topics": pad_words(self.likelihoods(params))}

    def folded(self, entry_counts: Any) -> tuple[Any, Any]:
        counts = self._unstacked(entry_counts)
        return pad_words(counts.sum(axis=0).T), counts[:-1]

    def maximise_sites(self, params: Params, level_counts: Any) -> tuple[Params, float]:
        """Coordinate ascent on a bound that is tight at each step: log x <= log a + x / a - 1.

        Under it a word's count is Poisson, and each deviation's mode is a soft threshold.
        """
        sites = self._sites_in(params)
        intercepts, coefficients = sites[INTERCEPTS], sites[COEFFICIENTS]
        if level_counts is not None:
            topics = np.asarray(params["topics"])[: self.n_words].T
            sizes, by_word = level_counts.sum(axis=2, keepdims=True), level_counts.sum(axis=1)
            for _ in range(_SWEEPS):
                shared = topics * np.exp(intercepts)[:, None]
                scales = sizes / (shared * np.exp(coefficients)).sum(axis=2, keepdims=True)
                coefficients = _thresholded(level_counts, scales * shared)
                expected = scales * topics * np.exp(coefficients)
                intercepts = _thresholded(by_word, expected.sum(axis=1))
        sites = {INTERCEPTS: intercepts, COEFFICIENTS: coefficients}
        return sites, _penalty(sites)

    def word(self, batch: Batch, assignments: Array, topics: Array) -> Word:
        levels = self.factor.levels(batch.covariates)[batch.owner, None]
        return Word(assignments, self.by_level(topics, self.declare()), levels)

    def guide_entries(self, batch: Batch, topics: Array, posterior: bool) -> Array:
        sites = lax.stop_gradient(subprogram_factors(self.declare, posterior, _at_zero))
        levels = self.factor.levels(batch.covariates)[batch.owner, None]
        return self.by_level(topics, sites)[levels, :, batch.words]

    def marginal(self, batch: Batch) -> Array:
        tables = self.by_level(self._free_topics(batch), self.declare())
        # Each row sums to 1 already. Dividing gives back the gradient that `by_level` stops.
        tables = tables / tables.sum(axis=-1, keepdims=True)
        return tables[self.factor.levels(batch.covariates)[batch.owner, None], :, batch.words]

    def values_in(self, program: dict[str, Any]) -> Params:
        if COEFFICIENTS not in program:
            raise ValueError(
                "The program's words do not differ by content. Have it call "
                "topyro.models.logistic_program, or leave content out."
            )
        return super().values_in(program) | {name: program[name]["value"] for name in self.shapes}

    def tokens(self, corpus: Corpus) -> Any:
        return self.entries(corpus).counts[:, : self._n_entries]

    def likelihoods(self, params: Params) -> np.ndarray:
        tables = self.by_level(super().likelihoods(params).T, self._sites_in(params))
        return tables.transpose(0, 2, 1).reshape(self._n_entries, self.n_topics)

    def first_draw(self, rng: np.random.Generator, known: Params) -> Drawn:
        return Drawn(known | self._sites_in(known))

    def draw(self, rng: np.random.Generator, last: Drawn, given: Assigned, adapt: bool) -> Drawn:
        params, counts = last.params, self._unstacked(given.words)
        sites = Deviations(params[INTERCEPTS][:, None], params[COEFFICIENTS])
        prior = np.broadcast_to(self.concentration.T, counts.shape[1:])
        topics, sites = draw_deviations(rng, params["topics"].T, sites, counts, prior, RATE)
        new = topics.T.clip(_TINY), sites.intercepts[:, 0], sites.coefficients
        names = "topics", INTERCEPTS, COEFFICIENTS
        return last.setting({k: v.astype(np.float32) for k, v in zip(names, new, strict=True)})

    def log_joint(self, last: Drawn, given: Assigned) -> float:
        """With the prior on the logs of the topics, which has no pole at 0."""
        logs = np.log(self.likelihoods(last.params), dtype=float)
        of_topics = (self.concentration * logs[-self.n_words :]).sum()
        return float((given.words * logs).sum() + of_topics) + _penalty(self._sites_in(last.params))

    def posterior_mean(self, means: Params, counts: np.ndarray) -> Params:
        """The topics under which the mean deviations expect the mean counts."""
        sites, by_level = self._sites_in(means), self._unstacked(counts)
        topics = cells = by_level.sum(axis=0) + self.concentration.T
        sizes = by_level.sum(axis=2, keepdims=True)
        sizes[-1] = cells.sum(axis=1, keepdims=True) - sizes[:-1].sum(axis=0)
        for _ in range(_STEPS_TO_MEAN):
            topics = topics * cells / (sizes * self.by_level(topics, sites)).sum(axis=0)
        return sites | {"topics": (topics / topics.sum(axis=1, keepdims=True)).T}

    def _unstacked(self, entry_counts: Any) -> np.ndarray:
        """Levels + 1 x topics x words."""
        rows = np.asarray(entry_counts)[: self._n_entries]
        return rows.reshape(-1, self.n_words, self.n_topics).transpose(0, 2, 1)

    def _sites_in(self, params: Params) -> Params:
        """A fit that has no deviations yet has 0 for each."""
        return content_values(params) or {
            name: np.zeros(site.shape, np.float32) for name, site in self.shapes.items()
        }


def _penalty(sites: Params) -> float:
    """The log prior, less its value at 0."""
    return -RATE * sum(float(np.abs(values).sum(dtype=float)) for values in sites.values())


def _thresholded(counts: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The x that maximises `counts x - expected exp(x) - RATE |x|`."""
    expected = np.maximum(expected, _TINY)
    return np.log(np.clip(expected, counts - RATE, counts + RATE) / expected, dtype=np.float32)


def _at_zero(site: dict[str, Any]) -> Array:
    return jnp.zeros(site["fn"].shape())
