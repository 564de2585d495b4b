"""Gibbs sampling of the tokens' topics, for all three models."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from topyro.corpus.documents import Corpus
from topyro.corpus.limits import check_size
from topyro.corpus.tokens import repeated, whole_tokens
from topyro.inference import runtime
from topyro.inference.gibbs.head_draws import HeadSampler, HeadState
from topyro.inference.gibbs.prior_draws import draw_priors
from topyro.inference.gibbs.rules import check_labels, check_undamped, choose_sweep
from topyro.inference.gibbs.sweeps import Chain, Sweeps, draw_key, model_priors, normalised
from topyro.inference.pairings import CONJUGATE, Method
from topyro.inference.results import Fit, Posterior
from topyro.inference.runtime.loop import History, iterate
from topyro.inference.summary import class_prior
from topyro.kernels.sampling.assignments import Priors
from topyro.kernels.sampling.draws import dirichlet
from topyro.models.interface import Model, Need
from topyro.models.options import check_choice, check_whole

# The float32 cells, 200 MB, that the draws of the topics may fill.
MAX_TOPIC_CELLS = 50_000_000


@dataclass(frozen=True, kw_only=True)
class Gibbs(Method):
    """Exact Gibbs sampling for LDA, LogisticLDA, and DiscLDA with a fixed T or a prior on T.

    The topics of the fit are the counts of the best chain, averaged over its draws, plus beta,
    normalised: the MAP estimate of Phi in the softmax basis. Chains are not aligned.

    Attributes:
        n_chains: Independent chains. The one with the highest mean log joint comes first.
        n_burn_in: Sweeps before the first that counts towards a draw.
        n_draws: Draws that each chain keeps.
        thin: Sweeps for each draw.
        sweep: "tokens" integrates Phi out and visits one token at a time. "documents" draws Phi,
            and then samples documents in parallel. "auto" takes the faster of them for
            this backend, JAX, model and number of threads.
        learn_priors: Sample alpha, for each topic, and beta, under exponential hyperpriors whose
            means are the model's values.
    """

    serves = CONJUGATE | {Need.DIRICHLET_T}

    n_chains: int = 1
    n_burn_in: int = 150
    n_draws: int = 25
    thin: int = 2
    sweep: str = "auto"
    learn_priors: bool = False

    def __post_init__(self) -> None:
        for name in ("n_chains", "n_draws", "thin"):
            check_whole(name, getattr(self, name))
        check_whole("n_burn_in", self.n_burn_in, 0)
        check_choice("sweep", self.sweep, ("auto", "tokens", "documents"))
        check_choice("learn_priors", self.learn_priors, (True, False))

    def check(self, model: Model) -> None:
        """Refuse damped counts, and a T that is neither fixed nor given a Dirichlet prior."""
        super().check(model)
        check_undamped(self, model)
        if (transition := model_priors(model).transition) is not None:
            shape = (self.n_chains, self.n_draws, *transition.shape)
            check_size("The table of T's draws", shape, "Keep fewer draws.", copies=2)

    def fit(self, key: Array, model: Model, corpus: Corpus) -> Fit:
        """Fit `model` to `corpus`."""
        self.check(model)
        check_labels(self, model, corpus)
        kind = choose_sweep(self.sweep)
        run = _Run(self, Sweeps(model, repeated(whole_tokens(corpus)), kind), key)
        states, history, _ = iterate(
            run.step,
            runtime.thread_map(run.start, range(self.n_chains)),
            max_iter=self.n_burn_in + self.n_draws * self.thin,
            stage="Gibbs",
        )
        prior = class_prior(corpus.class_sizes()) if model.n_classes else None
        return run.as_fit(states, history, prior)


class _State(NamedTuple):
    """One chain, its draws so far, and the sums of counts behind its point estimates."""

    chain: Chain
    priors: Priors
    head: HeadState | None
    draws: dict[str, np.ndarray]
    sums: dict[str, np.ndarray]


class _Run:
    def __init__(self, options: Gibbs, sweeps: Sweeps, key: Array) -> None:
        self.options, self.sweeps, self.model = options, sweeps, sweeps.model
        self.seed = int(runtime.host_rng(key).integers(2**63))
        self.priors = model_priors(self.model)
        self.heads = HeadSampler(self.model, sweeps.corpus) if self.model.head_part else None
        n_kept = MAX_TOPIC_CELLS // (options.n_chains * options.n_draws * self.model.n_topics)
        by_frequency = np.argsort(-sweeps.corpus.counts.sum(axis=0), kind="stable")
        self.words = np.sort(by_frequency[: max(n_kept, 1)])

    def start(self, index: int) -> _State:
        rng = np.random.default_rng([self.seed, index, 0])
        chain = self.sweeps.start(rng)
        head = self.heads.start(rng, self.sweeps.document_counts(chain)) if self.heads else None
        state = _State(chain, self.priors, head, {}, {})
        draws = {
            name: np.zeros((self.options.n_draws, *np.shape(value)), np.asarray(value).dtype)
            for name, value in self._draw(rng, state, 0.0).items()
        }
        sums = {name: np.zeros(value.shape) for name, value in self._counts(chain).items()}
        return state._replace(draws=draws, sums=sums)

    def step(self, states: list[_State], sweep: int) -> tuple[list[_State], dict[str, Any]]:
        results = runtime.thread_map(
            lambda i: self._advance(states[i], i, sweep), range(len(states))
        )
        states, log_joints = map(list, zip(*results, strict=True))
        return states, {"log_joint": np.mean(log_joints)}

    def _advance(self, state: _State, index: int, sweep: int) -> tuple[_State, float]:
        rng = np.random.default_rng([self.seed, index, sweep + 1])
        chain, priors, head = state[:3]
        chain = self.sweeps(rng, chain, priors, self.model.labels(head.params if head else {}))
        draw, phase = divmod(sweep - self.options.n_burn_in, self.options.thin)
        if self.heads is not None and head is not None:
            head = self.heads(rng, head, self.sweeps.document_counts(chain), adapt=draw < 0)
        if self.options.learn_priors:
            counts = self.sweeps.document_counts(chain), np.asarray(chain.counts.words)
            priors = draw_priors(rng, priors, self.priors, *counts)
            if chain.word_topics is not None:
                # beta was drawn with Phi integrated out, so the old Phi no longer goes with it.
                topics = dirichlet(draw_key(rng), chain.counts.words, priors.word)
                chain = chain._replace(word_topics=topics)
        state = _State(chain, priors, head, state.draws, state.sums)
        log_joint = self.sweeps.log_joint(chain, priors) + (head.log_density if head else 0.0)
        if draw >= 0 and phase == self.options.thin - 1:
            for name, value in self._draw(rng, state, log_joint).items():
                state.draws[name][draw] = value
            for name, value in self._counts(chain).items():
                state.sums[name] += value
        return state, log_joint

    def _draw(self, rng: np.random.Generator, state: _State, log_joint: float) -> dict[str, Any]:
        """The global variables, with those that the sweep integrates out drawn given the counts."""
        counts, priors = state.chain.counts, state.priors
        topics = state.chain.word_topics
        if topics is None:
            topics = dirichlet(draw_key(rng), counts.words, priors.word)
        draw = {"lp": log_joint, "topics": np.asarray(topics)[self.words].T}
        if priors.transition is not None:
            draw["transform"] = dirichlet(draw_key(rng), counts.transitions, priors.transition)
        if self.options.learn_priors:
            draw |= {"doc_topic_prior": priors.document, "topic_word_prior": priors.word}
        return draw | (state.head.params if state.head else {})

    def _counts(self, chain: Chain) -> dict[str, np.ndarray]:
        counts = {"words": chain.counts.words, "classes": self.sweeps.class_topics(chain)}
        if chain.counts.transitions is not None:
            counts["transitions"] = chain.counts.transitions
        return jax.device_get(counts)

    def as_fit(self, states: list[_State], history: History, class_prior: Any) -> Fit:
        best = max(states, key=lambda state: state.draws["lp"].mean())
        states = [best, *(state for state in states if state is not best)]
        draws = {name: np.stack([state.draws[name] for state in states]) for name in best.draws}
        stats = {"lp": draws.pop("lp")}
        means = {name: value.mean(axis=0) for name, value in best.draws.items() if name != "topics"}
        counts = {name: total / self.options.n_draws for name, total in best.sums.items()}
        word_prior = float(means.get("topic_word_prior", self.model.topic_word_prior))
        chosen: dict[str, Any] = {"sweep": self.sweeps.kind}
        if self.options.learn_priors:
            chosen["topic_word_prior"] = word_prior
        transform = None
        if "transitions" in counts:
            transform = normalised(counts["transitions"] + self.priors.transition)
        return Fit(
            topics=normalised(counts["words"] + word_prior).T,
            doc_topic_prior=means.get("doc_topic_prior", self.priors.document),
            head_params={name: means[name] for name in (best.head.params if best.head else ())},
            transform=transform,
            class_prior=class_prior,
            class_topics=counts["classes"],
            history=history,
            chosen=chosen,
            posterior=Posterior(draws, self.words, stats, "mcmc"),
        )
