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
from topyro.inference.gibbs.chains import Chains
from topyro.inference.gibbs.method import Gibbs
from topyro.inference.results import PointEstimate
from topyro.inference.runtime.loop import History, iterate
from topyro.models.model import Model
from topyro.models.options import check_number, check_whole

# The shares of the budget for the one chain that settles, and for each to recover from its start.
_SETTLING, _RECOVERING = 1 / 4, 1 / 20
_FIRST_THIN = 2


class Round(NamedTuple):
    """The chains with the draws of one round, and the `Gibbs` that says how long they have run."""

    chains: Chains
    states: list[Any]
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
        first = chains.at_fit(rng, fit)
        n_settling, n_done = (int(self.max_sweeps * part) for part in (_SETTLING, _RECOVERING))
        (first,), history = _run(chains, [first], "settling", 1, n_settling)
        states = [chains.scattered(rng, first, self.spread) for _ in range(chains.n_chains)]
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
    chains: Chains, states: list[Any], stage: str, number: int, n_sweeps: int, thin: int = 0
) -> tuple[list[Any], History]:
    """Keep a draw every `thin` sweeps, or with 0 keep none and tune the trajectories."""
    stride = thin or 10

    def advance(step: int, item: tuple[int, Any]) -> tuple[Any, float]:
        index, state = item
        rng = chains.rng(number, index, step)
        for _ in range(min(stride, n_sweeps - step * stride)):
            state = chains.move(rng, state, adapt=not thin)
        log_joint = chains.log_joint(state)
        if thin:
            chains.keep(rng, state, step, log_joint)
        return state, log_joint

    def step(states: list[Any], step: int) -> tuple[list[Any], dict[str, Any]]:
        moved = runtime.thread_map(partial(advance, step), enumerate(states))
        return [state for state, _ in moved], {"log_joint": np.mean([lp for _, lp in moved])}

    return iterate(
        step, states, max_iter=-(-n_sweeps // stride), stage=stage, share=0.9 if thin else 0.3
    )[:2]
