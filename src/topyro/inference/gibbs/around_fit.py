"""Chains that sample the mode beside a fit, in rounds that each last twice as long as the last.

A fit by another method is no typical point of the posterior, and chains that leave it apart often
settle in different modes. So one chain settles first. Each then takes a copy of it in which a share
of the documents has random topics, which is further out than the posterior would go.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from jax import Array

from topyro.corpus.documents import Corpus
from topyro.inference import runtime
from topyro.inference.gibbs.chains import Chains, State
from topyro.inference.gibbs.method import Gibbs
from topyro.inference.gibbs.sweeps import Chain, Sweeps, draw_rows
from topyro.inference.prediction import infer
from topyro.inference.results import PointEstimate
from topyro.inference.runtime.loop import History, iterate
from topyro.models.model import Model
from topyro.models.options import check_number, check_whole

# The shares of the budget for the one chain that settles, and for each to recover from its start.
_SETTLING, _RECOVERING = 1 / 4, 1 / 20
_FIRST_THIN = 2
# Bounds the memory of tokens x topics.
_TOKENS_AT_ONCE = 1 << 15


class Round(NamedTuple):
    """The chains with the draws of one round, and the `Gibbs` that says how long they have run."""

    chains: Chains
    states: list[State]
    method: Gibbs
    history: History


@dataclass(frozen=True, kw_only=True)
class AroundFit:
    """The options of `sample_posterior`. `method` gives the chains, the draws and the sweep."""

    method: Gibbs
    max_sweeps: int
    spread: float

    def __post_init__(self) -> None:
        check_whole("n_chains", self.method.n_chains, 2)
        check_whole("n_draws", self.method.n_draws, 4)
        check_whole("max_sweeps, for this many draws,", self.max_sweeps, 2 * self.method.n_draws)
        check_number("spread", self.spread, high=1.0, allow_low=True)

    def rounds(
        self, key: Array, model: Model, fit: PointEstimate, corpus: Corpus
    ) -> Iterator[Round]:
        """Stop asking once a round has mixed. Earlier rounds are the burn-in of each."""
        chains, n_draws = self.method.chains(key, model, corpus), self.method.n_draws
        rng = chains.rng(0)
        head = chains.heads.at(fit.head_params) if chains.heads else None
        first = State(_at_fit(rng, chains.sweeps, fit), chains.priors, head, {}, {})
        n_settling, n_done = (int(self.max_sweeps * part) for part in (_SETTLING, _RECOVERING))
        (first,), history = _run(chains, [first], "settling", 1, n_settling)
        states = [
            first._replace(chain=_scattered(rng, chains.sweeps, first.chain, self.spread))
            for _ in range(chains.n_chains)
        ]
        states, more = _run(chains, states, "burn-in", 2, n_done)
        history += more
        for number, thin in enumerate(_thins((self.max_sweeps - n_done) // n_draws), 3):
            states = [chains.with_room(rng, state) for state in states]
            states, more = _run(chains, states, f"round {number - 2}", number, n_draws * thin, thin)
            history = history + more
            yield Round(chains, states, replace(self.method, n_burn_in=n_done, thin=thin), history)
            n_done += n_draws * thin


def _thins(total: int) -> Iterator[int]:
    """Doubling numbers that add up to `total`. The last takes what is too little for another."""
    thin = _FIRST_THIN
    while total >= 3 * thin:
        yield thin
        total, thin = total - thin, 2 * thin
    yield total


def _run(
    chains: Chains, states: list[State], stage: str, number: int, n_sweeps: int, thin: int = 0
) -> tuple[list[State], History]:
    """Keep a draw every `thin` sweeps, or with 0 keep none and tune the head's step."""
    stride = thin or 10

    def advance(step: int, item: tuple[int, State]) -> tuple[State, float]:
        index, state = item
        rng = chains.rng(number, index, step)
        for _ in range(min(stride, n_sweeps - step * stride)):
            state = chains.move(rng, state, adapt=not thin)
        log_joint = chains.log_joint(state)
        if thin:
            chains.keep(rng, state, step, log_joint)
        return state, log_joint

    def step(states: list[State], step: int) -> tuple[list[State], dict[str, Any]]:
        moved = runtime.thread_map(partial(advance, step), enumerate(states))
        return [state for state, _ in moved], {"log_joint": np.mean([lp for _, lp in moved])}

    return iterate(step, states, max_iter=-(-n_sweeps // stride), stage=stage)[:2]


def _at_fit(rng: np.random.Generator, sweeps: Sweeps, fit: PointEstimate) -> Chain:
    """Each token's z and u, drawn given the fit's topics and its reading of the document."""
    model, corpus = sweeps.model, sweeps.corpus
    theta = infer(model.simplified(), fit, corpus.counts).topic_counts
    theta, topic_map = model.assignment.given_class(theta, corpus.labels), fit.topic_map(model)
    classes, matrices = topic_map.rows(corpus.labels), topic_map.dense()
    theta, by_word = theta + fit.doc_topic_prior, fit.topics.T.astype(float) + 1e-30
    sources, topics = [], []
    for documents, words in sweeps.token_places():
        z, u = np.zeros((2, len(words)), int)
        for label in np.unique(classes[documents]):
            tokens, matrix = np.flatnonzero(classes[documents] == label), matrices[label]
            for part in np.array_split(tokens, -(-len(tokens) // _TOKENS_AT_ONCE)):
                chances, rows = by_word[words[part]], np.arange(len(part))
                z[part] = draw_rows(rng, theta[documents[part]] * (chances @ matrix), rows)
                u[part] = draw_rows(rng, chances * matrix.T[z[part]], rows)
        sources.append(z)
        topics.append(u)
    return sweeps.chain_of(sources, topics)


def _scattered(rng: np.random.Generator, sweeps: Sweeps, chain: Chain, share: float) -> Chain:
    """A copy of `chain` in which this share of the documents starts afresh."""
    afresh = rng.random(len(sweeps.corpus)) < share
    slabs = zip(sweeps.each_token(chain), sweeps.each_token(sweeps.start(rng)), strict=True)
    mixed = [np.where(afresh[old[0]], new[2:], old[2:]) for old, new in slabs]
    return sweeps.chain_of([z for z, _ in mixed], [u for _, u in mixed])
