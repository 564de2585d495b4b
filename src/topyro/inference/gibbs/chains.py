"""Several chains of one model: moving them, keeping their draws, and the fit that they give."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import jax
import numpy as np
from jax import Array

from topyro.corpus.documents import Corpus
from topyro.inference import runtime
from topyro.inference.completing import class_prior
from topyro.inference.gibbs.prior_draws import draw_priors
from topyro.inference.gibbs.sweeps import Chain, Sweeps, draw_rows, model_priors, normalised
from topyro.inference.prediction import infer
from topyro.inference.results import Fit, PointEstimate, Posterior
from topyro.kernels.sampling.assignments import Priors
from topyro.kernels.sampling.draws import dirichlet, draw_key
from topyro.models.model import Model
from topyro.models.parts.part import Assigned, Drawn, Params

# The float32 cells, 200 MB, that the draws of the topics may fill.
MAX_TOPIC_CELLS = 50_000_000
# Bounds the memory of tokens x topics.
_TOKENS_AT_ONCE = 1 << 15

# One chain: a named tuple with its `draws` so far, and the `sums` of counts behind its estimates.
AnyState = TypeVar("AnyState", bound=Any)


class Chains(ABC, Generic[AnyState]):
    """What `n_chains` chains of `n_draws` draws share."""

    def __init__(
        self,
        key: Array,
        model: Model,
        corpus: Corpus,
        n_chains: int,
        n_draws: int,
        learn_priors: bool,
    ) -> None:
        self.model, self.corpus = model, corpus
        self.n_chains, self.n_draws, self.learn_priors = n_chains, n_draws, learn_priors
        self.seed = int(runtime.host_rng(key).integers(2**63))
        n_kept = MAX_TOPIC_CELLS // (n_chains * n_draws * model.emissions.n_cells_of_word)
        by_frequency = np.argsort(-corpus.counts.sum(axis=0), kind="stable")
        self.words = np.sort(by_frequency[: max(n_kept, 1)])

    @abstractmethod
    def start(self, index: int) -> AnyState:
        """A chain from the model's own start, or else from random topics, with room for draws."""

    @abstractmethod
    def at_fit(self, rng: np.random.Generator, fit: PointEstimate) -> AnyState:
        """A chain whose tokens are drawn given `fit`."""

    @abstractmethod
    def scattered(self, rng: np.random.Generator, state: AnyState, share: float) -> AnyState:
        """A copy of a chain in which this share of the documents starts afresh."""

    @abstractmethod
    def move(self, rng: np.random.Generator, state: AnyState, adapt: bool) -> AnyState:
        """One sweep, then a draw of the parts. `adapt` tunes their trajectories."""

    @abstractmethod
    def log_joint(self, state: AnyState) -> float:
        """With whatever is conjugate integrated out."""

    @abstractmethod
    def _draw(self, rng: np.random.Generator, state: AnyState) -> dict[str, Any]:
        """The global variables."""

    @abstractmethod
    def _counts(self, state: AnyState) -> dict[str, np.ndarray]:
        """What is summed over the draws, among it the tokens of the "classes"."""

    @abstractmethod
    def _estimate(self, state: AnyState, means: Params, counts: Params, **record: Any) -> Fit:
        """The fit at the means of the draws and of the counts."""

    def rng(self, *place: int) -> np.random.Generator:
        """The random numbers of one chain at one step, whichever thread asks."""
        return np.random.default_rng([self.seed, *place])

    def with_room(self, rng: np.random.Generator, state: AnyState) -> AnyState:
        """`state` with empty tables for its draws and sums."""
        draws = {
            name: np.zeros((self.n_draws, *np.shape(value)), np.asarray(value).dtype)
            for name, value in (self._draw(rng, state) | {"lp": 0.0}).items()
        }
        sums = {name: np.zeros(value.shape) for name, value in self._counts(state).items()}
        return state._replace(draws=draws, sums=sums)

    def keep(self, rng: np.random.Generator, state: AnyState, draw: int, log_joint: float) -> None:
        """Write the chain's present place into its tables, as draw number `draw`."""
        for name, value in (self._draw(rng, state) | {"lp": log_joint}).items():
            state.draws[name][draw] = value
        for name, value in self._counts(state).items():
            state.sums[name] += value

    def as_fit(self, states: Sequence[AnyState], pooled: Sequence[int] = (0,)) -> Fit:
        """The draws, best chain first, and point estimates from the chains at places `pooled`."""
        best = max(states, key=lambda state: state.draws["lp"].mean())
        states = [best, *(state for state in states if state is not best)]
        draws = {name: np.stack([state.draws[name] for state in states]) for name in best.draws}
        stats: dict[str, np.ndarray] = {
            name: draws.pop(name) for name in ("lp", "diverging") if name in draws
        }
        means = {
            name: values[list(pooled)].mean(axis=(0, 1))
            for name, values in draws.items()
            if name != "topics"
        }
        counts = {
            name: np.mean([states[place].sums[name] for place in pooled], axis=0) / self.n_draws
            for name in best.sums
        }
        return self._estimate(
            best,
            means,
            counts,
            class_prior=class_prior(self.corpus.class_sizes()),
            class_topics=counts["classes"],
            posterior=Posterior(draws, self.words, stats, "mcmc"),
        )


class State(NamedTuple):
    """One collapsed chain."""

    chain: Chain
    priors: Priors
    head: Drawn
    draws: dict[str, np.ndarray]
    sums: dict[str, np.ndarray]


class CollapsedChains(Chains[State]):
    """Chains of one of the papers' models, whose sweeps integrate more out."""

    def __init__(
        self, key: Array, sweeps: Sweeps, n_chains: int, n_draws: int, learn_priors: bool
    ) -> None:
        super().__init__(key, sweeps.model, sweeps.corpus, n_chains, n_draws, learn_priors)
        self.sweeps, self.priors = sweeps, model_priors(self.model)

    def start(self, index: int) -> State:
        model, rng = self.model, self.rng(index, 0)
        if (counts := model.topic_prior.start) is None:
            chain = self.sweeps.start(rng)
        else:
            topics = normalised(counts + model.topic_word_prior).T
            chain = self._given(
                rng, PointEstimate(topics=topics, doc_topic_prior=self.priors.document)
            )
        head = model.outcome.start_from(rng, Drawn({}), self.assigned(chain))
        return self.with_room(rng, State(chain, self.priors, head, {}, {}))

    def at_fit(self, rng: np.random.Generator, fit: PointEstimate) -> State:
        return State(self._given(rng, fit), self.priors, Drawn(fit.head_params), {}, {})

    def _given(self, rng: np.random.Generator, fit: PointEstimate) -> Chain:
        """Each token's z and u, drawn given the fit's topics and its reading of the document."""
        model, corpus = self.model, self.corpus
        theta = infer(model.simplified(), fit, corpus.counts).topic_counts
        theta, topic_map = model.assignment.given_class(theta, corpus.labels), fit.topic_map(model)
        classes, matrices = topic_map.rows(corpus.labels), topic_map.dense()
        theta, by_word = theta + fit.doc_topic_prior, fit.topics.T.astype(float) + 1e-30
        sources, topics = [], []
        for documents, words in self.sweeps.token_places():
            z, u = np.zeros((2, len(words)), int)
            for label in np.unique(classes[documents]):
                tokens, matrix = np.flatnonzero(classes[documents] == label), matrices[label]
                for part in np.array_split(tokens, -(-len(tokens) // _TOKENS_AT_ONCE)):
                    chances, rows = by_word[words[part]], np.arange(len(part))
                    z[part] = draw_rows(rng, theta[documents[part]] * (chances @ matrix), rows)
                    u[part] = draw_rows(rng, chances * matrix.T[z[part]], rows)
            sources.append(z)
            topics.append(u)
        return self.sweeps.chain_of(sources, topics)

    def scattered(self, rng: np.random.Generator, state: State, share: float) -> State:
        sweeps, afresh = self.sweeps, rng.random(len(self.corpus)) < share
        slabs = zip(
            sweeps.each_token(state.chain), sweeps.each_token(sweeps.start(rng)), strict=True
        )
        mixed = [np.where(afresh[old[0]], new[2:], old[2:]) for old, new in slabs]
        return state._replace(chain=sweeps.chain_of([z for z, _ in mixed], [u for _, u in mixed]))

    def assigned(self, chain: Chain) -> Assigned:
        """What the head is drawn from."""
        return Assigned(self.corpus, self.sweeps.document_counts(chain), self.model.label_weight)

    def move(self, rng: np.random.Generator, state: State, adapt: bool) -> State:
        chain, priors, head = state[:3]
        chain = self.sweeps(rng, chain, priors, self.model.labels(head.params))
        if head.params:
            head = self.model.outcome.draw(rng, head, self.assigned(chain), adapt)
        if self.learn_priors:
            counts = self.sweeps.document_counts(chain), np.asarray(chain.counts.words)
            priors = draw_priors(rng, priors, self.priors, *counts)
            if chain.word_topics is not None:
                # beta was drawn with Phi integrated out, so the old Phi no longer goes with it.
                topics = dirichlet(draw_key(rng), chain.counts.words, priors.word)
                chain = chain._replace(word_topics=topics)
        return State(chain, priors, head, state.draws, state.sums)

    def log_joint(self, state: State) -> float:
        head, total = state.head, self.sweeps.log_joint(state.chain, state.priors)
        if head.params:
            total += self.model.outcome.log_joint(head, self.assigned(state.chain))
        return total

    def _draw(self, rng: np.random.Generator, state: State) -> dict[str, Any]:
        """Those that the sweep integrates out are drawn given the counts."""
        counts, priors = state.chain.counts, state.priors
        topics = state.chain.word_topics
        if topics is None:
            topics = dirichlet(draw_key(rng), counts.words, priors.word)
        draw: dict[str, Any] = {"topics": np.asarray(topics)[self.words].T}
        if priors.transition is not None:
            draw["transform"] = dirichlet(draw_key(rng), counts.transitions, priors.transition)
        if self.learn_priors:
            draw |= {"doc_topic_prior": priors.document, "topic_word_prior": priors.word}
        if state.head.params:
            draw |= state.head.params | {"diverging": state.head.diverging}
        return draw

    def _counts(self, state: State) -> dict[str, np.ndarray]:
        chain = state.chain
        counts = {"words": chain.counts.words, "classes": self.sweeps.class_topics(chain)}
        if chain.counts.transitions is not None:
            counts["transitions"] = chain.counts.transitions
        return jax.device_get(counts)

    def _estimate(self, state: State, means: Params, counts: Params, **record: Any) -> Fit:
        word_prior = float(means.get("topic_word_prior", self.model.topic_word_prior))
        chosen: dict[str, Any] = {"sweep": self.sweeps.kind}
        if self.learn_priors:
            chosen["topic_word_prior"] = word_prior
        transform = None
        if "transitions" in counts:
            transform = normalised(counts["transitions"] + self.priors.transition)
        return Fit(
            topics=normalised(counts["words"] + word_prior).T,
            doc_topic_prior=means.get("doc_topic_prior", self.priors.document),
            head_params={name: means[name] for name in state.head.params},
            transform=transform,
            chosen=chosen,
            **record,
        )
