"""What a topic emits: words, under a prior that may hold seeds."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro

from topyro.corpus.batches import Batch
from topyro.corpus.documents import Corpus
from topyro.corpus.padding import pad_words
from topyro.kernels.sampling.assignments import log_polya
from topyro.kernels.sampling.draws import dirichlet, draw_key
from topyro.kernels.variational.m_step import update_topics
from topyro.models.parts.part import CONJUGATE_ONLY, Assigned, Drawn, Limit, Params, Part
from topyro.models.programs.distributions import Dirichlet, Word, dirichlet_logits
from topyro.models.programs.factors import dirichlet_rows

# The name of beta among the parameters, where a sampler draws it.
BETA = "topic_word_prior"
# The smoothing of a padding word: too small to change a sum, and still safe to divide by.
_NO_WORD = 1e-18


@dataclass(frozen=True, eq=False, kw_only=True)
class TopicPrior:
    """What the user knows of the topics beforehand, in tables of words x topics.

    It compares by content, as compiled code is keyed on the model.

    Attributes:
        pseudo_counts: What each word's prior in each topic has beyond `topic_word_prior`. It may
            have one column for all topics.
        n_seeded: How many topics seed words anchor. Without T they are the first, and all classes
            may use them.
        seeds: 1 for each seed word, words x topics up to the last seeded one.
        start: The word counts that the topics start from.
        allowed: The topics that each class starts with, classes x topics, where `start` says so.
        means: The topics' first mean vectors, as the passages' part has them.
    """

    pseudo_counts: np.ndarray | None = None
    n_seeded: int = 0
    seeds: np.ndarray | None = None
    start: np.ndarray | None = None
    allowed: np.ndarray | None = None
    means: np.ndarray | None = None

    def resized(self, n_topics: int) -> "TopicPrior":
        """For another number of topics, of which the last has no seeds and stands for the rest."""
        if self.pseudo_counts is None or self.pseudo_counts.shape[1] == 1:
            return self
        columns = np.minimum(np.arange(n_topics), self.pseudo_counts.shape[1] - 1)
        return replace(self, pseudo_counts=self.pseudo_counts[:, columns])

    def without_start(self) -> "TopicPrior":
        """Without what only the fit needs."""
        return TopicPrior(
            pseudo_counts=self.pseudo_counts, n_seeded=self.n_seeded, seeds=self.seeds
        )

    def anchored(self, word_totals: np.ndarray) -> "TopicPrior":
        """With each seed weighing in its topic at least as much as all its tokens do."""
        if self.seeds is None or self.pseudo_counts is None:
            return self
        anchors = np.zeros_like(self.pseudo_counts)
        anchors[:, : self.seeds.shape[1]] = self.seeds * word_totals[:, None]
        return replace(self, pseudo_counts=np.maximum(self.pseudo_counts, anchors))

    @property
    def seeded(self) -> np.ndarray:
        """The numbers of the topics that have a seed word."""
        return np.arange(self.n_seeded) if self.seeds is None else np.flatnonzero(self.seeds.any(0))

    @cached_property
    def _digest(self) -> bytes:
        digest = hashlib.sha256(str(self.n_seeded).encode())
        for table in (self.pseudo_counts, self.start, self.allowed, self.means):
            digest.update(b"none" if table is None else np.ascontiguousarray(table).data)
        return digest.digest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TopicPrior) and self._digest == other._digest

    def __hash__(self) -> int:
        return hash(self._digest)


@dataclass(frozen=True)
class Words(Part):
    """Each topic ~ Dirichlet(beta). Its branch of the parameters is "topics", words x topics."""

    n_words: int
    n_topics: int
    beta: float
    known: TopicPrior

    def limits(self) -> list[Limit]:
        found, uneven = [], "under which words have priors of their own"
        if self.known.n_seeded:
            found.append(Limit("seed_words", uneven, CONJUGATE_ONLY))
        elif self.known.pseudo_counts is not None:
            found.append(Limit("an array as topic_word_prior", uneven, CONJUGATE_ONLY))
        if self.known.start is not None:
            found.append(Limit("init", "as it has a start of its own", CONJUGATE_ONLY))
        return found

    @property
    def concentration(self) -> np.ndarray:
        """The Dirichlet's parameters, words x topics, or with one column for all topics."""
        even, more = np.full((self.n_words, 1), self.beta, np.float32), self.known.pseudo_counts
        return even if more is None else even + more

    @property
    def n_cells_of_word(self) -> int:
        """The values that a draw has for each word. Every site's last axis is the words."""
        return self.n_topics + sum(site.size for site in self.shapes.values()) // self.n_words

    def with_pseudo_counts(self, word_counts: np.ndarray) -> np.ndarray:
        """Padded counts, plus what the prior has beyond beta."""
        more = self.known.pseudo_counts
        return word_counts if more is None else word_counts + pad_words(more)

    def sample(self) -> Any:
        """The site "topics": topics x words."""
        prior = Dirichlet(jnp.asarray(self.concentration.T))
        return numpyro.sample("topics", prior.expand((self.n_topics,)).to_event(1))

    def guide(self, posterior: bool, simulate: bool) -> Any:
        """Its factor, which starts from noise to tell the topics apart."""

        def noise(key: jax.Array) -> jax.Array:
            return 0.5 + jax.random.uniform(key, (self.n_topics, self.n_words))

        return dirichlet_rows("topics", noise, posterior, simulate)

    def word(self, batch: Batch, assignments: jax.Array, topics: jax.Array) -> Word:
        """The distribution of each entry's word, after any sites that it needs."""
        return Word(assignments, topics)

    def guide_entries(self, batch: Batch, topics: jax.Array, posterior: bool) -> jax.Array:
        """The factors of those sites. Returns each entry's probability under each topic."""
        return topics.T[batch.words]

    def marginal(self, batch: Batch) -> jax.Array:
        """The sites, as NUTS moves them. Returns each entry's probability under each topic."""
        return self._free_topics(batch).T[batch.words]

    def _free_topics(self, batch: Batch) -> jax.Array:
        prior = jnp.broadcast_to(self.concentration.T, (self.n_topics, self.n_words))
        return dirichlet_logits("topics", prior, batch.lengths.sum() / self.n_topics)

    def entries(self, corpus: Corpus) -> Corpus:
        """The documents as an E-step takes them."""
        return corpus

    def tabled(self, params: Params) -> Params:
        """`params` with, as "topics", the rows that those entries index."""
        return params

    def folded(self, entry_counts: Any) -> tuple[Any, Any]:
        """From the counts of those rows: the words', and those that the sites need."""
        return entry_counts, None

    def values_in(self, program: dict[str, Any]) -> Params:
        return {"topics": program["topics"]["value"].T}

    def maximise(self, word_counts: Any) -> tuple[Params, Any]:
        """Eq. 11 of Guo et al. (2009) on padded counts, and the log prior of the result."""
        topics, log_prior = update_topics(word_counts, pad_words(self.concentration, _NO_WORD))
        return {"topics": topics}, log_prior

    @property
    def collapses(self) -> bool:
        return super().collapses and self.known.pseudo_counts is None

    def tokens(self, corpus: Corpus) -> Any:
        return corpus.counts

    def likelihoods(self, params: Params) -> np.ndarray:
        """p(entry | topic) for each entry that a word may be, entries x topics."""
        return np.asarray(params["topics"])[: self.n_words]

    def draw(self, rng: np.random.Generator, last: Drawn, given: Assigned, adapt: bool) -> Drawn:
        topics = dirichlet(draw_key(rng), given.words, self._prior(last.params))
        return last.setting({"topics": np.asarray(topics)})

    def log_joint(self, last: Drawn, given: Assigned) -> float:
        return float(np.asarray(log_polya(given.words, self._prior(last.params))).sum(dtype=float))

    def posterior_mean(self, means: Params, counts: np.ndarray) -> Params:
        """From the means of the draws, and of the counts, which give a smoother one."""
        cells = counts + self._prior(means)
        return {"topics": cells / cells.sum(axis=0)}

    def _prior(self, params: Params) -> np.ndarray:
        return (
            np.full((self.n_words, 1), params[BETA], "f4") if BETA in params else self.concentration
        )

    def maximise_sites(self, params: Params, level_counts: Any) -> tuple[Params, float]:
        """The M-step of any sites beside the topics, and their log prior."""
        return {}, 0.0
