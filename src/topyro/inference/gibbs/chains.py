"""Several chains of one model: moving them, keeping their draws, and the fit that they give."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from topyro.inference import runtime
from topyro.inference.completing import class_prior
from topyro.inference.gibbs.head_draws import HeadSampler, HeadState
from topyro.inference.gibbs.prior_draws import draw_priors
from topyro.inference.gibbs.sweeps import Chain, Sweeps, draw_key, model_priors, normalised
from topyro.inference.results import Fit, Posterior
from topyro.kernels.sampling.assignments import Priors
from topyro.kernels.sampling.draws import dirichlet

# The float32 cells, 200 MB, that the draws of the topics may fill.
MAX_TOPIC_CELLS = 50_000_000


class State(NamedTuple):
    """One chain, its draws so far, and the sums of counts behind its point estimates."""

    chain: Chain
    priors: Priors
    head: HeadState | None
    draws: dict[str, np.ndarray]
    sums: dict[str, np.ndarray]


class Chains:
    """What `n_chains` chains of `n_draws` draws share."""

    def __init__(
        self, key: Array, sweeps: Sweeps, n_chains: int, n_draws: int, learn_priors: bool
    ) -> None:
        self.sweeps, self.model = sweeps, sweeps.model
        self.n_chains, self.n_draws, self.learn_priors = n_chains, n_draws, learn_priors
        self.seed = int(runtime.host_rng(key).integers(2**63))
        self.priors = model_priors(self.model)
        self.heads = HeadSampler(self.model, sweeps.corpus) if self.model.outcome.shapes else None
        n_kept = MAX_TOPIC_CELLS // (n_chains * n_draws * self.model.n_topics)
        by_frequency = np.argsort(-sweeps.corpus.counts.sum(axis=0), kind="stable")
        self.words = np.sort(by_frequency[: max(n_kept, 1)])

    def rng(self, *place: int) -> np.random.Generator:
        """The random numbers of one chain at one step, whichever thread asks."""
        return np.random.default_rng([self.seed, *place])

    def start(self, index: int) -> State:
        """A chain from random topics."""
        rng = self.rng(index, 0)
        chain = self.sweeps.start(rng)
        head = self.heads.start(rng, self.sweeps.document_counts(chain)) if self.heads else None
        return self.with_room(rng, State(chain, self.priors, head, {}, {}))

    def with_room(self, rng: np.random.Generator, state: State) -> State:
        """`state` with empty tables for its draws and sums."""
        draws = {
            name: np.zeros((self.n_draws, *np.shape(value)), np.asarray(value).dtype)
            for name, value in self._draw(rng, state, 0.0).items()
        }
        sums = {name: np.zeros(value.shape) for name, value in self._counts(state.chain).items()}
        return state._replace(draws=draws, sums=sums)

    def move(self, rng: np.random.Generator, state: State, adapt: bool) -> State:
        """One sweep, then a draw of the head and of the priors. `adapt` tunes the head's step."""
        chain, priors, head = state[:3]
        chain = self.sweeps(rng, chain, priors, self.model.labels(head.params if head else {}))
        if self.heads is not None and head is not None:
            head = self.heads(rng, head, self.sweeps.document_counts(chain), adapt)
        if self.learn_priors:
            counts = self.sweeps.document_counts(chain), np.asarray(chain.counts.words)
            priors = draw_priors(rng, priors, self.priors, *counts)
            if chain.word_topics is not None:
                # beta was drawn with Phi integrated out, so the old Phi no longer goes with it.
                topics = dirichlet(draw_key(rng), chain.counts.words, priors.word)
                chain = chain._replace(word_topics=topics)
        return State(chain, priors, head, state.draws, state.sums)

    def log_joint(self, state: State) -> float:
        """With the labels' and the head's share."""
        of_head = state.head.log_density if state.head else 0.0
        return self.sweeps.log_joint(state.chain, state.priors) + of_head

    def keep(self, rng: np.random.Generator, state: State, draw: int, log_joint: float) -> None:
        """Write the chain's present place into its tables, as draw number `draw`."""
        for name, value in self._draw(rng, state, log_joint).items():
            state.draws[name][draw] = value
        for name, value in self._counts(state.chain).items():
            state.sums[name] += value

    def _draw(self, rng: np.random.Generator, state: State, log_joint: float) -> dict[str, Any]:
        """The global variables, with those that the sweep integrates out drawn given the counts."""
        counts, priors = state.chain.counts, state.priors
        topics = state.chain.word_topics
        if topics is None:
            topics = dirichlet(draw_key(rng), counts.words, priors.word)
        draw = {"lp": log_joint, "topics": np.asarray(topics)[self.words].T}
        if priors.transition is not None:
            draw["transform"] = dirichlet(draw_key(rng), counts.transitions, priors.transition)
        if self.learn_priors:
            draw |= {"doc_topic_prior": priors.document, "topic_word_prior": priors.word}
        if state.head is not None:
            draw |= state.head.params | {"diverging": state.head.diverging}
        return draw

    def _counts(self, chain: Chain) -> dict[str, np.ndarray]:
        counts = {"words": chain.counts.words, "classes": self.sweeps.class_topics(chain)}
        if chain.counts.transitions is not None:
            counts["transitions"] = chain.counts.transitions
        return jax.device_get(counts)

    def as_fit(self, states: Sequence[State], pooled: Sequence[int] = (0,)) -> Fit:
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
        word_prior = float(means.get("topic_word_prior", self.model.topic_word_prior))
        chosen: dict[str, Any] = {"sweep": self.sweeps.kind}
        if self.learn_priors:
            chosen["topic_word_prior"] = word_prior
        transform, corpus = None, self.sweeps.corpus
        if "transitions" in counts:
            transform = normalised(counts["transitions"] + self.priors.transition)
        return Fit(
            topics=normalised(counts["words"] + word_prior).T,
            doc_topic_prior=means.get("doc_topic_prior", self.priors.document),
            head_params={name: means[name] for name in (best.head.params if best.head else ())},
            transform=transform,
            class_prior=class_prior(corpus.class_sizes()),
            class_topics=counts["classes"],
            chosen=chosen,
            posterior=Posterior(draws, self.words, stats, "mcmc"),
        )
